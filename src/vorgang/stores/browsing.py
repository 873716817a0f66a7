"""Lists and searches the cases, newest first.

A search reads the events themselves. An index of words would slow every step, and would be one more place to erase.
"""

import time
from collections import defaultdict
from collections.abc import Sequence

from vorgang.core import engine_events, searching
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.overviews import Glance, Scan
from vorgang.formats.excerpts import Excerpt, excerpt
from vorgang.ports import Transaction
from vorgang.stores import rows

_JOINED = f"SELECT {rows.SKELETON}, body FROM payloads JOIN events USING (case_id, version) WHERE case_id = ANY(?)"
_OLDER = """SELECT recorded, case_id FROM events WHERE version = 1 AND (recorded, case_id) < (?, ?)
    ORDER BY recorded DESC, case_id DESC LIMIT ?"""
_ERASED = '{"data":{},"notes":{"erased":true}}'


def scan(tx: Transaction, query: str, after: str | None, limit: int, seconds: float) -> Scan | None:
    deadline, words, place = time.monotonic() + seconds, searching.words_of(query), (2**62, "")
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
        having = {case: hit for case, hit in hits.items() if word in searching.folded(case)}
        likely = f"SELECT case_id, version, body FROM payloads WHERE case_id = ANY(?) AND body {like} ?"
        rest, escaped = [case for case in hits if case not in having], word.replace("\\", "\\\\").replace('"', '\\"')
        bodies = tx.all(likely, rest, f"%{searching.anchor(word)}%") if rest else []
        near = {(case, version) for case, version, body in bodies if escaped in searching.folded(body)}
        for row in tx.all(f"{_JOINED} ORDER BY case_id, version", list({case for case, _ in near})) if near else ():
            if row[:2] in near and row[0] not in having:
                for text in searching.texts_of(rows.to_event(row)):
                    if span := searching.place(word, text):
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
    waits = [rows.to_wait(row) for row in tx.all(open_items, cases)]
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
