"""Gates at run time. `check` has proved them for the files; this looks at what has really happened."""

from vorgang.core import corrections
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.i18n import alternatives, worded
from vorgang.core.steps import Gate, Process, Step
from vorgang.core.strands import Strands


def versions(step: Step, own: Process, newest: Process) -> list[Step]:
    """Returns the step as it is now, under whatever name, and as its chain knows it. The gates of both apply."""
    if newest is own:
        return [step]

    def renamed(other: Step) -> bool:
        same_work = bool(set(other.writes) & set(step.writes)) or (bool(step.calls) and other.calls == step.calls)
        return other.name not in own.steps and other.kind == step.kind and same_work

    if step.name in newest.steps:
        return [newest.steps[step.name], step]
    declared = [other for other in newest.steps.values() if step.name in other.formerly and other.kind == step.kind]
    return [*(declared or filter(renamed, newest.steps.values())), step]


def role_in_force(step: Step, own: Process, newest: Process) -> str | None:
    """Returns the role that the step has now, under whatever name. It also guards items that were opened without."""
    return next((version.role for version in versions(step, own, newest) if version.role), None)


def joined_events(step: Step, process: Process, case: Case, trigger: Event) -> list[Event]:
    """Returns the latest event of each type that the step joins, up to the trigger and without it.

    With `each`, the first one after the trigger stands in where there is none before. Another strand's never counts.
    """
    if not step.joins:
        return []
    events, strands = case.current.events, Strands(process, case)
    candidates = events[: trigger.version]
    if step.each:
        void = superseded if trigger.id not in (superseded := case.superseded) else set()
        candidates = tuple(e for e in (*reversed(events[trigger.version :]), *candidates) if e.id not in void)
    latest = {e.type: e for e in candidates if e.type in step.joins and not strands.apart(e, trigger)}
    return [event for event in latest.values() if event.id != trigger.id]


def not_joined(step: Step, process: Process, case: Case, trigger: Event) -> list[str]:
    """Returns the types for which a join with `each` has to hold this trigger."""
    there = {trigger.type, *(event.type for event in joined_events(step, process, case, trigger))}
    return [name for name in step.joins if name not in there]


def causes(step: Step, process: Process, case: Case, trigger: Event) -> list[Event]:
    """Returns the trigger, the events joined with it, and all that led to them, latest first."""
    return case.current.ancestors([trigger, *joined_events(step, process, case, trigger)])


def unpassed(step: Step, own: Process, newest: Process, case: Case, trigger: Event) -> Gate | None:
    """Returns the first `only_after` gate of which no event is among the trigger's causes, or None.

    An event that a correction has overtaken does not count, nor does one that another case has written.
    """
    gates = [gate for version in versions(step, own, newest) for gate in version.only_after]
    if not gates:
        return None
    # An event of a released type counts only as a reviewer's or a person's, whatever older files allowed.
    released = {*own.released, *newest.released}
    found = causes(step, own, case, trigger)
    void = corrections.void_as_gates(case, found, (own, newest)) | {e.id for e in found if "opened_by" in e.notes}
    passed = {
        e.type
        for e in found
        if e.id not in void and (e.type not in released or "released" in e.notes or e.origin == "person")
    }
    return next((gate for gate in gates if passed.isdisjoint(gate)), None)


def spelled(gate: Gate) -> str:
    return alternatives(worded('"{}"', name) for name in gate)


def unreleased(step: Step, process: Process, case: Case, trigger: Event, version: int) -> set[str]:
    """Returns the ids of the drafts that no reviewer has released by this version, if the step is behind a gate."""
    if not process.released:
        return set()
    if not step.only_after and not any(
        event.type in process.released for event in causes(step, process, case, trigger)
    ):
        return set()
    drafts = {name for reviewer in process.released.values() for name in reviewer.hears}
    cleared = {event.notes.get("released"): event.version for event in case.events[:version]}
    own = (event for event in case.current.events if event.type in drafts)
    return {event.id for event in own if cleared.get(event.id, 0) <= event.notes.get("corrected", 0)}
