"""What every request has at hand."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, HTTPException, Request

from vorgang.app.api import Vorgang, handle_of
from vorgang.core import audience
from vorgang.core.audience import Audience
from vorgang.core.errors import shorten, storable
from vorgang.core.roles import User
from vorgang.core.settings import Settings
from vorgang.engine.context import Context
from vorgang.inbox import queries
from vorgang.ports import Store
from vorgang.reports.indexer import Indexer
from vorgang.stores import open_store
from vorgang.stores.partial import part_of
from vorgang.web.room import Rooms

T = TypeVar("T")


@dataclass(kw_only=True)
class Site:
    """One served process, with its connections to the store."""

    folder: Path
    process: Vorgang
    context: Context  # for all that writes
    reader: Store  # a connection of its own, so that a page and the worker never wait for each other
    slow_reader: Store  # another, for what may read a whole table and would hold up the pages
    indexer: Indexer  # on a third
    kept: dict[object, Any] = field(default_factory=dict)  # what a part of the site remembers between requests
    rooms: Rooms = field(default_factory=Rooms)
    ending: asyncio.Event = field(default_factory=asyncio.Event)
    audience: Audience | None = None  # whose part of the store the readers show. None: all of it
    part_of: "Site | None" = None

    @property
    def closing(self) -> bool:
        """Streams end when they see this."""
        return self.ending.is_set()

    @property
    def whole(self) -> "Site":
        return self.part_of or self

    async def for_user(self, user: User) -> "Site":
        """Returns the site with readers that show only the user's cases. Each audience keeps its own figures."""
        whole = self.whole
        if not (own := audience.of(user, await self.context.definitions.newest())):
            return whole
        reader, slow = part_of(whole.reader, own), part_of(whole.slow_reader, own)
        return whole.keep(
            own, lambda: replace(whole, reader=reader, slow_reader=slow, kept={}, audience=own, part_of=whole)
        )

    async def require_case(self, id: str) -> None:
        """Refuses a case that the user does not see. `context` sees all, so this comes before each write."""
        if self.audience and not (await self.reader.load([storable(id)]))[0].events:
            raise HTTPException(404, f'There is no case "{shorten(id, 60)}".')

    async def has_item(self, id: str) -> bool:
        """Whether the user may be told anything of an item with this id."""
        return not self.audience or bool(await self.reader.read(queries.one, storable(id)))

    @property
    def settings(self) -> Settings:
        return self.context.settings

    def keep(self, key: object, make: Callable[[], T]) -> T:
        """Returns what is kept under this key, and makes it on first use."""
        if key not in self.kept:
            self.kept[key] = make()
        return cast(T, self.kept[key])


@asynccontextmanager
async def site_for(process: Vorgang) -> AsyncIterator[Site]:
    """Puts the folder's files in force, and opens the site's own connections while the block runs."""
    handle = handle_of(process)
    context, folder = await handle.context(), handle.folder
    await context.definitions.activate()
    reader, slow, indexing = stores = [open_store(folder, context.settings, context.clock) for _ in range(3)]
    indexer = Indexer(context, indexing)
    try:
        yield Site(folder=folder, process=process, context=context, reader=reader, slow_reader=slow, indexer=indexer)
    finally:
        await indexer.close()
        for store in stores:
            await store.close()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return await site.for_user(user) if (user := getattr(request.state, "user", None)) else site


Here = Annotated[Site, Depends(_site)]
