"""Reads the sheets of an OpenDocument spreadsheet, streamed and within the limits of an xlsx file.

The libraries for it tell neither hidden rows, nor the zeros that a cell shows before a postcode.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial

from vorgang.formats.tables.rows import MAX_COLUMNS, MERGED, NO_DAY, TOTALS, Cell, Flaw, Number, Row, Sheets, filled
from vorgang.formats.tables.xlsx import Archive, Attributes, Text

CONTENT = "content.xml"
MAX_REPEATS = 10_000  # of one row that is not empty
_CELLS = ("table-cell", "covered-table-cell")
_SUM = re.compile(r"(?:SUM\(|SUBTOTAL\(1?0?9;)\[\.\$?([A-Z]+)\$?\d+:\.\$?\1\$?\d+\]\)")


def _value(cell: Attributes, shown: str) -> Cell:
    sort = cell.get("office:value-type")
    if cell.get("calcext:value-type") == "error":
        return Flaw(f"the cell shows the error {shown[:20]}")
    if sort in ("float", "currency", "percentage"):
        if not (value := Decimal(f"{float(cell['office:value']):.15g}")).is_finite():
            return Flaw(f"{shown[:30]} is not a number")
        return Number(value, "0%" if sort == "percentage" else "0" * len(shown) if shown.isdigit() else "General")
    if sort == "date":
        return datetime.fromisoformat(cell["office:date-value"])
    if sort == "boolean":
        return cell["office:boolean-value"] == "true"
    if "table:formula" in cell and not sort:
        return Flaw("this formula has no saved result. Open the file and save it again")
    return Flaw(NO_DAY) if sort == "time" else shown


class _Reader:
    """Builds the rows of one sheet from the tags of the whole file."""

    def __init__(self, name: str) -> None:
        self.done: list[Row] = []
        self.text = Text()
        self._name, self._is_wanted = name, False
        self._row, self._cell = Row(0, []), Attributes()
        self._next, self._repeats, self._column = 1, 1, 0

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "table":
            self._is_wanted = attributes.get("table:name") == self._name
        elif tag == "table-row" and self._is_wanted:
            self._row = Row(self._next, [], hidden=attributes.get("table:visibility", "visible") != "visible")
            self._repeats, self._column = int(attributes.get("table:number-rows-repeated", 1)), 0
            self._next += self._repeats
        elif tag in _CELLS:
            self._cell, self.text.on = attributes, False
        elif tag == "annotation":
            self.text.phonetic = True  # a comment, like a reading aid, is no part of the value
        elif tag == "p":
            self.text.on = self._is_wanted
        elif tag in ("s", "tab", "line-break"):
            self.text.add({"tab": "\t", "line-break": "\n"}.get(tag, " " * min(int(attributes.get("text:c", 1)), 100)))

    def end(self, tag: str) -> None:
        if tag == "p":
            self.text.add("\n")
            self.text.on = False
        elif tag == "annotation":
            self.text.phonetic = False
        elif tag in _CELLS and self._is_wanted:
            value = _value(self._cell, self.text.take())
            self._put(value if tag == "table-cell" else Flaw(MERGED.format("another"), blank=True))
        elif tag == "table-row" and self._is_wanted and any(map(filled, (row := self._row).cells)):
            if self._repeats > MAX_REPEATS:
                raise ValueError(f"a row is repeated more than {MAX_REPEATS:,} times")
            self.done += (Row(row.number + n, row.cells, row.fault, row.hidden) for n in range(self._repeats))

    def _put(self, value: Cell) -> None:
        first = self._column
        self._column += max(1, int(self._cell.get("table:number-columns-repeated", 1)))
        if filled(value) and self._column > MAX_COLUMNS:
            raise ValueError(f"a row has more than {MAX_COLUMNS:,} columns")
        if value != "" and self._column <= MAX_COLUMNS:
            self._row.cells += [""] * (first - len(self._row.cells)) + [value] * (self._column - first)
        total = _SUM.search(self._cell.get("table:formula", ""))
        if total and first < 26 and total[1] == chr(ord("A") + first):
            self._row.fault = TOTALS


def _rows(archive: Archive, name: str) -> Iterator[Row]:
    reader = _Reader(name)
    for _ in archive.parse(CONTENT, reader.start, reader.end, reader.text.add):
        done, reader.done = reader.done, []
        yield from done


def sheets(archive: Archive) -> Sheets:
    styles: dict[str, str | None] = {}  # by sheet
    hiding, current = set[str](), [""]

    def see(tag: str, attributes: Attributes) -> None:
        if tag == "style":
            current[0] = attributes.get("style:name", "")
        elif tag == "table-properties" and attributes.get("table:display") == "false":
            hiding.add(current[0])
        elif tag == "table":
            styles[attributes.get("table:name", "")] = attributes.get("table:style-name")

    for _ in archive.parse(CONTENT, see):
        pass
    visible = [name for name, style in styles.items() if style not in hiding]
    return Sheets({name: partial(_rows, archive, name) for name in styles}, visible)
