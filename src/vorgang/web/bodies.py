"""A request's body. A large one arrives on the disk, so that a slow sender holds no memory that others wait for."""

import asyncio
from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile

from fastapi import HTTPException, Request
from starlette.types import Message

from vorgang.web.room import PIECE, Rooms, hold


def _too_large(max_bytes: int) -> HTTPException:
    return HTTPException(413, f"This request may have {max_bytes / 10**6:g} MB.")


class Body:
    """Gives a route the body once all of it is here and there is room to work on it. Nothing is read unasked."""

    def __init__(self, request: Request, max_bytes: int, rooms: Rooms) -> None:
        self._request, self._max_bytes, self._rooms = request, max_bytes, rooms
        self._messages = self._replay()

    async def receive(self) -> Message:
        return await anext(self._messages, None) or await self._request.receive()

    async def _replay(self) -> AsyncIterator[Message]:
        announced = self._request.headers.get("content-length", "")
        if announced.isdecimal() and int(announced) > self._max_bytes:
            raise _too_large(self._max_bytes)
        spool = self._request.state.held.enter_context(SpooledTemporaryFile(PIECE))  # noqa: SIM115
        size = await self._collect(spool)
        if size > PIECE:
            await hold(self._request, self._rooms.bodies, size)
        spool.seek(0)
        while piece := await asyncio.to_thread(spool.read, PIECE) if size > PIECE else spool.read():
            yield {"type": "http.request", "body": piece, "more_body": True}
        # Only now, so that a form can show again what was typed before the file that was too much.
        if size > self._max_bytes:
            raise _too_large(self._max_bytes)
        yield {"type": "http.request", "body": b"", "more_body": False}

    async def _collect(self, spool: "SpooledTemporaryFile[bytes]") -> int:
        """Copies the body into the spool, up to the limit. Returns how many bytes have come."""
        size = 0
        async for chunk in self._request.stream():
            if size <= PIECE < size + len(chunk):
                await hold(self._request, self._rooms.uploads)
            fitting = chunk[: self._max_bytes - size]
            size += len(chunk)
            if size > PIECE:
                await asyncio.to_thread(spool.write, fitting)
            else:
                spool.write(fitting)
            if size > self._max_bytes:
                break
        return size
