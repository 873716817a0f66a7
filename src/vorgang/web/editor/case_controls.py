"""The controls that refer to a case's fields: conditions, what a step fills in, and what an agent reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from vorgang.core.event_types import EventType, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.editor import conditions
from vorgang.editor.conditions import Comparison, Simple, Subject
from vorgang.editor.sources import listed
from vorgang.formats.yaml_edit import Quoted, Value
from vorgang.web.editor.controls import Control, Group, Inline, Line, Pick, Picks
from vorgang.web.forms.typed import Typing, Unfit
from vorgang.web.map.sentences import subject_name, value_name
from vorgang.web.names import choice_label, field_label, type_name
from vorgang.web.translator import Translator

_ALL = "*"


def typed_as(schema: Data) -> str:
    """Returns the name under which `Typing` reads this field's values."""
    sort = schema.get("x-type") or schema.get("format") or main_type(schema)
    return str(sort) if sort in ("money", "number", "integer", "date", "date-time") else "text"


@dataclass(frozen=True)
class Vocabulary:
    """The events and fields that one step can refer to."""

    typing: Typing
    types: Mapping[str, EventType]
    heard: Sequence[str]
    earlier: Sequence[str]  # the types that a case can have by then

    @property
    def t(self) -> Translator:
        return self.typing.t

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        own = [("event", field) for name in self.heard for field in self.types[name].fields]
        others = (name for name in self.earlier if [name] != list(self.heard))
        found: list[Subject] = [*own, *(("case", name, field) for name in others for field in self.types[name].fields)]
        return {conditions.path(one): one for one in (*found, *(("has", name) for name in self.earlier))}

    def schema(self, subject: Subject) -> Data:
        owners = self.heard if subject[0] == "event" else subject[1:2] if subject[0] == "case" else ()
        found = (self.types[name].schema_at(subject[-1]) for name in owners if name in self.types)
        return next(filter(None, found), {})

    def may_be_empty(self, subject: Subject) -> bool:
        return "null" in self.schema(subject).get("type", "null") or (subject[0] == "event" and len(self.heard) > 1)

    def name(self, subject: Subject) -> str:
        return subject_name(self.t, subject, self.schema(subject))

    def choices(self, schema: Data) -> dict[str, Json]:
        """Returns the values that a field can have, by their words, if it has a fixed set."""
        schema = schema.get("items") or schema
        values = [True, False] if main_type(schema) == "boolean" else schema.get("enum", ())
        return {value_name(self.t, value, schema): value for value in values if value is not None}

    def read(self, schema: Data, text: str) -> Json:
        """Returns the value that somebody has typed for a field, or raises `Unfit`."""
        if not (choices := self.choices(schema)):
            return self.typing.read(typed_as(schema), text)
        for words, value in choices.items():
            if text.strip().casefold() in (words.casefold(), str(value).casefold()):
                return value
        raise Unfit(self.t("“{}” is not one of these: {}.", text, ", ".join(choices)))

    def spelled(self, schema: Data, value: Json) -> str:
        if isinstance(value, bool) or self.choices(schema):
            return value_name(self.t, value, schema.get("items") or schema)
        return self.typing.spelled(typed_as(schema) if isinstance(value, str) else "number", value)


@dataclass(kw_only=True)
class _Comparing(Inline):
    """One row of a condition."""

    form = "comparing"
    words: Vocabulary
    row: Comparison | None

    def __post_init__(self) -> None:
        words, row, t = self.words, self.row, self.words.t
        self.subjects = ({conditions.path(row.subject): row.subject} if row else {}) | words.subjects
        options = {path: words.name(subject) for path, subject in self.subjects.items()}
        tests = {sign: t.say(name) for sign, name in conditions.TESTS.items()}
        value = words.spelled(words.schema(row.subject), row.value) if row and row.value is not None else None
        self.parts = {
            "field": Pick(old=row and conditions.path(row.subject), options=options, label=t("Field")),
            "test": Pick(old=row.test if row else "==", options=tests, nothing=None, label=t("Comparison")),
            "value": Line(old=value, label=t("Value")),
        }

    @property
    def suggestions(self) -> dict[str, list[str]]:
        found = {path: list(self.words.choices(self.words.schema(one))) for path, one in self.subjects.items()}
        return {path: choices for path, choices in found.items() if choices}

    def comparison(self) -> Comparison | None:
        if not self.is_touched:
            return self.row
        t, (path, test, text) = self.words.t, (part.text for part in self.parts.values())
        if path not in self.subjects or test not in conditions.TESTS:
            if path or (text and not self.row):
                raise Unfit(t("Please choose the field that is to be compared."))
            return None
        subject = self.subjects[path]
        schema = self.words.schema(subject)
        if subject[0] == "has" or test in ("given", "missing"):
            if test not in ("given", "missing"):
                raise Unfit(t("An event can only be there, or be missing."))
            return Comparison(subject, test)
        is_list, is_ordered = main_type(schema) == "array", typed_as(schema) != "text"
        is_prose = main_type(schema) == "string" and not is_ordered and "enum" not in schema
        fits = {"in": is_list or is_prose, "==": not is_list, "!=": not is_list}.get(test, is_ordered)
        if not fits:
            raise Unfit(
                t("“{}” does not go with the field “{}”.", t.say(conditions.TESTS[test]), self.words.name(subject))
            )
        if not text:
            raise Unfit(t("Please give the value with which the field is compared."))
        return Comparison(subject, test, self.words.read(schema, text))


@dataclass(kw_only=True)
class Condition(Group):
    form = "condition"
    words: Vocabulary
    simple: Simple

    def __post_init__(self) -> None:
        t = self.words.t
        self.rows = [_Comparing(words=self.words, row=row) for row in (*self.simple.rows, None)]
        joiners = {"and": t("All of these must hold"), "or": t("One of these is enough")}
        self.joiner = Pick(old=self.simple.joiner, options=joiners, nothing=None, label=t("Several lines"))
        self.parts = {str(number): row for number, row in enumerate(self.rows)}
        self.parts |= {"joiner": self.joiner} if self.simple.rows else {}
        self.rows[-1].is_rare, self.joiner.is_rare = bool(self.simple.rows), len(self.simple.rows) < 2

    def read(self) -> Value:
        rows = tuple(filter(None, (row.comparison() for row in self.rows)))
        joiner = "or" if self.joiner.text == "or" else "and"
        return conditions.spelled(Simple(rows, joiner), self.words.may_be_empty) or None


def condition(words: Vocabulary, old: Value, label: str) -> Control:
    if old is not None and not isinstance(old, str):
        return Control(old=old, label=label)
    if simple := Simple(()) if old in (None, "false") else conditions.read(old):
        return Condition(old=old, label=label, words=words, simple=simple)
    return Line(old=old, label=label, hint=words.t("This is more than a simple comparison, so it is shown as text."))


@dataclass(kw_only=True)
class FieldValue(Line):
    """A fixed value for a field, typed as the page's language writes it."""

    words: Vocabulary
    schema: Data

    def __post_init__(self) -> None:
        self.suggestions = list(self.words.choices(self.schema))
        self.is_long = "\n" in self.shown()[0] or len(self.shown()[0]) > 70

    def shown(self) -> list[str]:
        schema = self.schema.get("items") or self.schema

        def spelled(text: str) -> str:
            if main_type(schema) == "boolean" and text.lower() in ("true", "false"):
                return self.words.spelled(schema, text.lower() == "true")
            is_number = typed_as(schema) in ("money", "number") and text.replace(".", "", 1).lstrip("-").isdecimal()
            return self.words.spelled(schema, Decimal(text) if is_number else text)

        return [", ".join(map(spelled, listed(self.old)))]

    def read(self) -> Value:
        def one(text: str) -> str:
            value = text.strip() if "{{" in text else self.words.read(self.schema.get("items") or self.schema, text)
            if isinstance(value, str):
                return Quoted(value) if value.lower() in ("true", "false") or value[:1].isdigit() else value
            return str(value).lower()

        if main_type(self.schema) == "array" and "{{" not in self.text:
            return [one(text) for text in self.text.split(",") if text.strip()]
        return one(self.text) if self.text.strip() else None


def field_value(words: Vocabulary, old: Value, name: str, schema: Data) -> Control:
    label = field_label(words.t, name, schema)
    if main_type(schema.get("items") or schema) == "object" or not all(isinstance(one, str) for one in listed(old)):
        return Control(old=old, label=label)
    if words.choices(schema) and main_type(schema) == "array" and (old is None or isinstance(old, list)):
        choices = schema["items"].get("enum", ())
        options = {str(one): choice_label(words.t, one, schema["items"]) or str(one) for one in choices}
        return _Ticked(old=old, label=label, options=options)
    return FieldValue(old=old, label=label, words=words, schema=schema)


class _Ticked(Picks):
    """A list of choices, which stays a list with one entry or none."""

    def read(self) -> Value:
        return listed(super().read())


@dataclass(kw_only=True)
class Fill(Inline):
    """Where the engine takes one field from: another field of the case, or a fixed value."""

    words: Vocabulary
    field: str
    schema: Data

    def __post_init__(self) -> None:
        words, t = self.words, self.words.t
        is_whole = isinstance(self.old, str) and self.old.startswith("{{") and self.old.endswith("}}")
        source = (node := is_whole and conditions.expression_in(self.old)) and conditions.subject_of(node)
        sort = main_type(self.schema)
        fitting = [one for one in words.subjects.values() if one[0] != "has" and main_type(words.schema(one)) == sort]
        options = {conditions.path(one): words.name(one) for one in (*([source] if source else ()), *fitting)}
        self.parts = {
            "from": Pick(old=conditions.path(source) if source else None, options=options, label=t("Taken from")),
            "fixed": field_value(words, None if source else self.old, self.field, self.schema),
        }
        self.parts["fixed"].label = t("Or this value")

    def read(self) -> Value:
        path, fixed = self.parts["from"].text, self.parts["fixed"].value()
        if path and fixed:
            raise Unfit(self.words.t("Please choose a field or give a value, not both."))
        return f"{{{{ {path} }}}}" if path else fixed


def fills(words: Vocabulary, old: Value, written: Sequence[str], label: str, hint: str = "") -> Control:
    if old is not None and not isinstance(old, dict):
        return Control(old=old, label=label)
    own = (words.types[name] for name in written if name in words.types)
    schemas = {name: one.schema_at(name) for one in own for name in one.fields}
    parts: dict[str, Control] = {
        name: Fill(
            old=(old or {}).get(name), label=field_label(words.t, name, schema), words=words, field=name, schema=schema
        )
        for name, schema in (dict.fromkeys(old or (), Data()) | schemas).items()
    }
    return Group(old=old, label=label, hint=hint, parts=parts)


@dataclass(kw_only=True)
class Reads(Group):
    """For each type: whether an agent sees all of it, some fields, or nothing."""

    words: Vocabulary

    def __post_init__(self) -> None:
        t, seen = self.words.t, dict[str, list[str]]()
        for entry in listed(self.old):
            seen |= {name: listed(own) for name, own in entry.items()} if isinstance(entry, dict) else {entry: [_ALL]}
        for name in (*seen, *self.words.earlier):
            fields = self.words.types[name].fields if name in self.words.types else {}
            options = {_ALL: t("all of it"), **{key: field_label(t, key, schema) for key, schema in fields.items()}}
            self.parts[name] = Picks(old=seen.get(name), label=type_name(t, name), options=options)

    def read(self) -> Value:
        seen = {name: fields for name, part in self.parts.items() if (fields := listed(part.value()))}
        before = {name: own for entry in listed(self.old) if isinstance(entry, dict) for name, own in entry.items()}
        some = {name: before[name] if listed(before.get(name)) == own else own for name, own in seen.items()}
        if not any(_ALL in fields for fields in seen.values()):
            return some or None
        entries = [name if _ALL in seen[name] else {name: fields} for name, fields in some.items()]
        return entries if entries[1:] else entries[0]
