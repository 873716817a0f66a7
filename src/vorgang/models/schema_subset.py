"""Fits a schema into a provider's subset and size limits. It only ever loosens: the full check runs afterwards."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from vorgang.core.event_types import main_type, nullable, pointed
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.models.providers import Subset

MAX_EXPANSIONS = 2000  # a few references can stand for billions of fields
_FOLDED = ("$ref", "$defs", "definitions", "allOf", "anyOf", "oneOf")
_KEPT = ("type", "enum", "const", "description", "$ref", "maxItems", "minItems", "minimum", "maximum")
_DROPPABLE = {"minimum", "maximum", "minItems", "maxItems", "format"}
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems"),
)
_MAX_REPEATS = 1000  # a grammar spells each repeat out, and llama.cpp refuses one with 2000


@dataclass(frozen=True)
class Fitted:
    """A schema that a provider will take."""

    schema: Data | None  # None: the provider takes no form of it, and the prompt alone describes the answer
    strict: bool = False
    loosened: str | None = None  # for the trajectory


def _both(first: Data, second: Data) -> Data:
    """Merges two schemas that both apply to one value."""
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
            if field not in forms.setdefault(name, []):
                forms[name].append(field)
    fields = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()}
    required = [name for name in fields if all(name in branch.get("required", []) for branch in branches)]
    return {"type": "object", "properties": fields, "required": required}


def _alternatives(schema: Data) -> list[Data]:
    return [inner for branch in schema["anyOf"] for inner in _alternatives(branch)] if "anyOf" in schema else [schema]


def _flattened(root: Data, subset: Subset) -> Data:
    """The schema with no `allOf`, no union beside other keywords, and references only for recursion."""
    recursive: list[str] = []
    expansions = 0

    def follow(reference: str, within: tuple[str, ...]) -> Data:
        nonlocal expansions
        if reference not in within:
            expansions += 1
            return walk(pointed(root, reference), (*within, reference)) if expansions <= MAX_EXPANSIONS else {}
        if not subset.recursion:
            return {}
        if reference not in recursive:
            recursive.append(reference)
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
            options = _alternatives({"anyOf": branches})
            return {**said, "anyOf": [option if "$ref" in option else _both(shared, option) for option in options]}
        return {"type": "object", **flat} if "properties" in flat else flat

    flat = walk(root, ("#",))
    if "anyOf" in flat and not subset.root_union:
        flat = _either(_alternatives(flat))
    definitions: Data = {}
    for index, reference in enumerate(recursive):  # the list grows as it is walked
        definitions[f"d{index}"] = walk(pointed(root, reference), tuple(recursive))
    return flat | ({"$defs": definitions} if definitions else {})


def strict(schema: Json) -> Data:
    """Reduces a schema to OpenAI's strict subset: every field is required, and an optional one may be null."""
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
        reduced["properties"] = {name: field if name in required else nullable(field) for name, field in fields.items()}
        reduced |= {"required": list(fields), "additionalProperties": False}
    return reduced


def _closed(schema: Data) -> bool:
    """Whether a reduced schema says all that strict mode demands."""
    below = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *schema.get("$defs", {}).values()]
    if main_type(schema) == "array":
        below.append(schema.get("items", {}))
    untyped = not schema.keys() & {"type", "anyOf", "$ref", "enum"}
    open_object = main_type(schema) == "object" and "properties" not in schema
    return not untyped and not open_object and all(map(_closed, below))


def _below(schema: Data) -> dict[tuple[str, Json], Data]:
    named = {(key, name): entry for key in ("properties", "$defs") for name, entry in schema.get(key, {}).items()}
    branches = {("anyOf", index): branch for index, branch in enumerate(schema.get("anyOf", []))}
    return {**named, **branches, **({("items", ""): schema["items"]} if "items" in schema else {})}


def _nodes(schema: Data, path: str = "", depth: int = 0) -> Iterator[tuple[Data, str, int]]:
    """Yields a schema and all that are below it, each with its path and its depth."""
    if main_type(schema) in ("object", "array"):
        depth += 1
    yield schema, path, depth
    for (key, name), entry in _below(schema).items():
        step = {"anyOf": "", "items": "[]"}.get(key, f".{name}")
        yield from _nodes(entry, path + step, depth)


def _narrowed(schema: Data, plain: Data) -> Iterator[tuple[Data, Data]]:
    """Each place that lists the case's values, with what stood there before."""
    ours, theirs = _below(schema), _below(plain)
    if ours and ours.keys() == theirs.keys():
        for key in ours:
            yield from _narrowed(ours[key], theirs[key])
    elif schema != plain and any("enum" in node for node, _, _ in _nodes(schema)):
        yield schema, plain


def _is_union(schema: Data) -> bool:
    return "anyOf" in schema or isinstance(schema.get("type"), list)


def _drop_null_choice(schema: Data) -> None:
    if "enum" in schema:
        schema["enum"] = [value for value in schema["enum"] if value is not None]


def _spare_unions(reduced: Data, flat: Data, most: float) -> None:
    """Past the limit on unions, a field that may be null becomes one that may be absent."""
    over = sum(_is_union(node) for node, _, _ in _nodes(reduced)) - most
    originals = {id(node): original for node, original in _pairs(reduced, flat)}
    for node, _, _ in reversed(list(_nodes(reduced))):
        for name, field in reversed(node.get("properties", {}).items()):
            optional = id(node) in originals and name not in originals[id(node)].get("required", [])
            if over > 0 and optional and isinstance(field.get("type"), list) and len(field["type"]) == 2:
                over -= 1
                field["type"] = main_type(field)
                field["description"] = f"{field.get('description', '')} Leave it out in place of null.".strip()
                _drop_null_choice(field)
                node["required"].remove(name)


def _pairs(reduced: Data, flat: Data) -> Iterator[tuple[Data, Data]]:
    """Yields each part of a reduced schema with the part that it was made from."""
    if flat.get("anyOf") and len(reduced.get("anyOf", [])) == 2 and "anyOf" in reduced["anyOf"][0]:
        reduced = reduced["anyOf"][0]  # an optional union, wrapped in another with null
    yield reduced, flat
    ours, theirs = _below(reduced), _below(flat)
    for key in ours.keys() & theirs.keys():
        yield from _pairs(ours[key], theirs[key])


def _as_branches(node: Data) -> None:
    """Rewrites a list of types as `anyOf`, in place."""
    shared = {key: node.pop(key) for key in list(node) if key != "description"}
    _drop_null_choice(shared)
    node["anyOf"] = [{"type": name} if name == "null" else {**shared, "type": name} for name in shared["type"]]


def _reduced(flat: Data, subset: Subset) -> Data:
    reduced = deepcopy(strict(flat))
    for node, _, _ in _nodes(reduced):
        for key in node.keys() & _DROPPABLE:
            if key not in subset.keeps or (not subset.shown and key.endswith("Items") and node[key] > _MAX_REPEATS):
                del node[key]
        if node.get("type") == ["null"]:
            node["type"] = "null"
        if main_type(node) == "object" and "properties" not in node and not subset.shown:
            node["additionalProperties"] = True  # llama.cpp's default is false
    _spare_unions(reduced, flat, subset.unions)
    if not subset.type_lists:
        for node, _, _ in list(_nodes(reduced)):
            if isinstance(node.get("type"), list):
                _as_branches(node)
    return reduced


def _words_fit(schema: Data, subset: Subset) -> bool:
    """Whether the choices and names are within the provider's limits."""
    nodes = [node for node, _, _ in _nodes(schema)]
    enums = [[len(str(value)) for value in node["enum"]] for node in nodes if "enum" in node]
    names = [name for node in nodes for name in (*node.get("properties", {}), *node.get("$defs", {}))]
    characters = sum(map(sum, enums)) + sum(map(len, names)) + sum(len(str(node.get("const", ""))) for node in nodes)
    return (
        sum(map(len, enums)) <= subset.enum_values
        and characters <= subset.characters
        and all(len(sizes) <= 250 or sum(sizes) <= subset.long_enum for sizes in enums)
    )


def _shape_fits(schema: Data, subset: Subset) -> bool:
    nodes, _, depths = zip(*_nodes(schema), strict=True)
    fields = sum(len(node.get("properties", {})) for node in nodes)
    return bool(
        fields <= subset.properties
        and max(depths) <= subset.depth
        and fields - sum(len(node.get("required", [])) for node in nodes) <= subset.optional
        and sum(map(_is_union, nodes)) <= subset.unions
    )


def fit(schema: Data, unnarrowed: Data, subset: Subset) -> Fitted:
    """Fits a schema to a provider. If it is too big, lists of values go: the case's own first, the longest first."""
    flat = deepcopy(_flattened(schema, subset))
    for node, _, _ in _nodes(flat):  # closing an object must not shut out a field that it demands
        if absent := [name for name in node.get("required", []) if name not in node.get("properties", [name])]:
            node["properties"] = node["properties"] | {name: {} for name in absent}
    reduced = _reduced(flat, subset)
    dropped = 0
    if not _words_fit(reduced, subset):
        narrowed = list(_narrowed(flat, _flattened(unnarrowed, subset)))
        declared = [
            (node, {key: value for key, value in node.items() if key != "enum"})
            for node, _, _ in _nodes(flat)
            if "enum" in node and "type" in node and not any(node is place for place, _ in narrowed)
        ]
        # The prompt lists the declared choices too, so even they can go, but last.
        order = [pair for group in (narrowed, declared) for pair in sorted(group, key=lambda p: -len(dumps(p[0])))]
        while dropped < len(order) and not _words_fit(reduced, subset):
            node, looser = order[dropped]
            node.clear()
            node |= looser
            reduced = _reduced(flat, subset)
            dropped += 1
    whole = _closed(reduced)
    if not (_words_fit(reduced, subset) and _shape_fits(reduced, subset) and (whole or subset.vague)):
        cause = "The provider cannot hold the model to this schema, so it is only checked afterwards."
        return Fitted(reduced if subset.vague else None, loosened=cause)
    cause = f"The schema was too big for the provider. Fields that are only checked afterwards: {dropped}."
    return Fitted(reduced, whole, cause if dropped else None)


def untold_bounds(schema: Data, subset: Subset, prompt: str) -> str:
    """A line for the prompt, with the bounds that the model would learn of neither there nor from the schema."""
    seen = subset.keeps if subset.shown else ()
    bounds = [
        f"{path.lstrip('.')}: {key} {dumps(node[key])}"
        for node, path, _ in _nodes(_flattened(schema, subset))
        for key in _BOUNDS
        if key in node and key not in seen and f"{key} {node[key]}" not in prompt
    ]
    return f"\nKeep to these bounds. {'; '.join(dict.fromkeys(bounds))}" if bounds else ""
