"""One call to the outside, for an effect or a read: bounded in time, and noted in the trajectory."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate_to_datetime

from vorgang.core import lanes
from vorgang.core.errors import VorgangError, storable
from vorgang.core.event import Event, files_in
from vorgang.core.outcomes import CallOutcome
from vorgang.core.settings import Connection
from vorgang.engine import links, telemetry, waiting_out
from vorgang.engine.run import Ending, Run
from vorgang.ports import Delivery, Receipt


def slot(run: Run) -> AbstractAsyncContextManager[None]:
    """Returns a slot of the connection in whose lane the run is. An effect or a lookup holds it while it runs.

    It is taken before an attempt is recorded, so that no wait for it can use up the time to send.
    """
    via = lanes.name_of(run.lease.lane)
    connection = run.settings.connections.get(via) if run.lease.lane == lanes.of_connection(via) else None
    return run.context.line(via, connection) if connection else nullcontext()


async def call(run: Run, via: str, connection: Connection, delivery: Delivery, start: Event | None = None) -> Receipt:
    """Makes one attempt through `via`, and returns its receipt. `start` is the event that announced a write."""
    send_by = datetime.fromisoformat(start.data["send_by"]) if start else None
    has_slot = run.step.calls_outside and run.lease.lane == lanes.of_connection(via)
    async with nullcontext() if has_slot else run.context.line(via, connection):
        began = time.monotonic()
        with telemetry.outside_call(run, via, delivery) as span:
            receipt = await _call(run, via, connection, span.named_in(delivery), send_by)
            span.received(receipt)
    if receipt.files:
        await run.receive(receipt.files)
    receipt = replace(receipt, detail=storable(receipt.detail))
    if is_unanswered(receipt):
        waiting_out.unanswered(run, lanes.of_connection(via), receipt.wait)
    else:
        waiting_out.answered(run, lanes.of_connection(via))
    result = receipt.result or {}
    status = result.get("status")
    run.note(
        "write" if delivery.key else "read",
        **({"start": start.version, "part": start.data["part"]} if start else {}),
        via=via,
        request=delivery.request,
        outcome=receipt.outcome,
        status=status,
        status_class=f"{status // 100}xx" if status else "none",
        bytes=result.get("bytes") or len((result.get("text") or "").encode()),
        result=result.get("text") or receipt.detail,
        seconds=round(time.monotonic() - began, 3),
    )
    return receipt


async def _with_link(run: Run, connection: Connection, mail: Delivery) -> Delivery:
    """Adds the customer's link to a mail that asks for one. Where there can be none, `check` has said so."""
    context, request = run.context, mail.request
    event_type, url = links.type_of(await context.definitions.newest()), context.settings.url_for(connection)
    if not (event_type and url):
        return mail
    token = await links.token_for(context.store, event_type, mail.correlation, parsedate_to_datetime(request["date"]))
    return replace(mail, link=url + links.path_of(event_type, token))


async def _call(run: Run, via: str, connection: Connection, delivery: Delivery, send_by: datetime | None) -> Receipt:
    try:
        target = run.context.target(via, connection)
    except VorgangError as error:
        return Receipt(CallOutcome.REJECTED, f"The connection cannot be used: {error}")
    if delivery.form != "mcp" and (named := {file["sha256"] for file in files_in(delivery.request)}):
        delivery = replace(delivery, files=await run.context.store.files_of(run.case.id, list(named)))
        # To a Python function, a file that the case does not have is only a description.
        if delivery.form != "python" and named != delivery.files.keys():
            return Receipt(CallOutcome.REJECTED, "An attachment is not in the store.")
    if delivery.form == "mail" and "link" in delivery.request:
        delivery = await _with_link(run, connection, delivery)
    # The last check before sending. Past this time, a person may be told that nothing can be under way.
    if send_by and run.context.clock.now() > send_by:
        return Receipt(CallOutcome.NOT_SENT, "The worker was held up past the send-by time, and did not send.")
    try:
        # A target keeps its own time-out, since only it knows whether anything had left by then.
        async with asyncio.timeout(connection.timeout.total_seconds() + 1):
            return await target.send(delivery)
    except Exception as error:
        return Receipt(CallOutcome.AMBIGUOUS, f"The call broke off: {type(error).__name__} {error}".strip() + ".")


def is_unanswered(receipt: Receipt) -> bool:
    """Whether the attempt has failed in a way in which all would if the target were down."""
    if receipt.outcome == CallOutcome.AMBIGUOUS:
        return receipt.result is None or (receipt.result["status"] or 0) >= 500
    return receipt.outcome in (CallOutcome.NOT_SENT, CallOutcome.THROTTLED)


def in_its_lane(run: Run, via: str) -> Ending | None:
    """Returns an ending that moves the run to this connection's lane, or None if it is there."""
    lane = lanes.of_connection(via)
    return None if run.lease.lane == lane else lambda builder: run.wait(builder, lane=lane)


def informative(receipt: Receipt) -> bool:
    """Whether a read was answered, if only with "there is no such thing". A refused login is no answer."""
    if receipt.result is None:
        return False
    return receipt.outcome == CallOutcome.ACCEPTED or receipt.result["status"] in (404, 410)
