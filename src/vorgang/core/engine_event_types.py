"""The fields of the engine's own events. Their names stand apart in `engine_events`, so `log` needs no schemas."""

from vorgang.core import engine_events
from vorgang.core.event_types import FIELD_TYPES, EventType, nullable, record
from vorgang.core.exact_json import Data

_TEXT, _INTEGER, _TIME = FIELD_TYPES["text"], FIELD_TYPES["integer"], FIELD_TYPES["datetime"]
_TEXTS = {"type": "array", "items": _TEXT}
_OBJECT = {"type": "object"}


def _choice(words: str) -> Data:
    return {"type": "string", "enum": words.split()}


_ACTION = {"step": _TEXT, "action": _TEXT}
_LEG = {**_ACTION, "part": _TEXT, "undo": FIELD_TYPES["boolean"]}
_ATTEMPT = {**_LEG, "attempt": _INTEGER}
_WHY = {"reason": _TEXT, "detail": _TEXT}
_QUESTION = {"role": nullable(_TEXT), "due": nullable(_TIME)}
_STOP = {**_LEG, **_WHY, "done": _TEXTS, "open": _TEXTS, "next": _TEXTS}
_MAIL = {"step": _TEXT, **_WHY, "sender": nullable(_TEXT), "subject": _TEXT}
_FIELDS: dict[str, dict[str, Data]] = {
    engine_events.AGENT_FAILED: {
        "step": _TEXT,
        "reason": _choice("invalid ungrounded truncated refused unavailable limit"),
        "detail": _TEXT,
    },
    engine_events.STEP_FAILED: {
        "step": _TEXT,
        "reason": _choice("expression invalid settings not_accepted unavailable gate crashed error"),
        "detail": _TEXT,
    },
    engine_events.LIMIT_REACHED: {"step": _TEXT, "reason": _choice("limit"), "limit": _TEXT, "detail": _TEXT},
    engine_events.DECIDED: {
        "item": _TEXT,
        "step": nullable(_TEXT),
        "decision": _TEXT,
        "by": _TEXT,
        "why": nullable(_TEXT),
    },
    engine_events.REOPENED: {"item": _TEXT, "step": nullable(_TEXT), "by": _TEXT, "why": nullable(_TEXT)},
    engine_events.RESUMED: {"steps": _TEXTS, "by": _TEXT},
    engine_events.CORRECTED: {
        "version": _INTEGER,
        "type": _TEXT,
        "data": _OBJECT,  # all fields as they are now
        "fields": _TEXTS,  # those that this correction has changed
        "again": FIELD_TYPES["boolean"],
        "by": _TEXT,
        "why": nullable(_TEXT),
    },
    engine_events.NOTED: {"text": _TEXT, "by": _TEXT},
    engine_events.REVEALED: {"version": _INTEGER, "field": _TEXT, "by": _TEXT},
    engine_events.PROPOSED: {"step": _TEXT, **_WHY, "role": _TEXT},
    engine_events.CANCELLED: {"by": _TEXT, "why": nullable(_TEXT)},
    engine_events.ERASED: {"by": _TEXT},
    engine_events.TOOL_READ: {
        "step": _TEXT,
        "via": _TEXT,
        "tool": _TEXT,
        "arguments": _OBJECT,
        "ok": FIELD_TYPES["boolean"],
        "result": {},
    },
    engine_events.CASE_OPENED: {"step": _TEXT, "case": _TEXT, "type": _TEXT},
    engine_events.PASSED_ON: {"step": _TEXT, "item": _TEXT, "role": _TEXT},
    engine_events.TASK_OPENED: {"step": _TEXT, **_WHY, **_QUESTION},
    engine_events.TASK_EXPIRED: {"step": _TEXT, **_WHY},
    engine_events.APPROVAL_REQUESTED: {**_LEG, **_WHY, **_QUESTION, "calls": {"type": "array", "items": _OBJECT}},
    engine_events.APPROVAL_REJECTED: {**_LEG, **_WHY},
    engine_events.APPROVAL_EXPIRED: {**_LEG, **_WHY},
    engine_events.EFFECT_STARTED: {
        **_ATTEMPT,
        "key": _TEXT,
        "via": _TEXT,
        "repeat": _choice("safe keyed natural_key never"),
        "request": _OBJECT,
        "send_by": _TIME,
        "over_by": _TIME,
        "key_until": nullable(_TIME),
    },
    engine_events.EFFECT_ANSWERED: {
        **_ATTEMPT,
        "outcome": _choice("accepted exists rejected throttled not_sent ambiguous partly"),
        "detail": _TEXT,
        "result": nullable(_OBJECT),
        "retry_at": nullable(_TIME),
    },
    engine_events.EFFECT_FAILED: _STOP,
    engine_events.EFFECT_UNKNOWN: _STOP,
    engine_events.EFFECT_UNCONFIRMED: _STOP,
    engine_events.EFFECT_CHECKED: {
        **_LEG,
        "verdict": _choice("confirmed contradicted unreadable"),
        "detail": _TEXT,
        "request": nullable(_OBJECT),
        "verified": nullable(_OBJECT),
    },
    engine_events.EFFECT_DONE: _ACTION,
    engine_events.EFFECT_DUPLICATE: {**_ACTION, **_WHY, "first_case": _TEXT},
    engine_events.EFFECT_UNDONE: {**_ACTION, "undone": _TEXTS, "kept": _TEXTS},
    engine_events.MAIL_BOUNCED: {"step": _TEXT, **_WHY, "recipients": _TEXTS, "status": nullable(_TEXT)},
    engine_events.MAIL_NOTED: _MAIL,
    engine_events.MAIL_SET_ASIDE: _MAIL,
    engine_events.MAIL_UNMATCHED: {**_MAIL, "text": _TEXT, "attachments": _TEXTS, "suggested": nullable(_TEXT)},
}
ENGINE_TYPES = {name: EventType(name=name, schema=record(fields, list(fields))) for name, fields in _FIELDS.items()}
