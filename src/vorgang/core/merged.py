"""Which earlier triggers get no event of their own, since a step takes a later one for them all."""

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step
from vorgang.core.strands import Strands
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError


def _wants(step: Step, process: Process, settings: Settings, case: Case, trigger: Event) -> bool:
    try:
        return not step.when or step.when.holds(scope_for(process, settings, step, case, trigger))
    except ExpressionError:
        return False


def passed_over(
    step: Step, process: Process, settings: Settings, case: Case, trigger: Event, joined: list[str]
) -> list[int]:
    """Returns the versions of the other triggers that an agent's or a join's event on this trigger stands for."""
    hears = step.hears
    earlier = [e for e in case.events[: trigger.version - 1] if e.type in hears and e.id not in joined]
    if not earlier:
        return []
    if step.joins:
        strands = Strands(process, case)
        earlier = [event for event in earlier if not strands.apart(event, trigger)]
    own = (e for e in case.events if e.origin != "engine" and e.notes.get("for", e.run and e.by) in step.names)
    answered, superseded = {event.cause for event in own}, case.superseded
    last = max((event.version for event in earlier if event.id in answered), default=0)
    unanswered = (event for event in earlier if event.version > last and event.id not in superseded)
    return [e.version for e in unanswered if step.joins or _wants(step, process, settings, case, e)]


def restarted(process: Process, settings: Settings, case: Case, event: Event) -> dict[str, int]:
    """Returns the running timers that this event starts again, each with the version of its former trigger."""
    found = {}
    for timer in process.listeners(event.type):
        if timer.pauses and timer.merges and not timer.joins:
            former = [work.version for work in case.work if work.step in timer.names and work.version < event.version]
            if former and _wants(timer, process, settings, case, event):
                found[timer.name] = max(former)
    return found
