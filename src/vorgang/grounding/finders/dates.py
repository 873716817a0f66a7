"""Dates that name a day of the month, in digits and in words.

The names of months and weekdays, and what a day states.

Spans of days, in which one date takes its month or year from the other.
"""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import partial

from vorgang.grounding.finders import number_words
from vorgang.grounding.finders.mentions import Reading, Sense, Value, number, same
from vorgang.grounding.finders.numbers import MONEY_BEFORE, NO_AMOUNT
from vorgang.grounding.finders.references import LABEL, code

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


_MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?![^\W\d])"
_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|[a-z]{3,5}teen"
_BELOW_100 = rf"(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:[ -](?:{_UNITS}))?|{_TEENS}|{_UNITS})\b"
_ORDINAL = r"(?:[^\W\d]{2,20}te[nmrs]?|(?:(?:twenty|thirty)[ -])?(?:first|second|third|[a-z]{3,9}th))\b"
DAY = rf"(?P<day>\d{{1,2}}(?!\d)(?:st|nd|rd|th|\.?ten\b|\.)?|{_ORDINAL}|(?P<cardinal>{_BELOW_100}))"
_SPOKEN_YEAR = (
    rf"(?:nineteen|twenty)[ -](?:oh[ -])?{_BELOW_100}|two thousand(?: (?:and )?{_BELOW_100})?"
    r"|(?:neunzehnhundert|zweitausend)[^\W\d]{0,24}\b"
)
YEAR = rf"(?P<year>(?:19|20)\d\d|{_SPOKEN_YEAR}){NO_AMOUNT}"
# Two digits are a year only where they cannot be counting something: "3. März 25 war", not "3. März 25 Fotos".
NO_NOUN = (
    r"[ \t]{0,3}(?:$|[\r\n])|[.,;!?)](?!\d)"
    r"|\s{1,3}(?:und|war|ist|hat|habe|wurde|in|im|an|auf|bei|um|gegen|and|at|was|is|i|we|when|for|with|to|or)\b"
)
_SHORT_YEAR = rf"(?:['’]|(?=\d\d(?:{NO_NOUN})))(?P<short>\d\d)(?!\d)"
_WHICH = rf"(?P<which>{LAST}|{NEXT}|{THIS})\s"
_THEN_YEAR = rf"(?:\.?\s?,?[\s/-]{{0,3}}(?:(?:of|in|des)\s)?(?:{YEAR}|{_SHORT_YEAR}|{_WHICH}(?:jahr(?:es)?|year)\b))?"
_START = r"(?:(?<![\w.,/])|(?<=\./)|(?<=[^\W\d],))"
_MARK = r"[\s/-]{0,3}"
_NAMED = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_START}{YEAR}[-/.]{_MONTH}[-/.]{DAY}",
        rf"{_START}{YEAR}[-/]{DAY}[-/]{_MONTH}",
        rf"{_START}{DAY}(?P<mark>[-/]|(?<=\d)(?=[a-z])){_MONTH}(?P=mark)(?P<year>\d\d)(?!\d)",
        rf"{_START}{DAY}{_MARK}(?:(?:day\s)?of\s)?{_MONTH}{_THEN_YEAR}",
        rf"\b{_MONTH}(?P<mark>[-/]){DAY}(?P=mark)(?P<year>\d\d)(?!\d)",
        rf"(?:(?<![\w.,/-])(?P<early>(?:19|20)\d\d),?\s)?\b{_MONTH}\.?{_MARK}(?:the\s)?{DAY}(?!:\d){NO_AMOUNT}{_THEN_YEAR}",
    )
]
_ANY_MONTH = re.compile(rf"(?<![^\W\d]){_MONTH}", re.I)
_APART = r"(?<![^\W_])(?<![^\W\d][-/])"  # "RE-2026-03-05" is a reference
_ENDS = r"(?!\d|[-/](?!\d\d?[.:/]|\d{4}-\d\d-|\d\d?-\d\d?-\d)\w)"  # and so is "2026-03-05-17", but not a range
_ISO = re.compile(rf"{_APART}(?<!\d[.,])((?:19|20)\d\d)([-/.])(\d\d?)\2(\d\d?)(?!\.\d){_ENDS}")
_WITH_YEAR = re.compile(
    rf"{_APART}(?:(?<!\d[.,/])|(?<=[./]\d{{4}}[,/]))(?!(?<=\d-)\d\d?-)(\d\d?) ?([./-])\s?(\d\d?) ?\2"
    rf"(\s(?:19|20)\d\d{NO_AMOUNT}|(?:19|20)\d\d(?!\.?\d)|\d\d(?![.,:]?\d)){_ENDS}",
    re.I,
)
_MONTH_OF_YEAR = re.compile(rf"\b{_MONTH}\.?,?\s{{1,3}}(?:of\s)?{YEAR}", re.I)
_MONTH_IN_DIGITS = re.compile(rf"(?<![\w.,/-])(?P<month>0[1-9]|1[0-2])[./]{YEAR}(?![\w/-])", re.I)
_NO_YEAR = re.compile(
    rf"(?<![\w,/])(?<!\d\.)(?<![^\W\d]-)(\d\d?)(?:\.\s?(\d\d?)\.(?!\d)|([./])(\d\d?)(?![\w/])){NO_AMOUNT}", re.I
)
_DAY_ALONE = re.compile(
    rf"(?<![\w.,/-])(?P<day>\d\d?(?:st\b|nd\b|rd\b|th\b|\.(?!\d))|{_ORDINAL})"
    rf"(?:\s(?:of\s|des\s)?{_WHICH}(?:monats?|month)\b|(?={NO_NOUN})|(?<=\.)(?=\s(?-i:[a-zäöü])))",
    re.I,
)
_ANY_WEEKDAY = WEEKDAYS | SHORT_WEEKDAYS
_WEEKDAY_BEFORE = re.compile(rf"\b({'|'.join(_ANY_WEEKDAY)})\.?,?\s+(?:\(|the\s|de[nmr]\s)?$", re.I)
_DATED = re.compile(r"\b(am|vom|zum|den|dem|ab|seit|bis|on|since)\s+$", re.I)
_ON_THE = re.compile(r"\b(?:am|vom|zum|(?:seit|ab)\sdem|(?:on|by|since|until|till|for)\sthe)\s+$", re.I)
_ON_THE_SPOKEN = re.compile(r"\bon\sthe\s+$", re.I)  # not "zum ersten", "for the second"
_PRICE = re.compile(r"(?<![\d-])(?<![\d-]\s)[€$£]\s?$")  # a sign that no earlier number has used
_WHOLE_MONTH = re.compile(r"\b(?:im|in|anfang|mitte|ende)\s+$", re.I)


def in_full(reading: Reading) -> None:
    """Dates that cannot be anything else."""
    reading.take(_ISO, partial(_iso, reading))
    reading.take(_WITH_YEAR, partial(_with_year, reading, _orders_in_use(reading)))
    if _ANY_MONTH.search(reading.rest):
        for pattern in _NAMED:
            reading.take(pattern, partial(_named, reading))
        reading.take(_MONTH_OF_YEAR, partial(_month_of_year, reading))


def in_part(reading: Reading) -> None:
    """Dates that only their surroundings tell from a number."""
    reading.take(_MONTH_IN_DIGITS, partial(_month_of_year, reading))
    reading.take(_NO_YEAR, partial(_no_year, reading, _orders_in_use(reading)))


def day_alone(reading: Reading) -> None:
    reading.take(_DAY_ALONE, partial(_day_alone, reading))


def _impossible(found: re.Match[str]) -> Sense:
    """The 31st of February backs no date, and its parts back no number."""
    return same(("code", code(found[0])))


def full_year(spelled: str, on: date) -> int:
    if not spelled.strip().isdecimal():
        return number_words.year(spelled)
    year = int(spelled)
    return year if year > 99 else year + (2000 if year + 2000 <= on.year + 20 else 1900)


def day_number(spelled: str) -> int | None:
    digits = re.match(r"\d+", spelled)
    return int(digits[0]) if digits else number_words.ordinal(spelled)


def _orders_in_use(reading: Reading) -> set[str]:
    """What comes first in those of the text's dates that can be read only one way."""
    pairs = [(int(found[1]), int(found[3])) for found in _WITH_YEAR.finditer(reading.text) if found[2] != "."]
    return {"day" if first > 12 else "month" for first, second in pairs if (first > 12) != (second > 12)}


def _orders(reading: Reading, in_use: set[str], first: int, second: int, mark: str) -> list[tuple[int, int]]:
    """Month and day. English writers put either first."""
    if first > 12 or second > 12:
        return [(second, first) if first > 12 else (first, second)]
    if mark == "." or reading.german or in_use == {"day"}:
        return [(second, first)]
    return [(first, second)] if in_use == {"month"} else list(dict.fromkeys([(second, first), (first, second)]))


def _on_its_weekday(reading: Reading, found: re.Match[str], options: list[list[date]]) -> list[date]:
    """Of two orders, the one that fits the weekday before the date."""
    if len(options) > 1 and (named := _WEEKDAY_BEFORE.search(reading.before(found))):
        weekday = _ANY_WEEKDAY.get(named[1].lower())
        options = [option for option in options if any(day.weekday() == weekday for day in option)] or options
    return [day for option in options for day in option]


def _iso(reading: Reading, found: re.Match[str]) -> Sense | None:
    if LABEL.search(reading.before(found)):
        return None
    return exact(real(int(found[1]), int(found[3]), int(found[4])))


def _with_year(reading: Reading, in_use: set[str], found: re.Match[str]) -> Sense | None:
    if LABEL.search(reading.before(found)):
        return None
    year, pairs = full_year(found[4], reading.on), _orders(reading, in_use, int(found[1]), int(found[3]), found[2])
    return exact(_on_its_weekday(reading, found, [real(year, *pair) for pair in pairs])) or _impossible(found)


def _named(reading: Reading, found: re.Match[str]) -> Sense | None:
    parts, before = found.groupdict(), reading.before(found)
    month, day = MONTHS.get(found["month"].lower()), day_number(found["day"])
    year = parts["year"] or parts.get("short") or parts.get("early")
    if not month or not day or day > 31 or (found[0][0].isdigit() and _PRICE.search(before)):
        return None
    if not year:
        bare, month_first = found["cardinal"] or found["day"].isdecimal(), found.start("month") < found.start("day")
        verb = found["month"] == "may" and not (month_first and found["day"][0].isdigit()) and "of " not in found[0]
        may_prelease = not re.match(NO_NOUN, reading.after(found), re.I)
        if verb and may_prelease and not re.search(r"\d\w\w", found[0]) and not _DATED.search(before):
            return None  # "3 may be enough"
        if bare and month_first and _WHOLE_MONTH.search(before):
            return None  # "im März 3 Fenster"
        if found["cardinal"] and month_first and may_prelease:
            return None  # "last May two cars"
    if year or parts.get("which"):
        full = full_year(year, reading.on) if year else reading.on.year + step(parts["which"])
        return exact(real(full, month, day)) or _impossible(found)
    return inexact(occurrences(month, day, reading.on)) or _impossible(found)


def _month_of_year(reading: Reading, found: re.Match[str]) -> Sense:
    month = int(found["month"]) if found["month"].isdecimal() else MONTHS.get(found["month"].lower(), 0)
    return same(("month", f"{full_year(found['year'], reading.on)}-{month:02}"))


def _no_year(reading: Reading, in_use: set[str], found: re.Match[str]) -> Sense | None:
    first, second, mark = int(found[1]), int(found[2] or found[4]), found[3] or "."
    before = reading.before(found)
    dated = _DATED.search(before) or _WEEKDAY_BEFORE.search(before)
    if _PRICE.search(before) or (mark == "." and second > 12 and (reading.german or not dated)):
        return None
    if found[3] == "." and not (dated and (len(found[4]) == 2 or dated[1].lower() in ("am", "vom"))):
        return None  # "22.04" is a number, unless the words before it say otherwise
    if mark == "/" and not dated and re.fullmatch(r"1/[2348]|2/3|3/4|[357]/8|24/7", found[0]):
        return None
    options = [occurrences(*pair, reading.on) for pair in _orders(reading, in_use, first, second, mark)]
    meaning = inexact(_on_its_weekday(reading, found, options))
    if meaning and found[2] and not dated and not reading.german and " " not in found[0]:  # "It cost 12.10."
        also = number(Decimal(f"{found[1]}.{found[2]}"))
        return [*meaning[0], also], [*meaning[1], also]
    return meaning


def _day_alone(reading: Reading, found: re.Match[str]) -> Sense | None:
    """The last and the next such day, for "am 15." and "on the 15th"."""
    before, on = reading.before(found), reading.on
    cue = _ON_THE if found["day"][0].isdigit() else _ON_THE_SPOKEN
    announced = found["which"] or cue.search(before) or _WEEKDAY_BEFORE.search(before)
    if not announced or not (day := day_number(found["day"])):
        return None
    steps = [step(found["which"])] if found["which"] else range(-2, 3)
    months = (divmod(on.year * 12 + on.month - 1 + step, 12) for step in steps)
    options = [option for year, month in months for option in real(year, month + 1, day)]
    if found["which"]:
        return exact(options)
    return inexact(_on_its_weekday(reading, found, [[near] for near in nearest(options, on)]), "day of month")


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
        starts = (start for end in ends for pair in pairs for start in occurrences(*pair, end)[:1])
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
