"""Reads and checks the values that headers of all kinds of steps share. An error names its file and line."""

from collections.abc import Iterator, Mapping, Sequence

from vorgang.core import engine_events, templates
from vorgang.core.errors import Problem, suggest
from vorgang.core.event_types import EventType, is_file, main_type
from vorgang.core.exact_json import Json
from vorgang.core.i18n import Message, alternatives, worded
from vorgang.core.settings import Settings
from vorgang.core.steps import Fills, Gate, Step
from vorgang.core.templates import Template
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node

Types = Mapping[str, EventType]
WITH = Key("fills", Message("Fields that are filled in by themselves"))
RESULT, RESULTS = Key("type", Message("Writes")), Key("types", Message("Possible results"))
MODEL, VIA = Key("line", Message("Model")), Key("line", Message("Connection"))
EXAMPLES = Key("examples", Message("Examples"), hint=Message("The model learns from them. Give each result some."))
DUE = Key("period", Message("Time allowed"), read=Node.period)
OVERDUE = Key("role", Message("If overdue, goes to"), read=Node.name)
BODY = "the body"  # under this key, a kind finds the text below the header with its line


def condition(node: Node | None) -> Template | None:
    return templates.condition(node.text(), node.file, node.line) if node else None


def template(node: Node) -> Template:
    return templates.template(node.text(), node.file, node.line)


def fill(node: Node) -> Json:
    """Reads a value, with every text in it that has braces compiled as a template."""
    if isinstance(node.content, dict):
        return {key: fill(value) for key, value in node.content.items()}
    if isinstance(node.content, list):
        return [fill(entry) for entry in node.content]
    return template(node) if "{{" in node.content or "{%" in node.content else node.json()


def fills(node: Node | None) -> Fills:
    if node and node.empty:
        raise node.error(worded('"{}" has no value.', node.key))
    return {key: fill(value) for key, value in node.pairs().items()} if node else {}


def known(name: str, place: Node, types: Types) -> str:
    """Returns the name, if it is an event type that a step may use."""
    if name in engine_events.UNHEARD:
        raise place.error(worded('"{}" is only kept on record. No step hears it, or writes it.', name))
    if name not in types:
        if "," in name and all(part.strip() in types for part in name.split(",")):
            raise place.error(worded("Several event types need brackets: [{}].", name))
        raise place.error(
            worded('events.yaml has no event type "{}".{}', name, suggest(name, types) or worded(" Add it there."))
        )
    return name


def heard(node: Node, types: Types) -> tuple[str, ...]:
    """Reads one or more event types that a step may listen to."""
    if not node.entries():
        raise node.error(worded('"{}" names no event type.', node.key))
    return tuple(dict.fromkeys(known(entry.name(), entry, types) for entry in node.entries()))


def gates(node: Node, types: Types) -> tuple[Gate, ...]:
    if not node.entries():
        raise node.error(worded('"{}" names no event type.', node.key))
    return tuple(
        heard(entry.keyed(["any"], ["any"])["any"], types)
        if isinstance(entry.content, dict)
        else (known(entry.name(), entry, types),)
        for entry in node.entries()
    )


def written(node: Node, types: Types) -> tuple[str, ...]:
    """Reads one or more event types that a step may write."""
    for name in heard(node, types):
        if types[name].line is None:
            raise node.error(worded('Only the engine writes "{}".', name))
    return node.names()


def one_written(node: Node, types: Types) -> str:
    if len(found := written(node, types)) != 1:
        raise node.must_be(worded("one event type"))
    return found[0]


def from_outside(node: Node, types: Types) -> EventType:
    """Reads the event type that a mail becomes."""
    if not (event_type := types[one_written(node, types)]).outside:
        raise node.error(
            worded('Mail comes from outside, so "{}" needs "from: outside" in events.yaml.', event_type.name)
        )
    return event_type


def refuse_overdue_without_due(keys: Mapping[str, Node]) -> None:
    if "overdue" in keys and "due" not in keys:
        raise keys["overdue"].error(
            worded('"overdue" names the role that gets it after the deadline, so it needs "due".')
        )


def refuse_strangers(node: Node | None, event_types: list[EventType], also: Sequence[EventType] = ()) -> None:
    """Raises if a `with` field belongs to none of the written types, nor to one of `also`."""
    known = [name for event_type in event_types for name in event_type.fields]
    for name, value in (node.pairs() if node else {}).items():
        if name not in known and not any(one.open or name in one.fields for one in (*event_types, *also)):
            owners = alternatives(worded('"{}"', one.name) for one in event_types) or worded(
                "A step that writes nothing"
            )
            raise value.error(worded('{} has no field "{}".{}', owners, name, suggest(name, known)))


def refuse_misfit(given: Fills, event_type: EventType, place: Node, *, whole: bool) -> None:
    """Raises if the fields cannot fit the type in any case. With `whole`, they must include all required ones."""
    for name in event_type.schema.get("required", []):
        if whole and name not in given:
            raise place.error(worded('"{}" needs the field "{}". Fill it under "with".', event_type.name, name))
    fixed = {name: value for name, value in given.items() if not any(templates.templates_in(value))}
    if errors := event_type.only(fixed).errors(event_type.fit(fixed)):
        raise place.error(worded('"{}": {}', event_type.name, errors[0]))


def data_for(node: Node, schema: Json) -> Json:
    """Reads YAML as event data. 4711 or true stays text where the schema asks for text."""
    if isinstance(node.content, dict) and isinstance(schema, dict):
        return {key: data_for(value, schema.get("properties", {}).get(key)) for key, value in node.content.items()}
    if main_type(schema) == "array" and not node.empty:
        return [data_for(entry, schema.get("items")) for entry in node.entries()]
    textual = main_type(schema) == "string" or is_file(schema)
    return node.content if textual and isinstance(node.content, str) and not node.empty else node.json()


def check_model(step: Step, model: str, key: str, settings: Settings) -> Iterator[Problem]:
    """Yields a problem, at the line of `key`, if vorgang.yaml lacks the model."""
    if model not in settings.models:
        yield Problem(
            worded('vorgang.yaml has no model "{}".{}', model, suggest(model, settings.models)),
            step.file,
            step.lines.get(key),
        )
