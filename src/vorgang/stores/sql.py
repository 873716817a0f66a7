"""The store port over SQL. A database supplies only the way to run a transaction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from vorgang.core.audits import Finding, Page
from vorgang.core.cases import Case, Change, Refusal, RunRecord, Wait, Work
from vorgang.core.editing.edits import Edit, Publication, Version
from vorgang.core.events import Event
from vorgang.core.items import Listing, Selection
from vorgang.core.jsontext import Data
from vorgang.core.ledger import Cap, ModelCall, Reservation
from vorgang.core.moves import Move, Table, What
from vorgang.core.overviews import Backlog, Load, Scan
from vorgang.core.periods import Grid
from vorgang.core.users import Kind, User
from vorgang.ports import LeaseLost
from vorgang.stores import (
    activations,
    audits,
    browsing,
    commits,
    copying,
    drafts,
    erasures,
    feed,
    items,
    leases,
    ledger,
    loads,
    moves,
    reads,
    trends,
    users,
)

T = TypeVar("T")


class SqlStore(ABC):
    @abstractmethod
    async def _read(self, body: Callable[..., T], *arguments: Any) -> T: ...

    @abstractmethod
    async def _write(self, body: Callable[..., T], *arguments: Any) -> T: ...

    async def commit(self, changes: Sequence[Change], *, together: bool = False) -> list[Refusal | None]:
        return await self._write(commits.commit, changes, together)

    async def claim(self, room: Mapping[str, int], lease: timedelta) -> list[Work]:
        return await self._write(leases.claim, room, lease)

    async def startable(self, each: int) -> list[Work]:
        return await self._read(leases.startable, each)

    async def claim_row(self, id: str, lane: str, lease: timedelta) -> Work | None:
        return await self._write(leases.claim_row, id, lane, lease)

    async def renew(self, held: Sequence[Work], lease: timedelta) -> None:
        await self._write(leases.renew, held, lease)

    async def reserve(self, wanted: Sequence[Reservation]) -> list[Cap | LeaseLost | None]:
        return await self._write(ledger.reserve, wanted)

    async def book(self, calls: Sequence[ModelCall]) -> None:
        await self._write(ledger.book, calls)

    async def activate(self, definition: str, files: Mapping[str, str]) -> None:
        await self._write(activations.activate, definition, files)

    async def publish(
        self, definition: str, files: Mapping[str, str], publication: Publication, edits: Sequence[Edit]
    ) -> None:
        await self._write(activations.publish, definition, files, publication, edits)

    async def published(self, id: str) -> bool:
        return await self._read(activations.published, id)

    async def versions(self, upto: int, limit: int) -> list[Version]:
        return await self._read(activations.versions, upto, limit)

    async def draft(self, author: str) -> list[Edit]:
        return await self._read(drafts.draft, author)

    async def drafters(self) -> dict[str, datetime]:
        return await self._read(drafts.authors)

    async def save_draft(self, author: str, edits: Sequence[Edit]) -> None:
        await self._write(drafts.save, author, edits)

    async def spend_on_trial(self, day: date, calls: int, cost: Decimal) -> tuple[int, Decimal]:
        return await self._write(drafts.spend, day, calls, cost)

    async def restore(self, id: str, tables: Callable[[], Iterable[Table]], way_in: Callable[[], What]) -> None:
        await self._write(moves.restore, id, tables, way_in)

    async def seal(self, id: str) -> Move:
        return await self._write(moves.seal, id)

    async def move_out(self, id: str, seal: Move) -> bool:
        return await self._write(moves.move_out, id, seal)

    async def unseal(self, id: str, by: str) -> None:
        await self._write(moves.unseal, id, by)

    async def release(self, id: str, by: str, doubted: Sequence[str]) -> None:
        await self._write(moves.release, id, by, doubted)

    async def wake_released(self) -> None:
        await self._write(moves.wake)

    async def dump(self, write: Callable[[Iterable[Table]], T]) -> T:
        return await self._read(copying.dump, write)

    async def moves(self) -> list[Move]:
        return await self._read(moves.history)

    async def parked(self) -> list[Work]:
        return await self._read(moves.parked)

    async def load(self, cases: Sequence[str]) -> list[Case]:
        return await self._read(reads.load, cases)

    async def recent(self, limit: int) -> list[str]:
        return await self._read(reads.recent, limit)

    async def scan(self, query: str, after: str | None, limit: int, seconds: float) -> Scan | None:
        return await self._read(browsing.scan, query, after, limit, seconds)

    async def step_load(self, recent: int) -> Load:
        return await self._read(loads.load, recent)

    async def backlog(self, step: str, deadlines: bool, limit: int) -> Backlog:
        return await self._read(loads.backlog, step, deadlines, limit)

    async def holders(self, keys: Sequence[str]) -> dict[str, str]:
        return await self._read(reads.holders, keys)

    async def next_due(self) -> tuple[datetime | None, bool]:
        return await self._read(leases.next_due)

    async def active(self) -> str | None:
        return await self._read(activations.active)

    async def definition(self, definition: str) -> Mapping[str, str]:
        return await self._read(activations.definition, definition)

    async def file(self, sha256: str) -> bytes | None:
        return await self._read(reads.file, sha256)

    async def events(self, after: tuple[str, int] | None, limit: int, *, records: bool = True) -> list[Event]:
        return await self._read(reads.events, after, limit, records)

    async def waits(self, item: str | None = None) -> list[Wait]:
        return await self._read(reads.waits, item)

    async def listing(self, wanted: Selection) -> Listing:
        return await self._read(items.listing, wanted)

    async def item(self, id: str) -> Wait | None:
        return await self._read(items.one, id)

    async def feed_head(self) -> tuple[int, set[str]]:
        return await self._read(feed.head)

    async def feed(self, after: int, upto: int, limit: int) -> list[tuple[int, Event]]:
        return await self._read(feed.page, after, upto, limit)

    async def cases_of(self, reference: str) -> list[str]:
        return await self._read(reads.cases_of, reference)

    async def runs(self, case: str) -> list[RunRecord]:
        return await self._read(reads.runs, case)

    async def calls(self, case: str) -> list[ModelCall]:
        return await self._read(reads.calls, case)

    async def erase(self, tombstone: Change) -> dict[str, int] | None:
        return await self._write(erasures.erase, tombstone)

    async def expire_trails(self, age: timedelta, limit: int) -> int:
        return await self._write(erasures.expire_trails, age, limit)

    async def audit(self, after: str, only: str | None) -> Page:
        return await self._read(audits.page, after, only)

    async def traces(self, only: str | None, limit: int) -> list[Finding]:
        return await self._read(audits.traces, only, limit)

    async def hashes(self, events: Sequence[tuple[str, int]]) -> list[bytes | None]:
        return await self._read(audits.hashes, events)

    async def users(self) -> list[User]:
        return await self._read(users.listed)

    async def add_user(self, user: User, token: str | None) -> bool:
        return await self._write(users.add, user, token)

    async def revoke_user(self, name: str) -> bool:
        return await self._write(users.revoke, name)

    async def grant(self, name: str, secret: str, kind: Kind, life: timedelta) -> bool:
        return await self._write(users.grant, name, secret, kind, life)

    async def secret_holder(self, secret: str, kind: Kind) -> User | None:
        return await self._read(users.holder, secret, kind)

    async def spend_secret(self, secret: str, kind: Kind) -> User | None:
        return await self._write(users.spend, secret, kind)

    async def is_small(self) -> bool:
        return await self._read(trends.is_small)

    async def series(self, name: str, grid: Grid) -> list[Data]:
        return await self._read(trends.series, name, grid)

    async def figures(self) -> dict[str, list[Data]]:
        return await self._read(reads.figures)
