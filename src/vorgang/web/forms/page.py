"""The open form of each public event type. It opens a new case, and tells nothing of any other."""

import asyncio
import re
import unicodedata
from dataclasses import replace
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core import exact_json
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.event_types import EventType
from vorgang.core.i18n import Message
from vorgang.core.steps import Process
from vorgang.intake import submit
from vorgang.web.forms import posts
from vorgang.web.forms.fields import headed
from vorgang.web.forms.form import Form
from vorgang.web.render import page, see
from vorgang.web.security import Allowances
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

router = APIRouter(include_in_schema=False)
_KEY = re.compile(r"[a-z2-7]{26}")
_REFERENCE = re.compile(r"\d{8}-[a-z2-7]{1,16}")


def form_url(name: str) -> str:
    return f"/forms/{quote(name, safe='')}"


def title_of(kind: EventType) -> str:
    return headed(kind.description)[0] or kind.name


async def _public(site: Site, name: str) -> tuple[Process, EventType]:
    process = await site.context.definitions.newest()
    kind = process.declared.get(unicodedata.normalize("NFC", name))
    if kind is None or not kind.public:
        raise HTTPException(404)
    return process, kind


def _page(request: Request, kind: EventType, template: str, status: int = 200, **values: object) -> Response:
    # The folder's name is the operator's own business.
    shared = {
        "title": title_of(kind),
        "url": form_url(kind.name),
        "process_name": translator(request).say(Message("Form")),
    }
    return page(request, template, status, **shared, **values)


def _form(request: Request, kind: EventType, sheet: Form, key: str, status: int, notice: str | None) -> Response:
    return _page(
        request, kind, "form.html", status, intro=headed(kind.description)[1], sheet=sheet, key=key, notice=notice
    )


@router.get("/forms/{name:path}")
async def show(request: Request, site: Here, name: str, received: str = "") -> Response:
    _, kind = await _public(site, name)
    if _REFERENCE.fullmatch(received):  # not looked up, or the page would tell which cases there are
        return _page(request, kind, "form_received.html", reference=received)
    sheet = Form(kind, translator(request), site.settings, site.context.clock.now(), public=True)
    return _form(request, kind, sheet, new_id(26), 200, None)


def _too_often(request: Request, site: Site, kind: EventType) -> Response | None:
    allowances: Allowances = site.kept.setdefault(Allowances, Allowances())
    host = request.client.host if request.client else ""
    if not (wait := allowances.wait(host, site.settings.web.forms_per_hour, site.context.clock.now())):
        return None
    response = _page(request, kind, "form_later.html", 429, wait=wait)
    response.headers["Retry-After"] = str(wait)
    return response


@router.post("/forms/{name:path}")
async def send(request: Request, site: Here, name: str) -> Response:
    (process, kind), t = await _public(site, name), translator(request)
    if refusal := _too_often(request, site, kind):
        return refusal
    post = await posts.read(request)
    sheet = await asyncio.to_thread(Form, kind, t, site.settings, site.context.clock.now(), post=post, public=True)
    key = post.one(".key")
    if post.excess:
        return _form(request, kind, sheet, key if _KEY.fullmatch(key) else new_id(26), 413, posts.too_much(t))
    # Another site could have its visitors' browsers send forms, each from an address of its own.
    if not _KEY.fullmatch(key) or request.headers.get("sec-fetch-site") == "cross-site":
        again = t("Nothing was sent yet. Please send the form again.")
        return _form(request, kind, sheet, new_id(26), 400, again)
    if post.one(".more"):
        return _form(request, kind, sheet, key, 200, None)
    data = await asyncio.to_thread(sheet.read)
    if sheet.errors:
        return _form(request, kind, sheet, key, 422, None)
    try:
        entry = await asyncio.to_thread(submit.prepare_submission, site.context, process, kind.name, data)
    except VorgangError:  # the fields have passed, so it is a limit on the whole
        return _form(request, kind, sheet, key, 413, posts.too_much(t))
    # With the content in the key, whoever goes back and reports something else has a second case.
    entry = replace(entry, key=hashed_key("form", key, kind.name, exact_json.dumps(entry.data)))
    [(event, _)] = await submit.store(site.context, process, [entry])
    return see(f"{form_url(kind.name)}?received={event.case}")
