"""What the engine needs from the world. Each technology implements one of these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Protocol, TypeVar

from vorgang.core.audits import Finding, Page
from vorgang.core.cases import Case, Change, Refusal, RunRecord, Wait, Work
from vorgang.core.editing.edits import Edit, Publication, Version
from vorgang.core.errors import VorgangError
from vorgang.core.events import Event
from vorgang.core.images import Image
from vorgang.core.items import Listing, Selection
from vorgang.core.jsontext import Data
from vorgang.core.ledger import Cap, ModelCall, Reservation, Usage
from vorgang.core.moves import Move, Table, What
from vorgang.core.overviews import Backlog, Load, Scan
from vorgang.core.periods import Grid
from vorgang.core.users import Kind, User

T = TypeVar("T")
SEALED = 'The store is sealed for a move, and can only be read. Use the new one, or see "vorgang unseal --help".'
NO_ROOM = "Is the disk full? All that was acknowledged is kept. Make room, and try again."


class Clock(Protocol):
    def now(self) -> datetime: ...

    async def sleep(self, seconds: float) -> None:
        """Lets time pass while there is nothing to do."""


class LeaseLost(Exception):
    """Another worker has taken the run over."""


class StoreError(VorgangError):
    """The store is out of order. No run is to blame."""


class StoreBusy(StoreError):
    """The store is locked or out of reach, and the same call may succeed later."""


class Movable(Protocol):
    """The part of a store that backs it up and moves it. Each `id` is new, and names an entry in `moves`."""

    async def moves(self) -> list[Move]:
        """Oldest first."""

    async def dump(self, write: Callable[[Iterable[Table]], T]) -> T:
        """Gives every table to `write`, from one snapshot. If that breaks off, `write` is called again."""

    async def restore(self, id: str, tables: Callable[[], Iterable[Table]], way_in: Callable[[], What]) -> None:
        """Fills an empty store. `way_in` is asked once all rows are in, before the commit."""

    async def seal(self, id: str) -> Move: ...

    async def move_out(self, id: str, seal: Move) -> bool: ...

    async def unseal(self, id: str, by: str) -> None: ...

    async def parked(self) -> list[Work]: ...

    async def release(self, id: str, by: str, doubted: Sequence[str]) -> None: ...

    async def wake_released(self) -> None: ...


class Users(Protocol):
    """The part of a store that knows who may sign in. It is only ever given the hash of a secret."""

    async def users(self) -> list[User]: ...

    async def add_user(self, user: User, token: str | None) -> bool:
        """False if the name is taken by a user who has a token."""

    async def revoke_user(self, name: str) -> bool: ...

    async def grant(self, name: str, secret: str, kind: Kind, life: timedelta) -> bool: ...

    async def secret_holder(self, secret: str, kind: Kind) -> User | None: ...

    async def spend_secret(self, secret: str, kind: Kind) -> User | None: ...


class Drafts(Protocol):
    """The part of a store that the editor uses."""

    async def draft(self, author: str) -> list[Edit]: ...

    async def drafters(self) -> dict[str, datetime]:
        """Who has a draft, and when they last saved it."""

    async def save_draft(self, author: str, edits: Sequence[Edit]) -> None:
        """Other files' edits stay. One that changes nothing takes its file out of the draft."""

    async def publish(
        self, definition: str, files: Mapping[str, str], publication: Publication, edits: Sequence[Edit]
    ) -> None:
        """Activates the files, records who did, and takes the edits out of the draft."""

    async def published(self, id: str) -> bool: ...

    async def versions(self, upto: int, limit: int) -> list[Version]:
        """Newest first, from the one with this number."""

    async def spend_on_trial(self, day: date, calls: int, cost: Decimal) -> tuple[int, Decimal]:
        """Adds these. Returns the day's calls and cost, of trials and real cases together."""


class Store(Drafts, Movable, Users, Protocol):
    """Every method is one transaction, and durable when it returns. None is open between calls."""

    async def commit(self, changes: Sequence[Change], *, together: bool = False) -> list[Refusal | None]:
        """Many changes in one commit, each judged alone and in order.

        With `together`, one refusal leaves all of them unstored.
        """

    async def load(self, cases: Sequence[str]) -> list[Case]:
        """A case that does not exist comes back with no events."""

    async def recent(self, limit: int) -> list[str]:
        """The cases that were opened last, newest first, less the erased ones and the records of mail."""

    async def scan(self, query: str, after: str | None, limit: int, seconds: float) -> Scan | None:
        """The newest cases with these words, as far as the time allows. None if there is no case `after`."""

    async def step_load(self, recent: int) -> Load: ...

    async def backlog(self, step: str, deadlines: bool, limit: int) -> Backlog: ...

    async def holders(self, keys: Sequence[str]) -> dict[str, str]:
        """For each of these keys that is held, the case that holds it."""

    async def claim(self, room: Mapping[str, int], lease: timedelta) -> list[Work]:
        """Leases rows that are due and first in their case: up to `room[lane]` a lane, one for a lane not named."""

    async def startable(self, each: int) -> list[Work]:
        """The rows that could be claimed now, the oldest `each` of every step. Nothing is leased."""

    async def claim_row(self, id: str, lane: str, lease: timedelta) -> Work | None:
        """Leases this row, if it is still in this lane, due and first in its case."""

    async def renew(self, held: Sequence[Work], lease: timedelta) -> None: ...

    async def next_due(self) -> tuple[datetime | None, bool]:
        """When the earliest row is due, and whether any is leased."""

    async def reserve(self, wanted: Sequence[Reservation]) -> list[Cap | LeaseLost | None]:
        """Books each call, or says what is in its way."""

    async def book(self, calls: Sequence[ModelCall]) -> None:
        """Replaces reservations with what happened. It needs no lease: the money is spent either way."""

    async def activate(self, definition: str, files: Mapping[str, str]) -> None: ...

    async def active(self) -> str | None: ...

    async def definition(self, definition: str) -> Mapping[str, str]: ...

    async def file(self, sha256: str) -> bytes | None: ...

    async def events(self, after: tuple[str, int] | None, limit: int, *, records: bool = True) -> list[Event]:
        """A page of all events, by case and version. `records` are those of mail that has no case."""

    async def waits(self, item: str | None = None) -> list[Wait]:
        """The open items, oldest first, or just the one."""

    async def listing(self, wanted: Selection) -> Listing: ...

    async def item(self, id: str) -> Wait | None:
        """Whether it is still open or not."""

    async def feed_head(self) -> tuple[int, set[str]]:
        """The highest number that an event has, and the commits under way, which may still bring a lower one."""

    async def feed(self, after: int, upto: int, limit: int) -> list[tuple[int, Event]]:
        """The events of all cases, by their numbers."""

    async def cases_of(self, reference: str) -> list[str]:
        """The cases to which this case, event, run or correlation id belongs."""

    async def runs(self, case: str) -> list[RunRecord]: ...

    async def calls(self, case: str) -> list[ModelCall]: ...

    async def erase(self, tombstone: Change) -> dict[str, int] | None:
        """Removes the case's content, and counts it. None if the case has moved on. Refuses while a run is leased."""

    async def scrub(self, rewrite: bool) -> str | None:
        """Clears what was removed out of the database's files, or says what remains there."""

    async def expire_trails(self, age: timedelta, limit: int) -> int:
        """Takes the content out of the oldest trajectories, and counts them."""

    async def audit(self, after: str, only: str | None) -> Page: ...

    async def traces(self, only: str | None, limit: int) -> list[Finding]:
        """The cases and events that are gone although other rows tell of them."""

    async def hashes(self, events: Sequence[tuple[str, int]]) -> list[bytes | None]: ...

    async def is_small(self) -> bool:
        """Whether every `series` is counted in a moment."""

    async def series(self, name: str, grid: Grid) -> list[Data]:
        """Sums by step and slot of time, as stores/trends.py names them. It reads whole tables."""

    async def figures(self) -> dict[str, list[Data]]:
        """Sums over the whole store, as rows under cases, events, mail, calls, claims, runs, items, held and work."""

    async def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Request:
    """One question to a model."""

    step: str
    messages: Sequence[Data]  # as in chat completions: each has "role" and "content"
    schema: Data
    output_tokens: int
    answer_bytes: int
    tools: Sequence[Data] = ()  # each with "name", "description" and "parameters"
    unnarrowed: Data | None = None  # the schema without the case's values, for a provider that has no room for them
    case_at: int = 0  # the message that holds the case; those before it are the same for every case
    images: Sequence[Image] = ()  # they belong to that message


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str
    usage: Usage | None = None
    end: str = "complete"  # or "truncated", "refused"
    calls: Sequence[tuple[str, str]] = ()  # tools by name, with their arguments as JSON text
    remarks: Sequence[str] = ()  # for the trajectory


class ModelError(Exception):
    """A call gave no answer.

    `outcome` is "throttled" or "unreachable" (nothing was used; try later), "error" (try later), "rejected"
    (trying again will not help), "timeout", "too_long" or "too_large".
    """

    def __init__(
        self,
        outcome: str,
        detail: str,
        *,
        wait: float | None = None,
        usage: Usage | None = None,
        limit: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.outcome, self.wait, self.usage = outcome, wait, usage
        self.limit = limit or {"too_long": "context", "too_large": "answer_bytes", "timeout": "call_time"}.get(outcome)


class Model(Protocol):
    async def prepare(self) -> None:
        """Downloads and loads, once. It is not part of any call's time."""

    async def ask(self, request: Request) -> Reply:
        """Makes exactly one call. Cancelling it must stop the work."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Receipt:
    """What one attempt proves."""

    outcome: str  # accepted, rejected, throttled, not_sent, ambiguous or partly
    detail: str = ""
    result: Data | None = None  # status, json and text
    wait: float | None = None  # seconds that the target asks for


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A request with all that a target needs to send it."""

    request: Data
    correlation: str
    key: str | None = None  # None for a read
    keyed: bool = False  # the step relies on the target honouring the key
    verifies: bool = False  # the read is an effect's read-back
    files: Mapping[str, bytes] | None = None
    traceparent: str | None = None  # names this call's span, if it has one


class Target(Protocol):
    async def send(self, delivery: Delivery) -> Receipt:
        """Makes exactly one attempt, within the connection's time-out. If it raises, the outcome is unknown."""

    async def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Letter:
    """A mail that lies in a mailbox."""

    place: str  # stays the same over restarts, and never stands for another mail
    handle: str  # the mailbox's own word for it
    name: str  # for people
    size: int


class MailboxError(Exception):
    """One mail cannot be fetched."""


class MailboxDown(Exception):
    """No mail can be fetched now. The message holds no secret, and nothing of a mail."""


class Mailbox(Protocol):
    """It is never changed. What has been taken in is known to the store alone."""

    async def look(self) -> list[Letter]:
        """All that is not `done`, oldest first."""

    async def fetch(self, letter: Letter, limit: int) -> bytes | None:
        """The first `limit` bytes, or None if the mail is no longer at its place."""

    def done(self, letter: Letter) -> None: ...

    def close(self) -> None: ...
