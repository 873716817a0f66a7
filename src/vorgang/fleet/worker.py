"""A worker that hands due work to Temporal, and claims only the rows that Temporal hands back."""

import asyncio
import logging
import time

from vorgang.core.case import Case, Work
from vorgang.engine.context import Context
from vorgang.engine.dispatch import execute
from vorgang.engine.worker import Worker
from vorgang.fleet.queues import Fleet, lane_of, queue_of, queues_of
from vorgang.fleet.temporal import Temporal, Unavailable
from vorgang.ports import StoreBusy
from vorgang.steps import kinds

# Rows of each step that wait in Temporal at a time. Too low, and workers run dry; too high, and sweeps are costly.
WINDOW = 200
SWEEP = 5.0  # seconds after which a row that nobody has claimed is handed over again
SLOWEST_SWEEP = 60.0  # the pause doubles up to this, since a row that still waits is mostly just in a long queue
AT_ONCE = 20
log = logging.getLogger("vorgang")


class FleetWorker(Worker):
    """A worker that gets its rows from Temporal. A hand-off may be lost, late or doubled: the claim decides."""

    def __init__(self, context: Context, fleet: Fleet, temporal: Temporal) -> None:
        super().__init__(context, kinds.runners())
        self._fleet, self._temporal = fleet, temporal
        self._handed: dict[tuple[str, str], tuple[float, float]] = {}  # when each was first made, and is made again
        self._failure: Exception | None = None
        self._cut_off = False

    async def _start(self) -> bool:
        if self._failure:
            raise self._failure
        for queue in queues_of(self._context.settings):
            self._serve(queue)
        self._temporal.raise_if_broken()
        if self._fleet.relay:
            await self._relay()
        return False

    def _serve(self, queue: str) -> None:
        if self._fleet.takes(queue):
            slots = self._context.room({}).get(lane_of(queue), 1)
            self._temporal.serve(queue, self._take, slots, self._fleet.rates.get(queue))

    async def _relay(self) -> None:
        began = time.monotonic()
        rows = await self._context.store.startable(WINDOW)
        now = time.monotonic()
        due = {await self._hand_off_for(work): work.id for work in rows}
        for queue in {queue for queue, _ in due}:
            self._serve(queue)  # the settings may no longer have its model, which its run must report
        self._handed = {key: times for key, times in self._handed.items() if key in due}
        new = [key for key in due if key not in self._handed]
        swept = [key for key, (_, again) in self._handed.items() if again <= now]
        try:
            await self._hand_over([(key, due[key]) for key in new + swept])
        except Unavailable as error:
            if not self._cut_off:
                log.warning("%s The work waits in the store.", error)
            self._cut_off = True
        await asyncio.sleep(min(now - began, 1))  # a long backlog must not keep the database busy with this alone

    async def _hand_over(self, rows: list[tuple[tuple[str, str], str]]) -> None:
        """Hands rows over for a second at most, after which the list is stale. Each repeat of a row comes later."""
        began = time.monotonic()
        while rows and time.monotonic() - began < 1:
            batch, rows = dict(rows[:AT_ONCE]), rows[AT_ONCE:]
            await self._temporal.hand_over(batch)
            self._cut_off = False
            now = time.monotonic()
            for key in batch:
                first, _ = self._handed.get(key, (now, now))
                self._handed[key] = first, now + min(SWEEP + now - first, SLOWEST_SWEEP)

    async def _hand_off_for(self, work: Work) -> tuple[str, str]:
        """Returns the row's queue and the hand-off's name. A row that is due anew gets a new name."""
        process = await self._context.definitions.get(work.definition)
        return queue_of(process.steps[work.step], work.lane), f"{work.id}-{work.due.timestamp():.6f}"

    async def _take(self, queue: str, row: str) -> bool:
        """Whether the row was run. It never raises, since Temporal would store the message."""
        context = self._context
        try:
            if self._stop.is_set():
                return False
            await self._renew()  # or a worker that was held up would take over its own run
            if not (work := await context.store.claim_row(row, lane_of(queue), context.settings.lease)):
                return False
            await asyncio.wait([self._begin(work, await context.load(work.case))])
        except StoreBusy as error:
            log.warning("%s Trying again.", error)
            return False
        except Exception as error:
            self._failure = error
            return False
        return True

    async def _follow(self, work: Work, case: Case) -> None:
        """Runs this row only. The case's next one may belong to another machine, or be under a rate limit."""
        await execute(self._context, self._runners, work, case, self._stop)
