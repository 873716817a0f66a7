import zipfile
from datetime import datetime
from decimal import Decimal

import pytest

DAY = datetime.fromisoformat("2026-03-24")
SHEET = "xl/worksheets/sheet1.xml"


def patched(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
async def test_a_sheet_gives_what_the_user_sees_with_the_keys_of_its_csv(desk, options):
    def edit(book, sheet):
        sheet.write(3, 4, 1067, book.add_format({"num_format": "00000"}))
        sheet.write_formula(3, 5, "=1+2", None, 3)

    rows = [["Liste"], [], ["Name", "Höhe", "Day", "Urgent", "PLZ", "Count"], ["a\r\nb", 1250.5, DAY, True]]
    path = patched(desk.book(*rows, edit=edit, **options), SHEET, b'ref="A1:', b'ref="A1" x="')
    patched(path, SHEET, b">1250.5<", b">1250.5000000000002<")
    data = {"name": "a\nb", "plz": "01067", "höhe": Decimal("1250.5"), "count": 3, "day": "2026-03-24", "urgent": True}
    assert await desk.read(path.rename(path.with_suffix(".csv"))) == [data]
    again = await desk.take('name;plz;höhe;count;day;urgent\n"a\nb";01067;1.250,50 €;3;24.03.2026;ja')
    assert again == {"stored": 0, "cases": 0, "known": 1}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda sheet: sheet.write_formula("B3", "=1/0", None, "#DIV/0!"), 'Column "höhe": the cell shows the error'),
        (lambda sheet: sheet.write_formula("B3", "=1+1", None, ""), "no saved result"),
        (lambda sheet: sheet.write_formula("B3", "=SUM(B1:B2)", None, 1), "a total"),
        (lambda sheet: sheet.write_formula("B3", "=1+1"), "no saved result"),
        (lambda sheet: sheet.merge_range("B2:B3", 5), "merged with B2"),
        (lambda sheet: sheet.write("C3", 1234567890123456), "only 15 digits"),
        (lambda sheet: sheet.write("D3", 46105), "Format the cell as a date"),
        (lambda sheet: sheet.write("F3", "x"), "Column F"),
        (lambda sheet: sheet.set_row(2, options={"hidden": True}), "--hidden-rows"),
    ],
)
async def test_a_cell_that_cannot_be_trusted_is_named(desk, edit, cause):
    path = desk.book(["name", "höhe", "plz", "day"], ["a"], ["b"], edit=lambda _, sheet: edit(sheet))
    first = (await desk.refusal(path)).splitlines()[0]
    assert first.startswith("in.xlsx:3  ") and cause in first


@pytest.mark.parametrize(("choice", "names"), [("include", "ab"), ("skip", "b")])
async def test_hidden_rows_are_taken_as_told_below_a_merged_title(desk, choice, names):
    def edit(_, sheet):
        sheet.merge_range("A1:C1", "Liste")
        sheet.set_row(2, options={"hidden": True})

    path = desk.book([], ["name"], ["a"], ["b"], edit=edit)
    assert await desk.read(path, hidden_rows=choice) == [{"name": name} for name in names]


async def test_a_sheet_is_chosen_only_if_no_other_fits(desk):
    def second(*cells):
        return desk.book(["name"], ["a"], edit=lambda book, _: book.add_worksheet("Mai").write_column(0, 0, cells))

    assert await desk.read(second("Hinweise")) == [{"name": "a"}]
    assert "--sheet which sheet to read: Daten, Mai." in await desk.refusal(second("name", "b"))
    assert await desk.read(second("name", "b"), sheet="mai") == [{"name": "a"}, {"name": "b"}]


async def test_more_shared_texts_than_the_cache_holds_stay_with_their_rows(desk):
    rows = [[f"ä{number:04}", f"ß{number % 300}"] for number in range(700)]
    assert [list(data.values()) for data in await desk.read(desk.book(["name", "plz"], *rows))] == rows


@pytest.mark.parametrize(
    ("old", "new", "times", "cause"),
    [
        (b"<sheetData>", b" ", 25_000_000, "unpacks to 25 MB"),
        (b"<worksheet ", b'<!DOCTYPE a [<!ENTITY a "b">]>', 1, "DOCTYPE"),
        (b"<sheetData>", b"<a>", 50, "nested deeper"),
        (b"</sheetData>", b"<", 1, "damaged"),
    ],
)
async def test_a_workbook_beyond_the_limits_is_refused(desk, old, new, times, cause):
    assert cause in await desk.refusal(patched(desk.book(["name"], ["a"]), SHEET, old, new * times + old))


async def test_an_archive_that_is_no_workbook_is_told_what_to_do(desk):
    with zipfile.ZipFile(path := desk.folder / "in.xlsx", "w") as archive:
        archive.writestr("_rels/.rels", "<a/>")
    assert "Save the table as .xlsx or CSV" in await desk.refusal(path)
