"""Takes one claimed row to its outcome."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from vorgang.core import engine_events, gates
from vorgang.core.case import Case, Work
from vorgang.core.change import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.steps import Agent, Effect, Lookup, Person, Process, Reviewer, Rule, Timer
from vorgang.core.template_scope import joined
from vorgang.core.templates import ExpressionError
from vorgang.engine import telemetry
from vorgang.engine.context import Context
from vorgang.engine.run import Run, Stopping
from vorgang.ports import LeaseLost, StoreError
from vorgang.steps.agent.run import run_agent
from vorgang.steps.effect import run as effect_run
from vorgang.steps.lookup import run_lookup
from vorgang.steps.person import hand_over, run_person
from vorgang.steps.reviewer import held, run_reviewer
from vorgang.steps.rule import run_rule
from vorgang.steps.timer import run_timer

MAX_TAKEOVERS = 3  # a run that kills its worker must not kill every worker in turn
UNWANTED = "its when or joins does not hold"
log = logging.getLogger("vorgang")
Perform = Callable[[Run], Awaitable[None]]


async def _process_for(context: Context, row: Work, newest: Process) -> Process:
    """A chain keeps the routing that it began with. Within that, it takes the newest wording."""
    if newest.id == row.definition:
        return newest
    own = await context.definitions.get(row.definition)
    return newest if newest.routing == own.routing else own


def _wanted(run: Run) -> bool:
    return joined(run.step, run.case, run.trigger) and (not run.step.when or run.step.when.holds(run.scope()))


async def _choose(context: Context, lease: Work, case: Case, stop: asyncio.Event) -> Run:
    """An agent reads the whole case anyway, and a timer starts again. So both take their latest waiting trigger."""
    newest = await context.definitions.newest()
    run = Run(context, lease, lease, case, await _process_for(context, lease, newest), newest, stop)
    later = [row for row in case.work if row.step == lease.step and row.version > lease.version]
    merges = later and (isinstance(run.step, Timer) or (isinstance(run.step, Agent) and not case.takeover))
    for row in sorted(later, key=lambda row: -row.version) if merges else []:
        other = Run(context, lease, row, case, await _process_for(context, row, newest), newest, stop)
        try:
            if other.step.kind == run.step.kind and _wanted(other):
                return other
        except ExpressionError:
            return other
    return run


async def execute(
    context: Context,
    lease: Work,
    case: Case,
    stop: asyncio.Event,
    perform: Perform | None = None,
    may_prelease: bool = False,
) -> Run:
    """`perform` takes the place of `run_by_kind`, once conditions, caps and gates have let the run through.

    With `may_prelease`, the caller must execute the run's `onward` row too, if it has one.
    """
    run = await _choose(context, lease, case, stop)
    run.may_prelease = may_prelease
    watch = telemetry.watch(run)
    try:
        try:
            await _perform(run, perform or run_by_kind)
        except Stopping:
            await run.commit(run.wait)
        except (LeaseLost, StoreError):
            raise
        except Exception as error:
            reason = "expression" if isinstance(error, ExpressionError) else "invalid"
            if not isinstance(error, ExpressionError | VorgangError):
                facts = {"case": case.id, "run": run.id, "step": run.step.name}
                log.exception("%s failed in case %s", run.step.name, case.id, extra={"facts": facts})
                reason = "error"
            await _give_up(run, reason, str(error) if reason != "error" else f"{type(error).__name__}: {error}")
    except LeaseLost:
        await run.abandon()
    finally:
        if watch:
            watch.end()
    return run


async def _give_up(run: Run, reason: str, detail: str) -> None:
    def settle(builder: ChangeBuilder) -> str:
        if effect_run.begun(run):
            return effect_run.interrupt(run, builder, reason, shorten(detail, 2000))
        if isinstance(run.step, Reviewer):
            return held(run, run.step, "ausgefallen", [detail])(builder)
        return run.fail(builder, engine_events.STEP_FAILED, reason, shorten(detail, 2000))

    await run.commit(settle)


def _over_the_cap(run: Run) -> bool:
    if run.case.version < run.limits.events_per_case:
        return False
    reacting = any(event.type == engine_events.LIMIT_REACHED for event in run.case.chain(run.trigger))
    return not reacting or run.settings.limits.overrun(run.case.version)


def _comes_first(work: Work, run: Run) -> bool:
    """A rule that was queued between the claim and the reading. No model may see its event before it has."""
    return work.rank == 0 and work.due <= run.context.clock.now()


async def _perform(run: Run, perform: Perform) -> None:
    step, begun = run.step, effect_run.begun(run) or "deadline" in run.row.counts  # what has begun is taken to its end
    if run.lease.takeovers >= MAX_TAKEOVERS:
        await _give_up(run, "crashed", f"A worker stopped {run.lease.takeovers} times in the middle of this run.")
    elif not begun and not _wanted(run):
        await run.skip(UNWANTED)
    elif not begun and _over_the_cap(run):
        detail = f"The case has {run.case.version} events, and events_per_case is {run.limits.events_per_case}."
        run.note("limit", limit="events_per_case", detail=detail)

        def capped(builder: ChangeBuilder) -> str:
            if isinstance(step, Reviewer):
                return held(run, step, "ausgefallen", [detail], "events_per_case")(builder)
            return run.fail(builder, engine_events.LIMIT_REACHED, "limit", detail, limit="events_per_case")

        await run.commit(capped)
    elif not effect_run.touched(run) and (gate := gates.unpassed(step, run.process, run.newest, run.case, run.trigger)):
        await _give_up(
            run, "gate", f"{gates.spelled(gate)} is not among the causes of this event, so nothing was done."
        )
    elif isinstance(step, Agent | Reviewer) and any(_comes_first(work, run) for work in run.case.work):
        await run.commit(run.wait)
    elif isinstance(step, Agent) and (task := run.case.takeover):
        await hand_over(run, task)
    else:
        await perform(run)


async def run_by_kind(run: Run) -> None:
    step = run.step
    if isinstance(step, Reviewer):
        await run_reviewer(run, step)
    elif isinstance(step, Person):
        await run_person(run, step)
    elif isinstance(step, Timer):
        await run_timer(run, step)
    elif isinstance(step, Rule):
        await run_rule(run, step)
    elif isinstance(step, Agent):
        await run_agent(run, step)
    elif isinstance(step, Lookup):
        await run_lookup(run, step)
    elif isinstance(step, Effect):
        await effect_run.run_effect(run)
