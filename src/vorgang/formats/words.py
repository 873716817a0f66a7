"""The words of a text as a search compares them, and a query as a condition on such words.

A word is folded to small ASCII letters and digits. Pieces that people write with or without gaps, such as a plate, a
phone number or an amount, are also one word. The index has each word with WHOLE at its end, and its endings. So a look
for the beginning of a term finds any part of a word, and a look for a term with WHOLE finds an exact hit.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from anyascii import anyascii

WHOLE = "_"
LONGEST = 32  # characters of a word that are compared
SHORTEST_PART, SHORTEST_ENDING = 3, 4  # less would be in nearly every case
JOINED = 8  # pieces in one word at most
ROOM = 600_000  # characters of terms for one case. PostgreSQL holds a megabyte
_PIECE = re.compile(r"[^\W_]+")
_DIGIT = re.compile(r"\d")
_UMLAUT = re.compile(r"(?<=[aou])e+")  # Müller, Mueller and Muller are one word
_DIALLING = re.compile(r"(?:\+|00)\d\d ?(?:\(0\))?|0")


@dataclass(frozen=True)
class Term:
    text: str
    is_beginning: bool = False


@dataclass(frozen=True)
class Terms:
    """Holds if all of its parts do, or any."""

    needs: Literal["all", "any"]
    parts: tuple["Term | Terms", ...]


@lru_cache(50_000)
def _plain(piece: str) -> str:
    return piece.lower() if piece.isascii() else re.sub("[^a-z0-9]", "", anyascii(piece).lower())


def _folded(pieces: Iterable[str]) -> str:
    return _UMLAUT.sub("", "".join(map(_plain, pieces)))


def _could_be_code(piece: str) -> bool:
    return len(piece) <= 3 or bool(_DIGIT.search(piece))


def spans(text: str) -> Iterator[tuple[str, int, int, bool]]:
    """Yields each word with its place, and whether it is joined from several pieces. The text must be in NFC."""
    run: list[re.Match[str]] = []  # the latest pieces that belong together
    for piece in _PIECE.finditer(text):
        yield _folded([piece[0][:200]]), piece.start(), piece.end(), False
        gap = text[run[-1].end() : piece.start()] if run else "\n"
        is_tight = not any(map(str.isspace, gap))
        belongs = len(gap) <= 3 and "\n" not in gap and (is_tight or all(map(_could_be_code, (run[-1][0], piece[0]))))
        run = [*run[1 - JOINED :], piece] if belongs else [piece]
        for number, first in enumerate(run[:-1]):
            whole = text[first.start() : piece.end()]
            if _DIGIT.search(whole) or " " not in whole:
                yield _folded(one[0][:LONGEST] for one in run[number:]), first.start(), piece.end(), True


def terms_of(texts: Iterable[str]) -> list[str]:
    """Returns the terms under which these texts are found. Past ROOM the endings go first, then the joined words."""
    words, joined, room = dict[str, None](), dict[str, None](), ROOM
    for word, _, _, is_joined in (span for text in texts for span in spans(unicodedata.normalize("NFC", text))):
        if is_joined and len(joined) < ROOM // 10:
            joined |= {word: None, word.lstrip("0"): None}  # a phone number, for a query that begins with +49
        elif not is_joined and word not in words:
            words[word] = None
            if (room := room - min(len(word), LONGEST) - 2) < 0:
                break
    wholes = (word[:LONGEST] + WHOLE for word in (*words, *joined) if word)
    endings = (word[at : at + LONGEST] for word in words for at in range(1, len(word) - SHORTEST_ENDING + 1))
    found, room = dict[str, None](), ROOM
    for term in (term for terms in (wholes, endings) for term in terms if term not in found):
        if (room := room - len(term) - 1) < 0:
            break
        found[term] = None
    return list(found)


def _word(text: str) -> str:
    return _folded(_PIECE.findall(text)[:JOINED])[:LONGEST]


def _spellings(text: str) -> list[str]:
    """Returns the word, and also without the cents of a round amount, or the dialling prefix of a phone number."""
    others = [re.sub(r"(?<=\d)[.,]00\W*$", "", text)]
    if (prefix := _DIALLING.match(text)) and re.fullmatch(r"\d{7,}", _word(text[prefix.end() :])):
        others.append(text[prefix.end() :])
    return list(dict.fromkeys(filter(None, map(_word, (text, *others)))))


@dataclass(frozen=True)
class Query:
    """What somebody has typed into a search box."""

    text: str

    @property
    def _chunks(self) -> list[str]:
        chunks = unicodedata.normalize("NFC", self.text).split()
        return [chunk for chunk in chunks if _word(chunk)]

    def terms(self, *, exact: bool) -> Terms | None:
        """Returns the condition for a hit: every word is there, or all as one. None if it has no word."""

        def term(word: str) -> Term:
            return Term(word + WHOLE) if exact or len(word) < SHORTEST_PART else Term(word, is_beginning=True)

        def any_spelling(chunk: str) -> Terms:
            ways: list[Term | Terms] = [term(word) for word in _spellings(chunk)]
            pieces = list(filter(None, map(_word, _PIECE.findall(chunk))))
            if pieces[1:] and not _DIGIT.search(chunk) and "@" not in chunk:  # "Krüger,Sabine"
                ways.append(Terms("all", tuple(map(term, pieces))))
            return Terms("any", tuple(ways))

        if not (chunks := self._chunks):
            return None
        whole = " ".join(chunks)
        is_one = chunks[1:] and len(_PIECE.findall(whole)) <= JOINED and len(_word(whole)) < LONGEST
        return Terms(
            "any", (Terms("all", tuple(map(any_spelling, chunks))), *map(term, _spellings(whole) if is_one else ()))
        )

    def place_in(self, text: str) -> tuple[int, int] | None:
        """Returns where the longest of the query's words stands in a text, which must be in NFC."""
        chunks = self._chunks
        wanted = {word for chunk in (" ".join(chunks), *chunks) for word in _spellings(chunk)}
        wanted |= {_word(piece) for chunk in chunks if not _DIGIT.search(chunk) for piece in _PIECE.findall(chunk)}
        hits = (
            (len(one), word == one, start - end, -start)
            for word, start, end, _ in spans(text)
            for one in wanted
            if one == word or (len(one) >= SHORTEST_PART and one in word)
        )
        best = max(hits, default=None)
        return best and (-best[3], -best[3] - best[2])
