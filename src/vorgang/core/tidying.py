"""Undoes what a provider's structured output does to an answer: the letter case of choices, and null for "absent"."""

from collections.abc import Callable, Iterator

from vorgang.core.event_types import EventType, pointed
from vorgang.core.exact_json import Data, Json

Offered = Callable[[Data], list[Json] | None]


def _parts(schemas: list[Json], root: Data, seen: set[int]) -> Iterator[Data]:
    for schema in schemas:
        if isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            below = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
            target = pointed(root, schema["$ref"]) if "$ref" in schema else None
            yield from _parts([*below, target or None], root, seen)


def tidied(kind: EventType, own: Data, filled: Data, offered: Offered) -> Data:
    def below(parts: list[Data], key: str) -> list[Json]:
        return [part.get("properties", {}).get(key, part.get("additionalProperties")) for part in parts]

    def stays_null(parts: list[Data], key: str) -> bool:
        field = _parts(below(parts, key), kind.schema, set())
        return any("null" in part.get("type", "") for part in field) or any(key in p.get("required", []) for p in parts)

    def tidy(value: Json, schemas: list[Json], nulls: bool) -> Json:
        parts = list(_parts(schemas, kind.schema, set()))
        if isinstance(value, dict):
            kept = [key for key in value if value[key] is not None or (nulls and stays_null(parts, key))]
            return {key: tidy(value[key], below(parts, key), nulls) for key in kept}
        if isinstance(value, list):
            return [tidy(entry, [part.get("items") for part in parts], nulls) for entry in value]
        if not isinstance(value, str):
            return value
        choices = [choice for part in parts for choice in part.get("enum") or offered(part) or [part.get("const")]]
        alike = {choice for choice in choices if isinstance(choice, str) and choice.lower() == value.lower()}
        return alike.pop() if len(alike) == 1 else value

    if kind.validator.is_valid(own | filled):
        return own
    # A union's branches are offered as one object, so the other branches' fields come back as null.
    gentle, bare = (dict(tidy(own, [kind.schema], nulls)) for nulls in (True, False))
    return bare if not kind.validator.is_valid(gentle | filled) and kind.validator.is_valid(bare | filled) else gentle
