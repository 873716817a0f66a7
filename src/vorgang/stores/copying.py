"""A whole store as a stream of tables, and back. What the tables are is read from the migrations."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from vorgang.core.errors import VorgangError
from vorgang.core.restore_state import Table
from vorgang.ports import Row, Transaction
from vorgang.stores import feed, migrations

if TYPE_CHECKING:
    import apsw

T = TypeVar("T")
BATCH_ROWS, BATCH_BYTES = 1000, 4_000_000
# All that `serve` leaves in a store with no cases.
_REPLACED = ("definitions", "activations", "users", "secrets", "drafts", "publications", "trial_days")


def _scratch(version: int) -> "apsw.Connection":
    """An empty store of this format. It spills into a private file that has no name."""
    import apsw

    scratch = apsw.Connection("")
    for script in migrations.SQLITE[:version]:
        scratch.execute(script)
    return scratch


def _columns(scratch: "apsw.Connection") -> dict[str, list[str]]:
    names = scratch.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    return {
        str(name): [column for (column,) in scratch.execute("SELECT name FROM pragma_table_info(?)", [name])]
        for (name,) in names.fetchall()
    }


def schema(version: int | None = None) -> dict[str, list[str]]:
    """Each table's columns, which are the same in every database."""
    with closing(_scratch(version or len(migrations.SQLITE))) as scratch:
        return _columns(scratch)


def lock_out_writers(tx: Transaction) -> None:
    if tx.dialect == "postgres":
        first = ["cases", "days"]  # as the writers do, or each would wait for the other
        tx.all(f"LOCK TABLE {', '.join(dict.fromkeys([*first, *schema()]))} IN EXCLUSIVE MODE")


def dump(tx: Transaction, write: Callable[[Iterable[Table]], T]) -> T:
    def tables() -> Generator[Table]:
        for name, columns in schema().items():
            with closing(tx.stream(f"SELECT {', '.join(columns)} FROM {name}")) as rows:
                yield Table(name, columns, rows)

    with closing(tables()) as stream:  # a query that is left half read would keep its connection
        return write(stream)


def fill(tx: Transaction, tables: Iterable[Table]) -> None:
    for name in schema():
        if name in _REPLACED:
            tx.all(f"DELETE FROM {name}")
        elif tx.all(f"SELECT 1 FROM {name} LIMIT 1"):
            raise VorgangError('This store is not empty, so nothing was restored. Name a new one under "store".')
    for table in tables:
        for batch in _batches(table.rows):
            tx.insert(table.name, ", ".join(table.columns), batch)
    feed.count_on(tx)


def _batches(rows: Iterable[Sequence[Any]]) -> Iterator[list[Row]]:
    batch, size = list[Row](), 0
    for row in rows:
        batch.append(tuple(row))
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def upgraded(tables: Iterable[Table], version: int) -> Iterator[Table]:
    """Tables of an older format go through the same migrations as a store of that format would."""
    if version == len(migrations.SQLITE):
        yield from tables
        return
    with closing(_scratch(version)) as scratch:
        with scratch:
            for table in tables:
                values = ", ".join("?" * len(table.columns))
                scratch.executemany(
                    f"INSERT INTO {table.name} ({', '.join(table.columns)}) VALUES ({values})", table.rows
                )
            for script in migrations.SQLITE[version:]:
                scratch.execute(script)
        for name, columns in _columns(scratch).items():
            yield Table(name, columns, scratch.execute(f"SELECT {', '.join(columns)} FROM {name}"))
