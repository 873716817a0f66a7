"""Fills a store with 90 days of the claims office.

A few hundred cases really run, in stores of their own, and are pictured each time that they rest. A stored case is the
picture of one of them at its age, with ids, times and a customer of its own, and goes through the store's own commit.
"""

import asyncio
import gc
import pickle
import random
import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import vorgang
from contenders import call, office, require, serve
from contenders.large import BATCH, WRITERS, store_of
from vorgang.app.api import handle_of
from vorgang.core import exact_json
from vorgang.core.action_history import derive_key
from vorgang.core.case import Case
from vorgang.core.change import Change, ReportedSuccess
from vorgang.core.event import new_case_id, new_correlation, new_id, ordered_id
from vorgang.ports import ManualClock
from vorgang.process.folder import Folder
from vorgang.reports.indexer import Indexer
from vorgang.stores import open_store, read, rows

SPAN = timedelta(days=89)
ORIGINALS = 150  # in each era
NAMED = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|\d{8}-[2-7a-z]{10}|\b[2-7a-z]{16}\b|(?<!\d)700\d{3}(?!\d)")
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+\+00:00")


@dataclass
class Picture:
    case: Case
    texts: list  # each event's data and notes as JSON, if something in them differs between copies
    runs: list
    calls: list
    claims: list
    items: list


def _rest(tx, case):
    claims = tx.all("SELECT id, step, file_version, verdict FROM claims WHERE case_id = ?", case)
    items = tx.all(f"SELECT {rows.ITEM}, opened, closed FROM items WHERE case_id = ?", case)
    return claims, [(rows.to_item(row), *row[-2:]) for row in items]


async def _picture(store, case):
    texts = [exact_json.dumps([event.data, event.notes]) for event in case.events]
    texts = [text if NAMED.search(text) or TIME.search(text) else None for text in texts]
    return Picture(
        case,
        texts,
        await store.read(read.runs, case.id),
        await store.read(read.calls, case.id),
        *await store.read(_rest, case.id),
    )


async def era(home, number, originals):
    """Its files, and for each age the pictures of its cases."""
    folder, chance = office.make(Path(home) / str(number), ".vorgang/store.db", number), random.Random(number)
    began = (clock := ManualClock()).now()
    async with vorgang.Vorgang(folder, models={"default": office.scripted(chance, number)}, clock=clock) as process:
        store, ages = handle_of(process).store, []
        async for cases in office.live(process, clock, chance, originals):
            ages.append((clock.now() - began, [await _picture(store, case) for case in await store.load(cases)]))
        files = await store.definition(definition := await store.active())
    (Path(home) / f"{number}.pickle").write_bytes(pickle.dumps((definition, files, ages)))


def copy(picture, begins, serial, settings):
    """The changes that store the case again, its model calls, and when its items were opened and closed."""
    case, later = picture.case, begins - picture.case.events[0].recorded
    name, ids = new_case_id(begins.astimezone(settings.timezone)), {None: None}
    ids |= {case.id: name, case.events[0].data["email"][5:11]: str(serial)}
    ids |= {event.id: new_id() for event in case.events}
    ids |= {event.correlation: new_correlation(event.recorded + later) for event in case.events if not event.cause}
    ids |= {row.id: ordered_id(begins) for row in (*picture.runs, *case.work)}
    for event in (event for event in case.events if event.cause and "action" in event.data):
        ids.setdefault(event.data["action"], derive_key(ids[event.cause], event.by))

    def own(row, **more):
        return replace(row, case=name, correlation=ids[row.correlation], **more)

    def content(event, text):
        if text is None:
            return {}
        text = NAMED.sub(lambda found: ids.get(found[0], found[0]), text)
        text = TIME.sub(lambda found: (datetime.fromisoformat(found[0]) + later).isoformat(), text)
        return dict(zip(("data", "notes"), exact_json.loads(text), strict=True))

    times = {event.id: event.recorded + later for event in case.events}
    events = [
        own(
            e,
            id=ids[e.id],
            cause=ids[e.cause],
            run=ids[e.run],
            time=times[e.id],
            recorded=times[e.id],
            **content(e, text),
        )
        for e, text in zip(case.events, picture.texts, strict=True)
    ]
    change = Change(case=name, expected=0, events=events)
    change.queue = [replace(work, id=ids[work.id], case=name, due=work.due + later) for work in case.work]
    change.opens = [replace(wait, id=ids[wait.id], case=name) for wait, _, _ in picture.items]
    change.successes = [
        ReportedSuccess(id=ids[id], step=step, file_version=version, day=settings.day_of(times[id]), verdict=verdict)
        for id, step, version, verdict in picture.claims
    ]
    records = [own(run, id=ids[run.id], started=run.started + later) for run in picture.runs]
    calls = [
        own(c, id=new_id(), run=ids[c.run], started=c.started + later, day=settings.day_of(c.started + later))
        for c in picture.calls
    ]
    shift = later // timedelta.resolution
    items = [(opened + shift, closed and closed + shift, ids[wait.id]) for wait, opened, closed in picture.items]
    return [change, *(Change(case=name, expected=None, record=record) for record in records)], calls, items


def _backdate(tx, calls, items):
    """A commit would stamp these with today."""
    tx.insert("calls", rows.CALL, [rows.of_call(one) for one in calls])
    tx.many("UPDATE items SET opened = ?, closed = ? WHERE id = ?", items)


async def copies(folder, home, cases, now, first):
    gc.disable()  # the copies have no cycles
    eras = [pickle.loads((Path(home) / f"{n}.pickle").read_bytes())[2] for n in range(office.ERAS)]
    store, settings, chance = store_of(folder), Folder(Path(folder)).settings(), random.Random(first)
    numbers, now = range(first, cases, WRITERS), datetime.fromisoformat(now)
    try:
        for at in range(0, len(numbers), BATCH // 2):
            made = []
            for number in numbers[at : at + BATCH // 2]:
                age = SPAN * (1 - number / cases) + timedelta(minutes=1)
                pictures = [found for since, found in eras[number * office.ERAS // cases] if since <= age][-1]
                made.append(copy(chance.choice(pictures), now - age, office.SERIAL + number, settings))
            changes, calls, items = ([one for part in parts for one in part] for parts in zip(*made, strict=True))
            require(not any(await store.commit(changes)), "a copy was refused.")
            await store.write(_backdate, calls, items)
    finally:
        await store.close()


async def fill(folder, store, cases):
    """The oldest case has the policy number `office.SERIAL`."""
    folder, now = office.make(Path(folder), store, office.ERAS - 1), datetime.now(UTC)
    with TemporaryDirectory(prefix="vorgang-office-") as home:
        jobs = [{"home": home, "number": n, "originals": min(ORIGINALS, cases // 4)} for n in range(office.ERAS)]
        await asyncio.gather(*(asyncio.to_thread(call, "history", "era", **job) for job in jobs))
        opened = open_store(folder, Folder(folder).settings(), clock := ManualClock(now - SPAN - timedelta(hours=1)))
        for number in range(office.ERAS):
            definition, files, _ = pickle.loads((Path(home) / f"{number}.pickle").read_bytes())
            if definition != await opened.active():
                await opened.activate(definition, files)
            clock.advance(SPAN / office.ERAS)
        await opened.close()
        shared = {"folder": str(folder), "home": home, "cases": cases, "now": now.isoformat()}
        await asyncio.gather(*(asyncio.to_thread(call, "history", "copies", first=n, **shared) for n in range(WRITERS)))
    async with vorgang.Vorgang(folder) as process:
        photo = {"email": "kundin@example.org", "text": "Noch ein Foto.", "bilder": [folder / office.PHOTO]}
        photo["dokumente"] = [office.INVOICE]
        store = handle_of(process).store
        closed = next(case for case in await store.load(await store.read(read.recent, 50)) if case.closed)
        await process.submit("Antwort eingegangen", photo, case=closed.id)  # the copies have only named this file
        (stray := folder / office.MAIL).write_text(stray.read_text().replace("S-2", closed.id))
        require((await process.import_files(stray)).get("unmatched"), "a mail has found a case.")
        report, began = await process.report(), time.perf_counter()
        await Indexer(await handle_of(process).context(), store).catch_up()
        report["indexing"] = round(time.perf_counter() - began)
    require(report["cases"] == cases, f"the store has {report['cases']} cases.")
    return {key: report[key] for key in ("cases", "events", "model_calls", "effects_claimed", "open_items", "indexing")}


if __name__ == "__main__":
    serve(fill, era, copies)
