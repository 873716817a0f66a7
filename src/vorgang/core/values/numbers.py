"""Numbers in digits and in words."""

import re
from decimal import Decimal

from text_to_num import text2num

from vorgang.core.values.mentions import Reading, Sense, number

CURRENCY = r"€|\$|£|euros?|eur|usd|chf|gbp|dollars?|franken|pounds?|cents?"
_MONEY_AFTER = re.compile(rf"\s*(?:{CURRENCY})(?![a-z])", re.I)
_MONEY_BEFORE = re.compile(rf"(?<![a-z])(?:{CURRENCY})\s*$", re.I)
_SCALES = {
    2: "hundert hundred",
    3: "tausend thousand tsd teur t€ k",
    6: "million millionen millions mio mill mil mn",
    9: "milliarde milliarden mrd billion billions bn",
    12: "billionen trillion trillions",
}
_POWERS = {word: power for power, words in _SCALES.items() for word in words.split()}
_GAP = " \u00a0\u202f\u2009"
_DIGITS = re.compile(
    rf"(?P<sign>(?<![^\s(:=])[-−])?"
    rf"(?P<digits>(?<![\d.,])[1-9]\d{{0,2}}(?:[{_GAP}]\d{{3}}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,'’]\d+)*|(?<![^\s($€])\.\d+)"
    rf"(?:[{_GAP}]*(?P<scale>{'|'.join(sorted(_POWERS, key=len, reverse=True))}|m)(?!\w))?",
    re.I,
)
_GROUPED = re.compile(rf"([1-9]\d{{0,2}}([.,'’{_GAP}])(?:\d{{2,3}}\2)*\d{{3}})(?:(?!\2)[.,](\d+))?")
_LIST_MARK = re.compile(r"(?<![^\s(])(\d{1,2})[.)](?=\s+\S)")


def _amounts(digits: str, german: bool, money: bool, scaled: bool) -> list[Decimal]:
    decimal = re.fullmatch(r"(\d*)([.,])(\d+)", digits)
    small = [Decimal(f"0{decimal[1]}.{decimal[3]}")] if decimal else []
    if grouped := _GROUPED.fullmatch(digits):
        large = Decimal(re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0"))
        # "2,350" may be a small number only where the comma is the text's decimal sign, and not as a price.
        either = decimal and (decimal[2] == ",") == german and (scaled or not money)
        return [large, *small] if either else [large]
    return small or ([Decimal(digits)] if digits.isdecimal() else [])


def in_digits(reading: Reading) -> None:
    count = 0

    def list_mark(found: re.Match[str]) -> Sense | None:
        nonlocal count
        starts = found[1] == "1" and re.search(r"(?:^|[\n:])[\s(]*$", reading.before(found))
        if not starts and not (count and int(found[1]) == count + 1):
            return None
        count = int(found[1])
        return (), ()

    def sense(found: re.Match[str]) -> Sense | None:
        digits, scale = found["digits"], (found["scale"] or "").lower()
        if len(digits) > 60 or re.fullmatch(r"0\d{2,}", digits):  # a postcode or an area code is not an amount
            return [("code", digits)], [("code", digits)]
        money = _MONEY_AFTER.match(reading.after(found)) or _MONEY_BEFORE.search(reading.before(found))
        scale = "" if scale == "m" and not money else scale  # metres
        power = 12 if scale == "billion" and reading.german else _POWERS.get(scale, 6 if scale else 0)
        amounts = [a.scaleb(power) if power else a for a in _amounts(digits, reading.german, bool(money), bool(scale))]
        if not amounts:
            return [("code", digits)], [("code", digits)]
        stated = [number(amount) for amount in amounts]
        negative = [number(amount.copy_negate()) for amount in amounts] if found["sign"] else []
        return negative + stated, negative or stated  # the sign may be a dash

    reading.take(_LIST_MARK, list_mark)
    reading.take(_DIGITS, sense)


_GERMAN = (
    "null|ein[es]?|zw(?:ei|o|anzig|(?:ö|oe)lf)|drei(?:(?:ß|ss)ig)?|vier|f(?:ü|ue)nf|sechs?|sieb(?:en)?|acht|neun|"
    "zehn|elf|zig|und|hundert|tausend|million(?:en)?|milliarden?"
)
_ENGLISH = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|trillion|and"
)
_RUNS = {
    "de": re.compile(rf"\b(?:{_GERMAN}){{1,24}}\b(?: +(?:{_GERMAN}){{1,24}}\b){{0,12}}", re.I),
    "en": re.compile(rf"\b(?:{_ENGLISH})\b(?:[ -]+(?:{_ENGLISH})\b){{0,24}}", re.I),
}
_ARTICLES = {"ein", "eine", "eins", "one", "null"}
_IDIOM = re.compile(r"(?i)\b(?:gib|gebt|geben|gibt|außer|ausser|in|sie)\s+$")


def _word_value(words: list[str], language: str) -> int | None:
    if {words[0], words[-1]} & {"und", "and"}:
        return None
    spelled = " ".join(words).replace("fuenf", "fünf").replace("zwoelf", "zwölf").replace("dreissig", "dreißig")
    spelled = re.sub(r"\beine\b", "ein", spelled)
    # "zwanzig und drei" are two numbers; "hundert und drei" is one.
    if re.search(r"(?<!hundert)(?<!tausend)(?<!hundred)(?<!thousand)(?<!illion) (?:und|and) (?!\w+[zß]ig)", spelled):
        return None
    try:
        return int(text2num(spelled, language))
    except ValueError:
        return None


_SCALE_WORD = "|".join(word for word in sorted(_POWERS, key=len, reverse=True) if len(word) > 2)
_FRACTIONS = {
    "halb": "0.5",
    "half": "0.5",
    "viertel": "0.25",
    "dreiviertel": "0.75",
    "anderthalb": "1.5",
    "quarter": "0.25",
}
_BROKEN = re.compile(
    r"\b(?:(?P<part>halb|half|dreiviertel|viertel|anderthalb|quarter)(?:e[nr]?|(?:\sof)?\sa)?"
    r"|(?P<halved>[^\W\d]{3,20}?)(?:(?:und)?einhalb|\sand\sa\shalf)"
    r"|(?P<whole>[^\W\d]{3,20})\s(?:komma|point)\s(?P<tenths>[^\W\d]{3,20}))"
    rf"(?:\s?(?P<scale>{_SCALE_WORD}))?\b",
    re.I,
)


def _broken(found: re.Match[str]) -> Sense | None:
    """A number that is not whole. Left to the other finders, "eine halbe Million" would back a million."""

    def whole(word: str) -> int | None:
        values = (_word_value([word.lower()], language) for language in ("de", "en"))
        return next((value for value in values if value is not None), None)

    if found["part"]:
        if not found["scale"] and found["part"].lower() != "anderthalb":
            return None
        amount = Decimal(_FRACTIONS.get(found["part"].lower(), "0"))
    else:
        first, rest = whole(found["halved"] or found["whole"]), 5 if found["halved"] else whole(found["tenths"])
        if first is None or rest is None:
            return None
        amount = Decimal(f"{first}.{rest}")
    value = number(amount.scaleb(_POWERS.get((found["scale"] or "").lower(), 0)))
    return [value], [value]


def in_words(reading: Reading) -> None:
    reading.take(_BROKEN, _broken)
    # The text's own language first: both know "Million".
    for language in ("de", "en") if reading.german else ("en", "de"):
        reading.rest = _RUNS[language].sub(lambda run, tongue=language: _take_run(reading, run, tongue), reading.rest)  # type: ignore[misc]


def _take_run(reading: Reading, run: re.Match[str], language: str) -> str:
    words = list(re.finditer(r"\w+", run[0]))
    first, left = 0, run[0]
    while first < len(words):
        for last in range(len(words), first, -1):
            spelled = [word[0].lower() for word in words[first:last]]
            if (amount := _word_value(spelled, language)) is not None:
                start, end = words[first].start(), words[last - 1].end()
                money = _MONEY_AFTER.match(reading.text, run.start() + end)
                idiom = spelled == ["acht"] and _IDIOM.search(reading.before(run)) and _ends_phrase(reading.after(run))
                foreign = spelled == ["elf"] and not reading.german
                if money or not (idiom or foreign or (len(spelled) == 1 and spelled[0] in _ARTICLES)):
                    reading.add(run.start() + start, run.start() + end, ([number(amount)], [number(amount)]))
                    left = left[:start] + "\0" * (end - start) + left[end:]
                first = last - 1
                break
        first += 1
    return left


def _ends_phrase(after: str) -> bool:
    return not re.match(r"\s+[A-ZÄÖÜ]", after)  # "in acht Tagen" counts something; "außer Acht lassen" does not
