"""A schema that a provider will take. What it leaves out is still checked here, against the full one."""

from vorgang.core.event_types import main_type, nullable
from vorgang.core.exact_json import Data, Json

_KEPT = ("type", "enum", "const", "description", "$ref", "maxItems", "minItems", "minimum", "maximum")


def strict(schema: Json) -> Data:
    """OpenAI's strict subset, which other servers take too: every field is required, and optional ones may be null."""
    if not isinstance(schema, dict):
        return {}
    reduced = {key: schema[key] for key in _KEPT if key in schema}
    if schema.get("format") in ("date", "date-time"):
        reduced["format"] = schema["format"]
    if "items" in schema:
        reduced["items"] = strict(schema["items"])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        reduced["anyOf"] = [strict(branch) for branch in branches]
    if "$defs" in schema:
        reduced["$defs"] = {name: strict(entry) for name, entry in schema["$defs"].items()}
    if schema.get("properties") or schema.get("additionalProperties") is False:
        required = schema.get("required", [])
        fields = {name: strict(field) for name, field in schema.get("properties", {}).items()}
        reduced["properties"] = {name: f if name in required else nullable(f) for name, f in fields.items()}
        reduced |= {"required": list(fields), "additionalProperties": False}
    return reduced


def closed(schema: Data) -> bool:
    """Whether a reduced schema says all that strict mode demands."""
    below = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *schema.get("$defs", {}).values()]
    below += [schema.get("items", {})] if main_type(schema) == "array" else []
    vague = not schema.keys() & {"type", "anyOf", "$ref", "enum"} or (
        main_type(schema) == "object" and "properties" not in schema
    )
    return not vague and all(map(closed, below))
