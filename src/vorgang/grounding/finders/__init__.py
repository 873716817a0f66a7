"""Finds the numbers, dates and references that a German or English text states."""

import re
import unicodedata
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import pairwise

from vorgang.grounding.finders import (
    compound_numbers,
    dates,
    named_days,
    number_words,
    numbers,
    references,
    relative_dates,
    times,
)
from vorgang.grounding.finders.mentions import Mention, Reading

_GERMAN = re.compile(r"\b(?:der|die|das|und|ist|ich|nicht|mein\w*|ein\w*|wurde|mit|von|für|beträgt)\b", re.I)
_ENGLISH = re.compile(r"\b(?:the|and|is|my|not|of|to|with|for|have|has|it|on)\b", re.I)
# An accent written as a sign of its own, and signs that nobody sees but that would cut a number in two.
_IRREGULAR = re.compile("[^\\W\\d][\u0300-\u036f]{1,3}|[\u00ad\u200b-\u200f\u2060\ufeff]+")
# Without one of these, a text has no earlier mail in it.
_INTRODUCES = re.compile(r"^[> *]*(?:gesendet|sent|datum|date)[ *]*:|\b(?:schrieb|wrote)\b", re.I | re.M)
_MAX_CACHED = 2000  # characters
# The most specific first: what one finder takes, the later ones do not see. So the 3 of a date is no number.
_FINDERS = (
    references.find_addresses,
    references.find_plates,
    dates.find_unmistakable,
    times.find,
    references.find_digit_groups,
    dates.find_by_context,
    dates.find_ranges,
    dates.find_day_alone,
    named_days.find,
    relative_dates.find,
    dates.find_eves,
    numbers.find_fractions,
    references.find_codes,
    numbers.find,
    number_words.find,
    compound_numbers.join,
)


def read(text: str, *, on: date, language: str) -> list[Mention]:
    """Returns the values that the text mentions, in order.

    `on` is the day on which the text was written, apart from earlier mails in it. `language` settles what the text
    itself does not.
    """
    return list((_read_cached if len(text) <= _MAX_CACHED else _read)(text, on, language))


def _read(text: str, on: date, language: str) -> list[Mention]:
    """Reads each mail in the text by its own day: "gestern" in a forwarded one counts from when that was written."""
    if not _INTRODUCES.search(text):
        return _read_of_one_day(text, on, language)
    from vorgang.formats.mail.history import passages

    days = [(0, on)]
    for passage in passages(text):
        said = (mention.needs[0] for mention in _read_of_one_day(passage.when, on, language) if mention.needs)
        day = next((date.fromisoformat(day) for sort, day in said if sort == "date"), days[-1][1])
        days += [(passage.start, day)] if date(1990, 1, 1) < day <= on and day != days[-1][1] else []
    return [
        replace(mention, start=mention.start + start, end=mention.end + start)
        for (start, day), (end, _) in pairwise([*days, (len(text), on)])
        for mention in _read_of_one_day(text[start:end], day, language)
    ]


def _read_of_one_day(text: str, on: date, language: str) -> list[Mention]:
    plain, places = _normalized(text)
    german, english = len(_GERMAN.findall(plain)), len(_ENGLISH.findall(plain))
    reading = Reading(plain, on, german > english if german != english else language.startswith("de"))
    for find in _FINDERS:
        find(reading)
    found = sorted(reading.mentions, key=lambda mention: mention.start)
    if not places:
        return found
    spans = ((mention, places[mention.start], places[mention.end]) for mention in found)
    return [replace(mention, text=text[start:end], start=start, end=end) for mention, start, end in spans]


# Every agent of a case reads the same texts. The cache must hold those of all running cases, or it never hits.
_read_cached = lru_cache(4096)(_read)


def _normalized(text: str) -> tuple[str, list[int]]:
    """The text as a reader sees it and, if that differs, where each of its signs stands in the stored one."""
    pieces: list[str] = []
    places: list[int] = []
    done = 0
    for found in _IRREGULAR.finditer(text):
        seen = unicodedata.normalize("NFC", found[0]) if found[0][0].isalnum() else ""
        pieces += [text[done : found.start()], seen]
        places += [*range(done, found.start()), *(min(found.start() + n, found.end() - 1) for n in range(len(seen)))]
        done = found.end()
    if not pieces:
        return text, []
    return "".join(pieces) + text[done:], [*places, *range(done, len(text) + 1)]
