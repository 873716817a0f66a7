"""What waits for a person, and their decision on it."""

from typing import Annotated

from fastapi import HTTPException, Query, Request, Response

from vorgang.core.case import OpenItem
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import ItemKind
from vorgang.core.roles import User
from vorgang.inbox import assign, queries, reopen
from vorgang.inbox.decide import decide as decide_item
from vorgang.inbox.decision import Decision
from vorgang.inbox.item import describe
from vorgang.inbox.queries import Selection
from vorgang.inbox.situation import situations
from vorgang.intake import submit
from vorgang.ports import Transaction
from vorgang.web.api.schemas import (
    ASSIGNMENT,
    DECISION,
    Limit,
    answer,
    body_of,
    described,
    json_of,
    long_answer,
    onward,
    router_for,
)
from vorgang.web.room import PIECE
from vorgang.web.sign_in import Decider, Reader
from vorgang.web.site import Here, Site

router = router_for("Inbox")


def _batches(tx: Transaction, items: list[OpenItem]) -> list[list[OpenItem]]:
    """Splits the items, in their order, so that the cases of each batch can be loaded together."""
    by_case = "SELECT case_id, sum(octet_length(body)) FROM payloads WHERE case_id = ANY(?) GROUP BY case_id"
    sizes = dict[str, int](tx.all(by_case, list({one.case for one in items})))
    batches: list[list[OpenItem]] = []
    size = PIECE
    for one in items:
        if size >= PIECE:
            batches.append([])
            size = 0
        batches[-1].append(one)
        size += sizes.get(one.case, 0)
    return batches


@router.get("/api/inbox", **described(200, json_of("Inbox"), 422))
async def list_items(
    request: Request,
    site: Here,
    user: Reader,
    role: Annotated[str | None, Query(description="Only this role's items. Empty: those that name no role.")] = None,
    kind: Annotated[str | None, Query(pattern=f"^({'|'.join(ItemKind)})$")] = None,
    assigned_to: Annotated[str | None, Query(description="Only this user's items. Empty: the free ones.")] = None,
    after: Annotated[str | None, Query(description="An item's id.")] = None,
    limit: Limit = 100,
) -> Response:
    """The open items: the nearest deadline first, then the oldest."""
    if after is not None and not await site.reader.read(queries.one, storable(after)):
        raise HTTPException(422, "after: there is no such item.")
    roles = None if role is None else (storable(role) or None,)
    wanted = Selection(
        roles=roles, kind=kind, holder=assigned_to and storable(assigned_to), after=after, limit=limit + 1
    )
    listing = await site.reader.read(queries.listing, wanted)
    batches = iter(await site.reader.read(_batches, listing.items[:limit]))

    async def more() -> list[Data] | None:
        if (batch := next(batches, None)) is None:
            return None
        now = site.context.clock.now()
        return [describe(now, at).as_json() for at in await situations(site.context, site.reader, batch)]

    following = onward(request, listing.items[limit - 1].id) if listing.items[limit:] else None
    return long_answer("items", more, {"total": listing.total, "next": following})


async def _require_role(site: Site, user: User, id: str) -> None:
    """Refuses an unknown item, or a user who lacks its role, before the body is read."""
    found = await site.reader.read(queries.one, storable(id))
    Decision(word="", by=user.name, user=user).require_role(found.role if found else None)
    if found is None:
        raise HTTPException(404, f'There is no item "{shorten(id, 60)}".')


@router.post("/api/inbox/{item}/assignment", **described(200, json_of("Item"), 404, 409, takes=ASSIGNMENT))
async def assign_item(request: Request, site: Here, user: Reader, item: str) -> Response:
    """Takes an item, gives it to a colleague, or gives it back. It takes the role that the item names."""
    await _require_role(site, user, item)
    body = await body_of(request, ASSIGNMENT)
    seen = (body["from"] or "") if "from" in body else None
    at = await assign.assign(site.context, item, body["to"] or None, user, seen)
    return answer(describe(site.context.clock.now(), at).as_json())


@router.post("/api/inbox/{item}/decisions", **described(201, json_of("Event"), 404, 409, takes=DECISION))
async def decide(request: Request, site: Here, user: Reader, item: str) -> Response:
    """Decides an item, in the user's name. It takes the role that the item names."""
    await _require_role(site, user, item)
    body = await body_of(request, DECISION)
    submit.refuse_described_files(body, "")
    if body.get("case"):
        await site.require_case(body["case"])
    decision = Decision(word=body.pop("decision"), by=user.name, user=user, **body)
    return answer((await decide_item(site.context, item, decision)).as_json(), 201)


@router.post("/api/inbox/{item}/reopening", **described(201, json_of("Event"), 404, 409))
async def reopen_item(site: Here, user: Decider, item: str) -> Response:
    """Opens an item again that was dismissed, discarded or rejected. It takes the role that the item names."""
    if not await site.has_item(item):
        raise HTTPException(404, f'There is no item "{shorten(item, 60)}".')
    return answer((await reopen.reopen(site.context, item, user.name, user=user)).as_json(), 201)
