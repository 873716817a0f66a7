"""Runs a GGUF file in llama.cpp's server, inside the embedded model's process."""

import secrets
from pathlib import Path
from typing import Any

import httpx2
import xllamacpp

from vorgang.models.probability import ALTERNATIVES

CONTEXT = 8192  # tokens, unless the settings say otherwise. Each takes 72 kB with the default model
KEPT_MB = 1024  # for agents' openings. With too little, each call reads its prose and examples again


def _serve(file: Path, context: int, key: str) -> xllamacpp.Server:
    """Starts the server on a free port of loopback.

    It uses a GPU if its build has one, and runs until it is dropped.
    """
    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.n_ctx = context
    params.cache_ram_mib = KEPT_MB
    params.slot_prompt_similarity = 0  # or the one slot counts as a match for every agent, and forgets the others
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mapped, the weights are in memory twice
    params.hostnames, params.api_keys = ["127.0.0.1"], [key]
    params.ui = params.endpoint_slots = False
    params.enable_reasoning = 0
    params.verbosity = 1
    return xllamacpp.Server(params)


class LlamaRuntime:
    """Answers questions, one at a time."""

    full = False  # it drops old openings by itself

    def __init__(self, file: Path, context: int | None) -> None:
        key = secrets.token_hex()  # other users of this machine can reach loopback too
        self._server = _serve(file, context or CONTEXT, key)
        self._client = httpx2.Client(
            base_url=self._server.listening_address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
        )
        self._context = self._client.get("/props").json()["default_generation_settings"]["n_ctx"]

    def _post(self, path: str, **body: object) -> Any:
        response = self._client.post(path, json=body)
        if not response.is_success:
            raise RuntimeError(response.text)
        return response.json()

    def _pieces(self, text: str, *, controls: bool) -> list[Any]:
        tokens = self._post("/tokenize", content=text, parse_special=controls, with_pieces=True)["tokens"]
        return [token["piece"] for token in tokens]

    def _inert(self, text: str) -> str:
        # A control token in a customer's text would start a new turn. As a JSON escape it reads the same, and is text.
        plain = self._pieces(text, controls=False)
        for piece in {piece for piece in self._pieces(text, controls=True) if isinstance(piece, str)} - {
            *map(str, plain)
        }:
            if self._pieces(piece, controls=True) != self._pieces(piece, controls=False):
                text = text.replace(piece, f"\\u{ord(piece[0]):04x}{piece[1:]}")
        return text

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        messages = [{**message, "content": self._inert(message["content"])} for message in question["messages"]]
        options = {"chat_template_kwargs": {"enable_thinking": False}}
        prompt = self._post("/apply-template", messages=messages, **options)["prompt"]
        tokens = self._post("/tokenize", content=prompt, add_special=True)["tokens"]
        if len(tokens) + (limit := question["output_tokens"]) > self._context:
            cause = f"The prompt has {len(tokens)} tokens and the answer may take {limit}"
            return {"outcome": "too_long", "error": f"{cause}; the model's context is {self._context}."}
        completion = self._post(
            "/completion",
            prompt=tokens,
            n_predict=limit,
            temperature=float(question["temperature"]),
            grammar=f"%llguidance {{}}\nstart: %json {question['schema']}",
            n_probs=ALTERNATIVES if question["scored"] else 0,
        )
        return {
            "text": completion["content"],
            "finish": "length" if completion["stop_type"] == "limit" else "stop",
            "usage": [len(tokens), completion["tokens_predicted"], completion["timings"]["cache_n"]],
            "tokens": completion.get("completion_probabilities"),
        }
