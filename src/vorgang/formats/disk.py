"""Locks a file or folder and makes a new name durable, on Unix and on Windows."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def sync_folder(folder: Path) -> None:
    """Writes a folder's entries to the disk. Windows cannot open a folder, and leaves that to its file system."""
    if sys.platform == "win32":
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[None]:
    """Holds a lock on a file or folder, which ends with its process. Without `wait`, raises `BlockingIOError`."""
    if sys.platform == "win32":
        from filelock import FileLock, Timeout

        # Windows locks no folder, and a lock on a file would keep its readers out. So a hidden file stands in.
        lock = FileLock(path / ".lock" if path.is_dir() else path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise BlockingIOError from None
        try:
            yield
        finally:
            lock.release()
    else:
        import fcntl

        handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)  # NFS locks only what is open for writing
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield
        finally:
            os.close(handle)
