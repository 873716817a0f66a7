"""Runs an effect: makes the moves that `next_move` decides, until it is finished, must wait, or needs a person."""

from dataclasses import replace
from datetime import datetime
from typing import assert_never

from vorgang.connections import calls
from vorgang.core import audience, engine_events, gates, lanes, restore_state
from vorgang.core.action_history import Leg
from vorgang.core.case import Counts, outage_mark
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome, ItemKind, ReadBack, RunEnd
from vorgang.core.steps import Effect, Step
from vorgang.core.templates import ExpressionError, result_in_scope
from vorgang.engine import outside_call, waiting_out
from vorgang.engine.run import Ending, Failure, KeyHeld, Run, report_failure
from vorgang.ports import Delivery, LeaseLost, Receipt
from vorgang.steps.effect import approval, next_move
from vorgang.steps.effect.next_move import NextMove, Pause, Read, Send, Stop
from vorgang.steps.effect.plan import Plan
from vorgang.steps.effect.record import answer, check, duplicate, finish, reconcile, start, stop

_DOUBTED = "The store was restored from a backup, and this may have happened since the backup was made."


def _plan(run: Run, builder: ChangeBuilder | None = None) -> Plan:
    assert isinstance(run.step, Effect)
    case, now = (builder.case, builder.now) if builder else (run.case, run.context.clock.now())
    return Plan(run.process, run.settings, run.step, case, run.trigger, now)


def begun(run: Run) -> bool:
    return _plan(run).action.begun


def touched(run: Run) -> bool:
    return _plan(run).action.touched


def give_up(run: Run, builder: ChangeBuilder, failure: Failure) -> RunEnd:
    """Ends a run after an error. In the middle of an action, its item must tell the truth about the outside world."""
    if not begun(run):
        return report_failure(run, builder, failure)
    reason, detail = failure.reason, shorten(failure.detail, 2000)
    plan = _plan(run, builder)
    if not (parts := plan.open_parts()):
        detail = f"The effect has happened, but its event could not be written. {detail}"
        return run.fail(builder, engine_events.STEP_FAILED, reason, detail, routed=False)
    leg = plan.action.leg(parts[0].name, plan.action.undoing)
    kind = ItemKind.FAILED
    if leg.doubts:
        kind = ItemKind.UNKNOWN
    elif leg.success:
        kind = ItemKind.UNCONFIRMED
    stop(builder, plan, leg, Stop(kind, reason, detail))
    return RunEnd.FAILED


def _await_approval(run: Run, builder: ChangeBuilder, plan: Plan, leg: Leg, versions: list[Step]) -> RunEnd:
    """Asks for the approval if nobody was asked yet, and ends the run until the answer or the deadline."""
    if (consent := approval.pending(plan)) is None:
        due = approval.ask(builder, plan, leg, versions)
    else:
        due = consent.asked.data["due"] and datetime.fromisoformat(consent.asked.data["due"])
    if consent and due and due <= builder.now and (role := consent.asked.notes.get("overdue")):
        for item in builder.case.items:
            if item.id == consent.asked.id and item.role != role:
                builder.pass_on(item, role)
        return run.reached(builder)
    if due and due <= builder.now:
        run.note("limit", limit="due")
        approval.lapse(builder, plan, "expired", "Nobody has approved it in time, so it was not sent.")
        return RunEnd.LIMIT_REACHED
    if due:
        builder.queue(run.step, run.trigger, due=due, counts={"deadline": 1})
    return run.reached(builder)


def _failure_of(leg: Leg) -> str:
    """Returns the type of the event that would say so if the leg stopped now."""
    if leg.success:
        return engine_events.EFFECT_UNCONFIRMED
    return engine_events.EFFECT_UNKNOWN if leg.doubts else engine_events.EFFECT_FAILED


def _before_call(run: Run, via: str, failure: str, counts: Counts | None = None) -> Ending | None:
    """Returns an ending if the call must wait: for room in its connection's lane, or for the end of an outage."""
    lane = lanes.of_connection(via)
    if moved := outside_call.in_its_lane(run, via):
        return moved
    return waiting_out.before_call(run, lane, counts) if waiting_out.is_patient(run, failure, lane) else None


def _before_read(run: Run, plan: Plan, leg: Leg) -> Ending | None:
    verify = plan.operation(leg).verify
    assert verify
    try:
        via, _ = run.settings.connection(verify.call.form, verify.call.via)
    except VorgangError:  # the read-back will say so
        return None
    return _before_call(run, via, _failure_of(leg))


def _held_after_attempt(run: Run, plan: Plan, leg: Leg, via: str, move: NextMove) -> Ending | None:
    """Returns an ending that waits out an outage, in place of a pause or of giving up after the last attempt."""
    lane = lanes.of_connection(via)
    last_try = isinstance(move, Stop) and move.limit is not None
    if not (last_try or isinstance(move, Pause)) or leg.success or outage_mark(lane) not in run.row.counts:
        return None
    if not waiting_out.is_patient(run, _failure_of(leg), lane):
        return None
    return waiting_out.after_failure(run, lane, last_try=last_try, counts=Counts(spared=plan.case.version))


async def run_effect(run: Run, effect: Effect) -> None:
    """Runs the effect in a slot of its connection."""
    async with outside_call.slot(run):
        await _make_moves(run, effect)


async def _make_moves(run: Run, effect: Effect) -> None:
    """Commits each move and then makes it. Nothing is sent unless `approval.may_send` allows it."""
    upcoming: list[Event | Read] = []
    versions = gates.versions(effect, run.process, run.newest)
    paused = restore_state.paused(await run.context.moves())

    def advance(builder: ChangeBuilder) -> RunEnd | None:
        upcoming.clear()
        plan = _plan(run, builder)
        if plan.action.ended:
            return RunEnd.GOAL_REACHED
        if (leg := plan.current()) is None:
            finish(builder, plan)
            return run.reached(builder)
        via, connection = plan.connection(leg)
        move = next_move.next_move(leg, plan.operation(leg), connection, builder.now, run.row.counts.get("spared", 0))
        if held := _held_after_attempt(run, plan, leg, via, move):
            return held(builder)
        match move:
            case Stop():
                if move.limit:
                    run.note("limit", limit=move.limit)
                stop(builder, plan, leg, move)
                return RunEnd.FAILED
            case Pause():
                return run.wait(builder, move.until)
            case Read() | Send() if run.stopping:
                return run.wait(builder)
            case Read():
                if put_back := _before_read(run, plan, leg):
                    return put_back(builder)
                upcoming.append(move)
            case Send():
                if "doubted" in run.row.counts:
                    stop(builder, plan, leg, Stop(ItemKind.UNKNOWN, "restored", _DOUBTED))
                    return RunEnd.FAILED
                if plan.repeats_after_correction:
                    duplicate(builder, plan, None)
                    return RunEnd.FAILED
                if not approval.may_send(plan, leg, versions, builder.now):
                    return _await_approval(run, builder, plan, leg, versions)
                if paused:
                    run.note("paused", detail="Effects are paused after a restore.")
                    return run.wait(builder, due=restore_state.PARKED)
                if put_back := _before_call(run, via, _failure_of(leg), Counts(spared=plan.case.version)):
                    return put_back(builder)
                # Committed before the call: a worker that dies after sending must leave proof that it may have sent.
                upcoming.append(start(builder, plan, leg))
            case _:
                assert_never(move)
        return None

    try:
        while not await run.commit(advance):
            if isinstance(upcoming[0], Event):
                await _send(run, upcoming[0])
            elif await _read_back(run, upcoming[0]):
                return
        if paused and not restore_state.paused(await run.context.moves()):
            await run.context.store.wake_released()  # the release came too early to see this action
    except KeyHeld as held:
        first, newest = held.case, await run.context.definitions.newest()
        is_hidden = audience.is_hidden_from(await run.context.load(first), run.case, newest)

        def refuse(builder: ChangeBuilder) -> RunEnd:
            duplicate(builder, _plan(run, builder), first, is_hidden=is_hidden)
            return RunEnd.FAILED

        await run.commit(refuse)


async def _attempt(run: Run, plan: Plan, started: Event) -> Receipt:
    data = started.data
    delivery = Delivery(
        request=data["request"],
        form=calls.form_of(data["request"]),
        correlation=started.correlation,
        key=data["key"],
        keyed=data["repeat"] == "keyed",
    )
    return await outside_call.call(run, *plan.reach(data), delivery, started)


async def _send(run: Run, started: Event) -> None:
    """Sends the attempt that was `started` and stores its receipt, even if the lease was lost meanwhile."""
    plan = _plan(run)
    leg = plan.action.leg(started.data["part"], started.data["undo"])
    receipt = await _attempt(run, plan, started)
    exists = plan.operation(leg).exists
    flaw = None  # of the `exists` condition; raised once the receipt is stored
    if exists and receipt.result and receipt.outcome in (CallOutcome.REJECTED, CallOutcome.AMBIGUOUS):
        try:
            if exists.holds({**plan.scope(leg), "result": result_in_scope(receipt.result)}):
                receipt = replace(receipt, outcome=CallOutcome.EXISTS, detail=f"It exists already: {receipt.detail}")
        except ExpressionError as error:
            flaw = (
                error if receipt.outcome == CallOutcome.REJECTED else None
            )  # an error page need not have the usual fields

    def record(builder: ChangeBuilder) -> None:
        answer(builder, _plan(run, builder), started, receipt)

    def record_late(builder: ChangeBuilder) -> None:
        before = _plan(run, builder)
        record(builder)
        reconcile(builder, before, started, receipt.outcome)

    try:
        await run.commit(record)
    except LeaseLost:
        [run.case] = await run.context.store.load([run.case.id])
        await run.commit(record_late, fenced=False)
        raise
    if flaw:
        raise flaw


async def _read_once(run: Run, plan: Plan, leg: Leg) -> tuple[ReadBack, str, Data | None, Data | None]:
    """Reads the target, and returns the verdict, a sentence about it, the request and the result."""
    verify = plan.operation(leg).verify
    assert verify
    scope = plan.scope(leg)
    try:
        via, connection = run.settings.connection(verify.call.form, verify.call.via)
        request = calls.build(verify.call, connection, scope, "", run.context.clock.now())
    except (ExpressionError, VorgangError) as error:
        return ReadBack.UNREADABLE, f"The target cannot be read: {error}", None, None
    delivery = Delivery(request=request, form=verify.call.form, correlation=run.trigger.correlation, verifies=True)
    receipt = await outside_call.call(run, via, connection, delivery)
    if not outside_call.informative(receipt):
        return ReadBack.UNREADABLE, f"The target could not be read: {receipt.detail}", request, receipt.result
    said = f"{calls.summary(request)} answered {shorten(receipt.detail, 400)}"
    try:
        result = result_in_scope(receipt.result)
        if verify.expect.holds({**scope, "result": result, "verified": result}):
            return ReadBack.CONFIRMED, said, request, receipt.result
    except ExpressionError as error:
        if receipt.outcome == CallOutcome.ACCEPTED:  # "not found" needs no fields to be an answer
            return ReadBack.UNREADABLE, f"The read-back cannot be judged: {error}", request, receipt.result
    return ReadBack.CONTRADICTED, f"The read-back does not show it: {said}", request, receipt.result


def _held_after_read(run: Run, leg: Leg) -> Ending | None:
    """Returns an ending that waits out an outage, if that is why the last look has not got through."""
    lane = run.lease.lane
    if outage_mark(lane) not in run.row.counts or not waiting_out.is_patient(run, _failure_of(leg), lane):
        return None
    return waiting_out.after_failure(run, lane, last_try=True)


async def _read_back(run: Run, read: Read) -> bool:
    """Reads the target and stores the verdict. Returns True if the run has ended instead, to read again later."""
    plan = _plan(run)
    leg = plan.current()
    assert leg
    verdict, detail, request, seen = await _read_once(run, plan, leg)
    run.note("verification", part=leg.part, verdict=verdict, detail=detail)
    # The last word of the target counts, even if the final look does not get through.
    window = max(attempt.last.version for attempt in leg.attempts)
    if verdict == ReadBack.UNREADABLE and run.row.counts.get("contradicted") == window:
        verdict, detail = ReadBack.CONTRADICTED, f"The read-back did not show it. {detail}"
    version = run.case.version

    def settle(builder: ChangeBuilder) -> RunEnd | None:
        if any(event.type == engine_events.EFFECT_ANSWERED for event in builder.case.events[version:]):
            return None  # a late receipt has changed the question
        if verdict != ReadBack.CONFIRMED and request and (again := next_move.next_look(read, builder.now)):
            return run.wait(builder, again, {"contradicted": window if verdict == ReadBack.CONTRADICTED else 0})
        if verdict == ReadBack.UNREADABLE and request and (held := _held_after_read(run, leg)):
            return held(builder)
        if verdict != ReadBack.CONFIRMED and request:
            run.note("limit", limit="within")
        check(builder, plan, leg, verdict, detail, request, seen)
        return None

    return bool(await run.commit(settle))
