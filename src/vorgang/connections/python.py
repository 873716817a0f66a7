"""A user's own functions as a target."""

import asyncio
import importlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from vorgang.connections.results import receipt_of, result_of, result_of_value, unreadable
from vorgang.core import exact_json
from vorgang.core.errors import Rejected, Throttled, VorgangError, suggest
from vorgang.core.event import holds_file, new_id
from vorgang.core.exact_json import MAX_DEPTH, Json
from vorgang.core.outcomes import CallOutcome
from vorgang.core.settings import PythonConnection
from vorgang.formats.files import MAX_FILE, File
from vorgang.ports import Clock, Delivery, Receipt


def _load(name: str, folder: Path) -> ModuleType:
    """Imports a file in the process's folder, or else an installed module of that name."""
    path = folder / (name if name.endswith(".py") else f"{name}.py")
    try:
        if not name.endswith(".py") and not path.exists():
            return importlib.import_module(name)
        spec = importlib.util.spec_from_file_location(f"vorgang_user_{new_id()}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    except (Exception, SystemExit) as error:
        raise VorgangError(f'The module "{name}" cannot be loaded: {type(error).__name__}: {error}') from None


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Runs `work` in a thread of its own: one that hangs must not use up a pool, nor keep the worker from stopping."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if ordinary else RuntimeError(repr(error)))  # asyncio cannot pass others on

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _with_content(value: Json, files: Mapping[str, bytes]) -> Json:
    """Returns an argument with a `File` for each of the case's files in it."""
    if holds_file(value) and isinstance(value["sha256"], str) and value["sha256"] in files:
        file = File("", files[value["sha256"]])
        file.update(value)
        return file
    if isinstance(value, dict):
        return {key: _with_content(entry, files) for key, entry in value.items()}
    return [_with_content(entry, files) for entry in value] if isinstance(value, list) else value


def _without_content(value: Any, files: dict[str, bytes], depth: int = 0) -> Any:
    """Returns what a function has returned as plain data, and puts the content of each `File` into `files`."""
    if isinstance(value, File):
        files[value["sha256"]] = value.content
        return dict(value)
    if depth <= MAX_DEPTH and isinstance(value, Mapping):
        return {key: _without_content(entry, files, depth + 1) for key, entry in value.items()}
    if depth <= MAX_DEPTH and isinstance(value, list | tuple):
        return [_without_content(entry, files, depth + 1) for entry in value]
    return value


def _receipt_for(value: Any) -> Receipt:
    """Returns the receipt of a function that has returned. So it has acted, whether or not its value can be read."""
    files: dict[str, bytes] = {}
    plain = _without_content(value, files)
    if not all(0 < len(content) <= MAX_FILE for content in files.values()):
        return receipt_of(
            CallOutcome.ACCEPTED, "", unreadable(200, f"a file is empty, or larger than {MAX_FILE // 10**6} MB")
        )
    result = result_of_value(200, plain if files else value) | ({"file": plain} if isinstance(value, File) else {})
    return replace(receipt_of(CallOutcome.ACCEPTED, "", result), files=files)


class PythonTarget:
    def __init__(self, connection: PythonConnection, folder: Path, clock: Clock) -> None:
        self._connection = connection
        module = _load(connection.module, folder)
        # Only its own: a step file must not reach whatever the module happens to import.
        self._functions = {
            name: value
            for name, value in vars(module).items()
            if callable(value) and not inspect.isclass(value) and getattr(value, "__module__", None) == module.__name__
        }

    async def send(self, delivery: Delivery) -> Receipt:
        name = delivery.request["function"]
        if (function := self._functions.get(name)) is None:
            return Receipt(
                CallOutcome.REJECTED,
                f'{self._connection.module} has no function "{name}".{suggest(name, self._functions)}',
            )
        signature = inspect.signature(function)
        given = {"key": delivery.key, "correlation": delivery.correlation}
        arguments = exact_json.plain(delivery.request["arguments"])  # a copy: a retry must send the same
        arguments = _with_content(arguments, delivery.files) if delivery.files else arguments
        if delivery.keyed and ("key" not in signature.parameters or "key" in arguments):
            return Receipt(
                CallOutcome.REJECTED, f'The call is keyed, so {name}() must leave a parameter "key" to Vorgang.'
            )
        arguments = {word: value for word, value in given.items() if word in signature.parameters} | arguments
        try:
            signature.bind(**arguments)
        except TypeError as error:
            return Receipt(CallOutcome.REJECTED, f"{name}() cannot be called like that: {error}.")
        try:
            async with asyncio.timeout(self._connection.timeout.total_seconds()):
                value = await _in_thread(lambda: function(**arguments))
                value = await value if inspect.isawaitable(value) else value
        except Rejected as refusal:
            return Receipt(
                CallOutcome.REJECTED, f"{name}() refused: {refusal}", result_of(refusal.status, str(refusal))
            )
        except Throttled as pause:
            return Receipt(
                CallOutcome.THROTTLED, f"{name}() asks for a pause: {pause}", result_of(429, str(pause)), pause.wait
            )
        except TimeoutError:
            return Receipt(CallOutcome.AMBIGUOUS, f"{name}() did not return in time.")
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # that one is meant for the worker
                raise
            return Receipt(CallOutcome.AMBIGUOUS, f"{name}() raised {type(error).__name__}: {error}.")
        return _receipt_for(value)

    async def close(self) -> None:
        pass
