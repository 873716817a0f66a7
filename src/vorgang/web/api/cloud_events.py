"""CloudEvents 1.0 over HTTP: reading one that is sent, structured or binary, and writing an event as one."""

from urllib.parse import unquote

from fastapi import HTTPException, Request

from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.web.api.schemas import CLOUD_EVENT, CLOUD_EVENT_TYPE, DATA, body_of


def _media_type(declared: str) -> str:
    return declared.partition(";")[0].strip().lower()


def is_one(request: Request) -> bool:
    is_structured = _media_type(request.headers.get("content-type", "")).startswith("application/cloudevents")
    return is_structured or "ce-specversion" in request.headers


def _require_json(declared: str) -> None:
    if (name := _media_type(declared)) not in ("", "application/json") and not name.endswith("+json"):
        raise HTTPException(415, "A CloudEvent's data must be JSON.")


async def received(request: Request) -> Data:
    """Returns the attributes and the `data` of the CloudEvent in a request."""
    declared = request.headers.get("content-type", "")
    if _media_type(declared).startswith("application/cloudevents") or not is_one(request):
        if _media_type(declared) not in (CLOUD_EVENT_TYPE, "application/json"):
            raise HTTPException(415, f"Send one CloudEvent at a time, as {CLOUD_EVENT_TYPE} or with ce- headers.")
        event = await body_of(request, CLOUD_EVENT)
        _require_json("application/octet-stream" if "data_base64" in event else event.get("datacontenttype") or "")
        return event
    try:
        given = ((name, value.encode("latin-1").decode()) for name, value in request.headers.items())
        event = {name[3:]: unquote(value, errors="strict") for name, value in given if name.startswith("ce-")}
    except UnicodeError:
        raise HTTPException(400, "A ce- header must be percent-encoded UTF-8.") from None
    event.pop("data", None)
    if errors := CLOUD_EVENT.errors(event):
        raise VorgangError(*(f"ce-{error}" for error in errors))
    if not await request.body():
        return event
    _require_json(declared)
    return event | {"data": await body_of(request, DATA)}


def spelled(event: Event) -> Data:
    own = event.as_json()
    more = {"sequence": f"{event.version:010}", "correlationid": event.correlation, "causationid": event.cause}
    return {
        **{"specversion": "1.0", "id": event.id, "source": "/vorgang", "type": event.type, "subject": event.case},
        **{"time": own["time"], "datacontenttype": "application/json", "data": own["data"]},
        **{name: value for name, value in more.items() if value},
    }
