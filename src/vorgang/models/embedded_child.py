"""The child process of the embedded model: one JSON line in, one JSON line out.

On a CPU, the runtime keeps every sequence that it has finished, at some hundred megabytes each, and evicts none.
Only an agent's opening is worth that. So its first call is left to finish, and later ones are dropped as soon as
their JSON is whole.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mistralrs import ChatCompletionRequest

MAX_KEPT = 16  # sequences. With fewer than a process has agents, the model keeps starting afresh
_FILLER = r"/(\n-){2000}/"  # keeps a sequence unfinished until its reader has left
Say = Callable[..., None]
_RUNNER: dict[str, Any] = {"token_source": "none", "max_seqs": 1, "prefix_cache_n": 32}
_WANTED = ["*.json", "*.safetensors", "*.jinja", "*.model"]


@dataclass(frozen=True)
class _Opening:
    """The size of an agent's first call. A dropped sequence reports no usage, so later calls are counted from it."""

    messages: int
    markup: int  # the tokens that the chat template has added to them

    def markup_of(self, messages: int) -> int:
        return self.markup * messages // self.messages


class Answerer:
    """Asks the runtime, and counts the sequences that it keeps."""

    def __init__(self, runner: Any, control_tokens: list[str]) -> None:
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


def _cache(source: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vorgang" / "models"
    weights = sorted(Path(source).glob("*.safetensors")) if Path(source).is_absolute() else []
    facts = [source, version("mistralrs"), *((w.name, w.stat().st_size, w.stat().st_mtime_ns) for w in weights)]
    return root / f"{Path(source).name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"


def _download(source: str, say: Say) -> str:
    if Path(source).is_absolute():
        return source
    # The runtime's own downloader ignores the system's certificates.
    from huggingface_hub import snapshot_download

    say(say=f"Downloading {source}. This happens once.")
    return str(snapshot_download(source, allow_patterns=_WANTED, ignore_patterns=["*/*"]))


def _load(source: str, say: Say, hush: Callable[[], object]) -> tuple[Any, Path]:
    """Returns the runtime with the model in it, and its cache folder. The first time, downloads and quantises it."""
    from filelock import FileLock
    from mistralrs import Runner, Which

    cache = _cache(source)
    cache.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{cache}.lock"):
        if not cache.exists():
            weights = _download(source, say)
            hush()
            say(say="Quantising the model. This happens once, and takes a minute or two.")
            # Renamed only when whole, so that an interrupted start leaves nothing that looks finished.
            unfinished = Path(f"{cache}.part")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            which = Which.Plain(model_id=weights, write_uqff=str(unfinished / "model.uqff"))
            runner = Runner(which, in_situ_quant="Q4K", **_RUNNER)  # type: ignore[arg-type]
            unfinished.rename(cache)
            return runner, cache
    hush()
    say(say=f"Loading {source}.")
    shards = sorted(path.name for path in cache.glob("*.uqff"))
    return Runner(Which.Plain(model_id=str(cache), from_uqff=shards), **_RUNNER), cache  # type: ignore[arg-type]


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)  # a killed worker must not leave gigabytes behind


def main(source: str, output: int) -> None:
    line = os.fdopen(os.dup(1), "w")
    os.dup2(output, 1)  # the runtime prints to standard output
    os.environ.setdefault("RUST_LOG", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()

    def say(**message: object) -> None:
        print(json.dumps(message), file=line, flush=True)

    try:
        runner, cache = _load(source, say, hush=lambda: os.dup2(output, 2))
        added = json.loads((cache / "tokenizer.json").read_bytes()).get("added_tokens", [])
    except Exception as error:
        cause = " ".join(str(error).split())[:400]
        say(outcome="rejected", error=f'The model "{source}" cannot be loaded: {type(error).__name__}: {cause}')
        return

    answerer = Answerer(runner, [token["content"] for token in added if token["special"]])
    say(ready=True)
    for question in sys.stdin.buffer:
        try:
            say(**answerer.answer(json.loads(question)), full=answerer.full)
        except Exception as error:
            say(outcome="rejected", error=f"The embedded model failed: {str(error)[:400]}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
