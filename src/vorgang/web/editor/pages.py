"""The editor's workspace, its list of steps, and the page on which one file is edited."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response

from vorgang.core import assets
from vorgang.core.errors import storable
from vorgang.core.i18n import Message
from vorgang.core.roles import User
from vorgang.core.steps import Process, Step
from vorgang.editor import check, diff, edits, files, publish
from vorgang.editor.draft import Draft, add_step, authors, discard, opened, save, type_names, typed
from vorgang.editor.edits import Edit, Objection, Refused
from vorgang.editor.open_case_sample import OpenCases
from vorgang.editor.protected import Protection, reached
from vorgang.intake.identifiers import identifier
from vorgang.process import event_types
from vorgang.steps.kinds import KINDS
from vorgang.web.map.drawing import changed_boxes, draw
from vorgang.web.map.sentences import Teller
from vorgang.web.problems import for_a_person, problem, refusal
from vorgang.web.render import page, see, url_with
from vorgang.web.sign_in import Editor
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor", include_in_schema=False)
MAX_FINDINGS = 50
Text = Annotated[str, Form()]
_FOR_EDITORS = ("agent", "rule", "person", "timer", "reviewer")
_OTHER_WINDOW = Message(
    "This draft was changed in another window. Your text is still here, and is not saved. "
    "Saving again replaces the other."
)


@dataclass(frozen=True)
class Entry:
    """A line in the list of files."""

    file: str
    step: Step | None
    state: str  # "", "changed", "new", "removed" or "clash"
    guarded: bool


def _state(edit: Edit) -> str:
    if edit.base is None:
        return "new"
    return "removed" if edit.text is None else "changed"


def _in_order(process: Process) -> list[Step]:
    """The steps, in the order in which a case meets them."""
    outside = (
        step for name, declared in process.declared.items() if declared.outside for step in process.listeners(name)
    )
    return list((reached(process, (*process.intakes, *outside)) | dict(process.steps)).values())


@dataclass(frozen=True)
class Workspace:
    """One draft, as one request of a user sees it. It renders all of the editor's pages."""

    request: Request
    site: Site
    user: User
    draft: Draft

    def url(self, path: str = "", **query: str) -> str:
        return url_with(f"/editor{path}", **query, draft=self.draft.author != self.user.name and self.draft.author)

    def form_url(self, name: str) -> str:
        return self.url("/events" if event_types.files_among([name]) else f"/steps/{quote(name, safe='')}")

    def type_url(self, name: str) -> str:
        return self.url("/events", name=name)

    @property
    def protection(self) -> Protection:
        live = self.draft.live
        if Protection not in live.prepared:
            live.prepared[Protection] = Protection(live)
        found: Protection = live.prepared[Protection]
        return found

    def file_url(self, name: str) -> str:
        return self.url(f"/files/{quote(name, safe='')}")

    async def reloaded(self) -> "Workspace":
        draft = await opened(self.site.context, self.site.folder, self.draft.author, self.user)
        return Workspace(self.request, self.site, self.user, draft)

    def entries(self, process: Process) -> list[Entry]:
        draft, live, protection = self.draft, self.draft.live, self.protection
        steps = {step.file: step for step in _in_order(process)}
        steps |= {step.file: step for step in live.steps.values() if step.file not in steps}
        present = {name for name in (*draft.files, *(edit.file for edit in draft.edits)) if not assets.is_asset(name)}
        names = dict.fromkeys(name for name in (event_types.FILE, *steps, *sorted(present)) if name in present)
        states = {edit.file: _state(edit) for edit in draft.edits}
        states |= {edit.file: "clash" for edit in draft.clashes}
        guarded = {step.file for step in live.steps.values() if step.name in protection.gates}
        return [Entry(name, steps.get(name), states.get(name, ""), name in guarded) for name in names]

    async def show(
        self, template: str, status: int = 200, *, objections: Sequence[Objection] = (), **values: Any
    ) -> Response:
        """Checks the draft, and renders a page with the findings and the list of files."""
        draft = self.draft
        findings = await check.examine(draft)
        stranded: Sequence[object] | None = []
        # These warnings name cases, and a draft that touches those of others is an admin's to judge.
        if findings.loaded and draft.edits and not (self.site.audience and findings.for_admin):
            cases = self.site.keep(OpenCases, lambda: OpenCases(self.site.folder))
            stranded = await cases.stranded(findings.loaded[0], draft.live, findings.loaded[1])
        t, process = translator(self.request), findings.process
        if values.get("with_map") and process:
            values["drawing"] = await asyncio.to_thread(draw, t, process)
        shared = {
            "teller": process and Teller(t, process),
            "teller_for": lambda other: Teller(t, other),
            "drawing": None,
            "changed_boxes": changed_boxes,
            "workspace": self,
            "draft": draft,
            "entries": await asyncio.to_thread(self.entries, process or draft.live),
            "findings": findings,
            "warnings": [*(stranded or ()), *(problem for problem in findings.problems if problem.warning)],
            "pending": stranded is None,
            "refusal": objections,
            "read_only": None if draft.disk.writable else publish.READ_ONLY,
            "kinds": KINDS,
            "most": MAX_FINDINGS,
            "mark": edits.mark,
            "difference": diff.rows,
        }
        return page(self.request, f"editor/{template}.html", status, **(shared | values))

    async def refuse(self, refused: Refused, template: str, **values: Any) -> Response:
        """Answers a refusal. A person gets their page back, with all that they have typed."""
        if for_a_person(self.request):
            return await self.show(template, refused.status, objections=refused.objections, **values)
        return self.problem(refused)

    def problem(self, refused: Refused) -> Response:
        t = translator(self.request)
        places = [":".join(str(part) for part in (one.file, one.line) if part) for one in refused.objections]
        causes = [f"{at}  {t.say(o.message)}".strip() for at, o in zip(places, refused.objections, strict=True)]
        return problem(self.request, refused.status, causes)


async def _open_workspace(
    request: Request, site: Here, user: Editor, whose: Annotated[str, Query(alias="draft", max_length=200)] = ""
) -> Workspace:
    if whose not in ("", user.name) and not user.may("admin"):
        raise refusal(request, 403, Message("Only an admin may open somebody else's draft."))
    return Workspace(request, site, user, await opened(site.context, site.folder, storable(whose) or user.name, user))


OpenWorkspace = Annotated[Workspace, Depends(_open_workspace)]


async def _overview_values(workspace: Workspace, **form: str) -> dict[str, Any]:
    others = await workspace.site.reader.read(authors) if workspace.user.may("admin") else {}
    return {
        "others": {name: saved for name, saved in others.items() if name != workspace.draft.author},
        "types": type_names(workspace.draft),
        "offered": files.step_kinds() if workspace.user.may("admin") else _FOR_EDITORS,
        "form": form,
        "with_map": True,
    }


@router.get("")
async def overview(workspace: OpenWorkspace) -> Response:
    return await workspace.show("overview", **await _overview_values(workspace))


@router.post("/steps")
async def new_step(
    workspace: OpenWorkspace, name: Text, listens: Text, kind: Text = "agent", writes: Text = ""
) -> Response:
    if kind not in files.step_kinds():
        raise HTTPException(422, f"kind must be one of {', '.join(files.step_kinds())}.")
    written = list(dict.fromkeys(identifier(one, "An event type") for one in writes.split(",")[:20] if one.strip()))
    named = identifier(name, "The name"), identifier(listens, "An event type")
    try:
        file = await add_step(
            workspace.site.context, workspace.draft, kind, *named, written, workspace.site.settings.language
        )
    except Refused as refused:
        form = await _overview_values(workspace, name=name, listens=listens, kind=kind, writes=writes)
        return await workspace.refuse(refused, "overview", **form)
    return see(workspace.form_url(file))


class OtherWindow(Refused):
    """The same draft was changed in another window."""


async def save_text(workspace: Workspace, name: str, text: str | None, base: str | None, seen: str) -> None:
    """Saves a file's text in the draft, or raises `Refused`.

    `base` is the file as the page found it, after a "=" if there was one. `seen` marks what the page last showed.
    """
    edit = workspace.draft.edit(name)
    if base is not None and edit not in workspace.draft.edits:
        edit = Edit(name, typed(base[1:]) if base.startswith("=") else None, edit.text)
    elif seen and seen != edits.mark(edit.text) and text != edit.text:
        raise OtherWindow(Objection(name, None, _OTHER_WINDOW))
    await save(workspace.site.context, workspace.draft, [Edit(name, edit.base, text)])


def _file_values(workspace: Workspace, name: str) -> dict[str, Any]:
    draft = workspace.draft
    edit = draft.edit(name) if name not in draft.disk.links else Edit(name, draft.shown(name), draft.shown(name))
    return {"name": name, "edit": edit, "text": edit.text, "barred": draft.misplaced([name]), "other": False}


@router.get("/files/{name:path}")
async def show_file(workspace: OpenWorkspace, name: str) -> Response:
    if assets.is_asset(name) or name not in (*workspace.draft.files, *(edit.file for edit in workspace.draft.edits)):
        if objections := workspace.draft.misplaced([name]):
            return workspace.problem(Refused(*objections, status=404))
        raise refusal(workspace.request, 404, Message("There is no such step."))
    return await workspace.show("file", **_file_values(workspace, name))


@router.post("/files/{name:path}")
async def change_file(
    workspace: OpenWorkspace,
    name: str,
    action: Annotated[Literal["save", "check", "review", "remove", "discard", "keep"], Form()] = "save",
    text: Text = "",
    base: Annotated[str | None, Form()] = None,
    seen: Text = "",
) -> Response:
    """Carries out a button of the file's page. See `save_text` for `base` and `seen`."""
    draft, context = workspace.draft, workspace.site.context
    edit = draft.edit(name)
    text = typed(text)
    if action == "discard":
        await discard(context, draft, [name] if edit in draft.edits else [])
        return see(workspace.file_url(name) if name in draft.disk.files else workspace.url())
    try:
        if action == "keep":  # only over the text that was shown beside theirs
            present = draft.disk.files.get(name)
            await save(context, draft, [Edit(name, present if seen == edits.mark(present) else edit.base, edit.text)])
        else:
            await save_text(workspace, name, None if action == "remove" else text, base, seen)
    except OtherWindow as refused:
        return await workspace.refuse(refused, "file", **_file_values(workspace, name) | {"text": text, "other": True})
    except Refused as refused:
        if draft.misplaced([name]):  # there is no page for it
            return workspace.problem(refused)
        return await workspace.refuse(refused, "file", **_file_values(workspace, name) | {"text": text or edit.text})
    if action == "check":
        return await (await workspace.reloaded()).show("live", name=name, seen=edits.mark(text))
    return see({"review": workspace.url("/draft"), "remove": workspace.url()}.get(action, workspace.file_url(name)))


@router.get("/check")
async def check_again(workspace: OpenWorkspace, name: str = "") -> Response:
    return await workspace.show("live", name=name, seen=None)
