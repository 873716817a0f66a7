"""Signing in with a token or a one-time link, and signing out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from vorgang.admin import users
from vorgang.web.access import SESSION_COOKIE, from_our_page
from vorgang.web.pages import page, see, tongue
from vorgang.web.site import Here

FOREIGN = ("This request has not come from one of these pages.", "Diese Anfrage kam nicht von einer dieser Seiten.")
Field = Annotated[str, Form()]
router = APIRouter(include_in_schema=False)


def form(request: Request, status: int, onward: str | None = None, failed: bool = False) -> Response:
    asked = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}".removesuffix("?")
    onward = onward or (asked if request.method == "GET" else "/")
    # Signing in here would leave the one page from which the browser can still send what was typed.
    unsent = (
        request.method == "POST" and request.scope["path"] not in ("/sign-in", "/sign-out") and from_our_page(request)
    )
    response = page(request, "sign_in.html", status, onward=onward, failed=failed, unsent=unsent)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _enter(request: Request, site: Here, name: str, onward: str) -> Response:
    response = see(onward if re.fullmatch(r"/(?![/\\])[!-~]*", onward) else "/")  # never to another site
    session = await users.grant(site.context.store, name, "session")
    # The origin tells of TLS even where the proxy that ends it is not named in the settings.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(SESSION_COOKIE, session, httponly=True, samesite="lax", secure=secure)
    return response


@router.get("/sign-in")
async def show(request: Request, site: Here, link: str | None = None) -> Response:
    # Only the button spends a link: mail scanners and chat previews fetch it before its owner does.
    if link and (user := await users.holder(site.reader, link, "link")):
        return page(request, "sign_in_link.html", name=user.name, link=link)
    return form(request, 401 if link else 200, "/", failed=bool(link))


@router.post("/sign-in")
async def sign_in(request: Request, site: Here, token: Field = "", link: Field = "", onward: Field = "/") -> Response:
    if not from_our_page(request):
        raise HTTPException(403, tongue(request)(*FOREIGN))
    proof = users.spend(site.context.store, link, "link") if link else users.holder(site.reader, token.strip(), "token")
    if user := await proof:
        return await _enter(request, site, user.name, onward)
    return form(request, 401, onward, failed=True)


@router.post("/sign-out")
async def sign_out(request: Request, site: Here) -> Response:
    await users.spend(site.context.store, request.cookies.get(SESSION_COOKIE, ""), "session")
    response = see("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
