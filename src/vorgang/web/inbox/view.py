"""Which items a clerk is looking at. It is in the address of every page of the inbox, so it outlasts a decision."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Literal

from fastapi import Depends, Query, Request

from vorgang.core.errors import storable
from vorgang.core.roles import User
from vorgang.inbox.kinds import KINDS
from vorgang.inbox.queries import Order, Selection, roles_of
from vorgang.web.case_list import search_text
from vorgang.web.render import url_with
from vorgang.web.site import Here

PAGE = 25
Whose = Literal["team", "mine", "free", "all", ""]  # team: all items of the user's roles, whoever has them


@dataclass(frozen=True, kw_only=True)
class ListView:
    """The filters of the list. Each is empty where it has its default."""

    show: Whose = ""
    role: str = ""
    kind: str = ""
    step: str = ""
    holder: str = ""
    overdue: str = ""
    q: str = ""
    order: Order | Literal[""] = ""
    page: int = 0
    formerly: tuple[str, ...] = ()  # the step's other names

    def whose(self, user: User) -> Whose:
        return "all" if self.role else self.show or ("team" if user.may("decide") else "all")

    def selection(self, user: User) -> Selection:
        whose = self.whose(user)
        roles = roles_of(user) if whose in ("team", "free") else None
        return Selection(
            roles=(self.role,) if self.role else roles,
            kind=self.kind or None,
            steps=(self.step, *self.formerly) if self.step else (),
            holder={"mine": user.name, "free": ""}.get(whose, self.holder or None),
            overdue=bool(self.overdue),
            words=self.q,
            order=self.order or "urgent",
            offset=max(self.page - 1, 0) * PAGE,
            limit=PAGE,
        )

    def url(self, path: str = "/inbox", **more: object) -> str:
        """The address of a page that keeps these filters."""
        return url_with(path, **asdict(self) | {"formerly": ()} | more)

    def narrowed(self, **changed: str) -> str:
        """The address of the first page of a list with other filters."""
        return replace(self, page=0).url(**changed)


async def _view(
    request: Request,
    site: Here,
    show: Whose = "",
    role: str = "",
    kind: str = "",
    step: str = "",
    holder: str = "",
    overdue: str = "",
    q: str = "",
    order: Order | Literal[""] = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
) -> ListView:
    return ListView(
        show=show,
        role=storable(role),
        kind=kind if kind in KINDS else "",
        step=storable(step),
        formerly=(await site.context.definitions.newest()).names_of(storable(step)) if step else (),
        holder=storable(holder),
        overdue="yes" if overdue else "",
        q=search_text(request, q),
        order="" if order == "urgent" else order,
        page=page if page > 1 else 0,
    )


Viewed = Annotated[ListView, Depends(_view)]
