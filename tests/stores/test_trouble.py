"""A disk that is full, and a store that a newer version has upgraded."""

import asyncio
import resource
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import apsw
import psycopg
import pytest

from support import shop
from support.folders import cli, command, eventually, make, types
from vorgang import VorgangError
from vorgang.ports import ManualClock

FILLER = """
import asyncio, itertools, sys, vorgang
async def main():
    async with vorgang.Vorgang(sys.argv[1]) as process:
        for number in itertools.count():
            try:
                await process.submit("Asked", {"text": "x" * 20_000}, case=f"{number:03}")
            except vorgang.VorgangError as error:
                sys.exit(str(error))
            print(f"{number:03}")
asyncio.run(main())
"""
# What the server says when it cannot extend a table. Its disk is not really full.
NO_SPACE = """
CREATE FUNCTION vorgang.no_space() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
CREATE TRIGGER no_space BEFORE INSERT ON vorgang.payloads EXECUTE FUNCTION vorgang.no_space();
"""


def no_file_beyond(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


async def test_a_full_disk_refuses_a_submit_and_keeps_all_that_was_acknowledged(tmp_path, opened):
    python = command(make(tmp_path))[0]
    done = subprocess.run(
        [python, "-c", FILLER, tmp_path], capture_output=True, text=True, preexec_fn=no_file_beyond(1_000_000)
    )
    assert "Is the disk full?" in done.stderr and "Traceback" not in done.stderr
    process = await opened(tmp_path)
    assert [event.case for event in await process.log()] == done.stdout.split() != []
    assert (await process.submit("Asked", {"text": "There is room again."}, case="000")).version == 2


def test_an_export_onto_a_full_disk_leaves_no_file(tmp_path):
    (scan := tmp_path / "scan").write_bytes(bytes(500_000))
    folder = make(tmp_path / "folder", "Asked: {from: outside, fields: {scan: file}}")
    cli(folder, "submit", "Asked", "--attach", f"scan={scan}")
    done = cli(folder, "export", tmp_path / "backup", status=1, preexec_fn=no_file_beyond(100_000))
    assert "backup  The file cannot be written" in done.stderr and list(tmp_path.glob("backup*")) == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
async def test_an_effect_whose_receipt_meets_a_full_disk_is_not_repeated(tmp_path, opened, http):
    market = shop.Shop(lambda request: resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (0, 0)) and None)
    make(tmp_path, shop.EVENTS, shop.settings(http(market)), order=shop.effect("never", False))
    cli(tmp_path, "submit", "Ordered", "--data", '{"name": "a"}')
    worker = subprocess.Popen(
        command(tmp_path, "run", "--until-idle"), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    said = worker.communicate(timeout=60)[1]
    assert worker.returncode == 1 and "Is the disk full?" in said and "Traceback" not in said

    process = await opened(tmp_path, clock=ManualClock(datetime.now(UTC) + timedelta(hours=1)))
    await process.run(until_idle=True)
    assert [item.kind for item in await process.inbox()] == ["unknown"] and market.effects == {"a": 1}


async def test_postgres_out_of_space_stops_the_worker_and_repeats_no_effect(tmp_path, opened, http, postgres, clock):
    with psycopg.connect(url := postgres.database(), autocommit=True) as admin:
        market = shop.Shop(lambda request: admin.execute(NO_SPACE) and None)
        settings = shop.settings(http(market), more=f"store: {url}")
        process = await opened(make(tmp_path, shop.EVENTS, settings, order=shop.effect("never", False)))
        await process.submit("Ordered", {"name": "a"})
        for refused in (process.run(until_idle=True), process.submit("Ordered", {"name": "b"})):
            with pytest.raises(VorgangError, match=r"No space left on device\. Is the disk full"):
                await refused
        admin.execute("DROP FUNCTION vorgang.no_space CASCADE")
    clock.advance(timedelta(hours=1))
    await process.run(until_idle=True)
    assert await types(process) == ["Ordered", "vorgang.effect_unknown"] and market.effects == {"a": 1}


async def test_a_newer_store_is_refused_even_by_a_running_worker(tmp_path, opened, place):
    process = await opened(make(tmp_path, settings=f"store: {place}", rule="kind: rule\nlistens: Asked\nwrites: Read"))
    await process.submit("Asked", {"text": "a"})
    worker = asyncio.create_task(process.run())
    await eventually(lambda: has_read(process))
    if "://" in place:
        with psycopg.connect(place) as store:
            store.execute("UPDATE vorgang.format SET version = 99")
    else:
        with closing(apsw.Connection(str(tmp_path / place))) as store:
            store.set_busy_timeout(30_000)
            store.pragma("user_version", 99)
    for refused in (asyncio.wait_for(worker, 30), (await opened(tmp_path)).log()):
        with pytest.raises(VorgangError, match=r"format 99.*Upgrade"):
            await refused


async def has_read(process):
    return "Read" in await types(process)
