"""What the API takes and gives: its JSON Schemas, the bodies that they check, and the OpenAPI document."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError
from vorgang.core.event_types import EventType, is_file, nullable, record, relocated
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.steps import Process
from vorgang.inbox.correct import MAX_NOTE
from vorgang.intake.submit import MAX_DATA
from vorgang.web.room import pieces
from vorgang.web.site import Here

Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries on one page.")]
_TEXT, _COUNT, _OBJECT = {"type": "string"}, {"type": "integer", "minimum": 0}, {"type": "object"}
_TIME = {"type": "string", "format": "date-time"}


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
    """Parses the request's body, and refuses one that does not fit `shape`."""
    return await asyncio.to_thread(_parsed, await request.body(), shape)


def answer(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Answers with exact JSON. FastAPI's own way would turn 1200.50 into a float."""
    return Response(exact_json.dumps(value), status, headers, "application/json")


def long_answer(key: str, more: Callable[[], Awaitable[list[Data] | None]], rest: Data) -> Response:
    """Answers with `{key: [...], **rest}`, and never holds the whole list. `more` gives its next entries, or None.

    If the store fails on the way, the connection is cut, so no client takes a part for the whole.
    """

    async def encoded() -> bytes | None:
        entries = await more()
        return None if entries is None else ",".join(map(exact_json.dumps, entries)).encode()

    async def parts() -> AsyncIterator[bytes]:
        yield f'{{"{key}":['.encode()
        comma = b""
        while (entries := await encoded()) is not None:
            for piece in pieces(entries):
                yield comma + piece
                comma = b""
            comma = b"," if entries else comma
        yield f"],{exact_json.dumps(rest).removeprefix('{')}".encode()

    return StreamingResponse(parts(), media_type="application/json")


def onward(request: Request, after: object) -> str:
    """The address of the next page: the same path and filters."""
    path = request.scope["raw_path"].decode("latin-1")
    filters = [pair for pair in request.query_params.multi_items() if pair[0] != "after"]
    return f"{path}?{urlencode([*filters, ('after', after)])}"


def named(name: str) -> Data:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(entry: Data) -> Data:
    return {"type": "array", "items": entry}


def _text(description: str) -> Data:
    return {"type": ["string", "null"], "description": description}


def _open_object(**fields: Data) -> Data:
    """The schema of an answer. It allows other fields, since a later release may add some."""
    return {"type": "object", "properties": fields, "required": list(fields)}


_AT = _text("When it happened, such as 2026-03-24T09:30+01:00. Default: now.")
_EVENT = {"type": _TEXT, "data": _OBJECT}
_EXPECTED = nullable(_COUNT) | {"description": "The event is refused unless the case is at this version."}
_CASE = _text("An id that no case has yet. Default: one is made up.")
_HOOK = {**_EVENT, "case": _text("It is opened if it is new. Default: a new case."), "timestamp": _AT}
_DECISION: Data = {
    "decision": _TEXT | {"description": "One of the item's `choices`.", "examples": [Choice.APPROVE]},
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
CLOUD_EVENT_TYPE = "application/cloudevents+json"
_NAME = _TEXT | {"minLength": 1, "maxLength": 1000}
_CLOUD_EVENT: Data = {
    **{"specversion": {"const": "1.0"}, "id": _NAME, "source": _NAME, "type": _TEXT, "data": nullable(_OBJECT)},
    **{"subject": _HOOK["case"], "time": _AT, "datacontenttype": nullable(_TEXT)},
}
CLOUD_EVENT = EventType(
    name="CloudEvent",
    schema={"type": "object", "properties": _CLOUD_EVENT, "required": ["specversion", "id", "source", "type"]},
)
DATA = EventType(name="Data", schema=_OBJECT)
DECISION = EventType(name="Decision", schema=record(_DECISION, ["decision"]))
_CORRECTION: Data = {
    "version": {"type": "integer", "minimum": 1, "description": "Of the event that is wrong."},
    "data": nullable(_OBJECT) | {"description": "The right values. Other fields stay."},
    "type": _text("Another of the types that its step writes."),
    "why": _DECISION["why"],
    "again": {"type": "boolean", "description": "Whether the event goes to its listeners once more."},
}
CORRECTION = EventType(name="Correction", schema=record(_CORRECTION, ["version"]))
NOTE = EventType(name="Note", schema=record({"text": _TEXT | {"minLength": 1, "maxLength": MAX_NOTE}}, ["text"]))
CANCELLATION = EventType(name="Cancellation", schema=record({"why": _DECISION["why"]}, []))
_ASSIGNMENT: Data = {
    "to": _text("A user who may decide the item. Null gives it back."),
    "from": _text("Who must have it now, or null for nobody. Taking an item from a colleague needs this."),
}
ASSIGNMENT = EventType(name="Assignment", schema=record(_ASSIGNMENT, ["to"]))
UPLOAD = record(
    {"name": _TEXT, "content_base64": _TEXT | {"contentEncoding": "base64", "examples": ["SGFsbG8K"]}},
    ["name", "content_base64"],
)

_NEXT = _text("The address of the next page. Null on the last.")
ANSWERS = {
    "Event": _open_object(
        **dict.fromkeys(("case", "id", "type", "by", "correlation", "definition"), _TEXT),
        **dict.fromkeys(("cause", "run"), nullable(_TEXT)),
        version=_COUNT,
        time=_TIME,
        origin={"enum": ["outside", "person", "code", "model", "engine"]},
        data=_OBJECT,
        notes=_OBJECT,
    ),
    "Item": _open_object(
        **dict.fromkeys(("id", "case", "reason", "detail"), _TEXT),
        **dict.fromkeys(("step", "role", "assigned_to", "look_up"), nullable(_TEXT)),
        **dict.fromkeys(("due", "locked_until"), nullable(_TIME)),
        **dict.fromkeys(("about", "calls", "overtaken_by", "degraded", "corrections"), _list(_OBJECT)),
        **dict.fromkeys(("done", "open", "approved_by"), _list(_TEXT)),
        people=_COUNT | {"description": "How many different people must approve."},
        subject=nullable(_OBJECT) | {"description": "Which of several it is about: `type`, `number` and `of`."},
        kind={"enum": list(ItemKind)},
        time=_TIME,
        choices={"type": "object", "additionalProperties": _TEXT, "description": "What each decision does."},
        outdated={"type": "boolean"},
        blind={"type": "boolean", "description": "`write` is to give the choices without seeing the agent's."},
        answer=nullable(_OBJECT) | {"description": "A proposal's `type` and `data`, unless it is blind."},
    ),
    "Case": _open_object(
        **dict.fromkeys(("id", "type", "latest", "gist"), _TEXT),
        **dict.fromkeys(("name", "sender"), nullable(_TEXT)),
        **dict.fromkeys(("states", "waits_for"), _list(_TEXT)),
        opened=_TIME,
    ),
    "Cases": _open_object(cases=_list(named("Case")), next=_NEXT),
    "Events": _open_object(events=_list(named("Event")), next=_NEXT),
    "FedCloudEvent": _open_object(
        **dict.fromkeys(("specversion", "id", "source", "type", "subject"), _TEXT), time=_TIME, data=_OBJECT
    ),
    "Feed": _open_object(
        events=_list({"anyOf": [named("Event"), named("FedCloudEvent")]}),
        next=_TEXT | {"description": "Where later events will be."},
    ),
    "Inbox": _open_object(items=_list(named("Item")), total=_COUNT, next=_NEXT),
    "Receipt": _open_object(case=_TEXT, version=_COUNT, id=_TEXT),
    "Trace": _open_object(runs=_list(_open_object(run=_TEXT, case=_TEXT, step=_TEXT, end=_TEXT, trail=_list(_OBJECT)))),
    "Health": _open_object(status={"const": "ok"}),
    "Problem": _open_object(type=_TEXT, title=_TEXT, status=_COUNT, detail=_TEXT, errors=_list(_TEXT)),
}
_REFUSALS = {
    400: "The body is not JSON that can be stored, or a header is malformed.",
    401: "The proof of who is asking is missing or wrong.",
    403: "The user's roles do not allow this.",
    404: "There is no such thing.",
    409: "Somebody else was first.",
    410: "The case has been erased, or the store does not know this place.",
    408: "The request did not arrive in time.",
    413: "The request is too large.",
    415: "It is not one CloudEvent with JSON as its data.",
    422: "The request is refused. `errors` has each cause.",
    503: "The server is full, or the store cannot be used just now. `Retry-After` says when to try again.",
}


def json_of(name: str) -> Data:
    return {"application/json": {"schema": named(name)}}


def described(status: int, content: Data, *refusals: int, takes: EventType | None = None, open: bool = False) -> Data:
    """The keyword arguments that describe a route: its answer, its refusals, its body, and if it needs no user."""
    problem = {"application/problem+json": {"schema": named("Problem")}}
    codes = {*refusals, 422, 503, *(() if open else (401, 403)), *((400, 408, 413) if takes else ())}
    responses: dict[int, Any] = {code: {"description": _REFUSALS[code], "content": problem} for code in sorted(codes)}
    extra: Data = {"security": []} if open else {}
    if takes:
        extra["requestBody"] = {"required": True, "content": json_of(takes.name)}
    if takes is CLOUD_EVENT:
        extra["requestBody"]["content"] = {CLOUD_EVENT_TYPE: {"schema": named(takes.name)}}
    return {"status_code": status, "responses": {status: {"content": content}} | responses, "openapi_extra": extra}


def router_for(tag: str) -> APIRouter:
    """A router whose functions' names are the operation ids, which generated clients take for their methods."""
    return APIRouter(tags=[tag], default_response_class=Response, generate_unique_id_function=lambda route: route.name)


router = router_for("Description")


def _with_uploads(schema: Json) -> Json:
    if is_file(schema):
        told = {"description": schema["description"]} if "description" in schema else {}
        return told | ({"anyOf": [named("Upload"), {"type": "null"}]} if "null" in schema["type"] else named("Upload"))
    if isinstance(schema, dict):
        return {key: _with_uploads(entry) for key, entry in schema.items()}
    return [_with_uploads(entry) for entry in schema] if isinstance(schema, list) else schema


def _either(shape: EventType, event_types: list[EventType], *others: Data) -> dict[str, Data]:
    """Returns the body's schema, and one for each event type that it can carry.

    Each has a name and a title of its own, or generators could make no classes of them.
    """
    options: dict[str, Data] = {}
    for number, event_type in enumerate(event_types, 1):
        name = f"{shape.name}{number}" if event_types[1:] or others else shape.name  # then it is the body's own
        data = _with_uploads(relocated(event_type.schema, f"/components/schemas/{name}/properties/data"))
        fields = shape.schema["properties"] | {"type": {"const": event_type.name}, "data": data}
        required = [*dict.fromkeys([*shape.schema["required"], "type"]), *["data"] * bool(event_type.errors({}))]
        own = {"title": f"{shape.name} {event_type.name}", "properties": fields, "required": required}
        options[name] = shape.schema | own
    options |= {f"Other{shape.name}": other for other in others}
    return {shape.name: {"oneOf": list(map(named, options))} if options else shape.schema, **options}


def _decisions(process: Process) -> dict[str, Data]:
    """Returns a schema for each answer to a task, and a general one for all other decisions."""
    asked = ((step, process.types[name]) for step in process.steps.values() if step.by_person for name in step.writes)
    answers = {one.name: one.without(step.fills_for(one)) for step, one in asked}
    write = {"decision": {"const": Choice.WRITE}}
    is_typed = {"properties": write | {"type": {"enum": list(answers)}}, "required": ["type"]}
    other = record(_DECISION | {"decision": _DECISION["decision"] | {"enum": list(Choice)}}, ["decision"])
    written = replace(DECISION, schema=record(_DECISION | write, ["decision"]))
    return _either(written, list(answers.values()), other | ({"not": is_typed} if answers else {}))


@router.get("/openapi.json", include_in_schema=False)
async def get_description(request: Request, site: Here) -> Response:
    """The OpenAPI document, with the process's event types as they are now, so that a client knows them."""
    process = await site.context.definitions.newest()
    outside = [event_type for event_type in process.declared.values() if event_type.outside]
    hooked = [
        event_type
        for event_type in outside
        if any(event_type.name in hook.types for hook in site.settings.web.webhooks.values())
    ]
    schemas = ANSWERS | {shape.name: shape.schema for shape in (ASSIGNMENT, CORRECTION, NOTE, CANCELLATION)}
    schemas |= {"Upload": UPLOAD} | _decisions(process)
    for shape, event_types in ((NEW_CASE, outside), (NEW_EVENT, outside), (CLOUD_EVENT, outside), (WEBHOOK, hooked)):
        schemas |= _either(shape, event_types)
    bearer = {"type": "http", "scheme": "bearer", "description": "From: vorgang user add NAME --role ROLE"}
    components = {"schemas": schemas, "securitySchemes": {"token": bearer}}
    return answer(request.app.openapi() | {"components": components, "security": [{"token": []}]})
