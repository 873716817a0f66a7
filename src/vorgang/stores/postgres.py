"""The store in a PostgreSQL schema, for any number of workers on any number of machines.

Nothing outlasts a transaction: no setting, prepared statement, session lock or LISTEN. So a pooler may sit in between.
"""

import asyncio
import itertools
import json
import logging
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader

from vorgang.core.errors import Problem, shorten
from vorgang.ports import NO_ROOM, SEALED, Clock, Row, StoreBusy, StoreError, T, Transaction, Ts
from vorgang.stores import migrations
from vorgang.stores.rows import moment
from vorgang.stores.sql import SqlStore

Connection = psycopg.Connection[Row]
PATIENCE = 60  # seconds to wait for a server that is restarting
PEEK_PATIENCE = 3  # seconds for a lock or a connection; a check must not hang on a store that is down
CONNECTIONS = 4  # with fewer, a commit that waits for a lock holds up the renewal of leases
CLASHES = 5  # a race is over once its winner is seen, so the same clash this often is a fault in the change
log = logging.getLogger("vorgang")

# Without these, a server that vanishes is noticed only after hours.
_CONNECTING = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
# The tables grow faster than their statistics, so a plan that reads a whole one is never taken on trust.
# A frozen worker loses its locks, and an acknowledged commit is on the disk whatever the server's default.
_SETTINGS = """
SET LOCAL search_path = vorgang; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
SET LOCAL idle_in_transaction_session_timeout = '20s';
SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, (SELECT version FROM format),
       CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
"""
_WRITING = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}"
_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
_PEEKING = f"""
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = vorgang; SET LOCAL jit = off;
SET LOCAL client_encoding = UTF8; SET LOCAL lock_timeout = '{PEEK_PATIENCE}s'; SET LOCAL statement_timeout = '30s'
"""
_RACES = (errors.UniqueViolation, errors.DeadlockDetected, errors.SerializationFailure)
_UNUSABLE = ("53", "58", "XX", "42501", "25006")  # out of room, broken, not allowed, or a standby


@lru_cache(512)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


def _array(texts: list[str]) -> str:
    """Returns the texts as an array literal. psycopg's own spelling of a list takes ten times as long."""
    return "{" + ",".join(['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]) + "}"


@dataclass
class _Transaction:
    cursor: psycopg.RawCursor[Row]
    now: datetime
    repeated: bool
    dialect = "postgres"

    def all(self, sql: str, *arguments: Any) -> list[Row]:
        self.cursor.execute(_numbered(sql), [_array(a) if isinstance(a, list) else a for a in arguments])
        return self.cursor.fetchall() if self.cursor.rownumber is not None else []

    def stream(self, sql: str) -> Generator[Row]:
        yield from self.cursor.stream(sql.encode())

    def many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self.cursor.executemany(_numbered(sql), rows)

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        if rows and conflict:  # COPY knows no conflicts
            names = columns.split(", ")
            records = json.dumps(
                [dict(zip(names, row, strict=True)) for row in rows], default=lambda b: f"\\x{b.hex()}"
            )
            given = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, ?)"
            self.all(f"INSERT INTO {table} ({columns}) {given} {conflict}", records)
        elif rows:
            with self.cursor.copy(f"COPY {table} ({columns}) FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)


def _parsed(url: str) -> dict[str, Any]:
    """Returns the URL's parts. It refuses one where a bare @ or / puts some of the password where messages show it."""
    with suppress(psycopg.Error):  # its message would quote the password
        given = conninfo_to_dict(url)
        host, port, database = (str(given.get(key, "")) for key in ("host", "port", "dbname"))
        if "@" not in host + database and re.fullmatch(r"[\d,]*", port):
            return given
    cause = '"store" must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE.'
    raise StoreError(Problem(f"{cause} In a password, write @ as %40, / as %2F and % as %25.", "vorgang.yaml"))


class PostgresStore(SqlStore):
    """A `Store` whose schema `vorgang` is made on first use. With no `clock`, the time is the server's."""

    def __init__(self, url: str, clock: Clock | None = None) -> None:
        given = _parsed(url)
        options = {**_CONNECTING, "application_name": "vorgang", **given}
        self._options: dict[str, Any] = {**options, "client_encoding": "UTF8"}
        self.place = f"PostgreSQL {given.get('host', '')}/{given.get('dbname', '')}"
        self._clock = clock
        self._idle: list[Connection] = []
        self._threads = ThreadPoolExecutor(CONNECTIONS, "vorgang-store")
        self._reached = False  # once true, a lost connection is waited for
        self._closing = threading.Event()

    async def read(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._threads.submit(self._transact, _READING, query, arguments))

    async def write(self, query: Callable[[Transaction, *Ts], T], *arguments: *Ts) -> T:
        return await asyncio.wrap_future(self._threads.submit(self._transact, _WRITING, query, arguments))

    async def scrub(self, rewrite: bool) -> str | None:
        return (
            "PostgreSQL keeps the old rows in its files until they are overwritten or VACUUM FULL has run, "
            "and in its WAL, archives and replicas."
        )

    async def close(self) -> None:
        self._closing.set()
        await asyncio.to_thread(self._threads.shutdown)
        while self._idle:
            self._idle.pop().close()

    def _transact(self, begin: str, body: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        """Runs `body` in one transaction, and again after a race or a lost connection, for up to PATIENCE."""
        deadline = time.monotonic() + PATIENCE
        repeated = False
        clashes: Counter[str | None] = Counter()
        for tries in itertools.count():
            connection, committing = None, False
            try:
                connection = self._take()
                result = body(self._begin(connection, begin, repeated), *arguments)
                committing = begin is _WRITING
                connection.execute("COMMIT")
                return result
            except psycopg.Error as error:
                lost = connection is None or connection.broken
                repeated = repeated or (committing and lost)
                self._raise_unless_passing(error, lost)
                if isinstance(error, errors.UniqueViolation):
                    clashes[error.diag.message_detail] += 1
                    if clashes[error.diag.message_detail] == CLASHES:
                        raise RuntimeError(_message(error)) from None
                if time.monotonic() > deadline or self._closing.wait(min(0.01 * tries**2, 0.5)):
                    doubt = " The last change may or may not have been stored." if repeated else ""
                    raise StoreBusy(
                        Problem(f"The store is not available: {_message(error)}{doubt}", self.place)
                    ) from None
                if tries == CONNECTIONS + 1 and lost:
                    log.warning("The store does not answer. Waiting for it.")
            finally:
                self._give_back(connection)
        raise AssertionError

    def _raise_unless_passing(self, error: psycopg.Error, lost: bool) -> None:
        if (lost and self._reached) or isinstance(error, _RACES):
            return
        if error.diag.message_primary == SEALED:
            raise StoreError(Problem(SEALED, self.place)) from None
        if isinstance(error, errors.DiskFull):
            raise StoreError(Problem(f"The store cannot be used: {_message(error)}. {NO_ROOM}", self.place)) from None
        if lost or isinstance(error, psycopg.OperationalError) or (error.sqlstate or "").startswith(_UNUSABLE):
            raise StoreError(Problem(f"The store cannot be used: {_message(error)}", self.place)) from None
        raise error

    def _begin(self, connection: Connection, begin: str, repeated: bool) -> _Transaction:
        cursor = psycopg.RawCursor(connection)
        [(now, version, _)] = cursor.execute(begin.encode()).set_result(-1).fetchall()
        migrations.known(version, self.place)  # a newer Vorgang may have upgraded the store since it was opened
        return _Transaction(cursor, self._clock.now() if self._clock else moment(now), repeated)

    def _take(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection: Connection = psycopg.connect(**self._options, autocommit=True, prepare_threshold=None)
        try:
            connection.adapters.register_loader("numeric", IntLoader)  # only sums of integers have this type
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        self._reached = True
        return connection

    def _give_back(self, connection: Connection | None) -> None:
        if connection is None:
            return
        try:
            connection.rollback()
            self._idle.append(connection)
        except psycopg.Error:
            connection.close()

    def _migrate(self, connection: Connection) -> None:
        if self._format(connection) == len(migrations.POSTGRES):
            return
        with connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [migrations.APPLICATION_ID])
            # An owner may have made the schema for a role that has no right to make one.
            if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'vorgang'").fetchall():
                connection.execute("CREATE SCHEMA vorgang")
            connection.execute("SET LOCAL search_path = vorgang")
            for script in migrations.POSTGRES[self._format(connection) :]:  # another process may have been first
                connection.execute(script.encode())
            connection.execute("UPDATE format SET version = %s", [len(migrations.POSTGRES)])

    def _format(self, connection: Connection) -> int:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'vorgang'").fetchall()
        if {("format",), ("activations",)} <= set(tables):
            return migrations.known(
                connection.execute("SELECT version FROM vorgang.format").fetchall()[0][0], self.place
            )
        if tables:
            raise StoreError(Problem('The schema "vorgang" belongs to another program.', self.place))
        if connection.info.parameter_status("server_encoding") != "UTF8":
            raise StoreError(Problem("The database must have the encoding UTF8.", self.place))
        return 0


def peek(url: str, query: Callable[[Transaction], T]) -> T | None:
    """Runs a query on the schema in whatever format it has, and writes nothing. Returns None if there is no store."""
    try:
        connection = psycopg.connect(url, connect_timeout=PEEK_PATIENCE, autocommit=True, prepare_threshold=None)
        with closing(connection):
            connection.execute(_PEEKING.encode())
            tx = _Transaction(psycopg.RawCursor(connection), datetime.now(UTC), repeated=False)
            if not tx.all("SELECT 1 FROM pg_tables WHERE schemaname = 'vorgang' AND tablename = 'format'"):
                return None
            migrations.known(tx.all("SELECT version FROM format")[0][0], "PostgreSQL")
            return query(tx)
    except psycopg.Error as error:
        misspelt = isinstance(error, psycopg.ProgrammingError) and not error.sqlstate  # it would quote the password
        raise StoreError("This is no valid PostgreSQL address." if misspelt else _message(error)) from None


def _message(error: psycopg.Error) -> str:
    """Returns an error's message without the server's details, which can quote a customer's row."""
    return shorten(error.diag.message_primary or " ".join(str(error).split()), 300)
