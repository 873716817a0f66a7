"""Adds the images of the events that a step reads to its request. Only a file's content says that it is one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vorgang.core import exact_json
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.engine.run import Run
from vorgang.formats.excerpts import inert
from vorgang.formats.files import edges_of
from vorgang.models.providers import PROVIDERS, ImageLimits
from vorgang.ports import Image, Request

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n.{4}IHDR)|(?P<jpeg>\xff\xd8)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)


def measure(content: bytes) -> tuple[str, tuple[int, int]] | None:
    """The format, and the width and height in pixels. None for any other file, and for a broken header."""
    if not (signature := _SIGNATURES.match(content)) or not (edges := edges_of(content)):
        return None
    if signature["gif"] and b"NETSCAPE2.0" in content:
        return "animated gif", edges
    return str(signature.lastgroup), edges


def admit(name: str, content: bytes, taken: Sequence[Image], limits: ImageLimits) -> Image | str:
    """The file as an image that fits into the call beside those already taken, or else why it is left out."""
    image_format, edges = measure(content) or ("", (0, 0))
    if image_format not in limits.formats:
        return f"it is not a readable image of type {', '.join(limits.formats)}"
    if len(content) > limits.each:
        return f"it has over {limits.each} bytes"
    if max(edges) > limits.edge:
        return f"it has an edge of over {limits.edge} pixels"
    if len(taken) >= limits.count:
        return f"only {limits.count} images fit into one call"
    if len(content) + sum(len(image.content) for image in taken) > limits.total:
        return f"only {limits.total} bytes of images fit into one call"
    return Image(name, f"image/{image_format}", content)


async def attach(run: Run, model: str, read: Iterable[Event], request: Request) -> Request:
    """The request with the images that fit, and a note to the model on which files are shown and which are not."""
    settings = run.settings.models.get(model)
    if not settings or not settings.images:
        return request
    leaves = (leaf for event in read for leaf in run.process.type(event.type).leaves(event.data))
    files = {leaf.value["sha256"]: leaf.value["name"] for leaf in leaves if is_file(leaf.schema)}
    if not files:
        return request
    limits = PROVIDERS[settings.provider].images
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
