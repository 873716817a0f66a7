"""An event type's form: its own keys, and a table of its fields and their choices."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from vorgang.editor.rename import long_form
from vorgang.editor.sources import Pairs
from vorgang.formats.yaml_edit import Value
from vorgang.process.event_types import FIELD_KEYS, TYPE_KEYS
from vorgang.web.editor.controls import Control, Flag, Group, Line, Pick, Row, Rows
from vorgang.web.editor.step_form import Builder
from vorgang.web.names import SORTS

_PREFIXES = {"optional": "optional ", "list": "list of "}
_IN_THE_TABLE = ("type", "optional", "list", "label", "choices")


@dataclass(kw_only=True)
class _Label(Line):
    """A label in the page's language. Its texts in other languages stay."""

    language: str

    def shown(self) -> list[str]:
        return [(self.old.get(self.language) if isinstance(self.old, dict) else self.old) or ""]

    def read(self) -> Value:
        if not isinstance(self.old, dict):
            return super().read()
        return {key: text for key, text in (self.old | {self.language: super().read()}).items() if text} or None


@dataclass(kw_only=True)
class _Named(Row):
    """A row of a dictionary."""

    key: str

    def read(self) -> Value:
        return self.pairs()


class _ByName(Rows):
    form = "table"

    def children(self) -> Mapping[str, Control]:
        return {row.label: row for row in self.rows}

    def read(self) -> Value:
        return {row.key: row.value() for row in self.kept() if isinstance(row, _Named)} or None


@dataclass(kw_only=True)
class _Field(_Named):
    """One field. It is edited in its long form, and goes back into the file as short as it was."""

    written: Value

    def value(self) -> Value:
        if not any(part.is_touched for part in self.parts.values()):
            return self.written
        keys, was = self.pairs(), long_form(self.written)
        if isinstance(rows := self.parts.get("choices"), Rows):
            choices: Pairs = keys.pop("choices", {})
            words = {choice: own.get("words") for choice, own in choices.items()}
            labels = {choice: own["label"] for choice, own in choices.items() if own.get("label")}
            worded = words if any(words.values()) else list(words)
            keys |= (
                {"choices": worded, "labels": labels}
                if rows.is_touched
                else {k: was.get(k) for k in ("choices", "labels")}
            )
        for key, prefix in reversed(_PREFIXES.items()):
            if "type" in keys and key not in was and keys.pop(key, None):
                keys["type"] = prefix + keys["type"]
        keys = {key: keys[key] for key in dict.fromkeys((*was, *keys)) if keys.get(key) not in (None, {})}
        is_short = not isinstance(self.written, dict) and len(keys) == 1 and not isinstance(keys.get("choices"), dict)
        return next(iter(keys.values())) if is_short else keys


def _unfolded(field: Value) -> Pairs:
    keys = dict(long_form(field))
    if found := isinstance(keys.get("type"), str) and re.fullmatch(r"(optional )?(list of )?(.*)", keys["type"], re.S):
        keys |= {"type": found[3]} | {
            key: "true" for key, given in zip(_PREFIXES, found.groups(), strict=False) if given
        }
    return keys


def _choices(builder: Builder, keys: Pairs) -> Control:
    t, choices, labels = builder.words.t, keys["choices"], keys.get("labels") or {}
    words = choices if isinstance(choices, dict) else dict.fromkeys(choices)
    rows = []
    for choice in words:
        own = {"label": labels.get(choice), "words": words[choice]}
        parts: dict[str, Control] = {
            "label": _Label(old=own["label"], label=t("Shown as"), language=t.language),
            "words": Line(old=own["words"], label=t("Explained to the agent as")),
        }
        rows.append(_Named(old=own, key=choice, label=choice, parts=parts, t=t))
    return _ByName(old={row.key: row.old for row in rows}, label=t("Choices"), rows=rows)


def _field(builder: Builder, name: str, written: Value) -> Row:
    t, keys = builder.words.t, _unfolded(written)
    parts = builder.parts({k: key for k, key in FIELD_KEYS.items() if k != "formerly"}, keys)
    parts.pop("formerly", None)
    if isinstance(keys.get("type"), str):
        sorts = {sort: t.say(words) for sort, words in SORTS.items()}
        parts["type"] = Pick(old=keys["type"], options=sorts, nothing=None, label=parts["type"].label)
    else:
        parts.pop("type", None)
    choices = keys.get("choices")
    are_plain = isinstance(choices, list | dict) and all(isinstance(choice, str) for choice in choices)
    if are_plain and isinstance(keys.get("labels", {}), dict):
        parts["choices"] = _choices(builder, keys)
        parts.pop("labels", None)
    if not isinstance(keys.get("label"), list):
        parts["label"] = _Label(old=keys.get("label"), label=t("Shown as"), language=t.language)
    parts["grounded"] = Flag(old=keys.get("grounded"), label=parts["grounded"].label, when_ticked="false")
    for key, part in parts.items():
        part.is_rare = key not in _IN_THE_TABLE
    return _Field(old=keys, written=written, key=name, label=name, parts=parts, t=t)


def form_for(builder: Builder, keys: Pairs, is_reserved: Callable[[str | None], bool]) -> Group:
    """Returns the form. `is_reserved` says whether a change of that field, or of the type itself, takes an admin."""
    t = builder.words.t
    own = {name: value for name, value in keys.items() if name not in ("fields", "formerly")}
    parts = builder.parts({name: key for name, key in TYPE_KEYS.items() if name not in ("fields", "formerly")}, own)
    if not isinstance(keys.get("label"), list):
        parts["label"] = _Label(old=keys.get("label"), label=t("Heading of its form"), language=t.language)
    parts["from"] = Flag(old=keys.get("from"), label=parts["from"].label, when_ticked="outside")
    parts["grounded"] = Flag(old=keys.get("grounded"), label=parts["grounded"].label, when_ticked="false")
    for name, part in parts.items():
        part.is_rare = name not in (*keys, "description", "final")
        part.is_admins = name not in ("description", "label") and (name not in ("final", "like") or is_reserved(None))
    if isinstance(fields := keys.get("fields"), dict):
        rows = [_field(builder, name, field) for name, field in fields.items()]
        for row in rows:
            row.is_admins = is_reserved(row.label)
        parts["fields"] = _ByName(old=fields, label=t("Fields"), rows=rows)
    return Group(old=keys, parts=parts)
