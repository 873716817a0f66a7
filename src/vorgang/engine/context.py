"""What every run has at hand."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from vorgang.core.cases import Change, Refusal
from vorgang.core.events import Event
from vorgang.core.settings import Connection, ModelSettings, Settings
from vorgang.core.steps import Process
from vorgang.ports import Clock, Model, Store, Target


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
    wake: asyncio.Event = field(default_factory=asyncio.Event)  # only cuts latency: polling finds all work too
    _waiting: list[tuple[Change, "asyncio.Future[Refusal | None]"]] = field(default_factory=list)
    _committer: "asyncio.Task[None] | None" = None

    @property
    def settings(self) -> Settings:
        return self.definitions.settings

    def room(self, busy: Mapping[str, int]) -> dict[str, int]:
        sizes = {"": 64} | {name: model.concurrency for name, model in self.settings.models.items()}
        return {lane: max(0, size - busy.get(lane, 0)) for lane, size in sizes.items()}

    async def commit(self, change: Change) -> Refusal | None:
        """Changes that arrive while one commit is on its way to the disk share the next."""
        answer: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((change, answer))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        refusal = await answer
        if refusal is None:
            self.announce([change])
        return refusal

    def announce(self, committed: Iterable[Change]) -> None:
        self.wake.set()
        for event in (event for change in committed for event in change.events):
            try:
                self.on_event(event)
            except Exception:  # the event is stored; an onlooker's fault must not look like the run's
                logging.getLogger("vorgang").exception("on_event failed")

    async def _commit_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._commit_batch(batch)

    async def _commit_batch(self, batch: list[tuple[Change, "asyncio.Future[Refusal | None]"]]) -> None:
        try:
            refusals = await self.store.commit([change for change, _ in batch])
        except Exception as error:
            if len(batch) > 1:  # one bad change must not take the others with it
                for single in batch:
                    await self._commit_batch([single])
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for (_, answer), refusal in zip(batch, refusals, strict=True):
            if not answer.done():
                answer.set_result(refusal)
