"""The geometry of a bar chart. Across it is in per cent and down in pixels, so its text keeps its size on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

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
