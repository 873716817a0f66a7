"""Judges a model's answer: its form, whether the case backs its values, and the step's own check."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from vorgang.core import answers, tidying, wordings
from vorgang.core.event_types import MAX_ERRORS, EventType, is_file
from vorgang.core.exact_json import Data, JsonError, dumps
from vorgang.core.settings import Settings
from vorgang.core.templates import Scope, Template
from vorgang.grounding import evidence, narrowing
from vorgang.grounding.evidence import Evidence


@dataclass(frozen=True)
class Accepted:
    type: str
    data: Data
    backed: list[Data] = field(default_factory=list)


@dataclass(frozen=True)
class Miss:
    outcome: str  # for the ledger
    errors: list[str]
    repairable: bool = True

    @property
    def reason(self) -> str:
        """For vorgang.agent_failed. A claim that the check does not bear out lacks its ground as a number can."""
        return "ungrounded" if self.outcome == "unproven" else self.outcome


@dataclass(frozen=True, kw_only=True)
class Judge:
    kinds: Mapping[str, EventType]  # what may be written
    filled: Mapping[str, Data]  # for each of them, the fields that are the engine's
    evidence: Evidence
    files: list[Data]  # those that the agent has seen
    accept: Mapping[str, Template]
    scope: Scope
    settings: Settings
    today: date

    def judge(self, text: str) -> Accepted | Miss:
        try:
            name, data = self._unwrap(answers.extract(text))
        except JsonError as error:
            return Miss("invalid", [f"The answer cannot be read: {error}."])
        kind, filled = self.kinds[name], self.filled[name]
        own = wordings.meant(kind, {key: value for key, value in data.items() if key not in filled})
        own = tidying.tidied(kind, own, filled, lambda field: narrowing.candidates(field, self.evidence, self.today))
        for key in kind.schema.get("required", []):
            offered = narrowing.candidates(kind.fields.get(key), self.evidence, self.today)
            if offered == [] and key not in filled and own.get(key) is None and "null" not in kind.fields[key]["type"]:
                return Miss("ungrounded", [f"{key}: this field is required, and the case has no value for it."], False)
        if errors := kind.errors(own | filled, self.today):
            return Miss("invalid", errors)
        misses, backed = evidence.check(kind, own, self.evidence, self.settings, self.today)
        misses += [
            f"{leaf.path}: this file is not in the case."
            for leaf in kind.leaves(own)
            if is_file(leaf.schema) and leaf.value not in self.files
        ]
        if misses:
            return Miss("ungrounded", list(dict.fromkeys(misses))[:MAX_ERRORS])
        data = kind.fit(own | filled)
        if (check := self.accept.get(name)) and not check.holds({**self.scope, "answer": kind.complete(data)}):
            return Miss("unproven", [f'"{name}" counts only if this holds, and it does not: {check.source[3:-3]}'])
        return Accepted(name, data, backed)

    def _unwrap(self, answer: Data) -> tuple[str, Data]:
        if len(self.kinds) == 1:
            return next(iter(self.kinds)), answer
        event = answer["event"] if list(answer) == ["event"] else None
        if not isinstance(event, dict) or set(event) != {"type", "data"} or not isinstance(event["data"], dict):
            raise JsonError('it must have the form {"event": {"type": "...", "data": {...}}}')
        # Not every provider keeps the letter case of an enum.
        for name in sorted(self.kinds, key=lambda name: name != event["type"]):
            if name.casefold() == str(event["type"]).casefold():
                return name, event["data"]
        raise JsonError(f"event.type must be one of {dumps(list(self.kinds), spaced=True)}")
