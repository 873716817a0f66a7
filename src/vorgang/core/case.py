"""A case as it was read, and a change to it as the store commits it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from vorgang.core import engine_events
from vorgang.core.event import Event
from vorgang.core.exact_json import Data

ENDS = ("goal reached", "limit reached", "failed", "completed degraded")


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
    counts: Mapping[str, int] = field(default_factory=dict)  # what bounds its repeats; survives a restart

    def leased(self, token: str, until: datetime) -> "Work":
        """A row that had a lease already has been taken over."""
        return Work(
            id=self.id, case=self.case, version=self.version, step=self.step, rank=self.rank, lane=self.lane,
            definition=self.definition, due=until, token=token, takeovers=self.takeovers + bool(self.token),
            counts=self.counts,
        )  # fmt: skip


def next_in_case(rows: Sequence[Work], now: datetime) -> Work | None:
    """The one row of a case that may start: the leased one if its lease has ended, or else the first that is due."""
    due = [row for row in [row for row in rows if row.token] or rows if row.due <= now]
    if len(due) == 1:
        return due[0]
    return min(due, key=lambda row: (row.rank, row.version, row.step, row.id), default=None)


@dataclass(frozen=True, slots=True)
class PreleasedWork:
    """A new row that is stored with a lease already, for the worker whose run has queued it."""

    work: Work
    lease: timedelta


@dataclass(frozen=True, kw_only=True, slots=True)
class OpenItem:
    """An open item. It holds no customer text: that stays in the event whose id it shares."""

    id: str
    case: str
    version: int
    kind: str
    step: str | None
    trigger: int  # the version of the event that the step was working on
    reason: str | None = None  # a fixed word, where the figures count by it
    role: str | None = None
    due: datetime | None = None


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    events: tuple[Event, ...] = ()
    work: tuple[Work, ...] = ()
    items: tuple[OpenItem, ...] = ()

    @property
    def version(self) -> int:
        return len(self.events)

    def at(self, version: int) -> Event:
        return self.events[version - 1]

    def chain(self, event: Event) -> Iterator[Event]:
        """The event, its cause, the cause of that, and so on."""
        yield event
        for earlier in reversed(self.events[: event.version - 1]):
            if earlier.id == event.cause:
                event = earlier
                yield event

    def ancestors(self, events: Iterable[Event]) -> list[Event]:
        """The events and all that led to them, through joins too, latest first."""
        wanted, found = {event.id for event in events}, []
        for event in reversed(self.events):
            if event.id in wanted:
                found.append(event)
                wanted |= {event.cause or "", *event.notes.get("joined", ())}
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
        """A final event was written, and nobody has reopened the case since."""
        return next((bool(e.notes["closes"]) for e in reversed(self.events) if "closes" in e.notes), False)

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
        """Its chain began before a cancellation, and sets nothing more going, even if the case is opened again."""
        if (cancellation := self.cancellation) is None:
            return False
        return any(earlier.correlation == event.correlation for earlier in self.events[: cancellation.version - 1])


@dataclass(frozen=True, kw_only=True, slots=True)
class RunRecord:
    """What a run did while one worker had it in hand. `end` is one of ENDS, or why it was only laid down."""

    id: str
    case: str
    step: str
    trigger: int
    correlation: str
    definition: str
    started: datetime
    seconds: float
    end: str
    trail: list[Data]


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportedSuccess:
    """A target has said "done". The read-back's verdict is kept beside it, for the contradiction rate."""

    id: str
    step: str
    file_version: str
    day: date
    verdict: str  # unverified, pending, confirmed, contradicted or unreadable


@dataclass(kw_only=True, slots=True)
class Change:
    """All that one decision does to one case. The store commits the whole or none of it."""

    case: str
    expected: int | None  # the version that the decision rests on; None if it appends nothing and rests on none
    fence: Work | None = None  # this row must still carry this token
    events: list[Event] = field(default_factory=list)
    dequeue: list[str] = field(default_factory=list)
    queue: list[Work] = field(default_factory=list)
    preleased: PreleasedWork | None = None  # in place of the queued row with its id
    opens: list[OpenItem] = field(default_factory=list)
    closes: list[str] = field(default_factory=list)
    holds: dict[str, str] = field(default_factory=dict)  # key to owner: no other owner may hold the key
    frees: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # by SHA-256
    successes: list[ReportedSuccess] = field(default_factory=list)
    record: RunRecord | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a change was not committed."""

    # "version": the case has moved on; "fenced": the lease is lost, or the case erased; "held": a key is taken
    reason: str
    case: str | None = None  # for "held": the case that holds the key
