"""Runs one stored case again, on the real engine, in a store and on a clock of its own."""

import asyncio
from datetime import datetime, timedelta
from pathlib import Path

from vorgang.admin import cancel
from vorgang.app.wiring import Parts
from vorgang.bench.fixed import Fixed
from vorgang.bench.whatif import inputs, pacing
from vorgang.bench.whatif.pacing import Stretch
from vorgang.bench.whatif.recall import Recall
from vorgang.bench.whatif.records import Record, cause_of
from vorgang.bench.whatif.world import World, trusting
from vorgang.core import engine_events
from vorgang.core.case import Case, Change
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.ledger import ModelCall
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Effect, Lookup, Reviewer
from vorgang.engine import dispatch
from vorgang.engine.context import Context
from vorgang.engine.run import Run
from vorgang.ports import Clock, ManualClock, Store, StoreError
from vorgang.steps.effect.plan import Plan
from vorgang.stores import read
from vorgang.stores.sqlite import SqliteStore


class Replay:
    case: Case
    calls: list[ModelCall]

    def __init__(
        self, record: Record, real: Store, edited: Fixed, before: Settings, parts: Parts, scratch: Path
    ) -> None:
        self.record, self._real, self._scratch = record, real, scratch
        self.recall = Recall(record, edited.settings, before)
        self.world = World(record, self.recall.outcomes, parts.target)
        self.unfit: list[tuple[Event, str]] = []
        self._clock = ManualClock(record.case.events[0].recorded)
        self._context = Context(
            store=SqliteStore(scratch / "store.db", self._clock),
            clock=self._clock,
            definitions=edited,
            model=parts.model,
            target=self.world.target,
        )

    async def play(self, now: datetime, wall: Clock) -> None:
        store = self._context.store
        try:
            *stretches, rest = pacing.stretches(self.record, await self._context.definitions.newest(), now)
            for stretch, event in zip(stretches, self.record.inputs, strict=True):
                await self._work(stretch, wall)
                self._move_to(event.recorded)
                await self._take(event)
            await self._work(rest, wall)
            [self.case], self.calls = (
                await store.load([self.record.case.id]),
                await store.read(read.calls, self.record.case.id),
            )
        finally:
            await store.close()

    def _move_to(self, time: datetime) -> None:
        self._clock.advance(max(time - self._clock.now(), timedelta(0)))

    async def _take(self, event: Event) -> None:
        try:
            if event.origin == "outside":
                await inputs.arrive(self._context, self._real, self.record, event)
            elif event.type == engine_events.MAIL_BOUNCED:
                await inputs.bounce(self._context, self.record, event)
            elif event.type == engine_events.CANCELLED:
                await cancel.cancel(self._context, event.case, event.by, event.data["why"])
            else:
                await inputs.decide(self._context, self._real, self.record, event, self._scratch)
        except StoreError:
            raise
        except VorgangError as error:
            self.unfit.append((event, str(error)))

    async def _work(self, stretch: Stretch, wall: Clock) -> None:
        """A worker for one case, whose clock jumps from one run to the next."""
        context, store = self._context, self._context.store
        while True:
            [case] = await store.load([self.record.case.id])
            now = self._clock.now()
            row = min(case.work, key=lambda w: (max(w.due, now), w.rank, w.version, w.step, w.id), default=None)
            if row is None or (start := stretch.start_of(case, row)) is None:
                return
            if row.counts.get("throttled") or row.counts.get("outages"):  # a real provider needs a real pause
                await wall.sleep(max((row.due - now).total_seconds(), 0))
            self._move_to(start)
            taken = self._taken_by_other_cases(stretch)
            await store.commit([Change(case=other, expected=None, holds=keys) for other, keys in taken])
            [lease] = await store.claim({}, context.settings.lease)
            [case] = await store.load([case.id])
            await dispatch.execute(context, lease, case, asyncio.Event(), self._perform)
            await store.commit([Change(case=other, expected=None, frees=keys) for other, keys in taken])

    def _taken_by_other_cases(self, stretch: Stretch) -> list[tuple[str, dict[str, str]]]:
        """The `once_per` keys that this case found taken. The scratch store has no other case that could hold them."""
        record, taken = self.record, []
        begin = max((event.version for event in record.inputs if event.version < stretch.version), default=0)
        for event in record.case.events[begin : stretch.version - 1]:
            if event.type == engine_events.EFFECT_DUPLICATE and event.data["first_case"] != event.case:
                step, then = record.step_of(event), Case(event.case, record.case.events[: event.version])
                assert isinstance(step, Effect)
                process = record.processes[event.definition]
                plan = Plan(process, self._context.settings, step, then, cause_of(then, event))
                taken.append((event.data["first_case"], plan.once()))
        return taken

    async def _perform(self, run: Run) -> None:
        self.world.run = run
        if isinstance(run.step, Agent | Reviewer | Lookup) and await self.recall.answer(run):
            return
        if isinstance(run.step, Effect):
            stored = (process.steps.get(run.step.name) for process in self.record.processes.values())
            if run.step.once_per not in (None, *(step.once_per for step in stored if isinstance(step, Effect))):
                self.world.assume({}, "Its once_per is new, and was taken to meet no other case's.")
            run.step = trusting(run.step)
        await dispatch.run_by_kind(run)
