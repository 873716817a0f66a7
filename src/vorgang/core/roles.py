"""Who may do what in the workbench."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Right = Literal["read", "submit", "decide", "edit", "trace", "monitor", "admin"]
Kind = Literal["token", "link", "session"]  # of a secret that stands for a user

BUILT_IN: dict[str, tuple[Right, ...]] = {
    "admin": ("read", "monitor", "submit", "decide", "edit", "trace", "admin"),
    "editor": ("read", "monitor", "edit"),
    "auditor": ("read", "monitor", "trace"),
    "viewer": ("read", "monitor"),
    "submitter": ("submit",),
    "monitor": ("monitor",),
}
_DEPARTMENT: tuple[Right, ...] = ("read", "monitor", "submit", "decide")  # any other role is one of the process's own


@dataclass(frozen=True, kw_only=True)
class User:
    """Somebody who is signed in, and whose roles give them rights."""

    name: str
    roles: tuple[str, ...]
    created: datetime | None = None  # None for somebody whom a proxy has signed in
    revoked: datetime | None = None

    def may(self, right: Right) -> bool:
        return any(right in BUILT_IN.get(role, _DEPARTMENT) for role in self.roles)

    def may_decide(self, role: str | None) -> bool:
        """Whether they may decide an item that names this role, or names none."""
        return self.may("decide") if role is None else role in self.roles or self.may("admin")
