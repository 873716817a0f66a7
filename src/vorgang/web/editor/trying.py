"""Trying a draft. A server runs one trial at a time, and keeps each user's last."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from vorgang.bench.draft_trial import Kind, Trial
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.editor import check
from vorgang.editor.edits import Objection, Refused
from vorgang.web.editor import review
from vorgang.web.editor.desk import AtDesk, Desk
from vorgang.web.render import page, see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor/trial")


def _trials(desk: Desk) -> dict[str, Trial]:
    kept: dict[str, Trial] = desk.site.kept.setdefault(Trial, {})
    return kept


def _running(desk: Desk) -> Trial | None:
    return next((trial for trial in _trials(desk).values() if trial.running), None)


async def _results(desk: Desk, trial: Trial) -> list[Data]:
    """What differs comes first."""
    if trial.kind == "bench":
        hidden: Data = {} if desk.user.may("trace") else {"answers": []}
        return sorted((result | hidden for result in trial.results), key=lambda result: result["right"])
    erased = {case.id for case in await desk.site.reader.load([r["case"] for r in trial.results]) if case.erased}
    trial.results[:] = [result for result in trial.results if result["case"] not in erased]
    return sorted(trial.results, key=lambda result: ("different", "same_end", "same").index(result["verdict"]))


@router.post("")
async def start(desk: AtDesk, kind: Annotated[Kind, Form()]) -> Response:
    site = desk.site
    try:
        edited = (await check.examine(desk.draft)).cleared(desk.user)
        if other := _running(desk):
            raise Refused(
                Objection(
                    None, None, Message("A trial by {} is running, and there is only one at a time.").of(other.by)
                )
            )
    except Refused as refused:
        return await desk.refuse(refused, "review", **review.values(desk))
    trial = _trials(desk)[desk.user.name] = Trial(kind=kind, by=desk.user.name, files=edited[1].files)
    trial.start(site.context, site.folder, edited, lambda: site.closing)
    return see(desk.url("/trial"))


@router.get("")
async def show(desk: AtDesk, part: bool = False) -> Response:
    trial = _trials(desk).get(desk.user.name)
    # Taken now: the trial goes on while the store is asked.
    running = bool(trial and trial.running)
    values: Data = {"trial": trial, "running": running, "results": await _results(desk, trial) if trial else []}
    if part:
        return page(desk.request, "editor/results.html", desk=desk, draft=desk.draft, **values)
    return await desk.show("trial", other=_running(desk), **values)


@router.post("/stop")
async def stop(desk: AtDesk) -> Response:
    if trial := _running(desk):
        if trial.by != desk.user.name and not desk.user.may("admin"):
            said = Message("This trial is somebody else's.")
            raise HTTPException(403, translator(desk.request).say(said))
        trial.stop()
    return see(desk.url("/trial"))
