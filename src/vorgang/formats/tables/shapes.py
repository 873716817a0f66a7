"""Rows whose cells could each be read, although the row is not what it seems."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from vorgang.core.errors import shorten
from vorgang.formats.tables import spellings
from vorgang.formats.tables.headers import Place, letter
from vorgang.formats.tables.parts import TOTALS, Cell, Number, Row, Unreadable, filled
from vorgang.formats.tables.texts import shown

_LABEL = re.compile(
    r"((gesamt|zwischen|end)?(summen?|ergebnis)|(ins)?gesamt(betrag)?|(grand |sub ?)?totals?|sum|Σ)"
    r"( gesamt| \(?\d[^:]*)? ?:?",
    re.I,
)


def _numeric(cell: Cell) -> bool:
    return isinstance(cell, Number) or (isinstance(cell, str) and bool(spellings.numbers(cell)[0]))


class Shape:
    def __init__(self, header: Row, places: Sequence[Place], ignored: set[int], delimiter: str | None) -> None:
        self._header, self._places, self._delimiter = header, places, delimiter
        self._known = {place.index for place in places} | ignored
        self._width = max(index for index, cell in enumerate(header.cells) if filled(cell)) + 1
        self._amounts = {p.index: p.column for p in places if p.column.kind == "number" and not p.column.listed}
        self._sums, self._summed = dict.fromkeys(self._amounts, Decimal(0)), 0
        self.widths: set[int] = set()

    def slipped(self, row: Row) -> str | None:
        """Why the cells may not stand under their own headers."""
        cells, count = row.cells, len(row.cells)
        if self._delimiter and (count < self._width or (count > len(self._header.cells) and not self._padded(row))):
            hint = f' Put quotes around a cell that has "{self._delimiter}" in it.' * (count > self._width)
            return f"This row has {count} cell{'s' * (count != 1)}, and the header has {self._width}.{hint}"
        for index, cell in enumerate(cells):
            if index not in self._known and filled(cell):
                way_out = f"Give it one, or use --ignore {letter(index)}."
                return f'Column {letter(index)} has "{shorten(shown(cell), 40)}", but no header. {way_out}'
        return None

    def _padded(self, row: Row) -> bool:
        """Every row ends in the same spare delimiters, and they do not come from a number cut at its comma."""
        pairs = pairwise(map(str, row.cells))
        cut = self._delimiter == "," and any(a[-1:].isdigit() and re.match(r"\d{1,3}(?![\d/-])", b) for a, b in pairs)
        return len(self.widths) <= 1 and not cut and not any(row.cells[self._width :])

    def swallowed(self, row: Row) -> str | None:
        """Two stray quotes make one valid cell of all the rows between them."""
        for place in self._places if self._delimiter and self._width > 1 else ():
            if "\n" not in (cell := str(row.cells[place.index])) or place.column.as_is:
                continue
            counts = [len(re.findall(f"{re.escape(str(self._delimiter))}(?! )", line)) for line in cell.split("\n")]
            last = len(row.cells) - 1
            if counts == [last - place.index, *[last] * (len(counts) - 2), place.index] and not place.column.listed:
                name = place.column.name
                return (
                    f'Column "{name}": a stray quote seems to have joined several rows. If not, use --as-is "{name}".'
                )
        return None

    def totals(self, row: Row) -> str | None:
        """Call it once for each row, in their order."""
        cells = {index: cell for index, cell in enumerate(row.cells) if filled(cell)}
        labels = [index for index, cell in cells.items() if isinstance(cell, str) and _LABEL.fullmatch(cell)]
        if labels and len(cells) > 1 and all(_numeric(cell) for index, cell in cells.items() if index != labels[0]):
            column = next((place.column for place in self._places if place.index == labels[0]), None)
            if not column or not (column.as_is or column.kind == "choice"):
                return TOTALS
        try:
            amounts = {index: column.read(cells[index]) for index, column in self._amounts.items() if index in cells}
        except Unreadable:
            return None
        bare = len(cells) == len(amounts) and len(self._amounts) < len(self._places)
        if bare and self._summed > 1 and all(self._sums[index] == amount != 0 for index, amount in amounts.items()):
            return TOTALS
        for index, amount in amounts.items():
            self._sums[index] += amount
        self._summed += 1
        return None
