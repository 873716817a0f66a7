"""The commands. Exit 0: done; 1: the input or the check failed; 2: wrong usage."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli import admin, bench, intake, output, shortcut, views, whatif
from vorgang.cli.options import (
    AsCsv,
    AsJson,
    LogFormat,
    json_option,
    observe,
    on,
    one_format,
    settings_of,
    stop_on_signals,
)
from vorgang.cli.output import count, say, say_json
from vorgang.cli.serve import PORT, serve, user
from vorgang.core.errors import Problem, VorgangError

DECISIONS = ("approve", "reject", "done", "not-done", "retry", "undo", "write", "dismiss")

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"vorgang {version('vorgang')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    folder: Annotated[Path, Option("-C", metavar="DIR", help="The process folder, if not the current one.")] = Path(),
    _: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    """Runs business processes that are written as Markdown files. Start with "vorgang demo"."""
    context.obj = folder


@app.command()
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

    async def work() -> None:
        home, stop = folder or Path(mkdtemp(prefix="vorgang-demo-")), stop_on_signals()
        if serve:
            from vorgang.cli.demo import live_demo

            await live_demo(home, model, PORT if port is None else port, stop)
        else:
            from vorgang.cli.demo import demo as show

            await show(home, model, stop)

    asyncio.run(work())


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR")],
    template: Annotated[str, Option(metavar="NAME", help="claims, claims-five, tickets or travel.")] = "claims",
) -> None:
    """Copy an example into a new folder."""
    target = vorgang.init(context.obj / folder, template=template)
    say(f"The {template} example is in {target}. Its README.md says what to try first.")


@app.command()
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


@app.command()
def graph(context: typer.Context, mermaid: Annotated[bool, Option("--mermaid", help="As Mermaid.")] = False) -> None:
    """Draw the process."""
    say(vorgang.graph(context.obj, mermaid=mermaid))


@app.command()
def submit(
    context: typer.Context,
    type: Annotated[str, Argument(metavar="TYPE", help='An event type with "from: outside".')],
    data: Annotated[str, Option(metavar="JSON|@FILE", help="The event's fields. @- reads standard input.")] = "{}",
    attach: Annotated[list[str] | None, Option(metavar="FIELD=FILE", help="Attach a file. May be repeated.")] = None,
    case: Annotated[str | None, Option(metavar="ID", help="The case. Default: a new one.")] = None,
    id: Annotated[str | None, Option(metavar="KEY", help="The same key again changes nothing.")] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When it happened. Default: now.")] = None,
    as_json: AsJson = False,
) -> None:
    """Append an outside event and print its case id."""
    fields = json_option(data, "--data")
    if not isinstance(fields, dict):
        raise VorgangError(Problem("The data must be a JSON object, with one key for each field.", "--data"))
    files: dict[str, list[Path]] = {}
    for field, equals, name in (entry.partition("=") for entry in attach or []):
        if not equals or fields.get(field):
            raise typer.BadParameter("Write FIELD=FILE, for a field that --data leaves out.", param_hint="--attach")
        files.setdefault(field, []).append(Path(name).expanduser())
    fields |= {field: paths if len(paths) > 1 else paths[0] for field, paths in files.items()}
    event = on(context, lambda process: process.submit(type, fields, case=case, id=id, at=at))
    say_json(event.as_json()) if as_json else say(event.case)


app.command("import")(intake.import_)


@app.command()
def run(
    context: typer.Context,
    until_idle: Annotated[bool, Option("--until-idle", help="End when nothing is due within a minute.")] = False,
    temporal: Annotated[str | None, Option(metavar="HOST:PORT", help="Let Temporal distribute the work.")] = None,
    take: Annotated[
        list[str] | None, Option(metavar="QUEUE", help="Only rules, effects, models or model:NAME.")
    ] = None,
    rate: Annotated[list[str] | None, Option(metavar="QUEUE=N", help="At most N starts a second in the fleet.")] = None,
    prefix: Annotated[str | None, Option(metavar="NAME", help="Of the task queues. Default: vorgang.")] = None,
    no_relay: Annotated[bool, Option("--no-relay", help="Leave it to others to hand work to Temporal.")] = False,
    log: LogFormat = "text",
    as_json: AsJson = False,
) -> None:
    """Work on the cases, and show each event."""
    from vorgang.cli.fleet import fleet_of
    from vorgang.cli.timeline import Storyteller

    fleet = fleet_of(temporal, take or [], rate or [], prefix, no_relay)
    observe(log)
    settings = settings_of(context)
    tell = (lambda event: say_json(event.as_json())) if as_json else Storyteller(settings).tell

    async def work(process: "vorgang.Vorgang") -> None:
        stop = stop_on_signals()
        if (as_json or log == "json" or not until_idle) and (await process.standing())["effects_paused"]:
            logging.getLogger("vorgang").warning(views.PAUSED)
        if not until_idle:
            logging.getLogger("vorgang").info("Working. Changed files take effect by themselves. Ctrl-C stops.")
        await process.run(
            until_idle=until_idle, stop=stop, on_event=tell if as_json or log == "text" else None, fleet=fleet
        )
        if not as_json and log == "text":
            views.waiting(await process.report(), settings.timezone)

    on(context, work)


@app.command()
def log(
    context: typer.Context,
    case: Annotated[str | None, Argument()] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the events of one case, or of all."""
    from vorgang.cli.timeline import Storyteller

    one_format(as_json, as_csv)
    if as_csv:
        from vorgang.cli import csv_export

        return on(context, lambda process: csv_export.log(process, case, settings_of(context)))
    teller = Storyteller(settings_of(context))

    async def work(process: "vorgang.Vorgang") -> None:
        last = None
        while page := await process.log(case, after=last, limit=1000):
            for last in page:
                say_json(last.as_json()) if as_json else teller.tell(last)
        if last is None and not as_json:
            say("There are no events yet.")

    return on(context, work)


@app.command()
def trace(
    context: typer.Context,
    id: Annotated[str, Argument(metavar="ID", help="A run, event, case or correlation id.")],
    as_json: AsJson = False,
) -> None:
    """Show what runs did, and what they touched."""
    from vorgang.cli import views

    runs = on(context, lambda process: process.trace(id))
    for one in runs if as_json else []:
        say_json(one)
    if not as_json:
        views.show(runs, settings_of(context).timezone)


@app.command()
def inbox(context: typer.Context, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show what waits for a person."""

    async def look(process: "vorgang.Vorgang") -> list["vorgang.Item"]:
        views.standing(await process.standing(), each_action=True, err=as_json or as_csv)
        return await process.inbox()

    one_format(as_json, as_csv)
    items = on(context, look)
    if as_csv:
        from vorgang.cli import csv_export

        csv_export.inbox(items, settings_of(context))
        return
    for item in items if as_json else []:
        say_json(item.as_json())
    if not as_json:
        views.inbox(items, settings_of(context).timezone)


@app.command()
def decide(
    context: typer.Context,
    item: str,
    decision: Annotated[str, Argument(help="One of those that the inbox lists for the item.")],
    by: Annotated[str, Option(metavar="NAME", help="Who decides.")],
    why: Annotated[str | None, Option(metavar="TEXT", help="The reason, for the record.")] = None,
    type: Annotated[str | None, Option("--as", metavar="TYPE", help="For write: the event type.")] = None,
    data: Annotated[str | None, Option(metavar="JSON|@FILE", help="For write and done: the event's fields.")] = None,
    result: Annotated[str | None, Option(metavar="JSON|@FILE", help="The target's answer, if it was lost.")] = None,
    case: Annotated[str | None, Option(metavar="ID", help="For a mail: its case. Default: a new one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer an item of the inbox."""
    if decision not in DECISIONS:
        raise typer.BadParameter(f"It must be one of {', '.join(DECISIONS)}.", param_hint="DECISION")
    given = {"data": json_option(data, "--data"), "result": json_option(result, "--result")}
    event = on(context, lambda process: process.decide(item, decision, by=by, why=why, type=type, case=case, **given))
    onward = "" if decision == "dismiss" else " A worker takes it from there."
    say_json(event.as_json()) if as_json else say(f"Recorded in the case {event.case}.{onward}")


@app.command()
def report(context: typer.Context, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show the figures: calls, cost and effects."""
    one_format(as_json, as_csv)
    figures = on(context, lambda process: process.report())
    if as_csv:
        from vorgang.cli import csv_export

        csv_export.report(figures, settings_of(context))
        return
    say_json(figures) if as_json else views.report(figures, settings_of(context).timezone)


for command in admin.COMMANDS:
    app.command()(command)
app.command()(intake.mail)
app.command()(serve)
app.add_typer(user, name="user")
app.command()(bench.bench)
app.command()(whatif.whatif)
app.command()(admin.cancel)
app.command()(admin.erase)
app.command()(admin.audit)


def _take(line: shortcut.Line) -> None:
    command: Callable[..., None] = log if line.command == "log" else inbox
    try:
        command(line, *line.arguments, as_json=line.as_json)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as after "| head"; the flush at exit must not meet it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def main() -> None:
    # By default, Python looks for cycles after every 700 new objects, which takes a tenth of a busy worker's time.
    gc.set_threshold(50_000)
    output.set_up()
    try:
        _take(line) if (line := shortcut.read(sys.argv[1:])) else app(prog_name="vorgang")
    except VorgangError as error:
        # Through the log, which may be JSON. What stops a worker is its files or its store, never a case.
        logging.getLogger("vorgang").error("%s", error, extra={"facts": {}})
        sys.exit(1)
