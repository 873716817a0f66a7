"""A value in a text, and the text as the finders work through it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

Value = tuple[str, str]  # a sort and its one spelling, such as ("number", "1200.5")
Sense = tuple[Iterable[Value], Iterable[Value]]  # what a mention states, and what it needs


def number(amount: int | Decimal) -> Value:
    """Returns the amount as a value, spelled without trailing zeros."""
    digits = format(Decimal(amount), "f")
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return ("number", digits if amount else "0")


def same(*values: Value) -> Sense:
    """Returns the sense of a mention that needs just what it states."""
    return values, values


@dataclass(frozen=True, slots=True)
class Mention:
    """A stretch of text, and the values that it can mean."""

    text: str
    start: int
    end: int
    states: tuple[Value, ...]  # as evidence, it backs each of these
    needs: tuple[Value, ...]  # in an answer, one of these must be backed; empty if it asserts nothing


class Reading:
    """One text on its way through the finders: the mentions so far, and what is left to search."""

    def __init__(self, text: str, on: date, german: bool) -> None:
        self.text = text
        self.on = on  # the day of writing
        self.german = german
        self.rest = text  # with what is taken blanked out by NUL characters, which later patterns may look for
        self.mentions: list[Mention] = []

    def take(self, pattern: re.Pattern[str], sense: Callable[[re.Match[str]], Sense | None]) -> None:
        """Records each match in `rest` as a mention and blanks it out, unless `sense` returns None for it."""

        def blank(found: re.Match[str]) -> str:
            if (meaning := sense(found)) is None:
                return found[0]
            self.mentions.append(self.mention(found.start(), found.end(), meaning))
            return "\0" * len(found[0])

        self.rest = pattern.sub(blank, self.rest)

    def mention(self, start: int, end: int, meaning: Sense) -> Mention:
        return Mention(self.text[start:end], start, end, tuple(meaning[0]), tuple(meaning[1]))

    def take_spans(self, spans: Iterable[tuple[int, int, Sense]]) -> None:
        """Like `take`, for spans that a finder has worked out itself. They must be in order."""
        pieces, done = [], 0
        for start, end, meaning in spans:
            self.mentions.append(self.mention(start, end, meaning))
            pieces += [self.rest[done:start], "\0" * (end - start)]
            done = end
        self.rest = "".join(pieces) + self.rest[done:]

    def before(self, found: re.Match[str]) -> str:
        return self.text[max(0, found.start() - 40) : found.start()]

    def after(self, found: re.Match[str]) -> str:
        return self.text[found.end() : found.end() + 40]
