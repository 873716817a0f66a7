"""CSV as Excel and people save it."""

from decimal import Decimal

import pytest

CLEAN = 'name;plz;höhe;day\nJürgen;01067;1.250,50 €;24.03.2026\n"Weiß; ""A""\nzwei";;7;03.04.2026\n'
DATA = [
    {"name": "Jürgen", "plz": "01067", "höhe": Decimal("1250.50"), "day": "2026-03-24"},
    {"name": 'Weiß; "A"\nzwei', "höhe": 7, "day": "2026-04-03"},
]
SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "sep": "sep=;\n" + CLEAN,
    "titles": 'Schäden, März\n"Liste" 2026\nName;Meier\n;;;\n\n' + CLEAN + ";;;\n\n",
    "headers": CLEAN.replace("name;plz;höhe", " Name ;P L Z;HO\u0308HE (€)"),
    "spare columns": CLEAN.replace("day\n", "day;;\n").replace("2026\n", "2026;;\n"),
    "tabs": CLEAN.replace(";", "\t").replace("Weiß\t", "Weiß;"),
    "english": 'day,name,plz,hoehe\n3/24/2026,Jürgen,="01067","1,250.50"\n4/3/2026, "Weiß; ""A""\nzwei",,7',
    "header on each page": CLEAN + "name;plz;höhe;day\n",
}


@pytest.mark.parametrize("way", SAVED)
async def test_every_way_of_saving_gives_the_same_events_and_keys(desk, way):
    assert await desk.read(SAVED[way]) == DATA
    assert await desk.take(CLEAN) == {"stored": 0, "cases": 0, "known": 2}


@pytest.mark.parametrize(
    ("column", "cells", "options", "values"),
    [
        ("höhe", ["1.250", "3,5"], {}, [1250, Decimal("3.5")]),
        ("höhe", ["1.250", "3.5"], {}, [Decimal("1.25"), Decimal("3.5")]),
        ("höhe", ["1.250"], {"decimal": "comma"}, [1250]),
        ("höhe", ["0.125", "1'250.5"], {}, [Decimal("0.125"), Decimal("1250.5")]),
        ("höhe", ["1.250,- EUR", "€ −3", "(4)", "5-", "1\xa0000"], {}, [1250, -3, -4, -5, 1000]),
        ("count", ["1.000.000", "2.000", "３,0"], {}, [1000000, 2000, 3]),
        ("day", ["03/04/2026", "24/03/2026"], {}, ["2026-04-03", "2026-03-24"]),
        ("day", ["03/04/26"], {"dates": "mdy"}, ["2026-03-04"]),
        ("day", ["3. März 2026", "March 3, 2026", "2026-03-03 00:00:00", "20260303"], {}, ["2026-03-03"] * 4),
        (
            "time",
            ["1.7.2026 9:30", "2026-01-01T12:05 AM"],
            {},
            ["2026-07-01T09:30:00+02:00", "2026-01-01T00:05:00+01:00"],
        ),
        ("urgent", ["Ja", "nein", "WAHR", "x", "0"], {}, [True, False, True, True, False]),
        ("line", ["KFZ", "Gebaeude", "a+"], {}, ["kfz", "gebäude", "A+"]),
        ("tags", ["a, b", '["c,d"]'], {}, [["a", "b"], ["c,d"]]),
        ("tags", ["a, b", "c|d"], {}, [["a, b"], ["c", "d"]]),
        ("parts", ["1,5 | 1.000"], {}, [[Decimal("1.5"), 1000]]),
        ("plz", ["1,23457E+15"], {"as_is": ["PLZ"]}, ["1,23457E+15"]),
    ],
)
async def test_a_column_is_read_by_one_convention(desk, column, cells, options, values):
    table = f"name;{column}\n" + "".join(f"n{index};{cell}\n" for index, cell in enumerate(cells))
    assert [data[column] for data in await desk.read(table, **options)] == values


@pytest.mark.parametrize(
    ("table", "row", "cause"),
    [
        ("name;höhe\na;7\nb;1.250", 3, "--decimal comma or --decimal point"),
        ("name;höhe\na;1,5\nb;2.5", 3, '"2.5" has a decimal point, but "1,5" in row 2'),
        ("name;höhe\na;1 €\nb;$2", 3, "another currency"),
        ("name;höhe\na;1,23457E+15", 2, "rounded"),
        ("name;höhe\na;1.25.0", 2, 'Column "höhe": "1.25.0" is not a number.'),
        ("name;count\na;1,5", 2, "not a whole number"),
        ("name;day\na;03/04/2026", 2, "--dates dmy or --dates mdy"),
        ("name;day\na;24/03/2026\nb;03/24/2026", 3, "Only one can be right"),
        ("name;day\na;24.03.45", 2, "no century"),
        ("name;day\na;31.02.2026", 2, "is not a date"),
        ("name;day\na;24.03.2026 09:30", 2, "time of day"),
        ("name;time\na;25.10.2026 02:30", 2, "the clocks changed"),
        ("name;line\na;A-", 2, "one of the choices"),
        ("name;plz\na;1,23457E+15", 2, "a spreadsheet has rounded"),
        ("name;plz\nMÃ¼ller;1", 2, "garbled"),
        ("name;plz\na;#NV", 2, "error"),
        ('T\n\nname;plz\n"a\nb";1\n;2', 5, 'Column "name": the cell is empty'),
        ("name;plz\na", 2, "has 1 cell, and the header has 2"),
        ("name,höhe,plz\na,1,50,", 2, "has 4 cells"),
        ("name;;plz\na;x;1", 2, "--ignore B"),
        ('name;plz\na;1\nb;"2\nc;3\n', 3, "is not closed"),
        ('name;plz\na;"1\nb;2\nc;3"\n', 2, "stray quote"),
        ("name;höhe\na;1\nb;2\nSumme;3", 4, "a total"),
        ("a;24.03.2026\nname;day\nb;25.03.2026", 1, "above the header"),
        ("name;hohe\na;1", 1, 'Did you mean "höhe"?'),
        ("plz;höhe\n1;1", 1, 'The column "name" is missing'),
        ("name;plz;PLZ\na;1;2", 1, "The columns B and C"),
        ("a;1\nb;2", 1, "No header names a field"),
        ("name;address.floor;address.street\na;2;", 2, 'Column "address.street": the cell is empty'),
        ("name;Photos\na;../x.png", 2, 'Column "Photos": "../x.png" is hidden'),
        pytest.param("name" + ";x" * 1000 + "\na", 1, "1,000 columns", id="wide"),
        pytest.param("name\n" + "x" * 2_000_001, 2, "2,000,000 characters", id="long cell"),
        pytest.param("name\n" + "x" * 16_100_000, 2, "16,000,000 characters", id="long row"),
    ],
)
async def test_what_would_be_misread_is_named_by_its_row(desk, table, row, cause):
    first = (await desk.refusal(table)).splitlines()[0]
    assert first.startswith(f"in.csv:{row}  ") and cause in first


@pytest.mark.parametrize("encoding", ["cp850", "mac-roman"])
async def test_dos_and_mac_umlauts_are_not_taken_for_windows_text(desk, encoding):
    table = "name\nJürgen Schäfer".encode(encoding)
    assert f"--encoding {encoding}" in await desk.refusal(table)
    assert await desk.read(table, encoding=encoding) == [{"name": "Jürgen Schäfer"}]


async def test_columns_are_renamed_ignored_nested_and_attached(desk):
    desk.file("picture", "a.png")
    table = "Nr;Kunde;Intern;Address Street;Photos;Am\n007;a;x;Weg 1;a.png;1.7.2026\n008;b;;;;1.7.2026"
    options = {"rename": {"kunde": "name"}, "ignore": ["intern"], "case_column": "nr", "at_column": "am"}
    first, second = await desk.read(table, **options)
    assert (first["address"], second) == ({"street": "Weg 1"}, {"name": "b"})
    assert await desk.process.attachment(first["photos"][0]["sha256"]) == b"picture"
    assert [event.time.isoformat() for event in await desk.process.log("007")] == ["2026-06-30T22:00:00+00:00"]


async def test_an_empty_cell_is_no_among_ticks_and_an_empty_list(desk_for):
    desk = await desk_for("C: {from: outside, fields: {name: text, ok: boolean, tags: list of text}}")
    assert (await desk.read("name,ok,tags\na,x,t\nb,,"))[1] == {"name": "b", "ok": False, "tags": []}
    assert "the cell is empty" in await desk.refusal("name,ok,tags\na,ja,t\nb,,")


async def test_a_total_with_no_label_is_no_case(desk_for):
    desk = await desk_for("C: {from: outside, fields: {name: optional text, sum: money}}")
    assert "in.csv:4  This row looks like a total" in await desk.refusal("name;sum\na;1,5\nb;2\n;3,5")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7", "This is a PDF"),
        (b"\xd0\xcf\x11\xe0", ".xls"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (b"<html><table>", "HTML"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"\xef\xbb\xbf \n", "empty"),
        ("name\nä\n".encode() + b"\xe4", "in.csv:3  This is not text in one encoding"),
    ],
)
async def test_a_file_of_another_kind_is_named_by_its_content(desk, content, cause):
    assert cause in await desk.refusal(content)
