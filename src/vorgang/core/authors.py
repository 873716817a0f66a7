"""Which people have written or corrected the values on which a step acts."""

import unicodedata
from collections.abc import Iterable, Iterator

from vorgang.core import corrections, engine_events, gates
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Process, Step
from vorgang.core.strands import Strands


def is_among(name: str, names: Iterable[str]) -> bool:
    """Whether one of the names is this one, whatever its letter case and spacing."""

    def plain(text: str) -> list[str]:
        return unicodedata.normalize("NFKC", text).casefold().split()

    return plain(name) in map(plain, names)


def _read_by_type(step: Step, strands: Strands, trigger: Event, events: Iterable[Event]) -> Iterator[Event]:
    """Yields the events that the step's templates can reach by naming their type."""
    uses = {use[:2] for template, _ in step.templates() for use in template.uses}
    for event in events:
        is_own = ("case", event.type) in uses and not strands.apart(event, trigger)
        if is_own or ("first", event.type) in uses or ("all", event.type) in uses:
            yield event


def _sources(step: Step, process: Process, case: Case, trigger: Event) -> list[Event]:
    """Returns the trigger's causes, and all that the step and the steps before it have read."""
    strands, events = Strands(process, case), case.current.events
    by_id = {event.id: event for event in events}
    found: dict[str, Event] = {}
    waiting = [*gates.causes(step, process, case, trigger), *_read_by_type(step, strands, trigger, events)]
    while waiting:
        if (event := waiting.pop()).id in found:
            continue
        found[event.id] = event
        waiting += [by_id[id] for id in (event.cause, *event.notes.get("joined", ())) if id in by_id]
        waiting += [events[version - 1] for version in event.notes.get("read", ())]
        if writer := corrections.author(event, [process]):
            waiting += _read_by_type(writer, strands, event, events[: event.version - 1])
    return list(found.values())


def of(step: Step, process: Process, case: Case, trigger: Event) -> list[str]:
    """Returns the names of those who have given or corrected a value that can reach this step on this trigger."""
    sources = _sources(step, process, case, trigger)
    ids, actions = {event.id for event in sources}, {event.notes.get("action") for event in sources} - {None}
    names: list[str | None] = [one.by for one in case.corrections if one.cause in ids]
    for event in sources:
        if event.origin == "person" and event.data and not event.type.startswith(engine_events.PREFIX):
            names.append(event.by)
        names += [event.notes.get("submitted_by"), event.notes.get("mail", {}).get("written_by")]
        names += event.notes.get("opened_by", {}).get("authors", ())
    for event in case.events:  # what a person has given in place of a target's answer
        if event.notes.get("action") in actions and ("fields" in event.notes or "result" in event.notes):
            names.append(event.by)
    return sorted({name for name in names if name})
