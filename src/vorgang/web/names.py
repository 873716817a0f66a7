"""Names as a reader sees them."""

from typing import TYPE_CHECKING

from vorgang.core.engine_events import TITLES
from vorgang.core.i18n import Phrase

if TYPE_CHECKING:
    from vorgang.web.render import Translator

ITEM_KINDS = {
    "approval": Phrase("Approval", "Genehmigung"),
    "held": Phrase("Held draft", "Entwurf angehalten"),
    "task": Phrase("Task", "Aufgabe"),
    "unknown": Phrase("Outcome unknown", "Ausgang unbekannt"),
    "unconfirmed": Phrase("Not confirmed", "Nicht bestätigt"),
    "failed": Phrase("Failed", "Gescheitert"),
    "duplicate": Phrase("Duplicate", "Doppelt"),
    "unmatched": Phrase("Unmatched mail", "Mail ohne Vorgang"),
}


def type_name(t: "Translator", name: str) -> str:
    """A process's own types are the department's words already."""
    return t(*TITLES[name]) if name in TITLES else name


def item_kind(t: "Translator", kind: str) -> str:
    return t(ITEM_KINDS[kind].english, ITEM_KINDS[kind].german)


def field_name(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
