"""MCP, through the official SDK: over standard input and output, or Streamable HTTP."""

import asyncio
import logging
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, TextContent

from vorgang.connections.results import result_of, traceparent
from vorgang.connections.tls import trust
from vorgang.core import exact_json
from vorgang.core.errors import shorten, storable, suggest
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import CallOutcome
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import McpConnection
from vorgang.ports import Clock, Delivery, Receipt

MAX_PAGES = 100
logging.getLogger("mcp").addHandler(logging.NullHandler())  # its faults come back as receipts


def _floats(value: Json) -> Json:
    """Turns decimals into floats, since the SDK would send them as text. Raises if a digit would be lost."""
    if isinstance(value, Decimal):
        if Decimal(repr(float(value))) != value:
            raise ValueError(f"{value} has more digits than an MCP call can carry")
        return float(value)
    if isinstance(value, dict):
        return {key: _floats(entry) for key, entry in value.items()}
    return [_floats(entry) for entry in value] if isinstance(value, list) else value


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "no answer in time" if isinstance(error, TimeoutError) else shorten(str(error) or type(error).__name__)


class _Session:
    """One connection. The SDK must open and close it in one task, so it has a task of its own."""

    def __init__(self, connection: McpConnection, folder: Path) -> None:
        self.ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.users = 0  # calls under way
        self.retired = False  # it takes no new call, and is closed after its last
        self._stderr = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._over = asyncio.Event()
        self._task = asyncio.create_task(self._hold(connection, folder))

    async def _hold(self, connection: McpConnection, folder: Path) -> None:
        try:
            async with AsyncExitStack() as stack:
                if connection.url:
                    http = httpx2.AsyncClient(
                        headers=dict(connection.headers),
                        verify=trust(connection.ca_file, folder),
                        timeout=None,
                        trust_env=False,
                    )
                    await stack.enter_async_context(http)
                    transport: Any = streamable_http_client(connection.url, http_client=http)
                else:
                    program, *arguments = connection.command
                    program = sys.executable if program == "python" else program
                    server = StdioServerParameters(
                        command=program, args=arguments, env=dict(connection.env), cwd=folder
                    )
                    transport = stdio_client(server, errlog=cast(Any, self._stderr))
                client = Client(transport, cache=None, validate_tool_results=False)
                self.ready.set_result(await stack.enter_async_context(client))
                await self._over.wait()
        except Exception as error:
            if not self.ready.done():
                self._stderr.seek(0)
                last = self._stderr.read().strip().rpartition("\n")[2]
                self.ready.set_exception(ConnectionError(f"{_cause(error)}. {shorten(last)}".rstrip(". ")))
                self.ready.exception()  # nobody may be waiting any more
        finally:
            self.retired = True
            self._stderr.close()

    async def close(self) -> None:
        self._over.set()
        if not self.ready.done():
            self._task.cancel()
        await asyncio.wait([self._task], timeout=10)
        self._task.cancel()


class McpTarget:
    def __init__(self, connection: McpConnection, folder: Path, clock: Clock) -> None:
        self._connection, self._folder = connection, folder
        self._session: _Session | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def send(self, delivery: Delivery) -> Receipt:
        """Calls a tool. A request with no tool asks for the list of tools."""
        tool = delivery.request["tool"]
        # The last line of defence: whatever a file says, only an effect reaches a tool that is not listed as a read.
        if tool and delivery.key is None and tool not in self._connection.read_only:
            return Receipt(CallOutcome.REJECTED, f'"{tool}" is not in the connection\'s read_only list.')
        deadline = asyncio.get_running_loop().time() + self._connection.timeout.total_seconds()
        while True:
            fresh = False
            if self._session is None or self._session.retired:
                self._session = _Session(self._connection, self._folder)
                fresh = True
            session = self._session
            session.users += 1
            try:
                receipt = await self._attempt(session, delivery, deadline)
            finally:
                session.users -= 1
                if session.retired and not session.users:
                    self._closing.add(task := asyncio.create_task(session.close()))
                    task.add_done_callback(self._closing.discard)
            # A kept connection may have died quietly. Nothing has left, so a new one can be tried at once.
            if receipt.outcome != CallOutcome.NOT_SENT or fresh or asyncio.get_running_loop().time() >= deadline:
                return receipt

    async def _attempt(self, session: _Session, delivery: Delivery, deadline: float) -> Receipt:
        tool = delivery.request["tool"]
        left = False  # whether the call may have gone out
        meta: Any = {"vorgang/correlation": delivery.correlation, "traceparent": traceparent(delivery)}
        if delivery.key:
            meta["vorgang/key"] = delivery.key
        try:
            async with asyncio.timeout_at(deadline):
                client = await asyncio.shield(session.ready)
                # Also proves that the server is there: a call into a dead pipe would be in doubt for nothing.
                tools = await self._tools(client)
                if tool is None:
                    listing = {"status": 200, "json": tools, "text": ", ".join(tools)}
                    return Receipt(CallOutcome.ACCEPTED, f"{len(tools)} tools", listing)
                if refusal := _refusal(tool, delivery.request["arguments"], tools):
                    return Receipt(CallOutcome.REJECTED, refusal)
                left = True
                # The session's call, not the client's: that one repeats a call by itself.
                answer = await client.session.call_tool(tool, _floats(delivery.request["arguments"]), meta=meta)
        except Exception as error:
            session.retired = True
            cause = without_secrets(_cause(error), self._connection.secrets).rstrip(".")
            if left:
                return Receipt(CallOutcome.AMBIGUOUS, f"The call has left, but gave no result: {cause}.")
            return Receipt(CallOutcome.NOT_SENT, f"The server cannot be reached: {cause}.")
        assert isinstance(answer, CallToolResult)
        return self._receipt(answer, writing=delivery.key is not None)

    async def _tools(self, client: Client) -> Data:
        tools: Data = {}
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                tools[tool.name] = {"description": tool.description or "", "schema": tool.input_schema}
            if (cursor := page.next_cursor) is None:  # an empty text is a cursor too
                return dict(exact_json.plain(tools))
        raise ConnectionError("its list of tools does not end")

    def _receipt(self, answer: CallToolResult, *, writing: bool) -> Receipt:
        text = storable("\n".join(block.text for block in answer.content if isinstance(block, TextContent)))
        result = result_of(500 if answer.is_error else 200, text, self._connection.secrets)
        if answer.structured_content is not None:
            with suppress(exact_json.JsonError):
                spelled = exact_json.dumps(exact_json.plain(answer.structured_content))
                structured = result_of(200, spelled, self._connection.secrets)["json"]
                # Servers wrap a plain return value as {"result": ...}; the text then has the value itself.
                if isinstance(structured, dict) and list(structured) == ["result"] and result["json"] != structured:
                    structured = structured["result"]
                if not isinstance(structured, str) or result["json"] is None:
                    result["json"] = structured
        said = shorten(" ".join((result["text"] or exact_json.dumps(result["json"])).split()))
        if answer.is_error:  # a tool may fail after it has acted
            return Receipt(
                CallOutcome.AMBIGUOUS if writing else CallOutcome.REJECTED, f"The tool reports an error: {said}", result
            )
        return Receipt(CallOutcome.ACCEPTED, said, result)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *([self._session.close()] if self._session else []))


def _refusal(tool: str, arguments: Data, tools: Data) -> str | None:
    """Why the server would refuse a call, or None. Refused here, it is certain that nothing has happened."""
    if tool not in tools:
        return f'The server has no tool "{tool}".{suggest(tool, tools)}'
    schema = tools[tool]["schema"]
    # A server may drop an argument that it does not know, and with it the filter that somebody meant.
    closed = {"additionalProperties": False} if schema.get("properties") and "$ref" not in schema else {}
    try:
        _floats(arguments)
    except ValueError as error:
        return f"{error}."
    try:
        errors = EventType(name=tool, schema=closed | schema).errors(arguments)
    except ValueError:  # a schema that cannot be read here is the server's business
        return None
    return f'The arguments do not fit "{tool}": {" ".join(errors)}' if errors else None
