"""The periods that figures are shown for, cut into hours or days of the process's time zone."""

from bisect import bisect_right
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

Period = Literal["24h", "7d", "30d", "90d"]
DAYS: dict[Period, int] = {"7d": 7, "30d": 30, "90d": 90}
RUN_UP = timedelta(days=90)  # how far before the first day to look for the model that was in use


class Grid:
    """Slots so cut that each hour and each day of every period is made of whole ones. One count then serves all.

    Slot n begins at `edges[n]`, and the last has no end. Slot -1 is whatever came before.
    """

    def __init__(self, now: datetime, zone: ZoneInfo) -> None:
        self.now, self.zone = now, zone
        local = now.astimezone(zone)
        hour = local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)  # in UTC no hour is skipped or twice
        self.starts: dict[Period, list[datetime]] = {"24h": [hour - timedelta(hours=n) for n in range(23, -1, -1)]}
        for period, days in DAYS.items():
            self.starts[period] = [self.midnight(local.date() - timedelta(days=n)) for n in range(days - 1, -1, -1)]
        self.edges = sorted({start for starts in self.starts.values() for start in starts})

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def first_day(self, period: Period) -> date:
        return self.starts[period][0].astimezone(self.zone).date()

    def slot(self, moment: datetime) -> int:
        return bisect_right(self.edges, moment) - 1

    def buckets(self, period: Period) -> dict[int, int]:
        """For each slot within the period, the number of its hour or day."""
        starts = self.starts[period]
        return {slot: bisect_right(starts, edge) - 1 for slot, edge in enumerate(self.edges) if edge >= starts[0]}
