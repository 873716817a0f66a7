"""A draft's way into force: its review, its trial and its publication, and the way back to a former version."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, Query, Response

from vorgang.bench.draft_trial import Kind, Trial
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.editor import check, draft, edits, publish
from vorgang.editor.edits import Edit, Objection, Refused, Version
from vorgang.web.editor.pages import OpenWorkspace, Text, Workspace
from vorgang.web.problems import refusal
from vorgang.web.render import page, see

router = APIRouter(prefix="/editor", include_in_schema=False)
PAGE = 20
_LAST = 2**62  # past any version's number
Number = Annotated[int, Path(ge=1, le=_LAST)]


def _review_values(workspace: Workspace, note: str = "") -> dict[str, Any]:
    """The variables of `review.html`. `reviewed` marks the edits shown, so that no others are published."""
    return {"reviewed": edits.mark_of(workspace.draft.edits), "note": note, "longest": publish.MAX_NOTE}


@router.get("/draft")
async def review(workspace: OpenWorkspace) -> Response:
    return await workspace.show("review", **_review_values(workspace))


@router.post("/publish")
async def publish_draft(workspace: OpenWorkspace, note: Text = "", reviewed: Text = "") -> Response:
    try:
        await publish.publish(
            workspace.site.context, workspace.site.folder, workspace.user, workspace.draft.author, note, reviewed
        )
    except Refused as refused:
        workspace = await workspace.reloaded()
        return await workspace.refuse(refused, "review", **_review_values(workspace, note))
    return see("/editor/history?published=1")


@router.post("/discard")
async def discard(workspace: OpenWorkspace, reviewed: Text = "") -> Response:
    if reviewed != edits.mark_of(workspace.draft.edits):
        return await workspace.refuse(
            Refused(Objection(None, None, publish.UNSEEN)), "review", **_review_values(workspace)
        )
    await draft.discard(workspace.site.context, workspace.draft, [edit.file for edit in workspace.draft.edits])
    return see("/editor")


async def _changes(workspace: Workspace, version: Version) -> list[Edit]:
    old = await workspace.site.reader.definition(version.former) if version.former else {}
    return edits.between(old, await workspace.site.reader.definition(version.definition))


@router.get("/history")
async def history(
    workspace: OpenWorkspace, upto: Annotated[int, Query(ge=1, le=_LAST)] = _LAST, published: bool = False
) -> Response:
    found = await workspace.site.reader.read(publish.versions, upto, PAGE + 1)
    return await workspace.show(
        "history",
        versions=[(version, await _changes(workspace, version)) for version in found[:PAGE]],
        older=found[PAGE].number if found[PAGE:] else None,
        newest=upto == _LAST,
        published=published,
    )


async def _version_values(workspace: Workspace, number: int) -> dict[str, Any]:
    found = await workspace.site.reader.read(publish.versions, number, 2)
    if not found or found[0].number != number:
        raise refusal(workspace.request, 404, Message("There is no such version."))
    return {"version": found[0], "former": next(iter(found[1:]), None), "changes": await _changes(workspace, found[0])}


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


def _trials(workspace: Workspace) -> dict[str, Trial]:
    """Each user's last trial. A server runs one at a time."""
    return workspace.site.keep(Trial, dict)


def _running_trial(workspace: Workspace) -> Trial | None:
    return next((trial for trial in _trials(workspace).values() if trial.running), None)


async def _trial_results(workspace: Workspace, trial: Trial) -> list[Data]:
    """The results that this user may see, with those that differ first. Drops those of erased cases."""
    if trial.kind == "bench":
        hidden: Data = {} if workspace.user.may("trace") else {"answers": []}
        return sorted((result | hidden for result in trial.results), key=lambda result: result["right"])
    erased = {case.id for case in await workspace.site.reader.load([r["case"] for r in trial.results]) if case.erased}
    trial.results[:] = [result for result in trial.results if result["case"] not in erased]
    if trial.kind == "verdicts":
        return sorted(trial.results, key=lambda result: result["right"])
    return sorted(trial.results, key=lambda result: ("different", "same_end", "same").index(result["verdict"]))


@router.post("/trial")
async def start_trial(workspace: OpenWorkspace, kind: Annotated[Kind, Form()]) -> Response:
    site = workspace.site
    try:
        edited = (await check.examine(workspace.draft)).cleared(workspace.user)
        if other := _running_trial(workspace):
            busy = Message("A trial by {} is running, and there is only one at a time.").of(other.by)
            raise Refused(Objection(None, None, busy))
    except Refused as refused:
        return await workspace.refuse(refused, "review", **_review_values(workspace))
    trial = _trials(workspace)[workspace.user.name] = Trial(kind=kind, by=workspace.user.name, files=edited[1].files)
    trial.start(site.context, site.folder, edited, lambda: site.closing)
    return see(workspace.url("/trial"))


@router.get("/trial")
async def show_trial(workspace: OpenWorkspace, part: bool = False) -> Response:
    trial = _trials(workspace).get(workspace.user.name)
    # Taken now: the trial goes on while the store is asked.
    running = bool(trial and trial.running)
    values: Data = {
        "trial": trial,
        "running": running,
        "results": await _trial_results(workspace, trial) if trial else [],
    }
    if part:
        return page(workspace.request, "editor/results.html", workspace=workspace, draft=workspace.draft, **values)
    return await workspace.show("trial", other=_running_trial(workspace), **values)


@router.post("/trial/stop")
async def stop_trial(workspace: OpenWorkspace) -> Response:
    if trial := _running_trial(workspace):
        if trial.by != workspace.user.name and not workspace.user.may("admin"):
            raise refusal(workspace.request, 403, Message("This trial is somebody else's."))
        trial.stop()
    return see(workspace.url("/trial"))
