"""Each user's draft, and what trying drafts has cost."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal

from vorgang.core.editing.edits import Edit
from vorgang.ports import Transaction
from vorgang.stores import rows

_AGAIN = "ON CONFLICT (author, file) DO UPDATE SET base = excluded.base, body = excluded.body, saved = excluded.saved"


def draft(tx: Transaction, author: str) -> list[Edit]:
    return [Edit(*row) for row in tx.all("SELECT file, base, body FROM drafts WHERE author = ? ORDER BY file", author)]


def authors(tx: Transaction) -> dict[str, datetime]:
    found = tx.all("SELECT author, max(saved) FROM drafts GROUP BY author ORDER BY 2 DESC, 1")
    return {author: rows.moment(saved) for author, saved in found}


def save(tx: Transaction, author: str, edits: Sequence[Edit]) -> None:
    tx.all("DELETE FROM drafts WHERE author = ? AND file = ANY(?)", author, [e.file for e in edits if e.base == e.text])
    kept = [(author, e.file, e.base, e.text, rows.micros(tx.now)) for e in edits if e.base != e.text]
    tx.insert("drafts", "author, file, base, body, saved", kept, _AGAIN)


def spend(tx: Transaction, day: date, calls: int, cost: Decimal) -> tuple[int, Decimal]:
    added = """INSERT INTO trial_days VALUES (?, ?, ?) ON CONFLICT (day) DO UPDATE
        SET calls = trial_days.calls + excluded.calls, cost = trial_days.cost + excluded.cost RETURNING calls, cost"""
    sums = tx.all(added, day.isoformat(), calls, rows.billionths(cost))
    sums += tx.all("SELECT calls, cost FROM days WHERE day = ?", day.isoformat())
    return sum(row[0] for row in sums), rows.money(sum(row[1] for row in sums))
