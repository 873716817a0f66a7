"""MCP, through the official SDK: over standard input and output, or Streamable HTTP."""

import asyncio
import logging
import sys
from contextlib import AsyncExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import PARSE_ERROR, CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from vorgang.connections import mcp_transports
from vorgang.connections.results import receipt_of, result_of, result_of_value, secrets_of, traceparent, unreadable
from vorgang.connections.tls import route_of
from vorgang.core import exact_json
from vorgang.core.errors import shorten, suggest
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import CallOutcome
from vorgang.core.redaction import holds_secret, without_secrets
from vorgang.core.settings import McpConnection
from vorgang.ports import Clock, Delivery, Login, Receipt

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


def _cause(error: BaseException, secrets: tuple[str, ...]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return shorten(without_secrets(str(error) or type(error).__name__, secrets))


def _garbled(error: Exception) -> bool:
    """Whether the error means that a reply has come, but is not MCP. The SDK has no class for that."""
    if isinstance(error, MCPError):
        return error.error.code == PARSE_ERROR or error.error.message.startswith("Unexpected content type")
    return isinstance(error, ValueError)


class _Session:
    """One connection. The SDK must open and close it in one task, so it has a task of its own."""

    def __init__(self, connection: McpConnection, folder: Path, clock: Clock, login: Login | None) -> None:
        self._clock, self._login = clock, login
        self._http: mcp_transports.Http | None = None
        self.ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.users = 0  # calls under way
        self.retired = False  # it takes no new call, and is closed after its last
        self.cut_off = 0  # the calls that were under way when a reply went past the limit
        self._over = asyncio.Event()
        self._task = asyncio.create_task(self._hold(connection, folder))

    def _overflowed(self) -> None:
        self.cut_off, self.retired = self.users, True

    def refusal(self, error: Exception) -> Receipt | None:
        """Returns the receipt if the error stands for a request that was turned away, or that had no token."""
        if not self._http:
            return None
        if self._http.connecting:
            return next(iter(self._http.refusals.values()), None)
        return self._http.refusals.pop(error.error.message, None) if isinstance(error, MCPError) else None

    async def _hold(self, connection: McpConnection, folder: Path) -> None:
        stdio = None
        try:
            async with AsyncExitStack() as stack:
                if connection.url:
                    route = route_of(connection, folder)
                    self._http = mcp_transports.Http(self._overflowed, self._clock, self._login, **route)
                    http = httpx2.AsyncClient(
                        headers=dict(connection.headers), transport=self._http, timeout=None, trust_env=False
                    )
                    await stack.enter_async_context(http)
                    transport: Any = streamable_http_client(
                        connection.url, http_client=http, max_sse_event_size=mcp_transports.MAX_REPLY
                    )
                else:
                    program, *arguments = connection.command
                    program = sys.executable if program == "python" else program
                    stdio = mcp_transports.Stdio([program, *arguments], connection.env, folder, self._overflowed)
                    transport = stdio.streams()
                client = Client(transport, cache=None, validate_tool_results=False)
                self.ready.set_result(await stack.enter_async_context(client))
                if self._http:
                    self._http.connecting = False
                await self._over.wait()
        except Exception as error:
            if not self.ready.done():
                complaints = stdio.complaints.decode(errors="replace") if stdio else ""
                last = shorten(without_secrets(complaints, connection.secrets).strip().rpartition("\n")[2])
                cause = _cause(error, secrets_of(connection, self._login))
                self.ready.set_exception(ConnectionError(f"{cause}. {last}".rstrip(". ")))
                self.ready.exception()  # nobody may be waiting any more
        finally:
            self.retired = True

    async def close(self) -> None:
        self._over.set()
        if not self.ready.done():
            self._task.cancel()
        await asyncio.wait([self._task], timeout=10)
        self._task.cancel()


class McpTarget:
    def __init__(self, connection: McpConnection, folder: Path, clock: Clock, login: Login | None = None) -> None:
        self._connection, self._folder, self._clock, self._login = connection, folder, clock, login
        self._session: _Session | None = None
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def _secrets(self) -> tuple[str, ...]:
        return secrets_of(self._connection, self._login)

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
                self._session = _Session(self._connection, self._folder, self._clock, self._login)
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
            died = receipt.outcome == CallOutcome.NOT_SENT and session.retired and not fresh
            if not died or asyncio.get_running_loop().time() >= deadline:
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
            if turned_away := session.refusal(error):
                return turned_away
            session.retired = True
            return self._failure(session, error, left=left, writing=delivery.key is not None)
        assert isinstance(answer, CallToolResult)
        return self._receipt(answer, writing=delivery.key is not None)

    def _failure(self, session: _Session, error: Exception, *, left: bool, writing: bool) -> Receipt:
        """Returns the receipt for an attempt that gave no result."""
        cause = _cause(error, self._secrets).rstrip(".")
        if session.cut_off:
            cause = f"the reply cannot be read, as {mcp_transports.TOO_LONG}"
        if not left:
            return Receipt(CallOutcome.NOT_SENT, f"The server cannot be reached: {cause}.")
        detail = f"The call has left, but gave no result: {cause}."
        # Where several calls were cut off, the long reply may be another's, so a read can be tried again.
        if session.cut_off == 1 or (session.cut_off and writing) or _garbled(error):
            return Receipt(CallOutcome.AMBIGUOUS if writing else CallOutcome.REJECTED, detail, unreadable(None, cause))
        return Receipt(CallOutcome.AMBIGUOUS, detail)

    async def _tools(self, client: Client) -> Data:
        tools: Data = {}
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                tools[tool.name] = {"description": tool.description or "", "schema": tool.input_schema}
            if (cursor := page.next_cursor) is None:  # an empty text is a cursor too
                listed = dict(exact_json.plain(tools))
                if self._login and holds_secret(exact_json.dumps(listed), self._login.secrets):
                    raise ConnectionError("its list of tools holds a credential, which no model may see")
                return listed
        raise ConnectionError("its list of tools does not end")

    def _receipt(self, answer: CallToolResult, *, writing: bool) -> Receipt:
        outcome, opening = CallOutcome.ACCEPTED, ""
        if answer.is_error:  # a tool may fail after it has acted
            outcome, opening = CallOutcome.AMBIGUOUS if writing else CallOutcome.REJECTED, "The tool reports an error:"
        return receipt_of(outcome, opening, _result(answer), self._secrets)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *([self._session.close()] if self._session else []))


def _result(answer: CallToolResult) -> Data:
    """Returns a tool's result. Its JSON is the structured content if there is any, and else that of its text."""
    status = 500 if answer.is_error else 200
    if cause := (answer.meta or {}).get(mcp_transports.DAMAGE):
        return unreadable(status, shorten(str(cause)))
    blocks = (block.resource if isinstance(block, EmbeddedResource) else block for block in answer.content)
    texts = [block.text for block in blocks if isinstance(block, TextContent | TextResourceContents)]
    result = result_of(status, "\n".join(texts))
    if result["json"] is None and len(texts) > 1:  # a resource beside the tool's own JSON does not spoil that
        own_text = "\n".join(block.text for block in answer.content if isinstance(block, TextContent))
        if result["text"] and (own_json := result_of(status, own_text)["json"]) is not None:
            result = {"status": status, "json": own_json, "text": result["text"]}
    if (structured := answer.structured_content) is None:
        return unreadable(status, "it has no text") if answer.content and not texts else result
    # Servers wrap a plain return value as {"result": ...}; the text then has the value itself.
    if isinstance(structured, dict) and list(structured) == ["result"]:
        wrapped = result["json"] != exact_json.plain(structured)
        structured = structured["result"] if wrapped else structured
    # A tool that returns JSON as a text means that JSON, so its faults count too.
    if isinstance(structured, str) and (result["json"] is not None or structured.lstrip().startswith("{")):
        return result
    own = result_of_value(status, structured)
    causes = {"json": own.get("unreadable", {}).get("json"), "text": result.pop("unreadable", {}).get("text")}
    if any(causes.values()):
        result["unreadable"] = {part: cause for part, cause in causes.items() if cause}
    return result | {"json": own["json"]}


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
