"""Recognises days that have a name: "Silvester", "Ostermontag", "am zweiten Weihnachtstag"."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from dateutil.easter import easter

from vorgang.grounding.finders.dates import LAST, exact, nearest
from vorgang.grounding.finders.mentions import Reading, Sense

Days = Callable[[int], list[date]]


def _fixed(month: int, *days: int) -> Days:
    return lambda year: [date(year, month, day) for day in days]


def _from_easter(*offsets: int) -> Days:
    return lambda year: [easter(year) + timedelta(offset) for offset in offsets]


_FEAST = r"[ ]?weihnachts(?:feier)?tag"
_NAMED: dict[str, Days] = {
    r"s[iy]lvesternacht|neujahrsnacht": lambda year: [date(year, 12, 31), date(year + 1, 1, 1)],
    r"s[iy]lvester(?:abend|tag)?|new year.s eve": _fixed(12, 31),
    r"neujahr(?:stag|smorgen)?|new year.s day": _fixed(1, 1),
    r"heiligabend|heilig(?:en|er)? abend|christmas eve": _fixed(12, 24),
    rf"(?:1\.|erste[nmr]){_FEAST}|christmas day": _fixed(12, 25),
    rf"(?:2\.|zweite[nmr]){_FEAST}|boxing day": _fixed(12, 26),
    r"weihnachten|christmas": _fixed(12, 24, 25, 26),
    r"nikolaustag|(?<=\ban )nikolaus": _fixed(12, 6),
    r"dreikönig(?:stag)?|heilige drei könige": _fixed(1, 6),
    r"valentinstag|valentine.s day": _fixed(2, 14),
    r"tag der arbeit|maifeiertag": _fixed(5, 1),
    r"mariä himmelfahrt": _fixed(8, 15),
    r"tag der (?:deutschen )?einheit": _fixed(10, 3),
    r"halloween|reformationstag": _fixed(10, 31),
    r"allerheiligen": _fixed(11, 1),
    r"weiberfastnacht|altweiber": _from_easter(-52),
    r"rosenmontag": _from_easter(-48),
    r"faschingsdienstag": _from_easter(-47),
    r"aschermittwoch": _from_easter(-46),
    r"gründonnerstag": _from_easter(-3),
    r"karfreitag|good friday": _from_easter(-2),
    r"karsamstag|ostersamstag": _from_easter(-1),
    r"ostersonntag|easter sunday": _from_easter(0),
    r"ostermontag|easter monday": _from_easter(1),
    r"ostern": _from_easter(0, 1),
    r"(?:christi )?himmelfahrt|vatertag": _from_easter(39),
    r"pfingstsonntag": _from_easter(49),
    r"pfingstmontag": _from_easter(50),
    r"pfingsten": _from_easter(49, 50),
    r"fronleichnam": _from_easter(60),
}
_DAY = re.compile(rf"\b(?:{'|'.join(f'({name})' for name in _NAMED)})\b", re.I)
_YEAR = re.compile(rf"\s(?:((?:19|20)\d\d)\b|(?:{LAST})\s(?:jahr|year))", re.I)
# "zwei Tage vor ", "Frohe ": the day itself is not meant
_NOT_THAT_DAY = re.compile(r"\b(?:vor|nach|before|after|frohe[sn]?|schöne[sn]?|merry|happy|herrn?)\s+$", re.I)


def find(reading: Reading) -> None:
    reading.take(_DAY, partial(_named, reading))


def _named(reading: Reading, found: re.Match[str]) -> Sense | None:
    if _NOT_THAT_DAY.search(reading.before(found)) or not 1583 < reading.on.year < 4098:
        return None
    days_in, on = list(_NAMED.values())[(found.lastindex or 1) - 1], reading.on
    if year := _YEAR.match(reading.after(found)):
        days = days_in(int(year[1]) if year[1] else on.year - 1)
    else:  # the last and the next
        options = {days[0]: days for days in map(days_in, range(on.year - 1, on.year + 2))}
        days = [day for first in nearest(list(options), on) for day in options[first]]
    states, _ = exact(days) or ((), ())
    return states, ()  # in an answer it may be a greeting, and asserts no date
