"""What waits for a person, and their decision on it."""

from typing import Annotated

from fastapi import HTTPException, Query, Request, Response

from vorgang.core.errors import shorten, storable
from vorgang.core.outcomes import ItemKind
from vorgang.inbox import item, queries
from vorgang.inbox.decide import decide as decide_item
from vorgang.inbox.decision import Decision
from vorgang.inbox.queries import Selection
from vorgang.intake import submit
from vorgang.web.api.schemas import DECISION, Limit, answer, body_of, described, json_of, onward, router_for
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here

router = router_for("Inbox")


@router.get("/api/inbox", **described(200, json_of("Inbox"), 422))
async def list_items(
    request: Request,
    site: Here,
    user: Reader,
    role: Annotated[str | None, Query(description="Only this role's items. Empty: those that name no role.")] = None,
    kind: Annotated[str | None, Query(pattern=f"^({'|'.join(ItemKind)})$")] = None,
    after: Annotated[str | None, Query(description="An item's id.")] = None,
    limit: Limit = 100,
) -> Response:
    """The open items: the nearest deadline first, then the oldest."""
    if after is not None and not await site.reader.read(queries.one, storable(after)):
        raise HTTPException(422, "after: there is no such item.")
    roles = None if role is None else (storable(role) or None,)
    wanted = Selection(roles=roles, kind=kind, after=after, limit=limit + 1)
    items, listing = await item.page(site.context, site.reader, wanted)
    beyond = [extra.id for extra in listing.items[limit:]]
    return answer(
        {
            "items": [item.as_json() for item in items if item.id not in beyond],
            "total": listing.total,
            "next": onward(request, listing.items[limit - 1].id) if beyond else None,
        }
    )


@router.post("/api/inbox/{item}/decisions", **described(201, json_of("Event"), 404, 409, takes=DECISION))
async def decide(request: Request, site: Here, user: Reader, item: str) -> Response:
    """Decides an item, in the user's name. It takes the role that the item names."""
    found = await site.reader.read(queries.one, storable(item))
    Decision(word="", by=user.name, user=user).require_role(found.role if found else None)  # before the body is read
    if found is None:
        raise HTTPException(404, f'There is no item "{shorten(item, 60)}".')
    body = await body_of(request, DECISION)
    submit.refuse_described_files(body, "")
    decision = Decision(word=body.pop("decision"), by=user.name, user=user, **body)
    return answer((await decide_item(site.context, item, decision)).as_json(), 201)
