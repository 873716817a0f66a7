"""Collects the values that a case states (its evidence), and checks the values in an answer against them."""

import re
from collections.abc import Iterable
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
from vorgang.grounding import finders, money
from vorgang.grounding.file_text import Document
from vorgang.grounding.finders.mentions import Mention, Value, number
from vorgang.grounding.finders.references import code

_NOUNS = {"day": "date", "day of month": "date", "weekday": "day", "code": "reference", "email": "address"}


@dataclass(frozen=True, slots=True)
class Source:
    """Where a value stands. Version 0 is the step's `constants`."""

    version: int
    field: str
    start: int
    end: int
    file: str | None = None  # the hash of the file in whose text it stands
    by_ocr: bool = False


Evidence = dict[Value, Source]  # in the order in which the case states them


def _is_judgement(leaf: Leaf) -> bool:
    """Whether the field is a choice or is marked as not grounded. A model needs no evidence for it, and it is none."""
    return leaf.schema.get("x-grounded") is False or "enum" in leaf.schema or "const" in leaf.schema


def mentions(leaf: Leaf, on: date, settings: Settings) -> list[Mention]:
    """Returns the values that one field mentions, read according to its type as written on the day `on`."""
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
        return [mention for mention in found if mention.states and mention.states[0][0] == "code"]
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
    return whole(("date", value)) if form == "date" and [mention.text for mention in found] != [value] else found


def stated_in(event: Event, case: Case, process: Process, settings: Settings) -> Evidence:
    """Returns each value that one event states, with where it first stands.

    `process` has the files that it was written under: an edit must not turn a judgement into a fact.
    """
    evidence: Evidence = {}
    if event.origin == "engine":
        return evidence
    on = settings.day_of(event.time)
    echoes = _values_sent(case, event, on, settings)
    data = event.data
    if event.type == engine_events.TOOL_READ:
        data = {"result": event.data["result"] if event.data["ok"] else None}
    for leaf in process.type(event.type).leaves(data):
        if event.origin == "model" and _is_judgement(leaf):
            continue
        for mention in mentions(leaf, on, settings):
            # A model's "3 March" passed because the case has one; it must not add next year's.
            if event.origin == "model" and not _is_definite(mention):
                continue
            new = tuple(value for value in mention.states if value not in echoes)
            for value in money.stated(new, mention, leaf.value, leaf.schema):
                if value not in evidence:
                    evidence[value] = Source(event.version, leaf.path, mention.start, mention.end)
    return evidence


def gather(
    of_events: Iterable[Evidence],
    constants: Iterable[object],
    settings: Settings,
    today: date,
    documents: Iterable[Document] = (),
) -> Evidence:
    """Returns each value that the events, the files and the step's constants state, with where it first stands."""
    evidence: Evidence = {}
    for stated in of_events:
        for value, source in stated.items():
            evidence.setdefault(value, source)
    exact, by_ocr = Evidence(), Evidence()  # a value rests on OCR only if nothing else states it
    for file in documents:
        for mention in finders.read(file.text, on=settings.day_of(file.arrival.time), language=settings.language):
            is_by_ocr = file.is_by_ocr(mention.start)
            source = Source(file.version, file.field, mention.start, mention.end, file.sha256, is_by_ocr)
            for value in money.stated(mention.states, mention, file.text, {}):
                (by_ocr if is_by_ocr else exact).setdefault(value, source)
    for value, source in (*exact.items(), *by_ocr.items()):
        evidence.setdefault(value, source)
    for constant in constants:
        for mention in mentions(Leaf("constants", constant, {}), today, settings):
            for value in money.stated(mention.states, mention, constant, {}):
                evidence.setdefault(value, Source(0, "constants", 0, 0))
    return evidence


def _values_sent(case: Case, event: Event, on: date, settings: Settings) -> set[Value]:
    """Returns the values in the request that this event answers. A target's echo of them is no evidence."""
    sent = []
    if "action" in event.notes:
        starts = (other.data for other in case.events if other.type == engine_events.EFFECT_STARTED)
        sent = [start["request"] for start in starts if start["action"] == event.notes["action"]]
    if "request" in event.notes:
        sent.append(event.notes["request"])
    if not sent:
        return set()
    leaves = unknown_type("").leaves([_request_values(request) for request in sent])
    return {value for leaf in leaves for mention in mentions(leaf, on, settings) for value in mention.states}


def _request_values(request: Data) -> list[Json]:
    """Returns the contents of a stored request, unescaped."""
    if "path" not in request:
        return [request.get(key) for key in ("arguments", "to", "subject", "text")]
    try:
        body, encoded = exact_json.parse(request["body"] or "null"), request["path"]
    except exact_json.JsonError:
        body, encoded = None, f"{request['path']}&{request['body']}"
    return [body, request.get("multipart"), *map(unquote, [*re.split("[/?&=]", encoded), *request["headers"].values()])]


def _is_definite(mention: Mention) -> bool:
    return len(mention.needs) == 1 and mention.needs[0][0] not in ("day", "day of month", "weekday")


def check(
    event_type: EventType, data: Data, evidence: Evidence, settings: Settings, today: date
) -> tuple[list[str], list[Data]]:
    """Returns a message for each value in `data` that nothing backs, and the source of each that is backed."""
    misses, backed = [], []
    for leaf in event_type.leaves(data):
        if _is_judgement(leaf):
            continue
        for mention in mentions(leaf, today, settings):
            needs = money.needed(mention, leaf.value, leaf.schema)
            if source := next((evidence[value] for value in needs if value in evidence), None):
                place = {"version": source.version, "field": source.field, "span": [source.start, source.end]}
                if source.file:
                    place |= {"file": source.file} | ({"ocr": True} if source.by_ocr else {})
                backed.append({"field": leaf.path, "span": [mention.start, mention.end], "source": place})
            elif mention.needs:
                noun = _NOUNS.get(mention.needs[0][0], mention.needs[0][0])
                cause = "is no amount of money" if any(one in evidence for one in mention.needs) else "is not"
                misses.append(
                    f'{shorten(leaf.path, 80)}: the {noun} "{shorten(mention.text, 80)}" {cause} in the case.'
                )
    return misses, backed
