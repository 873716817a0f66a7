"""A draft is a list of edits. It is laid over the folder as that is now."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from vorgang.core import assets, exact_json
from vorgang.core.i18n import Message
from vorgang.editor.merge import merged

Files = Mapping[str, str]


@dataclass(frozen=True)
class Edit:
    file: str
    base: str | None  # the text from which it began; None for a new file
    text: str | None  # None removes the file

    def clashes(self, files: Files) -> bool:
        """Somebody else has changed the same lines since, and to something else."""
        return files.get(self.file) not in (self.base, self.text) and self._merged(files) is None

    def over(self, files: Files) -> str | None:
        """Returns its text, together with what others have changed in other lines of the file since."""
        is_alone = files.get(self.file) in (self.base, self.text)
        return self.text if is_alone or (both := self._merged(files)) is None else both

    def _merged(self, files: Files) -> str | None:
        base, ours, theirs = self.base, self.text, files.get(self.file)
        return None if base is None or ours is None or theirs is None else merged(base, ours, theirs)


@dataclass(frozen=True, kw_only=True)
class Publication:
    id: str
    author: str
    drafter: str  # somebody else, if an admin has published their draft
    note: str


@dataclass(frozen=True, kw_only=True)
class Version:
    """One entry in the history of the files in force."""

    number: int
    definition: str
    former: str | None  # the definition that it replaced
    time: datetime
    publication: Publication | None  # None: it was edited on disk


@dataclass(frozen=True)
class Objection:
    """Why a change is not made."""

    file: str | None
    line: int | None
    message: Message


class Refused(Exception):
    """The editor turns a request down. `status` is the HTTP status for that."""

    def __init__(self, *objections: Objection, status: int = 409) -> None:
        super().__init__(" ".join(one.message.english for one in objections))
        self.objections, self.status = objections, status


def applied(files: Files, edits: Iterable[Edit]) -> dict[str, str]:
    """Returns the files with the edits laid over them."""
    laid = {**files, **{edit.file: edit.over(files) for edit in edits}}
    return {name: text for name, text in sorted(laid.items()) if text is not None}


def between(old: Files, new: Files) -> list[Edit]:
    """Returns the edits that turn `old` into `new`. Forms and pictures stay as they are on the disk."""
    texts = (name for name in sorted({*old, *new}) if not assets.is_asset(name))
    return [Edit(name, old.get(name), new.get(name)) for name in texts if old.get(name) != new.get(name)]


def mark(text: str | None) -> str:
    """Returns a hash of the text. A form carries it, so that it acts only on what its reader has seen."""
    return hashlib.sha256(exact_json.dumps(text).encode()).hexdigest()[:32]


def mark_of(edits: Sequence[Edit]) -> str:
    return mark(exact_json.dumps([(edit.file, edit.base, edit.text) for edit in edits]))
