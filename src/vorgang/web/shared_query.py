"""A query of the whole store that many requests ask for, and that may be slow."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")
QUICK = 0.1  # seconds; an answer that takes no longer is worked out for every request
REST = 50  # a slower one is kept for this many times as long as it took, which is 2% of a core


class SharedQuery(Generic[T]):
    """A query that runs once at a time however many ask, goes on when they have left, and keeps its answer."""

    def __init__(self, ask: Callable[[], Awaitable[T]]) -> None:
        self._ask = ask
        self._task: asyncio.Task[T] | None = None
        self._kept: T | None = None
        self.began, self._took = 0.0, 0.0

    async def _run(self) -> T:
        began = time.monotonic()
        try:
            self._kept = await self._ask()
        except Exception:
            self._kept = None  # an old answer must not hide a store that is down
            raise
        self.began, self._took = began, time.monotonic() - began
        return self._kept

    def start(self) -> "asyncio.Task[T]":
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may be waiting
        return self._task

    def forget(self) -> None:
        """Drops the kept answer, since it is known to be wrong by now."""
        self._kept = None

    async def latest(self) -> T:
        """Returns a fresh answer if that is quick, and otherwise the kept one, which is renewed in the background."""
        if self._kept is None or self._took < QUICK:
            return await asyncio.shield(self.start())
        if time.monotonic() - self.began > REST * self._took:
            self.start()
        return self._kept
