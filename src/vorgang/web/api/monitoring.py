"""Health and metrics. However often they are asked for, the store has one question of each in hand at most."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from fastapi import HTTPException, Response

from vorgang.reports import totals
from vorgang.web.access import Monitor
from vorgang.web.api import metrics
from vorgang.web.api.messages import answer
from vorgang.web.api.shapes import described, json_of, router_for
from vorgang.web.site import Here

T = TypeVar("T")
router = router_for("Monitoring")
PATIENCE = 3  # seconds; the store itself would wait a minute for a server that is gone
QUICK = 0.1  # seconds; figures that take no longer are counted for every scrape
REST = 50  # slower ones are kept for this many times as long as they took, which is 2% of a core


class _Look(Generic[T]):
    """A question to the store that goes on when its asker has left, and whose answer is kept."""

    def __init__(self, ask: Callable[[], Awaitable[T]]) -> None:
        self._ask = ask
        self._task: asyncio.Task[T] | None = None
        self.kept: T | None = None
        self.began, self.took = 0.0, 0.0

    async def _run(self) -> T:
        began = time.monotonic()
        try:
            self.kept = await self._ask()
        except Exception:
            self.kept = None  # old figures must not hide a store that is down
            raise
        self.began, self.took = began, time.monotonic() - began
        return self.kept

    def start(self) -> "asyncio.Task[T]":
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may be waiting
        return self._task


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", **described(200, json_of("Health"), open=True))
async def get_health(site: Here) -> Response:
    """Whether the server is up, and its store answers."""
    look = site.kept.setdefault(get_health, _Look(site.reader.active)).start()
    await asyncio.wait([look], timeout=PATIENCE)
    if not look.done() or look.exception():
        raise HTTPException(503, "The store does not answer.")
    return answer({"status": "ok"})


@router.get("/metrics", **described(200, {"text/plain": {}}))
async def get_metrics(site: Here, user: Monitor) -> Response:
    """The figures of the whole store, for Prometheus."""
    look = site.kept.setdefault(get_metrics, _Look(lambda: totals.report(site.slow_reader)))
    if (report := look.kept) is None or look.took < QUICK:
        report = await asyncio.shield(look.start())
    elif time.monotonic() - look.began > REST * look.took:
        look.start()
    return Response(
        metrics.text(report, site.context.clock.now(), time.monotonic() - look.began), media_type=metrics.TYPE
    )
