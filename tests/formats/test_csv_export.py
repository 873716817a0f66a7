"""CSV that opens in Excel. The model is a scripted one."""

import csv
import io
import subprocess
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.folders import READER, cli, command, make
from vorgang.formats.csv_export import MAX_CELL, as_text

EVENTS = """
Asked:
  from: outside
  fields: {text: text, amount: optional money, day: optional date, at: optional datetime, id: optional integer,
           "=sum": optional boolean, tags: optional list of text}
Read:
"""


def table(folder, *words, delimiter=";"):
    raw = subprocess.run(command(folder, *words, "--csv"), capture_output=True, check=True).stdout
    assert raw.startswith(b"\xef\xbb\xbf") and raw.endswith(b"\r\n")
    return list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"), newline=""), delimiter=delimiter))


@pytest.mark.parametrize(
    "text",
    ["=SUM(A1:A9)", "+49 30 1234", "-", "-5", "@x", "\t=1", "\r=1", " =1", "\xa0=1", "\u200b=1", "＝1", "＋1", "－1", "＠x",
     "'a", "01067", "4111111111111111", "1.250", "3/4", "1-2", "12:30", "12e5", "5 %", "Mai 12"],
)  # fmt: skip
def test_text_that_excel_would_compute_or_convert_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "80331", "S-1", "a@example.org", "Mai", "1 + 1 = 2", "Es fehlt:\n- Foto (vorn)"])
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


@given(st.lists(st.sampled_from(["a", ",", ";", "\n", '"', " ", "=1", "+SUM(1)", "-cmd|x"])).map("".join))
def test_no_formula_appears_when_the_file_is_split_at_the_other_delimiter(text):
    for ours, theirs in (";,", ",;"):
        csv.writer(file := io.StringIO(newline=""), delimiter=ours).writerow(["case", as_text(text)])
        file.seek(0)
        assert not [cell for row in csv.reader(file, delimiter=theirs) for cell in row if cell.startswith((*"=+-",))]


def test_a_cell_over_excels_limit_is_cut_and_says_so():
    cell = as_text("🚗" * 20_000)
    assert len(cell.encode("utf-16-le")) <= 2 * MAX_CELL
    assert cell.endswith("🚗 [cut: the whole has 20000 characters]")


@pytest.mark.parametrize(
    ("settings", "delimiter", "expected"),
    [
        ("language: de\ntimezone: Europe/Berlin", ";", ["05.03.2026 10:00:00", "-1840,50", "24.03.2026", "01.07.2026 14:00:00", "WAHR"]),
        ("language: en\ntimezone: UTC", ",", ["2026-03-05 09:00:00", "-1840.50", "2026-03-24", "2026-07-01 12:00:00", "TRUE"]),
    ],
)  # fmt: skip
async def test_the_log_has_a_column_for_each_field_in_the_processs_language(
    tmp_path, opened, settings, delimiter, expected
):
    process = await opened(make(tmp_path, EVENTS, settings))
    data = {"amount": Decimal("-1840.50"), "day": "2026-03-24", "at": "2026-07-01T12:00:00Z", "=sum": True}
    await process.submit(
        "Asked", {"text": '=Grüße; "a"\r\nb\x1b', "id": 10**17, "tags": ["-a", "b"], **data}, case="+1"
    )
    [row] = table(tmp_path, "log", delimiter=delimiter)
    assert [row[name] for name in ("time", "amount", "day", "at", "'=sum")] == expected
    assert (row["case"], row["text"], row["tags"]) == ("'+1", '\'=Grüße; "a"\nb\\u001b', "'-a\nb")
    assert row["data.id"] == "'100000000000000000"


async def test_report_inbox_and_the_engines_events_are_tables_too(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS, "language: de", reader=READER), {"reader": "no JSON"})
    await process.submit("Asked", {"text": "a"}, case="@c")
    await process.run(until_idle=True)
    rows = {(row["section"], row["name"]): row for row in table(tmp_path, "report")}
    assert (rows["total", ""]["cases"], rows["agents", "reader"]["model_calls"]) == ("1", "3")
    assert rows["open_items", "failed"]["count"] == "1"
    [item] = table(tmp_path, "inbox")
    assert (item["case"], item["reason"]) == ("'@c", "invalid")
    assert '"reason": "invalid"' in table(tmp_path, "log", "@c")[1]["other"]
    assert "either" in cli(tmp_path, "log", "--csv", "--json", status=2).stderr
