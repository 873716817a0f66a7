"""Follows the events of all cases, whichever process writes them, and passes over none."""

import asyncio
import re
from dataclasses import dataclass
from typing import Self

from vorgang.core import engine_events
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.engine.batches import shared_look
from vorgang.ports import Store
from vorgang.stores import feed


class UnknownPlace(VorgangError):
    """It comes from another store, or from after the backup that this one was restored from."""


@dataclass(frozen=True)
class Place:
    """Just behind an event. The event's id is part of it, since another store gives the number to another event."""

    number: int = 0
    event: str = ""

    def __str__(self) -> str:
        return f"{self.number}-{self.event}" if self.number else "0"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = re.fullmatch(r"([1-9][0-9]{0,17})-(.+)", text)
        return cls(int(found[1]), found[2]) if found else cls() if text == "0" else None


class Feed:
    def __init__(self, store: Store) -> None:
        self._store, self._settled = store, shared_look(self._look)

    async def _look(self) -> int:
        """A number below which no event will ever turn up. On PostgreSQL, 7 can be committed before 6."""
        last, writers = await self._store.read(feed.head)
        while writers:
            await asyncio.sleep(0.02)
            writers &= (await self._store.read(feed.head))[1]
        return last

    async def _at(self, number: int) -> Place:
        found = await self._store.read(feed.page, number - 1, number, 1)
        return Place(number, found[0][1].id) if found else Place()

    async def end(self) -> Place:
        return await self._at(await self._settled())

    async def find(self, text: str) -> Place:
        if (place := Place.parse(text)) is None or place != await self._at(place.number):
            raise UnknownPlace("This store has no such place in its events. Begin again at 0, or at the end.")
        return place

    async def after(self, place: Place, limit: int) -> tuple[list[tuple[Place, Event]], Place]:
        """The next events, and where to go on. None at all means that there are no more just now."""
        upto, events = await self._settled(), list[tuple[Place, Event]]()
        while (
            not events
            and place.number < upto
            and (found := await self._store.read(feed.page, place.number, upto, limit))
        ):
            placed = [(Place(number, event.id), event) for number, event in found]
            events, place = (
                [pair for pair in placed if not pair[1].case.startswith(engine_events.RECORD)],
                placed[-1][0],
            )
        return events, place
