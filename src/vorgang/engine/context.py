"""What every run has at hand."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from vorgang.core import lanes
from vorgang.core.case import Case
from vorgang.core.change import Change, Refusal
from vorgang.core.event import Event
from vorgang.core.ledger import Cap, ModelCall, Reservation
from vorgang.core.settings import OUTBOX, Connection, ModelSettings, Settings
from vorgang.core.steps import Process
from vorgang.engine.batches import Shared, shared_look
from vorgang.engine.outages import Outages
from vorgang.ports import Clock, LeaseLost, Model, Store, Target

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


class Definitions(Protocol):
    """The settings, and the versions of the process's files. Each version is a definition."""

    settings: Settings

    async def refresh(self) -> None:
        """Takes up the folder's changes, if it is valid and still."""

    async def load(self) -> None:
        """Reads and checks the folder, once it is still. It stores nothing."""

    async def activate(self) -> None:
        """Stores the files that were loaded, if they are new, as the definition in force."""

    async def newest(self) -> Process:
        """Returns the process in force."""

    async def get(self, definition: str) -> Process:
        """Returns the process of a stored definition."""


@dataclass(kw_only=True)
class Context:
    """The ports that all runs share. Their commits, loads and ledger rows go to the store in batches."""

    store: Store
    clock: Clock
    definitions: Definitions
    model: Callable[[str, ModelSettings], Model]
    target: Callable[[str, Connection], Target]
    on_event: Callable[[Event], None] = lambda event: None
    tracer: "Tracer | None" = None
    supervises: bool = True  # False in a trial, where an agent's own answers are wanted and nobody could judge them
    kept: dict[object, Any] = field(default_factory=dict)  # what a kind of step remembers between its runs
    wake: asyncio.Event = field(default_factory=asyncio.Event)  # only cuts latency: polling finds all work too

    def __post_init__(self) -> None:
        self._commit = Shared[Change, Refusal | None](lambda changes: self.store.commit(changes))
        self.reserve = Shared[Reservation, Cap | LeaseLost | None](lambda wanted: self.store.reserve(wanted))
        self.load = Shared[str, Case](lambda cases: self.store.load(cases))
        self.moves = shared_look(lambda: self.store.moves())
        self.book = Shared[ModelCall, None](self._book)
        self.outages = Outages(self.store, self.clock)
        self._slots: dict[tuple[str, int], asyncio.Semaphore] = {}

    @property
    def settings(self) -> Settings:
        return self.definitions.settings

    def room(self, busy: Mapping[str, int]) -> dict[str, int]:
        """Returns how many more runs each lane can take, given how many it has."""
        settings = self.settings
        sizes = {"": 64, lanes.of_connection(OUTBOX): 64}
        sizes |= {name: model.concurrency for name, model in settings.models.items()}
        sizes |= {lanes.of_connection(name): one.concurrency for name, one in settings.connections.items()}
        sizes |= {lanes.holding(lane): 64 for lane in sizes}  # a row whose patience has ended only changes lanes there
        return {lane: max(0, size - busy.get(lane, 0)) for lane, size in sizes.items()}

    def slots(self, name: str, model: ModelSettings) -> asyncio.Semaphore:
        """Returns the model's slots for calls. `room` is not enough, since a run may ask ahead for others."""
        return self._slots_of(name, model.concurrency)

    def line(self, via: str, connection: Connection) -> asyncio.Semaphore:
        """Returns the connection's slots for calls. Agents' tools and digests use it too, from outside its lane."""
        return self._slots_of(lanes.of_connection(via), connection.concurrency)

    def _slots_of(self, lane: str, size: int) -> asyncio.Semaphore:
        if (lane, size) not in self._slots:
            self._slots[lane, size] = asyncio.Semaphore(size)
        return self._slots[lane, size]

    async def commit(self, change: Change) -> Refusal | None:
        """Stores one change and announces it, or returns why it was refused."""
        refusal = await self._commit(change)
        if refusal is None:
            self.announce([change])
        return refusal

    async def commit_together(self, changes: Sequence[Change]) -> bool:
        """Stores all of the changes or none, and returns whether they are stored."""
        if len(changes) == 1:
            return await self.commit(changes[0]) is None
        if any(await self.store.commit(changes, together=True)):
            return False
        self.announce(changes)
        return True

    def announce(self, committed: Sequence[Change]) -> None:
        """Wakes the worker if work was queued, and passes each stored event to `on_event`."""
        committed = [one for change in committed for one in (change, *change.linked)]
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
