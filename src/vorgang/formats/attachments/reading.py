"""The text of an attached file, and a picture of it.

A child process reads it, since only killing one can stop a parser that a file has led astray.
"""

import asyncio
import json
import os
import re
import signal
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.formats.attachments import ocr, texts
from vorgang.formats.attachments.child import UNREAD, reader_of
from vorgang.formats.child_process import MAX_MEMORY, MAX_SECONDS, command, environment
from vorgang.formats.excerpts import beginning
from vorgang.formats.files import edges_of, type_of

MAX_TEXT = 200_000  # characters. Every run on the case loads them
MAX_EVENT_TEXT = 1_000_000  # characters from all files of one event
MAX_EVENT_SECONDS = 120
_LEGIBLE = 500  # pixels along its longer side, below which a picture shows no paper
_MOST_GAPS = 20
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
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
    gaps: list[str] = field(default_factory=list)
    by_ocr: list[list[int]] = field(default_factory=list)  # spans in the whole text
    length: int = 0
    full: bool = False

    def take(self, message: Data) -> None:
        if "text" not in message:
            self.facts |= message
            self.gaps += filter(None, (message.get("gap"), message.get("conflict")))
            return
        text = _UNPRINTABLE.sub("", "\n".join(message["text"].splitlines()))
        room = max(0, self.most - self.length)
        self.full = len(message["text"]) > room or not message.get("whole", True)
        self.texts.append(kept := beginning(text, room))
        if message.get("ocr"):
            self.by_ocr.append([self.length, self.length + len(kept)])
        if text:
            self.length += len(text) + 1  # with the line end that joins the pages
        if message.get("flaw"):
            self.flaws.setdefault(message["flaw"], []).append(len(self.texts))

    def _why_incomplete(self, timed_out: bool) -> str | None:
        facts, read = self.facts, len(self.texts)
        if self.full and read <= facts.get("pages", 0):
            return f"The text is too long, and was kept only up to a part of page {read} of {facts['pages']}."
        if self.full:
            return "The text is too long, and only its beginning was kept."
        if facts.get("done"):
            return None
        where = f" at page {read + 1} of {facts['pages']}" if "pages" in facts else ""
        if timed_out:
            return f"Reading stopped{where}: it took too long."
        if facts.get("started"):
            return f"Reading stopped{where}: the file is damaged, or needs too much time or memory."
        return "The program that reads files could not be started."

    def result(self, timed_out: bool) -> Data:
        text = "\n".join(filter(None, self.texts))
        gaps = [_FLAWS[flaw].format(_pages(numbers)) for flaw, numbers in self.flaws.items()]
        gaps += filter(None, [self._why_incomplete(timed_out)])
        gaps += list(dict.fromkeys(self.gaps))[:_MOST_GAPS]
        if self.by_ocr and ocr.UNSURE in text:
            gaps.append(f"Where it says {ocr.UNSURE}, a number could not be read with certainty.")
        more = {"ocr": self.by_ocr, "invoice": self.facts.get("invoice"), "conflict": self.facts.get("conflict")}
        return {"text": text, "pages": self.facts.get("pages"), "gaps": gaps} | {k: v for k, v in more.items() if v}


def _slot() -> asyncio.Semaphore:
    return _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE))


async def _start(job: str, most: int) -> Process:
    return await asyncio.create_subprocess_exec(
        *command(job, most, MAX_SECONDS, MAX_MEMORY),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=environment(),
        start_new_session=True,  # or Ctrl-C would kill it, and a sound file would be stored as a damaged one
        limit=100 * MAX_TEXT,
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
                # With its OCR. Process.kill() would reap it behind the event loop's back.
                child.kill() if sys.platform == "win32" else os.killpg(child.pid, signal.SIGKILL)
        await child.stdout.read()
        await child.wait()


async def read(content: bytes, most: int = MAX_TEXT) -> Data:
    """A file's `text`, `pages`, and in `gaps` a sentence for each thing that the text lacks. No file makes it raise.

    Where they apply, it also has the spans that were read by `ocr`, an e-`invoice`, and the `conflict` with its page.
    """
    reading, media_type = _Reading(most), type_of(content)
    is_plain = media_type == "text/plain" and b"<" not in content[:100]
    if is_plain or not reader_of(media_type):  # no parser is needed, and so no process
        reading.take({"text": texts.decoded(content)[: most + 1]} if is_plain else {"gap": UNREAD})
        reading.take({"done": True})
        return reading.result(timed_out=False)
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


def _is_tiny(picture: bytes) -> bool:
    edges = edges_of(picture)
    return max(edges) < _LEGIBLE if edges else len(picture) < 5000


async def texts_of(files: Mapping[str, bytes]) -> Notes:
    """Reads these files, and returns their text as the event's notes, so that none is read twice.

    Each file gets an entry, except a picture that shows no paper.
    """
    found: Data = {}
    room, deadline = MAX_EVENT_TEXT, time.monotonic() + MAX_EVENT_SECONDS
    is_picture = {digest: type_of(content).startswith("image/") for digest, content in files.items()}
    # Pictures last, and small files first: where not all can be read, few are lost.
    for digest in sorted(files, key=lambda digest: (is_picture[digest], len(files[digest]))):
        if is_picture[digest] and _is_tiny(files[digest]):
            continue
        if time.monotonic() < deadline:
            note = await read(files[digest], min(room, MAX_TEXT))
        else:
            note = {"text": "", "pages": None, "gaps": ["The other files that came with it took all the time."]}
        if note["text"] or note["gaps"] or not is_picture[digest]:
            found[digest], room = note, room - len(note["text"])
    return {"texts": found} if found else {}


async def first_page(content: bytes, pixels: int = 1200) -> bytes | None:
    """Returns a picture or a PDF's first page as a PNG of at most this many pixels a side, or None if it fails."""
    async with _slot():
        child = await _start("picture", pixels)  # it ends itself at its limit on time
        try:
            picture, _ = await child.communicate(content)
        finally:
            if child.returncode is None:  # the reader has left
                child.kill()
    return picture if child.returncode == 0 else None
