"""Finds the numbers, dates and references that a German or English text states."""

import re
import unicodedata
from datetime import date

from vorgang.core.values import dates, numbers, references
from vorgang.core.values.mentions import Mention, Reading

_GERMAN = re.compile(r"\b(?:der|die|das|und|ist|ich|nicht|mein\w*|ein\w*|wurde|mit|von|für|beträgt)\b", re.I)
_ENGLISH = re.compile(r"\b(?:the|and|is|my|not|of|to|with|for|have|has|it|on)\b", re.I)
# The most specific first: what one finder takes, the later ones do not see. So the 3 of a date is no number.
_FINDERS = (references.addresses, dates.find, references.codes, numbers.in_digits, numbers.in_words)


def read(text: str, *, on: date, language: str) -> list[Mention]:
    """`on` is the day on which the text was written; `language` settles what the text itself does not."""
    text = unicodedata.normalize("NFC", text)
    german, english = len(_GERMAN.findall(text)), len(_ENGLISH.findall(text))
    reading = Reading(text, on, german > english if german != english else language.startswith("de"))
    for find in _FINDERS:
        find(reading)
    return sorted(reading.mentions, key=lambda mention: mention.start)
