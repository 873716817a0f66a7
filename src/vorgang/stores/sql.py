"""The store port over SQL. A database supplies only the way to run a transaction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

from vorgang.core.case import Case, Work
from vorgang.core.change import Change, Refusal
from vorgang.core.ledger import Cap, ModelCall, Reservation
from vorgang.core.restore_state import RestoreRecord
from vorgang.ports import LeaseLost, T, Transaction, Ts
from vorgang.stores import commit, definitions, ledger, queue, read, restores, retention


class SqlStore(ABC):
    """The methods of `Store` that are the same for both databases. They are described there."""

    @abstractmethod
    async def read(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T: ...

    @abstractmethod
    async def write(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T: ...

    async def commit(self, changes: Sequence[Change], *, together: bool = False) -> list[Refusal | None]:
        return await self.write(commit.commit, changes, together)

    async def files_of(self, case: str, hashes: Sequence[str]) -> dict[str, bytes]:
        return await self.read(read.files_of, case, hashes) if hashes else {}

    async def claim(self, room: Mapping[str, int], lease: timedelta) -> list[Work]:
        return await self.write(queue.claim, room, lease)

    async def startable(self, each: int) -> list[Work]:
        return await self.read(queue.startable, each)

    async def claim_row(self, id: str, lane: str, lease: timedelta) -> Work | None:
        return await self.write(queue.claim_row, id, lane, lease)

    async def lanes(self) -> list[str]:
        return await self.read(queue.lanes)

    async def wake(self, held: str, lane: str, place: float | None) -> None:
        await self.write(queue.wake, held, lane, place)

    async def renew(self, held: Sequence[Work], lease: timedelta) -> None:
        await self.write(queue.renew, held, lease)

    async def reserve(self, wanted: Sequence[Reservation]) -> list[Cap | LeaseLost | None]:
        return await self.write(ledger.reserve, wanted)

    async def book(self, calls: Sequence[ModelCall]) -> None:
        await self.write(ledger.book, calls)

    async def activate(self, definition: str, files: Mapping[str, str]) -> None:
        await self.write(definitions.activate, definition, files)

    async def wake_released(self) -> None:
        await self.write(restores.wake)

    async def moves(self) -> list[RestoreRecord]:
        return await self.read(restores.history)

    async def load(self, cases: Sequence[str]) -> list[Case]:
        return await self.read(read.load, cases)

    async def holders(self, keys: Sequence[str]) -> dict[str, str]:
        return await self.read(read.holders, keys)

    async def next_due(self) -> tuple[datetime | None, bool]:
        return await self.read(queue.next_due)

    async def active(self) -> str | None:
        return await self.read(definitions.active)

    async def definition(self, definition: str) -> Mapping[str, str]:
        return await self.read(definitions.definition, definition)

    async def file(self, sha256: str) -> bytes | None:
        return await self.read(read.file, sha256)

    async def expire_trajectories(self, age: timedelta, limit: int) -> int:
        return await self.write(retention.expire_trajectories, age, limit)
