"""The commands that make or read a process folder: demo, init, check and graph."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli.options import AsJson, stop_on_signals
from vorgang.cli.output import count, say, say_json
from vorgang.cli.serve import PORT


def demo(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="A new folder. Default: a temporary one.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Another model from the hub, or a folder.")] = None,
    serve: Annotated[bool, Option("--serve", help="Open the workbench, and watch the cases arrive.")] = False,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help=f"Default: {PORT}. 0 takes a free one.")
    ] = None,
) -> None:
    """Run the claims example on the embedded model."""
    from tempfile import mkdtemp

    if port is not None and not serve:
        raise typer.BadParameter("It goes only with --serve.", param_hint="--port")
    from vorgang.cli.demo import live_demo, terminal_demo

    async def work() -> None:
        home = folder or Path(mkdtemp(prefix="vorgang-demo-"))
        stop = stop_on_signals()
        if serve:
            await live_demo(home, model, PORT if port is None else port, stop)
        else:
            await terminal_demo(home, model, stop)

    asyncio.run(work())


def init(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR")],
    template: Annotated[str, Option(metavar="NAME", help="claims, claims-five, tickets or travel.")] = "claims",
) -> None:
    """Copy an example into a new folder."""
    target = vorgang.init(context.obj / folder, template=template)
    say(f"The {template} example is in {target}. Its README.md says what to try first.")


def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Find mistakes in the folder."""
    problems = vorgang.check(context.obj)
    errors = sum(not problem.warning for problem in problems)
    for problem in problems:
        if as_json:
            say_json(asdict(problem))
        else:
            say(str(problem), colour="yellow" if problem.warning else "red")
    if not as_json:
        say(f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}." if problems else "No problems.")
    raise typer.Exit(1 if errors else 0)


def graph(context: typer.Context, mermaid: Annotated[bool, Option("--mermaid", help="As Mermaid.")] = False) -> None:
    """Draw the process."""
    say(vorgang.graph(context.obj, mermaid=mermaid))


COMMANDS = (demo, init, check, graph)
