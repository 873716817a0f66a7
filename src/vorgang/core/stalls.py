"""Whether a case is stalled: it is open, nothing will ever move it, and the files do not mean it to rest there."""

from collections.abc import Mapping
from dataclasses import dataclass

from vorgang.core import engine_events, gates
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.outcomes import Choice
from vorgang.core.steps import Process, Step

# These are on record in a case, and do not move it.
NO_MOVES = (
    engine_events.MAIL_NOTED,
    engine_events.RESUMED,
    engine_events.CORRECTED,
    engine_events.NOTED,
    engine_events.REVEALED,
)
DECLINING = (Choice.DISMISS, Choice.REJECT)


@dataclass(frozen=True, kw_only=True)
class Stall:
    """Why a case is stalled. Either steps have missed events, or a person's decision was its last move."""

    missed: tuple[tuple[Event, tuple[Step, ...]], ...] = ()
    declined: Event | None = None


def new_listeners(name: str, own: Process, newest: Process) -> list[Step]:
    """Returns the steps in force that listen to this type, and did not under the files `own` by any name."""
    known = {version.name for step in own.listeners(name) for version in gates.versions(step, own, newest)}
    return [step for step in newest.listeners(name) if step.name not in known]


def stall_of(case: Case, processes: Mapping[str, Process], newest: Process) -> Stall | None:
    """Returns why the case is stalled, or None. `processes` has the files under which its events were written."""
    if case.has_work or case.awaited_items or case.closed or case.id.startswith(engine_events.RECORD):
        return None
    if not (moves := _moves(case)):
        return None
    # An event that nobody heard stays a loose end, even if the customer has written again since.
    declared = (e for e in moves[:-1] if e.origin != "engine" and not e.type.startswith(engine_events.PREFIX))
    ends = [event for event in declared if not processes[case.last_offer(event).definition].listeners(event.type)]
    missed = [(end, _never_had(end, case, processes, newest)) for end in (*ends, moves[-1]) if not case.cut_off(end)]
    if missed := [(event, steps) for event, steps in missed if steps]:
        return Stall(missed=tuple(missed))
    decision = _last_decision(case, moves[-1])
    return Stall(declined=decision) if decision and is_unheard_refusal(decision, case, processes) else None


def _moves(case: Case) -> list[Event]:
    """Returns the events that have moved the case and still stand, each as the steps were last given it."""
    superseded, handed_on = case.superseded, {correction.cause for correction in case.corrections_handed_on}
    return [
        corrected if stored.id in handed_on else stored
        for stored, corrected in zip(case.events, case.current.events, strict=True)
        if stored.type not in NO_MOVES and "beside" not in stored.notes and stored.id not in superseded
    ]


def _never_had(event: Event, case: Case, processes: Mapping[str, Process], newest: Process) -> tuple[Step, ...]:
    offer = case.last_offer(event)
    steps = new_listeners(event.type, processes[offer.definition], newest)
    for later in case.events[offer.version :] if steps else ():
        if later.cause == event.id and later.type == engine_events.RESUMED:
            still_new = [step.name for step in new_listeners(event.type, processes[later.definition], newest)]
            steps = [step for step in steps if step.name in still_new]
        elif later.cause == event.id:  # a person's "retry" has given it to the step
            steps = [step for step in steps if step.name != later.notes.get("for", later.by)]
    return tuple(steps)


def consequences(decision: Event, case: Case) -> list[Event]:
    """Returns a decision's event, and what the engine has written with it: a rejection, and the step's own for that."""
    found = [decision]
    for event in case.events[decision.version :]:
        is_rejection = event.type == engine_events.APPROVAL_REJECTED and len(found) == 1
        if not is_rejection and (
            len(found) != 2 or event.cause != found[1].id or event.origin != "engine" or event.run
        ):
            break
        found.append(event)
    return found


def _last_decision(case: Case, last: Event) -> Event | None:
    decisions = (e for e in case.events[max(last.version - 3, 0) : last.version] if e.type == engine_events.DECIDED)
    return next((decision for decision in decisions if last in consequences(decision, case)), None)


def is_unheard_refusal(decision: Event, case: Case, processes: Mapping[str, Process]) -> bool:
    """Whether a person has dismissed, discarded or rejected something, and no step has gone on from that."""
    events = consequences(decision, case)
    resumed = {event.cause for event in case.events[decision.version :] if event.type == engine_events.RESUMED}
    heard = any(processes[event.definition].listeners(event.type) or event.id in resumed for event in events)
    return decision.data["decision"] in DECLINING and not heard
