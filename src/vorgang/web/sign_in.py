"""Signing in and out, finding out who is asking, and the rights that routes require."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from vorgang.admin import users
from vorgang.core.i18n import Message
from vorgang.core.roles import Right, User
from vorgang.web import proxies
from vorgang.web.problems import refusal
from vorgang.web.render import page, see
from vorgang.web.site import Here, Site

SESSION_COOKIE = "vorgang_session"
PROBES = ("/healthz", "/livez", "/readyz")
_OPEN = (*PROBES, "/sign-in")
_OPEN_BELOW = ("/static/", "/forms/", "/api/webhooks/")  # a webhook checks signatures
FOREIGN = Message("This request has not come from one of these pages.")
Field = Annotated[str, Form()]
router = APIRouter(include_in_schema=False)


def is_open(path: str) -> bool:
    """Whether a path needs no user. Every other one does, whether there is such a route or not."""
    return path in _OPEN or path.startswith(_OPEN_BELOW)


async def identify(site: Site, request: Request) -> tuple[User | None, bool]:
    """Returns the user, and whether a browser sent the proof by itself, as it would for another site's form."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    # Whatever else stands there is a proxy's own, such as an ID token or a password.
    if scheme.lower() == "bearer" and token.strip().startswith(users.PREFIX):
        return await users.holder(site.reader, token.strip(), "token"), False
    if (proxy := site.settings.web.sign_in) and (user := proxies.signed_in(request, proxy)):
        return user, True
    session = request.cookies.get(SESSION_COOKIE)
    return await users.holder(site.reader, session, "session") if session else None, True


def from_our_page(request: Request) -> bool:
    """Whether one of our own pages sent the request. No page can forge these headers, and one is required."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    origin = request.headers.get("origin", "").partition("://")[2]
    return bool(origin) and origin == request.headers.get("host")


def _needs(right: Right) -> Callable[[Request], Awaitable[User]]:
    async def check(request: Request) -> User:
        user: User = request.state.user
        if not user.may(right):
            raise refusal(request, 403, Message("Your roles do not allow this: {}."), ", ".join(user.roles))
        return user

    return check


Reader = Annotated[User, Depends(_needs("read"))]
Submitter = Annotated[User, Depends(_needs("submit"))]
Decider = Annotated[User, Depends(_needs("decide"))]
Editor = Annotated[User, Depends(_needs("edit"))]
Tracer = Annotated[User, Depends(_needs("trace"))]
Monitor = Annotated[User, Depends(_needs("monitor"))]
Admin = Annotated[User, Depends(_needs("admin"))]


def sign_in_page(request: Request, status: int, onward: str | None = None, failed: bool = False) -> Response:
    """The page that asks for a token, and afterwards leads to `onward` or to what was asked for."""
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


async def _enter(request: Request, site: Site, name: str, onward: str) -> Response:
    """Starts a session for this user, and redirects to `onward`."""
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
    return sign_in_page(request, 401 if link else 200, "/", failed=bool(link))


@router.post("/sign-in")
async def sign_in(request: Request, site: Here, token: Field = "", link: Field = "", onward: Field = "/") -> Response:
    if not from_our_page(request):
        raise refusal(request, 403, FOREIGN)
    proof = users.spend(site.context.store, link, "link") if link else users.holder(site.reader, token.strip(), "token")
    if user := await proof:
        return await _enter(request, site, user.name, onward)
    return sign_in_page(request, 401, onward, failed=True)


@router.post("/sign-out")
async def sign_out(request: Request, site: Here) -> Response:
    await users.spend(site.context.store, request.cookies.get(SESSION_COOKIE, ""), "session")
    response = see("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response
