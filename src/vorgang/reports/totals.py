"""The figures of a store.

Counts what each step has in hand.
"""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from vorgang.core import engine_events
from vorgang.core import engine_events as engine
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import FINAL_ENDS
from vorgang.core.restore_state import PARKED
from vorgang.ports import Store, Transaction
from vorgang.reports.search import Backlog, Load
from vorgang.reports.standing import standing
from vorgang.stores import read, rows

_DEADLINE = "(token IS NULL AND counts::json ->> 'deadline' IS NOT NULL)"


def load(tx: Transaction, recent: int) -> Load:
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


def backlog(tx: Transaction, step: str, deadlines: bool, limit: int) -> Backlog:
    which = "" if deadlines else f"AND NOT {_DEADLINE}"
    work = f"SELECT {rows.WORK} FROM work WHERE step = ? {which} ORDER BY due, id LIMIT ?"
    items = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL AND step = ? ORDER BY opened, id LIMIT ?"
    return Backlog(
        [rows.to_work(row) for row in tx.all(work, step, limit)],
        [rows.to_item(row) for row in tx.all(items, step, limit)],
    )


_FIGURES = {
    "cases": ("cases", f"SELECT count(*) FROM (SELECT id AS case_id FROM cases) AS c WHERE NOT {read.IS_RECORD}"),
    "events": ("type count", f"SELECT type, count(*) FROM events WHERE NOT {read.IS_RECORD} GROUP BY 1"),
    "mail": (
        "type count",
        f"SELECT type, count(*) FROM events WHERE case_id > '{engine_events.RECORD}' AND {read.IS_RECORD} GROUP BY 1",
    ),
    "calls": (
        "step model outcome repair count unpriced estimated input_tokens output_tokens seconds cost",
        """SELECT step, model, outcome, repair, count(*), count(*) - count(cost), sum(estimated),
                  sum(input_tokens), sum(output_tokens), sum(seconds), sum(cost) FROM calls GROUP BY 1, 2, 3, 4""",
    ),
    "claims": (
        "step file_version day verdict count",
        "SELECT step, file_version, day, verdict, count(*) FROM claims GROUP BY 1, 2, 3, 4 ORDER BY 1, 3, 2",
    ),
    "runs": ("end count", "SELECT ending, count(*) FROM runs GROUP BY 1"),
    "items": ("kind count", "SELECT kind, count(*) FROM items WHERE closed IS NULL GROUP BY 1"),
    "held": ("reason count", "SELECT reason, count(*) FROM items WHERE kind = 'held' GROUP BY 1"),
    "work": (
        "step count due",
        f"SELECT step, count(*), min(due) FROM work WHERE due < {rows.micros(PARKED)} GROUP BY 1",
    ),
}


def store_figures(tx: Transaction) -> dict[str, list[Data]]:
    found = {
        name: [dict(zip(columns.split(), row, strict=True)) for row in tx.all(query)]
        for name, (columns, query) in _FIGURES.items()
    }
    for row in found["calls"]:
        row["cost"] = None if row["cost"] is None else rows.money(row["cost"])
    for row in found["work"]:
        row["due"] = rows.moment(row["due"])
    return found


def _sum(rows: Iterable[Data], key: str = "count") -> int:
    return sum(row[key] for row in rows)


def _calls(rows: list[Data]) -> Data:
    priced = [row["cost"] for row in rows if row["cost"] is not None]
    unpriced = _sum(rows, "unpriced")
    return {
        "model_calls": _sum(rows),
        "input_tokens": _sum(rows, "input_tokens"),
        "output_tokens": _sum(rows, "output_tokens"),
        "model_seconds": round(_sum(rows, "seconds"), 3),
        # Null, not zero, where no call has a price.
        "cost": sum(priced, Decimal(0)) if priced or not unpriced else None,
        "unpriced_calls": unpriced,
        "estimated_calls": _sum(rows, "estimated"),
        "schema_misses": _sum(row for row in rows if row["outcome"] in ("invalid", "truncated", "too_large")),
        "invented_values": _sum(row for row in rows if row["outcome"] == "ungrounded"),
        "repair_calls": _sum(row for row in rows if row["repair"]),
        "repairs_worked": _sum(row for row in rows if row["repair"] and row["outcome"] in ("accepted", "stale")),
    }


def _claims(rows: list[Data]) -> Data:
    verdicts = _tally(rows, "verdict")
    confirmed, contradicted = verdicts.get("confirmed", 0), verdicts.get("contradicted", 0)
    return {
        "effects_claimed": _sum(rows),
        **{
            f"effects_{v}": verdicts.get(v, 0)
            for v in ("confirmed", "contradicted", "unverified", "unreadable", "pending")
        },
        # Of those that were read back: effects that nobody checks must not make the rate look good.
        "contradiction_rate": round(contradicted / (confirmed + contradicted), 4) if confirmed + contradicted else None,
    }


def _tally(rows: list[Data], key: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in rows:
        counts[row[key]] += row["count"]
    return dict(counts)


def _grouped(rows: list[Data], *keys: str) -> list[tuple[Data, list[Data]]]:
    groups: dict[tuple[str, ...], list[Data]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [(dict(zip(keys, values, strict=True)), group) for values, group in groups.items()]


async def report(store: Store) -> Data:
    figures = await store.read(store_figures)
    calls, claims = figures["calls"], figures["claims"]
    types = _tally(figures["events"] + figures["mail"], "type")
    return {
        "cases": figures["cases"][0]["cases"],
        "events": _sum(figures["events"]),
        **_calls(calls),
        **_claims(claims),
        "call_outcomes": _tally(calls, "outcome"),
        "run_ends": _tally([row for row in figures["runs"] if row["end"] in FINAL_ENDS], "end"),
        "event_types": _tally(figures["events"], "type"),
        "open_items": _tally(figures["items"], "kind"),
        "drafts_held": _tally(figures["held"], "reason"),
        "mail_unmatched": types.get(engine.MAIL_UNMATCHED, 0),
        "mail_set_aside": types.get(engine.MAIL_SET_ASIDE, 0) + types.get(engine.MAIL_NOTED, 0),
        "mail_bounced": types.get(engine.MAIL_BOUNCED, 0),
        "waiting": figures["work"],
        **await standing(store),
        "agents": [names | _calls(group) for names, group in _grouped(calls, "step", "model")],
        "effects": [names | _claims(group) for names, group in _grouped(claims, "step", "file_version", "day")],
    }
