"""A worker: claims what can start, runs it, keeps its leases alive, and lets old trajectories expire."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from vorgang.core.case import Case, Work
from vorgang.engine.context import Context
from vorgang.engine.dispatch import Runners, execute
from vorgang.ports import StoreBusy, StoreError

POLL = 0.2  # seconds; how soon another process's work and a changed file are noticed
HORIZON = 60  # seconds; `until_idle` waits for what is due this soon
# Rows of a lane in one claim. Hundreds that start together all compute, then all wait, and the two never overlap.
AT_ONCE = 64
BATCH = 100  # trajectories to expire at once. With more, runs wait longer; with fewer, a busy store outgrows retention
EXPIRE_EVERY = timedelta(minutes=1)
log = logging.getLogger("vorgang")


class Retention:
    """Lets old trajectories expire, a few at a time, between a worker's claims."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._caught_up: datetime | None = None

    async def apply(self) -> bool:
        """Expires one batch if it is time to, and returns whether more is waiting."""
        if (age := self._context.settings.keep_trajectories) is None:
            return False
        now = self._context.clock.now()
        if self._caught_up and abs(now - self._caught_up) < EXPIRE_EVERY:
            return False
        if await self._context.store.expire_trajectories(age, BATCH) == BATCH:
            return True
        self._caught_up = now
        return False


class Worker:
    def __init__(self, context: Context, runners: Runners) -> None:
        self._context, self._runners = context, runners
        self._stop = asyncio.Event()
        self._running: dict[asyncio.Task[None], Work] = {}
        self._renewed = 0.0
        self._retention = Retention(context)

    async def run(self, *, until_idle: bool, stop: asyncio.Event | None = None) -> None:
        """Works until stopped or idle. On a stop, model calls are handed back and calls to the outside are finished."""
        renewing = asyncio.create_task(self._keep_renewing())
        self._context.outages.start(patient=not until_idle)
        try:
            while not (stop and stop.is_set()):
                self._context.wake.clear()
                try:
                    self._collect()
                    await self._context.definitions.refresh()
                    await self._context.outages.tend()
                    expiring = await self._retention.apply()
                    if not await self._start() and not expiring and not await self._rest(until_idle):
                        return
                except StoreBusy as error:
                    log.warning("%s Trying again.", error)
        finally:
            self._stop.set()
            try:
                if self._running:
                    await asyncio.wait(self._running)
            finally:
                renewing.cancel()
                for task in self._running:
                    task.cancel()
        self._collect()

    def _collect(self) -> None:
        for task in [task for task in self._running if task.done()]:
            del self._running[task]
            task.result()  # a run settles its own failures; what is left means that the store is out of order

    async def _start(self) -> bool:
        """Claims and begins as many rows as the lanes have room for, and returns whether there were any."""
        context = self._context
        await self._renew()  # first, or a worker that was held up would take over its own runs
        room = context.room(Counter(work.lane for work in self._running.values()))
        claimed = await context.store.claim(
            {lane: min(free, AT_ONCE) for lane, free in room.items()}, context.settings.lease
        )
        cases = await context.store.load([work.case for work in claimed]) if claimed else []
        for work, case in zip(claimed, cases, strict=True):
            self._begin(work, case)
        return bool(claimed)

    def _begin(self, work: Work, case: Case) -> asyncio.Task[None]:
        task = asyncio.create_task(self._follow(work, case))
        task.add_done_callback(lambda _: self._context.wake.set())
        self._running[task] = work
        return task

    async def _follow(self, work: Work, case: Case) -> None:
        """Runs a row, and then each row that the run before it has preleased."""
        task = asyncio.current_task()
        assert task
        known: dict[object, object] = {}
        while (run := await execute(self._context, self._runners, work, case, self._stop, known)).preleased:
            work, case = run.preleased, run.case
            self._running[task] = work

    async def _rest(self, until_idle: bool) -> bool:
        """Waits a moment for new work. Returns False instead if it is idle and was to run only until then."""
        context = self._context
        due, leased = await context.store.next_due()
        wait = (due - context.clock.now()).total_seconds() if due else None
        pause = min(wait, POLL) if wait is not None and wait > 0 else POLL
        if until_idle and not self._running:
            if not leased and (wait is None or wait > HORIZON) and not context.outages.has_rows_to_wake:
                return False
            await context.clock.sleep(pause)
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await context.wake.wait()
        return True

    async def _renew(self) -> None:
        lease = self._context.settings.lease
        if time.monotonic() - self._renewed >= lease.total_seconds() / 4:
            self._renewed = time.monotonic()
            if self._running:
                await self._context.store.renew(list(self._running.values()), lease)

    async def _keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(min(self._context.settings.lease.total_seconds() / 8, POLL))
            try:
                await self._renew()
            except StoreError as error:
                log.warning("Leases could not be renewed: %s", error)
