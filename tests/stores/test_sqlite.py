import hashlib
import json
import subprocess
import sys

import apsw
import pytest

import vorgang
from support.folders import READER, make
from vorgang.stores import migrations, queue, rows


@pytest.fixture
async def stored(tmp_path, opened):
    process = await opened(make(tmp_path, reader=READER), {"reader": {"note": "fine"}})
    await process.submit("Asked", {"text": "Grüße"}, case="c")
    await process.run(until_idle=True)
    return apsw.Connection(str(tmp_path / ".vorgang/store.db"))


def test_the_chain_can_be_checked_by_the_documented_rule(stored):
    previous = b""
    query = f"SELECT {rows.SKELETON}, salt, body, digest, hash FROM events JOIN payloads USING (case_id, version)"
    for *skeleton, salt, body, digest, link in stored.execute(f"{query} ORDER BY version"):
        assert digest == hashlib.sha256(salt + body.encode()).digest()
        spelled = json.dumps(skeleton, separators=(",", ":"), ensure_ascii=False)
        assert link == (previous := hashlib.sha256(previous + digest + spelled.encode()).digest())
    assert stored.execute("SELECT version, head FROM cases").get == (2, previous)


@pytest.mark.parametrize("sql", ["UPDATE events SET type = 'x'", "DELETE FROM events", "UPDATE payloads SET body = ''"])
def test_the_database_itself_refuses_to_change_an_event(stored, sql):
    with pytest.raises(apsw.ConstraintError, match="append-only"):
        stored.execute(sql)


def test_claiming_reads_no_whole_table(stored):
    for query, arguments in ((queue.STARTABLE, ("", 0, 0, 1)), (queue.LANES, ())):
        plan = [row[3] for row in stored.execute(f"EXPLAIN QUERY PLAN {query}", arguments)]
        assert [
            line for line in plan if "TEMP B-TREE" in line or (line.startswith("SCAN") and "lanes" not in line)
        ] == []


async def test_a_store_from_a_newer_version_is_refused(stored, tmp_path, opened):
    stored.pragma("user_version", 99)
    with pytest.raises(vorgang.VorgangError, match=r"format 99.*Upgrade"):
        await (await opened(tmp_path)).log()


async def test_another_programs_database_is_left_alone(tmp_path, opened):
    other = apsw.Connection(str(make(tmp_path, settings="store: theirs.db") / "theirs.db"))
    other.execute("CREATE TABLE theirs (x)")
    with pytest.raises(vorgang.VorgangError, match="another program"):
        await (await opened(tmp_path)).submit("Asked", {"text": "a"})
    assert (other.execute("SELECT name FROM sqlite_schema").get, other.pragma("journal_mode")) == ("theirs", "delete")


async def test_a_migration_applies_whole_or_not_at_all(stored, tmp_path, opened, monkeypatch):
    released = migrations.SQLITE
    monkeypatch.setattr(migrations, "SQLITE", (*released, "CREATE TABLE later (x); NONSENSE"))
    with pytest.raises(apsw.SQLError):
        await (await opened(tmp_path)).log()
    assert (stored.pragma("user_version"), stored.table_exists(None, "later")) == (len(released), False)
    monkeypatch.setattr(migrations, "SQLITE", (*released, "CREATE TABLE later (x)"))
    assert [event.data for event in await (await opened(tmp_path)).log()] == [{"text": "Grüße"}, {"note": "fine"}]
    assert (stored.pragma("user_version"), stored.execute("SELECT count(*) FROM later").get) == (len(released) + 1, 0)


APPENDER = """
import asyncio, sys, vorgang
async def main():
    async with vorgang.Vorgang(sys.argv[1]) as process:
        for number in range(40):
            await process.submit("Asked", {"text": f"{sys.argv[2]}-{number}"}, case="c")
asyncio.run(main())
"""


async def test_four_processes_append_to_one_case_while_a_person_decides(tmp_path, opened):
    failing = "kind: rule\nlistens: Asked\nwhen: event.text == 'bad'\nwrites: Read\nwith: {amount: '{{ 1 / 0 }}'}"
    process = await opened(make(tmp_path, rule=failing))
    for _ in range(20):
        await process.submit("Asked", {"text": "bad"}, case="c")
    await process.run(until_idle=True)
    appenders = [subprocess.Popen([sys.executable, "-c", APPENDER, tmp_path, name]) for name in "abcd"]
    for number, item in enumerate(await process.inbox()):
        while len(await process.log("c")) < 41 + 8 * number and any(a.poll() is None for a in appenders):
            pass
        await process.decide(item.id, "dismiss", by="clerk")
    assert [appender.wait() for appender in appenders] == [0] * 4
    events = await process.log("c")
    assert [event.version for event in events] == list(range(1, 221))
    assert len({event.data["text"] for event in events if event.type == "Asked"}) == 161
    assert await process.inbox() == []


def test_processes_that_start_together_make_one_store(tmp_path):
    make(tmp_path)
    appenders = [subprocess.Popen([sys.executable, "-c", APPENDER, tmp_path, name]) for name in "abcd"]
    assert [appender.wait() for appender in appenders] == [0] * 4
    assert apsw.Connection(str(tmp_path / ".vorgang/store.db")).execute("SELECT max(version) FROM events").get == 160
