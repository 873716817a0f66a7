"""The commands by which a person works on cases: inbox, decide, reopen, resume, correct and note."""

import sys
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli.options import AsCsv, AsJson, json_option, on, one_format, settings_of
from vorgang.cli.output import count, local_time, say, say_json, table
from vorgang.cli.reports import show_notices, show_standing
from vorgang.core.exact_json import Data, dumps
from vorgang.core.outcomes import Choice, ItemKind


def inbox(context: typer.Context, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show what waits for a person."""

    async def look(process: "vorgang.Vorgang") -> list["vorgang.Item"]:
        from vorgang.app.api import handle_of
        from vorgang.reports.outages import outages

        err, zone = as_json or as_csv, settings_of(context).timezone
        show_standing(await process.standing(), each_action=True, err=err)
        show_notices(len(await process.stalled()), await handle_of(process).store.read(outages), zone, err=err)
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
    words: Annotated[
        list[str],
        Argument(metavar="ITEM DECISION", help="The decision is one of those that the inbox lists for the item."),
    ],
    by: Annotated[str, Option(metavar="NAME", help="Who decides.")],
    why: Annotated[str | None, Option(metavar="TEXT", help="The reason, for the record.")] = None,
    type: Annotated[str | None, Option("--as", metavar="TYPE", help="For write: the event type.")] = None,
    data: Annotated[str | None, Option(metavar="JSON|@FILE", help="For write and done: the event's fields.")] = None,
    result: Annotated[str | None, Option(metavar="JSON|@FILE", help="The target's answer, if it was lost.")] = None,
    case: Annotated[str | None, Option(metavar="ID", help="For a mail: its case. Default: a new one.")] = None,
    every: Annotated[bool, Option("--all", help="In place of ITEM: all items that fit, after a preview.")] = False,
    kind: Annotated[str | None, Option(metavar="K", help="With --all: only this kind.")] = None,
    step: Annotated[str | None, Option(metavar="S", help="With --all: only this step's.")] = None,
    reason: Annotated[str | None, Option(metavar="R", help="With --all: only for this reason.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="With --all: only show the preview.")] = False,
    yes: Annotated[bool, Option("--yes", help="With --all: do not ask at a terminal.")] = False,
    as_json: AsJson = False,
) -> None:
    """Answer an item of the inbox, or many."""
    if len(words) != (1 if every else 2):
        raise typer.BadParameter("Give an item and a decision, or --all and a decision.", param_hint="ITEM DECISION")
    item, decision = words[0], words[-1]
    if decision not in list(Choice):
        raise typer.BadParameter(f"It must be one of {', '.join(Choice)}.", param_hint="DECISION")
    for_one = {"--as": type, "--data": data, "--result": result, "--case": case}
    for_many = {"--kind": kind, "--step": step, "--reason": reason, "--dry-run": dry_run, "--yes": yes}
    if stray := next((option for option, given in (for_one if every else for_many).items() if given), None):
        raise typer.BadParameter("It does not go with --all." if every else "It needs --all.", param_hint=stray)
    if every:
        terms = {"by": by, "why": why, "kind": kind, "step": step, "reason": reason}
        _decide_all(context, decision, terms, dry_run=dry_run, asks=not yes and sys.stdin.isatty(), as_json=as_json)
        return
    given = {"data": json_option(data, "--data"), "result": json_option(result, "--result")}
    event = on(context, lambda process: process.decide(item, decision, by=by, why=why, type=type, case=case, **given))
    onward = "" if decision == Choice.DISMISS or "beside" in event.notes else " A worker takes it from there."
    if lacking := event.notes.get("lacking"):
        onward = f" Nothing is sent until {lacking} more {'person has' if lacking == 1 else 'people have'} approved."
    if "beside" in event.notes and not event.notes["verdict"]["right"]:
        onward = f' The answer was wrong, and still stands. See "vorgang log {event.case}" and "vorgang correct".'
    say_json(event.as_json()) if as_json else say(f"Recorded in the case {event.case}.{onward}")


def _decide_all(
    context: typer.Context, decision: str, terms: Data, *, dry_run: bool, asks: bool, as_json: bool
) -> None:
    def confirm(preview: Data) -> bool:
        for group in preview["groups"]:
            step = f" in {group['step']}" if group["step"] else ""
            say(f"{group['count']:>6}  {group['kind']}{step}: {group['reason']}", err=as_json)
        for cause, number in preview["left_out"].items():
            say(f"Left out: {count(number, 'item')}, since {cause}.", colour="yellow", err=as_json)
        say(f'"{decision}" fits {count(preview["count"], "item")}.', bold=True, err=as_json)
        return not dry_run and (not asks or not preview["count"] or typer.confirm("Decide them?", err=True))

    done = on(context, lambda process: process.decide_all(decision, confirm=confirm, **terms))
    for event in done["decided"] if as_json else ():
        say_json(event.as_json())
    for refusal in done["refused"]:
        say(
            f"Not decided: {refusal['item']} in the case {refusal['case']}. {refusal['detail']}", colour="red", err=True
        )
    say(f"Decided: {count(len(done['decided']), 'item')}.", err=as_json)
    raise typer.Exit(1 if done["refused"] else 0)


def reopen(
    context: typer.Context,
    item: Annotated[str, Argument(metavar="ITEM|CASE", help="A case stands for the item that was last decided in it.")],
    by: Annotated[str, Option(metavar="NAME", help="Who opens it.")],
    why: Annotated[str | None, Option(metavar="TEXT", help="The reason, for the record.")] = None,
    as_json: AsJson = False,
) -> None:
    """Open a dismissed or rejected item again."""
    event = on(context, lambda process: process.reopen(item, by=by, why=why))
    say_json(event.as_json()) if as_json else say(f"The item {event.data['item']} is in the inbox again.")


def resume(
    context: typer.Context,
    by: Annotated[str, Option(metavar="NAME", help="Who resumes.")],
    cases: Annotated[list[str] | None, Argument(metavar="CASE...")] = None,
    every: Annotated[bool, Option("--all", help="Every case in which a step has missed an event.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send stalled cases on."""
    if every == bool(cases):
        raise typer.BadParameter("Name the cases, or give --all.", param_hint="CASE")

    async def work(process: "vorgang.Vorgang") -> None:
        events = await process.resume(*cases or (), by=by)
        for event in events:
            say_json(event.as_json()) if as_json else say(f"{event.case} goes to: {', '.join(event.data['steps'])}")
        say(f"Resumed: {count(len(events), 'case')}.", err=as_json)
        if left := await process.stalled() if every else []:
            say(f"Stalled by a person's decision: {', '.join(left[:20])}{', …' if left[20:] else '.'}", err=as_json)
            say('Take one back with "vorgang reopen CASE", or end it with "vorgang cancel CASE".', err=as_json)

    on(context, work)


def correct(
    context: typer.Context,
    case: Annotated[str, Argument(metavar="CASE")],
    version: Annotated[int, Argument(metavar="VERSION", help='The number of the event, as "vorgang log" shows it.')],
    by: Annotated[str, Option(metavar="NAME", help="Who corrects.")],
    data: Annotated[str | None, Option(metavar="JSON|@FILE", help="The right values. Other fields stay.")] = None,
    type: Annotated[str | None, Option("--as", metavar="TYPE", help="Another type that its step writes.")] = None,
    why: Annotated[str | None, Option(metavar="TEXT", help="The reason, for the record.")] = None,
    again: Annotated[bool, Option("--again", help="Hand the event to its listeners once more.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put an earlier event right."""
    fields = json_option(data, "--data")
    event = on(context, lambda process: process.correct(case, version, fields, by=by, type=type, why=why, again=again))
    onward = "A worker takes it from there." if event.data["again"] else "What has followed from it stays; see --again."
    say_json(event.as_json()) if as_json else say(f"Recorded in the case {event.case}. {onward}")


def note(
    context: typer.Context,
    case: Annotated[str, Argument(metavar="CASE")],
    text: Annotated[str, Argument(metavar="TEXT")],
    by: Annotated[str, Option(metavar="NAME", help="Who notes.")],
    as_json: AsJson = False,
) -> None:
    """Add a note to a case."""
    event = on(context, lambda process: process.note(case, text, by=by))
    say_json(event.as_json()) if as_json else say(f"Recorded in the case {event.case}.")


def show_items(items: list["vorgang.Item"], zone: ZoneInfo) -> None:
    for item in items:
        step = f" in {item.step}" if item.step else ""
        say(f"{item.id}  {item.kind}{step}: {item.reason}", bold=True)
        role = f", for {item.role}" if item.role else ""
        due = f", due {local_time(item.due, zone)}" if item.due else ""
        noun = "Record" if item.kind == ItemKind.UNMATCHED else "Case"
        say(f"  {noun} {item.case}, {local_time(item.time, zone)}{role}{due}")
        if about := item.subject:
            say(f"  About: {about['type']} {about['number']} of {about['of']}  {', '.join(about['values'])}".rstrip())
        if item.people > 1:
            say(f"  It takes {item.people} people. So far: {', '.join(item.approved_by) or 'nobody'}.")
        say("  " + item.detail.replace("\n", "\n  "))
        for event in item.about:
            if item.kind == ItemKind.UNMATCHED:
                _show_mail(event["data"])
            elif item.kind in (ItemKind.TASK, ItemKind.HELD, ItemKind.APPROVAL) or ItemKind(item.kind).takes_a_verdict:
                say(f"  {event['type']}: {dumps(event['data'], spaced=True)}")
        if item.answer:
            say(f"  Proposed: {item.answer['type']}: {dumps(item.answer['data'], spaced=True)}")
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
