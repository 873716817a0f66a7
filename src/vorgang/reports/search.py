"""The list of cases.

Lists and searches the cases, newest first.

A search reads the events themselves. An index of words would slow every step, and would be one more place to erase.

Finding words in a case, whatever their letter case and however an umlaut is typed.

Cases and steps at a glance.
"""

import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from vorgang.core import engine_events
from vorgang.core.case import Case, OpenItem, Work
from vorgang.core.errors import storable
from vorgang.core.event import Event, holds_file
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Json
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.excerpts import Excerpt, excerpt
from vorgang.ports import Store, Transaction
from vorgang.reports.case_state import State, states_of
from vorgang.stores import rows


def folded(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).casefold()
    return plain.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")


def words_of(query: str) -> list[str]:
    """The longest first, since it rules out the most."""
    return sorted(dict.fromkeys(folded(query).split()), key=len, reverse=True)


def anchor(word: str) -> str:
    """A part of the word that stands in the stored JSON as plain ASCII, so that a database can look for it."""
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


def texts_of(event: Event) -> Iterator[str]:
    """Not the engine's bookkeeping: it may quote a refused answer, and a search would give that away."""
    if event.type == engine_events.DECIDED:
        yield from _values([event.data.get("by"), event.data.get("why")])
    elif event.origin != "engine" and not event.type.startswith(engine_events.PREFIX):
        mail, pdfs = event.notes.get("mail", {}), event.notes.get("texts", {}).values()
        yield from _values([event.data, mail.get("sender"), mail.get("subject"), [pdf["text"] for pdf in pdfs]])


def place(word: str, text: str) -> tuple[int, int] | None:
    """Where it stands in the text as that is written. Folding changes lengths, so the place is found by halving."""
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


@dataclass(frozen=True, kw_only=True)
class Glance:
    """Of its events, `case` has the first, the latest of the process's own, and those that close or reopen it."""

    case: Case
    hit: Excerpt | None = None


@dataclass(frozen=True, kw_only=True)
class Scan:
    glances: list[Glance]
    looked: int  # cases, matching or not
    last: tuple[str, datetime] | None  # the last of them and its start, unless no older one is left


@dataclass(frozen=True, kw_only=True)
class Load:
    """What the steps have in hand, by name."""

    working: Mapping[str, int]
    deadlines: Mapping[str, int]
    items: Mapping[str, int]
    recent: int  # how many of the newest cases `events` counts in
    events: Mapping[str, int]  # by type


@dataclass(frozen=True)
class Backlog:
    """The first of what one step has in hand."""

    work: list[Work]
    items: list[OpenItem]


_JOINED = f"SELECT {rows.SKELETON}, body FROM payloads JOIN events USING (case_id, version) WHERE case_id = ANY(?)"
_OLDER = """SELECT recorded, case_id FROM events WHERE version = 1 AND (recorded, case_id) < (?, ?)
    ORDER BY recorded DESC, case_id DESC LIMIT ?"""
_ERASED = '{"data":{},"notes":{"erased":true}}'


def scan_cases(tx: Transaction, query: str, after: str | None, limit: int, seconds: float) -> Scan | None:
    deadline, words, place = time.monotonic() + seconds, words_of(query), (2**62, "")
    if after is not None:
        if not (begun := tx.all("SELECT recorded, case_id FROM events WHERE case_id = ? AND version = 1", after)):
            return None
        place = begun[0]
    # However old it is, the case with this very id comes first.
    own = not query.startswith(engine_events.RECORD) and not after and tx.all("SELECT 1 FROM cases WHERE id = ?", query)
    found: dict[str, Excerpt | None] = {query: None} if own else {}
    looked, size, full = 0, limit + 1, len(found) + limit
    while True:
        began, chunk = time.monotonic(), tx.all(_OLDER, *place, size)
        cases = [case for _, case in chunk if not case.startswith(engine_events.RECORD)]
        hits = _matching(tx, cases, words)
        for row in chunk:
            if row[1] in hits and row[1] != query:
                if len(found) == full:
                    return Scan(glances=_glances(tx, found), looked=looked, last=(place[1], rows.moment(place[0])))
                found[row[1]] = hits[row[1]]
            place, looked = row, looked + (not row[1].startswith(engine_events.RECORD))
        now = time.monotonic()
        if len(chunk) < size or now >= deadline:
            last = None if len(chunk) < size else (place[1], rows.moment(place[0]))
            return Scan(glances=_glances(tx, found), looked=looked, last=last)
        # As many as the time left allows at this pace. Small steps, since the older cases may be much larger.
        size = max(limit, min(2 * size, 1000, int(size * (deadline - now) / max(now - began, 1e-6))))


def _matching(tx: Transaction, cases: list[str], words: Sequence[str]) -> dict[str, Excerpt | None]:
    like, hits = "ILIKE" if tx.dialect == "postgres" else "LIKE", dict[str, Excerpt | None].fromkeys(cases)
    for word in words:
        having = {case: hit for case, hit in hits.items() if word in folded(case)}
        likely = f"SELECT case_id, version, body FROM payloads WHERE case_id = ANY(?) AND body {like} ?"
        rest, escaped = [case for case in hits if case not in having], word.replace("\\", "\\\\").replace('"', '\\"')
        bodies = tx.all(likely, rest, f"%{anchor(word)}%") if rest else []
        near = {(case, version) for case, version, body in bodies if escaped in folded(body)}
        for row in tx.all(f"{_JOINED} ORDER BY case_id, version", list({case for case, _ in near})) if near else ():
            if row[:2] in near and row[0] not in having:
                for text in texts_of(rows.to_event(row)):
                    if span := place(word, text):
                        having[row[0]] = hits[row[0]] or excerpt(text, *span, reach=60)
                        break
        hits = having
    return hits


def _glances(tx: Transaction, found: dict[str, Excerpt | None]) -> list[Glance]:
    cases, prefix = list(found), engine_events.PREFIX
    latest = f"""SELECT max(version) FROM events AS e
        WHERE e.case_id = cases.id AND substr(type, 1, {len(prefix)}) <> '{prefix}'"""
    ends = f"SELECT id, erased, ({latest}) FROM cases WHERE id = ANY(?)"
    closing = """SELECT case_id, version FROM payloads WHERE case_id = ANY(?) AND body LIKE '%"closes":%'"""
    wanted: dict[str, set[int]] = defaultdict(lambda: {1})
    for case, version in tx.all(closing, cases):
        wanted[case].add(version)
    erased = set()
    for case, when, own in tx.all(ends, cases):
        wanted[case].add(own or 1)
        erased |= {case} if when else set()
    # One statement for all of them: each would be a round trip to a server.
    pairs = " OR ".join(f"(case_id = ? AND version IN ({', '.join(map(str, wanted[case]))}))" for case in cases)
    events: dict[str, list[Event]] = defaultdict(list)
    joined = f"SELECT {rows.SKELETON}, body FROM events LEFT JOIN payloads USING (case_id, version) WHERE {pairs}"
    for row in sorted(tx.all(joined, *cases) if cases else []):
        events[row[0]].append(rows.to_event((*row[:-1], _ERASED) if row[0] in erased and not row[-1] else row))
    work = [rows.to_work(row) for row in tx.all(f"SELECT {rows.WORK} FROM work WHERE case_id = ANY(?)", cases)]
    open_items = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL AND case_id = ANY(?)"
    waits = [rows.to_item(row) for row in tx.all(open_items, cases)]
    return [
        Glance(
            case=Case(
                case,
                tuple(events[case]),
                tuple(row for row in work if row.case == case),
                tuple(wait for wait in waits if wait.case == case),
            ),
            hit=hit,
        )
        for case, hit in found.items()
    ]


PAGE = 50
SECONDS = 0.12  # for one part of a search. Other pages wait for the same connection meanwhile


@dataclass(frozen=True, kw_only=True)
class Row:
    id: str
    first: Event
    latest: Event
    states: list[State]
    sender: str | None
    words: Excerpt  # what was found, or else how it began


async def processes(context: Context, definitions: Iterable[str]) -> dict[str, Process]:
    return {name: await context.definitions.get(name) for name in set(definitions)}


def gist(first: Event) -> tuple[str | None, str]:
    """Who has written and what, as far as that can be told without knowing the business."""
    texts = [value for value in first.data.values() if isinstance(value, str)]
    sender = next((text for text in texts if len(text) < 255 and is_email(text)), None)
    said = max((text for text in texts if text != sender), key=len, default="")
    return sender or first.notes.get("mail", {}).get("sender"), said


def _row(glance: Glance, known: dict[str, Process]) -> Row:
    case = glance.case
    sender, said = gist(case.events[0])
    return Row(
        id=case.id,
        first=case.events[0],
        latest=next((e for e in reversed(case.events) if not e.type.startswith(engine_events.PREFIX)), case.events[-1]),
        states=states_of(case, known),
        sender=sender,
        words=glance.hit or excerpt(said, 0, 0, 130),
    )


async def find(context: Context, reader: Store, query: str, after: str | None) -> tuple[list[Row], Scan] | None:
    """Every word must stand in the case or its id. None if there is no case `after`."""
    query = unicodedata.normalize("NFC", storable(query).strip())
    if (scan := await reader.read(scan_cases, query, after and storable(after), PAGE, SECONDS)) is None:
        return None
    known = await processes(context, (work.definition for glance in scan.glances for work in glance.case.work))
    return [_row(glance, known) for glance in scan.glances], scan
