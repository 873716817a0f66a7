"""A stored case, with all that is known of how it ran."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import RunRecord
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.steps import Process, Step
from vorgang.engine.context import Definitions
from vorgang.ports import Store
from vorgang.stores import read


def cause_of(case: Case, event: Event) -> Event:
    """Returns the event's cause, or the event itself if it has none."""
    return next((earlier for earlier in case.events if earlier.id == event.cause), event)


def answers_to(case: Case, step: str, trigger: Event) -> list[Event]:
    """What the step's runs have written on this trigger."""
    return [event for event in case.events if event.run and (event.by, event.cause) == (step, trigger.id)]


@dataclass(frozen=True)
class Record:
    """A stored case with its runs and model calls."""

    case: Case
    runs: list[RunRecord]
    calls: list[ModelCall]
    processes: Mapping[str, Process]  # each set of files under which something in it ran

    @cached_property
    def inputs(self) -> list[Event]:
        """What no file brings about: outside events, bounces, and people's decisions and corrections."""
        others = (engine_events.DECIDED, engine_events.CANCELLED, engine_events.MAIL_BOUNCED, engine_events.CORRECTED)
        moves = (
            e for e in self.case.events if e.origin == "outside" or e.notes.keys().isdisjoint(("mail_to", "beside"))
        )
        return [
            event for event in moves if event.origin == "outside" or event.type in others or "opened_by" in event.notes
        ]

    def step_of(self, event: Event) -> Step | None:
        return self.processes[event.definition].steps.get(event.by) if event.run else None

    def trajectory(self, run: str | None, what: str) -> list[Data]:
        return [
            entry for record in self.runs if record.id == run for entry in record.trajectory if entry["what"] == what
        ]

    def of_type(self, name: str) -> Iterator[Event]:
        return (event for event in self.case.events if event.type == name)

    def counterpart(self, case: Case, event: Event) -> Event | None:
        """The stored event that has the place which this one has in the replayed case."""

        def alike(other: Event) -> bool:
            return (other.type, other.by) == (event.type, event.by)

        place = sum(map(alike, case.events[: event.version - 1]))
        stored = list(filter(alike, self.case.events))
        return stored[place] if place < len(stored) else None


def refuse_erased(case: Case) -> None:
    if case.id.startswith(engine_events.RECORD):
        raise VorgangError(f"{case.id} is a mail, and no case.")
    if case.erased:
        raise VorgangError(f"The case {case.id} has been erased, so it cannot run again.")


async def load_record(store: Store, definitions: Definitions, name: str) -> Record:
    """Reads a case's record from the real store. Raises if the case cannot run again."""
    # The case comes first: a worker may be at it, and each event that is read must find its run and its calls.
    [case] = await store.load([name])
    refuse_erased(case)
    runs, calls = await store.read(read.runs, name), await store.read(read.calls, name)
    used = {event.definition for event in case.events} | {run.definition for run in runs}
    return Record(case, runs, calls, {definition: await definitions.get(definition) for definition in used})
