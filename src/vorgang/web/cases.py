"""The list of cases, one case's timeline, and its trajectories.

Attachments. Anybody may have sent one, so none ever runs as a page.

Which words of an event are marked on the case page: backed values, and the source that a reader has asked for.
"""

import asyncio
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated, NamedTuple
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response

from vorgang.core import engine_events, exact_json
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message
from vorgang.core.restore_state import PARKED
from vorgang.formats import mail as mails
from vorgang.formats.files import UNKNOWN, file_name, type_of
from vorgang.grounding.provenance import Provenance, Span
from vorgang.reports import search
from vorgang.reports import timeline as report_timeline
from vorgang.reports.timeline import Timeline
from vorgang.reports.trace import runs_of
from vorgang.stores import read
from vorgang.web.render import case_url, page
from vorgang.web.sign_in import Reader, Tracer
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator
from vorgang.web.values import PICTURES


@dataclass(frozen=True)
class Mark:
    """With no `href`, it is the source itself."""

    id: str
    href: str | None = None


SOURCE = Mark("source")


class Marks:
    """What `values.html` knows as `origins`."""

    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Span | None, Mark]]] = {}
        self.notes: list[tuple[Mark, Provenance]] = []

    def add(self, mark: Mark, origin: Provenance) -> None:
        self._places.setdefault(origin.field, []).append((origin.span, mark))
        self.notes.append((mark, origin))

    def add_source(self, origin: Provenance) -> None:
        self._places.setdefault(origin.file or origin.source_field, []).insert(0, (origin.source_span, SOURCE))

    def whole(self, path: str) -> Mark | None:
        return next((mark for _, mark in self._places.get(path, ())), None)

    def pieces(self, path: str, text: str) -> Iterator[tuple[str, Mark | None]]:
        """Cut here and not in a script, which would count an emoji twice."""
        done, places = 0, [(span or (0, len(text)), mark) for span, mark in self._places.get(path, ())]
        for (start, end), mark in sorted(places, key=lambda place: place[0][0]):
            if done <= start < end <= len(text):
                yield from ((text[done:start], None), (text[start:end], mark))
                done = end
        yield text[done:], None


MAX_QUERY = 200  # characters, as many as a case id may have
RUNS = 30  # on one page of trajectories
router = APIRouter(include_in_schema=False)


def _missing(request: Request) -> HTTPException:
    return HTTPException(404, translator(request).say(Message("There is no such case.")))


async def timeline_of(request: Request, site: Site, case: str) -> Timeline:
    if (timeline := await report_timeline.read(site.context, site.reader, case)) is None:
        raise _missing(request)
    return timeline


def event_url(case: str, version: int, **more: object) -> str:
    url = case_url(case)
    return f"{url}{'&' if '?' in url else '?'}{urlencode({'at': version} | more)}"


@router.get("/cases")
async def listed(request: Request, site: Here, user: Reader, q: str = "", after: str | None = None) -> Response:
    if len(q := q.strip()) > MAX_QUERY:
        said = translator(request).say(Message("A search may have {} characters."), MAX_QUERY)
        raise HTTPException(422, said)
    if (found := await search.find(site.context, site.reader, q, after)) is None:
        raise _missing(request)
    rows, scan = found
    onward = scan.last and "/cases?" + urlencode(({"q": q} if q else {}) | {"after": scan.last[0]})
    return page(request, "cases.html", q=q, after=after, rows=rows, scan=scan, onward=onward, size=search.PAGE)


def _sent(request: Data) -> Data:
    """Without headers and query, where a step's file may have put a key."""
    if "path" not in request:
        return {key: value for key, value in request.items() if key not in ("message_id", "date") and value}
    body: Json = request.get("body")
    with suppress(exact_json.JsonError):
        body = body and exact_json.parse(body)
    return {"call": f"{request['method']} {request['path'].partition('?')[0]}"} | ({"body": body} if body else {})


class _Asked(NamedTuple):
    event: Event
    origin: Provenance


def _asked(timeline: Timeline, wanted: str) -> _Asked | None:
    """The value whose link has led here, such as "7-0" for the first of event 7."""
    found = re.fullmatch(r"([1-9][0-9]{0,8})-([0-9]{1,3})", wanted)
    if not found or int(found[1]) > timeline.case.version:
        return None
    event = timeline.case.at(int(found[1]))
    origin = next(islice(timeline.tracker.of(event), int(found[2]), None), None)
    return _Asked(event, origin) if origin and origin.source else None


def _render(request: Request, timeline: Timeline, at: int, wanted: str) -> Response:
    case, window = timeline.case, timeline.window(at)

    def link(event: Event) -> str:
        return ("" if event.version in window else event_url(case.id, event.version)) + f"#e{event.version}"

    entries = timeline.entries(window)
    marks = {entry.event.version: Marks() for entry in entries}
    for entry in entries:
        for number, origin in enumerate(entry.provenances):
            id, source = f"{entry.event.version}-{number}", origin.source
            href = f"{event_url(case.id, source.version, source=id)}#source" if source else f"#o{id}"
            marks[entry.event.version].add(Mark(f"o{id}", href), origin)
    if (asked := _asked(timeline, wanted)) and (source := asked.origin.source) and source.version in window:
        marks[source.version].add_source(asked.origin)
    return page(
        request,
        "case.html",
        timeline=timeline,
        case=case,
        entries=entries,
        marks=marks,
        asked=asked,
        window=window,
        gist=search.gist(case.events[0]),
        is_record=case.id.startswith(engine_events.RECORD),
        parked=PARKED,
        link=link,
        event_url=event_url,
        sent=_sent,
    )


@router.get("/cases/{case:path}")
async def one(
    request: Request,
    site: Here,
    user: Reader,
    case: str,
    id: str = "",  # for "." and "..", which a browser takes out of a path
    at: Annotated[int, Query(ge=1)] = 1,  # an event, whose page is wanted
    source: str = "",
) -> Response:
    timeline = await timeline_of(request, site, case or id)
    return await asyncio.to_thread(_render, request, timeline, min(at, timeline.case.version), source)


@router.get("/trace")
async def trace(
    request: Request, site: Here, user: Tracer, case: str, run: str | None = None, skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    timeline = await timeline_of(request, site, case)
    records, found = await site.reader.read(read.runs, timeline.case.id), timeline.case
    told = [*(record.id for record in records), *(e.run for e in found.events if e.run)]
    ids = [id for id in dict.fromkeys([*told, *(call.run for call in timeline.calls)]) if run in (None, id)]
    if run is not None and not ids:
        raise HTTPException(404, translator(request).say(Message("The case has no such run.")))
    runs = await runs_of(replace(site.context, store=site.reader), found, found.id, ids[skip : skip + RUNS])
    return await asyncio.to_thread(
        page,
        request,
        "trace.html",
        case=found,
        runs=sorted(runs, key=lambda one: one["started"]),
        only=run,
        onward=skip + RUNS < len(ids) and "/trace?" + urlencode({"case": found.id, "skip": skip + RUNS}),
        event_url=event_url,
        moment=datetime.fromisoformat,
    )


_POLICY = "sandbox; default-src 'none'; img-src 'self'; frame-ancestors 'none'"
_TEXTS = (".txt", ".csv", ".tsv", ".json", ".md", ".log", ".ics", ".vcf")


def _name(wish: str, kind: str) -> str:
    """The ending is the content's: it decides what a double click does, and the wish is anybody's word."""
    name = file_name(wish)
    fitting = _TEXTS if kind == "text/plain" else () if kind == UNKNOWN else mimetypes.guess_all_extensions(kind)
    if PurePosixPath(name).suffix.lower() in fitting:
        return name
    return name + ((kind != UNKNOWN and mimetypes.guess_extension(kind)) or ".bin")


async def _stored(request: Request, site: Site, sha256: str) -> bytes:
    content = await site.reader.file(sha256) if re.fullmatch("[0-9a-f]{64}", sha256) else None
    if content is None:
        said = translator(request).say(Message("There is no such file, or no longer."))
        raise HTTPException(404, said)
    return content


@router.get("/files/{sha256}")
async def show(request: Request, site: Here, user: Reader, sha256: str, name: str = "") -> Response:
    content = await _stored(request, site, sha256)
    kind = await asyncio.to_thread(type_of, content)
    name, inline = _name(name, kind), kind in PICTURES
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    how = f"{'inline' if inline else 'attachment'}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": how, "Content-Security-Policy": _POLICY}
    return Response(content, media_type=kind if inline else UNKNOWN, headers=headers)


@router.get("/files/{sha256}/mail")
async def as_mail(request: Request, site: Here, user: Reader, sha256: str) -> Response:
    """Apart from the case page, since reading a large mail takes long."""
    try:
        mail = await asyncio.to_thread(mails.read, await _stored(request, site, sha256))
    except VorgangError:
        mail = None
    return page(request, "mail.html", mail=mail, sha256=sha256)
