"""Runs a lookup: a read with no model.

Reads the header of a lookup.
"""

from datetime import timedelta
from typing import Any

from vorgang.connections import calls
from vorgang.core import degraded, engine_events
from vorgang.core.i18n import Message
from vorgang.core.notes import Notes
from vorgang.core.steps import Lookup, Mode, Step
from vorgang.core.templates import EmptyValue, ExpressionError, render
from vorgang.engine import outside_call
from vorgang.engine.run import Run
from vorgang.formats.yaml import Node
from vorgang.ports import Delivery, Receipt
from vorgang.steps import header
from vorgang.steps.calls import read as read_call
from vorgang.steps.display import Description, Starter, condition_text
from vorgang.steps.header import Types

KEYS = ("call", "accept", "writes", "otherwise", "degraded")
REASONS = ("nothing", "not_accepted", "down")
STARTER = Starter("kind: lookup\ncall: {{path: /}}\nwrites: {first}", Message("Say here what is looked up."))
# With `otherwise` the read is optional, and a customer should not wait long for it.
OPTIONAL_ATTEMPTS, OPTIONAL_WAIT = 3, 30
MAX_WAIT = 3600


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    kinds = [types[header.one_written(keys[key], types)] for key in ("writes", "otherwise") if key in keys]
    header.refuse_strangers(keys.get("with"), kinds)
    mode = None
    if "degraded" in keys:
        if "otherwise" not in keys:
            raise keys["degraded"].error('A degraded lookup needs "otherwise": the event to write when it is down.')
        named = keys["degraded"].read({"name": Node.name, "notice": Node.text}, ["name"])
        mode = Mode(name=named["name"], notice=named.get("notice"))
    step = Lookup(
        **shared,
        writes=tuple(kind.name for kind in kinds),
        call=read_call(keys["call"], reading=True),
        accept=header.condition(keys.get("accept")),
        otherwise=kinds[1].name if len(kinds) > 1 else None,
        degraded=mode,
    )
    header.refuse_misfit(step.fills_for(kinds[0]), kinds[0], keys.get("with", keys["writes"]), whole=True)
    for kind in kinds[1:]:
        for reason in REASONS:
            told = {"reason": reason} if "reason" in kind.fields else {}
            header.refuse_misfit({**told, **step.fills_otherwise(kind)}, kind, keys["otherwise"], whole=True)
    return step


async def run_lookup(run: Run, lookup: Lookup) -> None:
    via, connection = run.settings.connection(lookup.call.form, lookup.call.via)
    try:
        request = calls.build(lookup.call, connection, run.scope(), "", run.context.clock.now())
        if None in request.get("arguments", {}).values() and lookup.otherwise:
            raise EmptyValue("An argument is empty.")
    except EmptyValue as error:
        if not lookup.otherwise:
            raise
        await _miss(run, lookup, via, "nothing", str(error))
        return
    receipt = await outside_call.call(
        run,
        via,
        connection,
        Delivery(request=request, form=calls.form_of(request), correlation=run.trigger.correlation),
    )
    said = f"{calls.summary(request)}: {receipt.detail}"
    if not outside_call.informative(receipt):
        attempt = run.row.counts.get("attempts", 0) + 1
        attempts = min(OPTIONAL_ATTEMPTS, connection.attempts) if lookup.otherwise else connection.attempts
        wait = max(min(2 ** (attempt - 1), MAX_WAIT), receipt.wait or 0)
        if (
            receipt.outcome != "rejected"
            and attempt < attempts
            and wait <= (OPTIONAL_WAIT if lookup.otherwise else MAX_WAIT)
        ):
            await run.commit(
                lambda builder: run.wait(builder, builder.now + timedelta(seconds=wait), {"attempts": attempt})
            )
            return
        if attempt >= attempts:
            run.note("limit", limit="attempts")
        await _miss(run, lookup, via, "down", said)
    elif _accepted(run, lookup, receipt):
        kind = run.process.types[lookup.writes[0]]
        data = kind.fit(render(lookup.fills_for(kind), {**run.scope(), "result": receipt.result}))
        notes = Notes(via=via, lookup="found", request=request)
        await run.commit(lambda builder: run.write(builder, kind.name, data, notes=notes))
    else:
        await _miss(run, lookup, via, "not_accepted", said)


def _accepted(run: Run, lookup: Lookup, receipt: Receipt) -> bool:
    found = receipt.outcome == "accepted"
    if lookup.accept is None:
        return found
    # A "not found" passes only if the condition asks about the status: `result.json.x != 1` must not let it in.
    if not found and ("result", "status") not in lookup.accept.uses:
        return False
    try:
        return lookup.accept.holds({**run.scope(), "result": receipt.result})
    except ExpressionError:
        if found:
            raise
        return False


async def _miss(run: Run, lookup: Lookup, via: str, reason: str, detail: str) -> None:
    run.note("otherwise", reason=reason)
    if lookup.otherwise is None:
        cause = "unavailable" if reason == "down" else reason
        await run.commit(lambda builder: run.fail(builder, engine_events.STEP_FAILED, cause, detail))
        return
    kind = run.process.types[lookup.otherwise]
    data = kind.fit(render(lookup.fills_otherwise(kind), run.scope()))
    data = ({"reason": reason} if "reason" in kind.fields else {}) | data
    notes = Notes(via=via, lookup=reason)
    if reason == "down":
        notes["degraded"] = [degraded.mark(lookup.degraded, [via])]
        data = degraded.with_notice(lookup.degraded, kind, data, data) if lookup.degraded else data
    await run.commit(lambda builder: run.write(builder, kind.name, data, notes=notes))


def describe(lookup: Lookup) -> Description:
    return Description(facts={Message("Counts only if"): condition_text(lookup.accept)})
