"""The store in one SQLite file, for any number of processes on one machine."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import apsw

from vorgang.core.errors import Problem
from vorgang.ports import NO_ROOM, SEALED, Clock, Row, StoreBusy, StoreError, T, Transaction, Ts
from vorgang.stores import migrations
from vorgang.stores.sql import SqlStore

PATIENCE = 60  # seconds to wait for another process's transaction
# Seconds that one try at emptying the log waits for readers. It locks all writers out meanwhile.
CHECKPOINT_PATIENCE = 0.1
PEEK_PATIENCE = 3  # seconds; a check must not hang on a store that is locked


@lru_cache(512)
def _in_dialect(sql: str) -> str:
    sql = sql.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))").replace("::json", "")
    return re.sub(r"\sFOR UPDATE( OF \w+)?( SKIP LOCKED)?", "", sql)


@dataclass
class _Transaction:
    connection: apsw.Connection
    now: datetime
    repeated: bool = False
    dialect = "sqlite"

    def all(self, sql: str, *arguments: Any) -> list[Row]:
        values = [json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value for value in arguments]
        return self.connection.execute(_in_dialect(sql), values).fetchall()

    def stream(self, sql: str) -> Generator[Row]:
        yield from self.connection.execute(sql)

    def many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self.connection.executemany(sql, rows)

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        if rows:
            self.many(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(rows[0]))}) {conflict}", rows)


def _waiting(patience: float) -> Callable[[int], bool]:
    """Returns a busy handler. SQLite's own backs off to 100 ms, which starves a process among busy ones."""
    deadline = 0.0

    def wait_for_lock(tries: int) -> bool:
        nonlocal deadline
        deadline = deadline if tries else time.monotonic() + patience
        time.sleep(0.001)
        return time.monotonic() < deadline

    return wait_for_lock


def _merge_index(tx: Transaction) -> None:
    """Writes the index of words anew. Until then, it only marks a deleted case's words as gone."""
    if tx.all("SELECT 1 FROM sqlite_schema WHERE name = 'search_words'"):
        tx.all("INSERT INTO search_words (search_words) VALUES ('optimize')")


class SqliteStore(SqlStore):
    """A `Store` whose file is made by the first write. Until then it reads as empty."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._path, self._clock = path, clock
        self._connection: apsw.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "vorgang-store")  # a wait for the lock must not stall the event loop

    async def read(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._transact, False, query, arguments))

    async def write(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._transact, True, query, arguments))

    async def scrub(self, rewrite: bool) -> str | None:
        """Empties the log, and with `rewrite` the file's unused parts, where `secure_delete` misses old copies."""
        assert self._connection
        try:
            if rewrite:
                await self.write(_merge_index)
                await asyncio.wrap_future(self._thread.submit(self._connection.execute, "VACUUM"))
            deadline = time.monotonic() + PATIENCE
            while not await asyncio.wrap_future(self._thread.submit(self._empty_log)):
                if time.monotonic() > deadline:
                    cause = "Another process, such as an export, is still reading the store as it was."
                    raise StoreBusy(Problem(cause, str(self._path)))
                await asyncio.sleep(4 * CHECKPOINT_PATIENCE)  # the writers' turn
        except apsw.Error as error:
            raise StoreError(Problem(f"The store cannot be written anew: {error}", str(self._path))) from None
        return None if rewrite else "Pieces of it may remain in unused parts of the file, until an erasure rewrites it."

    def _empty_log(self) -> bool:
        """Tries briefly to move the whole log into the file. That fails while a reader needs the older state."""
        assert self._connection
        self._connection.set_busy_handler(_waiting(CHECKPOINT_PATIENCE))
        try:
            return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
        finally:
            self._connection.set_busy_handler(_waiting(PATIENCE))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(lambda: self._connection.close() if self._connection else None))
        self._thread.shutdown()

    def _transact(self, writing: bool, body: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        """Runs `body` in one transaction, and turns the database's troubles into StoreError."""
        try:
            if self._connection is None and (writing or self._path.exists()):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)  # it will hold customers' data
                self._connection = self._open(str(self._path))
            connection = self._connection or self._open(":memory:")
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            try:
                # A newer Vorgang may have upgraded the store since it was opened.
                migrations.known(connection.execute("PRAGMA user_version").get, str(self._path))
                result = body(_Transaction(connection, self._clock.now()), *arguments)
                connection.execute("COMMIT")
                return result
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
        except apsw.BusyError:
            raise StoreBusy(Problem("Another process has kept the store locked.", str(self._path))) from None
        except apsw.ConstraintError as error:
            if SEALED in str(error):
                raise StoreError(Problem(SEALED, str(self._path))) from None
            raise
        except (apsw.FullError, apsw.IOError) as error:  # a quota or a size limit comes as the second
            raise StoreError(Problem(f"The store cannot be used: {error}. {NO_ROOM}", str(self._path))) from None
        except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.NotADBError, apsw.CorruptError, OSError) as error:
            raise StoreError(Problem(f"The store cannot be used: {error}", str(self._path))) from None

    def _open(self, name: str) -> apsw.Connection:
        """Returns a connection to the database, which is migrated to the newest format first."""
        connection = apsw.Connection(name)
        connection.set_busy_handler(_waiting(PATIENCE))
        connection.pragma("synchronous", "FULL")  # with less, a power cut can lose the proof that a mail was sent
        connection.pragma("cache_size", -32_000)  # KiB; enough for the upper levels of a large store's indexes
        connection.pragma("wal_autocheckpoint", 4000)  # pages; a hot one is then copied once for many commits
        connection.pragma("secure_delete", "ON")
        if self._format(connection) < len(migrations.SQLITE):
            self._use_wal(connection)
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                for script in migrations.SQLITE[self._format(connection) :]:  # another process may have been first
                    connection.execute(script)
                connection.pragma("application_id", migrations.APPLICATION_ID)
                connection.pragma("user_version", len(migrations.SQLITE))
            connection.execute("COMMIT")
        return connection

    def _format(self, connection: apsw.Connection) -> int:
        facts = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)"
        version, owner, tables = connection.execute(f"{facts} FROM pragma_user_version, pragma_application_id").get
        if tables and owner != migrations.APPLICATION_ID:
            raise StoreError(Problem("This database belongs to another program.", str(self._path)))
        return migrations.known(version, str(self._path))

    @staticmethod
    def _use_wal(connection: apsw.Connection) -> None:
        # This one statement does not wait for the lock by itself.
        for _ in range(PATIENCE * 100):
            try:
                connection.pragma("journal_mode", "WAL")
                return
            except apsw.BusyError:
                time.sleep(0.01)
        raise apsw.BusyError


def peek(path: Path, query: Callable[[Transaction], T]) -> T | None:
    """Runs a query on the file in whatever format it has, and writes nothing. Returns None if it holds no store."""
    try:
        if not path.exists():
            return None
        # Not READONLY, which would leave the -wal and -shm files behind.
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)) as connection:
            connection.set_busy_timeout(PEEK_PATIENCE * 1000)
            if connection.pragma("user_version") == 1:  # it knows no erasure
                connection.execute("CREATE TEMP VIEW cases AS SELECT *, NULL AS erased FROM main.cases")
            connection.execute("PRAGMA query_only = ON; BEGIN")
            if not migrations.known(connection.pragma("user_version"), str(path)):
                return None
            return query(_Transaction(connection, datetime.now(UTC)))
    except (apsw.Error, OSError) as error:
        raise StoreError(Problem(str(error), str(path))) from None
