"""Stands before every route: who is asking, from where, with how much; and what a browser may do with the answer.

How often one address may send a form.
"""

import ipaddress
import logging
from collections import OrderedDict
from datetime import datetime
from functools import lru_cache
from math import ceil
from typing import Any

from fastapi import HTTPException, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from vorgang.ports import StoreError
from vorgang.web import proxies, sign_in
from vorgang.web.problems import for_a_person, problem, refused
from vorgang.web.site import Site
from vorgang.web.translator import translator

MAX_BODY = 70_000_000  # bytes; the largest attachment fits, as base64 too
# These are read before anybody is known.
_SMALLER = {"/sign-in": 100_000, "/api/webhooks/": 10_000_000}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def _too_large(most: int) -> HTTPException:
    return HTTPException(413, f"This request may have {most / 10**6:g} MB.")


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site
        self._behind = lru_cache(1)(self._believing)

    def _believing(self, networks: tuple[str, ...]) -> Any:
        guarded: Any = self._guarded  # uvicorn has types of its own for the same things
        return ProxyHeadersMiddleware(guarded, list(networks))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._behind(self._site.settings.web.proxies)(scope, receive, send)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path, received, started = Request(scope), scope["path"], 0, False
        most = next((size for start, size in _SMALLER.items() if path.startswith(start)), MAX_BODY)

        async def counted() -> Message:
            nonlocal received
            announced = request.headers.get("content-length", "")
            if announced.isdecimal() and int(announced) > most:
                raise _too_large(most)
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise _too_large(most)
            return message

        async def marked(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                headers.setdefault("Cache-Control", "no-cache" if path.startswith("/static/") else "no-store")
            await send(message)

        try:
            await (await self._refusal(request) or self._app)(scope, counted, marked)
        except ClientDisconnect:
            return
        except Exception as error:
            if isinstance(error, StoreError) and not started:
                await (await refused(request, error))(scope, receive, marked)
                return
            logging.getLogger("vorgang").exception("A request has failed.", extra={"facts": {}})
            if not started:
                await problem(request, 500, ["The server's log says what went wrong."])(scope, receive, marked)

    async def _refusal(self, request: Request) -> Response | None:
        path, t = request.scope["path"], translator(request)
        if path != "/healthz" and not proxies.is_our_name(request, self._site.settings.web.hosts):
            return problem(
                request, 421, ['This server does not know this name. Add it to "web: hosts" in vorgang.yaml.']
            )
        if sign_in.is_open(path):
            return None
        user, by_itself = await sign_in.identify(self._site, request)
        if user is None:
            if for_a_person(request):
                return sign_in.form(request, 401)
            cause = 'Send a valid token as "Authorization: Bearer TOKEN".'
            return problem(request, 401, [cause], {"WWW-Authenticate": "Bearer"})
        if not user.roles:
            said = t("None of your groups has a role here.")
            return problem(request, 403, [said])
        request.state.user = user
        if by_itself and request.method not in ("GET", "HEAD") and not sign_in.from_our_page(request):
            return problem(request, 403, [t.say(sign_in.FOREIGN)])
        return None


HOUR = 3600
MAX_ADDRESSES = 50_000  # some 10 MB. Past that, the one that has been quiet longest starts afresh


def sender(host: str) -> str:
    """One household has a whole IPv6 network to pick addresses from."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host[:64]
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or int(address) >> 64)


class Allowances:
    """An hour's allowance can be used at once, and comes back evenly."""

    def __init__(self) -> None:
        self._whole_again: OrderedDict[str, float] = OrderedDict()

    def wait(self, host: str, per_hour: int, now: datetime) -> int:
        """Takes one from the allowance and gives 0, or gives the seconds until there is one again."""
        key, moment = sender(host), now.timestamp()
        owed = min(max(self._whole_again.pop(key, 0) - moment, 0), HOUR)
        wait = max(ceil(round(owed + HOUR / per_hour - HOUR, 3)), 0)
        self._whole_again[key] = moment + owed + (0 if wait else HOUR / per_hour)
        if len(self._whole_again) > MAX_ADDRESSES:
            self._whole_again.popitem(last=False)
        return wait
