"""Counts what each step has in hand."""

from vorgang.core.overviews import Backlog, Load
from vorgang.stores import reads, rows
from vorgang.stores.transactions import Transaction

_DEADLINE = """(token IS NULL AND counts LIKE '%"deadline"%')"""


def load(tx: Transaction, recent: int) -> Load:
    work = tx.all(f"SELECT step, count(*), count(*) FILTER (WHERE {_DEADLINE}) FROM work GROUP BY step")
    items = tx.all("SELECT step, count(*) FROM items WHERE closed IS NULL AND step IS NOT NULL GROUP BY step")
    # Counting all events would take seconds in a large store.
    cases = reads.recent(tx, recent)
    return Load(
        working={step: count - deadlines for step, count, deadlines in work},
        deadlines={step: deadlines for step, _, deadlines in work},
        items=dict(items),
        recent=len(cases),
        events=dict(tx.all("SELECT type, count(*) FROM events WHERE case_id = ANY(?) GROUP BY type", cases)),
    )


def backlog(tx: Transaction, step: str, deadlines: bool, limit: int) -> Backlog:
    which = "" if deadlines else f"AND NOT {_DEADLINE}"
    work = f"SELECT {rows.WORK} FROM work WHERE step = ? {which} ORDER BY due, id LIMIT ?"
    items = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL AND step = ? ORDER BY opened, id LIMIT ?"
    return Backlog(
        [rows.to_work(row) for row in tx.all(work, step, limit)],
        [rows.to_wait(row) for row in tx.all(items, step, limit)],
    )
