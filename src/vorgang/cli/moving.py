"""The commands that back up and move a store."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vorgang.cli import views
from vorgang.cli.output import count, say, say_json
from vorgang.cli.shared import AsJson, on
from vorgang.core.exact_json import Data

File = Annotated[Path, Argument(metavar="FILE")]
By = Annotated[str, Option(metavar="NAME", help="Who decides, for the record.")]


def _size(done: Data) -> str:
    return f"{count(done['cases'], 'case')} with {count(done['events'], 'event')}"


def export(
    context: typer.Context,
    file: File,
    move: Annotated[bool, Option("--move", help="Seal this store, to go on in another.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the whole store into a new file."""
    done = on(context, lambda process: process.export(file, move=move))
    if as_json:
        say_json(done)
        return
    say(f"Exported {_size(done)} to {file}.")
    if done["move"]:
        say(f'This store is sealed. Name the new one under "store", then: vorgang restore {file}')
    elif move:
        say("Another export has moved this store. So this file is a backup: restoring it pauses effects.")


def restore(context: typer.Context, file: File, as_json: AsJson = False) -> None:
    """Fill an empty store from an export: all, or nothing."""
    done = on(context, lambda process: process.restore(file))
    say_json(done) if as_json else say(f"Restored {_size(done)}.")
    if done["effects_paused"]:
        say(views.PAUSED, colour="yellow", err=as_json)


def release(
    context: typer.Context,
    by: By,
    except_cases: Annotated[
        list[str] | None,
        Option("--except", metavar="CASE", help="Its waiting actions go to the inbox unsent. May be repeated."),
    ] = None,
) -> None:
    """Let effects go on after a restore."""
    on(context, lambda process: process.release(by=by, except_cases=except_cases or ()))
    say("Effects are released. A worker takes it from there.")


def unseal(context: typer.Context, by: By) -> None:
    """Call a move off, and work on in this store."""
    on(context, lambda process: process.unseal(by=by))
    say("The store is open again. Delete the move's file, and any store that was restored from it.")
    views.standing(on(context, lambda process: process.standing()))


COMMANDS = (export, restore, release, unseal)
