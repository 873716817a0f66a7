"""The bench command."""

import asyncio
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer
from typer import Option

from vorgang.cli.output import say_json
from vorgang.cli.shared import AsJson
from vorgang.core.jsontext import Data


class Switch(StrEnum):
    on = "on"
    off = "off"
    both = "both"


_POSITIONS: dict[Switch | None, tuple[bool | None, ...]] = {
    None: (None,),
    Switch.on: (True,),
    Switch.off: (False,),
    Switch.both: (True, False),
}
Several = list[str] | None


def bench(
    context: typer.Context,
    repeat: Annotated[int, Option(min=1, metavar="K", help="Run each case K times.")] = 1,
    only: Annotated[str | None, Option(metavar="TEXT", help="Only the cases with this in their name.")] = None,
    model: Annotated[
        Several, Option(metavar="NAME", help="Run on this model of vorgang.yaml. May be repeated.")
    ] = None,
    narrow: Annotated[Switch | None, Option(help="Offer only values that the case holds.")] = None,
    repair: Annotated[Switch | None, Option(help="Ask again after a refused answer.")] = None,
    price: Annotated[
        Several, Option(metavar="NAME|RATES", help="Also cost it at a model's prices, or at input=X,output=Y.")
    ] = None,
    at_least: Annotated[Several, Option(metavar="FIGURE=X", help="Fail below this. May be repeated.")] = None,
    at_most: Annotated[Several, Option(metavar="FIGURE=X", help="Fail above this. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run cases/*.yaml in a scratch store."""
    from vorgang.bench.running import Bench, Options
    from vorgang.cli import bench_views

    options = Options(
        repeat=repeat,
        only=only,
        models=model or (),
        narrow=_POSITIONS[narrow],
        repair=_POSITIONS[repair],
        prices=price or (),
        at_least=at_least or (),
        at_most=at_most or (),
    )
    ready = Bench(context.obj, options)
    tell = partial(bench_views.bench_case, with_variant=bool(model or narrow or repair))
    summaries = asyncio.run(ready.run({}, say_json if as_json else tell))
    if as_json:
        for summary in summaries:
            say_json({key: value for key, value in summary.items() if key != "results"})
    else:
        bench_views.bench(summaries)
    raise typer.Exit(0 if all(_passes(summary, partial_run=bool(only)) for summary in summaries) else 1)


def _passes(summary: Data, *, partial_run: bool) -> bool:
    # A few chosen cases need not touch every requirement.
    if not all(one["met"] or (partial_run and one["met"] is None) for one in summary["requirements"]):
        return False
    if summary["thresholds"]:
        return all(one["met"] for one in summary["thresholds"])
    return bool(summary["right"] == summary["runs"])
