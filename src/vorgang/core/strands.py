"""Several of a kind in one case, such as three invoices. All that follows from one of them is its strand.

A strand begins at each trigger of a step with `each`, and at each event of a rule with `for_each`. Nothing is stored
for it: it follows from the events' causes.
"""

from collections.abc import Mapping
from functools import cached_property

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Process

# For each step that tells several apart, the ids of those of them that have led to an event.
Strand = Mapping[str, frozenset[str]]


class Strands:
    """The strands of one case, each worked out when it is first asked for."""

    def __init__(self, process: Process, case: Case) -> None:
        self.process, self.case, self._several = process, case, process.several
        self._known: dict[str, Strand] = {}

    @cached_property
    def _events(self) -> Mapping[str, Event]:
        return {event.id: event for event in self.case.current.events}

    def of(self, event: Event) -> Strand:
        """Returns the event's strand. That of an event which belongs to the whole case is empty."""
        if not self._several:
            return {}
        waiting = [event.id]
        while event.id not in self._known:  # a loop, since a chain of causes can be longer than Python's stack
            one = self._events[waiting[-1]]
            causes = [id for id in (one.cause, *one.notes.get("joined", ())) if id and id in self._events]
            if unknown := [id for id in causes if id not in self._known]:
                waiting += unknown
                continue
            strand = dict.fromkeys(self._several.get(one.type, ()), frozenset([one.id]))
            for cause in causes:
                strand |= {step: ids | strand.get(step, ids) for step, ids in self._known[cause].items()}
            self._known[waiting.pop()] = strand
        return self._known[event.id]

    def apart(self, one: Event, other: Event) -> bool:
        """Whether the two stem from different ones of the same kind, as the checks of two invoices do."""
        if not (own := self.of(other)):
            return False
        return any(step in own and own[step].isdisjoint(ids) for step, ids in self.of(one).items())

    def place_of(self, event: Event) -> tuple[Event, int, int] | None:
        """Returns the one of several that the event is about, its number among them, and how many they are."""
        places = []
        superseded = self.case.superseded
        for step, ids in self.of(event).items():
            alike = [e for e in self._events.values() if step in self._several.get(e.type, ())]
            alike = [e for e in alike if e.id in ids or e.id not in superseded]
            number = max(number for number, e in enumerate(alike, 1) if e.id in ids)
            places.append((alike[number - 1], number, len(alike)))
        return max(places, key=lambda place: (place[2], -place[0].version), default=None)
