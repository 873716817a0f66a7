"""The export file: JSON Lines, as docs/moving.md describes them. A released layout stays readable for ever."""

import base64
import fcntl
import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.restore_state import Table
from vorgang.stores import copying, migrations

LAYOUT = 1
_BEGINNING = b'{"vorgang_export":'
_USED = b'{"restored":true}\n'  # after the checksum, on a move file that has been restored
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda blob: {"base64": base64.b64encode(blob).decode()}
)


def _line(value: object) -> bytes:
    return f"{_ENCODER.encode(value)}\n".encode()


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash = file, hashlib.sha256()

    def _write(self, value: object) -> None:
        self._hash.update(line := _line(value))
        self._file.write(line)

    def tables(self, tables: Iterable[Table]) -> Counter[str]:
        """Counts their rows. It begins afresh each time, as a store repeats a transaction that broke off."""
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
    """Checks the whole file when it is made, and again with each reading of its tables."""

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
        """Those between the first line and the checksum."""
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
        """In today's format."""
        return copying.upgraded(self._stored_tables(), self._format)

    def _stored_tables(self) -> Iterator[Table]:
        known, lines = copying.schema(self._format), self._lines()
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
        """Whether this is a move file's first restore. If the file cannot be marked, nobody can know."""
        if not self._move:
            return False
        try:
            with self._path.open("r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if not os.path.sameopenfile(file.fileno(), self._file.fileno()) or file.seek(0, 2) != self._end:
                    return False
                file.write(_USED)
                os.fsync(file.fileno())
        except OSError:
            return False
        return True
