"""The figures of a store."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from vorgang.core import engine_events as engine
from vorgang.core.case import ENDS
from vorgang.core.exact_json import Data
from vorgang.operations.standing import standing
from vorgang.ports import Store
from vorgang.stores import loads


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
    figures = await store.read(loads.figures)
    calls, claims = figures["calls"], figures["claims"]
    types = _tally(figures["events"] + figures["mail"], "type")
    return {
        "cases": figures["cases"][0]["cases"],
        "events": _sum(figures["events"]),
        **_calls(calls),
        **_claims(claims),
        "call_outcomes": _tally(calls, "outcome"),
        "run_ends": _tally([row for row in figures["runs"] if row["end"] in ENDS], "end"),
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
