"""Tells from the words around a number whether it is money, may be, or counts or measures something else."""

import re

from vorgang.core.exact_json import Data, Json
from vorgang.grounding.finders.mentions import Mention, Value
from vorgang.grounding.finders.numbers import MONEY_AFTER, MONEY_BEFORE

AMOUNT = "amount"  # the sort of a number with a currency, or in a field of money
SUM = "sum"  # of one that could be money: it counts nothing
_FEW = 50  # up to here, a number before any noun counts it. "850 Reparatur" is a price
_UNIT = re.compile(
    r"[ -]?(?:%|‰|°|(?:prozent|percent|t?km|kilometer\w*|km/h|kmh|[qck]?m[²³23]?|mm|(?:quadrat|zenti)?meter\w?|kg"
    r"|kilo\w*|g|gramm|tonnen|l|liter\w?|ps|kwh?|watt|volt|ccm|zoll|inch\w*|gb|grad|stück|stk|mal|x|uhr|minute\w*"
    r"|min|stunde\w*|std|(?:werk|arbeits)?tag\w*|woche\w*|monate\w?|jahre\w?|j[äa]hrig\w*|nächte\w?|personen|seiten"
    r"|miles?|hours?|days?|weeks?|months?|years?)(?![^\W\d]))",
    re.I,
)
_NOUN = re.compile(r"[ -](?:[a-zäöü]{2,}e[nr]? ){0,2}([A-ZÄÖÜ][a-zäöüß]{2,})| (?:[a-z]{3,} )?([a-z]{3,}(?<![siu])s)\b")
_NO_THING = re.compile(
    r"schaden|kosten|betrag|gebühr|pauschale|beteiligung|behalt|zahlung|rabatt|porto|versand|steuer|netto|brutto|trinkgeld"
    r"|bargeld|summe|gesamt|tacken|mäuse|öcken|piepen|ocken|bucks|costs|fees|damages|was|towards|perhaps|seems",
    re.I,
)
_LABEL = re.compile(
    r"(?:\b(?:km|kilometer(?:stand)?|tacho(?:stand)?|laufleistung|baujahr|bj|jahr(?:gang)?|plz|zimmer|seite|größe|alter"
    r"|mileage|year|room|page)|stand|nummer|nr|str|stra(?:ß|ss)e|weg(?<!\bweg)|allee|platz|§)\.?:?\s(?:(?:von|ist|war|bei)\s)?$",
    re.I,
)


def _is_money(mention: Mention, text: Json, schema: Data) -> bool:
    if schema.get("x-type") == "money":
        return True
    before = text[max(mention.start - 12, 0) : mention.start] if isinstance(text, str) else ""
    return isinstance(text, str) and bool(MONEY_AFTER.match(text, mention.end) or MONEY_BEFORE.search(before))


def _counts(mention: Mention, text: str, digits: str) -> bool:
    if _UNIT.match(text, mention.end) or mention.text.lower().endswith(("tkm", "tagen", "wochen", "ago", "her")):
        return True
    if re.search(r"[.,]\d\d$", mention.text):  # as prices are written
        return False
    noun = _NOUN.match(text, mention.end) if digits.isdecimal() and len(digits) < 3 and int(digits) <= _FEW else None
    is_counted = noun and not _NO_THING.search(noun[1] or noun[2])
    return bool(is_counted or _LABEL.search(text[max(mention.start - 24, 0) : mention.start]))


def stated(values: tuple[Value, ...], mention: Mention, text: Json, schema: Data) -> tuple[Value, ...]:
    """Returns what a mention states, with each number that is or may be money also under that sort."""
    if not (numbers := [digits for sort, digits in values if sort == "number"]):
        return values
    if _is_money(mention, text, schema):
        return (*((sort, digits) for sort in (AMOUNT, SUM) for digits in numbers), *values)
    if values[0][0] != "number" or (isinstance(text, str) and _counts(mention, text, numbers[0])):
        return values
    return (*values, *((SUM, digits) for digits in numbers))


def needed(mention: Mention, text: Json, schema: Data) -> tuple[Value, ...]:
    """Returns what can back a mention, the likeliest first: for money, "480 Euro" before "480", and never "km 480"."""
    if not mention.needs or mention.needs[0][0] != "number" or not _is_money(mention, text, schema):
        return mention.needs
    return tuple((sort, digits) for sort in (AMOUNT, SUM) for _, digits in mention.needs)
