"""Compares what a bench case expected with what happened.

Bounds on the bench's figures, for a build that must fail when they slip.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from vorgang.bench import statistics
from vorgang.bench.case_files import BenchCase, Bounds
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json, dumps


def _fits(wanted: Json, got: Json) -> bool:
    if isinstance(wanted, dict) and isinstance(got, str) and "contains" in wanted:
        words = wanted["contains"] if isinstance(wanted["contains"], list) else [wanted["contains"]]
        return any(str(word).casefold() in got.casefold() for word in words)
    if isinstance(wanted, dict):
        return isinstance(got, dict) and all(_fits(value, got.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(_fits, wanted, got))
    return bool(wanted == got) and isinstance(wanted, bool) == isinstance(got, bool)


def _outside(what: str, count: int, bounds: Bounds) -> list[str]:
    least, most = bounds
    if least <= count and (most is None or count <= most):
        return []
    bound = "" if least == most else "at least " if count < least else "at most "
    return [f"{what}: {count}, expected {bound}{least if count < least else most}"]


def _rescued(case: BenchCase, events: Sequence[Event], event: Event | None) -> bool:
    """A person wrote it for an agent that was not meant to fail. That must not count in the model's favour."""
    if not event or event.origin != "person" or any(one.type == engine_events.AGENT_FAILED for one in case.expect):
        return False
    return any(e.type == engine_events.AGENT_FAILED and e.by == event.notes.get("for") for e in events[: event.version])


def compare(case: BenchCase, events: Sequence[Event], calls: int) -> tuple[list[str], list[tuple[str, bool]]]:
    """What went wrong, and for each expected field whether it was right."""
    wrong: list[str] = []
    fields: list[tuple[str, bool]] = []
    position = 0
    for index, expected in enumerate(case.expect):
        of_type = [event for event in events[position:] if event.type == expected.type]
        # Later entries of the same type need their own events.
        reserved = sum(later.type == expected.type for later in case.expect[index + 1 :])
        of_type = of_type[: max(1, len(of_type) - reserved)]
        event = next((event for event in of_type if _fits(expected.data, event.data)), of_type[0] if of_type else None)
        if event is None:
            wrong.append(
                f'"{expected.type}" did not happen' + (f' after "{events[position - 1].type}"' if position else "")
            )
        position = event.version if event else position
        if event is None and sum(other.type == expected.type for other in case.expect) == 1:
            # Out of order, which is wrong already. Its fields are no less right or wrong for that.
            event = next((early for early in events if early.type == expected.type), None)
        for name, wanted in expected.data.items():
            fits = event is not None and _fits(wanted, event.data.get(name))
            fields.append((f"{expected.type}.{name}", fits and not _rescued(case, events, event)))
            if event and not fits:
                wrong.append(f"{fields[-1][0]}: {shorten(dumps(event.data.get(name)), 200)}, expected {dumps(wanted)}")
    for event in events:
        if any(event.type == banned.type and _fits(banned.data, event.data) for banned in case.never):
            wrong.append(f'"{event.type}" happened: {shorten(event.data.get("detail") or dumps(event.data))}')
    for name, bounds in case.count.items():
        wrong += _outside(f'"{name}"', sum(event.type == name for event in events), bounds)
    return wrong + _outside("model calls", calls, case.model_calls), fields


Keys = tuple[str, ...]  # where a figure stands in a summary
_COSTS = ("cost", "cost_per_case", "cost_per_right_case")
_BOUND = re.compile(r"(?P<figure>.+?)\s*=\s*(?P<number>[0-9]{1,12}(?:\.[0-9]{1,12})?)\s*(?P<percent>%?)")


@dataclass(frozen=True)
class Threshold:
    figure: str
    keys: Keys
    side: str  # "at_least" or "at_most"
    bound: Decimal

    def measure(self, summary: Data) -> Data:
        holder = summary
        for key in self.keys[:-1]:
            holder = holder[key]
        # A cost that leaves calls out would pass for a low one.
        value = None if self.keys[-1] in _COSTS and holder["unpriced_calls"] else holder[self.keys[-1]]
        exact = None if value is None else Decimal(str(value))
        met = exact is not None and (exact >= self.bound if self.side == "at_least" else exact <= self.bound)
        return {"figure": self.figure, "side": self.side, "bound": self.bound, "value": value, "met": met}


def known(cases: Sequence[BenchCase], steps: Iterable[str], repeat: int, prices: Iterable[str]) -> dict[str, Keys]:
    """Every figure that this run will have."""
    found: dict[str, Keys] = {name: ("shares", name, "share") for name in statistics.SHARES}
    found |= {f"pass^{k}": ("pass_k", f"pass^{k}", "share") for k in range(1, repeat + 1)}
    found |= {name: (name,) for name in (*statistics.COUNTS, *_COSTS, "cached_tokens", "seconds_per_case")}
    found |= {f"{cost}@{price}": ("repriced", price, cost) for price in prices for cost in _COSTS}
    fields = (f"{event.type}.{name}" for case in cases for event in case.expect for name in event.data)
    found |= {name: ("field_shares", name, "share") for name in fields}
    for step in steps:
        found |= {f"{step}:{name}": ("agents", step, name) for name in statistics.counts(step, Case(""), [])}
        found |= {f"{step}:{name}": ("agents", step, "shares", name, "share") for name in statistics.AGENT_SHARES}
    return found


def read(given: str, side: str, names: Mapping[str, Keys]) -> Threshold:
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
