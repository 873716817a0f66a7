"""One model call: reserved before, capped during, and booked after, however it ends."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Counts
from vorgang.core.errors import storable
from vorgang.core.event import new_id
from vorgang.core.ledger import Cap, ModelCall, Reservation, Usage, cost_of, fingerprint, worst_case
from vorgang.core.outcomes import Choice, ModelOutcome
from vorgang.core.quantities import spell_duration
from vorgang.engine import telemetry, waiting_out
from vorgang.engine.run import Ending, Run, Stopping
from vorgang.ports import LeaseLost, ModelError, Reply, Request

T = TypeVar("T")
MAX_OUTAGES = 3
MAX_WAIT = 3600  # seconds; a provider that asks for longer, or throttles a run for longer, is down
MAX_PAUSE = 300  # seconds between throttled tries, unless the provider asks for more
# The provider did no work, so nothing is booked.
_UNUSED = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.REJECTED, ModelOutcome.TOO_LONG)
_PASSING = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.ERROR)  # a later try may succeed
NO_ANSWER = (
    ModelOutcome.UNREACHABLE,
    ModelOutcome.ERROR,
    ModelOutcome.TIMEOUT,
)  # as it would be if the model were down


class CapReached(Exception):
    """The call was not made, since it could break the cap named `limit`."""

    def __init__(self, limit: str, detail: str) -> None:
        super().__init__(detail)
        self.limit = limit


async def _reserve(run: Run, call: ModelCall) -> Cap | None:
    # A person who says "retry", or corrects a value, allows a new round of calls on the same input.
    decisions = [e for e in run.case.events if e.type == engine_events.DECIDED and e.correlation == call.correlation]
    anew = [*(event for event in decisions if event.data["decision"] == Choice.RETRY), *run.case.corrections]
    since = max((event.version for event in anew), default=0)
    obstacle = await run.context.reserve(Reservation(call, run.lease, run.limits, since))
    if isinstance(obstacle, LeaseLost):
        raise obstacle
    return obstacle


def refuse_oversize(run: Run, size: int) -> None:
    """Raises ModelError if a prompt of this many bytes is over `input_bytes`."""
    if size > run.limits.input_bytes:
        cause = f"The prompt has {size} bytes or more, and input_bytes is {run.limits.input_bytes}."
        raise ModelError(ModelOutcome.TOO_LONG, cause, limit="input_bytes")


async def ask(
    run: Run, name: str, request: Request, repair: int, judge: Callable[[Reply], tuple[ModelOutcome, T]]
) -> tuple[T, ModelCall]:
    """Asks the model `name` once, and returns what `judge` makes of the reply, and the booked call.

    `judge` also names the outcome for the ledger. Raises ModelError or CapReached.
    """
    if name not in run.settings.models:
        raise ModelError(ModelOutcome.REJECTED, f'vorgang.yaml has no model "{name}".')
    settings, context = run.settings.models[name], run.context
    size = sum(len(message["content"].encode()) for message in request.messages)
    extras = exact_json.dumps(
        [request.schema, request.tools, [message.get("tool_calls") for message in request.messages]]
    )
    refuse_oversize(run, size)
    model = context.model(name, settings)
    await run.unless_stopped(model.prepare())

    allowed = run.limits.call_time or settings.call_time
    now = context.clock.now()
    # No tokeniser makes more tokens than there are bytes.
    tokens = size + len(extras.encode()) + 16 * len(request.messages)
    tokens += settings.image_tokens * len(request.images)
    worst = worst_case(settings.price, tokens, request.output_tokens)
    call = ModelCall(
        id=new_id(),
        case=run.case.id,
        run=run.id,
        step=run.step.name,
        definition=run.process.id,
        correlation=run.trigger.correlation,
        model=name,
        repair=repair,
        version=run.case.version,
        started=now,
        day=run.settings.day_of(now),
        cost=cost_of(settings.price, worst, allowed.total_seconds()),
    )
    if cap := await _reserve(run, call):
        run.note("limit", limit=cap[0], detail=cap[1])
        raise CapReached(*cap)

    began = time.monotonic()
    outcome, usage, text = ModelOutcome.ERROR, None, None
    try:
        try:
            with telemetry.model_call(run, call, settings, request) as span:
                async with asyncio.timeout(allowed.total_seconds()):
                    reply = await run.unless_stopped(model.ask(request))
                span.answered(reply)
        except TimeoutError:
            cause = f"The model did not answer within {spell_duration(allowed)}."
            raise ModelError(ModelOutcome.TIMEOUT, cause) from None
        waiting_out.answered(run, name)
        for remark in reply.remarks:
            run.note("provider", detail=remark)
        usage = reply.usage
        text = storable(reply.text + "".join(map(" ".join, reply.calls)))
        if (length := len(text.encode())) > request.answer_bytes:
            cause = f"The answer has {length} bytes, and answer_bytes is {request.answer_bytes}."
            raise ModelError(ModelOutcome.TOO_LARGE, cause)
        outcome, verdict = judge(reply)
    except ModelError as error:
        outcome = error.outcome
        usage = usage or error.usage
        if usage is None and outcome in _UNUSED:
            usage = Usage()
        if outcome in NO_ANSWER:
            waiting_out.unanswered(run, name, error.wait)
        elif outcome is not ModelOutcome.THROTTLED:
            waiting_out.answered(run, name)
        raise
    except Stopping:
        outcome = ModelOutcome.CANCELLED
        raise
    finally:
        seconds = time.monotonic() - began
        # Where the provider has not said what was used, the worst case stays booked.
        cost = cost_of(settings.price, usage or worst, seconds)
        call = replace(call, outcome=outcome, seconds=seconds, usage=usage or Usage(), estimated=not usage, cost=cost)
        await context.book(call)
        run.note(
            "model",
            id=call.id,
            model=name,
            outcome=outcome,
            seconds=round(seconds, 3),
            bytes=len((text or "").encode()),
            answer=text,
            settings=fingerprint(run.settings, name, run.limits),
        )
    return verdict, call


def try_later(run: Run, error: ModelError, repair: int, *, patient: bool = True) -> Ending | None:
    """Returns an ending that puts the run back for later, or None if the outage is not likely to pass.

    A run that has a fallback is not `patient`, and counts throttling as an outage.
    """
    run.note("no_answer", outcome=error.outcome, detail=str(error))
    if error.limit:
        run.note("limit", limit=error.limit)
    if error.outcome is ModelOutcome.THROTTLED and patient:
        tries, waited = run.row.counts.get("throttled", 0), run.row.counts.get("waited", 0)
        # Spread out, or a batch that was turned away together would come back together.
        wait = max(error.wait or 0, min(2**tries, MAX_PAUSE) * random.uniform(1, 1.25))
        counts = Counts(throttled=tries + 1, waited=waited + round(wait))
        hopeless = waited >= MAX_WAIT
    else:
        outages = run.row.counts.get("outages", 0)
        wait = 2**outages if error.wait is None else error.wait
        counts = Counts(outages=outages + 1)
        hopeless = error.outcome not in _PASSING or outages >= MAX_OUTAGES
    if hopeless or wait > MAX_WAIT:
        return None
    return lambda builder: run.wait(builder, builder.now + timedelta(seconds=wait), {**counts, "repairs": repair})
