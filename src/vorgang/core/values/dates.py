"""Dates and times of day, in digits and in words, and relative to the day of writing."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal

from text_to_num import alpha2digit

from vorgang.core.values.mentions import Reading, Sense, Value, number
from vorgang.core.values.numbers import CURRENCY

_MONTH_NAMES = (
    "januar january jänner jan",
    "februar february feb",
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
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY_NAMES = (
    "montag monday",
    "dienstag tuesday",
    "mittwoch wednesday",
    "donnerstag thursday",
    "freitag friday",
    "samstag sonnabend saturday",
    "sonntag sunday",
)
_WEEKDAYS = {name: day for day, names in enumerate(_WEEKDAY_NAMES) for name in names.split()}
_OFFSETS = {
    "vorgestern": -2,
    "day before yesterday": -2,
    "gestern": -1,
    "gestrigen": -1,
    "yesterday": -1,
    "heute": 0,
    "heutigen": 0,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "morgen": 1,
    "tomorrow": 1,
    "übermorgen": 2,
    "uebermorgen": 2,
    "day after tomorrow": 2,
}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?![^\W\d])"
_ORDINAL = r"[^\W\d]{2,20}te[nmrs]?|(?:(?:twenty|thirty)[ -])?(?:first|second|third|[a-z]{3,9}th)"
_DAY = rf"(?P<day>\d{{1,2}}(?!\d)(?:st|nd|rd|th|\.)?|(?:{_ORDINAL})\b)"
_NO_AMOUNT = rf"(?![.,]?\d|\s*(?:{CURRENCY})(?![a-z]))"
_YEAR = rf"(?P<year>(?:19|20)\d\d){_NO_AMOUNT}"
# Two digits are a year only where they cannot be counting something: "3. März 25 war", not "3. März 25 Fotos".
_NO_NOUN = r"\s*$|[.,;!?)](?!\d)|\s+(?:und|war|ist|hat|wurde|in|im|an|auf|bei|um|and|at)\b"
_SHORT_YEAR = rf"(?:['’]|(?=\d\d(?:{_NO_NOUN})))(?P<short>\d\d)(?!\d)"
_THEN_YEAR = rf"(?:\.?\s?,?[\s/-]{{0,3}}(?:(?:of|in)\s)?(?:{_YEAR}|{_SHORT_YEAR}))?"
_START = r"(?:(?<![\w.,/])|(?<=\./))"
_NAMED = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_START}{_YEAR}[-/]{_MONTH}[-/]{_DAY}",
        rf"{_START}{_YEAR}[-/]{_DAY}[-/]{_MONTH}",
        rf"{_START}{_DAY}(?P<mark>[-/]){_MONTH}(?P=mark)(?P<year>\d\d)(?!\d)",
        rf"{_START}{_DAY}[\s/-]{{0,3}}(?:of\s)?{_MONTH}{_THEN_YEAR}",
        rf"\b{_MONTH}\.?[\s/-]{{0,3}}(?:the\s)?{_DAY}{_NO_AMOUNT}{_THEN_YEAR}",
    )
]
_MONTH_OF_YEAR = re.compile(rf"\b{_MONTH}\.?,?\s{{1,3}}{_YEAR}", re.I)
_ISO = re.compile(r"(?<![\d.,/])(?<![^\W\d]-)((?:19|20)\d\d)([-/.])(\d\d?)\2(\d\d?)(?![\d]|[-/]\d)")
_WITH_YEAR = re.compile(
    r"(?:(?<![\d,/])|(?<=\./))(?<!\d\.)(?<![^\W\d]-)(\d\d?)([./-])\s?(\d\d?)\2"
    rf"(\s(?:19|20)\d\d{_NO_AMOUNT}|(?:19|20)\d\d(?!\.?\d)|\d\d(?![.,]?\d))",
    re.I,
)
_RANGE_START = re.compile(
    r"(?<![\w.,/])(\d\d?)(?:\.\s?(?:bis(?:\szum)?|und|[-–/])|(?:st|nd|rd|th)\s(?:to|and)|[-–])\s?(?=\0)"
)
_NO_YEAR = re.compile(rf"(?<![\w,/])(?<!\d\.)(\d\d?)(?:\.\s?(\d\d?)\.(?!\d)|([./])(\d\d?)(?![\w/])){_NO_AMOUNT}", re.I)
_TIME = re.compile(
    r"(?<![\d:.,])(\d\d?)(?::(\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|(?<=:\d\d:\d\d)[+-]\d\d:\d\d)?(?!\d)"
    r"|(?:\.(\d\d))?(?= ?(?:uhr|[ap]\.?m)\b(?! \d)))(?: ?([ap])\.?m\b(?! \d))?",
    re.I,
)
_RELATIVE = re.compile(rf"\b(?:{'|'.join(_OFFSETS)}|(?:letzte|vergangene)n? nacht|last night)\b", re.I)
_WEEKDAY = re.compile(rf"\b({'|'.join(_WEEKDAYS)})(?:morgen|abend|nacht|(?:vor|nach)?mittag)?\b", re.I)
_MORNING = re.compile(r"(?i)\b(?:guten|am|[a-z]+[ae]n frühen|frühen|jeden|nächsten|heute|\w*gestern|\w+tag)\s+$")


def stated_by(day: date) -> list[Value]:
    text = day.isoformat()
    return [("date", text), ("day", text[5:]), ("month", text[:7]), ("weekday", str(day.weekday()))]


def _real(year: int, month: int, day: int) -> list[date]:
    try:
        return [date(year, month, day)]
    except ValueError:
        return []


def _exact(days: Iterable[date]) -> Sense | None:
    days = list(days)
    return ([v for day in days for v in stated_by(day)], [("date", day.isoformat()) for day in days]) if days else None


def _yearless(on: date, pairs: Iterable[tuple[int, int]]) -> tuple[list[Value], list[Value]]:
    """The last such day and the next."""
    states: list[Value] = []
    needs: list[Value] = []
    for month, day in pairs:
        days = [found for year in range(on.year - 4, on.year + 5) for found in _real(year, month, day)]
        near = [found for found in days if found <= on][-1:] + [found for found in days if found >= on][:1]
        states += [value for found in near for value in stated_by(found)[:3]]
        needs += [("day", f"{month:02}-{day:02}")] if near else []
    return states, needs


def _year(digits: str, on: date) -> int:
    year = int(digits)
    return year if year > 99 else year + (2000 if year + 2000 <= on.year + 20 else 1900)


def _day_number(word: str) -> int | None:
    if not word[0].isdigit():
        plain = word.lower().replace("fuenf", "fünf").replace("zwoelf", "zwölf").replace("dreissig", "dreißig")
        word = alpha2digit(plain, "de" if re.search("te[nmrs]?$", plain) else "en", threshold=0)
    found = re.match(r"\d+", word)
    return int(found[0]) if found else None


def find(reading: Reading) -> None:
    on = reading.on

    def orders(first: int, second: int, mark: str) -> list[tuple[int, int]]:
        """Month and day. English writers put either first."""
        if second > 12 or (mark != "." and not reading.german):
            return list(dict.fromkeys([(second, first), (first, second)]))
        return [(second, first)]

    def named(found: re.Match[str]) -> Sense | None:
        month, day = _MONTHS.get(found["month"].lower()), _day_number(found["day"])
        year = found["year"] or found.groupdict().get("short")
        verb = found["month"] == "may" and not year and not re.search(r"\d\w\w|of ", found[0])
        if not month or not day or verb:
            return None
        if year:
            return _exact(_real(_year(year, on), month, day))
        meaning = _yearless(on, [(month, day)])
        return meaning if meaning[0] else None

    def with_year(found: re.Match[str]) -> Sense | None:
        pairs = orders(int(found[1]), int(found[3]), found[2])
        return _exact(day for pair in pairs for day in _real(_year(found[4], on), *pair))

    def no_year(found: re.Match[str]) -> Sense | None:
        first, second, mark = int(found[1]), int(found[2] or found[4]), found[3] or "."
        dated = re.search(r"(?i)\b(?:am|vom|zum|den|dem|ab|seit|bis|on|since)\s+$", reading.before(found))
        if found[3] == "." and not (dated and (len(found[4]) == 2 or dated[0].lower().split()[0] in ("am", "vom"))):
            return None  # "22.04" is a number, unless the words before it say otherwise
        states, needs = _yearless(on, orders(first, second, mark) if second <= 12 or mark == "/" else [])
        if found[2] and not dated and not reading.german and " " not in found[0]:  # "It cost 12.10."
            also = [number(Decimal(f"{found[1]}.{found[2]}"))]
            return (states + also, needs + also) if states else None
        return (states, needs) if states else None

    def month_of_year(found: re.Match[str]) -> Sense:
        value = ("month", f"{found['year']}-{_MONTHS.get(found['month'].lower(), 0):02}")
        return [value], [value]

    def time(found: re.Match[str]) -> Sense | None:
        hour, minute = int(found[1]), int(found[2] or found[3] or 0)
        hour = hour % 12 + 12 * (found[4].lower() == "p") if found[4] and hour <= 12 else hour
        value = ("time", f"{hour:02}:{minute:02}")
        return ([value], [value]) if hour <= 24 and minute < 60 else None

    def relative(found: re.Match[str]) -> Sense | None:
        word = found[0].lower()
        if word == "morgen" and _MORNING.search(reading.before(found)):
            return None
        days = [on + timedelta(offset) for offset in ([_OFFSETS[word]] if word in _OFFSETS else [-1, 0])]
        states, needs = _exact(days) or ((), ())
        return states, () if _OFFSETS.get(word) == 0 else needs  # "today" is true on any day

    def weekday(found: re.Match[str]) -> Sense:
        day = _WEEKDAYS.get(found[1].lower(), 0)
        value, back = ("weekday", str(day)), (on.weekday() - day) % 7
        if re.match(r",? *(?:de[nm] |the )?\0", reading.rest[found.end() : found.end() + 8]):
            return [value], [value]  # "Montag, 2. März" is one date
        before = reading.before(found).lower()
        offsets = [-back, 7 - back] if back else [0, -7, 7]
        if re.search(r"\b(?:letzte|vergangene|vorige|last)\w*\s+(?:woche\s+)?$", before):
            offsets = [-back or -7, *([-back - 7] if back and back <= on.weekday() else [])]
        elif re.search(r"\b(?:nächste|naechste|kommende|next)\w*\s+(?:woche\s+)?$", before):
            offsets = [7 - back, *([14 - back] if back > on.weekday() else [])]
        return [v for offset in offsets for v in stated_by(on + timedelta(offset))], [value]

    def range_start(found: re.Match[str]) -> Sense | None:
        """The first day of "3. bis 5. März" takes its month and year from the second."""
        second = next((m for m in reading.mentions if m.start == found.end() and m.text[0].isdigit()), None)
        ends = [date.fromisoformat(day) for kind, day in (second.states if second else ()) if kind == "date"]
        days = [end.replace(day=int(found[1])) for end in ends if 0 < int(found[1]) < end.day]
        if not second or not (meaning := _exact(days)):
            return None
        return meaning if second.needs[0][0] == "date" else (meaning[0], [("day", f"{days[0]:%m-%d}")])

    reading.take(_ISO, lambda found: _exact(_real(int(found[1]), int(found[3]), int(found[4]))))
    reading.take(_WITH_YEAR, with_year)
    for pattern in _NAMED:
        reading.take(pattern, named)
    for pattern, sense in ((_MONTH_OF_YEAR, month_of_year), (_TIME, time), (_NO_YEAR, no_year)):
        reading.take(pattern, sense)
    reading.take(_RANGE_START, range_start)
    reading.take(_RELATIVE, relative)
    reading.take(_WEEKDAY, weekday)
