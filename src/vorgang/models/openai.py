"""Chat completions, as OpenAI, Azure and the servers that imitate them speak them."""

import json
import re
from base64 import b64encode
from urllib.parse import quote, urlsplit

from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import Usage
from vorgang.core.settings import ModelSettings
from vorgang.models.http import ServedModel, parameters, token_count
from vorgang.models.schema_subset import Fitted
from vorgang.ports import Clock, Reply, Request


def _address(settings: ModelSettings) -> str:
    base = settings.base_url
    if settings.provider != "azure":
        if settings.provider != "openai" and not urlsplit(base).path:
            base += "/v1"
        return f"{base}/chat/completions"
    resource = re.sub(r"(?<!/)/openai(?:/v1)?$", "", base)
    if not settings.api_version:
        return f"{resource}/openai/v1/chat/completions"
    deployment, version = quote(settings.model, safe=""), quote(settings.api_version, safe="")
    return f"{resource}/openai/deployments/{deployment}/chat/completions?api-version={version}"


class OpenAiModel(ServedModel):
    answers_with = "a chat completion"

    def __init__(self, settings: ModelSettings, clock: Clock) -> None:
        name, scheme = ("api-key", "") if settings.provider == "azure" else ("Authorization", "Bearer ")
        key = {name: scheme + settings.api_key} if settings.api_key else {}
        super().__init__(settings, clock, _address(settings), key)

    def _body(self, request: Request, fitted: Fitted) -> Data:
        messages = list(request.messages)
        if request.images:
            links = [f"data:{image.type};base64,{b64encode(image.content).decode()}" for image in request.images]
            parts = [{"type": "image_url", "image_url": {"url": link}} for link in links]
            text = {"type": "text", "text": messages[request.case_at]["content"]}
            messages[request.case_at] = {"role": "user", "content": [*parts, text]}
        body: Data = {"messages": messages}
        if fitted.schema is not None:
            shape = {"name": "event", "strict": fitted.strict, "schema": fitted.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.tools:
            functions = [{**tool, "parameters": parameters(tool)} for tool in request.tools]
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return body

    def _reply(self, answer: Json) -> Reply:
        choice, usage = answer["choices"][0], _usage(answer.get("usage"))
        finish = choice.get("finish_reason")
        message = (choice.get("message") or {}) if finish == "content_filter" else choice["message"]
        if message.get("refusal") or finish == "content_filter":
            return Reply(text=str(message.get("refusal") or ""), usage=usage, end="refused")
        content = message.get("content") or ""
        functions = [call["function"] for call in message.get("tool_calls") or []] or [message.get("function_call")]
        checks = [part.get("content_filter_results") for part in (choice, *(answer.get("prompt_filter_results") or []))]
        unfiltered = any(isinstance(check, dict) and check.get("error") for check in checks)
        return Reply(
            text=content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            calls=[_call(function) for function in functions if function],
            usage=usage,
            end="truncated" if finish == "length" else "complete",
            remarks=["The provider's content filter was out of order for this call."] if unfiltered else [],
        )


def _call(function: Json) -> tuple[str, str]:
    arguments = function.get("arguments") or "{}"
    return str(function["name"]), arguments if isinstance(arguments, str) else json.dumps(arguments)


def _usage(reported: Json) -> Usage | None:
    read, written = token_count(reported, "prompt_tokens"), token_count(reported, "completion_tokens")
    if not read or written is None:  # no prompt has zero tokens: the server does not count
        return None
    cached = min(token_count(reported, "prompt_tokens_details", "cached_tokens") or 0, read)
    stored = min(token_count(reported, "prompt_tokens_details", "cache_write_tokens") or 0, read - cached)
    return Usage(read, written, cached, stored)
