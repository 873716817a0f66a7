"""The transactions that change a store."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Protocol

from vorgang.core import jsontext
from vorgang.core.cases import Change, Refusal, Work
from vorgang.core.events import chain_hash, new_id, payload_digest, payload_text
from vorgang.core.ledger import ModelCall, Spent, cap_in_the_way
from vorgang.core.settings import Limits
from vorgang.ports import LeaseLost
from vorgang.stores import rows
from vorgang.stores.rows import Row, micros


class Transaction(Protocol):
    now: datetime  # by the database's clock

    def all(self, sql: str, *arguments: Any) -> list[Row]: ...

    def many(self, sql: str, rows: Iterable[Row]) -> None: ...


class Undone(Exception):
    """Rolls back a batch that had to be stored together."""

    def __init__(self, refusals: list[Refusal | None]) -> None:
        self.refusals = refusals


def _insert(tx: Transaction, table: str, columns: str, values: Sequence[Row], conflict: str = "") -> None:
    if values:
        tx.many(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(values[0]))}) {conflict}", values)


def _holds_lease(tx: Transaction, work: Work) -> bool:
    return bool(tx.all("SELECT 1 FROM work WHERE id = ? AND token = ?", work.id, work.token))


def commit(tx: Transaction, changes: Sequence[Change], together: bool) -> list[Refusal | None]:
    refusals = [_apply(tx, change) for change in changes]
    if together and any(refusals):
        raise Undone(refusals)
    return refusals


def _apply(tx: Transaction, change: Change) -> Refusal | None:
    # All checks come before the first write, so a refused change needs no rollback of its own.
    case, now = change.case, micros(tx.now)
    if change.fence and not _holds_lease(tx, change.fence):
        return Refusal("fenced")
    for key, owner in change.holds.items():
        if holder := tx.all("SELECT case_id FROM keys WHERE key = ? AND owner <> ?", key, owner):
            return Refusal("held", holder[0][0])
    version, head = next(iter(tx.all("SELECT version, head FROM cases WHERE id = ?", case)), (0, b""))
    if change.expected is not None and change.expected != version:
        return Refusal("version")

    events, payloads = [], []
    for event in change.events:
        salt, body, skeleton = secrets.token_bytes(16), payload_text(event), rows.skeleton(event)
        digest = payload_digest(salt, body)
        head = chain_hash(head, skeleton, digest)
        events.append((*skeleton, digest, head))
        payloads.append((case, event.version, salt, body))
    if events:
        moved = "ON CONFLICT (id) DO UPDATE SET version = excluded.version, head = excluded.head"
        _insert(tx, "cases", "id, version, head", [(case, version + len(events), head)], moved)
    _insert(tx, "events", f"{rows.SKELETON}, digest, hash", events)
    _insert(tx, "payloads", "case_id, version, salt, body", payloads)
    tx.many("DELETE FROM work WHERE id = ?", [(gone,) for gone in change.dequeue])
    _insert(tx, "work", rows.WORK, [rows.of_work(work) for work in change.queue])
    _insert(tx, "items", f"{rows.ITEM}, opened", [(*rows.of_wait(wait), now) for wait in change.opens])
    tx.many("UPDATE items SET closed = ? WHERE id = ?", [(now, gone) for gone in change.closes])
    once = "ON CONFLICT DO NOTHING"
    _insert(tx, "keys", "key, owner, case_id", [(*held, case) for held in change.holds.items()], once)
    tx.many("DELETE FROM keys WHERE key = ? AND owner = ?", change.frees.items())
    _insert(tx, "files", "sha256, content", list(change.files.items()), once)
    _insert(tx, "case_files", "sha256, case_id", [(sha256, case) for sha256 in change.files], once)
    claims = [(c.id, case, c.step, c.file_version, c.day.isoformat(), c.verdict) for c in change.claims]
    # A contradiction stays counted, even if a later look finds the effect after all.
    judged = "ON CONFLICT (id) DO UPDATE SET verdict = excluded.verdict WHERE claims.verdict <> 'contradicted'"
    _insert(tx, "claims", "id, case_id, step, file_version, day, verdict", claims, judged)
    _insert(tx, "runs", rows.RUN, [rows.of_run(change.record)] if change.record else [])
    return None


# Hops from lane to lane along the index, where DISTINCT would read every row.
LANES = """
WITH RECURSIVE lanes (lane) AS (
    SELECT min(lane) FROM work
    UNION ALL SELECT (SELECT min(lane) FROM work WHERE lane > lanes.lane) FROM lanes WHERE lane IS NOT NULL
) SELECT lane, (SELECT min(due) FROM work WHERE lane = lanes.lane) FROM lanes WHERE lane IS NOT NULL
"""
# A leased row is due when its lease ends. Any other may start if nothing in its case is leased or comes first.
STARTABLE = f"""
SELECT {rows.WORK} FROM work AS w
WHERE lane = ? AND due <= ? AND (token IS NOT NULL OR NOT EXISTS (
    SELECT 1 FROM work AS o WHERE o.case_id = w.case_id AND (o.token IS NOT NULL
        OR (o.due <= ? AND (o.rank, o.version, o.step, o.id) < (w.rank, w.version, w.step, w.id)))
)) ORDER BY due LIMIT ?
"""


def claim(tx: Transaction, room: Mapping[str, int], lease: timedelta) -> list[Work]:
    now = micros(tx.now)
    lanes = [lane for lane, due in tx.all(LANES) if due <= now]
    found = [rows.to_work(row) for lane in lanes for row in tx.all(STARTABLE, lane, now, now, room.get(lane, 1))]
    claimed = [replace(w, token=new_id(), due=tx.now + lease, takeovers=w.takeovers + bool(w.token)) for w in found]
    leases = [(work.token, micros(work.due), work.takeovers, work.id) for work in claimed]
    tx.many("UPDATE work SET token = ?, due = ?, takeovers = ? WHERE id = ?", leases)
    return claimed


def renew(tx: Transaction, held: Sequence[Work], lease: timedelta) -> None:
    until = micros(tx.now + lease)
    tx.many("UPDATE work SET due = ? WHERE id = ? AND token = ?", [(until, work.id, work.token) for work in held])


def reserve(tx: Transaction, call: ModelCall, fence: Work, limits: Limits, since: int) -> tuple[str, str] | None:
    if not _holds_lease(tx, fence):
        raise LeaseLost
    day, cost = call.day.isoformat(), rows.billionths(call.cost) or 0
    [(on_input, of_case)] = tx.all(
        """SELECT count(*) FILTER (WHERE correlation = ? AND version >= ?
                                   AND outcome NOT IN ('unreachable', 'throttled')),
                  coalesce(sum(cost), 0) FROM calls WHERE case_id = ?""",
        *(call.correlation, since, call.case),
    )
    calls_today, cost_today = next(iter(tx.all("SELECT calls, cost FROM days WHERE day = ?", day)), (0, 0))
    spent = Spent(on_input, calls_today, rows.money(of_case), rows.money(cost_today))
    if cap := cap_in_the_way(call, spent, limits):
        return cap
    _insert(tx, "calls", rows.CALL, [rows.of_call(call)])
    added = "ON CONFLICT (day) DO UPDATE SET calls = days.calls + 1, cost = days.cost + excluded.cost"
    _insert(tx, "days", "day, calls, cost", [(day, 1, cost)], added)
    return None


def book(tx: Transaction, call: ModelCall) -> None:
    [(reserved,)] = tx.all("SELECT cost FROM calls WHERE id = ?", call.id)
    correction = (rows.billionths(call.cost) or 0) - (reserved or 0)
    tx.all("UPDATE days SET cost = cost + ? WHERE day = ?", correction, call.day.isoformat())
    tx.all("DELETE FROM calls WHERE id = ?", call.id)
    _insert(tx, "calls", rows.CALL, [rows.of_call(call)])


def activate(tx: Transaction, definition: str, files: Mapping[str, str]) -> None:
    _insert(tx, "definitions", "id, files", [(definition, jsontext.dumps(files))], "ON CONFLICT DO NOTHING")
    _insert(tx, "activations", "definition, time", [(definition, micros(tx.now))])
