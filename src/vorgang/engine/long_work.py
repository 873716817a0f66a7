"""Keeps the search through a long text off the event loop, which must renew leases and answer requests meanwhile."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
# Bytes that take some ten milliseconds. For less, the hand-over would cost more than it saves.
LONG = 4000
# One thread only: Python runs one at a time, and with each further one the event loop would wait longer for its turn.
_THREAD = ThreadPoolExecutor(1, "vorgang-long-work")


async def aside(size: int, work: Callable[[], T]) -> T:
    """Returns what `work` makes of a text of this many bytes."""
    return work() if size < LONG else await asyncio.wrap_future(_THREAD.submit(work))
