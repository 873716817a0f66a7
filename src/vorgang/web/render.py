"""Renders pages. Every value is escaped, and every sentence is translated into the reader's language."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import jinja2
from babel import dates, numbers
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from vorgang.core.i18n import Message, in_context, plural
from vorgang.core.settings import Settings
from vorgang.locale import catalogue, translate
from vorgang.web import names, showing

LANGUAGES = ("de", "en")
LANGUAGE_COOKIE = "vorgang_language"
_LOCALES = {"de": "de_DE", "en": "en_GB"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("vorgang.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    type_name=names.type_name, field_name=names.field_name, item_kind=names.item_kind, shown=showing
)
_TEMPLATES.globals.update(in_context=in_context, plural=plural)


class Translator:
    """`t` in a template: `t("Inbox")`, `t("{} cases", count)`, `t.say(message)`, `t.time(event.time)`."""

    def __init__(self, language: str, settings: Settings) -> None:
        self.language, self._locale, self._zone = language, _LOCALES[language], settings.timezone

    def __call__(self, text: str, *values: object) -> str:
        """Translates English text and fills in its gaps. The text must be a literal, or it is not in the catalogue."""
        translated = catalogue(self.language).gettext(text)
        return translated.format(*values) if values else translated

    def say(self, message: Message, *values: object) -> str:
        """Translates a message, with the values in its gaps if there are any."""
        return translate(message.of(*values) if values else message, self.language)

    def day(self, day: date) -> str:
        local = day.astimezone(self._zone).date() if isinstance(day, datetime) else day
        return dates.format_date(local, "medium", locale=self._locale)

    def time(self, moment: datetime, seconds: bool = False) -> str:
        return f"{self.day(moment)}, {moment.astimezone(self._zone):%H:%M{':%S' * seconds}}"

    def number(self, amount: float | Decimal, places: int | None = None) -> str:
        """With no `places`, every digit that it has."""
        pattern = None if places is None else "#,##0" + ("." + "0" * places if places else "")
        return numbers.format_decimal(amount, pattern, self._locale, decimal_quantization=places is not None)


def warm_up() -> None:
    """Or the first visitor of each page would wait for its templates to be compiled."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
    for locale in _LOCALES.values():
        numbers.format_decimal(1, locale=locale)


def translator(request: Request) -> Translator:
    settings = request.app.state.site.settings
    wishes = (request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), settings.language)
    return Translator(next(wish for wish in wishes if wish in LANGUAGES), settings)


def case_url(case: str) -> str:
    """A browser takes "." and ".." out of a path, however they are spelled."""
    return f"/cases/{'?id=' * (case in ('.', '..'))}{quote(case, safe='')}"


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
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
    response = HTMLResponse(_TEMPLATES.get_template(template).render(shared | values), status)
    if request.query_params.get("lang") in LANGUAGES:
        response.set_cookie(LANGUAGE_COOKIE, t.language, max_age=365 * 86400, httponly=True, samesite="lax")
    return response


def see(path: str) -> RedirectResponse:
    """After a form: reloading the next page then sends nothing again."""
    return RedirectResponse(path, 303)
