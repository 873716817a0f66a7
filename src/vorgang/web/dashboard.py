"""The dashboard: how well the process works, over time.

The geometry of a bar chart. Across it is in per cent and down in pixels, so its text keeps its size on a phone.

Spells the dashboard's figures. A page has some two thousand, which would take Babel a tenth of a second.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from math import floor, log10
from typing import Any

from babel import dates
from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core.errors import shorten
from vorgang.core.i18n import Message
from vorgang.reports import trends
from vorgang.reports.trend_queries import Grid, Period
from vorgang.reports.trends import Alteration, Counter, Latest, Ratio
from vorgang.stores import open_store
from vorgang.web.render import page
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

TOP, BASE = 26, 166  # of the bars; the marks for changes stand above them, and the dates below
ZERO = 2  # the height of a bar for zero, which tells it from a gap


@dataclass(frozen=True)
class Column:
    left: str
    middle: str
    bar_left: str


@dataclass(frozen=True)
class Across:
    """What all charts of a page share."""

    columns: list[Column]
    width: str
    bar_width: str
    labelled: list[int]


@dataclass(frozen=True)
class Plot:
    heights: list[float | None]
    lines: list[tuple[int, float]]  # where each is, and its value


def across(count: int) -> Across:
    width = 100 / count
    bar = min(width * 0.76, 7)
    middles = [(number + 0.5) * width for number in range(count)]
    columns = [Column(f"{x - width / 2:.2f}%", f"{x:.2f}%", f"{x - bar / 2:.2f}%") for x in middles]
    every = -(-count // 4)  # four labels fit on a phone
    return Across(columns, f"{width:.2f}%", f"{bar:.2f}%", list(range(count - 1 - every // 3, -1, -every)))


def ceiling(most: float) -> float:
    """A round number that is at least as large, and whose half is round too."""
    unit = 10.0 ** floor(log10(most))
    return next(factor * unit for factor in (1, 2, 3, 4, 6, 8, 10) if factor * unit >= most * (1 - 1e-9))


def plot(values: Sequence[float | None], least: float, unit: float = 1) -> Plot:
    """The scale reaches to `least` even if all is lower, and is round in `unit`."""
    top = ceiling(max([least, *(value for value in values if value is not None)]) / unit) * unit
    heights = [None if v is None else round(ZERO + max(v, 0) / top * (BASE - TOP - ZERO), 1) for v in values]
    return Plot(heights, [(BASE, 0), ((BASE + TOP) // 2, top / 2), (TOP, top)])


Amount = float | Decimal
_GERMAN = str.maketrans(",.", ".,")
_UNITS = ((86400, Message("days")), (3600, Message("h")), (60, Message("min")), (1, Message("s")))


class Measures:
    def __init__(self, t: Translator) -> None:
        self._t = t

    def count(self, amount: Amount, places: int = 0) -> str:
        text = f"{amount:,.{places}f}"
        return text.translate(_GERMAN) if self._t.language == "de" else text

    def _telling(self, amount: Amount, places: int, digits: int) -> str:
        """With more places where it is so small that it would pass for zero."""
        return self.count(amount, max(places, digits - 1 - floor(log10(amount))) if amount > 0 else places)

    def _plain(self, amount: float) -> str:
        return self.count(amount, len(f"{amount:.9f}".rstrip("0").partition(".")[2]))

    def _percent(self, text: str) -> str:
        return text + self._t("%")

    def _unit(self, seconds: Amount) -> tuple[int, str]:
        size, name = next((unit for unit in _UNITS if seconds >= 2 * unit[0]), _UNITS[-1])
        return size, self._t.say(name)

    def share(self, value: float) -> str:
        return self._percent(self._telling(value * 100, 1, 1))

    def money(self, value: Amount) -> str:
        return self._telling(value, 2, 3)

    def span(self, seconds: Amount) -> str:
        size, name = self._unit(seconds)
        return f"{self.count(seconds / size, 1 if size > 60 else 0)}\xa0{name}"

    def cells(self, unit: str, ratios: Sequence[Ratio]) -> list[tuple[str, str, str]]:
        """Of each: the value, the part and the whole. `unit` is the name of one of the three above."""
        spell, gap = getattr(self, unit), self._t("no data")
        spell_part, at_least = self.count if unit == "share" else spell, self._t("at least ")
        return [
            (
                gap if (value := ratio.value) is None else at_least * ratio.partial + spell(value),
                "–" if ratio.part is None else spell_part(ratio.part),
                self.count(ratio.whole),
            )
            for ratio in ratios
        ]

    def plot(self, unit: str, values: Sequence[float | None]) -> tuple[list[float | None], list[tuple[int, str]]]:
        """The heights of the bars, and the lines with their labels."""
        most = max((value for value in values if value is not None), default=0)
        size, name = self._unit(most)
        if unit == "span":
            drawn = plot(values, 2, size)
            return drawn.heights, [(y, f"{self._plain(value / size)}\xa0{name}") for y, value in drawn.lines]
        if unit == "share":
            drawn = plot(values, 0.01)
            return drawn.heights, [(y, self._percent(self._plain(value * 100))) for y, value in drawn.lines]
        drawn = plot(values, 1e-6 if most else 1)
        return drawn.heights, [(y, self._plain(value)) for y, value in drawn.lines]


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


def _labels(t: Translator, grid: Grid, period: Period) -> tuple[list[str], dict[int, str]]:
    """Each hour or day in full, and some of them in short for the axis."""
    starts = grid.starts[period]
    labelled = {number: starts[number].astimezone(grid.zone) for number in across(len(starts)).labelled}
    if period == "24h":
        full = [f"{t.time(start)}–{(start + timedelta(hours=1)).astimezone(grid.zone):%H:%M}" for start in starts]
        return full, {number: f"{start:%H:%M}" for number, start in labelled.items()}
    short = {n: dates.format_date(start.date(), t("d MMM"), t.language) for n, start in labelled.items()}
    return [t.day(start) for start in starts], short


def _drawn(request: Request, latest: Latest, period: Period, step: str, steps: set[str]) -> Response:
    t, values = translator(request), dict[str, Any]()
    if count := latest.count:
        steps = steps | trends.steps(count)
        if step and step not in steps:
            said = t('There is no step "{}".', shorten(step, 60))
            raise HTTPException(404, said)
        shown = trends.trends(count, period, step)
        labels, axis = _labels(t, count.grid, period)
        values = {
            "shown": shown,
            "labels": labels,
            "axis": axis,
            "across": across(len(labels)),
            "changes": {number: _entries(found) for number, found in enumerate(shown.changes) if found},
            "base": BASE,
            "m": Measures(t),
        }
    ordered = sorted(steps, key=str.casefold)
    return page(request, "dashboard.html", latest=latest, period=period, step=step, steps=ordered, **values)


@router.get("/dashboard")
async def show(request: Request, site: Here, _: Reader, period: Period = "30d", step: str = "") -> Response:
    latest, process = await _counter(site).latest(), await site.context.definitions.newest()
    # Seven charts of 90 days take longer than the worker should have to wait.
    return await asyncio.to_thread(_drawn, request, latest, period, step, set(process.steps))
