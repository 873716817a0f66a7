"""What a release has stored must open, whole, in every later one. A fixture is never rewritten."""

import json
from datetime import timedelta
from pathlib import Path

import apsw
import pytest

import vorgang
from support.folders import cli_json, outbox, types

FIXTURES = Path(__file__).parent / "formats"


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*.sql")), ids=lambda path: path.stem)
async def test_a_released_store_opens_and_its_waiting_work_goes_on(tmp_path, opened, clock, dump):
    (tmp_path / ".vorgang").mkdir()
    store = apsw.Connection(str(tmp_path / ".vorgang/store.db"))
    list(store.execute(dump.read_text()))
    for name, text in json.loads(store.execute("SELECT files FROM definitions").get).items():
        (tmp_path / name).write_text(text)
    assert [problem for problem in vorgang.check(tmp_path) if not problem.warning] == []
    assert cli_json(tmp_path, "log") == [
        json.loads(line) for line in dump.with_suffix(".jsonl").read_text().splitlines()
    ]

    process = await opened(tmp_path, {"reader": {"amount": 50}})
    await process.decide((await process.inbox())[0].id, "approve", by="clerk")
    clock.advance(timedelta(days=7))
    await process.run(until_idle=True)
    assert (await types(process, "waiting"))[-2:] == ["Sent", "Due"] and len(outbox(tmp_path)) == 1
    assert (await types(process, "queued"))[:2] == ["Asked", "Read"]
    assert await process.attachment((await process.log("waiting"))[0].data["scan"]["sha256"]) == b"scan"
    assert (await process.submit("Asked", {"text": "50 Euro"}, id="key")).case == "queued"
    assert (await process.report())["model_calls"] == 2
