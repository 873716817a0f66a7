"""Which event cancels a timer.

An answer may overtake the steps that lead to the timer, and still belong to its round.
"""

from collections import ChainMap
from functools import partial
from typing import cast

from vorgang.core import engine_events, gates
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import Choice
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Timer
from vorgang.core.strands import Strands
from vorgang.core.template_scope import scope_for

_DEADLINES = (engine_events.TASK_EXPIRED, engine_events.APPROVAL_EXPIRED)


def concerns(timer: Timer, strands: Strands, settings: Settings, trigger: Event, event: Event) -> bool:
    """Whether an event that can cancel the timer is about this trigger of it. It raises what the condition raises."""
    if (tie := timer.ties.get(event.type)) is None:
        return not (timer.each and strands.apart(event, trigger))
    scope = scope_for(strands.process, settings, timer, strands.case, trigger)
    return tie.holds(ChainMap({"answer": strands.process.type(event.type).complete(event.data)}, cast(Data, scope)))


def cancelled_by(timer: Timer, process: Process, settings: Settings, case: Case, trigger: Event) -> Event | None:
    """Returns the event that cancels the timer which `trigger` has started, or None."""
    # What a wrong value had led to cancels nothing, once a correction has started the timer again.
    started, superseded, strands = case.last_offer(trigger).version, case.superseded, Strands(process, case)
    own = partial(concerns, timer, strands, settings, trigger)
    for event in case.current.events[trigger.version :]:
        closes = event.notes.get("closes") and event.version > started
        if (event.type in timer.unless or closes) and event.id not in superseded and own(event):
            return event
    if not timer.unless:
        return None
    causes = {event.id for event in gates.causes(timer, process, case, trigger)}
    for event in case.current.events[: trigger.version] if timer.each else ():
        # An event that is tied to this very trigger is its answer, however early it came.
        is_new = event.type in timer.unless and event.id not in causes and event.id not in superseded
        if is_new and (event.type in timer.ties or strands.of(event)) and own(event):
            return event
    early = _early_answer(timer, process, case, trigger, causes)
    return early if early and own(early) else None


def _early_answer(timer: Timer, process: Process, case: Case, trigger: Event, causes: set[str]) -> Event | None:
    """Returns an `unless` event that came while the steps before the timer were under way, or None."""
    start, actions = _round_of(timer, process, case, trigger)
    sent = False  # a request of this round has gone out, so whatever follows may be its answer
    taken = False  # another round has started the timer, and until a request goes out, an answer is that round's
    for event in case.events[start - 1 : trigger.version - 1]:
        if event.type in timer.unless and event.id not in causes:
            if sent or (not taken and _news_behind(process, case, event).version > start):
                return event
        elif event.type == engine_events.EFFECT_STARTED:
            sent = sent or event.data["action"] in actions
        taken = taken or event.type in timer.listens
    return None


def _round_of(timer: Timer, process: Process, case: Case, trigger: Event) -> tuple[int, set[str]]:
    """Returns the version at which the trigger's round began, and the ids of the actions that led to it since.

    It begins with outside input, a deadline, or the end of the round before. It also begins where a person or an agent
    has decided on a request, since nothing that they had before them then can be its answer.
    """
    actions: set[str] = set()
    for event in case.chain(trigger):
        again = event is not trigger and event.type in (*timer.listens, *timer.unless)
        if again or _is_deadline(process, event):
            break
        if action := event.notes.get("action") or _action_in(event):
            actions.add(action)
            if approval := _approval_of(case, action, event):
                return approval.version, actions
        elif actions and event.origin == "person":
            break
        elif actions and event.notes.get("read"):
            return max(event.notes["read"]), actions
    return event.version, actions


def _action_in(event: Event) -> str | None:
    return event.data.get("action") if event.type.startswith(engine_events.PREFIX) else None


def _approval_of(case: Case, action: str, end: Event) -> Event | None:
    """Returns the last approval of the action before its first request went out, or None."""
    approval = None
    for event in case.events[: end.version]:
        if event.type == engine_events.EFFECT_STARTED and event.data["action"] == action:
            break
        decides = event.type == engine_events.DECIDED and event.notes.get("action") == action
        if decides and event.data["decision"] == Choice.APPROVE:
            approval = event
    return approval


def _news_behind(process: Process, case: Case, event: Event) -> Event:
    """Returns the input, person's answer or deadline from which the event follows.

    What follows from old news is old.
    """
    for cause in case.chain(event):
        if cause.origin == "person" or _is_deadline(process, cause):
            break
    return cause


def _is_deadline(process: Process, event: Event) -> bool:
    return event.type in _DEADLINES or (event.origin == "code" and isinstance(process.steps.get(event.by), Timer))
