"""Sends a stalled case on: gives its event to the steps in force that never had it."""

from collections.abc import Sequence
from contextlib import suppress

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.stalls import Stall, stall_of
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.intake.identifiers import identifier
from vorgang.intake.submit import existing


class NothingToResume(VorgangError):
    """No step has missed an event of the case."""


async def _stalled(context: Context, name: str, newest: Process) -> tuple[Case, Stall]:
    case = await existing(context, name)
    processes = {one: await context.definitions.get(one) for one in {event.definition for event in case.events}}
    if (stall := stall_of(case, processes, newest)) is None:
        raise NothingToResume(f"The case {case.id} is not stalled.")
    if stall.declined:
        cause = f"In the case {case.id}, {stall.declined.by} has decided: {stall.declined.data['decision']}."
        raise NothingToResume(f"{cause} To take that back: vorgang reopen {stall.declined.data['item']} --by NAME")
    return case, stall


async def resume_many(context: Context, names: Sequence[str], by: str, *, strict: bool) -> list[Event]:
    """Resumes the cases. If `strict`, one that has nothing to resume refuses them all; otherwise it is passed over."""
    for name in names if strict else ():
        await _stalled(context, name, await context.definitions.newest())
    events = []
    for name in dict.fromkeys(names):
        with suppress(NothingToResume):
            events.append(await resume(context, name, by))
    return events


async def resume(context: Context, name: str, by: str) -> Event:
    """Queues those steps, and returns the event that records it."""
    by = identifier(by, "The name of who resumes")
    while True:
        newest = await context.definitions.newest()
        case, stall = await _stalled(context, name, newest)
        builder = ChangeBuilder(case, newest, context.settings, context.clock.now())
        for missed, steps in stall.missed:
            data = {"steps": [step.name for step in steps], "by": by}
            event = builder.append(engine_events.RESUMED, data, by=by, origin="person", cause=missed)
            for step in steps:
                builder.queue(step, missed)
        await context.definitions.activate()
        if await context.commit(builder.change) is None:
            return event
