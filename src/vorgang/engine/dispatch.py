"""Takes one claimed work row to its outcome: through its condition, the caps and the gates, and then its step."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from vorgang.core import corrections, engine_events, escalations, gates
from vorgang.core.case import Case, Work
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.outcomes import ItemKind, RunEnd
from vorgang.core.steps import Gate, Process, Step
from vorgang.core.template_scope import joined
from vorgang.core.templates import ExpressionError
from vorgang.engine import holding, telemetry
from vorgang.engine.context import Context
from vorgang.engine.run import Failure, Run, Runner, Stopping
from vorgang.ports import LeaseLost, StoreError

MAX_TAKEOVERS = 3  # a run that kills its worker must not kill every worker in turn
UNWANTED = "its when or joins does not hold"
log = logging.getLogger("vorgang")
Runners = Mapping[str, Runner]  # by the kind of step


async def execute(
    context: Context,
    runners: Runners,
    lease: Work,
    case: Case,
    stop: asyncio.Event,
    known: dict[object, Any] | None = None,
) -> Run:
    """Runs a claimed row until its end is stored or its lease is lost, and returns the run.

    Whatever goes wrong becomes the case's failure event. Only the store's own errors are raised.
    A caller that gives `known` follows the case: it must also execute the run's `preleased` row, with the same `known`.
    """
    newest = await context.definitions.newest()
    try:
        run = await _choose(context, lease, case, newest, stop)
        runner = runners[run.step.kind]
    except StoreError:
        raise
    except Exception as error:  # the files under which the row was queued cannot be used
        unknown = Step(name=lease.step, file="", body="", listens=())
        run = Run(context, lease, lease, case, newest, newest, stop, unknown)
        with suppress(LeaseLost):
            await _hand_to_a_person(run, _failure_of(run, error))
        return run
    if known is not None:
        run.may_prelease, run.known = True, known
    with telemetry.watching(run):
        try:
            await _settle(run, runner)
        except LeaseLost:
            await _abandon(run)
        finally:
            context.outages.ended(run.id)
    return run


async def _settle(run: Run, runner: Runner) -> None:
    """Stores the run's end. What has made the step fail may also make its report fail, so each try asks for less."""
    try:
        try:
            run.restarts = True
            await _perform(run, runner)
        except Stopping:
            run.restarts = False
            await run.commit(run.wait)
        return
    except (LeaseLost, StoreError):
        raise
    except Exception as error:
        failure, run.restarts = _failure_of(run, error), False
    for trajectory in (run.trajectory, []):
        run.trajectory = trajectory
        try:
            await _give_up(run, runner, failure)
            return
        except (LeaseLost, StoreError):
            raise
        except Exception:
            _log_error(run)
    await _hand_to_a_person(run, failure)


async def _hand_to_a_person(run: Run, failure: Failure) -> None:
    """Ends a run with an item and nothing else. No data of the case is read for it, and no step hears of it."""
    step = run.step.name
    known = run.process.steps.get(step) is run.step  # an item must name files that have its step

    def end(builder: ChangeBuilder) -> RunEnd:
        data = {"step": step, "reason": "error", "detail": shorten(failure.detail, 2000)}
        event = builder.append(
            engine_events.STEP_FAILED, data, by=step, origin="engine", cause=run.trigger, heard=False
        )
        builder.open(event, ItemKind.FAILED, step if known else None, run.trigger)
        return RunEnd.FAILED

    run.trajectory = []
    await run.commit(end)


async def _abandon(run: Run) -> None:
    """Stores the trajectory of a run that has lost its lease, if it can be stored. The case is another's by now."""
    try:
        await run.abandon()
    except StoreError:
        raise
    except Exception:
        _log_error(run)


async def _choose(context: Context, lease: Work, case: Case, newest: Process, stop: asyncio.Event) -> Run:
    """Returns the run for a claimed row. A step that merges its triggers takes the latest one that it wants."""
    run = Run(context, lease, lease, case, await _process_for(context, lease, newest), newest, stop)
    if not _merges(run):
        return run
    later = [row for row in case.work if row.step == lease.step and row.version > lease.version]
    # A row that is not wanted is skipped by itself. Otherwise each of many such rows would try all the others.
    if not later or not (lease.has_deadline or _may_be_wanted(run)):
        return run
    for row in sorted(later, key=lambda row: -row.version):
        other = Run(context, lease, row, case, await _process_for(context, row, newest), newest, stop)
        if other.step.kind == run.step.kind and _may_be_wanted(other):
            return other
    return run


def _merges(run: Run) -> bool:
    # While a person has the case, each input that a model would have answered must reach that person by itself.
    return run.step.merges and not (run.step.uses_model and run.case.takeover)


def _may_be_wanted(run: Run) -> bool:
    try:
        return _wanted(run)
    except Exception:
        return True  # its run meets the same error, and reports it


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
    elif not begun and run.step.each and run.step.joins and (held := holding.ending(run, runner)):
        await run.commit(held)
    elif not begun and not _wanted(run):
        await run.skip(UNWANTED)
    elif not runner.begun(run) and (
        rival := escalations.rival_answer(run.process, run.case, run.step.name, run.trigger)
    ):
        await run.skip(f"the late task has been answered with event {rival.version}")
    elif not begun and _over_the_cap(run):
        await _stop_at_the_cap(run, runner)
    elif not runner.touched(run) and (gate := gates.unpassed(run.step, run.process, run.newest, run.case, run.trigger)):
        await _give_up(run, runner, Failure("gate", _why_unpassed(run, gate)))
    elif run.step.uses_model and _a_rule_is_due(run):
        await run.commit(run.wait)
    elif ending := runner.diverted(run):
        await run.commit(ending)
    else:
        await runner.run(run, run.step)


def _why_unpassed(run: Run, gate: Gate) -> str:
    causes = gates.causes(run.step, run.process, run.case, run.trigger)
    if run.case.corrections and any(event.type in gate for event in causes):
        told = " ".join(corrections.told(correction) for correction in run.case.corrections[-3:])
        return (
            f"{gates.spelled(gate)} was passed on other values, so nothing was done. {told} "
            'To have it checked anew, use "correct --again" on an event before it.'
        )
    return f"{gates.spelled(gate)} is not among the causes of this event, so nothing was done."


def _wanted(run: Run) -> bool:
    """Whether the step's `joins` and `when` hold for this trigger."""
    return joined(run.step, run.process, run.case, run.trigger) and (
        not run.step.when or run.step.when.holds(run.scope())
    )


def _over_the_cap(run: Run) -> bool:
    """Whether the case has too many events. Steps that react to the cap itself get a little more room."""
    if run.case.version < run.limits.events_per_case or (size := run.case.size) < run.limits.events_per_case:
        return False
    reacting = any(event.type == engine_events.LIMIT_REACHED for event in run.case.chain(run.trigger))
    return not reacting or run.settings.limits.overrun(size)


async def _stop_at_the_cap(run: Run, runner: Runner) -> None:
    """Gives the run up for the case's size, together with the earlier triggers that it stands for."""
    detail = f"The case has {run.case.version} events, and events_per_case is {run.limits.events_per_case}."
    run.note("limit", limit="events_per_case")

    def merged(work: Work) -> bool:
        return work.step == run.step.name and work.version < run.row.version and not work.has_deadline

    def end(builder: ChangeBuilder) -> RunEnd:
        if _merges(run):
            builder.dequeue(merged)
        return runner.give_up(run, builder, Failure("limit", detail, limit="events_per_case"))

    await run.commit(end)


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
    _log_error(run)
    try:
        return Failure("error", f"{type(error).__name__}: {error}")
    except Exception:  # it holds a value that cannot be spelled
        return Failure("error", type(error).__name__)


def _log_error(run: Run) -> None:
    """Logs the error that is being handled."""
    facts = {"case": run.case.id, "run": run.id, "step": run.step.name}
    log.exception("%s failed in case %s", run.step.name, run.case.id, extra={"facts": facts})


async def _give_up(run: Run, runner: Runner, failure: Failure) -> None:
    await run.commit(lambda builder: runner.give_up(run, builder, failure))
