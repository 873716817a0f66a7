"""The list of open items."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from fastapi import APIRouter, Request, Response

from vorgang.core import engine_events, stalls
from vorgang.core.case import OpenItem
from vorgang.core.errors import storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.masking import Mask
from vorgang.core.outcomes import ItemKind
from vorgang.core.roles import User
from vorgang.inbox import queries
from vorgang.inbox.decide import why_gone
from vorgang.inbox.decision import AlreadyDecided
from vorgang.inbox.kinds import KINDS
from vorgang.inbox.queries import Listing, Selection, roles_of
from vorgang.inbox.reopen import why_not
from vorgang.inbox.situation import Situation, situations
from vorgang.process.in_force import removed_gates
from vorgang.reports.masks import mask_of, processes_of
from vorgang.reports.outages import outages
from vorgang.reports.overview import Gist, gist_of
from vorgang.web import render, stalled
from vorgang.web.case_list import PATIENCE
from vorgang.web.forms.page import form_url, heading_of
from vorgang.web.inbox import texts
from vorgang.web.inbox.view import PAGE, ListView, Viewed
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Decided:
    """A decision that has just been made, for the notice that confirms it."""

    item: OpenItem
    event: Event
    written: list[tuple[Event, Data]]  # in the same commit, masked, each with its schema
    may_reopen: bool


async def rows_for(site: Site, found: list[Situation]) -> list[tuple[Situation, Gist]]:
    """Returns each item with its case masked, and with who has written what."""
    known, newest = await processes_of(site.context, (at.case for at in found)), await site.context.definitions.newest()
    rows = []
    for at in (replace(at, case=Mask(at.case, known, newest).case) for at in found):
        if at.event.type == engine_events.MAIL_UNMATCHED:
            gist = Gist(at.event.notes["mail"].get("name"), at.event.data["sender"], at.event.data["subject"])
        else:
            *_, root = at.case.current.chain(at.withheld)
            gist = gist_of(at.case.current, known, root)
        rows.append((at, gist))
    return rows


async def next_verdict(site: Site, user: User) -> str:
    """Returns the address of the user's next proposal or spot check that no colleague has, or else of the inbox."""
    for kind in (ItemKind.PROPOSAL, ItemKind.SPOT_CHECK):  # a case waits for the first, and for the second none does
        for holder in (user.name, ""):
            wanted = Selection(roles=roles_of(user), kind=kind, holder=holder, limit=1)
            if items := await site.reader.read(queries.items, wanted):
                return f"/inbox/{items[0].id}"
    return "/inbox"


async def just_decided(site: Site, user: User, id: str) -> Decided | None:
    if not (item := await site.reader.read(queries.one, storable(id)) if id else None):
        return None
    [case] = await site.reader.load([item.case])
    if not isinstance(gone := why_gone([case], item.id), AlreadyDecided):
        return None
    event, newest = gone.event, await site.context.definitions.newest()
    later = (await mask_of(site.context, case, newest)).case.events[event.version : event.version + 1]
    own = (one for one in later if one.by == event.by and not one.type.startswith(engine_events.PREFIX))
    declined = event.data["decision"] in stalls.DECLINING and user.may_decide(item.role)
    may_reopen = declined and not await why_not(site.context, case, item)
    return Decided(item, event, [(one, newest.type(one.type).schema) for one in own], may_reopen)


def _counts(listing: Listing, view: ListView, user: User) -> Data:
    """Returns the number beside each filter: how many items there are with it, and with the others as they are."""

    def count(by: str, **changed: Any) -> Counter[str]:
        wanted, counted = replace(view, **changed).selection(user), Counter[str]()
        for tally in filter(wanted.takes, listing.tallies):
            counted[getattr(tally, by) or ""] += tally.count
        return counted

    anew = dict.fromkeys(("role", "kind", "step", "holder"), "")
    by_kind, wanted = count("kind", kind=""), view.selection(user)
    return {
        "whose": {show: count("kind", show=show, **anew).total() for show in ("team", "mine", "free", "all")},
        "roles": sorted(pair for pair in count("role", show="all", **anew).items() if pair[0]),
        "kinds": [(name, by_kind[name]) for name in KINDS if by_kind[name] or name == view.kind],
        "steps": sorted({*count("step", step=""), view.step} - {""}),
        "holders": sorted({*count("holder", show="all", **anew), view.holder} - {""}),
        "overdue": sum(tally.overdue for tally in listing.tallies if wanted.takes(tally)),
    }


@router.get("/inbox")
async def show(
    request: Request, site: Here, user: Reader, view: Viewed, decided: str = "", none_free: str = ""
) -> Response:
    is_complete = not view.q or await site.indexer.catch_up(PATIENCE)
    listing = await site.reader.read(queries.listing, view.selection(user))
    if view.page > (last := max(ceil(listing.total / PAGE), 1)):
        return render.see(view.url(page=last, decided=decided))
    public = [one for one in (await site.context.definitions.newest()).declared.values() if one.public]
    return render.page(
        request,
        "inbox.html",
        rows=await rows_for(site, await situations(site.context, site.reader, listing.items)),
        listing=listing,
        view=view,
        last=last,
        counts=_counts(listing, view, user),
        is_complete=is_complete,
        none_free=none_free,
        stalled=await stalled.count(site),
        outages=await site.reader.read(outages),
        removed_gates=await removed_gates(site.reader) if user.may("admin") else [],
        words=texts,
        kinds=KINDS,
        decided=await just_decided(site, user, decided),
        forms=[(form_url(one.name), heading_of(translator(request), one)[0]) for one in public],
    )
