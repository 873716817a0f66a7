"""The JSON Schemas of what the API takes and gives. Requests are checked by the very ones that it publishes."""

from typing import Any

from fastapi import APIRouter, Response

from vorgang.core.event_types import EventType, nullable, record
from vorgang.core.exact_json import Data
from vorgang.inbox.queries import KINDS

_TEXT, _COUNT, _OBJECT = {"type": "string"}, {"type": "integer", "minimum": 0}, {"type": "object"}
_TIME = {"type": "string", "format": "date-time"}


def named(name: str) -> Data:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(entry: Data) -> Data:
    return {"type": "array", "items": entry}


def _text(description: str) -> Data:
    return {"type": ["string", "null"], "description": description}


def _given(**fields: Data) -> Data:
    """Of an answer. It is open, since a later release may add fields."""
    return {"type": "object", "properties": fields, "required": list(fields)}


_AT = _text("When it happened, such as 2026-03-24T09:30+01:00. Default: now.")
_EVENT = {"type": _TEXT, "data": _OBJECT}
_EXPECTED = nullable(_COUNT) | {"description": "The event is refused unless the case is at this version."}
_CASE = _text("An id that no case has yet. Default: one is made up.")
_HOOK = {**_EVENT, "case": _text("It is opened if it is new. Default: a new case."), "timestamp": _AT}
_DECISION: Data = {
    "decision": _TEXT | {"description": "One of the item's `choices`.", "examples": ["approve"]},
    "why": _text("The reason, for the record.") | {"maxLength": 10_000},
    "type": _text("For `write`: the event type, if there are several."),
    "data": nullable(_OBJECT) | {"description": "For `write` and `done`: the event's fields."},
    "result": {"description": "The target's answer, if it was lost."},
    "case": _text("For a mail: its case. Default: a new one."),
}

NEW_CASE = EventType(name="NewCase", schema=record({**_EVENT, "case": _CASE, "at": _AT}, ["type"]))
NEW_EVENT = EventType(name="NewEvent", schema=record({**_EVENT, "at": _AT, "expected_version": _EXPECTED}, ["type"]))
# Open, since senders add keys of their own.
WEBHOOK = EventType(name="Webhook", schema={"type": "object", "properties": _HOOK, "required": ["type"]})
DECISION = EventType(name="Decision", schema=record(_DECISION, ["decision"]))
UPLOAD = record(
    {"name": _TEXT, "content_base64": _TEXT | {"contentEncoding": "base64", "examples": ["SGFsbG8K"]}},
    ["name", "content_base64"],
)

_NEXT = _text("The address of the next page. Null on the last.")
ANSWERS = {
    "Event": _given(
        **dict.fromkeys(("case", "id", "type", "by", "correlation", "definition"), _TEXT),
        **dict.fromkeys(("cause", "run"), nullable(_TEXT)),
        version=_COUNT,
        time=_TIME,
        origin={"enum": ["outside", "person", "code", "model", "engine"]},
        data=_OBJECT,
        notes=_OBJECT,
    ),
    "Item": _given(
        **dict.fromkeys(("id", "case", "reason", "detail"), _TEXT),
        **dict.fromkeys(("step", "role", "look_up"), nullable(_TEXT)),
        **dict.fromkeys(("due", "locked_until"), nullable(_TIME)),
        **dict.fromkeys(("about", "calls", "degraded"), _list(_OBJECT)),
        **dict.fromkeys(("done", "open"), _list(_TEXT)),
        kind={"enum": list(KINDS)},
        time=_TIME,
        choices={"type": "object", "additionalProperties": _TEXT, "description": "What each decision does."},
        outdated={"type": "boolean"},
    ),
    "Events": _given(events=_list(named("Event")), next=_NEXT),
    "Feed": _given(events=_list(named("Event")), next=_TEXT | {"description": "Where later events will be."}),
    "Inbox": _given(items=_list(named("Item")), total=_COUNT, next=_NEXT),
    "Receipt": _given(case=_TEXT, version=_COUNT, id=_TEXT),
    "Trace": _given(runs=_list(_given(run=_TEXT, case=_TEXT, step=_TEXT, end=_TEXT, trail=_list(_OBJECT)))),
    "Health": _given(status={"const": "ok"}),
    "Problem": _given(type=_TEXT, title=_TEXT, status=_COUNT, detail=_TEXT, errors=_list(_TEXT)),
}
_REFUSALS = {
    400: "The body is not JSON that can be stored, or a header is malformed.",
    401: "The proof of who is asking is missing or wrong.",
    403: "The user's roles do not allow this.",
    404: "There is no such thing.",
    409: "Somebody else was first.",
    410: "The case has been erased, or the store does not know this place.",
    413: "The request is too large.",
    422: "The request is refused. `errors` has each cause.",
    503: "The store cannot be used just now.",
}


def json_of(name: str) -> Data:
    return {"application/json": {"schema": named(name)}}


def described(status: int, content: Data, *refusals: int, takes: EventType | None = None, open: bool = False) -> Data:
    """The arguments for a route."""
    problem = {"application/problem+json": {"schema": named("Problem")}}
    codes = {*refusals, 503, *(() if open else (401, 403)), *((400, 413, 422) if takes else ())}
    responses: dict[int, Any] = {code: {"description": _REFUSALS[code], "content": problem} for code in sorted(codes)}
    extra: Data = {"security": []} if open else {}
    if takes:
        extra["requestBody"] = {"required": True, "content": json_of(takes.name)}
    return {"status_code": status, "responses": {status: {"content": content}} | responses, "openapi_extra": extra}


def router_for(tag: str) -> APIRouter:
    """A function's name is its operation's id, which generated clients take for their method."""
    return APIRouter(tags=[tag], default_response_class=Response, generate_unique_id_function=lambda route: route.name)
