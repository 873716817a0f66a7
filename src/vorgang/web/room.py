"""What all requests share and must not use up. A request waits its turn for it, or is told to come again."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from fastapi import HTTPException, Request

from vorgang.core.i18n import Message

FULL = Message("The server is too busy just now. Nothing was stored. Please try again shortly.")
RETRY_AFTER = 10  # seconds
PIECE = 250_000  # bytes that any request may hold with no room of its own; what is larger moves in such pieces


def pieces(content: bytes) -> Iterator[bytes]:
    """Cuts content for sending. Sent whole, a copy of it would lie in the buffer of a client that reads nothing."""
    return (content[start : start + PIECE] for start in range(0, len(content), PIECE))


class Full(HTTPException):
    """There was no room for a request within the time that it may wait."""

    def __init__(self) -> None:
        super().__init__(503, FULL.english, {"Retry-After": str(RETRY_AFTER)})


class Room:
    """An amount of something, of which requests hold parts. A small part does not queue behind a large one."""

    def __init__(self, size: int, *, patience: float) -> None:
        self._size = self._free = size
        self._patience = patience  # seconds
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def part(self, amount: int = 1) -> AsyncIterator[None]:
        """Holds this much while the block runs, or raises `Full`. More than there is takes all of it."""
        amount = min(amount, self._size)
        try:
            async with asyncio.timeout(self._patience):
                while self._free < amount:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise Full from None
        self._free -= amount
        try:
            yield
        finally:
            self._free += amount
            self._freed.set()


async def hold(request: Request, room: Room, amount: int = 1) -> None:
    """Holds a part of the room until the request has been answered to the end, or raises `Full`."""
    await request.state.held.enter_async_context(room.part(amount))


@dataclass(kw_only=True)
class Rooms:
    """The rooms of one server. docs/limits.md states them."""

    # Large bodies on the disk. Each takes an open file, and up to the size limit of a request.
    uploads: Room = field(default_factory=lambda: Room(32, patience=10))
    # Bytes of large bodies that are being worked on. Parsing and storing them takes a few times as much memory.
    bodies: Room = field(default_factory=lambda: Room(100_000_000, patience=30))
    # Bytes of large attachments that are being sent.
    downloads: Room = field(default_factory=lambda: Room(200_000_000, patience=10))
    # Live streams. They never end by themselves, so they must leave connections for all else.
    streams: Room = field(default_factory=lambda: Room(400, patience=0))
