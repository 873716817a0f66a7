"""The four forms of a call, and the exact request that each makes. A value is escaped for the place where it lands."""

import codecs
import re
from abc import ABC, abstractmethod
from datetime import datetime
from email.utils import format_datetime, parseaddr
from urllib.parse import quote, unquote, urlencode

from vorgang.core import exact_json, reply_parts, template_filters
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event_types import FIELD_TYPES, EventType, is_email
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Connection, MailConnection, Settings
from vorgang.core.steps import Call
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import EmptyValue, Scope, render

_FILE = EventType(name="file", schema=FIELD_TYPES["file"])
_PRINTABLE = "".join(map(chr, range(32, 127)))
# Quotes and line ends too, so that a value is also safe in an attribute.
_XML_ESCAPES = {ord(sign): f"&#{ord(sign)};" for sign in "\"'\t\n\r"} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


class CallForm(ABC):
    """How the calls of one form become requests, and how such a request is told to a person."""

    marker: str  # the key that only this form's requests have

    @abstractmethod
    def build(self, call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data: ...

    @abstractmethod
    def summary(self, request: Data) -> str: ...

    def dated(self, request: Data, now: datetime, settings: Settings) -> Data:
        return request


class MailForm(CallForm):
    marker = "to"

    def build(self, call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data:
        assert isinstance(connection, MailConnection)
        recipients = _listed(render(call.fields["to"], scope))
        for address in recipients or [None]:
            if not isinstance(address, str) or not is_email(address):
                raise VorgangError(f"The recipient {shorten(exact_json.dumps(address), 80)} is not one e-mail address.")
        attachments = [file for file in _listed(render(call.fields.get("attachments"), scope)) if file is not None]
        if any(_FILE.errors(file) for file in attachments):
            raise VorgangError('"attachments" must be fields of the type file.')
        domain = parseaddr(connection.sender)[1].rpartition("@")[2]
        request = {
            "from": connection.sender,
            "to": list(dict.fromkeys(recipients)),
            "subject": _one_line(call.fields["subject"].text(scope)),
            "text": call.fields["text"].text(scope),
            "attachments": attachments,
            "message_id": f"<{key}@{domain.encode('idna').decode()}>",
        }
        if "link" in call.fields:  # only the words before it: the link itself is added when the mail leaves
            request["link"] = call.fields["link"].text(scope)
        return self.dated(request, now, scope[SETTINGS])

    def summary(self, request: Data) -> str:
        return f'mail "{request["subject"]}" to {", ".join(request["to"])}'

    def dated(self, request: Data, now: datetime, settings: Settings) -> Data:
        return {**request, "date": format_datetime(now.astimezone(settings.timezone))}


class HttpForm(CallForm):
    marker = "path"

    def build(self, call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data:
        fields = call.fields
        path = quote(fields["path"].text(scope, _segment), safe="/?&=%:@,;+!$'()*")
        if any(unquote(segment) in (".", "..") for segment in path.partition("?")[0].split("/")):
            raise VorgangError(f'The path "{shorten(path, 80)}" would lead to another place.')
        if query := _encoded(fields.get("query", {}), scope):
            path += ("&" if "?" in path else "?") + query
        headers = {
            name: quote(value.text(scope).strip(), safe=_PRINTABLE) for name, value in fields.get("headers", {}).items()
        }
        body = content_type = None
        given_type = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
        declared, encoding = reply_parts.charset_in(given_type), {}
        if "json" in fields:
            body, content_type = exact_json.dumps(render(fields["json"], scope)), "application/json"
        elif "form" in fields:
            body, content_type = _encoded(fields["form"], scope, declared), "application/x-www-form-urlencoded"
        elif "xml" in fields:
            body, charset = _xml(fields["xml"].text(scope, lambda value: value.translate(_XML_ESCAPES)), declared)
            content_type, encoding = f"application/xml; charset={charset}", {"charset": charset}
        if content_type and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = content_type
        request = {"method": fields["method"], "path": path, "headers": headers, "body": body, **encoding}
        if "multipart" in fields:
            pairs = _pairs(fields["multipart"], scope)
            request["multipart"] = [
                {"name": name, "value": template_filters.text(value) if _FILE.errors(value) else value}
                for name, value in pairs
            ]
        return request | ({"download": fields["download"].text(scope)} if "download" in fields else {})

    def summary(self, request: Data) -> str:
        return f"{request['method']} {request['path']}"


class PythonForm(CallForm):
    marker = "function"

    def build(self, call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data:
        return dict(render(call.fields, scope))

    def summary(self, request: Data) -> str:
        arguments = exact_json.dumps(request.get("arguments", {}), spaced=True)[1:-1]
        return f"{request[self.marker]}({shorten(arguments, 200)})"


class McpForm(PythonForm):
    marker = "tool"


FORMS = {"mail": MailForm(), "http": HttpForm(), "mcp": McpForm(), "python": PythonForm()}


def form_of(request: Data) -> str:
    """The name of a request's form. A stored request does not carry it, so it is inferred here, and only here."""
    return next(name for name, form in FORMS.items() if form.marker in request)


def build(call: Call, connection: Connection, scope: Scope, key: str, now: datetime) -> Data:
    """Renders a call into the request that is stored, approved and sent."""
    return FORMS[call.form].build(call, connection, scope, key, now)


def summary(request: Data) -> str:
    """The request in one line, for people."""
    return FORMS[form_of(request)].summary(request)


def dated(request: Data, now: datetime, settings: Settings) -> Data:
    """The request with `now` as its date of sending, if its form has one."""
    return FORMS[form_of(request)].dated(request, now, settings)


def same(one: Data, other: Data) -> bool:
    """Whether two requests are equal but for the date, which is no part of what was asked for or approved."""
    return one | {"date": None} == other | {"date": None}


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _listed(value: Json) -> list[Json]:
    return [leaf for entry in value for leaf in _listed(entry)] if isinstance(value, list) else [value]


def _segment(value: str) -> str:
    # An empty value would turn DELETE /orders/ID into DELETE /orders/.
    if not value:
        raise template_filters.Empty("an empty value cannot be part of a path")
    return quote(value, safe="")


def _pairs(fields: Json, scope: Scope) -> list[tuple[str, Json]]:
    """Returns each parameter's name with each of its values."""
    pairs = [(name, entry) for name, value in render(fields, scope).items() for entry in _listed(value)]
    if empty := next((name for name, value in pairs if value is None), None):  # leaving it out would widen a search
        raise EmptyValue(f'The parameter "{empty}" is empty. Give a fallback: | default("...")')
    return pairs


def _encoded(fields: Json, scope: Scope, charset: str | None = None) -> str:
    pairs = [(name, template_filters.text(value)) for name, value in _pairs(fields, scope)]
    try:
        return urlencode(pairs, quote_via=quote, encoding=_codec(charset or "utf-8"), errors="strict")
    except UnicodeEncodeError as error:
        raise VorgangError(f'The form has "{error.object[error.start]}", which {charset} cannot carry.') from None


def _codec(charset: str) -> str:
    """Returns the one name by which Python knows a charset."""
    try:
        "a".encode(charset)
    except (LookupError, UnicodeError):
        raise VorgangError(f'The charset "{charset}" of the request is not known.') from None
    return codecs.lookup(charset).name


def _xml(text: str, in_header: str | None) -> tuple[str, str]:
    """Returns a well-formed body and its charset. What that cannot carry is written as character references."""
    in_body = reply_parts.xml_charset(text)
    charset = in_header or in_body or "utf-8"
    if _codec(charset) != _codec(in_body or charset):
        raise VorgangError(f"The XML declares {in_body}, and the header Content-Type says {in_header}.")
    body = text.strip().encode(charset, "xmlcharrefreplace").decode(charset)
    try:
        reply_parts.root_of(body)
    except ValueError as error:
        raise VorgangError(f'"xml" cannot be sent: {error}.') from None
    return body, charset
