"""What can still happen in an open case, going by the routing alone. Every condition is taken to be able to hold."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Effect, Person, Process, Step, Timer


@dataclass(frozen=True)
class Outlook:
    steps: dict[str, Step]
    types: set[str]


@dataclass(frozen=True)
class Pause:
    """A timer or a person that the case waits for, or will. What follows it takes the newest routing."""

    step: Step
    own: Process
    trigger: Event
    item: bool = False
    before: frozenset[str] = frozenset()  # the types that can be written on the way to it


def outlook(process: Process, case: Case, coming: Iterable[str], without: str = "") -> Outlook:
    """What the `coming` types can lead to, on paths along which no event of the type `without` is written."""
    had, found = {event.type for event in case.events}, Outlook({}, set(coming) - {without})

    def wakes(step: Step) -> bool:
        known = had | found.types
        return not found.types.isdisjoint(step.hears) and known >= set(step.joins) and bool(known & set(step.listens))

    while woken := [step for step in process.steps.values() if step.name not in found.steps and wakes(step)]:
        found.steps.update({step.name: step for step in woken})
        found.types.update(name for step in woken for name in step.outputs if name != without)
    return found


def replies(process: Process, case: Case) -> set[str]:
    """The outside types that can follow. The one that opened the case is taken not to come again."""
    return {name for name, kind in process.declared.items() if kind.outside} - {case.events[0].type}


def pauses(case: Case, processes: Mapping[str, Process]) -> Iterator[Pause]:
    def from_step(step: Step, own: Process, trigger: Event) -> Iterator[Pause]:
        ahead = Outlook({"": step}, set()) if isinstance(step, Timer | Person) else outlook(own, case, step.outputs)
        later = [found for found in ahead.steps.values() if isinstance(found, Timer | Person)]
        return (Pause(found, own, trigger, before=frozenset(ahead.types)) for found in later)

    for work in case.work:
        own = processes[work.definition]
        if (step := own.steps.get(work.step)) and not (isinstance(step, Person) and "deadline" in work.counts):
            yield from from_step(step, own, case.at(work.version))
    for wait in case.waits:
        own, trigger = processes[case.at(wait.version).definition], case.at(wait.trigger)
        if wait.reason != engine_events.BOUNCED and (step := own.steps.get(wait.step or "")):
            yield from from_step(step, own, trigger) if isinstance(step, Effect) else [Pause(step, own, trigger, True)]
