"""The rows of one sheet. The size that a sheet declares is often wrong, and is not used."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from openpyxl.utils.cell import column_index_from_string, get_column_letter

from vorgang.formats.tables.archives import Attributes
from vorgang.formats.tables.parts import MAX_COLUMNS, MAX_ROW, TOTALS, Cell, Flaw, Row, filled
from vorgang.formats.tables.workbooks import Text, Workbook

MAX_MERGES = 200_000
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
_SUM = re.compile(r"SUBTOTAL\(1?0?9,[^()]*\[|(?:SUM\(|SUBTOTAL\(1?0?9,)\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)")


class _Reader:
    def __init__(self, book: Workbook) -> None:
        self.done: list[Row] = []
        self.text, self._book, self._row = Text(), book, Row(0, [])
        self._cell: Attributes = {}
        self._formula: str | None = None
        self._column = self._size = 0
        self._valued = False

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "c":
            self._cell, self._formula, self._valued = attributes, None, False
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = column_index_from_string(letters) if letters else self._column + 1
        elif tag in ("v", "t", "f"):
            self.text.on, self._valued = bool(self._cell or self._column), self._valued or tag != "f"
        elif tag == "row":
            number = int(attributes.get("r", self._row.number + 1))
            self._row = Row(number, [], hidden=attributes.get("hidden") in ("1", "true"))
            self._column = self._size = 0
        elif tag == "rPh":
            self.text.phonetic = True

    def end(self, tag: str) -> None:
        self.text.on = False
        if tag == "c":
            if (value := self._value(self.text.take())) != "":
                self._put(value)
        elif tag == "f":
            self._formula = self.text.take()
        elif tag == "row":
            self.done += [self._row] if self._row.cells else []
            self._cell, self._column = {}, 0
        elif tag == "rPh":
            self.text.phonetic = False

    def _put(self, value: Cell) -> None:
        cells = self._row.cells
        self._size += len(value) if isinstance(value, str) else 0
        if self._column > MAX_COLUMNS or self._size > MAX_ROW:
            cause = f"This row is beyond the limit of {MAX_COLUMNS:,} columns and {MAX_ROW:,} characters."
            raise self._book.archive.source.error(cause, self._row.number)
        cells += [""] * (self._column - len(cells))
        cells[self._column - 1] = value
        total = _SUM.match(self._formula) if self._formula else None
        if total and total[1] in (None, get_column_letter(self._column)):
            self._row.fault = TOTALS

    def _value(self, text: str) -> Cell:
        kind = self._cell.get("t", "n")
        if self._formula is not None:
            missing = not text and not (kind == "str" and self._valued)
            if missing or (text == "0" and kind == "n" and self._book.uncalculated):
                return Flaw("this formula has no saved result. Open the file in Excel and save it again")
        if not text:
            return ""
        if kind == "s":
            return self._book.shared(int(text))
        if kind == "n":
            return self._book.number(text, self._cell.get("s", "0"))
        if kind == "e":
            return Flaw(f"the cell shows the error {text[:20]}")
        if kind == "d" and re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text)
        return text in ("1", "true") if kind == "b" else text


class Sheet:
    def __init__(self, book: Workbook, name: str) -> None:
        self._book, self._part = book, book.sheets[name]

    @cached_property
    def _merges(self) -> list[tuple[int, int, int, int]]:
        """Top, bottom, left and right, from the last to the first. They stand after the rows in the file."""
        found, tail = set[tuple[int, int, int, int]](), b""
        for chunk in self._book.archive.chunks(self._part):
            for left, top, right, bottom in _MERGE.findall(tail + chunk):
                first, last = (column_index_from_string(letters.decode()) for letters in (left, right))
                found.add((int(top), int(bottom), first, min(last, MAX_COLUMNS)))
            if len(found) > MAX_MERGES:
                raise self._book.archive.source.error(f"The sheet has more than {MAX_MERGES:,} merged cells.")
            tail = chunk[-100:]
        return sorted(found, reverse=True)

    def rows(self) -> Iterator[Row]:
        reader, ahead, active = _Reader(self._book), list(self._merges), list[tuple[int, int, int, int]]()
        for _ in self._book.archive.parse(self._part, reader.start, reader.end, reader.text.add):
            done, reader.done = reader.done, []
            for row in done:
                while ahead and ahead[-1][0] <= row.number:
                    active.append(ahead.pop())
                active = [merge for merge in active if merge[1] >= row.number]
                if sum(max(1, right - left) for *_, left, right in active) > 2 * MAX_COLUMNS:
                    raise self._book.archive.damaged("merged cells overlap")
                for top, _bottom, left, right in active:
                    # Whether a merged amount is each row's or is shared among them, only its author knows.
                    cause = f"the cell is merged with {get_column_letter(left)}{top}. Unmerge it, and fill in each"
                    row.cells += [""] * (right - len(row.cells))
                    for index in range(left - (row.number > top), right):
                        row.cells[index] = Flaw(cause, blank=True)
                if any(map(filled, row.cells)):
                    yield row
