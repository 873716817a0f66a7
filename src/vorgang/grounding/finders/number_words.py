"""Numbers in words.

Numbers that are written in several pieces: "3 Euro 50", "two point five", "2 bis 3 Mio.", "minus fünf".
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache, partial

from text_to_num import alpha2digit, text2num

from vorgang.grounding.finders.mentions import Mention, Reading, Sense, number, same
from vorgang.grounding.finders.numbers import CURRENCY, FACTORS, SCALE, factor

_GERMAN = (
    "null|ein[es]?|zw(?:ei|o|anzig|(?:ö|oe)lf)|drei(?:(?:ß|ss)ig)?|vier|f(?:ü|ue)nf|sechs?|sieb(?:en)?|acht|neun|"
    "zehn|elf|zig|und|hundert|tausend|million(?:en)?|milliarden?|billionen"
)
_ENGLISH = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|trillion|and"
)
_ADJECTIVE = r"(?:mal|fach|tägig|wöchig|monatig|jährig|stündig)(?:e[nmrs]?)?"
_RUNS = {
    "de": re.compile(
        rf"\b(?:{_GERMAN}){{1,24}}(?:(?={_ADJECTIVE}\b)|\b(?:\s{{1,3}}(?:{_GERMAN}){{1,24}}\b){{0,12}})", re.I
    ),
    "en": re.compile(rf"\b(?:{_ENGLISH})\b(?:[\s-]{{1,3}}(?:{_ENGLISH})\b){{0,24}}", re.I),
}
# "zwanzig und drei" are two numbers; "hundert und drei" is one.
_LOOSE_AND = re.compile(
    r"^[ua]nd\b|\b[ua]nd$|(?<!hundert)(?<!tausend)(?<!hundred)(?<!thousand)(?<!illion) [ua]nd (?!\w+[zß]ig)"
)
_ARTICLES = {"ein", "eine", "eins", "one", "null"}
_UNIT = re.compile(
    rf"\s{{0,3}}(?:{CURRENCY}|%|prozent|per\s?cent|dutzend|dozen|komma|point\s(?:{_ENGLISH}))(?![a-z])", re.I
)
_HEED = re.compile(r"\b(?:gib|gebt|geben|gibt|gab|hab|habt|außer|ausser|in)\s+(?:\w+\s+){0,3}$", re.I)
_HEED_AFTER = re.compile(r"\s*(?:$|[.,:;!]|(?:auf|darauf|dass|zu|ge[bg]|gelassen|lassen|nehmen|genommen)\w*\b)")
_ORDINAL_AFTER = re.compile(r"[ -](?:first|third|(?:four|fif|six|seven|eigh|nin)th)\b|-second\b", re.I)
_SCALE_WORD = "|".join(word for word in sorted(FACTORS, key=len, reverse=True) if len(word) > 2)
_PARTS = {
    "halb": "0.5",
    "half": "0.5",
    "viertel": "0.25",
    "quarter": "0.25",
    "dreiviertel": "0.75",
    "anderthalb": "1.5",
}
_BROKEN = re.compile(
    rf"\b(?:(?P<part>{'|'.join(_PARTS)})(?:e[nrs]?|(?:\sof)?\sa)?"
    rf"|(?P<halved>(?:{_GERMAN}){{1,6}}?|(?:{_ENGLISH})(?:[ -](?:{_ENGLISH}))?)(?:(?:und)?einhalb|\sand\sa\shalf))"
    rf"(?:\s?(?P<scale>{_SCALE_WORD}))?\b",
    re.I,
)


def _plain(spelled: str) -> str:
    return spelled.lower().replace("fuenf", "fünf").replace("zwoelf", "zwölf").replace("dreissig", "dreißig")


@lru_cache(maxsize=4096)
def _value(spelled: str, language: str) -> int | None:
    spelled = re.sub(r"\beine\b", "ein", _plain(spelled))
    if _LOOSE_AND.search(spelled):
        return None
    # text2num stops at the second of two large scales: "one billion two hundred million".
    if large := re.fullmatch(r"(.+? (?:b|tr)illion)\b (?:and )?(.+)", spelled):
        head, tail = _value(large[1], language), _value(large[2], language)
        return head + tail if head and tail and tail < factor(large[1].split()[-1], language == "de") else None
    try:
        return int(text2num(spelled, language))
    except ValueError:
        return None


def whole(spelled: str) -> int | None:
    values = (_value(spelled.replace("-", " "), language) for language in ("de", "en"))
    return next((value for value in values if value is not None), None)


def ordinal(spelled: str) -> int | None:
    plain = _plain(spelled)
    digits = re.match(r"\d+", alpha2digit(plain, "de" if re.search("(?<!^)te[nmrs]?$", plain) else "en", threshold=0))
    return int(digits[0]) if digits else None


def year(spelled: str) -> int:
    """A year as it is spoken: "nineteen eighty-six", "neunzehnhundertsechs". 0 if it is none."""
    if century := re.fullmatch(r"(nineteen|twenty|neunzehnhundert)[ -]?(?:oh[ -]|und)?(.*)", spelled.lower()):
        rest = whole(century[2]) if century[2] else 0
        return 0 if rest is None else (2000 if century[1] == "twenty" else 1900) + rest
    return whole(spelled) or 0


def find(reading: Reading) -> None:
    reading.take(_BROKEN, partial(_broken, reading))
    # The text's own language first: both know "Million".
    for language in ("de", "en") if reading.german else ("en", "de"):
        runs = _RUNS[language].finditer(reading.rest)
        reading.take_spans(span for run in runs for span in _numbers_in(reading, run, language))


def _broken(reading: Reading, found: re.Match[str]) -> Sense | None:
    """A number that is not whole. Left to the other finders, "eine halbe Million" would back a million."""
    if found["part"]:
        if not found["scale"] and found["part"].lower() != "anderthalb":
            return None
        amount = Decimal(_PARTS.get(found["part"].lower(), "0"))
    elif (units := whole(found["halved"])) is not None:
        amount = units + Decimal("0.5")
    else:
        return None
    return same(number(amount * factor(found["scale"] or "", reading.german)))


def _numbers_in(reading: Reading, run: re.Match[str], language: str) -> Iterator[tuple[int, int, Sense]]:
    """The longest numbers that a run of number words has, from the left."""
    words = list(re.finditer(r"\w+", run[0]))
    first = 0
    while first < len(words):
        taken, amount, misses = 0, 0, 0
        # "hundred and" is no number yet, but no number goes on past three such words.
        for count in range(1, len(words) - first + 1):
            value = _value(" ".join(word[0] for word in words[first : first + count]), language)
            taken, amount, misses = (taken, amount, misses + 1) if value is None else (count, value, 0)
            if misses > 2:
                break
        if taken:
            start, end = run.start() + words[first].start(), run.start() + words[first + taken - 1].end()
            if meaning := _meaning(reading, start, end, amount):
                yield start, end, meaning
        first += taken or 1


def _meaning(reading: Reading, start: int, end: int, amount: int) -> Sense | None:
    text = reading.text
    word, before, after = text[start:end].lower(), text[max(0, start - 40) : start], text[end : end + 40]
    if _UNIT.match(after):
        return same(number(amount))
    if word in _ARTICLES:
        counts = word == "eins" or (word in ("one", "null") and not before.strip() and not after.strip(" .!"))
        return ([number(amount)], ()) if counts else None
    heed = word == "acht" and (
        (_HEED.search(before) and _HEED_AFTER.match(after)) or re.match(r"\s+(?:zu\s+)?geben\b", after)
    )
    thanks = re.match(r"\s+(?:dank|thanks)\b", after, re.I)
    vague = word in ("millionen", "milliarden", "billionen")
    ordinal_follows = amount >= 20 and _ORDINAL_AFTER.match(after)
    if (
        heed
        or thanks
        or vague
        or ordinal_follows
        or (word == "elf" and not reading.german and text.strip().lower() != word)
    ):
        return None
    return same(number(amount))


_DIGIT_WORD = (
    "null|eins|zwei|zwo|drei|vier|f(?:ü|ue)nf|sechs|sieben|acht|neun|"
    "zero|oh|one|two|three|four|five|six|seven|eight|nine"
)
_POINT = re.compile(r"\s(?:komma|point)\s", re.I)
_PLACES = re.compile(rf"(?:(?:{_DIGIT_WORD})\b\s?){{1,12}}(?<!\s)", re.I)
_SCALED = re.compile(rf"\s({SCALE})\b", re.I)
_ENDS_IN_SCALE = re.compile(rf"(?<![^\W\d])({SCALE})$", re.I)
_DOZEN = re.compile(r"\s(?:dutzend|dozen)\b", re.I)
_MAIN_UNIT = re.compile(rf"\s?(?:us\s)?(?!cent)(?:{CURRENCY})(?P<link>\s(?:und|and)|,)?\s", re.I)
_CENTS = re.compile(r"\s?(?:cents?|ct|pence|penny|rappen)\b", re.I)
_RANGE = re.compile(r"\s?[-–]\s?|\s(?:bis|to)\s", re.I)
_MINUS = re.compile(r"\b(?:minus|negative)\s$", re.I)
_STATES_A_VALUE = re.compile(r"(?:^|[:=(]|\b(?:ist|sind|beträgt|bei|auf|von|is|was|at|of|to))\s*$", re.I)


def join(reading: Reading) -> None:
    joined: list[Mention] = []
    for mention in sorted(reading.mentions, key=lambda mention: mention.start):
        if joined and mention.start < joined[-1].end:
            continue  # a decimal place, which the number before it has taken
        mention = _with_places(reading, mention) or _in_dozens(reading, mention) or mention
        if joined and (both := _as_one(reading, joined[-1], mention)):
            joined[-1] = both
            continue
        if joined:
            joined[-1] = _range_start(reading, joined[-1], mention) or joined[-1]
        joined.append(mention)
    starts = [0, *(mention.end for mention in joined)]
    reading.mentions = [
        _signed(reading, mention, free) or mention for mention, free in zip(joined, starts, strict=False)
    ]


def _amount(mention: Mention) -> Decimal | None:
    """The number that a mention is, if it is exactly one."""
    return Decimal(mention.states[0][1]) if [kind for kind, _ in mention.states] == ["number"] else None


def _with_places(reading: Reading, mention: Mention) -> Mention | None:
    point = _POINT.match(reading.text, mention.end)
    if not point or (units := _amount(mention)) is None or units != int(units):
        return None
    following = re.match(
        r"\w+(?:ty[ -](?:" + _DIGIT_WORD + r")\b)?", reading.text[point.end() : point.end() + 40], re.I
    )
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


def _as_one(reading: Reading, first: Mention, second: Mention) -> Mention | None:
    if second.start - first.end > 20 or (large := _amount(first)) is None or (small := _amount(second)) is None:
        return None
    between, after = reading.text[first.end : second.start], reading.text[second.end : second.end + 12]
    if between == " " and _scale(reading, second) > 1 and 0 < small < _scale(reading, first):  # "2 Mio 500 Tsd"
        return reading.mention(first.start, second.end, same(number(large + small)))
    unit = _MAIN_UNIT.fullmatch(between)
    if not unit or large != int(large) or small != int(small) or large < 0 or not 0 < small < 100:
        return None
    if _CENTS.match(after) or (not unit["link"] and small >= 10 and re.match(r"$|[.,;!?](?!\S)", after)):
        return reading.mention(first.start, second.end, same(number(large + small / 100)))
    return None


def _range_start(reading: Reading, first: Mention, second: Mention) -> Mention | None:
    """The 2 of "2 bis 3 Mio." is two million."""
    if not _RANGE.fullmatch(reading.text, first.end, second.start):
        return None
    low, high, scale = _amount(first), _amount(second), _scale(reading, second)
    if low is None or high is None or scale == 1 or not 0 < low * scale < high:
        return None
    return reading.mention(first.start, first.end, same(number(low * scale)))


def _signed(reading: Reading, mention: Mention, free: int) -> Mention | None:
    before = reading.text[max(0, mention.start - 30) : mention.start]
    minus = _MINUS.search(before)
    if not minus or (amount := _amount(mention)) is None or (start := mention.start - len(minus[0])) < free:
        return None
    # In "die Summe minus 150 Euro", the word is no sign.
    unsigned = [] if _STATES_A_VALUE.search(before[: minus.start()]) else [number(amount)]
    return reading.mention(start, mention.end, same(number(amount.copy_negate()), *unsigned))
