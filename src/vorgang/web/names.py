"""The names of event types, item kinds and fields, as a reader sees them."""

from vorgang.core.engine_events import TITLES
from vorgang.core.outcomes import ItemKind
from vorgang.inbox.kinds import KINDS
from vorgang.web.translator import Translator


def type_name(t: Translator, name: str) -> str:
    """Translates the name of an engine's event type. A process's own types keep their names."""
    return t.say(TITLES[name]) if name in TITLES else name


def item_kind(t: Translator, kind: ItemKind) -> str:
    return t.say(KINDS[kind].name)


def field_name(name: str) -> str:
    """Turns a key such as "due_date" into a label such as "Due date"."""
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
