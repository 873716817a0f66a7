"""Puts into plain text what only the looks of a page say: raised digits, struck-out words, one character to a box."""

import re
from datetime import date

STRUCK = " […] "  # stands for words that are struck out, and keeps their neighbours apart
_DIGITS, _RAISED = "0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"
# A footnote mark follows a whole price, or has a bracket.
_CENTS = re.compile(r"(?<![\d.,'])(\d{1,3}(?:([.,'])\d{3})+|\d{1,9})[.,]? ?([⁰¹²³⁴-⁹]{2})(?![⁰¹²³⁴-⁹)\d])")
_BOXED = re.compile(r"(?<!\S)[\dA-ZÄÖÜ](?:[ \t][\dA-ZÄÖÜ.,/-]){5,40}(?!\S)")
_DATED = re.compile(r"(?:tag|datum|date|\bam|\bvom)\W{0,3}$", re.I)


def raised(text: str) -> str:
    """Returns the text with its digits as raised ones, so that they join no number."""
    return text.translate(str.maketrans(_DIGITS, _RAISED))


def with_cents(text: str) -> str:
    """Returns the text with two raised digits after a whole number as its cents: 649⁹⁹ is 649,99."""

    def amount(found: re.Match[str]) -> str:
        return found[1] + ("." if found[2] == "," else ",") + found[3].translate(str.maketrans(_RAISED, _DIGITS))

    return _CENTS.sub(amount, text)


def as_date(digits: str, label: str) -> str | None:
    """Returns 02.03.2026 for 02032026. Six digits are a date only after a `label` that asks for one."""
    found = re.fullmatch(r"(\d\d)(\d\d)((?:19|20)\d\d|\d\d)", digits)
    if not found or (len(digits) == 6 and not _DATED.search(label)):
        return None
    try:
        date(2000, int(found[2]), int(found[1]))
    except ValueError:
        return None
    return ".".join(found.groups())


def unboxed(text: str) -> str:
    """Joins what is printed one character to a box. Bare digits that are no date may be a table's row, and stay."""

    def joined(found: re.Match[str]) -> str:
        compact = found[0][::2]
        if compact.isdigit():
            return as_date(compact, text[max(0, found.start() - 20) : found.start()]) or found[0]
        return compact if sum(map(str.isdigit, compact)) >= 4 else found[0]

    return _BOXED.sub(joined, text)
