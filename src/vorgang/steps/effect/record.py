"""Writes the events of an action, and opens the items that go with them."""

from datetime import timedelta

from vorgang.connections import calls, reply_tokens
from vorgang.core import engine_events
from vorgang.core.action_history import NOTHING_HAPPENED, SUCCESS, Leg
from vorgang.core.change import ReportedSuccess
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import CallOutcome, Choice, ItemKind, ReadBack
from vorgang.ports import Receipt
from vorgang.steps.effect import choices
from vorgang.steps.effect.next_move import SEND_WINDOW, Stop
from vorgang.steps.effect.plan import Plan

_STOPS = {
    ItemKind.FAILED: engine_events.EFFECT_FAILED,
    ItemKind.UNKNOWN: engine_events.EFFECT_UNKNOWN,
    ItemKind.UNCONFIRMED: engine_events.EFFECT_UNCONFIRMED,
}


def about(plan: Plan, leg: Leg) -> Data:
    """Returns the fields by which an event names its action and leg."""
    return {"step": plan.step.name, "action": plan.action.id, "part": leg.part, "undo": leg.undo}


def _append(builder: ChangeBuilder, plan: Plan, name: str, data: Data, notes: Notes | None = None) -> Event:
    return builder.append(name, data, by=plan.step.name, origin="engine", cause=plan.trigger, notes=notes)


def _count_success(builder: ChangeBuilder, plan: Plan, start: Event, verdict: ReadBack) -> None:
    day, version = plan.settings.day_of(builder.now), plan.process.version_of(plan.step)
    builder.change.successes.append(
        ReportedSuccess(id=start.id, step=plan.step.name, file_version=version, day=day, verdict=verdict)
    )


def start(builder: ChangeBuilder, plan: Plan, leg: Leg) -> Event:
    """Records that an attempt is about to be sent, with its exact request, and returns that event."""
    call = plan.next_call(leg, builder.now)
    _, connection = plan.reach(call)
    send_by = builder.now + SEND_WINDOW
    lifetime = connection.key_valid_for
    key_until = (builder.now + lifetime).isoformat() if lifetime else None
    for earlier in reversed(leg.attempts):  # the target counts from when it first saw the key
        if earlier.start.data["key"] == call["key"] and earlier.outcome != CallOutcome.NOT_SENT:
            key_until = earlier.start.data["key_until"]
    data = {
        **about(plan, leg),
        "attempt": len(leg.attempts) + 1,
        **call,
        "repeat": plan.operation(leg).repeat,
        "send_by": send_by.isoformat(),
        "over_by": (send_by + connection.timeout).isoformat(),
        "key_until": key_until,
    }
    once = plan.once()
    plan.hold_once(builder.change, keep=True)
    notes = Notes(once=list(once)) if once else Notes()
    if calls.form_of(call["request"]) == "mail":  # also without an intake step, which may come before the reply does
        builder.change.holds[reply_tokens.held_as(reply_tokens.token_of(call["key"]))] = plan.action.id
        notes |= Notes(reply=plan.step.reply) if plan.step.reply else Notes()
    return _append(builder, plan, engine_events.EFFECT_STARTED, data, notes)


def answer(builder: ChangeBuilder, plan: Plan, started: Event, receipt: Receipt) -> None:
    """Records the receipt of the attempt that was `started`."""
    leg = plan.action.leg(started.data["part"], started.data["undo"])
    retry_at = (builder.now + timedelta(seconds=min(receipt.wait, 10**9))).isoformat() if receipt.wait else None
    facts = {"attempt": started.data["attempt"], "outcome": receipt.outcome, "detail": shorten(receipt.detail, 1000)}
    data = {**about(plan, leg), **facts, "result": receipt.result, "retry_at": retry_at}
    _append(builder, plan, engine_events.EFFECT_ANSWERED, data)
    if receipt.outcome in SUCCESS and not leg.success:
        may_bounce = calls.form_of(started.data["request"]) == "mail" and plan.process.intakes
        unchecked = ReadBack.SENT if may_bounce else ReadBack.UNVERIFIED
        unconfirmed = ReadBack.PENDING if plan.operation(leg).verify else unchecked
        _count_success(builder, plan, started, ReadBack.CONFIRMED if leg.confirmed else unconfirmed)


def check(
    builder: ChangeBuilder,
    plan: Plan,
    leg: Leg,
    verdict: ReadBack,
    detail: str,
    request: Data | None,
    seen: Data | None,
) -> None:
    """Records the verdict of a read-back."""
    facts = {"verdict": verdict, "detail": shorten(detail, 1000), "request": request, "verified": seen}
    _append(builder, plan, engine_events.EFFECT_CHECKED, {**about(plan, leg), **facts})
    if leg.success:
        _count_success(builder, plan, leg.success.start, verdict)


def _progress(plan: Plan) -> Data:
    """Returns the done and the open parts. While undoing, those are what still stands and what is left to take back."""
    standing = [
        part for part in plan.step.parts if plan.is_done(part) and not (part.undo and plan.is_done(part, undo=True))
    ]
    return {
        "done": [plan.label(part.name) for part in standing],
        "open": [plan.label(part.name) for part in plan.open_parts()],
    }


def stop(builder: ChangeBuilder, plan: Plan, leg: Leg, why: Stop) -> None:
    """Records that the action has stopped, and opens the item for a person."""
    offered = list(choices.offered(plan, leg, why.kind, builder.now))
    data = {**about(plan, leg), "reason": why.reason, "detail": why.detail, **_progress(plan), "next": offered}
    builder.fail(plan.step, plan.trigger, _STOPS[why.kind], data, kind=why.kind, routed=not (leg.undo or plan.halted))
    if not plan.action.touched:
        builder.change.frees |= _held(plan)  # nothing has happened, so the next one is no duplicate


def halt(builder: ChangeBuilder, plan: Plan, *, restored: bool = False) -> None:
    """Ends an action whose case was cancelled. What is in doubt or half done goes to a person."""
    if not plan.action.touched and not restored:
        builder.change.frees |= _held(plan)
    elif parts := plan.open_parts():
        leg = plan.action.leg(parts[0].name)
        if restored:
            kind, detail = ItemKind.UNKNOWN, "The store was restored from a backup, and this may have happened since."
        elif leg.doubts:
            kind, detail = ItemKind.UNKNOWN, "A request had been started, and may have arrived."
        elif leg.success:
            kind, detail = ItemKind.UNCONFIRMED, "The target said that it was done, and no read-back has confirmed it."
        else:
            kind, detail = ItemKind.FAILED, "The action is half done."
        stop(builder, plan, leg, Stop(kind, "cancelled", f"The case was cancelled. {detail}"))


def _held(plan: Plan) -> dict[str, str]:
    starts = (attempt.start for leg in plan.action.legs.values() for attempt in leg.attempts)
    return {key: plan.action.id for event in starts for key in event.notes.get("once", [])}


def finish(builder: ChangeBuilder, plan: Plan) -> None:
    """Writes the event that says that the action is done, or undone."""
    if plan.action.undoing:
        undone = [plan.label(part.name) for part in plan.reversible()]
        kept = plan.irreversible()
        data = {"step": plan.step.name, "action": plan.action.id, "undone": undone, "kept": kept}
        _append(builder, plan, engine_events.EFFECT_UNDONE, data)
        if not kept:
            builder.change.frees |= _held(plan)
        return
    data, notes = plan.outcome()
    name = plan.step.writes[0] if plan.step.writes else engine_events.EFFECT_DONE
    builder.append(
        name, data, by=plan.step.name, origin="code" if plan.step.writes else "engine", cause=plan.trigger, notes=notes
    )


def duplicate(builder: ChangeBuilder, plan: Plan, first_case: str | None, *, is_hidden: bool = False) -> None:
    """Records that the action would be a second one, and opens the item for a person.

    `first_case` holds the key of `once_per`. With none, the first was made before a correction. One that
    `is_hidden` from some who see this case is not named.
    """
    where = "this case" if first_case == plan.case.id else f"the case {first_case}"
    if is_hidden:
        where, first_case = "a case of another department", plan.case.id
    cause = f"By its once_per, this was already done or begun in {where}."
    detail = f"{cause if first_case else 'This was done or begun before the correction.'} Nothing was sent."
    data = {"action": plan.action.id, "reason": "duplicate", "detail": detail, "first_case": first_case or plan.case.id}
    builder.fail(plan.step, plan.trigger, engine_events.EFFECT_DUPLICATE, data, kind=ItemKind.DUPLICATE)


def reconcile(builder: ChangeBuilder, before: Plan, started: Event, outcome: str) -> None:
    """Acts on a late receipt, from a worker that had lost its lease: it may settle a doubt, or prove a person wrong."""
    action = before.action
    leg = action.leg(started.data["part"], started.data["undo"])
    if outcome == CallOutcome.AMBIGUOUS:
        return
    later = [
        attempt
        for attempt in leg.attempts
        if attempt.start.version > started.version and attempt.outcome not in NOTHING_HAPPENED
    ]
    conflict = None
    if outcome in NOTHING_HAPPENED:
        if leg.declared and all(
            attempt.start.id == started.id or attempt.outcome in NOTHING_HAPPENED for attempt in leg.attempts
        ):
            conflict = "did not happen, although a person has said that it did"
    elif later and (started.data["repeat"] == "never" or later[-1].start.data["key"] != started.data["key"]):
        conflict = "did happen, and it has been sent again since. It may have happened twice"
    elif action.undoing and not leg.undo:
        conflict = "did happen. Make sure that the undo has taken it back"
    elif action.dismissed:
        conflict = "did happen, although its item was dismissed"
    elif before.halted and leg.denied > started.version:
        conflict = "did happen, although a person has said that it did not"
    if conflict:
        detail = f"A late receipt shows that {calls.summary(started.data['request'])} {conflict}."
        data = {
            **about(before, leg),
            "reason": "late_receipt",
            "detail": detail,
            **_progress(before),
            "next": [Choice.DISMISS],
        }
        builder.fail(
            before.step, before.trigger, engine_events.EFFECT_UNKNOWN, data, kind=ItemKind.UNKNOWN, routed=False
        )
        return
    for item in builder.case.awaited_items:
        asked = builder.case.at(item.version).data
        if (
            item.kind == ItemKind.UNKNOWN
            and asked["reason"] != "late_receipt"
            and about(before, leg).items() <= asked.items()
        ):
            builder.close(item.__eq__)
            if before.halted:
                halt(builder, Plan.of(builder, before.step, before.trigger))
            else:
                builder.queue(before.step, before.trigger)
