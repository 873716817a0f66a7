"""A value in a text, and the text as the finders work through it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

Value = tuple[str, str]  # a kind and its one spelling, such as ("number", "1200.5")
Sense = tuple[Iterable[Value], Iterable[Value]]  # what a mention states, and what it needs


def number(amount: int | Decimal) -> Value:
    digits = format(Decimal(amount), "f")
    return ("number", (digits.rstrip("0").rstrip(".") if "." in digits else digits) if amount else "0")


def same(*values: Value) -> Sense:
    return values, values


@dataclass(frozen=True, slots=True)
class Mention:
    text: str
    start: int
    end: int
    states: tuple[Value, ...]  # as evidence, it backs each of these
    needs: tuple[Value, ...]  # as a claim, one of these must be backed; none if it claims nothing


class Reading:
    def __init__(self, text: str, on: date, german: bool) -> None:
        self.text, self.on, self.german = text, on, german
        self.rest = text  # with what is taken blanked out
        self.mentions: list[Mention] = []

    def take(self, pattern: re.Pattern[str], sense: Callable[[re.Match[str]], Sense | None]) -> None:
        def blank(found: re.Match[str]) -> str:
            if (meaning := sense(found)) is None:
                return found[0]
            self.add(found.start(), found.end(), meaning)
            return "\0" * len(found[0])

        self.rest = pattern.sub(blank, self.rest)

    def add(self, start: int, end: int, meaning: Sense) -> None:
        self.mentions.append(self.mention(start, end, meaning))

    def mention(self, start: int, end: int, meaning: Sense) -> Mention:
        return Mention(self.text[start:end], start, end, tuple(meaning[0]), tuple(meaning[1]))

    def take_spans(self, spans: Iterable[tuple[int, int, Sense]]) -> None:
        """For a finder that needs more than a pattern to tell where a value ends. The spans are in order."""
        pieces, done = [], 0
        for start, end, meaning in spans:
            self.add(start, end, meaning)
            pieces += [self.rest[done:start], "\0" * (end - start)]
            done = end
        self.rest = "".join(pieces) + self.rest[done:]

    def before(self, found: re.Match[str]) -> str:
        return self.text[max(0, found.start() - 40) : found.start()]

    def after(self, found: re.Match[str]) -> str:
        return self.text[found.end() : found.end() + 40]
