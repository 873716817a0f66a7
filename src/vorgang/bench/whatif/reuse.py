"""Gives an unchanged agent, reviewer or lookup its stored outcome."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import cast

from vorgang.bench.whatif.outcomes import FAILURES, Outcome, Question, outcomes_of
from vorgang.bench.whatif.stored_case import Record
from vorgang.core import engine_events
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import Event, new_id
from vorgang.core.ledger import ModelCall, Reservation, answer_room, cost_of, fingerprint
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice, ModelOutcome, RunEnd
from vorgang.core.settings import Limits, ModelSettings, Settings
from vorgang.core.steps import Agent, Reviewer
from vorgang.core.templates import render
from vorgang.engine.run import Run
from vorgang.steps import reviewer
from vorgang.steps.agent.answer import Accepted
from vorgang.steps.agent.run import close_answered, stands_for
from vorgang.steps.agent.supervised import propose
from vorgang.stores import read
from vorgang.supervision import verdicts

_NO_CAPS = Limits(
    model_calls_per_input=10**9, model_calls_per_day=10**9, cost_per_case=Decimal("Inf"), cost_per_day=Decimal("Inf")
)
_UNCOUNTED = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE)
_OF_ITS_CASE = (
    "joined",
    "merged",
    "restarts",
    "closes",
    "backed",
    "proposal",
)  # notes that point to other events, or that the new files decide


class Recall:
    """The stored outcomes of one case. Each is given out once, to a run that would be asked the same."""

    def __init__(self, record: Record, settings: Settings, settings_before: Settings) -> None:
        self._record, self._settings_before = record, settings_before
        self.outcomes = list(outcomes_of(record, settings))
        self._unused = list(self.outcomes)
        self.reused: set[str] = set()  # the rows of the scratch ledger for which nothing was spent
        self.settings_unknown = False

    async def answer(self, run: Run) -> bool:
        """Ends the run with the stored outcome for this very question. Returns False if there is none."""
        now = Question(run.step, run.process, run.settings, run.case.current, run.trigger, run.case.version, run.id)
        alike = [one for one in self._unused if one.event.by == run.step.name and one.question.facts == now.facts]
        trigger = self._record.counterpart(run.case, run.case.at(run.trigger.version))
        if not (
            stored := min(alike, key=lambda one: one.question.trigger.id != (trigger and trigger.id), default=None)
        ):
            return False
        calls = [_repriced(run, call, stored) for call in stored.calls]
        same_terms = self._same_models(run, stored) and self._same_bounds(run, stored)
        if not same_terms or not await _same_room(run, stored, calls):
            return False
        self._unused.remove(stored)
        for call in calls:
            await run.context.reserve(Reservation(call, run.lease, _NO_CAPS, 0))
            self.reused.add(call.id)

        def settle(builder: ChangeBuilder) -> RunEnd:
            if isinstance(run.step, Agent):
                builder.dequeue(lambda work: stands_for(run, work.step, work.version, now.version))
                close_answered(run, builder)
            for event in stored.tool_reads:
                run.write(builder, event.type, event.data, notes=Notes(request=event.notes["request"]))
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
        """Whether the stored conversation fits today's limits, and a limit that ended it would end it again."""
        if not isinstance(run.step, Agent):
            return True
        event = stored.event
        calls = [call for call in stored.calls if call.run == event.run]
        reached = {entry["limit"] for entry in self._record.trajectory(event.run, "limit")}
        used = {
            "repairs": max((call.repair for call in calls), default=0),
            "tool_rounds": sum(call.outcome == ModelOutcome.TOOLS for call in calls),
        }
        for name, count in used.items():
            if count > (bound := getattr(run.limits, name)) or (name in reached and count < bound):
                return False
        _, answer_bytes = answer_room(run.settings.models.get(run.step.model) or ModelSettings(), run.limits)
        sizes = {"input_bytes": run.limits.input_bytes, "answer_bytes": answer_bytes}
        return event.type != engine_events.AGENT_FAILED or all(
            _was_limited_to(event, name, size) for name, size in sizes.items() if name in reached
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
    """Whether the caps would treat the calls as they did. An edited cap or a new step may change the room left."""
    if not calls and not stored.cap:
        return True
    chain = run.trigger.correlation
    ledger = [*await run.context.store.read(read.calls, run.case.id), *calls]
    decided = (event for event in run.case.events if event.type == engine_events.DECIDED and event.correlation == chain)
    since = max((event.version for event in decided if event.data["decision"] == Choice.RETRY), default=0)
    made = sum(
        call.correlation == chain and call.version >= since and call.outcome not in _UNCOUNTED for call in ledger
    )
    spent = sum(filter(None, (call.cost for call in ledger)), Decimal(0))
    if made > run.limits.model_calls_per_input or spent > run.limits.cost_per_case:
        return False
    if not stored.cap:
        return True
    name = stored.cap.data["limit"]
    if name == "model_calls_per_input":
        return made >= run.limits.model_calls_per_input
    # A day's cap was used up by other cases, so only its value can be compared.
    return _was_limited_to(stored.cap, name, getattr(run.limits, name), spent if name == "cost_per_case" else None)


def _was_limited_to(failure: Event, limit: str, value: object, spent: Decimal | None = None) -> bool:
    """Whether the limit had this value, and this much was spent, when it caused the stored failure.

    Stored failures hold these numbers only in their wording, so this is the one place that reads it.
    """
    detail = failure.data["detail"]
    return f"{limit} is {value}." in detail and (spent is None or f"{spent:.4f} is" in detail)


def _end(run: Run, builder: ChangeBuilder, now: Question, stored: Outcome) -> RunEnd:
    """Writes the stored outcome as this run's own, and returns how the run ends."""
    step, event = run.step, stored.event
    cap = stored.cap.data["limit"] if stored.cap else None
    if isinstance(step, Reviewer):
        if "held" in event.notes:
            return reviewer.held(run, step, event.notes["held"], event.notes["findings"], cap)(builder)
        findings = cast(Notes, {key: note for key, note in event.notes.items() if key in ("findings", "partly_read")})
        reviewer.release(builder, step, run.trigger, step.name, by_person=False, notes=findings)
        return run.reached(builder)
    if event.type in FAILURES:
        if daily := bool(cap and cap.endswith("_per_day")):
            tomorrow = run.settings.day_of(builder.now) + timedelta(days=1)
            run.wait(builder, datetime.combine(tomorrow, datetime.min.time(), run.settings.timezone))
        builder.fail(step, run.trigger, event.type, event.data, routed=not daily)
        return RunEnd.WAITING if daily else RunEnd.FAILED
    answer = verdicts.answer_in(event)
    name, data, is_proposal = answer["type"], answer["data"], event.type == engine_events.PROPOSED
    notes = cast(Notes, {key: note for key, note in event.notes.items() if key not in _OF_ITS_CASE})
    if isinstance(step, Agent) and (event.origin == "model" or is_proposal):
        event_type = run.process.types[name]
        data = event_type.fit(data | render(step.fills_for(event_type), now.scope))
        notes["read"] = [seen.version for seen in (*now.read, *builder.change.events)]
    if is_proposal and step.supervision:
        propose(run, builder, Accepted(name, data), notes, event.data["reason"], step.supervision.role)
        return run.reached(builder)
    return run.write(builder, name, data, "model" if is_proposal else event.origin, notes)
