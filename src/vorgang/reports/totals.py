"""The figures of a whole store: what `report` gives, and what each step has in hand."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from vorgang.core import engine_events
from vorgang.core.case import HELD, OpenItem, Work
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import FINAL_ENDS, ItemKind, ModelOutcome, ReadBack
from vorgang.core.restore_state import PARKED
from vorgang.ports import Store, Transaction
from vorgang.process.in_force import removed_gates
from vorgang.reports import stalled
from vorgang.reports.outages import outages
from vorgang.reports.standing import standing
from vorgang.stores import read, rows

_DEADLINE = "(token IS NULL AND counts::json ->> 'deadline' IS NOT NULL)"
_FIGURES = {
    "cases": ("cases", f"SELECT count(*) FROM (SELECT id AS case_id FROM cases) AS c WHERE NOT {read.IS_RECORD}"),
    "events": ("type count", f"SELECT type, count(*) FROM events WHERE NOT {read.IS_RECORD} GROUP BY 1"),
    "mail": (
        "type count",
        f"SELECT type, count(*) FROM events WHERE case_id > '{engine_events.RECORD}' AND {read.IS_RECORD} GROUP BY 1",
    ),
    "calls": (
        "step model answered_by outcome repair count unpriced estimated input_tokens output_tokens seconds cost",
        """SELECT step, model, answered_by, outcome, repair, count(*), count(*) - count(cost), sum(estimated),
                  sum(input_tokens), sum(output_tokens), sum(seconds), sum(cost) FROM calls GROUP BY 1, 2, 3, 4, 5""",
    ),
    "claims": (
        "step file_version day verdict count",
        "SELECT step, file_version, day, verdict, count(*) FROM claims GROUP BY 1, 2, 3, 4 ORDER BY 1, 3, 2",
    ),
    "runs": ("end count", "SELECT ending, count(*) FROM runs GROUP BY 1"),
    "items": ("kind count", "SELECT kind, count(*) FROM items WHERE closed IS NULL GROUP BY 1"),
    "held": ("reason count", f"SELECT reason, count(*) FROM items WHERE kind = '{ItemKind.HELD}' GROUP BY 1"),
    "joining": ("step count", f"SELECT step, count(*) FROM work WHERE due = {rows.micros(HELD)} GROUP BY 1 ORDER BY 1"),
    "work": (
        "step count due",
        f"SELECT step, count(*), min(due) FROM work WHERE due < {rows.micros(PARKED)} GROUP BY 1",
    ),
}
SCHEMA_MISSES = (ModelOutcome.INVALID, ModelOutcome.TRUNCATED, ModelOutcome.TOO_LARGE)
_ACCEPTED = (ModelOutcome.ACCEPTED, ModelOutcome.STALE)
_VERDICTS = (ReadBack.CONFIRMED, ReadBack.CONTRADICTED, ReadBack.UNVERIFIED, ReadBack.UNREADABLE, ReadBack.PENDING)


@dataclass(frozen=True, kw_only=True)
class Load:
    """How much the steps have in hand, by their names."""

    working: Mapping[str, int]
    deadlines: Mapping[str, int]
    items: Mapping[str, int]
    recent: int  # how many of the newest cases `events` counts in
    events: Mapping[str, int]  # by type


@dataclass(frozen=True)
class Backlog:
    """The first of the work rows and items that one step has in hand."""

    work: list[Work]
    items: list[OpenItem]


def load(tx: Transaction, recent: int) -> Load:
    """Counts each step's work and open items, and the events of the `recent` newest cases."""
    work = tx.all(f"SELECT step, count(*), count(*) FILTER (WHERE {_DEADLINE}) FROM work GROUP BY step")
    items = tx.all("SELECT step, count(*) FROM items WHERE closed IS NULL AND step IS NOT NULL GROUP BY step")
    # Counting all events would take seconds in a large store.
    cases = read.recent(tx, recent)
    return Load(
        working={step: count - deadlines for step, count, deadlines in work},
        deadlines={step: deadlines for step, _, deadlines in work},
        items=dict(items),
        recent=len(cases),
        events=dict(tx.all("SELECT type, count(*) FROM events WHERE case_id = ANY(?) GROUP BY type", cases)),
    )


def backlog(tx: Transaction, names: list[str], deadlines: bool, limit: int) -> Backlog:
    """Returns what the step with these names has in hand."""
    which = "" if deadlines else f"AND NOT {_DEADLINE}"
    work = f"SELECT {rows.WORK} FROM work WHERE step = ANY(?) {which} ORDER BY due, id LIMIT ?"
    items = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL AND step = ANY(?) ORDER BY opened, id LIMIT ?"
    return Backlog(
        [rows.to_work(row) for row in tx.all(work, names, limit)],
        [rows.to_item(row) for row in tx.all(items, names, limit)],
    )


def named_rows(tx: Transaction, columns: str, query: str, *arguments: object) -> list[Data]:
    """Runs a query, and returns its rows with the words of `columns` as keys. A "cost" is turned into money."""
    keys = columns.split()
    found = [dict(zip(keys, row, strict=True)) for row in tx.all(query, *arguments)]
    for row in found:
        if row.get("cost") is not None:
            row["cost"] = rows.money(row["cost"])
    return found


def store_figures(tx: Transaction) -> dict[str, list[Data]]:
    """Returns the grouped counts that `report` is made from."""
    found = {name: named_rows(tx, columns, query) for name, (columns, query) in _FIGURES.items()}
    for row in found["work"]:
        row["due"] = rows.moment(row["due"])
    return found


def total(rows: Iterable[Data], key: str = "count") -> int:
    return sum(row[key] for row in rows)


def call_figures(rows: list[Data]) -> Data:
    """Sums grouped rows of model calls into their public figures."""
    priced = [row["cost"] for row in rows if row["cost"] is not None]
    unpriced = total(rows, "unpriced")
    return {
        "model_calls": total(rows),
        "input_tokens": total(rows, "input_tokens"),
        "output_tokens": total(rows, "output_tokens"),
        "model_seconds": round(total(rows, "seconds"), 3),
        # Null, not zero, where no call has a price.
        "cost": sum(priced, Decimal(0)) if priced or not unpriced else None,
        "unpriced_calls": unpriced,
        "estimated_calls": total(rows, "estimated"),
        "schema_misses": total(row for row in rows if row["outcome"] in SCHEMA_MISSES),
        "invented_values": total(row for row in rows if row["outcome"] == ModelOutcome.UNGROUNDED),
        "repair_calls": total(row for row in rows if row["repair"]),
        "repairs_worked": total(row for row in rows if row["repair"] and row["outcome"] in _ACCEPTED),
    }


def effect_figures(rows: list[Data]) -> Data:
    """Sums grouped rows of reported successes into their public figures."""
    verdicts = tally(rows, "verdict")
    upheld, refuted, sent = (verdicts.get(word, 0) for word in (ReadBack.UPHELD, ReadBack.REFUTED, ReadBack.SENT))
    # Only a bounce contradicts what has no read-back, so these are mails from before `sent` was recorded.
    bouncing = {row["step"] for row in rows if row["verdict"] == ReadBack.CONTRADICTED}
    earlier_mails = total(row for row in rows if row["verdict"] == ReadBack.UNVERIFIED and row["step"] in bouncing)
    contradicted = verdicts.get(ReadBack.CONTRADICTED, 0) + refuted
    checked = contradicted + verdicts.get(ReadBack.CONFIRMED, 0) + upheld + sent + earlier_mails
    verdicts[ReadBack.UNVERIFIED] = verdicts.get(ReadBack.UNVERIFIED, 0) + sent
    return {
        "effects_claimed": total(rows) - upheld - refuted,
        **{f"effects_{verdict}": verdicts.get(verdict, 0) for verdict in _VERDICTS},
        "agent_claims": upheld + refuted,
        "agent_claims_contradicted": refuted,
        "claims_checked": checked,
        # Of those that could have been contradicted: effects that nobody checks must not make the rate look good.
        "contradiction_rate": round(contradicted / checked, 4) if checked else None,
    }


def tally(rows: list[Data], key: str) -> dict[str, int]:
    """Returns the rows' counts, added up for each value of `key`."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[row[key]] += row["count"]
    return dict(counts)


def answering(calls: list[Data]) -> dict[str, int]:
    """Returns how many of the grouped calls each model has answered, by its provider's name for it."""
    return tally([row for row in calls if row["answered_by"]], "answered_by")


def _grouped(rows: list[Data], *keys: str) -> list[tuple[Data, list[Data]]]:
    groups: dict[tuple[str, ...], list[Data]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [(dict(zip(keys, values, strict=True)), group) for values, group in groups.items()]


async def report(store: Store) -> Data:
    """Returns all figures of the store, and what stands still in it with no item."""
    return await counts(store) | {
        "stalled": len(await stalled.ids(store)),
        "outages": await store.read(outages),
        "removed_gates": [gate.as_json() for gate in await removed_gates(store)],
    }


async def counts(store: Store) -> Data:
    """Returns the store's counts and sums, in all and for each agent and effect."""
    figures = await store.read(store_figures)
    calls, successes = figures["calls"], figures["claims"]
    types = tally(figures["events"] + figures["mail"], "type")
    return {
        "cases": figures["cases"][0]["cases"],
        "events": total(figures["events"]),
        **call_figures(calls),
        **effect_figures(successes),
        "call_outcomes": tally(calls, "outcome"),
        "run_ends": tally([row for row in figures["runs"] if row["end"] in FINAL_ENDS], "end"),
        "event_types": tally(figures["events"], "type"),
        "open_items": tally(figures["items"], "kind"),
        "drafts_held": tally(figures["held"], "reason"),
        "mail_unmatched": types.get(engine_events.MAIL_UNMATCHED, 0),
        "mail_set_aside": types.get(engine_events.MAIL_SET_ASIDE, 0) + types.get(engine_events.MAIL_NOTED, 0),
        "mail_bounced": types.get(engine_events.MAIL_BOUNCED, 0),
        "waiting": figures["work"],
        "joining": figures["joining"],
        **await standing(store),
        "agents": [
            names | call_figures(group) | {"answered_by": answering(group)}
            for names, group in _grouped(calls, "step", "model")
        ],
        "effects": [
            names | effect_figures(group) for names, group in _grouped(successes, "step", "file_version", "day")
        ],
    }
