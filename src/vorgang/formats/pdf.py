"""The text of a PDF, and a picture of its first page.

A child process reads it, since only killing one can stop a parser that a file has led astray.
"""

import asyncio
import json
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from vorgang.core.event_types import PDF
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.formats.excerpts import beginning
from vorgang.formats.files import type_of

MAX_TEXT = 200_000  # characters. Every run on the case loads them
MAX_SECONDS = 30
MAX_MEMORY = 1_000_000_000
MAX_EVENT_TEXT = 1_000_000  # characters from all PDFs of one event
MAX_EVENT_SECONDS = 120
_AT_ONCE = 2  # or a burst of submits would take MAX_MEMORY each
_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()
_FLAWS = {
    "blank": "No text on {}: it may be a scan.",
    "pictured": "A picture and hardly any text on {}: it may be a scan.",
    "garbled": "The text on {} may be garbled: its font does not name its letters.",
    "broken": "The PDF is damaged on {}.",
}


def _pages(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    noun = "pages" if len(numbers) > 1 else "page"
    return f"{noun} {', '.join(map(str, numbers[:10]))}{more}"


@dataclass
class _Reading:
    """What the child has said so far. It stands even if the child then dies."""

    most: int
    facts: Data = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    flaws: dict[str, list[int]] = field(default_factory=dict)
    length: int = 0
    full: bool = False

    def take(self, message: Data) -> None:
        if "text" not in message:
            self.facts |= message
            return
        text = message["text"]
        room = max(0, self.most - self.length)
        self.full = len(text) > room or not message["whole"]
        self.texts.append(beginning(text, room))
        if text:
            self.length += len(text) + 1  # with the line end that joins the pages
        if message["flaw"]:
            self.flaws.setdefault(message["flaw"], []).append(len(self.texts))

    def _why_incomplete(self, timed_out: bool) -> str | None:
        facts, read = self.facts, len(self.texts)
        if self.full:
            return f"The text is too long, and was kept only up to a part of page {read} of {facts['pages']}."
        if facts.get("done"):
            cause = "The PDF is protected by a password." if facts.get("encrypted") else "The PDF is damaged."
            return None if facts.get("pages") else cause
        where = f" at page {read + 1} of {facts['pages']}" if "pages" in facts else ""
        if timed_out:
            return f"Reading stopped{where}: it took too long."
        if facts.get("started"):
            return f"Reading stopped{where}: the PDF is damaged, or needs too much time or memory."
        return "The program that reads PDFs could not be started."

    def result(self, timed_out: bool) -> Data:
        gaps = [_FLAWS[flaw].format(_pages(numbers)) for flaw, numbers in self.flaws.items()]
        gaps += filter(None, [self._why_incomplete(timed_out)])
        if self.facts.get("dynamic"):
            gaps.append("It is an XFA form, whose entries are not read.")
        if self.facts.get("embedded"):
            gaps.append("The files that are embedded in it are not read.")
        return {"text": "\n".join(filter(None, self.texts)), "pages": self.facts.get("pages"), "gaps": gaps}


def _slot() -> asyncio.Semaphore:
    return _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE))


async def _start(job: str, most: int) -> Process:
    # It reads a stranger's file, so it gets none of the environment's secrets.
    needed = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "DYLD_", "HOME"))}
    program = (sys.executable, "-P", str(Path(__file__).with_name("pdf_child.py")))
    return await asyncio.create_subprocess_exec(
        *(*program, job, str(most), str(MAX_SECONDS), str(MAX_MEMORY)),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=needed,
        start_new_session=True,  # or Ctrl-C would kill it, and a sound file would be stored as a damaged one
        limit=16 * MAX_TEXT,
    )


async def _listen(child: Process, content: bytes, reading: _Reading) -> None:
    assert child.stdin and child.stdout
    try:
        child.stdin.write(content)
        child.stdin.close()
        while not (reading.full or reading.facts.get("done")) and (line := await child.stdout.readline()):
            reading.take(json.loads(line))
    finally:
        if not child.stdout.at_eof():
            with suppress(ProcessLookupError):
                os.kill(child.pid, 9)  # Process.kill() would reap it behind the event loop's back
        await child.stdout.read()
        await child.wait()


async def read(content: bytes, most: int = MAX_TEXT) -> Data:
    """A PDF's `text`, `pages`, and in `gaps` a sentence for each thing that the text lacks. No file makes it raise."""
    reading = _Reading(most)
    timed_out = False
    async with _slot():
        try:
            child = await _start("text", most)
            async with asyncio.timeout(MAX_SECONDS):
                await _listen(child, content, reading)
        except TimeoutError:
            timed_out = True
        except (OSError, ValueError):  # no process is to be had, or it died in the middle of a line
            pass
    return reading.result(timed_out)


async def texts_of(files: Mapping[str, bytes]) -> Notes:
    """Reads the PDFs among these files, and returns their text as the event's notes, so that none is read twice."""
    texts: Data = {}
    room, deadline = MAX_EVENT_TEXT, time.monotonic() + MAX_EVENT_SECONDS
    # Small files first: where not all can be read, few are lost.
    for digest in sorted(files, key=lambda digest: len(files[digest])):
        if type_of(files[digest]) != PDF:
            continue
        if time.monotonic() < deadline:
            texts[digest] = await read(files[digest], min(room, MAX_TEXT))
            room -= len(texts[digest]["text"])
        else:
            texts[digest] = {"text": "", "pages": None, "gaps": ["The other PDFs that came with it took all the time."]}
    return {"texts": texts} if texts else {}


async def first_page(content: bytes, pixels: int = 1200) -> bytes | None:
    """Returns the first page as a PNG whose longer side has this many pixels, or None if it cannot be drawn."""
    async with _slot():
        child = await _start("picture", pixels)  # it ends itself at its limit on time
        try:
            picture, _ = await child.communicate(content)
        finally:
            if child.returncode is None:  # the reader has left
                child.kill()
    return picture if child.returncode == 0 else None
