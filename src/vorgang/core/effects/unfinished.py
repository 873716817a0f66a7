"""The actions that a cancellation or an erasure finds unfinished."""

from dataclasses import replace
from datetime import datetime

from vorgang.core import names
from vorgang.core.cases import Case
from vorgang.core.drafts import DOUBTS
from vorgang.core.effects import protocol
from vorgang.core.effects.history import Action, action_of
from vorgang.core.events import Event


def begun_actions(case: Case) -> list[tuple[Event, Event, Action]]:
    """Each action for which a call was started: its latest start, its trigger, and how it stands."""
    starts = {event.data["action"]: event for event in case.events if event.type == names.EFFECT_STARTED}
    triggers = {event.id: event for event in case.events}
    return [
        (start, trigger, action_of(case, start.by, trigger))
        for start in starts.values()
        if (trigger := triggers.get(start.cause or ""))
    ]


def why_open(case: Case, now: datetime) -> str | None:
    """What keeps the case from being erased: without its events, nobody could bring that action to an end."""
    for start, trigger, action in begun_actions(case):
        place = (start.by, trigger.version)
        for wait in case.waits:
            if (wait.step, wait.trigger) == place and (wait.kind in DOUBTS or action.touched):
                return f"An action of {start.by} waits for a person. Decide the item {wait.id} first."
        if action.touched and any((work.step, work.version) == place for work in case.work):
            return f"An action of {start.by} has begun. Let a worker finish it, or cancel the case."
        for leg in action.legs.values():
            unanswered = replace(leg, attempts=[attempt for attempt in leg.attempts if not attempt.answer])
            if (until := protocol.locked_until(unanswered)) and until > now:
                return f"A request of {start.by} may be under way until {until:%H:%M:%S} UTC. Try again then."
    return None
