"""Chat completions, as OpenAI and the servers that imitate it speak them."""

import json
import re

import httpx2

from vorgang.core import jsontext
from vorgang.core.errors import shorten
from vorgang.core.jsontext import Data, Json
from vorgang.core.ledger import Usage
from vorgang.core.literals import retry_after
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import ModelSettings
from vorgang.models import schema_subset
from vorgang.ports import Clock, ModelError, Reply, Request

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|too many tokens|prompt is too long|maximum model length", re.I
)
_BYTES_A_TOKEN = 2.5  # cautious for German; English takes nearer 4


class OpenAiModel:
    def __init__(self, settings: ModelSettings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        key = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        self._client = httpx2.AsyncClient(
            headers={"Content-Type": "application/json", **key},
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None),
        )

    async def prepare(self) -> None:
        pass

    async def close(self) -> None:
        await self._client.aclose()

    def _body(self, request: Request) -> Data:
        settings, schema = self._settings, schema_subset.strict(request.schema)
        shape = {"name": "event", "strict": schema_subset.closed(schema), "schema": schema}
        return {
            "model": settings.model,
            "messages": request.messages,
            settings.max_tokens_key: request.output_tokens,
            "response_format": {"type": "json_schema", "json_schema": shape},
            **({"tools": [{"type": "function", "function": tool} for tool in request.tools]} if request.tools else {}),
            **({} if settings.temperature is None else {"temperature": settings.temperature}),
        }

    async def ask(self, request: Request) -> Reply:
        size, context = sum(len(m["content"].encode()) for m in request.messages), self._settings.context
        if context and (needed := round(size / _BYTES_A_TOKEN) + request.output_tokens) > context:
            raise ModelError(
                "too_long", f"Case and answer need about {needed} tokens, and the model's context is {context}."
            )
        response, text = await self._post(request)
        if response.status_code != 200:
            return self._refusal(response, text)
        try:
            # The lenient parser: a NaN or a surrogate inside the content is the judge's business.
            answer = json.loads(text)
            choice = answer["choices"][0]
            content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
            content = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            calls = [_call(call["function"]) for call in choice["message"].get("tool_calls") or []]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError("error", f"The server's answer is not a chat completion: {shorten(text)}") from None
        usage = _usage(answer.get("usage"))
        if usage and usage.input_tokens >= 2000 and size / usage.input_tokens > 8:
            cause = f"The server read only {usage.input_tokens} tokens of {size} bytes: it has cut the case"
            raise ModelError("too_long", f'{cause}. Give it a larger context, and set "context".', usage=usage)
        if refusal or choice.get("finish_reason") == "content_filter":
            return Reply(text=str(refusal or ""), usage=usage, end="refused")
        return Reply(
            text=content,
            calls=calls,
            usage=usage,
            end="truncated" if choice.get("finish_reason") == "length" else "complete",
        )

    async def _post(self, request: Request) -> tuple[httpx2.Response, str]:
        address, body = f"{self._settings.base_url}/chat/completions", bytearray()
        cap = 6 * request.answer_bytes + 65536  # escapes, reasoning and the envelope
        try:
            async with self._client.stream("POST", address, content=jsontext.dumps(self._body(request))) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > cap:
                        raise ModelError(
                            "too_large", f"The answer is far longer than answer_bytes, {request.answer_bytes}."
                        )
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise ModelError("unreachable", f"{self._settings.base_url} cannot be reached: {error}") from None
        except httpx2.HTTPError as error:
            raise ModelError("error", f"The connection to the model broke: {type(error).__name__} {error}") from None
        return response, body.decode(errors="replace")

    def _refusal(self, response: httpx2.Response, text: str) -> Reply:
        status, wait = response.status_code, retry_after(response.headers.get("Retry-After"), self._clock.now())
        said = shorten(" ".join(without_secrets(text, [self._settings.api_key or ""]).split()))
        detail = f"The model's server answered {status}: {said}"
        if status == 400 and "content_filter" in text:
            return Reply(text=said, usage=Usage(), end="refused")
        if status == 413 or (status == 400 and _TOO_LONG.search(text)):
            raise ModelError("too_long", f"The case is too long for the model. {detail}")
        if status == 429:
            raise ModelError("throttled", detail, wait=wait)
        raise ModelError("error" if status >= 500 or status in (408, 409) else "rejected", detail, wait=wait)


def _call(function: Json) -> tuple[str, str]:
    arguments = function.get("arguments") or "{}"
    return str(function["name"]), arguments if isinstance(arguments, str) else json.dumps(arguments)


def _usage(reported: Json) -> Usage | None:
    def count(value: Json) -> int | None:
        return value if type(value) is int and 0 <= value < 10**9 else None

    if not isinstance(reported, dict):
        return None
    read, written = count(reported.get("prompt_tokens")), count(reported.get("completion_tokens"))
    if not read or written is None:  # no prompt has zero tokens: the server does not count
        return None
    details = reported.get("prompt_tokens_details")
    cached = count(details.get("cached_tokens")) if isinstance(details, dict) else None
    return Usage(read, written, min(cached or 0, read))
