"""What one worker knows about the models and connections that do not answer, and when it tries each of them again.

Rows that wait for one lie in its holding lane, due when their patience ends. The worker wakes one at a time as a probe,
and all once a call has got through. Nothing here must outlast the worker: the next one sees the lane, and probes.
"""

import logging
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

from vorgang.core import lanes
from vorgang.ports import Clock, Store

# Calls in a row with no answer. With fewer, a flaky target would count as down, and hold up the calls that it would
# take.
STREAK = 3
LONGEST_PAUSE = 60  # seconds between probes, unless the other side asks for more
LOOK_EVERY = timedelta(seconds=0.5)
log = logging.getLogger("vorgang")


@dataclass(kw_only=True)
class _Outage:
    since: datetime
    next_probe: datetime
    next_wake: datetime
    prober: str | None = None  # the run whose call is under way


class Outages:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self.patient = False  # only a resident worker waits an outage out
        self._streaks: dict[str, int] = {}
        self._answered: dict[str, datetime] = {}
        self._down: dict[str, _Outage] = {}
        self._back: set[str] = set()  # lanes whose rows are yet to be woken
        self._looked: datetime | None = None

    def start(self, *, patient: bool) -> None:
        """Begins a worker's shift."""
        self.patient, self._looked = patient, None

    @property
    def has_rows_to_wake(self) -> bool:
        return bool(self._back)

    def is_down(self, lane: str) -> bool:
        return lane in self._down

    def has_answered(self, lane: str, since: float) -> bool:
        """Whether this worker has had an answer from there since that time, in seconds since 1970."""
        return lane in self._answered and self._answered[lane].timestamp() >= since

    def may_call(self, lane: str, run: str) -> bool:
        """Whether the run may call now. During an outage, that makes it the probe."""
        if (outage := self._down.get(lane)) is None:
            return True
        if outage.prober is None and outage.next_probe <= self._clock.now():
            outage.prober = run
        return outage.prober == run

    def ended(self, run: str) -> None:
        """Frees the probe's place, if this run had it and has made no call after all."""
        for outage in self._down.values():
            if outage.prober == run:
                outage.prober = None

    def answered(self, lane: str) -> None:
        self._streaks[lane], self._answered[lane] = 0, self._clock.now()
        if self._down.pop(lane, None):
            self._back.add(lane)
            if self.patient:
                log.info('"%s" answers again.', lanes.name_of(lane), extra={"facts": {}})

    def failed(self, lane: str, run: str, wait: float | None = None) -> None:
        """Notes a call that got no answer. `wait` is the seconds that the other side has asked for."""
        self._streaks[lane] = self._streaks.get(lane, 0) + 1
        outage = self._down.get(lane)
        if outage and outage.prober == run:
            outage.prober = None
            self._pause(outage, wait)
        elif not outage and self._streaks[lane] >= STREAK:
            self.begin(lane, wait)

    def begin(self, lane: str, wait: float | None = None) -> None:
        """Takes the lane's model or connection to be down from now on."""
        now = self._clock.now()
        self._down[lane] = outage = _Outage(since=now, next_probe=now, next_wake=now)
        self._back.discard(lane)
        self._pause(outage, wait)
        if self.patient:
            told = '"%s" does not answer. Its work is held, and goes on by itself once it does.'
            log.warning(told, lanes.name_of(lane), extra={"facts": {}})

    def _pause(self, outage: _Outage, wait: float | None = None) -> None:
        outage.next_probe = outage.next_wake = self._after_a_pause(outage, wait)

    def _after_a_pause(self, outage: _Outage, wait: float | None = None) -> datetime:
        """The pause is a quarter of the outage so far, spread out so that workers do not probe together."""
        now = self._clock.now()
        pause = min(max((now - outage.since).total_seconds() / 4, 1), LONGEST_PAUSE) * random.uniform(0.75, 1.25)
        return now + timedelta(seconds=max(pause, min(wait or 0, 3600)))

    async def tend(self) -> None:
        """Wakes the rows of each lane that answers again, and one row of each that is due for a probe."""
        now = self._clock.now()
        if not self._back and self._looked and abs(now - self._looked) < LOOK_EVERY:
            return
        first_look, self._looked, back = self._looked is None, now, set(self._back)
        for lane in filter(None, map(lanes.held_for, await self._store.lanes())):
            if lane in back:
                await self._store.wake(lanes.holding(lane), lane, None)
                continue
            outage = self._down.setdefault(lane, _Outage(since=now, next_probe=now, next_wake=now))
            # A worker that is not patient would turn each row that it wakes into an item, so it tries only once.
            if outage.prober is None and outage.next_wake <= now and (self.patient or first_look):
                # Again after a pause, since the row may go to another worker, or end with no call.
                outage.next_wake = self._after_a_pause(outage)
                await self._store.wake(lanes.holding(lane), lane, random.random())
        self._back -= back
