"""Fills a store with cases of ten events and a waiting timer each.

One case really runs. The others are its copies, with ids and times of their own, and go through the store's own commit.
"""

import asyncio
import gc
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import vorgang
from contenders import call, require, serve
from contenders.folders import LONG
from vorgang.core.change import Change
from vorgang.core.event import new_case_id, new_correlation, new_id, ordered_id
from vorgang.ports import SystemClock
from vorgang.process.folder import Folder
from vorgang.reports import totals
from vorgang.stores import open_store, read

APART = timedelta(milliseconds=10)  # a busy day, so the cases that are measured later fall in between these
BATCH = 2000  # cases in a commit
WRITERS = 2  # processes


def copy(case, runs, earlier):
    """The changes that store the case again, as if it had begun `earlier`."""
    now = case.events[0].recorded - earlier
    name, correlation = new_case_id(now), new_correlation(now)
    ids = {None: None} | {event.id: new_id() for event in case.events} | {run.id: ordered_id(now) for run in runs}
    own = {"case": name, "correlation": correlation}
    events = [
        replace(event, id=ids[event.id], cause=ids[event.cause], run=ids[event.run], time=now, recorded=now, **own)
        for event in case.events
    ]
    timers = [replace(work, id=ids[work.id], case=name, due=work.due - earlier) for work in case.work]
    yield Change(case=name, expected=0, events=events, queue=timers)
    for run in runs:
        yield Change(case=name, expected=None, record=replace(run, id=ids[run.id], started=now, **own))


def store_of(folder):
    return open_store(Path(folder), Folder(Path(folder)).settings(reading_only=True), SystemClock())


async def copies(folder, original, oldest, every):
    gc.disable()  # the copies have no cycles, and looking for some would take much of the time
    store, ages = store_of(folder), range(oldest, 0, -every)
    try:
        [case], runs = await store.load([original]), await store.read(read.runs, original)
        for at in range(0, len(ages), BATCH):
            changes = [change for age in ages[at : at + BATCH] for change in copy(case, runs, age * APART)]
            require(not any(await store.commit(changes)), "a copy was refused.")
    finally:
        await store.close()


async def fill(folder, cases, items):
    """Returns the id of one of the cases."""
    async with vorgang.Vorgang(folder) as process:
        first = await process.submit("Long 0", {"number": 0})
        await asyncio.gather(*(process.submit("Asked") for _ in range(items)))
        await process.run(until_idle=True)
    shared = {"folder": folder, "original": first.case, "every": WRITERS}
    await asyncio.gather(
        *(asyncio.to_thread(call, "large", "copies", oldest=cases - 1 - n, **shared) for n in range(WRITERS))
    )
    figures = await (store := store_of(folder)).read(totals.store_figures)
    await store.close()
    events = sum(row["count"] for row in figures["events"] if row["type"].startswith("Long"))
    timers = sum(row["count"] for row in figures["work"] if row["step"] == "deadline")
    require((events, timers) == (cases * LONG, cases), f"the store has {events} events and {timers} timers.")
    return first.case


if __name__ == "__main__":
    serve(fill, copies)
