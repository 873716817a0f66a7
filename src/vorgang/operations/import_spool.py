"""Where an import keeps what it has checked, so that its memory does not grow with the file."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace

import apsw

from vorgang.operations.submitting import Entry

BATCH = 500
BATCH_BYTES = 16_000_000

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE entries (entry BLOB);
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB);
CREATE TABLE keys (key TEXT PRIMARY KEY, content TEXT, place TEXT) WITHOUT ROWID;
CREATE TABLE repeats (content TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID;
CREATE TABLE cases (id TEXT PRIMARY KEY) WITHOUT ROWID;
BEGIN;
"""


class Spool:
    def __init__(self) -> None:
        # With no name, SQLite makes a file that only this process can reach, and that not even a crash leaves behind.
        self._db = apsw.Connection("")
        self._db.execute(_TABLES).fetchall()
        self.size = 0

    def close(self) -> None:
        self._db.close()

    def next_file(self) -> None:
        self._db.execute("DELETE FROM repeats")

    def occurrence(self, content: str) -> int:
        """How often this file has had the content, this time included."""
        query = "INSERT INTO repeats VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        return int(self._db.execute(query, (content,)).get)

    def earlier(self, key: str) -> tuple[str, str] | None:
        """The content and place of the entry that this import has under the key."""
        found: tuple[str, str] | None = self._db.execute("SELECT content, place FROM keys WHERE key = ?", (key,)).get
        return found

    def add(self, entry: Entry, content: str) -> None:
        self._db.execute("INSERT INTO keys VALUES (?, ?, ?)", (entry.key, content, str(entry.place[1])))
        for file in entry.files.items():
            self._db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", file)
        bare = replace(entry, files=dict.fromkeys(entry.files, b"")) if entry.files else entry
        self._db.execute("INSERT INTO entries VALUES (?)", (pickle.dumps(bare),))
        self.size += 1

    def batches(self) -> Iterator[list[Entry]]:
        batch, weight = list[Entry](), 0
        for (pickled,) in self._db.execute("SELECT entry FROM entries ORDER BY rowid"):
            batch.append(entry := pickle.loads(pickled))
            for sha256 in entry.files:
                entry.files[sha256] = self._db.execute("SELECT content FROM files WHERE sha256 = ?", (sha256,)).get
            weight += len(pickled) + sum(map(len, entry.files.values()))
            if len(batch) == BATCH or weight > BATCH_BYTES:
                yield batch
                batch, weight = [], 0
        if batch:
            yield batch

    def new_cases(self, cases: Iterable[str]) -> int:
        """How many of these it has not been told of before."""
        before = self._db.total_changes()
        self._db.executemany("INSERT OR IGNORE INTO cases VALUES (?)", [(case,) for case in cases])
        return self._db.total_changes() - before
