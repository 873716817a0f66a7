import asyncio

import pytest

from support.folders import cli, cli_json, make, working
from vorgang import VorgangError
from vorgang.admin import audit

A = "case_id = 'a'"
TABLES = ("events", "payloads", "work", "items", "calls", "runs", "claims", "keys", "case_files")
CUT = f"DELETE FROM events WHERE {A} AND version = 5; DELETE FROM payloads WHERE {A} AND version = 5"
ROLLED_BACK = (
    f"{CUT}; UPDATE cases SET version = 4, head = (SELECT hash FROM events WHERE {A} AND version = 4) WHERE id = 'a'"
)
HARM = {
    f"UPDATE events SET author = 'x' WHERE {A} AND version = 2": [(2, "event_changed")],
    f"UPDATE payloads SET body = replace(body, 'Zw', 'Qu') WHERE {A} AND version = 2": [(2, "payload_changed")],
    f"DELETE FROM events WHERE {A} AND version IN (2, 3)": [(2, "event_missing")],
    CUT: [(5, "event_missing")],
    ROLLED_BACK: [(5, "event_missing")],
    f"DELETE FROM payloads WHERE {A} AND version = 3": [(3, "payload_missing")],
    f"DELETE FROM payloads WHERE {A} AND version = 3; UPDATE cases SET erased = 1 WHERE id = 'a'": [
        (3, "payload_missing")
    ],
    f"DELETE FROM events WHERE {A}; DELETE FROM payloads WHERE {A}; DELETE FROM cases WHERE id = 'a'": [
        (1, "case_missing")
    ],
    "UPDATE files SET content = substr(content, 2)": [(1, "attachment_changed")],
    "DELETE FROM files": [(1, "attachment_missing")],
    "DELETE FROM files; DELETE FROM case_files": [(1, "attachment_missing")],
}


def named(found):
    return [(finding["case"], finding["version"], finding["kind"]) for finding in found["findings"]]


@pytest.fixture
async def filled(office, photo, monkeypatch):
    monkeypatch.setattr(audit, "CASES", 2)
    monkeypatch.setattr(audit, "EVENTS", 3)
    process = await office()
    for case in "0ab":
        await process.submit("Asked", {"text": "x", "photo": photo if case == "a" else None}, case=case)
    await process.run(until_idle=True)
    return process


async def test_each_kind_of_harm_is_named_with_its_case_and_version(filled, sql):
    sound = await filled.audit()
    assert (sound["cases"], sound["events"], sound["attachments"], sound["problems"]) == (3, 15, 1, 0)
    tables = ("cases", "events", "payloads", "files", "case_files")
    sql(";".join(f"CREATE TABLE old_{table} AS SELECT * FROM {table}" for table in tables))
    for harm, expected in HARM.items():
        sql(harm)
        assert named(await filled.audit()) == named(await filled.audit("a")) == [("a", *one) for one in expected], harm
        assert named(await filled.audit("b")) == []
        sql(";".join(f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM old_{table}" for table in tables))


async def test_only_an_anchor_shows_a_case_that_went_without_a_trace(filled, sql, tmp_path):
    anchor = tmp_path / "anchor.jsonl"
    await filled.audit(save_anchor=anchor)
    await filled.submit("Asked", {"text": "more"}, case="0")
    await filled.erase("b", by="clerk")
    assert named(await filled.audit(anchor=anchor)) == []
    sql(";".join(f"DELETE FROM {table} WHERE {A}" for table in TABLES) + "; DELETE FROM cases WHERE id = 'a'")
    assert named(await filled.audit()) == []
    assert named(await filled.audit(anchor=anchor, save_anchor=tmp_path / "next")) == [("a", 5, "event_missing")]
    await filled.submit("Asked", {"text": "forged"}, case="a")
    await filled.run(until_idle=True)
    assert named(await filled.audit("a", anchor=anchor)) == [("a", 5, "event_changed")]
    assert not list(tmp_path.glob("next*"))
    with pytest.raises(VorgangError, match="exists already"):
        await filled.audit(save_anchor=anchor)
    anchor.write_text(anchor.read_text() + "[]\n")
    with pytest.raises(VorgangError, match=r"anchor.jsonl:4"):
        await filled.audit(anchor=anchor)


async def test_a_case_with_a_missing_payload_is_not_read_as_erased(filled, sql):
    sql(f"DELETE FROM payloads WHERE {A} AND version = 3")
    with pytest.raises(VorgangError, match="event 3 in the case a is missing"):
        await filled.log("a")


async def test_writers_and_erasures_cause_no_false_alarm(filled, opened, tmp_path, photo):
    auditor = await opened(tmp_path)

    async def write():
        for number in range(15):
            await filled.submit("Asked", {"text": "x", "photo": photo}, case=f"a{number % 4}")
        await filled.erase("a", by="clerk")

    async with working(filled):
        writing, seen = asyncio.create_task(write()), set()
        while not writing.done():
            found = await auditor.audit()
            assert named(found) == []
            seen.add(found["events"])
        await writing
    assert len(seen) > 1


async def test_data_that_looks_like_a_file_is_no_missing_attachment(tmp_path, opened):
    process = await opened(make(tmp_path, "Any: {from: outside, schema: {type: object}}"))
    await process.submit("Any", {"f": {"name": "a", "type": "a/b", "size": 1, "sha256": "0" * 64}})
    assert named(await process.audit()) == []


def test_the_command_finds_a_spoilt_byte(tmp_path):
    cli(make(tmp_path), "submit", "Asked", "--case", "a", "--data", '{"text": "Zwetschge"}')
    assert "no problems" in cli(tmp_path, "audit").stdout
    assert 'no case "b"' in cli(tmp_path, "audit", "b", status=1).stderr
    file = tmp_path / ".vorgang/store.db"
    file.write_bytes(file.read_bytes().replace(b"Zwetschge", b"Zwe\xffschge"))
    assert named(*cli_json(tmp_path, "audit", status=1)) == [("a", 1, "payload_changed")]
