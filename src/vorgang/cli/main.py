"""The list of commands, and the program's start. Exit 0: done; 1: the input or the check failed; 2: wrong usage."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from vorgang.cli import admin, bench, inbox, intake, output, process, reports, run, serve, shortcut, supervision, whatif
from vorgang.cli.output import say
from vorgang.core.errors import Problem, VorgangError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"vorgang {version('vorgang')}")
        raise typer.Exit


def _use_settings(file: Path | None) -> None:
    """Names the file in the environment, where every reader of the settings finds it, in child processes too."""
    if file is None:
        return
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises for a name that is too long)
        cause = "There is no such file of settings. Its path counts from the current folder, also with -C."
        raise VorgangError(Problem(cause, str(file)))
    os.environ["VORGANG_SETTINGS"] = str(file.absolute())


@app.callback()
def _options(
    context: typer.Context,
    folder: Annotated[Path, Option("-C", metavar="DIR", help="The process folder, if not the current one.")] = Path(),
    settings: Annotated[Path | None, Option(metavar="FILE", help="Another file in place of vorgang.yaml.")] = None,
    _: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    """Runs business processes that are written as Markdown files. Start with "vorgang demo"."""
    context.obj = folder
    _use_settings(settings)


# In the order of `vorgang --help`.
for command in (
    *process.COMMANDS,
    *(intake.submit, intake.import_, run.run),
    *(reports.log, reports.trace, inbox.inbox, inbox.decide, inbox.reopen, inbox.resume, reports.report),
    *(inbox.correct, inbox.note, supervision.teach, supervision.prove),
    *admin.STORE_COMMANDS,
    *(intake.mail, serve.serve, bench.bench, whatif.whatif),
    *admin.CASE_COMMANDS,
):
    app.command(command.__name__.removesuffix("_"))(command)
app.add_typer(serve.user, name="user")


def _run_shortcut(line: shortcut.Line) -> None:
    command: Callable[..., None] = reports.log if line.command == "log" else inbox.inbox
    _use_settings(line.settings)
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
        if line := shortcut.read(sys.argv[1:]):
            _run_shortcut(line)
        else:
            app(prog_name="vorgang")
    except VorgangError as error:
        # Through the log, which may be JSON. What stops a worker is its files or its store, never a case.
        logging.getLogger("vorgang").error("%s", error, extra={"facts": {}})
        sys.exit(1)
