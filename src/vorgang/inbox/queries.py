"""The SQL that lists the open items, a page at a time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from vorgang.core.case import OpenItem
from vorgang.core.roles import User
from vorgang.formats.words import Query
from vorgang.ports import Transaction
from vorgang.stores import rows, search_index

Order = Literal["urgent", "oldest", "newest"]
_URGENT = f"coalesce(due, {2**62}), opened, case_id, version"
_ORDERS: dict[Order, str] = {
    "urgent": _URGENT,
    "oldest": "opened, case_id, version",
    "newest": "-opened, case_id, version",
}
_TALLIES = """SELECT role, kind, step, assigned_to, count(*), count(CASE WHEN due <= ? THEN 1 END) FROM items
    WHERE closed IS NULL GROUP BY 1, 2, 3, 4"""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A page of the open items. The most urgent have the nearest deadline, and then come the oldest with none."""

    roles: tuple[str | None, ...] | None = None  # None: every item. A None among them: the items that name no role
    kind: str | None = None
    steps: tuple[str, ...] = ()  # the names that one step has had
    holder: str | None = None  # who has it. "": nobody
    overdue: bool = False
    words: str = ""  # that its case must have. The index must be up to date
    order: Order = "urgent"
    after: str | None = None  # an item, open or not. Unlike an offset, it skips nothing while others decide
    offset: int = 0
    limit: int = 50

    def takes(self, tally: "Tally") -> bool:
        """Whether these items fit, leaving aside the words and the deadline."""
        wanted = ((self.kind, tally.kind), (self.holder, tally.holder or ""))
        is_among = (self.roles is None or tally.role in self.roles) and (not self.steps or tally.step in self.steps)
        return is_among and all(want in (None, own) for want, own in wanted)


@dataclass(frozen=True, slots=True)
class Tally:
    """The open items that are alike in these four."""

    role: str | None
    kind: str
    step: str | None
    holder: str | None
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


def _where(tx: Transaction, wanted: Selection) -> tuple[str, list[object]]:
    conditions: dict[str, object] = {
        "coalesce(role, '') = ANY(?)": None if wanted.roles is None else [role or "" for role in wanted.roles],
        "kind = ?": wanted.kind,
        "step = ANY(?)": list(wanted.steps) or None,
        "coalesce(assigned_to, '') = ?": wanted.holder,
        "due <= ?": rows.micros(tx.now) if wanted.overdue else None,
    }
    if wanted.words:
        terms = Query(wanted.words).terms(exact=False)
        conditions |= dict([search_index.having(tx, terms) if terms else ("case_id = ?", wanted.words)])
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return " AND ".join(["closed IS NULL", *given]), list(given.values())


def items(tx: Transaction, wanted: Selection) -> list[OpenItem]:
    (where, arguments), order = _where(tx, wanted), _ORDERS[wanted.order]
    if wanted.after is not None:
        where += f" AND ({order}) > (SELECT {order} FROM items WHERE id = ?)"
        arguments.append(wanted.after)
    page = f"SELECT {rows.ITEM} FROM items WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?"
    return [rows.to_item(row) for row in tx.all(page, *arguments, wanted.limit, wanted.offset)]


def listing(tx: Transaction, wanted: Selection) -> Listing:
    found, tallies = items(tx, wanted), [Tally(*row) for row in tx.all(_TALLIES, rows.micros(tx.now))]
    total = sum(tally.overdue if wanted.overdue else tally.count for tally in tallies if wanted.takes(tally))
    if wanted.words:
        where, arguments = _where(tx, wanted)
        [(total,)] = tx.all(f"SELECT count(*) FROM items WHERE {where}", *arguments)
    return Listing(items=found, total=total, tallies=tallies, now=tx.now)


def one(tx: Transaction, item: str) -> OpenItem | None:
    """Returns the item with this id, open or closed."""
    return next((rows.to_item(row) for row in tx.all(f"SELECT {rows.ITEM} FROM items WHERE id = ?", item)), None)
