"""A draft's way into force: its review and its publication, and the way back to a former version."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from vorgang.core.errors import storable
from vorgang.core.event import new_id
from vorgang.core.i18n import Message
from vorgang.editor import draft, edits, publish
from vorgang.editor.edits import Edit, Objection, Refused, Version
from vorgang.editor.publish import LAST
from vorgang.web.editor.pages import OpenWorkspace, Text, Workspace
from vorgang.web.problems import refusal
from vorgang.web.render import see

router = APIRouter(prefix="/editor", include_in_schema=False)
PAGE = 20
Number = Annotated[int, Path(ge=1, le=LAST)]


def review_values(workspace: Workspace, note: str = "") -> dict[str, Any]:
    """The variables of `review.html`. `reviewed` marks the edits shown, so that no others are published."""
    return {
        "reviewed": edits.mark_of(workspace.draft.edits),
        "note": note,
        "longest": publish.MAX_NOTE,
        "key": new_id(),
        "with_map": True,
    }


@router.get("/draft")
async def review(workspace: OpenWorkspace) -> Response:
    return await workspace.show("review", **review_values(workspace))


@router.post("/publish")
async def publish_draft(workspace: OpenWorkspace, note: Text = "", reviewed: Text = "", key: Text = "") -> Response:
    try:
        await publish.publish(
            workspace.site.context,
            workspace.site.folder,
            workspace.user,
            workspace.draft.author,
            note,
            reviewed,
            storable(key),
        )
    except Refused as refused:
        workspace = await workspace.reloaded()
        return await workspace.refuse(refused, "review", **review_values(workspace, note))
    return see("/editor/history?published=1")


@router.post("/discard")
async def discard(workspace: OpenWorkspace, reviewed: Text = "") -> Response:
    if reviewed != edits.mark_of(workspace.draft.edits):
        return await workspace.refuse(
            Refused(Objection(None, None, publish.UNSEEN)), "review", **review_values(workspace)
        )
    await draft.discard(workspace.site.context, workspace.draft, [edit.file for edit in workspace.draft.edits])
    return see("/editor")


async def _changes(workspace: Workspace, version: Version) -> list[Edit]:
    old = await workspace.site.reader.definition(version.former) if version.former else {}
    return edits.between(old, await workspace.site.reader.definition(version.definition))


@router.get("/history")
async def history(
    workspace: OpenWorkspace, upto: Annotated[int, Query(ge=1, le=LAST)] = LAST, published: bool = False
) -> Response:
    found = await workspace.site.reader.read(publish.versions, upto, PAGE + 1)
    return await workspace.show(
        "history",
        versions=[(version, await _changes(workspace, version)) for version in found[:PAGE]],
        older=found[PAGE].number if found[PAGE:] else None,
        newest=upto == LAST,
        published=published,
    )


async def _version_values(workspace: Workspace, number: int) -> dict[str, Any]:
    found = await workspace.site.reader.read(publish.versions, number, 2)
    if not found or found[0].number != number:
        raise refusal(workspace.request, 404, Message("There is no such version."))
    version, definitions = found[0], workspace.site.context.definitions
    return {
        "version": version,
        "former": next(iter(found[1:]), None),
        "changes": await _changes(workspace, version),
        "compared_versions": version.former
        and [await definitions.get(id) for id in (version.former, version.definition)],
    }


@router.get("/history/{number}")
async def show_version(workspace: OpenWorkspace, number: Number) -> Response:
    return await workspace.show("version", **await _version_values(workspace, number))


@router.post("/history/{number}")
async def go_back(workspace: OpenWorkspace, number: Number) -> Response:
    values = await _version_values(workspace, number)
    files = await workspace.site.reader.definition(values["version"].definition)
    try:
        await draft.go_back(workspace.site.context, workspace.draft, files)
    except Refused as refused:
        return await workspace.refuse(refused, "version", **values)
    return see(workspace.url("/draft"))


@router.post("/history/{number}/undo")
async def take_back(workspace: OpenWorkspace, number: Number) -> Response:
    values, context = await _version_values(workspace, number), workspace.site.context
    if not (version := values["version"]).former:
        raise refusal(workspace.request, 404, Message("There is no such version."))
    before, after = await context.definitions.get(version.former), await context.definitions.get(version.definition)
    try:
        await draft.take_back(context, workspace.draft, before, after)
    except Refused as refused:
        return await workspace.refuse(refused, "version", **values)
    return see(workspace.url("/draft"))
