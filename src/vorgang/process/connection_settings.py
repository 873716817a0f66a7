"""Reads one entry under `connections` in vorgang.yaml."""

import re
from email.utils import parseaddr
from typing import Any

from vorgang.core.addresses import is_email
from vorgang.core.settings import Connection, FolderConnection, HttpConnection, PythonConnection, SmtpConnection
from vorgang.process.yamltree import Node, Readers


def _sender(node: Node) -> str:
    if not is_email(parseaddr(node.name())[1]):
        raise node.must_be('an address such as "Schadenteam <schaden@example.org>"')
    return node.name()


def _given(node: Node, readers: Readers, required: tuple[str, ...] = ()) -> dict[str, Any]:
    shared: Readers = {"type": Node.text, "timeout": Node.duration, "attempts": lambda node: node.integer(1, 100)}
    given = node.read({**shared, **readers}, required)
    return {"sender" if key == "from" else key: value for key, value in given.items()}


def _folder(node: Node) -> Connection:
    return FolderConnection(**_given(node, {"path": Node.text, "from": _sender}))


def _smtp(node: Node) -> Connection:
    readers: Readers = {
        "host": Node.text,
        "port": lambda node: node.integer(1, 65535),
        "tls": lambda node: node.choice("starttls", "tls", "none"),
        "ca_file": Node.text,
        "user": Node.text,
        "password": Node.text,
        "from": _sender,
    }
    given = _given(node, readers, ("host", "from"))
    given.setdefault("tls", "tls" if given.get("port") == 465 else "starttls")
    given.setdefault("port", {"starttls": 587, "tls": 465, "none": 25}[given["tls"]])
    if ("user" in given) != ("password" in given):
        raise node.error("A login needs both user and password.")
    if "user" in given and given["tls"] == "none" and given["host"] not in ("localhost", "127.0.0.1", "::1"):
        raise node.error('With "tls: none" the password would cross the network readable. Use starttls or tls.')
    return SmtpConnection(**given)


def header_name(node: Node, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _RESERVED_HEADERS:
        raise node.error(f'"{name}" cannot be set as a header.')
    return name


def _http(node: Node) -> Connection:
    readers: Readers = {
        "base_url": Node.url,
        "headers": lambda node: {header_name(v, name): v.header_value() for name, v in node.pairs().items()},
        "ca_file": Node.text,
        "key_header": lambda node: header_name(node, node.text()),
        "key_quoted": Node.boolean,
        "key_valid_for": Node.duration,
    }
    given = _given(node, readers, ("base_url",))
    if re.search("[?#]", given["base_url"]):
        raise node.pairs()["base_url"].error('"base_url" cannot have a query. Put it into the call.')
    nodes = node.pairs()["headers"].pairs() if "headers" in given else {}
    secret = [value.header_value() for name, value in nodes.items() if value.variable or _SECRET_HEADER.search(name)]
    # The token of "Bearer TOKEN" is secret on its own as well.
    return HttpConnection(**given, confidential=tuple(value.split()[-1] for value in secret))


def _python(node: Node) -> Connection:
    return PythonConnection(**_given(node, {"module": Node.text, "key_valid_for": Node.duration}, ("module",)))


_RESERVED_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "traceparent", "x-correlation-id")
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|pass|sign|cred", re.I)
_TYPES = {"folder": _folder, "smtp": _smtp, "http": _http, "python": _python}


def connection(node: Node) -> Connection:
    kind = node.pairs().get("type")
    if kind is None and not node.pairs().keys() <= {"path", "from"}:
        raise node.error(f'"{node.key}" needs a type: {", ".join(_TYPES)}.')
    return _TYPES[kind.choice(*_TYPES) if kind else "folder"](node)
