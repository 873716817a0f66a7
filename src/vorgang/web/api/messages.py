"""Reads and writes the API's JSON. FastAPI's own way would turn 1200.50 into a float."""

import asyncio
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlencode

from fastapi import HTTPException, Query, Request, Response

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json
from vorgang.intake.submit import MAX_DATA

Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries on one page.")]


def _parsed(raw: bytes, shape: EventType) -> Data:
    # The room is for files. As tiny values, the same bytes would take gigabytes once they are parsed.
    if sum(map(raw.count, b",[{")) > MAX_DATA:
        raise HTTPException(413, f"Apart from files, the data may have {MAX_DATA} bytes.")
    try:
        body = exact_json.parse(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"The body is not UTF-8, at byte {error.start + 1}.") from None
    except exact_json.JsonError as error:
        raise HTTPException(400, f"The body is not usable as JSON: {error}.") from None
    if not isinstance(body, dict):
        raise VorgangError("The body must be a JSON object.")
    if errors := shape.errors(body):
        raise VorgangError(*errors)
    return body


async def body_of(request: Request, shape: EventType) -> Data:
    return await asyncio.to_thread(_parsed, await request.body(), shape)


def answer(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(exact_json.dumps(value), status, headers, "application/json")


def onward(request: Request, after: object) -> str:
    """The address of the next page: the same path and filters."""
    path = request.scope["raw_path"].decode("latin-1")
    return f"{path}?{urlencode({**request.query_params, 'after': after})}"
