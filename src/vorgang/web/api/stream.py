"""The events of all cases: page by page, or live as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from vorgang.core import exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.roles import User
from vorgang.ports import StoreError
from vorgang.reports.feed import Feed, Place
from vorgang.web import sign_in
from vorgang.web.api import cloud_events
from vorgang.web.api.schemas import Limit, answer, described, json_of, onward, router_for
from vorgang.web.room import PIECE, hold, pieces
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site

router = router_for("Events")
POLL = 0.2  # seconds
QUIET = 15  # seconds; proxies close a connection that says nothing for long
PROXY_LIFE = 300  # seconds; only a new request makes the proxy ask again whether its user still has access
_STREAM = "text/event-stream"


@dataclass(frozen=True)
class _Wanted:
    """Which events a client asks for, and in which form."""

    types: frozenset[str]
    spelled: Callable[[Event], Data]


async def _messages(feed: Feed, place: Place, wanted: _Wanted) -> tuple[bytes, Place]:
    """Returns the next events as messages, and the place behind them."""
    events, place = await feed.after(place, 100, PIECE, wanted.types)
    return "".join(f"id: {at}\ndata: {exact_json.dumps(wanted.spelled(one))}\n\n" for at, one in events).encode(), place


async def _live(
    request: Request, site: Site, user: User, feed: Feed, place: Place, wanted: _Wanted
) -> AsyncIterator[bytes]:
    """Yields server-sent events, until the site closes or the user loses access."""
    yield f"id: {place}\n\n".encode()  # so that a client which is cut off before the first event misses nothing
    began = spoke = checked = time.monotonic()
    with suppress(StoreError):  # the client comes back, and is told
        while not site.closing and (user.created or time.monotonic() - began < PROXY_LIFE):
            messages, place = await _messages(feed, place, wanted)
            if messages or time.monotonic() - checked > 1:
                if (await sign_in.identify(site, request))[0] != user or await site.for_user(user) is not site:
                    return
                checked = time.monotonic()
            if messages or time.monotonic() - spoke > QUIET:
                for piece in pieces(messages or b":\n\n"):
                    yield piece
                spoke = time.monotonic()
            else:
                await asyncio.sleep(POLL - time.monotonic() % POLL)  # all streams wake together, and share one look


@router.get("/api/events", **described(200, json_of("Feed") | {_STREAM: {}}, 410, 422))
async def follow_events(
    request: Request,
    site: Here,
    user: Reader,
    after: Annotated[str | None, Query(description="0, or a place from `next` or from the stream's `id`.")] = None,
    last: Annotated[str | None, Header(alias="Last-Event-ID", description="Takes the place of `after`.")] = None,
    limit: Limit = 100,
    type: Annotated[list[str] | None, Query(description="Only events of these types.")] = None,
    format: Literal["vorgang", "cloudevents"] = "vorgang",
) -> Response:
    """The events of all cases. With `Accept: text/event-stream`, a live stream that begins now, or at `after`."""
    feed = site.keep(Feed, lambda: Feed(site.reader))
    declared = (await site.context.definitions.newest()).declared
    formerly = (old for name in type or () if name in declared for old in declared[name].formerly)
    spelled = cloud_events.spelled if format == "cloudevents" else Event.as_json
    given, wanted = last or after, _Wanted(frozenset(filter(None, (*(type or ()), *formerly))), spelled)
    place = await feed.find(given) if given else None
    if _STREAM in request.headers.get("accept", ""):
        await hold(request, site.rooms.streams)
        events = _live(request, site, user, feed, place or await feed.end(), wanted)
        return StreamingResponse(events, headers={"X-Accel-Buffering": "no"}, media_type=_STREAM)
    found, place = await feed.after(place or Place(), limit, types=wanted.types)
    return answer({"events": [spelled(event) for _, event in found], "next": onward(request, place)})
