"""What several commands need."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Option

import vorgang
from vorgang.core import jsontext
from vorgang.core.errors import Problem, VorgangError

if TYPE_CHECKING:
    from vorgang.core.settings import Settings

T = TypeVar("T")
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]


def on(context: typer.Context, work: Callable[["vorgang.Vorgang"], Awaitable[T]]) -> T:
    async def opened() -> T:
        async with vorgang.Vorgang(context.obj) as process:
            return await work(process)

    return asyncio.run(opened())


def settings_of(context: typer.Context) -> "Settings":
    from vorgang.process.folders import Folder

    return Folder(context.obj).settings(reading_only=True)


def json_option(given: str | None, option: str) -> Any:
    if given is None:
        return None
    from vorgang.process.decoding import decode

    place = given[1:] if given.startswith("@") else option
    try:
        if given.startswith("@"):
            given = decode(sys.stdin.buffer.read() if given == "@-" else Path(place).read_bytes(), place)
        return jsontext.parse(given)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", place)) from None
    except jsontext.JsonError as error:
        raise VorgangError(Problem(f"This JSON cannot be used: {error}.", place)) from None


def stop_on_signals() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def handle(*_: object) -> None:
        if stop.is_set():
            os._exit(130)
        loop.call_soon_threadsafe(stop.set)
        os.write(2, b"Stopping: calls to the outside are finished first. Ctrl-C again stops at once.\n")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
