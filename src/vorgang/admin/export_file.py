"""The export file: a whole store as JSON Lines, as docs/moving.md describes. A released layout stays readable."""

import base64
import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.restore_state import Table
from vorgang.formats import disk
from vorgang.ports import Row, Transaction
from vorgang.stores import feed, migrations

if TYPE_CHECKING:
    import apsw

T = TypeVar("T")
BATCH_ROWS, BATCH_BYTES = 1000, 4_000_000
# All that `serve` leaves in a store with no cases.
_REPLACED = ("definitions", "activations", "users", "secrets", "drafts", "publications", "trial_days", "digests")
LAYOUT = 1  # of the file; the store's format is counted apart
_BEGINNING = b'{"vorgang_export":'
_USED = b'{"restored":true}\n'  # after the checksum, on a move file that has been restored
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda blob: {"base64": base64.b64encode(blob).decode()}
)


def _scratch(version: int) -> "apsw.Connection":
    """Returns an empty store of this format. It spills into a private file that has no name."""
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
    """Returns each table's columns, as the migrations make them. They are the same in every database."""
    with closing(_scratch(version or len(migrations.SQLITE))) as scratch:
        return _columns(scratch)


def lock_out_writers(tx: Transaction) -> None:
    """Makes all other writers wait until this transaction ends, as SQLite does by itself."""
    if tx.dialect == "postgres":
        first = ["cases", "days"]  # as the writers do, or each would wait for the other
        tx.all(f"LOCK TABLE {', '.join(dict.fromkeys([*first, *schema()]))} IN EXCLUSIVE MODE")


def dump(tx: Transaction, write: Callable[[Iterable[Table]], T]) -> T:
    """Streams all tables to `write`, and returns its result."""

    def tables() -> Generator[Table]:
        for name, columns in schema().items():
            with closing(tx.stream(f"SELECT {', '.join(columns)} FROM {name}")) as rows:
                yield Table(name, columns, rows)

    with closing(tables()) as stream:  # a query that is left half read would keep its connection
        return write(stream)


def fill(tx: Transaction, tables: Iterable[Table]) -> None:
    """Inserts the tables' rows, and raises if the store is not empty."""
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


def _upgraded(tables: Iterable[Table], version: int) -> Iterator[Table]:
    """Yields tables of an older format in today's, through the same migrations that a store would go through."""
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


def _line(value: object) -> bytes:
    return f"{_ENCODER.encode(value)}\n".encode()


class Writer:
    """Writes an export: first `tables`, then `finish`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash = file, hashlib.sha256()

    def _write(self, value: object) -> None:
        self._hash.update(line := _line(value))
        self._file.write(line)

    def tables(self, tables: Iterable[Table]) -> Counter[str]:
        """Writes the tables, and returns their numbers of rows. It begins afresh, as a transaction may be repeated."""
        self._file.seek(0)
        self._file.truncate()
        self._hash, counts = hashlib.sha256(), Counter[str]()
        self._write({"vorgang_export": LAYOUT, "format": len(migrations.SQLITE)})
        for table in tables:
            self._write({"table": table.name, "columns": table.columns})
            for row in table.rows:
                self._write(row)
                counts[table.name] += 1
        self._sync()  # a full disk should show before the store records that it has moved out
        return counts

    def finish(self, *, move: bool) -> None:
        self._write({"move": move})
        self._write({"sha256": self._hash.hexdigest()})
        self._sync()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


class Reader:
    """Reads an export. It checks the whole file when it is made, and again with each reading of its tables."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file, self._path = file, path
        self.counts = Counter[str]()
        self._move, self._end = False, 0
        self._format = self._read_format()
        for _ in self._lines():
            pass

    def _refusal(self, cause: str, line: int | None = None) -> VorgangError:
        return VorgangError(Problem(f"{cause} Nothing was restored.", str(self._path), line))

    def _read_format(self) -> int:
        try:
            first = self._file.readline(1000)
            head = json.loads(first) if first.startswith(_BEGINNING) else {}
        except ValueError:
            head = {}
        match head:
            case {"vorgang_export": int(layout)} if layout > LAYOUT:
                pass
            case {"vorgang_export": 1, "format": int(version)} if version > 0:
                if version <= len(migrations.SQLITE):
                    return version
            case _:
                raise self._refusal('This file was not written by "vorgang export".')
        raise self._refusal("This export is from a newer version. Upgrade Vorgang.")

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Yields the numbered lines between the first and the checksum, and raises at the end if that is wrong."""
        self._file.seek(0)
        digest = hashlib.sha256(self._file.readline())
        for number, line in enumerate(self._file, 2):
            if line.startswith(b'{"sha256":'):
                self._end = self._file.tell()
                if line != _line({"sha256": digest.hexdigest()}) or not _USED.startswith(self._file.read(100)):
                    raise self._refusal("The file has been altered or damaged: its checksum does not match.")
                return
            digest.update(line)
            yield number, line
        raise self._refusal("The file is cut short: its checksum is missing.")

    def tables(self) -> Iterator[Table]:
        """Yields the file's tables in today's format."""
        return _upgraded(self._stored_tables(), self._format)

    def _stored_tables(self) -> Iterator[Table]:
        known, lines = schema(self._format), self._lines()
        number, heading = 2, Data()
        self.counts.clear()

        def rows(name: str, width: int) -> Iterator[list[Any]]:
            """Up to the next line that is no row, which is left in `heading`."""
            nonlocal number, heading
            heading = {}
            for number, line in lines:
                try:
                    if isinstance(value := json.loads(line), dict):
                        heading = value
                        return
                    if not isinstance(value, list) or len(value) != width:
                        raise ValueError
                    row = [base64.b64decode(cell["base64"]) if isinstance(cell, dict) else cell for cell in value]
                except (ValueError, KeyError, TypeError):
                    raise self._refusal("This line is no row of its table.", number) from None
                self.counts[name] += 1
                yield row

        list(rows("", -1))
        while "move" not in heading:
            match heading:
                case {"table": str(name), "columns": [_, *_] as columns} if all(
                    column in known.get(name, ()) for column in columns
                ):
                    yield Table(name, columns, rows(name, len(columns)))
                case _:
                    raise self._refusal("This table is not part of the store's format.", number)
        self._move = heading["move"] is True
        if next(lines, None):
            raise self._refusal("The file goes on after its end.", number)

    def use_up(self) -> bool:
        """Marks a move file as restored, and returns whether this is the first time. False if it cannot be marked."""
        if not self._move:
            return False
        try:
            with disk.locked(self._path, wait=True), self._path.open("r+b", buffering=0) as file:
                if not os.path.sameopenfile(file.fileno(), self._file.fileno()) or file.seek(0, 2) != self._end:
                    return False
                file.write(_USED)
                os.fsync(file.fileno())
        except OSError:
            return False
        return True
