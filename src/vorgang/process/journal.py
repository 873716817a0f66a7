"""Writes several files as one change. The journal stands in the folder from before the first until after the last.

While it is there, no worker takes the folder up. If its writer has died, it says how to put the files back.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from vorgang.formats import disk

FILE = ".publishing"
_PART = ".publishing.part"
Contents = bytes | None  # None: there is no such file


class Busy(Exception):
    """Somebody else is writing."""


class Moved(Exception):
    """A file is no longer what it was a moment ago."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a lock on the folder itself, or raises `Busy`. The lock ends with its process."""
    with ExitStack() as held:
        try:
            held.enter_context(disk.locked(folder, wait=False))
        except BlockingIOError:
            raise Busy from None
        yield


def is_open(folder: Path) -> bool:
    return (folder / FILE).exists()


def contents(path: Path) -> Contents:
    return path.read_bytes() if path.exists() else None


def _put(path: Path, new: Contents, old: Contents) -> bool:
    """Replaces the file durably if it is still `old`, and returns whether it was. That is compared last of all."""
    part = path.with_name(_PART)
    try:
        part.unlink(missing_ok=True)
        if new is not None:
            with part.open("xb") as file:
                file.write(new)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, part)
        if path.is_symlink() or contents(path) != old:
            return False
        if new is None:
            path.unlink(missing_ok=True)
        else:
            part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    disk.sync_folder(path.parent)
    return True


@dataclass(frozen=True)
class Journal:
    folder: Path
    id: str
    changes: Mapping[str, tuple[Contents, Contents]]  # by the name on disk: the old and the new

    @classmethod
    def found(cls, folder: Path) -> Self | None:
        """Returns the journal that stands in the folder, if any."""
        if (raw := contents(folder / FILE)) is None:
            return None
        said = json.loads(raw)
        pairs = {
            name: [side if side is None else bytes.fromhex(side) for side in pair]
            for name, pair in said["changes"].items()
        }
        # At most an included folder and a file, so that no journal leads out of the process's folder.
        inside = {name: "/".join([part for part in name.split("/") if part.strip(".")][-2:]) for name in pairs}
        return cls(folder, said["id"], {inside[name]: (old, new) for name, (old, new) in pairs.items()})

    def write(self) -> None:
        """Writes the journal, then the files. Raises `Moved` if one is no longer the old one."""
        changes = {name: [side if side is None else side.hex() for side in pair] for name, pair in self.changes.items()}
        if not _put(self.folder / FILE, json.dumps({"id": self.id, "changes": changes}).encode(), None):
            raise Busy
        for name, (old, new) in self.changes.items():
            if not _put(self.folder / name, new, old):
                raise Moved(name)

    def close(self, *, keep: bool) -> None:
        """Removes the journal. Without `keep`, the old files come back, except where somebody has edited one since."""
        for name, (old, new) in self.changes.items():
            if not keep and contents(self.folder / name) == new:
                _put(self.folder / name, old, new)
        _put(self.folder / FILE, None, contents(self.folder / FILE))
