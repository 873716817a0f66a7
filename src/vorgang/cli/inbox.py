"""The commands inbox and decide."""

from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli.options import AsCsv, AsJson, json_option, on, one_format, settings_of
from vorgang.cli.output import count, local_time, say, say_json, table
from vorgang.cli.reports import show_standing
from vorgang.core.exact_json import Data, dumps
from vorgang.core.outcomes import Choice, ItemKind


def inbox(context: typer.Context, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show what waits for a person."""

    async def look(process: "vorgang.Vorgang") -> list["vorgang.Item"]:
        show_standing(await process.standing(), each_action=True, err=as_json or as_csv)
        return await process.inbox()

    one_format(as_json, as_csv)
    items = on(context, look)
    if as_csv:
        from vorgang.cli import csv_export

        csv_export.inbox(items, settings_of(context))
    elif as_json:
        for item in items:
            say_json(item.as_json())
    else:
        show_items(items, settings_of(context).timezone)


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
    if decision not in list(Choice):
        raise typer.BadParameter(f"It must be one of {', '.join(Choice)}.", param_hint="DECISION")
    given = {"data": json_option(data, "--data"), "result": json_option(result, "--result")}
    event = on(context, lambda process: process.decide(item, decision, by=by, why=why, type=type, case=case, **given))
    onward = "" if decision == Choice.DISMISS else " A worker takes it from there."
    say_json(event.as_json()) if as_json else say(f"Recorded in the case {event.case}.{onward}")


def show_items(items: list["vorgang.Item"], zone: ZoneInfo) -> None:
    for item in items:
        step = f" in {item.step}" if item.step else ""
        say(f"{item.id}  {item.kind}{step}: {item.reason}", bold=True)
        role = f", for {item.role}" if item.role else ""
        due = f", due {local_time(item.due, zone)}" if item.due else ""
        noun = "Record" if item.kind == ItemKind.UNMATCHED else "Case"
        say(f"  {noun} {item.case}, {local_time(item.time, zone)}{role}{due}")
        say("  " + item.detail.replace("\n", "\n  "))
        for event in item.about:
            if item.kind == ItemKind.UNMATCHED:
                _show_mail(event["data"])
            elif item.kind in (ItemKind.TASK, ItemKind.HELD, ItemKind.APPROVAL):
                say(f"  {event['type']}: {dumps(event['data'], spaced=True)}")
        for call in item.calls:
            say(f"  To be sent to {call['via']}: {dumps(call['request'], spaced=True)}")
        if item.outdated:
            say(f"  Outdated: new input has come since. Read it first: vorgang log {item.case}", colour="yellow")
        for mode in item.degraded:
            say(f"  Degraded: {mode['name']}. {mode.get('notice') or ''}".rstrip())
        if item.done or len(item.open) > 1:
            say(f"  Done: {', '.join(item.done) or 'nothing'}. Open: {', '.join(item.open) or 'nothing'}.")
        if item.look_up:
            say(f"  Look up: {item.look_up}")
        locked = f" (from {local_time(item.locked_until, zone)})" if item.locked_until else ""
        lockable = (Choice.NOT_DONE, Choice.UNDO)
        table([(word, does + locked if word in lockable else does) for word, does in item.choices.items()], "    ")
        say()
    how = "Answer with: vorgang decide ITEM DECISION --by NAME"
    say(f"{count(len(items), 'item')}. {how}" if items else "The inbox is empty.")


def _show_mail(mail: Data) -> None:
    say(f"  From {mail['sender'] or '(no sender)'}: {' '.join(mail['subject'].split())}")
    for line in [*mail["text"].splitlines()[:12], *(f"[{name}]" for name in mail["attachments"])]:
        say(f"  | {line}")
