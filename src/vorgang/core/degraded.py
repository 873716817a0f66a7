"""Degraded modes. Nothing is switched on or off: each run sees what is down for it, so a mode ends by itself."""

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import EventType, is_prose
from vorgang.core.exact_json import Data
from vorgang.core.steps import Agent, Fills, Mode


def down_for(agent: Agent, case: Case, trigger: Event) -> list[str]:
    """Returns the connections of the agent's mode that were down when they were last read for this input."""
    reads = (e.notes for e in case.events if e.correlation == trigger.correlation and "lookup" in e.notes)
    latest = {notes["via"]: notes["lookup"] for notes in reads if notes["lookup"] != "nothing"}
    return [name for name in (agent.degraded.if_down if agent.degraded else ()) if latest.get(name) == "down"]


def mark(mode: Mode | None, down: list[str]) -> Data:
    """Returns the entry for the note "degraded". With no mode, it is named after what is down."""
    name = mode.name if mode else f"{', '.join(down)} is down"
    return {"name": name, "down": down, "notice": mode.notice if mode else None}


def inherited(cause: Event | None, own: list[Data]) -> list[Data]:
    """Returns an event's degraded marks: its cause's and its own. An own mark replaces one for the same outage."""
    named = {name for entry in own for name in entry["down"]}
    earlier = cause.notes.get("degraded", []) if cause else []
    return [entry for entry in earlier if not named.issuperset(entry["down"])] + own


def with_notice(mode: Mode, event_type: EventType, data: Data, fills: Fills) -> Data:
    """Returns the data with the mode's notice added to its main text field, so that no template can leave it out."""
    free = [name for name, field in event_type.fields.items() if is_prose(field) and name not in fills]
    if not mode.notice or not free:
        return data
    name = "text" if "text" in free else max(free, key=lambda name: len(data.get(name) or ""))
    text = data.get(name) or ""
    return data if mode.notice in text else {**data, name: f"{text}\n\n{mode.notice}".lstrip()}
