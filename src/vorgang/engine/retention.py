"""Lets old trajectories expire, a few at a time, between a worker's claims."""

from datetime import datetime, timedelta

from vorgang.engine.context import Context

BATCH = 100  # with more, runs wait longer for the store; with fewer, a busy store outgrows its retention
EVERY = timedelta(minutes=1)


class Retention:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._caught_up: datetime | None = None

    async def apply(self) -> bool:
        """Whether there is more to do at once."""
        if (age := self._context.settings.keep_trajectories) is None:
            return False
        now = self._context.clock.now()
        if self._caught_up and abs(now - self._caught_up) < EVERY:
            return False
        if await self._context.store.expire_trails(age, BATCH) == BATCH:
            return True
        self._caught_up = now
        return False
