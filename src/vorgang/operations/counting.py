"""Counts a store for the figures over time. A large one is counted in the background, and only while somebody looks."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from vorgang.core.exact_json import Data
from vorgang.core.periods import Grid
from vorgang.engine.batches import shared_look
from vorgang.operations import changes
from vorgang.operations.changes import Alteration
from vorgang.ports import Clock, Store
from vorgang.stores import trends

SUMS = ("claims", "calls", "costs", "cases", "items", "runs", "decisions", "open")
# Between two counts of a large store: so many seconds at least, and so many times as long as the last one took.
# Less, and an open dashboard takes the disk and a core from the workers; more, and its figures are old.
REST, REST_FACTOR = 30, 20
RETRY = 5  # seconds after a count has failed


@dataclass(frozen=True)
class Count:
    grid: Grid
    sums: dict[str, list[Data]]
    changes: list[Alteration]


@dataclass(frozen=True)
class Latest:
    count: Count | None
    counting: bool = False  # a newer one is under way
    failed: bool = False  # the last try to get a newer one


class Counter:
    """Every count takes all days afresh. None is ever finished: a bounce contradicts last week's mail."""

    def __init__(self, reader: Store, connect: Callable[[], Store], clock: Clock, zone: Callable[[], ZoneInfo]) -> None:
        self._reader, self._connect, self._clock, self._zone = reader, connect, clock, zone
        self._known: changes.Known = {}
        self._at_once = shared_look(lambda: self._count(reader))
        self._last: Count | None = None
        self._task: asyncio.Task[None] | None = None
        self._failed, self._rests_until = False, 0.0

    async def latest(self) -> Latest:
        if await self._reader.read(trends.is_small):
            return Latest(await self._at_once())
        if self._task is None and time.monotonic() >= self._rests_until:
            self._task = asyncio.create_task(self._in_background())
        return Latest(self._last, self._task is not None, self._failed and self._task is None)

    async def _in_background(self) -> None:
        began, rest = time.monotonic(), float(RETRY)
        try:
            store = self._connect()  # its own, so that neither a page nor a step waits behind it
            try:
                await self._count(store)
            finally:
                await store.close()
            self._failed, rest = False, max(REST, REST_FACTOR * (time.monotonic() - began))
        except Exception:
            self._failed = True
            logging.getLogger("vorgang").exception("The dashboard could not be counted.", extra={"facts": {}})
        finally:
            self._task, self._rests_until = None, time.monotonic() + rest

    async def _count(self, store: Store) -> Count:
        """A transaction for each sum: a long one would keep SQLite from emptying its log."""
        grid = Grid(self._clock.now(), self._zone())
        sums = {name: await store.read(trends.series, name, grid) for name in SUMS}
        altered = await changes.of_files(store, await store.read(trends.series, "activations", grid), self._known)
        altered += changes.of_models(await store.read(trends.series, "models", grid))
        self._last = Count(grid, sums, sorted(altered, key=lambda change: change.time))
        return self._last
