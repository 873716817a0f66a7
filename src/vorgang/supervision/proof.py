"""The statistical tests: how far down a list of answers a promise holds, and whether it has stopped holding.

A threshold is found as in "Learn then Test" (Angelopoulos and others, 2021): cuts are tested from the surest answers
downwards, and the first that fails ends the search. That costs no more doubt than one test. Since a few wrong labels
among the surest rows would end it for good, some of the doubt is kept for two later starts (Wiens' fallback procedure).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, fsum, lgamma, log

# Given the rows, the misses among them, the share of misses that is allowed, and the part of the doubt that may be
# spent: is it shown that there are fewer?
Test = Callable[[int, int, float, float], bool]

DOUBT = 0.05  # for a history, which is looked at once
LIVE_DOUBT = 0.025  # for live verdicts, over all looks. It is lower since several ways to score are tried side by side
ALARM = 0.005  # a run of misses that a kept promise would give this rarely withdraws autonomy
WINDOWS = (40, 200, 1000)  # of the latest spot checks: a short one for a fall, and long ones for a slide
_BETTER = (0.02, 0.15, 0.3, 0.45, 0.6, 0.8)  # the shares of the allowed misses that a good agent may really have
_START = 120  # rows in the first cut, at least. Fewer could not pass, and would end the search at once
_STARTS = (
    (0.0, 0.5),
    (0.5, 0.25),
    (2 / 3, 0.25),
)  # how far down the list, and the part of the doubt that is added there
EVERYTHING = -1e9  # the threshold that any score passes


def _chance(rows: int, counts: range, rate: float) -> float:
    """Returns the probability that the number of misses is one of `counts`."""
    whole = lgamma(rows + 1)
    terms = (whole - lgamma(k + 1) - lgamma(rows - k + 1) + k * log(rate) + (rows - k) * log(1 - rate) for k in counts)
    return fsum(map(exp, terms))


def once(rows: int, misses: int, allowed: float, part: float = 1) -> bool:
    """The exact binomial test. It is valid for one look."""
    return misses < rows * allowed and _chance(rows, range(misses + 1), allowed) <= DOUBT * part


def anytime(rows: int, misses: int, allowed: float, part: float = 1) -> bool:
    """A mixture of likelihood ratios. By Ville's inequality, it is valid however often it is looked at."""
    ratios = (misses * log(less) + (rows - misses) * log((1 - less * allowed) / (1 - allowed)) for less in _BETTER)
    return fsum(exp(min(ratio, 50)) for ratio in ratios) / len(_BETTER) * LIVE_DOUBT * part >= 1


def has_fallen(missed: Sequence[bool], allowed: float) -> bool:
    """Whether the latest of these checks have too many misses to come from a kept promise."""
    for latest in (missed[-size:] for size in WINDOWS):
        rows, misses = len(latest), sum(latest)
        if misses > rows * allowed and _chance(rows, range(misses, rows + 1), allowed) <= ALARM:
            return True
    return False


def interval(rows: int, right: int) -> tuple[float, float]:
    """Returns the exact 95 % interval of a share (Clopper and Pearson)."""

    def upper(hits: int) -> float:
        low, high = hits / rows, 1.0
        for _ in range(20 if hits < rows else 0):
            middle = (low + high) / 2
            # Counts more than 4,000 below add nothing that a float could hold.
            too_high = _chance(rows, range(max(hits - 4000, 0), hits + 1), middle) < 0.025
            low, high = (low, middle) if too_high else (middle, high)
        return high

    return (1 - upper(rows - right), upper(right)) if rows else (0.0, 1.0)


@dataclass(frozen=True, slots=True)
class Scored:
    """One answer of the fair sample. `lost` says for each choice under `finds` whether it was true and not given."""

    score: float
    right: bool
    lost: tuple[bool, ...] = ()


@dataclass(frozen=True)
class Cut:
    """The answers down to one threshold."""

    threshold: float
    rows: int
    misses: int
    lost: tuple[int, ...]


@dataclass(frozen=True)
class Rare:
    """One choice under `finds`: how many rows of the sample truly have it, and how many are lost already."""

    allowed: float
    rows: int
    lost: int = 0


def cuts(sample: Sequence[Scored], first: int = 1, steps: int = 100) -> Iterator[Cut]:
    """Yields ever larger cuts, the first with `first` rows or more. Answers with the same score stay together."""
    ordered = sorted(sample, key=lambda one: -one.score)
    misses, due = 0, min(first, len(ordered))
    lost = [0] * (len(ordered[0].lost) if ordered else 0)
    for rows, one in enumerate(ordered, 1):
        misses += not one.right
        lost = [count + more for count, more in zip(lost, one.lost, strict=True)] if any(one.lost) else lost
        if rows == len(ordered):
            yield Cut(EVERYTHING, rows, misses, tuple(lost))
        elif rows >= due and ordered[rows].score < one.score:
            yield Cut(one.score, rows, misses, tuple(lost))
            due = rows + len(ordered) // steps


def _holds(cut: Cut, allowed: float, rare: Sequence[Rare], test: Test, part: float, times: float = 1) -> bool:
    counts = [(cut.rows, cut.misses, allowed)]
    counts += [(one.rows, one.lost + lost, one.allowed) for one, lost in zip(rare, cut.lost, strict=True)]
    return all(test(round(rows * times), round(misses * times), share, part) for rows, misses, share in counts)


def _first_cut(rows: int, allowed: float) -> int:
    return max(rows // 4, round(_START * 0.05 / allowed))


def lowest(sample: Sequence[Scored], allowed: float, rare: Sequence[Rare], test: Test) -> Cut | None:
    """Returns the largest cut for which the test supports the promise, or None."""
    return _search(cuts(sample, _first_cut(len(sample), allowed)), len(sample), allowed, rare, test)


def _search(
    known: Iterable[Cut], rows: int, allowed: float, rare: Sequence[Rare], test: Test, times: float = 1
) -> Cut | None:
    found, part, starts = None, 0.0, list(_STARTS)
    for cut in known:
        while starts and cut.rows >= starts[0][0] * rows:
            part += starts.pop(0)[1]
        if part and _holds(cut, allowed, rare, test, part, times):
            found = cut
        elif not starts:
            break
        else:
            part = 0.0  # a test that fails has spent its doubt
    return found


def growth_needed(sample: Sequence[Scored], allowed: float, rare: Sequence[Rare]) -> float | None:
    """Returns how many times as large a live sample like this one would have to be, or None if that would not help."""
    rare = [Rare(one.allowed, max(one.rows, 1), one.lost) for one in rare]  # one that has not come up yet is rarer
    known = list(cuts(sample, len(sample) // 4))
    times = 1.0
    while known and times * len(sample) < 50_000:
        times *= 1.05
        first = _first_cut(round(len(sample) * times), allowed) / times
        if _search(
            [cut for cut in known if cut.rows >= first] or known[-1:], len(sample), allowed, rare, anytime, times
        ):
            return times
    return None


def fewest(allowed: float) -> int:
    """Returns how many live verdicts with no miss prove a promise."""
    return next(rows for rows in range(1, 10**6) if anytime(rows, 0, allowed))
