"""The two ways to an MCP server, with what the SDK's own lack: a bound on a reply, and no guess at a damaged one.

The SDK reads a line or a body of any length, puts replacement signs for bad bytes, and takes the last of two equal
keys.
"""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from vorgang.connections.results import undecodable
from vorgang.core import exact_json

# Bytes for one call. A result of 1 MB comes twice, as text and as a structure, and escapes can triple each.
MAX_REPLY = 10_000_000
TOO_LONG = "it is longer than 10 MB"
DAMAGE = "vorgang/unreadable"  # in the `_meta` of a tool's result: why its content was taken out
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
        await terminate_posix_process_tree(process, _GRACE)
        with anyio.move_on_after(_GRACE):
            await process.aclose()


class Http(httpx2.AsyncHTTPTransport):
    """Gives the SDK replies that are bounded and vetted. `overflowed` is called before one is cut off."""

    def __init__(self, overflowed: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)
        self._overflowed = overflowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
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
