"""Stands before every route: who is asking, from where, with how much; and what a browser may do with the answer."""

import logging

from fastapi import HTTPException, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vorgang.ports import StoreError
from vorgang.web import access, signing_in
from vorgang.web.pages import tongue
from vorgang.web.problems import for_a_person, problem
from vorgang.web.site import Site

MAX_BODY = 70_000_000  # bytes; the largest attachment fits, as base64 too
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, received, started = Request(scope), 0, False

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, f"A request may have {MAX_BODY // 10**6} MB.")
            return message

        async def marked(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await (await self._refusal(request) or self._app)(scope, counted, marked)
        except ClientDisconnect:
            return
        except Exception as error:
            logging.getLogger("vorgang").exception("A request has failed.", extra={"facts": {}})
            if not started:
                status = 503 if isinstance(error, StoreError) else 500
                await problem(request, status, ["The server's log says what went wrong."])(scope, receive, marked)

    async def _refusal(self, request: Request) -> Response | None:
        if access.is_open(request.scope["path"]):
            return None
        user, by_itself = await access.identify(self._site, request)
        if user is None:
            if for_a_person(request):
                return signing_in.form(request, 401)
            cause = 'Send a valid token as "Authorization: Bearer TOKEN".'
            return problem(request, 401, [cause], {"WWW-Authenticate": "Bearer"})
        request.state.user = user
        if by_itself and request.method not in ("GET", "HEAD") and not access.from_our_page(request):
            return problem(request, 403, [tongue(request)(*signing_in.FOREIGN)])
        return None
