"""One case's page with its timeline, and its trajectories."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Annotated, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from vorgang.connections.calls import form_of
from vorgang.core import engine_events, exact_json, lanes
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message
from vorgang.core.restore_state import PARKED
from vorgang.core.roles import User
from vorgang.grounding.provenance import Provenance, Span
from vorgang.inbox.correct import target_of
from vorgang.reports import timeline as report_timeline
from vorgang.reports.overview import gist_of, overview_of
from vorgang.reports.timeline import Timeline
from vorgang.reports.trace import runs_of
from vorgang.stores import read
from vorgang.web.problems import refusal
from vorgang.web.render import event_url, page
from vorgang.web.sign_in import Reader, Tracer
from vorgang.web.site import Here, Site

RUNS = 30  # on one page of trajectories
_NO_SUCH_CASE = Message("There is no such case.")
router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Mark:
    """Marked words: a value that links to its source or, with no `href`, the source itself."""

    id: str
    href: str | None = None


SOURCE = Mark("source")


class Marks:
    """The marks in one event's fields, which `values.html` draws."""

    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Span | None, Mark]]] = {}
        self.notes: list[tuple[Mark, Provenance]] = []

    def add(self, mark: Mark, provenance: Provenance) -> None:
        self._places.setdefault(provenance.field, []).append((provenance.span, mark))
        self.notes.append((mark, provenance))

    def add_source(self, provenance: Provenance) -> None:
        self._places.setdefault(provenance.file or provenance.source_field, []).insert(
            0, (provenance.source_span, SOURCE)
        )

    def whole(self, path: str) -> Mark | None:
        """The mark for a value that is shown in one piece, such as a number."""
        return next((mark for _, mark in self._places.get(path, ())), None)

    def pieces(self, path: str, text: str) -> Iterator[tuple[str, Mark | None]]:
        """Cuts a text into marked and unmarked pieces. A script could not: it would count an emoji twice."""
        done = 0
        places = [(span or (0, len(text)), mark) for span, mark in self._places.get(path, ())]
        for (start, end), mark in sorted(places, key=lambda place: place[0][0]):
            if done <= start < end <= len(text):
                yield from ((text[done:start], None), (text[start:end], mark))
                done = end
        yield text[done:], None


async def timeline_of(request: Request, site: Site, case: str) -> Timeline:
    """Reads a case's timeline, or refuses with 404."""
    if (timeline := await report_timeline.read(site.context, site.reader, case)) is None:
        raise refusal(request, 404, _NO_SUCH_CASE)
    return timeline


def _sent(request: Data) -> Data:
    """What is shown of a request: no headers and no query, where a step's file may have put a key."""
    if form_of(request) != "http":
        return {key: value for key, value in request.items() if key not in ("message_id", "date") and value}
    body: Json = request.get("multipart") or request.get("body")
    with suppress(exact_json.JsonError):
        body = exact_json.parse(body) if isinstance(body, str) else body
    return {"call": f"{request['method']} {request['path'].partition('?')[0]}"} | ({"body": body} if body else {})


class _Asked(NamedTuple):
    event: Event
    provenance: Provenance


def _asked(timeline: Timeline, wanted: str) -> _Asked | None:
    """Finds the value whose link has led here. "7-0" is the first one of event 7."""
    found = re.fullmatch(r"([1-9][0-9]{0,8})-([0-9]{1,3})", wanted)
    if not found or int(found[1]) > timeline.case.version:
        return None
    event = timeline.mask.case.at(int(found[1]))
    provenance = next(islice(timeline.tracker.of(event), int(found[2]), None), None)
    return _Asked(event, provenance) if provenance and provenance.source else None


def _correctable(timeline: Timeline, user: User, versions: range) -> set[int]:
    case = timeline.case
    if not user.may("decide") or case.erased or case.id.startswith(engine_events.RECORD):
        return set()
    targets = (target_of(case, n, timeline.processes[case.at(n).definition], timeline.newest) for n in versions)
    return {target.event.version for target in targets if target and target.allows(user)}


def _render(request: Request, timeline: Timeline, at: int, wanted: str) -> Response:
    case = timeline.mask.case
    window, current = timeline.window(at), case.current

    def link(event: Event) -> str:
        return ("" if event.version in window else event_url(case.id, event.version)) + f"#e{event.version}"

    entries = timeline.entries(window)
    marks = {entry.event.version: Marks() for entry in entries}
    for entry in entries:
        for number, provenance in enumerate(entry.provenances):
            id = f"{entry.event.version}-{number}"
            source = provenance.source
            href = f"{event_url(case.id, source.version, source=id)}#source" if source else f"#o{id}"
            marks[entry.event.version].add(Mark(f"o{id}", href), provenance)
    asked = _asked(timeline, wanted)
    if asked and asked.provenance.source and asked.provenance.source.version in window:
        marks[asked.provenance.source.version].add_source(asked.provenance)
    return page(
        request,
        "case.html",
        timeline=timeline,
        case=case,
        entries=entries,
        marks=marks,
        asked=asked,
        window=window,
        gist=gist_of(current, timeline.processes),
        overview=overview_of(current, timeline.processes, timeline.newest),
        current=current,
        correctable=_correctable(timeline, request.state.user, window),
        is_record=case.id.startswith(engine_events.RECORD),
        parked=PARKED,
        lanes=lanes,
        link=link,
        sent=_sent,
    )


@router.get("/cases/{case:path}")
async def show_case(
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
async def show_trace(
    request: Request, site: Here, user: Tracer, case: str, run: str | None = None, skip: Annotated[int, Query(ge=0)] = 0
) -> Response:
    timeline = await timeline_of(request, site, case)
    found = timeline.case
    records = await site.reader.read(read.runs, found.id)
    known = [*(record.id for record in records), *(event.run for event in found.events if event.run)]
    ids = [id for id in dict.fromkeys([*known, *(call.run for call in timeline.calls)]) if run in (None, id)]
    if run is not None and not ids:
        raise refusal(request, 404, Message("The case has no such run."))
    runs = await runs_of(replace(site.context, store=site.reader), found, found.id, ids[skip : skip + RUNS])
    return await asyncio.to_thread(
        page,
        request,
        "trace.html",
        case=found,
        runs=sorted(runs, key=lambda one: one["started"]),
        only=run,
        onward=skip + RUNS < len(ids) and "/trace?" + urlencode({"case": found.id, "skip": skip + RUNS}),
        moment=datetime.fromisoformat,
    )
