"""The simulated company: its folder, an older copy of it, the store, a worker that can die, and a desk for people."""

import asyncio
import json
from copy import deepcopy
from datetime import UTC, datetime

import vorgang
from support.simulation import processes
from support.simulation.world import Bank, Killed, Model
from vorgang.app.api import handle_of
from vorgang.engine.worker import Worker
from vorgang.ports import ManualClock
from vorgang.steps import kinds
from vorgang.stores.sqlite import SqliteStore


class _Shift(Worker):
    """A resident worker that comes back as soon as it has nothing to do, and can then be run again."""

    async def _rest(self, until_idle):
        if not self._running:
            return False
        await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def work(self):
        self._stop.clear()
        await self.run(until_idle=False)
        while self._context.outages.has_rows_to_wake:
            self._stop.clear()
            await self.run(until_idle=False)


class House:
    """`meanwhile` is awaited during each call to the outside, so that people and customers can get in between."""

    def __init__(self, random, root, store, meanwhile, design):
        self.random, self._meanwhile = random, meanwhile
        self.clock = ManualClock(datetime(2026, 3, 5, 9, tzinfo=UTC))
        self.folder, self.old_copy = root / "process", root / "old"
        self._settings = processes.settings(store or str(root / "store.db"))
        self.bank, self.model = Bank(random, self._watch), Model(random, self._watch)
        self.design = design
        self._designs = {}  # by their files
        self.on_call = None  # is told of each call before it arrives
        self.writes_left = None  # how many more the worker gets through before it dies
        self.desk = self._worker = self._shift = None
        self.save(self.old_copy)
        self.save(self.folder)

    def save(self, folder):
        """Writes the design into a folder, and remembers which design these files stand for."""
        files = self.design.files()
        self._designs[json.dumps(files, sort_keys=True)] = deepcopy(self.design)
        folder.mkdir(exist_ok=True)
        for path in folder.glob("*.md"):
            path.unlink()
        for name, text in {**files, "vorgang.yaml": self._settings}.items():
            (folder / name).write_text(text)

    async def design_of(self, definition):
        return self._designs[json.dumps(dict(await self.store.definition(definition)), sort_keys=True)]

    @property
    def store(self):
        return handle_of(self.desk).store

    def open(self, folder):
        process = vorgang.Vorgang(folder, models={"default": self.model}, clock=self.clock)
        if isinstance(store := handle_of(process).store, SqliteStore):
            _without_threads(store)
        return process

    async def start(self):
        self.desk = self.open(self.folder)
        await self.restart()
        await self.work()

    async def restart(self):
        """Replaces the worker with a new one, which knows only what is in the store."""
        if self._worker:
            await self._worker.__aexit__()
        self._worker, self.writes_left = self.open(self.folder), None
        handle = handle_of(self._worker)
        write = handle.store.write

        async def write_until_killed(*arguments):
            self._take_a_breath()
            result = await write(*arguments)
            self._take_a_breath()  # or it dies with the commit done, and never hears of it
            return result

        handle.store.write = write_until_killed
        context = await handle.context()
        context.target = lambda name, connection: self.bank
        self._shift = _Shift(context, kinds.runners())

    async def work(self):
        """Lets the worker do all that is due. If it is killed on the way, another is started."""
        try:
            await self._shift.work()
        except Killed:
            await self.restart()
        self.writes_left = None

    def _take_a_breath(self):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed("The worker was killed.")

    async def _watch(self, call):
        self._take_a_breath()
        await self.on_call(call)
        await self._meanwhile()

    async def close(self):
        for process in filter(None, (self._worker, self.desk)):
            await process.__aexit__()


def _without_threads(store):
    """Runs the store's transactions on the event loop, so that a seed also fixes their order."""

    def inline(writing):
        async def transact(query, *arguments):
            await asyncio.sleep(0)
            fresh = store._connection is None
            result = store._transact(writing, query, arguments)
            if fresh and store._connection:
                store._connection.pragma("synchronous", "OFF")  # no simulated fault loses a commit
            return result

        return transact

    store.read, store.write = inline(False), inline(True)
