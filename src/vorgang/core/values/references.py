"""Values that are copied sign for sign: addresses, links, IBANs and reference numbers."""

import re

from vorgang.core.addresses import is_iban
from vorgang.core.values.mentions import Reading, Sense
from vorgang.core.values.numbers import CURRENCY

_EMAIL = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]+(?:\.[\w-]+)*")
_LINK = re.compile(r"\b(?:https?://|www\.)[^\s<>\"\0]*[^\s<>\"\0.,;:!?)\]']", re.I)
_IBAN_START = re.compile(r"\b[A-Z]{2}[0-9]{2}(?=[ A-Z0-9]{11})", re.I)
_TOKEN = re.compile(r"(?<![^\W_])[^\W_]+(?:[-/_][^\W_]+)*")
_AMOUNT = re.compile(rf"(?:{CURRENCY}|ca|x)\d+(?:-\d+)?", re.I)


def same(kind: str, spelling: str) -> Sense:
    return [(kind, spelling)], [(kind, spelling)]


def code(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()


def addresses(reading: Reading) -> None:
    reading.take(_LINK, lambda found: same("link", re.sub(r"(?i)^https?://", "", found[0]).rstrip("/")))
    reading.take(_EMAIL, lambda found: same("email", found[0].lower()))
    for found in _IBAN_START.finditer(reading.rest):
        start, rest = found.start(), reading.rest
        # An IBAN in groups has no visible end; the check digits tell where it is.
        ends = (start + end.end() for end in re.finditer(r"\w\b", rest[start : start + 44]))
        if end := next((end for end in ends if is_iban(rest[start:end])), None):
            reading.add(start, end, same("code", code(rest[start:end])))
            reading.rest = rest[:start] + "\0" * (end - start) + rest[end:]


def codes(reading: Reading) -> None:
    def sense(found: re.Match[str]) -> Sense | None:
        token = found[0]
        groups = len(re.findall(r"\d+", token))
        if not groups or _AMOUNT.fullmatch(token):
            return None
        # "45kg", "3-Zimmer-Wohnung" and "100-200" are numbers; "NR-4711", "4B12" and "12-345-6" are not.
        if token[0].isdigit() and (groups == 1 or re.fullmatch(r"\d+(?:[-/x]|[^\W\d]+[-/])\d+\D*", token)):
            return None
        return same("code", code(token))

    reading.take(_TOKEN, sense)
