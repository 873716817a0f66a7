"""Adds the images of the events that a step reads to its question."""

from collections.abc import Iterable
from dataclasses import replace

from vorgang.core import exact_json, images
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.engine.run import Run
from vorgang.formats.excerpts import inert
from vorgang.models.providers import image_limits
from vorgang.ports import Image, Request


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
        found = "it is not in the store" if content is None else images.admit(name, content, taken, limits)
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
