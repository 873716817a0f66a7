"""One step working on one event, under a lease."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

from vorgang.core import trajectory
from vorgang.core.case import Case, Change, PreleasedWork, RunRecord, Work, next_in_case
from vorgang.core.change import ChangeBuilder
from vorgang.core.event import Origin, new_id
from vorgang.core.exact_json import Data, Json
from vorgang.core.steps import Process
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import Scope
from vorgang.engine.context import Context
from vorgang.ports import LeaseLost

T = TypeVar("T")
# Fills a draft and says why the run ends, or None if it goes on. It is called again if the case has moved on.
Decide = Callable[[ChangeBuilder], str | None]
Ending = Callable[[ChangeBuilder], str]


class Stopping(Exception):
    """The worker is shutting down, and the run can be taken up again later."""


class KeyHeld(Exception):
    def __init__(self, case: str) -> None:
        self.case = case


class Run:
    end: str | None = None  # how it was laid down, once that is stored

    def __init__(
        self,
        context: Context,
        lease: Work,
        row: Work,
        case: Case,
        process: Process,
        newest: Process,
        stop: asyncio.Event,
    ):
        """`lease` is the row that was claimed; `row` is the one that is worked on, which may be a later one."""
        self.id = row.id
        self.context, self.lease, self.row, self.case, self.process = context, lease, row, case, process
        self.step, self.trigger = process.steps[row.step], case.at(row.version)
        self.newest = newest
        self.settings = context.settings
        self.limits = self.step.limits(self.settings.limits)
        self.trail: list[Data] = []
        self.may_prelease = False  # its worker would take the case's next row as well
        self.preleased: Work | None = None  # that row, once it is stored with a lease
        self._stop, self._started, self._began = stop, context.clock.now(), time.monotonic()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def scope(self) -> Scope:
        return scope_for(self.process, self.settings, self.step, self.case, self.trigger)

    def note(self, what: str, **facts: Json) -> None:
        self.trail.append({"time": self.context.clock.now().isoformat(), "what": what, **facts})

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        stopped: asyncio.Task[Any] | None = None
        under_way = True

        def end(_: object) -> None:
            if under_way:
                scope.reschedule(0)

        def watch() -> None:  # only once the work has had to wait: a model that is loaded is prepared at once
            nonlocal stopped
            stopped = asyncio.create_task(self._stop.wait())
            stopped.add_done_callback(end)

        try:
            async with asyncio.timeout(None) as scope:
                watching = asyncio.get_running_loop().call_soon(watch)
                try:
                    return await work
                finally:
                    under_way = False
                    watching.cancel()
                    if stopped:
                        stopped.cancel()
        except TimeoutError:
            if scope.expired():
                raise Stopping from None
            raise

    async def commit(self, decide: Decide, *, fenced: bool = True, process: Process | None = None) -> str | None:
        noted = len(self.trail)
        while True:
            del self.trail[noted:]
            builder = ChangeBuilder(
                self.case, process or self.process, self.settings, self.context.clock.now(), self.id
            )
            builder.change.fence = self.lease if fenced else None
            if end := decide(builder):
                self._remove_work_row(builder)
                builder.change.record = self._record(end, builder.case)
                if self.may_prelease and fenced and builder.change.events and not self.stopping:
                    self._prelease_next(builder)
            elif not builder.change.events:
                return None
            refusal = await self.context.commit(builder.change)
            if refusal is None:
                self.case, self.preleased = (
                    builder.case,
                    builder.change.preleased.work if builder.change.preleased else None,
                )
                self.end = end
                return end
            if refusal.reason == "fenced":
                raise LeaseLost
            if refusal.reason == "held":
                raise KeyHeld(refusal.case or "")
            self.case = await self.context.load(self.case.id)

    def _remove_work_row(self, builder: ChangeBuilder) -> None:
        builder.dequeue(lambda work: work.id in (self.id, self.lease.id) and work not in builder.change.queue)

    def _prelease_next(self, builder: ChangeBuilder) -> None:
        """Saves a claim and a reading. Only within a lane, where the worker's room for it is this run's own."""
        first = next_in_case(builder.case.work, builder.now)
        if first and first.lane == self.lease.lane and any(first is work for work in builder.change.queue):
            leased = first.leased(new_id(), builder.now + self.settings.lease)
            builder.change.preleased = PreleasedWork(leased, self.settings.lease)
            builder.set_work(tuple(leased if work is first else work for work in builder.case.work))

    async def abandon(self) -> None:
        """A run that lost its lease may still say what it did."""
        self.end = "taken over"
        await self.context.commit(
            Change(case=self.case.id, expected=None, record=self._record("taken over", self.case))
        )

    def _record(self, end: str, case: Case) -> RunRecord:
        return RunRecord(
            id=self.id,
            case=case.id,
            step=self.step.name,
            trigger=self.trigger.version,
            correlation=self.trigger.correlation,
            definition=self.process.id,
            started=self._started,
            seconds=time.monotonic() - self._began,
            end=end,
            trail=trajectory.cleaned(self.trail, trajectory.redactor_for(case, [self.process], self.settings)),
        )

    def write(
        self, builder: ChangeBuilder, name: str, data: Data, origin: Origin = "code", notes: Data | None = None
    ) -> str:
        builder.append(name, data, by=self.step.name, origin=origin, cause=self.trigger, notes=notes)
        return self.reached(builder)

    async def skip(self, why: str) -> None:
        self.note("skipped", why=why)
        await self.commit(lambda builder: "goal reached")

    def reached(self, builder: ChangeBuilder) -> str:
        return "completed degraded" if builder.case.events[-1].notes.get("degraded") else "goal reached"

    def fail(
        self, builder: ChangeBuilder, name: str, reason: str, detail: str, routed: bool = True, **more: Json
    ) -> str:
        builder.fail(self.step, self.trigger, name, {"reason": reason, **more, "detail": detail}, routed=routed)
        return "limit reached" if reason == "limit" else "failed"

    def wait(
        self,
        builder: ChangeBuilder,
        until: datetime | None = None,
        counts: Mapping[str, int] | None = None,
        **special: Any,
    ) -> str:
        """Gives the case back. The same run goes on when it is due."""
        builder.dequeue(lambda work: work.id == self.id)
        kept = {"id": self.id, "lane": self.row.lane, "counts": {**self.row.counts, **(counts or {})}}
        builder.queue(self.step, self.trigger, **{**kept, "due": until or builder.now, **special})
        if until:
            self.note("wait", until=until.isoformat())
        return "waiting"
