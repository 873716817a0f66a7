"""Sorts each line of a text into what is new, what is quoted and what is forwarded."""

import re
from dataclasses import dataclass
from typing import Literal

from vorgang.formats.mail import markers
from vorgang.formats.mail.markup import QUOTED

Place = Literal["text", "quoted", "forwarded"]

_MARKED = re.compile(rf" {{0,3}}[>{QUOTED}]")
# "> 500 Euro" is a comparison, and "> 1. Wann war das?" a quoted list.
_COMPARISON = re.compile(r" *>(?:= ?| ?)(?:[€$£] ?|EUR |ca\. )?\d[\d.,]*+(?<!\.)(?!\))[^?]*$")
_WRAP = 70  # a quoted line that was longer may have been broken, and its end left unmarked


@dataclass(frozen=True)
class Sorted:
    text: str
    quoted: str
    forwarded: str


class _Sorter:
    def __init__(self, text: str, *, reply: bool, forward: bool) -> None:
        self.lines = text.split("\n")
        self.bare = [" ".join(line[: markers.LONGEST].split()) for line in self.lines]
        self.marked = [bool(_MARKED.match(line)) for line in self.lines]
        self.places: list[Place] = ["text"] * len(self.lines)
        self.expected = reply or forward
        self.history: Place = "forwarded" if forward else "quoted"
        self.interleaved = any(
            m and not _COMPARISON.match(b) for m, b in zip(self.marked, self.bare, strict=True) if b[:5] != ">From"
        )

    def _next(self, at: int) -> int:
        """The first line from here on that is not empty."""
        while at < len(self.bare) and not self.bare[at]:
            at += 1
        return at

    def _is_marked(self, at: int) -> bool:
        return at < len(self.lines) and self.marked[at]

    def _put(self, start: int, end: int, place: Place) -> int:
        self.places[start:end] = [place] * (end - start)
        return end

    def _broken_off(self, at: int) -> bool:
        before, line = self.lines[at - 1].rstrip(), self.bare[at]
        if not (line and self._is_marked(at + 1)) or before[0] == QUOTED or before.endswith((".", "?", "!", ":")):
            return False
        return len(before) + len(line.partition(" ")[0]) >= _WRAP and len(before) <= 80 and len(line) < 30

    def _quote_end(self, at: int) -> int:
        end = at + 1
        while end < len(self.lines):
            if self.marked[end] or self._broken_off(end):
                end += 1
            elif self._is_marked(following := self._next(end)) and self.lines[following][0] == QUOTED:
                end = following + 1
            else:
                break
        return end

    def _own(self, start: int, end: int) -> bool:
        """Whether these lines only look like a quote."""
        if end - start == 1 and self.lines[start].startswith(">From "):  # as an mbox file escapes it
            return True
        return end - start <= 3 and all(
            _COMPARISON.match(line) and (not self.interleaved or len(line.split()) <= 4)
            for line in self.bare[start:end]
        )

    def _announced(self, start: int, after: int, place: Place) -> int:
        """After a marker comes either a marked quote, which ends, or a whole mail, which does not."""
        following = self._next(after)
        return self._put(start, self._quote_end(following) if self._is_marked(following) else len(self.lines), place)

    def _step(self, at: int, own_since: int) -> int:
        """Places the history that shows at this line. Returns the line after it, or 0 if there is none."""
        line = self.bare[at]
        if self.marked[at]:
            end = self._quote_end(at)
            first = next(filter(None, (bare.lstrip(f"> {QUOTED}") for bare in self.bare[at:end])), "")
            place = "forwarded" if markers.announces_forward(first) else self.history
            return end if self._own(at, end) else self._put(at, end, place)
        if markers.announces_forward(line):
            return self._announced(at, at + 1, "forwarded")
        if markers.announces_original(line):
            return self._announced(at, at + 1, self.history)
        if markers.starts_headers(self.bare, at, expected=self.expected):
            above = next((i for i in range(at - 1, max(own_since, at - 3) - 1, -1) if self.bare[i]), at)
            return self._put(above if markers.is_rule(self.bare[above]) else at, len(self.lines), self.history)
        recent, follows = self.bare[max(own_since, at - 2) : at + 1], self._is_marked(self._next(at + 1))
        if count := markers.attribution(recent, quote_follows=follows, answers=self.expected):
            if not follows and self._answer_follows(at):
                return self._put(at + 1 - count, at + 1, self.history)
            return self._announced(at + 1 - count, at + 1, self.history)
        return 0

    def _answer_follows(self, at: int) -> bool:
        """Some people type between the attribution and its quote. A quote of a quote has its own attribution."""
        quote = next((i for i in range(at + 1, min(at + 30, len(self.lines))) if self.marked[i]), None)
        if quote is None or self._own(quote, quote + 1):
            return False
        inner = range(at + 1, quote + 1)
        return not any(
            markers.attribution([self.bare[i].lstrip(f"> {QUOTED}")], quote_follows=True, answers=True) for i in inner
        ) and (
            self.lines[quote][0] == QUOTED
            or sum(map(bool, self.bare[at + 1 : quote])) < sum(self.marked[quote : quote + 30])
        )

    def sort(self) -> Sorted:
        at = own_since = 0
        while (at := self._next(at)) < len(self.lines):
            if end := self._step(at, own_since):
                at = own_since = end
            else:
                at += 1
        return Sorted(self._collect("text"), self._collect("quoted"), self._collect("forwarded"))

    def _collect(self, wanted: Place) -> str:
        lines = (line.rstrip() if place == wanted else "" for line, place in zip(self.lines, self.places, strict=True))
        return tidy("\n".join(lines))


def only_quote(text: str) -> bool:
    return QUOTED in text and not re.search(rf"^[^{QUOTED}\n]", text, re.M)


def tidy(text: str) -> str:
    """With quotes marked as in plain text, and at most one empty line in a row."""
    return re.sub(r"\n{3,}", "\n\n", text.replace(QUOTED, "> ")).strip()


def sort(text: str, *, reply: bool, forward: bool) -> Sorted:
    """`reply` and `forward` are what the headers say. Where they announce history, weaker signs of it are enough."""
    if only_quote(text) and not (reply or forward):  # Apple's share sheet wraps new text in a quote
        text = text.replace(QUOTED, "")
    return _Sorter(text, reply=reply, forward=forward).sort()
