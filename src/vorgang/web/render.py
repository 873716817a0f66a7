"""Renders pages from their templates. Every value is escaped."""

from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from babel import numbers
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from vorgang.core import exact_json
from vorgang.core.i18n import in_context, message_of, plural
from vorgang.reports.case_state import STATES
from vorgang.web import accounts, names, values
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
_TEMPLATES.globals.update(as_json=exact_json.dumps, accounts=accounts, field_label=names.field_label)
_TEMPLATES.globals.update(in_context=in_context, plural=plural, state_names=STATES)
_TEMPLATES.globals.update(message_of=message_of, sort_name=names.sort_name)


def warm_up() -> None:
    """Compiles the templates and loads the locales, so that no page's first visitor waits for that."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
    for locale in LOCALES.values():
        numbers.format_decimal(1, locale=locale)


def case_url(case: str) -> str:
    """The address of a case. A browser takes "." and ".." out of a path, so these go into the query."""
    return f"/cases/?id={case}" if case in (".", "..") else f"/cases/{quote(case, safe='')}"


def event_url(case: str, version: int, **more: object) -> str:
    """The address of that page of a case which shows this event."""
    url = case_url(case)
    return f"{url}{'&' if '?' in url else '?'}{urlencode({'at': version} | more)}"


def correction_url(case: str, version: int, **more: object) -> str:
    return "/correct?" + urlencode({"case": case, "version": version} | more)


def url_with(path: str, **query: object) -> str:
    """The address with those of these parameters that have a value. A tuple gives its parameter several times."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def agent_url(step: str, **query: object) -> str:
    """The address of a supervised agent's page or, with a query, of the cases behind one of its figures."""
    return f"/agents{'/cases' if query else ''}?" + urlencode({"step": step} | query)


_TEMPLATES.globals.update(correction_url=correction_url, agent_url=agent_url, url_with=url_with)


def page(request: Request, template: str, status: int = 200, **variables: Any) -> HTMLResponse:
    """Renders a template in the reader's language, and remembers a language that the address asks for."""
    t = translator(request)
    user = getattr(request.state, "user", None)
    other = request.url.include_query_params(lang="en" if t.language == "de" else "de")
    shared = {
        "t": t,
        "user": user,
        "case_url": case_url,
        "event_url": event_url,
        "path": request.url.path,
        "process_name": request.app.state.site.folder.name if user else "Vorgang",
        "technical_url": f"?{request.url.include_query_params(technical='yes').query}",
        "other_language": f"?{other.query}" if request.method == "GET" else None,
    }
    response = HTMLResponse(_TEMPLATES.get_template(template).render(shared | variables), status)
    if request.query_params.get("lang") in LANGUAGES:
        response.set_cookie(LANGUAGE_COOKIE, t.language, max_age=365 * 86400, httponly=True, samesite="lax")
    return response


def see(path: str) -> RedirectResponse:
    """Redirects after a form, so that reloading the next page sends nothing again."""
    return RedirectResponse(path, 303)
