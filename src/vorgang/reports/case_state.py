"""Where a case stands."""

from collections.abc import Mapping
from typing import Literal

from vorgang.core import engine_events
from vorgang.core.case import Case, Work
from vorgang.core.event import Event
from vorgang.core.i18n import Message
from vorgang.core.restore_state import PARKED
from vorgang.core.steps import Process, Timer

State = Literal["running", "paused", "person", "reply", "timer", "idle", "stalled", "closed", "cancelled", "erased"]
STATES: dict[State, tuple[str, Message]] = {  # the tone of each one's badge, and its name
    "running": ("info", Message("Running")),
    "paused": ("warn", Message("Paused")),
    "person": ("warn", Message("Waits for a person")),
    "reply": ("info", Message("Waits for a reply")),
    "timer": ("info", Message("Waits for a timer")),
    "idle": ("", Message("Open, nothing pending")),
    "stalled": ("bad", Message("Stalled")),
    "closed": ("good", Message("Closed")),
    "cancelled": ("", Message("Cancelled")),
    "erased": ("", Message("Erased")),
}


def timer_of(work: Work, processes: Mapping[str, Process]) -> Timer | None:
    """Returns the timer whose deadline this row waits for, if that is what it does."""
    step = processes[work.definition].steps.get(work.step)
    return step if isinstance(step, Timer) and work.awaits_deadline else None


def states_of(case: Case, processes: Mapping[str, Process], *, stalled: bool = False) -> list[State]:
    """Returns the case's states: mostly one, but a closed case can need a person, and a step run while one waits."""
    if case.erased:
        return ["erased"]
    if stalled:
        return ["stalled"]
    closing: Event | None = next((event for event in reversed(case.events) if "closes" in event.notes), None)
    busy = [work for work in case.work if not work.awaits_deadline and not work.is_held]
    found: list[State] = []
    if closing and closing.notes["closes"]:
        found.append("cancelled" if closing.type == engine_events.CANCELLED else "closed")
    if case.awaited_items:
        found.append("person")
    if busy:
        found.append("running" if any(work.due < PARKED for work in busy) else "paused")
    if found:
        return found
    timers = [(timer, processes[work.definition]) for work in case.work if (timer := timer_of(work, processes))]
    is_held = any(work.is_held for work in case.work)
    if is_held or any(process.type(name).outside for timer, process in timers for name in timer.unless):
        return ["reply"]
    return ["timer" if timers else "idle"]
