"""Gates at run time. `check` has proved them for the files; this looks at what has really happened."""

from vorgang.core import corrections
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Gate, Process, Step


def versions(step: Step, own: Process, newest: Process) -> list[Step]:
    """Returns the step as it is now, under whatever name, and as its chain knows it. The gates of both apply."""
    if newest is own:
        return [step]

    def renamed(other: Step) -> bool:
        same_work = bool(set(other.writes) & set(step.writes)) or (bool(step.calls) and other.calls == step.calls)
        return other.name not in own.steps and other.kind == step.kind and same_work

    if step.name in newest.steps:
        return [newest.steps[step.name], step]
    return [*filter(renamed, newest.steps.values()), step]


def role_in_force(step: Step, own: Process, newest: Process) -> str | None:
    """Returns the role that the step has now, under whatever name. It also guards items that were opened without."""
    return next((version.role for version in versions(step, own, newest) if version.role), None)


def joined_events(step: Step, case: Case, trigger: Event) -> list[Event]:
    """Returns the latest event of each type that the step joins, up to the trigger and without it."""
    if not step.joins:
        return []
    latest = {event.type: event for event in case.current.events[: trigger.version] if event.type in step.joins}
    return [event for event in latest.values() if event.id != trigger.id]


def causes(step: Step, case: Case, trigger: Event) -> list[Event]:
    """Returns the trigger, the events joined with it, and all that led to them, latest first."""
    return case.current.ancestors([trigger, *joined_events(step, case, trigger)])


def unpassed(step: Step, own: Process, newest: Process, case: Case, trigger: Event) -> Gate | None:
    """Returns the first `only_after` gate of which no event is among the trigger's causes, or None.

    An event that a correction has overtaken does not count.
    """
    gates = [gate for version in versions(step, own, newest) for gate in version.only_after]
    if not gates:
        return None
    # An event of a released type counts only as a reviewer's or a person's, whatever older files allowed.
    released = {*own.released, *newest.released}
    found = causes(step, case, trigger)
    void = corrections.void_as_gates(case, found, (own, newest))
    passed = {
        e.type
        for e in found
        if e.id not in void and (e.type not in released or "released" in e.notes or e.origin == "person")
    }
    return next((gate for gate in gates if passed.isdisjoint(gate)), None)


def spelled(gate: Gate) -> str:
    return " or ".join(f'"{name}"' for name in gate)


def unreleased(step: Step, process: Process, case: Case, trigger: Event) -> set[str]:
    """Returns the ids of the drafts that no reviewer has released, if the step is behind a gate."""
    if not process.released:
        return set()
    if not step.only_after and not any(event.type in process.released for event in causes(step, case, trigger)):
        return set()
    drafts = {name for reviewer in process.released.values() for name in reviewer.hears}
    cleared = {event.notes.get("released"): event.version for event in case.events[: trigger.version]}
    own = (event for event in case.current.events if event.type in drafts)
    return {event.id for event in own if cleared.get(event.id, 0) <= event.notes.get("corrected", 0)}
