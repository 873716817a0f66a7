"""What may be believed of the way that a request has come: its host name, and whom a proxy has signed in."""

import hmac
import ipaddress
import unicodedata
from contextlib import suppress

from fastapi import Request

from vorgang.core.errors import VorgangError
from vorgang.core.roles import User
from vorgang.core.settings import ProxySignIn
from vorgang.intake.identifiers import identifier

SECRET_HEADER = "Vorgang-Proxy-Secret"


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(text.strip("[]"))
    return None


def is_our_name(request: Request, hosts: tuple[str, ...]) -> bool:
    """Whether the Host header names this server.

    Any site can point a name of its own at 127.0.0.1, and would then reach the forms through a visitor's browser.
    """
    local = _address((request.scope.get("server") or [""])[0])
    if not hosts and not (local and local.is_loopback):
        return True
    host = request.headers.get("host", "").lower()
    name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).removesuffix(".")
    return name in hosts or f".{name}".endswith(".localhost") or _address(name) is not None


def _only(request: Request, header: str) -> str:
    """The header's value, or "" if there are several: one may be the visitor's own, which the proxy left in."""
    values = request.headers.getlist(header)
    given = values[0].encode("latin-1").decode(errors="surrogateescape") if len(values) == 1 else ""
    return unicodedata.normalize("NFC", given)


def signed_in(request: Request, proxy: ProxySignIn) -> User | None:
    """The user whom the proxy vouches for, if any. Somebody in none of the named groups has no role."""
    proof = request.headers.get(SECRET_HEADER, "").encode("latin-1")
    if not any(hmac.compare_digest(proof, secret.encode()) for secret in proxy.secrets):
        return None
    groups = [group.strip() for group in _only(request, proxy.groups_header).split(",")]
    roles = dict.fromkeys(role for group in groups for role in proxy.groups.get(group, ()))
    with suppress(VorgangError):
        return User(name=identifier(_only(request, proxy.user_header), "The name"), roles=tuple(roles))
    return None
