"""The commands that tell what has happened: log, trace and report."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from typer import Argument

import vorgang
from vorgang.cli.options import AsCsv, AsJson, events_of, on, one_format, settings_of
from vorgang.cli.output import cost, count, local_time, say, say_json, table
from vorgang.cli.supervision import show_agents
from vorgang.core.exact_json import Data, dumps
from vorgang.core.outcomes import ReadBack

PAUSED = (
    "Effects are paused, since another copy of this store may have carried some out. "
    '"vorgang inbox" lists those that have come up. Check them, then: vorgang release --by NAME [--except CASE]'
)
_BLOCKS = ("request", "answer", "result", "detail", "errors")
_UNSHOWN = ("time", "what", "id", "start", "status_class", *_BLOCKS)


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
        event = None
        async for event in events_of(process, case):
            say_json(event.as_json()) if as_json else teller.tell(event)
        if event is None and not as_json:
            say("There are no events yet.")

    return on(context, work)


def trace(
    context: typer.Context,
    id: Annotated[str, Argument(metavar="ID", help="A run, event, case or correlation id.")],
    as_json: AsJson = False,
) -> None:
    """Show what runs did, and what they touched."""
    runs = on(context, lambda process: process.trace(id))
    if as_json:
        for run in runs:
            say_json(run)
    else:
        show_runs(runs, settings_of(context).timezone)


def report(context: typer.Context, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show the figures: calls, cost and effects."""
    one_format(as_json, as_csv)
    figures = on(context, lambda process: process.report())
    if as_csv:
        from vorgang.cli import csv_export

        csv_export.report(figures, settings_of(context))
        return
    say_json(figures) if as_json else _show_report(figures, settings_of(context).timezone)


def show_standing(store: Data, *, each_action: bool = False, err: bool = False) -> None:
    """Prints whether the store is sealed or its effects are paused, and nothing if neither holds."""
    if store["sealed"]:
        say("The store is sealed for a move, and can only be read.", colour="yellow", err=err)
    if store["effects_paused"]:
        say(PAUSED, colour="yellow", err=err)
        say(f"Paused: {count(len(store['paused_actions']), 'action')}.", err=err)
    if each_action:
        for action in store["paused_actions"]:
            say(f"  {action['step']} in the case {action['case']}, on its event {action['trigger']}", err=err)


def show_notices(stalled: int, outages: list[Data], zone: ZoneInfo, *, err: bool = False) -> None:
    """Prints what stands still with no item to show for it."""
    for outage in outages:
        since, until = (local_time(outage[key], zone) for key in ("since", "until"))
        held = f"Held since {since}: {count(outage['count'], 'run')}. Items open from {until}."
        say(f'The {outage["kind"]} "{outage["name"]}" does not answer. {held}', colour="yellow", err=err)
    if stalled:
        way_out = 'Nothing will move them. See "vorgang resume --all" and "vorgang reopen".'
        say(f"Stalled: {count(stalled, 'case')}. {way_out}", colour="yellow", err=err)


def show_waiting(report: Data, zone: ZoneInfo) -> None:
    """Prints what is still waiting, for a worker or for a person."""
    show_standing(report)
    show_notices(report["stalled"], report["outages"], zone)
    for gate in report["removed_gates"]:
        say(f"A gate was removed on {local_time(gate['time'], zone)}: {gate['detail']}", colour="yellow")
    for row in report["waiting"]:
        say(f"Waiting: {count(row['count'], 'run')} of {row['step']}, the first at {local_time(row['due'], zone)}.")
    for row in report["joining"]:
        say(f"Waiting: {count(row['count'], 'event')} at {row['step']}, for what it joins.")
    if items := sum(report["open_items"].values()):
        say(f"Waiting for a person: {count(items, 'item')}. See: vorgang inbox", colour="yellow")
    if (
        not items
        and not report["waiting"]
        and not report["joining"]
        and not report["paused_actions"]
        and not report["stalled"]
    ):
        say("Nothing is waiting.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in counts.items()) or "none"


def _rate(figures: Data) -> str:
    return "–" if figures["contradiction_rate"] is None else f"{figures['contradiction_rate']:.1%}"


def _show_report(figures: Data, zone: ZoneInfo) -> None:
    order = (ReadBack.CONFIRMED, ReadBack.CONTRADICTED, ReadBack.UNVERIFIED, ReadBack.UNREADABLE, ReadBack.PENDING)
    verdicts = {str(verdict): figures[f"effects_{verdict}"] for verdict in order if figures[f"effects_{verdict}"]}
    guessed = f" ({count(figures['estimated_calls'], 'call')} with unknown usage, at the worst case)"
    guessed = guessed if figures["estimated_calls"] and figures["cost"] else ""
    mail = {key.replace("_", " "): n for key in ("unmatched", "set_aside", "bounced") if (n := figures[f"mail_{key}"])}
    claims = f"{figures['agent_claims']} ({figures['agent_claims_contradicted']} contradicted)"
    totals: list[tuple[object, ...]] = [
        ("Cases", f"{figures['cases']}, with {count(figures['events'], 'event')}"),
        ("Mail", _listed(mail) if mail else None),
        ("Runs", _listed(figures["run_ends"])),
        ("Effects claimed done", f"{figures['effects_claimed']} ({_listed(verdicts)})"),
        ("Agents' claims checked", claims if figures["agent_claims"] else None),
        ("Contradiction rate", _rate(figures)),
        ("Drafts held", _listed(figures["drafts_held"]) if figures["drafts_held"] else None),
        ("Model calls", f"{figures['model_calls']} ({_listed(figures['call_outcomes'])})"),
        ("Tokens", f"{figures['input_tokens']} in, {figures['output_tokens']} out"),
        ("Answers that missed the schema", figures["schema_misses"]),
        ("Answers with invented values", figures["invented_values"]),
        ("Repairs that worked", f"{figures['repairs_worked']} of {figures['repair_calls']}"),
        ("Cost", cost(figures["cost"], figures["unpriced_calls"]) + guessed),
    ]
    table([row for row in totals if row[1] is not None])
    agents = [
        (row["step"], row["model"], ", ".join(row["answered_by"]), row["model_calls"],
         row["input_tokens"], row["output_tokens"], f"{row['model_seconds']:.1f}",
         cost(row["cost"], row["unpriced_calls"]))
        for row in figures["agents"]
    ]  # fmt: skip
    effects = [
        (row["step"], row["file_version"], row["day"], row["effects_claimed"] + row["agent_claims"],
         row["effects_unverified"], row["effects_contradicted"] + row["agent_claims_contradicted"], _rate(row))
        for row in figures["effects"]
    ]  # fmt: skip
    for header, rows in (
        (("Agent", "Model", "Answered by", "Calls", "Tokens in", "Tokens out", "Seconds", "Cost"), agents),
        (("Effect", "File version", "Day", "Claimed", "Unverified", "Contradicted", "Rate"), effects),
    ):
        if rows:
            say()
            table([header, *rows])
    show_agents(figures["supervision"])
    say()
    show_waiting(figures, zone)


def _show_entry(entry: Data, zone: ZoneInfo) -> None:
    shown = entry | ({"cost": cost(entry["cost"], 0)} if "cost" in entry else {})
    facts = ", ".join(
        f"{key} {value}" for key, value in shown.items() if key not in _UNSHOWN and value not in (None, "")
    )
    say(f"  {datetime.fromisoformat(entry['time']).astimezone(zone):%H:%M:%S}  {entry['what']}: {facts}")
    for key in _BLOCKS:
        if value := entry.get(key):
            text = value if isinstance(value, str) else dumps(value, spaced=True)
            say(f"            {key}: {' '.join(text.split())}")


def show_runs(runs: list[Data], zone: ZoneInfo) -> None:
    """Prints each run's trajectory, and then the calls that wrote to the outside."""
    for run in runs:
        on = f' on "{run["trigger"]["type"]}" ({run["trigger"]["version"]})' if run["trigger"] else ""
        say(f"{run['step']}{on}: {run['end']}", bold=True)
        say(f"  run {run['run']}, {run['file']} version {run['file_version']}, correlation {run['correlation']}")
        for entry in run["trail"]:
            _show_entry(entry, zone)
        say()
    if any(run["erased"] for run in runs):
        say("The case was erased, and with it what its runs have said and touched.", bold=True)
        return
    touched = [call for run in runs for call in run["touched"]]
    say("Touched outside:" if touched else "Nothing outside was written to.", bold=True)
    rows: list[tuple[object, ...]] = []
    for one in touched:
        call = f"undo: {one['call']}" if one["undo"] else one["call"]
        rows.append((one["via"], call, one["state"], count(one["attempts"], "attempt"), f"key {one['key']}"))
    table(rows, "  ")
