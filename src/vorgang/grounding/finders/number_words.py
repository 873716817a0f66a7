"""Recognises numbers in words: "zweihundertdrei", "twenty-one", "eine halbe Million"."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache, partial

from text_to_num import alpha2digit, text2num

from vorgang.grounding.finders.mentions import Reading, Sense, number, same
from vorgang.grounding.finders.numbers import CURRENCY, FACTORS, factor

_GERMAN = (
    "null|ein[es]?|zw(?:ei|o|anzig|(?:ö|oe)lf)|drei(?:(?:ß|ss)ig)?|vier|f(?:ü|ue)nf|sechs?|sieb(?:en)?|acht|neun|"
    "zehn|elf|zig|und|hundert|tausend|million(?:en)?|milliarden?|billionen"
)
_ENGLISH = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|trillion|and"
)
_ADJECTIVE = r"(?:mal|fach|tägig|wöchig|monatig|jährig|stündig)(?:e[nmrs]?)?"  # as in "dreimal", "zweitägige"
_RUNS = {  # number words in a row: "zwei Millionen dreihundert", "one hundred and five"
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
_UNIT = re.compile(  # " Euro", " per cent"
    rf"\s{{0,3}}(?:{CURRENCY}|%|prozent|per\s?cent|dutzend|dozen|komma|point\s(?:{_ENGLISH}))(?![a-z])", re.I
)
_HEED = re.compile(r"\b(?:gib|gebt|geben|gibt|gab|hab|habt|außer|ausser|in)\s+(?:\w+\s+){0,3}$", re.I)  # "gib gut acht"
# "acht geben"
_HEED_AFTER = re.compile(r"\s*(?:$|[.,:;!]|(?:auf|darauf|dass|zu|ge[bg]|gelassen|lassen|nehmen|genommen)\w*\b)")
# "twenty-first"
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
_FRACTIONAL = re.compile(  # "halbe Million", "zweieinhalb", "two and a half"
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
    """Returns the whole number that German or English words spell, or None."""
    values = (_value(spelled.replace("-", " "), language) for language in ("de", "en"))
    return next((value for value in values if value is not None), None)


def ordinal(spelled: str) -> int | None:
    """Returns the number of an ordinal such as "dritten" or "twenty-first", or None."""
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
    reading.take(_FRACTIONAL, partial(_fractional, reading))
    # The text's own language first: both know "Million".
    for language in ("de", "en") if reading.german else ("en", "de"):
        runs = _RUNS[language].finditer(reading.rest)
        reading.take_spans(span for run in runs for span in _numbers_in(reading, run, language))


def _fractional(reading: Reading, found: re.Match[str]) -> Sense | None:
    """Reads halves and quarters. Left to the other finders, "eine halbe Million" would back a million."""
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
            if value is None:
                misses += 1
            else:
                taken, amount, misses = count, value, 0
            if misses > 2:
                break
        if taken:
            start, end = run.start() + words[first].start(), run.start() + words[first + taken - 1].end()
            if meaning := _sense_in_context(reading, start, end, amount):
                yield start, end, meaning
        first += taken or 1


def _sense_in_context(reading: Reading, start: int, end: int, amount: int) -> Sense | None:
    """Reads a number word, or returns None where it is no number: "ein Auto", "gib acht", "tausend Dank"."""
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
    english_elf = word == "elf" and not reading.german and text.strip().lower() != word
    if heed or thanks or vague or ordinal_follows or english_elf:
        return None
    return same(number(amount))
