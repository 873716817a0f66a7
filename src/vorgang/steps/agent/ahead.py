"""Lets independent agents on one event ask their models at the same time.

Runs still go one after another. But while the first waits for its model, it also asks the first question of those that
follow. Each takes that answer only if it arrives at the very same question, so a case's history is the same either way.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from vorgang.core import engine_events, gates
from vorgang.core.settings import ANSWER_TOKENS, Limits
from vorgang.core.steps import Agent, Process
from vorgang.core.template_scope import joined
from vorgang.engine import model_call
from vorgang.engine.model_call import Made, Planned
from vorgang.engine.run import Run
from vorgang.ports import Reply, Request

MAX_KEPT = 1000  # answers that wait for their runs. Only those that another worker has taken stay for long
_BESIDE_ANSWERS = (
    *(engine_events.AGENT_FAILED, engine_events.LIMIT_REACHED, engine_events.STEP_FAILED),
    *(engine_events.TOOL_READ, engine_events.PROPOSED),
)
FirstQuestion = Callable[[Run], Awaitable[Request | None]]


def _at_once_after(agent: Agent, process: Process) -> frozenset[str] | None:
    """Returns the types that can be written from an agent's turn until the next agent's.

    None if the case can be closed or handed over by then.
    """
    if (key := (_at_once_after, agent.name)) not in process.prepared:
        written = [*agent.outputs, *_BESIDE_ANSWERS]
        ends = False
        for name in written:  # the list grows as it is walked
            ends |= process.type(name).final
            for step in (step for step in process.listeners(name) if step.rank < agent.rank):
                ends |= bool(step.gives_back)
                written += {*step.outputs, engine_events.TASK_OPENED} - {*written}
        process.prepared[key] = None if ends else frozenset(written)
    found: frozenset[str] | None = process.prepared[key]
    return found


def followers(run: Run) -> Iterator[Run]:
    """Yields the runs of agents that come right after this one, on its event, and can read nothing of those before."""
    # Only a worker that goes on with the case itself could use their answers.
    if len(run.case.work) < 2 or not run.may_prelease or run.row.counts:
        return
    now, before, written = run.context.clock.now(), run.step, set[str]()
    waiting = (row for row in run.case.work if row.id not in (run.id, run.lease.id) and row.due <= now)
    for row in sorted(waiting, key=lambda row: (row.rank, row.version, row.step, row.id)):
        assert isinstance(before, Agent)
        if (row.version, row.definition) != (run.row.version, run.row.definition) or row.counts:
            return
        later, more = run.preview(row), _at_once_after(before, run.process)
        if more is None or not isinstance(agent := later.step, Agent):
            return
        written |= more
        if not joined(agent, run.process, run.case, later.trigger) or (
            agent.when and not agent.when.holds(later.scope())
        ):
            continue
        is_merged = agent.merges and sum(other.step == row.step for other in run.case.work) > 1
        if is_merged or gates.unpassed(agent, run.process, run.newest, run.case, later.trigger):
            return
        if agent.tools or not agent.reads or not written.isdisjoint(agent.reads):
            return
        yield later
        before = agent


def _less_repairs_of(earlier: list[Planned], limits: Limits) -> Limits:
    """Returns the limits less all that the earlier runs may still need. They come first, as they would in sequence."""
    calls, cost = 0, Decimal(0)
    for planned in earlier:
        run, request = planned.run, planned.request
        more = run.limits.repairs + (run.limits.tool_rounds if request.tools else 0)
        least = replace(request, output_tokens=ANSWER_TOKENS) if request.may_shrink else request
        calls, cost = calls + more, cost + more * (model_call.plan(run, planned.call.model, least, 0).call.cost or 0)
    every = [limits, *(planned.run.limits for planned in earlier)]
    return replace(
        limits,
        model_calls_per_input=min(one.model_calls_per_input for one in every) - calls,
        model_calls_per_day=limits.model_calls_per_day - calls,
        cost_per_case=min(one.cost_per_case for one in every) - cost,
        cost_per_day=limits.cost_per_day - cost,
    )


def _kept(run: Run) -> dict[str, Made]:
    kept: dict[str, Made] = run.context.kept.setdefault(Made, {})
    return kept


async def _ask_ahead(planned: Planned, slots: asyncio.Semaphore) -> None:
    try:
        made = await model_call.make(planned)
    finally:
        slots.release()
    await planned.run.context.book(made.call)
    kept = _kept(planned.run)
    kept[planned.run.id] = made
    if len(kept) > MAX_KEPT:
        del kept[next(iter(kept))]


async def _ask_for_followers(first: Planned, question_of: FirstQuestion) -> None:
    """Asks for each follower, up to the first for which there is no free slot or no room under the caps."""
    planned, asking = [first], []
    try:
        for run in followers(first.run):
            context, name = run.context, run.step.lane
            settings = run.settings.models[name]
            slots = context.slots(name, settings)
            # An embedded model may have yet to load, and would only share the same cores.
            if run.id in _kept(run) or settings.provider == "local" or context.outages.is_down(name) or slots.locked():
                break
            if (request := await question_of(run)) is None or slots.locked():
                break
            await slots.acquire()
            try:
                own, cap = await model_call.reserve(run, name, request, 0, _less_repairs_of(planned, run.limits))
            except BaseException:
                slots.release()
                raise
            if cap:
                slots.release()
                break
            planned.append(own)
            asking.append(asyncio.create_task(_ask_ahead(own, slots)))
    finally:
        await asyncio.gather(*asking, return_exceptions=True)


async def make_with_followers(question_of: FirstQuestion, planned: Planned) -> Made:
    """Makes a run's first call, and meanwhile those of its followers. Returns when all have ended."""
    if len(planned.run.case.work) < 2:
        return await model_call.make(planned)

    async def others() -> None:
        with suppress(Exception):  # a follower's own run meets the same fault, and reports it
            await _ask_for_followers(planned, question_of)

    made, _ = await asyncio.gather(model_call.make(planned), others(), return_exceptions=True)
    if isinstance(made, BaseException):
        raise made
    return made


def answer_to(run: Run, model: str, request: Request) -> Made | None:
    """Returns the call that was made ahead for this run, if it has asked the same model the same question."""
    made = _kept(run).pop(run.id, None)
    if made is None:
        return None
    is_same_model = made.call.model == model and made.settings == run.settings.models.get(model)
    # It may have had less room for its answer than it would get now. That matters only if it has run out of it.
    if isinstance(made.result, Reply) and made.result.end != "truncated":
        request = replace(request, output_tokens=made.request.output_tokens)
    return made if is_same_model and made.request == request else None
