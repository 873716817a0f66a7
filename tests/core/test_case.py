"""Which of a case's work rows may start."""

from datetime import UTC, datetime, timedelta

import pytest

from vorgang.core.case import Work, next_in_case

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def row(id, *, due=0, rank=1, version=1, step="step", token=None):
    due = NOW + timedelta(seconds=due)
    return Work(id=id, case="c", version=version, step=step, rank=rank, lane="", definition="d", due=due, token=token)


PROMISES = {
    "nothing starts in a case with no work": ([], None),
    "a row starts at the moment when it is due": ([row("a")], "a"),
    "a row does not start early": ([row("a", due=1)], None),
    "a row that waits holds no other up": ([row("a", due=1, rank=0), row("b")], "b"),
    "the lower rank goes before the older trigger": ([row("a"), row("b", rank=0, version=2)], "b"),
    "within a rank the older trigger goes first": ([row("a", version=2, due=-9), row("b", step="z")], "b"),
    "on one trigger the steps go by name": ([row("a", step="y"), row("b", step="x")], "b"),
    "the id settles a tie": ([row("b"), row("a")], "a"),
    "nothing starts beside a leased row": ([row("a", due=1, token="t"), row("b", rank=0)], None),
    "a lease that has ended is taken over first": ([row("a", rank=0), row("b", token="t")], "b"),
}


@pytest.mark.parametrize(("rows", "expected"), PROMISES.values(), ids=PROMISES)
def test_next_in_case(rows, expected):
    for order in (rows, rows[::-1]):
        chosen = next_in_case(order, NOW)
        assert (chosen.id if chosen else None) == expected
