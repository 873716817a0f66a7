"""The connection type `folder`: mail as .eml files, written to an outbox or read from an inbox."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from vorgang.connections.mail import compose, mail_result
from vorgang.core.errors import storable
from vorgang.core.event import new_id
from vorgang.core.outcomes import CallOutcome
from vorgang.core.settings import INBOX, FolderConnection
from vorgang.formats import disk
from vorgang.ports import Clock, Delivery, Letter, MailboxDown, MailboxError, Receipt

# Seconds without a change before a file counts. Too short, and a slow copy is taken in half.
STILL = 1.0
STILL_IF_CUT = 60.0  # for one that looks cut off. After that it is taken as it is
_END = 65_536
_BOUNDARY = re.compile(rb'^content-type:\s*multipart/(?:.|\n[ \t])*?boundary=(?:"([^"]+)"|([^\s;]+))', re.I | re.M)
_CORRELATION = b"X-Correlation-ID: "
log = logging.getLogger("vorgang")


class FolderTarget:
    """Writes each mail to a file that is named after the action's key."""

    def __init__(self, connection: FolderConnection, folder: Path, clock: Clock) -> None:
        self._name, self._path = connection.path, folder / connection.path

    async def send(self, delivery: Delivery) -> Receipt:
        return await asyncio.to_thread(self._write, delivery)

    def _write(self, delivery: Delivery) -> Receipt:
        name = f"{delivery.key}.eml"
        unfinished = self._path / f".{new_id()}.part"
        try:
            content = compose(delivery)
            self._path.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path / name)  # whoever picks the files up never sees half a mail
        except (OSError, ValueError) as error:
            with suppress(OSError):
                unfinished.unlink()
            return Receipt(CallOutcome.REJECTED, f"The mail could not be written to {self._name}: {error}.")
        disk.sync_folder(self._path)
        place = f"{self._name}/{name}"
        return Receipt(CallOutcome.ACCEPTED, f"Written to {place}", mail_result(250, place, delivery, file=place))

    async def close(self) -> None:
        pass


class FolderMailbox:
    """Reads the files that have stopped changing. It never moves or deletes one."""

    def __init__(self, connection: FolderConnection, folder: Path) -> None:
        self._name, self._path = connection.inbox, folder / connection.inbox
        self._done: set[str] = set()
        self._since: dict[str, float] = {}  # when each file was first seen as it is now
        self._warned: set[str] = set()

    async def look(self) -> list[Letter]:
        waiting = await asyncio.to_thread(self._scan)
        if any(age < STILL for _, age in waiting):
            await asyncio.sleep(STILL)
            waiting = await asyncio.to_thread(self._scan)
        return await asyncio.to_thread(lambda: [letter for letter, age in waiting if self._ready(letter, age)])

    def _scan(self) -> list[tuple[Letter, float]]:
        """Lists the mails that are not done, oldest first, each with the seconds for which it has not changed."""
        found = []
        try:
            if self._name == INBOX:
                self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for entry in list(os.scandir(self._path)):
                with suppress(FileNotFoundError):
                    if entry.name.lower().endswith(".eml") and entry.name[0] not in ".~" and entry.is_file():
                        facts = entry.stat()
                        found.append((facts.st_mtime, entry.name, facts.st_size, self._place(entry.name, facts)))
        except OSError as error:
            raise MailboxDown(f"The folder {self._name} cannot be read: {error.strerror}.") from None
        now = time.monotonic()
        places = {place for *_, place in found}
        self._done &= places
        self._since = {place: self._since.get(place, now) for place in places - self._done}
        # A file server's clock may be ahead of ours, so our own watch counts too.
        return [
            (self._letter(place, name, size), max(time.time() - changed, now - self._since[place]))
            for changed, name, size, place in sorted(found)
            if place in self._since
        ]

    def _letter(self, place: str, name: str, size: int) -> Letter:
        return Letter(place=place, handle=name, name=storable(f"{self._name}/{name}"), size=size)

    def _place(self, name: str, facts: os.stat_result) -> str:
        return storable(f"folder {self._name}/{name} {facts.st_size} {facts.st_mtime_ns}")

    def _ready(self, letter: Letter, age: float) -> bool:
        if age < STILL:
            return False
        if age >= STILL_IF_CUT or self._looks_whole(letter):
            return True
        if letter.handle not in self._warned:
            self._warned.add(letter.handle)
            log.warning("%s looks half written. It is taken once it has been still for a minute.", letter.name)
        return False

    def _looks_whole(self, letter: Letter) -> bool:
        try:
            with (self._path / letter.handle).open("rb") as file:
                head, *body = re.split(rb"\r?\n\r?\n", file.read(_END), maxsplit=1)
                file.seek(max(0, letter.size - _END))
                tail = file.read(_END)
        except OSError:
            return True  # fetching it will say what is wrong
        if boundary := _BOUNDARY.search(head):
            return b"--%b--" % (boundary[1] or boundary[2]) in tail
        return bool(body) or head.endswith(b"\n")

    async def fetch(self, letter: Letter, limit: int) -> bytes | None:
        return await asyncio.to_thread(self._read, letter, limit)

    def _read(self, letter: Letter, limit: int) -> bytes | None:
        try:
            with (self._path / letter.handle).open("rb") as file:
                content = file.read(limit)
                return content if self._place(letter.handle, os.fstat(file.fileno())) == letter.place else None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise MailboxError(f"The file cannot be read: {error.strerror}.") from None

    def done(self, letter: Letter) -> None:
        self._done.add(letter.place)

    def close(self) -> None:
        pass


def remove(folders: Iterable[Path], correlations: Container[str]) -> int:
    """Deletes the mails with these correlation ids, which outlast an erasure, and returns how many there were."""
    removed = 0
    for folder in folders:
        for path in folder.iterdir() if folder.is_dir() else ():
            with suppress(FileNotFoundError):  # whoever picks the mails up was first
                if path.suffix in (".eml", ".part") and path.is_file() and _correlation(path) in correlations:
                    path.unlink()
                    removed += 1
    return removed


def _correlation(path: Path) -> str:
    with path.open("rb") as file:
        found = next((line for line in takewhile(bytes.strip, file) if line.startswith(_CORRELATION)), b"")
    return found.removeprefix(_CORRELATION).strip().decode(errors="replace")
