"""The embedded model. It runs in a child process, since only killing one can stop it."""

import asyncio
import json
import logging
import os
import subprocess
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Any

from vorgang.core import exact_json
from vorgang.core.errors import shorten
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ModelSettings
from vorgang.models import probability, schema_subset
from vorgang.models.text_tools import tools_as_text
from vorgang.ports import ModelError, Reply, Request

log = logging.getLogger("vorgang")
# Left to itself, a small model pads its JSON with white space until the token limit.
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def source_of(settings: ModelSettings, folder: Path) -> str:
    """Returns the absolute path of the model's file or folder, or else its name on the hub."""
    own = folder / Path(settings.model).expanduser()
    return str(own.resolve()) if own.exists() else settings.model


def _handed_down(file: int) -> tuple[int, dict[str, Any]]:
    """Returns the number by which a child knows this open file, and the options of the call that starts it."""
    if sys.platform == "win32":
        import msvcrt

        handle = msvcrt.get_osfhandle(file)
        os.set_handle_inheritable(handle, True)
        start = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        return handle, {"startupinfo": start, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return file, {"pass_fds": [file]}


class LocalModel:
    """Starts the child process when it is needed, and asks it one question at a time."""

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        self._settings = settings
        self._source = source_of(settings, folder)
        self._loaded = settings.model  # another, if the default could not be had
        self._child: Process | None = None
        self._turn = asyncio.Lock()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115

    async def prepare(self) -> None:
        async with self._turn:
            if self._child and self._child.returncode is None:
                return
            output, inherited = _handed_down(self._output.fileno())
            source, context = self._source if self._settings.is_named else "", self._settings.context or 0
            command = (sys.executable, "-P", "-m", "vorgang.models.embedded_child", source, str(context), str(output))
            # In a session of its own, so that Ctrl-C reaches the worker alone, which then stops in order.
            self._child = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, start_new_session=True, limit=2**26, **inherited
            )
            try:
                loaded = (await self._listen(ModelOutcome.REJECTED))["ready"]
            except ModelError:
                await self._stop()  # or the next call would take a child that is still ending for a ready one
                raise
            self._loaded = self._settings.model if source else loaded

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
        messages, schema = tools_as_text(request)
        question = {
            "messages": messages,
            "schema": exact_json.dumps({**schema_subset.strict(schema), "x-guidance": _LAYOUT}),
            "opening": request.case_at,
            "output_tokens": request.output_tokens,
            "temperature": self._settings.temperature or 0,
            "scored": request.scored,
        }
        async with self._turn:
            assert self._child and self._child.stdin
            self._child.stdin.write(exact_json.dumps(question).encode() + b"\n")
            answer = await self._listen(ModelOutcome.ERROR)
            if answer["full"]:
                await self._stop()
        end = "truncated" if answer["finish"] == "length" else "complete"
        sure = probability.of_choices(answer.get("tokens"), request.unnarrowed or request.schema)
        return Reply(text=answer["text"], usage=Usage(*answer["usage"]), end=end, model=self._loaded, probability=sure)

    async def _stop(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    async def close(self) -> None:
        await self._stop()
        self._output.close()
