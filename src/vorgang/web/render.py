"""Renders pages from their templates. Every value is escaped."""

from typing import Any
from urllib.parse import quote

import jinja2
from babel import numbers
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from vorgang.core.i18n import in_context, plural
from vorgang.web import names, values
from vorgang.web.translator import LANGUAGE_COOKIE, LANGUAGES, LOCALES, translator

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("vorgang.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    type_name=names.type_name, field_name=names.field_name, item_kind=names.item_kind, shown=values
)
_TEMPLATES.globals.update(in_context=in_context, plural=plural)


def warm_up() -> None:
    """Or the first visitor of each page would wait for its templates to be compiled."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
    for locale in LOCALES.values():
        numbers.format_decimal(1, locale=locale)


def case_url(case: str) -> str:
    """A browser takes "." and ".." out of a path, however they are spelled."""
    return f"/cases/{'?id=' * (case in ('.', '..'))}{quote(case, safe='')}"


def page(request: Request, template: str, status: int = 200, **variables: Any) -> HTMLResponse:
    t, user = translator(request), getattr(request.state, "user", None)
    other = request.url.include_query_params(lang="en" if t.language == "de" else "de")
    shared = {
        "t": t,
        "user": user,
        "path": request.url.path,
        "process_name": request.app.state.site.folder.name if user else "Vorgang",
        "other_language": f"?{other.query}" if request.method == "GET" else None,
        "case_url": case_url,
    }
    response = HTMLResponse(_TEMPLATES.get_template(template).render(shared | variables), status)
    if request.query_params.get("lang") in LANGUAGES:
        response.set_cookie(LANGUAGE_COOKIE, t.language, max_age=365 * 86400, httponly=True, samesite="lax")
    return response


def see(path: str) -> RedirectResponse:
    """After a form: reloading the next page then sends nothing again."""
    return RedirectResponse(path, 303)
