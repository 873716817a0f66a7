"""Names as a reader sees them."""

from vorgang.core.engine_events import TITLES
from vorgang.core.i18n import Message
from vorgang.web.translator import Translator

ITEM_KINDS = {
    "approval": Message("Approval"),
    "held": Message("Held draft"),
    "task": Message("Task"),
    "unknown": Message("Outcome unknown"),
    "unconfirmed": Message("Not confirmed"),
    "failed": Message("Failed"),
    "duplicate": Message("Duplicate"),
    "unmatched": Message("Unmatched mail"),
}


def type_name(t: Translator, name: str) -> str:
    """A process's own types are the department's words already."""
    return t.say(TITLES[name]) if name in TITLES else name


def item_kind(t: Translator, kind: str) -> str:
    return t.say(ITEM_KINDS[kind])


def field_name(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
