"""What every request has at hand."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request

from vorgang.app.api import Vorgang, handle_of
from vorgang.core.settings import Settings
from vorgang.engine.context import Context
from vorgang.ports import Store
from vorgang.reports.indexer import Indexer
from vorgang.stores import open_store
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
    closing: bool = False  # streams end when they see this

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
    return cast(Site, request.app.state.site)


Here = Annotated[Site, Depends(_site)]
