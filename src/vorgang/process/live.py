"""Keeps the version in force in step with the folder, as far as this copy of the folder may change it."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.engine.batches import shared_look
from vorgang.ports import Store
from vorgang.process import journal, loading, replacing
from vorgang.process.folder import Folder
from vorgang.process.in_force import Copy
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
    """The settings and the sets of definitions. While the folder has errors, the last valid ones stay in force.

    So they do if this is another copy of the folder, which `replacing.allowed` does not let replace them.
    """

    settings: Settings

    def __init__(self, folder: Folder, store: Store, copy: Copy | None = None) -> None:
        self._folder, self._store = folder, store
        self._copy = copy or Copy(folder.path, folder.settings(reading_only=True), store)
        self._sets: dict[str, Process] = {}
        self._taken: object = None  # the stamp of the folder as it was last read
        self._seen: tuple[object, float] = (None, 0.0)  # the latest stamp, and since when it holds
        self._activating = asyncio.Lock()
        self._looked = 0.0
        self._had_settings = False
        self._pending: Process | None = None  # loaded, and to be put in force before the next write
        self._declined = False  # the files as last read were not allowed to come into force
        self._workers = 0
        self._nameless: int | None = None  # an activation of these very files that has no source on record
        self._compared: str | None = None  # the version in force when the folder was last compared with it
        self._active = shared_look(lambda: self._store.active())

    @contextmanager
    def working(self) -> Iterator[None]:
        """Marks the time in which a worker runs here. Only then can new files of another copy come into force."""
        if self._declined:
            self._taken = None
        self._workers += 1
        try:
            yield
        finally:
            self._workers -= 1

    async def load(self) -> None:
        """Reads the folder for a command that has just been given, waiting a moment for it to be still."""
        for _ in range(round(PATIENCE / LOOK_EVERY)):
            stamp = self._folder.stamp()
            if stamp == self._taken:
                # Another copy may have come into force since the files were read.
                if (pending := self._pending) and not await self._may_replace(pending) and self._pending is pending:
                    self._pending = None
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
                while not await self._try_to_activate(process):
                    pass  # somebody else got in first, so it is judged again
                if self._pending is process:
                    self._pending = None
            # After an upgrade, the first worker on the files in force shows which copy they came from.
            if self._nameless and self._workers:
                await self._store.write(definitions.name_source, self._nameless, self._copy.source())
                self._nameless = None

    async def _try_to_activate(self, process: Process) -> bool:
        """Puts the process in force if it may be. Returns False if another activation has come in between."""
        latest = await self._store.read(definitions.latest)
        if latest and latest.definition == process.id:
            return True
        if not await self._allowed(latest, process):
            # Another copy came into force a moment ago. A change that is under way here names these files already.
            await self._store.write(definitions.keep, process.id, process.files)
            return True
        replacement = await replacing.plan(self._store, latest, process, self._copy.source())
        if not await self._store.write(replacement.record):
            return False
        if latest:
            log.info("The changed files are now in force.")
        replacement.warn()
        return True

    async def _may_replace(self, process: Process) -> bool:
        """Whether the process differs from the version in force, and may replace it."""
        latest = await self._store.read(definitions.latest)
        if latest and latest.definition == process.id:
            self._nameless = None if latest.source else latest.number
            return False
        return await self._allowed(latest, process)

    async def _allowed(self, latest: definitions.Activation | None, process: Process) -> bool:
        """Whether the process may replace this activation's. If not, the user is told."""
        allowed = await replacing.allowed(self._store, latest, process, self._copy.source(), working=self._workers > 0)
        self._declined = not allowed
        if latest and not allowed:
            self._copy.tell(latest)
        return allowed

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
            self._pending = process if await self._may_replace(process) else None
        elif active and (hasattr(self, "settings") or settings):
            self.settings = getattr(self, "settings", None) or settings  # type: ignore[assignment]
            # A command in another copy would not use these files if they were mended, either.
            if not await self._copy.tell_if_other() or self._workers:
                message = "%s\nThe folder has errors. The last valid version stays in force."
                log.error(message, loading.errors(problems), extra={"facts": {}})
        else:
            raise loading.errors(problems)
        self._taken = stamp
        return True

    async def newest(self) -> Process:
        if self._pending:
            return self._pending
        if (active := await self._active() or "") != self._compared:
            self._compared = active
            await self._copy.tell_if_other()
        return await self.get(active)

    async def get(self, definition: str) -> Process:
        if definition not in self._sets:
            self._sets[definition] = await loading.stored(self._store, definition)
        return self._sets[definition]
