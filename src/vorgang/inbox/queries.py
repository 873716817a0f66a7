"""The SQL that lists the open items, a page at a time."""

from dataclasses import dataclass
from datetime import datetime

from vorgang.core.case import OpenItem
from vorgang.core.roles import User
from vorgang.ports import Transaction
from vorgang.stores import rows

_ORDER = f"coalesce(due, {2**62}), opened, case_id, version"
_TALLIES = """SELECT role, kind, count(*), count(CASE WHEN due <= ? THEN 1 END) FROM items WHERE closed IS NULL
    GROUP BY role, kind"""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A page of the open items: the nearest deadline first, then those with none, the oldest first."""

    roles: tuple[str | None, ...] | None = None  # None: every item. A None among them: the items that name no role
    kind: str | None = None
    after: str | None = None  # an item, open or not. Unlike an offset, it skips nothing while others decide
    offset: int = 0
    limit: int = 50

    def takes(self, role: str | None, kind: str) -> bool:
        return (self.roles is None or role in self.roles) and self.kind in (None, kind)


@dataclass(frozen=True, slots=True)
class Tally:
    """The open items of one role and kind."""

    role: str | None
    kind: str
    count: int
    overdue: int


@dataclass(frozen=True, kw_only=True)
class Listing:
    """One page of open items, and the counts that go with it."""

    items: list[OpenItem]
    total: int  # on all pages of the selection
    tallies: list[Tally]  # of the whole inbox, whatever the selection
    now: datetime


def roles_of(user: User) -> tuple[str | None, ...] | None:
    """Returns the `Selection.roles` of the items that this user may decide."""
    if user.may("admin"):
        return None
    return (*user.roles, None) if user.may_decide(None) else tuple(user.roles)


def listing(tx: Transaction, wanted: Selection) -> Listing:
    conditions: dict[str, object] = {}
    if wanted.roles is not None:
        conditions["coalesce(role, '') = ANY(?)"] = [role or "" for role in wanted.roles]
    if wanted.kind is not None:
        conditions["kind = ?"] = wanted.kind
    if wanted.after is not None:
        conditions[f"({_ORDER}) > (SELECT {_ORDER} FROM items WHERE id = ?)"] = wanted.after
    where = " AND ".join(["closed IS NULL", *conditions])
    page = f"SELECT {rows.ITEM} FROM items WHERE {where} ORDER BY {_ORDER} LIMIT ? OFFSET ?"
    items = [rows.to_item(row) for row in tx.all(page, *conditions.values(), wanted.limit, wanted.offset)]
    tallies = [Tally(*row) for row in tx.all(_TALLIES, rows.micros(tx.now))]
    total = sum(tally.count for tally in tallies if wanted.takes(tally.role, tally.kind))
    return Listing(items=items, total=total, tallies=tallies, now=tx.now)


def one(tx: Transaction, item: str) -> OpenItem | None:
    """Returns the item with this id, open or closed."""
    return next((rows.to_item(row) for row in tx.all(f"SELECT {rows.ITEM} FROM items WHERE id = ?", item)), None)
