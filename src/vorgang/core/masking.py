"""A case as pages show it: with a mask in place of each sensitive value, wherever that value stands."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.event import Event, holds_file
from vorgang.core.event_types import Leaf
from vorgang.core.exact_json import Data, Json, child
from vorgang.core.notes import Notes
from vorgang.core.redaction import pattern_for
from vorgang.core.steps import Process

DOT = "•"
MASK = DOT * 6
SHORTEST = 3  # characters. A shorter value is masked in its own field only, since it would match all over a text
DOTS = re.compile(f"{DOT}{{{SHORTEST},}}")
# The keys under which the engine's events and notes quote what was said or sent.
_QUOTING = {"detail", "calls", "request", "result", "verified", "arguments", "text", "why", "subject", "sender"}
_QUOTING |= {"name", "recipients", "attachments", "findings", "fields", "invoice", "answer_to"}


class Hidden(str):
    """The mask of one field. It knows its place, so that a page can offer to show the value."""

    case: str
    version: int
    path: str


def _typed_data(event: Event) -> tuple[str, Data]:
    """Returns the type and the fields that an event gives. A correction or a proposal holds those of another type."""
    inner = event.data if event.type == engine_events.CORRECTED else event.notes.get("proposal")
    return (inner["type"], inner["data"]) if inner else (event.type, event.data)


class Mask:
    """Hides one case's sensitive values. A field counts if the files of its time, or the newest, mark it so."""

    def __init__(self, case: Case, processes: Mapping[str, Process], newest: Process) -> None:
        self.leaves: dict[tuple[int, str], Leaf] = {}  # by version and path
        for event in case.events:
            name, data = _typed_data(event)
            for process in (one for one in (processes[event.definition], newest) if one.sensitive):
                marked = (leaf for leaf in process.type(name).leaves(data) if leaf.schema.get("x-sensitive"))
                self.leaves |= {(event.version, leaf.path): leaf for leaf in marked}
        values = [leaf.value for leaf in self.leaves.values() if not isinstance(leaf.value, bool)]
        self._files = {value["sha256"] for value in values if holds_file(value)}
        texts = (value["name"] if holds_file(value) else value for value in values)
        spelled = {text if isinstance(text, str) else exact_json.dumps(text) for text in texts}
        self._pattern = pattern_for(text for text in spelled if len(text) >= SHORTEST)
        self.names = newest.sensitive
        self.case = replace(case, events=tuple(map(self._event, case.events))) if self.leaves else case

    def text(self, text: str) -> str:
        """Returns the text with dots over each value. It keeps its length, so that marked passages keep their place."""
        return self._pattern.sub(lambda found: DOT * len(found[0]), text) if self.leaves else text

    def apply(self, value: Json) -> Json:
        """Returns any data with the values masked, such as a request that was made from them."""
        if holds_file(value):
            return MASK if str(value["sha256"]) in self._files else value
        if isinstance(value, dict):
            return {key: self.apply(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [self.apply(entry) for entry in value]
        if type(value) in (int, Decimal):
            return MASK if self._pattern.fullmatch(exact_json.dumps(value)) else value
        return self.text(value) if isinstance(value, str) else value

    def _fields(self, event: Event, value: Json, path: str = "") -> Json:
        if (event.version, path) in self.leaves:
            hidden = Hidden(MASK)
            hidden.case, hidden.version, hidden.path = event.case, event.version, path
            return hidden
        if isinstance(value, dict) and not holds_file(value):
            return {key: self._fields(event, entry, child(path, key)) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._fields(event, entry, child(path, index)) for index, entry in enumerate(value)]
        return self.apply(value)

    def _quoted(self, facts: Mapping[str, Any]) -> Data:
        return {key: self.apply(entry) if key in _QUOTING else entry for key, entry in facts.items()}

    def _event(self, event: Event) -> Event:
        own, notes = self._fields(event, _typed_data(event)[1]), self._quoted(event.notes)
        data = self._quoted(event.data) if event.type.startswith(engine_events.PREFIX) else own
        if event.type == engine_events.CORRECTED:
            data |= {"data": own, "fields": event.data["fields"]}
        if "proposal" in notes:
            notes["proposal"] = notes["proposal"] | {"data": own}
        if "verdict" in notes:
            notes["verdict"] = notes["verdict"] | {"truth": by_name(notes["verdict"]["truth"], self.names)}
        if "mail" in notes:
            notes["mail"] = self._quoted(notes["mail"])
        if "texts" in notes:
            shown = {digest: self._quoted(pdf) for digest, pdf in notes["texts"].items() if digest not in self._files}
            notes["texts"] = shown
        return replace(event, data=data, notes=cast(Notes, notes))


def by_name(labels: Data, sensitive: frozenset[str]) -> Data:
    """Masks the labels of a verdict, which are known by their fields' names alone."""
    return {
        name: MASK if name in sensitive else by_name(value, sensitive) if isinstance(value, dict) else value
        for name, value in labels.items()
    }
