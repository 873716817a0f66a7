"""Recognises dates that count from the day of writing: "gestern", "next Friday", "vor drei Tagen"."""

import re
from datetime import timedelta
from functools import partial

from vorgang.grounding.finders import number_words
from vorgang.grounding.finders.dates import (
    ANY_WEEKDAY,
    LAST,
    MONTHS,
    NEXT,
    SHORT_WEEKDAYS,
    THIS,
    WEEKDAYS,
    direction,
    exact,
)
from vorgang.grounding.finders.mentions import Reading, Sense, number, same

_DAY_WORDS = {  # by the days from today that they can mean
    (-3,): "vorvorgestern",
    (-2,): r"vorgestern|vorgestrige[nmrs]?|day before yesterday",
    (-1,): r"gestern|gestrige[nmrs]?|yesterday",
    (-1, 0): r"(?:letzte|vergangene)[nr]? nacht|last night",
    (0,): r"heute|heutige[nmrs]?|today|tonight|this (?:morning|afternoon|evening)",
    (1,): r"morgen|morgige[nmrs]?|tomorrow|tmrw?",
    (2,): r"(?:ü|ue)bermorgen|day after tomorrow",
}
_DAY_WORD = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _DAY_WORDS.values())})\b".replace(" ", r"\s"), re.I)
_MORNING = re.compile(  # words after which "Morgen" is the morning: "guten ", "heute "
    r"\b(?:guten?|am|frühen?|jede[nr]|nächsten?|selben|schönen|de[nr]|ein(?:e[mn])?|diese[mnr]|heute|\w*gestern|\w+tag|mittwoch)\s+$",
    re.I,
)
_SHORT = "|".join(name for name in SHORT_WEEKDAYS if len(name) > 2)
_WHICH = rf"{LAST}|{NEXT}|{THIS}"
_WEEKDAY = re.compile(  # "Freitag", "Montagabend", "Fri"
    rf"\b(?:(?P<name>{'|'.join(WEEKDAYS)})(?:morgen|abend|nacht|früh|(?:vor|nach)?mittag)?|(?P<short>{_SHORT}))\b", re.I
)
# "next week on "
_POINTED = re.compile(rf"\b(?P<which>{_WHICH})\s+(?P<week>(?:woche|week),?\s+(?:(?:am|on)\s+)?)?$", re.I)
# " of last week"
_WEEK_AFTER = re.compile(rf",?\s+(?:(?:of|in\sder|der)\s+)?(?P<which>{_WHICH})\s+(?P<week>woche|week)\b", re.I)
_DATE_AFTER = re.compile(r"\.?,? *\(?(?:de[nmr] |the )?\0")  # ", den " before a date that is already taken
_TWO_AWAY = re.compile(r"\b(?:(vorletzte)|übernächste)[nr]?\s$", re.I)
# The German short forms are too like other words to count alone: "am Sa.", "Mo. früh".
_TWO_LETTERS = re.compile(
    r"(?:(?<=\b[Aa]m )|(?<=\bseit )|(?<=ten )|\b(?=..\.? (?:früh|[Mm]orgen|[Aa]bend|[Nn]acht|\w*[Mm]ittag)))"
    r"(?P<name>Mo|Di|Mi|Do|Fr|Sa|So)\b(?P<short>)(?!\.?,? ?\0)"
)
_NAME = re.compile(r"\b(?:herrn?|frau|familie|mrs?\.?|ms\.?)\s+$", re.I)  # "Herr Freitag"
_NO_ONE_DAY = re.compile(  # "jeden Montag", "Black Friday"
    r"\b(?:jede[nr]|every|each|black|good|easter|cyber|(?:vorletzte|übernächste|erste|zweite|dritte|vierte)[nr]?(?:\swoche)?"
    r"|first|second|third|fourth)\s+$",
    re.I,
)
_COUNT = r"(?P<count>\d{1,3}|[^\W\d]{1,20})"
_DISTANCES = [
    re.compile(pattern, re.I)
    for pattern in (  # "gestern vor zwei Wochen", "three days ago"
        rf"\b(?:(?P<base>heute|gestern|vorgestern|morgen)\s)?(?P<way>vor|seit|in)\s(?:(?:genau|exactly)\s)?{_COUNT}"
        r"\s(?P<unit>tag(?:en)?|wochen?|days?|weeks?)\b(?!\s(?:from|after|before|nach|vor)\b)",
        rf"\b{_COUNT}\s(?P<unit>days?|weeks?)\s(?P<way>ago)(?:\s(?P<base>today|yesterday))?\b",
        rf"\b(?:ist|sind)\s(?:(?:jetzt|nun|heute)\s)?{_COUNT}\s(?P<unit>tage?|wochen?)\s(?P<way>her)\b(?P<base>)",
    )
]
_BASES = {"gestern": -1, "yesterday": -1, "vorgestern": -2, "morgen": 1}
_FROM_A_WEEKDAY = re.compile(rf"(?:\b(?:{'|'.join(WEEKDAYS)})|\d\.?|übermorgen|tomorrow),?\s+$", re.I)
_WEEKEND = re.compile(rf"\b(?:(?P<which>{LAST}|{NEXT})\s|am\s|(?:on|at|over)\sthe\s)(?:wochenende|weekend)\b", re.I)
# Other date arithmetic is not understood, and the day that it starts from is not the day that it means.
_SPAN = r"(?:tage?n?|wochen?|monate?n?|jahre?n?|days?|weeks?|fortnight|months?|years?)"
_COUNTED_FROM = re.compile(rf"\b{_SPAN}\s+(?:from|after|before|nach|vor)\s+(?:\w+\s+)?$", re.I)  # "weeks from "
_COUNTED_ON = re.compile(  # "Montag in zwei Wochen", "Friday after next"
    rf"\s+(?:(?:in|vor)\s+\w+\s+{_SPAN}|\w+\s+{_SPAN}\s+(?:ago|from)|(?:of|im)\s+(?:{'|'.join(MONTHS)})|(?:after\snext|before\slast))\b",
    re.I,
)


def find(reading: Reading) -> None:
    date_starts = {mention.start for mention in reading.mentions if mention.states and mention.states[0][0] == "date"}
    for pattern in _DISTANCES:
        reading.take(pattern, partial(_distance, reading))
    reading.take(_WEEKDAY, partial(_weekday, reading, date_starts))
    reading.take(_TWO_LETTERS, partial(_weekday, reading, date_starts))
    reading.take(_DAY_WORD, partial(_day_word, reading))
    reading.take(_WEEKEND, partial(_weekend, reading))


def _distance(reading: Reading, found: re.Match[str]) -> Sense | None:
    spelled = found["count"].lower()
    is_article = spelled in ("a", "one", "ein", "eine", "einem", "einer")
    count = 1 if is_article else int(spelled) if spelled.isdecimal() else number_words.whole(spelled)
    if not count or count > 999 or _FROM_A_WEEKDAY.search(reading.before(found)):
        return None
    days = count * (7 if found["unit"][0] in "wW" else 1) * (1 if found["way"].lower() == "in" else -1)
    states, needs = exact([reading.on + timedelta(days + _BASES.get((found["base"] or "").lower(), 0))]) or ((), ())
    return ([*states], ()) if is_article else ([number(count), *states], [number(count), *needs])


def _weekend(reading: Reading, found: re.Match[str]) -> Sense:
    """Reads "am Wochenende" as the last and the next Saturday and Sunday."""
    last = -((reading.on.weekday() - 5) % 7)
    step = direction(found["which"]) if found["which"] else 0
    saturdays = [last + 7] if step > 0 else [last, last + 7] if not step else [last - 7 * (last > -2)]
    states, _ = exact(reading.on + timedelta(day + n) for day in saturdays for n in (0, 1)) or ((), ())
    return states, ()


def _is_date_arithmetic(reading: Reading, found: re.Match[str]) -> bool:
    return bool(_COUNTED_FROM.search(reading.before(found)) or _COUNTED_ON.match(reading.after(found)))


def _day_word(reading: Reading, found: re.Match[str]) -> Sense | None:
    if found[0].lower() == "morgen" and _MORNING.search(reading.before(found)):
        return None
    if _is_date_arithmetic(reading, found):
        return None
    offsets = list(_DAY_WORDS)[(found.lastindex or 1) - 1]
    states, needs = exact(reading.on + timedelta(offset) for offset in offsets) or ((), ())
    return states, () if offsets == (0,) else needs  # "today" is true on any day


def _weekday(reading: Reading, date_starts: set[int], found: re.Match[str]) -> Sense | None:
    before, today = reading.before(found), reading.on.weekday()
    pointed = _WEEK_AFTER.match(reading.after(found)) or _POINTED.search(before)
    if _NAME.search(before) or (found["short"] and not _is_abbreviation(found["short"], before, bool(pointed))):
        return None
    day = ANY_WEEKDAY.get((found["name"] or found["short"]).lower(), 0)
    weekday = ("weekday", str(day))
    date_after = _DATE_AFTER.match(reading.rest, found.end(), found.end() + 12)
    date_follows = date_after and date_after.end() - 1 in date_starts
    if not date_follows and (far := _TWO_AWAY.search(before)):
        offset = (-((today - day) % 7) or -7) - 7 if far[1] else ((day - today) % 7 or 7) + 7
        return exact([reading.on + timedelta(offset)])
    if date_follows or _NO_ONE_DAY.search(before) or _is_date_arithmetic(reading, found):
        return same(weekday)  # "Montag, 2. März" is one date
    step = direction(pointed["which"]) if pointed else 0
    back, in_that_week = (today - day) % 7, day - today + 7 * step
    if pointed and pointed["week"]:
        offsets = [in_that_week]
    elif step:  # people mean the nearest, or the one in the neighbouring week
        offsets = list(dict.fromkeys([(-back or -7) if step < 0 else 7 - back, in_that_week]))
    elif pointed:
        offsets = list(dict.fromkeys([in_that_week, (day - today) % 7]))
    else:
        offsets = [-back, 7 - back] if back else [0, -7, 7]
    states, needs = exact(reading.on + timedelta(offset) for offset in offsets) or ((), ())
    return states, needs if step else [weekday]


def _is_abbreviation(word: str, before: str, pointed: bool) -> bool:
    announced = pointed or re.search(r"\b(?:on|by|until|since)\s+$", before, re.I)
    return bool(announced) and (word[0].isupper() or word not in ("sun", "sat"))
