"""Pieces of a customer's text that are safe to show: to a person, and in a prompt."""

import re
from dataclasses import dataclass

_LOOSE_END = re.compile(r"[^\s\d]+(?=\s)")


def beginning(text: str, length: int) -> str:
    """Cuts a text to this length, after a line or a word with no digit: half of "12 500,50" is another number."""
    if len(text) <= length:
        return text
    if (end := text.rfind("\n", 0, length + 1)) < length * 0.8:
        words = _LOOSE_END.finditer(text, max(0, length - 200), length + 1)
        end = max([end, 0, *(word.end() for word in words)])
    return text[:end]


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A marked passage with the text around it."""

    before: str
    marked: str
    after: str


def excerpt(text: str, start: int, end: int, reach: int = 90) -> Excerpt:
    """The passage with up to `reach` characters on each side, cut between words where there are any."""
    before, after = text[max(0, start - reach) : start], text[end : end + reach]
    if start > reach:
        before = "… " + (before.partition(" ")[2] or before)
    if end + reach < len(text):
        after = (after.rpartition(" ")[0] or after) + " …"
    return Excerpt(before, text[start:end], after)


def inert(text: str) -> str:
    """Escapes each "<", so that the text can close neither our marks nor a turn of the model's chat template."""
    return text.replace("<", "\\u003c")
