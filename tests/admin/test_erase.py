import asyncio
import subprocess
import threading
from datetime import timedelta

import psycopg
import pytest

import vorgang
from support.folders import cli, cli_json, eventually, make, outbox, types, wait_for
from vorgang import VorgangError
from vorgang.stores import commit
from vorgang.testing import ScriptedModel


async def test_content_goes_and_skeleton_costs_and_chain_stay(office, photo, sql, tmp_path, clock):
    process = await office(settings="models: {default: {price: {input: 1, output: 2}}}")
    await process.submit("Asked", {"text": "Geheimnis", "photo": photo}, case="a")
    await process.run(until_idle=True)
    events, report = await process.log("a"), await process.report()
    gone = await process.erase("a", by="clerk")
    assert [gone[key] for key in ("events", "attachments", "shared", "mails")] == [5, 1, 0, 1]
    *kept, tombstone = await process.log("a")
    assert [(e.id, e.type, e.data, e.notes) for e in kept] == [(e.id, e.type, {}, {"erased": True}) for e in events]
    assert (tombstone.type, tombstone.by) == ("vorgang.erased", "clerk")
    assert sql("SELECT body FROM payloads") == [('{"data":{"by":"clerk"},"notes":{"closes":true}}',)]
    assert (sql("SELECT DISTINCT trail FROM runs"), sql("SELECT * FROM files"), outbox(tmp_path)) == ([("[]",)], [], [])
    after = await process.report()
    assert report["cost"] > 0 and report["waiting"] and not after["waiting"]
    assert all(after[key] == report[key] for key in ("cost", "agents", "effects", "run_ends"))
    assert (await process.audit())["findings"] == []
    assert [run["step"] for run in await process.trace("a") if run["erased"]] == ["reader", "mail", "timer"]
    clock.advance(timedelta(days=8))
    await process.run(until_idle=True)
    assert (await process.erase("a", by="other"))["events"] == 0
    assert (await process.log("a"))[-1] == tombstone


async def test_no_input_brings_the_case_back(office, tmp_path):
    process = await office(mail="kind: person\nlistens: Read\nwrites: Sent")
    (lines := tmp_path / "lines.jsonl").write_text('{"text": "y", "case": "a"}\n')
    await process.submit("Asked", {"text": "x"}, case="a", id="first")
    await process.import_files(lines, case_column="case")
    await process.run(until_idle=True)
    [item] = await process.inbox()
    await process.erase("a", by="clerk")
    events = await process.log()
    assert await process.submit("Asked", {"text": "x"}, id="first") == events[-1]
    assert await process.import_files(lines, case_column="case") == {"stored": 0, "cases": 0, "known": 1}
    for refused in (
        process.submit("Asked", {"text": "z"}, case="a"),
        process.decide(item.id, "dismiss", by="clerk"),
        process.cancel("a", by="clerk"),
    ):
        with pytest.raises(VorgangError, match="has been erased"):
            await refused
    assert (await process.log(), await process.inbox()) == (events, [])


async def test_a_leased_run_is_waited_for_and_a_late_one_leaves_only_its_cost(office, sql):
    go = asyncio.Event()

    async def slowly(request):
        await go.wait()
        return {"note": "Zwetschgenkuchen"}

    process = await office(slowly)
    await process.submit("Asked", {"text": "x"}, case="a")
    worker = asyncio.create_task(process.run(until_idle=True))
    await eventually(lambda: process.model.requests)
    with pytest.raises(VorgangError, match="reader is running"):
        await process.erase("a", by="clerk")
    await process.cancel("a", by="clerk")
    await process.erase("a", by="clerk")
    go.set()
    await worker
    assert await types(process) == ["Asked", "vorgang.cancelled", "vorgang.erased"]
    assert sql("SELECT trail FROM runs") == []
    assert (await process.report())["output_tokens"] > 0


async def test_a_shared_attachment_goes_with_its_last_case(office, photo, tmp_path):
    process = await office()
    for case in "ab":
        event = await process.submit("Asked", {"text": "x", "photo": photo}, case=case)
    await process.run(until_idle=True)
    assert (await process.erase("a", by="clerk"))["shared"] == 1
    assert await process.attachment(event.data["photo"]["sha256"]) == photo.read_bytes()
    assert [mail["X-Correlation-ID"] for mail in outbox(tmp_path)] == [event.correlation]
    assert (await process.erase("b", by="clerk"))["attachments"] == 1


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
async def test_a_commit_that_races_for_the_same_file_keeps_it(office, photo, place, monkeypatch):
    process, go, written, write = await office(), threading.Event(), threading.Event(), commit._Batch.write

    def blocked():
        with psycopg.connect(place) as server:
            return server.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()

    def write_and_pause(batch):
        write(batch)
        if batch._writes.files:
            written.set()
            go.wait(30)

    await process.submit("Asked", {"text": "x", "photo": photo}, case="a")
    monkeypatch.setattr(commit._Batch, "write", write_and_pause)
    submitting = asyncio.create_task(process.submit("Asked", {"text": "x", "photo": photo}, case="b"))
    await eventually(written.is_set)
    erasing = asyncio.create_task(process.erase("a", by="clerk"))
    await eventually(lambda: erasing.done() or blocked())
    go.set()
    await erasing
    assert await process.attachment((await submitting).data["photo"]["sha256"]) == photo.read_bytes()


async def test_whatif_passes_over_an_erased_case(office, tmp_path, clock):
    process = await office()
    for case in "ab":
        await process.submit("Asked", {"text": "x"}, case=case)
    await process.run(until_idle=True)
    await process.erase("b", by="clerk")
    options = {"models": {"default": ScriptedModel({})}, "clock": clock}
    assert [one["case"] for one in (await vorgang.run_whatif(tmp_path, last=1, **options))["results"]] == ["a"]
    with pytest.raises(VorgangError, match="has been erased"):
        await vorgang.run_whatif(tmp_path, cases=["b"], **options)


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
async def test_no_byte_is_left_in_the_files_while_a_worker_has_them_open(office, photo, sql, tmp_path, spawn):
    def holding(word):
        # By another process: closing the file here would drop this one's locks on it.
        return subprocess.run(["grep", "-rl", word, tmp_path / ".vorgang"], capture_output=True).stdout.split()

    process = await office()
    await process.submit("Asked", {"text": "Geheimnis " * 2000, "photo": photo}, case="a")
    await process.run(until_idle=True)
    # As a version without secure_delete has left them: free pages with content.
    sql("PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT * FROM payloads, files; DROP TABLE old")
    make(tmp_path, (tmp_path / "events.yaml").read_text(), reader="kind: person\nlistens: Asked\nwrites: Read")
    await process.submit("Asked", {"text": "Nachbarin"}, case="b")
    worker = spawn(tmp_path)
    wait_for(lambda: sql("SELECT 1 FROM items") and not sql("SELECT 1 FROM work"))
    words = ("Geheimnis", "Lichtbild", "Zwetschgenkuchen", "photo.bin")
    assert all(map(holding, words))
    assert cli_json(tmp_path, "erase", "a", "--by", "clerk")[0]["remains"] is None
    assert [word for word in words if holding(word)] == []
    assert holding("Nachbarin") and worker.poll() is None
    assert "content erased" in cli(tmp_path, "log", "a").stdout
    assert "was erased" in cli(tmp_path, "trace", "a").stdout
    assert "has been erased" in cli(tmp_path, "bench", "--save", "a", status=1).stderr
