"""OpenAI's Responses API, for a model and for an agent that lives in Microsoft Foundry."""

from dataclasses import replace

from vorgang.core import exact_json
from vorgang.core.errors import shorten
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ModelSettings
from vorgang.models import probability
from vorgang.models.http import ServedModel, parameters, reported_usage, token_count, turn_of, unknown_end
from vorgang.models.openai import address, data_url, key_header
from vorgang.models.schema_subset import Fitted, untold_bounds
from vorgang.models.text_tools import tools_as_text
from vorgang.ports import Clock, Login, ModelError, Reply, Request

_INCOMPLETE = {"max_output_tokens": "truncated", "content_filter": "refused"}
_OWN_ITEMS = ("message", "reasoning", "function_call", "mcp_list_tools")


def _items(message: Data) -> list[Data]:
    """Returns a message as items of the input."""
    if "turn" in message:
        return list(exact_json.loads(message["turn"].content))
    if calls := message.get("tool_calls"):
        return [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    return [{"type": "message", "role": message["role"], "content": message["content"]}]


def _input(request: Request) -> list[Data]:
    items = [item for message in request.messages for item in _items(message)]
    if request.images:
        images = [{"type": "input_image", "image_url": data_url(image)} for image in request.images]
        case = items[request.case_at]
        case["content"] = [*images, {"type": "input_text", "text": case["content"]}]
    return items


class ResponsesModel(ServedModel):
    answers_with = "a response"

    def __init__(self, settings: ModelSettings, clock: Clock, login: Login | None = None) -> None:
        super().__init__(settings, clock, self._address_of(settings), key_header(settings), login)

    @staticmethod
    def _address_of(settings: ModelSettings) -> str:
        return address(settings, "responses")

    def _body(self, request: Request, fitted: Fitted) -> Data:
        settings = self._settings
        # Unless told otherwise, the provider would keep the customer's case.
        body: Data = {"model": settings.model, "input": _input(request), "store": False}
        body["max_output_tokens"] = request.output_tokens
        included = []
        if settings.effort:
            body["reasoning"] = {"effort": settings.effort}
        if fitted.schema is not None:
            shape = {"type": "json_schema", "name": "event", "strict": fitted.strict, "schema": fitted.schema}
            body["text"] = {"format": shape}
        if request.tools:
            body["tools"] = [
                {"type": "function", **tool, "parameters": parameters(tool), "strict": False} for tool in request.tools
            ]
            included.append("reasoning.encrypted_content")  # what is not stored can only go back in this form
        if self._is_scored(request):
            body["top_logprobs"] = probability.ALTERNATIVES
            included.append("message.output_text.logprobs")
        return body | ({"include": included} if included else {})

    def _reply(self, answer: Json, request: Request) -> Reply:
        usage = reported_usage(answer.get("usage"), "input_tokens", "output_tokens")
        status, reason = answer["status"], (answer.get("incomplete_details") or {}).get("reason", "")
        output = answer.get("output") or []
        if asked := next((item for item in output if item["type"] == "mcp_approval_request"), None):
            tool = shorten(f"{asked.get('server_label')}.{asked.get('name')}", 100)
            cause = (
                f'The agent asks for approval to call "{tool}" itself, and was given none: no guarantee would hold '
                "for that call. Writes belong in an effect, and reads under an agent's tools."
            )
            raise ModelError(ModelOutcome.REJECTED, cause, usage=usage)
        if status != "completed" and not (status == "incomplete" and reason in _INCOMPLETE):
            raise unknown_end([part for part in (status, reason, answer.get("error")) if part], usage)
        # Earlier messages are remarks on the way, such as before a search.
        parts: list[Data] = next((item["content"] for item in reversed(output) if item["type"] == "message"), [])
        if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
            return Reply(text=" ".join(refusals), usage=usage, end="refused")
        texts = [part for part in parts if part["type"] == "output_text"]
        tokens = [token for part in texts for token in part.get("logprobs") or ()] if self._is_scored(request) else None
        calls = [item for item in output if item["type"] == "function_call"]
        others = sorted({shorten(str(item["type"]), 40) for item in output} - {*_OWN_ITEMS})
        return Reply(
            text="".join(part["text"] for part in texts),
            calls=[(str(call["name"]), str(call["arguments"])) for call in calls],
            usage=usage,
            end="complete" if status == "completed" else _INCOMPLETE[reason],
            remarks=[f"The provider has used tools of its own: {', '.join(others[:10])}."] if others else [],
            probability=probability.of_choices(tokens, request.unnarrowed or request.schema),
            thought=bool(token_count(answer.get("usage"), "output_tokens_details", "reasoning_tokens")),
            turn=turn_of(output, [call.get("call_id") for call in calls]),
        )


class FoundryAgent(ResponsesModel):
    """Its definition in Foundry fixes its model, tools and output format.

    So our schema and tools stand in the prompt.
    """

    @staticmethod
    def _address_of(settings: ModelSettings) -> str:
        return f"{settings.base_url}/openai/v1/responses"

    def _fitted(self, request: Request) -> tuple[Request, Fitted]:
        (first, *rest), _ = tools_as_text(request)
        first["content"] += untold_bounds(request.unnarrowed or request.schema, self._provider.subset, first["content"])
        return replace(request, messages=[first, *rest], tools=()), Fitted(None)

    def _body(self, request: Request, fitted: Fitted) -> Data:
        agent = {"type": "agent_reference", "name": self._settings.model}
        return {
            "agent_reference": agent,
            "input": _input(request),
            "store": False,
            "max_output_tokens": request.output_tokens,
        }
