"""What an action's events say about it."""

from datetime import UTC, datetime

import pytest

from vorgang.core import engine_events
from vorgang.core.action_history import action_of, derive_key
from vorgang.core.case import Case
from vorgang.core.event import Event

NOW = datetime(2026, 3, 2, tzinfo=UTC)
ACTION = derive_key("event 1", "order")
LEG = {"action": ACTION, "part": "", "undo": False}

STARTED = {"type": engine_events.EFFECT_STARTED, "data": LEG}
ASKED = {"type": engine_events.APPROVAL_REQUESTED, "data": LEG}
EXPIRED = {"type": engine_events.APPROVAL_EXPIRED, "data": LEG}
INPUT = {"type": "Asked", "origin": "outside"}


def answered(outcome, attempt=1):
    return {"type": engine_events.EFFECT_ANSWERED, "data": {**LEG, "attempt": attempt, "outcome": outcome}}


def checked(verdict):
    return {"type": engine_events.EFFECT_CHECKED, "data": {**LEG, "verdict": verdict}}


def decided(decision):
    """A decision on the item of the first event after the trigger."""
    return {"type": engine_events.DECIDED, "data": {"item": "event 2", "decision": decision}, "notes": LEG}


def facts_after(history):
    usual = {"case": "c", "time": NOW, "recorded": NOW, "by": "x", "cause": None, "correlation": "x", "definition": "d"}
    events = [
        Event(**usual, version=version, id=f"event {version}", **{"origin": "engine", **given})
        for version, given in enumerate([INPUT, *history], 1)
    ]
    case = Case("c", tuple(events))
    action = action_of(case, "order", case.at(1))
    leg = action.leg("")
    return {
        "begun": action.begun,
        "touched": action.touched,
        "ended": action.ended,
        "succeeded": leg.success is not None,
        "doubts": len(leg.doubts),
        "confirmed": leg.confirmed,
        "consents": [consent.state for consent in action.consents],
        "outdated": any(consent.outdated(case) for consent in action.consents),
    }


PROMISES = {
    "with no events nothing has begun": ([], {"begun": False, "touched": False, "ended": False}),
    "a start with no answer is in doubt": ([STARTED], {"touched": True, "doubts": 1}),
    "a refusal has touched nothing": ([STARTED, answered("rejected")], {"begun": True, "touched": False}),
    "what exists already is a success": ([STARTED, answered("exists")], {"succeeded": True}),
    "a later refusal clears no doubt": ([STARTED, STARTED, answered("rejected", 2)], {"doubts": 1}),
    "a later success clears the doubt": ([STARTED, STARTED, answered("accepted", 2)], {"doubts": 0}),
    "a person's not-done clears the doubt": ([STARTED, decided("not-done")], {"doubts": 0, "touched": False}),
    "a person's retry clears no doubt": ([STARTED, decided("retry")], {"doubts": 1}),
    "a late receipt outweighs not-done": ([STARTED, decided("not-done"), answered("accepted")], {"succeeded": True}),
    "a person's done counts as touched": ([STARTED, answered("rejected"), decided("done")], {"touched": True}),
    "a confirmation outlasts a late answer": (
        [STARTED, checked("confirmed"), answered("ambiguous")],
        {"confirmed": True},
    ),
    "a contradiction confirms nothing": ([STARTED, checked("contradicted")], {"confirmed": False}),
    "another action's events do not count": ([{**STARTED, "data": {**LEG, "action": "other"}}], {"begun": False}),
    "a process's event cannot pose as the engine's": ([{"type": "Ordered", "data": LEG}], {"ended": False}),
    "the step's own event ends it": ([{"type": "Ordered", "notes": {"action": ACTION}}], {"ended": True}),
    "a request is open until it is decided": ([ASKED], {"consents": ["open"]}),
    "an approval grants it": ([ASKED, decided("approve")], {"consents": ["granted"], "outdated": False}),
    "a start uses the approval up": ([ASKED, decided("approve"), STARTED], {"consents": ["used"]}),
    "a rejected request lapses": ([ASKED, decided("reject")], {"consents": ["lapsed"]}),
    "an expired request lapses": ([ASKED, EXPIRED], {"consents": ["lapsed"]}),
    "new input outdates an unused approval": ([ASKED, decided("approve"), INPUT], {"outdated": True}),
    "input before the approval does not": ([ASKED, INPUT, decided("approve")], {"outdated": False}),
    "input after the start does not": ([ASKED, decided("approve"), STARTED, INPUT], {"outdated": False}),
}


@pytest.mark.parametrize(("history", "expected"), PROMISES.values(), ids=PROMISES)
def test_action_of(history, expected):
    facts = facts_after(history)
    assert {name: facts[name] for name in expected} == expected
