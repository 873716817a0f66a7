"""A process folder on disk."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from vorgang.core import assets
from vorgang.core.errors import Problem, VorgangError, storable
from vorgang.core.i18n import worded
from vorgang.core.settings import Settings
from vorgang.formats import yaml
from vorgang.formats.text import decode
from vorgang.process import settings

MAX_BYTES = 2_000_000
_HEADER = re.compile(r"\s*---.*?\n(?=---)", re.S)
MAX_FOLDERS = 500  # that are searched for stray steps
_STEP_KEY = re.compile(r"^(listens|joins|kind) *:", re.M)
_EXAMPLES = re.compile(r"""^examples *: *["']?([^\n"'#]+?\.ya?ml)["']? *(?:#.*)?$""", re.M | re.I)
_DOCUMENT = re.compile(r"""^kind *: *["']?document\b""", re.M)
_ASSET = re.compile(
    r"""^(?:form|letterhead) *: *["']?([^\n"'#]+?)["']? *(?:#.*)?$|!\[[^\]\n]*\]\(<?([^)>\n]+)>?\)""", re.M
)
_SETTINGS = (settings.FILE, ".env")
_YAML = ("events.yaml", settings.FILE)


def _read(path: Path, name: str, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise VorgangError(Problem(worded("The file cannot be read: {}.", error.strerror), name)) from None
    if len(raw) > most:
        raise VorgangError(Problem(worded("The file is larger than {} bytes.", most), name))
    return raw


def read_text(path: Path, name: str) -> str:
    """Returns a file's text in NFC, however it was saved. `name` is what an error calls the file."""
    text = unicodedata.normalize("NFC", decode(_read(path, name, MAX_BYTES), name))
    # Here and not in the parser, which must still read every set of files that a store holds.
    if _is_step(name) and (header := _HEADER.match(text)):
        yaml.refuse_odd_indentation(header[0], name)
    elif name.lower().endswith((".yaml", ".yml")):
        yaml.refuse_odd_indentation(text, name)
    return text


def _is_step(name: str) -> bool:
    # Editors leave lock and backup files beside the real one.
    return name.lower().endswith(".md") and name.lower() != "readme.md" and not name.startswith((".", "~$", "#"))


def examples_of(name: str, text: str) -> str | None:
    """Returns the file that a step's header names under `examples`, if that can be one in the folder."""
    header = _HEADER.match(text) if _is_step(name) else None
    if not (found := header and _EXAMPLES.search(header[0])):
        return None
    return _own(found[1])


def _own(named: str) -> str | None:
    """Returns the name of a file that a step names, unless it leads out of the folder or to something hidden."""
    parts = (file := named.removeprefix("./")).replace("\\", "/").split("/")
    # The settings must never become a part of a stored definition.
    is_own = all(part and not part.startswith(".") and ":" not in part for part in parts) and file.lower() not in _YAML
    return file if is_own else None


def assets_of(name: str, text: str) -> list[str]:
    """Returns the forms and pictures that a document's file names, as far as they can be in the folder."""
    if not (header := _HEADER.match(text) if _is_step(name) else None) or not _DOCUMENT.search(header[0]):
        return []
    named = (_own(in_header or in_body) for in_header, in_body in _ASSET.findall(text))
    return [file for file in named if file and assets.is_asset(file)]


@lru_cache(1000)
def _named_on_disk(path: Path, stamp: object) -> list[str]:
    """Returns the other files that a step's file names. It is read again only when its `stamp` changes."""
    try:
        text = read_text(path, path.name)
    except VorgangError:
        return []
    return [*filter(None, [examples_of(path.name, text)]), *assets_of(path.name, text)]


def _stamp(path: Path, name: str) -> tuple[str, int, int]:
    try:
        facts = path.stat()
    except OSError:
        return name, -1, 0
    return name, facts.st_size, max(facts.st_mtime_ns, facts.st_ctime_ns)


@dataclass(frozen=True)
class Folder:
    path: Path
    calls_model: Callable[[str], bool] | None = None  # None: all. The others need no key on this machine.

    def _entries(self) -> list[Path]:
        try:
            return sorted(self.path.iterdir())
        except OSError as error:
            raise VorgangError(
                Problem(worded("The folder cannot be read: {}.", error.strerror), str(self.path))
            ) from None

    def _misnamed(self, name: str) -> str | None:
        """Returns the YAML file that a file of this name is meant to be, if it is not named so."""
        if name not in _YAML and (meant := name.lower().replace(".yml", ".yaml")) in _YAML:
            return meant
        meant = name.removesuffix(".txt")  # Notepad adds this ending, and Windows hides it
        return meant if meant != name and meant in _YAML and not (self.path / meant).exists() else None

    def settings(self, *, reading_only: bool = False) -> Settings:
        for entry in self._entries():
            # Passing over it would mean running on the defaults, with another store and another model.
            if meant := self._misnamed(entry.name):
                raise VorgangError(Problem(worded("Rename this file to {}.", meant), entry.name))
        text, dotenv = (read_text(self.path / name, name) if (self.path / name).exists() else "" for name in _SETTINGS)
        return settings.read(text, dotenv, reading_only=reading_only, calls_model=self.calls_model)

    def language(self) -> str:
        """Returns the language of the settings, even if they have a mistake elsewhere."""
        with suppress(VorgangError):
            found = re.search(
                r"""^language: *["']?(de|en)\b""", read_text(self.path / settings.FILE, settings.FILE), re.M
            )
            return found[1] if found else "en"
        return "en"

    def has_settings(self) -> bool:
        return any(name == settings.FILE and size > 0 for name, size, _ in self.stamp())

    def files(self) -> dict[str, str]:
        """Returns the texts of events.yaml, the steps and the files that those name, by file name."""
        paths = [
            path for path in self._entries() if path.name == _YAML[0] or (_is_step(path.name) and not path.is_dir())
        ]
        names = [unicodedata.normalize("NFC", storable(path.name)) for path in paths]
        texts = {name: read_text(path, name) for name, path in zip(names, paths, strict=True)}
        return (
            texts | {name: read_text(self.path / name, name) for name in self.example_files(texts)} | self.assets(texts)
        )

    def assets(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Returns the forms and pictures that these steps name, as far as they are in the folder."""
        named = self._inside({file for name, text in texts.items() for file in assets_of(name, text)})
        return {name: assets.as_text(_read(self.path / name, name, assets.MAX_BYTES)) for name in named}

    def example_files(self, texts: Mapping[str, str]) -> list[str]:
        """Returns the files of examples that these steps name, as far as they are in the folder."""
        return self._inside(set(filter(None, (examples_of(name, text) for name, text in texts.items()))))

    def _inside(self, named: set[str]) -> list[str]:
        home, settings_file = self.path.resolve(), (self.path / settings.FILE).resolve()
        places = {name: (self.path / name).resolve() for name in sorted(named)}
        return [name for name, at in places.items() if at.is_file() and at.is_relative_to(home) and at != settings_file]

    def ignored(self) -> Iterator[Problem]:
        """Warns of what looks as if it had an effect, and has none: steps in subfolders, and odd variables."""
        if (self.path / settings.FILE).exists():
            yield from settings.unknown_variables(read_text(self.path / settings.FILE, settings.FILE))
        for root, folders, names in islice(os.walk(self.path), MAX_FOLDERS):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
            for path in (Path(root, name) for name in sorted(names) if _is_step(name) and Path(root) != self.path):
                name = storable(path.relative_to(self.path).as_posix())
                with suppress(VorgangError):  # what cannot be read is no step
                    if (header := _HEADER.match(read_text(path, name))) and _STEP_KEY.search(header[0]):
                        cause = worded("This step is in a subfolder, so it never runs. Move it up, beside events.yaml.")
                        yield Problem(
                            worded('{} To keep it out, begin the folder\'s name with "_".', cause), name, 1, True
                        )

    def stamp(self) -> tuple[tuple[str, int, int], ...]:
        """Returns a value that changes whenever a step, the event types or the settings do."""
        stamps = []
        for path in self._entries():
            if _is_step(path.name) or path.name in (*_YAML, *_SETTINGS):
                stamps.append(_stamp(path, path.name))
                if _is_step(path.name):
                    stamps += [_stamp(self.path / name, name) for name in _named_on_disk(path, stamps[-1])]
        return tuple(stamps)

    def quiet_for(self) -> float:
        """Seconds since the last change, a removed file included."""
        latest = max([self.path.stat().st_mtime_ns, *(changed for *_, changed in self.stamp())])
        return max(0.0, time.time() - latest / 1e9)
