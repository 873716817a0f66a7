"""What only a database on a server can get wrong."""

import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest

import vorgang
from support import between
from support.changes import LEASE, ROOM, asked, finished, model_call
from support.folders import CLAIM, CLAIMS_SCRIPT, READER, eventually, make, outbox, types, working
from support.postgres import Postgres
from support.servers import free_port, need
from vorgang.cli.main import main
from vorgang.core.change import Change
from vorgang.core.ledger import Reservation
from vorgang.core.settings import Limits
from vorgang.ports import StoreBusy, StoreError
from vorgang.stores import migrations, read
from vorgang.stores import postgres as module


@pytest.fixture
def url(postgres):
    yield (made := postgres.database())
    postgres.drop(made)


@pytest.fixture
async def store_at(clock):
    async with AsyncExitStack() as stack:

        def open_store(url, clock=clock):
            stack.push_async_callback((store := module.PostgresStore(url, clock)).close)
            return store

        yield open_store


@pytest.fixture(scope="module")
def own(postgres):
    """A server that may crash, and that asks the role `guarded` for a password."""
    with closing(Postgres(fsync="off", synchronous_commit="off", wal_writer_delay="10s")) as server:
        rules = server.home / "data/pg_hba.conf"
        rules.write_text(f"host all guarded 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        sql(server.url(), "CREATE ROLE guarded LOGIN PASSWORD 'r@ight/%'; SELECT pg_reload_conf()")
        yield server


@pytest.fixture
def cutter(postgres):
    with closing(between.Cutter(postgres)) as made:
        yield made


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


async def test_the_database_itself_refuses_to_change_an_event(url, store_at):
    await (store := store_at(url)).commit([change := asked("c")])
    for statement in (
        "UPDATE vorgang.events SET type = 'x'",
        "DELETE FROM vorgang.events",
        "TRUNCATE vorgang.events",
        "UPDATE vorgang.payloads SET body = ''",
        "TRUNCATE vorgang.payloads",
    ):
        with pytest.raises(psycopg.Error, match="append-only"):
            sql(url, statement)
    assert await store.read(read.events, None, 9) == change.events


async def test_a_transaction_that_commits_after_a_later_one_is_handled_too(url, tmp_path, opened):
    folder = make(tmp_path, settings=f"store: {url}", rule="kind: rule\nlistens: Asked\nwrites: Read")
    slow, quick = await opened(folder), await opened(folder)
    await slow.submit("Asked", {"text": "a"}, case="before")
    with psycopg.connect(url, autocommit=True) as holder:
        holder.execute("""
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
            CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON vorgang.events INITIALLY DEFERRED
                FOR EACH ROW WHEN (NEW.case_id = 'first') EXECUTE FUNCTION hold();
            SELECT pg_advisory_lock(1)""")
        first = asyncio.create_task(slow.submit("Asked", {"text": "a"}, case="first"))
        await eventually(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
        await quick.submit("Asked", {"text": "a"}, case="second")
        await quick.run(until_idle=True)
        assert (await types(quick, "second"), first.done()) == (["Asked", "Read"], False)
    await first
    await quick.run(until_idle=True)
    assert await types(quick, "first") == ["Asked", "Read"]


async def whole_claim(claims, opened, place):
    """Two workers take the claims example to its end, beside a claim that waits for a person."""
    with (claims / "vorgang.yaml").open("a") as file:
        file.write(f"store: {place}\n")
    first, second = await opened(claims, CLAIMS_SCRIPT), await opened(claims, CLAIMS_SCRIPT)
    await first.submit("Meldung eingegangen", CLAIM, case="S-1", id="once")
    await second.submit("Meldung eingegangen", CLAIM, case="S-1", id="once")
    await second.submit("Meldung eingegangen", {**CLAIM, "text": "Ohne Betrag."}, case="S-2")
    photo = claims / "beispiele/foto.png"

    async def reached(case, name):
        return name in await types(first, case)

    async with working(first), working(second):
        await eventually(lambda: reached("S-1", "Nachfrage verschickt"))
        reply = await second.submit("Antwort eingegangen", {**CLAIM, "bilder": [photo]}, case="S-1")
        await eventually(lambda: reached("S-1", "Fall abgeschlossen"))
        await eventually(first.inbox)
    assert (len(outbox(claims)), [item.case for item in await first.inbox()]) == (1, ["S-2"])
    assert await first.attachment(reply.data["bilder"][0]["sha256"]) == photo.read_bytes()
    return first


async def test_behind_pgbouncer_in_transaction_mode_everything_works(postgres, claims, opened):
    need(between.pgbouncer(), "PgBouncer")
    with closing(between.Pooler(postgres)) as pooler:
        process = await whole_claim(claims, opened, pooler.database())
        await process.decide((await process.inbox())[0].id, "dismiss", by="clerk")
        assert (await process.inbox(), (await process.report())["effects_claimed"]) == ([], 1)


async def test_the_claims_example_runs_and_every_reading_command_shows_it(url, claims, opened, monkeypatch, capsys):
    process = await whole_claim(claims, opened, url)

    async def printed(*words):
        monkeypatch.setattr(sys, "argv", ["vorgang", "-C", str(claims), *words])
        with pytest.raises(SystemExit) as ended:
            await asyncio.to_thread(lambda: sys.exit(main()))
        assert not ended.value.code
        return capsys.readouterr().out

    events = await process.log("S-1")
    for words, expected in (
        (["log"], "S-2"),
        (["log", "S-1"], "Fall abgeschlossen"),
        (["inbox"], "S-2"),
        (["report"], "Erstbearbeiter"),
        *((["trace", id], "Erstbearbeiter") for id in ("S-1", events[1].id, events[1].run, events[1].correlation)),
    ):
        assert expected in await printed(*words)
        assert [json.loads(line) for line in (await printed(*words, "--json")).splitlines()]
    assert not (claims / ".vorgang/store.db").exists()


async def test_after_a_restart_in_the_middle_of_a_takeover_every_run_finishes(own, tmp_path, opened, clock):
    """The server's own default is to acknowledge commits early, and it crashes with them unwritten."""
    folder, go = make(tmp_path, settings=f"store: {own.database()}\nlease: 1h", reader=READER), asyncio.Event()

    def held(note):
        async def answer(_):
            await go.wait()
            return {"note": note}

        return {"reader": answer}

    old, new = await opened(folder, held("old")), await opened(folder, held("new"))
    await old.submit("Asked", {"text": "a"}, case="a")

    async def all_read():
        return (await types(new)).count("Read") == 3

    async with working(old):
        await eventually(lambda: old.model.requests)
        clock.advance(LEASE * 200)
        async with working(new):
            await eventually(lambda: new.model.requests)
            for case in "bc":
                await old.submit("Asked", {"text": "a"}, case=case)
            await asyncio.to_thread(own.crash)
            go.set()
            await asyncio.to_thread(own.start)
            await eventually(all_read)
    assert (await types(new), await new.inbox()) == (["Asked", "Read"] * 3, [])
    assert (await new.log("a"))[1].data == {"note": "new"}


@pytest.mark.parametrize("part", ["answer", "request"])
async def test_a_cut_commit_stores_once_and_reports_success(cutter, store_at, part):
    store = store_at(url := cutter.database())

    async def cut(call):
        cutter.cut = part
        result = await call
        assert cutter.cut is None
        return result

    await store.active()
    assert await cut(store.commit([asked("c", holds={"k": "me"}), asked("d")], together=True)) == [None, None]
    [work, other] = await store.claim(ROOM, LEASE)
    wanted = Reservation(model_call("1", work.case, "0.3"), work, Limits(), 0)
    assert await cut(store.reserve([wanted])) == [None]
    await cut(store.book([model_call("1", work.case, "0.1")]))
    assert sql(url, "SELECT calls, cost FROM vorgang.days") == [(1, Decimal("0.1") * 10**9)]
    [case] = await store.load([work.case])
    ending = asked(case, fence=work, dequeue=[work.id], record=finished(work).record)
    assert await cut(store.commit([ending, finished(other)])) == [None, None]
    late = Change(case="e", expected=None, record=finished(replace(work, case="e")).record)
    assert await cut(store.commit([late])) == [None]
    assert (
        len(await store.read(read.events, None, 9)),
        [len(await store.read(read.runs, case)) for case in "cde"],
    ) == (3, [1, 1, 1])


async def test_a_server_that_stays_away_says_that_the_last_change_is_in_doubt(cutter, store_at, monkeypatch):
    await (store := store_at(cutter.database())).active()
    monkeypatch.setattr(module, "PATIENCE", 0)
    cutter.cut = "answer"
    with pytest.raises(StoreBusy, match="may or may not have been stored"):
        await store.commit([asked("c")])


async def test_sessions_that_an_operator_ends_lose_nothing(url, store_at):
    await (store := store_at(url)).active()
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'vorgang'"

    async def append():
        return [await store.commit([asked(str(number))]) for number in range(30)]

    appending = asyncio.create_task(append())
    for _ in range(10):
        await asyncio.to_thread(sql, url, f"SELECT pg_terminate_backend(pid) {others}")
    assert (await appending, len(await store.read(read.events, None, 99))) == ([[None]] * 30, 30)


APPENDER = """
import asyncio, sys, vorgang
async def main():
    async with vorgang.Vorgang(sys.argv[1]) as process:
        print(flush=True)
        sys.stdin.read()
        for number in range(5):
            await process.submit("Asked", {"text": "a"}, case="c")
asyncio.run(main())
"""


def test_processes_that_start_together_make_one_store(url, tmp_path):
    command = [sys.executable, "-c", APPENDER, make(tmp_path, settings=f"store: {url}")]
    appenders = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for appender in appenders:
        appender.stdout.readline()
    for appender in appenders:
        appender.stdin.close()
    assert [appender.wait() for appender in appenders] == [0] * 3
    assert sql(url, "SELECT count(*), max(version) FROM vorgang.events") == [(15, 15)]
    assert sql(url, "SELECT version FROM vorgang.format") == [(len(migrations.POSTGRES),)]


async def test_leases_go_by_the_servers_clock(url, store_at):
    overdue = replace(asked("c").queue[0], due=datetime(2001, 1, 1, tzinfo=UTC))
    await (store := store_at(url, None)).commit([asked("c", queue=[overdue])])
    [(before,)], [work], [(after,)] = sql(url, "SELECT now()"), await store.claim(ROOM, LEASE), sql(url, "SELECT now()")
    assert before <= work.due - LEASE <= after


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("guarded:geheim@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("guarded:geheim@127.0.0.1:{closed}/postgres", "Connection refused"),
        ("vorgang:geheim@127.0.0.1:{port}/missing", '"missing" does not exist'),
        ("guarded:geheim%zz@127.0.0.1:{port}/postgres", "must look like"),
        ("guarded:a@geheim@127.0.0.1:{port}/postgres", "write @ as %40"),
        ("guarded:1/geheim@127.0.0.1:{port}/postgres", "/ as %2F"),
    ],
)
async def test_a_store_out_of_reach_says_why_without_the_password(own, tmp_path, opened, address, said):
    make(tmp_path, settings=f"store: postgresql://{address.format(port=own.port, closed=free_port())}")
    with pytest.raises(vorgang.VorgangError, match=said) as raised:
        await (await opened(tmp_path)).log()
    assert "geheim" not in str(raised.value)


async def test_a_role_needs_only_a_schema_of_its_own(own, store_at):
    url = own.database()
    store = store_at(url.replace("vorgang@", "guarded:r%40ight%2F%25@"))
    with pytest.raises(StoreError, match="permission denied for database"):
        await store.commit([asked("c")])
    sql(url, "CREATE SCHEMA vorgang AUTHORIZATION guarded")
    assert await store.commit([asked("c")]) == [None]


async def test_a_database_that_is_not_utf8_is_refused(postgres, store_at):
    with pytest.raises(StoreError, match="encoding UTF8"):
        await store_at(postgres.database("ENCODING 'LATIN1' TEMPLATE template0")).commit([asked("c")])


@pytest.mark.parametrize("table", ["theirs (x int)", "format (version text)"])
async def test_another_programs_schema_is_left_alone(url, store_at, table):
    sql(url, f"CREATE SCHEMA vorgang; CREATE TABLE vorgang.{table}")
    with pytest.raises(StoreError, match="another program"):
        await store_at(url).commit([asked("c")])
    assert sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'vorgang'") == [(1,)]


async def test_a_store_from_a_newer_version_is_refused(url, store_at):
    await store_at(url).active()
    sql(url, "UPDATE vorgang.format SET version = 99")
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        await store_at(url).active()


async def test_a_migration_applies_whole_or_not_at_all(url, store_at, monkeypatch):
    await store_at(url).commit([change := asked("c")])
    released = migrations.POSTGRES
    monkeypatch.setattr(migrations, "SQLITE", (*migrations.SQLITE, ""))  # both stores count their formats alike
    monkeypatch.setattr(migrations, "POSTGRES", (*released, "CREATE TABLE later (x int); SELECT 1 / 0"))
    with pytest.raises(StoreError, match="division by zero"):
        await store_at(url).active()
    assert sql(url, "SELECT version, to_regclass('vorgang.later') FROM vorgang.format") == [(len(released), None)]
    monkeypatch.setattr(migrations, "POSTGRES", (*released, "CREATE TABLE later (x int)"))
    assert await store_at(url).read(read.events, None, 9) == change.events


async def test_a_run_reads_no_whole_table_whatever_the_statistics_say(url, store_at, monkeypatch):
    """The statistics date from the empty store. Each statement is first tried under EXPLAIN ANALYZE, and undone."""
    await (store := store_at(url)).active()
    sql(url, "ANALYZE")
    waiting = [asked(f"w{number}", holds={f"k{number}": "me"}) for number in range(500)]
    for change in waiting:
        change.queue = [replace(work, due=work.due + LEASE * 999) for work in change.queue]
    await store.commit(waiting)
    plain, touched = module._Transaction.all, {}

    def most_rows(plan):
        own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
        return max([own, *map(most_rows, plan.get("Plans", []))])

    def explained(tx, statement, *arguments):
        plain(tx, "SAVEPOINT trial")
        [([found],)] = plain(tx, f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", *arguments)
        plain(tx, "ROLLBACK TO trial")
        touched[statement] = max(touched.get(statement, 0), most_rows(found["Plan"]))
        return plain(tx, statement, *arguments)

    monkeypatch.setattr(module._Transaction, "all", explained)
    await store.commit([asked("c", holds={"k": "me"})])
    [work] = await store.claim(ROOM, LEASE)
    await store.renew([work], LEASE)
    await store.reserve([Reservation(call := model_call("1", "c", "0.1"), work, Limits(), 0)])
    await store.book([call])
    await store.commit([finished(work, closes=["none"])])
    await asyncio.gather(
        store.load(["c"]),
        store.next_due(),
        store.holders(["k"]),
        store.read(read.recent, 1),
        store.read(read.runs, "c"),
    )
    assert len(touched) > 15 and {statement: rows for statement, rows in touched.items() if rows > 20} == {}
