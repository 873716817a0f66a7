"""Keeps the index of words in step with the events. It follows the feed, so that no step pays for it."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.event import Event, holds_file
from vorgang.core.exact_json import Json
from vorgang.core.masking import Mask
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats import mail, words
from vorgang.ports import Store, StoreError, Transaction
from vorgang.reports.feed import Feed
from vorgang.reports.masks import processes_of
from vorgang.stores import search_index
from vorgang.stores.search_index import mark

RECIPE = "1"  # count it up when a case gets other terms: every index is then made anew
AT_ONCE = 100  # cases. With more, workers wait longer for the store's lock
PAUSE = 1.0  # seconds between two looks at the feed
_HEADERS = 65_536  # bytes of a mail
_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_BY_PEOPLE = (engine_events.DECIDED, engine_events.CORRECTED, engine_events.NOTED, engine_events.CANCELLED)


def _texts_in(value: Json) -> Iterator[str]:
    if holds_file(value):
        yield str(value["name"])
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(entry)
    elif isinstance(value, str):
        yield value
        if day := _DAY.fullmatch(value):
            yield f"{day[3]}.{day[2]}.{day[1]}"
    elif type(value) in (int, Decimal):
        whole, _, places = format(Decimal(value), "f").partition(".")
        yield f"{whole},{places:0<2}" if places else whole


def searchable(event: Event) -> Iterator[str]:
    """Yields the texts that a search may match. Not the engine's own, which may quote a refused answer."""
    facts = event.notes.get("mail", {})
    heading = [facts.get(key) for key in ("name", "sender", "subject")]
    if event.type in _BY_PEOPLE:
        yield from _texts_in([event.data.get(key) for key in ("by", "why", "text")])
    elif event.type == engine_events.MAIL_UNMATCHED:
        yield from _texts_in([heading, event.data.get("text"), event.data.get("attachments")])
    elif event.origin != "engine" and not event.type.startswith(engine_events.PREFIX):
        yield from _texts_in([event.data, heading, [pdf["text"] for pdf in event.notes.get("texts", {}).values()]])


def _marks(case: Case) -> set[str]:
    steps = {event.notes.get("for") or event.by for event in case.events if event.run or "for" in event.notes}
    steps |= {event.notes["mail"]["step"] for event in case.events if "mail" in event.notes}
    found = [*(mark("step", step) for step in steps), *(mark("type", event.type) for event in case.events)]
    closing = next((event for event in reversed(case.events) if "closes" in event.notes), None)
    if closing and closing.type in (engine_events.CANCELLED, engine_events.ERASED):
        found.append(mark("closed by", closing.type))
    return {one.text for one in found}


def _senders(tx: Transaction, cases: list[Case]) -> dict[str, str]:
    """Returns the name in the From line of each mail whose event, being of an older release, lacks it."""
    older = (
        e.notes["mail"]["raw"] for case in cases for e in case.events if "name" not in e.notes.get("mail", {"name": ""})
    )
    heads = f"SELECT sha256, substr(content, 1, {_HEADERS}) FROM files WHERE sha256 = ANY(?)"
    return {digest: mail.glance(bytes(head)).name or "" for digest, head in tx.all(heads, list(older))}


def _terms(case: Case, processes: Mapping[str, Process], newest: Process, senders: Mapping[str, str]) -> str:
    mask = Mask(case, processes, newest)
    names = (mask.text(senders.get(event.notes["mail"]["raw"], "")) for event in case.events if "mail" in event.notes)
    texts = dict.fromkeys((case.id, *names, *(text for e in mask.case.current.events for text in searchable(e))))
    return " ".join([*_marks(case), *words.terms_of(texts)])


class Indexer:
    """Indexes what has happened since its last look, once at a time however many ask."""

    def __init__(self, context: Context, store: Store) -> None:
        self._context, self._store, self._feed = context, store, Feed(store)
        self._turn = asyncio.Lock()
        self._following: asyncio.Task[None] | None = None

    async def _recipe(self) -> tuple[str, Process]:
        newest = await self._context.definitions.newest()
        marked = (name for name, one in newest.declared.items() if "x-sensitive" in repr(one.schema))
        return hashed_key(RECIPE, *sorted(newest.sensitive), *sorted(marked)), newest

    async def catch_up(self, patience: float = math.inf) -> bool:
        """Indexes all events up to now, and returns True. If that takes more seconds than `patience`, False."""
        upto, deadline = await self._feed.settled(), time.monotonic() + patience
        while not await self._step(upto):
            if time.monotonic() > deadline:
                return False
        return True

    async def _step(self, upto: int) -> bool:
        """Indexes some cases, or returns True if the index has reached this number."""
        store = self._store
        async with self._turn:
            recipe, newest = await self._recipe()
            if (after := await store.read(search_index.position, recipe)) is None:
                await store.write(search_index.begin_anew, recipe)
                return False
            if after >= upto:
                return True
            ids, reached = await store.read(search_index.outdated, after, upto, AT_ONCE)
            cases = await self._readable(ids)
            known, senders = await processes_of(self._context, cases), await store.read(_senders, cases)
            terms = await asyncio.to_thread(
                lambda: {c.id: (c.version, _terms(c, known, newest, senders)) for c in cases}
            )
            await store.write(search_index.put, recipe, terms, reached)
            return False

    async def _readable(self, ids: list[str]) -> list[Case]:
        """Loads the cases. One whose content is missing is for `audit`, and must not hold up the others."""
        try:
            return await self._store.load(ids)
        except StoreError as error:
            if "vorgang audit" not in str(error):
                raise
            if ids[1:]:
                return [case for id in ids for case in await self._readable([id])]
            logging.getLogger("vorgang").error("No search will find this case. %s", error, extra={"facts": {}})
            return []

    def follow(self) -> None:
        """Keeps catching up in the background, so that a search finds little left to do."""

        async def again_and_again() -> None:
            while True:
                with suppress(StoreError):  # the worker, /healthz and the next search say so
                    await self.catch_up()
                await asyncio.sleep(PAUSE)

        self._following = asyncio.create_task(again_and_again())

    async def close(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
