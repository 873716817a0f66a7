"""What a release has stored must open, whole, in every later one. A fixture is never rewritten.

For each format N, `N.sql` is a SQLite store, `N.postgres` a PostgreSQL one, `N.export` an export and `N.jsonl` their log.
From format 3 on, `N.secrets` has what their users sign in with. `formats/make.py` writes them all.
"""

import json
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import apsw
import psycopg
import pytest

import vorgang
from support.folders import cli_json, make, outbox, types
from vorgang.admin import users
from vorgang.core.notes import Notes
from vorgang.editor import draft as editor_draft
from vorgang.editor import publish
from vorgang.stores import feed, migrations

FIXTURES = Path(__file__).parent / "formats"


def each(pattern):
    return pytest.mark.parametrize("dump", sorted(FIXTURES.glob(pattern)), ids=lambda path: path.stem)


def loaded(dump, name=":memory:"):
    store = apsw.Connection(str(name))
    list(store.execute(dump.read_text()))
    return store


async def has_no_users(store):
    assert await store.read(users.listed) == [] and await users.holder(store, await users.first_link(store), "link")


async def has_its_workbench(store, dump):
    secrets = json.loads(dump.with_suffix(".secrets").read_text())
    clerk = await users.holder(store, secrets["clerk"], "token")
    assert (clerk.name, clerk.roles) == ("clerk", ("clerk",))
    assert await users.holder(store, secrets["session"], "session") == clerk
    assert not await users.holder(store, secrets["gone"], "token")
    assert [user.name for user in await store.read(users.listed) if user.revoked] == ["gone"]
    [draft], published = (
        await store.read(editor_draft.draft, "editor"),
        (await store.read(publish.versions, 2, 1))[0].publication,
    )
    assert draft.base == (await store.definition(await store.active()))["reader.md"]
    assert draft.text == f"{draft.base}Bitte.\n" and (published.author, published.note) == ("editor", "Auf Deutsch.")
    assert await store.write(editor_draft.spend, date(2026, 3, 5), 0, Decimal(0)) == (3, Decimal("0.25"))


@pytest.fixture
def goes_on(tmp_path, opened, clock, dump):
    async def check():
        active = "SELECT files FROM definitions JOIN activations ON definition = id ORDER BY number DESC LIMIT 1"
        for name, text in json.loads(loaded(dump.with_suffix(".sql")).execute(active).get).items():
            (tmp_path / name).write_text(text)
        assert [problem for problem in vorgang.check(tmp_path) if not problem.warning] == []
        assert cli_json(tmp_path, "log") == [
            json.loads(line) for line in dump.with_suffix(".jsonl").read_text().splitlines()
        ]

        process = await opened(tmp_path, {"reader": {"amount": 50}})
        await (has_its_workbench(process._store, dump) if int(dump.stem) >= 3 else has_no_users(process._store))
        await process.decide((await process.inbox())[0].id, "approve", by="clerk")
        clock.advance(timedelta(days=7))
        await process.run(until_idle=True)
        assert (await types(process, "waiting"))[-2:] == ["Sent", "Due"] and len(outbox(tmp_path)) == 1
        assert (await types(process, "queued"))[:2] == ["Asked", "Read"]
        assert await process.attachment((await process.log("waiting"))[0].data["scan"]["sha256"]) == b"scan"
        assert (await process.submit("Asked", {"text": "50 Euro"}, id="key")).case == "queued"
        assert (await process.report())["model_calls"] == 2
        assert (await process.audit())["problems"] == 0
        followed = [event for _, event in await process._store.read(feed.page, 0, 1000, 1000)]
        assert sorted(followed, key=lambda event: (event.case, event.version)) == await process.log()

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


async def test_users_added_to_a_store_of_format_2_move_with_it_and_replace_those_at_the_new_place(
    tmp_path, opened, place
):
    old, new = await opened(make(tmp_path / "old")), await opened(make(tmp_path / "new", settings=f"store: {place}"))
    await old.restore(FIXTURES / "2.export")
    tokens = [(await users.add(one._store, "anna", ["admin"], []))[1] for one in (old, new)]
    await old.export(tmp_path / "export")
    await new.restore(tmp_path / "export")
    assert [bool(await users.holder(new._store, token, "token")) for token in tokens] == [True, False]
    assert tokens[0] not in (tmp_path / "export").read_text()


def test_todays_format_has_its_fixtures():
    kinds = {path.suffix for path in FIXTURES.glob(f"{len(migrations.SQLITE)}.*")}
    assert kinds == {".sql", ".postgres", ".export", ".jsonl", ".secrets"}


@each("*.sql")
def test_a_released_format_is_never_edited(dump):
    fresh = apsw.Connection(":memory:")
    fresh.execute("".join(migrations.SQLITE[: int(dump.stem)]))
    parts = "SELECT s.name, c.name, c.type FROM sqlite_schema AS s LEFT JOIN pragma_table_info(s.name) AS c"
    assert set(fresh.execute(parts)) == set(loaded(dump).execute(parts))


@each("*.sql")
def test_every_note_that_a_release_has_stored_is_declared(dump):
    stored = {key for (body,) in loaded(dump).execute("SELECT body FROM payloads") for key in json.loads(body)["notes"]}
    assert stored and stored <= Notes.__annotations__.keys()
