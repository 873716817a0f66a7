"""Which files a model can be shown. A file's content says what it is, never its name.

Adds the images of the events that a step reads to its question.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vorgang.core import exact_json
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.engine.run import Run
from vorgang.formats.excerpts import inert
from vorgang.models.providers import ImageLimits, image_limits
from vorgang.ports import Image, Request

_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the JPEG segments that state a size


def _jpeg(content: bytes) -> tuple[int, ...]:
    at = 2
    for _ in range(10_000):
        mark, kind, length = struct.unpack_from(">BBH", content, at)
        if mark != 0xFF:
            break
        if kind in _FRAMES:
            return struct.unpack_from(">HH", content, at + 5)
        at += 1 if kind == 0xFF else 2 + length
    return (0, 0)


def _webp(content: bytes) -> tuple[int, ...]:
    if content[12:16] == b"VP8X":
        return tuple(int.from_bytes(edge, "little") + 1 for edge in struct.unpack_from("3s3s", content, 24))
    if content[12:16] == b"VP8L":
        [bits] = struct.unpack_from("<I", content, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return tuple(edge & 0x3FFF for edge in struct.unpack_from("<HH", content, 26))


def measure(content: bytes) -> tuple[str, tuple[int, ...]] | None:
    """The format and the two edges in pixels, from the header."""
    try:
        if content.startswith(b"\x89PNG\r\n\x1a\n") and content[12:16] == b"IHDR":
            return "png", struct.unpack_from(">II", content, 16)
        if content.startswith(b"\xff\xd8"):
            return "jpeg", _jpeg(content)
        if content.startswith((b"GIF87a", b"GIF89a")):
            return "animated gif" if b"NETSCAPE2.0" in content else "gif", struct.unpack_from("<HH", content, 6)
        return ("webp", _webp(content)) if content[:4] + content[8:12] == b"RIFFWEBP" else None
    except struct.error:
        return None


def admit(name: str, content: bytes, taken: Sequence[Image], limits: ImageLimits) -> Image | str:
    """The image, or why it is left out."""
    kind, edges = measure(content) or ("", (0, 0))
    if kind not in limits.formats or not all(edges):
        return f"it is not a readable image of type {', '.join(limits.formats)}"
    if len(content) > limits.each:
        return f"it has over {limits.each} bytes"
    if max(edges) > limits.edge:
        return f"it has an edge of over {limits.edge} pixels"
    if len(taken) >= limits.count:
        return f"only {limits.count} images fit into one call"
    if len(content) + sum(len(image.content) for image in taken) > limits.total:
        return f"only {limits.total} bytes of images fit into one call"
    return Image(name, f"image/{kind}", content)


async def attach(run: Run, model: str, read: Iterable[Event], request: Request) -> Request:
    settings = run.settings.models.get(model)
    if not settings or not settings.images:
        return request
    leaves = (leaf for event in read for leaf in run.process.type(event.type).leaves(event.data))
    files = {leaf.value["sha256"]: leaf.value["name"] for leaf in leaves if is_file(leaf.schema)}
    if not files:
        return request
    limits = image_limits(settings.provider, settings.model)
    taken: list[Image] = []
    left_out: list[Data] = []
    for digest, name in reversed(files.items()):  # where not all fit, the newest matter most
        content = await run.context.store.file(digest)
        found = "it is not in the store" if content is None else admit(name, content, taken, limits)
        if isinstance(found, Image):
            taken.insert(0, found)
        else:
            left_out.insert(0, {"name": name, "why": found})
    shown = [image.name for image in taken]
    run.note("images", result={"shown": shown, "left_out": left_out})  # a result is cleared of sensitive names
    told = inert(exact_json.dumps({"shown, in this order": shown, "not shown": left_out}, spaced=True))
    *opening, case = request.messages
    said = f"{case['content']}\nThe case's files, which are data too: {told}"
    return replace(request, messages=[*opening, {**case, "content": said}], images=taken)
