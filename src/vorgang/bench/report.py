"""The bench's report: one HTML file that runs no script and loads nothing."""

from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from vorgang.bench import tables
from vorgang.bench.statistics import SHARES
from vorgang.core.exact_json import Data, Json, dumps


def _text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value, spaced=True)


def _grid(summaries: Sequence[Data]) -> dict[str, list[list[Data]]]:
    """Returns the runs by case and variant, each with the anchor of its details. The worst cases come first."""
    grid: dict[str, list[list[Data]]] = {}
    for column, summary in enumerate(summaries):
        for number, result in enumerate(summary["results"]):
            row = grid.setdefault(result["case"], [[] for _ in summaries])
            shown = not result["right"] or not result["no_failure"]
            row[column].append({**result, "anchor": f"run-{column}-{number}" if shown else None})
    return dict(sorted(grid.items(), key=lambda row: sum(run["right"] for runs in row[1] for run in runs)))


def render(title: str, summaries: Sequence[Data], now: datetime) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": _text, "percent": lambda share: f"{share * 100:.1f}%"}
    template = environment.from_string(files("vorgang.bench").joinpath("report.html").read_text("utf-8"))
    return template.render(
        title=title, summaries=summaries, now=now, tables=tables, grid=_grid(summaries), labels=SHARES
    )
