"""Recognises times of day: "14:30", "3 pm", "halb drei", "14 bis 16 Uhr"."""

import re

from vorgang.grounding.finders import number_words
from vorgang.grounding.finders.mentions import Reading, Sense, same
from vorgang.grounding.finders.numbers import NO_AMOUNT

# German "am" is no time: "3 am Montag", "3 am 4. März".
_HALF = r"(?P<half>a\.m\b\.?|p\.?m\b|(?<=\d)am\b|am\b(?!\s(?:\d|\0|(?-i:[A-ZÄÖÜ]))))"
_CLOCK = r"(?:uhr|o['’]?clock)\b"
_HOURS = "eins?|zwei|drei|vier|fünf|sechs|sieben|acht|neun|elf|zwölf|[a-zü]{0,5}zehn|[a-z]{0,7}zwanzig|" + (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
)
_START = r"(?<!\d)(?<!\d[.,:])"
_PATTERNS = [  # in this order: "14:30:05", "14 Uhr 30", "14.30 Uhr" or "3 pm", "drei Uhr", "halb drei"
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:(?<=\0)T|{_START})(?P<hour>\d\d?):(?P<minute>\d\d)"
        rf"(?::\d\d(?:[.,]\d{{1,9}})?(?:[+-]\d\d:?\d\d|\s[+-]\d{{4}})?)?Z?(?!\d)(?:\s?{_HALF})?",
        rf"{_START}(?P<hour>\d\d?)\s?uhr\s(?P<minute>[0-5]\d)(?![.\w]\w|\.\s?\0){NO_AMOUNT}(?!\s(?-i:[A-ZÄÖÜ]))",
        rf"{_START}(?<![^\W\d]-)(?<!\w)(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?(?:(?=\s?{_CLOCK})|\s?{_HALF})",
        rf"\b(?:(?P<early>halb)\s|(?P<late>half\spast)\s)?(?P<hour>{_HOURS})(?:(?=\s{_CLOCK})|\s{_HALF})",
        rf"\b(?:(?P<early>halb)|(?P<late>half\spast))\s(?P<hour>{_HOURS}|\d\d?)\b{NO_AMOUNT}",
    )
]
_RANGE_START = re.compile(  # the 14 of "14 bis 16 Uhr", once the end is taken
    r"(?<![\w.,:/-])(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?(?=(?P<link>\s?[-–]\s?|\s(?:bis|und|to|and)\s)\0)", re.I
)


def find(reading: Reading) -> None:
    known = len(reading.mentions)
    for pattern in _PATTERNS:
        reading.take(pattern, _time)
    ends = {mention.start: mention.states[0][1] for mention in reading.mentions[known:]}

    def range_start(found: re.Match[str]) -> Sense | None:
        if not (end := ends.get(found.end("link"))):
            return None
        hour, minute = int(found["hour"]), found["minute"] or "00"
        twelve_hours = re.match(r"[\d:.]+\s?p", reading.text[found.end("link") : found.end("link") + 8], re.I)
        if twelve_hours and hour + 12 <= int(end[:2]):  # "2-4 pm"
            hour += 12
        return same(("time", f"{hour:02}:{minute}")) if hour <= 24 and int(minute) < 60 else None

    if ends:
        reading.take(_RANGE_START, range_start)


def _time(found: re.Match[str]) -> Sense | None:
    parts = found.groupdict()
    hour = int(parts["hour"]) if parts["hour"].isdecimal() else number_words.whole(parts["hour"])
    minute = 30 if parts.get("early") or parts.get("late") else int(parts.get("minute") or 0)
    if hour is None or hour > 24 or minute > 59:
        return None
    if parts.get("early"):
        hour = hour - 1 if hour > 1 else 12
    if parts.get("half") and hour <= 12:
        hour = hour % 12 + (12 if parts["half"][0] in "pP" else 0)
    return same(("time", f"{hour:02}:{minute:02}"))
