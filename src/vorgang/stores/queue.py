"""Which work may start, and who has it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from vorgang.core.case import Work, next_in_case
from vorgang.core.event import new_id
from vorgang.ports import Transaction
from vorgang.stores import rows
from vorgang.stores.rows import micros

# Hops from lane to lane along the index, where DISTINCT would read every row.
LANES = """
WITH RECURSIVE lanes (lane) AS (
    SELECT min(lane) FROM work
    UNION ALL SELECT (SELECT min(lane) FROM work WHERE lane > lanes.lane) FROM lanes WHERE lane IS NOT NULL
) SELECT lane, (SELECT min(due) FROM work WHERE lane = lanes.lane) FROM lanes WHERE lane IS NOT NULL
"""
# A leased row is due when its lease ends. Any other may start if nothing in its case is leased or comes first.
# As scalar subqueries, since with NOT EXISTS a planner may choose to read all the waiting timers. The lease is asked
# for first and by itself, since it has an index: the rows of a case that is being worked on cost one look each.
_MAY_START = """lane = ? AND due <= ? AND (token IS NOT NULL OR coalesce(
    (SELECT 1 FROM work AS o WHERE o.case_id = w.case_id AND o.token IS NOT NULL),
    (SELECT 1 FROM work AS o WHERE o.case_id = w.case_id AND o.due <= ?
        AND (o.rank, o.version, o.step, o.id) < (w.rank, w.version, w.step, w.id) LIMIT 1)
) IS NULL)"""
_WITH_CASE = "SELECT w.case_id, w.id FROM work AS w CROSS JOIN cases AS c WHERE c.id = w.case_id"
STARTABLE = f"{_WITH_CASE} AND {_MAY_START} ORDER BY due LIMIT ?"
_LEASED = "ON CONFLICT (id) DO UPDATE SET token = excluded.token, due = excluded.due, takeovers = excluded.takeovers"


def _due_lanes(tx: Transaction) -> list[str]:
    return [lane for lane, due in tx.all(LANES) if due <= micros(tx.now)]


def claim(tx: Transaction, room: Mapping[str, int], lease: timedelta) -> list[Work]:
    now = micros(tx.now)
    locking = f"{STARTABLE} FOR UPDATE OF c SKIP LOCKED"
    lanes = [lane for lane in _due_lanes(tx) if room.get(lane, 1)]
    return _lease(tx, dict(row for lane in lanes for row in tx.all(locking, lane, now, now, room.get(lane, 1))), lease)


def startable(tx: Transaction, each: int) -> list[Work]:
    places = "row_number() OVER (PARTITION BY step ORDER BY due, id) AS place"
    oldest = f"SELECT {rows.WORK} FROM (SELECT *, {places} FROM work AS w WHERE {_MAY_START}) AS s WHERE place <= ?"
    now = micros(tx.now)
    return [rows.to_work(row) for lane in _due_lanes(tx) for row in tx.all(oldest, lane, now, now, each)]


def claim_row(tx: Transaction, id: str, lane: str, lease: timedelta) -> Work | None:
    # In a fleet only a model's lane has a queue of its own, so "" stands for all others.
    in_lane = "CASE WHEN substr(lane, 1, 1) = ' ' THEN '' ELSE lane END = ?"
    wanted = tx.all(f"{_WITH_CASE} AND w.id = ? AND {in_lane} FOR UPDATE OF c SKIP LOCKED", id, lane)
    return next(iter(_lease(tx, {case: id for case, _ in wanted}, lease)), None)


def _lease(tx: Transaction, wanted: Mapping[str, str], lease: timedelta) -> list[Work]:
    """Leases the wanted row of each case, if it is still next there now that the case is locked."""
    of_case: dict[str, list[Work]] = {case: [] for case in wanted}
    for row in tx.all(f"SELECT {rows.WORK} FROM work WHERE case_id = ANY(?)", list(wanted)) if wanted else []:
        of_case[row[1]].append(rows.to_work(row))
    claimed = [
        work.leased(new_id(), tx.now + lease)
        for case, waiting in of_case.items()
        if (work := next_in_case(waiting, tx.now)) and work.id == wanted[case]
    ]
    tx.insert("work", rows.WORK, [rows.of_work(work) for work in claimed], _LEASED)
    return claimed


def lanes(tx: Transaction) -> list[str]:
    return [lane for lane, _ in tx.all(LANES)]


def wake(tx: Transaction, held: str, lane: str, place: float | None) -> None:
    waiting = "FROM work WHERE lane = ? AND token IS NULL"
    if place is None:
        found = tx.all(f"SELECT id, case_id {waiting}", held)
    else:
        skipped = int(place * tx.all(f"SELECT count(*) {waiting}", held)[0][0])
        found = tx.all(f"SELECT id, case_id {waiting} ORDER BY due, id LIMIT 1 OFFSET ?", held, skipped)
    tx.all("SELECT id FROM cases WHERE id = ANY(?) ORDER BY id FOR UPDATE", [case for _, case in found])
    moved = "UPDATE work SET lane = ?, due = ? WHERE id = ANY(?) AND lane = ? AND token IS NULL"
    tx.all(moved, lane, micros(tx.now), [id for id, _ in found], held)


def tokens(tx: Transaction, fences: Sequence[Work]) -> dict[str, str]:
    """Returns the token that each of these rows carries now, by id, for those that are still leased."""
    found = tx.all("SELECT id, token FROM work WHERE id = ANY(?)", [work.id for work in fences]) if fences else []
    return {id: token for id, token in found if token}


def renew(tx: Transaction, held: Sequence[Work], lease: timedelta) -> None:
    # A locked row is being settled or taken over, and needs no more time.
    free = "SELECT id FROM work WHERE id = ANY(?) AND token = ANY(?) FOR UPDATE SKIP LOCKED"
    ids, tokens = [work.id for work in held], [work.token for work in held]
    tx.all(f"UPDATE work SET due = ? WHERE id IN ({free})", micros(tx.now + lease), ids, tokens)


def next_due(tx: Transaction) -> tuple[datetime | None, bool]:
    due = min((due for _, due in tx.all(LANES)), default=None)
    return None if due is None else rows.moment(due), bool(tx.all("SELECT 1 FROM work WHERE token IS NOT NULL LIMIT 1"))
