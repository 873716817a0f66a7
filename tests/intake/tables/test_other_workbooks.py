"""Workbooks as .xls and .ods, and what a spreadsheet does to dates."""

import random
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from io import BytesIO

import pytest
import xlwt

from support.folders import cli
from support.papers import open_document
from vorgang import VorgangError

HEADER = ["name", "plz", "höhe", "day"]
ROW = {"name": "Öz", "plz": "01067", "höhe": Decimal("1250.5"), "day": "2026-03-24"}


def xls(hidden=False, merged=False):
    sheet = (book := xlwt.Workbook()).add_sheet("Daten")
    styles = [xlwt.easyxf(num_format_str=code) for code in ("General", "00000", "0.00", "DD.MM.YYYY")]
    for column, (name, value) in enumerate(
        zip(HEADER, ["Öz", 1067, 1250.5, datetime.fromisoformat(ROW["day"])], strict=True)
    ):
        sheet.write(0, column, name)
        sheet.write(1, column, value, styles[column])
    if merged:
        sheet.write_merge(2, 2, 0, 1, "Beide")
    sheet.row(1).hidden = hidden
    book.save(content := BytesIO())
    return content.getvalue()


def ods_rows(hidden=False, merged=False):
    def cell(shown, attributes='office:value-type="string"', more=""):
        return f"<table:table-cell {attributes}>{more}<text:p>{shown}</text:p></table:table-cell>"

    def row(cells, attributes=""):
        return f'<table:table-row {attributes}>{cells}<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'

    own = cell("Öz", more="<office:annotation><text:p>Notiz</text:p></office:annotation>")
    own += cell("01067", 'office:value-type="float" office:value="1067"')
    own += cell("1.250,50 €", 'office:value-type="currency" office:value="1250.5"')
    own += cell("24.03.26", 'office:value-type="date" office:date-value="2026-03-24"')
    rows = row("".join(map(cell, HEADER))) + row(own, 'table:visibility="filter"' * hidden)
    rows += row(cell("Beide") + "<table:covered-table-cell/>") * merged + row(
        "", 'table:number-rows-repeated="1048000"'
    )
    return f'<table:table table:name="Daten">{rows}</table:table>'


def ods(**options):
    return open_document("spreadsheet", ods_rows(**options))


@pytest.mark.parametrize("make", [xls, ods])
async def test_it_gives_what_an_xlsx_file_would(desk, make):
    assert "--hidden-rows" in await desk.refusal(make(hidden=True))
    assert ":3 " in (said := await desk.refusal(make(merged=True))) and "merged" in said
    assert await desk.read(make()) == [ROW]


async def test_a_damaged_one_is_read_or_refused_with_a_message(desk):
    chance, refused = random.Random(3), 0
    for number in range(120):
        content = bytearray(xls() if number % 2 else ods_rows().encode())
        for _ in range(3):
            content[chance.randrange(min(len(content), 2500))] = chance.choice(b'09-"<x')
        refused += 1
        with suppress(VorgangError):
            await desk.take(
                bytes(content) if number % 2 else open_document("spreadsheet", content.decode(errors="replace"))
            )
            refused -= 1
    assert 0 < refused < 120


async def test_date_cells_beside_dates_as_text_are_asked_about(desk):
    book = desk.book(["name", "day"], ["a", datetime.fromisoformat("2026-04-03")], ["b", "03/17/2026"])
    for options in ({}, {"dates": "mdy"}, {"skip_bad": True}):
        assert "swapped day and month" in await desk.refusal(book, **options)
    assert [row["day"] for row in await desk.read(book, as_is=["day"])] == ["2026-04-03", "2026-03-17"]


def test_skipping_says_how_many_rows_are_left_out(desk):
    done = cli(desk.folder, "import", str(desk.file("name;count\na;1\nb;x\nc;y\n")), "--skip-bad")
    assert "Skipped 2 bad rows of 3: NOT stored" in done.stdout
