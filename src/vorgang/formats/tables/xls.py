"""Reads the sheets of an .xls file, Excel's format before 2007."""

from collections.abc import Iterator
from decimal import Decimal
from io import StringIO
from typing import Any

import xlrd

from vorgang.formats.tables.rows import MERGED, NO_DAY, Cell, Flaw, Number, Row, Sheets, filled
from vorgang.formats.tables.source import Source

MAX_SIZE = 50_000_000  # it is read whole


def _value(book: Any, cell: Any) -> Cell:
    if cell.ctype == xlrd.XL_CELL_DATE:
        return xlrd.xldate_as_datetime(cell.value, book.datemode) if 1 <= cell.value < 2_900_000 else Flaw(NO_DAY)
    if cell.ctype == xlrd.XL_CELL_NUMBER and abs(cell.value) < float("inf"):
        code = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return Number(Decimal(f"{cell.value:.15g}"), code.format_str if code else "General")
    if cell.ctype in (xlrd.XL_CELL_ERROR, xlrd.XL_CELL_NUMBER):
        return Flaw(f"the cell shows the error {xlrd.error_text_from_code.get(cell.value, '#NUM!')}")
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else str(cell.value).replace("\r\n", "\n").strip()


def _rows(book: Any, sheet: Any) -> Iterator[Row]:
    ahead, active = sorted(sheet.merged_cells, reverse=True), []
    for index in range(sheet.nrows):
        cells, info = [_value(book, cell) for cell in sheet.row(index)], sheet.rowinfo_map.get(index)
        while ahead and ahead[-1][0] <= index:
            active.append(ahead.pop())
        for top, _, left, right in (active := [merge for merge in active if merge[1] > index]):
            cells += [""] * (min(right, 256) - len(cells))
            for column in range(left + (top == index), min(right, 256)):  # the top left cell keeps its value
                cells[column] = Flaw(MERGED.format(xlrd.cellname(top, left)), blank=True)
        while cells and cells[-1] == "":
            cells.pop()
        if any(map(filled, cells)):
            yield Row(index + 1, cells, hidden=bool(info and info.hidden))


def sheets(source: Source) -> Sheets:
    if source.file.seek(0, 2) > MAX_SIZE:
        raise source.error(f"An .xls file may have {MAX_SIZE // 10**6} MB. Save it as .xlsx or CSV.")
    try:
        content = b"".join(source.chunks())
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=StringIO())
        rows = {sheet.name: list(_rows(book, sheet)) for sheet in book.sheets()}
    except Exception as error:  # the library may raise anything at a damaged file
        if "encrypted" in str(error):
            raise source.error("This workbook is protected by a password. Save a copy without one.") from None
        raise source.error(
            "This is an Office file, but no workbook or a damaged one. Save it as .xlsx or CSV."
        ) from None
    visible = [sheet.name for sheet in book.sheets() if not sheet.visibility]
    return Sheets({name: own.__iter__ for name, own in rows.items()}, visible)
