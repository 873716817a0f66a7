"""The dashboard's bar charts and figures. Widths are in per cent and heights in pixels, so text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor, log10

from vorgang.core.i18n import Message
from vorgang.reports.trends import Ratio
from vorgang.web.translator import Translator

TOP, BASE = 26, 166  # of the bars; the marks for changes stand above them, and the dates below
ZERO = 2  # the height of a bar for zero, which tells it from a gap
Amount = float | Decimal
_GERMAN = str.maketrans(",.", ".,")
_UNITS = ((86400, Message("days")), (3600, Message("h")), (60, Message("min")), (1, Message("s")))


@dataclass(frozen=True)
class Column:
    """The horizontal place of one bar."""

    left: str
    middle: str
    bar_left: str


@dataclass(frozen=True)
class Across:
    """The columns, which all charts of a page share."""

    columns: list[Column]
    width: str
    bar_width: str
    labelled: list[int]


@dataclass(frozen=True)
class Plot:
    """The heights of a chart's bars, and its grid lines."""

    heights: list[float | None]
    lines: list[tuple[int, float]]  # where each is, and its value


def across(count: int) -> Across:
    """Divides the width into this many columns, and picks those that get a label."""
    width = 100 / count
    bar = min(width * 0.76, 7)
    middles = [(number + 0.5) * width for number in range(count)]
    columns = [Column(f"{x - width / 2:.2f}%", f"{x:.2f}%", f"{x - bar / 2:.2f}%") for x in middles]
    every = ceil(count / 4)  # four labels fit on a phone
    return Across(columns, f"{width:.2f}%", f"{bar:.2f}%", list(range(count - 1 - every // 3, -1, -every)))


def ceiling(most: float) -> float:
    """A round number that is at least as large, and whose half is round too."""
    unit = 10.0 ** floor(log10(most))
    return next(factor * unit for factor in (1, 2, 3, 4, 6, 8, 10) if factor * unit >= most * (1 - 1e-9))


def plot(values: Sequence[float | None], least: float, unit: float = 1) -> Plot:
    """Scales values to bars. The scale reaches to `least` even if all is lower, and is round in `unit`."""
    top = ceiling(max([least, *(value for value in values if value is not None)]) / unit) * unit
    heights = [None if v is None else round(ZERO + max(v, 0) / top * (BASE - TOP - ZERO), 1) for v in values]
    return Plot(heights, [(BASE, 0), ((BASE + TOP) // 2, top / 2), (TOP, top)])


class Measures:
    """Spells figures. Not through Babel: a page has some two thousand, which would take a tenth of a second."""

    def __init__(self, t: Translator) -> None:
        self._t, self._currency = t, t.in_currency("")

    def count(self, amount: Amount, places: int = 0) -> str:
        text = f"{amount:,.{places}f}"
        return text.translate(_GERMAN) if self._t.language == "de" else text

    def _significant(self, amount: Amount, places: int, digits: int) -> str:
        """Spells an amount, with more places where it is so small that it would pass for zero."""
        return self.count(amount, max(places, digits - 1 - floor(log10(amount))) if amount > 0 else places)

    def _plain(self, amount: float) -> str:
        return self.count(amount, len(f"{amount:.9f}".rstrip("0").partition(".")[2]))

    def _percent(self, text: str) -> str:
        return text + self._t("%")

    def _unit(self, seconds: Amount) -> tuple[int, str]:
        size, name = next((unit for unit in _UNITS if seconds >= 2 * unit[0]), _UNITS[-1])
        return size, self._t.say(name)

    def share(self, value: float) -> str:
        return self._percent(self._significant(value * 100, 1, 1))

    def money(self, value: Amount) -> str:
        return self._significant(value, 2, 3) + self._currency

    def span(self, seconds: Amount) -> str:
        size, name = self._unit(seconds)
        return f"{self.count(seconds / size, 1 if size > 60 else 0)}\xa0{name}"

    def cells(self, unit: str, ratios: Sequence[Ratio]) -> list[tuple[str, str, str]]:
        """Spells each ratio's value, part and whole. `unit` is "share", "money" or "span"."""
        spell = getattr(self, unit)
        spell_part = self.count if unit == "share" else spell
        cells = []
        for ratio in ratios:
            if ratio.value is None:
                value = self._t("no data")
            else:
                value = (self._t("at least ") if ratio.partial else "") + spell(ratio.value)
            cells.append((value, "–" if ratio.part is None else spell_part(ratio.part), self.count(ratio.whole)))
        return cells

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
