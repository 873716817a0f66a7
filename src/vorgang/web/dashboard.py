"""The dashboard: how well the process works, over time."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from babel import dates
from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core.errors import shorten
from vorgang.reports import trends
from vorgang.reports.trend_queries import Grid, Period
from vorgang.reports.trends import Alteration, Counter, Latest
from vorgang.stores import open_store
from vorgang.web import charts
from vorgang.web.access import Reader
from vorgang.web.measures import Measures
from vorgang.web.pages import Tongue, page, tongue
from vorgang.web.site import Here, Site

router = APIRouter(include_in_schema=False)


@dataclass
class _Entry:
    """A line in the list of changes. However often a file was saved in one day, it takes one."""

    change: Alteration
    times: list[datetime]
    steps: list[str]


def _counter(site: Site) -> Counter:
    if Counter not in site.kept:
        clock, settings = site.context.clock, site.settings
        site.kept[Counter] = Counter(
            site.reader, lambda: open_store(site.folder, settings, clock), clock, lambda: site.settings.timezone
        )
    counter: Counter = site.kept[Counter]
    return counter


def _entries(changes: list[Alteration]) -> list[_Entry]:
    merged: dict[tuple[str, str], _Entry] = {}
    for change in changes:
        entry = merged.setdefault((change.what, change.name), _Entry(change, [], []))
        entry.times.append(change.time)
        entry.steps += [change.step] if change.step and change.step not in entry.steps else []
    return list(merged.values())


def _labels(t: Tongue, grid: Grid, period: Period) -> tuple[list[str], dict[int, str]]:
    """Each hour or day in full, and some of them in short for the axis."""
    starts = grid.starts[period]
    labelled = {number: starts[number].astimezone(grid.zone) for number in charts.across(len(starts)).labelled}
    if period == "24h":
        full = [f"{t.time(start)}–{(start + timedelta(hours=1)).astimezone(grid.zone):%H:%M}" for start in starts]
        return full, {number: f"{start:%H:%M}" for number, start in labelled.items()}
    short = {n: dates.format_date(start.date(), t("d MMM", "d.M."), t.language) for n, start in labelled.items()}
    return [t.day(start) for start in starts], short


def _drawn(request: Request, latest: Latest, period: Period, step: str, steps: set[str]) -> Response:
    t, values = tongue(request), dict[str, Any]()
    if count := latest.count:
        steps = steps | trends.steps(count)
        if step and step not in steps:
            said = t('There is no step "{}".', "Einen Schritt „{}“ gibt es nicht.", shorten(step, 60))
            raise HTTPException(404, said)
        shown = trends.trends(count, period, step)
        labels, axis = _labels(t, count.grid, period)
        values = {
            "shown": shown,
            "labels": labels,
            "axis": axis,
            "across": charts.across(len(labels)),
            "changes": {number: _entries(found) for number, found in enumerate(shown.changes) if found},
            "base": charts.BASE,
            "m": Measures(t),
        }
    ordered = sorted(steps, key=str.casefold)
    return page(request, "dashboard.html", latest=latest, period=period, step=step, steps=ordered, **values)


@router.get("/dashboard")
async def show(request: Request, site: Here, _: Reader, period: Period = "30d", step: str = "") -> Response:
    latest, process = await _counter(site).latest(), await site.context.definitions.newest()
    # Seven charts of 90 days take longer than the worker should have to wait.
    return await asyncio.to_thread(_drawn, request, latest, period, step, set(process.steps))
