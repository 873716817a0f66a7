"""The process map with its live counts, the page of one step, and the description of the whole."""

import asyncio
import difflib
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from vorgang.core.i18n import plural
from vorgang.core.redaction import without_secrets
from vorgang.core.restore_state import PARKED
from vorgang.core.steps import Process, Step, Timer
from vorgang.editor import publish
from vorgang.editor.publish import LAST
from vorgang.reports import totals
from vorgang.reports.totals import Load
from vorgang.web.cases import timeline_of
from vorgang.web.map import step_facts
from vorgang.web.map.drawing import Drawing, draw
from vorgang.web.map.sentences import Teller
from vorgang.web.render import page
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

RECENT = 1000  # cases, in which the events are counted
BACKLOG = 20
router = APIRouter(include_in_schema=False)


@dataclass
class _Kept:
    load: Load | None = None
    until: float = 0
    counting: asyncio.Lock = field(default_factory=asyncio.Lock)
    drawings: dict[str, tuple[str, Drawing]] = field(default_factory=dict)  # by language, with their files' id


async def _load(site: Site) -> Load:
    """Counts the work of each step. The result is kept, so that counting takes at most a twentieth of the time."""
    kept = site.keep(_Kept, _Kept)
    async with kept.counting:
        if kept.load is None or time.monotonic() >= kept.until:
            began = time.monotonic()
            kept.load = await site.reader.read(totals.load, RECENT)
            kept.until = began + min(20 * (time.monotonic() - began), 10)
        return kept.load


def _counts(t: Translator, process: Process, load: Load) -> dict[str, tuple[int, str]]:
    """Each number with its words, under the key that its places on the page have."""

    def total(counted: Mapping[str, int], names: Iterable[str]) -> int:
        return sum(counted.get(name, 0) for name in set(names))

    events = {name: total(load.events, (name, *one.formerly)) for name, one in process.types.items()}
    counts = {f"type {name}": (count, f"{t.number(count)} ×") for name, count in events.items()}
    for name, step in process.steps.items():
        work, items = total(load.working, step.names), total(load.items, step.names)
        if isinstance(step, Timer):
            work += total(load.deadlines, step.names)
            words = t.say(plural("{} waiting", "{} waiting", work), t.number(work))
        else:
            words = t("{} active", t.number(work))
        counts |= {f"work {name}": (work, words), f"items {name}": (items, t("{} open", t.number(items)))}
    scope = t("in all cases")
    if load.recent >= RECENT:
        scope = t("in the newest {} cases", t.number(RECENT))
    return counts | {"scope": (load.recent, scope)}


def _step_url(name: str) -> str:
    return f"/map/step?{urlencode({'name': name})}"


@router.get("/map")
async def show(request: Request, site: Here, user: Reader) -> Response:
    t = translator(request)
    process = await site.context.definitions.newest()
    drawings = site.keep(_Kept, _Kept).drawings
    if (drawn := drawings.get(t.language)) is None or drawn[0] != process.id:
        drawn = drawings[t.language] = (process.id, await asyncio.to_thread(draw, t, process))
    counts = _counts(t, process, await _load(site))
    return page(request, "map.html", process=process, drawing=drawn[1], counts=counts, about=step_facts, url=_step_url)


@router.get("/map/counts")
async def counted(request: Request, site: Here, user: Reader) -> Response:
    process = await site.context.definitions.newest()
    return JSONResponse({"definition": process.id, "counts": _counts(translator(request), process, await _load(site))})


@router.get("/map/description")
async def describe(
    request: Request, site: Here, user: Reader, version: Annotated[int, Query(ge=0, le=LAST)] = 0
) -> Response:
    """Shows the map and each step in sentences, to be printed: of the version in force, or of an earlier one."""
    t, newest = translator(request), await site.context.definitions.newest()
    shown = next(iter(await site.reader.read(publish.versions, version or LAST, 1)), None)
    if version and (not shown or shown.number != version):
        raise HTTPException(404, t("There is no such version."))
    process = await site.context.definitions.get(shown.definition) if version and shown else newest
    return page(
        request,
        "description.html",
        process=process,
        version=shown if shown and shown.definition == process.id else None,
        versions=await site.reader.read(publish.versions, LAST, 10),
        in_force=process.id == newest.id,
        drawing=await asyncio.to_thread(draw, t, process),
        teller=Teller(t, process),
        about=step_facts,
    )


def _changes(then: str, now: str) -> list[tuple[str, str]]:
    lines = difflib.unified_diff(then.splitlines(), now.splitlines(), n=1, lineterm="")
    return [(line[0], "…" if line[0] == "@" else line[1:]) for line in list(lines)[3:]]


@router.get("/map/step")
async def one_step(
    request: Request, site: Here, user: Reader, name: str = "", case: str | None = None, event: int = 0
) -> Response:
    """Shows a step as it is now or, given a case, as it was when it wrote this event."""
    t = translator(request)
    process = newest = await site.context.definitions.newest()
    step = written = None
    if case is None:
        step = newest.steps.get(name)
    else:
        timeline = await timeline_of(request, site, case)
        if 0 < event <= timeline.case.version:
            written = timeline.case.at(event)
            process, step = timeline.author(written)
    if step is None:
        raise HTTPException(404, t("There is no such step."))
    whole = user.may("edit") or user.may("trace")
    now = next((one for one in newest.steps.values() if step.name in one.names), None)

    def text(of: Process, own: Step) -> str:
        if whole:
            return without_secrets(of.files[own.file], site.settings.secrets)
        told = [*step_facts.guards(t, own), *step_facts.remarks(t, own)]
        return "\n".join([*told, *step_facts.lines(step_facts.facts(t, own)), own.body])

    is_timer = isinstance(step, Timer)
    backlog = None if written else await site.reader.read(totals.backlog, list(step.names), is_timer, BACKLOG)
    changed = now is not None and newest.files[now.file] != process.files[step.file]
    return page(
        request,
        "step.html",
        step=step,
        now=now,
        written=written,
        changed=changed,
        changes=await asyncio.to_thread(_changes, text(process, step), text(newest, now)) if now and changed else [],
        file=text(process, step) if whole else None,
        backlog=backlog,
        most=BACKLOG,
        parked=PARKED,
        about=step_facts,
        teller=Teller(t, process),
        url=_step_url,
    )
