"""Chat completions, as OpenAI, Azure and the servers that imitate them speak them."""

import json
import re
from base64 import b64encode
from urllib.parse import quote, urlsplit

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import ModelSettings
from vorgang.models import probability
from vorgang.models.http import ServedModel, no_room, parameters, reported_usage, token_count, turn_of, unknown_end
from vorgang.models.schema_subset import Fitted
from vorgang.ports import Clock, Image, Login, Reply, Request

# Some servers name no end, and some have words of their own for a good one.
_COMPLETE = (None, "stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn")


def address(settings: ModelSettings, path: str) -> str:
    base = settings.base_url
    if settings.provider != "azure":
        if settings.provider != "openai" and not urlsplit(base).path:
            base += "/v1"
        return f"{base}/{path}"
    resource = re.sub(r"(?<!/)/openai(?:/v1)?$", "", base)
    if not settings.api_version:
        return f"{resource}/openai/v1/{path}"
    deployment, version = quote(settings.model, safe=""), quote(settings.api_version, safe="")
    return f"{resource}/openai/deployments/{deployment}/{path}?api-version={version}"


def key_header(settings: ModelSettings) -> dict[str, str]:
    name, scheme = ("api-key", "") if settings.provider == "azure" else ("Authorization", "Bearer ")
    return {name: scheme + settings.api_key} if settings.api_key else {}


def data_url(image: Image) -> str:
    return f"data:{image.type};base64,{b64encode(image.content).decode()}"


class OpenAiModel(ServedModel):
    answers_with = "a chat completion"

    def __init__(self, settings: ModelSettings, clock: Clock, login: Login | None = None) -> None:
        super().__init__(settings, clock, address(settings, "chat/completions"), key_header(settings), login)

    def _body(self, request: Request, fitted: Fitted) -> Data:
        settings = self._settings
        messages = [exact_json.loads(one["turn"].content) if "turn" in one else one for one in request.messages]
        if request.images:
            parts = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in request.images]
            text = {"type": "text", "text": messages[request.case_at]["content"]}
            messages[request.case_at] = {"role": "user", "content": [*parts, text]}
        body: Data = {"model": settings.model, settings.max_tokens_key: request.output_tokens, "messages": messages}
        if settings.effort:
            body["reasoning_effort"] = settings.effort
        if self._is_scored(request):
            body |= {"logprobs": True, "top_logprobs": probability.ALTERNATIVES}
        if fitted.schema is not None:
            shape = {"name": "event", "strict": fitted.strict, "schema": fitted.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.tools:
            functions = [{**tool, "parameters": parameters(tool)} for tool in request.tools]
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return body

    def _reply(self, answer: Json, request: Request) -> Reply:
        choice, usage = answer["choices"][0], reported_usage(answer.get("usage"), "prompt_tokens", "completion_tokens")
        finish = choice.get("finish_reason")
        if finish == "model_length":
            raise no_room(usage)
        if finish not in (*_COMPLETE, "length", "content_filter"):
            raise unknown_end(finish, usage)
        message = (choice.get("message") or {}) if finish == "content_filter" else choice["message"]
        if message.get("refusal") or finish == "content_filter":
            return Reply(text=str(message.get("refusal") or ""), usage=usage, end="refused")
        content = message.get("content") or ""
        calls = message.get("tool_calls") or []
        functions = [call["function"] for call in calls] or [message.get("function_call")]
        whole = {"role": "assistant", "content": "", **{key: part for key, part in message.items() if part is not None}}
        thinking = token_count(answer.get("usage"), "completion_tokens_details", "reasoning_tokens")
        tokens = (choice.get("logprobs") or {}).get("content") if self._is_scored(request) else None
        checks = [part.get("content_filter_results") for part in (choice, *(answer.get("prompt_filter_results") or []))]
        unfiltered = any(isinstance(check, dict) and check.get("error") for check in checks)
        return Reply(
            text=content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            calls=[_call(function) for function in functions if function],
            usage=usage,
            end="truncated" if finish == "length" else "complete",
            remarks=["The provider's content filter was out of order for this call."] if unfiltered else [],
            probability=probability.of_choices(tokens, request.unnarrowed or request.schema),
            thought=bool(thinking or message.get("reasoning") or message.get("reasoning_content")),
            turn=turn_of(whole, [call.get("id") for call in calls]),
        )


def _call(function: Json) -> tuple[str, str]:
    arguments = function.get("arguments") or "{}"
    return str(function["name"]), arguments if isinstance(arguments, str) else json.dumps(arguments)
