"""What is in force, as seen from one copy of the folder. It loads no process, so that `log` still starts at once."""

import asyncio
import logging
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from vorgang.core.errors import VorgangError, storable
from vorgang.core.settings import Settings
from vorgang.ports import Store
from vorgang.process.folder import Folder
from vorgang.stores import definitions, store_file
from vorgang.stores.definitions import Activation, RemovedGate, Source

log = logging.getLogger("vorgang")


async def removed_gates(store: Store) -> Sequence[RemovedGate]:
    """Returns the gates that admins are told of: until one is back, `deploy` confirms its going, or 14 days pass."""
    latest = await store.read(definitions.latest)
    return latest.removed_gates if latest else []


class Copy:
    """This copy of the folder. Several can share one store, and the version in force came from one of them."""

    def __init__(self, path: Path, settings: Settings, store: Store) -> None:
        self._path, self._store_file, self._store = path, store_file(path, settings), store
        self._told_of: str | None = None  # the version in force when the user was last told

    def source(self) -> Source:
        """Returns what an activation records of this copy. A link to the folder may lead elsewhere tomorrow."""
        folder, within = self._path.resolve(), None
        if self._store_file and (file := self._store_file.resolve()).is_relative_to(folder):
            within = storable(str(file.relative_to(folder)))
        return Source(host=storable(socket.gethostname()), folder=storable(str(folder)), store=within)

    async def is_other(self, latest: Activation, files: Mapping[str, str]) -> bool:
        """Whether these files of this copy differ from a version in force that came from another.

        Where the store has no source, only files that have been replaced show that.
        """
        if self.source().is_same(latest.source) or files == await self._store.definition(latest.definition):
            return False
        return latest.source is not None or await self._store.read(definitions.was_in_force, files)

    async def tell_if_other(self) -> bool:
        """Warns if this is another copy with other files, and returns whether it is."""
        latest = await self._store.read(definitions.latest)
        if latest is None or self.source().is_same(latest.source):
            return False
        try:
            files = await asyncio.to_thread(Folder(self._path).files)
        except VorgangError:  # whatever they are, they are not the files in force
            files = {}
        if other := await self.is_other(latest, files):
            self.tell(latest)
        return other

    def tell(self, latest: Activation) -> None:
        """Warns that this copy's files are not used, once for each version in force."""
        if self._told_of == latest.definition:
            return
        self._told_of = latest.definition
        if latest.source:
            cause = f"The version in force came from another copy of this folder, {latest.source}, and differs."
        else:
            cause = "The version in force differs, and may have come from another copy of this folder."
        way_out = 'It stays in force, and is used here too. To put the files here in force, run "vorgang deploy".'
        log.warning("%s %s", cause, way_out, extra={"facts": {}})
