"""The list of cases, one case's timeline, and its trajectories."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response

from vorgang.core import jsontext, names
from vorgang.core.events import Event
from vorgang.core.jsontext import Data, Json
from vorgang.core.moves import PARKED
from vorgang.operations import browsing, timelines, tracing
from vorgang.operations.timelines import Timeline
from vorgang.web.access import Reader, Tracer
from vorgang.web.marks import Mark, Marks
from vorgang.web.pages import case_url, page, tongue
from vorgang.web.site import Here, Site

MAX_QUERY = 200  # characters, as many as a case id may have
RUNS = 30  # on one page of trajectories
router = APIRouter(include_in_schema=False)


def _missing(request: Request) -> HTTPException:
    return HTTPException(404, tongue(request)("There is no such case.", "Diesen Vorgang gibt es nicht."))


async def timeline_of(request: Request, site: Site, case: str) -> Timeline:
    if (timeline := await timelines.read(site.context, site.reader, case)) is None:
        raise _missing(request)
    return timeline


def event_url(case: str, version: int, **more: object) -> str:
    """Right on whichever page of a long case it is."""
    url = case_url(case)
    return f"{url}{'&' if '?' in url else '?'}{urlencode({'from': version} | more)}"


@router.get("/cases")
async def listed(request: Request, site: Here, user: Reader, q: str = "", after: str | None = None) -> Response:
    if len(q := q.strip()) > MAX_QUERY:
        said = tongue(request)("A search may have {} characters.", "Eine Suche darf {} Zeichen haben.", MAX_QUERY)
        raise HTTPException(422, said)
    if (found := await browsing.find(site.context, site.reader, q, after)) is None:
        raise _missing(request)
    rows, scan = found
    onward = scan.last and "/cases?" + urlencode(({"q": q} if q else {}) | {"after": scan.last[0]})
    return page(request, "cases.html", q=q, after=after, rows=rows, scan=scan, onward=onward, size=browsing.PAGE)


def _sent(request: Data) -> Data:
    """Without headers and query, where a step's file may have put a key."""
    if "path" not in request:
        return {key: value for key, value in request.items() if key not in ("message_id", "date") and value}
    body: Json = request.get("body")
    with suppress(jsontext.JsonError):
        body = body and jsontext.parse(body)
    return {"call": f"{request['method']} {request['path'].partition('?')[0]}"} | ({"body": body} if body else {})


def _render(request: Request, timeline: Timeline, start: int, wanted: str) -> Response:
    case, window = timeline.case, timeline.window(start)

    def link(event: Event) -> str:
        return ("" if event.version in window else event_url(case.id, event.version)) + f"#e{event.version}"

    entries = timeline.entries(window)
    marks = {entry.event.version: Marks() for entry in entries}
    for entry in entries:
        for number, origin in enumerate(entry.origins):
            id, source = f"{entry.event.version}-{number}", origin.source
            first = source and (start if source.version in window else source.version)
            href = f"{event_url(case.id, first, source=id)}#source" if first else f"#o{id}"
            marks[entry.event.version].add(Mark(f"o{id}", href), origin)
    asked = None
    version, _, number_text = wanted.partition("-")
    for event in (event for event in case.events if str(event.version) == version):
        origins = {str(n): origin for n, origin in enumerate(timeline.entries([event.version])[0].origins)}
        if (origin := origins.get(number_text)) and origin.source and origin.source.version in window:
            marks[origin.source.version].add_source(origin)
            asked = {"event": event, "origin": origin}
    return page(
        request,
        "case.html",
        timeline=timeline,
        case=case,
        entries=entries,
        marks=marks,
        asked=asked,
        window=window,
        size=timelines.PAGE,
        gist=browsing.gist(case.events[0]),
        is_record=case.id.startswith(names.RECORD),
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
    start: Annotated[int, Query(alias="from", ge=1)] = 1,
    source: str = "",
) -> Response:
    timeline = await timeline_of(request, site, case or id)
    return await asyncio.to_thread(_render, request, timeline, min(start, timeline.case.version), source)


@router.get("/trace")
async def trace(
    request: Request, site: Here, user: Tracer, case: str, run: str | None = None, skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    timeline = await timeline_of(request, site, case)
    records, found = await site.reader.runs(timeline.case.id), timeline.case
    told = [*(record.id for record in records), *(e.run for e in found.events if e.run)]
    ids = [id for id in dict.fromkeys([*told, *(call.run for call in timeline.calls)]) if run in (None, id)]
    if run is not None and not ids:
        raise HTTPException(404, tongue(request)("The case has no such run.", "Diesen Lauf hat der Vorgang nicht."))
    runs = await tracing.runs_of(replace(site.context, store=site.reader), found, found.id, ids[skip : skip + RUNS])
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
