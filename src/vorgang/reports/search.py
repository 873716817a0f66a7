"""Lists and searches the cases, newest first. Words are found whatever their case and however an umlaut is typed.

A search reads the events themselves. An index of words would slow every step, and would be one more place to erase.
"""

import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import storable
from vorgang.core.event import Event, holds_file
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Json
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.excerpts import Excerpt, excerpt
from vorgang.ports import Store, Transaction
from vorgang.reports import stalled
from vorgang.reports.case_state import State, states_of
from vorgang.stores import rows

PAGE = 50
SECONDS = 0.12  # for one part of a search. Other pages wait for the same connection meanwhile
_JOINED = f"SELECT {rows.SKELETON}, body FROM payloads JOIN events USING (case_id, version) WHERE case_id = ANY(?)"
_OLDER = """SELECT recorded, case_id FROM events WHERE version = 1 AND (recorded, case_id) < (?, ?)
    ORDER BY recorded DESC, case_id DESC LIMIT ?"""
_ERASED = '{"data":{},"notes":{"erased":true}}'
_OWN_TYPE = f"substr(type, 1, {len(engine_events.PREFIX)}) <> '{engine_events.PREFIX}'"
# The events of a Glance. The engine's records of calls are large and close nothing, so they are not parsed.
# PostgreSQL refuses to look into JSON that has a NUL anywhere.
_GLANCED = rf"""WITH listed AS MATERIALIZED (
        SELECT id AS listed_id, erased,
            (SELECT max(version) FROM events WHERE case_id = cases.id AND {_OWN_TYPE}) AS latest
        FROM cases WHERE id = ANY(?))
    SELECT {rows.SKELETON}, body, erased FROM listed CROSS JOIN events LEFT JOIN payloads USING (case_id, version)
    WHERE case_id = listed_id AND CASE
        WHEN version IN (1, latest) OR type = '{engine_events.CORRECTED}' THEN true
        WHEN {_OWN_TYPE} OR type IN ('{engine_events.DECIDED}', '{engine_events.CANCELLED}', '{engine_events.ERASED}')
        THEN replace(body, '\u0000', '\u0020')::json -> 'notes' ->> 'closes' IS NOT NULL END"""


@dataclass(frozen=True, kw_only=True)
class Glance:
    """A case with only its first event, the latest of the process's own, and those that close, reopen or correct."""

    case: Case
    hit: Excerpt | None = None


@dataclass(frozen=True, kw_only=True)
class Scan:
    """The cases that one part of a search has found, and how far it has got."""

    glances: list[Glance]
    looked: int  # cases, matching or not
    last: tuple[str, datetime] | None  # the last of them and its start, unless no older one is left


@dataclass(frozen=True, kw_only=True)
class Row:
    """One line of the list of cases."""

    id: str
    first: Event
    latest: Event
    states: list[State]
    sender: str | None
    words: Excerpt  # what was found, or else how it began


def folded(text: str) -> str:
    """Returns the text as a search compares it: in lower case, with umlauts spelled out."""
    plain = unicodedata.normalize("NFC", text).casefold()
    return plain.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")


def _words_of(query: str) -> list[str]:
    """Returns the query's folded words, the longest first, since it rules out the most."""
    return sorted(dict.fromkeys(folded(query).split()), key=len, reverse=True)


def anchor(word: str) -> str:
    """Returns a part of the word that stands in the stored JSON as plain ASCII, for the database to look for."""
    runs: list[str] = re.findall(r"[a-z0-9@.-]+", re.sub(r"s{2,}|[aou]e", " ", word))
    return max(runs, key=len, default="")


def _values(value: Json) -> Iterator[str]:
    if holds_file(value):
        yield str(value["name"])
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _values(entry)
    elif isinstance(value, str):
        yield value
    elif type(value) in (int, Decimal):
        yield format(Decimal(value), "f")


def _searchable_texts(event: Event) -> Iterator[str]:
    """Yields the texts that a search may match. Not the engine's own, which may quote a refused answer."""
    if event.type in (engine_events.DECIDED, engine_events.CORRECTED, engine_events.NOTED):
        yield from _values([event.data.get(key) for key in ("by", "why", "text")])
    elif event.origin != "engine" and not event.type.startswith(engine_events.PREFIX):
        mail, pdfs = event.notes.get("mail", {}), event.notes.get("texts", {}).values()
        yield from _values([event.data, mail.get("sender"), mail.get("subject"), [pdf["text"] for pdf in pdfs]])


def place(word: str, text: str) -> tuple[int, int] | None:
    """Returns the span of a folded word in the text as written. Folding changes lengths, so it is found by halving."""
    if (at := folded(text).find(word)) < 0:
        return None

    def last_within(length: int) -> int:
        low, high = 0, min(len(text), 4 * length + 4)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if len(folded(text[:middle])) <= length else (low, middle - 1)
        return low

    start = last_within(at)
    return start, max(last_within(at + len(word)), start + 1)


def _scan_cases(tx: Transaction, query: str, after: str | None, limit: int, seconds: float) -> Scan | None:
    """Looks at the cases older than `after` until `limit` match or `seconds` are over. None if `after` is unknown."""
    deadline = time.monotonic() + seconds
    words = _words_of(query)
    position = (2**62, "")  # the start and id of the last case looked at
    if after is not None:
        if not (begun := tx.all("SELECT recorded, case_id FROM events WHERE case_id = ? AND version = 1", after)):
            return None
        position = begun[0]
    # However old it is, the case with this very id comes first.
    own = not query.startswith(engine_events.RECORD) and not after and tx.all("SELECT 1 FROM cases WHERE id = ?", query)
    found: dict[str, Excerpt | None] = {query: None} if own else {}
    looked, size, full = 0, limit + 1, len(found) + limit
    while True:
        began, chunk = time.monotonic(), tx.all(_OLDER, *position, size)
        cases = [case for _, case in chunk if not case.startswith(engine_events.RECORD)]
        hits = _matching(tx, cases, words)
        for row in chunk:
            if row[1] in hits and row[1] != query:
                if len(found) == full:
                    return Scan(
                        glances=_glances(tx, found), looked=looked, last=(position[1], rows.moment(position[0]))
                    )
                found[row[1]] = hits[row[1]]
            position = row
            if not row[1].startswith(engine_events.RECORD):
                looked += 1
        now = time.monotonic()
        if len(chunk) < size or now >= deadline:
            last = None if len(chunk) < size else (position[1], rows.moment(position[0]))
            return Scan(glances=_glances(tx, found), looked=looked, last=last)
        # As many as the time left allows at this pace. Small steps, since the older cases may be much larger.
        size = max(limit, min(2 * size, 1000, int(size * (deadline - now) / max(now - began, 1e-6))))


def _matching(tx: Transaction, cases: list[str], words: Sequence[str]) -> dict[str, Excerpt | None]:
    """Returns those of the cases that have every word, each with an excerpt unless only its id has matched."""
    like = "ILIKE" if tx.dialect == "postgres" else "LIKE"
    hits: dict[str, Excerpt | None] = dict.fromkeys(cases)
    for word in words:
        having = {case: hit for case, hit in hits.items() if word in folded(case)}
        likely = f"SELECT case_id, version, body FROM payloads WHERE case_id = ANY(?) AND body {like} ?"
        rest = [case for case in hits if case not in having]
        escaped = word.replace("\\", "\\\\").replace('"', '\\"')
        bodies = tx.all(likely, rest, f"%{anchor(word)}%") if rest else []
        near = {(case, version) for case, version, body in bodies if escaped in folded(body)}
        for event in _as_corrected(tx, near):
            for text in _searchable_texts(event) if event.case not in having else ():
                if span := place(word, text):
                    having[event.case] = hits[event.case] or excerpt(text, *span, reach=60)
                    break
        hits = having
    return hits


def _as_corrected(tx: Transaction, near: set[tuple[str, int]]) -> Iterator[Event]:
    """Yields these events, given by case and version, and those that they correct, each as it stands now."""
    found = tx.all(f"{_JOINED} ORDER BY case_id, version", list({case for case, _ in near})) if near else []
    for case, group in groupby(found, itemgetter(0)):
        own = list(group)
        corrected = {row[8] for row in own if row[3] == engine_events.CORRECTED}
        wanted = (row for row in own if row[:2] in near or row[2] in corrected or row[3] == engine_events.CORRECTED)
        yield from Case(case, tuple(map(rows.to_event, wanted))).current.events


def _glances(tx: Transaction, found: dict[str, Excerpt | None]) -> list[Glance]:
    cases = list(found)
    events: dict[str, list[Event]] = defaultdict(list)
    for *skeleton, body, erased in sorted(tx.all(_GLANCED, cases)):
        events[skeleton[0]].append(rows.to_event((*skeleton, _ERASED if erased and not body else body)))
    work = [rows.to_work(row) for row in tx.all(f"SELECT {rows.WORK} FROM work WHERE case_id = ANY(?)", cases)]
    open_items = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL AND case_id = ANY(?)"
    items = [rows.to_item(row) for row in tx.all(open_items, cases)]
    glances = []
    for case, hit in found.items():
        own_work = tuple(row for row in work if row.case == case)
        own_items = tuple(item for item in items if item.case == case)
        glances.append(Glance(case=Case(case, tuple(events[case]), own_work, own_items), hit=hit))
    return glances


async def processes(context: Context, definitions: Iterable[str]) -> dict[str, Process]:
    """Loads these sets of definitions, and returns them by id."""
    return {name: await context.definitions.get(name) for name in set(definitions)}


def gist(first: Event) -> tuple[str | None, str]:
    """Returns who has written a case's first event and what, as far as that can be told without the business."""
    texts = [value for value in first.data.values() if isinstance(value, str)]
    sender = next((text for text in texts if len(text) < 255 and is_email(text)), None)
    said = max((text for text in texts if text != sender), key=len, default="")
    return sender or first.notes.get("mail", {}).get("sender"), said


def _row(glance: Glance, known: dict[str, Process], is_stalled: bool) -> Row:
    case = glance.case.current
    sender, said = gist(case.events[0])
    return Row(
        id=case.id,
        first=case.events[0],
        latest=next((e for e in reversed(case.events) if not e.type.startswith(engine_events.PREFIX)), case.events[-1]),
        states=states_of(case, known, stalled=is_stalled),
        sender=sender,
        words=glance.hit or excerpt(said, 0, 0, 130),
    )


async def find(context: Context, reader: Store, query: str, after: str | None) -> tuple[list[Row], Scan] | None:
    """Returns a page of the cases that have every word in their events or id. None if there is no case `after`."""
    query = unicodedata.normalize("NFC", storable(query).strip())
    if (scan := await reader.read(_scan_cases, query, after and storable(after), PAGE, SECONDS)) is None:
        return None
    known = await processes(context, (work.definition for glance in scan.glances for work in glance.case.work))
    idle = [glance.case.id for glance in scan.glances if states_of(glance.case, known) == ["idle"]]
    stalls = await stalled.of_cases(reader, await reader.load(idle), await context.definitions.newest()) if idle else {}
    return [_row(glance, known, glance.case.id in stalls) for glance in scan.glances], scan
