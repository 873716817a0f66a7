"""Keeps the store's active set of definitions in step with the folder."""

import asyncio
import logging
import time
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.engine.batches import shared_look
from vorgang.ports import Store
from vorgang.process import journal, loading
from vorgang.process.folder import Folder
from vorgang.stores import definitions

# Seconds without a change before files count. Too short, and a half-saved file or one of two edits goes live alone.
STILL = 1.0
LOOK_EVERY = 0.1
PATIENCE = 5.0
log = logging.getLogger("vorgang")
_reported: set[tuple[Path, str]] = set()  # a worker asks ten times a second


async def settle(folder: Path, store: Store) -> None:
    """Ends a broken-off publication: unless the store has it, the old files come back. Needs the folder's lock."""
    if found := await asyncio.to_thread(journal.Journal.found, folder):
        await asyncio.to_thread(found.close, keep=await store.read(definitions.published, found.id))


async def recover(folder: Path, store: Store) -> bool:
    """Takes the lock and settles a broken-off publication. Returns False while the folder may hold half of a change."""
    try:
        if journal.is_open(folder):
            with journal.locked(folder):
                await settle(folder, store)
    except journal.Busy:
        return False
    except (OSError, ValueError, LookupError, TypeError) as error:
        if (folder, str(error)) not in _reported:
            _reported.add((folder, str(error)))
            message = "%s  A publication was broken off, and cannot be taken back: %s. The last valid version stays."
            log.error(message, journal.FILE, error, extra={"facts": {}})
        return False
    return True


class LiveDefinitions:
    """The settings and the sets of definitions. While the folder has errors, the last valid ones stay in force."""

    settings: Settings

    def __init__(self, folder: Folder, store: Store) -> None:
        self._folder, self._store = folder, store
        self._sets: dict[str, Process] = {}
        self._taken: object = None  # the stamp of the folder as it was last read
        self._seen: tuple[object, float] = (None, 0.0)  # the latest stamp, and since when it holds
        self._activating = asyncio.Lock()
        self._looked = 0.0
        self._had_settings = False
        self._pending: Process | None = None
        self._active = shared_look(lambda: self._store.active())

    async def load(self) -> None:
        """Reads the folder for a command that has just been given, waiting a moment for it to be still."""
        for _ in range(round(PATIENCE / LOOK_EVERY)):
            stamp = self._folder.stamp()
            if stamp == self._taken:
                return
            if await self._take(stamp, self._is_still(stamp)):
                return
            await asyncio.sleep(LOOK_EVERY)
        self.settings = self._folder.settings()
        if journal.is_open(self._folder.path) and not await self._store.active():
            raise VorgangError(Problem("A publication was broken off, and cannot be taken back here.", journal.FILE))
        log.warning("The folder keeps changing. The last valid version stays in force.")

    async def refresh(self) -> None:
        """Takes up changed files for a running worker. It never waits, and never fails over a file."""
        await self.activate()
        if time.monotonic() - self._looked < LOOK_EVERY:
            return
        self._looked = time.monotonic()
        try:
            stamp = self._folder.stamp()
        except VorgangError:  # the folder is being swapped
            return
        if (stamp != self._taken or journal.is_open(self._folder.path)) and self._is_still(stamp):
            await self._take(stamp, still=True)
            await self.activate()

    async def activate(self) -> None:
        """Puts the loaded files in force in the store. Loading does not, so refused input stores nothing."""
        async with self._activating:
            if process := self._pending:
                replaces = await self._store.active()
                await self._store.activate(process.id, process.files)
                if self._pending is process:
                    self._pending = None
                if replaces:
                    log.info("The changed files are now in force.")

    def _is_still(self, stamp: object) -> bool:
        if self._seen[0] != stamp:
            self._seen = (stamp, time.monotonic() - self._folder.quiet_for())
        return time.monotonic() - self._seen[1] >= STILL

    async def _take(self, stamp: object, still: bool) -> bool:
        """Reads and checks the folder. Returns False if it is changing, and must be read again."""
        if not await recover(self._folder.path, self._store):
            return False
        settings, process, problems = await asyncio.to_thread(loading.inspect, self._folder)
        # Asked after reading, and before the stamp is: a publication that has ended meanwhile has changed that.
        if journal.is_open(self._folder.path):
            return False
        if self._had_settings and not self._folder.has_settings():
            # The defaults would quietly put another model to work, and turn mail into files.
            process = None
            problems = [Problem("The file is empty or gone. To use the defaults, restart.", "vorgang.yaml")]
        active = await self._store.active()
        if active and not (process and process.id == active) and not (still and self._folder.stamp() == stamp):
            return False
        if process and settings:
            self.settings = settings
            self._sets[process.id] = process
            self._had_settings = self._folder.has_settings()
            self._pending = process if process.id != active else None
        elif active and (hasattr(self, "settings") or settings):
            self.settings = getattr(self, "settings", None) or settings  # type: ignore[assignment]
            message = "%s\nThe folder has errors. The last valid version stays in force."
            log.error(message, loading.errors(problems), extra={"facts": {}})
        else:
            raise loading.errors(problems)
        self._taken = stamp
        return True

    async def newest(self) -> Process:
        return self._pending or await self.get(await self._active() or "")

    async def get(self, definition: str) -> Process:
        if definition not in self._sets:
            self._sets[definition] = loading.load(await self._store.definition(definition))
        return self._sets[definition]
