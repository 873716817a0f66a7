"""The difference between two texts, line by line, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

CONTEXT = 3
_EFFORT = 250_000  # pairs to compare; past that, all between the common start and end counts as changed
Block = tuple[bool, range, range]  # whether it is the same, and where it stands in the old and the new


@dataclass(frozen=True)
class Row:
    kind: Literal["same", "gone", "new", "gap"]
    number: int = 0  # of the line, in the old text if it is gone
    pieces: Sequence[tuple[str, bool]] = ()  # each with whether it is what has changed within the line


def _blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
    shorter = min(len(old), len(new))
    start = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    end = next((n for n in range(shorter - start) if old[-n - 1] != new[-n - 1]), shorter - start)
    ours, theirs = range(start, len(old) - end), range(start, len(new) - end)
    yield True, range(start), range(start)
    if len(ours) * len(theirs) > _EFFORT:
        yield False, ours, theirs
    else:
        for tag, a, b, c, d in SequenceMatcher(None, old[start : ours.stop], new[start : theirs.stop]).get_opcodes():
            yield tag == "equal", ours[a:b], theirs[c:d]
    yield True, range(ours.stop, len(old)), range(theirs.stop, len(new))


def _marked(old: str, new: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """One stretch in each line, from the first word that differs to the last."""
    ours, theirs = (re.findall(r"\w+|\W", line) for line in (old, new))
    start = next((n for n, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b), len(ours))
    end = next((n for n, (a, b) in enumerate(zip_longest(ours[start:][::-1], theirs[start:][::-1])) if a != b), 0)

    def pieces(words: list[str]) -> list[tuple[str, bool]]:
        stop = len(words) - end
        return [("".join(words[:start]), False), ("".join(words[start:stop]), True), ("".join(words[stop:]), False)]

    return pieces(ours), pieces(theirs)


def rows(before: str | None, after: str | None) -> list[Row]:
    """Returns the changed lines, with `CONTEXT` lines around them and a gap for the rest."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    found: list[Row] = []
    for same, ours, theirs in _blocks(old, new):
        if same:
            found += [Row("same", n + 1, [(new[n], False)]) for n in theirs]
        elif len(ours) == len(theirs):
            pairs = [_marked(old[a], new[b]) for a, b in zip(ours, theirs, strict=True)]
            found += [Row("gone", n + 1, pair[0]) for n, pair in zip(ours, pairs, strict=True)]
            found += [Row("new", n + 1, pair[1]) for n, pair in zip(theirs, pairs, strict=True)]
        else:
            found += [Row("gone", n + 1, [(old[n], False)]) for n in ours]
            found += [Row("new", n + 1, [(new[n], False)]) for n in theirs]
    near = {n + by for n, row in enumerate(found) if row.kind != "same" for by in range(-CONTEXT, CONTEXT + 1)}
    return [row if n in near else Row("gap") for n, row in enumerate(found) if n in near or n - 1 in near]
