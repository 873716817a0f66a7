"""Finds the actions that a cancellation or an erasure meets unfinished."""

from dataclasses import replace
from datetime import datetime

from vorgang.core import engine_events, restore_state
from vorgang.core.action_history import Action, action_of
from vorgang.core.case import Case, Work
from vorgang.core.event import Event
from vorgang.steps.effect import next_move


def begun_actions(case: Case) -> list[tuple[Event, Event, Action]]:
    """Returns each action for which a call was started: its latest start, its trigger, and how it stands."""
    starts = {event.data["action"]: event for event in case.events if event.type == engine_events.EFFECT_STARTED}
    triggers = {event.id: event for event in case.events}
    return [
        (start, trigger, action_of(case, start.by, trigger))
        for start in starts.values()
        if (trigger := triggers.get(start.cause or ""))
    ]


def restored(case: Case) -> list[Work]:
    """Returns the work rows of actions that may have been sent after the backup, and that nobody has vouched for."""
    return [work for work in case.work if work.due == restore_state.PARKED or "doubted" in work.counts]


def _asks(step: str | None, item: str) -> str:
    return f"An action of {step} waits for a person. Decide the item {item} first."


def why_open(case: Case, now: datetime) -> str | None:
    """Returns why the case may not be erased yet, or None. Without its events, an open action could not be ended."""
    if doubt := next((item for item in case.items if item.kind.in_doubt), None):
        return _asks(doubt.step, doubt.id)
    if held := restored(case):
        return f"An action of {held[0].step} is held since a restore. Release effects, or cancel the case."
    for start, trigger, action in begun_actions(case):
        place = (start.by, trigger.version)
        for item in case.items:
            if (item.step, item.trigger) == place and action.touched:
                return _asks(item.step, item.id)
        if action.touched and any((work.step, work.version) == place for work in case.work):
            return f"An action of {start.by} has begun. Let a worker finish it, or cancel the case."
        for leg in action.legs.values():
            unanswered = replace(leg, attempts=[attempt for attempt in leg.attempts if not attempt.answer])
            if (until := next_move.locked_until(unanswered)) and until > now:
                return f"A request of {start.by} may be under way until {until:%H:%M:%S} UTC. Try again then."
    return None
