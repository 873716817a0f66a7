"""Cases: listing them, opening one, adding to it, and reading its events, files and trajectories."""

import re
from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

from fastapi import Header, HTTPException, Path, Query, Request, Response

from vorgang.admin import resume
from vorgang.core import audience
from vorgang.core.errors import shorten, storable
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data
from vorgang.core.roles import User
from vorgang.inbox import correct
from vorgang.intake import submit
from vorgang.ports import Transaction
from vorgang.reports import case_list, trace
from vorgang.stores import feed
from vorgang.web import files
from vorgang.web.amend import cancel_as
from vorgang.web.api import cloud_events
from vorgang.web.api.schemas import (
    CANCELLATION,
    CLOUD_EVENT,
    CORRECTION,
    NEW_CASE,
    NEW_EVENT,
    NOTE,
    Limit,
    answer,
    body_of,
    described,
    json_of,
    long_answer,
    onward,
    router_for,
)
from vorgang.web.case_list import Wanted, find
from vorgang.web.room import PIECE
from vorgang.web.sign_in import Admin, Decider, Reader, Submitter, Tracer
from vorgang.web.site import Here, Site

router = router_for("Cases")
Key = Annotated[
    str | None, Header(alias="Idempotency-Key", description="The same key and request give the same event, for ever.")
]


def _idempotency_key(user: User, given: str | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    if quoted := re.fullmatch(r'"(.*)"', given):  # as the IETF's draft has it; most clients send it bare
        given = re.sub(r'\\(["\\])', r"\1", quoted[1])
    if not re.fullmatch("[ -~]{1,255}", given):
        raise HTTPException(400, "An Idempotency-Key must have 1 to 255 printable ASCII characters.")
    return ("user" if user.created else "proxy", user.name, given)


def _last_version(tx: Transaction, case: str) -> int:
    [(version,)] = tx.all("SELECT coalesce(max(version), 0) FROM events WHERE case_id = ?", case)
    return int(version)


async def _known_version(site: Site, id: str) -> int:
    """Returns the case's version without loading its events, or refuses an unknown case."""
    if not (version := await site.reader.read(_last_version, storable(id))):
        raise HTTPException(404, f'There is no case "{shorten(id, 60)}".')
    return version


async def _sent(request: Request, user: User, key: str | None, shape: EventType) -> submit.Submission:
    """Reads an outside event from a request, in our own form or as a CloudEvent."""
    if shape is CLOUD_EVENT or cloud_events.is_one(request):
        one = await cloud_events.received(request)
        body = {"type": one["type"], "data": one.get("data") or {}, "case": one.get("subject"), "at": one.get("time")}
        once: tuple[str, ...] | None = ("cloud event", one["source"], one["id"])
    else:
        body, once = await body_of(request, shape), _idempotency_key(user, key)
    expected = body.get("expected_version")
    return submit.Submission(
        sender=user.name,
        type=body["type"],
        data=body.get("data", {}),
        case=body.get("case"),
        at=body.get("at"),
        expected=None if expected is None else int(expected),
        key=once,
    )


async def _append(site: Site, user: User, sent: submit.Submission) -> Response:
    event_type = submit.outside_type(await site.context.definitions.newest(), sent.type)
    if not audience.admits(event_type, user):
        raise HTTPException(403, f'Your roles do not allow you to submit "{event_type.name}".')
    if site.audience and sent.case and not await site.reader.read(_last_version, storable(sent.case)):
        if await site.whole.reader.read(_last_version, storable(sent.case)):
            raise HTTPException(409, "This case id is taken. Nothing was stored.")
        sent = replace(sent, expected=0)  # in case that another department takes it just now
    event, new = await submit.receive(site.context, sent)
    headers = {"Location": f"/api/cases/{quote(event.case, safe='')}/events"}
    return answer(event.as_json(), 201, headers if new else headers | {"Idempotent-Replayed": "true"})


@router.get("/api/cases", **described(200, json_of("Cases"), 404, 422))
async def list_cases(
    request: Request,
    site: Here,
    user: Reader,
    wanted: Wanted,
    after: Annotated[str | None, Query(description="A case's id.")] = None,
    limit: Limit = 100,
) -> Response:
    """The cases that fit all the filters: exact hits first, and then the newest."""
    if wanted.needs_index:
        await site.indexer.catch_up()
    ids = await find(request, site, wanted, after, limit + 1)
    batches = (ids[start : min(start + 100, limit)] for start in range(0, min(len(ids), limit), 100))

    async def more() -> list[Data] | None:
        if (batch := next(batches, None)) is None:
            return None
        return [line.as_json() for line in await case_list.lines(site.context, site.reader, batch)]

    return long_answer("cases", more, {"next": onward(request, ids[limit - 1]) if ids[limit:] else None})


@router.post("/api/cases", **described(201, json_of("Event"), 409, 410, takes=NEW_CASE))
async def open_case(request: Request, site: Here, user: Submitter, key: Key = None) -> Response:
    """Opens a case with an outside event."""
    return await _append(site, user, replace(await _sent(request, user, key, NEW_CASE), expected=0))


@router.post("/api/events", **described(201, json_of("Event"), 409, 410, 415, takes=CLOUD_EVENT))
async def receive_cloud_event(request: Request, site: Here, user: Submitter) -> Response:
    """Appends a CloudEvent to the case that is its `subject`, or to a new one. `source` and `id` tell a repeat."""
    return await _append(site, user, await _sent(request, user, None, CLOUD_EVENT))


@router.post("/api/cases/{id:path}/events", **described(201, json_of("Event"), 404, 409, 410, takes=NEW_EVENT))
async def add_event(request: Request, site: Here, user: Submitter, id: str, key: Key = None) -> Response:
    """Appends an outside event to a case."""
    await _known_version(site, id)
    return await _append(site, user, replace(await _sent(request, user, key, NEW_EVENT), case=storable(id)))


@router.get("/api/cases/{id:path}/events", **described(200, json_of("Events"), 404, 422))
async def list_events(
    request: Request,
    site: Here,
    user: Reader,
    id: str,
    after: Annotated[int, Query(ge=0, description="A version.")] = 0,
    limit: Limit = 100,
) -> Response:
    """The events of a case, oldest first."""
    version = await _known_version(site, id)
    last = min(after + limit, version)

    async def more() -> list[Data] | None:
        nonlocal after
        if after >= last:
            return None
        events = await site.reader.read(feed.case_page, storable(id), after, last, PIECE)
        after = events[-1].version
        return [event.as_json() for event in events]

    return long_answer("events", more, {"next": onward(request, last) if last < version else None})


@router.post("/api/cases/{id:path}/resumption", **described(201, json_of("Event"), 404, 409))
async def resume_case(site: Here, user: Admin, id: str) -> Response:
    """Gives a stalled case to the steps that never had its event."""
    await _known_version(site, id)
    return answer((await resume.resume(site.context, id, user.name)).as_json(), 201)


@router.post("/api/cases/{id:path}/corrections", **described(201, json_of("Event"), 404, takes=CORRECTION))
async def correct_event(request: Request, site: Here, user: Decider, id: str) -> Response:
    """Appends the right values for an earlier event. It takes the role of the step that wrote it, or an admin."""
    await _known_version(site, id)
    body = await body_of(request, CORRECTION)
    submit.refuse_described_files(body, "")
    said = correct.Correction(version=int(body.pop("version")), by=user.name, user=user, **body)
    return answer((await correct.correct(site.context, id, said)).as_json(), 201)


@router.post("/api/cases/{id:path}/notes", **described(201, json_of("Event"), 404, takes=NOTE))
async def add_note(request: Request, site: Here, user: Decider, id: str) -> Response:
    """Appends a note, which wakes nothing."""
    await _known_version(site, id)
    body = await body_of(request, NOTE)
    return answer((await correct.note(site.context, id, body["text"], user.name)).as_json(), 201)


@router.post("/api/cases/{id:path}/cancellation", **described(201, json_of("Event"), 404, takes=CANCELLATION))
async def cancel_case(request: Request, site: Here, user: Decider, id: str) -> Response:
    """Stops all work on a case. It takes the role of each of its open items."""
    await _known_version(site, id)
    body = await body_of(request, CANCELLATION)
    return answer((await cancel_as(site, user, id, body.get("why"))).as_json(), 201)


@router.get(
    "/api/files/{sha256}",
    **described(
        200, {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}, "*/*": {}}, 404, 422
    ),
)
async def get_file(
    request: Request, site: Here, user: Reader, sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """The bytes of an attachment."""
    return await files.download(request, site, user, sha256)


@router.get("/api/traces/{id:path}", **described(200, json_of("Trace"), 404, 422))
async def get_trace(site: Here, user: Tracer, id: str) -> Response:
    """The trajectories that belong to a run, event, case or correlation id."""
    return answer({"runs": await trace.trace(replace(site.context, store=site.slow_reader), id)})
