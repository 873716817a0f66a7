"""JSON Schemas of a folder's files, for an engineer's editor. They are made from the tables that read those files."""

from vorgang.core.exact_json import Data
from vorgang.formats.keys import Key, schema_of, schema_of_keys
from vorgang.formats.yaml import Readers
from vorgang.process import event_types, settings
from vorgang.steps.kinds import KINDS


def _step() -> Data:
    def of_kind(name: str) -> Data:
        keys = KINDS[name].all_keys | {"limits": Key("block", keys=settings.STEP_LIMITS)}
        is_kind = {"properties": {"kind": {"const": name}}, "required": ["kind"] * (name != "agent")}
        return {"if": is_kind, "then": schema_of_keys(keys) | {"required": list(KINDS[name].required)}}

    return {"properties": {"kind": {"enum": list(KINDS)}}, "allOf": list(map(of_kind, KINDS))}


def schemas() -> dict[str, Data]:
    """Returns the schemas of a step's header, of events.yaml and of vorgang.yaml."""
    from vorgang.connections import TYPES

    of_connections = {name: key for row in TYPES.values() for name, key in row.keys.items()}
    own: Readers = {
        **settings.KEYS,
        "connections": Key("named", keys=of_connections | {"type": Key("choice", choices=(*TYPES,))}),
    }
    found = {
        "step": _step(),
        "events": schema_of(Key("named", keys=event_types.TYPE_KEYS)),
        "settings": schema_of_keys(own),
    }
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"}
    return {name: head | schema for name, schema in found.items()}
