"""One model call: reserved before, capped during, and booked after, however it ends."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeVar

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Counts
from vorgang.core.errors import storable
from vorgang.core.event import new_id
from vorgang.core.exact_json import Data
from vorgang.core.jitter import spread
from vorgang.core.ledger import Cap, ModelCall, Reservation, Usage, answer_room, cost_of, fingerprint, worst_case
from vorgang.core.outcomes import Choice, ModelOutcome
from vorgang.core.quantities import spell_duration
from vorgang.core.settings import ANSWER_TOKENS, Limits, ModelSettings
from vorgang.engine import telemetry, waiting_out
from vorgang.engine.run import Ending, Run, Stopping
from vorgang.ports import LeaseLost, ModelError, Reply, Request

T = TypeVar("T")
MAX_OUTAGES = 3
MAX_WAIT = 3600  # seconds; a provider that asks for longer, or throttles a run for longer, is down
MAX_PAUSE = 300  # seconds between throttled tries, unless the provider asks for more
# The provider did no work, so nothing is booked.
_NO_WORK = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.REJECTED, ModelOutcome.TOO_LONG)
# A later try may succeed.
_PASSING = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.ERROR, ModelOutcome.UNFINISHED)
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


async def _try_to_reserve(planned: "Planned", limits: Limits) -> Cap | None:
    """Books the call at its worst case, or returns the cap that is in its way."""
    run, call = planned.run, planned.call
    # A person who says "retry", or corrects a value, allows a new round of calls on the same input.
    decisions = [e for e in run.case.events if e.type == engine_events.DECIDED and e.correlation == call.correlation]
    anew = [*(event for event in decisions if event.data["decision"] == Choice.RETRY), *run.case.corrections]
    since = max((event.version for event in anew), default=0)
    obstacle = await run.context.reserve(Reservation(call, run.lease, limits, since))
    if isinstance(obstacle, LeaseLost):
        raise obstacle
    return obstacle


def refuse_oversize(run: Run, size: int) -> None:
    """Raises ModelError if a prompt of this many bytes is over `input_bytes`."""
    if size > run.limits.input_bytes:
        cause = f"The prompt has {size} bytes or more, and input_bytes is {run.limits.input_bytes}."
        raise ModelError(ModelOutcome.TOO_LONG, cause, limit="input_bytes")


def request_for(run: Run, name: str, messages: Sequence[Data], schema: Data) -> Request:
    """Returns a question for the model `name`, within the run's limits. The last message holds the case."""
    tokens, answer_bytes = answer_room(run.settings.models.get(name) or ModelSettings(), run.limits)
    return Request(
        step=run.step.name,
        messages=messages,
        schema=schema,
        output_tokens=tokens,
        answer_bytes=answer_bytes,
        may_shrink=run.limits.output_tokens is None,
        case_at=len(messages) - 1,
    )


def why_cut_off(reply: Reply) -> str:
    """Says why an answer has ended as "truncated"."""
    limit = f"the limit of {reply.output_tokens} output_tokens"
    is_empty = not (reply.text.strip() or reply.calls)
    if reply.thought or is_empty or ("<think>" in reply.text and "</think>" not in reply.text):
        return (
            f"The model has used up {limit} on thinking, before its answer was whole. "
            'Raise output_tokens, or lower the model\'s "effort".'
        )
    return f"The answer was cut off at {limit}."


@dataclass(frozen=True)
class Planned:
    """A call that is yet to be made, at its worst case."""

    run: Run
    request: Request
    call: ModelCall
    worst: Usage


def plan(run: Run, name: str, request: Request, repair: int) -> Planned:
    settings, now = run.settings.models[name], run.context.clock.now()
    calls = [
        [one["tool_calls"], "turn" in one and one["turn"].content] for one in request.messages if "tool_calls" in one
    ]
    extras = exact_json.dumps([request.schema, request.tools or request.closed_tools, calls])
    # No tokeniser makes more tokens than there are bytes.
    tokens = request.size + len(extras.encode()) + 16 * len(request.messages)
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
        cost=cost_of(settings.price, worst, (run.limits.call_time or settings.call_time).total_seconds()),
    )
    return Planned(run, request, call, worst)


async def reserve(run: Run, name: str, request: Request, repair: int, limits: Limits) -> tuple[Planned, Cap | None]:
    """Books a call at its worst case, unless it also returns a cap that is in the way.

    A default limit of output tokens is lowered until the call fits the caps.
    """
    while cap := await _try_to_reserve(planned := plan(run, name, request, repair), limits):
        if not (cap[0].startswith("cost_") and request.may_shrink and request.output_tokens > ANSWER_TOKENS):
            break
        request = replace(request, output_tokens=max(ANSWER_TOKENS, request.output_tokens // 2))
    return planned, cap


@dataclass(frozen=True)
class Made:
    """A call that has been made. Its answer is not judged yet."""

    request: Request
    settings: ModelSettings
    call: ModelCall
    result: Reply | ModelError


async def make(planned: Planned) -> Made:
    """Makes a reserved call. It is left to the caller to book it, unless this raises."""
    run, request, call = planned.run, planned.request, planned.call
    settings = run.settings.models[call.model]
    allowed, began = run.limits.call_time or settings.call_time, time.monotonic()

    def ended(outcome: ModelOutcome, usage: Usage | None = None, model: str | None = None) -> ModelCall:
        seconds = time.monotonic() - began
        if usage is None and outcome in _NO_WORK:
            usage = Usage()
        # Where the provider has not said what was used, the worst case stays booked.
        cost = cost_of(settings.price, usage or planned.worst, seconds)
        return replace(
            call,
            outcome=outcome,
            seconds=seconds,
            usage=usage or Usage(),
            estimated=not usage,
            cost=cost,
            answered_by=model,
        )

    try:
        with telemetry.model_call(run, call, settings, request) as span:
            async with asyncio.timeout(allowed.total_seconds()):
                reply = await run.unless_stopped(run.context.model(call.model, settings).ask(request))
            span.answered(reply)
    except TimeoutError:
        late = ModelError(ModelOutcome.TIMEOUT, f"The model did not answer within {spell_duration(allowed)}.")
        return Made(request, settings, ended(late.outcome), late)
    except ModelError as error:
        return Made(request, settings, ended(error.outcome, error.usage, error.model), error)
    except BaseException as error:
        await _book(run, ended(ModelOutcome.CANCELLED if isinstance(error, Stopping) else ModelOutcome.ERROR))
        raise
    if reply.end == "truncated":
        reply = replace(reply, output_tokens=reply.output_tokens or request.output_tokens)
    return Made(request, settings, ended(ModelOutcome.UNUSED, reply.usage, reply.model), reply)


async def _book(run: Run, call: ModelCall, text: str | None = None) -> None:
    await run.context.book(call)
    run.note(
        "model",
        id=call.id,
        model=call.model,
        outcome=call.outcome,
        seconds=round(call.seconds, 3),
        bytes=len((text or "").encode()),
        answer=text,
        settings=fingerprint(run.settings, call.model, run.limits),
    )


async def ask(
    run: Run,
    name: str,
    request: Request,
    repair: int,
    judge: Callable[[Reply], tuple[ModelOutcome, T]],
    making: Callable[[Planned], Awaitable[Made]] = make,
) -> tuple[T, ModelCall]:
    """Asks the model `name` once, and returns what `judge` makes of the reply, and the booked call.

    `judge` also names the outcome for the ledger. Raises ModelError or CapReached.
    """
    if name not in run.settings.models:
        raise ModelError(ModelOutcome.REJECTED, f'vorgang.yaml has no model "{name}".')
    settings = run.settings.models[name]
    refuse_oversize(run, request.size)
    await run.unless_stopped(run.context.model(name, settings).prepare())
    async with run.context.slots(name, settings):
        planned, cap = await reserve(run, name, request, repair, run.limits)
        if cap:
            run.note("limit", limit=cap[0], detail=cap[1])
            raise CapReached(*cap)
        made = await making(planned)
    return await conclude(run, made, judge)


async def conclude(run: Run, made: Made, judge: Callable[[Reply], tuple[ModelOutcome, T]]) -> tuple[T, ModelCall]:
    """Judges and books a call that was made for this run. It returns and raises as `ask` does."""
    call, reply = made.call, made.result
    outcome, text = ModelOutcome.ERROR, None
    try:
        if isinstance(reply, ModelError):
            raise reply
        waiting_out.answered(run, call.model)
        for remark in reply.remarks:
            run.note("provider", detail=remark)
        text = storable(reply.text + "".join(map(" ".join, reply.calls)))
        if (length := len(text.encode())) > made.request.answer_bytes:
            cause = f"The answer has {length} bytes, and answer_bytes is {made.request.answer_bytes}."
            raise ModelError(ModelOutcome.TOO_LARGE, cause)
        outcome, verdict = judge(reply)
    except ModelError as error:
        outcome = error.outcome
        if outcome in NO_ANSWER:
            waiting_out.unanswered(run, call.model, error.wait)
        elif outcome is not ModelOutcome.THROTTLED:
            waiting_out.answered(run, call.model)
        raise
    finally:
        call = replace(call, outcome=outcome)
        await _book(run, call, text)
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
        wait = spread(2**outages, run.case.id, run.step.name, outages) if error.wait is None else error.wait
        counts = Counts(outages=outages + 1)
        hopeless = error.outcome not in _PASSING or outages >= MAX_OUTAGES
    if hopeless or wait > MAX_WAIT:
        return None
    return lambda builder: run.wait(builder, builder.now + timedelta(seconds=wait), {**counts, "repairs": repair})
