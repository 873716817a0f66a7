"""Whether an editor may turn one process into another. It goes by what the files mean, never by their text.

A kind of step, a header's key or a schema's keyword that is not listed here as the editor's takes an admin.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass

from vorgang.core import audience, exact_json, gates
from vorgang.core.event_types import (
    CHOICE_LABELS,
    FIELD_TYPES,
    FORMERLY,
    LABEL,
    PICTURES_ONLY,
    EventType,
    is_file,
    record,
)
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message, in_context
from vorgang.core.roles import User
from vorgang.core.steps import Agent, Document, Effect, Intake, Lookup, Person, Process, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template, templates_in
from vorgang.editor.edits import Objection
from vorgang.editor.protected import Protection
from vorgang.editor.template_safety import ALL, first_forbidden, is_too_large, swelling_steps
from vorgang.steps.agent import prompt

_FLOW = {"body", "formerly", "listens", "joins", "each", "when", "writes", "fills", "outcomes", "only_after", "role"}
_FREE: Mapping[type[Step], set[str]] = {
    Agent: _FLOW | {"reads", "constants", "examples", "accept"},
    Rule: _FLOW | {"branches", "for_each"},
    Timer: _FLOW | {"wait", "until", "unless", "ties"},
    Person: _FLOW | {"due"},
    Reviewer: _FLOW | {"examples"},
}
_PLACES = ("file", "line", "lines")
_STEP_KEYS = {"fills": "with", "own_limits": "limits", "branches": "rules", "gives_back": "takes_over"}
_STEP_KEYS |= {"ties": "unless", "file_name": "file", "form_fields": "fields", "target": "writes"}
_CALLERS: Mapping[type[Step], Message] = {
    Effect: Message("acts on another system"),
    Lookup: Message("reads from another system"),
    Intake: Message("reads a mailbox"),
    Document: Message("makes a document"),
}
_GATE = Message("is a gate")
_KEY_WORDS = (  # the keys that editors meet most, so that other languages can name them as the forms do
    *(in_context("key", "rules"), in_context("key", "when"), in_context("key", "listens")),
    *(in_context("key", "writes"), in_context("key", "with"), in_context("key", "role"), in_context("key", "due")),
)
_WORDS = ("description", prompt.WORDING, LABEL, CHOICE_LABELS)
_FREE_IN_TYPE = (
    *(*_WORDS, "type", "format", "enum", "required", "x-type", "x-sensitive", "x-earliest", "x-latest"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", PICTURES_ONLY, FORMERLY),
)
_TYPE_KEYS = {"outside": "from: outside", "x-grounded": "grounded: false", "additionalProperties": "schema"}
_SHA256 = FIELD_TYPES["file"]["properties"]["sha256"]


def objections(before: Process, after: Process) -> list[Objection]:
    """Returns all in the change that takes an admin."""
    protection = Protection(before)
    found = [
        *_steps(protection, after),
        *_types(protection, after),
        *_writers(protection, after),
        *_loops(protection, after),
    ]
    # A way round is mostly what follows from one of these, and would only be said twice.
    return list(dict.fromkeys(found or _ways_round(protection, after)))


def of_others(user: User, before: Process, after: Process) -> Iterator[Objection]:
    """Objects to each change in what works on cases that the user does not see."""
    closed = audience.closed_to(user, before) | audience.closed_to(user, after)
    cause = Message("{} is part of cases that you do not see.")
    for own, other in ((after, before), (before, after)) if closed else ():
        for step in own.steps.values():
            is_theirs = not closed.isdisjoint(step.hears or step.writes)
            if (
                is_theirs
                and _shape(step) != _shape(other.steps.get(step.name))
                and (own is after or step.name not in after.steps)
            ) or (is_theirs and own is before and closed.isdisjoint(after.steps[step.name].hears or step.writes)):
                yield Objection(step.file, None, cause.of(step.name))
    for name in sorted(closed & before.declared.keys()):
        if _shape(before.declared[name]) != _shape(after.declared.get(name)):
            yield Objection(before.declared[name].file, None, cause.of(name))


def new_gates(before: Process, after: Process) -> list[str]:
    """Returns the steps that the change protects, so that an editor cannot take them back once published."""
    old, new = Protection(before), Protection(after)
    kept = {name for name, step in before.steps.items() if old.protects(step)}
    return [name for name, step in after.steps.items() if new.protects(step) and name not in kept]


def _shape(value: object) -> object:
    """Returns a value that is equal for two things that mean the same. 1, 1.0 and true are three things."""
    if isinstance(value, Template):
        return ("template", value.source)
    if is_dataclass(value):
        return (type(value), [_shape(getattr(value, f.name)) for f in fields(value) if f.name not in _PLACES])
    if isinstance(value, Mapping):
        return {key: _shape(entry) for key, entry in value.items()}
    return [_shape(entry) for entry in value] if isinstance(value, list | tuple) else repr(value)


def _header_key(step: Step, old: Step | None, name: str) -> str:
    """The header's word for a field."""
    if isinstance(step, Effect) and isinstance(old, Effect) and name == "parts" and "parts" not in step.lines:
        one, other = old.parts[0], step.parts[0]
        pairs = {key: (getattr(one.do, key), getattr(other.do, key)) for key in ("call", "repeat", "exists", "verify")}
        return next((key for key, (a, b) in pairs.items() if _shape(a) != _shape(b)), "undo")
    return "releases" if isinstance(step, Reviewer) and name == "writes" else _STEP_KEYS.get(name, name)


def _at(step: Step, key: str, message: Message) -> Objection:
    return Objection(step.file, step.lines.get(key, 1), message)


def _fixed(step: Step, key: str, why: Message | None = None) -> Objection:
    word = next((one for one in _KEY_WORDS if one.text == key), key)
    if key == "body":
        return _at(step, key, Message("The instructions of a reviewer change."))
    if why:
        return _at(step, key, Message('{} {}, and "{}" changes.').of(step.name, why, word))
    return _at(step, key, Message('"{}" of {} changes.').of(word, step.name))


def _step_added(step: Step) -> Iterator[Objection]:
    if type(step) not in _FREE:
        why = _CALLERS.get(type(step), _GATE)
        yield _at(step, "kind", Message("{} is new, and {}.").of(step.name, why))
        return
    for field in (f for f in fields(step) if f.name not in (*_FREE[type(step)], *_PLACES, "name")):
        usual = field.default_factory() if field.default_factory is not MISSING else field.default
        if getattr(step, field.name) != ("default" if field.name == "model" else usual):
            key = _header_key(step, None, field.name)
            yield _at(step, key, Message('The new step {} has "{}".').of(step.name, key))


def _step_removed(step: Step, protection: Protection) -> Iterator[Objection]:
    if protection.protects(step) or step.calls or step.own_limits or step.each:
        why = _CALLERS.get(type(step), Message("holds a safeguard"))
        why = _GATE if step.name in protection.gates and type(step) in _FREE else why
        yield Objection(step.file, None, Message("{} {}, and would be removed or renamed.").of(step.name, why))


def _free_fields(old: Step, new: Step, protection: Protection) -> set[str]:
    """Returns the fields of this step that an editor may change."""
    if isinstance(old, Reviewer):  # its words are the gate
        return set()
    if old.name in protection.gates:
        wider = isinstance(old, Person) and not old.joins and set(old.listens) <= set(new.listens)
        return {"body", "examples", *(["listens"] if wider else [])}
    free = _FREE[type(old)] - (set() if set(old.only_after) <= set(new.only_after) else {"only_after"})
    # Joins and gates further on tell several apart by these.
    free -= {name for name in ("each", "for_each") if getattr(old, name, None)}
    free -= {"role"} if old.role else set()  # giving one only narrows who decides
    free -= (
        {"outcomes"} if protection.protects(old) else set()
    )  # what its condition refuses would come out as a failure
    if isinstance(old, Agent) and isinstance(new, Agent):
        conditions = protection.conditions(old)
        steered = [(name, field) for name, field in protection.steering if name in old.writes]
        fills = [protection.fills(old, name, field) for name, field in protection.watched if name in old.writes]
        on_event = any(use == ("event",) for t in templates_in([conditions, fills]) for use in t.uses)
        taken = {
            "accept": not old.accept.items() <= new.accept.items(),
            "when": old.when in conditions,
            "listens": on_event or old.tools,
            "joins": on_event or old.tools,
            "reads": old.tools or old.model != "default",  # what is sent to that server
            "constants": any(field not in old.fills for _, field in steered),  # they pass for grounded
        }
        free -= {name for name, reason in taken.items() if reason}
    return free


def _step_changed(old: Step, new: Step, protection: Protection) -> Iterator[Objection]:
    free = _free_fields(old, new, protection)
    why = _CALLERS.get(type(old), _GATE) if old.name in protection.gates else None
    fixed = [field.name for field in fields(old) if field.name not in (*free, *_PLACES)]
    for name in sorted(fixed, key=lambda name: name in ("gives_back", "unless", "approval")):  # last, as in a header
        if _shape(getattr(old, name)) != _shape(getattr(new, name)):
            yield _fixed(new, _header_key(new, old, name), why)
    for name, field in sorted(protection.watched) if "fills" in free else ():
        if name in old.writes and _shape(protection.fills(old, name, field)) != _shape(
            protection.fills(new, name, field)
        ):
            cause = Message('A gate or a call relies on "{}.{}", and that would be filled otherwise.')
            yield _at(new, "with", cause.of(name, field))


def _template_objections(old: Step | None, new: Step, swollen: tuple[set[str], set[str]]) -> Iterator[Objection]:
    """Objects to new templates that could stall the server. `swollen` has the swelling steps before and after."""
    known, own = ([template for template, _ in step.templates()] if step else [] for step in (old, new))
    for template in (template for template in own if own.count(template) > known.count(template)):
        if word := first_forbidden(template):
            cause = Message('With "{}", a template could reach the settings or hold up the server.')
            yield Objection(new.file, template.line, cause.of(word))
            return
    grows = new.name in swollen[1] and (own != known or new.name not in swollen[0])
    if grows or (own != known and is_too_large(new)):
        cause = Message("The templates of {} could make so much text or work that the server stalls.")
        yield _at(new, "with", cause.of(new.name))


def _unworded(schema: Json) -> Json:
    """Returns the schema without its descriptions, which an editor may always change."""
    if not isinstance(schema, dict):
        return schema
    kept = {key: entry for key, entry in schema.items() if key not in _WORDS}
    if isinstance(kept.get("properties"), dict):
        kept["properties"] = {name: _unworded(field) for name, field in kept["properties"].items()}
    return kept | ({"items": _unworded(kept["items"])} if "items" in kept else {})


def _forbidden_keywords(schema: Json) -> Iterator[str]:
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
                    yield from _forbidden_keywords(below)
        elif key not in _FREE_IN_TYPE and (key, entry) not in (("x-grounded", True), ("additionalProperties", False)):
            yield _TYPE_KEYS.get(key) or key


def _field_cause(old: EventType, new: EventType, name: str, protection: Protection) -> Message | None:
    """Returns why the change of this field takes an admin, if it does."""
    before, after, place = old.fields.get(name), new.fields.get(name), f"{new.name}.{name}"
    was, now = (name in event_type.schema.get("required", []) for event_type in (old, new))
    if (_shape(_unworded(before)), was) == (_shape(_unworded(after)), now):
        return None
    if not protection.watched.isdisjoint([(old.name, name), (old.name, ALL)]):
        return Message('A gate or a call relies on "{}", and that changes.').of(place)
    if old.outside and (before is not None or now):
        return Message('"{}" changes what is accepted from outside.').of(place)
    if '"x-sensitive":true' in exact_json.dumps(before):
        return Message('"{}" is sensitive, and changes.').of(place)
    lasting = before.get("pattern") if isinstance(before, dict) else None
    if after is not None and (word := next(_forbidden_keywords(after), "pattern" if lasting else None)):
        return Message('"{}" changes, and has or had "{}".').of(place, word)
    return None


def is_reserved(name: str, field: str | None, protection: Protection) -> bool:
    """Whether it takes an admin to change this field or, with no field, the type's name or its `final`."""
    process, own = protection.process, protection.process.type(name)
    if field is None:
        return own.outside or any(map(protection.protects, (*process.listeners(name), *protection.writers(name))))
    is_sensitive = '"x-sensitive":true' in exact_json.dumps(own.fields.get(field))
    is_watched = not protection.watched.isdisjoint([(name, field), (name, ALL)])
    return is_watched or is_sensitive or (own.outside and field in own.fields)


def reserved_keys(keys: Iterable[str], kind: str, old: Step | None, protection: Protection) -> set[str]:
    """Returns those of a header's keys, and "body", that it takes an admin to change. `old` is the step in force."""
    usual = next((free for own, free in _FREE.items() if own.kind == kind), set())
    free = _free_fields(old, old, protection) if old and old.kind == kind else usual
    own = {"releases", "holds"} if kind == Reviewer.kind and "writes" in free else set()
    own |= {_STEP_KEYS.get(name, name) for name in free - ({"body"} if kind == Document.kind else set())}
    return {*keys, "body"} - own


def _frame(schema: Data) -> dict[str, object]:
    return {key: _shape(entry) for key, entry in schema.items() if key not in ("properties", "required", *_WORDS)}


def _causes(old: EventType, new: EventType, protection: Protection) -> Iterator[Message]:
    free = ["schema", "description", "label", "line"]
    free += () if is_reserved(old.name, None, protection) else ("final", "formerly")
    keys = [f.name for f in fields(old) if f.name not in free and getattr(old, f.name) != getattr(new, f.name)]
    before, after = _frame(old.schema), _frame(new.schema)
    keys += [key for key in {**before, **after} if before.get(key) != after.get(key)]
    for key in (_TYPE_KEYS.get(key, key) for key in keys):
        yield Message('"{}" changes for "{}".').of(key, new.name)
    named = [*old.fields, *new.fields, *old.schema.get("required", []), *new.schema.get("required", [])]
    yield from filter(None, (_field_cause(old, new, name, protection) for name in dict.fromkeys(named)))


def _type_changed(new: EventType, protection: Protection) -> Iterator[Objection]:
    old = protection.process.declared.get(new.name) or EventType(name=new.name, schema=record({}, []))
    return (Objection(new.file, new.line, cause) for cause in _causes(old, new, protection))


def _type_removed(old: EventType) -> Iterator[Objection]:
    """Objects if the type has marks that it would lose by being declared anew in the next draft."""
    if old.outside or '"x-sensitive":true' in exact_json.dumps(old.schema):
        cause = Message('"{}" comes from outside or has a sensitive field, and would be removed or renamed.')
        yield Objection(old.file, None, cause.of(old.name))


def _steps(protection: Protection, after: Process) -> Iterator[Objection]:
    before = protection.process
    swollen = swelling_steps(before), swelling_steps(after)
    for name, step in before.steps.items():
        if type(after.steps.get(name)) is not type(step):
            yield from _step_removed(step, protection)
            *renamed, _ = gates.versions(step, before, after)
            yield from (_fixed(new, "role") for new in renamed if step.role and new.role != step.role)
    for name, step in after.steps.items():
        old = before.steps[name] if type(before.steps.get(name)) is type(step) else None
        found = list(_step_changed(old, step, protection) if old else _step_added(step))
        yield from found or _template_objections(old, step, swollen)


def _types(protection: Protection, after: Process) -> Iterator[Objection]:
    for name, event_type in {**protection.process.declared, **after.declared}.items():
        yield from _type_changed(event_type, protection) if name in after.declared else _type_removed(event_type)


def _writers(protection: Protection, after: Process) -> Iterator[Objection]:
    """Objects to each new writer of a reserved type."""
    for step in after.steps.values():
        old = protection.process.steps.get(step.name)
        old = old if type(old) is type(step) else None
        # On a failure, a type is written with none of the conditions that hold for the step's own answer.
        ways = [*(("writes", name) for name in step.writes), *step.outcomes.items()]
        known = [*(("writes", name) for name in old.writes), *old.outcomes.items()] if old else []
        for name in (name for way, name in ways if (way, name) not in known and protection.reserved(name, step)):
            cause = Message('{} would write "{}", on which a gate or a call relies.')
            yield Objection(step.file, step.lines.get("writes") or step.lines.get("rules"), cause.of(step.name, name))


def _loops(protection: Protection, after: Process) -> Iterator[Objection]:
    known = {step.name for step in protection.repeating()}
    if found := [step for step in Protection(after).repeating() if step.name not in known]:
        names = ", ".join(step.name for step in found)
        step = next(
            (step for step in found if protection.process.files.get(step.file) != after.files[step.file]), found[0]
        )
        cause = Message("These steps would run in a loop with no person in it: {}.")
        yield Objection(step.file, step.lines.get("listens"), cause.of(names))


def _ways_round(protection: Protection, after: Process) -> Iterator[Objection]:
    """Each new way to a call must pass all the gates of one of the old ways."""
    before = protection.process
    old, new = protection.ways(before), protection.ways(after)
    moved = [s for s in after.steps.values() if s.name not in before.steps or s.routing != before.steps[s.name].routing]
    for target in (step for step in after.steps.values() if step.calls):
        for way in (way for way in new[target.name] if not any(known <= way for known in old[target.name])):
            missed = min((sorted(known - way) for known in old[target.name]), key=lambda m: (len(m), m), default=[])
            listed = ", ".join(f"{gate} ({written})" for gate, written in missed) or "–"
            step = next((s for s in moved if new[s.name] != old.get(s.name) and s.name in before.steps), None)
            step = step or next(iter(moved), target)
            cause = Message("{} could be reached without passing this gate: {}.")
            yield Objection(step.file, step.lines.get("listens"), cause.of(target.name, listed))
            return
