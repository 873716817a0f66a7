"""Turns the rows of a CSV file or a sheet into records, or into faults where a row is not what it seems.

A table is read twice: first for how each column is written, then for the values.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from decimal import Decimal
from itertools import islice, pairwise
from tempfile import TemporaryFile

from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import Data, Json
from vorgang.formats.tables import cells, csv_rows
from vorgang.formats.tables.cells import folded, shown
from vorgang.formats.tables.columns import Column
from vorgang.formats.tables.header_row import Field, Headers, Place, letter
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import HEAD, TOTALS, Cell, Grid, Number, Record, Row, Sheets, Unreadable, filled
from vorgang.formats.tables.source import Source

_TOTAL_LABEL = re.compile(  # "Summe:", "Gesamtbetrag", "Total 2026"
    r"((gesamt|zwischen|end)?(summen?|ergebnis)|(ins)?gesamt(betrag)?|(grand |sub ?)?totals?|sum|Σ)"
    r"( gesamt| \(?\d[^:]*)? ?:?",
    re.I,
)

_HIDDEN = "This row is hidden or filtered out. Say what you want: --hidden-rows include or --hidden-rows skip."

# None stands for work that has brought no record yet: the caller can show progress, and let other tasks run.
Records = Iterator[Record | None]


def _numeric(cell: Cell) -> bool:
    return isinstance(cell, Number) or (isinstance(cell, str) and bool(cells.numbers(cell)[0]))


class _RowChecks:
    """Finds rows whose cells could each be read, although the row is not what it seems."""

    def __init__(self, header: Row, places: Sequence[Place], ignored: set[int], delimiter: str | None) -> None:
        self._header = header
        self._places = places
        self._delimiter = delimiter
        self._known = {place.index for place in places} | ignored
        self._width = max(index for index, cell in enumerate(header.cells) if filled(cell)) + 1
        self._amounts = {p.index: p.column for p in places if p.column.cell_type == "number" and not p.column.listed}
        self._sums = dict.fromkeys(self._amounts, Decimal(0))
        self._summed = 0
        self.widths: set[int] = set()

    def slipped(self, row: Row) -> str | None:
        """Returns a fault if the cells may not stand under their own headers."""
        count = len(row.cells)
        if self._delimiter and (count < self._width or (count > len(self._header.cells) and not self._padded(row))):
            hint = f' Put quotes around a cell that has "{self._delimiter}" in it.' if count > self._width else ""
            return f"This row has {count} cell{'' if count == 1 else 's'}, and the header has {self._width}.{hint}"
        for index, cell in enumerate(row.cells):
            if index not in self._known and filled(cell):
                way_out = f"Give it one, or use --ignore {letter(index)}."
                return f'Column {letter(index)} has "{shorten(shown(cell), 40)}", but no header. {way_out}'
        return None

    def _padded(self, row: Row) -> bool:
        """Whether every row ends in the same spare delimiters, which do not come from a number cut at its comma."""
        pairs = pairwise(map(str, row.cells))
        cut = self._delimiter == "," and any(a[-1:].isdigit() and re.match(r"\d{1,3}(?![\d/-])", b) for a, b in pairs)
        return len(self.widths) <= 1 and not cut and not any(row.cells[self._width :])

    def swallowed(self, row: Row) -> str | None:
        """Returns a fault if two stray quotes have made one cell of all the rows between them."""
        if not self._delimiter or self._width <= 1:
            return None
        for place in self._places:
            if "\n" not in (cell := str(row.cells[place.index])) or place.column.as_is:
                continue
            counts = [len(re.findall(f"{re.escape(self._delimiter)}(?! )", line)) for line in cell.split("\n")]
            last = len(row.cells) - 1
            if counts == [last - place.index, *[last] * (len(counts) - 2), place.index] and not place.column.listed:
                name = place.column.name
                return (
                    f'Column "{name}": a stray quote seems to have joined several rows. If not, use --as-is "{name}".'
                )
        return None

    def totals(self, row: Row) -> str | None:
        """Returns a fault if the row is a total. It keeps running sums, so call it once for each row, in order."""
        cells = {index: cell for index, cell in enumerate(row.cells) if filled(cell)}
        labels = [index for index, cell in cells.items() if isinstance(cell, str) and _TOTAL_LABEL.fullmatch(cell)]
        if labels and len(cells) > 1 and all(_numeric(cell) for index, cell in cells.items() if index != labels[0]):
            column = next((place.column for place in self._places if place.index == labels[0]), None)
            if not column or not (column.as_is or column.cell_type == "choice"):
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


def from_text(source: Source, headers: Headers, options: Options) -> Records:
    """Yields the records of a CSV file."""
    return _records(source, csv_rows.grid(source, options.delimiter, headers.score), headers, options)


def from_workbook(source: Source, headers: Headers, options: Options) -> Records:
    """Yields the records of the sheet that was named, or else of the only one that fits."""
    from vorgang.formats.tables import ods, xls
    from vorgang.formats.tables.xlsx import Archive, Sheet, Workbook

    with ExitStack() as stack:
        if not next(source.chunks()).startswith(b"PK"):
            book = xls.sheets(source)
        elif ods.CONTENT in (archive := Archive(source)).parts:
            book = ods.sheets(archive)
        else:
            own = Workbook(archive, stack.enter_context(TemporaryFile()), stack.enter_context(TemporaryFile()))
            yield from own.spool_texts()
            book = Sheets({name: Sheet(own, name).rows for name in own.sheets}, own.visible)
        names = book.visible
        if (wanted := options.sheet) is not None:
            names = [wanted] if wanted in book.rows else [n for n in book.rows if folded(n) == folded(wanted)]
            if not names:
                raise source.error(f'There is no sheet "{wanted}".{suggest(wanted, book.rows)}')
        scores = {name: max(map(headers.score, islice(book.rows[name](), HEAD)), default=-1) for name in names}
        used = [name for name in names if scores[name] >= 0]
        if not (fitting := [name for name in used if scores[name]] or used):
            raise source.error("The sheet is empty." if options.sheet else "No visible sheet has any rows.")
        if len(fitting) > 1:
            raise source.error(f"Say with --sheet which sheet to read: {', '.join(fitting)}.")
        if len(used) > 1:
            logging.getLogger("vorgang").info('%s  Only the sheet "%s" has these columns.', source.name, fitting[0])
        yield from _records(source, Grid(book.rows[fitting[0]]), headers, options)


def _records(source: Source, grid: Grid, headers: Headers, options: Options) -> Records:
    if not (head := list(islice(grid.rows(), HEAD))):
        raise source.error("The file has no rows.")
    header = headers.pick(head)
    try:
        if header.fault:
            raise VorgangError(header.fault)
        places, ignored = headers.places(header)
    except VorgangError as error:
        raise error.at(source.name, header.number) from None
    checks = _RowChecks(header, places, ignored, grid.delimiter)

    def body() -> Iterator[Row]:
        for row in grid.rows():
            if row.number <= header.number or row.cells == header.cells:  # a header may be repeated on each page
                continue
            if row.hidden and not options.hidden_rows:
                raise source.error(_HIDDEN, row.number)
            if not row.hidden or options.hidden_rows == "include":
                yield row

    for row in body():
        if len(checks.widths) < 2:
            checks.widths.add(len(row.cells))
        if not row.fault and not checks.slipped(row):
            for place in places:
                place.column.see(_cell_at(row, place), row.number)
        yield None
    doubts = [(place.column.name, doubt) for place in places if (doubt := place.column.doubt())]
    if doubts:
        raise VorgangError(*(Problem(f'Column "{name}": {cause}', source.name, row) for name, (row, cause) in doubts))
    for row in head[: head.index(header)]:
        if _like_data(row, places) and not (record := _record(row, places)).faults:
            record.above_header = True
            yield record
    for row in body():
        fault = row.fault or checks.slipped(row) or checks.swallowed(row) or checks.totals(row)
        yield Record(row.number, faults=[fault]) if fault else _record(row, places)


def _cell_at(row: Row, place: Place) -> Cell:
    return row.cells[place.index] if place.index < len(row.cells) else ""


def _like_data(row: Row, places: Sequence[Place]) -> bool:
    """Whether a row above the header looks like data. A title passes for text, so that alone is not enough."""
    used = [place for place in places if filled(_cell_at(row, place))]
    return len(used) > 1 and (any(not place.column.prose for place in used) or len(used) == len(places) > 2)


def _put(data: Data, path: Sequence[str], value: object) -> None:
    for name in path[:-1]:
        data = data.setdefault(name, {})
    data[path[-1]] = value


def _record(row: Row, places: Sequence[Place]) -> Record:
    record, faults = Record(row.number), []
    cells = [_cell_at(row, place) for place in places]
    for place, cell in zip(places, cells, strict=True):
        column, field = place.column, place.field
        into = record.roles if place.role else record.data
        try:
            if cell != "":
                _put(into, field.path, column.read(cell))
            elif field.always or (field.required and _begun(field.path[:-1], places, cells)):
                _put(into, field.path, _empty_value(column, field))
        except Unreadable as error:
            faults.append(f'Column "{column.name}": {error}{"" if str(error).endswith(("?", ".")) else "."}')
    record.faults = faults
    return record


def _empty_value(column: Column, field: Field) -> Json:
    if column.listed:
        return []
    if column.ticked:
        return False
    if "null" not in field.schema.get("type", ()):
        raise Unreadable("the cell is empty, and needs a value")
    return None


def _begun(record: tuple[str, ...], places: Sequence[Place], cells: Sequence[object]) -> bool:
    """Whether the row fills any field of this optional record."""
    return any(cell != "" and p.field.path[: len(record)] == record for p, cell in zip(places, cells, strict=True))
