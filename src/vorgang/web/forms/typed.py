"""Values as people type them: read by the page's language, and spelled again for a control or as an echo."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.exact_json import Json
from vorgang.core.masking import DOTS
from vorgang.formats.tables import cells
from vorgang.intake.submit import refuse_described_files
from vorgang.web.translator import Translator

NUMBERS, MOMENTS = ("number", "money", "integer"), ("date", "date-time")  # the controls whose spelling varies
AHEAD = 10  # years. Up to then, a year of two digits is of this century. A later one may be a birthday's
FIRST_YEAR = 1800


class Unfit(Exception):
    """What was typed cannot be used. The message is for the person at the form."""


class Oversized(Unfit):
    """The entry is past one of the server's limits, and not only against its field's rules."""


def posted_as(value: Json) -> str:
    return value if isinstance(value, str) and value.strip() else exact_json.dumps(value)


@dataclass(frozen=True)
class Typing:
    """How one reader writes values, on one day."""

    t: Translator
    today: date

    def read(self, control: str, text: str) -> Json:
        """Returns the value of a typed text, or raises `Unfit`."""
        t, text = self.t, text.strip()
        value: Json = text
        if control in NUMBERS:
            value = self._number(text, control)
        elif control in MOMENTS:
            value = self._moment(text, control)
        elif control == "iban":
            value = "".join(text.split()).upper()
        elif control == "email" and not re.search(r"@.*\.[^\W\d_][\w-]+$", text):
            raise Unfit(t("Please give one e-mail address, such as name@example.org."))
        try:
            value = exact_json.plain(exact_json.parse(text) if control == "json" else value)
            refuse_described_files(value, "")
            return value
        except VorgangError:
            raise Unfit(t("A file cannot be given here.")) from None
        except exact_json.JsonError:
            if control == "json":
                raise Unfit(t("This is not valid JSON.")) from None
            raise Unfit(t("This holds something that cannot be stored.")) from None

    def _number(self, text: str, control: str) -> int | Decimal:
        t, own = self.t, self.t.currency or "EUR"
        values, currency = cells.numbers(text)
        if not values:
            raise Unfit(t("“{}” is not a number.", shorten(text, 40)))
        if currency and control != "money":
            raise Unfit(t("Please give only the number, with no currency."))
        if currency not in (None, own):  # dropping it would turn dollars into euros
            raise Unfit(t("Please give the amount in {}.", own))
        value = values.get(t("point"), next(iter(values.values())))
        whole = value == value.to_integral_value()
        # Three decimals in an amount are more likely the other language's thousands.
        if control != "number" and len(set(values.values())) > 1 and value == min(values.values(), key=abs):
            raise Unfit(t("“{}” can be read in two ways. Write 1200 or 1.20.", text))
        if control == "integer" and not whole:
            raise Unfit(t("Please give a whole number."))
        if control == "money" and f"{value:f}".partition(".")[2][2:].strip("0"):
            raise Unfit(t("An amount can have two decimal places at most."))
        return int(value) if whole and (control == "integer" or "." not in f"{value:f}") else value

    def _moment(self, text: str, control: str) -> str:
        t = self.t
        values, short_year = cells.moments(text)
        value = values.get("dmy")
        unclear = t.language == "en" and len(set(values.values())) > 1
        if control == "date" and (value is None or unclear or value.time() != time()):
            raise Unfit(t("Please give a date such as 24 Mar 2026."))
        if value is None or unclear or (control != "date" and (":" not in text or value.year > 9000)):
            raise Unfit(t("Please give a day and a time, such as 24 Mar 2026, 09:30."))
        if short_year:
            value = value.replace(year=2000 + value.year % 100)
        if value.year < FIRST_YEAR or (short_year and value.year > self.today.year + AHEAD):
            raise Unfit(t("Please give the year with four digits, such as 2026."))
        return (value.date() if control == "date" else value.replace(tzinfo=value.tzinfo or t.zone)).isoformat()

    def spelled(self, control: str, value: Json) -> str:
        """A value as it stands in its control."""
        if control in NUMBERS and isinstance(value, int | Decimal):
            return format(Decimal(value), "f").replace(".", self.t("."))
        if control in MOMENTS and isinstance(value, str):
            try:
                moment = datetime.fromisoformat(value)
                return self.t.day(moment.date()) if control == "date" else self.t.time(moment, bool(moment.second))
            except (ValueError, OverflowError):
                return value
        return exact_json.dumps(value, spaced=True) if control == "json" else posted_as(value)

    def understood(self, control: str, text: str) -> str:
        """Spells a typed number or date so that nobody can take it for another. Raises `Unfit`."""
        t, value = self.t, self.read(control, text)
        if control in NUMBERS:
            return t.in_currency(t.number(value, 2)) if control == "money" else t.number(value)
        moment = datetime.fromisoformat(value)
        if control == "date":
            return t.day(moment.date(), in_words=True)
        return f"{t.day(moment, in_words=True)}, {moment.astimezone(t.zone):%H:%M}"


def uncovered(t: Translator, text: str, covered: list[str]) -> str:
    """Puts back what each row of dots in a draft's text had covered. Raises `Unfit` rather than leave a mask in it."""
    if [len(dots) for dots in DOTS.findall(text)] == [len(value) for value in covered]:
        in_order = iter(covered)
        return DOTS.sub(lambda _: next(in_order), text)

    def only_fitting(dots: re.Match[str]) -> str:
        if len(fitting := {value for value in covered if len(value) == len(dots[0])}) != 1:
            raise Unfit(t("The dots stand for a hidden value. Leave them as they were, or write the value itself."))
        return fitting.pop()

    return DOTS.sub(only_fitting, text)
