"""Sentences, dates and numbers in the reader's language."""

from datetime import date, datetime
from decimal import Decimal

from babel import dates, numbers
from fastapi import Request

from vorgang.core.i18n import Message
from vorgang.core.settings import Settings
from vorgang.locale import catalogue, translate

LANGUAGES = ("de", "en")
LANGUAGE_COOKIE = "vorgang_language"
LOCALES = {"de": "de_DE", "en": "en_GB"}
_DAYS = {"de": ("dd.MM.yyyy", "EEEE, d. MMMM yyyy"), "en": ("d MMM yyyy", "EEEE, d MMMM yyyy")}


class Translator:
    """`t` in a template: `t("Inbox")`, `t("{} cases", count)`, `t.say(message)`, `t.time(event.time)`."""

    def __init__(self, language: str, settings: Settings, *, technical: bool = False) -> None:
        self.language = language
        self.technical = technical or language == "en"  # the engine's English accounts are shown as they are
        self.zone, self.currency = settings.timezone, settings.currency
        self._locale = LOCALES[language]

    def __call__(self, text: str, *values: object) -> str:
        """Translates English text and fills in its gaps. The text must be a literal, or it is not in the catalogue."""
        translated = catalogue(self.language).gettext(text)
        return translated.format(*values) if values else translated

    def say(self, message: Message, *values: object) -> str:
        """Translates a message, with the values in its gaps if there are any."""
        return translate(message.of(*values) if values else message, self.language)

    def day(self, day: date, *, in_words: bool = False) -> str:
        """Spells a day. Its year has four digits, so that the year 26 does not pass for 2026."""
        local = day.astimezone(self.zone).date() if isinstance(day, datetime) else day
        return dates.format_date(local, _DAYS[self.language][in_words], locale=self._locale)

    def time(self, moment: datetime, seconds: bool = False) -> str:
        pattern = "%H:%M:%S" if seconds else "%H:%M"
        return f"{self.day(moment)}, {moment.astimezone(self.zone):{pattern}}"

    def in_currency(self, amount: str) -> str:
        """Adds the process's currency to a spelled amount, if the settings name one."""
        return f"{amount}\u00a0{numbers.get_currency_symbol(self.currency, self._locale)}" if self.currency else amount

    def number(self, amount: float | Decimal, places: int | None = None) -> str:
        """Spells a number with this many decimal places, or with all that it has."""
        pattern = None if places is None else f"#,##0.{'0' * places}".removesuffix(".")
        return numbers.format_decimal(amount, pattern, self._locale, decimal_quantization=places is not None)

    def percent(self, share: float | Decimal | None, places: int = 1) -> str:
        return "–" if share is None else f"{self.number(share * 100, places)}\u00a0%"


def translator(request: Request) -> Translator:
    """The translator for the language that the address, else the cookie, else the settings ask for."""
    settings = request.app.state.site.settings
    wishes = (request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), settings.language)
    language = next(wish for wish in wishes if wish in LANGUAGES)
    return Translator(language, settings, technical="technical" in request.query_params)
