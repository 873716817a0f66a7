"""A timer: writes its event when its time has come. It is a work row with a due time, so it outlasts any restart."""

from dataclasses import replace
from datetime import MINYEAR, UTC, datetime, timedelta
from typing import Any, cast

from vorgang.core.case import Counts, Work, timer_mark
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.i18n import Message, worded
from vorgang.core.outcomes import RunEnd
from vorgang.core.periods import after
from vorgang.core.restore_state import PARKED
from vorgang.core.steps import Step, Timer
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import Template, render
from vorgang.core.timer_round import cancelled_by
from vorgang.engine.run import Run
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps.display import Description, Starter, TypeNames
from vorgang.steps.header import Types, condition, heard, known, one_written, refuse_misfit, refuse_strangers, template

KEYS = {
    "wait": Key("period", Message("Waits for")),
    "until": Key("line", Message("Or waits until")),
    "unless": Key("types", Message("Is called off by")),
    "writes": Key("type", Message("Then writes")),
}
STARTER = Starter("kind: timer\nwait: 7 days\nwrites: {first}", Message("Say here what is waited for."))


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    if ("wait" in keys) == ("until" in keys):
        raise keys["kind"].error(worded('A timer needs either "wait" (a length of time) or "until" (a date).'))
    event_type = types[one_written(keys["writes"], types)]
    refuse_strangers(keys.get("with"), [event_type])
    refuse_misfit(shared["fills"], event_type, keys.get("with", keys["writes"]), whole=True)
    until = template(keys["until"]) if "until" in keys else None
    if until and until.literal and not until.source[:4].isdigit():
        raise keys["until"].must_be(worded('a date such as 2026-03-24, or a template such as "{{ event.frist }}"'))
    unless, ties = _unless(keys["unless"], types) if "unless" in keys else ((), {})
    return Timer(
        **shared,
        writes=(event_type.name,),
        wait=keys["wait"].period() if "wait" in keys else timedelta(0),
        until=until,
        unless=unless,
        ties=ties,
    )


def _unless(node: Node, types: Types) -> tuple[tuple[str, ...], dict[str, Template]]:
    """Reads event types, each alone or with the condition under which such an event counts."""
    named = [pair for one in node.entries() for pair in (one.pairs().items() if isinstance(one.content, dict) else ())]
    plain = [one for one in node.entries() if not isinstance(one.content, dict)]
    ties = {known(name, tie, types): compiled for name, tie in named if (compiled := condition(tie))}
    return (*(heard(replace(node, content=plain), types) if plain or not ties else ()), *ties), ties


async def run_timer(run: Run, timer: Timer) -> None:
    """Waits until the timer is due, then writes its event, unless an event has cancelled it."""
    due = _due(run, timer)
    # What follows a timer is a new chain, and takes the newest routing if that still has the event.
    same_event = run.newest.type(timer.writes[0]).schema == run.process.types[timer.writes[0]].schema
    process = run.newest if timer.writes[0] in run.newest.types and same_event else run.process

    mark = timer_mark(timer.writes[0])

    def restarts(work: Work) -> bool:
        return work.step in timer.names or (mark in work.counts and work.step not in run.process.steps)  # renamed since

    def decide(builder: ChangeBuilder) -> RunEnd:
        if not timer.each:
            builder.dequeue(lambda work: work.version < run.trigger.version and restarts(work))
        if cancelling := cancelled_by(timer, run.process, run.settings, builder.case, run.trigger):
            run.note("skipped", why=f'cancelled by "{cancelling.type}"')
            return RunEnd.GOAL_REACHED
        if builder.now < due:
            return run.wait(builder, due, cast(Counts, {"deadline": 1, mark: 1}))
        data = process.types[timer.writes[0]].fit(render(timer.fills, run.scope()))
        return run.write(builder, timer.writes[0], data)

    await run.commit(decide, process=process if run.context.clock.now() >= due else None)


def _due(run: Run, timer: Timer) -> datetime:
    if timer.until is None:
        return after(run.trigger.time, timer.wait, run.settings)
    # On the day of its trigger: by the clock, a deadline that counts from `today` would move on for ever.
    value = timer.until.text(scope_for(run.process, run.settings, timer, run.case, run.trigger, run.trigger.recorded))
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise VorgangError(
            f'{timer.file}:{timer.until.line}  "{shorten(value, 60)}" is not a date or a time.'
        ) from None
    try:
        due = moment.replace(tzinfo=moment.tzinfo or run.settings.timezone).astimezone(UTC)
    except OverflowError:
        if moment.year == MINYEAR:
            return run.context.clock.now()
        raise VorgangError(
            f'{timer.file}:{timer.until.line}  "{shorten(value, 60)}" is beyond the end of the calendar. '
            'If it means "no end", leave it out with "when".'
        ) from None
    return due + timedelta.resolution if due == PARKED else due  # that very time marks a row as paused


def describe(timer: Timer) -> Description:
    remarks = [Message("until a date") if timer.until else timer.wait]
    if timer.unless:
        remarks.append(Message("unless: {}").of(TypeNames(timer.unless)))
    return Description(facts={Message("Until"): timer.until}, remarks=remarks)
