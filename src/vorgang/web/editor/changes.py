"""The page of a whole change: its questions, a preview on the map, and taking it into the draft."""

import asyncio
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message, message_of
from vorgang.editor import check, draft, edits
from vorgang.editor.edits import Objection, Refused
from vorgang.editor.sources import Sources
from vorgang.process import event_types
from vorgang.web.editor.dialogs import DIALOGS, Dialog, Occasion
from vorgang.web.editor.forms import roles_of
from vorgang.web.editor.pages import OpenWorkspace, Workspace
from vorgang.web.forms import posts
from vorgang.web.problems import refusal
from vorgang.web.render import see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor", include_in_schema=False)
_BROKEN = Message("The draft has an error or a conflict. Please put that right first, or discard the draft.")


async def _dialog(request: Request, workspace: Workspace, what: str) -> Dialog:
    if what not in DIALOGS:
        raise refusal(request, 404, Message("There is no such change."))
    if not (process := (await check.examine(workspace.draft)).process) or workspace.draft.clashes:
        raise Refused(Objection(None, None, _BROKEN))
    roles, language = roles_of(workspace, process), workspace.site.settings.language
    try:
        dialog = DIALOGS[what](
            Occasion(translator(request), process, workspace.protection, roles, language, request.query_params)
        )
    except KeyError:
        raise refusal(request, 404, Message("The draft has no such step, event or field.")) from None
    list(dialog.form.walk())
    return dialog


@router.get("/change/{what}")
async def show(request: Request, workspace: OpenWorkspace, what: str) -> Response:
    try:
        return await workspace.show("change", dialog=await _dialog(request, workspace, what), told=None)
    except Refused as refused:
        return await workspace.refuse(refused, "change", dialog=None)


@router.post("/change/{what}")
async def change(request: Request, workspace: OpenWorkspace, what: str) -> Response:
    """Shows what the change would do or, if it comes from exactly that preview, takes it into the draft."""
    post, own = await posts.read(request), workspace.draft
    previewed = post.one("previewed")
    if previewed == edits.mark_of(edits.between({}, own.files)):  # the second of a double click
        return see(workspace.url())
    values: dict[str, Any] = {"dialog": None, "told": None}
    try:
        values["dialog"] = dialog = await _dialog(request, workspace, what)
        dialog.form.fill_in(post.texts)
        for control in dialog.form.walk():
            control.value()
        if any(control.error for control in dialog.form.walk()):
            return await workspace.show("change", 422, **values)
        done = await asyncio.to_thread(dialog.carry_out, Sources(own.files))
        changes = own.leading_to(await asyncio.to_thread(done.sources.files))
        names = {edit.file for edit in changes}
        after = replace(own, edits=[*(edit for edit in own.edits if edit.file not in names), *changes])
        if (mark := edits.mark_of(edits.between({}, after.files))) == previewed:
            await draft.save(workspace.site.context, own, changes)
            return see(workspace.form_url(done.leads_to or "") if done.leads_to else workspace.url())
    except VorgangError as error:
        causes = (Objection(one.file or event_types.FILE, one.line, message_of(one.message)) for one in error.problems)
        return await workspace.refuse(Refused(*causes, status=422), "change", **values)
    except Refused as refused:
        return await workspace.refuse(refused, "change", **values)
    values |= {"told": done.told, "previewed": mark, "compared": (await check.examine(own)).process}
    return await replace(workspace, draft=after).show("change", with_map=True, **values)
