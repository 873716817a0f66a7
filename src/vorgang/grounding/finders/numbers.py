"""Recognises numbers in digits, with their sign, currency and scale: "1.200,50 €", "-3", "2,5 Mio.", "1/2"."""

import re
from decimal import Decimal
from functools import partial

from vorgang.grounding.finders.mentions import Reading, Sense, number, same

GAP = " \u00a0\u202f\u2009"
_CODES = "eur|usd|chf|gbp|jpy|cny|rmb|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|mxn|brl|zar|hkd|sgd|aed|thb"
CURRENCY = rf"[€$£¥₹]|euros?|{_CODES}|dollars?|franken|francs?|pounds?|pfund|yen|cents?"
NO_AMOUNT = rf"(?![.,]?\d|\s{{0,3}}(?:%|(?:{CURRENCY})(?![a-z])))"  # no more digits, "%" or currency follow
MONEY_AFTER = re.compile(rf"(?:[.,][-–—]{{1,2}})?\s{{0,3}}(?:{CURRENCY})(?![a-z])", re.I)  # " EUR", ",- €"
MONEY_BEFORE = re.compile(rf"(?<![a-z])(?:{CURRENCY})\s*$", re.I)
_SCALES = {
    12: "dutzend dozen",
    10**2: "hundert hundred",
    10**3: "tausend thousand tsd teur t€ tkm k",
    10**5: "lakh lakhs",
    10**6: "million millionen millions mio mill mil mln mn",
    10**7: "crore crores",
    10**9: "milliarde milliarden mrd mia billion billions bln bn",
    10**12: "billionen trillion trillions",
}
FACTORS = {word: factor for factor, names in _SCALES.items() for word in names.split()}
SCALE = "|".join(sorted(FACTORS, key=len, reverse=True))

_DIGITS = re.compile(  # "-1.200,50", "12 000", "2,5 Mio", but not the 2 of "m2"
    rf"(?P<sign>(?:(?<![^\s(:=€$£])|(?<=eur|chf|usd|gbp))(?<!\d\s)[-−–](?:(?:[a-z]{{1,2}}\$|{CURRENCY})[{GAP}]?)?)?"
    rf"(?P<digits>(?<![\d.,])[1-9]\d{{0,2}}(?:[{GAP}]\d{{3}}(?!\d))+(?:[.,]\d+)?"
    r"|(?!(?<=m)[23]\b)\d+(?:[.,'’]\d+)*|(?<![^\s($€-])\.\d+)"
    rf"(?:(?:[{GAP}]?(?:{CURRENCY})(?=[{GAP}](?:m|b|tr)illion))?[{GAP}-]{{0,2}}"
    rf"(?P<scale>{SCALE}|m|b)(?:(?!\w)|(?=(?:{CURRENCY})\b)))?",
    re.I,
)
_AFTER_A_PRICE = re.compile(rf"\d\s?(?:{CURRENCY})\s?$", re.I)  # the dash of "100€-200€" is no sign
# "1.200,50", "1,20,000"
_GROUPED = re.compile(rf"([1-9]\d{{0,2}}([.,'’{GAP}])(?:\d{{2,3}}\2)*\d{{3}})(?:(?!\2)[.,](\d+))?")
_LIST_MARK = re.compile(r"(?<![^\s(*])(\d{1,2})(?:\.\)|[.)])(?=\**\s{1,8}\S)")  # "1. " or "2) " before an entry
# the 13 of "iPhone 13 800"
_BEFORE_GROUP = re.compile(r"(?<=[^\W\d][ .]|\. |§ )(?<!\d\. )[1-9]\d{0,2}(?= [1-9]\d\d(?!\d))")
_NUMBERED = re.compile(  # "Modell ", "Hauptstr. ", "§ "
    r"(?:\b(?:modell?|typ|type|version|serie|series|zimmer|room|pos|position|artikel|item|größe|size|klasse|gleis"
    r"|golf|polo|passat|mazda|clio|astra|corsa|galaxy|pixel|playstation|xbox|windows|ipad|watch)"
    r"|nr|nummer|str|straße|strasse|weg(?<!\bweg)|§)\.?\s$",
    re.I,
)
# "für den Octavia ": a name, or a noun as in "für den Schaden "
_MAYBE_NAMED = re.compile(r"\b(?:de[nmrs]|das|die|[ms]?ein\w{0,2}|unser\w{0,2}|am|beim|zum|vom) [A-ZÄÖÜ][a-zäöüß]+ $")
_OF_MONEY = re.compile(
    r"schaden|betr[aä]g|summe|kosten|preis|wert|höhe|gesamt|rechnung|reparatur|zahlung|anschlag", re.I
)
_MISTYPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*)\2(\d\d)")  # "1.250.50"
_FRACTION = re.compile(  # "2 1/2", "¾", "zwei Drittel"
    r"(?<![\w.,/-])(?:\d{1,9}\s)?\d\s?/\s?\d{1,2}(?![\w/-]|[.,]\d)|(?:(?<![\w.,])\d{1,9}\s?)?[¼-¾⅐-⅞]"
    r"|\b(?:\d\d?|zwei|drei|vier|fünf|neun|two|three|four|five|nine)[\s-]"
    r"(?:drittel|viertel|fünftel|achtel|zehntel|thirds|fourths|fifths|eighths|tenths|quarters(?=\sof))\b",
    re.I,
)


def factor(scale: str, german: bool) -> int:
    """Returns what a scale word multiplies by, or 1. A German "Billion" is an English trillion."""
    return 10**12 if german and scale.lower() == "billion" else FACTORS.get(scale.lower(), 1)


def find_fractions(reading: Reading) -> None:
    """Takes fractions without working them out, so that "2 1/2" and "zwei Drittel" do not back a 2."""
    reading.take(_FRACTION, lambda found: same(("fraction", " ".join(found[0].lower().split()))))


def find(reading: Reading) -> None:
    _list_marks(reading)
    reading.take(_BEFORE_GROUP, partial(_part_of_a_name, reading))
    reading.take(_DIGITS, partial(_number, reading))


def _list_marks(reading: Reading) -> None:
    """Takes the marks of a numbered list, which count up from 1 and state nothing."""
    count = 0

    def mark(found: re.Match[str]) -> Sense | None:
        nonlocal count
        before, place = reading.before(found), int(found[1])
        leads = re.search(r"(?:^|[\n:])[\s(*#>-]*$", before)
        if found[0].endswith(".") and MONEY_BEFORE.search(before) and not leads:
            return None
        starts = place == 1 and (leads or re.search(r"\s\(?2[.)]\s", reading.rest[found.end() : found.end() + 200]))
        if not starts and not (count and place == count + 1):
            return None
        count = place
        return (), ()

    reading.take(_LIST_MARK, mark)


def _part_of_a_name(reading: Reading, found: re.Match[str]) -> Sense | None:
    """Reads a number that belongs to the word before it: the 13 of "iPhone 13 800 Euro" is no group of thousands."""
    before = reading.before(found)
    word = before.split()[-1]
    inner_capital = re.search(r"[a-z][A-Z][a-z]{2}", word)  # but not "MwSt" or "GmbH"
    proper_name = not reading.german and re.search(r"\b(?:my|the|an?|our|new|old) [A-Z][a-z]+ $", before)
    named = inner_capital or proper_name or _NUMBERED.search(before)
    return same(number(int(found[0]))) if named and not MONEY_BEFORE.search(before) else None


def _number(reading: Reading, found: re.Match[str]) -> Sense:
    digits, scale = found["digits"], (found["scale"] or "").lower()
    before = reading.before(found)
    if len(digits) > 60 or re.fullmatch(r"0\d{2,}", digits):  # a postcode or an area code is not an amount
        return same(("code", digits))
    money = bool(MONEY_AFTER.match(reading.after(found)) or MONEY_BEFORE.search(before + (found["sign"] or "")))
    # Without a currency, "5m" are metres and "5b" is a house number.
    times = {"m": 10**6, "b": 10**9}[scale] if money and scale in ("m", "b") else factor(scale, reading.german)
    amounts = [amount * times if times > 1 else amount for amount in _amounts(digits, reading.german, money, times > 1)]
    if not amounts:
        return same(("code", re.sub(r"\D", "", digits)))
    stated = [number(amount) for amount in amounts]
    two = re.fullmatch(r"(\d) (\d{3}(?:,\d\d)?)", digits) if times == 1 and _MAYBE_NAMED.search(before) else None
    if two and not _OF_MONEY.search(before.split()[-1]):
        stated.append(number(Decimal(two[2].replace(",", "."))))
    if not found["sign"] or _AFTER_A_PRICE.search(before):
        return same(*stated)
    negative = [number(amount.copy_negate()) for amount in amounts]
    bullet = re.search(r"\n[ \t]*$", before) or (not before.strip() and "\n" in reading.after(found))
    return same(*negative, *stated) if bullet or found["sign"] == "–" else same(*negative)


def _amounts(digits: str, german: bool, money: bool, scaled: bool) -> list[Decimal]:
    """Returns each amount that the digits can mean: "2,350" may be 2350 or 2.35."""
    decimal = re.fullmatch(r"(\d*)([.,])(\d+)", digits)
    small = [Decimal(f"0{decimal[1]}.{decimal[3]}")] if decimal else []
    if grouped := _GROUPED.fullmatch(digits):
        large = Decimal(re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0"))
        # "2,350" may be a small number only where the comma is the text's decimal sign, and not as a price.
        if not decimal or (decimal[2] == ",") != german or (money and not scaled):
            return [large]
        return small if scaled else [large, *small]
    if money and (mistyped := _MISTYPED.fullmatch(digits)):
        return [Decimal(re.sub(r"\D", "", mistyped[1]) + "." + mistyped[3])]
    return small or ([Decimal(digits)] if digits.isdecimal() else [])
