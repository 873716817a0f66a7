"""What exports and restores have made of a store, read from its record of them. There is no other state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

# The due time of an action that waits for the release. No worker looks at it again, so waiting costs nothing.
PARKED = datetime(9000, 1, 1, tzinfo=UTC)

# "moved out": a move file is complete. "moved in" and "restored" are the two ways in; only the second pauses.
What = Literal["sealed", "moved out", "unsealed", "moved in", "restored", "released"]


@dataclass(frozen=True, kw_only=True)
class RestoreRecord:
    """One entry in a store's record of seals, exports, restores and releases."""

    id: str
    what: What
    time: datetime
    by: str | None


@dataclass(frozen=True)
class Table:
    """A table in an export. Its rows can be gone through once, and only before the next table is asked for."""

    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def sealed(history: Sequence[RestoreRecord]) -> bool:
    """Whether the store is read-only for a move."""
    return bool(history) and history[-1].what in ("sealed", "moved out")


def paused(history: Sequence[RestoreRecord]) -> bool:
    """Whether effects are paused, since another copy of this store may have sent things. A move keeps a pause."""
    pause = False
    before = ""
    for record in history:
        if record.what == "restored" or (record.what == "unsealed" and before == "moved out"):
            pause = True
        elif record.what == "released":
            pause = False
        before = record.what
    return pause
