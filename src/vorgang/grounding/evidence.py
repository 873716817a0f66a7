"""No invented values: what a case backs, and which values in an answer it does not."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from urllib.parse import unquote

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.errors import shorten
from vorgang.core.event import Event
from vorgang.core.event_types import EventType, Leaf, is_file, unknown_type
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.grounding import finders
from vorgang.grounding.finders.mentions import Mention, Value, number
from vorgang.grounding.finders.references import code
from vorgang.grounding.pdf_text import Document

_NOUNS = {"day": "date", "day of month": "date", "weekday": "day", "code": "reference", "email": "address"}


@dataclass(frozen=True, slots=True)
class Source:
    """Where a value stands. Version 0 is the step's `constants`."""

    version: int
    field: str
    start: int
    end: int
    file: str | None = None  # the hash of the PDF in whose text it stands


Evidence = dict[Value, Source]  # in the order in which the case states them


def _judged(leaf: Leaf) -> bool:
    """A choice or a judgement is the model's own: it needs no evidence, and is none."""
    return leaf.schema.get("x-grounded") is False or "enum" in leaf.schema or "const" in leaf.schema


def mentions(leaf: Leaf, on: date, settings: Settings) -> list[Mention]:
    value = leaf.value

    def whole(*stated: Value) -> list[Mention]:
        text = value if isinstance(value, str) else format(Decimal(value), "f")
        return [Mention(text, 0, len(text), stated, stated)]

    if isinstance(value, bool):
        return []
    if isinstance(value, int | Decimal):
        return whole(number(value))
    if is_file(leaf.schema):  # its size and hash are bookkeeping, and "IMG_1200.jpg" names no amount
        found = finders.read(value["name"], on=on, language=settings.language)
        return [m for m in found if m.states and m.states[0][0] == "code"]
    form = leaf.schema.get("format")
    if form == "email":
        return whole(("email", value.lower()))
    if form == "iban":
        return whole(("code", code(value)))
    if form == "date-time":
        try:
            moment = datetime.fromisoformat(value.upper()).astimezone(settings.timezone)
            value = f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        except (ValueError, OverflowError):
            return whole(("code", value))
    found = finders.read(value, on=on, language=settings.language)
    return whole(("date", value)) if form == "date" and [m.text for m in found] != [value] else found


def gather(
    case: Case,
    events: Iterable[Event],
    constants: Iterable[object],
    processes: Mapping[str, Process],
    settings: Settings,
    today: date,
    documents: Iterable[Document] = (),
) -> Evidence:
    """Each event is read by the files that it was written under: an edit must not turn a judgement into a fact."""
    evidence: Evidence = {}
    for event in events:
        if event.origin == "engine":
            continue
        on = settings.day_of(event.time)
        echoes = _sent(case, event, on, settings)
        data = (
            event.data
            if event.type != engine_events.TOOL_READ
            else {"result": event.data["result"] if event.data["ok"] else None}
        )
        for leaf in processes[event.definition].type(event.type).leaves(data):
            if event.origin == "model" and _judged(leaf):
                continue
            for mention in mentions(leaf, on, settings):
                # A model's "3 March" passed because the case has one; it must not add next year's.
                stated = mention.states if event.origin != "model" or _definite(mention) else ()
                for value in stated:
                    if value not in evidence and value not in echoes:
                        evidence[value] = Source(event.version, leaf.path, mention.start, mention.end)
    for pdf in documents:
        for mention in finders.read(pdf.text, on=settings.day_of(pdf.arrival.time), language=settings.language):
            for value in mention.states:
                evidence.setdefault(value, Source(pdf.version, pdf.field, mention.start, mention.end, pdf.sha256))
    for constant in constants:
        for mention in mentions(Leaf("constants", constant, {}), today, settings):
            evidence |= {v: Source(0, "constants", 0, 0) for v in mention.states if v not in evidence}
    return evidence


def _sent(case: Case, event: Event, on: date, settings: Settings) -> set[Value]:
    """What a target was sent. That it says it back is no evidence for it."""
    if "action" not in event.notes and "request" not in event.notes:
        return set()
    starts = (e.data for e in case.events if e.type == engine_events.EFFECT_STARTED) if "action" in event.notes else ()
    sent = [start["request"] for start in starts if start["action"] == event.notes["action"]]
    sent += [event.notes["request"]] if "request" in event.notes else []
    leaves = unknown_type("").leaves([_request_values(request) for request in sent])
    return {value for leaf in leaves for mention in mentions(leaf, on, settings) for value in mention.states}


def _request_values(request: Data) -> list[Json]:
    """The values in a request, unescaped."""
    if "path" not in request:
        return [request.get(key) for key in ("arguments", "to", "subject", "text")]
    try:
        body, encoded = exact_json.parse(request["body"] or "null"), request["path"]
    except exact_json.JsonError:
        body, encoded = None, f"{request['path']}&{request['body']}"
    return [body, *map(unquote, [*re.split("[/?&=]", encoded), *request["headers"].values()])]


def _definite(mention: Mention) -> bool:
    return len(mention.needs) == 1 and mention.needs[0][0] not in ("day", "day of month", "weekday")


def check(
    kind: EventType, data: Data, evidence: Evidence, settings: Settings, today: date
) -> tuple[list[str], list[Data]]:
    """A message for each value that nothing backs, and the source of each that is backed."""
    misses, backed = [], []
    for leaf, mention in _claims(kind, data, settings, today):
        if source := next((evidence[value] for value in mention.needs if value in evidence), None):
            place = {"version": source.version, "field": source.field, "span": [source.start, source.end]}
            place |= {"file": source.file} if source.file else {}
            backed.append({"field": leaf.path, "span": [mention.start, mention.end], "source": place})
        else:
            noun = _NOUNS.get(mention.needs[0][0], mention.needs[0][0])
            misses.append(f'{shorten(leaf.path, 80)}: the {noun} "{shorten(mention.text, 80)}" is not in the case.')
    return misses, backed


def _claims(kind: EventType, data: Data, settings: Settings, today: date) -> Iterator[tuple[Leaf, Mention]]:
    for leaf in kind.leaves(data):
        if not _judged(leaf):
            yield from ((leaf, mention) for mention in mentions(leaf, today, settings) if mention.needs)
