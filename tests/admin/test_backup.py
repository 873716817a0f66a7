"""Export and restore, the seal of a move, and the pause after any other restore."""

import asyncio
import hashlib
import itertools
import json
import threading
import tracemalloc
from contextlib import closing
from datetime import timedelta

import apsw
import psycopg
import pytest

from support import shop
from support.folders import READER, cli, cli_json, eventually, make, outbox, types
from vorgang import VorgangError
from vorgang.admin import export_file
from vorgang.steps.effect.next_move import SEND_WINDOW
from vorgang.stores import migrations

SQLITE = ".vorgang/store.db"
EVENTS = "Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nSent: {}"
MAIL = (
    "kind: effect\nlistens: Read\ncall: {to: a@example.org, subject: Betrag, text: Danke}\nrepeat: never\nwrites: Sent"
)
AWKWARD = '50 Euro, Grüße \\N \t "\n\\.\n\u2028 😀'


@pytest.fixture
def new(tmp_path, opened):
    """A folder of its own on the given store."""
    numbers = itertools.count()

    async def open_new(place=SQLITE, events=EVENTS, settings="", **steps):
        folder = tmp_path / f"folder{next(numbers)}"
        make(folder, events, f"store: {place}\n{settings}", **(steps or {"reader": READER, "mail": MAIL}))
        process = await opened(folder, {"reader": {"amount": 50}})
        process.folder = folder
        return process

    return open_new


async def ask(process, *cases):
    for case in cases:
        await process.submit("Asked", {"text": "50 Euro"}, case=case)
    return process


def connect(process, place):
    if place == SQLITE:
        return closing(apsw.Connection(str(process.folder / place)))
    return psycopg.connect(place, autocommit=True, options="-c search_path=vorgang")


def contents(process, place):
    with connect(process, place) as store:
        listing = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        listing = listing if place == SQLITE else "SELECT tablename FROM pg_tables WHERE schemaname = 'vorgang'"
        names = {name for (name,) in store.execute(listing)} - {"format", "moves"}
        return {name: sorted(store.execute(f"SELECT * FROM {name}"), key=repr) for name in names}


def signed(lines):
    body = b"".join(lines)
    return body + b'{"sha256":"%s"}\n' % hashlib.sha256(body).hexdigest().encode()


async def test_a_store_moves_to_postgres_and_back_with_every_row(new, postgres, tmp_path):
    first = await new(reader=READER, mail=MAIL, held=MAIL.replace("Danke", "Bitte") + "\napproval: clerk")
    (scan := tmp_path / "scan.bin").write_bytes(bytes(range(256)))
    await first.submit("Asked", {"text": AWKWARD, "scan": scan}, case="done", id="key")
    await ask(first, "erased")
    await first.run(until_idle=True)
    await first.cancel("erased", by="clerk")
    await first.erase("erased", by="clerk")
    await ask(first, "queued")
    before = contents(first, SQLITE)
    assert {"work", "items", "keys", "calls", "days", "files", "claims", "runs"} <= {n for n in before if before[n]}

    second, third = await new(url := postgres.database()), await new()
    assert (await first.export(tmp_path / "there", move=True))["move"]
    assert await second.restore(tmp_path / "there") == {
        "cases": 3, "events": len(before["events"]), "effects_paused": False
    }  # fmt: skip
    assert contents(second, url) == before
    await second.export(tmp_path / "back", move=True)
    await third.restore(tmp_path / "back")
    assert contents(third, SQLITE) == before
    assert (tmp_path / "back").stat().st_mode & 0o777 == 0o600

    assert (await third.audit())["problems"] == 0
    await third.run(until_idle=True)
    assert "Sent" in await types(third, "queued")
    assert [move["what"] for move in (await third.standing())["moves"]] == ["sealed", "moved in"] * 2


async def test_an_export_is_one_snapshot_and_holds_no_writer_up(new, place, tmp_path, monkeypatch):
    source, target = await ask(await new(place), "early"), await new()
    loop, line = asyncio.get_running_loop(), export_file._line

    def submitting_meanwhile(value):
        if isinstance(value, dict) and value.get("table") == "events":
            asyncio.run_coroutine_threadsafe(ask(source, "late", "early"), loop).result(30)
        return line(value)

    monkeypatch.setattr(export_file, "_line", submitting_meanwhile)
    await source.export(tmp_path / "backup")
    await target.restore(tmp_path / "backup")
    assert (len(await source.log()), len(await target.log())) == (3, 1)
    assert len(contents(target, SQLITE)["work"]) == 1


async def test_memory_does_not_grow_with_the_store(new, place, postgres, tmp_path):
    source = await ask(await new(place), "c")
    target = await new(postgres.database() if place == SQLITE else SQLITE)
    with connect(source, place) as store:
        numbers = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)"
        store.execute(f"{numbers} INSERT INTO definitions SELECT CAST(i AS TEXT), '{'x' * 100_000}' FROM n")
    tracemalloc.start()
    try:
        await source.export(tmp_path / "backup")
        await target.restore(tmp_path / "backup")
        assert tracemalloc.get_traced_memory()[1] < (tmp_path / "backup").stat().st_size / 3
    finally:
        tracemalloc.stop()


async def test_a_damaged_or_newer_file_is_refused_with_nothing_stored(new, place, tmp_path):
    await (await ask(await new(), "c")).export(file := tmp_path / "backup")
    whole, target = file.read_bytes(), await new(place)
    head, *body, end, checksum = whole.splitlines(keepends=True)
    for content, cause in (
        (b"", "not written by"),
        (b"SQLite format 3\0\xff", "not written by"),
        (whole[: len(whole) // 2], "cut short"),
        (whole.removesuffix(checksum), "cut short"),
        (whole[:-5], "checksum"),
        (whole.replace(b"50 Euro", b"90 Euro"), "checksum"),
        (whole.replace(b'"move":false', b'"move":true'), "checksum"),
        (whole + whole, "checksum"),
        (b'{"vorgang_export":2}\n', "newer version"),
        (signed([b'{"vorgang_export":1,"format":99}\n', *body, end]), "newer version"),
        # These two are found only after all the real rows are in.
        (signed([head, *body, b'{"table":"cases; --","columns":["id"]}\n', end]), "not part of"),
        (signed([head, *body, b"[]\n", end]), f":{len(body) + 2} .*no row"),
    ):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(VorgangError, match=cause):
            await target.restore(tmp_path / "bad")
        assert await target.log() == []
    await target.run(until_idle=True)  # a store that has only seen a worker is still empty
    assert (await target.restore(file))["cases"] == 1


async def test_nothing_is_overwritten(new, place, tmp_path):
    source, target = await ask(await new(), "c"), await ask(await new(place), "own")
    await source.export(file := tmp_path / "move", move=True)
    with pytest.raises(VorgangError, match="not empty"):
        await target.restore(file)
    for path, cause in ((file, "exists already"), (tmp_path / "no/folder", "cannot be written")):
        with pytest.raises(VorgangError, match=cause):
            await target.export(path, move=True)
    assert [event.case for event in await (await ask(target, "unsealed")).log()] == ["own", "unsealed"]
    assert not (await (await new()).restore(file))["effects_paused"]


async def test_an_older_export_goes_through_the_later_migrations(new, place, tmp_path, monkeypatch):
    await (await ask(await new(), "c")).export(tmp_path / "backup")
    later = "ALTER TABLE cases ADD COLUMN twice INTEGER; UPDATE cases SET twice = version * 2;"
    for name in ("SQLITE", "POSTGRES"):
        monkeypatch.setattr(migrations, name, (*getattr(migrations, name), later))
    await (target := await new(place)).restore(tmp_path / "backup")
    assert [(row[0], row[-1]) for row in contents(target, place)["cases"]] == [("c", 2)]


async def test_a_sealed_store_can_only_be_read(new, place, tmp_path):
    source = await ask(await new(place), "c")
    await source.export(tmp_path / "move", move=True)
    for refused in (ask(source, "c"), ask(source, "other"), source.run(until_idle=True)):
        with pytest.raises(VorgangError, match="sealed"):
            await refused
    with connect(source, place) as store:
        for table in set(export_file.schema()) - {"moves"}:
            with pytest.raises((apsw.Error, psycopg.Error), match="sealed"):
                store.execute(f"INSERT INTO {table} DEFAULT VALUES")
    assert await types(source) == ["Asked"] and (await source.report())["sealed"]


async def test_a_call_under_way_during_a_move_is_not_sent_again(new, place, tmp_path, http, clock):
    arrived, answer = threading.Event(), threading.Event()
    market = shop.Shop(lambda request: arrived.set() or (answer.wait(30) and None))
    files = {"events": shop.EVENTS, "settings": shop.settings(http(market)), "order": shop.effect("never", False)}
    source, target = await new(place, **files), await new(**files)
    for _ in range(2):
        await source.submit("Ordered", {"name": "a"}, case="c")
    worker = asyncio.create_task(source.run())
    await eventually(arrived.is_set)
    sealed_at = clock.now()
    await source.export(tmp_path / "move", move=True)
    assert clock.now() >= sealed_at + SEND_WINDOW
    answer.set()
    with pytest.raises(VorgangError, match="sealed"):
        await asyncio.wait_for(worker, 30)
    assert market.effects == {"a": 1}

    await target.restore(tmp_path / "move")
    await target.run(until_idle=True)
    assert [item.kind for item in await target.inbox()] == ["unknown"]
    assert market.effects == {"a": 2}  # the second order, and not the first one again


async def test_a_move_that_breaks_off_can_be_repeated_or_called_off(new, place, tmp_path, monkeypatch):
    def full(value):
        if isinstance(value, tuple):
            raise OSError(28, "No space left on device")
        return b""

    async def break_off():
        with monkeypatch.context() as patch, pytest.raises(VorgangError, match=r"No space left.*\n.*sealed.*unseal"):
            patch.setattr(export_file, "_line", full)
            await source.export(tmp_path / "move", move=True)
        assert list(tmp_path.glob("move*")) == []

    source = await ask(await new(place), "c")
    await break_off()
    await source.unseal(by="admin")
    await source.run(until_idle=True)
    assert len(outbox(source.folder)) == 1
    await break_off()
    assert (await source.export(tmp_path / "move", move=True))["move"]


async def test_only_one_copy_of_a_moved_store_sends_unasked(new, place, tmp_path):
    source = await ask(await new(place), "c")
    await source.export(tmp_path / "move", move=True)
    assert not (await source.export(tmp_path / "again", move=True))["move"]
    await source.unseal(by="admin")
    copies = [await new() for _ in range(3)]
    for copy, file in zip(copies, ("move", "move", "again"), strict=True):
        await copy.restore(tmp_path / file)
    for process in (*copies, source):
        await process.run(until_idle=True)
    assert [len(outbox(process.folder)) for process in (*copies, source)] == [1, 0, 0, 0]


async def test_after_a_restore_effects_wait_for_a_person_and_other_steps_go_on(new, place, tmp_path, clock):
    await (await ask(await new(), "a", "b")).export(tmp_path / "backup")
    await (between := await new()).restore(tmp_path / "backup")
    await between.export(tmp_path / "move", move=True)  # a move must not lift the pause
    target = await new(place)
    assert (await target.restore(tmp_path / "move"))["effects_paused"]
    for _ in range(3):
        await target.run(until_idle=True)
        clock.advance(timedelta(days=30))
    report = await target.report()
    assert await types(target, engine=True) == ["Asked", "Read"] * 2 and report["waiting"] == []
    assert report["paused_actions"] == [{"case": case, "step": "mail", "trigger": 2} for case in "ab"]
    assert len(contents(target, place)["runs"]) == 4

    with pytest.raises(VorgangError, match='No action waits in the case "typo"'):
        await target.release(by="admin", except_cases=["typo"])
    await target.release(by="admin")
    await target.run(until_idle=True)
    assert len(outbox(target.folder)) == 2
    last = (await target.standing())["moves"][-1]
    assert (last["what"], last["by"]) == ("released", "admin")
    with pytest.raises(VorgangError, match="not paused"):
        await target.release(by="admin")


@pytest.mark.parametrize(("decision", "sent"), [("done", 0), ("not-done", 1), ("dismiss", 0)])
async def test_an_action_that_is_excepted_from_the_release_goes_to_a_person(new, tmp_path, http, decision, sent):
    market = shop.Shop()
    files = {"events": shop.EVENTS, "settings": shop.settings(http(market)), "order": shop.effect("keyed", True)}
    source, target = await new(**files), await new(**files)
    for name in "ab":
        await source.submit("Ordered", {"name": name}, case=name)
    await source.export(tmp_path / "backup")
    await target.restore(tmp_path / "backup")
    await target.run(until_idle=True)
    await target.release(by="admin", except_cases=["a"])
    await target.run(until_idle=True)
    [item] = await target.inbox()
    assert (item.case, item.reason, list(item.choices)) == ("a", "restored", ["done", "not-done", "dismiss"])
    await target.decide(item.id, decision, by="clerk", result={"id": "a"} if decision == "done" else None)
    await target.run(until_idle=True)
    assert (market.effects["a"], market.effects["b"]) == (sent, 1)
    assert ("Placed" in await types(target, "a")) == (decision != "dismiss")


async def test_an_action_that_is_parked_during_the_release_still_goes_out(new, place, tmp_path, monkeypatch):
    await (await ask(await new(), "c")).export(tmp_path / "backup")
    await (target := await new(place)).restore(tmp_path / "backup")
    commit = target._store.commit

    async def released_first(changes):
        if any(work.due.year == 9000 for change in changes for work in change.queue):
            await target.release(by="admin")
        return await commit(changes)

    monkeypatch.setattr(target._store, "commit", released_first)
    await target.run(until_idle=True)
    assert len(outbox(target.folder)) == 1


def test_the_commands_show_the_pause(tmp_path):
    source, target = (make(tmp_path / name, EVENTS, mail=MAIL.replace("Read", "Asked")) for name in "ab")
    cli(source, "submit", "Asked", "--case", "S-1", "--data", json.dumps({"text": "a"}))
    assert cli_json(source, "export", tmp_path / "backup") == [{"cases": 1, "events": 1, "move": False}]
    for words in (("restore", tmp_path / "backup"), ("run", "--until-idle"), ("report",), ("inbox",)):
        assert "Effects are paused" in (printed := cli(target, *words).stdout)
    assert "mail in the case S-1" in printed
    cli(target, "release", "--by", "admin")
    assert "paused" not in cli(target, "run", "--until-idle").stdout and len(outbox(target)) == 1
