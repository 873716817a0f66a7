"""A model's answer: finds the JSON object in it, and judges its form, its grounding and the step's `accept`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from vorgang.core import exact_json
from vorgang.core.event_types import MAX_ERRORS, EventType, is_file, pointed
from vorgang.core.exact_json import Data, Json, JsonError, dumps
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import Settings
from vorgang.core.templates import Scope, Template
from vorgang.grounding import evidence, narrowing
from vorgang.grounding.evidence import Evidence
from vorgang.steps.agent import prompt

_TAGS = ("think", "thinking", "thought", "reasoning", "reflection", "scratchpad", "seed:think")
_THOUGHTS = {
    **{f"<{tag}>": f"</{tag}>" for tag in _TAGS},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis": "<|channel|>final",
}
_OPENS, _CLOSES = ("|".join(map(re.escape, marks)) for marks in (_THOUGHTS, _THOUGHTS.values()))
_LANDMARK = re.compile(
    rf"""(?P<opens>{_OPENS})|{_CLOSES}|(?P<json>(?:\[\s{{0,80}})?\{{\s*+(?:["'“„}}]|/[/*]|\w++\s*+:|$))""", re.I | re.A
)
_TOKEN = re.compile(
    rf"""(?:"(?:[^"\\]|\\.)*+"?|(?<=[\s:,{{\[])'[^'\n]*+')|(?P<closes>{_CLOSES})|[{{}}\[\]]""", re.S | re.I
)
# What stands beside an object that is only a piece of a larger one.
_GOES_ON = re.compile(r'\s*+(?:[}\]]|,\s*+"[^"\n]{0,200}"\s*+:)')
_AFTER_A_KEY = re.compile(r'"\s{0,8}:\s{0,8}$')


def extract(text: str) -> Data:
    """Returns the one JSON object outside the model's thoughts. A broken one raises, and is never mended."""
    starts: list[int] = []
    position = 0
    while landmark := _LANDMARK.search(text, position):
        if landmark["json"]:
            starts.append(landmark.start())
            position = _end_of_value(text, landmark.start())
        elif landmark["opens"]:
            closes = re.compile(re.escape(_THOUGHTS[landmark["opens"].lower()]), re.I)
            if not (closing := closes.search(text, landmark.end())):
                raise JsonError("the answer ends inside its thoughts")
            position = closing.end()
        else:  # some chat templates write the opening tag themselves: all so far was thought
            starts, position = [], landmark.end()
    if len(starts) == 1:
        return _object_at(text, starts[0])
    found = {exact_json.dumps(_sorted(value)): value for value in (_object_at(text, start) for start in starts)}
    if len(found) != 1:
        raise JsonError(f"it has {len(found)} different JSON objects" if found else "it has no JSON object")
    return next(iter(found.values()))


def _object_at(text: str, start: int) -> Data:
    try:
        value, end = exact_json.parse_at(text, start)
    except JsonError as error:
        raise JsonError(f"the JSON is broken: {error}") from None
    if not isinstance(value, dict):
        raise JsonError("the JSON is broken: it is a list, not one object")
    if _GOES_ON.match(text, end) or _AFTER_A_KEY.search(text[max(0, start - 20) : start]):
        raise JsonError("the JSON is broken: its brackets do not match")
    return value


def _sorted(value: Json) -> Json:
    """Sorts the keys at every depth, so that two objects can be compared as text: to Python, 1 equals true."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(entry) for entry in value] if isinstance(value, list) else value


def _end_of_value(text: str, start: int) -> int:
    """Returns where a value ends, whole or broken, so that an object inside it is not taken for the answer."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token["closes"]:
            return token.start()
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


Offered = Callable[[Data], list[Json] | None]


def _parts(schemas: list[Json], root: Data, seen: set[int]) -> Iterator[Data]:
    for schema in schemas:
        if isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            below = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
            target = pointed(root, schema["$ref"]) if "$ref" in schema else None
            yield from _parts([*below, target or None], root, seen)


def tidied(event_type: EventType, own: Data, filled: Data, offered: Offered) -> Data:
    """Undoes what a provider's structured output does to an answer: the letter case of choices, and null for absent."""

    def below(parts: list[Data], key: str) -> list[Json]:
        return [part.get("properties", {}).get(key, part.get("additionalProperties")) for part in parts]

    def stays_null(parts: list[Data], key: str) -> bool:
        field = _parts(below(parts, key), event_type.schema, set())
        return any("null" in part.get("type", "") for part in field) or any(
            key in part.get("required", []) for part in parts
        )

    def tidy(value: Json, schemas: list[Json], nulls: bool) -> Json:
        parts = list(_parts(schemas, event_type.schema, set()))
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

    if event_type.validator.is_valid(own | filled):
        return own
    # A union's branches are offered as one object, so the other branches' fields come back as null.
    gentle, bare = (dict(tidy(own, [event_type.schema], nulls)) for nulls in (True, False))
    return (
        bare
        if not event_type.validator.is_valid(gentle | filled) and event_type.validator.is_valid(bare | filled)
        else gentle
    )


def _without_the_word_null(
    event_type: EventType, value: Json, case_text: str, path: tuple[str | int, ...] = ()
) -> Json:
    """Turns the word "null" in an optional text into null. "Null" stays if the case has it: it is also a surname."""
    if isinstance(value, dict):
        return {key: _without_the_word_null(event_type, entry, case_text, (*path, key)) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without_the_word_null(event_type, entry, case_text, (*path, 0)) for entry in value]
    if not isinstance(value, str) or value.strip().lower() != "null":
        return value
    schema = event_type.schema_at(*path)
    is_a_name = value == "Null" and re.search(r"\bNull\b", case_text)
    return None if "null" in schema.get("type", "") and value not in schema.get("enum", ()) and not is_a_name else value


@dataclass(frozen=True)
class Accepted:
    """An answer that may be written. `backed` says where the case states each of its values."""

    type: str
    data: Data
    backed: list[Data] = field(default_factory=list)


@dataclass(frozen=True)
class Miss:
    """An answer that is refused, with the errors that the model is told if it may try again."""

    outcome: ModelOutcome  # for the ledger
    errors: list[str]
    repairable: bool = True

    @property
    def reason(self) -> str:
        """The reason in vorgang.agent_failed, where an answer that fails `accept` counts as ungrounded."""
        return ModelOutcome.UNGROUNDED if self.outcome == ModelOutcome.UNPROVEN else self.outcome


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Judges the answers of one run against its case."""

    writable: Mapping[str, EventType]
    filled: Mapping[str, Data]  # for each of them, the fields that are the engine's
    evidence: Evidence
    case_text: str
    files: list[Data]  # those that the agent has seen
    accept: Mapping[str, Template]
    scope: Scope
    settings: Settings
    today: date

    def judge(self, text: str) -> Accepted | Miss:
        try:
            name, data = self._unwrap(extract(text))
        except JsonError as error:
            return Miss(ModelOutcome.INVALID, [f"The answer cannot be read: {error}."])
        event_type, filled = self.writable[name], self.filled[name]
        own = prompt.without_wording(event_type, {key: value for key, value in data.items() if key not in filled})
        own = _without_the_word_null(event_type, own, self.case_text)
        own = tidied(event_type, own, filled, lambda field: narrowing.candidates(field, self.evidence, self.today))
        for key in event_type.schema.get("required", []):
            offered = narrowing.candidates(event_type.fields.get(key), self.evidence, self.today)
            if (
                offered == []
                and key not in filled
                and own.get(key) is None
                and "null" not in event_type.fields[key]["type"]
            ):
                cause = f"{key}: this field is required, and the case has no value for it."
                return Miss(ModelOutcome.UNGROUNDED, [cause], repairable=False)
        if errors := event_type.errors(own | filled, self.today):
            return Miss(ModelOutcome.INVALID, errors)
        misses, backed = evidence.check(event_type, own, self.evidence, self.settings, self.today)
        misses += [
            f"{leaf.path}: this file is not in the case."
            for leaf in event_type.leaves(own)
            if is_file(leaf.schema) and leaf.value not in self.files
        ]
        if misses:
            return Miss(ModelOutcome.UNGROUNDED, list(dict.fromkeys(misses))[:MAX_ERRORS])
        data = event_type.fit(own | filled)
        if (check := self.accept.get(name)) and not check.holds({**self.scope, "answer": event_type.complete(data)}):
            return Miss(
                ModelOutcome.UNPROVEN, [f'"{name}" counts only if this holds, and it does not: {check.source[3:-3]}']
            )
        return Accepted(name, data, backed)

    def _unwrap(self, answer: Data) -> tuple[str, Data]:
        if len(self.writable) == 1:
            return next(iter(self.writable)), answer
        event = answer["event"] if list(answer) == ["event"] else None
        if not isinstance(event, dict) or set(event) != {"type", "data"} or not isinstance(event["data"], dict):
            raise JsonError('it must have the form {"event": {"type": "...", "data": {...}}}')
        # Not every provider keeps the letter case of an enum.
        for name in sorted(self.writable, key=lambda name: name != event["type"]):
            if name.casefold() == str(event["type"]).casefold():
                return name, event["data"]
        raise JsonError(f"event.type must be one of {dumps(list(self.writable), spaced=True)}")
