"""A late task and what its deadline has set going are rivals: once either has answered, the other must not."""

from collections.abc import Collection

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Process


def task_of(case: Case, step: str | None, trigger: str | None) -> Event | None:
    """Returns the event that opened this step's task on the trigger with this id."""
    opened = (event for event in case.events if event.type == engine_events.TASK_OPENED)
    return next((event for event in opened if (event.by, event.cause) == (step, trigger)), None)


def types_of(process: Process, case: Case, step: str | None, trigger: str | None) -> Collection[str]:
    """Returns the types that the step may write. A task remembers its own, since the step may have been renamed."""
    if (task := task_of(case, step, trigger)) and "answers" in task.notes:
        return task.notes["answers"]
    return process.steps[step].writes if step and step in process.steps else ()


def rival_answer(process: Process, case: Case, step: str | None, trigger: Event) -> Event | None:
    """Returns the event with which a rival has answered in place of this step on this trigger, or None."""
    expiries = [event for event in case.events if event.type == engine_events.TASK_EXPIRED]
    if not expiries:
        return None
    superseded = case.superseded
    expiries = [expiry for expiry in expiries if expiry.id not in superseded]
    causes = {event.id for event in case.ancestors([trigger])}
    own_types = set(types_of(process, case, step, trigger.id))
    for expiry in expiries:
        is_the_late_task = (expiry.by, expiry.cause) == (step, trigger.id)
        late_types = types_of(process, case, expiry.by, expiry.cause)
        if not (is_the_late_task or expiry.id in causes) or own_types.isdisjoint(late_types):
            continue
        for event in case.events[expiry.version :]:
            if event.type not in late_types or event.id in causes:
                continue
            answers_the_task = (event.notes.get("for"), event.cause) == (expiry.by, expiry.cause)
            if expiry in case.ancestors([event]) if is_the_late_task else answers_the_task:
                return event
    return None
