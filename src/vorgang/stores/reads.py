"""The transactions that only read."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from vorgang.core import jsontext
from vorgang.core.cases import Case, RunRecord, Wait
from vorgang.core.events import Event
from vorgang.core.jsontext import Data
from vorgang.core.ledger import ModelCall
from vorgang.stores import rows
from vorgang.stores.writes import LANES, Transaction

_EVENTS = f"SELECT {rows.SKELETON}, body FROM events JOIN payloads USING (case_id, version)"
_OPEN = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL"


def load(tx: Transaction, cases: Sequence[str]) -> list[Case]:
    return [
        Case(
            case,
            tuple(map(rows.to_event, tx.all(f"{_EVENTS} WHERE case_id = ? ORDER BY version", case))),
            tuple(map(rows.to_work, tx.all(f"SELECT {rows.WORK} FROM work WHERE case_id = ?", case))),
            tuple(map(rows.to_wait, tx.all(f"{_OPEN} AND case_id = ? ORDER BY version", case))),
        )
        for case in cases
    ]


def recent(tx: Transaction, limit: int) -> list[str]:
    begun = "SELECT cases.id FROM cases CROSS JOIN events ON case_id = cases.id AND events.version = 1"
    return [row[0] for row in tx.all(f"{begun} ORDER BY recorded DESC, cases.id DESC LIMIT ?", limit)]


def holders(tx: Transaction, keys: Sequence[str]) -> dict[str, str]:
    return {key: row[0] for key in keys for row in tx.all("SELECT case_id FROM keys WHERE key = ?", key)}


def next_due(tx: Transaction) -> tuple[datetime | None, bool]:
    due = min((due for _, due in tx.all(LANES)), default=None)
    return rows.moment(due) if due else None, bool(tx.all("SELECT 1 FROM work WHERE token IS NOT NULL LIMIT 1"))


def active(tx: Transaction) -> str | None:
    return next((row[0] for row in tx.all("SELECT definition FROM activations ORDER BY number DESC LIMIT 1")), None)


def definition(tx: Transaction, definition: str) -> Mapping[str, str]:
    return dict(jsontext.loads(tx.all("SELECT files FROM definitions WHERE id = ?", definition)[0][0]))


def file(tx: Transaction, sha256: str) -> bytes | None:
    return next((bytes(row[0]) for row in tx.all("SELECT content FROM files WHERE sha256 = ?", sha256)), None)


def events(tx: Transaction, after: tuple[str, int] | None, limit: int) -> list[Event]:
    page = f"{_EVENTS} WHERE (case_id, version) > (?, ?) ORDER BY case_id, version LIMIT ?"
    return [rows.to_event(row) for row in tx.all(page, *(after or ("", 0)), limit)]


def waits(tx: Transaction, item: str | None) -> list[Wait]:
    found = tx.all(f"{_OPEN} AND id = ?", item) if item is not None else tx.all(f"{_OPEN} ORDER BY opened, version")
    return [rows.to_wait(row) for row in found]


def cases_of(tx: Transaction, reference: str) -> list[str]:
    for query in (
        "SELECT id FROM cases WHERE id = ?",
        "SELECT DISTINCT case_id FROM events WHERE correlation = ? AND cause IS NULL",
        "SELECT case_id FROM runs WHERE id = ? LIMIT 1",
        "SELECT case_id FROM items WHERE id = ?",
        "SELECT case_id FROM events WHERE ? IN (id, run) LIMIT 1",  # reads all events, so it comes last
        "SELECT case_id FROM calls WHERE run = ? LIMIT 1",
    ):
        if found := tx.all(query, reference):
            return [row[0] for row in found]
    return []


def runs(tx: Transaction, case: str) -> list[RunRecord]:
    return [rows.to_run(row) for row in tx.all(f"SELECT {rows.RUN} FROM runs WHERE case_id = ? ORDER BY started", case)]


def calls(tx: Transaction, case: str) -> list[ModelCall]:
    found = tx.all(f"SELECT {rows.CALL} FROM calls WHERE case_id = ? ORDER BY started, repair", case)
    return [rows.to_call(row) for row in found]


_FIGURES = {
    "cases": ("cases", "SELECT count(*) FROM cases"),
    "events": ("type count", "SELECT type, count(*) FROM events GROUP BY 1"),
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
    "work": ("step count due", "SELECT step, count(*), min(due) FROM work GROUP BY 1"),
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
