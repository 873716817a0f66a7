"""Days that count from the day of writing: "gestern", "next Friday".

Times of day.
"""

import re
from datetime import timedelta
from functools import partial

from vorgang.grounding.finders import dates as finder_dates
from vorgang.grounding.finders import number_words
from vorgang.grounding.finders.dates import LAST, MONTHS, NEXT, SHORT_WEEKDAYS, THIS, WEEKDAYS
from vorgang.grounding.finders.mentions import Reading, Sense, same
from vorgang.grounding.finders.numbers import NO_AMOUNT

_DAY_WORDS = {
    (-3,): "vorvorgestern",
    (-2,): r"vorgestern|vorgestrige[nmrs]?|day before yesterday",
    (-1,): r"gestern|gestrige[nmrs]?|yesterday",
    (-1, 0): r"(?:letzte|vergangene)[nr]? nacht|last night",
    (0,): r"heute|heutige[nmrs]?|today|tonight|this (?:morning|afternoon|evening)",
    (1,): r"morgen|morgige[nmrs]?|tomorrow|tmrw?",
    (2,): r"(?:ü|ue)bermorgen|day after tomorrow",
}
_DAY_WORD = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _DAY_WORDS.values())})\b".replace(" ", r"\s"), re.I)
_MORNING = re.compile(
    r"\b(?:guten?|am|frühen?|jede[nr]|nächsten?|selben|schönen|de[nr]|ein(?:e[mn])?|diese[mnr]|heute|\w*gestern|\w+tag|mittwoch)\s+$",
    re.I,
)
_SHORT = "|".join(name for name in SHORT_WEEKDAYS if len(name) > 2)
_WHICH = rf"{LAST}|{NEXT}|{THIS}"
_WEEKDAY = re.compile(
    rf"\b(?:(?P<name>{'|'.join(WEEKDAYS)})(?:morgen|abend|nacht|früh|(?:vor|nach)?mittag)?|(?P<short>{_SHORT}))\b", re.I
)
_POINTED = re.compile(rf"\b(?P<which>{_WHICH})\s+(?P<week>(?:woche|week),?\s+(?:(?:am|on)\s+)?)?$", re.I)
_WEEK_AFTER = re.compile(rf",?\s+(?:(?:of|in\sder|der)\s+)?(?P<which>{_WHICH})\s+(?P<week>woche|week)\b", re.I)
_DATE_AFTER = re.compile(r"\.?,? *\(?(?:de[nmr] |the )?\0")
_NAME = re.compile(r"\b(?:herrn?|frau|familie|mrs?\.?|ms\.?)\s+$", re.I)
_NO_ONE_DAY = re.compile(
    r"\b(?:jede[nr]|every|each|black|good|easter|cyber|(?:vorletzte|übernächste|erste|zweite|dritte|vierte)[nr]?(?:\swoche)?"
    r"|first|second|third|fourth)\s+$",
    re.I,
)
# Date arithmetic is not understood, and the day that it starts from is not the day that it means.
_SPAN = r"(?:tage?n?|wochen?|monate?n?|jahre?n?|days?|weeks?|fortnight|months?|years?)"
_COUNTED_FROM = re.compile(rf"\b{_SPAN}\s+(?:from|after|before|nach|vor)\s+(?:\w+\s+)?$", re.I)
_COUNTED_ON = re.compile(
    rf"\s+(?:(?:in|vor)\s+\w+\s+{_SPAN}|\w+\s+{_SPAN}\s+(?:ago|from)|(?:of|im)\s+(?:{'|'.join(MONTHS)})|(?:after\snext|before\slast))\b",
    re.I,
)


def find(reading: Reading) -> None:
    dates = {mention.start for mention in reading.mentions if mention.states and mention.states[0][0] == "date"}
    reading.take(_WEEKDAY, partial(_weekday, reading, dates))
    reading.take(_DAY_WORD, partial(_day_word, reading))


def _counted(reading: Reading, found: re.Match[str]) -> bool:
    return bool(_COUNTED_FROM.search(reading.before(found)) or _COUNTED_ON.match(reading.after(found)))


def _day_word(reading: Reading, found: re.Match[str]) -> Sense | None:
    if found[0].lower() == "morgen" and _MORNING.search(reading.before(found)):
        return None
    if _counted(reading, found):
        return None
    offsets = list(_DAY_WORDS)[(found.lastindex or 1) - 1]
    states, needs = finder_dates.exact(reading.on + timedelta(offset) for offset in offsets) or ((), ())
    return states, () if offsets == (0,) else needs  # "today" is true on any day


def _weekday(reading: Reading, dates: set[int], found: re.Match[str]) -> Sense | None:
    before, today = reading.before(found), reading.on.weekday()
    pointed = _WEEK_AFTER.match(reading.after(found)) or _POINTED.search(before)
    if _NAME.search(before) or (found["short"] and not _is_abbreviation(found["short"], before, bool(pointed))):
        return None
    day = (WEEKDAYS | SHORT_WEEKDAYS).get((found["name"] or found["short"]).lower(), 0)
    weekday = ("weekday", str(day))
    date_after = _DATE_AFTER.match(reading.rest, found.end(), found.end() + 12)
    if (date_after and date_after.end() - 1 in dates) or _NO_ONE_DAY.search(before) or _counted(reading, found):
        return same(weekday)  # "Montag, 2. März" is one date
    step = finder_dates.step(pointed["which"]) if pointed else 0
    back, in_that_week = (today - day) % 7, day - today + 7 * step
    if pointed and pointed["week"]:
        offsets = [in_that_week]
    elif step:  # people mean the nearest, or the one in the neighbouring week
        offsets = list(dict.fromkeys([(-back or -7) if step < 0 else 7 - back, in_that_week]))
    elif pointed:
        offsets = list(dict.fromkeys([in_that_week, (day - today) % 7]))
    else:
        offsets = [-back, 7 - back] if back else [0, -7, 7]
    states, needs = finder_dates.exact(reading.on + timedelta(offset) for offset in offsets) or ((), ())
    return states, needs if step else [weekday]


def _is_abbreviation(word: str, before: str, pointed: bool) -> bool:
    announced = pointed or re.search(r"\b(?:on|by|until|since)\s+$", before, re.I)
    return bool(announced) and (word[0].isupper() or word not in ("sun", "sat"))


# German "am" is no time: "3 am Montag", "3 am 4. März".
_HALF = r"(?P<half>a\.m\b\.?|p\.?m\b|(?<=\d)am\b|am\b(?!\s(?:\d|\0|(?-i:[A-ZÄÖÜ]))))"
_CLOCK = r"(?:uhr|o['’]?clock)\b"
_HOURS = "eins?|zwei|drei|vier|fünf|sechs|sieben|acht|neun|elf|zwölf|[a-zü]{0,5}zehn|[a-z]{0,7}zwanzig|" + (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
)
_START = r"(?<!\d)(?<!\d[.,:])"
_PATTERNS = [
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
_RANGE_START = re.compile(
    r"(?<![\w.,:/-])(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?(?=(?P<link>\s?[-–]\s?|\s(?:bis|und|to|and)\s)\0)", re.I
)


def find_times(reading: Reading) -> None:
    known = len(reading.mentions)
    for pattern in _PATTERNS:
        reading.take(pattern, _time)
    ends = {mention.start: mention.states[0][1] for mention in reading.mentions[known:]}

    def range_start(found: re.Match[str]) -> Sense | None:
        """The 14 of "14 bis 16 Uhr", and the 2 of "2-4 pm"."""
        if not (end := ends.get(found.end("link"))):
            return None
        hour, minute = int(found["hour"]), found["minute"] or "00"
        twelve_hours = re.match(r"[\d:.]+\s?p", reading.text[found.end("link") : found.end("link") + 8], re.I)
        hour += 12 if twelve_hours and hour + 12 <= int(end[:2]) else 0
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
