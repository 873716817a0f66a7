"""Stands before every route: who is asking, from where, with how much; and what a browser may do with the answer."""

import logging
from contextlib import AsyncExitStack
from functools import lru_cache
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from vorgang.ports import StoreError
from vorgang.web import proxies, sign_in
from vorgang.web.bodies import Body
from vorgang.web.problems import answer_error, for_a_person, problem
from vorgang.web.site import Site
from vorgang.web.translator import translator

MAX_BODY = 70_000_000  # bytes; the largest attachment fits, as base64 too
# Smaller limits, for bodies that are read before anybody is known.
_MAX_BODY_BELOW = {"/sign-in": 100_000, "/forms/.understood": 10_000, "/api/webhooks/": 10_000_000}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Middleware that refuses strangers and oversized bodies, and adds the security headers to every answer."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site
        self._behind = lru_cache(1)(self._behind_proxies)

    def _behind_proxies(self, networks: tuple[str, ...]) -> Any:
        guarded: Any = self._guarded  # uvicorn has types of its own for the same things
        return ProxyHeadersMiddleware(guarded, list(networks))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._behind(self._site.settings.web.proxies)(scope, receive, send)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path = scope["path"]
        started = False
        max_bytes = next((size for start, size in _MAX_BODY_BELOW.items() if path.startswith(start)), MAX_BODY)
        # A live stream reads only to learn that its client has left, and must hold no room for a body meanwhile.
        body = receive if request.method == "GET" else Body(request, max_bytes, self._site.rooms).receive

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                headers.setdefault("Cache-Control", "no-cache" if path.startswith("/static/") else "no-store")
            await send(message)

        try:
            async with AsyncExitStack() as request.state.held:
                await (await self._refusal(request) or self._app)(scope, body, send_with_headers)
        except ClientDisconnect:
            return
        except Exception as error:
            if isinstance(error, StoreError) and not started:
                await (await answer_error(request, error))(scope, receive, send_with_headers)
                return
            logging.getLogger("vorgang").exception("A request has failed.", extra={"facts": {}})
            if not started:
                await problem(request, 500, ["The server's log says what went wrong."])(
                    scope, receive, send_with_headers
                )

    async def _refusal(self, request: Request) -> Response | None:
        """The answer that refuses this request, or None after noting its user in `request.state`."""
        path = request.scope["path"]
        t = translator(request)
        if path not in sign_in.PROBES and not proxies.is_our_name(request, self._site.settings.web.hosts):
            return problem(
                request, 421, ['This server does not know this name. Add it to "web: hosts" in vorgang.yaml.']
            )
        if sign_in.is_open(path):
            return None
        user, by_itself = await sign_in.identify(self._site, request)
        if user is None:
            if for_a_person(request):
                return sign_in.sign_in_page(request, 401)
            cause = 'Send a valid token as "Authorization: Bearer TOKEN".'
            return problem(request, 401, [cause], {"WWW-Authenticate": "Bearer"})
        if not user.roles:
            return problem(request, 403, [t("None of your groups has a role here.")])
        request.state.user = user
        if by_itself and request.method not in ("GET", "HEAD") and not sign_in.from_our_page(request):
            return problem(request, 403, [t.say(sign_in.FOREIGN)])
        return None
