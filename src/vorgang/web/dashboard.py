"""The dashboard: how well the process works, over time."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from babel import dates
from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core.errors import shorten
from vorgang.core.steps import Process
from vorgang.ports import Store
from vorgang.reports import trends
from vorgang.reports.trend_queries import Grid, Period
from vorgang.reports.trends import Alteration, Counter, Latest
from vorgang.stores import open_store
from vorgang.stores.partial import part_of
from vorgang.web.charts import BASE, Measures, across
from vorgang.web.render import page, url_with
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

router = APIRouter(include_in_schema=False)


@dataclass
class _Entry:
    """A line in the list of changes. However often a file was saved in one day, it takes one."""

    change: Alteration
    times: list[datetime]
    steps: list[str]


def _counter(site: Site) -> Counter:
    clock, settings = site.context.clock, site.settings

    def connect() -> Store:
        return part_of(open_store(site.folder, settings, clock), site.audience)

    return site.keep(Counter, lambda: Counter(site.reader, connect, clock, lambda: site.settings.timezone))


def _entries(changes: list[Alteration]) -> list[_Entry]:
    merged: dict[tuple[str, str], _Entry] = {}
    for change in changes:
        entry = merged.setdefault((change.what, change.name), _Entry(change, [], []))
        entry.times.append(change.time)
        if change.step and change.step not in entry.steps:
            entry.steps.append(change.step)
    return list(merged.values())


def _labels(t: Translator, grid: Grid, period: Period) -> tuple[list[str], dict[int, str]]:
    """Returns a full label for each hour or day, and short ones for some of them on the axis."""
    starts = grid.starts[period]
    labelled = {number: starts[number].astimezone(grid.zone) for number in across(len(starts)).labelled}
    if period == "24h":
        full = [f"{t.time(start)}–{(start + timedelta(hours=1)).astimezone(grid.zone):%H:%M}" for start in starts]
        return full, {number: f"{start:%H:%M}" for number, start in labelled.items()}
    short = {n: dates.format_date(start.date(), t("d MMM"), t.language) for n, start in labelled.items()}
    return [t.day(start) for start in starts], short


# The filter of the cases behind each figure. Those behind the cost of a case are the ones that began in its time.
_BEHIND = {
    "contradictions": "contradicted",
    "misses": "schema_miss",
    "repairs": "repaired",
    "handovers": "item",
    "cost": "",
    "spent": "model_call",
    "waiting": "decision",
    "duration": "closing",
    "degraded": "degraded",
}


class _Links:
    """The addresses of the cases behind the figures of one period and step."""

    def __init__(self, grid: Grid, period: Period, step: str) -> None:
        starts = [start.astimezone(grid.zone) for start in grid.starts[period]]
        self._step = step
        if period == "24h":
            self._since = [start.isoformat(timespec="minutes") for start in starts]
            self._until = [*self._since[1:], ""]
        else:
            self._since = self._until = [start.date().isoformat() for start in starts]

    def whole(self, figure: str = "", **more: str) -> str:
        return url_with("/cases", **self._terms(figure) | {"since": self._since[0]} | more)

    def bars(self, figure: str) -> list[str]:
        begin = url_with("/cases", **self._terms(figure))
        begin += "&" if "?" in begin else "?"
        return [
            f"{begin}since={quote(since)}&until={quote(until)}"
            for since, until in zip(self._since, self._until, strict=True)
        ]

    def _terms(self, figure: str) -> dict[str, str]:
        # How many cases begin, and how long they take, is the same whichever step is chosen.
        return {"had": _BEHIND.get(figure, ""), "step": "" if figure in ("cost", "duration") else self._step}


def _render(request: Request, latest: Latest, period: Period, step: str, process: Process) -> Response:
    t, steps = translator(request), set(process.steps)
    values: dict[str, Any] = {"supervised": [one.name for one in process.steps.values() if one.supervision]}
    if count := latest.count:
        steps = steps | trends.steps(count)
        if step and step not in steps:
            raise HTTPException(404, t('There is no step "{}".', shorten(step, 60)))
        shown = trends.trends(count, period, step)
        labels, axis = _labels(t, count.grid, period)
        values |= {
            "shown": shown,
            "labels": labels,
            "axis": axis,
            "across": across(len(labels)),
            "changes": {number: _entries(found) for number, found in enumerate(shown.changes) if found},
            "links": _Links(count.grid, period, step),
            "base": BASE,
            "m": Measures(t),
        }
    ordered = sorted(steps, key=str.casefold)
    return page(request, "dashboard.html", latest=latest, period=period, step=step, steps=ordered, **values)


@router.get("/dashboard")
async def show(request: Request, site: Here, _: Reader, period: Period = "30d", step: str = "") -> Response:
    latest = await _counter(site).latest()
    process = await site.context.definitions.newest()
    # Nine charts of 90 days take longer than the worker should have to wait.
    return await asyncio.to_thread(_render, request, latest, period, step, process)
