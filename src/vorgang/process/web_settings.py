"""Reads `web` in vorgang.yaml."""

import base64
import ipaddress
import re
from collections.abc import Sequence

from vorgang.core.errors import suggest
from vorgang.core.roles import BUILT_IN
from vorgang.core.settings import ProxySignIn, Webhook, WebSettings
from vorgang.formats.yaml import Node, Readers


def _secret(node: Node) -> str:
    # No message here may quote the value.
    if not node.variable:
        raise node.error('A secret must come from the environment or from .env. Write "${NAME}".')
    return node.header_value()


def _signing_secret(node: Node) -> str:
    encoded = _secret(node).removeprefix("whsec_").rstrip("=")
    encoded += "=" * (-len(encoded) % 4)
    try:
        if len(base64.b64decode(encoded, validate=True)) >= 24:
            return encoded
    except ValueError:
        pass
    raise node.error('The secret must be "whsec_" and at least 24 bytes in base64. Try: openssl rand -base64 32')


def _proxy_secret(node: Node) -> str:
    if len(secret := _secret(node)) < 32:
        raise node.error("The secret must have at least 32 characters. Try: openssl rand -hex 32")
    return secret


def _matching(node: Node, pattern: str, what: str) -> str:
    if not re.fullmatch(pattern, node.text(), re.ASCII):
        raise node.must_be(what)
    return node.text()


def _header(node: Node) -> str:
    return _matching(node, r"[\w-]+", "the name of a header")


def _host(node: Node) -> str:
    return _matching(node, r"[\w-]+(\.[\w-]+)*", "a name such as vorgang.example.org, with no scheme or port").lower()


def _network(node: Node) -> str:
    try:
        return str(ipaddress.ip_network(node.text()))
    except ValueError:
        raise node.must_be("an address such as 127.0.0.1, or a network such as 10.0.0.0/24") from None


def _webhook(name: str, node: Node) -> Webhook:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise node.error("A webhook's name is part of its address, so it may have only a to z, digits, - and _.")
    readers: Readers = {
        "secret": lambda node: tuple(map(_signing_secret, node.entries())),
        "types": Node.names,
        "tolerance": Node.duration,
    }
    given = node.read(readers, ("secret", "types"))
    return Webhook(secrets=given.pop("secret"), line=node.line, **given)


def _roles(node: Node, declared: Sequence[str]) -> tuple[str, ...]:
    # Any other name would count as a department's role, so a misspelt "viewer" could decide.
    known = [*BUILT_IN, *declared]
    for role in (role for role in node.names() if role not in known):
        raise node.error(f'There is no role "{role}".{suggest(role, known)} List your own under "roles".')
    return node.names()


def _sign_in(node: Node, declared: Sequence[str]) -> ProxySignIn:
    readers: Readers = {
        "secret": lambda node: tuple(map(_proxy_secret, node.entries())),
        "groups": lambda node: {group: _roles(roles, declared) for group, roles in node.pairs().items()},
        "user_header": _header,
        "groups_header": _header,
    }
    given = node.read(readers, ("secret", "groups"))
    return ProxySignIn(secrets=given.pop("secret"), **given)


def web(node: Node, roles: Sequence[str]) -> WebSettings:
    readers: Readers = {
        "hosts": lambda node: tuple(map(_host, node.entries())),
        "proxies": lambda node: tuple(map(_network, node.entries())),
        "forms_per_hour": Node.integer,
        "sign_in": lambda node: _sign_in(node, roles),
        "webhooks": lambda node: {name: _webhook(name, entry) for name, entry in node.pairs().items()},
    }
    return WebSettings(**node.read(readers))
