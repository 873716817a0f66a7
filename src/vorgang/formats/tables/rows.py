"""The cells, rows and records that the readers pass on, and the limits on their size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from vorgang.core.exact_json import Data

MAX_ROW = 16_000_000  # characters: the largest event fits, even with every letter escaped
MAX_CELL = 2_000_000
MAX_COLUMNS = 1000
HEAD = 100  # the header is among this many first rows, empty ones apart
TOTALS = "This row looks like a total, not like a case. Delete it, or leave it out with --skip-bad."
MERGED = "the cell is merged with {}. Unmerge it, and fill in each"
NO_DAY = "the cell is formatted as a time or date, but holds no day. Format it as text and enter it again"


class Unreadable(ValueError):
    """Why one cell has no value."""


@dataclass(frozen=True)
class Number:
    """A number in a workbook, with the format in which Excel shows it."""

    value: Decimal
    format: str


@dataclass(frozen=True)
class Flaw:
    """A cell that cannot be read, whatever its column's type."""

    cause: str
    blank: bool = False  # it shows nothing of its own, so it is harmless where nothing else is read


Cell = str | bool | Number | datetime | Flaw


def filled(cell: Cell) -> bool:
    """Whether the cell shows anything of its own."""
    return cell != "" and not (isinstance(cell, Flaw) and cell.blank)


@dataclass(slots=True)
class Row:
    """A row that is not empty, numbered as a spreadsheet shows it."""

    number: int
    cells: list[Cell]
    fault: str | None = None
    hidden: bool = False


@dataclass(frozen=True)
class Grid:
    """A table whose rows can be read again and again."""

    rows: Callable[[], Iterator[Row]]
    delimiter: str | None = None  # None for a sheet, where a cell cannot slip into the next column


@dataclass(frozen=True)
class Sheets:
    """The sheets of a workbook, by name."""

    rows: dict[str, Callable[[], Iterator[Row]]]
    visible: list[str]


@dataclass(slots=True)
class Record:
    """One row or object, with either its data or its faults."""

    line: int
    data: Data = field(default_factory=dict)
    roles: Data = field(default_factory=dict)
    faults: Sequence[str] = ()
    above_header: bool = False
