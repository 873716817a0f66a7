"""Cancels a case: nothing that it has set going has any further effect."""

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, storable
from vorgang.core.event import Event
from vorgang.core.outcomes import ItemKind
from vorgang.core.steps import Effect
from vorgang.engine.context import Context
from vorgang.intake.identifiers import identifier
from vorgang.intake.submit import existing
from vorgang.steps.effect import record
from vorgang.steps.effect.plan import Plan
from vorgang.steps.effect.unfinished import begun_actions, restored


async def cancel(context: Context, name: str, by: str, why: str | None) -> Event:
    """Closes the case, halts its actions, and returns the cancellation. A second call returns the first one's."""
    by = identifier(by, "The name of who cancels")
    while True:
        case = await existing(context, name)
        if case.erased:
            raise VorgangError(f"The case {case.id} has been erased.")
        if case.id.startswith(engine_events.RECORD):
            raise VorgangError(f'{case.id} is a mail, and no case. Close its item with "dismiss".')
        if (earlier := case.cancellation) and case.closed and not case.work:
            return earlier
        builder = ChangeBuilder(case, await context.definitions.newest(), context.settings, context.clock.now())
        plans = await _unfinished(context, case)
        _clear(builder, plans)
        data = {"by": by, "why": why and storable(why)}
        event = builder.append(
            engine_events.CANCELLED, data, by=by, origin="person", cause=None, notes={"closes": True}
        )
        held = {(work.step, work.version) for work in restored(case)}
        for plan in plans:
            place = (plan.step.name, plan.trigger.version)
            asking = any((item.step, item.trigger) == place for item in builder.case.items)
            if not plan.action.undoing and not asking:
                builder.process = plan.process  # an item must name files that have its step
                record.halt(builder, Plan.of(builder, plan.step, plan.trigger), restored=place in held)
        await context.definitions.activate()
        if await context.commit(builder.change) is None:
            return event


async def _unfinished(context: Context, case: Case) -> list[Plan]:
    """Returns the actions that have begun, or may have before a restore, and still have a row or an item."""
    pending = {(work.step, work.version) for work in case.work} | {(item.step, item.trigger) for item in case.items}
    files = {(start.by, trigger.version): start.definition for start, trigger, _ in begun_actions(case)}
    files |= {(work.step, work.version): work.definition for work in restored(case)}
    plans = []
    for (name, version), definition in files.items():
        if (name, version) in pending:
            process = await context.definitions.get(definition)
            step = process.steps[name]
            if isinstance(step, Effect):  # a timer that is due at the very time of parked rows looks like one
                plans.append(Plan(process, context.settings, step, case, case.at(version)))
    return plans


def _clear(builder: ChangeBuilder, plans: list[Plan]) -> None:
    """Removes the case's work and items, apart from a person's undo and the items about the outside world.

    A leased row goes too: its run can then store nothing but its cost and a receipt.
    """
    undoing = {(plan.step.name, plan.trigger.version) for plan in plans if plan.action.undoing}
    touched = {(plan.step.name, plan.trigger.version) for plan in plans if plan.action.touched}
    builder.dequeue(lambda work: (work.step, work.version) not in undoing)
    half_done = [i for i in builder.case.items if i.kind == ItemKind.FAILED and (i.step, i.trigger) in touched]
    builder.close(lambda item: not (item.kind.in_doubt or item.kind == ItemKind.SPOT_CHECK or item in half_done))
