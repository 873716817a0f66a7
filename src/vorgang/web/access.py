"""Finds out who is asking. Whatever is not listed as open needs a user, whether there is such a route or not."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from vorgang.admin import users
from vorgang.core.roles import Right, User
from vorgang.web import proxies
from vorgang.web.pages import tongue
from vorgang.web.site import Site

SESSION_COOKIE = "vorgang_session"
_OPEN = ("/healthz", "/sign-in")
_OPEN_BELOW = ("/static/", "/forms/", "/api/webhooks/")  # a webhook checks signatures


def is_open(path: str) -> bool:
    return path in _OPEN or path.startswith(_OPEN_BELOW)


async def identify(site: Site, request: Request) -> tuple[User | None, bool]:
    """The user, and whether a browser has sent the proof by itself, as it would for another site's form too."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    # Whatever else stands there is a proxy's own, such as an ID token or a password.
    if scheme.lower() == "bearer" and token.strip().startswith(users.PREFIX):
        return await users.holder(site.reader, token.strip(), "token"), False
    if (proxy := site.settings.web.sign_in) and (user := proxies.signed_in(request, proxy)):
        return user, True
    session = request.cookies.get(SESSION_COOKIE)
    return await users.holder(site.reader, session, "session") if session else None, True


def from_our_page(request: Request) -> bool:
    """Against forged requests. No page can set these headers, and one that has neither is refused."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    origin = request.headers.get("origin", "").partition("://")[2]
    return bool(origin) and origin == request.headers.get("host")


def _needs(right: Right) -> Callable[[Request], Awaitable[User]]:
    async def check(request: Request) -> User:
        user: User = request.state.user
        if not user.may(right):
            said = tongue(request)("Your roles do not allow this: {}.", "Ihre Rollen erlauben das nicht: {}.")
            raise HTTPException(403, said.format(", ".join(user.roles)))
        return user

    return check


Reader = Annotated[User, Depends(_needs("read"))]
Submitter = Annotated[User, Depends(_needs("submit"))]
Editor = Annotated[User, Depends(_needs("edit"))]
Tracer = Annotated[User, Depends(_needs("trace"))]
Monitor = Annotated[User, Depends(_needs("monitor"))]
Admin = Annotated[User, Depends(_needs("admin"))]
