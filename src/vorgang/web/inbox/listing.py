"""The list of open items."""

from collections import Counter
from math import ceil
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from vorgang.core import engine_events
from vorgang.core.errors import storable
from vorgang.core.event_types import is_prose
from vorgang.core.outcomes import ItemKind
from vorgang.core.roles import User
from vorgang.inbox import queries
from vorgang.inbox.decide import why_gone
from vorgang.inbox.decision import AlreadyDecided
from vorgang.inbox.kinds import KINDS
from vorgang.inbox.queries import Selection, roles_of
from vorgang.inbox.situation import Situation, situations
from vorgang.process.in_force import removed_gates
from vorgang.reports.outages import outages
from vorgang.web import render, stalled
from vorgang.web.forms.page import form_url, title_of
from vorgang.web.inbox import texts
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site

PAGE = 25
router = APIRouter(include_in_schema=False)


def excerpt(at: Situation) -> str:
    """Returns the beginning of what the customer wrote."""
    if at.event.type == engine_events.MAIL_UNMATCHED:
        return " – ".join(filter(None, (at.event.data["sender"], at.event.data["subject"])))
    *_, root = at.case.current.chain(at.withheld)
    leaves = at.process.type(root.type).leaves(root.data)
    texts = [leaf.value for leaf in leaves if is_prose(leaf.schema) and not leaf.schema.get("x-sensitive")]
    return " ".join(max((text for text in texts if isinstance(text, str)), key=len, default="")[:400].split())


async def next_verdict(site: Site, user: User) -> str:
    """Returns the address of the user's next proposal or spot check, or else of the inbox."""
    for kind in (ItemKind.PROPOSAL, ItemKind.SPOT_CHECK):  # a case waits for the first, and for the second none does
        listing = await site.reader.read(queries.listing, Selection(roles=roles_of(user), kind=kind, limit=1))
        if listing.items:
            return f"/inbox/{listing.items[0].id}"
    return "/inbox"


async def just_decided(site: Site, id: str) -> dict[str, object] | None:
    """Returns the item that has just been decided and its decision, for the notice above the list."""
    item = await site.reader.read(queries.one, storable(id)) if id else None
    gone = item and why_gone(await site.reader.load([item.case]), item.id)
    return {"item": item, "event": gone.event} if isinstance(gone, AlreadyDecided) else None


@router.get("/inbox")
async def show(
    request: Request,
    site: Here,
    user: Reader,
    show: Literal["mine", "all"] | None = None,
    role: str = "",
    kind: str = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    decided: str = "",
) -> Response:
    kind = kind if kind in KINDS else ""
    mine = Selection(roles=roles_of(user))
    roles: tuple[str | None, ...] | None
    if role:
        show, roles = "all", (storable(role),)
    else:
        show = show or ("mine" if user.may("decide") else "all")
        roles = mine.roles if show == "mine" else None
    listing = await site.reader.read(
        queries.listing, Selection(roles=roles, kind=kind or None, offset=(page - 1) * PAGE, limit=PAGE)
    )

    def link(**changed: object) -> str:
        query = {"show": show, "role": role, "kind": kind} | changed
        return "/inbox?" + urlencode({name: value for name, value in query.items() if value})

    if page > (last := max(ceil(listing.total / PAGE), 1)):
        return render.see(link(page=last))
    by_kind, by_role, overdue = Counter[str](), Counter[str | None](), 0
    for tally in listing.tallies:
        by_role[tally.role] += tally.count
        if roles is None or tally.role in roles:
            by_kind[tally.kind] += tally.count
            if kind in ("", tally.kind):
                overdue += tally.overdue
    public = [one for one in (await site.context.definitions.newest()).declared.values() if one.public]
    return render.page(
        request,
        "inbox.html",
        rows=[(at, excerpt(at)) for at in await situations(site.context, site.reader, listing.items)],
        listing=listing,
        chosen={"show": show, "role": role, "kind": kind, "page": page, "last": last},
        counts={
            "mine": sum(tally.count for tally in listing.tallies if mine.takes(tally.role, tally.kind)),
            "all": by_role.total(),
            "roles": sorted((name, count) for name, count in by_role.items() if name),
            "kinds": [(name, by_kind[name]) for name in KINDS if by_kind[name] or name == kind],
            "overdue": overdue,
        },
        stalled=await stalled.count(site),
        outages=await site.reader.read(outages),
        removed_gates=await removed_gates(site.reader) if user.may("admin") else [],
        link=link,
        words=texts,
        kinds=KINDS,
        decided=await just_decided(site, decided),
        forms=[(form_url(one.name), title_of(one)) for one in public],
    )
