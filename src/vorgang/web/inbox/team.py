"""The buttons by which clerks share the inbox: take, give back, assign, and next."""

from fastapi import APIRouter, Request, Response

from vorgang.core.errors import VorgangError
from vorgang.inbox import assign
from vorgang.inbox.decision import Forbidden, NotOpen
from vorgang.ports import StoreError
from vorgang.web.case_list import PATIENCE
from vorgang.web.inbox.item import current_page, require_a_role, require_role
from vorgang.web.inbox.view import Viewed
from vorgang.web.render import see
from vorgang.web.sign_in import Field, Reader
from vorgang.web.site import Here
from vorgang.web.translator import translator

router = APIRouter(include_in_schema=False)


@router.post("/inbox/{id}/assignment")
async def assign_item(
    request: Request, site: Here, user: Reader, view: Viewed, id: str, to: Field = "", seen: Field = ""
) -> Response:
    t = translator(request)
    await require_role(request, site, user, id)
    try:
        await assign.assign(site.context, id, to or None, user, seen)
    except (StoreError, Forbidden):
        raise
    except (assign.Taken, NotOpen):
        return await current_page(
            request, site, view, id, None, 409, t("Somebody was quicker. Here is how it stands now.")
        )
    except VorgangError:
        return await current_page(request, site, view, id, None, 422, t("That user cannot decide this item."))
    return see(view.url(f"/inbox/{id}" if to == user.name else "/inbox"))


@router.post("/next-item")
async def take_next(request: Request, site: Here, user: Reader, view: Viewed) -> Response:
    """Gives the user the most urgent free item that fits the list's filters, and leads there."""
    await require_a_role(request, site, user)
    if view.q:
        await site.indexer.catch_up(PATIENCE)
    item = await assign.take_next(site.context, view.selection(user), user, site.reader)
    return see(view.url(f"/inbox/{item.id}") if item else view.url(none_free="yes"))
