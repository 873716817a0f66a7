"""Anthropic's messages, from Anthropic itself or from Microsoft Foundry."""

import json
from base64 import b64encode

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import Usage
from vorgang.core.settings import ModelSettings
from vorgang.models.http import ServedModel, no_room, parameters, token_count, turn_of, unknown_end
from vorgang.models.schema_subset import Fitted
from vorgang.ports import Clock, Image, Login, Reply, Request

_ENDS = {"max_tokens": "truncated", "pause_turn": "truncated", "refusal": "refused"}
_ENDS |= dict.fromkeys(("end_turn", "tool_use", "stop_sequence"), "complete")


def _has_thinking(blocks: list[Data]) -> bool:
    return any(block["type"] in ("thinking", "redacted_thinking") for block in blocks)


def _text(text: str) -> Data:
    return {"type": "text", "text": text if text.strip() else "(nothing)"}  # a blank block is refused


def _image(image: Image) -> Data:
    source = {"type": "base64", "media_type": image.type, "data": b64encode(image.content).decode()}
    return {"type": "image", "source": source}


def _blocks(message: Data, tools: bool) -> list[Data]:
    """A message's content blocks. With no tool on offer, earlier calls become text: their blocks need the tools."""
    if "turn" in message and tools:
        return list(exact_json.loads(message["turn"].content))
    calls = [(call["id"], call["function"]) for call in message.get("tool_calls", [])]
    if calls and tools:
        return [
            {"type": "tool_use", "id": key, "name": call["name"], "input": exact_json.loads(call["arguments"])}
            for key, call in calls
        ]
    if message["role"] == "tool" and tools:
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
    if calls:
        return [_text(f"I call {call['name']} with {call['arguments']}") for _, call in calls]
    return [_text(message["content"])]


class AnthropicModel(ServedModel):
    answers_with = "a message"

    def __init__(self, settings: ModelSettings, clock: Clock, login: Login | None = None) -> None:
        base = settings.base_url.removesuffix("/messages").removesuffix("/v1")
        key = {"x-api-key": settings.api_key} if settings.api_key else {}
        super().__init__(settings, clock, f"{base}/v1/messages", {"anthropic-version": "2023-06-01", **key}, login)

    def _body(self, request: Request, fitted: Fitted) -> Data:
        settings = self._settings
        # Thinking must go back beside its calls, and calls need their tools. So these stay, and may not be used.
        thought = any(_has_thinking(json.loads(one["turn"].content)) for one in request.messages if "turn" in one)
        tools = request.tools or (request.closed_tools if thought else ())
        blocks = [_blocks(message, bool(tools)) for message in request.messages]
        # The schema is part of what is cached. Under one that changes with the case, each call would pay for a write.
        if request.case_at and (fitted.schema is None or request.unnarrowed in (None, request.schema)):
            blocks[request.case_at - 1][-1]["cache_control"] = {"type": "ephemeral"}
        blocks[request.case_at][:0] = map(_image, request.images)
        turns: list[Data] = []
        for message, content in zip(request.messages[1:], blocks[1:], strict=True):
            role = message["role"].replace("tool", "user")
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += content
            else:
                turns.append({"role": role, "content": content})
        body: Data = {
            "model": settings.model,
            "max_tokens": request.output_tokens,
            "system": blocks[0],
            "messages": turns,
        }
        output: Data = {"effort": settings.effort} if settings.effort else {}
        if fitted.schema is not None:
            output["format"] = {"type": "json_schema", "schema": fitted.schema}
        if output:
            body["output_config"] = output
        if tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": parameters(tool)}
                for tool in tools
            ]
        return body | ({"tool_choice": {"type": "none"}} if tools and not request.tools else {})

    def _reply(self, answer: Json, request: Request) -> Reply:
        blocks, stop, usage = answer["content"], answer["stop_reason"], _usage(answer.get("usage"))
        if stop == "model_context_window_exceeded":
            raise no_room(usage)
        if stop not in _ENDS:
            raise unknown_end(stop, usage)
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=[(str(block["name"]), json.dumps(block["input"])) for block in blocks if block["type"] == "tool_use"],
            usage=usage,
            end=_ENDS[stop],
            thought=_has_thinking(blocks),
            turn=turn_of(blocks, [block.get("id") for block in blocks if block["type"] == "tool_use"]),
        )


def _usage(reported: Json) -> Usage | None:
    fresh, written = token_count(reported, "input_tokens"), token_count(reported, "output_tokens")
    cached, stored = (token_count(reported, f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    if fresh is None or written is None or not fresh + cached + stored:
        return None
    return Usage(fresh + cached + stored, written, cached, stored)  # here, input_tokens leaves the other two out
