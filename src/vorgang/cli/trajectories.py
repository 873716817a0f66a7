"""Trajectories, as people read them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from vorgang.cli.output import cost, count, say, table
from vorgang.core.exact_json import Data, dumps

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
