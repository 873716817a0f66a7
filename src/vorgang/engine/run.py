"""A run: one step working on one event under a lease, and the commit that settles it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from vorgang.core import engine_events, redaction, renames
from vorgang.core.case import Case, Counts, Work, next_in_case
from vorgang.core.change import Change, PreleasedWork, RefusalReason, RunRecord
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten
from vorgang.core.event import Origin, files_in, new_id
from vorgang.core.exact_json import Data, Json
from vorgang.core.notes import Notes
from vorgang.core.outcomes import RunEnd
from vorgang.core.steps import Process, Step
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import Scope
from vorgang.core.trajectory import CONTENT
from vorgang.engine.context import Context
from vorgang.formats.attachments import reading
from vorgang.ports import LeaseLost

T = TypeVar("T")
# Fills a change and says why the run ends, or None if it goes on. It is called again if the case has moved on.
Decide = Callable[[ChangeBuilder], RunEnd | None]
Ending = Callable[[ChangeBuilder], RunEnd]


class Stopping(Exception):
    """The run is to be taken up again later: its worker is shutting down, or a correction has overtaken it."""


class KeyHeld(Exception):
    """The change wanted a key, such as that of `once_per`, which `case` holds."""

    def __init__(self, case: str) -> None:
        self.case = case


class Run:
    """What a step works with: its case and trigger, and the ways to end.

    `lease` is the work row that was claimed. `row` is the one that is worked on, which is a later one where triggers
    are merged. `process` has the files that this run follows, and `newest` those in force.
    """

    end: RunEnd | None = None  # set once the end is stored

    def __init__(
        self,
        context: Context,
        lease: Work,
        row: Work,
        case: Case,
        process: Process,
        newest: Process,
        stop: asyncio.Event,
        step: Step | None = None,
    ):
        self.id = row.id
        self.context = context
        self.lease, self.row = lease, row
        self.case = renames.spoken(case, process, newest)
        self.process, self.newest = process, newest
        self.step = step or process.steps[row.step]
        self.trigger = self.case.current.at(row.version)
        self.restarts = False  # a correction that comes in now makes it begin again
        self.settings = context.settings
        self.limits = self.step.limits(self.settings.limits)
        self.trajectory: list[Data] = []
        self.may_prelease = False  # its worker would take the case's next row as well
        self.preleased: Work | None = None  # that row, once it is stored with a lease
        self.known: dict[object, Any] = {}  # what steps have worked out about the case. It goes on to a preleased run
        self._files: dict[str, bytes] = {}  # that it has received and not yet stored
        self._texts: Data = {}  # of those files
        self._stop = stop
        self._started, self._began = context.clock.now(), time.monotonic()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def preview(self, row: Work) -> "Run":
        """Returns the run of a later row of this case, as it would be now.

        It has this lease, and must commit nothing.
        """
        later = Run(self.context, self.lease, row, self.case, self.process, self.newest, self._stop)
        later.known = self.known
        return later

    def scope(self) -> Scope:
        """Returns what the step's conditions and templates see."""
        return scope_for(self.process, self.settings, self.step, self.case, self.trigger, self.context.clock.now())

    async def receive(self, files: Mapping[str, bytes], texts: Data | None = None) -> None:
        """Takes new files, and reads them unless their `texts` are given.

        Each is stored with the first event that names it, or never.
        """
        self._files |= files
        self._texts |= texts or (await reading.texts_of(files)).get("texts", {})

    def _attach_files(self, change: Change) -> None:
        for event in change.events:
            named = {file["sha256"] for file in files_in(event.data)} & self._files.keys() - change.files.keys()
            change.files |= {sha256: self._files[sha256] for sha256 in named}
            if texts := {sha256: self._texts[sha256] for sha256 in named & self._texts.keys()}:
                event.notes["texts"] = texts

    def note(self, what: str, **facts: Json) -> None:
        """Adds an entry to the trajectory, which is stored when the run ends."""
        self.trajectory.append({"time": self.context.clock.now().isoformat(), "what": what, **facts})

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        """Awaits `work`, or cancels it and raises `Stopping` as soon as the worker is told to stop."""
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

    async def commit(self, decide: Decide, *, fenced: bool = True, process: Process | None = None) -> RunEnd | None:
        """Stores the change that `decide` builds, and returns how the run has ended, or None if it goes on.

        If the case has moved on meanwhile, it is read again and `decide` is called afresh. Raises `LeaseLost` if
        another worker has the run, unless the commit is not `fenced`.
        """
        noted = len(self.trajectory)
        while True:
            del self.trajectory[noted:]
            builder = ChangeBuilder(
                self.case, process or self.process, self.settings, self.context.clock.now(), self.id
            )
            change = builder.change
            change.fence = self.lease if fenced else None
            if end := decide(builder):
                self._remove_work_row(builder)
                change.record = self._record(end, builder.case)
                if self.may_prelease and fenced and (change.events or end is not RunEnd.WAITING) and not self.stopping:
                    self._prelease_next(builder)
            elif not change.events:
                return None
            if self._files:
                self._attach_files(change)
            refusal = await self.context.commit(change)
            if refusal is None:
                for stored in change.files:
                    self._files.pop(stored, None)
                self.case, self.end = builder.case, end
                self.restarts &= not self.step.writing_calls  # a receipt must be stored, whatever has happened
                self.preleased = change.preleased.work if change.preleased else None
                return end
            if refusal.reason is RefusalReason.FENCED:
                raise LeaseLost
            if refusal.reason is RefusalReason.HELD:
                raise KeyHeld(refusal.case or "")
            known = len(self.case.corrections)
            self.case = renames.spoken(await self.context.load(self.case.id), self.process, self.newest)
            if self.restarts and len(self.case.corrections) > known:
                raise Stopping

    def _remove_work_row(self, builder: ChangeBuilder) -> None:
        """Removes this run's rows, unless the same change has queued one of them again."""
        own = (self.id, self.lease.id)
        builder.dequeue(lambda work: work.id in own and work not in builder.change.queue)

    def _prelease_next(self, builder: ChangeBuilder) -> None:
        """Leases the case's next run in this commit, so that the worker need not claim it and read the case again.

        Only a run of the same lane is taken, since it then uses the slot that this run frees. It may be one that was
        waiting already: whoever else removes a row from a leased case appends an event, and this commit is refused.
        """
        change, rows = builder.change, builder.case.work
        first = next_in_case(rows, builder.now)
        if not first or first.lane != self.lease.lane:
            return
        if first not in change.queue:
            change.dequeue.append(first.id)
            change.queue.append(first)
        leased = first.leased(new_id(), builder.now + self.settings.lease)
        change.preleased = PreleasedWork(leased, self.settings.lease)
        builder.set_work(tuple([leased if work is first else work for work in rows]))

    async def abandon(self) -> None:
        """Stores the trajectory of a run that has lost its lease, and nothing else."""
        self.end = RunEnd.TAKEN_OVER
        await self.context.commit(Change(case=self.case.id, expected=None, record=self._record(self.end, self.case)))

    def _record(self, end: RunEnd, case: Case) -> RunRecord:
        trajectory = list(self.trajectory)
        if any(key in CONTENT for entry in trajectory for key in entry):  # finding what to hide reads the whole case
            trajectory = redaction.cleaned(trajectory, redaction.redactor_for(case, [self.process], self.settings))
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
            trajectory=trajectory,
        )

    def write(
        self, builder: ChangeBuilder, name: str, data: Data, origin: Origin = "code", notes: Notes | None = None
    ) -> RunEnd:
        """Ends the run with the step's own event."""
        builder.append(name, data, by=self.step.name, origin=origin, cause=self.trigger, notes=notes)
        return self.reached(builder)

    async def skip(self, why: str) -> None:
        """Ends the run with no event. The trajectory says why."""
        self.note("skipped", why=why)
        await self.commit(lambda builder: RunEnd.GOAL_REACHED)

    def reached(self, builder: ChangeBuilder) -> RunEnd:
        """Returns the end of a run that has done its job: degraded if the last event is."""
        return RunEnd.DEGRADED if builder.case.events[-1].notes.get("degraded") else RunEnd.GOAL_REACHED

    def fail(
        self, builder: ChangeBuilder, name: str, reason: str, detail: str, routed: bool = True, **more: Json
    ) -> RunEnd:
        """Ends the run with the engine's failure event `name`, as `ChangeBuilder.fail` writes it."""
        builder.fail(self.step, self.trigger, name, {"reason": reason, **more, "detail": detail}, routed=routed)
        return RunEnd.LIMIT_REACHED if reason == "limit" else RunEnd.FAILED

    def wait(
        self, builder: ChangeBuilder, until: datetime | None = None, counts: Counts | None = None, **changed: Any
    ) -> RunEnd:
        """Puts the run back in the queue, to go on at `until` or at once. `changed` sets other fields of its row."""
        builder.dequeue(lambda work: work.id == self.id)
        row = {
            "id": self.id,
            "lane": self.row.lane,
            "counts": {**self.row.counts, **(counts or {})},
            "due": until or builder.now,
        }
        builder.queue(self.step, self.trigger, **(row | changed))
        if until:
            self.note("wait", until=until.isoformat())
        return RunEnd.WAITING


@dataclass(frozen=True)
class Failure:
    """Why the engine gives a run up. `limit` names the cap, if one was the cause."""

    reason: str
    detail: str
    limit: str | None = None


def report_failure(run: Run, builder: ChangeBuilder, failure: Failure) -> RunEnd:
    """Ends a run with `vorgang.step_failed`, or with `vorgang.limit_reached` at a cap."""
    if failure.limit:
        return run.fail(builder, engine_events.LIMIT_REACHED, failure.reason, failure.detail, limit=failure.limit)
    return run.fail(builder, engine_events.STEP_FAILED, failure.reason, shorten(failure.detail, 2000))


@dataclass(frozen=True, kw_only=True)
class Runner:
    """How the engine runs one kind of step. Most kinds need only `run`."""

    run: Callable[[Run, Any], Awaitable[None]]  # gets the run and its step, and commits the run's end
    give_up: Callable[[Run, ChangeBuilder, Failure], RunEnd] = report_failure
    # An ending in place of the step's work, for a case in which it must not run now.
    diverted: Callable[[Run], Ending | None] = lambda run: None
    # The run has started something that must be taken to its end, whatever its condition and the caps say by now.
    begun: Callable[[Run], bool] = lambda run: False
    # The outside world has been changed, or may have been, so it is too late for a gate.
    touched: Callable[[Run], bool] = lambda run: False
