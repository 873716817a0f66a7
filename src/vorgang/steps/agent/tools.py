"""An agent's read-only tools: the offers, and the model's calls. Each result becomes an event, and so evidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vorgang.core import engine_events, exact_json
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, suggest
from vorgang.core.event import new_id
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, JsonError
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.core.settings import McpConnection
from vorgang.core.steps import Tool
from vorgang.core.templates import render
from vorgang.engine import outside_call
from vorgang.engine.run import Run
from vorgang.formats.excerpts import inert
from vorgang.ports import Delivery, Turn
from vorgang.steps.agent import prompt
from vorgang.steps.agent.answer import Miss, extract

MAX_CALLS = 5  # in one round


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A tool as the model is offered it: without the pinned arguments."""

    via: str
    tool: str
    description: str
    schema: Data  # the server's, for all arguments
    pinned: Data

    @property
    def name(self) -> str:
        """The tool's name in the letters that providers allow."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.via}__{self.tool}")[-64:]

    @property
    def open_arguments(self) -> EventType:
        return EventType(
            name=self.tool, schema={"type": "object", **self.schema, "additionalProperties": False}
        ).without(self.pinned)

    def as_json(self) -> Data:
        return {"name": self.name, "description": self.description, "parameters": self.open_arguments.schema}


@dataclass(frozen=True)
class Use:
    """A call that the model has asked for and may make, with the pinned arguments added."""

    offer: Offer
    arguments: Data


def in_text(text: str) -> list[tuple[str, str]]:
    """Returns the call in a text of the form {"tool": ..., "arguments": ...}, for models with no tool calls."""
    try:
        answer = extract(text)
    except JsonError:
        return []
    if answer.keys() != {"tool", "arguments"}:
        return []
    return [(str(answer["tool"]), exact_json.dumps(answer["arguments"]))]


def weigh(calls: Sequence[tuple[str, str]], offers: Sequence[Offer]) -> list[Use] | Miss:
    """Returns the model's calls if all are allowed and fit their schemas, and otherwise what is wrong."""
    if len(calls) > MAX_CALLS:
        return Miss(ModelOutcome.INVALID, [f"That is {len(calls)} tool calls at once, and {MAX_CALLS} is the limit."])
    uses = []
    for name, text in calls:
        offer = next((offer for offer in offers if name in (offer.name, offer.tool, f"{offer.via}.{offer.tool}")), None)
        if offer is None:
            left = f"These are: {', '.join(offer.name for offer in offers)}." if offers else "Give your answer now."
            return Miss(ModelOutcome.INVALID, [f'"{shorten(name, 80)}" is not a tool that you may call. {left}'])
        try:
            given = exact_json.parse(text or "{}")
        except JsonError as error:
            return Miss(ModelOutcome.INVALID, [f"The arguments of {offer.name} cannot be read: {error}."])
        if not isinstance(given, dict):
            return Miss(ModelOutcome.INVALID, [f"The arguments of {offer.name} must be an object."])
        event_type = offer.open_arguments
        # Only what was offered gets through: an argument that the server has not declared could outflank a pin.
        required = event_type.schema.get("required", [])
        own = {
            key: given[key] for key in given if key in event_type.fields and (given[key] is not None or key in required)
        }
        if errors := event_type.errors(own):
            return Miss(ModelOutcome.INVALID, errors)
        uses.append(Use(offer, own | offer.pinned))
    return uses


class Down(Exception):
    """A tool's server cannot be reached."""

    def __init__(self, via: str, detail: str) -> None:
        super().__init__(f'"{via}" is down. {detail}')
        self.via = via


async def offer(run: Run, tool: Tool) -> Offer:
    """Asks the server for the tool's schema, and fills in the pins for this case."""
    via, connection = run.settings.connection("mcp", tool.via)
    if not isinstance(connection, McpConnection) or tool.name not in connection.read_only:
        raise VorgangError(f'"{tool.name}" is not in the read_only list of "{via}", so no agent may call it.')
    receipt = await outside_call.call(
        run, via, connection, Delivery(request={"tool": None}, form="mcp", correlation=run.trigger.correlation)
    )
    if receipt.outcome != CallOutcome.ACCEPTED or not receipt.result:
        raise Down(via, receipt.detail)
    listed = receipt.result["json"]
    if tool.name not in listed:
        raise VorgangError(f'"{via}" has no tool "{tool.name}".{suggest(tool.name, listed)}')
    schema, pinned = listed[tool.name]["schema"], render(tool.pin, run.scope())
    for name, value in pinned.items():
        # A misspelt or empty pin would leave the real argument to the model, or switch its filter off.
        if name not in schema.get("properties", {}):
            raise VorgangError(
                f'"{tool.name}" has no argument "{name}" to pin.{suggest(name, schema.get("properties", {}))}'
            )
        if value in (None, ""):
            raise VorgangError(f'The pinned argument "{name}" of "{tool.name}" is empty for this case.')
    return Offer(via=via, tool=tool.name, description=listed[tool.name]["description"], schema=schema, pinned=pinned)


async def _read(run: Run, use: Use) -> Data:
    request = {"tool": use.offer.tool, "arguments": use.arguments}
    via, connection = run.settings.connection("mcp", use.offer.via)
    delivery = Delivery(request=request, form="mcp", correlation=run.trigger.correlation)
    receipt = await outside_call.call(run, via, connection, delivery)
    if receipt.result is None and receipt.outcome != CallOutcome.REJECTED:
        raise Down(via, receipt.detail)
    ok = receipt.outcome == CallOutcome.ACCEPTED
    result = receipt.result or {}
    found = shorten(receipt.detail)
    causes = result.get("unreadable", {})
    if ok:
        found = result["text"] if result["json"] is None else result["json"]
    size = max(len(exact_json.dumps(found).encode()), result.get("bytes", 0))
    if size > run.limits.tool_result_bytes:
        run.note("limit", limit="tool_result_bytes")
        ok, found = False, f"The result has {size} bytes, which is too much. Ask for less."
    elif "text" in causes and result["json"] is None and (ok or result["status"] is None):
        # Told of an error, the model might answer all the same, and nobody would learn that it had seen nothing.
        raise Down(via, f'The reply of "{use.offer.tool}" cannot be read: {causes["text"]}.')
    elif ok and "json" in causes and not result["text"]:
        raise Down(via, f'The reply of "{use.offer.tool}" cannot be read: {causes["json"]}.')
    elif ok and result.get("withheld"):
        raise VorgangError(
            f'The reply of "{use.offer.tool}" holds a credential of vorgang.yaml, so it is not passed on.'
        )
    data = {"step": run.step.name, "via": via, **request, "ok": ok, "result": found}

    def record(builder: ChangeBuilder) -> None:
        run.write(builder, engine_events.TOOL_READ, data, notes={"request": request})

    await run.commit(record)
    return data


async def use_all(run: Run, uses: list[Use], turn: Turn | None) -> list[prompt.Message]:
    """Makes the calls, and returns them and their results as turns of the conversation."""
    calls, results = [], []
    for use, call in zip(uses, turn.ids if turn else [new_id()[:9] for _ in uses], strict=True):
        data = await _read(run, use)
        asked = {key: value for key, value in use.arguments.items() if key not in use.offer.pinned}
        function = {"name": use.offer.name, "arguments": inert(exact_json.dumps(asked))}
        calls.append({"id": call, "type": "function", "function": function})
        content = prompt.marked([(use.offer.name, data["result"] if data["ok"] else {"error": data["result"]})])
        results.append({"role": "tool", "tool_call_id": call, "content": content})
    return [{"role": "assistant", "content": "", "tool_calls": calls, **({"turn": turn} if turn else {})}, *results]
