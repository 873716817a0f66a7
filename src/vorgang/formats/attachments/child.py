"""The process that reads one file from standard input, within limits on time and memory, and its table of readers.

A reader yields messages, which go out as JSON lines: one with `text` for each page or piece, and others with facts.
"""

import base64
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from vorgang.formats.files import MSG, OFFICE, TNEF, ZIP, type_of

Message = dict[str, Any]
UNREAD = "Files of this type are not read."
# By the beginning of the media type. Each module is loaded only for its own files.
_READERS = {
    "application/pdf": "pdf",
    **dict.fromkeys((ZIP, TNEF), "containers"),
    **dict.fromkeys(OFFICE, "office"),
    **dict.fromkeys(("text/", "message/rfc822", MSG), "texts"),
    **dict.fromkeys(("image/jpeg", "image/png", "image/tiff", "image/webp", "image/bmp"), "pictures"),
    **dict.fromkeys(("image/gif", "image/avif", "image/heic", "image/heif"), "pictures"),
}


class Unreadable(Exception):
    """Why a file gives no text, as a sentence for people."""


def reader_of(media_type: str) -> str | None:
    return next((name for start, name in _READERS.items() if media_type.startswith(start)), None)


def _module(name: str) -> Any:
    return import_module(f"vorgang.formats.attachments.{name}")


def read(content: bytes, most: int) -> Iterator[Message]:
    """Yields what the file's reader finds in it. `most` is how many characters are wanted."""
    try:
        if not (name := reader_of(type_of(content))):
            raise Unreadable(UNREAD)
        yield from _module(name).read(content, most)
    except Unreadable as cause:
        yield {"gap": str(cause)}
    except MemoryError:
        yield {"gap": "It needs too much memory."}
    except Exception:  # a library may raise anything at a damaged file
        yield {"gap": "The file is damaged."}


def _members(content: bytes) -> Iterator[Message]:
    for name, member in _module("containers").members(content):
        yield {"name": name, "content": base64.b64encode(member).decode()}


def _limit(seconds: int, memory: int) -> None:
    """Limits this process, where the system can. The limit on time also ends a reader whose parent has died."""
    if sys.platform == "win32":
        return
    import resource

    for limit, value in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # a stricter one is in force, or the system has no such limit
            resource.setrlimit(limit, (value, value))


def main() -> None:
    job, (most, seconds, memory) = sys.argv[1], map(int, sys.argv[2:])
    _limit(seconds, memory)
    if job == "text":
        print(json.dumps({"started": True}), flush=True)
    content = sys.stdin.buffer.read()
    if job == "picture":
        picture = _module(reader_of(type_of(content)) or "pictures").draw(content, most)
        picture.save(sys.stdout.buffer, "PNG", compress_level=3)
        return
    for message in read(content, most) if job == "text" else _members(content):
        print(json.dumps(message), flush=True)
    print(json.dumps({"done": True}), flush=True)
