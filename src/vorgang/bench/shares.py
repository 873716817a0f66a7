"""Shares and their intervals. Repeats of a case tend to end alike, so they never count as further cases."""

from collections import Counter
from collections.abc import Iterable
from math import comb, sqrt

from vorgang.core.exact_json import Data

_Z = 1.959964  # 95 %
Tally = tuple[str, int, int]  # a case's name, its hits, and its tries


def _wilson(value: float, size: float) -> Data:
    centre = value + _Z**2 / (2 * size)
    spread = _Z * sqrt(value * (1 - value) / size + _Z**2 / (4 * size**2))
    low, high = ((centre + side * spread) / (1 + _Z**2 / size) for side in (-1, 1))
    return {"share": round(value, 6), "low": round(max(0.0, low), 6), "high": round(min(1.0, high), 6)}


def _by_case(tallies: Iterable[Tally]) -> tuple[Counter[str], Counter[str]]:
    hits, tries = Counter[str](), Counter[str]()
    for case, hit, tried in tallies:
        hits[case] += hit
        tries[case] += tried
    return hits, +tries


def share(tallies: Iterable[Tally]) -> Data:
    hits, tries = _by_case(tallies)
    counts = {"count": hits.total(), "of": tries.total(), "cases": len(tries)}
    if not tries:
        return {**counts, "share": None, "low": None, "high": None}
    # Kish's effective size: the number of cases where all weigh the same, and less where a few outweigh the rest.
    size = tries.total() ** 2 / sum(tried**2 for tried in tries.values())
    return counts | _wilson(hits.total() / tries.total(), size)


def pass_k(tallies: Iterable[Tally], k: int) -> Data:
    """The chance that k runs of a case all end right, averaged over the cases."""
    hits, tries = _by_case(tallies)
    chances = [comb(hits[case], k) / comb(tried, k) for case, tried in tries.items()]
    return {"cases": len(chances), **_wilson(sum(chances) / len(chances), len(chances))}
