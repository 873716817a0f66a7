"""The figures of a period and of each of its hours or days, with the changes of files and models in that time."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

from vorgang.core.exact_json import Data
from vorgang.core.outcomes import ModelOutcome
from vorgang.engine.batches import shared_look
from vorgang.ports import Clock, Store
from vorgang.reports import trend_queries
from vorgang.reports.totals import answering, call_figures, effect_figures, tally, total
from vorgang.reports.trend_queries import Grid, Period

SUMS = ("claims", "calls", "costs", "cases", "items", "runs", "decisions", "durations", "open")
# Between two counts of a large store: so many seconds at least, and so many times as long as the last one took.
# Less, and an open dashboard takes the disk and a core from the workers; more, and its figures are old.
REST, REST_FACTOR = 30, 20
RETRY = 5  # seconds after a count has failed
# These calls brought no answer, so they can neither fit a schema nor miss it. An outage must not improve a rate.
SILENT = (
    ModelOutcome.RESERVED,
    ModelOutcome.CANCELLED,
    ModelOutcome.UNUSED,
    ModelOutcome.UNFINISHED,
    ModelOutcome.THROTTLED,
    ModelOutcome.UNREACHABLE,
    ModelOutcome.REJECTED,
    ModelOutcome.TOO_LONG,
    ModelOutcome.TIMEOUT,
    ModelOutcome.ERROR,
)

Known = dict[str, dict[str, int]]  # for each set of definitions, a hash of each of its files


@dataclass(frozen=True)
class Alteration:
    """A change of a file, or of the model that a step uses."""

    time: datetime  # for a model: a moment in the slot in which it happened
    what: Literal["started", "added", "edited", "removed", "switched", "set up", "answered"]
    name: str = ""  # of the file or the model
    step: str | None = None  # that uses the model

    @property
    def kind(self) -> str:
        return "model" if self.step else "file"


async def _file_alterations(store: Store, activations: list[Data], known: Known) -> list[Alteration]:
    """Returns how each activation changed the files. `known` is a cache: a set never changes, and there are many."""
    found = [Alteration(first["time"], "started") for first in activations[:1]]
    for id in {row["definition"] for row in activations} - known.keys():
        known[id] = {name: hash(text) for name, text in (await store.definition(id)).items()}
    for before, after in pairwise(activations):
        old, new = known[before["definition"]], known[after["definition"]]
        for name in sorted(name for name in old | new if old.get(name) != new.get(name)):
            if name in old and name in new:
                found.append(Alteration(after["time"], "edited", name))
            else:
                found.append(Alteration(after["time"], "added" if name in new else "removed", name))
    return found


def _model_alterations(uses: list[Data]) -> Iterator[Alteration]:
    models: dict[str, str] = {}
    settings: dict[tuple[str, str], str] = {}
    answering: dict[tuple[str, str], str] = {}
    for use in sorted(uses, key=lambda use: use["time"]):
        step, model = use["step"], use["model"]
        if use["settings"] is None:
            if models.setdefault(step, model) != model:
                models[step] = model
                yield Alteration(use["time"], "switched", model, step)
            if (name := use["answered_by"]) and answering.setdefault((step, model), name) != name:
                answering[step, model] = name
                yield Alteration(use["time"], "answered", name, step)
        elif settings.setdefault((step, model), use["settings"]) != use["settings"]:
            settings[step, model] = use["settings"]
            yield Alteration(use["time"], "set up", model, step)


@dataclass(frozen=True)
class Count:
    """One count of the store, from which the trends of every period and step are made."""

    grid: Grid
    sums: dict[str, list[Data]]
    changes: list[Alteration]


@dataclass(frozen=True)
class Latest:
    """The newest count that there is, and how the next one stands."""

    count: Count | None
    counting: bool = False  # a newer one is under way
    failed: bool = False  # the last try to get a newer one


class Counter:
    """Counts a store: a small one at once, a large one in the background and only while somebody looks.

    Every count takes all days afresh. No day is ever finished: a bounce contradicts last week's mail.
    """

    def __init__(self, reader: Store, connect: Callable[[], Store], clock: Clock, zone: Callable[[], ZoneInfo]) -> None:
        self._reader, self._connect, self._clock, self._zone = reader, connect, clock, zone
        self._known: Known = {}
        self._at_once = shared_look(lambda: self._count(reader))
        self._last: Count | None = None
        self._task: asyncio.Task[None] | None = None
        self._failed, self._rests_until = False, 0.0

    async def latest(self) -> Latest:
        if await self._reader.read(trend_queries.is_small):
            return Latest(await self._at_once())
        if self._task is None and time.monotonic() >= self._rests_until:
            self._task = asyncio.create_task(self._in_background())
        return Latest(self._last, self._task is not None, self._failed and self._task is None)

    async def _in_background(self) -> None:
        began, rest = time.monotonic(), float(RETRY)
        try:
            store = self._connect()  # its own, so that neither a page nor a step waits behind it
            try:
                await self._count(store)
            finally:
                await store.close()
            self._failed, rest = False, max(REST, REST_FACTOR * (time.monotonic() - began))
        except Exception:
            self._failed = True
            logging.getLogger("vorgang").exception("The dashboard could not be counted.", extra={"facts": {}})
        finally:
            self._task, self._rests_until = None, time.monotonic() + rest

    async def _count(self, store: Store) -> Count:
        """Counts with one transaction for each sum: a long one would keep SQLite from emptying its log."""
        grid = Grid(self._clock.now(), self._zone())
        sums = {name: await store.read(trend_queries.series, name, grid) for name in SUMS}
        altered = await _file_alterations(
            store, await store.read(trend_queries.series, "activations", grid), self._known
        )
        altered += _model_alterations(await store.read(trend_queries.series, "models", grid))
        self._last = Count(grid, sums, sorted(altered, key=lambda change: change.time))
        return self._last


@dataclass(frozen=True)
class Ratio:
    """One figure of the dashboard, as a part of a whole."""

    part: int | Decimal | None  # None: it is not known
    whole: int
    more: Data = field(default_factory=dict)  # what one must know to read it right
    partial: bool = False  # the part is larger, by an unknown amount

    @property
    def value(self) -> float | None:
        """The quotient, or None where there was nothing to measure, which is not the same as zero."""
        return float(self.part) / self.whole if self.whole and self.part is not None else None


@dataclass(frozen=True)
class Trends:
    starts: list[datetime]  # of the hours or days
    totals: dict[str, Ratio]
    buckets: list[dict[str, Ratio]]
    changes: list[list[Alteration]]  # for each bucket; those of all steps, since one step's change tells on others
    waiting: int  # items that are open now
    waiting_since: datetime | None
    models: dict[str, int]  # how many calls each has answered


def _cost(rows: list[Data], cases: int) -> Ratio:
    priced = [row["cost"] for row in rows if row["cost"] is not None]
    more = {"calls": total(rows), "unpriced": total(rows, "unpriced"), "estimated": total(rows, "estimated")}
    return Ratio(sum(priced, Decimal(0)) if priced else None, cases, more, more["unpriced"] > 0)


def _span(rows: list[Data]) -> Ratio:
    longest = max((row["longest"] for row in rows), default=0) / 1000
    return Ratio(Decimal(total(rows, "milliseconds")) / 1000, total(rows), {"longest": longest})


def _ratios(sums: dict[str, list[Data]]) -> dict[str, Ratio]:
    answered = [row for row in sums["calls"] if row["outcome"] not in SILENT]
    silent = total(sums["calls"]) - total(answered)
    effects, calls = effect_figures(sums["claims"]), call_figures(answered)
    runs = total(sums["runs"])
    contradicted = effects["effects_contradicted"] + effects["agent_claims_contradicted"]
    return {
        "contradictions": Ratio(contradicted, effects["claims_checked"], effects),
        "misses": Ratio(calls["schema_misses"], total(answered), calls | {"silent": silent}),
        "repairs": Ratio(calls["repair_calls"], total(answered), calls),
        "handovers": Ratio(total(sums["items"]), runs, tally(sums["items"], "kind")),
        "cost": _cost(sums["costs"], total(sums["cases"])),
        "spent": _cost(sums["calls"], 1),
        "waiting": _span(sums["decisions"]),
        "duration": _span(sums["durations"]),
        "degraded": Ratio(total(sums["runs"], "degraded"), runs),
    }


def steps(count: Count) -> set[str]:
    """Returns the names of all steps that have figures, whether the process still has them or not."""
    return {row["step"] for rows in count.sums.values() for row in rows if row.get("step")}


def trends(count: Count, period: Period, step: str | None = None) -> Trends:
    """Returns the figures of a period, for one step or for all."""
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
    ratios = [_ratios(bucket) for bucket in buckets]
    return Trends(starts, _ratios(within), ratios, changes, total(waiting), since, answering(within["calls"]))
