"""Reads the keys of a connection in vorgang.yaml: a table of keys and a function for each type."""

import re
from base64 import b64encode
from datetime import date
from email.utils import parseaddr
from typing import Any

from vorgang.core.event_types import is_email
from vorgang.core.i18n import worded
from vorgang.core.redaction import looks_generated
from vorgang.core.settings import (
    INBOX,
    FolderConnection,
    HttpConnection,
    ImapConnection,
    McpConnection,
    PythonConnection,
    SmtpConnection,
)
from vorgang.formats import login_keys
from vorgang.formats.yaml import Node, Readers

_RESERVED_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "traceparent", "x-correlation-id")
_SECRET_NAME = re.compile(
    "auth(?!ors?$)|key|token|secret|cookie|session|pass(?!enger|agier)|pwd|kennwort|(?<!de)(?<!as)sign|cred(?!it)", re.I
)
# A name that ends like this says who, where or which. Replies repeat such values as a matter of course.
_PLAIN_NAME = re.compile(
    "(tenant|mandant|customer|kunde|org|organi[sz]ation|user|name|region|version|language|locale|agent|type"
    "|host|home|dir|path|file)([-_]?(id|nr|number))?$",
    re.I,
)


def _sender(node: Node) -> str:
    if not is_email(parseaddr(node.name())[1]):
        raise node.must_be(worded('an address such as "Schadenteam <schaden@example.org>"'))
    return node.name()


_SENDING: Readers = {"from": _sender, "plus_address": Node.boolean}
_SERVER: Readers = {
    "host": Node.text,
    "port": lambda node: node.integer(1, 65535),
    "tls": lambda node: node.choice("starttls", "tls", "none"),
    "ca_file": Node.text,
    "user": Node.text,
    "password": Node.text,
    "oauth": login_keys.OAUTH,
}
_READABLE: Readers = {"key_valid_for": Node.duration, "bench_reads": Node.boolean}


_SHARED: Readers = {
    "type": Node.text,
    "timeout": Node.duration,
    "attempts": lambda node: node.integer(1, 100),
    "concurrency": lambda node: node.integer(1, 1000),
}
FOLDER: Readers = {**_SHARED, "path": Node.text, "poll": Node.duration, **_SENDING}
SMTP: Readers = {**_SHARED, **_SERVER, **_SENDING}
PYTHON: Readers = {**_SHARED, **_READABLE, "module": Node.text}


def _given(node: Node, readers: Readers, required: tuple[str, ...] = ()) -> dict[str, Any]:
    """Reads a connection's keys, by the names of the settings' fields."""
    given = node.read(readers, required)
    return {"sender" if key == "from" else key: value for key, value in given.items()}


def _login_secrets(given: dict[str, Any]) -> tuple[str, ...]:
    """Returns the secrets among a connection's own keys."""
    own = [given[key] for key in ("password", "token", "client_key_password") if key in given]
    return (*own, *(given["oauth"].secrets if "oauth" in given else ()), *login_keys.proxy_secrets(given.get("proxy")))


def folder(node: Node) -> FolderConnection:
    given = _given(node, FOLDER)
    return FolderConnection(**given, inbox=given.get("path", INBOX))


def _refuse_readable_login(node: Node, given: dict[str, Any]) -> None:
    if "user" in given and given["tls"] == "none" and given["host"] not in login_keys.LOOPBACK_HOSTS:
        raise node.error(worded('With "tls: none" the password would cross the network readable. Use starttls or tls.'))


def _day(node: Node) -> date:
    try:
        return date.fromisoformat(node.text())
    except ValueError:
        raise node.must_be(worded("a date such as 2026-03-24")) from None


IMAP: Readers = {
    **_SHARED,
    **_SERVER,
    "token": Node.text,
    "token_file": Node.text,
    "mailbox": Node.text,
    "since": _day,
    "poll": Node.duration,
}


def imap(node: Node) -> ImapConnection:
    given = _given(node, IMAP, ("host", "user"))
    given.setdefault("tls", "starttls" if given.get("port") == 143 else "tls")
    given.setdefault("port", 993 if given["tls"] == "tls" else 143)
    if len(given.keys() & {"password", "token", "token_file", "oauth"}) != 1:
        raise node.error(worded("The login needs exactly one of password, token, token_file and oauth."))
    _refuse_readable_login(node, given)
    return ImapConnection(**given, secrets=_login_secrets(given))


def smtp(node: Node) -> SmtpConnection:
    given = _given(node, SMTP, ("host", "from"))
    given.setdefault("tls", "tls" if given.get("port") == 465 else "starttls")
    given.setdefault("port", {"starttls": 587, "tls": 465, "none": 25}[given["tls"]])
    if "oauth" in given and ("password" in given or "user" not in given):
        raise node.error(worded('A login by "oauth" needs the mailbox as "user", and no password.'))
    if "oauth" not in given and ("user" in given) != ("password" in given):
        raise node.error(worded("A login needs both user and password."))
    _refuse_readable_login(node, given)
    if "password" not in given:
        return SmtpConnection(**given, secrets=_login_secrets(given))
    # A server that quotes a refused login does so as it was sent: in base64, alone or after the user's name.
    sent = (given["password"], f"\0{given['user']}\0{given['password']}")
    return SmtpConnection(**given, secrets=(given["password"], *(b64encode(one.encode()).decode() for one in sent)))


def header_name(node: Node, name: str) -> str:
    """Returns the name if a file may set this HTTP header, and raises otherwise."""
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _RESERVED_HEADERS:
        raise node.error(worded('"{}" cannot be set as a header.', name))
    return name


def _headers(node: Node) -> dict[str, str]:
    return {header_name(value, name): value.header_value() for name, value in node.pairs().items()}


def _is_credential(name: str, value: Node) -> bool:
    """Returns whether a header or `env` value is a credential: by its name, or else by how it is kept and looks."""
    if _PLAIN_NAME.search(name):
        return False
    return bool(_SECRET_NAME.search(name) or (value.variable and looks_generated(value.text().split()[-1])))


def _secrets(node: Node) -> tuple[str, ...]:
    """Returns the credentials under `headers` and `env`: the token of "Bearer TOKEN", and the values of cookies."""
    entries = [pair for key in ("headers", "env") if key in node.pairs() for pair in node.pairs()[key].pairs().items()]
    secrets = []
    for text in (value.text() for name, value in entries if _is_credential(name, value)):
        secrets += [text.strip() if ";" in text else text.split()[-1]]
        secrets += filter(looks_generated, re.findall(r'="?([^\s;,"]+)', text))
    return tuple(secrets)


_WEB: Readers = {
    "headers": _headers,
    "ca_file": Node.text,
    "oauth": login_keys.OAUTH,
    "client_cert": Node.text,
    "client_key": Node.text,
    "client_key_password": Node.text,
    "proxy": login_keys.proxy,
}


def _web_given(node: Node, readers: Readers, required: tuple[str, ...] = ()) -> dict[str, Any]:
    """Reads the keys of a connection that may be reached over HTTP, and adds its secrets."""
    given = _given(node, readers, required)
    if "oauth" in given and "authorization" in map(str.lower, given.get("headers", ())):
        raise node.pairs()["headers"].error(worded('"oauth" sets the header Authorization. Take one of the two out.'))
    for key in ("client_key", "client_key_password"):
        if key in given and "client_cert" not in given:
            raise node.pairs()[key].error(worded('"{}" needs "client_cert".', key))
    return given | {"secrets": _secrets(node) + _login_secrets(given)}


HTTP: Readers = {
    **_SHARED,
    **_READABLE,
    "base_url": Node.url,
    **_WEB,
    "key_header": lambda node: header_name(node, node.text()),
    "key_quoted": Node.boolean,
}


def http(node: Node) -> HttpConnection:
    given = _web_given(node, HTTP, ("base_url",))
    if re.search("[?#]", given["base_url"]):
        raise node.pairs()["base_url"].error(worded('"base_url" cannot have a query. Put it into the call.'))
    return HttpConnection(**given)


def python(node: Node) -> PythonConnection:
    return PythonConnection(**_given(node, PYTHON, ("module",)))


_ANY_MCP: Readers = {**_SHARED, **_READABLE, "read_only": Node.names, "without_approval": Node.names}
_BY_URL: Readers = {"url": lambda node: node.url() and node.text(), **_WEB}
_BY_COMMAND: Readers = {
    "command": lambda node: tuple(entry.text() for entry in node.entries()),
    "env": lambda node: {name: value.text() for name, value in node.pairs().items()},
}
MCP: Readers = {**_ANY_MCP, **_BY_URL, **_BY_COMMAND}


def mcp(node: Node) -> McpConnection:
    if "url" in node.pairs():
        own = _BY_URL
    elif "command" in node.pairs() and node.pairs()["command"].entries():
        own = _BY_COMMAND
    else:
        raise node.error(worded('"{}" needs either a "command" that starts the server, or its "url".', node.key))
    return McpConnection(**_web_given(node, {**_ANY_MCP, **own}))
