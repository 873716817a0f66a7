"""Event types. Each is a JSON Schema, with `x-` keywords for what that cannot say."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice

import jsonschema_rs

from vorgang.core import exact_json
from vorgang.core.errors import shorten, suggest
from vorgang.core.event import FILE_KEYS, holds_file
from vorgang.core.exact_json import Data, Json, child
from vorgang.core.i18n import worded

MAX_ERRORS = 10
PDF = "application/pdf"
# For people, and never for a model. Each label is its text by language, where "" stands for any.
LABEL, CHOICE_LABELS = "x-label", "x-labels"
PICTURES_ONLY = "x-pictures"  # a form takes no other file there
FORMERLY = "x-formerly"  # a field's earlier names
_WALKED = (dict, list, Decimal)
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@[^\W_](?:[\w-]*[^\W_])?(?:\.[^\W_](?:[\w-]*[^\W_])?)*")


def is_email(text: str) -> bool:
    """Whether the text is exactly one e-mail address."""
    # A mail library decodes "=?...?=" in a header, and the address would then be another one.
    # And a sign that only looks like a letter, as the Kelvin sign does, would pass for that letter once lower-cased.
    return (
        len(text) <= 254
        and unicodedata.is_normalized("NFKC", text)
        and "=?" not in text
        and bool(_ADDRESS.fullmatch(text))
    )


def is_iban(text: str) -> bool:
    compact = text.replace(" ", "").upper()
    if not re.fullmatch(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", compact):
        return False
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


def record(properties: Mapping[str, Data], required: list[str]) -> Data:
    """Returns the schema of an object with these fields and no others."""
    return {"type": "object", "properties": dict(properties), "required": required, "additionalProperties": False}


FIELD_TYPES: Mapping[str, Data] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "money": {"type": "number", "x-type": "money"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "email": {"type": "string", "format": "email"},
    "iban": {"type": "string", "format": "iban"},
    "file": {**record(FILE_KEYS, list(FILE_KEYS)), "x-type": "file"},
}
_EXPECTED = {
    "date": worded("a date such as 2026-03-24"),
    "date-time": worded("a time such as 2026-03-24T09:30:00+01:00"),
    "email": worded("one e-mail address"),
    "iban": worded("an IBAN with correct check digits"),
    "string": worded("text"),
    "number": worded("a number"),
    "integer": worded("a whole number"),
    "boolean": worded("true or false"),
    "array": worded("a list"),
    "object": worded("an object"),
}


def _expected(schema: Data) -> str | None:
    return _EXPECTED.get(schema.get("format") or main_type(schema) or "")


def nullable(schema: Data) -> Data:
    """Returns a schema that also takes null."""
    if isinstance(types := schema.get("type"), str):
        types = [types]
    if types and "null" in types and None in schema.get("enum", [None]):
        return schema
    if not types or "const" in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    widened = {**schema, "type": [*(name for name in types if name != "null"), "null"]}
    return {**widened, "enum": [*schema["enum"], None]} if "enum" in schema else widened


def main_type(schema: Json) -> str | None:
    """Returns the schema's first JSON type other than null, if it names one."""
    types = schema.get("type") if isinstance(schema, dict) else None
    if types is None or isinstance(types, str):
        return types
    return next((name for name in types if name != "null"), None)


def relocated(schema: Json, pointer: str) -> Json:
    """Returns the schema with its local references moved to `pointer`, its place inside another schema."""
    if isinstance(schema, list):
        return [relocated(entry, pointer) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: relocated(entry, pointer) for key, entry in schema.items()}
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        moved["$ref"] = f"#{pointer}{reference[1:]}"
    return moved


def is_prose(schema: Json) -> bool:
    """Whether the schema takes free text."""
    return main_type(schema) == "string" and not schema.keys() & {"enum", "format", "pattern"}


def _whole(value: Json, schema: Data) -> Json:
    is_whole = type(value) is Decimal and main_type(schema) == "integer" and value == value.to_integral_value()
    return int(value) if is_whole else value


def is_file(schema: Json) -> bool:
    return isinstance(schema, dict) and schema.get("x-type") == "file"


@dataclass(frozen=True)
class Leaf:
    """A scalar, a key that no schema names, or a file, with the keywords that apply to it."""

    path: str
    value: Json
    schema: Data


@dataclass(frozen=True, kw_only=True)
class EventType:
    """A named schema for an event's data, and the ways to check and walk such data."""

    name: str
    schema: Data
    description: str = ""
    outside: bool = False
    public: bool = False  # anybody may submit it, by a form
    link: timedelta | None = None  # for so long, a signed link lets its holder add one to a case
    label: Mapping[str, str] | None = None  # of its form, by language
    final: bool = False
    formerly: tuple[str, ...] = ()  # its earlier names
    visible_to: tuple[str, ...] = ()  # the roles that see the cases which it opens. With none, all do
    file: str = "events.yaml"
    line: int | None = None

    @cached_property
    def validator(self) -> jsonschema_rs.Draft202012Validator:
        formats = {"email": is_email, "iban": is_iban}
        return jsonschema_rs.Draft202012Validator(self.schema, formats=formats, validate_formats=True, offline=True)

    @cached_property
    def fields(self) -> Mapping[str, Json]:
        return dict(self.schema.get("properties", {}))

    @property
    def open(self) -> bool:
        """Whether its data may have fields that the schema does not name."""
        return self.schema.get("additionalProperties") is not False or "patternProperties" in self.schema

    def without(self, names: Mapping[str, object]) -> "EventType":
        """Returns the type without these fields: the part that is left for a model or a person to fill."""
        if not names:
            return self
        if (part := self._parts.get(key := frozenset(names))) is None:
            fields = {name: field for name, field in self.fields.items() if name not in names}
            required = [name for name in self.schema.get("required", []) if name not in names]
            schema = {**self.schema, "properties": fields, "required": required}
            part = self._parts[key] = EventType(name=self.name, schema=schema, description=self.description)
        return part

    @cached_property
    def _parts(self) -> dict[frozenset[str], "EventType"]:
        return {}  # kept, since each compiles a validator

    def only(self, names: Mapping[str, object]) -> "EventType":
        """Returns a type that checks just these fields, for when the others are not known yet."""
        if self.open:
            return unknown_type(self.name)
        return self.without(dict.fromkeys(self.fields.keys() - names))

    def errors(self, data: Json, today: date | None = None) -> list[str]:
        """Returns a sentence for each way in which the data does not fit, up to MAX_ERRORS."""
        if not self.validator.is_valid(data):
            found = islice(self.validator.iter_errors(data), MAX_ERRORS)
            return list(dict.fromkeys(message for error in found for message in self._explain(error)))[:MAX_ERRORS]
        return list(islice(self._date_errors(data, today), MAX_ERRORS)) if self._bounds_dates else []

    @cached_property
    def _bounds_dates(self) -> bool:
        return bool(re.search('"x-(?:earliest|latest)"', exact_json.dumps(self.schema)))

    def _date_errors(self, data: Json, today: date | None) -> Iterator[str]:
        for leaf in self.leaves(data):
            if isinstance(leaf.value, str) and (cause := outside_bounds(leaf.value, leaf.schema, today)):
                yield f"{leaf.path}: {cause}."

    def _explain(self, error: jsonschema_rs.ValidationError) -> Iterator[str]:
        path, schema = "", self.schema
        for key in error.instance_path:
            path, schema = child(path, key), self._below(schema, key)
        keyword, facts = error.kind.name, error.kind.as_dict()
        got = shorten(exact_json.dumps(error.instance), 80)
        if keyword == "required":
            yield worded("{}: this field is required.", child(path, str(facts["property"])))
        elif keyword == "additionalProperties":
            for name in list[str](facts["unexpected"])[:MAX_ERRORS]:
                hint = suggest(name, schema.get("properties", {}))
                yield worded("{}: there is no such field.{}", shorten(child(path, name), 80), hint)
        elif keyword == "enum" and "enum" in schema:
            yield worded(
                "{}: {} is not one of {}.", path, got, shorten(", ".join(map(exact_json.dumps, schema["enum"])))
            )
        elif keyword in ("type", "format") and (wanted := _expected(schema)):
            yield worded("{}: {} is not {}.", path or worded("The data"), got, wanted)
        else:
            yield worded("{}: {}.", path or worded("The data"), shorten(error.message, 200))

    def _flat(self, schema: Json, depth: int = 0) -> Data:
        """Returns one schema merged from a local reference or branches: enough to find the keywords for a value."""
        if not isinstance(schema, dict) or depth > 10:
            return {}
        parts = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
        if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
            target = self.schema
            for key in reference.split("/")[1:]:
                target = target.get(key, {}) if isinstance(target, dict) else {}
            parts.append(target)
        if not parts:
            return schema
        merged: Data = {}
        for part in [*(self._flat(part, depth + 1) for part in parts), schema]:
            merged = {**merged, **part, "properties": {**merged.get("properties", {}), **part.get("properties", {})}}
        return merged

    @cached_property
    def has_files(self) -> bool:
        """Whether a field at any depth takes a file."""
        return '"x-type":"file"' in exact_json.dumps(self.schema)

    @cached_property
    def _root(self) -> Data:
        return self._flat(self.schema)

    @cached_property
    def _top_fields(self) -> dict[str | int, Data]:
        """The schemas of the top-level fields. They are kept, since nearly every value is one of these."""
        return {name: self._looked_up(self._root, name) for name in self._root.get("properties", {})}

    def _below(self, schema: Data, key: str | int) -> Data:
        known = self._top_fields.get(key) if schema is self._root or schema is self.schema else None
        return self._looked_up(self._flat(schema), key) if known is None else known

    def _looked_up(self, schema: Data, key: str | int) -> Data:
        if isinstance(key, int):
            below = schema.get("items")
        else:
            below = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        inherited: Data = {word: schema[word] for word in ("x-grounded", "x-sensitive") if word in schema}
        return {**inherited, **self._flat(below)}

    def schema_at(self, *path: str | int) -> Data:
        """The keywords for a nested field or a list's entry, with references followed."""
        schema = self._root
        for key in path:
            schema = self._below(schema, key)
        return schema

    def leaves(self, data: Json) -> Iterator[Leaf]:
        """Yields every value in the data that is not null, with its path and its keywords."""
        return self._leaves(data, self._root, "")

    def _leaves(self, value: Json, schema: Data, path: str) -> Iterator[Leaf]:
        if is_file(schema) and not isinstance(value, list) and not holds_file(value):  # from before it was retyped
            schema = {"x-sensitive": schema.get("x-sensitive")}
        if isinstance(value, dict) and not is_file(schema):
            for key, entry in value.items():
                below = self._below(schema, key)
                if key not in schema.get("properties", {}):
                    yield Leaf(child(path, key), key, {"x-grounded": below.get("x-grounded", True)})
                yield from self._leaves(entry, below, child(path, key))
        elif isinstance(value, list):
            for index, entry in enumerate(value):
                yield from self._leaves(entry, self._below(schema, index), child(path, index))
        elif value is not None:
            yield Leaf(path, value, schema)

    def complete(self, data: Json) -> Json:
        """The data with every declared but absent field as null."""
        return self._completed(data, self._root)

    def _completed(self, value: Json, schema: Data) -> Json:
        if isinstance(value, dict):
            whole = dict.fromkeys(schema.get("properties", ()))
            for key, entry in value.items():
                whole[key] = self._completed(entry, self._below(schema, key)) if isinstance(entry, _WALKED) else entry
            return whole
        if isinstance(value, list):
            return [self._completed(entry, self._below(schema, 0)) for entry in value]
        return _whole(value, schema)

    def with_whole_numbers(self, data: Data) -> Data:
        """Returns the data with no fraction in an integer field.

        JSON Schema takes 4711.0 there, and a path would not.
        """
        return dict(self._with_whole_numbers(data, self._root)) if self._has_integers else data

    @cached_property
    def _has_integers(self) -> bool:
        return self.line is not None and '"integer"' in exact_json.dumps(self.schema)

    def _with_whole_numbers(self, value: Json, schema: Data) -> Json:
        if isinstance(value, dict):
            return {key: self._with_whole_numbers(entry, self._below(schema, key)) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._with_whole_numbers(entry, self._below(schema, 0)) for entry in value]
        return _whole(value, schema)

    def fit(self, data: Data) -> Data:
        """Returns data from templates in field order. A number that lands in a text field becomes its digits."""
        return dict(self._fitted(data, self.schema))

    def _fitted(self, value: Json, schema: Data) -> Json:
        if isinstance(value, dict):
            ordered = {key: value[key] for key in schema.get("properties", ()) if key in value} | value
            return {key: self._fitted(entry, self._below(schema, key)) for key, entry in ordered.items()}
        if isinstance(value, list):
            return [self._fitted(entry, self._below(schema, 0)) for entry in value]
        return exact_json.dumps(value) if type(value) in (int, Decimal) and main_type(schema) == "string" else value


def outside_bounds(day: str, schema: Data, today: date | None) -> str | None:
    """Returns why an ISO date breaks the schema's `x-earliest` or `x-latest`, or None."""
    earliest, latest = (
        (today and today.isoformat()) if schema.get(key) == "today" else schema.get(key)
        for key in ("x-earliest", "x-latest")
    )
    if earliest and day < earliest:
        return f"{day} is before {earliest}"
    return f"{day} is after {latest}" if latest and day > latest else None


def unknown_type(name: str) -> EventType:
    """Returns a type that takes any data, for old events whose type the files no longer declare."""
    return EventType(name=name, schema={"type": "object"})


def pointed(root: Data, reference: str) -> Json:
    """Returns the schema that a local reference leads to. Any other leads to one that takes everything."""
    target: Json = root if reference == "#" or reference.startswith("#/") else {}
    for token in reference.split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        entries = {str(index): entry for index, entry in enumerate(target)} if isinstance(target, list) else target
        target = entries.get(key, {}) if isinstance(entries, dict) else {}
    return target
