"""What all models behind HTTP share: the request's size, the POST, and what its failure means."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import replace

import httpx2

from vorgang.core import exact_json
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.quantities import retry_after
from vorgang.core.redaction import holds_secret, looks_generated, without_secrets
from vorgang.core.settings import ANSWER_TOKENS, ModelSettings
from vorgang.models.probability import ALTERNATIVES
from vorgang.models.providers import PROVIDERS
from vorgang.models.schema_subset import Fitted, fit, untold_bounds
from vorgang.ports import Clock, Login, LoginFailed, ModelError, Reply, Request, Turn

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|too many tokens|prompt is too long|maximum model length", re.I
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|content filtering policy")
# By code, since the text of an ordinary 429 often speaks of quota too.
_USED_UP = re.compile(r"insufficient_quota|billing_hard_limit_reached|billing_not_active|spend_limit_reached")
_TOOLS_WHILE_THINKING = re.compile(r"tools.*reasoning|reasoning.*tools", re.I | re.S)
_BYTES_A_TOKEN = 2.5  # cautious for German; English takes nearer 4
_TOKENS_AN_IMAGE = 1000  # typical; only for the check of the context


def token_count(reported: Json, *keys: str) -> int | None:
    """The number under these nested keys of a usage report, or None if there is no plausible one."""
    for key in keys:
        reported = reported.get(key) if isinstance(reported, dict) else None
    return reported if type(reported) is int and 0 <= reported < 10**9 else None


def parameters(tool: Data) -> Data:
    """A tool's schema without the keywords that providers refuse at its root. Arguments are checked afterwards."""
    return {key: value for key, value in tool["parameters"].items() if key not in ("anyOf", "oneOf", "allOf", "not")}


def reported_usage(reported: Json, input_name: str, output_name: str) -> Usage | None:
    """Reads the usage of OpenAI's two APIs, which differ in their names for input and output."""
    read, written = token_count(reported, input_name), token_count(reported, output_name)
    if not read or written is None:  # no prompt has zero tokens: the server does not count
        return None
    written = max(written, (token_count(reported, "total_tokens") or 0) - read)  # Gemini has its thinking only there
    cached = min(token_count(reported, f"{input_name}_details", "cached_tokens") or 0, read)
    stored = min(token_count(reported, f"{input_name}_details", "cache_write_tokens") or 0, read - cached)
    return Usage(read, written, cached, stored)


def turn_of(content: Json, ids: list[Json]) -> Turn | None:
    """Returns a provider's tool turn, or None if it has no calls that a result could name."""
    usable = ids and all(isinstance(one, str) and one for one in ids) and len(set(ids)) == len(ids)
    return Turn(json.dumps(content), ids) if usable else None


def unknown_end(end: Json, usage: Usage | None) -> ModelError:
    """Returns the error for an answer whose end is not known to be a good one. Nothing of such an answer is used."""
    cause = f"The model's answer has ended with {shorten(json.dumps(end), 200)}, so it does not count."
    return ModelError(ModelOutcome.UNFINISHED, cause, usage=usage)


def no_room(usage: Usage | None) -> ModelError:
    return ModelError(
        ModelOutcome.TOO_LONG, "The case left no room in the model's context for the answer.", usage=usage
    )


def _refuses_the_limit(status: int, text: str, request: Request) -> bool:
    """Whether a default limit of output tokens is too high for the model or the account.

    Such a refusal is not billed.
    """
    if not request.may_shrink or request.output_tokens <= ANSWER_TOKENS:
        return False
    names_it = re.search(rf"\b{request.output_tokens}\b|max_(?:completion_|output_|new_)?tokens", text)
    return bool(status in (400, 422) and names_it) or (status == 429 and "Request too large" in text)


class ServedModel(ABC):
    """A model on a server. A subclass writes its protocol's request and reads its answer."""

    answers_with: str  # what the protocol calls an answer, for an error message

    def __init__(
        self, settings: ModelSettings, clock: Clock, address: str, headers: dict[str, str], login: Login | None
    ) -> None:
        self._settings, self._clock, self._address, self._login = settings, clock, address, login
        self._provider = PROVIDERS[settings.provider]
        bearer = {"Authorization": f"Bearer {settings.bearer_token}"} if settings.bearer_token else {}
        self._client = httpx2.AsyncClient(
            headers={"Content-Type": "application/json", **bearer, **headers},
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None),
        )

    @property
    def _secrets(self) -> list[str]:
        return [*self._settings.secrets, *(self._login.secrets if self._login else ())]

    @abstractmethod
    def _body(self, request: Request, fitted: Fitted) -> Data: ...

    @abstractmethod
    def _reply(self, answer: Json, request: Request) -> Reply: ...

    def _is_scored(self, request: Request) -> bool:
        return request.scored and self._settings.probabilities

    async def prepare(self) -> None:
        return  # the server has loaded the model

    async def close(self) -> None:
        await self._client.aclose()

    def _fitted(self, request: Request) -> tuple[Request, Fitted]:
        """Fits the schema to the provider, and adds to the prompt the bounds that get lost on the way."""
        subset, plain = self._provider.subset, request.unnarrowed or request.schema
        first, *rest = request.messages
        told = {**first, "content": first["content"] + untold_bounds(plain, subset, first["content"])}
        if request.tools and not subset.beside_tools:
            fitted = Fitted(None, loosened="Beside tools, the schema is only checked afterwards.")
        else:
            fitted = fit(request.schema, plain, subset)
        return replace(request, messages=[told, *rest]), fitted

    async def ask(self, request: Request) -> Reply:
        request, fitted = self._fitted(request)
        settings = self._settings
        size = request.size
        text_bytes = size + sum(len(exact_json.dumps(tool).encode()) for tool in request.tools)
        taken = round(text_bytes / _BYTES_A_TOKEN) + _TOKENS_AN_IMAGE * len(request.images)
        if settings.context and request.may_shrink:
            room = max(ANSWER_TOKENS, settings.context - taken)
            request = replace(request, output_tokens=min(request.output_tokens, room))
        if settings.context and (needed := taken + request.output_tokens) > settings.context:
            cause = f"Case and answer need about {needed} tokens, and the model's context is {settings.context}."
            raise ModelError(ModelOutcome.TOO_LONG, cause)
        response, text = await self._post(request, fitted)
        while _refuses_the_limit(response.status_code, text, request):
            request = replace(request, output_tokens=max(ANSWER_TOKENS, request.output_tokens // 4))
            response, text = await self._post(request, fitted)
        if response.status_code != 200:
            return self._refusal(response, text)
        reply = self._read(text, request)
        # A local server's key is often a plain word, which an answer may have for good reason.
        keys = list(filter(looks_generated, self._secrets))
        if holds_secret(reply.text + "".join(map(" ".join, reply.calls)), keys):
            cause = "The answer holds the model's own key, which is neither stored nor passed on."
            raise ModelError(ModelOutcome.REJECTED, cause, usage=reply.usage)
        if (usage := reply.usage) and self._was_cut(size, usage.input_tokens):
            cause = f"The server read only {usage.input_tokens} tokens of {size} bytes: it has cut the case"
            raise ModelError(
                ModelOutcome.TOO_LONG, f'{cause}. Give it a larger context, and set "context".', usage=usage
            )
        return replace(reply, remarks=[fitted.loosened, *reply.remarks]) if fitted.loosened else reply

    def _read(self, text: str, request: Request) -> Reply:
        model = None
        try:
            answer = json.loads(text)  # the lenient parser: a NaN or a surrogate in the content is the judge's business
            if isinstance(name := answer.get("model"), str):
                model = shorten(storable(without_secrets(name, self._secrets)), 200) or None
            return replace(self._reply(answer, request), model=model, output_tokens=request.output_tokens)
        except ModelError as error:
            cause = without_secrets(str(error), self._secrets)
            # The message may quote a shortened part of the answer, in which the rest of a long token is not found.
            if self._login and holds_secret(text, self._login.secrets):
                cause = (
                    f"The model's answer does not count ({error.outcome}). It holds a credential, so it is not quoted."
                )
            error.model, error.args = model, (cause,)
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"The server's answer is not {self.answers_with}: {self._quoted(text)}"
            raise ModelError(ModelOutcome.ERROR, cause) from None

    def _was_cut(self, size: int, read: int) -> bool:
        """Whether the server has counted fewer tokens than the prompt can have."""
        if self._settings.provider != "ollama":
            return read >= 2000 and size / read > 8
        # Ollama drops whole messages, or cuts the prompt to the size of its context, which is a power of two.
        at_the_edge = read >= 2047 and 1 in (read.bit_count(), (read + 1).bit_count())
        return size > 8000 and (size / read > 8 or (at_the_edge and size / _BYTES_A_TOKEN > read))

    async def _post(self, request: Request, fitted: Fitted) -> tuple[httpx2.Response, str]:
        """Posts the request, and once more with a new token if that is refused. A refusal is not billed."""
        if not self._login:
            return await self._post_once(request, fitted, {})
        token = None
        for _ in range(2):
            try:
                token = await self._login.token(refused=token)
            except LoginFailed as error:
                outcome = ModelOutcome.UNREACHABLE if error.passing else ModelOutcome.REJECTED
                raise ModelError(outcome, str(error), wait=error.wait, usage=Usage()) from None
            response, text = await self._post_once(request, fitted, {"Authorization": f"Bearer {token}"})
            if response.status_code != 401:
                break
        return response, text

    async def _post_once(
        self, request: Request, fitted: Fitted, headers: dict[str, str]
    ) -> tuple[httpx2.Response, str]:
        body, answer_bytes, received = self._body(request, fitted), request.answer_bytes, bytearray()
        if self._settings.temperature is not None:
            body["temperature"] = self._settings.temperature
        cap = 6 * answer_bytes + 65536 + 16 * request.output_tokens  # escapes, the envelope and thinking
        if self._is_scored(request):
            cap += 200 * ALTERNATIVES * request.output_tokens
        try:
            async with self._client.stream(
                "POST", self._address, content=exact_json.dumps(body), headers=headers
            ) as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > cap:
                        raise ModelError(
                            ModelOutcome.TOO_LARGE, f"The answer is far longer than answer_bytes, {answer_bytes}."
                        )
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise ModelError(
                ModelOutcome.UNREACHABLE, f"{self._settings.base_url} cannot be reached: {error}"
            ) from None
        except httpx2.HTTPError as error:
            raise ModelError(
                ModelOutcome.ERROR,
                f"The connection to the model broke: {type(error).__name__} {self._quoted(str(error))}",
            ) from None
        try:
            # A refusal is only quoted, so there a bad byte does no harm.
            return response, received.decode(
                response.encoding or "utf-8", "strict" if response.is_success else "replace"
            )
        except UnicodeError as error:
            raise ModelError(ModelOutcome.ERROR, f"The server's answer cannot be read: {error}.") from None

    def _quoted(self, text: str) -> str:
        """A server's text for a message: short, and without the key or images that it may have quoted back."""
        text = re.sub(r"[A-Za-z0-9+/]{80,}=*", "…", without_secrets(text, self._secrets))
        return shorten(" ".join(text.split()))

    def _wait(self, headers: httpx2.Headers) -> float | None:
        if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]+)?", exact := headers.get("retry-after-ms", "")):
            return float(exact) / 1000
        return retry_after(headers.get("Retry-After"), self._clock.now())

    def _refusal(self, response: httpx2.Response, text: str) -> Reply:
        """Raises the error that a status other than 200 means. Only a content filter's refusal is a reply."""
        status, wait, said = response.status_code, self._wait(response.headers), self._quoted(text)
        detail = f"The model's server answered {status}: {said}"
        if status == 400 and _FILTERED.search(text):
            return Reply(text=said, usage=Usage(), end="refused")
        # A call that is larger than a whole minute's allowance would be throttled for ever.
        if (
            status == 413
            or (status == 400 and _TOO_LONG.search(text))
            or (status == 429 and "Request too large" in text)
        ):
            raise ModelError(ModelOutcome.TOO_LONG, f"The case is too long for the model. {detail}")
        if status == 429 and _USED_UP.search(text):
            raise ModelError(
                ModelOutcome.REJECTED, f"The account's quota is used up, and waiting will not help. {detail}"
            )
        if status == 400 and self._settings.api == "chat" and _TOOLS_WHILE_THINKING.search(text):
            detail += ' For tools on a model that thinks, give it "api: responses" or "effort: none".'
        if status in self._provider.busy:
            raise ModelError(ModelOutcome.THROTTLED, detail, wait=wait)
        outcome = ModelOutcome.ERROR if status >= 500 or status in (408, 409) else ModelOutcome.REJECTED
        # A refusal is not billed. Behind a gateway that has stopped waiting, the model may have done the work.
        raise ModelError(outcome, detail, wait=wait, usage=None if status in (504, 524) else Usage())
