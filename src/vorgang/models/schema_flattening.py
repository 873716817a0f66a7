"""Says a schema in plainer words: no `allOf`, no union beside other keywords, and references only for recursion."""

from vorgang.core.event_types import pointed
from vorgang.core.exact_json import Data, Json
from vorgang.core.providers import Subset

MAX_EXPANSIONS = 2000  # a few references can stand for billions of fields
_FOLDED = ("$ref", "$defs", "definitions", "allOf", "anyOf", "oneOf")


def _both(first: Data, second: Data) -> Data:
    joined = first | second
    if "properties" in joined:
        ours, theirs = first.get("properties", {}), second.get("properties", {})
        joined["properties"] = {name: _both(ours.get(name, {}), theirs.get(name, {})) for name in ours | theirs}
    if "required" in joined:
        joined["required"] = list(dict.fromkeys([*first.get("required", []), *second.get("required", [])]))
    return joined


def _either(branches: list[Data]) -> Data:
    """One object that takes all that any of the branches takes."""
    forms: dict[str, list[Data]] = {}
    for branch in branches:
        for name, field in branch.get("properties", {}).items():
            forms[name] = forms.get(name, []) + [field] * (field not in forms.get(name, []))
    fields = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()}
    required = [name for name in fields if all(name in branch.get("required", []) for branch in branches)]
    return {"type": "object", "properties": fields, "required": required}


def _alternatives(schema: Data) -> list[Data]:
    return [inner for branch in schema["anyOf"] for inner in _alternatives(branch)] if "anyOf" in schema else [schema]


def flattened(root: Data, subset: Subset) -> Data:
    recursive: list[str] = []
    expansions = 0

    def follow(reference: str, within: tuple[str, ...]) -> Data:
        nonlocal expansions
        if reference not in within:
            expansions += 1
            return walk(pointed(root, reference), (*within, reference)) if expansions <= MAX_EXPANSIONS else {}
        if not subset.recursion:
            return {}
        recursive.extend([reference] * (reference not in recursive))
        return {"$ref": f"#/$defs/d{recursive.index(reference)}"}

    def walk(schema: Json, within: tuple[str, ...]) -> Data:
        if not isinstance(schema, dict):
            return {}
        flat = {key: value for key, value in schema.items() if key not in _FOLDED}
        if "properties" in flat:
            flat["properties"] = {name: walk(field, within) for name, field in flat["properties"].items()}
        if "items" in flat:
            flat["items"] = {} if "prefixItems" in flat else walk(flat["items"], within)
        parts = [follow(schema["$ref"], within)] if "$ref" in schema else []
        for part in [*parts, *(walk(part, within) for part in schema.get("allOf", []))]:
            flat = _both(part, flat)
        if "$ref" in flat:
            return {"$ref": flat["$ref"]}
        branches = [walk(branch, within) for branch in schema.get("anyOf") or schema.get("oneOf") or []]
        if branches := branches or flat.get("anyOf", []):
            shared = {key: value for key, value in flat.items() if key not in ("anyOf", "description")}
            said = {"description": flat["description"]} if "description" in flat else {}
            return {
                **said,
                "anyOf": [b if "$ref" in b else _both(shared, b) for b in _alternatives({"anyOf": branches})],
            }
        return {"type": "object", **flat} if "properties" in flat else flat

    flat = walk(root, ("#",))
    if "anyOf" in flat and not subset.root_union:
        flat = _either(_alternatives(flat))
    definitions: Data = {}
    for index, reference in enumerate(recursive):  # the list grows as it is walked
        definitions[f"d{index}"] = walk(pointed(root, reference), tuple(recursive))
    return flat | ({"$defs": definitions} if definitions else {})
