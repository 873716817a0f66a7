"""The files of a folder as the editor reads and writes them: one at a time, and each in its own encoding.

A short beginning for a new step of each kind, and the event types that it needs.
"""

import json
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError, shorten, storable
from vorgang.core.i18n import Message, worded
from vorgang.editor.edits import Objection
from vorgang.formats.text import decode, encoding_of
from vorgang.locale import translate
from vorgang.process import event_types
from vorgang.process.folder import MAX_BYTES, Folder, _is_step, is_source
from vorgang.steps.kinds import KINDS

_NAME = re.compile(r"[^\W_][\w -]{0,60}(?<! )\.md")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)\.md")  # Windows could not check the folder out


@dataclass
class Disk:
    """The folder's steps and events.yaml, as they were read at one moment."""

    folder: Path
    files: dict[str, str] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)  # of every entry, by its name as a process spells it
    raw: dict[str, bytes] = field(default_factory=dict)
    links: set[str] = field(default_factory=set)
    included: tuple[str, ...] = ()
    problems: list[Problem] = field(default_factory=list)  # of files that are no text

    @property
    def writable(self) -> bool:
        return os.access(self.folder, os.W_OK | os.X_OK)

    def with_assets(self, texts: dict[str, str]) -> dict[str, str]:
        """Returns the texts with the forms and pictures that they name. The check misses one that cannot be read."""
        with suppress(VorgangError):
            return texts | Folder(self.folder).assets(texts)
        return texts

    def path(self, name: str) -> Path:
        return self.paths.get(name, self.folder / name)

    def objection(self, name: str) -> Objection | None:
        """Why nobody may write a file of this name from a browser."""
        twin = next((other for other in self.paths if other.casefold() == name.casefold()), None)
        folder, _, own = name.rpartition("/")
        own = own if folder in self.included else name
        if name in self.links:
            cause = Message("This file is a link to another place.")
        elif (name in self.files and "/" not in own) or (name == event_types.FILE and twin is None):
            return None
        elif not (_NAME.fullmatch(own) and _is_step(own)) or _DEVICES.fullmatch(own.lower()) or _odd(name):
            cause = Message("Only events.yaml and steps are edited here. A step's file is named like pruefung-2.md.")
        elif twin is not None:
            cause = Message('The folder has "{}" already.').of(twin)
        else:
            return None
        way = Message("An admin can do this on the server.")
        return Objection(shorten(name, 80), None, cause + way)

    def encoded(self, name: str, text: str) -> bytes:
        """Encodes the text as its file was saved before. A new file is UTF-8, with the line ends of events.yaml."""
        model = name if name in self.files else event_types.FILE
        raw = self.raw.get(model, b"")
        known = raw.decode(encoding := encoding_of([raw]))
        ended = text.replace("\n", "\r\n") if 2 * known.count("\r\n") > known.count("\n") else text
        with suppress(UnicodeError, VorgangError):
            if decode(written := ended.encode(encoding if model == name else "utf-8"), name) == text:
                return written
        return ended.encode("utf-8-sig")  # the mark tells a Windows editor that the encoding has changed


def _odd(name: str) -> bool:
    return unicodedata.normalize("NFKC", name) != name or len(name.encode()) > 200


def read(folder: Path) -> Disk:
    disk = Disk(folder)
    try:
        disk.included, disk.paths = Folder(folder).included(), Folder(folder).sources()
    except VorgangError:  # the check says that the settings have an error
        disk.paths = {unicodedata.normalize("NFC", storable(path.name)): path for path in Folder(folder)._entries()}
    for name, path in disk.paths.items():
        if is_source(name, path):
            _take(disk, name, path)
    for name in Folder(folder).example_files(disk.files):
        _take(disk, name, disk.path(name))
    return disk


def _take(disk: Disk, name: str, path: Path) -> None:
    if path.is_symlink():
        disk.links.add(name)
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise VorgangError(Problem(worded("This is no file of at most {} bytes.", MAX_BYTES), name))
        disk.files[name] = unicodedata.normalize("NFC", decode(raw := path.read_bytes(), name))
        disk.raw[name] = raw
    except OSError as error:
        disk.problems.append(Problem(worded("The file cannot be read: {}.", error.strerror), name))
    except VorgangError as error:
        disk.problems += error.problems


_USUAL_KINDS = ("agent", "rule", "person", "timer", "reviewer", "lookup", "effect")
_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def file_for(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.casefold().translate(_SPELLED)).encode("ascii", "ignore").decode()
    return f"{'-'.join(re.findall('[a-z0-9]+', plain))[:50].strip('-') or 'step'}.md"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w .-]*", name) else json.dumps(name, ensure_ascii=False)


def step_kinds() -> list[str]:
    """Returns every kind that a new step can have, the usual ones first."""
    return list(dict.fromkeys((*_USUAL_KINDS, *KINDS)))


def starter(
    kind: str, name: str, listens: str, writes: Sequence[str], known: Collection[str], language: str
) -> tuple[str, str]:
    """Returns the text of a new step's file, and what to append to events.yaml for the types that are not `known`."""
    pattern = KINDS[kind].starter
    writes = [*writes, *(f"{name} {translate(word, language)}" for word in pattern.results[len(writes) :])]
    names, heard = [_quoted(one) for one in writes], _quoted(listens)
    branches = [*(f"  - when: false\n    writes: {one}" for one in names[:-1]), f"  - writes: {names[-1]}"]
    listed = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
    header = pattern.header.format(
        all=listed, first=names[0], last=names[-1], branches="\n".join(branches), listens=heard
    )
    start = f"name: {_quoted(name)}\n"
    if KINDS[kind].listens:
        start += f"listens: {heard}\n"
    shapes = {writes[0]: f"  like: {heard}\n"} if pattern.passes_on else {}
    shapes |= {writes[0]: f"  fields: {pattern.fields}\n"} if pattern.fields else {}
    new = [one for one in writes if one not in known and _quoted(one) in header]
    declarations = "".join(f"\n{_quoted(one)}:\n{shapes.get(one, '')}" for one in new)
    return f"---\n{start}{header}\n---\n{translate(pattern.body, language)}\n", declarations
