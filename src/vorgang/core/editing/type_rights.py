"""What an editor may change in events.yaml. A keyword that is not listed here as theirs must stay as it is."""

from collections.abc import Iterator
from dataclasses import fields

from vorgang.core import exact_json
from vorgang.core.editing.edits import Objection
from vorgang.core.editing.formulas import ALL
from vorgang.core.editing.guards import Guards
from vorgang.core.editing.step_rights import shape
from vorgang.core.event_types import FIELD_TYPES, EventType, is_file, record
from vorgang.core.exact_json import Data, Json
from vorgang.steps.agent import prompt

_FILE = "events.yaml"
_WORDS = ("description", prompt.KEY)
_FREE = (
    *(*_WORDS, "type", "format", "enum", "required", "x-type", "x-sensitive", "x-earliest", "x-latest"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
)
_KEYS = {"outside": "from: outside", "x-grounded": "grounded: false", "additionalProperties": "schema"}
_SHA256 = FIELD_TYPES["file"]["properties"]["sha256"]
Cause = tuple[str, str]


def _unworded(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    kept = {key: entry for key, entry in schema.items() if key not in _WORDS}
    if isinstance(kept.get("properties"), dict):
        kept["properties"] = {name: _unworded(field) for name, field in kept["properties"].items()}
    return kept | ({"items": _unworded(kept["items"])} if "items" in kept else {})


def _strangers(schema: Json) -> Iterator[str]:
    """The keywords of a new field that are not on the list."""
    if not isinstance(schema, dict) or "type" not in schema:
        yield "schema"
        return
    if "object" in schema["type"] and schema.get("additionalProperties") is not False:
        yield "schema"
    for key, entry in schema.items():
        if key in ("properties", "items"):
            for name, below in entry.items() if key == "properties" else [("", entry)]:
                if not (is_file(schema) and name == "sha256" and below == _SHA256):
                    yield from _strangers(below)
        elif key not in _FREE and (key, entry) not in (("x-grounded", True), ("additionalProperties", False)):
            yield _KEYS.get(key) or key


def _field(old: EventType, new: EventType, name: str, guards: Guards) -> Cause | None:
    before, after, place = old.fields.get(name), new.fields.get(name), f"{new.name}.{name}"
    was, now = (name in kind.schema.get("required", []) for kind in (old, new))
    if (shape(_unworded(before)), was) == (shape(_unworded(after)), now):
        return None
    if not guards.watched.isdisjoint([(old.name, name), (old.name, ALL)]):
        return (
            f'A gate or a call relies on "{place}", and that changes.',
            f"Eine Schranke oder ein Aufruf verlässt sich auf „{place}“, und das ändert sich.",
        )
    if old.outside and (before is not None or now):
        return (
            f'"{place}" changes what is accepted from outside.',
            f"„{place}“ ändert, was von außen angenommen wird.",
        )
    if '"x-sensitive":true' in exact_json.dumps(before):
        return f'"{place}" is sensitive, and changes.', f"„{place}“ ist vertraulich und ändert sich."
    lasting = before.get("pattern") if isinstance(before, dict) else None
    if word := next(_strangers(after), "pattern" if lasting else None) if after is not None else None:
        return f'"{place}" changes, and has or had "{word}".', f"„{place}“ ändert sich und hat oder hatte „{word}“."
    return None


def _frame(schema: Data) -> dict[str, object]:
    return {key: shape(entry) for key, entry in schema.items() if key not in ("properties", "required", *_WORDS)}


def _causes(old: EventType, new: EventType, guards: Guards) -> Iterator[Cause]:
    process = guards.process
    guarded = any(guards.keeps(step) for step in (*process.listeners(old.name), *guards.writers(old.name)))
    free = ("schema", "description", "line", *(() if guarded or old.outside else ("final",)))
    keys = [f.name for f in fields(old) if f.name not in free and getattr(old, f.name) != getattr(new, f.name)]
    before, after = _frame(old.schema), _frame(new.schema)
    keys += [key for key in {**before, **after} if before.get(key) != after.get(key)]
    for key in (_KEYS.get(key, key) for key in keys):
        yield f'"{key}" changes for "{new.name}".', f"„{key}“ ändert sich für „{new.name}“."
    named = [*old.fields, *new.fields, *old.schema.get("required", []), *new.schema.get("required", [])]
    yield from filter(None, (_field(old, new, name, guards) for name in dict.fromkeys(named)))


def objections(new: EventType, guards: Guards) -> Iterator[Objection]:
    old = guards.process.declared.get(new.name) or EventType(name=new.name, schema=record({}, []))
    return (Objection(_FILE, new.line, *cause) for cause in _causes(old, new, guards))


def removed(old: EventType) -> Iterator[Objection]:
    """Declared anew by the next draft, it would have lost its marks."""
    if old.outside or '"x-sensitive":true' in exact_json.dumps(old.schema):
        yield Objection(
            _FILE,
            None,
            f'"{old.name}" comes from outside or has a sensitive field, and would be removed or renamed.',
            f"„{old.name}“ kommt von außen oder hat ein vertrauliches Feld und würde entfernt oder umbenannt.",
        )
