"""What comes next for one call, on plain values."""

from datetime import UTC, datetime, timedelta

import pytest

from vorgang.core.action_history import Attempt, Leg
from vorgang.core.event import Event
from vorgang.core.jitter import spread
from vorgang.core.settings import Connection
from vorgang.core.steps import Call, Operation, Verify
from vorgang.steps.effect.next_move import Pause, Read, Send, Stop, next_move

CALL = Call(form="http", via="shop", fields={}, line=1)
SHOP = Connection(type="http", attempts=3, key_valid_for=timedelta(hours=1))
READ_BACK = Verify(call=CALL, expect=None, within=timedelta(seconds=30), after=timedelta(seconds=5))


def at(seconds):
    return datetime(2026, 3, 2, tzinfo=UTC) + timedelta(seconds=seconds)


def event(version, **data):
    rest = dict.fromkeys(("case", "id", "type", "by", "cause", "correlation", "definition"), "")
    return Event(version=version, time=at(0), recorded=at(0), origin="engine", data=data, **rest)


def move(*outcomes, repeat="never", sent_as=None, now=10, verify=None, verdict=None, retry_at=None, person=None):
    """Every attempt was made at second 0. An outcome of None is a start with no answer."""
    leg = Leg("", False)
    for number, outcome in enumerate(outcomes):
        start = event(2 * number + 1, repeat=sent_as or repeat, key_until=at(3600).isoformat())
        answer = event(2 * number + 2, outcome=outcome, detail="Said.", retry_at=retry_at and at(retry_at).isoformat())
        leg.attempts.append(Attempt(start, outcome and answer))
    if verdict:
        leg.check = event(50, verdict=verdict, detail="Looked.")
    if person:
        leg.resumed = event(99)
        leg.denied = 99 if person == "not-done" else 0
    found = next_move(leg, Operation(call=CALL, repeat=repeat, verify=verify), SHOP, at(now))
    return (found.kind, found.reason, found.limit) if isinstance(found, Stop) else found


UNKNOWN = ("unknown", "ambiguous", None)
PROMISES = {
    "a new call is sent": ([], {}, Send()),
    "what never left is sent again": (["not_sent"], {}, Send()),
    "pauses double": (["not_sent"] * 2, {"now": 0}, Pause(at(spread(2, "", "", 2)))),
    "the target's pause is kept": (["throttled"], {"retry_at": 60}, Pause(at(60))),
    "a pause of days goes to a person": (["throttled"], {"retry_at": 200_000}, ("failed", "throttled", None)),
    "attempts are bounded": (["not_sent"] * 3, {}, ("failed", "not_sent", "attempts")),
    "a person's retry starts the count anew": (["not_sent"] * 3, {"person": "retry"}, Send()),
    "a refusal is not repeated": (["rejected"], {"repeat": "safe"}, ("failed", "rejected", None)),
    "what is partly done is not repeated": (["partly"], {"repeat": "safe"}, ("failed", "partly", None)),
    "a lost reply is not repeated on a guess": (["ambiguous"], {}, UNKNOWN),
    "a start with no answer is in doubt": ([None], {}, UNKNOWN),
    "a safe call in doubt is repeated": (["ambiguous"], {"repeat": "safe"}, Send()),
    "a live key allows a repeat": (["ambiguous"], {"repeat": "keyed"}, Send()),
    "a key about to be forgotten allows none": (["ambiguous"], {"repeat": "keyed", "now": 3590}, UNKNOWN),
    "an edit to the file allows no repeat": (["ambiguous"], {"repeat": "safe", "sent_as": "never"}, UNKNOWN),
    "a later refusal does not end a doubt": (["ambiguous", "rejected"], {"repeat": "keyed"}, UNKNOWN),
    "a person's not-done ends a doubt": (["ambiguous"], {"person": "not-done"}, Send()),
    "a person's retry does not": (["ambiguous"], {"person": "retry"}, UNKNOWN),
    "a doubt is read back first": (["ambiguous"], {"verify": READ_BACK}, Read(at(5), at(35))),
    "not found allows no repeat": (["ambiguous"], {"verify": READ_BACK, "verdict": "contradicted"}, UNKNOWN),
    "a read-back waits for its time": (["accepted"], {"verify": READ_BACK, "now": 1}, Pause(at(5))),
    "a success is read back": (["accepted"], {"verify": READ_BACK}, Read(at(5), at(35))),
    "a contradicted success goes to a person": (
        ["accepted"],
        {"repeat": "safe", "verify": READ_BACK, "verdict": "contradicted"},
        ("unconfirmed", "contradicted", None),
    ),
}


@pytest.mark.parametrize(("outcomes", "circumstances", "expected"), PROMISES.values(), ids=PROMISES)
def test_next_move(outcomes, circumstances, expected):
    assert move(*outcomes, **circumstances) == expected
