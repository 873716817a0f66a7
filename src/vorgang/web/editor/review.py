"""The whole draft: its difference, and publishing it."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from vorgang.editor import draft, edits
from vorgang.editor import publish as editor_publish
from vorgang.editor.edits import Objection, Refused
from vorgang.web.editor.desk import AtDesk, Desk
from vorgang.web.render import see

router = APIRouter(prefix="/editor")
Text = Annotated[str, Form()]


def values(desk: Desk, note: str = "") -> dict[str, Any]:
    return {"reviewed": edits.mark_of(desk.draft.edits), "note": note, "longest": editor_publish.MAX_NOTE}


@router.get("/draft")
async def show(desk: AtDesk) -> Response:
    return await desk.show("review", **values(desk))


@router.post("/publish")
async def publish(desk: AtDesk, note: Text = "", reviewed: Text = "") -> Response:
    try:
        await editor_publish.publish(desk.site.context, desk.site.folder, desk.user, desk.draft.author, note, reviewed)
    except Refused as refused:
        desk = await desk.again()
        return await desk.refuse(refused, "review", **values(desk, note))
    return see("/editor/history?published=1")


@router.post("/discard")
async def discard(desk: AtDesk, reviewed: Text = "") -> Response:
    if reviewed != edits.mark_of(desk.draft.edits):
        return await desk.refuse(Refused(Objection(None, None, editor_publish.UNSEEN)), "review", **values(desk))
    await draft.discard(desk.site.context, desk.draft, [edit.file for edit in desk.draft.edits])
    return see("/editor")
