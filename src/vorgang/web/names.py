"""The names of event types, item kinds and fields, as a reader sees them."""

import re
from collections.abc import Mapping

from vorgang.core.engine_events import TITLES
from vorgang.core.event_types import CHOICE_LABELS, FIELD_TYPES, LABEL, main_type
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.core.outcomes import ItemKind
from vorgang.inbox.kinds import KINDS
from vorgang.web.translator import Translator

SORTS = {
    "text": Message("Text"),
    "number": Message("Number"),
    "integer": Message("Whole number"),
    "money": Message("Amount of money"),
    "boolean": Message("Yes or no"),
    "date": Message("Date"),
    "datetime": Message("Date and time"),
    "email": Message("E-mail address"),
    "iban": Message("IBAN"),
    "file": Message("File"),
}
_ABBREVIATION = re.compile(r"\w|\d+|Nr|No|Dr|Str|ca|bzw|ggf|evtl|inkl|incl|max|mind|zzgl")


def type_name(t: Translator, name: str) -> str:
    """Translates the name of an engine's event type. A process's own types keep their names."""
    return t.say(TITLES[name]) if name in TITLES else name


def item_kind(t: Translator, kind: ItemKind) -> str:
    return t.say(KINDS[kind].name)


def field_name(name: str) -> str:
    """Turns a key such as "due_date" into a label such as "Due date"."""
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def in_language(t: Translator, label: Mapping[str, str] | None) -> str:
    """Returns a label's text in the reader's language, or "" if it has none in that."""
    return label.get(t.language) or label.get("", "") if label else ""


def split_heading(text: str) -> tuple[str, str]:
    """Splits a label or a description into its first sentence and the rest. "z. B." ends no sentence."""
    text = text.strip()
    ends = re.finditer(r"\b(\w*)\W?([.?!])\s+(?=[A-ZÄÖÜ])", text)
    end = next((f.end() for f in ends if f[2] != "." or not _ABBREVIATION.fullmatch(f[1])), len(text))
    return text[:end].strip().removesuffix("."), text[end:]


def field_label(t: Translator, name: str, schema: Data | None) -> str:
    usual = t("Email") if name == "email" else field_name(name)
    return split_heading(in_language(t, (schema or {}).get(LABEL)))[0] or usual


def sort_name(t: Translator, schema: Data) -> str:
    """Says what a field holds."""
    own = schema.get("items") or schema
    if choices := [choice_label(t, choice, own) or str(choice) for choice in own.get("enum", ()) if choice is not None]:
        said = ", ".join(choices)
    else:
        sorts = (name for name, one in FIELD_TYPES.items() if _sort(one) == _sort(own))
        said = next((t.say(SORTS[name]) for name in sorts), t("Fields of its own"))
    return t("Several: {}", said) if "items" in schema else said


def _sort(schema: Data) -> object:
    return main_type(schema), schema.get("format"), schema.get("x-type")


def choice_label(t: Translator, choice: object, schema: Data | None) -> str:
    """Returns a choice's label, or "" if it has none."""
    return in_language(t, (schema or {}).get(CHOICE_LABELS, {}).get(str(choice)))
