"""Where an event's values came from, as it was recorded when they were accepted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import Leaf, is_file
from vorgang.core.exact_json import Data
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.formats.excerpts import Excerpt, excerpt

Span = tuple[int, int]  # in code points, as Python counts too


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """A value in a field of an event, and the place in the case that first stated it."""

    field: str
    span: Span
    source: Event | None = None  # None: one of the step's constants
    source_field: str = ""
    source_span: Span | None = None  # None: the whole value
    file: str | None = None  # the hash of the file in whose text it stands
    file_name: str | None = None
    by_ocr: bool = False
    words: Excerpt | None = None


class Tracker:
    """Traces the values in one case's events back to their sources."""

    def __init__(self, case: Case, processes: Mapping[str, Process], settings: Settings) -> None:
        self._case = case
        self._processes = processes
        self._settings = settings
        self._by_id = {event.id: event for event in case.events}
        self._texts = {digest: note for e in reversed(case.events) for digest, note in e.notes.get("texts", {}).items()}
        self._is_corrected = bool(case.corrections)
        self._leaves: dict[int, dict[str, list[Leaf]]] = {}

    def of(self, event: Event) -> Iterator[Provenance]:
        """Yields the provenance of each grounded value in the event."""
        known = self._case.as_of(event.version) if self._is_corrected else self._case
        for entry in self._backed(event):
            found = self._leaf(event, entry["field"], entry["span"])
            if found and not found[1]:
                yield self._trace(entry["field"], tuple(entry["span"]), entry["source"], known)

    def _backed(self, event: Event) -> list[Data]:
        """Returns the sources recorded for the event. Those of a released draft are stored with the draft."""
        while (draft := self._by_id.get(event.notes.get("released", ""))) is not None:
            event = draft
        return list(event.notes.get("backed", []))

    def _leaf(self, event: Event, path: str, span: list[int]) -> tuple[Leaf, bool] | None:
        """Returns the leaf at `path`, and whether it is a key: an undeclared key has the same path as its value."""
        version = event.notes.get("corrected", event.version)
        if version not in self._leaves:
            known = self._leaves[version] = {}
            for leaf in self._processes[event.definition].type(event.type).leaves(event.data):
                known.setdefault(leaf.path, []).append(leaf)
        if not (leaves := self._leaves[version].get(path)):
            return None
        for key in leaves[:-1]:
            from vorgang.grounding.evidence import mentions  # late: its patterns are slow to compile

            if any([m.start, m.end] == span for m in mentions(key, self._settings.day_of(event.time), self._settings)):
                return key, True
        return leaves[-1], False

    def _trace(self, field: str, span: Span, place: Data, known: Case) -> Provenance:
        while place["version"]:
            source = known.at(place["version"])
            # A model only passes on what it was given, so the way leads on to whoever said it first.
            same = (e for e in self._backed(source) if (e["field"], e["span"]) == (place["field"], place["span"]))
            if "file" in place or (earlier := next(same, None)) is None:
                break
            place = earlier["source"]
        else:
            return Provenance(field=field, span=span)
        leaf, is_key = self._leaf(source, place["field"], place["span"]) or (Leaf("", "", {}), False)
        name = leaf.value["name"] if is_file(leaf.schema) else None
        text = self._texts.get(place["file"], {}).get("text", "") if "file" in place else name or leaf.value
        start, end = place["span"]
        # A time was read in the process's zone, so its span does not count in the stored text.
        whole = not isinstance(text, str) or leaf.schema.get("format") == "date-time"
        if whole:
            text = text if isinstance(text, str) else format(Decimal(text), "f")
            start, end = 0, len(text)
        return Provenance(
            field=field,
            span=span,
            source=self._case.at(source.notes.get("corrected", source.version)),
            source_field=place["field"],
            source_span=None if whole or is_key else (start, end),
            file=place.get("file"),
            file_name=name,
            by_ocr=place.get("ocr", False),
            words=excerpt(text, start, end) if end <= len(text) else None,
        )
