"""Spans of days, in which one date takes its month or year from the other."""

import re
from datetime import date

from vorgang.core.values import days
from vorgang.core.values.dates import DAY, NO_NOUN, YEAR, day_number, full_year
from vorgang.core.values.days import exact, inexact, real
from vorgang.core.values.mentions import Reading, Sense
from vorgang.core.values.units import MONEY_BEFORE

_RANGE_START = re.compile(
    r"(?<![\w.,/])(\d\d?)(?:\.\s?(?:bis(?:\szum)?|und|oder|[-–/])|(?:st|nd|rd|th)?\s(?:to|and|or|until)(?:\sthe)?"
    r"|(?:st|nd|rd|th)?\s?[-–])\s?(?=\0)"
)
_UNTIL = re.compile(r"\s?[-–]\s?|\s(?:bis(?:\szum)?|to|until|through)\s", re.I)
_RANGE_END = re.compile(rf"(?<=\0)(?:\s?[-–]\s?|\s(?:to|through|until)\s){DAY}(?:,?\s{YEAR}|(?={NO_NOUN}))", re.I)


def find(reading: Reading) -> None:
    _shared_year(reading)
    _shared_month(reading)


def _shared_year(reading: Reading) -> None:
    """In "28. Februar bis 3. März 2024", the year is also the first date's."""
    dated = {mention.start: mention for mention in reading.mentions if mention.needs[0][0] == "date"}
    for index, first in enumerate(reading.mentions):
        link = _UNTIL.match(reading.text, first.end)
        if first.needs[0][0] != "day" or not link or not (second := dated.get(link.end())):
            continue
        ends = [date.fromisoformat(end) for _, end in second.needs]
        pairs = [(int(day[:2]), int(day[3:])) for kind, day in first.needs if kind == "day"]
        starts = (start for end in ends for pair in pairs for start in days.occurrences(*pair, end)[:1])
        if meaning := exact(dict.fromkeys(starts)):
            reading.mentions[index] = reading.mention(first.start, first.end, meaning)


def _shared_month(reading: Reading) -> None:
    """The bare day in "3. bis 5. März" and "March 3-5" takes its month and year from the other."""
    starting = {mention.start: mention for mention in reading.mentions if mention.text[0].isdigit()}
    ending = {mention.end: index for index, mention in enumerate(reading.mentions) if mention.text[0].isalpha()}

    def first_day(found: re.Match[str]) -> Sense | None:
        if not (other := starting.get(found.end())) or MONEY_BEFORE.search(reading.before(found)):
            return None
        ends = [date.fromisoformat(day) for kind, day in other.states if kind == "date"]
        starts = [end.replace(day=int(found[1])) for end in ends if 0 < int(found[1]) < end.day]
        return exact(starts) if starts and other.needs[0][0] == "date" else inexact(starts)

    def last_day(found: re.Match[str]) -> Sense | None:
        if (index := ending.get(found.start())) is None or not (day := day_number(found["day"])):
            return None
        other = reading.mentions[index]
        starts = [date.fromisoformat(start) for kind, start in other.states if kind == "date"]
        if not starts or other.needs[0][0] != "day" or day <= starts[0].day:
            return None
        if not found["year"]:
            return inexact([end for start in starts for end in real(start.year, start.month, day)])
        year, month = full_year(found["year"], reading.on), starts[0].month
        if first := exact(real(year, month, starts[0].day)):
            reading.mentions[index] = reading.mention(other.start, other.end, first)
        return exact(real(year, month, day))

    reading.take(_RANGE_START, first_day)
    reading.take(_RANGE_END, last_day)
