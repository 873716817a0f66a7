"""The embedded model. It runs in a child process, since only killing one can stop it."""

import asyncio
import json
import logging
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

from vorgang.core import exact_json
from vorgang.core.errors import shorten
from vorgang.core.event_types import record, relocated
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ModelSettings
from vorgang.formats.excerpts import inert
from vorgang.models import schema_subset
from vorgang.ports import ModelError, Reply, Request

log = logging.getLogger("vorgang")
# Left to itself, a small model pads its JSON with white space until the token limit.
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def _tools_as_text(request: Request) -> tuple[list[Data], Data]:
    """The messages and the schema, with tools written into both: not every chat template knows tools."""
    messages = []
    for message in request.messages:
        calls = [call["function"] for call in message.get("tool_calls", [])]
        asked = "\n".join(f'{{"tool": "{call["name"]}", "arguments": {call["arguments"]}}}' for call in calls)
        messages.append({"role": message["role"].replace("tool", "user"), "content": asked or message["content"]})
    if not request.tools:
        return messages, request.schema
    listed = "".join(f"\n- {inert(exact_json.dumps(tool, spaced=True))}" for tool in request.tools)
    messages[0]["content"] += (
        f'\nTo look something up first, answer {{"tool": NAME, "arguments": {{...}}}}. Tools:{listed}'
    )
    options = [
        record(
            {
                "tool": {"enum": [tool["name"]]},
                "arguments": relocated(tool["parameters"], f"/anyOf/{index}/properties/arguments"),
            },
            ["tool", "arguments"],
        )
        for index, tool in enumerate(request.tools, 1)
    ]
    return messages, {"anyOf": [relocated(request.schema, "/anyOf/0"), *options]}


class LocalModel:
    """Starts the child process when it is needed, and asks it one question at a time."""

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        own = folder / Path(settings.model).expanduser()
        self._settings = settings
        self._source = str(own.resolve()) if own.is_dir() else settings.model
        self._child: Process | None = None
        self._turn = asyncio.Lock()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115

    async def prepare(self) -> None:
        async with self._turn:
            if self._child and self._child.returncode is None:
                return
            output = self._output.fileno()
            command = (sys.executable, "-P", "-m", "vorgang.models.embedded_child", self._source, str(output))
            # In a session of its own, so that Ctrl-C reaches the worker alone, which then stops in order.
            self._child = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, pass_fds=[output], start_new_session=True, limit=2**26
            )
            await self._listen(ModelOutcome.REJECTED)

    async def _listen(self, on_death: ModelOutcome) -> Data:
        """Returns the child's next answer. If it dies first, raises a `ModelError` with the outcome `on_death`."""
        assert self._child and self._child.stdout
        try:
            while line := await self._child.stdout.readline():
                message: Data = json.loads(line)
                if "say" in message:
                    log.info("%s", message["say"], extra={"facts": {}})
                elif "error" in message:
                    raise ModelError(message["outcome"], message["error"])
                else:
                    return message
        except asyncio.CancelledError:
            await self._stop()
            raise
        code = await self._child.wait()
        self._output.seek(0)
        last = self._output.read().decode(errors="replace").strip()[-300:]
        hint = "It was killed; the usual cause is too little memory." if code == -9 else shorten(last)
        raise ModelError(on_death, f"The embedded model stopped with status {code}. {hint}")

    async def ask(self, request: Request) -> Reply:
        await self.prepare()
        messages, schema = _tools_as_text(request)
        question = {
            "messages": messages,
            "schema": exact_json.dumps({**schema_subset.strict(schema), "x-guidance": _LAYOUT}),
            "opening": request.case_at,
            "output_tokens": request.output_tokens,
            "temperature": self._settings.temperature or 0,
        }
        async with self._turn:
            assert self._child and self._child.stdin
            self._child.stdin.write(exact_json.dumps(question).encode() + b"\n")
            answer = await self._listen(ModelOutcome.ERROR)
            if answer["full"]:
                await self._stop()
        end = "truncated" if answer["finish"] == "length" else "complete"
        return Reply(text=answer["text"], usage=Usage(*answer["usage"]), end=end)

    async def _stop(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    async def close(self) -> None:
        await self._stop()
        self._output.close()
