"""The schemas of the engine's own events. Steps may listen to them like to any other."""

from vorgang.core import names
from vorgang.core.jsontext import Data
from vorgang.core.schemas import FIELD_TYPES, EventType, nullable, record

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
    names.AGENT_FAILED: {
        "step": _TEXT,
        "reason": _choice("invalid ungrounded truncated refused unavailable limit"),
        "detail": _TEXT,
    },
    names.STEP_FAILED: {
        "step": _TEXT,
        "reason": _choice("expression invalid settings not_accepted unavailable gate crashed error"),
        "detail": _TEXT,
    },
    names.LIMIT_REACHED: {"step": _TEXT, "reason": _choice("limit"), "limit": _TEXT, "detail": _TEXT},
    names.DECIDED: {"item": _TEXT, "step": nullable(_TEXT), "decision": _TEXT, "by": _TEXT, "why": nullable(_TEXT)},
    names.CANCELLED: {"by": _TEXT, "why": nullable(_TEXT)},
    names.ERASED: {"by": _TEXT},
    names.TOOL_READ: {
        "step": _TEXT,
        "via": _TEXT,
        "tool": _TEXT,
        "arguments": _OBJECT,
        "ok": FIELD_TYPES["boolean"],
        "result": {},
    },
    names.TASK_OPENED: {"step": _TEXT, **_WHY, **_QUESTION},
    names.TASK_EXPIRED: {"step": _TEXT, **_WHY},
    names.APPROVAL_REQUESTED: {**_LEG, **_WHY, **_QUESTION, "calls": {"type": "array", "items": _OBJECT}},
    names.APPROVAL_REJECTED: {**_LEG, **_WHY},
    names.APPROVAL_EXPIRED: {**_LEG, **_WHY},
    names.EFFECT_STARTED: {
        **_ATTEMPT,
        "key": _TEXT,
        "via": _TEXT,
        "repeat": _choice("safe keyed natural_key never"),
        "request": _OBJECT,
        "send_by": _TIME,
        "over_by": _TIME,
        "key_until": nullable(_TIME),
    },
    names.EFFECT_ANSWERED: {
        **_ATTEMPT,
        "outcome": _choice("accepted exists rejected throttled not_sent ambiguous partly"),
        "detail": _TEXT,
        "result": nullable(_OBJECT),
        "retry_at": nullable(_TIME),
    },
    names.EFFECT_FAILED: _STOP,
    names.EFFECT_UNKNOWN: _STOP,
    names.EFFECT_UNCONFIRMED: _STOP,
    names.EFFECT_CHECKED: {
        **_LEG,
        "verdict": _choice("confirmed contradicted unreadable"),
        "detail": _TEXT,
        "request": nullable(_OBJECT),
        "verified": nullable(_OBJECT),
    },
    names.EFFECT_DONE: _ACTION,
    names.EFFECT_DUPLICATE: {**_ACTION, **_WHY, "first_case": _TEXT},
    names.EFFECT_UNDONE: {**_ACTION, "undone": _TEXTS, "kept": _TEXTS},
    names.MAIL_BOUNCED: {"step": _TEXT, **_WHY, "recipients": _TEXTS, "status": nullable(_TEXT)},
    names.MAIL_NOTED: _MAIL,
    names.MAIL_SET_ASIDE: _MAIL,
    names.MAIL_UNMATCHED: {**_MAIL, "text": _TEXT, "attachments": _TEXTS, "suggested": nullable(_TEXT)},
}
ENGINE_TYPES = {name: EventType(name=name, schema=record(fields, list(fields))) for name, fields in _FIELDS.items()}
