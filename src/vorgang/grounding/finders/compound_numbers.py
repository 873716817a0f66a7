"""Joins numbers that are written in several pieces: "3 Euro 50", "two point five", "2 bis 3 Mio.", "minus fünf"."""

import re
from decimal import Decimal

from vorgang.grounding.finders.mentions import Mention, Reading, number, same
from vorgang.grounding.finders.number_words import whole
from vorgang.grounding.finders.numbers import CURRENCY, MONEY_AFTER, MONEY_BEFORE, SCALE, factor

_DIGIT_WORD = (
    "null|eins|zwei|zwo|drei|vier|f(?:ü|ue)nf|sechs|sieben|acht|neun|"
    "zero|oh|one|two|three|four|five|six|seven|eight|nine"
)
_POINT = re.compile(r"\s(?:komma|point)\s", re.I)
_PLACES = re.compile(rf"(?:(?:{_DIGIT_WORD})\b\s?){{1,12}}(?<!\s)", re.I)  # "eins vier" after "Komma"
_SCALED = re.compile(rf"\s({SCALE})\b", re.I)
_ENDS_IN_SCALE = re.compile(rf"(?<![^\W\d])({SCALE})$", re.I)
_DOZEN = re.compile(r"\s(?:dutzend|dozen)\b", re.I)
_MAIN_UNIT = re.compile(rf"\s?(?:us\s)?(?!cent)(?:{CURRENCY})(?P<link>\s(?:und|and)|,)?\s|€", re.I)  # " Euro und "
_CENTS = re.compile(r"\s?(?:cents?|ct|pence|penny|rappen)\b", re.I)
_RANGE = re.compile(r"\s?[-–]\s?|\s(?:bis|to)\s", re.I)
_BETWEEN = re.compile(r"zwischen\s$", re.I)
_MAY_BE_ITS_OWN = re.compile(r"(?:\d,|(?<![.!?:])\s[A-ZÄÖÜ]\w+|nr\.?)\s$")  # "20, " in a list, or " Rechnung "
_MINUS = re.compile(r"\b(?:minus|negative)\s$", re.I)
_STATES_A_VALUE = re.compile(r"(?:^|[:=(]|\b(?:ist|sind|beträgt|bei|auf|von|is|was|at|of|to))\s*$", re.I)  # "beträgt "


def join(reading: Reading) -> None:
    """Replaces the mentions of a number's pieces by one mention of the whole. It runs after all the finders."""
    joined: list[Mention] = []
    for mention in sorted(reading.mentions, key=lambda mention: mention.start):
        if joined and mention.start < joined[-1].end:
            continue  # a decimal place, which the number before it has taken
        mention = _with_decimal_places(reading, mention) or _in_dozens(reading, mention) or mention
        if joined and (both := _added_up(reading, joined[-1], mention)):
            joined[-1] = both
            continue
        if joined:
            joined[-1] = _range_start(reading, joined[-1], mention) or joined[-1]
        joined.append(mention)
    starts = [0, *(mention.end for mention in joined)]
    reading.mentions = [
        _with_minus(reading, mention, previous_end) or mention
        for mention, previous_end in zip(joined, starts, strict=False)
    ]


def _amount(mention: Mention) -> Decimal | None:
    """The number that a mention is, if it is exactly one."""
    return Decimal(mention.states[0][1]) if [sort for sort, _ in mention.states] == ["number"] else None


def _with_decimal_places(reading: Reading, mention: Mention) -> Mention | None:
    point = _POINT.match(reading.text, mention.end)
    if not point or (units := _amount(mention)) is None or units != int(units):
        return None
    following = re.match(rf"\w+(?:ty[ -](?:{_DIGIT_WORD})\b)?", reading.text[point.end() : point.end() + 40], re.I)
    if places := _PLACES.match(reading.text, point.end()):
        digits, end = "".join(str(whole(word) or 0) for word in places[0].split()), places.end()
    elif following and (value := whole(following[0])) is not None:
        digits, end = str(value), point.end() + following.end()
    else:
        return None
    amount = Decimal(f"{units}.{digits}")
    if scaled := _SCALED.match(reading.text, end):
        amount, end = amount * factor(scaled[1], reading.german), scaled.end()
    return reading.mention(mention.start, end, same(number(amount)))


def _in_dozens(reading: Reading, mention: Mention) -> Mention | None:
    dozen = _DOZEN.match(reading.text, mention.end)
    if not dozen or (count := _amount(mention)) is None:
        return None
    return reading.mention(mention.start, dozen.end(), same(number(count * 12)))


def _scale(reading: Reading, mention: Mention) -> int:
    scale = _ENDS_IN_SCALE.search(mention.text[-16:])
    return factor(scale[1], reading.german) if scale else 1


def _added_up(reading: Reading, first: Mention, second: Mention) -> Mention | None:
    if second.start - first.end > 20 or (large := _amount(first)) is None or (small := _amount(second)) is None:
        return None
    between, after = reading.text[first.end : second.start], reading.text[second.end : second.end + 12]
    if between == " " and _scale(reading, second) > 1 and 0 < small < _scale(reading, first):  # "2 Mio 500 Tsd"
        return reading.mention(first.start, second.end, same(number(large + small)))
    if between in (", ", " ,", " , ") and re.fullmatch(r"[\d.]+ ?, ?\d\d", reading.text[first.start : second.end]):
        return _with_parted_cents(reading, first, second, large + small / 100)
    unit = _MAIN_UNIT.fullmatch(between)
    if not unit or large != int(large) or small != int(small) or large < 0 or not 0 < small < 100:
        return None
    if (
        between == "€"
        or _CENTS.match(after)
        or (not unit["link"] and small >= 10 and re.match(r"$|[.,;!?](?!\S)", after))
    ):
        return reading.mention(first.start, second.end, same(number(large + small / 100)))
    return None


def _with_parted_cents(reading: Reading, first: Mention, second: Mention, amount: Decimal) -> Mention | None:
    """Reads "1250, 50 Euro" as one amount. After a noun, it may also be a number and an amount."""
    before = reading.text[max(0, first.start - 30) : first.start]
    if not (MONEY_AFTER.match(reading.text, second.end) or MONEY_BEFORE.search(before)):
        return None
    apart = (
        (*first.states, *second.states) if _MAY_BE_ITS_OWN.search(before) and not MONEY_BEFORE.search(before) else ()
    )
    return reading.mention(first.start, second.end, ([number(amount), *apart], [number(amount), *apart[1:]]))


def _range_start(reading: Reading, first: Mention, second: Mention) -> Mention | None:
    """Gives the start of a range the scale of its end: the 2 of "2 bis 3 Mio." or "2-3.000" is no two."""
    is_between = reading.text[first.end : second.start] == " und " and _BETWEEN.search(
        reading.text, max(0, first.start - 10), first.start
    )
    if not (is_between or _RANGE.fullmatch(reading.text, first.end, second.start)):
        return None
    low, high, scale = _amount(first), _amount(second), _scale(reading, second)
    if low is None or high is None:
        return None
    if scale == 1:  # only a round end has left its zeros out, and no range spans much more than twice its start
        scale = next((one for one in (1000, 100) if not high % one and low * one < high <= 2 * low * one), 1)
    if scale == 1 or not 0 < low * scale < high:
        return None
    return reading.mention(first.start, first.end, same(number(low * scale)))


def _with_minus(reading: Reading, mention: Mention, previous_end: int) -> Mention | None:
    before = reading.text[max(0, mention.start - 30) : mention.start]
    minus = _MINUS.search(before)
    if not minus or (amount := _amount(mention)) is None or (start := mention.start - len(minus[0])) < previous_end:
        return None
    # In "die Summe minus 150 Euro", the word is no sign.
    values = [number(amount.copy_negate())]
    if not _STATES_A_VALUE.search(before[: minus.start()]):
        values.append(number(amount))
    return reading.mention(start, mention.end, same(*values))
