"""The two ways to an MCP server, with what the SDK's own lack: a bound on a reply, and no guess at a damaged one.

The SDK reads a line or a body of any length, puts replacement signs for bad bytes, and takes the last of two equal
keys.
"""

import json
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.os.win32.utilities import terminate_windows_process_tree
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, jsonrpc_message_adapter

from vorgang.connections.results import undecodable, without_login
from vorgang.core import exact_json
from vorgang.core.outcomes import CallOutcome
from vorgang.core.quantities import retry_after
from vorgang.ports import Clock, Login, LoginFailed, Receipt

# Bytes for one call. A result of 1 MB comes twice, as text and as a structure, and escapes can triple each.
MAX_REPLY = 10_000_000
TOO_LONG = "it is longer than 10 MB"
DAMAGE = "vorgang/unreadable"  # in the `_meta` of a tool's result: why its content was taken out
# With these statuses a server has turned a request away before any tool saw it.
_TURNED_AWAY = dict.fromkeys((401, 403, 407), CallOutcome.REJECTED) | {429: CallOutcome.THROTTLED}
_GRACE = 2  # seconds that a server has to end by itself, and then again after SIGTERM
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


def _vetted(message: bytes) -> bytes:
    """Returns a message as it is, unless it is a tool's result that cannot be read: that one only names the cause."""
    try:
        exact_json.parse(message.decode())
        return message
    except UnicodeError as error:
        cause = undecodable(error)
    except exact_json.JsonError as error:
        cause = f"it is not valid JSON ({error})"
    with suppress(ValueError, LookupError, TypeError, RecursionError):  # any other message is the SDK's business
        envelope = json.loads(message.decode(errors="replace"))
        if "content" in envelope["result"] or "structuredContent" in envelope["result"]:
            envelope["result"] |= {"content": [], "structuredContent": None, "_meta": {DAMAGE: cause}}
            return json.dumps(envelope).encode()
    return message


class Stdio:
    """A server as a child process, with one message on each line. `overflowed` is called before it is cut off."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], folder: Path, overflowed: Callable[[], None]
    ) -> None:
        self._command, self._env, self._folder, self._overflowed = command, env, folder, overflowed
        self._received = 0  # bytes since the last request or reply, so that endless short lines count too
        self.complaints = b""  # the end of its standard error

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        """Starts the server, and yields the streams from and to it. At the end, it and its children are stopped."""
        incoming, from_server = anyio.create_memory_object_stream[SessionMessage]()
        to_server, outgoing = anyio.create_memory_object_stream[SessionMessage]()
        env = {**get_default_environment(), **self._env}
        process = await anyio.open_process(self._command, env=env, cwd=self._folder, start_new_session=True)

        async def read() -> None:
            with incoming, suppress(*_GONE):
                async for message in self._messages(process):
                    await incoming.send(message)

        async def write() -> None:
            assert process.stdin
            with incoming, outgoing, suppress(*_GONE):
                async for sent in outgoing:
                    self._received = 0
                    line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                    await process.stdin.send(f"{line}\n".encode())

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            tasks.start_soon(self._keep_complaints, process)
            try:
                with from_server, to_server:
                    yield from_server, to_server
            finally:
                with anyio.CancelScope(shield=True):
                    await self._stop(process)
                tasks.cancel_scope.cancel()

    async def _messages(self, process: Process) -> AsyncIterator[SessionMessage]:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        with suppress(anyio.DelimiterNotFound):
            while self._received <= MAX_REPLY:
                line = await lines.receive_until(b"\n", MAX_REPLY)
                self._received += len(line) + 1
                if not line.lstrip().startswith(b"{"):  # many servers print other things between their messages
                    continue
                try:
                    text = _vetted(line).decode(errors="replace")
                    message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                except ValueError:
                    continue
                if not hasattr(message, "method"):
                    self._received = 0
                yield SessionMessage(message)
        self._overflowed()

    async def _keep_complaints(self, process: Process) -> None:
        assert process.stderr
        with suppress(*_GONE):
            async for chunk in process.stderr:
                self.complaints = (self.complaints + chunk)[-8192:]

    async def _stop(self, process: Process) -> None:
        assert process.stdin
        with anyio.move_on_after(_GRACE), suppress(*_GONE):
            await process.stdin.aclose()
            await process.wait()
        if sys.platform == "win32":
            await terminate_windows_process_tree(process)
        else:
            await terminate_posix_process_tree(process, _GRACE)
        with anyio.move_on_after(_GRACE):
            await process.aclose()


class Http(httpx2.AsyncHTTPTransport):
    """Logs in, and gives the SDK replies that are bounded and vetted. `overflowed` is called before one is cut off.

    The SDK drops a refusal's status. So it gets an error whose message is the key of a receipt in `refusals`.
    """

    def __init__(self, overflowed: Callable[[], None], clock: Clock, login: Login | None, **options: Any) -> None:
        super().__init__(**options)
        self._overflowed, self._clock, self._login = overflowed, clock, login
        self.refusals: dict[str, Receipt] = {}
        self.connecting = True

    def _refuse(self, request: httpx2.Request, receipt: Receipt) -> httpx2.Response:
        if request.method != "POST":  # such as the GET that takes up a broken stream: its call may have acted
            return httpx2.Response(401)
        self.refusals[key := uuid4().hex] = receipt
        return httpx2.Response(
            400, json={"jsonrpc": "2.0", "id": None, "error": {"code": INTERNAL_ERROR, "message": key}}
        )

    async def _logged_in(self, request: httpx2.Request) -> httpx2.Response:
        """Sends a request, and once more with a new token if that is refused."""
        if not self._login:
            return await super().handle_async_request(request)
        request.headers["Authorization"] = f"Bearer {(token := await self._login.token())}"
        if (response := await super().handle_async_request(request)).status_code != 401:
            return response
        await response.aclose()
        request.headers["Authorization"] = f"Bearer {await self._login.token(refused=token)}"
        return await super().handle_async_request(request)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self.connecting and self.refusals:  # the SDK would try again at once, in an older protocol
            return self._refuse(request, next(iter(self.refusals.values())))
        try:
            response = await self._logged_in(request)
        except LoginFailed as error:
            return self._refuse(request, without_login(error))
        if request.method == "POST" and (outcome := _TURNED_AWAY.get(response.status_code)):
            await response.aclose()
            wait = retry_after(response.headers.get("Retry-After"), self._clock.now())
            said = f"The server has turned the call away: HTTP {response.status_code}."
            return self._refuse(request, Receipt(outcome, said, wait=wait))
        response.request = request
        # What is passed on is unpacked, so that the bound holds for that.
        headers = [pair for pair in response.headers.multi_items() if pair[0] != "content-encoding"]
        return httpx2.Response(response.status_code, headers=headers, stream=_Body(response, self._overflowed))


class _Body(httpx2.AsyncByteStream):
    """A reply's body: one message, or an event stream with one on each `data` line."""

    def __init__(self, response: httpx2.Response, overflowed: Callable[[], None]) -> None:
        self._response, self._overflowed = response, overflowed
        self._chunks: AsyncGenerator[bytes, None] = response.aiter_bytes()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        events = self._response.headers.get("content-type", "").lower().startswith("text/event-stream")
        standing = self._response.request.method == "GET"  # it lasts as long as the session, so only a line is bounded
        pending, received = bytearray(), 0
        async for chunk in self._chunks:
            pending += chunk
            received += len(chunk)
            if (len(pending) if standing else received) > MAX_REPLY:
                self._overflowed()
                raise httpx2.ReadError(TOO_LONG)
            if events and (b"\n" in chunk or b"\r" in chunk):
                lines = bytes(pending).splitlines(keepends=True)
                pending = bytearray(b"" if lines[-1].endswith((b"\n", b"\r")) else lines.pop())
                yield b"".join(map(_vetted_line, lines))
        yield _vetted(bytes(pending))

    async def aclose(self) -> None:
        await self._chunks.aclose()
        await self._response.aclose()


def _vetted_line(line: bytes) -> bytes:
    if not line.startswith(b"data:"):
        return line
    message = line.removeprefix(b"data:").rstrip(b"\r\n")
    return line.replace(message, _vetted(message), 1)
