"""Looks into the mailboxes, beside a worker. No mailbox and no mail can stop anything else."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable

from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.jitter import spread
from vorgang.core.settings import MailboxConnection
from vorgang.core.steps import Intake
from vorgang.engine.context import Context
from vorgang.ports import Letter, Mailbox, MailboxDown, MailboxError, StoreBusy, StoreError

TICK = 0.5  # seconds; how soon a new intake step or a changed connection is noticed
# Seconds for which work waits for the first look, so that a reply which came in time cancels its timer.
HEAD_START = 10.0
SLOWEST = 300.0  # seconds; the pause after a failure doubles up to this
LONGEST_WAIT = 3600.0  # seconds; a server that asks for more is tried again after this
TRIES = 3  # after so many failed downloads of one mail, a person is told
AT_ONCE = 500  # keys in one question to the store
log = logging.getLogger("vorgang")
Opener = Callable[[MailboxConnection], Mailbox]


class _Watch:
    """One intake step and its mailbox."""

    def __init__(self, context: Context, step: str, via: str, connection: MailboxConnection, box: Mailbox) -> None:
        self.connection, self._context, self._step, self._via, self._box = connection, context, step, via, box
        self._failures = 0
        self._asked_for = 0.0  # seconds that the server wants to be left alone after the last look
        self._stuck: dict[str, tuple[int, float]] = {}  # how often each mail has failed, and when last
        self.looked = asyncio.Event()

    async def run(self, once: bool) -> None:
        try:
            while True:
                if await self._poll():
                    self.looked.set()
                    if once:
                        return
                await asyncio.sleep(self._pause() if self.looked.is_set() else TICK)
        finally:
            self.looked.set()
            self._box.close()

    def _pause(self) -> float:
        """Returns the seconds until the next look. After a failure, each worker waits for a time of its own."""
        usual = self.connection.poll.total_seconds()
        longer = spread(min(usual * 2 ** min(self._failures, 20), SLOWEST), random.random())
        return max(usual, longer, min(self._asked_for, LONGEST_WAIT))

    async def _poll(self) -> bool:
        """Takes in what the mailbox holds. Returns False if the store was busy, so that it has not had its turn."""
        facts = {"facts": {"connection": self._via}}
        self._asked_for = 0.0
        try:
            async with self._context.line(self._via, self.connection):
                letters = await self._box.look()
            for start in range(0, len(letters), AT_ONCE):
                batch = {hashed_key("mail place", one.place): one for one in letters[start : start + AT_ONCE]}
                known = await self._context.store.holders(list(batch))
                for key, letter in batch.items():
                    if key in known or await self._take(letter, key):
                        self._box.done(letter)
        except StoreBusy:  # the worker says so
            return False
        except (MailboxDown, StoreError) as error:
            self._asked_for = (error.wait or 0.0) if isinstance(error, MailboxDown) else 0.0
            message = 'No mail is coming in from "%s". %s The mail waits there, and all else goes on.'
            log.warning(message, self._via, error, extra=facts)
        except Exception:
            log.exception('Reading "%s" failed.', self._via, extra=facts)
        else:
            if self._failures:
                log.info('Mail is coming in from "%s" again.', self._via, extra=facts)
            self._failures = 0
            return True
        self._failures += 1
        return True

    async def _take(self, letter: Letter, key: str) -> bool:
        """Downloads and stores one mail, and returns whether that has worked. After TRIES failures, opens an item."""
        from vorgang.intake import mail

        process = await self._context.definitions.newest()
        tries, last = self._stuck.get(key, (0, 0.0))
        resting = tries >= TRIES and time.monotonic() - last < SLOWEST
        if resting or not isinstance(step := process.steps.get(self._step), Intake):
            return False
        try:
            async with self._context.line(self._via, self.connection):
                raw = await self._box.fetch(letter, mail.wanted_of(letter.size))
            if raw is None:
                return False
            arrival = await asyncio.to_thread(mail.arrival_of, raw, letter.size, letter.name)
            await mail.take(self._context, process, step, arrival, key)
        except (MailboxDown, StoreBusy):
            raise
        except Exception as error:
            expected = isinstance(error, MailboxError | StoreError)
            if not tries:
                message = "%s is not taken in, and will be tried again: %s"
                log.warning(message, letter.name, error, exc_info=not expected)
            if tries + 1 >= TRIES:
                cause = str(error) if expected else f"{type(error).__name__}."
                await mail.take(self._context, process, step, mail.stuck(letter, cause))
            self._stuck[key] = tries + 1, time.monotonic()
            return False
        return True


class _Watches:
    """One running watch for each intake step."""

    def __init__(self, context: Context, opener: Opener, once: bool) -> None:
        self._context, self._opener, self._once = context, opener, once
        self.running: dict[str, tuple[_Watch, asyncio.Task[None]]] = {}

    async def adjust(self) -> None:
        """Starts and stops watches, so that they match the newest files."""
        wanted = {}
        for step in (await self._context.definitions.newest()).intakes:
            try:
                wanted[step.name] = self._context.settings.mailbox(step.via)
            except VorgangError:  # the step is of a set that another worker has made active
                continue
        for name, (watch, task) in list(self.running.items()):
            if name not in wanted or wanted[name][1] != watch.connection:
                del self.running[name]
                task.cancel()
                await asyncio.wait([task])
        for name, (via, connection) in wanted.items():
            if name not in self.running:
                watch = _Watch(self._context, name, via, connection, self._opener(connection))
                self.running[name] = watch, asyncio.create_task(watch.run(self._once))

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(TICK)
            try:
                await self.adjust()
            except StoreError:  # the worker says so
                continue

    async def looked(self, stop: asyncio.Event, timeout: float | None) -> bool:
        """Waits until each mailbox has been gone through once. Returns False if `stop` or the timeout came first."""

        async def all_of_them() -> None:
            for watch, _ in list(self.running.values()):
                await watch.looked.wait()

        tasks = [asyncio.create_task(all_of_them()), asyncio.create_task(stop.wait())]
        try:
            await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            return tasks[0].done()
        finally:
            for task in tasks:
                task.cancel()


async def beside(
    work: Callable[[], Awaitable[None]], context: Context, opener: Opener, until_idle: bool, stop: asyncio.Event | None
) -> None:
    """Does a worker's `work`, and takes mail in meanwhile. With `until_idle`, each mailbox is gone through once."""
    watches, stop = _Watches(context, opener, until_idle), stop or asyncio.Event()
    helpers: list[asyncio.Task[None]] = []
    try:
        await watches.adjust()
        in_time = not watches.running or await watches.looked(stop, HEAD_START)
        if not until_idle:
            helpers.append(asyncio.create_task(watches.follow()))
        await work()
        if until_idle and not in_time and await watches.looked(stop, None):
            await work()
    finally:
        helpers += [task for _, task in watches.running.values()]
        for task in helpers:
            task.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)
