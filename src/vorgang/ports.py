"""What the engine needs from the world, and the two clocks. Each technology implements one of these ports."""

import asyncio
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeVar, TypeVarTuple

from vorgang.core.case import Case, Work
from vorgang.core.change import Change, Refusal
from vorgang.core.errors import VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Cap, ModelCall, Reservation, Usage
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.core.restore_state import RestoreRecord

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Row = tuple[Any, ...]
SEALED = 'The store is sealed for a move, and can only be read. Use the new one, or see "vorgang unseal --help".'
NO_ROOM = "Is the disk full? All that was acknowledged is kept. Make room, and try again."
_LIMIT_BEHIND = {
    ModelOutcome.TOO_LONG: "context",
    ModelOutcome.TOO_LARGE: "answer_bytes",
    ModelOutcome.TIMEOUT: "call_time",
}


class Clock(Protocol):
    def now(self) -> datetime:
        """Returns the time, in UTC."""

    async def sleep(self, seconds: float) -> None:
        """Lets time pass while there is nothing to do."""


class LeaseLost(Exception):
    """Another worker has taken the run over."""


class StoreError(VorgangError):
    """The store is out of order. No run is to blame."""


class StoreBusy(StoreError):
    """The store is locked or out of reach, and the same call may succeed later."""


class Transaction(Protocol):
    """Statements are PostgreSQL's, with `?` for a value. `= ANY(?)` takes a list of texts, and `column::json ->> key`
    reads stored JSON.

    Whoever changes a case's events, work or items first locks its row in `cases`, with FOR UPDATE. SQLite has one
    writer anyway, and leaves that clause out.
    """

    dialect: str  # "sqlite" or "postgres"
    now: datetime  # by the database's clock
    repeated: bool  # the answer to an earlier COMMIT was lost, so what is to be stored may be there already

    def all(self, sql: str, *arguments: Any) -> list[Row]:
        """Runs one statement, and returns its rows."""

    def stream(self, sql: str) -> Generator[Row]:
        """Yields a query's rows in flat memory. Close it before the next statement."""

    def many(self, sql: str, rows: Sequence[Row]) -> None:
        """Runs one statement for each row of values, in order."""

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        """Inserts all rows at once. With an ON CONFLICT clause, no two of them may have the same key."""


class Store(Protocol):
    """The event store, its work queue, the cost ledger and the definitions.

    Every method is one transaction, and durable when it returns. None is open between calls. The methods are what the
    engine needs. A feature keeps its own queries, as functions of a `Transaction`, and runs them with `read` or
    `write`.
    """

    async def read(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        """Runs `query(transaction, *arguments)` on one snapshot, off the event loop, and returns its result."""

    async def write(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        """Runs `query(transaction, *arguments)` and commits. After a race or a lost connection, it is run again."""

    async def commit(self, changes: Sequence[Change], *, together: bool = False) -> list[Refusal | None]:
        """Stores many changes in one commit, and returns for each why it was refused, or None.

        Each is judged alone and in order. With `together`, one refusal leaves all of them unstored.
        """

    async def load(self, cases: Sequence[str]) -> list[Case]:
        """Returns these cases with their work and open items. One that does not exist comes back with no events."""

    async def holders(self, keys: Sequence[str]) -> dict[str, str]:
        """Returns, for each of these keys that is held, the case that holds it."""

    async def file(self, sha256: str) -> bytes | None:
        """Returns an attachment's bytes, or None if it is unknown or erased."""

    async def files_of(self, case: str, hashes: Sequence[str]) -> dict[str, bytes]:
        """Returns the bytes of those of these files that belong to the case, by hash."""

    async def claim(self, room: Mapping[str, int], lease: timedelta) -> list[Work]:
        """Leases rows that are due and first in their case: up to `room[lane]` a lane, one for a lane not named."""

    async def startable(self, each: int) -> list[Work]:
        """Returns the rows that could be claimed now, the oldest `each` of every step. Nothing is leased."""

    async def claim_row(self, id: str, lane: str, lease: timedelta) -> Work | None:
        """Leases this row, if it is still in this lane, due and first in its case."""

    async def lanes(self) -> list[str]:
        """Returns the lanes that have rows."""

    async def wake(self, held: str, lane: str, place: float | None) -> None:
        """Moves the rows of `held` to `lane`, due at once: all, or only the one at this `place` from 0 to 1."""

    async def renew(self, held: Sequence[Work], lease: timedelta) -> None:
        """Extends the leases of those rows that still carry the same token."""

    async def next_due(self) -> tuple[datetime | None, bool]:
        """Returns when the earliest row is due, and whether any is leased."""

    async def reserve(self, wanted: Sequence[Reservation]) -> list[Cap | LeaseLost | None]:
        """Books each model call at its highest possible cost, and returns for each what is in its way, or None."""

    async def book(self, calls: Sequence[ModelCall]) -> None:
        """Replaces reservations with what happened. It needs no lease: the money is spent either way."""

    async def activate(self, definition: str, files: Mapping[str, str]) -> None:
        """Stores a definition's files, and puts it in force whatever is, with no source on record."""

    async def active(self) -> str | None:
        """Returns the id of the definition in force, or None in a new store."""

    async def definition(self, definition: str) -> Mapping[str, str]:
        """Returns the files of a definition that is or was in force."""

    async def moves(self) -> list[RestoreRecord]:
        """Returns the record of seals, exports and restores, oldest first."""

    async def wake_released(self) -> None:
        """Makes the actions due that were parked after a restore, unless effects are still paused."""

    async def expire_trajectories(self, age: timedelta, limit: int) -> int:
        """Takes the content out of up to `limit` trajectories that are older than `age`, and counts them."""

    async def scrub(self, rewrite: bool) -> str | None:
        """Clears what was erased out of the database's files. Returns a sentence on what remains there, or None."""

    async def close(self) -> None:
        """Closes the connections."""


@dataclass(frozen=True)
class Image:
    name: str
    type: str  # such as "image/png"
    content: bytes = field(repr=False)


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
    closed_tools: Sequence[Data] = ()  # those that earlier rounds have offered, and that may no longer be called
    may_shrink: bool = False  # `output_tokens` is a default, and less will do where the model has no room for it
    scored: bool = False  # the probability of the answer's choices is wanted

    @property
    def size(self) -> int:
        """The bytes of its messages."""
        return sum(len(message["content"].encode()) for message in self.messages)


@dataclass(frozen=True)
class Turn:
    """A provider's own form of an answer with tool calls. It may be signed, so it goes back unchanged.

    In a request it stands under "turn", in the assistant's message that has the same calls.
    """

    content: str  # JSON, which only that provider's adapter reads
    ids: Sequence[str]  # of the calls, in their order


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A model's answer, before anything has checked it."""

    text: str
    usage: Usage | None = None
    end: str = "complete"  # or "truncated", "refused"
    calls: Sequence[tuple[str, str]] = ()  # tools by name, with their arguments as JSON text
    remarks: Sequence[str] = ()  # for the trajectory
    model: str | None = None  # that has answered, as the provider names it
    probability: float | None = None  # of its choices and booleans together
    thought: bool = False  # some of its tokens went into thinking
    output_tokens: int | None = None  # the limit that it was given, where that was lowered
    turn: Turn | None = None  # if it has calls


class ModelError(Exception):
    """A call gave no answer.

    `wait` is the seconds that the provider asks for, and `limit` names the setting that was in the way.
    """

    def __init__(
        self,
        outcome: ModelOutcome,
        detail: str,
        *,
        wait: float | None = None,
        usage: Usage | None = None,
        limit: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.outcome, self.wait, self.usage = outcome, wait, usage
        self.limit = limit or _LIMIT_BEHIND.get(self.outcome)
        self.model: str | None = None  # as in a reply, if the provider has named one


class LoginFailed(Exception):
    """No token can be had. If that is `passing`, the login is down; otherwise it has refused. It names no secret."""

    def __init__(self, detail: str, *, passing: bool, wait: float | None = None) -> None:
        super().__init__(detail)
        self.passing, self.wait = passing, wait


class Login(Protocol):
    """A source of access tokens, shared by all that log in as the same client."""

    @property
    def secrets(self) -> tuple[str, ...]:
        """Its own secrets and its tokens, so that they can be kept out of what is stored or shown."""

    async def token(self, refused: str | None = None) -> str:
        """Returns a token, or raises LoginFailed. One that a target has `refused` is given up."""

    async def close(self) -> None:
        """Ends a request that is under way."""


class Model(Protocol):
    async def prepare(self) -> None:
        """Downloads and loads the model, once. This is not part of any call's time."""

    async def ask(self, request: Request) -> Reply:
        """Makes exactly one call, and returns the reply or raises ModelError. Cancelling it must stop the work."""

    async def close(self) -> None:
        """Frees the connections or the loaded model."""


@dataclass(frozen=True)
class Receipt:
    """What one attempt proves."""

    outcome: CallOutcome
    detail: str = ""
    result: Data | None = None  # status, json and text; from HTTP also headers
    wait: float | None = None  # seconds that the target asks for
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # that the result names, by hash


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A request with all that a target needs to send it."""

    request: Data
    form: str  # of the call: "http", "mail", "mcp" or "python"
    correlation: str
    key: str | None = None  # None for a read
    keyed: bool = False  # the step relies on the target honouring the key
    verifies: bool = False  # the read is an effect's read-back
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # that the request names, by hash
    traceparent: str | None = None  # names this call's span, if it has one
    link: str | None = field(default=None, repr=False)  # for a mail's reader alone, so it is no part of the request


class Target(Protocol):
    async def send(self, delivery: Delivery) -> Receipt:
        """Makes exactly one attempt, within the connection's time-out. If it raises, the outcome is unknown."""

    async def close(self) -> None:
        """Frees the connections."""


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

    def __init__(self, detail: str, wait: float | None = None) -> None:
        super().__init__(detail)
        self.wait = wait  # seconds that the server asks for


class Mailbox(Protocol):
    """A source of mail. It is never changed: only the store knows what has been taken in."""

    async def look(self) -> list[Letter]:
        """Returns the mails that are not `done`, oldest first."""

    async def fetch(self, letter: Letter, limit: int) -> bytes | None:
        """Returns the mail's first `limit` bytes, or None if it is no longer at its place."""

    def done(self, letter: Letter) -> None:
        """Leaves this mail out of later looks."""

    def close(self) -> None:
        """Frees the connection."""


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class ManualClock:
    """Stands still until `advance` moves it, or until `run(until_idle=True)` has nothing to do but wait."""

    def __init__(self, start: datetime | None = None) -> None:
        self._now = (start or datetime.now(UTC)).astimezone(UTC)

    def now(self) -> datetime:
        return self._now

    def advance(self, length: timedelta) -> None:
        self._now += length

    async def sleep(self, seconds: float) -> None:
        self.advance(timedelta(seconds=seconds))
        await asyncio.sleep(0)
