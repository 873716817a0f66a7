"""Counts what each step has in hand."""

from vorgang.core import engine_events
from vorgang.core.exact_json import Data
from vorgang.core.overviews import Backlog, Load
from vorgang.core.restore_state import PARKED
from vorgang.ports import Transaction
from vorgang.stores import read, rows

_DEADLINE = """(token IS NULL AND counts LIKE '%"deadline"%')"""


def load(tx: Transaction, recent: int) -> Load:
    work = tx.all(f"SELECT step, count(*), count(*) FILTER (WHERE {_DEADLINE}) FROM work GROUP BY step")
    items = tx.all("SELECT step, count(*) FROM items WHERE closed IS NULL AND step IS NOT NULL GROUP BY step")
    # Counting all events would take seconds in a large store.
    cases = read.recent(tx, recent)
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


_FIGURES = {
    "cases": ("cases", f"SELECT count(*) FROM (SELECT id AS case_id FROM cases) AS c WHERE NOT {read.IS_RECORD}"),
    "events": ("type count", f"SELECT type, count(*) FROM events WHERE NOT {read.IS_RECORD} GROUP BY 1"),
    "mail": (
        "type count",
        f"SELECT type, count(*) FROM events WHERE case_id > '{engine_events.RECORD}' AND {read.IS_RECORD} GROUP BY 1",
    ),
    "calls": (
        "step model outcome repair count unpriced estimated input_tokens output_tokens seconds cost",
        """SELECT step, model, outcome, repair, count(*), count(*) - count(cost), sum(estimated),
                  sum(input_tokens), sum(output_tokens), sum(seconds), sum(cost) FROM calls GROUP BY 1, 2, 3, 4""",
    ),
    "claims": (
        "step file_version day verdict count",
        "SELECT step, file_version, day, verdict, count(*) FROM claims GROUP BY 1, 2, 3, 4 ORDER BY 1, 3, 2",
    ),
    "runs": ("end count", "SELECT ending, count(*) FROM runs GROUP BY 1"),
    "items": ("kind count", "SELECT kind, count(*) FROM items WHERE closed IS NULL GROUP BY 1"),
    "held": ("reason count", "SELECT reason, count(*) FROM items WHERE kind = 'held' GROUP BY 1"),
    "work": (
        "step count due",
        f"SELECT step, count(*), min(due) FROM work WHERE due < {rows.micros(PARKED)} GROUP BY 1",
    ),
}


def figures(tx: Transaction) -> dict[str, list[Data]]:
    found = {
        name: [dict(zip(columns.split(), row, strict=True)) for row in tx.all(query)]
        for name, (columns, query) in _FIGURES.items()
    }
    for row in found["calls"]:
        row["cost"] = None if row["cost"] is None else rows.money(row["cost"])
    for row in found["work"]:
        row["due"] = rows.moment(row["due"])
    return found
