"""submit and import."""

import json
import unicodedata
from datetime import UTC, datetime
from decimal import Decimal

import pytest

import vorgang
from support.folders import CLAIM, cli, cli_json

TYPE = "Meldung eingegangen"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Meldung eingegange"], 'Did you mean "Meldung eingegangen"?'),
        (["Fall geprüft"], "cannot be submitted"),
        (["vorgang.decided"], "cannot be submitted"),
        ([TYPE, "--data", '{"email": "a@example.org"}'], "text: this field is required."),
        ([TYPE, "--data", '{"email": "a@example.org\\nBcc: x@example.org", "text": ""}'], "is not one e-mail address"),
        (
            [TYPE, "--data", '{"email": "a@example.org", "txet": ""}'],
            'txet: there is no such field. Did you mean "text"?',
        ),
        ([TYPE, "--data", '{"email": }'], "--data  This JSON cannot be used: Expecting value at column 11."),
        ([TYPE, "--data", "[]"], "must be a JSON object"),
        ([TYPE, "--data", "@missing.json"], "missing.json  The file cannot be read"),
        ([TYPE, "--data", '{"text": NaN}'], "text: NaN"),
        ([TYPE, "--data", '{"text": "a", "text": "b"}'], '"text" appears twice'),
        ([TYPE, "--data", '{"text": "\\ud800"}'], "text: has half of a Unicode surrogate pair"),
        ([TYPE, "--data", '{"text": "a\\u0000"}'], "text: has a NUL character at position 2"),
        ([TYPE, "--data", json.dumps(CLAIM | {"bilder": ["events.yaml"]})], "--attach bilder=FILE"),
        ([TYPE, "--data", json.dumps(CLAIM), "--attach", "bilder=missing.png"], "missing.png cannot be read"),
        ([TYPE, "--data", json.dumps(CLAIM), "--at", "yesterday"], "must look like 2026-03-24"),
        ([TYPE, "--data", json.dumps(CLAIM), "--case", "a\nb"], "The case id must be"),
    ],
)
def test_a_bad_submission_names_its_cause_and_stores_nothing(claims, words, message):
    done = cli(claims, "submit", *words, status=1)
    assert message in done.stderr and done.stdout == "" and not (claims / ".vorgang").exists()


def test_submit_prints_the_case_and_the_same_id_changes_nothing(claims):
    words = [
        "submit",
        TYPE,
        "--data",
        "@-",
        "--id",
        "k",
        "--attach",
        f"bilder={claims}/beispiele/foto.png",
        "--at",
        "2026-03-04T10:00",
    ]
    first, again = (cli(claims, *words, input=json.dumps(CLAIM)).stdout for _ in range(2))
    assert "different content" in cli(claims, *words, input=json.dumps(CLAIM | {"text": "b"}), status=1).stderr
    [event] = cli_json(claims, "log")
    assert first == again == event["case"] + "\n"
    assert (event["time"], event["data"]["bilder"][0]["name"]) == ("2026-03-04T09:00:00+00:00", "foto.png")


async def test_an_expected_version_guards_an_append(claims, opened):
    process = await opened(claims)
    await process.submit(TYPE, CLAIM, case="c", expected_version=0)
    with pytest.raises(vorgang.VorgangError, match="at version 1, not 0"):
        await process.submit(TYPE, CLAIM, case="c", expected_version=0)


async def test_amounts_stay_exact_and_a_decomposed_name_is_the_same_name(tmp_path, opened):
    (tmp_path / "events.yaml").write_text("Prüfung: {from: outside, fields: {höhe: money}}")
    process = await opened(tmp_path)
    await process.submit(unicodedata.normalize("NFD", "Prüfung"), {"ho\u0308he": Decimal("12345678901234567.10")})
    assert '"data": {"höhe": 12345678901234567.10}' in cli(tmp_path, "log", "--json").stdout


def lines(folder, *rows, encoding="utf-8"):
    text = "\r\n".join(row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    (folder / "in.jsonl").write_bytes(text.encode(encoding))
    return folder / "in.jsonl"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_each_line_is_a_case_and_a_second_import_doubles_nothing(claims, opened, encoding):
    process, path = await opened(claims), lines(claims, CLAIM, "", CLAIM, encoding=encoding)
    assert await process.import_files(path, type=TYPE) == {"stored": 2, "cases": 2, "known": 0}
    assert await process.import_files(path, type=TYPE) == {"stored": 0, "cases": 0, "known": 2}
    assert await process.import_files(lines(claims, *[CLAIM] * 3, ""), type=TYPE) == {
        "stored": 1,
        "cases": 1,
        "known": 2,
    }
    assert [event.data for event in await process.log()] == [CLAIM] * 3


async def test_columns_are_not_fields(claims, opened):
    rows = [CLAIM | {"nr": 7, "key": key, "am": "2026-07-01"} for key in "aab"]
    process = await opened(claims)
    await process.import_files(lines(claims, *rows), type=TYPE, case_column="nr", id_column="key", at_column="am")
    assert [(e.data, e.time) for e in await process.log("7")] == [(CLAIM, datetime(2026, 6, 30, 22, tzinfo=UTC))] * 2


def test_one_bad_line_keeps_all_lines_out(claims):
    path = lines(claims, CLAIM, {"email": "x", "text": ""}, "{oops", CLAIM | {"bilder": ["../secret"]}, CLAIM)
    report = cli(claims, "import", path, "--as", TYPE, status=1).stderr.splitlines()
    assert [line.split("  ")[0] for line in report] == [f"{path}:2", f"{path}:3", f"{path}:4", "Nothing was stored."]
    assert cli_json(claims, "log") == []


def test_the_examples_own_lines_import_with_their_pictures(claims):
    done = cli(claims, "import", claims / "beispiele/posteingang.jsonl", "--case-column", "vorgang")
    assert done.stdout == "Stored 4 events in 3 cases.\n"
