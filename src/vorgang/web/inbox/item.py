"""An item's page, and the route that a clerk's click posts to: `submit_decision`, which calls `inbox.decide`."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case, OpenItem
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.core.masking import Mask
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.roles import User
from vorgang.inbox import assign, queries
from vorgang.inbox.decide import decide, why_gone
from vorgang.inbox.decision import AlreadyDecided, Changed, Decision, Incomplete, NotOpen
from vorgang.inbox.item import describe
from vorgang.inbox.kinds import KINDS
from vorgang.inbox.reopen import why_not
from vorgang.inbox.situation import Situation, situation
from vorgang.inbox.unmatched_mail import stored_mail
from vorgang.intake.mail import Arrival
from vorgang.ports import StoreError
from vorgang.reports.masks import mask_of, processes_of
from vorgang.reports.overview import Gist, Overview, gist_of
from vorgang.supervision import verdicts
from vorgang.web.forms import posts
from vorgang.web.forms.form import Form
from vorgang.web.forms.posts import Post
from vorgang.web.inbox import facts, texts
from vorgang.web.inbox.buttons import Button, buttons
from vorgang.web.inbox.listing import Decided, just_decided, next_verdict
from vorgang.web.inbox.view import ListView, Viewed
from vorgang.web.render import correction_url, page, see
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

router = APIRouter(include_in_schema=False)
_CHANGED = Message("Nothing was decided: something has changed since you opened this page. Here is how it stands now.")
_INCOMPLETE = Message("Nothing was decided: the case cannot go on without what the other system has answered.")


@dataclass(frozen=True, kw_only=True)
class View:
    """What the page of an open item shows. `forms` are by their button's id."""

    at: Situation
    mask: Mask
    gist: Gist
    overview: Overview
    colleagues: list[str]
    now: datetime
    arrival: Arrival | None
    buttons: list[Button]
    forms: dict[str, Form]
    pressed: Button | None


async def _find(site: Site, id: str) -> tuple[Case, OpenItem]:
    if (item := await site.reader.read(queries.one, storable(id))) is None:
        raise HTTPException(404)
    return (await site.reader.load([item.case]))[0], item


async def require_role(request: Request, site: Site, user: User, id: str) -> None:
    """Refuses a user who may not decide the item, before the body is read."""
    if not await site.has_item(id):
        raise HTTPException(404)
    known = await site.reader.read(queries.one, storable(id))
    if not user.may_decide(known.role if known else None):
        raise HTTPException(403, translator(request)("Your roles do not allow you to decide this."))


async def require_a_role(request: Request, site: Site, user: User) -> None:
    """Refuses a user who may decide no item at all. A step can name a role that otherwise only reads."""
    if not user.may("decide") and set(user.roles).isdisjoint((await site.context.definitions.newest()).roles):
        raise HTTPException(403, translator(request)("Your roles do not allow you to decide this."))


def _picked(post: Post | None) -> Data | None:
    with suppress(exact_json.JsonError):
        picked = post and exact_json.parse(post.one(".picked"))
        return picked if isinstance(picked, dict) else None
    return None


async def _view(t: Translator, site: Site, case: Case, item: OpenItem, post: Post | None) -> View:
    newest, now = await site.context.definitions.newest(), site.context.clock.now()
    at = await situation(site.context, case, next(own for own in case.items if own == item), newest)
    known, colleagues = await processes_of(site.context, [case]), await site.reader.read(assign.colleagues, at, newest)
    arrival = await stored_mail(site.reader, at.event) if at.event.type == engine_events.MAIL_UNMATCHED else None

    def laid_out() -> View:
        found = buttons(t, now, at, newest, site.settings, arrival, _picked(post))
        pressed = next((button for button in found if post and button.id == post.one(".choice")), None)
        mask = Mask(case, known, newest)
        forms = {
            one.id: Form(
                one.asks, t, site.settings, now, post=post if one is pressed else None, draft=one.prefilled, mask=mask
            )
            for one in found
            if one.asks
        }
        return View(
            at=at,
            mask=mask,
            gist=gist_of(mask.case.current, known),
            overview=facts.overview(replace(at, case=mask.case), known, newest),
            colleagues=colleagues,
            now=now,
            arrival=arrival,
            buttons=found,
            forms=forms,
            pressed=pressed,
        )

    return await asyncio.to_thread(laid_out)


def _typed(post: Post | None) -> dict[str, str]:
    """Returns what was typed, to show it to a person whose form is no longer there."""
    texts = {name: "\n".join(filter(None, typed)) for name, typed in (post.texts if post else {}).items()}
    return {name: text for name, text in texts.items() if text and name not in (".choice", ".seen", ".more", ".picked")}


def _open_page(
    request: Request,
    listed: ListView,
    view: View,
    post: Post | None,
    status: int = 200,
    *notice: str,
    decided: Decided | None = None,
) -> Response:
    shown = replace(view.at, case=view.mask.case)
    # An approver must know all that they let out.
    approves = view.at.item.kind == ItemKind.APPROVAL and request.state.user.may_decide(view.at.role)
    return page(
        request,
        "item.html",
        status,
        listed=listed,
        view=view,
        at=shown,
        item=describe(view.now, shown),
        kind=KINDS[view.at.item.kind],
        calls=facts.calls(view.at if approves else shown),
        words=texts,
        answer=verdicts.answer_in(shown.event),
        decided=decided,
        post=post,
        notice=[view.mask.text(line) for line in notice],
        typed={} if view.pressed and view.at.item.assigned_to in (None, request.state.user.name) else _typed(post),
    )


async def _closed_page(
    request: Request, site: Site, listed: ListView, case: Case, item: OpenItem, post: Post | None
) -> Response:
    gone = why_gone([case], item.id)
    typed = _typed(post)
    event = gone.event if isinstance(gone, AlreadyDecided) else None
    word = post and post.one(".choice")
    if event and not typed and (event.by, event.data["decision"]) == (request.state.user.name, word):
        return see(listed.url(decided=item.id))  # a double click
    event = event and (await mask_of(site.context, case)).case.at(event.version)
    values = {"case": case, "item": item, "event": event, "typed": typed, "late": post is not None, "words": texts}
    values["may_reopen"] = request.state.user.may_decide(item.role) and not await why_not(site.context, case, item)
    return page(request, "item_closed.html", 409 if post else 200, listed=listed, **values)


async def current_page(
    request: Request,
    site: Site,
    listed: ListView,
    id: str,
    post: Post | None,
    status: int = 200,
    *notice: str,
    decided: Decided | None = None,
) -> Response:
    """Loads the item afresh, and returns its page."""
    case, item = await _find(site, id)
    if item not in case.items:
        return await _closed_page(request, site, listed, case, item, post)
    view = await _view(translator(request), site, case, item, post)
    return _open_page(request, listed, view, post, status, *notice, decided=decided)


@router.get("/inbox/{id}")
async def show(request: Request, site: Here, user: Reader, listed: Viewed, id: str, decided: str = "") -> Response:
    return await current_page(request, site, listed, id, None, decided=await just_decided(site, user, decided))


async def _unfit_case(t: Translator, site: Site, name: str) -> str | None:
    [case] = await site.reader.load([storable(name)])
    if case.events and not case.erased and not case.id.startswith(engine_events.RECORD):
        return None
    return t("There is no case “{}”.", shorten(name, 60))


@router.post("/inbox/{id}")
async def submit_decision(request: Request, site: Here, user: Reader, listed: Viewed, id: str) -> Response:
    """Turns the pressed button and its form into a `Decision` for `decide`. If refused, shows the page again."""
    t = translator(request)
    await require_role(request, site, user, id)
    post = await posts.read(request)
    case, item = await _find(site, id)
    if item not in case.items:
        return await _closed_page(request, site, listed, case, item, post)
    view = await _view(t, site, case, item, post)
    if not user.may_decide(view.at.role):
        raise HTTPException(403, t("Your roles do not allow you to decide this."))
    if (holder := view.at.item.assigned_to) not in (None, user.name):
        return _open_page(request, listed, view, post, 409, t("Nothing was decided: {} has this item.", holder))
    if post.excess:
        return _open_page(request, listed, view, post, 413, posts.too_much(t))
    if (button := view.pressed) is None or button.seen != post.one(".seen"):
        return _open_page(request, listed, view, post, 409, t.say(_CHANGED))
    if obstacle := button.locked or (button.word == Choice.APPROVE and texts.why_not_by(t, view.at, user.name)):
        return _open_page(request, listed, view, post, 409, obstacle)
    if post.one(".more"):  # asks for another row in a list, and decides nothing
        return _open_page(request, listed, view, post)
    target = post.one(".case").strip() if button.needs_case else None
    if target is not None and (unfit := await _unfit_case(t, site, target)):
        return _open_page(request, listed, view, post, 422, unfit)
    typed = None
    if form := view.forms.get(button.id):
        await form.take_over_files(site.reader)
        typed = await asyncio.to_thread(form.read)
        # Later parts need the lost answer, also those that no rehearsal of the next call would ask for.
        if (button.word, button.into) == (Choice.DONE, "result") and (form.errors or not typed):
            return _open_page(request, listed, view, post, 422, t.say(_INCOMPLETE))
        if form.errors:
            return _open_page(request, listed, view, post, 422)
    if button.goes_on:
        picks = Post(texts={".picked": [exact_json.dumps({"type": button.type, "data": typed})]})
        return _open_page(request, listed, await _view(t, site, case, item, picks), picks)
    said = {"why": post.one(".why").strip() or None, "type": button.type, "case": target, **button.given(typed)}
    try:
        decision = Decision(word=button.word, by=user.name, user=user, seen=button.seen, **said)
        event = await decide(site.context, id, decision)
    except StoreError:
        raise
    except (NotOpen, Changed):
        return await current_page(request, site, listed, id, post, 409, t.say(_CHANGED))
    except VorgangError as error:
        lead = t.say(_INCOMPLETE) if isinstance(error, Incomplete) else t("Nothing was decided.")
        return await current_page(request, site, listed, id, post, 422, lead, str(error).splitlines()[0])
    if item.kind == ItemKind.SPOT_CHECK and not event.notes["verdict"]["right"]:
        return see(correction_url(case.id, item.version, verdict=event.version))
    return see(listed.url(await next_verdict(site, user) if item.kind.takes_a_verdict else "/inbox", decided=id))
