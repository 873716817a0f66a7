"""The open forms: one that opens a new case, and one that adds to a case by a signed link. Neither shows any case."""

import asyncio
import ipaddress
import re
import unicodedata
from collections import OrderedDict
from dataclasses import dataclass, replace
from datetime import datetime
from math import ceil
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from vorgang.core import exact_json
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.event_types import EventType
from vorgang.core.steps import Process
from vorgang.engine import links
from vorgang.intake import submit
from vorgang.web.forms import posts
from vorgang.web.forms.form import Form
from vorgang.web.forms.typed import MOMENTS, NUMBERS, Typing, Unfit
from vorgang.web.names import in_language, split_heading
from vorgang.web.render import page, see
from vorgang.web.sign_in import Field
from vorgang.web.site import Here, Site
from vorgang.web.translator import LANGUAGES, Translator, translator

HOUR = 3600
MAX_ADDRESSES = 50_000  # some 10 MB. Past that, the one that has been quiet longest starts afresh
router = APIRouter(include_in_schema=False)
_KEY = re.compile(r"[a-z2-7]{26}")
_REFERENCE = re.compile(r"\d{8}-[a-z2-7]{1,16}")


def _sender_key(host: str) -> str:
    """The key under which a host is counted. For IPv6 it is the network, since one household has a whole one."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host[:64]
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or int(address) >> 64)


class Allowances:
    """Counts forms by sender. An hour's allowance can be used at once, and comes back evenly."""

    def __init__(self) -> None:
        self._whole_again: OrderedDict[str, float] = OrderedDict()

    def wait(self, host: str, per_hour: int, now: datetime) -> int:
        """Takes one from the allowance and gives 0, or gives the seconds until there is one again."""
        key, moment = _sender_key(host), now.timestamp()
        owed = min(max(self._whole_again.pop(key, 0) - moment, 0), HOUR)
        wait = max(ceil(round(owed + HOUR / per_hour - HOUR, 3)), 0)
        self._whole_again[key] = moment + owed + (0 if wait else HOUR / per_hour)
        if len(self._whole_again) > MAX_ADDRESSES:
            self._whole_again.popitem(last=False)
        return wait


def form_url(name: str) -> str:
    return f"/forms/{quote(name, safe='')}"


def heading_of(t: Translator, event_type: EventType) -> tuple[str, str]:
    """A form's title and the words below it, from its type's label or description, or else the type's name."""
    title, intro = split_heading(in_language(t, event_type.label) or event_type.description)
    return title or event_type.name, intro


@dataclass(frozen=True)
class _Visit:
    """A request for one open form."""

    request: Request
    process: Process
    event_type: EventType
    link: str  # the token that it has come with, if any
    case: str | None  # that the link adds to. None with a link: it is not valid

    def url(self, **query: str) -> str:
        query |= {"link": self.link} if self.link else {}
        return form_url(self.event_type.name) + (f"?{urlencode(query)}" if query else "")

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        t = translator(self.request)
        title, intro = heading_of(t, self.event_type)
        # The folder's name is the operator's own business.
        shared = {"title": title, "intro": intro, "url": self.url, "adds": bool(self.link), "process_name": t("Form")}
        return page(self.request, template, status, **shared, **values)

    def form_page(self, form: Form, key: str, status: int = 200, notice: str | None = None) -> Response:
        return self.page("form.html", status, form=form, key=key, notice=notice)


async def _visit(request: Request, site: Site, name: str, link: str) -> _Visit:
    process = await site.context.definitions.newest()
    event_type = process.declared.get(unicodedata.normalize("NFC", name))
    if event_type is None or not (event_type.link if link else event_type.public):
        raise HTTPException(404)
    case = await site.reader.read(links.case_of, event_type, link, site.context.clock.now()) if link else None
    return _Visit(request, process, event_type, link, case)


@router.post("/forms/.understood")
async def echo(request: Request, site: Here, control: Field = "", text: Field = "") -> Response:
    """Says how a typed number or date is read. It stores nothing, and reads nothing."""
    if control not in (*NUMBERS, *MOMENTS):
        raise HTTPException(422, "control: it must be that of a number or a date.")
    typing = Typing(translator(request), site.settings.day_of(site.context.clock.now()))
    try:
        return JSONResponse({"value": typing.understood(control, text)})
    except Unfit as error:
        return JSONResponse({"error": str(error)})


@router.get("/forms/{name:path}")
async def show(request: Request, site: Here, name: str, received: str = "", link: str = "", more: str = "") -> Response:
    visit = await _visit(request, site, name, link)
    if link and not visit.case:
        return visit.page("form_void.html", 410)
    # Not looked up, or the page would tell which cases there are.
    if _REFERENCE.fullmatch(received) or (link and received):
        adds = links.type_of(visit.process)
        onward = links.path_of(adds, quote(more, safe="")) if adds and more else None
        return visit.page("form_received.html", reference=None if link else received, onward=onward)
    form = Form(visit.event_type, translator(request), site.settings, site.context.clock.now(), public=True)
    response = visit.form_page(form, new_id(26))
    # A browser's Back then shows this very page with its key. Fetched anew, the old entries would get a new key.
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def _too_often(visit: _Visit, site: Site) -> Response | None:
    allowances = site.keep(Allowances, Allowances)
    host = visit.request.client.host if visit.request.client else ""
    if not (wait := allowances.wait(host, site.settings.web.forms_per_hour, site.context.clock.now())):
        return None
    response = visit.page("form_later.html", 429, wait=wait)
    response.headers["Retry-After"] = str(wait)
    return response


@router.post("/forms/{name:path}")
async def send(request: Request, site: Here, name: str, link: str = "") -> Response:
    visit, t = await _visit(request, site, name, link), translator(request)
    process, event_type, context = visit.process, visit.event_type, site.context
    if refusal := _too_often(visit, site):
        return refusal
    if link and not visit.case:
        return visit.page("form_void.html", 410)
    post = await posts.read(request)
    form = await asyncio.to_thread(Form, event_type, t, site.settings, context.clock.now(), post=post, public=True)
    key = post.one(".key")
    if post.excess:
        return visit.form_page(form, key if _KEY.fullmatch(key) else new_id(26), 413, posts.too_much(t))
    # Another site could have its visitors' browsers send forms, each from an address of its own.
    if not _KEY.fullmatch(key) or request.headers.get("sec-fetch-site") == "cross-site":
        return visit.form_page(form, new_id(26), 400, t("Nothing was sent yet. Please send the form again."))
    if (before := post.one(".language")) in LANGUAGES:
        await asyncio.to_thread(form.respell, Translator(before, site.settings))
    if before or post.one(".more"):
        return visit.form_page(form, key)
    data = await asyncio.to_thread(form.read)
    if form.errors:
        return visit.form_page(form, key, form.status)
    try:
        entry = await asyncio.to_thread(submit.prepare_submission, context, process, event_type.name, data)
    except VorgangError:  # the fields have passed, so it is a limit on the whole
        return visit.form_page(form, key, 413, posts.too_much(t))
    # With the content in the key, whoever goes back and reports something else has a second case.
    whose = ("link", visit.case) if visit.case else ("form",)
    entry = replace(entry, case=visit.case, key=hashed_key(*whose, key, event_type.name, exact_json.dumps(entry.data)))
    [(event, _)] = await submit.store(context, process, [entry])
    if link:
        return see(visit.url(received="yes"))
    adds = links.type_of(process)
    more = {"more": await links.token_for(context.store, adds, event.correlation, event.recorded)} if adds else {}
    return see(visit.url(received=event.case, **more))
