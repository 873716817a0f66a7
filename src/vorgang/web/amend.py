"""What a person can do on a case's page: correct an event, add a note, see a sensitive value, and cancel the case."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from vorgang.admin import cancel
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.core.masking import Mask, by_name
from vorgang.core.roles import User
from vorgang.inbox import correct
from vorgang.inbox.correct import Correction, Target
from vorgang.inbox.decision import Changed, Forbidden
from vorgang.inbox.situation import situations
from vorgang.ports import StoreError
from vorgang.supervision import labels
from vorgang.web.cases import timeline_of
from vorgang.web.forms import posts
from vorgang.web.forms.form import Form
from vorgang.web.forms.posts import Post
from vorgang.web.inbox.listing import next_verdict
from vorgang.web.problems import refusal
from vorgang.web.render import event_url, page, see
from vorgang.web.sign_in import Decider, Field, Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

router = APIRouter(include_in_schema=False)
Version = Annotated[int, Query(ge=1)]
MAX_FOLLOWERS = 30
_WORTH_TELLING = (engine_events.EFFECT_STARTED, engine_events.TASK_OPENED, engine_events.APPROVAL_REQUESTED)


def _to(event: Event) -> Response:
    return see(f"{event_url(event.case, event.version)}#e{event.version}")


@router.post("/note")
async def add_note(site: Here, user: Decider, case: Field, text: Field = "") -> Response:
    await site.require_case(case)
    return _to(await correct.note(site.context, case, text.replace("\r\n", "\n"), user.name))


@router.post("/reveal")
async def reveal(request: Request, site: Here, user: Reader, case: Field, version: Field, field: Field) -> Response:
    """Shows one sensitive value, once the record of that is stored."""
    timeline = await timeline_of(request, site, case)
    if not (
        leaf := timeline.mask.leaves.get((int(version) if version.isdecimal() and len(version) < 10 else 0, field))
    ):
        raise refusal(request, 404, Message("The case has no such hidden value."))
    data = {"version": int(version), "field": field}
    event = await correct.put_on_record(site.context, timeline.case.id, engine_events.REVEALED, data, user.name)
    return page(request, "revealed.html", leaf=leaf, event=event)


async def cancel_as(site: Site, user: User, name: str, why: str | None) -> Event:
    """Cancels the case. That closes its items, so it takes the role of each."""
    await site.require_case(name)
    case = await correct.open_to_change(site.context, name)
    for at in await situations(site.context, site.reader, case.awaited_items):
        if not user.may_decide(at.role):
            raise Forbidden(f'The case has an open item for the role "{at.role}".')
    return await cancel.cancel(site.context, case.id, user.name, why)


@router.post("/cancel")
async def cancel_case(request: Request, site: Here, user: Decider, case: Field, why: Field = "") -> Response:
    try:
        return _to(await cancel_as(site, user, case, why.strip() or None))
    except Forbidden:
        raise refusal(request, 403, Message("The case has an open item that is for another role.")) from None


@dataclass(frozen=True)
class _Sheet:
    """The form for one of the types that the event may become."""

    asks: EventType
    form: Form


@dataclass(frozen=True)
class _Page:
    request: Request
    site: Site
    case: Case
    mask: Mask
    target: Target
    truth: Data  # of the spot check that has led here, if one has

    def form(self, asks: EventType, draft: Data, post: Post | None = None) -> Form:
        t, written = translator(self.request), self.target.event.recorded
        return Form(asks, t, self.site.settings, written, post=post, draft=draft, mask=self.mask)

    def sheets(self, post: Post | None) -> list[_Sheet]:
        """Returns the forms, the likeliest first. Fields that take an admin are left out for others."""
        user, event, found = self.request.state.user, self.target.event, []
        likeliest = self.truth.get(labels.TYPE, event.type)
        for event_type in sorted(self.target.types, key=lambda one: one.name != likeliest):
            asks = event_type.without(
                {name: None for name in event_type.fields if not self.target.allows(user, [name])}
            )
            own = post if post and post.one(".type") == event_type.name else None
            judged = {
                k: v for k, v in self.truth.items() if event_type.name == likeliest and not isinstance(v, dict | list)
            }
            found.append(_Sheet(asks, self.form(asks, event.data | judged, own)))
        return found

    def show(self, sheets: list[_Sheet], post: Post | None = None, status: int = 200, *notice: str) -> Response:
        followers = self.case.current.followers(self.target.event)
        event, truth = self.mask.case.current.at(self.target.event.version), by_name(self.truth, self.mask.names)
        told = [e for e in followers if e.type in _WORTH_TELLING or not e.type.startswith(engine_events.PREFIX)]
        values = {"case": self.case, "event": event, "sheets": sheets, "post": post, "notice": notice}
        values |= {"followers": [e for e in told if e.data.get("attempt", 1) == 1][:MAX_FOLLOWERS], "truth": truth}
        values["schema"] = self.target.types[0].schema
        may_again = not correct.why_not_again(self.case, self.target.event)
        return page(self.request, "correct.html", status, may_again=may_again, **values)


async def _page(request: Request, site: Site, user: User, name: str, version: int, verdict: int) -> _Page:
    timeline = await timeline_of(request, site, name)
    case = timeline.case
    try:
        target = await correct.find_target(site.context, await correct.open_to_change(site.context, case.id), version)
    except StoreError:
        raise
    except VorgangError:
        raise refusal(request, 404, Message("The case has no such event that could be corrected.")) from None
    if not target.allows(user):
        role = target.role or "admin"
        raise refusal(
            request, 403, Message("Correcting this takes the role “{}”. Please tell somebody who has it."), role
        )
    decided = case.at(verdict) if 0 < verdict <= case.version else None
    truth = decided.notes.get("verdict", {}).get("truth", {}) if decided and decided.cause == target.event.id else {}
    return _Page(request, site, case, timeline.mask, target, truth)


@router.get("/correct")
async def show_correction(
    request: Request, site: Here, user: Decider, case: str, version: Version, verdict: int = 0
) -> Response:
    shown = await _page(request, site, user, case, version, verdict)
    return await asyncio.to_thread(lambda: shown.show(shown.sheets(None)))


@router.post("/correct")
async def submit_correction(
    request: Request, site: Here, user: Decider, case: str, version: Version, verdict: int = 0
) -> Response:
    shown, t = await _page(request, site, user, case, version, verdict), translator(request)
    post = await posts.read(request)
    sheets = shown.sheets(post)
    if post.excess:
        return shown.show(sheets, post, 413, posts.too_much(t))
    if not (sheet := next((one for one in sheets if one.asks.name == post.one(".type")), None)):
        raise HTTPException(422, t("This event cannot become that type."))
    if post.one(".more"):
        return shown.show(sheets, post)
    # Only what the person has changed is given. A form spells a time or a text its own way, and that is no correction.
    untouched = shown.form(sheet.asks, shown.target.event.data)
    for form in (sheet.form, untouched):
        await form.take_over_files(site.reader)
    typed, before = await asyncio.to_thread(lambda: (sheet.form.read(), untouched.read()))
    if sheet.form.errors or not isinstance(typed, dict):
        return shown.show(sheets, post, 422)
    said = Correction(
        version=version,
        by=user.name,
        data={name: typed.get(name) for name in {**before, **typed} if typed.get(name) != before.get(name)},
        type=sheet.asks.name,
        why=post.one(".why").strip() or None,
        again=bool(post.one(".again")),
        user=user,
        seen=int(post.one(".seen")) if post.one(".seen").isdecimal() else -1,
    )
    try:
        event = await correct.correct(site.context, shown.case.id, said)
    except StoreError:
        raise
    except VorgangError as error:
        status = {Changed: 409, Forbidden: 403}.get(type(error), 422)
        return shown.show(
            sheets, post, status, t("Nothing was corrected."), shown.mask.text(str(error).splitlines()[0])
        )
    return see(await next_verdict(site, user)) if shown.truth else _to(event)


@router.get("/next-verdict")
async def go_to_next_verdict(site: Here, user: Decider) -> Response:
    return see(await next_verdict(site, user))
