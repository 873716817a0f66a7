"""The open items, a page at a time."""

from vorgang.core.case import OpenItem
from vorgang.core.items import Listing, Selection, Tally
from vorgang.ports import Transaction
from vorgang.stores import rows

_ORDER = f"coalesce(due, {2**62}), opened, case_id, version"
_TALLIES = """SELECT role, kind, count(*), count(CASE WHEN due <= ? THEN 1 END) FROM items WHERE closed IS NULL
    GROUP BY role, kind"""


def listing(tx: Transaction, wanted: Selection) -> Listing:
    tests: dict[str, object] = {}
    if wanted.roles is not None:
        tests["coalesce(role, '') = ANY(?)"] = [role or "" for role in wanted.roles]
    if wanted.kind is not None:
        tests["kind = ?"] = wanted.kind
    if wanted.after is not None:
        tests[f"({_ORDER}) > (SELECT {_ORDER} FROM items WHERE id = ?)"] = wanted.after
    where = " AND ".join(["closed IS NULL", *tests])
    page = f"SELECT {rows.ITEM} FROM items WHERE {where} ORDER BY {_ORDER} LIMIT ? OFFSET ?"
    waits = [rows.to_wait(row) for row in tx.all(page, *tests.values(), wanted.limit, wanted.offset)]
    tallies = [Tally(*row) for row in tx.all(_TALLIES, rows.micros(tx.now))]
    total = sum(tally.count for tally in tallies if wanted.takes(tally.role, tally.kind))
    return Listing(waits=waits, total=total, tallies=tallies, now=tx.now)


def one(tx: Transaction, item: str) -> OpenItem | None:
    return next((rows.to_wait(row) for row in tx.all(f"SELECT {rows.ITEM} FROM items WHERE id = ?", item)), None)
