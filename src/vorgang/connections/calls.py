"""Turns a call into the exact request. Each value is escaped for the place where it lands."""

import re
from datetime import datetime
from email.utils import format_datetime, parseaddr
from urllib.parse import quote, unquote, urlencode

from vorgang.core import exact_json, template_filters
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event_types import FIELD_TYPES, EventType, is_email
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Connection, MailConnection, Settings
from vorgang.core.steps import Call
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import EmptyValue, Scope, render

_FILE = EventType(name="file", schema=FIELD_TYPES["file"])


def build(call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data:
    if isinstance(connection, MailConnection):
        return dated(_mail(call, connection, scope, key), now, scope[SETTINGS])
    return _http(call, scope) if call.form == "http" else dict(render(call.fields, scope))


def form_of(request: Data) -> str:
    return next(
        form
        for form, key in (("mail", "to"), ("http", "path"), ("mcp", "tool"), ("python", "function"))
        if key in request
    )


def dated(request: Data, now: datetime, settings: Settings) -> Data:
    """A mail's date says when it was sent. It is no part of what was asked for or approved."""
    return {**request, "date": format_datetime(now.astimezone(settings.timezone))} if "to" in request else request


def same(one: Data, other: Data) -> bool:
    return one | {"date": None} == other | {"date": None}


def summary(request: Data) -> str:
    if "to" in request:
        return f'mail "{request["subject"]}" to {", ".join(request["to"])}'
    named = shorten(exact_json.dumps(request.get("arguments", {}), spaced=True)[1:-1], 200)
    return (
        f"{request['method']} {request['path']}"
        if "method" in request
        else f"{request.get('tool') or request['function']}({named})"
    )


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _listed(value: Json) -> list[Json]:
    return [leaf for entry in value for leaf in _listed(entry)] if isinstance(value, list) else [value]


def _mail(call: Call, connection: MailConnection, scope: Scope, key: str) -> Data:
    recipients = _listed(render(call.fields["to"], scope))
    for address in recipients or [None]:
        if not isinstance(address, str) or not is_email(address):
            raise VorgangError(f"The recipient {shorten(exact_json.dumps(address), 80)} is not one e-mail address.")
    attachments = [file for file in _listed(render(call.fields.get("attachments"), scope)) if file is not None]
    if any(_FILE.errors(file) for file in attachments):
        raise VorgangError('"attachments" must be fields of the type file.')
    domain = parseaddr(connection.sender)[1].rpartition("@")[2]
    return {
        "from": connection.sender,
        "to": list(dict.fromkeys(recipients)),
        "subject": one_line(call.fields["subject"].text(scope)),
        "text": call.fields["text"].text(scope),
        "attachments": attachments,
        "message_id": f"<{key}@{domain.encode('idna').decode()}>",
    }


def _segment(value: str) -> str:
    # An empty value would turn DELETE /orders/ID into DELETE /orders/.
    if not value:
        raise template_filters.Empty("an empty value cannot be part of a path")
    return quote(value, safe="")


def _encoded(fields: Json, scope: Scope) -> str:
    pairs = [(name, entry) for name, value in render(fields, scope).items() for entry in _listed(value)]
    if empty := next((name for name, value in pairs if value is None), None):  # leaving it out would widen a search
        raise EmptyValue(f'The parameter "{empty}" is empty. Give a fallback: | default("...")')
    return urlencode([(name, template_filters.text(value)) for name, value in pairs], quote_via=quote)


def _http(call: Call, scope: Scope) -> Data:
    fields = call.fields
    path = quote(fields["path"].text(scope, _segment), safe="/?&=%:@,;+!$'()*")
    if any(unquote(segment) in (".", "..") for segment in path.partition("?")[0].split("/")):
        raise VorgangError(f'The path "{shorten(path, 80)}" would lead to another place.')
    if query := _encoded(fields.get("query", {}), scope):
        path += ("&" if "?" in path else "?") + query
    printable = "".join(map(chr, range(32, 127)))
    headers = {
        name: quote(value.text(scope).strip(), safe=printable) for name, value in fields.get("headers", {}).items()
    }
    body, kind = None, None
    if "json" in fields:
        body, kind = exact_json.dumps(render(fields["json"], scope)), "application/json"
    elif "form" in fields:
        body, kind = _encoded(fields["form"], scope), "application/x-www-form-urlencoded"
    if kind and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = kind
    return {"method": fields["method"], "path": path, "headers": headers, "body": body}
