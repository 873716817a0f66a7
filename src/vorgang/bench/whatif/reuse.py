"""Gives an unchanged agent, reviewer or lookup its stored outcome."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import cast

from vorgang.bench.whatif.stored_case import FAILURES, Outcome, Question, Record, outcomes
from vorgang.core import engine_events
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import new_id
from vorgang.core.ledger import ModelCall, Reservation, cost_of, fingerprint
from vorgang.core.notes import Notes
from vorgang.core.outcomes import RunEnd
from vorgang.core.settings import Limits, Settings
from vorgang.core.steps import Agent, Reviewer
from vorgang.core.templates import render
from vorgang.engine.run import Run
from vorgang.steps import reviewer
from vorgang.steps.reviewer import held
from vorgang.stores import read as store_read

_NO_CAPS = Limits(
    model_calls_per_input=10**9, model_calls_per_day=10**9, cost_per_case=Decimal("Inf"), cost_per_day=Decimal("Inf")
)
_UNCOUNTED = ("throttled", "unreachable")
_OF_ITS_CASE = ("joined", "closes", "backed")  # notes that point to other events, or that the new files decide


class Recall:
    def __init__(self, record: Record, settings: Settings, settings_before: Settings) -> None:
        self._record, self._settings_before = record, settings_before
        self.outcomes = list(outcomes(record, settings))
        self._unused = list(self.outcomes)
        self.reused: set[str] = set()  # the rows of the scratch ledger for which nothing was spent
        self.settings_unknown = False

    async def answer(self, run: Run) -> bool:
        """False if there is no stored outcome for this very question."""
        now = Question(run.step, run.process, run.settings, run.case, run.trigger, run.case.version, run.id)
        alike = [one for one in self._unused if one.event.by == run.step.name and one.question.facts == now.facts]
        trigger = self._record.counterpart(run.case, run.trigger)
        if not (stored := min(alike, key=lambda one: one.question.trigger is not trigger, default=None)):
            return False
        calls = [_repriced(run, call, stored) for call in stored.calls]
        if not (
            self._same_models(run, stored) and self._same_bounds(run, stored) and await _same_room(run, stored, calls)
        ):
            return False
        self._unused.remove(stored)
        for call in calls:
            await run.context.reserve(Reservation(call, run.lease, _NO_CAPS, 0))
            self.reused.add(call.id)

        def settle(builder: ChangeBuilder) -> RunEnd:
            if isinstance(run.step, Agent):
                builder.dequeue(lambda work: work.step == run.step.name and work.version <= now.version)
                builder.close(lambda wait: wait.step == run.step.name and wait.kind == "failed")
            for read in stored.tool_reads:
                run.write(builder, read.type, read.data, notes={"request": read.notes["request"]})
            return _end(run, builder, now, stored)

        await run.commit(settle)
        return True

    def _same_models(self, run: Run, stored: Outcome) -> bool:
        noted = {entry["id"]: entry.get("settings") for entry in self._record.trajectory(stored.event.run, "model")}
        for call in (call for call in stored.calls if call.id in noted):
            then, before = noted[call.id], self._settings_before
            if then is None and call.model in before.models:
                self.settings_unknown = True
                then = fingerprint(before, call.model, run.step.limits(before.limits))
            if call.model not in run.settings.models or then != fingerprint(run.settings, call.model, run.limits):
                return False
        return True

    def _same_bounds(self, run: Run, stored: Outcome) -> bool:
        """The talk fits today's limits, and a limit that ended it would end it again."""
        if not isinstance(run.step, Agent):
            return True
        calls, event = [call for call in stored.calls if call.run == stored.event.run], stored.event
        bit = {entry["limit"] for entry in self._record.trajectory(event.run, "limit")}
        used = {
            "repairs": max((call.repair for call in calls), default=0),
            "tool_rounds": sum(call.outcome == "tools" for call in calls),
        }
        for name, count in used.items():
            if count > (bound := getattr(run.limits, name)) or (name in bit and count < bound):
                return False
        # These limits have left their value only in the failure's wording.
        sizes = {"input_bytes": run.limits.input_bytes, "answer_bytes": run.limits.max_answer}
        return event.type != engine_events.AGENT_FAILED or all(
            f"{name} is {size}." in event.data["detail"] for name, size in sizes.items() if name in bit
        )


def _repriced(run: Run, call: ModelCall, stored: Outcome) -> ModelCall:
    # A call that went stale on earlier input costs the case money, but is no call on this input.
    this_input = call.correlation == stored.event.correlation
    model = run.settings.models.get(call.model)
    return replace(
        call,
        id=new_id(),
        run=run.id,
        correlation=run.trigger.correlation if this_input else call.correlation,
        version=run.case.version,
        cost=call.cost if call.estimated or not model else cost_of(model.price, call.usage, call.seconds),
    )


async def _same_room(run: Run, stored: Outcome, calls: list[ModelCall]) -> bool:
    """An edited cap, or a step put in before this one, may leave less room for its calls, or more."""
    if not calls and not stored.cap:
        return True
    chain, ledger = run.trigger.correlation, [*await run.context.store.read(store_read.calls, run.case.id), *calls]
    decided = (event for event in run.case.events if event.type == engine_events.DECIDED and event.correlation == chain)
    since = max((event.version for event in decided if event.data["decision"] == "retry"), default=0)
    made = sum(
        call.correlation == chain and call.version >= since and call.outcome not in _UNCOUNTED for call in ledger
    )
    spent = sum(filter(None, (call.cost for call in ledger)), Decimal(0))
    if made > run.limits.model_calls_per_input or spent > run.limits.cost_per_case:
        return False
    if not stored.cap:
        return True
    name, detail = stored.cap.data["limit"], stored.cap.data["detail"]
    if name == "model_calls_per_input":
        return made >= run.limits.model_calls_per_input
    # Other cases have used up a day's cap, and only the failure's wording still has its value.
    return f"{name} is {getattr(run.limits, name)}." in detail and (
        name != "cost_per_case" or f"{spent:.4f} is" in detail
    )


def _end(run: Run, builder: ChangeBuilder, now: Question, stored: Outcome) -> RunEnd:
    step, event, cap = run.step, stored.event, stored.cap.data["limit"] if stored.cap else None
    if isinstance(step, Reviewer):
        if "held" in event.notes:
            return held(run, step, event.notes["held"], event.notes["findings"], cap)(builder)
        findings = cast(Notes, {key: note for key, note in event.notes.items() if key in ("findings", "partly_read")})
        reviewer.release(builder, step, run.trigger, step.name, by_person=False, notes=findings)
        return run.reached(builder)
    if event.type in FAILURES:
        if daily := bool(cap and cap.endswith("_per_day")):
            tomorrow = run.settings.day_of(builder.now) + timedelta(days=1)
            run.wait(builder, datetime.combine(tomorrow, datetime.min.time(), run.settings.timezone))
        builder.fail(step, run.trigger, event.type, event.data, routed=not daily)
        return RunEnd.WAITING if daily else RunEnd.FAILED
    data = event.data
    notes = cast(Notes, {key: note for key, note in event.notes.items() if key not in _OF_ITS_CASE})
    if isinstance(step, Agent) and event.origin == "model":
        kind = run.process.types[event.type]
        data = kind.fit(data | render(step.fills_for(kind), now.scope))
        notes["read"] = [read.version for read in (*now.read, *builder.change.events)]
    return run.write(builder, event.type, data, event.origin, notes)
