"""Reads events.yaml."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date

from vorgang.core import engine_events
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.event_types import (
    CHOICE_LABELS,
    FIELD_TYPES,
    FORMERLY,
    LABEL,
    PICTURES_ONLY,
    EventType,
    is_file,
    main_type,
    nullable,
    record,
)
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, worded
from vorgang.formats import yaml
from vorgang.formats.keys import Key, one_of
from vorgang.formats.yaml import Node
from vorgang.steps.agent import prompt

FILE = "events.yaml"
_SHAPES = ("fields", "schema", "like")
_FORMS = ("type", "choices", "fields")
FIELD_KEYS = {
    "type": Key("line", Message("It holds")),
    "choices": Key("other", Message("Choices")),
    "fields": Key("other", Message("Fields")),
    "label": Key("other", Message("Shown as")),
    "optional": Key("flag", Message("May stay empty")),
    "list": Key("flag", Message("Several")),
    "description": Key("text", Message("Explanation"), hint=Message("Agents read it.")),
    "min": Key("line", Message("At least")),
    "max": Key("line", Message("At most")),
    "pattern": Key("line", Message("Pattern, as a regular expression")),
    "grounded": Key("flag", Message("It is a judgement, and need not stand in the case")),
    "sensitive": Key("flag", Message("It is sensitive, and is masked")),
    "labels": Key("other", Message("The choices are shown as")),
    "pictures": Key("flag", Message("Forms take only pictures")),
    "formerly": Key("lines", Message("Earlier names")),
}
TYPE_KEYS = {
    "description": Key("text", Message("Explanation"), hint=Message("Agents read it.")),
    "label": Key("other", Message("Heading of its form")),
    "from": replace(one_of("outside"), label=Message("It comes from outside")),
    "public": Key("flag", Message("It has a public form")),
    "link": Key("period", Message("A customer's link to its form lasts")),
    "visible_to": Key("lines", Message("Only these roles see its cases")),
    "final": Key("flag", Message("It closes the case")),
    "grounded": FIELD_KEYS["grounded"],
    "fields": Key("named", Message("Fields"), keys=FIELD_KEYS),
    "schema": Key("other", Message("Its JSON Schema")),
    "like": Key("type", Message("It has the fields of")),
    "formerly": FIELD_KEYS["formerly"],
}
_BOUNDS = {
    "array": ("minItems", "maxItems"),
    "string": ("minLength", "maxLength"),
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
}


def files_among(names: Iterable[str]) -> list[str]:
    """Returns the files that declare types: the folder's own, and those of its included subfolders."""
    return [name for name in names if name.rpartition("/")[2] == FILE]


def read(texts: Mapping[str, str]) -> dict[str, EventType]:
    """Returns the types that these files declare, by name. Raises `VorgangError` with the problems of all of them."""
    nodes: dict[str, Node] = {}
    for name, node in (pair for file, text in texts.items() for pair in yaml.parse(text, file).pairs().items()):
        if (first := nodes.setdefault(name, node)) is not node:
            raise node.error(
                worded('{} declares "{}" too. A name stands for one type in all folders.', first.file, name)
            )
    if not nodes:
        raise VorgangError(Problem(worded("The file declares no event type."), next(iter(texts), FILE), 1))
    types: dict[str, EventType] = {}
    problems: list[Problem] = []
    for name in nodes:
        try:
            types[name] = replace(_event_type(name, nodes), file=nodes[name].file)
            if roles := nodes[name].pairs().get("visible_to"):
                if not (types[name].outside and roles.names()):
                    raise roles.error(worded('"visible_to" needs at least one role, and a type with "from: outside".'))
                types[name] = replace(types[name], visible_to=roles.names())
        except VorgangError as error:
            problems += error.problems
    linked = [one for one in types.values() if one.link]
    problems += [
        Problem(worded('Only one type can have "link", and "{}" has.', linked[0].name), one.file, one.line)
        for one in linked[1:]
    ]
    if problems:
        raise VorgangError(*dict.fromkeys(problems))
    return types


def _event_type(name: str, nodes: dict[str, Node]) -> EventType:
    node = nodes[name]
    if name.startswith(engine_events.PREFIX) or not name:
        raise node.error(worded('An event type needs a name that does not start with "{}".', engine_events.PREFIX))
    keys = node.keyed(TYPE_KEYS)
    event_type = EventType(
        name=name,
        schema=_schema(name, nodes, ()),
        description=keys["description"].name() if "description" in keys else "",
        outside="from" in keys and keys["from"].choice("outside") == "outside",
        public="public" in keys and keys["public"].boolean(),
        link=keys["link"].duration() if "link" in keys else None,
        label=_label(keys["label"]) if "label" in keys else None,
        final="final" in keys and keys["final"].boolean(),
        formerly=keys["formerly"].names() if "formerly" in keys else (),
        line=node.line,
    )
    if event_type.public and not event_type.outside:
        raise keys["public"].error(worded('"{}" can only be public with "from: outside": a form submits it.', name))
    if event_type.link and not event_type.outside:
        raise keys["link"].error(worded('"{}" can only have a link with "from: outside": a form submits it.', name))
    try:
        event_type.validator.is_valid({})
    except ValueError as error:
        raise node.error(
            worded('The schema of "{}" is not valid: {}', name, shorten(str(error).splitlines()[0]))
        ) from None
    return event_type


def _schema(name: str, nodes: dict[str, Node], borrowers: tuple[str, ...]) -> Data:
    keys = nodes[name].pairs()
    if len(keys.keys() & _SHAPES) > 1:
        raise nodes[name].error(worded('"{}" may have only one of fields, schema and like.', name))
    if "like" in keys:
        other = keys["like"].name()
        if other not in nodes or other in (name, *borrowers):
            cause = (
                worded("leads back to this type.")
                if other in nodes
                else worded("is not an event type.{}", suggest(other, nodes))
            )
            raise keys["like"].error(worded('"{}" {}', other, cause))
        schema = _schema(other, nodes, (name, *borrowers))
    elif "schema" in keys:
        keys["schema"].pairs()
        schema = {"type": "object", **(keys["schema"].json() or {})}
        if schema["type"] != "object":
            raise keys["schema"].error(worded('The data of an event is an object, so its schema has "type: object".'))
    else:
        schema = _record(keys["fields"].pairs() if "fields" in keys else {})
    return {**schema, "x-grounded": keys["grounded"].boolean()} if "grounded" in keys else schema


def _record(nodes: dict[str, Node]) -> Data:
    fields = {name: _field(node) for name, node in nodes.items()}
    return record(fields, [name for name, field in fields.items() if "null" not in field["type"]])


def _label(node: Node) -> dict[str, str]:
    if isinstance(node.content, dict):
        return {language: text.name() for language, text in node.keyed(("de", "en")).items()}
    return {"": node.name()}


def _choice_labels(node: Node, schema: Data) -> Data:
    if "enum" not in schema:
        raise node.error(worded('Only choices can have "labels". The field\'s own name for people is "label".'))
    return {choice: _label(text) for choice, text in node.keyed(list(map(str, schema["enum"]))).items()}


def _field(node: Node) -> Data:
    if isinstance(node.content, dict):
        keys = node.keyed(FIELD_KEYS)
    else:
        keys = {"choices" if isinstance(node.content, list) else "type": node}
    if len(keys.keys() & _FORMS) != 1:
        raise node.error(worded('"{}" needs exactly one of type, choices and fields.', node.key))
    optional, listed = (key in keys and keys[key].boolean() for key in ("optional", "list"))
    if "type" in keys:
        found = re.fullmatch(r"(optional )?(list of )?(.*)", keys["type"].name())
        assert found
        if found[3] not in FIELD_TYPES:
            raise keys["type"].error(worded('"{}" is not a type of field.{}', found[3], suggest(found[3], FIELD_TYPES)))
        schema = dict(FIELD_TYPES[found[3]])
        optional |= bool(found[1])
        listed |= bool(found[2])
    else:
        schema = _choices(keys["choices"]) if "choices" in keys else _record(keys["fields"].pairs())
    if "pattern" in keys:
        if schema["type"] != "string":
            raise keys["pattern"].error(worded("Only text can have a pattern."))
        schema["pattern"] = keys["pattern"].text()
    if "labels" in keys:
        schema[CHOICE_LABELS] = _choice_labels(keys["labels"], schema)
    if "pictures" in keys:
        if not is_file(schema):
            raise keys["pictures"].error(worded('Only a field for files can ask for "pictures".'))
        schema[PICTURES_ONLY] = keys["pictures"].boolean()
    # On a list of numbers, the bounds are each number's; on any other list they count its entries.
    each = not listed or schema["type"] in ("number", "integer") or schema.get("format") == "date"
    if each:
        schema |= _bounds(schema, keys)
    if listed:
        schema = {"type": "array", "items": schema}
        if not each:
            schema |= _bounds(schema, keys)
    if "description" in keys:
        schema["description"] = keys["description"].name()
    if "formerly" in keys:
        schema[FORMERLY] = list(keys["formerly"].names())
    if "label" in keys:
        schema[LABEL] = _label(keys["label"])
    schema |= {f"x-{key}": keys[key].boolean() for key in ("grounded", "sensitive") if key in keys}
    return nullable(schema) if optional else schema


def _worded_choices(node: Node) -> Data:
    wording = {choice: choice if words.empty else words.name() for choice, words in node.pairs().items()}
    for choice, words in wording.items():
        for other in (other for other in wording if other != choice):
            if words.lower() in (other.lower(), wording[other].lower()):
                raise node.pairs()[choice].error(
                    worded('"{}" would stand for both "{}" and "{}".', words, choice, other)
                )
    return {"type": "string", "enum": list(wording), prompt.WORDING: wording}


def _choices(node: Node) -> Data:
    if isinstance(node.content, dict) and node.content:
        return _worded_choices(node)
    entries = node.entries()
    if not entries:
        raise node.error(worded('"{}" has no choices.', node.key))
    if all(type(entry.json()) is int for entry in entries):
        return {"type": "integer", "enum": list(dict.fromkeys(entry.json() for entry in entries))}
    return {"type": "string", "enum": list(node.names())}


def _bounds(schema: Data, keys: dict[str, Node]) -> Data:
    bounds: Data = {}
    for index, key in enumerate(("min", "max")):
        if (node := keys.get(key)) is None:
            continue
        if schema.get("format") == "date":
            try:
                day = "today" if node.text() == "today" else date.fromisoformat(node.text()).isoformat()
            except ValueError:
                raise node.must_be(worded('"today" or a date such as 2026-03-24')) from None
            bounds[("x-earliest", "x-latest")[index]] = day
        elif (json_type := main_type(schema)) in _BOUNDS and not schema.keys() & {"format", "enum"}:
            bounds[_BOUNDS[json_type][index]] = node.number() if json_type in ("number", "integer") else node.integer(0)
        else:
            raise node.error(worded('A field of this type cannot have "{}".', key))
    ends = list(bounds.values())
    if len(ends) == 2 and "today" not in ends and ends[0] > ends[1]:
        raise keys["max"].error(worded('"max" is below "min", so no value could fit.'))
    return bounds
