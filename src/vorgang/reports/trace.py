"""Trajectories: what each run did, and what it touched outside."""

from collections.abc import Container

from vorgang.connections.calls import summary
from vorgang.core import engine_events, redaction
from vorgang.core.action_history import SUCCESS, action_of
from vorgang.core.case import Case
from vorgang.core.change import RunRecord
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import FINAL_ENDS
from vorgang.engine.context import Context
from vorgang.stores import read

# A run's record has these as its calls.
_OF_CALLS = (engine_events.EFFECT_STARTED, engine_events.EFFECT_ANSWERED, engine_events.EFFECT_CHECKED)


class NoTrace(VorgangError):
    """Nothing has this id."""


async def trace(context: Context, reference: str) -> list[Data]:
    """Returns the runs that belong to the id of a run, an event, a case or a correlation, oldest first."""
    if not (found := await context.store.read(read.cases_of, storable(reference))):
        raise NoTrace(f'There is no run, event, case or correlation id "{shorten(reference, 60)}".')
    runs = [run for case in await context.store.load(found) for run in await runs_of(context, case, reference)]
    return sorted(runs, key=lambda run: run["started"])


async def runs_of(context: Context, case: Case, reference: str, only: Container[str] | None = None) -> list[Data]:
    """Returns the case's runs that belong to `reference`, with sensitive values hidden. `only` narrows them by id."""
    records, calls = await context.store.read(read.runs, case.id), await context.store.read(read.calls, case.id)
    sets = {event.definition for event in case.events} | {record.definition for record in records}
    processes = {name: await context.definitions.get(name) for name in sets | {call.definition for call in calls}}
    # Again on reading: a value may have been marked sensitive only after the run had been recorded.
    redactor = redaction.redactor_for(case, [*processes.values(), await context.definitions.newest()], context.settings)
    event = next((event for event in case.events if event.id == reference), None)
    wanted = (event.run or event.correlation) if event else reference
    # A run whose worker died has no record, but its events and model calls tell of it.
    ids = [*(e.run for e in case.events if e.run), *(record.id for record in records), *(call.run for call in calls)]
    runs = []
    for run in (run for run in dict.fromkeys(ids) if only is None or run in only):
        own_records = [record for record in records if record.id == run]
        own_events = [event for event in case.events if event.run == run]
        told = _described(case, run, own_records, own_events, [call for call in calls if call.run == run])
        if wanted in (case.id, run, told["correlation"]):
            process = processes[told["definition"]]
            step = process.steps[told["step"]]
            told |= {"kind": step.kind, "file": step.file, "file_version": process.version_of(step)}
            runs.append(told | {key: redaction.cleaned(told[key], redactor) for key in ("trail", "touched")})
    return runs


def _described(case: Case, run: str, records: list[RunRecord], events: list[Event], calls: list[ModelCall]) -> Data:
    """Returns one run as `trace` gives it, put together from its records, events and model calls."""
    trajectory = [entry for record in records for entry in record.trajectory]
    noted = {entry["id"]: entry for entry in trajectory if entry["what"] == "model"}
    for call in calls:
        if call.id not in noted:
            trajectory.append({"time": call.started.isoformat(), "what": "model", "id": call.id, "model": call.model})
        tokens = {"input_tokens": call.usage.input_tokens, "output_tokens": call.usage.output_tokens}
        named = {"answered_by": call.answered_by} if call.answered_by else {}
        noted.get(call.id, trajectory[-1]).update(outcome=call.outcome, cost=call.cost, **tokens, **named)
    sent = {entry["start"] for entry in trajectory if entry["what"] == "write"}
    for event in events:
        entry = {"time": event.recorded.isoformat(), "what": "event", "type": event.type, "version": event.version}
        if case.erased:
            trajectory.append(entry)
        elif event.type == engine_events.EFFECT_STARTED and event.version not in sent:
            trajectory.append(entry | {"via": event.data["via"], "request": event.data["request"]})
        elif event.type not in _OF_CALLS:
            if event.origin == "engine" and "detail" in event.data:
                entry["detail"] = event.data["detail"]
            trajectory.append(entry)
    trajectory.sort(key=lambda entry: entry["time"])
    latest: RunRecord | Event | ModelCall = (records or events or calls)[-1]
    end: str | None = next((record.end for record in records if record.end in FINAL_ENDS), None)
    if end is None:  # a later run of the same agent can stand in for one that was put back
        end = "not ended yet" if any(work.id == run for work in case.work) else "superseded"
    cause = events[0].cause if events else None
    trigger = case.at(records[0].trigger) if records else next((e for e in case.events if e.id == cause), None)
    return {
        "run": run,
        "case": case.id,
        "step": latest.by if isinstance(latest, Event) else latest.step,
        "correlation": latest.correlation,
        "definition": latest.definition,
        "trigger": trigger and {"type": trigger.type, "version": trigger.version},
        "started": min([*(record.started.isoformat() for record in records), *(entry["time"] for entry in trajectory)]),
        "seconds": round(sum(record.seconds for record in records), 3),
        "end": end,
        "trail": trajectory,
        "touched": _touched(case, events, trigger) if trigger and not case.erased else [],
        "erased": case.erased,
    }


def _touched(case: Case, events: list[Event], trigger: Event) -> list[Data]:
    """Returns the writing calls of this run, each with what is known of it now."""
    starts = {(e.data["part"], e.data["undo"]): e for e in events if e.type == engine_events.EFFECT_STARTED}
    touched = []
    for (part, undo), start in starts.items():
        leg = action_of(case, start.by, trigger).leg(part, undo)
        if leg.confirmed or leg.declared:
            state = "verified" if leg.confirmed else "declared done"
        elif leg.success:
            state = "unconfirmed" if leg.check else "unverified"
        elif leg.partly:
            state = "partly done"
        else:
            state = "unknown" if leg.doubts else "not done"
        if (own := leg.attempts[start.data["attempt"] - 1]) not in leg.standing:
            state = "claimed, but not done" if own.outcome in SUCCESS else "declared not done"
        facts = {"via": start.data["via"], "call": summary(start.data["request"]), "key": start.data["key"]}
        touched.append({**facts, "part": part, "undo": undo, "attempts": start.data["attempt"], "state": state})
    return touched
