"""Finds our own words where a reply repeats them with no sign of a quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vorgang.formats.mail.charsets import clean

_KEY = 3  # words; the least that a question or a whole mail must have
_PASSAGE = 6  # fewer words than this, such as a greeting, may be anybody's
_CERTAIN = 20  # so many are ours even where they begin or break off within a sentence
_PLACES = 8  # how many places with the same first words are compared
_BREAK = re.compile(r'[\n"„“”»«]|[.!?:]\s')


@dataclass(frozen=True)
class _Words:
    folded: list[str]
    spans: list[tuple[int, int]]
    gaps: list[str]  # what stands before each word, and after the last

    def breaks(self, index: int) -> bool:
        """Whether a line or a sentence ends before this word."""
        return index in (0, len(self.folded)) or bool(_BREAK.search(self.gaps[index]))


def _words(text: str) -> _Words:
    found = list(re.finditer(r"[^\W_]+", text))
    return _Words([word[0].casefold() for word in found], [word.span() for word in found], re.split(r"[^\W_]+", text))


def _length(text: _Words, at: int, mail: _Words, start: int) -> int:
    """How many words from here on are a passage of that mail."""
    most = min(len(text.folded) - at, len(mail.folded) - start)
    same = next((n for n in range(most) if text.folded[at + n] != mail.folded[start + n]), most)
    whole = next((n for n in range(same, 0, -1) if mail.breaks(start + n) and text.breaks(at + n)), 0)
    if same >= _CERTAIN:
        # A word or two beyond the last full stop are more likely the start of the answer.
        return whole if same - whole < _KEY else same
    if not (text.breaks(at) and mail.breaks(start)) or whole < _KEY:
        return 0
    asked = "?" in mail.gaps[start + whole] and "?" in text.gaps[at + whole]
    return whole if whole >= _PASSAGE or asked or whole == len(mail.folded) else 0


def without(text: str, ours: Sequence[str]) -> tuple[str, str]:
    """The text without passages of our own mails, however they are wrapped, and the passages taken out."""
    places: dict[tuple[str, ...], list[tuple[_Words, int]]] = {}
    for mail in (_words(clean(sent)) for sent in dict.fromkeys(ours)):
        for start in range(len(mail.folded) - _KEY + 1):
            known = places.setdefault(tuple(mail.folded[start : start + _KEY]), [])
            if len(known) < _PLACES or (mail.breaks(start) and len(known) < 2 * _PLACES):
                known.append((mail, start))
    words = _words(text)
    kept, taken, done, at = [], [], 0, 0
    while at < len(words.folded):
        candidates = places.get(tuple(words.folded[at : at + _KEY]), ())
        if length := max((_length(words, at, *place) for place in candidates), default=0):
            # Bullets and quotation marks before it and punctuation after it belong to the passage.
            lead = words.gaps[at].rpartition("\n")[2] if at == 0 or "\n" in words.gaps[at] else ""
            trail = re.split(r"\s", words.gaps[at + length], maxsplit=1)[0]
            start = max(done, words.spans[at][0] - len(lead))
            kept.append(text[done:start])
            done = words.spans[at + length - 1][1] + len(trail)
            taken.append(text[start:done].strip())
        at += length or 1
    if not taken:
        return text, ""
    return "\n\n".join(piece.strip() for piece in [*kept, text[done:]] if piece.strip()), "\n\n".join(taken)
