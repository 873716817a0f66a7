"""Whether the caps leave room for one more model call."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from vorgang.core.ledger import ModelCall, Spent, cap_in_the_way
from vorgang.core.settings import Limits

NOW = datetime(2026, 3, 2, tzinfo=UTC)
LIMITS = Limits(model_calls_per_input=3, model_calls_per_day=10, cost_per_case=Decimal(1), cost_per_day=Decimal(5))


def call(cost):
    names = dict.fromkeys(("id", "case", "run", "step", "definition", "correlation", "model"), "x")
    return ModelCall(**names, repair=0, version=1, started=NOW, day=NOW.date(), cost=cost and Decimal(cost))


def spent(on_input=0, today=0, case_cost="0", day_cost="0"):
    return Spent(on_input, today, Decimal(case_cost), Decimal(day_cost))


PROMISES = {
    "the last call that the counts allow is made": ("0.1", spent(on_input=2, today=9), None),
    "one input gets no more calls than its cap": ("0.1", spent(on_input=3), "model_calls_per_input"),
    "one day gets no more calls than its cap": ("0.1", spent(today=10), "model_calls_per_day"),
    "a budget may be used to its end": ("0.1", spent(case_cost="0.9", day_cost="4.9"), None),
    "a call that could overdraw its case is not made": ("0.11", spent(case_cost="0.9"), "cost_per_case"),
    "a call that could overdraw the day is not made": ("0.11", spent(day_cost="4.9"), "cost_per_day"),
    "even a first call can be too dear": ("1.01", spent(), "cost_per_case"),
    "a model with no price is bound by no budget": (None, spent(case_cost="9", day_cost="9"), None),
    "a free call is made when the budget is gone": ("0", spent(case_cost="9", day_cost="9"), None),
    "a model with no price is bound by the counts": (None, spent(today=10), "model_calls_per_day"),
    "a count is named before a budget": ("9", spent(on_input=3), "model_calls_per_input"),
}


@pytest.mark.parametrize(("cost", "so_far", "expected"), PROMISES.values(), ids=PROMISES)
def test_cap_in_the_way(cost, so_far, expected):
    cap = cap_in_the_way(call(cost), so_far, LIMITS)
    assert (cap[0] if cap else None) == expected
    assert cap is None or f"{expected} is {getattr(LIMITS, expected)}." in cap[1]
