"""The list of steps, and the page on which one file is edited."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Response

from vorgang.core.i18n import Message
from vorgang.editor import draft, edits, files
from vorgang.editor.draft import add_step, discard, save, type_names, typed
from vorgang.editor.edits import Edit, Objection, Refused
from vorgang.intake.identifiers import identifier
from vorgang.web.editor.desk import AtDesk, Desk
from vorgang.web.render import see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor")
Text = Annotated[str, Form()]
_FOR_EDITORS = ("agent", "rule", "person", "timer", "reviewer")
_OTHER_WINDOW = Message(
    "This draft was changed in another window. Your text is still here, and is not saved. "
    "Saving again replaces the other."
)


async def _overview(desk: Desk, **form: str) -> dict[str, Any]:
    others = await desk.site.reader.read(draft.authors) if desk.user.may("admin") else {}
    return {
        "others": {name: saved for name, saved in others.items() if name != desk.draft.author},
        "types": type_names(desk.draft),
        "offered": files.step_kinds() if desk.user.may("admin") else _FOR_EDITORS,
        "form": form,
    }


@router.get("")
async def overview(desk: AtDesk) -> Response:
    return await desk.show("overview", **await _overview(desk))


@router.post("/steps")
async def add(desk: AtDesk, name: Text, listens: Text, kind: Text = "agent", writes: Text = "") -> Response:
    if kind not in files.step_kinds():
        raise HTTPException(422, f"kind must be one of {', '.join(files.step_kinds())}.")
    written = list(dict.fromkeys(identifier(one, "An event type") for one in writes.split(",")[:20] if one.strip()))
    named = identifier(name, "The name"), identifier(listens, "An event type")
    try:
        file = await add_step(desk.site.context, desk.draft, kind, *named, written, desk.site.settings.language)
    except Refused as refused:
        form = await _overview(desk, name=name, listens=listens, kind=kind, writes=writes)
        return await desk.refuse(refused, "overview", **form)
    return see(desk.file_url(file))


def _file(desk: Desk, name: str) -> dict[str, Any]:
    draft = desk.draft
    edit = draft.edit(name) if name not in draft.disk.links else Edit(name, draft.shown(name), draft.shown(name))
    return {"name": name, "edit": edit, "text": edit.text, "barred": draft.misplaced([name]), "other": False}


@router.get("/files/{name:path}")
async def show(desk: AtDesk, name: str) -> Response:
    if name not in desk.draft.files and name not in (edit.file for edit in desk.draft.edits):
        if objections := desk.draft.misplaced([name]):
            return desk.problem(Refused(*objections, status=404))
        raise HTTPException(404, translator(desk.request).say(Message("There is no such step.")))
    return await desk.show("file", **_file(desk, name))


@router.post("/files/{name:path}")
async def change(
    desk: AtDesk,
    name: str,
    action: Annotated[Literal["save", "check", "review", "remove", "discard", "keep"], Form()] = "save",
    text: Text = "",
    base: Annotated[str | None, Form()] = None,
    seen: Text = "",
) -> Response:
    """`base` is the file as the page found it, after a "=" if there was one. `seen` marks what the page last showed."""
    draft, context = desk.draft, desk.site.context
    edit, text = draft.edit(name), typed(text)
    if action == "discard":
        await discard(context, draft, [name] if edit in draft.edits else [])
        return see(desk.file_url(name) if name in draft.disk.files else desk.url())
    if base is not None and edit not in draft.edits:
        edit = Edit(name, typed(base[1:]) if base.startswith("=") else None, edit.text)
    elif action != "keep" and seen and seen != edits.mark(edit.text) and text != edit.text:
        refused = Refused(Objection(name, None, _OTHER_WINDOW))
        return await desk.refuse(refused, "file", **_file(desk, name) | {"text": text, "other": True})
    if action == "keep":  # only over the text that was shown beside theirs
        present = draft.disk.files.get(name)
        changed = Edit(name, present if seen == edits.mark(present) else edit.base, edit.text)
    else:
        changed = Edit(name, edit.base, None if action == "remove" else text)
    try:
        await save(context, draft, [changed])
    except Refused as refused:
        if draft.misplaced([name]):  # there is no page for it
            return desk.problem(refused)
        return await desk.refuse(refused, "file", **_file(desk, name) | {"text": text or edit.text})
    if action == "check":
        return await (await desk.again()).show("live", name=name, seen=edits.mark(text))
    return see({"review": desk.url("/draft"), "remove": desk.url()}.get(action, desk.file_url(name)))


@router.get("/check")
async def check(desk: AtDesk, name: str = "") -> Response:
    return await desk.show("live", name=name, seen=None)
