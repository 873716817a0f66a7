"""The figures of a period, and of each of its hours or days. What `report` also gives is defined there."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from vorgang.core.exact_json import Data
from vorgang.core.periods import Period
from vorgang.operations.changes import Alteration
from vorgang.operations.counting import Count
from vorgang.operations.reporting import _calls, _claims, _sum, _tally

# These calls brought no answer, so they can neither fit a schema nor miss it. An outage must not improve a rate.
_SILENT = ("reserved", "cancelled", "throttled", "unreachable", "rejected", "too_long", "timeout", "error")


@dataclass(frozen=True)
class Ratio:
    part: int | Decimal | None  # None: it is not known
    whole: int
    more: Data = field(default_factory=dict)  # what one must know to read it right
    partial: bool = False  # the part is larger, by an unknown amount

    @property
    def value(self) -> float | None:
        """None where there was nothing to measure, which is not the same as nothing having gone wrong."""
        return float(self.part) / self.whole if self.whole and self.part is not None else None


@dataclass(frozen=True)
class Trends:
    starts: list[datetime]  # of the hours or days
    totals: dict[str, Ratio]
    buckets: list[dict[str, Ratio]]
    changes: list[list[Alteration]]  # for each bucket; those of all steps, since one step's change tells on others
    waiting: int  # items that are open now
    waiting_since: datetime | None


def _cost(rows: list[Data], cases: int) -> Ratio:
    priced = [row["cost"] for row in rows if row["cost"] is not None]
    more = {"calls": _sum(rows), "unpriced": _sum(rows, "unpriced"), "estimated": _sum(rows, "estimated")}
    return Ratio(sum(priced, Decimal(0)) if priced else None, cases, more, more["unpriced"] > 0)


def _ratios(sums: dict[str, list[Data]]) -> dict[str, Ratio]:
    answered = [row for row in sums["calls"] if row["outcome"] not in _SILENT]
    claims, calls, runs, decisions = _claims(sums["claims"]), _calls(answered), _sum(sums["runs"]), sums["decisions"]
    checked = claims["effects_confirmed"] + claims["effects_contradicted"]
    longest = max((row["longest"] for row in decisions), default=0) / 1000
    return {
        "contradictions": Ratio(claims["effects_contradicted"], checked, claims),
        "misses": Ratio(
            calls["schema_misses"], _sum(answered), calls | {"silent": _sum(sums["calls"]) - _sum(answered)}
        ),
        "repairs": Ratio(calls["repair_calls"], _sum(answered), calls),
        "handovers": Ratio(_sum(sums["items"]), runs, _tally(sums["items"], "kind")),
        "cost": _cost(sums["costs"], _sum(sums["cases"])),
        "waiting": Ratio(Decimal(_sum(decisions, "milliseconds")) / 1000, _sum(decisions), {"longest": longest}),
        "degraded": Ratio(_sum(sums["runs"], "degraded"), runs),
    }


def steps(count: Count) -> set[str]:
    """All that have figures, whether the process still has them or not."""
    return {row["step"] for rows in count.sums.values() for row in rows if row.get("step")}


def trends(count: Count, period: Period, step: str | None = None) -> Trends:
    grid, bucket_of = count.grid, count.grid.buckets(period)
    starts = grid.starts[period]
    own = {
        name: [row for row in rows if not step or row.get("step", step) == step] for name, rows in count.sums.items()
    }
    waiting = own.pop("open")
    within = {name: [row for row in rows if row["slot"] in bucket_of] for name, rows in own.items()}
    buckets = [{name: list[Data]() for name in within} for _ in starts]
    for name, rows in within.items():
        for row in rows:
            buckets[bucket_of[row["slot"]]][name].append(row)
    changes = [list[Alteration]() for _ in starts]
    for change in count.changes:
        if (slot := grid.slot(change.time)) in bucket_of:
            changes[bucket_of[slot]].append(change)
    since = min((row["since"] for row in waiting), default=None)
    return Trends(starts, _ratios(within), [_ratios(bucket) for bucket in buckets], changes, _sum(waiting), since)
