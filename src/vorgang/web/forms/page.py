"""The open form of each public event type. It opens a new case, and tells nothing of any other."""

import asyncio
import ipaddress
import re
import unicodedata
from collections import OrderedDict
from dataclasses import replace
from datetime import datetime
from math import ceil
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core import exact_json
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.event_types import EventType
from vorgang.core.steps import Process
from vorgang.intake import submit
from vorgang.web.forms import posts
from vorgang.web.forms.fields import split_heading
from vorgang.web.forms.form import Form
from vorgang.web.render import page, see
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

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


def title_of(event_type: EventType) -> str:
    """A form's title: the first sentence of its type's description, or else the type's name."""
    return split_heading(event_type.description)[0] or event_type.name


async def _public_type(site: Site, name: str) -> tuple[Process, EventType]:
    process = await site.context.definitions.newest()
    event_type = process.declared.get(unicodedata.normalize("NFC", name))
    if event_type is None or not event_type.public:
        raise HTTPException(404)
    return process, event_type


def _page(request: Request, event_type: EventType, template: str, status: int = 200, **values: object) -> Response:
    t = translator(request)
    # The folder's name is the operator's own business.
    shared = {"title": title_of(event_type), "url": form_url(event_type.name), "process_name": t("Form")}
    return page(request, template, status, **shared, **values)


def _form_page(
    request: Request, event_type: EventType, form: Form, key: str, status: int, notice: str | None
) -> Response:
    return _page(
        request,
        event_type,
        "form.html",
        status,
        intro=split_heading(event_type.description)[1],
        form=form,
        key=key,
        notice=notice,
    )


@router.get("/forms/{name:path}")
async def show(request: Request, site: Here, name: str, received: str = "") -> Response:
    _, event_type = await _public_type(site, name)
    if _REFERENCE.fullmatch(received):  # not looked up, or the page would tell which cases there are
        return _page(request, event_type, "form_received.html", reference=received)
    form = Form(event_type, translator(request), site.settings, site.context.clock.now(), public=True)
    return _form_page(request, event_type, form, new_id(26), 200, None)


def _too_often(request: Request, site: Site, event_type: EventType) -> Response | None:
    allowances = site.keep(Allowances, Allowances)
    host = request.client.host if request.client else ""
    if not (wait := allowances.wait(host, site.settings.web.forms_per_hour, site.context.clock.now())):
        return None
    response = _page(request, event_type, "form_later.html", 429, wait=wait)
    response.headers["Retry-After"] = str(wait)
    return response


@router.post("/forms/{name:path}")
async def send(request: Request, site: Here, name: str) -> Response:
    process, event_type = await _public_type(site, name)
    t = translator(request)
    if refusal := _too_often(request, site, event_type):
        return refusal
    post = await posts.read(request)
    form = await asyncio.to_thread(Form, event_type, t, site.settings, site.context.clock.now(), post=post, public=True)
    key = post.one(".key")
    if post.excess:
        return _form_page(request, event_type, form, key if _KEY.fullmatch(key) else new_id(26), 413, posts.too_much(t))
    # Another site could have its visitors' browsers send forms, each from an address of its own.
    if not _KEY.fullmatch(key) or request.headers.get("sec-fetch-site") == "cross-site":
        again = t("Nothing was sent yet. Please send the form again.")
        return _form_page(request, event_type, form, new_id(26), 400, again)
    if post.one(".more"):
        return _form_page(request, event_type, form, key, 200, None)
    data = await asyncio.to_thread(form.read)
    if form.errors:
        return _form_page(request, event_type, form, key, form.status, None)
    try:
        entry = await asyncio.to_thread(submit.prepare_submission, site.context, process, event_type.name, data)
    except VorgangError:  # the fields have passed, so it is a limit on the whole
        return _form_page(request, event_type, form, key, 413, posts.too_much(t))
    # With the content in the key, whoever goes back and reports something else has a second case.
    entry = replace(entry, key=hashed_key("form", key, event_type.name, exact_json.dumps(entry.data)))
    [(event, _)] = await submit.store(site.context, process, [entry])
    return see(f"{form_url(event_type.name)}?received={event.case}")
