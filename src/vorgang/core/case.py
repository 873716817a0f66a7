"""A case as it was read from the store: its events, the work that is queued for it, and its open items."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypedDict

from vorgang.core import engine_events
from vorgang.core.event import Event
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind

HELD = datetime(9500, 1, 1, 0, 0, 0, 1, tzinfo=UTC)  # when a trigger is due that a join holds: not until it is woken


class Counts(TypedDict, total=False):
    """What a work row remembers between the stretches of its run. It bounds repeats, and survives a restart.

    A waiting timer has one more key, which `timer_mark` makes, and so has a run in an outage: see `outage_mark`.
    """

    deadline: int  # 1: the row waits for a time that its step has set: a timer's, a task's or an approval's
    doubted: int  # 1: the release after a restore has left this action to a person
    model_down: int  # 1: the agent's model is down, and the run goes on in its degraded mode
    repairs: int  # answers that were sent back to the model
    stale: int  # answers that new input has overtaken
    outages: int  # model calls that got no answer
    spared: int  # an effect's attempts up to this version of the case fell into an outage, and do not count
    throttled: int  # model calls that were turned away for now
    waited: int  # the seconds spent waiting after those
    attempts: int  # a lookup's calls
    contradicted: int  # the version of the attempt that the last read-back has contradicted, or 0


def timer_mark(writes: str) -> str:
    """Returns the key in `Counts` by which a waiting timer is still recognised after its step was renamed."""
    return f"for {writes}"


def outage_mark(lane: str) -> str:
    """Returns the key in `Counts` that says since when, in seconds since 1970, the run has had no answer from there."""
    return f"down {lane}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Work:
    """A step that still has to run on an event."""

    id: str
    case: str
    version: int  # of the trigger
    step: str
    rank: int  # within a case, the lower rank runs first
    lane: str  # the scarce thing that it needs, such as a model; "" for none
    definition: str
    due: datetime  # while it is leased: when the lease ends
    token: str | None = None
    takeovers: int = 0
    counts: Counts = field(default_factory=Counts)

    @property
    def has_deadline(self) -> bool:
        """Whether the step has run before, and has set the time at which this row is due."""
        return "deadline" in self.counts

    @property
    def awaits_deadline(self) -> bool:
        """Whether it has a deadline, and no worker has taken it up yet."""
        return self.has_deadline and self.token is None

    @property
    def is_held(self) -> bool:
        """Whether a join with `each` holds this trigger until the joined types are there."""
        return self.due == HELD and not self.has_deadline

    def leased(self, token: str, until: datetime) -> "Work":
        """Returns the row with this lease. If it had one already, that counts as a takeover."""
        takeovers = self.takeovers + 1 if self.token else self.takeovers
        return Work(
            id=self.id, case=self.case, version=self.version, step=self.step, rank=self.rank, lane=self.lane,
            definition=self.definition, due=until, token=token, takeovers=takeovers, counts=self.counts,
        )  # fmt: skip


def next_in_case(rows: Sequence[Work], now: datetime) -> Work | None:
    """Returns the one row of a case that may start now, or None.

    While a row is leased, no other may start, and that one only once its lease has ended. Otherwise it is the first
    that is due, by rank and then by the age of its trigger.
    """
    leased = [row for row in rows if row.token]
    due = [row for row in leased or rows if row.due <= now]
    if len(due) == 1:
        return due[0]
    return min(due, key=lambda row: (row.rank, row.version, row.step, row.id), default=None)


@dataclass(frozen=True, kw_only=True, slots=True)
class OpenItem:
    """An inbox item that waits for a person. Customer text stays in the event whose id it shares."""

    id: str
    case: str
    version: int
    kind: ItemKind
    step: str | None
    trigger: int  # the version of the event that the step was working on
    reason: str | None = None  # a fixed word, where the figures count by it
    role: str | None = None
    due: datetime | None = None
    assigned_to: str | None = field(default=None, compare=False)  # it is the same item whoever has it


def _corrected(event: Event, correction: Event) -> Event:
    notes = event.notes | Notes(corrected=correction.version)
    notes["backed"] = [
        entry
        for entry in event.notes.get("backed", ())
        if event.data.get(name := entry["field"].partition(".")[0].partition("[")[0])
        == correction.data["data"].get(name)
    ]
    data = correction.data
    return replace(event, type=data["type"], data=data["data"], definition=correction.definition, notes=notes)


@dataclass(frozen=True, slots=True)
class Case:
    """A snapshot of one case. Its version is the number of its events."""

    id: str
    events: tuple[Event, ...] = ()
    work: tuple[Work, ...] = ()
    items: tuple[OpenItem, ...] = ()

    @property
    def version(self) -> int:
        return len(self.events)

    @property
    def size(self) -> int:
        """The events that count towards `events_per_case`.

        Repeats of a call do not, or an outage would use them up. Neither do looks at a value, or any reader could.
        """
        attempts = (engine_events.EFFECT_STARTED, engine_events.EFFECT_ANSWERED)
        counted = (event for event in self.events if event.type != engine_events.REVEALED)
        return sum(event.type not in attempts or event.data.get("attempt", 1) == 1 for event in counted)

    def at(self, version: int) -> Event:
        return self.events[version - 1]

    @property
    def corrections(self) -> list[Event]:
        """Oldest first. Each has the event that it corrects as its cause."""
        return [event for event in self.events if event.type == engine_events.CORRECTED and event.data]

    @property
    def corrections_handed_on(self) -> list[Event]:
        """The corrections that have handed their event to its steps again, oldest first."""
        return [correction for correction in self.corrections if correction.data["again"]]

    @property
    def current(self) -> "Case":
        """The case as steps and people are to read it: each event with the type and data of its latest correction."""
        if not (latest := {correction.cause: correction for correction in self.corrections}):
            return self
        return replace(self, events=tuple(_corrected(e, latest[e.id]) if e.id in latest else e for e in self.events))

    def as_of(self, version: int) -> "Case":
        """Returns the events up to this version, with only the corrections that were known by then."""
        return Case(self.id, self.events[:version]).current

    @property
    def superseded(self) -> set[str]:
        """The ids of the events that had followed from a corrected one when that was handed to its steps again.

        What an effect has done is a fact, so its event and all that follows from that stand.
        """
        found: set[str] = set()
        for correction in self.corrections_handed_on:
            earlier = self.followers(self.at(correction.data["version"]), past_effects=False)
            found.update(event.id for event in earlier if event.version < correction.version)
        return found

    def last_offer(self, event: Event) -> Event:
        """Returns the latest correction that has handed this event to its steps again, or else the event."""
        again = (one for one in reversed(self.corrections_handed_on) if one.cause == event.id)
        return next(again, event)

    @property
    def has_work(self) -> bool:
        """Whether anything will run by itself. What a join holds will not."""
        return not all(work.is_held for work in self.work)

    @property
    def awaited_items(self) -> list[OpenItem]:
        """The items that the case waits for, which spot checks are not."""
        return [item for item in self.items if item.kind != ItemKind.SPOT_CHECK]

    def followers(self, event: Event, *, past_effects: bool = True) -> list[Event]:
        """Returns all that this event has led to, through joins too, oldest first. Its corrections are left out."""
        ids, found = {event.id}, []
        for later in self.events[event.version :]:
            follows = later.cause in ids or not ids.isdisjoint(later.notes.get("joined", ()))
            if follows and later.type != engine_events.CORRECTED and (past_effects or "effect" not in later.notes):
                ids.add(later.id)
                found.append(later)
        return found

    def chain(self, event: Event) -> Iterator[Event]:
        """The event, its cause, the cause of that, and so on."""
        yield event
        for index in range(event.version - 2, -1, -1):
            if event.cause is None:
                return
            if self.events[index].id == event.cause:
                event = self.events[index]
                yield event

    def ancestors(self, events: Iterable[Event]) -> list[Event]:
        """The events and all that led to them, through joins too, latest first."""
        versions = {event.id: event.version for event in events}
        wanted = set(versions)
        found = []
        for event in reversed(self.events[: max(versions.values(), default=0)]):
            if event.id in wanted:
                found.append(event)
                wanted.remove(event.id)
                wanted.update(filter(None, (event.cause, *event.notes.get("joined", ()))))
                if not wanted:
                    break
        return found

    @property
    def takeover(self) -> Event | None:
        """The latest task by which a person still holds the case."""
        since: set[str] = set()
        released: set[str] = set()  # steps that have given it back, under whatever name that event has by now
        for event in reversed(self.events):
            if "takeover" in event.notes and since.isdisjoint(event.notes["takeover"]) and event.by not in released:
                return event
            if event.notes.get("closes"):
                return None
            since.add(event.type)
            released.add(event.notes.get("gives_back", ""))
        return None

    @property
    def closed(self) -> bool:
        """Whether a final event was written, and nobody has reopened the case since."""
        return next((bool(e.notes["closes"]) for e in reversed(self.events) if "closes" in e.notes), False)

    @property
    def linked(self) -> list[str]:
        """The id of the case that has opened this one, and the ids of those that it has opened."""
        opener = [event.notes["opened_by"]["case"] for event in self.events[:1] if "opened_by" in event.notes]
        return opener + [e.data["case"] for e in self.events if e.type == engine_events.CASE_OPENED and e.data]

    @property
    def erased(self) -> bool:
        return bool(self.events) and self.events[-1].type == engine_events.ERASED

    @property
    def cancellation(self) -> Event | None:
        for event in reversed(self.events):
            if event.type == engine_events.CANCELLED:
                return event
        return None

    def cut_off(self, event: Event) -> bool:
        """Whether the event's chain began before a cancellation. It then starts no step, even in a reopened case."""
        if (cancellation := self.cancellation) is None:
            return False
        return any(earlier.correlation == event.correlation for earlier in self.events[: cancellation.version - 1])
