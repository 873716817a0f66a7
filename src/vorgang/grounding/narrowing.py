"""The schema that a model is offered: its dates and numbers can only be those that the case states."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from vorgang.core.event_types import EventType, main_type, outside_bounds, record, relocated
from vorgang.core.exact_json import Data, Json
from vorgang.grounding.evidence import Evidence
from vorgang.grounding.money import SUM

MAX_CANDIDATES = 100  # providers limit enums; past this, the check afterwards does the work alone


def candidates(field: Json, evidence: Evidence, today: date) -> list[Json] | None:
    """The values in the case that fit the field. None for a field that is not narrowed."""
    json_type = main_type(field)
    if not json_type or field.get("x-grounded") is False or "enum" in field or "const" in field:
        return None
    if field.get("format") == "date":
        return [day for sort, day in evidence if sort == "date" and not outside_bounds(day, field, today)]
    if json_type not in ("number", "integer"):
        return None
    wanted = SUM if field.get("x-type") == "money" else "number"
    spellings = [text for sort, text in evidence if sort == wanted and (json_type == "number" or "." not in text)]
    amounts = map(Decimal, spellings)
    return [amount for amount in amounts if field.get("minimum", amount) <= amount <= field.get("maximum", amount)]


def narrow(schema: Json, evidence: Evidence, today: date) -> Json:
    """Returns the schema with each date and number field limited to its candidates."""
    if not isinstance(schema, dict) or schema.get("x-grounded") is False:
        return schema
    found = candidates(schema, evidence, today)
    if found is not None and len(found) <= MAX_CANDIDATES:
        kept = {key: schema[key] for key in ("type", "description") if key in schema}
        if not found:
            return {**kept, "type": "null"}  # even for a required field: better no value than a wrong one
        return {**kept, "enum": [*found, None] if "null" in schema["type"] else found}
    narrowed = dict(schema)
    if "properties" in schema:
        narrowed["properties"] = {name: narrow(field, evidence, today) for name, field in schema["properties"].items()}
    if "items" in schema:
        empty = candidates(schema["items"], evidence, today) == []
        narrowed |= {"maxItems": 0} if empty else {"items": narrow(schema["items"], evidence, today)}
    return narrowed


def answer_schema(event_types: Sequence[EventType], evidence: Evidence | None, today: date) -> Data:
    """Returns the schema of an answer that is one of these events, narrowed if there is `evidence`."""
    schemas = [event_type.schema for event_type in event_types]
    if evidence is not None:
        schemas = [narrow(schema, evidence, today) for schema in schemas]
    if len(event_types) == 1:
        return dict(schemas[0])
    options = [
        record(
            {
                "type": {"type": "string", "enum": [event_type.name]},
                "data": relocated(schema, f"/properties/event/anyOf/{index}/properties/data"),
            },
            ["type", "data"],
        )
        for index, (event_type, schema) in enumerate(zip(event_types, schemas, strict=True))
    ]
    # Nested, because some providers refuse a union at the root.
    return record({"event": {"anyOf": options}}, ["event"])
