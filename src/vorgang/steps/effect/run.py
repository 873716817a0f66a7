"""Runs an effect: does what the protocol says, until it is finished, must wait, or needs a person."""

from dataclasses import replace
from datetime import datetime

from vorgang.connections import calls
from vorgang.core import engine_events, gates, restore_state
from vorgang.core.action_history import Leg
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import ItemKind, ReadBack, RunEnd
from vorgang.core.steps import Effect, Step
from vorgang.core.templates import ExpressionError
from vorgang.engine import outside_call
from vorgang.engine.run import Failure, KeyHeld, Run, report_failure
from vorgang.ports import Delivery, LeaseLost, Receipt
from vorgang.steps.effect import approval, next_move
from vorgang.steps.effect.next_move import Pause, Read, Stop
from vorgang.steps.effect.plan import Plan
from vorgang.steps.effect.record import answer, check, duplicate, finish, reconcile, start, stop

_DOUBTED = "The store was restored from a backup, and this may have happened since the backup was made."


def _plan(run: Run, builder: ChangeBuilder | None = None) -> Plan:
    assert isinstance(run.step, Effect)
    return Plan(run.process, run.settings, run.step, builder.case if builder else run.case, run.trigger)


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
    kind = ItemKind.UNKNOWN if leg.doubts else ItemKind.UNCONFIRMED if leg.success else ItemKind.FAILED
    stop(builder, plan, leg, Stop(kind, reason, detail))
    return RunEnd.FAILED


def _await_approval(run: Run, builder: ChangeBuilder, plan: Plan, leg: Leg, versions: list[Step]) -> RunEnd:
    if (consent := approval.pending(plan)) is None:
        due = approval.ask(builder, plan, leg, versions)
    else:
        due = consent.asked.data["due"] and datetime.fromisoformat(consent.asked.data["due"])
    if due and due <= builder.now:
        run.note("limit", limit="due")
        approval.lapse(builder, plan, "expired", "Nobody has approved it in time, so it was not sent.")
        return RunEnd.LIMIT_REACHED
    if due:
        builder.queue(run.step, run.trigger, due=due, counts={"deadline": 1})
    return run.reached(builder)


async def run_effect(run: Run, effect: Effect) -> None:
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
        move = next_move.next_move(leg, plan.operation(leg), plan.connection(leg)[1], builder.now)
        if isinstance(move, Stop):
            if move.limit:
                run.note("limit", limit=move.limit)
            stop(builder, plan, leg, move)
            return RunEnd.FAILED
        if isinstance(move, Pause) or run.stopping:
            return run.wait(builder, move.until if isinstance(move, Pause) else None)
        if not isinstance(move, Read) and "doubted" in run.row.counts:
            stop(builder, plan, leg, Stop(ItemKind.UNKNOWN, "restored", _DOUBTED))
            return RunEnd.FAILED
        if not isinstance(move, Read) and not approval.cleared(plan, leg, versions, builder.now):
            return _await_approval(run, builder, plan, leg, versions)
        if paused and not isinstance(move, Read):
            run.note("paused", detail="Effects are paused after a restore.")
            return run.wait(builder, due=restore_state.PARKED)
        # Committed before the call: a worker that dies after sending must leave proof that it may have sent.
        upcoming.append(move if isinstance(move, Read) else start(builder, plan, leg))
        return None

    try:
        while not await run.commit(advance):
            if isinstance(upcoming[0], Event):
                await _send(run, upcoming[0])
            elif await _read(run, upcoming[0]):
                return
        if paused and not restore_state.paused(await run.context.moves()):
            await run.context.store.wake_released()  # the release came too early to see this action
    except KeyHeld as held:
        first = held.case

        def refuse(builder: ChangeBuilder) -> RunEnd:
            duplicate(builder, _plan(run, builder), first)
            return RunEnd.FAILED

        await run.commit(refuse)


async def _attempt(run: Run, plan: Plan, started: Event) -> Receipt:
    data = started.data
    files = {
        file["sha256"]: await run.context.store.file(file["sha256"]) for file in data["request"].get("attachments", [])
    }
    if None in files.values():
        return Receipt("rejected", "An attachment is not in the store.")
    found = {sha256: content for sha256, content in files.items() if content is not None}
    delivery = Delivery(
        request=data["request"],
        form=calls.form_of(data["request"]),
        correlation=started.correlation,
        key=data["key"],
        keyed=data["repeat"] == "keyed",
        files=found,
    )
    return await outside_call.call(run, *plan.reach(data), delivery, started)


async def _send(run: Run, started: Event) -> None:
    plan = _plan(run)
    leg = plan.action.leg(started.data["part"], started.data["undo"])
    receipt, flaw = await _attempt(run, plan, started), None
    if (exists := plan.operation(leg).exists) and receipt.result and receipt.outcome in ("rejected", "ambiguous"):
        try:
            if exists.holds({**plan.scope(leg), "result": receipt.result}):
                receipt = replace(receipt, outcome="exists", detail=f"It exists already: {receipt.detail}")
        except ExpressionError as error:
            flaw = error if receipt.outcome == "rejected" else None  # an error page need not have the usual fields

    def record(builder: ChangeBuilder) -> None:
        answer(builder, _plan(run, builder), started, receipt.outcome, receipt.detail, receipt.result, receipt.wait)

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


async def _look(run: Run, plan: Plan, leg: Leg) -> tuple[ReadBack, str, Data | None, Data | None]:
    """One read-back: its verdict, a sentence about it, the request and the result."""
    verify = plan.operation(leg).verify
    assert verify
    scope = plan.scope(leg)
    try:
        via, connection = run.settings.connection(verify.call.form, verify.call.via)
        request = calls.build(verify.call, connection, scope, "", run.context.clock.now())
    except (ExpressionError, VorgangError) as error:
        return ReadBack.UNREADABLE, f"The target cannot be read: {error}", None, None
    receipt = await outside_call.call(
        run,
        via,
        connection,
        Delivery(request=request, form=calls.form_of(request), correlation=run.trigger.correlation, verifies=True),
    )
    if not outside_call.informative(receipt):
        return ReadBack.UNREADABLE, f"The target could not be read: {receipt.detail}", request, receipt.result
    said = f"{calls.summary(request)} answered {shorten(receipt.detail, 400)}"
    try:
        if verify.expect.holds({**scope, "result": receipt.result, "verified": receipt.result}):
            return ReadBack.CONFIRMED, said, request, receipt.result
    except ExpressionError as error:
        if receipt.outcome == "accepted":  # "not found" needs no fields to be an answer
            return ReadBack.UNREADABLE, f"The read-back cannot be judged: {error}", request, receipt.result
    return ReadBack.CONTRADICTED, f"The read-back does not show it: {said}", request, receipt.result


async def _read(run: Run, read: Read) -> bool:
    """True if the run has ended, to look again later."""
    plan = _plan(run)
    leg = plan.current()
    assert leg
    verdict, detail, request, seen = await _look(run, plan, leg)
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
        if verdict != ReadBack.CONFIRMED and request:
            run.note("limit", limit="within")
        check(builder, plan, leg, verdict, detail, request, seen)
        return None

    return bool(await run.commit(settle))
