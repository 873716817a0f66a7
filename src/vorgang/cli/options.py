"""What several commands share: options, opening the process, and stopping."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Option

import vorgang
from vorgang.cli import output
from vorgang.core import exact_json
from vorgang.core.errors import Problem, VorgangError

if TYPE_CHECKING:
    from vorgang.core.settings import Settings

MAX_JSON = 50_000_000  # with indentation and escapes, a file is far larger than its data
_JSON_SLIPS = {
    r"\A\s*\Z": "It is empty.",
    "```": "Remove the lines with ```.",
    r"(?<!:)//|/\*|#": "JSON has no comments.",
    r",\s*[\]}]": "Remove the comma after the last entry.",
    "['“”„]": 'Keys and texts need straight double quotes: "...".',
    "\xa0": "Replace its no-break spaces with ordinary ones.",
}
T = TypeVar("T")
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a table that opens in Excel.")]
LogFormat = Annotated[str, Option("--log", metavar="text|json", help="json: a line for each run, with no event data.")]


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("Choose either --csv or --json.", param_hint="--csv")


def observe(log: str) -> None:
    """Sets up a worker's log, and its spans if the environment asks for them."""
    from vorgang.app import span_export
    from vorgang.cli import json_log

    if log not in ("text", "json"):
        raise typer.BadParameter("It must be text or json.", param_hint="--log")
    if log == "json":
        json_log.switch_on()
    span_export.switch_on()


def on(context: typer.Context, work: Callable[["vorgang.Vorgang"], Awaitable[T]]) -> T:
    """Opens the process folder of the command line, and returns what `work` makes of it."""

    async def opened() -> T:
        async with vorgang.Vorgang(context.obj) as process:
            return await work(process)

    return asyncio.run(opened())


async def events_of(process: "vorgang.Vorgang", case: str | None) -> AsyncIterator["vorgang.Event"]:
    last = None
    while page := await process.log(case, after=last, limit=1000):
        for last in page:
            yield last


def settings_of(context: typer.Context) -> "Settings":
    from vorgang.process.folder import Folder

    return Folder(context.obj).settings(reading_only=True)


def _json_hint(text: str, error: str) -> str:
    if not error.startswith(("Expecting", "Illegal", "more text")):
        return ""
    outside = re.sub(r'"(?:[^"\\]|\\.)*+"', '""', text)
    return next((f" {hint}" for slip, hint in _JSON_SLIPS.items() if re.search(slip, outside)), "")


def json_option(given: str | None, option: str) -> Any:
    """Returns the value of an option that takes JSON, @FILE, or @- for standard input."""
    if given is None:
        return None
    from vorgang.formats.text import decode

    place = given[1:] if given.startswith("@") else option
    try:
        if given.startswith("@"):
            with nullcontext(sys.stdin.buffer) if given == "@-" else Path(place).open("rb") as file:
                if len(raw := file.read(MAX_JSON + 1)) > MAX_JSON:
                    raise VorgangError(Problem(f"The file is larger than {MAX_JSON // 10**6} MB.", place))
            given = decode(raw, place)
        return exact_json.parse(given)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", place)) from None
    except exact_json.JsonError as error:
        raise VorgangError(
            Problem(f"This JSON cannot be used: {error}.{_json_hint(given, str(error))}", place)
        ) from None


def stop_on_signals() -> asyncio.Event:
    """Returns an event that the first Ctrl-C or SIGTERM sets. The second ends the program at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def handle(*_: object) -> None:
        if stop.is_set():
            os._exit(130)
        loop.call_soon_threadsafe(stop.set)
        os.write(2, output.notice("Stopping: calls to the outside are finished first. Ctrl-C again stops at once."))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
