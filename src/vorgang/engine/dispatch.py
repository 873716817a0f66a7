"""Takes one claimed work row to its outcome: through its condition, the caps and the gates, and then its step."""

import asyncio
import logging
from collections.abc import Mapping

from vorgang.core import engine_events, gates
from vorgang.core.case import Case, Work
from vorgang.core.errors import VorgangError
from vorgang.core.steps import Process
from vorgang.core.template_scope import joined
from vorgang.core.templates import ExpressionError
from vorgang.engine import telemetry
from vorgang.engine.context import Context
from vorgang.engine.run import Failure, Run, Runner, Stopping
from vorgang.ports import LeaseLost, StoreError

MAX_TAKEOVERS = 3  # a run that kills its worker must not kill every worker in turn
UNWANTED = "its when or joins does not hold"
log = logging.getLogger("vorgang")
Runners = Mapping[str, Runner]  # by the kind of step


async def execute(
    context: Context, runners: Runners, lease: Work, case: Case, stop: asyncio.Event, may_prelease: bool = False
) -> Run:
    """Runs a claimed row until its end is stored or its lease is lost, and returns the run.

    An error in the step becomes the case's failure event. Only the store's own errors are raised.
    With `may_prelease`, the caller must also execute the run's `preleased` row, if it has one.
    """
    run = await _choose(context, lease, case, stop)
    run.may_prelease = may_prelease
    runner = runners[run.step.kind]
    watch = telemetry.watch(run)
    try:
        try:
            await _perform(run, runner)
        except Stopping:
            await run.commit(run.wait)
        except (LeaseLost, StoreError):
            raise
        except Exception as error:
            await _give_up(run, runner, _failure_of(run, error))
    except LeaseLost:
        await run.abandon()
    finally:
        if watch:
            watch.end()
    return run


async def _choose(context: Context, lease: Work, case: Case, stop: asyncio.Event) -> Run:
    """Returns the run for a claimed row. A step that merges its triggers takes the latest one that it wants."""
    newest = await context.definitions.newest()
    run = Run(context, lease, lease, case, await _process_for(context, lease, newest), newest, stop)
    # While a person has the case, each input that a model would have answered must reach that person by itself.
    if not run.step.merges_triggers or (run.step.uses_model and case.takeover):
        return run
    later = [row for row in case.work if row.step == lease.step and row.version > lease.version]
    for row in sorted(later, key=lambda row: -row.version):
        other = Run(context, lease, row, case, await _process_for(context, row, newest), newest, stop)
        try:
            if other.step.kind == run.step.kind and _wanted(other):
                return other
        except ExpressionError:
            return other  # its run meets the same error, and reports it
    return run


async def _process_for(context: Context, row: Work, newest: Process) -> Process:
    """Returns the files that a row runs under. A chain keeps its routing, and within that takes the newest wording."""
    if newest.id == row.definition:
        return newest
    own = await context.definitions.get(row.definition)
    return newest if newest.routing == own.routing else own


async def _perform(run: Run, runner: Runner) -> None:
    """Runs the step, unless one of the checks before it ends the run."""
    begun = runner.begun(run) or run.row.has_deadline
    if run.lease.takeovers >= MAX_TAKEOVERS:
        detail = f"A worker stopped {run.lease.takeovers} times in the middle of this run."
        await _give_up(run, runner, Failure("crashed", detail))
    elif not begun and not _wanted(run):
        await run.skip(UNWANTED)
    elif not begun and _over_the_cap(run):
        detail = f"The case has {run.case.version} events, and events_per_case is {run.limits.events_per_case}."
        run.note("limit", limit="events_per_case", detail=detail)
        await _give_up(run, runner, Failure("limit", detail, limit="events_per_case"))
    elif not runner.touched(run) and (gate := gates.unpassed(run.step, run.process, run.newest, run.case, run.trigger)):
        detail = f"{gates.spelled(gate)} is not among the causes of this event, so nothing was done."
        await _give_up(run, runner, Failure("gate", detail))
    elif run.step.uses_model and _a_rule_is_due(run):
        await run.commit(run.wait)
    elif ending := runner.diverted(run):
        await run.commit(ending)
    else:
        await runner.run(run, run.step)


def _wanted(run: Run) -> bool:
    """Whether the step's `joins` and `when` hold for this trigger."""
    return joined(run.step, run.case, run.trigger) and (not run.step.when or run.step.when.holds(run.scope()))


def _over_the_cap(run: Run) -> bool:
    """Whether the case has too many events. Steps that react to the cap itself get a little more room."""
    if run.case.version < run.limits.events_per_case:
        return False
    reacting = any(event.type == engine_events.LIMIT_REACHED for event in run.case.chain(run.trigger))
    return not reacting or run.settings.limits.overrun(run.case.version)


def _a_rule_is_due(run: Run) -> bool:
    """Whether a rule was queued between the claim and the reading. No model may see its event before it has."""
    now = run.context.clock.now()
    return any(work.rank == 0 and work.due <= now for work in run.case.work)


def _failure_of(run: Run, error: Exception) -> Failure:
    """Returns what the case is told about an error. One that the engine did not expect is logged as well."""
    if isinstance(error, ExpressionError):
        return Failure("expression", str(error))
    if isinstance(error, VorgangError):
        return Failure("invalid", str(error))
    facts = {"case": run.case.id, "run": run.id, "step": run.step.name}
    log.exception("%s failed in case %s", run.step.name, run.case.id, extra={"facts": facts})
    return Failure("error", f"{type(error).__name__}: {error}")


async def _give_up(run: Run, runner: Runner, failure: Failure) -> None:
    await run.commit(lambda builder: runner.give_up(run, builder, failure))
