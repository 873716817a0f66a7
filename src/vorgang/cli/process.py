"""The commands that make, read or deploy a process folder: demo, init, check, doctor, schema, graph and deploy."""

import asyncio
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli.options import AsJson, on, stop_on_signals
from vorgang.cli.output import count, say, say_json
from vorgang.cli.serve import PORT
from vorgang.core.errors import VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, message_of, plural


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
    template: Annotated[
        str, Option(metavar="NAME", help="claims, claims-five, motor, supervised, tickets or travel.")
    ] = "claims",
) -> None:
    """Copy an example into a new folder."""
    target = vorgang.init(context.obj / folder, template=template)
    say(f"The {template} example is in {target}. Its README.md says what to try first.")


_NO_OCR = Message(
    "Note: scans and photographed papers are only named as unread. To read them, install Tesseract with German: "
    "apt install tesseract-ocr tesseract-ocr-deu"
)


def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Find mistakes in the folder."""
    from vorgang.formats.attachments import ocr
    from vorgang.locale import translate
    from vorgang.process.folder import Folder

    problems = vorgang.check(context.obj)
    errors = sum(not problem.warning for problem in problems)
    language, warnings = Folder(context.obj).language(), len(problems) - errors
    for problem in problems:
        if as_json:
            say_json(asdict(problem))
        else:
            say(translate(message_of(str(problem)), language), colour="yellow" if problem.warning else "red")
    if not as_json:
        counts = (
            plural("1 error", "{} errors", errors).of(errors),
            plural("1 warning", "{} warnings", warnings).of(warnings),
        )
        say(translate(Message("{}, {}.").of(*counts) if problems else Message("No problems."), language))
        if not ocr.is_installed():
            say(translate(_NO_OCR, language), err=True)
    raise typer.Exit(1 if errors else 0)


def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Try the store, the models, the connections and the clock."""
    from vorgang.app.doctor import examine

    async def faults() -> int:
        found = 0
        async for finding in examine(context.obj.absolute()):
            found += finding.state == "fault"
            if as_json:
                say_json(asdict(finding))
                continue
            colour = {"ok": None, "note": "yellow", "fault": "red"}[finding.state]
            say(f"{finding.state:5}  {finding.part} {finding.name}".rstrip() + f": {finding.detail}", colour=colour)
            if finding.way_out:
                say(f"       {finding.way_out}")
        return found

    found = asyncio.run(faults())
    if not as_json:
        say(f"{count(found, 'fault')}." if found else "No faults.")
    raise typer.Exit(1 if found else 0)


def schema(
    of: Annotated[
        str | None, Argument(metavar="[step|events|settings]", help="Default: all three, by these names.")
    ] = None,
) -> None:
    """Print JSON Schemas of the files, for your editor."""
    from vorgang.process.schemas import schemas

    if of not in (None, *(found := schemas())):
        raise typer.BadParameter(f"It must be one of {', '.join(found)}.")
    say_json(found[of] if of else found)


def graph(context: typer.Context, mermaid: Annotated[bool, Option("--mermaid", help="As Mermaid.")] = False) -> None:
    """Draw the process."""
    say(vorgang.graph(context.obj, mermaid=mermaid))


def deploy(
    context: typer.Context,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put this folder in force, after showing what changes."""
    # Asked between two calls: within one, Ctrl-C would not end the question.
    shown = on(context, lambda process: process.deploy(confirm=lambda _: False))
    if shown["up_to_date"]:
        say_json(shown) if as_json else say("These files are in force already.")
        return
    _show_changes(shown, [problem for problem in vorgang.check(context.obj) if problem.warning], err=as_json)
    if not yes and not sys.stdin.isatty():
        raise VorgangError("Nothing was deployed, since there is no terminal to ask on. To go ahead, add --yes.")
    if not yes and not typer.confirm("Put these files in force?", err=True):
        raise VorgangError("Nothing was deployed.")

    def confirmed(changes: Data) -> bool:
        # A worker in this folder may have taken these very files up meanwhile.
        return changes["version"] == shown["version"] and changes["replaces"] in (shown["replaces"], shown["version"])

    done = on(context, lambda process: process.deploy(confirm=confirmed))
    if done["version"] != shown["version"] or not (done["deployed"] or done["up_to_date"]):
        raise VorgangError("The files or the version in force changed meanwhile. Nothing was deployed. Try again.")
    say_json(done) if as_json else say("These files are now in force. Running workers follow by themselves.")


def _show_changes(changes: Data, warnings: list["vorgang.Problem"], *, err: bool) -> None:
    if changes["other_copy"]:
        say(f"The version in force came from another copy of this folder, {changes['other_copy']}.", err=err)
    for file in changes["files"]:
        say(f"{file['file']} is {file['change']}.", bold=True, err=err)
        for line in file["diff"] if changes["replaces"] else ():
            say(f"  {line}", colour={"+": "green", "-": "red"}.get(line[0]), err=err)
    if not changes["files"]:
        say("No file changes.", err=err)
    for warning in warnings:
        say(str(warning), colour="yellow", err=err)
    say("These gates go:" if changes["removed_gates"] else "No gate goes.", bold=True, err=err)
    for gate in changes["removed_gates"]:
        say(f"  {gate['detail']}", colour="red", err=err)


COMMANDS = (demo, init, check, doctor, schema, graph, deploy)
