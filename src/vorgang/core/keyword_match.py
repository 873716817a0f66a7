"""The `mentioning` test: does a text speak of one of these things, however it is spelt and inflected?"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

Hit = frozenset[int]  # the positions of the words that make it

GAP, REVERSED_GAP = 10, 3  # words that may stand between two words of a phrase
_ENDING = "(?:s|es|d|ed|ing|e|en|er|em|n|t|et|st|te|ten|ung|ungen)?"
_PARTICLES = ("zuruck", "nach", "aus", "auf", "ein", "vor", "an", "ab", "um")
_KEYBOARDS = (("qwertzuiop", "asdfghjkl", "yxcvbnm"), ("qwertyuiop", "asdfghjkl", "zxcvbnm"))
# A full stop after a number or an abbreviation ends no sentence, and neither does a line break in a wrapped mail.
_SENTENCE = re.compile(r"[!?]|(?<=[^\W\d]{4})\.(?=\s+[A-ZÄÖÜ])")
_CLAUSE_ENDS = ("", ",", "und", "oder", "bitte", "danke", "sonst", "denn")


def _fold(text: str) -> str:
    """One spelling for ü, ue and u, for can't and cant, and with no accents or invisible characters."""
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if unicodedata.category(c) not in ("Mn", "Cf")
    )
    return re.sub(r"(?<=[aou])e|(?<=n)['’](?=t\b)", "", plain)


def _neighbours(letter: str) -> str:
    near = {letter}
    for rows in _KEYBOARDS:
        for number, row in enumerate(rows):
            if (column := row.find(letter)) >= 0:
                for other, shift in ((number - 1, 0), (number, -1), (number, 0), (number + 1, -1)):
                    near |= set(rows[other][max(0, column + shift) : column + shift + 2] if 0 <= other < 3 else "")
    return "".join(sorted(near))


def _typos(stem: str) -> str:
    """Returns a pattern for the stem with one slip after its first letter. In a short stem, only a likely slip."""
    forms = []
    for at in range(1, len(stem)):
        before, here, after = stem[:at], stem[at], stem[at + 1 :]
        vowels = "aeiou" if here in "aeiou" else ""
        other = r"\w" if len(stem) >= 8 else f"[{_neighbours(here)}{vowels}]"
        extra = r"\w" if len(stem) >= 8 else f"[{_neighbours(here)}{_neighbours(before[-1])}]"
        forms += [before + after, before + other + after, before + extra + here + after]
        if after:
            forms.append(before + after[0] + here + after[1:])
    return f"(?:{'|'.join(forms)})"


@lru_cache(4096)
def _word(term: str, lenient: bool) -> re.Pattern[str]:
    """Returns the pattern for a word's inflections and compounds, and with `lenient` for its typos too."""
    if len(term) < 4:
        return re.compile(rf"^{term}(?:s|e?d|e|ing)?$")
    if len(term) == 5 and term.endswith("en"):  # "legen": its stem is too short to be looked for inside words
        return re.compile(rf"{term}|^(?:ge)?{term[:3]}{_ENDING}$")
    stem = cut if len(cut := re.sub(r"(?:en|e)$", "", term)) >= 4 else term
    # A short stem occurs inside many other words, so it has to begin or end one.
    forms = [stem if len(stem) > 4 else rf"^(?:ge)?{stem}|{stem}{_ENDING}$"]
    particle = next(
        (p for p in _PARTICLES if stem.startswith(p) and term.endswith("en") and len(stem) - len(p) >= 3), None
    )
    if particle:
        forms.append(f"{particle}(?:ge|zu){stem[len(particle) :]}")
    if lenient and len(stem) >= 6:
        forms.append(_typos(stem) if len(stem) > 6 else rf"^{_typos(stem)}(?:s|es|ed|ing|e|en)?$")
    return re.compile("|".join(forms))


@lru_cache(4096)
def _readings(term: str) -> list[list[str]]:
    """Returns the term's words, and the same with a German verb and its particle joined or taken apart."""
    words = re.findall(r"[^\W_]+", _fold(term))
    if not words:
        raise ValueError(f'"{term}" has no word in it')
    readings = [words]
    *first, last = words
    if len(words) > 1 and last in _PARTICLES and words[0].endswith("en"):
        readings.append([*words[1:-1], last + words[0]])
    for particle in _PARTICLES:
        if last.startswith(particle) and last.endswith("en") and len(last) - len(particle) >= 5:
            readings.append([last[len(particle) :], *first, particle])
            break
    return readings


class _Sentence:
    def __init__(self, text: str) -> None:
        self.words = re.findall(r"[^\W_]+|,", re.sub(r"[.;:]", ",", _fold(text)))
        self._found: dict[re.Pattern[str], set[int]] = {}
        self._places: dict[str, list[int]] = {}
        for position, word in enumerate(self.words):
            self._places.setdefault(word, []).append(position)

    def _positions(self, term: str, lenient: bool, particle: bool) -> set[int]:
        if (pattern := _word(term, lenient)) not in self._found:
            self._found[pattern] = {p for word, places in self._places.items() if pattern.search(word) for p in places}
        if not (found := self._found[pattern]) or not particle:
            return found
        # "zahlen Sie es aus" has a particle; "zahlen aus Wien" has a preposition.
        return {p for p in found if "".join(self.words[p + 1 : p + 2]) in _CLAUSE_ENDS}

    def hits(self, term: str, *, lenient: bool) -> Iterator[Hit]:
        for words in _readings(term):
            if not self._positions(words[0], lenient, particle=False):
                continue
            parted = len(words) > 1 and words[-1] in _PARTICLES
            places = [self._positions(w, lenient, parted and w is words[-1] and w != "zuruck") for w in words]
            if "-" in term and " " not in term:  # "food-court": only side by side
                reach = range(1, 2)
            else:
                reach = range(0 if parted and words[-1] != "zuruck" else -REVERSED_GAP - 1, GAP + 2)
            for start in places[0] if all(places) else ():
                chain = [start]
                for candidates in places[1:]:
                    # The nearest one only, so that one exception does not cover a second, real mention.
                    near = [chain[-1] + step for step in sorted(reach, key=abs) if chain[-1] + step in candidates]
                    chain += near[:1]
                if len(chain) == len(words):
                    yield frozenset(chain)


def _flat(terms: Sequence[object]) -> list[str]:
    found = [t for term in terms for t in (_flat(term) if isinstance(term, list | tuple) else [term])]
    if not all(isinstance(term, str) for term in found):
        raise ValueError("mentioning takes words in quotes")
    return [str(term) for term in found]


def _spelled_out(terms: Sequence[object]) -> list[str]:
    """Each combination of "konto|zugang gesperrt|blockiert"."""
    return [
        " ".join(words)
        for term in _flat(terms)
        for words in product(*(word.split("|") for word in term.split() or [""]))
    ]


@lru_cache(256)
def _prepared(terms: tuple[str, ...], unless: tuple[str, ...]) -> tuple[list[str], dict[str, bool]]:
    """The terms, and for each exception whether it contains a word of theirs."""
    wanted = _spelled_out(terms)
    patterns = {_word(word, True) for term in wanted for words in _readings(term) for word in words}
    return wanted, {e: any(p.search(word) for p in patterns for word in _readings(e)[0]) for e in _spelled_out(unless)}


def mentioning(text: object, *terms: object, unless: object = ()) -> bool:
    """Whether the text mentions one of the terms, other than where an exception in `unless` covers it.

    An exception that contains a term covers the words that it matches. Any other covers its whole sentence.
    """
    wanted, exceptions = _prepared(tuple(_flat(terms)), tuple(_flat([unless])))
    if not wanted or not isinstance(text, str | list | None):
        raise ValueError("mentioning needs a text, and at least one word to look for")
    for piece in (piece for entry in _flat([text or []]) for piece in _SENTENCE.split(entry)):
        sentence = _Sentence(piece)
        if not (hits := {hit for term in wanted for hit in sentence.hits(term, lenient=True)}):
            continue
        for exception, local in exceptions.items():
            for cover in sentence.hits(exception, lenient=False):
                # A phrase must cover the whole mention: "kostet zurück" leaves the "Geld zurück" beside it.
                hits = {hit for hit in hits if local and not (cover <= hit if len(cover) == 1 else hit <= cover)}
        if hits:
            return True
    return False
