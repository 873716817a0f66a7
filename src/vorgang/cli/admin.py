"""The commands that move a store (export, restore, release, unseal) and keep it up (audit, erase, find, cancel)."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli import reports
from vorgang.cli.options import AsJson, on
from vorgang.cli.output import count, say, say_json
from vorgang.core import engine_events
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
        say(reports.PAUSED, colour="yellow", err=as_json)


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
    reports.show_standing(on(context, lambda process: process.standing()))


def audit(
    context: typer.Context,
    case: Annotated[str | None, Argument()] = None,
    anchor: Annotated[Path | None, Option(metavar="FILE", help="Compare with an anchor that was saved.")] = None,
    save_anchor: Annotated[Path | None, Option(metavar="FILE", help="Save each case's last hash.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find changed or missing events and attachments."""
    found = on(context, lambda process: process.audit(case, anchor=anchor, save_anchor=save_anchor))
    say_json(found) if as_json else _show_audit(found, save_anchor)
    raise typer.Exit(1 if found["problems"] else 0)


def _show_audit(found: dict[str, Any], saved: Path | None) -> None:
    for finding in found["findings"]:
        version = "" if finding["version"] is None else f", version {finding['version']}"
        say(f"Case {finding['case']}{version}: {finding['detail']}", colour="red")
    if unshown := found["problems"] - len(found["findings"]):
        say(f"… and {unshown} more.", colour="red")
    erased = f" ({found['erased']} erased)" if found["erased"] else ""
    parts = f"{count(found['events'], 'event')} and {count(found['attachments'], 'attachment')}"
    anchored = f", {found['anchored']} of them against the anchor" if found["anchored"] else ""
    verdict = count(found["problems"], "problem") if found["problems"] else "no problems"
    say(f"Checked {parts} in {count(found['cases'], 'case')}{erased}{anchored}: {verdict}.")
    if saved:
        say("No anchor was saved." if found["problems"] else f"Keep {saved} where the store's admins cannot change it.")


def erase(
    context: typer.Context,
    case: str,
    by: Annotated[str, Option(metavar="NAME", help="Who erases. The name stays on record.")],
    rewrite: Annotated[bool, Option(help="Write a SQLite file anew. Of many erasures, only the last needs it.")] = True,
    as_json: AsJson = False,
) -> None:
    """Remove a case's content for good."""
    gone = on(context, lambda process: process.erase(case, by=by, rewrite=rewrite))
    if as_json:
        say_json(gone)
        return
    if gone.get("verdicts"):
        say(f"Removed {count(gone['verdicts'], 'verdict')}, and what was learnt from them. A worker trains it anew.")
    if gone["case"].startswith(engine_events.TAUGHT):
        say(gone["remains"] or "Backups are untouched.", colour="yellow" if gone["remains"] else None)
        return
    files = f"{count(gone['attachments'], 'attachment')} and {count(gone['mails'], 'mail')} in the outbox"
    say(f"The case {gone['case']} is erased. Removed now: the content of {count(gone['events'], 'event')}, {files}.")
    if gone.get("linked"):
        say(f"Linked, and not erased with it: {', '.join(gone['linked'])}.", colour="yellow")
    if gone.get("records"):
        say(f"Erased with it, as unmatched mail that pointed to it: {', '.join(gone['records'])}.")
    if gone.get("unmatched"):
        say(
            f"Mail with no case that may be the same person's, and is not erased: {', '.join(gone['unmatched'])}.",
            colour="yellow",
        )
        say('Read one with "vorgang mail ID", and erase it with "vorgang erase ID".', colour="yellow")
    if gone["shared"]:
        say(f"Kept, since another case has the same file: {count(gone['shared'], 'attachment')}.", colour="yellow")
    if gone["remains"]:
        say(gone["remains"], colour="yellow")
    say("The case id, the event types and times, the names of who decided, and the costs stay. Backups are untouched.")


def find(
    context: typer.Context,
    address: Annotated[str, Argument(metavar="ADDRESS")],
    export: Annotated[Path | None, Option(metavar="FILE.zip", help="Write all that was found into a new file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find all that is stored about one e-mail address."""
    found = on(context, lambda process: process.find(address, export=export))
    if as_json:
        say_json(found)
        return
    for key, what in (("cases", "Case"), ("mails", "Mail with no case"), ("taught", "Taught rows")):
        for id in found[key]:
            say(f"{what}: {id}")
    if not (found["cases"] or found["mails"] or found["taught"]):
        say(f"Nothing is stored about {found['address']}.")
    if export:
        say(f"Exported to {export}. It has whole cases, so look for other people's data before you hand it out.")


def cancel(
    context: typer.Context,
    case: str,
    by: Annotated[str, Option(metavar="NAME", help="Who cancels.")],
    why: Annotated[str | None, Option(metavar="TEXT", help="The reason, for the record.")] = None,
    as_json: AsJson = False,
) -> None:
    """Stop all work on a case."""

    async def work(process: "vorgang.Vorgang") -> None:
        event = await process.cancel(case, by=by, why=why)
        if as_json:
            say_json(event.as_json())
            return
        say(f"The case {event.case} is cancelled.")
        if left := sum(item.case == event.case for item in await process.inbox()):
            say(f"Still waiting for a person: {count(left, 'item')}. See: vorgang inbox", colour="yellow")

    on(context, work)


STORE_COMMANDS = (export, restore, release, unseal)
CASE_COMMANDS = (cancel, erase, find, audit)
