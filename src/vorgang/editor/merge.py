"""Joins two edits of one text, line by line."""

from difflib import SequenceMatcher
from functools import lru_cache

_EFFORT = 4_000_000  # pairs of lines to compare; past that, two edits count as a clash
_Hunk = tuple[int, int, tuple[str, ...]]


def _hunks(base: list[str], edited: list[str]) -> set[_Hunk]:
    changes = SequenceMatcher(None, base, edited, autojunk=False).get_opcodes()
    return {(start, end, tuple(edited[a:b])) for tag, start, end, a, b in changes if tag != "equal"}


@lru_cache(32)  # a page asks several times
def merged(base: str, ours: str, theirs: str) -> str | None:
    """Returns the text with both edits, or None if they change the same line or add at the same place."""
    lines, *edited = (text.splitlines(keepends=True) for text in (base, ours, theirs))
    if len(lines) * max(map(len, edited)) > _EFFORT:
        return None
    result: list[str] = []
    done, last = 0, None
    for start, end, new in sorted(_hunks(lines, edited[0]) | _hunks(lines, edited[1])):
        if start < done or (start, end) == last:
            return None
        result += [*lines[done:start], *new]
        done, last = end, (start, end)
    return "".join([*result, *lines[done:]])
