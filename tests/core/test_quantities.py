from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from vorgang.core.periods import after
from vorgang.core.quantities import parse_duration
from vorgang.core.settings import Settings


@pytest.mark.parametrize(
    ("start", "length", "end"),
    [
        ("2026-03-28T10:00+01:00", "1 day", "2026-03-29T10:00+02:00"),
        ("2026-03-28T09:00+00:00", "1 day", "2026-03-29T10:00+02:00"),
        ("2026-10-24T10:00+02:00", "3 Tage", "2026-10-27T10:00+01:00"),
        ("2026-03-20T10:00+01:00", "2 weeks", "2026-04-03T10:00+02:00"),
        ("2026-03-28T10:00+01:00", "1.5 days", "2026-03-29T22:00+02:00"),
        ("2026-03-28T02:30+01:00", "1 day", "2026-03-29T03:30+02:00"),  # there is no 02:30 on that day
        ("2026-10-24T02:30+02:00", "1 day", "2026-10-25T02:30+02:00"),  # and two on this one
        ("2026-10-25T02:30+01:00", "0.25 days", "2026-10-25T08:30+01:00"),
        ("2026-03-28T10:00+01:00", "24 hours", "2026-03-29T11:00+02:00"),
    ],
)
def test_days_are_counted_on_the_calendar_and_hours_as_they_pass(start, length, end):
    found = after(datetime.fromisoformat(start), parse_duration(length), Settings(timezone=ZoneInfo("Europe/Berlin")))
    assert found == datetime.fromisoformat(end)


def test_a_day_is_24_hours_wherever_it_is_added_or_compared():
    assert parse_duration("1 day") == parse_duration("24h") == timedelta(days=1)
