"""Trying a draft: on the latest cases, the bench, people's verdicts, or a case that somebody types in."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from vorgang.bench.case_files import Arrival
from vorgang.bench.draft_trial import TYPED, Kind, Trial
from vorgang.bench.whatif.compare import gist
from vorgang.core import audience
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.editor import check
from vorgang.editor.edits import Objection, Refused
from vorgang.web.editor.pages import OpenWorkspace, Workspace
from vorgang.web.editor.publish import review_values
from vorgang.web.forms import form, posts
from vorgang.web.problems import refusal
from vorgang.web.render import page, see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor", include_in_schema=False)


def _trials(workspace: Workspace) -> dict[str, Trial]:
    """Each user's last trial. A server runs one at a time."""
    return workspace.site.whole.keep(Trial, dict)


def _running_trial(workspace: Workspace) -> Trial | None:
    return next((trial for trial in _trials(workspace).values() if trial.running), None)


async def _trial_results(workspace: Workspace, trial: Trial) -> list[Data]:
    """The results that this user may see, with those that differ first. Drops those of erased cases."""
    if trial.kind in ("bench", TYPED):
        hidden: Data = {} if workspace.user.may("trace") else {"answers": []}
        return sorted((result | hidden for result in trial.results), key=lambda result: result["right"])
    cases = await workspace.site.whole.reader.load([result["case"] for result in trial.results])
    seen = {case.id for case in await workspace.site.reader.load([case.id for case in cases]) if case.events}
    gone = {case.id for case in cases if case.erased or (case.events and case.id not in seen)}
    trial.results[:] = [result for result in trial.results if result["case"] not in gone]
    if trial.kind == "verdicts":
        return sorted(trial.results, key=lambda result: result["right"])
    return sorted(trial.results, key=lambda result: ("different", "same_end", "same").index(result["verdict"]))


@router.post("/trial")
async def start_trial(workspace: OpenWorkspace, kind: Annotated[Kind, Form()]) -> Response:
    return await _start(workspace, kind)


@router.get("/trial/typed")
@router.post("/trial/typed")
async def try_typed(request: Request, workspace: OpenWorkspace, type: str = "") -> Response:
    """Shows the form of one of the draft's outside types, and runs what is sent through the draft."""
    site, process = workspace.site, (await check.examine(workspace.draft)).process or workspace.draft.live
    outside = [one for one in process.declared.values() if one.outside]
    if not (chosen := next((one for one in outside if type in ("", one.name)), None)):
        raise refusal(request, 404, Message("There is no such event."))
    post, t = await posts.read(request) if request.method == "POST" else None, translator(request)
    sheet = await asyncio.to_thread(form.Form, chosen, t, site.settings, site.context.clock.now(), post=post)
    if post and post.excess:
        raise refusal(request, 413, Message("That is too much for one file."))
    if post and not post.one(".more"):
        data = await asyncio.to_thread(sheet.read)
        if not sheet.errors:
            return await _start(workspace, TYPED, Arrival(type=chosen.name, data=data))
    others = [one.name for one in outside if one is not chosen]
    return await workspace.show("typed", 422 if sheet.errors else 200, form=sheet, chosen=chosen.name, others=others)


async def _start(workspace: Workspace, kind: str, arrival: Arrival | None = None) -> Response:
    site = workspace.site
    try:
        edited = (await check.examine(workspace.draft)).cleared(workspace.user)
        if other := _running_trial(workspace):
            busy = Message("A trial by {} is running, and there is only one at a time.").of(other.by)
            raise Refused(Objection(None, None, busy))
    except Refused as refused:
        return await workspace.refuse(refused, "review", **review_values(workspace))
    closed = audience.closed_to(workspace.user, edited[1]) & edited[1].declared.keys()
    # A verdict that was taught belongs to no case, so only its agent tells whose it is.
    if kind == "verdicts" and any(s.supervision and closed.intersection(s.hears) for s in edited[1].steps.values()):
        raise refusal(workspace.request, 403, Message("Some of these verdicts are about cases that you do not see."))
    trial = _trials(workspace)[workspace.user.name] = Trial(
        kind=kind, arrival=arrival, reader=site.reader, by=workspace.user.name, files=edited[1].files
    )
    trial.start(site.context, site.folder, edited, lambda: site.closing)
    return see(workspace.url("/trial"))


@router.get("/trial")
async def show_trial(workspace: OpenWorkspace, part: bool = False) -> Response:
    trial = _trials(workspace).get(workspace.user.name)
    # Taken now: the trial goes on while the store is asked.
    running = bool(trial and trial.running)
    values: Data = {
        "trial": trial,
        "gist": gist,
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
