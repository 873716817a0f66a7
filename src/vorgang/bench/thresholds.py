"""Bounds on the bench's figures, for a build that must fail when they slip."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from vorgang.bench import statistics
from vorgang.bench.case_files import BenchCase
from vorgang.core.case import Case
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import Data

Keys = tuple[str, ...]  # where a figure stands in a summary
_COSTS = ("cost", "cost_per_case", "cost_per_right_case")
_BOUND = re.compile(r"(?P<figure>.+?)\s*=\s*(?P<number>[0-9]{1,12}(?:\.[0-9]{1,12})?)\s*(?P<percent>%?)")


@dataclass(frozen=True)
class Threshold:
    """One `--at-least` or `--at-most`."""

    figure: str
    keys: Keys
    side: str  # "at_least" or "at_most"
    bound: Decimal

    def measure(self, summary: Data) -> Data:
        """Returns the figure's value in the summary, and whether it keeps the bound. A missing value does not."""
        holder = summary
        for key in self.keys[:-1]:
            holder = holder[key]
        # A cost that leaves calls out would pass for a low one.
        value = None if self.keys[-1] in _COSTS and holder["unpriced_calls"] else holder[self.keys[-1]]
        exact = None if value is None else Decimal(str(value))
        met = exact is not None and (exact >= self.bound if self.side == "at_least" else exact <= self.bound)
        return {"figure": self.figure, "side": self.side, "bound": self.bound, "value": value, "met": met}


def figures_of(cases: Sequence[BenchCase], steps: Iterable[str], repeat: int, prices: Iterable[str]) -> dict[str, Keys]:
    """Returns the name of every figure that a run will have, and where its summary holds it."""
    found: dict[str, Keys] = {name: ("shares", name, "share") for name in statistics.SHARES}
    found |= {f"pass^{k}": ("pass_k", f"pass^{k}", "share") for k in range(1, repeat + 1)}
    found |= {name: (name,) for name in (*statistics.COUNTS, *_COSTS, "cached_tokens", "seconds_per_case")}
    found |= {f"{cost}@{price}": ("repriced", price, cost) for price in prices for cost in _COSTS}
    fields = (f"{event.type}.{name}" for case in cases for event in case.expect for name in event.data)
    found |= {name: ("field_shares", name, "share") for name in fields}
    for step in steps:
        found |= {f"{step}:{name}": ("agents", step, name) for name in statistics.agent_counts(step, Case(""), [])}
        found |= {f"{step}:{name}": ("agents", step, "shares", name, "share") for name in statistics.AGENT_SHARES}
    return found


def read(given: str, side: str, names: Mapping[str, Keys]) -> Threshold:
    """Reads FIGURE=NUMBER, for a figure among `names`."""

    def refuse(cause: str) -> VorgangError:
        return VorgangError(Problem(cause, "--" + side.replace("_", "-")))

    if not (found := _BOUND.fullmatch(unicodedata.normalize("NFC", given.strip()))):
        raise refuse(f'Write FIGURE=NUMBER, such as right=0.9 or right=90%, not "{shorten(given, 80)}".')
    figure, bound = found["figure"], Decimal(found["number"]) / (100 if found["percent"] else 1)
    if figure not in names:
        if re.fullmatch(r"pass\^[1-9][0-9]*", figure):
            raise refuse(f"{figure} needs --repeat {figure.removeprefix('pass^')} or more.")
        hint = suggest(figure, names) or f" Known: {', '.join(names)}."
        raise refuse(f'This run has no figure "{shorten(figure, 80)}".{hint}')
    is_share = names[figure][-1] == "share"
    if is_share and bound > 1:
        raise refuse(f"{figure} is a share. Write a number from 0 to 1, or a percentage such as 90%.")
    if found["percent"] and not is_share:
        raise refuse(f"{figure} is not a share, so it takes no percentage.")
    return Threshold(figure, names[figure], side, bound)
