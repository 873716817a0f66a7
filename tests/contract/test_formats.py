"""What a release has stored must open, whole, in every later one. A fixture is never rewritten.

For each format N, `N.sql` is a SQLite store, `N.postgres` a PostgreSQL one, `N.export` an export and `N.jsonl` their log.
"""

import json
from datetime import timedelta
from pathlib import Path

import apsw
import psycopg
import pytest

import vorgang
from support.folders import cli_json, make, outbox, types
from vorgang.stores import migrations

FIXTURES = Path(__file__).parent / "formats"


def each(pattern):
    return pytest.mark.parametrize("dump", sorted(FIXTURES.glob(pattern)), ids=lambda path: path.stem)


def loaded(dump, name=":memory:"):
    store = apsw.Connection(str(name))
    list(store.execute(dump.read_text()))
    return store


@pytest.fixture
def goes_on(tmp_path, opened, clock, dump):
    async def check():
        for name, text in json.loads(
            loaded(dump.with_suffix(".sql")).execute("SELECT files FROM definitions").get
        ).items():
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
        assert (await process.audit())["problems"] == 0

    return check


@each("*.sql")
async def test_a_released_store_opens_and_its_waiting_work_goes_on(tmp_path, dump, goes_on):
    (tmp_path / ".vorgang").mkdir()
    loaded(dump, tmp_path / ".vorgang/store.db").close()
    await goes_on()


@each("*.postgres")
async def test_a_released_postgres_store_opens_and_its_waiting_work_goes_on(tmp_path, postgres, dump, goes_on):
    with psycopg.connect(url := postgres.database()) as store:
        store.execute(dump.read_text())
    make(tmp_path, settings=f"store: {url}")
    await goes_on()


@each("*.export")
async def test_a_released_export_restores_and_its_waiting_work_goes_on(tmp_path, opened, place, dump, goes_on):
    process = await opened(make(tmp_path, settings=f"store: {place}"))
    await process.restore(dump)
    await process.release(by="admin")
    await goes_on()


@each("*.sql")
def test_a_released_format_is_never_edited(dump):
    fresh = apsw.Connection(":memory:")
    fresh.execute("".join(migrations.SQLITE[: int(dump.stem)]))
    parts = "SELECT s.name, c.name, c.type FROM sqlite_schema AS s LEFT JOIN pragma_table_info(s.name) AS c"
    assert set(fresh.execute(parts)) == set(loaded(dump).execute(parts))
