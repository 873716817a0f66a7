"""The form by which a clerk adds input to a case, such as a photo that has come by post."""

import asyncio
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from vorgang.core import audience, engine_events, exact_json
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.event_types import EventType
from vorgang.core.i18n import Message
from vorgang.core.steps import Process
from vorgang.intake import submit
from vorgang.reports.timeline import Timeline
from vorgang.web.cases import timeline_of
from vorgang.web.forms import posts
from vorgang.web.forms.form import Form
from vorgang.web.forms.posts import Post
from vorgang.web.problems import refusal
from vorgang.web.render import event_url, page, see
from vorgang.web.sign_in import Decider
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

router = APIRouter(include_in_schema=False)


def _types(request: Request, process: Process, first: str) -> list[EventType]:
    """Returns the outside types, the likeliest first: a link's, and then those with files that open no case."""
    outside = (one for one in process.declared.values() if one.outside and audience.admits(one, request.state.user))
    return sorted(outside, key=lambda one: (not one.link, one.name == first, not one.has_files))


def _form(request: Request, site: Site, timeline: Timeline, name: str, post: Post | None) -> tuple[str, Form]:
    case = timeline.case
    types = [one for one in _types(request, timeline.newest, case.events[0].type) if name in ("", one.name)]
    if not types or case.erased or case.id.startswith(engine_events.RECORD):
        raise refusal(request, 404, Message("Nothing of this sort can be added to this case."))
    first = case.current.events[0].data
    known = {key: first.get(key) for key in types[0].fields if types[0].schema_at(key).get("format") == "email"}
    now = site.context.clock.now()
    return types[0].name, Form(
        types[0], translator(request), site.settings, now, post=post, draft=known, mask=timeline.mask
    )


def _page(
    request: Request, timeline: Timeline, name: str, form: Form, key: str, status: int, notice: str = ""
) -> Response:
    others = [one.name for one in _types(request, timeline.newest, "") if one.name != name]
    return page(
        request,
        "add.html",
        status,
        case=timeline.case.id,
        chosen=name,
        others=others,
        form=form,
        key=key,
        notice=notice,
    )


@router.get("/add")
async def show(request: Request, site: Here, user: Decider, case: str, type: str = "") -> Response:
    timeline = await timeline_of(request, site, case)
    return _page(request, timeline, *_form(request, site, timeline, type, None), new_id(), 200)


@router.post("/add")
async def add(request: Request, site: Here, user: Decider, case: str, type: str = "") -> Response:
    timeline, post = await timeline_of(request, site, case), await posts.read(request)
    name, form = await asyncio.to_thread(_form, request, site, timeline, type, post)
    key, too_much = post.one(".key") or new_id(), posts.too_much(translator(request))
    if post.excess or post.one(".more"):
        return _page(request, timeline, name, form, key, *((413, too_much) if post.excess else (200, "")))
    data = await asyncio.to_thread(form.read)
    if form.errors:
        return _page(request, timeline, name, form, key, form.status)
    try:
        entry = await asyncio.to_thread(submit.prepare_submission, site.context, timeline.newest, name, data)
    except VorgangError:  # the fields have passed, so it is a limit on the whole
        return _page(request, timeline, name, form, key, 413, too_much)
    once = hashed_key("added", timeline.case.id, name, exact_json.dumps([key, entry.data]))
    entry = replace(entry, case=timeline.case.id, key=once, notes={"submitted_by": user.name})
    [(event, _)] = await submit.store(site.context, timeline.newest, [entry])
    return see(f"{event_url(event.case, event.version)}#e{event.version}")
