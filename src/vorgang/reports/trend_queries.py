"""The queries behind the trends: sums for each slot of time, which is an hour or a day in the process's time zone.

They read whole tables, since an index on the time would slow down every step. Only what outlasts erasure and retention
is counted, so no payload is read.
"""

from bisect import bisect_right
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from vorgang.core import engine_events, exact_json
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import FINAL_ENDS, ModelOutcome, RunEnd
from vorgang.ports import Transaction
from vorgang.reports.totals import named_rows
from vorgang.stores.rows import micros, moment

Period = Literal["24h", "7d", "30d", "90d"]
DAYS: dict[Period, int] = {"7d": 7, "30d": 30, "90d": 90}
RUN_UP = timedelta(days=90)  # how far before the first day to look for the model that was in use
# Up to so many rows, all sums take a few hundredths of a second.
_SMALL = {"cases": 2000, "runs": 5000, "calls": 5000, "activations": 100}
DECIDED = f"""SELECT 1 FROM events AS e WHERE e.case_id = items.case_id AND e.version > items.version
    AND e.cause = items.id AND e.type = '{engine_events.DECIDED}'"""
_CASE = f"version = 1 AND substr(case_id, 1, {len(engine_events.RECORD)}) <> '{engine_events.RECORD}'"


class Grid:
    """Slots so cut that each hour and each day of every period is made of whole ones. One count then serves all.

    Slot n begins at `edges[n]`, and the last has no end. Slot -1 is whatever came before.
    """

    def __init__(self, now: datetime, zone: ZoneInfo) -> None:
        self.now, self.zone = now, zone
        local = now.astimezone(zone)
        hour = local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)  # in UTC no hour is skipped or twice
        self.starts: dict[Period, list[datetime]] = {"24h": [hour - timedelta(hours=n) for n in range(23, -1, -1)]}
        for period, days in DAYS.items():
            self.starts[period] = [self.midnight(local.date() - timedelta(days=n)) for n in range(days - 1, -1, -1)]
        self.edges = sorted({start for starts in self.starts.values() for start in starts})

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def first_day(self, period: Period) -> date:
        return self.starts[period][0].astimezone(self.zone).date()

    def slot(self, moment: datetime) -> int:
        return bisect_right(self.edges, moment) - 1

    def buckets(self, period: Period) -> dict[int, int]:
        """For each slot within the period, the number of its hour or day."""
        starts = self.starts[period]
        return {slot: bisect_right(starts, edge) - 1 for slot, edge in enumerate(self.edges) if edge >= starts[0]}


def is_small(tx: Transaction) -> bool:
    """Whether the store is small enough to be counted while a page waits."""
    return not any(tx.all(f"SELECT 1 FROM {table} LIMIT 1 OFFSET {most}") for table, most in _SMALL.items())


def _slot(column: str, grid: Grid) -> str:
    """Returns SQL for the slot of a time column: a binary search, so that no database has to know time zones."""

    def between(first: int, last: int) -> str:
        if first == last:
            return str(first)
        middle = (first + last + 1) // 2
        earlier, later = between(first, middle - 1), between(middle, last)
        return f"CASE WHEN {column} < {micros(grid.edges[middle])} THEN {earlier} ELSE {later} END"

    return between(-1, len(grid.edges) - 1)


def _successes(tx: Transaction, grid: Grid) -> list[Data]:
    """Counts reported successes by verdict. A row has only its day, so the hour is taken from its attempt."""
    start = f"SELECT {_slot('recorded', grid)} FROM events AS e WHERE e.case_id = claims.case_id AND e.id = claims.id"
    query = f"""SELECT day, CASE WHEN day >= ? THEN ({start}) END, step, verdict, count(*)
        FROM claims WHERE day >= ? GROUP BY 1, 2, 3, 4"""
    days = (grid.first_day("24h").isoformat(), grid.first_day("90d").isoformat())
    found = named_rows(tx, "day slot step verdict count", query, *days)
    for row in found:
        row["slot"] = max(row["slot"] or 0, grid.slot(grid.midnight(date.fromisoformat(row["day"]))))
    return found


def _calls(tx: Transaction, grid: Grid) -> list[Data]:
    columns = "slot step outcome repair answered_by count unpriced estimated input_tokens output_tokens seconds cost"
    query = f"""SELECT {_slot("started", grid)}, step, outcome, repair, answered_by, count(*), count(*) - count(cost),
            sum(estimated), sum(input_tokens), sum(output_tokens), sum(seconds), sum(cost)
        FROM calls WHERE started >= ? GROUP BY 1, 2, 3, 4, 5"""
    return named_rows(tx, columns, query, micros(grid.edges[0]))


def _cases(tx: Transaction, grid: Grid) -> list[Data]:
    query = f"SELECT {_slot('recorded', grid)}, count(*) FROM events WHERE {_CASE} AND recorded >= ? GROUP BY 1"
    return named_rows(tx, "slot count", query, micros(grid.edges[0]))


def _costs(tx: Transaction, grid: Grid) -> list[Data]:
    """Sums the cost of model calls by when their case began."""
    query = f"""SELECT {_slot("recorded", grid)}, step, count(*), count(*) - count(cost),
            count(CASE WHEN estimated = 1 THEN cost END), sum(cost)
        FROM (SELECT case_id, recorded FROM events WHERE {_CASE} AND recorded >= ?) AS begun
        JOIN calls ON calls.case_id = begun.case_id GROUP BY 1, 2"""
    return named_rows(tx, "slot step count unpriced estimated cost", query, micros(grid.edges[0]))


def _runs(tx: Transaction, grid: Grid) -> list[Data]:
    query = f"""SELECT {_slot("started", grid)}, step, count(*), count(CASE ending WHEN '{RunEnd.DEGRADED}' THEN 1 END)
        FROM runs WHERE started >= ? AND ending = ANY(?) GROUP BY 1, 2"""
    return named_rows(tx, "slot step count degraded", query, micros(grid.edges[0]), list(FINAL_ENDS))


def _items(tx: Transaction, grid: Grid) -> list[Data]:
    query = f"SELECT {_slot('opened', grid)}, step, kind, count(*) FROM items WHERE opened >= ? GROUP BY 1, 2, 3"
    return named_rows(tx, "slot step kind count", query, micros(grid.edges[0]))


def _decisions(tx: Transaction, grid: Grid) -> list[Data]:
    """Sums how long items waited for a decision. Those that closed otherwise say nothing of how fast people are."""
    query = f"""SELECT {_slot("closed", grid)}, step, count(*),
            sum((closed - opened) / 1000), max(closed - opened) / 1000
        FROM items WHERE closed >= ? AND EXISTS ({DECIDED}) GROUP BY 1, 2"""
    return named_rows(tx, "slot step count milliseconds longest", query, micros(grid.edges[0]))


def _durations(tx: Transaction, grid: Grid) -> list[Data]:
    """Sums how long cases took, from their first event to their closing, by when they closed."""
    query = f"""SELECT {_slot("closings.time", grid)}, count(*), sum((closings.time - recorded) / 1000),
            max(closings.time - recorded) / 1000
        FROM (SELECT case_id, recorded FROM events WHERE {_CASE}) AS begun JOIN closings USING (case_id)
        WHERE closings.time >= ? GROUP BY 1"""
    return named_rows(tx, "slot count milliseconds longest", query, micros(grid.edges[0]))


def _open(tx: Transaction, grid: Grid) -> list[Data]:
    query = "SELECT step, count(*), min(opened) FROM items WHERE closed IS NULL GROUP BY 1"
    return [{"step": step, "count": count, "since": moment(since)} for step, count, since in tx.all(query)]


def _activations(tx: Transaction, grid: Grid) -> list[Data]:
    """Returns the activations, oldest first, beginning with the set that was in force before the first slot."""
    before = "SELECT coalesce(max(number), 0) FROM activations WHERE time < ?"
    query = f"SELECT definition, time FROM activations WHERE number >= ({before}) ORDER BY number"
    return [{"definition": id, "time": moment(time)} for id, time in tx.all(query, micros(grid.edges[0]))]


def _models(tx: Transaction, grid: Grid) -> list[Data]:
    """The first and the last use that each step made of each model in each slot.

    The ledger has the name that vorgang.yaml gives a model, and the one that has answered under it. How it was set up
    shows in the fingerprint of its `settings`, which a trajectory keeps beyond retention, though not beyond erasure.
    """
    whole = f"CASE WHEN outcome <> '{ModelOutcome.RESERVED}' AND erased.id IS NULL THEN run END"
    query = f"""SELECT step, model, min(started), max(started), min({whole}), max({whole}), answered_by FROM calls
        LEFT JOIN (SELECT id FROM cases WHERE erased IS NOT NULL) AS erased ON erased.id = calls.case_id
        WHERE started >= ? GROUP BY {_slot("started", grid)}, step, model, answered_by"""
    uses = tx.all(query, micros(grid.edges[0] - RUN_UP))
    found: list[Data] = [
        {"step": use[0], "model": use[1], "time": moment(time), "settings": None, "answered_by": use[6]}
        for use in uses
        for time in use[2:4]
    ]
    samples = list({run for use in uses for run in use[4:6] if run})
    for step, started, trajectory in tx.all("SELECT step, started, trail FROM runs WHERE id = ANY(?)", samples):
        asked = (entry for entry in exact_json.loads(trajectory) if entry["what"] == "model" and "settings" in entry)
        found += [
            {"step": step, "model": e["model"], "time": moment(started), "settings": e["settings"]} for e in asked
        ]
    return found


_SERIES: dict[str, Callable[[Transaction, Grid], list[Data]]] = {
    "claims": _successes,
    "calls": _calls,
    "cases": _cases,
    "costs": _costs,
    "runs": _runs,
    "items": _items,
    "decisions": _decisions,
    "durations": _durations,
    "open": _open,
    "activations": _activations,
    "models": _models,
}


def series(tx: Transaction, name: str, grid: Grid) -> list[Data]:
    """Returns the rows of the series with this name."""
    if tx.dialect == "postgres":  # here a whole table is meant, and the workers need the other cores
        tx.all(
            "SELECT set_config('enable_seqscan', 'on', true), set_config('max_parallel_workers_per_gather', '0', true)"
        )
    return _SERIES[name](tx, grid)
