"""Cases: opening one, adding to it, and reading its events, files and trajectories."""

import re
from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

from fastapi import Header, HTTPException, Path, Query, Request, Response

from vorgang.core.case import Case
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.roles import User
from vorgang.intake import submit
from vorgang.reports import trace
from vorgang.web import files
from vorgang.web.api.schemas import NEW_CASE, NEW_EVENT, Limit, answer, body_of, described, json_of, onward, router_for
from vorgang.web.sign_in import Reader, Submitter, Tracer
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


async def _case(site: Site, id: str) -> Case:
    [case] = await site.reader.load([storable(id)])
    if not case.events:
        raise HTTPException(404, f'There is no case "{shorten(id, 60)}".')
    return case


async def _append(
    site: Site, user: User, key: str | None, body: Data, case: str | None, version: int | None
) -> Response:
    sent = submit.Submission(
        sender=user.name,
        type=body["type"],
        data=body.get("data", {}),
        case=case,
        at=body.get("at"),
        expected=version,
        key=_idempotency_key(user, key),
    )
    event, new = await submit.receive(site.context, sent)
    headers = {"Location": f"/api/cases/{quote(event.case, safe='')}/events"}
    return answer(event.as_json(), 201, headers if new else headers | {"Idempotent-Replayed": "true"})


@router.post("/api/cases", **described(201, json_of("Event"), 409, 410, takes=NEW_CASE))
async def open_case(request: Request, site: Here, user: Submitter, key: Key = None) -> Response:
    """Opens a case with an outside event."""
    body = await body_of(request, NEW_CASE)
    return await _append(site, user, key, body, body.get("case"), 0)


@router.post("/api/cases/{id:path}/events", **described(201, json_of("Event"), 404, 409, 410, takes=NEW_EVENT))
async def add_event(request: Request, site: Here, user: Submitter, id: str, key: Key = None) -> Response:
    """Appends an outside event to a case."""
    case = await _case(site, id)
    body = await body_of(request, NEW_EVENT)
    expected = body.get("expected_version")
    return await _append(site, user, key, body, case.id, None if expected is None else int(expected))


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
    later = (await _case(site, id)).events[after:]
    more = onward(request, after + limit) if len(later) > limit else None
    return answer({"events": [event.as_json() for event in later[:limit]], "next": more})


@router.get("/api/files/{sha256}", **described(200, {"*/*": {}}, 404, 422))
async def get_file(
    request: Request, site: Here, user: Reader, sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> Response:
    """The bytes of an attachment."""
    return await files.download(request, site, user, sha256)


@router.get("/api/traces/{id:path}", **described(200, json_of("Trace"), 404, 422))
async def get_trace(site: Here, user: Tracer, id: str) -> Response:
    """The trajectories that belong to a run, event, case or correlation id."""
    return answer({"runs": await trace.trace(replace(site.context, store=site.slow_reader), id)})
