"""Finds a case's mails in outbox folders, by the correlation id in their headers. That outlasts an erasure."""

from collections.abc import Container, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

_HEADER = b"X-Correlation-ID: "


def remove(folders: Iterable[Path], correlations: Container[str]) -> int:
    removed = 0
    for folder in folders:
        for path in folder.iterdir() if folder.is_dir() else ():
            with suppress(FileNotFoundError):  # whoever picks the mails up was first
                if path.suffix in (".eml", ".part") and path.is_file() and _correlation(path) in correlations:
                    path.unlink()
                    removed += 1
    return removed


def _correlation(path: Path) -> str:
    with path.open("rb") as file:
        found = next((line for line in takewhile(bytes.strip, file) if line.startswith(_HEADER)), b"")
    return found.removeprefix(_HEADER).strip().decode(errors="replace")
