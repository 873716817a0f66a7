"""Gives each row its key, and sorts it into new, known or bad, before anything is stored.

A row with no id has two possible keys, and is known if the store holds either:

- by all that its file says up to it. JSON is stored under this one, so a file that has grown doubles nothing;
- by its content, and how often its file has had that content. Tables are stored under this one, since people sort
  and correct them. So is JSON after a skipped line, since correcting that line changes the first key of all later ones.
"""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import apsw

from vorgang.core import exact_json
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.errors import Problem
from vorgang.core.exact_json import Json
from vorgang.intake.submit import Entry
from vorgang.intake.table_rows import Bad, Good
from vorgang.ports import Store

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
    """A temporary database of the rows that an import has checked, so that its memory does not grow with the file."""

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
        """Counts one more row with this content, and returns how many this file has had."""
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
        """Yields the entries in the order of their rows, with their files, as many at a time as one commit takes."""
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
        """Remembers these case ids, and returns how many of them are new to this import."""
        before = self._db.total_changes()
        self._db.executemany("INSERT OR IGNORE INTO cases VALUES (?)", [(case,) for case in cases])
        return self._db.total_changes() - before


def _canonical(value: Json) -> Json:
    """Returns the data in a form that is the same for 1250.50 and 1250.5, and for any order of columns."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(entry) for entry in value]
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else Decimal(f"{value:f}".rstrip("0"))
    return value


@dataclass(frozen=True)
class Keyed:
    """A good row with the hash of its content, the keys that it may be known by, and its rough size in bytes."""

    row: Good
    content: str
    keys: tuple[str, ...]
    weight: int


class Sorter:
    """Sorts the rows of one file into new, known and bad. They must be given to it in the file's order."""

    def __init__(self, store: Store, spool: Spool) -> None:
        self._store, self._spool = store, spool
        self._so_far = ""  # a hash of the rows up to here
        self._skipped = False
        self.known = 0
        spool.next_file()

    def keyed(self, row: Good) -> Keyed:
        entry = row.entry
        said = exact_json.dumps([entry.type, entry.case, entry.time, entry.data])
        weight = len(said) + sum(map(len, entry.files.values()))
        content = hashed_key(exact_json.dumps([entry.type, entry.case, _canonical(entry.data)]))
        if entry.key:
            return Keyed(row, content, (entry.key,), weight)
        self._so_far = hashed_key("import", self._so_far, said)
        timed = hashed_key(content, exact_json.dumps(entry.time))
        return Keyed(row, content, (self._so_far, hashed_key("row", timed, str(self._spool.occurrence(timed)))), weight)

    async def sort(self, batch: Sequence[Keyed | Bad]) -> list[Bad]:
        """Spools the new rows, counts the known ones, and returns the bad ones."""
        good = [checked for checked in batch if isinstance(checked, Keyed)]
        holders = await self._store.holders([key for checked in good for key in checked.keys]) if good else {}
        names = {holders.get(checked.row.entry.key or "") for checked in good}
        names |= {checked.row.entry.case for checked in good if holders.keys().isdisjoint(checked.keys)}
        ids = [name for name in names if name]
        cases = {case.id: case for case in await self._store.load(ids)} if ids else {}
        bad = []
        for checked in batch:
            problems = self._place(checked, holders, cases) if isinstance(checked, Keyed) else checked
            if problems:
                bad.append(problems)
                self._skipped = True
        return bad

    def _place(self, checked: Keyed, holders: dict[str, str], cases: dict[str, Case]) -> Bad:
        entry = checked.row.entry
        if entry.key in holders and _differs(entry, case := cases[holders[entry.key]]):
            return (Problem(f"This id was already used for different content, in the case {case.id}.", *entry.place),)
        earlier = next(filter(None, map(self._spool.earlier, checked.keys)), None)
        if earlier and earlier[0] != checked.content:
            return (Problem(f"This id was already used for different content, in row {earlier[1]}.", *entry.place),)
        if earlier or not holders.keys().isdisjoint(checked.keys):
            self.known += 1
        elif entry.case and cases[entry.case].erased:
            return (Problem(f"The case {entry.case} has been erased, and takes no more events.", *entry.place),)
        else:
            key = checked.keys[-1 if checked.row.tabular or self._skipped else 0]
            self._spool.add(replace(entry, key=key), checked.content)
        return ()


def _differs(entry: Entry, case: Case) -> bool:
    first = None if case.erased else next((e for e in case.events if e.notes.get("key") == entry.key), None)
    return first is not None and (entry.type, entry.data, entry.case or case.id) != (first.type, first.data, case.id)
