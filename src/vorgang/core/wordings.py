"""Choices in a model's words. A small model knows what "own building" means, and not what a department's code does."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json

KEY = "x-wording"  # beside an enum: for each choice, the words in which a model is offered it


def worded(kind: EventType) -> EventType:
    """The type as a model is asked for it."""

    def offer(schema: Json) -> Json:
        if not isinstance(schema, dict):
            return schema
        offered = dict(schema)
        if KEY in schema:
            offered["enum"] = [schema[KEY].get(choice, choice) for choice in schema["enum"]]
        if "properties" in schema:
            offered["properties"] = {name: offer(field) for name, field in schema["properties"].items()}
        return offered | ({"items": offer(schema["items"])} if "items" in schema else {})

    schema = offer(kind.schema)
    return kind if schema == kind.schema else replace(kind, schema=schema)


def said(kind: EventType, data: Data) -> Data:
    return dict(_swapped(data, kind.schema, lambda choice, wording: wording.get(choice, choice)))


def meant(kind: EventType, answer: Data) -> Data:
    """An answer with the choices themselves. One that names them already stays as it is."""

    def choice_for(words: str, wording: Mapping[str, str]) -> str:
        return next((choice for choice, own in wording.items() if own.lower() == words.lower()), words)

    return dict(_swapped(answer, kind.schema, choice_for))


def _swapped(value: Json, schema: Json, swap: Callable[[str, Mapping[str, str]], str]) -> Json:
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        return {key: _swapped(entry, schema.get("properties", {}).get(key), swap) for key, entry in value.items()}
    if isinstance(value, list):
        return [_swapped(entry, schema.get("items"), swap) for entry in value]
    return swap(value, schema[KEY]) if isinstance(value, str) and KEY in schema else value
