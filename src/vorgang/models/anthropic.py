"""Anthropic's messages, from Anthropic itself or from Microsoft Foundry."""

import json
from base64 import b64encode

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ModelSettings
from vorgang.models.http import ServedModel, parameters, token_count
from vorgang.models.schema_subset import Fitted
from vorgang.ports import Clock, Image, ModelError, Reply, Request

_ENDS = {"max_tokens": "truncated", "pause_turn": "truncated", "refusal": "refused"}


def _text(text: str) -> Data:
    return {"type": "text", "text": text if text.strip() else "(nothing)"}  # a blank block is refused


def _image(image: Image) -> Data:
    source = {"type": "base64", "media_type": image.type, "data": b64encode(image.content).decode()}
    return {"type": "image", "source": source}


def _blocks(message: Data, tools: bool) -> list[Data]:
    """A message's content blocks. With no tool on offer, earlier calls become text: their blocks need the tools."""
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

    def __init__(self, settings: ModelSettings, clock: Clock) -> None:
        base = settings.base_url.removesuffix("/messages").removesuffix("/v1")
        key = {"x-api-key": settings.api_key} if settings.api_key else {}
        super().__init__(settings, clock, f"{base}/v1/messages", {"anthropic-version": "2023-06-01", **key})

    def _body(self, request: Request, fitted: Fitted) -> Data:
        blocks = [_blocks(message, bool(request.tools)) for message in request.messages]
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
        body: Data = {"system": blocks[0], "messages": turns}
        if fitted.schema is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": fitted.schema}}
        if request.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": parameters(tool)}
                for tool in request.tools
            ]
        return body

    def _reply(self, answer: Json) -> Reply:
        blocks, stop, usage = answer["content"], answer["stop_reason"], _usage(answer.get("usage"))
        if stop == "model_context_window_exceeded":
            raise ModelError(
                ModelOutcome.TOO_LONG, "The case left no room in the model's context for the answer.", usage=usage
            )
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=[(str(block["name"]), json.dumps(block["input"])) for block in blocks if block["type"] == "tool_use"],
            usage=usage,
            end=_ENDS.get(stop, "complete"),
        )


def _usage(reported: Json) -> Usage | None:
    fresh, written = token_count(reported, "input_tokens"), token_count(reported, "output_tokens")
    cached, stored = (token_count(reported, f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    if fresh is None or written is None or not fresh + cached + stored:
        return None
    return Usage(fresh + cached + stored, written, cached, stored)  # here, input_tokens leaves the other two out
