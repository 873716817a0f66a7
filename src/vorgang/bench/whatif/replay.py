"""Runs one stored case again, on the real engine, in a store and on a clock of its own."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from vorgang.admin import cancel
from vorgang.app.wiring import Parts
from vorgang.bench.run import FixedDefinitions
from vorgang.bench.whatif import inputs
from vorgang.bench.whatif.likeness import work_of
from vorgang.bench.whatif.reuse import Recall
from vorgang.bench.whatif.stored_case import Record, answers_to, cause_of
from vorgang.bench.whatif.stubs import World, trusting
from vorgang.core import engine_events
from vorgang.core.case import Case, Work
from vorgang.core.change import Change
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event, files_in
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import FINAL_ENDS
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Effect, Lookup, Process, Reviewer, Step, Timer
from vorgang.core.template_scope import joined
from vorgang.engine import dispatch
from vorgang.engine.context import Context
from vorgang.engine.run import Run
from vorgang.ports import Clock, ManualClock, Store, StoreError
from vorgang.steps import kinds
from vorgang.steps.effect.plan import Plan
from vorgang.stores import read
from vorgang.stores.sqlite import SqliteStore

_RUNNERS = kinds.runners()

# How far a replay's times may be from the stored ones and still count as those. Its runs take no time.
DRIFT = timedelta(minutes=5)
# Past the last moment that is known, new work may still wait this long for its retries and read-backs.
GRACE = timedelta(hours=1)


@dataclass(frozen=True)
class Stretch:
    """The time up to the next stored input, or up to the end of what is known."""

    record: Record
    process: Process
    version: int  # that input's
    until: datetime
    last: bool = False

    def start_of(self, case: Case, row: Work) -> datetime | None:
        """Returns when the row is to run, or None if it has to wait until after this stretch.

        Work runs as late as it did in the stored case, since a worker that is behind answers two messages at once.
        """
        deadline = row.has_deadline
        if row.due > self.until + (GRACE if self.last and not deadline else timedelta(0)):
            return None
        step, trigger = self.process.steps[row.step], case.at(row.version)
        stored = self.record.counterpart(case, trigger)
        if not stored or (isinstance(step, Timer) and not deadline):
            return row.due
        former = {one.name: one for one in self.record.processes[stored.definition].listeners(stored.type)}
        if step.name not in former or (deadline and work_of(former[step.name]) != work_of(step)):
            return row.due
        runs = [run for run in self.record.runs if (run.step, run.trigger) == (step.name, stored.version)]
        if any(entry.get("why") == dispatch.UNWANTED for run in runs for entry in run.trajectory):
            return row.due
        if step.each and step.joins and not joined(step, self.process, case, trigger):  # it only holds or wakes
            return row.due
        ended = any(run.end in FINAL_ENDS for run in runs)
        coming = answers_to(self.record.case, step.name, stored)[len(answers_to(case, step.name, trigger)) :]
        if (
            isinstance(step, Agent) and step.merges and not ended and not coming
        ):  # a run on a later trigger has stood for this one
            coming = [
                event for event in self.record.case.events[stored.version :] if event.run and event.by == step.name
            ]
        on_time = abs(trigger.recorded - stored.recorded) < DRIFT
        if coming and coming[0].version < self.version:
            return max(row.due, min(coming[0].recorded, self.until)) if on_time else row.due
        if deadline:  # if nothing had called it off, the worker had not come round to it
            return None if on_time and not self._called_off(step, stored) else row.due
        was_behind = coming or self._still_queued(step.name, stored.version) or not (ended or self.last)
        return None if was_behind else row.due

    def _called_off(self, step: Step, trigger: Event) -> bool:
        ending = (*step.unless, *(step.hears if step.merges else ())) if isinstance(step, Timer) else ()
        items = {event.id for event in answers_to(self.record.case, step.name, trigger)}
        return any(
            event.notes.get("closes")
            or event.type in ending
            or (event.type == engine_events.DECIDED and event.cause in items)
            for event in self.record.case.events[trigger.version : self.version - 1]
        )

    def _still_queued(self, step: str, version: int) -> bool:
        queued = (work for work in self.record.case.work if not work.has_deadline and not work.is_held)
        return any((work.step, work.version) == (step, version) for work in queued)


def stretches_of(record: Record, process: Process, now: datetime) -> list[Stretch]:
    """Returns one stretch before each stored input, and one after them all."""
    case = record.case
    # What the real worker has yet to get round to is no difference between the files.
    end = max(case.events[-1].recorded, min([now, *(work.due - DRIFT for work in case.work if work.due <= now)]))
    before = [Stretch(record, process, event.version, event.recorded) for event in record.inputs]
    return [*before, Stretch(record, process, case.version + 1, end, last=True)]


class Replay:
    """One stored case under the edited files. After `play`, `case` and `calls` hold what has happened."""

    case: Case
    calls: list[ModelCall]
    process: Process

    def __init__(
        self, record: Record, real: Store, edited: FixedDefinitions, before: Settings, parts: Parts, scratch: Path
    ) -> None:
        self.record, self._real, self._scratch = record, real, scratch
        self.recall = Recall(record, edited.settings, before)
        self.world = World(record, self.recall.outcomes, parts.target)
        self.unfit: list[tuple[Event, str]] = []
        self._clock = ManualClock(record.case.events[0].recorded)
        self._runners = {kind: replace(runner, run=self._perform) for kind, runner in _RUNNERS.items()}
        self._context = Context(
            store=SqliteStore(scratch / "store.db", self._clock),
            clock=self._clock,
            definitions=edited,
            model=parts.model,
            target=self.world.target,
            supervises=False,  # an unchanged agent's answer passes or waits as it did, and a new one is taken as it is
        )

    async def play(self, now: datetime, wall: Clock) -> None:
        """Feeds in the stored inputs at their times, and runs the work between them. `wall` is the real clock."""
        store = self._context.store
        try:
            # A stored outcome that is used again may name a file that its lookup had fetched.
            case = self.record.case
            fetched = [f["sha256"] for e in case.events if e.origin != "outside" for f in files_in(e.data)]
            await store.commit([Change(case=case.id, expected=None, files=await self._real.files_of(case.id, fetched))])
            self.process = await self._context.definitions.newest()
            *stretches, rest = stretches_of(self.record, self.process, now)
            for stretch, event in zip(stretches, self.record.inputs, strict=True):
                await self._work(stretch, wall)
                self._move_to(event.recorded)
                await self._take(event)
            await self._work(rest, wall)
            [self.case] = await store.load([self.record.case.id])
            self.calls = await store.read(read.calls, self.record.case.id)
        finally:
            await store.close()

    def _move_to(self, time: datetime) -> None:
        self._clock.advance(max(time - self._clock.now(), timedelta(0)))

    async def _take(self, event: Event) -> None:
        try:
            if event.origin == "outside":
                await inputs.arrive(self._context, self._real, self.record, event)
            elif "opened_by" in event.notes:
                await inputs.begin_linked(self._context, event)
            elif event.type == engine_events.MAIL_BOUNCED:
                await inputs.bounce(self._context, self.record, event)
            elif event.type == engine_events.CORRECTED:
                await inputs.repeat_correction(self._context, self.record, event)
            elif event.type == engine_events.CANCELLED:
                await cancel.cancel(self._context, event.case, event.by, event.data["why"])
            else:
                await inputs.repeat_decision(self._context, self._real, self.record, event, self._scratch)
        except StoreError:
            raise
        except VorgangError as error:
            self.unfit.append((event, str(error)))

    async def _work(self, stretch: Stretch, wall: Clock) -> None:
        """Runs the work of one stretch. The clock jumps from one run to the next."""
        context, store = self._context, self._context.store
        while True:
            [case] = await store.load([self.record.case.id])
            # The cases that it opens are not played here. A stored one is replayed by itself.
            for other in await store.load(case.linked) if case.linked else ():
                await store.commit([Change(case=other.id, expected=None, dequeue=[work.id for work in other.work])])
            now = self._clock.now()
            row = min(
                case.work,
                key=lambda work: (max(work.due, now), work.rank, work.version, work.step, work.id),
                default=None,
            )
            if row is None or (start := stretch.start_of(case, row)) is None:
                return
            if row.counts.get("throttled") or row.counts.get("outages"):  # a real provider needs a real pause
                await wall.sleep(max((row.due - now).total_seconds(), 0))
            self._move_to(start)
            taken = self._taken_by_other_cases(stretch)
            await store.commit([Change(case=other, expected=None, holds=keys) for other, keys in taken])
            [lease] = await store.claim({}, context.settings.lease)
            [case] = await store.load([case.id])
            await dispatch.execute(context, self._runners, lease, case, asyncio.Event())
            await store.commit([Change(case=other, expected=None, frees=keys) for other, keys in taken])

    def _taken_by_other_cases(self, stretch: Stretch) -> list[tuple[str, dict[str, str]]]:
        """Returns the `once_per` keys that other cases held in this stretch, since the scratch store has no others."""
        record = self.record
        taken = []
        begin = max((event.version for event in record.inputs if event.version < stretch.version), default=0)
        for event in record.case.events[begin : stretch.version - 1]:
            if event.type == engine_events.EFFECT_DUPLICATE and event.data["first_case"] != event.case:
                step, then = record.step_of(event), Case(event.case, record.case.events[: event.version])
                assert isinstance(step, Effect)
                process = record.processes[event.definition]
                plan = Plan(process, self._context.settings, step, then, cause_of(then, event))
                taken.append((event.data["first_case"], plan.once()))
        return taken

    async def _perform(self, run: Run, step: Step) -> None:
        """Runs a step, unless a stored outcome can stand for it."""
        self.world.run = run
        if isinstance(run.step, Agent | Reviewer | Lookup) and await self.recall.answer(run):
            return
        if isinstance(run.step, Effect):
            stored = (process.steps.get(run.step.name) for process in self.record.processes.values())
            if run.step.once_per not in (None, *(step.once_per for step in stored if isinstance(step, Effect))):
                self.world.assume({}, "Its once_per is new, and was taken to meet no other case's.")
            run.step = trusting(run.step)
        await _RUNNERS[step.kind].run(run, run.step)
