"""Runs safetensors of any family in mistral.rs, inside the embedded model's process.

On a CPU, the runtime keeps every sequence that it has finished, at some hundred megabytes each, and evicts none.
Only an agent's opening is worth that. So its first call is left to finish, and later ones are dropped as soon as
their JSON is whole.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mistralrs import ChatCompletionRequest, Runner, Which

MAX_KEPT = 16  # sequences. With fewer than a process has agents, the model keeps starting afresh
_FILLER = r"/(\n-){2000}/"  # keeps a sequence unfinished until its reader has left
_RUNNER: dict[str, Any] = {"token_source": "none", "max_seqs": 1, "prefix_cache_n": 32}


@dataclass(frozen=True)
class _Opening:
    """The size of an agent's first call. A dropped sequence reports no usage, so later calls are counted from it."""

    messages: int
    markup: int  # the tokens that the chat template has added to them

    def markup_of(self, messages: int) -> int:
        return self.markup * messages // self.messages


def quantise(weights: Path, target: Path) -> Any:
    """Writes the weights at 4 bits into the folder `target`, and returns the runner that now holds them."""
    which = Which.Plain(model_id=str(weights), write_uqff=str(target / "model.uqff"))
    return Runner(which, in_situ_quant="Q4K", **_RUNNER)  # type: ignore[arg-type]


def load(folder: Path) -> Any:
    """Returns a runner with what `quantise` has written."""
    shards = sorted(path.name for path in folder.glob("*.uqff"))
    return Runner(Which.Plain(model_id=str(folder), from_uqff=shards), **_RUNNER)  # type: ignore[arg-type]


class MistralRuntime:
    """Asks the runtime, and counts the sequences that it keeps."""

    def __init__(self, runner: Any, folder: Path) -> None:
        added = json.loads((folder / "tokenizer.json").read_bytes()).get("added_tokens", [])
        control_tokens = [token["content"] for token in added if token["special"]]
        self._runner = runner
        self._control = re.compile("|".join(map(re.escape, control_tokens)) or "(?!)")
        self._openings: dict[str, _Opening] = {}
        self._kept = 0

    @property
    def full(self) -> bool:
        """Whether the runtime has kept too much. Only a new process gives the memory back."""
        return self._kept > MAX_KEPT

    def _tokens(self, text: str) -> int:
        return len(self._runner.tokenize_text(text, False, None))

    def _inert(self, text: str) -> str:
        # A control token in a customer's text would start a new turn. As a JSON escape it reads the same, and is text.
        return self._control.sub(lambda token: f"\\u{ord(token[0][0]):04x}{token[0][1:]}", text)

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        messages = [{**message, "content": self._inert(message["content"])} for message in question["messages"]]
        sizes = [self._tokens(message["content"]) for message in messages]
        length = sum(sizes) + 8 * len(messages)
        limit = question["output_tokens"]
        if (context := self._runner.max_sequence_length()) and length + limit > context:
            cause = f"The prompt has {length} tokens and the answer may take {limit}"
            return {"outcome": "too_long", "error": f"{cause}; the model's context is {context}."}
        request = {
            "model": "default",
            "messages": messages,
            "max_tokens": limit,
            "temperature": float(question["temperature"]),
            "enable_thinking": False,
        }
        shared = question["opening"]
        key = json.dumps(messages[:shared])
        if (opening := self._openings.get(key)) is None:
            answer = self._finished(request, question["schema"])
            self._openings[key] = _Opening(len(messages), answer["usage"][0] - sum(sizes))
            return answer
        text, finish = self._dropped(request, question["schema"])
        cached = sum(sizes[:shared]) + opening.markup_of(shared)
        usage = [sum(sizes) + opening.markup_of(len(messages)), self._tokens(text), cached]
        return {"text": text, "finish": finish, "usage": usage}

    def _finished(self, request: dict[str, Any], schema: str) -> dict[str, Any]:
        self._kept += 1
        response = self._runner.send_chat_completion_request(
            ChatCompletionRequest(**request, grammar=schema, grammar_type="json_schema")
        )
        choice, usage = response.choices[0], response.usage
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0)
        counts = [usage.prompt_tokens, usage.completion_tokens, cached]
        return {"text": choice.message.content or "", "finish": choice.finish_reason, "usage": counts}

    def _dropped(self, request: dict[str, Any], schema: str) -> tuple[str, str]:
        """Streams an answer until its JSON is whole, and returns its text and why it ended."""
        grammar = f"start: answer {_FILLER}\nanswer: %json {schema}"
        padded = {**request, "max_tokens": request["max_tokens"] + 8}  # room for the filler
        text = ""
        for chunk in self._runner.send_chat_completion_request(
            ChatCompletionRequest(**padded, grammar=grammar, grammar_type="lark", stream=True)
        ):
            piece, finish = chunk.choices[0].delta.content or "", chunk.choices[0].finish_reason
            text += piece
            if finish:
                self._kept += 1
            if "}" in piece and (whole := _whole(text)):
                return whole, "stop" if self._tokens(whole) <= request["max_tokens"] else "length"
            if finish:
                return text, finish
        raise RuntimeError("its answer broke off")


def _whole(text: str) -> str | None:
    try:
        return text[: json.JSONDecoder().raw_decode(text)[1]]
    except ValueError:
        return None
