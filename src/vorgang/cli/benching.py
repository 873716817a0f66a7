"""The bench command."""

import asyncio
from typing import Annotated

import typer
from typer import Option

import vorgang
from vorgang.cli import bench_views
from vorgang.cli.output import say_json
from vorgang.cli.shared import AsJson


def bench(
    context: typer.Context,
    repeat: Annotated[int, Option(min=1, metavar="K", help="Run each case K times.")] = 1,
    only: Annotated[str | None, Option(metavar="TEXT", help="Only the cases with this in their name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run cases/*.yaml in a scratch store."""
    show = say_json if as_json else bench_views.bench_case
    figures = asyncio.run(vorgang.run_bench(context.obj, repeat=repeat, only=only, on_case=show))
    say_json({key: value for key, value in figures.items() if key != "results"}) if as_json else bench_views.bench(
        figures
    )
    # A few chosen cases need not touch every requirement.
    met = all(one["met"] or (only and one["met"] is None) for one in figures["requirements"])
    raise typer.Exit(0 if met and figures["right"] == figures["runs"] else 1)
