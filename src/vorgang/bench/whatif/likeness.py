"""When two steps, events or requests count as the same, although no two runs share an id."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from vorgang.connections import reply_tokens
from vorgang.connections.calls import form_of
from vorgang.core import engine_events
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.steps import Step

# An action's keys derive from its trigger's random id, so they are new in each replay.
KEY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-5[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_PLACES = ("file", "line", "lines")
_ROUTING = ("formerly", "listens", "joins", "when", "outcomes", "only_after", "role", "supervision")
_PASSING = ("action", "item", "detail", "due", "next", "send_by", "over_by", "key_until", "retry_at", "version")


def rekeyed(value: Json, keys: Mapping[str, str] | None = None) -> Json:
    """Returns the value with each action's key translated by `keys`, or blanked if there are none."""
    if isinstance(value, str):
        return KEY.sub(lambda key: "KEY" if keys is None else keys.get(key[0], key[0]), value)
    if isinstance(value, dict):
        return {name: rekeyed(entry, keys) for name, entry in value.items()}
    return [rekeyed(entry, keys) for entry in value] if isinstance(value, list) else value


def _shape(value: object, without: tuple[str, ...] = ()) -> object:
    if is_dataclass(value):
        kept = [field.name for field in fields(value) if field.compare and field.name not in (*_PLACES, *without)]
        return type(value), {name: _shape(getattr(value, name)) for name in kept}
    if isinstance(value, Mapping):
        return {key: _shape(entry) for key, entry in value.items()}
    return [_shape(entry) for entry in value] if isinstance(value, list | tuple) else value


def work_of(step: Step) -> object:
    """Returns what a step does once it runs, for comparing: without when it runs, or how its file is laid out."""
    return _shape(step, _ROUTING if step.uses_model else (*_ROUTING, "body"))


def call_of(via: str, request: Data) -> Data:
    """Returns a request for comparing: with its connection, and without what is new at each sending."""
    stamps = ("date", "message_id", *reply_tokens.STAMPS) if request and form_of(request) == "mail" else ()
    return {"via": via, **rekeyed({key: value for key, value in request.items() if key not in stamps})}


def content_of(event: Event) -> Data:
    """Returns an event's data for comparing: without the engine's own ids, times and wording."""
    if not event.type.startswith(engine_events.PREFIX):
        return dict(rekeyed(event.data))
    data = {key: value for key, value in event.data.items() if key not in _PASSING}
    if event.type == engine_events.CASE_OPENED:
        del data["case"]
    if "calls" in data:
        data["calls"] = [call_of(call["via"], call["request"]) for call in data["calls"]]
    return dict(rekeyed(data))
