"""Turns a refusal into problem+json for a program, or into a page for a person."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from vorgang.admin.resume import NothingToResume
from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.inbox.decision import Changed, Forbidden, NotOpen
from vorgang.intake.attachments import TooLarge
from vorgang.intake.submit import Conflict, Erased
from vorgang.ports import StoreError
from vorgang.reports.feed import UnknownPlace
from vorgang.reports.trace import NoTrace
from vorgang.web.render import page
from vorgang.web.room import FULL, Full
from vorgang.web.translator import translator

PROBLEM_TYPE = "application/problem+json"
_STATUSES = {
    Forbidden: 403,
    NoTrace: 404,
    Conflict: 409,
    NotOpen: 409,
    Changed: 409,
    NothingToResume: 409,
    Erased: 410,
    UnknownPlace: 410,
    TooLarge: 413,
}
# How the form parsers begin when a limit is passed. They give it the status of a malformed form.
PAST_A_LIMIT = ("Too many", "Part exceeded", "Field exceeded")


def refusal(request: Request, status: int, message: Message, *values: object) -> HTTPException:
    """Makes the exception that refuses a request, with its message in the reader's language."""
    return HTTPException(status, translator(request).say(message, *values))


def for_a_person(request: Request) -> bool:
    """Whether the request comes from a browser that wants a page."""
    return not request.scope["path"].startswith("/api/") and "text/html" in request.headers.get("accept", "")


def problem_body(status: int, causes: Sequence[str]) -> Data:
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": int(status), "detail": " ".join(causes), "errors": causes}


def problem(
    request: Request,
    status: int,
    causes: Sequence[str],
    headers: Mapping[str, str] | None = None,
    *,
    english: bool = False,
) -> Response:
    """Answers with these causes, as a page or as problem+json. `english` ones are yet to be translated."""
    causes = [storable(cause) for cause in causes]
    title = HTTPStatus(status).phrase
    response: Response
    if for_a_person(request):
        told = [cause for cause in causes if cause != title]
        response = page(
            request, "problem.html", status, code=status, causes=told, english=english, posted=request.method == "POST"
        )
    else:
        response = Response(exact_json.dumps(problem_body(status, causes)), status, media_type=PROBLEM_TYPE)
    response.headers.update(headers or {})
    return response


async def answer_error(request: Request, error: Exception) -> Response:
    """Answers an exception with the status and the causes that belong to it."""
    if isinstance(error, Full) and for_a_person(request):
        return problem(request, 503, [translator(request).say(FULL)], error.headers)
    if isinstance(error, HTTPException):
        too_large = error.status_code == 400 and error.detail.startswith(PAST_A_LIMIT)
        return problem(request, 413 if too_large else error.status_code, [error.detail], error.headers)
    if isinstance(error, RequestValidationError):
        causes = [shorten(f"{'.'.join(map(str, one['loc']))}: {one['msg']}.") for one in error.errors()[:10]]
        return problem(request, 422, causes, english=True)
    if isinstance(error, StoreError):  # its message names the server, which is none of a visitor's business
        logging.getLogger("vorgang").error("%s", error, extra={"facts": {}})
        cause = Message("The store cannot be used just now. The server's log says why.")
        said = translator(request).say(cause) if for_a_person(request) else cause.english
        return problem(request, 503, [said], {"Retry-After": "10"})
    assert isinstance(error, VorgangError)
    status = next((status for error_class, status in _STATUSES.items() if isinstance(error, error_class)), 422)
    return problem(request, status, [str(one) for one in error.problems], english=True)


def install(app: FastAPI) -> None:
    """Has the application answer every refusal through `answer_error`."""
    for error_class in (HTTPException, RequestValidationError, VorgangError):
        app.add_exception_handler(error_class, answer_error)
