"""Adds up the runs of one variant."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from vorgang.bench import pricing, shares
from vorgang.core.exact_json import Data
from vorgang.core.settings import Price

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


def _agent(step: str, results: Sequence[Data]) -> Data:
    rows = [(result["case"], result["agents"][step]) for result in results]
    return {
        **{key: round(sum(row[key] for _, row in rows), 3) for key in rows[0][1]},
        "shares": {key: shares.share((case, row[key], row["runs"]) for case, row in rows) for key in AGENT_SHARES},
    }


def _fields(results: Sequence[Data]) -> dict[str, Data]:
    tallies: dict[str, list[shares.Tally]] = {}
    for result in results:
        for name, right in result["fields"]:
            tallies.setdefault(name, []).append((result["case"], right, 1))
    return {name: shares.share(own) for name, own in tallies.items()}


def summary(results: list[Data], prices: Mapping[str, Price]) -> Data:
    def tallies(key: str) -> list[shares.Tally]:
        return [(result["case"], result[key], 1) for result in results]

    costs = [result["cost"] for result in results if result["cost"] is not None and result["model_calls"]]
    counts = {key: sum(result[key] for result in results) for key in (*COUNTS, "cached_tokens", "scripted_calls")}
    cost = sum(costs, Decimal(0)) if costs or not counts["unpriced_calls"] else None
    cases, fields = {result["case"] for result in results}, _fields(results)
    outcomes = {key: shares.share(tallies(key)) for key in SHARES}
    repeat = len(results) // len(cases)
    return {
        "variant": results[0]["variant"],
        "cases": len(cases),
        "runs": len(results),
        **{key: share["count"] for key, share in outcomes.items()},
        "always_right": len(cases - {result["case"] for result in results if not result["right"]}),
        "shares": outcomes,
        "pass_k": {f"pass^{k}": shares.pass_k(tallies("right"), k) for k in range(1, repeat + 1)},
        **counts,
        "cost": cost,
        "cost_per_case": pricing.per(cost, len(results)),
        "cost_per_right_case": pricing.per(cost, outcomes["right"]["count"]),
        "repriced": {name: pricing.repriced(price, results) for name, price in prices.items()},
        "seconds_per_case": round(sum(result["seconds"] for result in results) / len(results), 3),
        "fields": {name: {"right": share["count"], "of": share["of"]} for name, share in fields.items()},
        "field_shares": fields,
        "agents": {step: _agent(step, results) for step in results[0]["agents"]},
        "results": results,
    }
