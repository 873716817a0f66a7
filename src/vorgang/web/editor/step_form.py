"""A step's form, built from the table of its kind's keys."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from vorgang.core.event_types import EventType
from vorgang.editor.sources import Pairs, listed
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Readers
from vorgang.formats.yaml_edit import Value
from vorgang.steps.kinds import StepKind
from vorgang.steps.reviewer import VERDICT
from vorgang.web.editor import case_controls
from vorgang.web.editor.case_controls import Reads, Vocabulary
from vorgang.web.editor.controls import Control, Flag, Group, Line, Lines, Period, Pick, Picks, Row, Rows
from vorgang.web.names import type_name

_ELSEWHERE = ("name", "kind", "formerly")  # a whole change sets these
_OF_A_MAIL = ("to", "subject", "text")
_USUAL = ("listens", "role", "reads", "examples", "due", "wait", "unless", "rules")


def _are_texts(value: Value) -> bool:
    return all(isinstance(entry, str) for entry in listed(value))


def _names_fields(entry: Value) -> bool:
    return all(map(_are_texts, entry.values())) if isinstance(entry, dict) else isinstance(entry, str)


@dataclass(kw_only=True)
class _Rules(Rows):
    def read(self) -> Value:
        rules = super().read() or []
        # A rule with no condition takes all that is left, so a new one with a condition belongs before it.
        return sorted(rules, key=lambda rule: "when" not in rule) or None


@dataclass(frozen=True)
class Builder:
    """Makes the controls for one step's header."""

    words: Vocabulary
    header: Pairs
    roles: Sequence[str]

    @property
    def written(self) -> list[str]:
        keys = ("writes", "opens", "otherwise", "new", *(() if "call" in self.header else ("reply",)))
        blocks = [self.header, *(rule for rule in listed(self.header.get("rules")) if isinstance(rule, dict))]
        names = (name for block in blocks for key in keys for name in listed(block.get(key)))
        return list(dict.fromkeys(name for name in names if isinstance(name, str) and name in self.words.types))

    def _types(self, old: Value) -> dict[str, str]:
        names = [name for name, one in self.words.types.items() if one.line is not None]
        return {name: type_name(self.words.t, name) for name in (*names, *listed(old))}

    def control(self, key: Key, old: Value) -> Control:
        """Returns the key's control or, where its value is more than that can express, one that only shows it."""
        t, words = self.words.t, self.words
        label, hint = (t.say(text) if text else "" for text in (key.label, key.hint))
        is_one, made = old is None or isinstance(old, str), Control(old=old)
        match key.form:
            case "line" | "count" | "text" if is_one:
                made = Line(old=old, is_long=key.form == "text" or "\n" in (old or ""))
            case "lines" if _are_texts(old):
                made = Lines(old=old)
            case "role" if is_one:
                made = Pick(old=old, options={role: role for role in self.roles}) if self.roles else Line(old=old)
            case "choice" if is_one:
                made = Pick(old=old, options={choice: choice for choice in key.choices})
            case "type" if is_one:
                made = Pick(old=old, options=self._types(old))
            case "types" if _are_texts(old):
                made = Picks(old=old, options=self._types(old))
            case "flag" if is_one:
                made = Flag(old=old)
            case "period" if is_one:
                made = Period(old=old, t=t)
            case "condition":
                made = case_controls.condition(words, old, label)
            case "fills":
                made = case_controls.fills(words, old, self.written, label)
            case "reads" if all(map(_names_fields, listed(old))):
                made = Reads(old=old, words=words)
            case "rules" if all(isinstance(rule, dict) for rule in listed(old)):
                made = self._rules(key.keys, old)
            case "examples" if all(isinstance(example, dict) for example in listed(old)):
                rows = [self._example(example, n) for n, example in enumerate((*listed(old), None), 1)]
                made = Rows(old=old, rows=rows)
            case "block" if old is None or isinstance(old, dict) or (key.short_for and is_one):
                own = old if isinstance(old, dict) else {key.short_for or "": old} if old and old != "true" else {}
                is_other_call = _OF_A_MAIL[0] in key.keys and own.keys().isdisjoint(_OF_A_MAIL)
                made = Group(old=old, parts=self.parts({} if is_other_call else key.keys, own), short_for=key.short_for)
        made.label, made.hint = label, made.hint or hint
        return made

    def parts(self, keys: Readers, own: Pairs) -> dict[str, Control]:
        """Returns a control for each key that can be set here, and shows each other one that the file has."""
        found = {}
        for name in (*keys, *(name for name in own if name and name not in keys)):
            key = keys.get(name)
            control = self.control(key if isinstance(key, Key) else Key("other"), own.get(name))
            control.label = control.label or name
            has_use = control.form != "kept" and (control.form != "group" or control.children())
            if name in own or has_use:
                found[name] = control
        return found

    def _rules(self, keys: Readers, old: Value) -> Control:
        t, rows = self.words.t, []
        for number, rule in enumerate((*listed(old), None), 1):
            own = rule or {}
            # What all rules fill in stands in the step's own "with".
            parts = replace(self, header=own).parts({k: v for k, v in keys.items() if k != "opens" or k in own}, own)
            label = t("Rule {}", number) if rule else t("A further rule")
            if rule and "when" not in own:
                label = t("Otherwise") if number > 1 else label
                parts["when"].is_rare = True
            rows.append(Row(old=rule, label=label, parts=parts, t=t, is_sorted=True))
        return _Rules(old=old, rows=rows)

    def _values(self, old: Value, event_types: Sequence[EventType], label: str, only: Collection[str] = ()) -> Control:
        if old is not None and not isinstance(old, dict):
            return Control(old=old, label=label)
        own = old or {}
        schemas = {name: one.schema_at(name) for one in event_types for name in one.fields}
        parts = {
            name: case_controls.field_value(self.words, own.get(name), name, schema)
            for name, schema in schemas.items()
            if name in own or name in only
        }
        return Group(
            old=old, label=label, parts={k: part for k, part in parts.items() if part.form != "kept" or k in own}
        )

    def _given(self, old: Value) -> Control:
        t, types = self.words.t, self.words.types
        if old is None or isinstance(old, str):
            return Line(old=old, label=t("The case says"), is_long=True)
        if not all(isinstance(entry, dict) and entry.keys() <= types.keys() for entry in listed(old)):
            return Control(old=old, label=t("The case says"))
        events = [
            Group(old=entry, parts={n: self._values(data, [types[n]], type_name(t, n)) for n, data in entry.items()})
            for entry in listed(old)
        ]
        return _Events(old=old, parts={str(number): event for number, event in enumerate(events)})

    def _example(self, example: Pairs | None, number: int) -> Row:
        t, own = self.words.t, example or {}
        asked = [VERDICT] if "releases" in self.header else [self.words.types[name] for name in self.written]
        parts = {"given": self._given(own.get("given"))}
        if asked[1:]:
            parts["writes"] = Pick(
                old=own.get("writes"), options={one.name: one.name for one in asked}, label=t("Result")
            )
        filled = self.header.get("with") or {}
        answered = [one for one in asked if own.get("writes") in (None, one.name)]
        fields = [name for one in answered for name in one.fields if name not in filled]
        if fields or "with" in own:
            parts["with"] = self._values(own.get("with"), answered, t("The right answer"), fields)
        return Row(old=example, label=t("Example {}", number) if example else t("A further example"), parts=parts, t=t)


class _Events(Group):
    """The events that an example is given, which are a list."""

    def read(self) -> Value:
        events = [part.value() or dict.fromkeys(part.old) for part in self.parts.values()]
        return events if isinstance(self.old, list) else events[0]


def form_for(builder: Builder, kind: StepKind, body: str, reserved: Collection[str]) -> Group:
    """Returns the form: the text below the header as "body", and then the header's keys as "header"."""
    t, header = builder.words.t, builder.header
    keys = {name: key for name, key in kind.all_keys.items() if name not in _ELSEWHERE}
    parts = builder.parts(keys, {name: value for name, value in header.items() if name not in _ELSEWHERE})
    for name, part in parts.items():
        is_usual = name in (*_USUAL, *kind.required) and (name != "rules" or "writes" not in header)
        part.is_admins, part.is_rare = name in reserved, name not in header and not is_usual
    text = Line(old=body, label=t.say(kind.body), is_long=True, is_admins="body" in reserved)
    if "examples" in header:
        text.hint = t("A model follows its examples more than its instruction. Change those too, and try it out.")
    return Group(parts={"body": text, "header": Group(old=header, parts=parts)})
