"""A look at a store's open cases that writes nothing: it makes no store and migrates none."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import Problem
from vorgang.ports import StoreError, Transaction
from vorgang.stores import definitions as store_definitions
from vorgang.stores import migrations, read

MAX_SHAPES = 2000  # one case of each is read whole
PATIENCE = 3  # seconds for a lock or a connection; a check must not hang on a store that is down

# Cases with the same event types, under the same files, waiting for the same steps, fare alike.
# Only skeletons are read. A decision after a final event may have opened the case again.
_SHAPES = f"""
SELECT count(*), min(case_id) FROM (
    SELECT case_id, string_agg(definition || type, ',') AS history FROM events
    WHERE substr(case_id, 1, {len(engine_events.RECORD)}) <> '{engine_events.RECORD}' GROUP BY case_id
    HAVING max(CASE WHEN type = ANY(?) THEN version ELSE 0 END)
        <= max(CASE WHEN type = '{engine_events.DECIDED}' THEN version ELSE 0 END)
) AS open
GROUP BY history,
    (SELECT string_agg(step, ',') FROM work WHERE work.case_id = open.case_id),
    (SELECT string_agg(step, ',') FROM items WHERE items.case_id = open.case_id AND closed IS NULL)
ORDER BY 1 DESC, 2 LIMIT ?
"""


@dataclass(frozen=True)
class Survey:
    samples: list[tuple[Case, int]] = field(default_factory=list)  # each with how many cases it stands for
    definitions: dict[str, Mapping[str, str]] = field(default_factory=dict)
    whole: bool = True  # False: the rarest shapes are left out


def _survey(tx: Transaction, definition: str, finals: Sequence[str]) -> Survey:
    if not tx.all("SELECT 1 FROM definitions WHERE id <> ? LIMIT 1", definition):
        return Survey()
    shapes = tx.all(_SHAPES, list(finals), MAX_SHAPES + 1)
    counts = {case: count for count, case in shapes[:MAX_SHAPES]}
    cases = [case for case in read.load(tx, list(counts)) if not (case.erased or case.closed)]
    used = {row.definition for case in cases for rows in (case.events, case.work) for row in rows}
    definitions = {name: store_definitions.definition(tx, name) for name in used}
    return Survey([(case, counts[case.id]) for case in cases], definitions, len(shapes) <= MAX_SHAPES)


def of(store: Path | str, definition: str, finals: Sequence[str]) -> Survey:
    """`store` is a file or a URL. Empty if there is no store yet, or if it has only ever known this `definition`."""

    def look(tx: Transaction) -> Survey:
        return _survey(tx, definition, finals)

    return _in_sqlite(store, look) if isinstance(store, Path) else _in_postgres(store, look)


def _in_sqlite(path: Path, look: Callable[[Transaction], Survey]) -> Survey:
    import apsw

    from vorgang.stores.sqlite import _Transaction

    try:
        if not path.exists():
            return Survey()
        # Not READONLY, which would leave the -wal and -shm files behind.
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)) as connection:
            connection.set_busy_timeout(PATIENCE * 1000)
            if connection.pragma("user_version") == 1:  # it knows no erasure
                connection.execute("CREATE TEMP VIEW cases AS SELECT *, NULL AS erased FROM main.cases")
            connection.execute("PRAGMA query_only = ON; BEGIN")
            if not migrations.known(connection.pragma("user_version"), str(path)):
                return Survey()
            return look(_Transaction(connection, datetime.now(UTC)))
    except (apsw.Error, OSError) as error:
        raise StoreError(Problem(str(error), str(path))) from None


def _in_postgres(url: str, look: Callable[[Transaction], Survey]) -> Survey:
    import psycopg

    from vorgang.stores.postgres import _said, _Transaction

    try:
        with closing(psycopg.connect(url, connect_timeout=PATIENCE, autocommit=True, prepare_threshold=None)) as server:
            server.execute(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = vorgang; SET LOCAL jit = off;"
                f"SET LOCAL client_encoding = UTF8; SET LOCAL lock_timeout = '{PATIENCE}s';"
                "SET LOCAL statement_timeout = '30s'".encode()
            )
            tx = _Transaction(psycopg.RawCursor(server), datetime.now(UTC), False)
            if not tx.all("SELECT 1 FROM pg_tables WHERE schemaname = 'vorgang' AND tablename = 'format'"):
                return Survey()
            migrations.known(tx.all("SELECT version FROM format")[0][0], "PostgreSQL")
            return look(tx)
    except psycopg.Error as error:
        misspelt = isinstance(error, psycopg.ProgrammingError) and not error.sqlstate  # it would quote the password
        raise StoreError("This is no valid PostgreSQL address." if misspelt else _said(error)) from None
