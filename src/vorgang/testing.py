"""Stand-ins for tests. A scripted model says nothing about how well a real one would do."""

import inspect
from collections.abc import Mapping
from typing import Any

from vorgang.core import exact_json
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.ports import ManualClock, ModelError, Reply, Request

__all__ = ["ManualClock", "ScriptedModel"]


class ScriptedModel:
    """Answers from a script: for each step's name, one answer, or a list whose last entry repeats.

    An answer is a dictionary, raw text, or a function (plain or async) of the request that returns one of those.
    `requests` keeps what was asked; each has `step`, `messages` and `schema`.
    """

    def __init__(self, script: Mapping[str, Any]) -> None:
        self._script = {step: list(a) if isinstance(a, list) else [a] for step, a in script.items()}
        self.requests: list[Request] = []

    async def ask(self, request: Request) -> Reply:
        self.requests.append(request)
        if not (answers := self._script.get(request.step)):
            raise ModelError(ModelOutcome.REJECTED, f'The script has no answer for "{request.step}".')
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(request) if callable(answer) else answer
        answer = await answer if inspect.isawaitable(answer) else answer
        text = answer if isinstance(answer, str) else exact_json.dumps(answer)
        return Reply(text=text, usage=Usage(sum(len(m["content"]) for m in request.messages) // 4, len(text) // 4))

    async def prepare(self) -> None:
        pass

    async def close(self) -> None:
        pass
