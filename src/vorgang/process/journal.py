"""Writes several files as one change. The journal stands in the folder from before the first until after the last.

While it is there, no worker takes the folder up. If its writer has died, it says how to put the files back.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

FILE, _PART = ".publishing", ".publishing.part"
Contents = bytes | None  # None: there is no such file


class Busy(Exception):
    """Somebody else is writing."""


class Moved(Exception):
    """A file is no longer what it was a moment ago."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, and ends with its process."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy from None
        yield
    finally:
        os.close(handle)


def is_open(folder: Path) -> bool:
    return (folder / FILE).exists()


def contents(path: Path) -> Contents:
    return path.read_bytes() if path.exists() else None


def _put(path: Path, new: Contents, old: Contents) -> bool:
    """False if the file is not `old`. It is looked at last of all, once the new one is on the disk beside it."""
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
        path.unlink(missing_ok=True) if new is None else part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    handle = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
    return True


@dataclass(frozen=True)
class Journal:
    folder: Path
    id: str
    changes: Mapping[str, tuple[Contents, Contents]]  # by the name on disk: the old and the new

    @classmethod
    def found(cls, folder: Path) -> Self | None:
        if (raw := contents(folder / FILE)) is None:
            return None
        said = json.loads(raw)
        pairs = {name: [c if c is None else bytes.fromhex(c) for c in pair] for name, pair in said["changes"].items()}
        return cls(folder, said["id"], {Path(name).name: (old, new) for name, (old, new) in pairs.items()})

    def write(self) -> None:
        changes = {name: [c if c is None else c.hex() for c in pair] for name, pair in self.changes.items()}
        if not _put(self.folder / FILE, json.dumps({"id": self.id, "changes": changes}).encode(), None):
            raise Busy
        for name, (old, new) in self.changes.items():
            if not _put(self.folder / name, new, old):
                raise Moved(name)

    def close(self, *, keep: bool) -> None:
        """Without `keep`, the old files come back, except where somebody has edited one since."""
        for name, (old, new) in () if keep else self.changes.items():
            if contents(self.folder / name) == new:
                _put(self.folder / name, old, new)
        _put(self.folder / FILE, None, contents(self.folder / FILE))
