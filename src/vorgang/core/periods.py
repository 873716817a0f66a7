"""When a period ends: by the clock, on the calendar, or in working days."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any

from vorgang.core.i18n import worded
from vorgang.core.quantities import Days, parse_duration
from vorgang.core.settings import Settings

_WORKING_DAYS = re.compile(r"([0-9]{1,4}) *(?:(?:working|business) days?|arbeitstage?)")
EXPECTED = worded("a period such as 2h, 7 days or 10 working days")
WERKTAGE = worded('In law, "Werktage" include Saturdays. For Monday to Friday, write "Arbeitstage" or "working days".')


class WorkingDays(Days):
    """A number of days, of which weekends and holidays do not count."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorkingDays) and self.days == other.days

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Days.__hash__


def parse_period(text: str) -> timedelta | None:
    """Returns the period that a text such as "3 days" or "10 Arbeitstage" names, or None."""
    found = _WORKING_DAYS.fullmatch(" ".join(text.lower().split()))
    return WorkingDays(days=int(found[1])) if found else parse_duration(text)


@cache
def _calendar(name: str | None) -> Any:
    import holidays  # late: it takes long to import, and most processes count no working days

    country, _, region = (name or "").partition("-")
    return holidays.country_holidays(country, subdiv=region or None) if country else holidays.HolidayBase()


def day_after(start: date, length: timedelta, settings: Settings, sign: int = 1) -> date:
    """Returns the day on which the whole days of a period end. The first day does not count."""
    if isinstance(length, WorkingDays) and length.days:
        found: date = _calendar(settings.holidays).get_nth_working_day(start, sign * length.days)
        return found
    return start + timedelta(days=sign * length.days)


def after(start: datetime, length: timedelta, settings: Settings, sign: int = 1) -> datetime:
    """Returns the time, in UTC, at which a period ends. With a `sign` of -1 it counts backwards.

    Whole `Days` end at the time of day at which they began in the process's zone, even if the clocks have changed in
    between. A time that the change skips ends an hour later, and one that it repeats ends the first time round.
    """
    if isinstance(length, Days) and length.days:
        start = start.astimezone(settings.timezone)
        start += day_after(start.date(), length, settings, sign) - start.date()
        length -= timedelta(days=length.days)
    return start.astimezone(UTC) + sign * length
