"""One client's connection, which is closed if the client dawdles or the server needs its place.

uvicorn times only the silence after an answer, and its `limit_concurrency` neither closes an idle connection nor
keeps one from locking others out.
"""

import asyncio
import sys
from http import HTTPStatus

from uvicorn.protocols.http.h11_impl import H11Protocol

from vorgang.core import exact_json
from vorgang.web.problems import PROBLEM_TYPE, problem_body
from vorgang.web.room import FULL, RETRY_AFTER

MAX_CONNECTIONS = 1000
# Seconds that a client may keep the server waiting. Too low, and a phone in a tunnel loses its upload.
PATIENCE = 20.0
MIN_RATE = 1000  # bytes that earn one of those seconds back, so that a trickle holds no connection either
_LOOKS = 20  # in the time of PATIENCE


def most_connections() -> int:
    """How many connections may be open. Half of the process's open files are left to the store and the worker."""
    if sys.platform == "win32":  # its sockets do not count as open files
        return MAX_CONNECTIONS
    import resource

    return min(MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)


class Connection(H11Protocol):
    """Counts how long the server has waited for the client: for a request, for its body, or to take an answer."""

    _waited = 0.0  # seconds, less what has been earned back
    _unsent = 0  # bytes, at the last look

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._opened = self.loop.time()
        self._next_look = self.loop.call_later(PATIENCE / _LOOKS, self._look)
        if len(self.connections) > most_connections():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._earn(len(data))
        super().data_received(data)

    def _earn(self, moved: int) -> None:
        self._waited = max(self._waited - moved / MIN_RATE, 0)

    @property
    def _in_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _is_clients_turn(self) -> bool:
        if not self._in_request or self.transport.get_write_buffer_size():
            return True
        # While reading is paused, it is the server that has not taken the body yet.
        return self.cycle.more_body and not self.flow.read_paused and not self.cycle.waiting_for_100_continue

    def _look(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._waited = self._waited + PATIENCE / _LOOKS if self._is_clients_turn else 0
        # More than before means that the client took all, and the next piece has followed.
        self._earn(abs(self._unsent - unsent))
        self._unsent = unsent
        if self._waited > PATIENCE:
            self._drop(HTTPStatus.REQUEST_TIMEOUT, "The request did not arrive in time.")
        else:
            self._next_look = self.loop.call_later(PATIENCE / _LOOKS, self._look)

    def _make_room(self) -> None:
        """Drops the connection that has kept the server waiting longest.

        If all others are at work, that is this one.
        """
        others = (one for one in self.connections if isinstance(one, Connection))
        idle = [one for one in others if one._waited > PATIENCE / _LOOKS or one.cycle is None]
        longest = max(idle, key=lambda one: (one._waited, -one._opened))
        longest._drop(HTTPStatus.SERVICE_UNAVAILABLE, FULL.english)

    def _drop(self, status: HTTPStatus, cause: str) -> None:
        """Closes the connection at once, and says why unless an answer has begun."""
        if self.cycle is None or not self.cycle.response_started:
            body = exact_json.dumps(problem_body(status, [cause])).encode()
            head = (
                f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: {PROBLEM_TYPE}\r\n"
                f"Content-Length: {len(body)}\r\nRetry-After: {RETRY_AFTER}\r\nConnection: close\r\n\r\n"
            )
            self.transport.write(head.encode() + body)
        self.connections.discard(self)  # now, or the next newcomer would pick it again
        self.transport.abort()
