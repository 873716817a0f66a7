"""Recognises values that are copied exactly: e-mail addresses, links, IBANs, phone and reference numbers."""

import re
from collections.abc import Iterator
from functools import partial

from vorgang.core.event_types import is_iban
from vorgang.grounding.finders.mentions import Reading, Sense, same
from vorgang.grounding.finders.numbers import CURRENCY, GAP, MONEY_AFTER, MONEY_BEFORE, NO_AMOUNT

_EMAIL = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]+(?:\.[\w-]+)*")
_PATH = r"[^\s<>\"\0]*[^\s<>\"\0.,;:!?)\]'*“”»«]"
_LINK = re.compile(rf"(?<![\w@])(?:(?:https?|ftp)://|www\.){_PATH}", re.I)
_ENDINGS = "com|org|net|info|biz|io|app|eu|de|at|ch|uk|example"
_BARE_LINK = re.compile(  # "firma.de", "shop.firma.xy/agb"
    rf"(?<![\w.-])(?:[\w-]{{2,63}}\.){{1,6}}(?:[a-z]{{2,12}}/(?=\w){_PATH}|(?:{_ENDINGS})(?![\w-]|\.\w))"
)
_IBAN_START = re.compile(r"\b([A-Z]{2})\s?[0-9]{2}(?=[\s-]?[A-Z0-9*•]{2})", re.I)  # "DE89" in "DE89 3704 ..."
_IBAN_LENGTHS = {
    15: "NO",
    16: "BE",
    18: "DK FI NL",
    19: "SI",
    20: "AT EE LT LU",
    21: "CH HR LI LV",
    22: "BG DE GB IE RS",
    24: "CZ ES RO SE SK",
    25: "PT",
    26: "IS TR",
    27: "FR GR IT MC",
    28: "CY HU PL",
    31: "MT",
}
_IBAN_LENGTH = {country: length for length, countries in _IBAN_LENGTHS.items() for country in countries.split()}
_LIKE_AN_IBAN = re.compile(  # "DE89 3704 **** **** 0130 00"
    rf"[A-Za-z]{{2}}\d\d(?:[{GAP}](?:[A-Z]{{4}}|[\dXx*•]{{4}})(?!\w)){{3,7}}(?:[{GAP}]\d{{1,3}}\b{NO_AMOUNT})?"
)

LABEL = re.compile(  # what announces a reference: "Kundennummer: ", "Ref. "
    r"(?:nummer|nr|\bnumber|\bno\.|#|zeichen|\baz|\bref|\breferen(?:z|ce)|\bid|\biban|\bblz|\bkonto"
    r"|\btel|telefon|phone(?<!iphone)|\bfax|\bmobil)\.?:?\s{0,3}(?:(?:ist|lautet|is):?\s)?$",
    re.I,
)
_NUMBERED_THING = re.compile(
    r"(?:buchung|police|vertrag|versicherungsschein|\bakte|vorgang|auftrag|policy|booking):?\s$", re.I
)
_MAY_BE_DIALLED = re.compile(r"[+(]|\D?0")
_MORE_GROUPS = rf"(?:(?:[{GAP}]?[/–-][{GAP}]?|[{GAP}])\d{{1,12}}(?![\w:]){NO_AMOUNT})"  # " 123", " / 45", "-6"
_SUFFIX = r"(?:[/-](?-i:[A-Z]{1,3})\d*\b)"  # the "/K" of "26-0034711/K"
_PHONE = re.compile(  # "+49 (0)30 123456", "030 / 123456"
    rf"(?<![\w.,/'’+-])(?:\+\d{{1,14}}(?:[{GAP}]?\(\d{{1,5}}\)[{GAP}]?\d{{1,12}})?|\(\d{{3,6}}\)[{GAP}]?\d{{2,12}}"
    rf"|(?<!\d[{GAP}])0\d\d|0\d{{3,14}})(?![.,]?\d){_MORE_GROUPS}{{0,7}}{_SUFFIX}?",
    re.I,
)
_GROUPS = re.compile(rf"(?<![\w.,/'’-])\d{{1,12}}{_MORE_GROUPS}{{1,7}}{_SUFFIX}?", re.I)  # "123 456 789"
_PLATE = re.compile(  # "M-AB 1234", "HH AB 12E"
    rf"(?<![\w/-])[A-ZÄÖÜ]{{1,3}}(?:(?P<dash>\s?[-–:]\s?)|\s)?[A-Z]{{1,2}}[{GAP}-]?[1-9]\d{{0,3}}[EH]?(?![\w/]|-\w){NO_AMOUNT}",
    re.I,
)
_PLATE_BEFORE = re.compile(
    r"(?:kennzeichen|nummernschild|\bkennz\.|\bkz\b|\bakz\b|\bplate|registration)\W{0,3}(?:(?:ist|war|lautet|is)\W{1,2})?$",
    re.I,
)
_PREFIXED = re.compile(  # "KH 4711083", "HR 12 345 678"
    rf"(?<![\w/-])(?!(?i:{CURRENCY}|plz|blz|tel|fax|iban|km|pin|tan|\w*nr|id|ref|az|d|a|ch)\s)"
    rf"[A-Z]{{1,4}}[{GAP}](?:[-–] )?"
    rf"(?=(?:\d[{GAP}/.-]?){{6}})(\d{{1,12}}(?:[{GAP}/.-]\d{{1,12}}(?!\w)){{0,5}})(?![\w/-])(?i:{NO_AMOUNT})"
)
_TOKEN = re.compile(r"(?<![^\W_])[^\W_]+(?:(?:[-/_‑]|(?<=\d)[.,:](?=\d))[^\W_]+)*")  # "RE-2026/17", "45kg"
_DIGITS = r"\d+(?:[.,]\d+)*"
_WORD = r"[^\W\d_]+"
_AMOUNT = re.compile(  # "EUR1.200", "ca500", "x3"
    rf"(?:(?:{CURRENCY})-?(?=\d+[.,]|\d{{1,3}}$)|{CURRENCY}|ca|x){_DIGITS}(?:-{_DIGITS})?(?:k|mn?|mio|bn)?", re.I
)
_WORD_THEN_PRICE = re.compile(rf"[^\W\d_][a-zäöüß]{{2,40}}-{_DIGITS}")  # "Reparatur-450"
_MEASURE = re.compile(rf"{_DIGITS}(?:[-/]?{_WORD}(?:[-/]{_WORD})*|[qck]?m[23])?")  # "45kg", "3-Zimmer-Wohnung", "80m2"
# "100-200", "3x4m"
_PAIR = re.compile(rf"({_DIGITS})(?:(?P<dash>-)|x|{_WORD}[-/]|(?P<slash>/))({_DIGITS})(?:-?{_WORD})?")


def code(text: str) -> str:
    """Returns a reference in its one spelling: capitals and digits only."""
    return re.sub(r"[\W_]", "", text).upper()


def find_addresses(reading: Reading) -> None:
    """Takes links, e-mail addresses and IBANs."""
    reading.take(_LINK, _link)
    reading.take(_EMAIL, lambda found: same(("email", found[0].lower())))
    reading.take(_BARE_LINK, _link)
    reading.take_spans(_ibans(reading.rest))


def _link(found: re.Match[str]) -> Sense:
    host, slash, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", found[0]).rstrip("/").partition("/")
    return same(("link", host.lower() + slash + path))


def _ibans(text: str) -> Iterator[tuple[int, int, Sense]]:
    done = 0
    for found in _IBAN_START.finditer(text):
        start = found.start()
        if start < done:
            continue
        end = _iban_end(text, start, _IBAN_LENGTH.get(found[1].upper()))
        # One that is mistyped or masked is still one reference, and its groups are no amounts.
        if not end and (alike := _LIKE_AN_IBAN.match(text, start)):
            end = alike.end()
        if end:
            yield start, end, same(("code", code(text[start:end])))
            done = end


def _iban_end(text: str, start: int, length: int | None) -> int | None:
    """Returns where the IBAN at `start` ends, if it is one. Without `length`, one in 97 would end too early."""
    compact, end = "", None
    for group in re.finditer(r"[\s-]{0,2}([A-Za-z0-9]+)|.", text[start : start + 60], re.S):
        compact += group[1] or ""
        if not group[1] or len(compact) > (length or 34):
            break
        if len(compact) >= (length or 15) and is_iban(compact):
            end = start + group.end()
    return end


def find_plates(reading: Reading) -> None:
    """Takes number plates whole, so that one with other letters is another."""

    def sense(found: re.Match[str]) -> Sense | None:
        is_usual = found["dash"] == "-" and found[0].isupper() and not re.match(r"(?:US|EU|E|K)-(?:NR|ID)\b", found[0])
        is_spaced = re.fullmatch(r"[A-ZÄÖÜ]{1,3} [A-Z]{1,2} (\d{2,4})", found[0])
        if is_usual or _PLATE_BEFORE.search(reading.before(found)):
            return same(("code", code(found[0])))
        # "VW ID 305" may be a car's name and a number.
        return same(("code", code(found[0])), ("number", is_spaced[1])) if is_spaced else None

    reading.take(_PLATE, sense)


def _prefixed(found: re.Match[str]) -> Sense | None:
    """Reads digits with the capitals before them. They back the digits alone too, as people leave the letters out."""
    if re.fullmatch(rf"\d{{1,3}}(?:[.{GAP}]\d{{3}})", found[1]):  # "VB 120.000"
        return None
    whole, digits = ("code", code(found[0])), code(found[1])
    return [whole, ("code", digits), *([("number", digits)] if digits[0] != "0" else [])], [whole]


def find_digit_groups(reading: Reading) -> None:
    """Takes digits in groups that are no amount: phone numbers, card numbers, and what is labelled as a number."""
    reading.take(_PREFIXED, _prefixed)
    # A reference's later group may begin with a zero, as a phone number does.
    reading.take(
        _GROUPS,
        lambda found: None if _MAY_BE_DIALLED.match(reading.before(found)[-1:] + found[0]) else _groups(reading, found),
    )
    reading.take(_PHONE, _phone)
    reading.take(_GROUPS, partial(_groups, reading))


def _phone(found: re.Match[str]) -> Sense | None:
    digits = code(found[0].replace("(0)", ""))
    if len(digits) < 7:
        return None
    abroad = re.match(r"(?:\+|00)(4[1349])(.*)", found[0].replace("(0)", ""))
    if abroad:  # it also states the number as it is dialled at home
        return [("code", digits), ("code", "0" + code(abroad[2]))], [("code", digits)]
    return same(("code", digits))


def _groups(reading: Reading, found: re.Match[str]) -> Sense | None:
    card = re.fullmatch(rf"\d{{4}}(?:[{GAP}]\d{{4}}){{3}}", found[0])
    is_labelled = any(label.search(reading.before(found)) for label in (LABEL, _NUMBERED_THING))
    if not (card or is_labelled or (len(found[0]) > 9 and re.search(f"{_SUFFIX}$", found[0]))):
        return None
    # "Nummer 123 456" may be wanted in a number field, but only whole.
    if re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{GAP}]\d{{3}})+", found[0]):
        return same(("code", code(found[0])), ("number", code(found[0])))
    return same(("code", code(found[0])))


def find_codes(reading: Reading) -> None:
    """Takes reference numbers: words with digits in them that are no amount, measure or range."""

    def sense(found: re.Match[str]) -> Sense | None:
        token = found[0]
        if token.isalpha() or not re.search(r"\d", token):
            return None
        # "45kg", "3-Zimmer-Wohnung" and "100-200" are numbers; "NR-4711", "4B12" and "2026-17" are not.
        if len(token) < 100 and (_AMOUNT.fullmatch(token) or _is_measure(token) or _is_pair(reading, found)):
            return None
        if _WORD_THEN_PRICE.fullmatch(token) and MONEY_AFTER.match(reading.after(found)):
            return None
        return same(("code", code(token)))

    reading.take(_TOKEN, sense)


def _is_measure(token: str) -> bool:
    return bool(_MEASURE.fullmatch(token)) and not re.fullmatch(
        rf"\d{{4,}}(?:-[A-Z]{{1,3}}|(?!{CURRENCY.upper()}|K)[A-Z])", token
    )


def _is_pair(reading: Reading, found: re.Match[str]) -> bool:
    if not (pair := _PAIR.fullmatch(found[0])):
        return False
    if MONEY_AFTER.match(reading.after(found)) or MONEY_BEFORE.search(reading.before(found)):
        return True
    first, second = pair[1], pair[4]
    if pair["dash"] and (first + second).isdecimal():  # a range goes up, and not by much
        return second[0] != "0" and int(first) < int(second) <= 100 * max(int(first), 1) and len(first) < 6
    return not pair["slash"]
