"""What is stored and hashed has one spelling, and made-up ids keep their order."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from vorgang.core import exact_json
from vorgang.core.event import CaseIds

NUMBERS = st.decimals(-(10**12), 10**12, places=4)
VALUES = st.recursive(
    NUMBERS | st.text() | st.integers() | st.none(), lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8
)


def test_decimals_are_written_digit_for_digit():
    value = {"a": [Decimal("1200.50"), Decimal("1E+3"), Decimal("-1E-7")], '"': "1.5", "on": date(2026, 3, 4)}
    assert exact_json.dumps(value) == '{"a":[1200.50,1000,-0.0000001],"\\"":"1.5","on":"2026-03-04"}'
    assert exact_json.dumps(Decimal("0.10")) == "0.10"


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(VALUES, st.booleans())
def test_any_value_reads_back_as_it_was(value, spaced):
    assert json.loads(exact_json.dumps(value, spaced=spaced), parse_float=Decimal) == value


def test_made_up_case_ids_rise_through_a_day_and_never_repeat():
    make, midnight = CaseIds(), datetime(2026, 3, 4, tzinfo=UTC)
    ids = [make(midnight + timedelta(seconds=s)) for s in (0, 1, 2, 40_000, 86_399, 86_400) for _ in range(2000)]
    assert ids == sorted(set(ids))
    assert {(id[:9], len(id)) for id in ids} == {("20260304-", 19), ("20260305-", 19)}
