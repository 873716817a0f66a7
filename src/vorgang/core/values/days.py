"""The names of months and weekdays, and what a day states."""

import re
from collections.abc import Iterable
from datetime import date

from vorgang.core.values.mentions import Sense, Value

_MONTH_NAMES = (
    "januar january jänner jan",
    "februar february feber febr feb",
    "märz maerz march mär mrz mar",
    "april apr",
    "mai may",
    "juni june jun",
    "juli july jul",
    "august aug",
    "september sept sep",
    "oktober october okt oct",
    "november nov",
    "dezember december dez dec",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY_NAMES = (
    "montag monday",
    "dienstag tuesday",
    "mittwoch wednesday",
    "donnerstag thursday",
    "freitag friday",
    "samstag sonnabend saturday",
    "sonntag sunday",
)
WEEKDAYS = {name: day for day, names in enumerate(_WEEKDAY_NAMES) for name in names.split()}
# Too like other words to count alone: "so", "do", "sun", "sat".
_SHORT_NAMES = ("mo mon", "di tue tues", "mi wed weds", "do thu thur thurs", "fr fri", "sa sat", "so sun")
SHORT_WEEKDAYS = {name: day for day, names in enumerate(_SHORT_NAMES) for name in names.split()}
LAST = r"(?:letzte|vergangene|vorige)[nmrs]?|last|past|previous"
NEXT = r"(?:n(?:ä|ae)chste|kommende)[nmrs]?|next|coming|upcoming|following"
THIS = r"diese[nmrs]?|this"


def step(word: str) -> int:
    """Which way "last", "this" or "next" points."""
    return -1 if re.fullmatch(LAST, word, re.I) else 1 if re.fullmatch(NEXT, word, re.I) else 0


def real(year: int, month: int, day: int) -> list[date]:
    try:
        return [date(year, month, day)]
    except ValueError:
        return []


def stated_by(day: date) -> list[Value]:
    text = day.isoformat()
    parts = [("day", text[5:]), ("month", text[:7]), ("day of month", text[8:]), ("weekday", str(day.weekday()))]
    return [("date", text), *parts]


def exact(days: Iterable[date]) -> Sense | None:
    days = list(days)
    return ([v for day in days for v in stated_by(day)], [("date", day.isoformat()) for day in days]) if days else None


def nearest(days: list[date], on: date) -> list[date]:
    """Of days in order, the last and the next."""
    return list(dict.fromkeys([day for day in days if day <= on][-1:] + [day for day in days if day >= on][:1]))


def occurrences(month: int, day: int, on: date) -> list[date]:
    reach = 8 if (month, day) == (2, 29) else 1
    return nearest(
        [found for year in range(on.year - reach, on.year + reach + 1) for found in real(year, month, day)], on
    )


def inexact(days: list[date], known: str = "day") -> Sense | None:
    """Days of which the text gives only a part. As a claim, that part must be backed."""
    states = [value for day in days for value in stated_by(day) if value[0] != "weekday"]
    return (states, dict.fromkeys(value for value in states if value[0] == known)) if days else None
