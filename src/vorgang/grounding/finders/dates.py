"""Recognises dates, in digits and in words: "03.03.2026", "March 3rd", "am 15.", "3. bis 5. März".

"Gestern" and "next Friday" are in `relative_dates`; a date in a table's cell is read by `formats.tables.cells`.
"""

import re
from collections.abc import Iterable
from datetime import date, timedelta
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

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?![^\W\d])"
_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|[a-z]{3,5}teen"
_BELOW_100 = rf"(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:[ -](?:{_UNITS}))?|{_TEENS}|{_UNITS})\b"  # "forty-two"
# "dritten", "twenty-first"
_ORDINAL = r"(?:[^\W\d]{2,20}te[nmrs]?|(?:(?:twenty|thirty)[ -])?(?:first|second|third|[a-z]{3,9}th))\b"
# "3.", "3rd", "three"
_DAY = rf"(?P<day>\d{{1,2}}(?!\d)(?:st|nd|rd|th|\.?ten\b|\.)?|{_ORDINAL}|(?P<cardinal>{_BELOW_100}))"
_SPOKEN_YEAR = (  # "nineteen eighty-six", "zweitausendzehn"
    rf"(?:nineteen|twenty)[ -](?:oh[ -])?{_BELOW_100}|two thousand(?: (?:and )?{_BELOW_100})?"
    r"|(?:neunzehnhundert|zweitausend)[^\W\d]{0,24}\b"
)
_YEAR = rf"(?P<year>(?:19|20)\d\d|{_SPOKEN_YEAR}){NO_AMOUNT}"
# Two digits are a year only where they cannot be counting something: "3. März 25 war", not "3. März 25 Fotos".
_NO_NOUN = (
    r"[ \t]{0,3}(?:$|[\r\n])|[.,;!?)](?!\d)"
    r"|\s{1,3}(?:und|war|ist|hat|habe|wurde|in|im|an|auf|bei|um|gegen|and|at|was|is|i|we|when|for|with|to|or)\b"
)
_SHORT_YEAR = rf"(?:['’]|(?=\d\d(?:{_NO_NOUN})))(?P<short>\d\d)(?!\d)"  # "'26"
_WHICH = rf"(?P<which>{LAST}|{NEXT}|{THIS})\s"
# ", 2026", " '26", " letzten Jahres", or nothing
_THEN_YEAR = rf"(?:\.?\s?,?[\s/-]{{0,3}}(?:(?:of|in|des)\s)?(?:{_YEAR}|{_SHORT_YEAR}|{_WHICH}(?:jahr(?:es)?|year)\b))?"
_START = r"(?:(?<![\w.,/])|(?<=\./)|(?<=[^\W\d],))"
_MARK = r"[\s/-]{0,3}"
_NAMED = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_START}{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",  # "2026-Mar-03"
        rf"{_START}{_YEAR}[-/]{_DAY}[-/]{_MONTH}",  # "2026/03/Mar"
        rf"{_START}{_DAY}(?P<mark>[-/]|(?<=\d)(?=[a-z])){_MONTH}(?P=mark)(?P<year>\d\d)(?!\d)",  # "03-Mar-26"
        rf"{_START}{_DAY}{_MARK}(?:(?:day\s)?of\s)?{_MONTH}{_THEN_YEAR}",  # "3. März 2026", "3rd of March"
        rf"\b{_MONTH}(?P<mark>[-/]){_DAY}(?P=mark)(?P<year>\d\d)(?!\d)",  # "Mar-03-26"
        # "March 3rd, 2026", "2026 March 3"
        rf"(?:(?<![\w.,/-])(?P<early>(?:19|20)\d\d),?\s)?\b{_MONTH}\.?{_MARK}(?:the\s)?{_DAY}(?!:\d){NO_AMOUNT}{_THEN_YEAR}",
    )
]
_ANY_MONTH = re.compile(rf"(?<![^\W\d]){_MONTH}", re.I)
_APART = r"(?<![^\W_])(?<![^\W\d][-/])"  # "RE-2026-03-05" is a reference
_ENDS = r"(?!\d|[-/](?!\d\d?[.:/]|\d{4}-\d\d-|\d\d?-\d\d?-\d)\w)"  # and so is "2026-03-05-17", but not a range
_ISO = re.compile(rf"{_APART}(?<!\d[.,])((?:19|20)\d\d)([-/.])(\d\d?)\2(\d\d?)(?!\.\d){_ENDS}")  # "2026-03-05"
_WITH_YEAR = re.compile(  # "5.3.2026", "03/05/26"
    rf"{_APART}(?:(?<!\d[.,/])|(?<=[./]\d{{4}}[,/]))(?!(?<=\d-)\d\d?-)(\d\d?) ?([./-])\s?(\d\d?) ?\2"
    rf"(\s(?:19|20)\d\d{NO_AMOUNT}|(?:19|20)\d\d(?!\.?\d)|\d\d(?![.,:]?\d)){_ENDS}",
    re.I,
)
_MISTYPED = re.compile(  # "28 02 2026", "01.03,2026"
    rf"(?<![\w.,/-])(?<!\d )(\d\d?)(?:[.,](\d\d?)[.,]{{1,2}}|[ .]([01]\d) )((?:19|20)\d\d)(?! \d){NO_AMOUNT}", re.I
)
_MONTH_OF_YEAR = re.compile(rf"\b{_MONTH}\.?,?\s{{1,3}}(?:of\s)?{_YEAR}", re.I)  # "März 2026"
_MONTH_IN_DIGITS = re.compile(rf"(?<![\w.,/-])(?P<month>0[1-9]|1[0-2])[./]{_YEAR}(?![\w/-])", re.I)  # "03/2026"
_NO_YEAR = re.compile(  # "5.3.", "3/5"
    rf"(?<![\w,/])(?<!\d\.)(?<![^\W\d]-)(\d\d?)(?:\.\s?(\d\d?)\.(?!\d)|([./])(\d\d?)(?![\w/])){NO_AMOUNT}", re.I
)
_DAY_ALONE = re.compile(  # "15.", "15th of next month"
    rf"(?<![\w.,/-])(?P<day>\d\d?(?:st\b|nd\b|rd\b|th\b|\.(?!\d))|{_ORDINAL})"
    rf"(?:\s(?:of\s|des\s)?{_WHICH}(?:monats?|month)\b|(?={_NO_NOUN})|(?<=\.)(?=\s(?-i:[a-zäöü])))",
    re.I,
)
ANY_WEEKDAY = WEEKDAYS | SHORT_WEEKDAYS
_WEEKDAY_BEFORE = re.compile(rf"\b({'|'.join(ANY_WEEKDAY)})\.?,?\s+(?:\(|the\s|de[nmr]\s)?$", re.I)  # "Montag, den "
_DATED = re.compile(r"\b(am|vom|zum|den|dem|ab|seit|bis|on|since)\s+$", re.I)
_ON_THE = re.compile(r"\b(?:am|vom|zum|(?:seit|ab)\sdem|(?:on|by|since|until|till|for)\sthe)\s+$", re.I)
_ON_THE_SPOKEN = re.compile(r"\bon\sthe\s+$", re.I)  # not "zum ersten", "for the second"
_BORN = re.compile(r"(?:\bgeb(?:\.|oren|urts)|\bborn|\bbirth|\bdob\b|\*|\bez\b|erstzulassung|baujahr)\D{0,20}$", re.I)
_NIGHT_BEFORE = re.compile(r"\bnacht\s(?:auf(?:\sden)?|zum?)\s$", re.I)
_PRICE = re.compile(r"(?<![\d-])(?<![\d-]\s)[€$£]\s?$")  # a sign that no earlier number has used
_WHOLE_MONTH = re.compile(r"\b(?:im|in|anfang|mitte|ende)\s+$", re.I)

_RANGE_START = re.compile(  # "3. bis " before a date that is already taken
    r"(?<![\w.,/])(\d\d?)(?:\.\s?(?:bis(?:\szum)?|auf(?:\sden)?|zum|und(?:\sdem|\sam)?|oder|[-–/])"
    r"|(?:st|nd|rd|th)?\s(?:to|and|or|until)(?:\sthe)?"
    r"|(?:st|nd|rd|th)?\s?[-–])\s?(?=\0)"
)
_UNTIL = re.compile(r"\s?[-–]\s?|\s(?:bis(?:\szum)?|to|until|through)\s", re.I)
# "-5, 2026" after a date that is already taken
_RANGE_END = re.compile(rf"(?<=\0)(?:\s?[-–]\s?|\s(?:to|through|until)\s){_DAY}(?:,?\s{_YEAR}|(?={_NO_NOUN}))", re.I)


def direction(word: str) -> int:
    """Returns -1 for a word such as "last", 1 for "next", and 0 for "this"."""
    if re.fullmatch(LAST, word, re.I):
        return -1
    return 1 if re.fullmatch(NEXT, word, re.I) else 0


def _if_valid(year: int, month: int, day: int) -> list[date]:
    try:
        return [date(year, month, day)]
    except ValueError:
        return []


def _stated_by(day: date) -> list[Value]:
    text = day.isoformat()
    parts = [("day", text[5:]), ("month", text[:7]), ("day of month", text[8:]), ("weekday", str(day.weekday()))]
    return [("date", text), *parts]


def exact(days: Iterable[date]) -> Sense | None:
    """Returns the sense of a date that means one of these days, or None if there are none."""
    days = list(days)
    states = [value for day in days for value in _stated_by(day)]
    return (states, [("date", day.isoformat()) for day in days]) if days else None


def nearest(days: list[date], on: date) -> list[date]:
    """Returns, of days in order, the last up to `on` and the first from `on`."""
    return list(dict.fromkeys([day for day in days if day <= on][-1:] + [day for day in days if day >= on][:1]))


def _occurrences(month: int, day: int, on: date) -> list[date]:
    reach = 8 if (month, day) == (2, 29) else 1
    years = range(on.year - reach, on.year + reach + 1)
    return nearest([found for year in years for found in _if_valid(year, month, day)], on)


def _inexact(days: list[date], known: str = "day") -> Sense | None:
    """Returns the sense of a date of which the text gives only the part `known`. That part must be backed."""
    states = [value for day in days for value in _stated_by(day) if value[0] != "weekday"]
    return (states, dict.fromkeys(value for value in states if value[0] == known)) if days else None


def find_unmistakable(reading: Reading) -> None:
    """Takes dates that have a day, month and year in digits, or the name of a month."""
    reading.take(_ISO, partial(_iso, reading))
    reading.take(_WITH_YEAR, partial(_with_year, reading, _orders_in_use(reading)))
    reading.take(_MISTYPED, partial(_mistyped, reading))
    if _ANY_MONTH.search(reading.rest):
        for pattern in _NAMED:
            reading.take(pattern, partial(_named, reading))
        reading.take(_MONTH_OF_YEAR, partial(_month_of_year, reading))


def find_by_context(reading: Reading) -> None:
    """Takes dates that only their surroundings tell from a number: "03/2026", "am 5.3."."""
    reading.take(_MONTH_IN_DIGITS, partial(_month_of_year, reading))
    reading.take(_NO_YEAR, partial(_no_year, reading, _orders_in_use(reading)))


def find_day_alone(reading: Reading) -> None:
    reading.take(_DAY_ALONE, partial(_day_alone, reading))


def _impossible(found: re.Match[str]) -> Sense:
    """Reads a day such as the 31st of February as a reference, so that it backs no date and no number."""
    return same(("code", code(found[0])))


def _full_year(spelled: str, on: date) -> int:
    if not spelled.strip().isdecimal():
        return number_words.year(spelled)
    year = int(spelled)
    if year > 99:
        return year
    return year + (2000 if year + 2000 <= on.year + 20 else 1900)


def _past_year(spelled: str, reading: Reading, found: re.Match[str]) -> int:
    """Returns the full year of a date, which is not in the future if it is that of a birth or a first registration."""
    year = _full_year(spelled, reading.on)
    return year - 100 if len(spelled) == 2 and year > reading.on.year and _BORN.search(reading.before(found)) else year


def _day_number(spelled: str) -> int | None:
    digits = re.match(r"\d+", spelled)
    return int(digits[0]) if digits else number_words.ordinal(spelled)


def _orders_in_use(reading: Reading) -> set[str]:
    """Returns what comes first, "day" or "month", in those of the text's dates that can be read only one way."""
    pairs = [(int(found[1]), int(found[3])) for found in _WITH_YEAR.finditer(reading.text) if found[2] != "."]
    return {"day" if first > 12 else "month" for first, second in pairs if (first > 12) != (second > 12)}


def _orders(reading: Reading, in_use: set[str], first: int, second: int, mark: str) -> list[tuple[int, int]]:
    """Returns each (month, day) that two numbers can mean. English writers put either first."""
    if first > 12 or second > 12:
        return [(second, first) if first > 12 else (first, second)]
    if mark == "." or reading.german or in_use == {"day"}:
        return [(second, first)]
    return [(first, second)] if in_use == {"month"} else list(dict.fromkeys([(second, first), (first, second)]))


def _on_its_weekday(reading: Reading, found: re.Match[str], options: list[list[date]]) -> list[date]:
    """Returns the days of the options that fit the weekday before the date, or of all if none does."""
    if len(options) > 1 and (named := _WEEKDAY_BEFORE.search(reading.before(found))):
        weekday = ANY_WEEKDAY.get(named[1].lower())
        options = [option for option in options if any(day.weekday() == weekday for day in option)] or options
    return [day for option in options for day in option]


def _iso(reading: Reading, found: re.Match[str]) -> Sense | None:
    if LABEL.search(reading.before(found)):
        return None
    return exact(_if_valid(int(found[1]), int(found[3]), int(found[4])))


def _with_year(reading: Reading, in_use: set[str], found: re.Match[str]) -> Sense | None:
    if LABEL.search(reading.before(found)):
        return None
    year = _past_year(found[4], reading, found)
    pairs = _orders(reading, in_use, int(found[1]), int(found[3]), found[2])
    return exact(_on_its_weekday(reading, found, [_if_valid(year, *pair) for pair in pairs])) or _impossible(found)


def _mistyped(reading: Reading, found: re.Match[str]) -> Sense | None:
    days = _if_valid(int(found[4]), int(found[2] or found[3]), int(found[1]))
    return None if LABEL.search(reading.before(found)) else exact(days)


def _named(reading: Reading, found: re.Match[str]) -> Sense | None:
    parts, before = found.groupdict(), reading.before(found)
    month, day = MONTHS.get(found["month"].lower()), _day_number(found["day"])
    year = parts["year"] or parts.get("short") or parts.get("early")
    if not month or not day or day > 31 or (found[0][0].isdigit() and _PRICE.search(before)):
        return None
    if not year:
        bare = found["cardinal"] or found["day"].isdecimal()
        month_first = found.start("month") < found.start("day")
        verb = found["month"] == "may" and not (month_first and found["day"][0].isdigit()) and "of " not in found[0]
        noun_may_follow = not re.match(_NO_NOUN, reading.after(found), re.I)
        if verb and noun_may_follow and not re.search(r"\d\w\w", found[0]) and not _DATED.search(before):
            return None  # "3 may be enough"
        if bare and month_first and _WHOLE_MONTH.search(before):
            return None  # "im März 3 Fenster"
        if found["cardinal"] and month_first and noun_may_follow:
            return None  # "last May two cars"
    if year or parts.get("which"):
        full = _past_year(year, reading, found) if year else reading.on.year + direction(parts["which"])
        return exact(_if_valid(full, month, day)) or _impossible(found)
    return _inexact(_occurrences(month, day, reading.on)) or _impossible(found)


def _month_of_year(reading: Reading, found: re.Match[str]) -> Sense:
    month = int(found["month"]) if found["month"].isdecimal() else MONTHS.get(found["month"].lower(), 0)
    return same(("month", f"{_full_year(found['year'], reading.on)}-{month:02}"))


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
    options = [_occurrences(*pair, reading.on) for pair in _orders(reading, in_use, first, second, mark)]
    meaning = _inexact(_on_its_weekday(reading, found, options))
    if meaning and found[2] and not dated and not reading.german and " " not in found[0]:  # "It cost 12.10."
        also = number(Decimal(f"{found[1]}.{found[2]}"))
        return [*meaning[0], also], [*meaning[1], also]
    return meaning


def _day_alone(reading: Reading, found: re.Match[str]) -> Sense | None:
    """Reads "am 15." and "on the 15th" as the last and the next such day."""
    before = reading.before(found)
    cue = _ON_THE if found["day"][0].isdigit() else _ON_THE_SPOKEN
    announced = found["which"] or cue.search(before) or _WEEKDAY_BEFORE.search(before)
    if not announced or not (day := _day_number(found["day"])):
        return None
    steps = [direction(found["which"])] if found["which"] else range(-2, 3)
    months = (divmod(reading.on.year * 12 + reading.on.month - 1 + step, 12) for step in steps)
    options = [option for year, month in months for option in _if_valid(year, month + 1, day)]
    if found["which"]:
        return exact(options)
    closest = [[near] for near in nearest(options, reading.on)]
    return _inexact(_on_its_weekday(reading, found, closest), "day of month")


def find_ranges(reading: Reading) -> None:
    """Completes ranges of days, in which one date takes its month or year from the other."""
    _shared_year(reading)
    _shared_month(reading)


def find_eves(reading: Reading) -> None:
    """Lets "die Nacht zum 28. Februar" state the 27th as well."""
    for index, night in enumerate(reading.mentions):
        if _NIGHT_BEFORE.search(reading.text[max(0, night.start - 20) : night.start]):
            days = (date.fromisoformat(day) for sort, day in night.states if sort == "date")
            eves = (value for day in days if day > date.min for value in _stated_by(day - timedelta(1)))
            reading.mentions[index] = reading.mention(night.start, night.end, ([*night.states, *eves], night.needs))


def _shared_year(reading: Reading) -> None:
    """Gives the first date of "28. Februar bis 3. März 2024" the year of the second."""
    dated = {mention.start: mention for mention in reading.mentions if mention.needs[0][0] == "date"}
    for index, first in enumerate(reading.mentions):
        link = _UNTIL.match(reading.text, first.end)
        if first.needs[0][0] != "day" or not link or not (second := dated.get(link.end())):
            continue
        ends = [date.fromisoformat(end) for _, end in second.needs]
        pairs = [(int(day[:2]), int(day[3:])) for sort, day in first.needs if sort == "day"]
        starts = (start for end in ends for pair in pairs for start in _occurrences(*pair, end)[:1])
        if meaning := exact(dict.fromkeys(starts)):
            reading.mentions[index] = reading.mention(first.start, first.end, meaning)


def _shared_month(reading: Reading) -> None:
    """Takes the bare day in "3. bis 5. März" and "March 3-5", with the month and year of the other date."""
    starting = {mention.start: mention for mention in reading.mentions if mention.text[0].isdigit()}
    ending = {mention.end: index for index, mention in enumerate(reading.mentions) if mention.text[0].isalpha()}

    def first_day(found: re.Match[str]) -> Sense | None:
        if not (other := starting.get(found.end())) or MONEY_BEFORE.search(reading.before(found)):
            return None
        ends = [date.fromisoformat(day) for sort, day in other.states if sort == "date"]
        starts = [end.replace(day=int(found[1])) for end in ends if 0 < int(found[1]) < end.day]
        if "." in found[0] and not starts:  # "vom 28. auf den 1. März"
            eves = (end - timedelta(end.day) for end in ends if end.year > 1 and end.day < 10 and int(found[1]) > 20)
            starts = [day for eve in eves for day in _if_valid(eve.year, eve.month, int(found[1]))]
        return exact(starts) if starts and other.needs[0][0] == "date" else _inexact(starts)

    def last_day(found: re.Match[str]) -> Sense | None:
        if (index := ending.get(found.start())) is None or not (day := _day_number(found["day"])):
            return None
        other = reading.mentions[index]
        starts = [date.fromisoformat(start) for sort, start in other.states if sort == "date"]
        if not starts or other.needs[0][0] != "day" or day <= starts[0].day:
            return None
        if not found["year"]:
            return _inexact([end for start in starts for end in _if_valid(start.year, start.month, day)])
        year, month = _full_year(found["year"], reading.on), starts[0].month
        if first := exact(_if_valid(year, month, starts[0].day)):
            reading.mentions[index] = reading.mention(other.start, other.end, first)
        return exact(_if_valid(year, month, day))

    reading.take(_RANGE_START, first_day)
    reading.take(_RANGE_END, last_day)
