"""What every run has at hand."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from vorgang.core.case import Case
from vorgang.core.change import Change, Refusal
from vorgang.core.event import Event
from vorgang.core.ledger import Cap, ModelCall, Reservation
from vorgang.core.settings import Connection, ModelSettings, Settings
from vorgang.core.steps import Process
from vorgang.engine.batches import Shared, shared_look
from vorgang.ports import Clock, LeaseLost, Model, Store, Target

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


class Definitions(Protocol):
    settings: Settings

    async def refresh(self) -> None:
        """Takes up the folder's changes, if it is valid and still."""

    async def load(self) -> None: ...

    async def activate(self) -> None: ...

    async def newest(self) -> Process: ...

    async def get(self, definition: str) -> Process: ...


@dataclass(kw_only=True)
class Context:
    store: Store
    clock: Clock
    definitions: Definitions
    model: Callable[[str, ModelSettings], Model]
    target: Callable[[str, Connection], Target]
    on_event: Callable[[Event], None] = lambda event: None
    tracer: "Tracer | None" = None
    wake: asyncio.Event = field(default_factory=asyncio.Event)  # only cuts latency: polling finds all work too

    def __post_init__(self) -> None:
        self._commit = Shared[Change, Refusal | None](lambda changes: self.store.commit(changes))
        self.reserve = Shared[Reservation, Cap | LeaseLost | None](lambda wanted: self.store.reserve(wanted))
        self.load = Shared[str, Case](lambda cases: self.store.load(cases))
        self.moves = shared_look(lambda: self.store.moves())
        self.book = Shared[ModelCall, None](self._book)

    @property
    def settings(self) -> Settings:
        return self.definitions.settings

    def room(self, busy: Mapping[str, int]) -> dict[str, int]:
        sizes = {"": 64} | {name: model.concurrency for name, model in self.settings.models.items()}
        return {lane: max(0, size - busy.get(lane, 0)) for lane, size in sizes.items()}

    async def commit(self, change: Change) -> Refusal | None:
        refusal = await self._commit(change)
        if refusal is None:
            self.announce([change])
        return refusal

    async def commit_together(self, changes: Sequence[Change]) -> bool:
        """Whether all of them are stored. If not, none is."""
        if len(changes) == 1:
            return await self.commit(changes[0]) is None
        if any(await self.store.commit(changes, together=True)):
            return False
        self.announce(changes)
        return True

    def announce(self, committed: Sequence[Change]) -> None:
        if any(change.queue and not change.preleased for change in committed):
            self.wake.set()
        for event in (event for change in committed for event in change.events):
            try:
                self.on_event(event)
            except Exception:  # the event is stored; an onlooker's fault must not look like the run's
                logging.getLogger("vorgang").exception("on_event failed")

    async def _book(self, calls: list[ModelCall]) -> list[None]:
        await self.store.book(calls)
        return [None] * len(calls)
