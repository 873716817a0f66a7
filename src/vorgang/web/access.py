"""Finds out who is asking. Whatever is not listed as open needs a user, whether there is such a route or not."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from vorgang.core.users import Right, User
from vorgang.operations import users
from vorgang.web.pages import tongue
from vorgang.web.site import Site

SESSION_COOKIE = "vorgang_session"
_OPEN, _OPEN_BELOW = ("/healthz", "/sign-in"), ("/static/", "/forms/")


def is_open(path: str) -> bool:
    return path in _OPEN or path.startswith(_OPEN_BELOW)


async def identify(site: Site, request: Request) -> tuple[User | None, bool]:
    """The user, and whether a browser has sent the proof by itself, as it would for another site's form too."""
    if (given := request.headers.get("authorization")) is not None:
        scheme, _, token = given.partition(" ")
        return await users.holder(site.reader, token.strip(), "token") if scheme.lower() == "bearer" else None, False
    session = request.cookies.get(SESSION_COOKIE)
    return await users.holder(site.reader, session, "session") if session else None, True


def from_our_page(request: Request) -> bool:
    """Against forged requests. No page can set these headers, and one that has neither is refused."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host")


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
Admin = Annotated[User, Depends(_needs("admin"))]
