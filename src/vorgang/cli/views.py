"""The inbox and the report, as people read them.

Trajectories, as people read them.
"""

from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from vorgang.cli.output import cost, count, say, table
from vorgang.core.exact_json import Data, dumps

if TYPE_CHECKING:
    from vorgang.inbox.item import Item

PAUSED = (
    "Effects are paused, since another copy of this store may have carried some out. "
    '"vorgang inbox" lists those that have come up. Check them, then: vorgang release --by NAME [--except CASE]'
)


def _time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def inbox(items: list["Item"], zone: ZoneInfo) -> None:
    for item in items:
        step = f" in {item.step}" if item.step else ""
        say(f"{item.id}  {item.kind}{step}: {item.reason}", bold=True)
        terms = [f"for {item.role}"] * bool(item.role) + ([f"due {_time(item.due, zone)}"] if item.due else [])
        noun = "Record" if item.kind == "unmatched" else "Case"
        say(f"  {noun} {', '.join([item.case, _time(item.time, zone), *terms])}")
        say("  " + item.detail.replace("\n", "\n  "))
        for event in item.about if item.kind in ("task", "held", "approval") else []:
            say(f"  {event['type']}: {dumps(event['data'], spaced=True)}")
        for mail in [event["data"] for event in item.about] if item.kind == "unmatched" else []:
            say(f"  From {mail['sender'] or '(no sender)'}: {' '.join(mail['subject'].split())}")
            for line in [*mail["text"].splitlines()[:12], *(f"[{name}]" for name in mail["attachments"])]:
                say(f"  | {line}")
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
        locked = f" (from {_time(item.locked_until, zone)})" if item.locked_until else ""
        table([(word, does + locked * (word in ("not-done", "undo"))) for word, does in item.choices.items()], "    ")
        say()
    say(
        f"{count(len(items), 'item')}. Answer with: vorgang decide ITEM DECISION --by NAME"
        if items
        else "The inbox is empty."
    )


def standing(store: Data, *, each_action: bool = False, err: bool = False) -> None:
    if store["sealed"]:
        say("The store is sealed for a move, and can only be read.", colour="yellow", err=err)
    if store["effects_paused"]:
        say(PAUSED, colour="yellow", err=err)
        say(f"Paused: {count(len(store['paused_actions']), 'action')}.", err=err)
    for action in store["paused_actions"] if each_action else []:
        say(f"  {action['step']} in the case {action['case']}, on its event {action['trigger']}", err=err)


def waiting(report: Data, zone: ZoneInfo) -> None:
    standing(report)
    for row in report["waiting"]:
        say(f"Waiting: {count(row['count'], 'run')} of {row['step']}, the first at {_time(row['due'], zone)}.")
    if items := sum(report["open_items"].values()):
        say(f"Waiting for a person: {count(items, 'item')}. See: vorgang inbox", colour="yellow")
    if not items and not report["waiting"] and not report["paused_actions"]:
        say("Nothing is waiting.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in counts.items()) or "none"


def _rate(figures: Data) -> str:
    return "–" if figures["contradiction_rate"] is None else f"{figures['contradiction_rate']:.1%}"


def answers(figures: Data) -> list[tuple[object, ...]]:
    return [
        ("Tokens", f"{figures['input_tokens']} in, {figures['output_tokens']} out"),
        ("Answers that missed the schema", figures["schema_misses"]),
        ("Answers with invented values", figures["invented_values"]),
        ("Repairs that worked", f"{figures['repairs_worked']} of {figures['repair_calls']}"),
    ]


def report(figures: Data, zone: ZoneInfo) -> None:
    verdicts = {
        v: figures[f"effects_{v}"] for v in ("confirmed", "contradicted", "unverified", "unreadable", "pending")
    }
    guessed = f" ({count(figures['estimated_calls'], 'call')} with unknown usage, at the worst case)"
    guessed = guessed if figures["estimated_calls"] and figures["cost"] else ""
    mail = {key.replace("_", " "): n for key in ("unmatched", "set_aside", "bounced") if (n := figures[f"mail_{key}"])}
    table([
        ("Cases", f"{figures['cases']}, with {count(figures['events'], 'event')}"),
        *[("Mail", _listed(mail))] * bool(mail),
        ("Runs", _listed(figures["run_ends"])),
        ("Effects claimed done", f"{figures['effects_claimed']} ({_listed({v: n for v, n in verdicts.items() if n})})"),
        ("Contradiction rate", _rate(figures)),
        *[("Drafts held", _listed(figures["drafts_held"]))] * bool(figures["drafts_held"]),
        ("Model calls", f"{figures['model_calls']} ({_listed(figures['call_outcomes'])})"),
        *answers(figures),
        ("Cost", cost(figures["cost"], figures["unpriced_calls"]) + guessed),
    ])  # fmt: skip
    agents = [
        (a["step"], a["model"], a["model_calls"], a["input_tokens"], a["output_tokens"], f"{a['model_seconds']:.1f}",
         cost(a["cost"], a["unpriced_calls"]))
        for a in figures["agents"]
    ]  # fmt: skip
    effects = [
        (e["step"], e["file_version"], e["day"], e["effects_claimed"], e["effects_unverified"],
         e["effects_contradicted"], _rate(e))
        for e in figures["effects"]
    ]  # fmt: skip
    for header, rows in (
        (("Agent", "Model", "Calls", "Tokens in", "Tokens out", "Seconds", "Cost"), agents),
        (("Effect", "File version", "Day", "Claimed", "Unverified", "Contradicted", "Rate"), effects),
    ):
        if rows:
            say()
            table([header, *rows])
    say()
    waiting(figures, zone)


_BLOCKS = ("request", "answer", "result", "detail", "errors")
_UNSHOWN = ("time", "what", "id", "start", "status_class", *_BLOCKS)


def _entry(entry: Data, zone: ZoneInfo) -> None:
    shown = entry | ({"cost": cost(entry["cost"], 0)} if "cost" in entry else {})
    facts = ", ".join(
        f"{key} {value}" for key, value in shown.items() if key not in _UNSHOWN and value not in (None, "")
    )
    say(f"  {datetime.fromisoformat(entry['time']).astimezone(zone):%H:%M:%S}  {entry['what']}: {facts}")
    for key in _BLOCKS:
        if value := entry.get(key):
            text = value if isinstance(value, str) else dumps(value, spaced=True)
            say(f"            {key}: {' '.join(text.split())}")


def show(runs: list[Data], zone: ZoneInfo) -> None:
    for run in runs:
        on = f' on "{run["trigger"]["type"]}" ({run["trigger"]["version"]})' if run["trigger"] else ""
        say(f"{run['step']}{on}: {run['end']}", bold=True)
        say(f"  run {run['run']}, {run['file']} version {run['file_version']}, correlation {run['correlation']}")
        for entry in run["trail"]:
            _entry(entry, zone)
        say()
    if any(run["erased"] for run in runs):
        say("The case was erased, and with it what its runs have said and touched.", bold=True)
        return
    touched = [call for run in runs for call in run["touched"]]
    say("Touched outside:" if touched else "Nothing outside was written to.", bold=True)
    rows = [
        (t["via"], "undo: " * t["undo"] + t["call"], t["state"], count(t["attempts"], "attempt"), f"key {t['key']}")
        for t in touched
    ]
    table([*rows], "  ")
