"""Every version that has been in force, and the way back to one."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response

from vorgang.core.i18n import Message
from vorgang.editor import draft, edits, publish
from vorgang.editor.edits import Edit, Refused, Version
from vorgang.web.editor.desk import AtDesk, Desk
from vorgang.web.render import see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor/history")
PAGE, _LAST = 20, 2**62
Number = Annotated[int, Path(ge=1, le=_LAST)]


async def _changes(desk: Desk, version: Version) -> list[Edit]:
    old = await desk.site.reader.definition(version.former) if version.former else {}
    return edits.between(old, await desk.site.reader.definition(version.definition))


@router.get("")
async def listed(
    desk: AtDesk, upto: Annotated[int, Query(ge=1, le=_LAST)] = _LAST, published: bool = False
) -> Response:
    found = await desk.site.reader.read(publish.versions, upto, PAGE + 1)
    return await desk.show(
        "history",
        versions=[(version, await _changes(desk, version)) for version in found[:PAGE]],
        older=found[PAGE].number if found[PAGE:] else None,
        newest=upto == _LAST,
        published=published,
    )


async def _version(desk: Desk, number: int) -> dict[str, Any]:
    found = await desk.site.reader.read(publish.versions, number, 2)
    if not found or found[0].number != number:
        raise HTTPException(404, translator(desk.request).say(Message("There is no such version.")))
    return {"version": found[0], "former": next(iter(found[1:]), None), "changes": await _changes(desk, found[0])}


@router.get("/{number}")
async def show(desk: AtDesk, number: Number) -> Response:
    return await desk.show("version", **await _version(desk, number))


@router.post("/{number}")
async def go_back(desk: AtDesk, number: Number) -> Response:
    values = await _version(desk, number)
    files = await desk.site.reader.definition(values["version"].definition)
    try:
        await draft.go_back(desk.site.context, desk.draft, files)
    except Refused as refused:
        return await desk.refuse(refused, "version", **values)
    return see(desk.url("/draft"))
