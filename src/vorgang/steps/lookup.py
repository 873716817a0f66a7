"""A lookup: reads from the outside with no model, and writes what it has found."""

from datetime import timedelta
from typing import Any

from vorgang.connections import calls
from vorgang.core import degraded, engine_events, lanes
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, worded
from vorgang.core.jitter import spread
from vorgang.core.notes import Notes
from vorgang.core.outcomes import CallOutcome
from vorgang.core.settings import Connection
from vorgang.core.steps import Lookup, Mode, Step
from vorgang.core.templates import EmptyValue, ExpressionError, Scope, UnreadableReply, render, result_in_scope
from vorgang.engine import outside_call, waiting_out
from vorgang.engine.run import Ending, Run
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.ports import Delivery, Receipt
from vorgang.steps import header
from vorgang.steps.calls import CALL
from vorgang.steps.calls import read as read_call
from vorgang.steps.display import Description, Starter, condition_text
from vorgang.steps.header import Types

_MODE = {"name": Key("line", Message("Name"), read=Node.name), "notice": Key("text", Message("Notice"), read=Node.text)}
KEYS = {
    "call": CALL,
    "accept": Key("condition", Message("Counts only if")),
    "writes": header.RESULT,
    "otherwise": Key("type", Message("If nothing is found, it writes")),
    "degraded": Key("block", Message("Degraded mode"), keys=_MODE),
}
REASONS = ("nothing", "not_accepted", "down")
STARTER = Starter("kind: lookup\ncall: {{path: /}}\nwrites: {first}", Message("Say here what is looked up."))
# With `otherwise` the read is optional, and a customer should not wait long for it.
OPTIONAL_ATTEMPTS, OPTIONAL_WAIT = 3, 30
MAX_WAIT = 3600


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    event_types = [types[header.one_written(keys[key], types)] for key in ("writes", "otherwise") if key in keys]
    header.refuse_strangers(keys.get("with"), event_types)
    mode = None
    if "degraded" in keys:
        if "otherwise" not in keys:
            raise keys["degraded"].error(
                worded('A degraded lookup needs "otherwise": the event to write when it is down.')
            )
        named = keys["degraded"].read(_MODE, ["name"])
        mode = Mode(name=named["name"], notice=named.get("notice"))
    step = Lookup(
        **shared,
        writes=tuple(event_type.name for event_type in event_types),
        call=read_call(keys["call"], reading=True),
        accept=header.condition(keys.get("accept")),
        otherwise=event_types[1].name if len(event_types) > 1 else None,
        degraded=mode,
    )
    header.refuse_misfit(step.fills_for(event_types[0]), event_types[0], keys.get("with", keys["writes"]), whole=True)
    for event_type in event_types[1:]:
        for reason in REASONS:
            told = {"reason": reason} if "reason" in event_type.fields else {}
            header.refuse_misfit(
                {**told, **step.fills_otherwise(event_type)}, event_type, keys["otherwise"], whole=True
            )
    return step


async def run_lookup(run: Run, lookup: Lookup) -> None:
    """Makes one attempt. With no usable reply, the run goes back to the queue while attempts or patience are left."""
    via, connection = run.settings.connection(lookup.call.form, lookup.call.via)
    try:
        request = calls.build(lookup.call, connection, run.scope(), "", run.context.clock.now())
        if None in request.get("arguments", {}).values() and lookup.otherwise:
            raise EmptyValue("An argument is empty.")
    except EmptyValue as error:
        if not lookup.otherwise:
            raise
        await _end_without_result(run, lookup, via, "nothing", str(error))
        return
    lane = lanes.of_connection(via)
    patient = not lookup.otherwise and waiting_out.is_patient(run, engine_events.STEP_FAILED, lane)
    if put_back := outside_call.in_its_lane(run, via) or (waiting_out.before_call(run, lane) if patient else None):
        await run.commit(put_back)
        return
    delivery = Delivery(request=request, form=lookup.call.form, correlation=run.trigger.correlation)
    async with outside_call.slot(run):
        receipt = await outside_call.call(run, via, connection, delivery)
    said = f"{calls.summary(request)}: {receipt.detail}"
    if outside_call.informative(receipt):
        try:
            data = _found(run, lookup, receipt)
        except UnreadableReply as error:
            said = f"{error}. {said}"
        else:
            if data is None:
                await _end_without_result(run, lookup, via, "not_accepted", said)
            else:
                notes = Notes(via=via, lookup="found", request=request)
                await run.commit(lambda builder: run.write(builder, lookup.writes[0], data, notes=notes))
            return
    if later := _try_later(run, lookup, connection, receipt, lane if patient else None):
        await run.commit(later)
    else:
        await _end_without_result(run, lookup, via, "down", said)


def _try_later(run: Run, lookup: Lookup, connection: Connection, receipt: Receipt, lane: str | None) -> Ending | None:
    """Returns an ending that puts the run back for another attempt, or None. With a `lane`, it waits out an outage."""
    attempt = run.row.counts.get("attempts", 0) + 1
    attempts = min(OPTIONAL_ATTEMPTS, connection.attempts) if lookup.otherwise else connection.attempts
    wait = max(spread(min(2 ** (attempt - 1), MAX_WAIT), run.case.id, lookup.name, attempt), receipt.wait or 0)
    unanswered = outside_call.is_unanswered(receipt)
    if lane and unanswered and (held := waiting_out.after_failure(run, lane, last_try=attempt >= attempts)):
        return held
    if attempt >= attempts:
        run.note("limit", limit="attempts")
        return None
    if receipt.outcome == CallOutcome.REJECTED or wait > (OPTIONAL_WAIT if lookup.otherwise else MAX_WAIT):
        return None
    return lambda builder: run.wait(builder, builder.now + timedelta(seconds=wait), {"attempts": attempt})


def _found(run: Run, lookup: Lookup, receipt: Receipt) -> Data | None:
    """Returns the data of the lookup's event, or None if the reply is not accepted."""
    scope = {**run.scope(), "result": result_in_scope(receipt.result)}
    if not _accepted(lookup, receipt, scope):
        return None
    event_type = run.process.types[lookup.writes[0]]
    return event_type.fit(render(lookup.fills_for(event_type), scope))


def _accepted(lookup: Lookup, receipt: Receipt, scope: Scope) -> bool:
    found = receipt.outcome == CallOutcome.ACCEPTED
    if lookup.accept is None:
        return found
    # A "not found" passes only if the condition asks about the status: `result.json.x != 1` must not let it in.
    if not found and ("result", "status") not in lookup.accept.uses:
        return False
    try:
        return lookup.accept.holds(scope)
    except ExpressionError:
        if found:
            raise
        return False


async def _end_without_result(run: Run, lookup: Lookup, via: str, reason: str, detail: str) -> None:
    """Writes the `otherwise` event, or fails if there is none. `reason` is one of `REASONS`."""
    run.note("otherwise", reason=reason)
    if lookup.otherwise is None:
        cause = "unavailable" if reason == "down" else reason
        await run.commit(lambda builder: run.fail(builder, engine_events.STEP_FAILED, cause, detail))
        return
    event_type = run.process.types[lookup.otherwise]
    data = event_type.fit(render(lookup.fills_otherwise(event_type), run.scope()))
    if "reason" in event_type.fields:
        data = {"reason": reason} | data
    notes = Notes(via=via, lookup=reason)
    if reason == "down":
        notes["degraded"] = [degraded.mark(lookup.degraded, [via])]
        data = degraded.with_notice(lookup.degraded, event_type, data, data) if lookup.degraded else data
    await run.commit(lambda builder: run.write(builder, event_type.name, data, notes=notes))


def describe(lookup: Lookup) -> Description:
    return Description(facts={Message("Counts only if"): condition_text(lookup.accept)})
