"""The bench's figures: counts, costs, and shares with their intervals. A case's repeats never count as more cases."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from math import comb, sqrt

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import RunRecord
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall, Usage, cost_of
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import Price, Settings

_Z = 1.959964  # 95 %
Tally = tuple[str, int, int]  # a case's name, its hits, and its tries
_RATE = re.compile(r"\s*(input|output|per_hour)\s*=\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*")
COUNTS = (
    *("model_calls", "input_tokens", "output_tokens", "unpriced_calls", "estimated_calls"),
    *("schema_misses", "invented_values", "repair_calls", "repairs_worked"),
)
SHARES = {
    "right": "Cases that ended right",
    "no_failure": "Cases with no failure event",
    "no_failure_and_right": "No failure, and ended right",
    "all_agents": "No failure, and every agent answered",
    "needed_person": "Cases that needed a person",
}
AGENT_SHARES = ("passed", "first_try")
_SCHEMA_MISSES = (ModelOutcome.INVALID, ModelOutcome.TRUNCATED, ModelOutcome.TOO_LARGE)
_ACCEPTED = (ModelOutcome.ACCEPTED, ModelOutcome.STALE)
_FAILURES = (
    *(engine_events.AGENT_FAILED, engine_events.STEP_FAILED, engine_events.LIMIT_REACHED),
    *(engine_events.EFFECT_FAILED, engine_events.EFFECT_UNKNOWN, engine_events.EFFECT_UNCONFIRMED),
)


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
    """Returns the share of hits among the tries, with its 95 % Wilson interval."""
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


def read_price(given: str, settings: Settings) -> Price:
    """Reads a `--price`: a model's name, or rates such as input=0.15,output=0.60."""

    def refuse(cause: str) -> VorgangError:
        return VorgangError(Problem(cause, "--price"))

    if given in settings.models:
        if price := settings.models[given].price:
            return price
        raise refuse(f'The model "{given}" has no price in vorgang.yaml.')
    if "=" not in given:
        raise refuse(f'vorgang.yaml has no model "{shorten(given, 60)}".{suggest(given, settings.models)}')
    parts = [_RATE.fullmatch(part) for part in given.split(",")]
    rates = {part[1]: Decimal(part[2]) for part in parts if part}
    if len(rates) < len(parts) or ("input" in rates) != ("output" in rates):
        raise refuse("Write rates as input=0.15,output=0.60 (per million tokens), or as per_hour=0.10.")
    return Price(**rates)


def _per(cost: Decimal | None, cases: int) -> Decimal | None:
    return None if cost is None or not cases else round(cost / cases, 9)


def repriced(price: Price, results: Sequence[Data]) -> Data:
    """Returns the costs at another price. Cached tokens count in full, since another provider may not cache them."""

    def total(key: str) -> int:
        return sum(result[key] for result in results)

    cost = cost_of(price, Usage(total("input_tokens"), total("output_tokens")), total("model_seconds"))
    return {
        "cost": cost,
        "cost_per_case": _per(cost, len(results)),
        "cost_per_right_case": _per(cost, total("right")),
        "unpriced_calls": total("estimated_calls") if price.input or price.output else 0,
    }


def _agent(step: str, results: Sequence[Data]) -> Data:
    rows = [(result["case"], result["agents"][step]) for result in results]
    return {
        **{key: round(sum(row[key] for _, row in rows), 3) for key in rows[0][1]},
        "shares": {key: share((case, row[key], row["runs"]) for case, row in rows) for key in AGENT_SHARES},
    }


def _fields(results: Sequence[Data]) -> dict[str, Data]:
    tallies: dict[str, list[Tally]] = {}
    for result in results:
        for name, right in result["fields"]:
            tallies.setdefault(name, []).append((result["case"], right, 1))
    return {name: share(own) for name, own in tallies.items()}


def summary(results: list[Data], prices: Mapping[str, Price]) -> Data:
    """Adds up the runs of one variant."""

    def tallies(key: str) -> list[Tally]:
        return [(result["case"], result[key], 1) for result in results]

    costs = [result["cost"] for result in results if result["cost"] is not None and result["model_calls"]]
    counts = {key: sum(result[key] for result in results) for key in (*COUNTS, "cached_tokens", "scripted_calls")}
    cost = sum(costs, Decimal(0)) if costs or not counts["unpriced_calls"] else None
    cases = {result["case"] for result in results}
    fields = _fields(results)
    outcomes = {key: share(tallies(key)) for key in SHARES}
    repeat = len(results) // len(cases)
    return {
        "variant": results[0]["variant"],
        "cases": len(cases),
        "runs": len(results),
        **{key: share["count"] for key, share in outcomes.items()},
        "always_right": len(cases - {result["case"] for result in results if not result["right"]}),
        "shares": outcomes,
        "pass_k": {f"pass^{k}": pass_k(tallies("right"), k) for k in range(1, repeat + 1)},
        **counts,
        "cost": cost,
        "cost_per_case": _per(cost, len(results)),
        "cost_per_right_case": _per(cost, outcomes["right"]["count"]),
        "repriced": {name: repriced(price, results) for name, price in prices.items()},
        "seconds_per_case": round(sum(result["seconds"] for result in results) / len(results), 3),
        "fields": {name: {"right": share["count"], "of": share["of"]} for name, share in fields.items()},
        "field_shares": fields,
        "agents": {step: _agent(step, results) for step in results[0]["agents"]},
        "results": results,
    }


def is_failure(event: Event) -> bool:
    """Whether the event says that a step has failed. A reviewer fails by giving no verdict, not by saying no."""
    return event.type in _FAILURES or event.notes.get("held") in ("unlesbar", "ausgefallen")


def agent_counts(step: str, case: Case, all_calls: Sequence[ModelCall]) -> Data:
    """Counts what one agent or reviewer did in one run of a case."""
    calls = [call for call in all_calls if call.step == step]
    events = [event for event in case.events if event.by == step and event.run]
    items = {item.id for item in case.items}
    items |= {event.data["item"] for event in case.events if event.type == engine_events.DECIDED}
    failed = {event.run for event in events if is_failure(event)}
    passed = {call.run for call in calls if call.outcome == ModelOutcome.ACCEPTED} - failed
    return {
        "runs": len({call.run for call in calls} | failed),
        "passed": len(passed),
        "first_try": len(passed - {call.run for call in calls if call.repair}),
        "failures": len(failed),
        "hand_overs": len({event.run for event in events if event.id in items}),
        "model_calls": len(calls),
        "schema_misses": sum(call.outcome in _SCHEMA_MISSES for call in calls),
        "invented_values": sum(call.outcome == ModelOutcome.UNGROUNDED for call in calls),
        "repair_calls": sum(call.repair > 0 for call in calls),
        "repairs_worked": sum(call.repair > 0 and call.outcome in _ACCEPTED for call in calls),
        "seconds": round(sum(call.seconds for call in calls), 3),
        "input_tokens": sum(call.usage.input_tokens for call in calls),
        "cached_tokens": sum(call.usage.cached_tokens for call in calls),
        "output_tokens": sum(call.usage.output_tokens for call in calls),
    }


def answers(records: Sequence[RunRecord]) -> list[Data]:
    """Returns each answer of a model in its own words, with why it was refused."""
    found: list[Data] = []
    for record in sorted(records, key=lambda record: record.trigger):
        own: list[Data] = []
        for entry in record.trajectory:
            if entry["what"] == "model":
                said = {key: entry[key] for key in ("outcome", "seconds", "answer")}
                own.append({"step": record.step, **said, "errors": []})
            elif entry["what"] in ("miss", "no_answer") and own:
                own[-1]["errors"] += entry.get("errors") or [entry.get("detail", "")]
        found += own
    return found
