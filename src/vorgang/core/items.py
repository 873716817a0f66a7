"""Which open items to list, and what a listing gives."""

from dataclasses import dataclass
from datetime import datetime

from vorgang.core.case import OpenItem
from vorgang.core.roles import User

KINDS = ("approval", "held", "task", "unknown", "unconfirmed", "failed", "duplicate", "unmatched")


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
    waits: list[OpenItem]
    total: int  # on all pages of the selection
    tallies: list[Tally]  # of the whole inbox, whatever the selection
    now: datetime


def roles_of(user: User) -> tuple[str | None, ...] | None:
    """Selects the items that this user may decide."""
    return None if user.may("admin") else (*user.roles, *[None] * user.may_decide(None))
