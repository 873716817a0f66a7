"""Follows the events of all cases, whichever process writes them, and passes over none."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from vorgang.core import engine_events
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.engine.batches import shared_look
from vorgang.ports import Store
from vorgang.stores import feed


class UnknownPlace(VorgangError):
    """The place comes from another store, or from after the backup that this one was restored from."""


@dataclass(frozen=True)
class Place:
    """A position in the feed, just behind an event. It has the event's id, since each store numbers its own way."""

    number: int = 0
    event: str = ""

    def __str__(self) -> str:
        return f"{self.number}-{self.event}" if self.number else "0"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = re.fullmatch(r"([1-9][0-9]{0,17})-(.+)", text)
        if found:
            return cls(int(found[1]), found[2])
        return cls() if text == "0" else None


class Feed:
    """Reads the events of all cases in the order of their numbers, from any place on."""

    def __init__(self, store: Store) -> None:
        self._store, self.settled = store, shared_look(self._look)

    async def _look(self) -> int:
        """Returns a number below which no further event will turn up. On PostgreSQL, 7 can be committed before 6."""
        last, writers = await self._store.read(feed.head)
        while writers:
            await asyncio.sleep(0.02)
            writers &= (await self._store.read(feed.head))[1]
        return last

    async def _at(self, number: int) -> Place:
        found = await self._store.read(feed.page, number - 1, number, 1)
        return Place(number, found[0][1].id) if found else Place()

    async def end(self) -> Place:
        return await self._at(await self.settled())

    async def find(self, text: str) -> Place:
        """Returns the place that a client has named, or raises UnknownPlace."""
        if (place := Place.parse(text)) is None or place != await self._at(place.number):
            raise UnknownPlace("This store has no such place in its events. Begin again at 0, or at the end.")
        return place

    async def after(
        self, place: Place, limit: int, most: int | None = None, types: Collection[str] = ()
    ) -> tuple[list[tuple[Place, Event]], Place]:
        """Returns the next events, and the place to go on from. No events means that there are no more just now.

        They end early at `most` bytes, or else at those of a page. With `types`, all others are passed over.
        """
        upto = await self.settled()
        while place.number < upto:
            if not (found := await self._store.read(feed.page, place.number, upto, limit, most, list(types))):
                # Past the other types, or a live stream would look through them again and again.
                return [], await self._at(upto) if types else place
            placed = [(Place(number, event.id), event) for number, event in found]
            place = placed[-1][0]
            if events := [(at, event) for at, event in placed if not event.case.startswith(engine_events.RECORD)]:
                return events, place
        return [], place
