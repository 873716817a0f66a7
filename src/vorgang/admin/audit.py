"""Finds what was changed or removed behind the engine's back: checks rows against their hashes and each other.

An anchor is a file with each case's last hash. Kept out of reach, it shows a chain that was cut or made anew.
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

from vorgang.core import engine_events
from vorgang.core.errors import Problem, VorgangError, shorten, storable
from vorgang.core.event import chain_hash, payload_digest
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process
from vorgang.ports import Row, Store, StoreError, Transaction
from vorgang.process import loading
from vorgang.stores import read, rows

CASES = 500  # in one snapshot. With more, a long audit keeps the database from tidying up behind the workers
EVENTS = 100  # in memory at once; one may have 2 MB
AT_ONCE = 500  # lines of an anchor in one question to the store
MAX_FINDINGS = 1000  # the rest are only counted, or a ruined store would fill the memory
_LAST_TYPE = "SELECT type FROM events AS e WHERE e.case_id = cases.id AND e.version = cases.version"
_CASES = f"SELECT id, version, head, erased, ({_LAST_TYPE}) FROM cases"
_OWN = "FROM payloads AS p WHERE p.case_id = events.case_id AND p.version = events.version"
_COLUMNS = (*rows.SKELETON.split(", "), "digest", "hash", f"(SELECT salt {_OWN})", f"(SELECT body {_OWN})")
_SOME = "FROM events WHERE (case_id, version) > (?, ?) AND case_id <= ? ORDER BY case_id, version LIMIT ?"
_FILE = re.compile(r'"sha256":"([0-9a-f]{64})"')
# Each table that speaks of a case, and the version that its rows prove.
_CASE_TABLES = {
    "events": "version",
    "payloads": "version",
    "work": "version",
    "items": "version",
    "calls": "version",
    "runs": "trigger_version",
    "claims": "1",
    "keys": "1",
    "case_files": "1",
}
Head = tuple[str, int, bytes]  # a case, its version and its last hash


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong with a case. Its fields are the keys of the audit's report."""

    case: str
    version: int | None  # None where nothing that is left tells it
    kind: str
    detail: str


@dataclass(slots=True)
class _Page:
    """What the audit has found in some cases, on one snapshot."""

    last: str | None  # the id after which the next page begins; None at the end
    heads: list[Head] = field(default_factory=list)
    events: int = 0
    erased: int = 0
    attachments: int = 0
    findings: list[Finding] = field(default_factory=list)
    # Case, version and hash of what looks like a file in a payload and is not attached. Only its schema can tell.
    unattached: list[tuple[str, int, str]] = field(default_factory=list)


class _Chain:
    """Checks one case's events, which it must be given in order, and adds its findings to the page."""

    def __init__(self, row: Row, page: _Page) -> None:
        self.case, self._version, self._head, erased, last_type = row
        self.erased = erased is not None and last_type == engine_events.ERASED  # the mark alone is in no chain
        self._unmarked = erased is None and last_type == engine_events.ERASED
        self._page = page
        self._seen, self._hash = 0, b""  # of the last event taken
        self.files: dict[str, int] = {}  # with the first version that names each

    def report(self, version: int | None, fault: str, detail: str) -> None:
        self._page.findings.append(Finding(self.case, version, fault, detail))

    def _missing(self, last: int) -> None:
        more = f" So are those up to version {last}." if last > self._seen + 1 else ""
        self.report(self._seen + 1, "event_missing", f"The event is missing.{more}")

    def take(self, row: Row) -> None:
        skeleton, version = row[:-4], row[1]
        digest, stored, salt, body = row[-4:]
        if version > self._seen + 1:
            self._missing(version - 1)
        elif chain_hash(self._hash, skeleton, digest) != stored:
            self.report(version, "event_changed", "The event, or the hash of the one before it, has been changed.")
        self._seen, self._hash = version, stored  # the stored one, so that one change does not blame all later events
        if self.erased and version < self._version:
            if body is not None:
                self.report(version, "not_erased", "The case is erased, but this event has content.")
        elif body is None:
            self.report(version, "payload_missing", "The event's content is missing, and was not erased.")
        elif payload_digest(salt, body) != digest:
            self.report(version, "payload_changed", "The event's content has been changed.")
        else:
            for sha256 in _FILE.findall(body):
                self.files.setdefault(sha256, version)

    def end(self) -> None:
        if self._seen < self._version:
            self._missing(self._version)
        elif self._seen == self._version and self._hash != self._head:
            self.report(self._seen, "event_changed", "The last event is not the one that the case has recorded.")
        if self._unmarked:
            self.report(self._version, "not_erased", "The case has a tombstone, but is not marked as erased.")


def _check_page(tx: Transaction, after: str, only: str | None) -> _Page:
    """Checks the next cases after the id `after`, or the case `only`."""
    if only is None:
        cases = tx.all(f"{_CASES} WHERE id > ? ORDER BY id LIMIT ?", after, CASES)
    else:
        cases = tx.all(f"{_CASES} WHERE id = ?", only)
    found = _Page(cases[-1][0] if only is None and len(cases) == CASES else None, [row[:3] for row in cases])
    chains = {row[0]: _Chain(row, found) for row in cases}
    for row in _events(tx, cases[0][0], cases[-1][0]) if cases else ():
        if row[0] in chains:  # any other is an orphan row
            chains[row[0]].take(row)
            found.events += 1
    for chain in chains.values():
        chain.end()
        found.erased += chain.erased
    _check_attachments(tx, chains, found)
    return found


def _events(tx: Transaction, first: str, last: str) -> Iterator[Row]:
    after: Row = (first, -(2**62))
    while found := _event_rows(tx, *after, last, EVENTS):
        yield from found
        after = found[-1][:2]


def _event_rows(tx: Transaction, *bounds: object) -> list[Row]:
    try:
        return tx.all(f"SELECT {', '.join(_COLUMNS)} {_SOME}", *bounds)
    except UnicodeDecodeError:  # only SQLite hands out a text that a bad disk has spoilt
        texts = [f"CASE typeof({c}) WHEN 'text' THEN CAST({c} AS BLOB) END" for c in _COLUMNS]
        others = [f"CASE typeof({c}) WHEN 'text' THEN NULL ELSE {c} END" for c in _COLUMNS]
        found, width = tx.all(f"SELECT {', '.join(texts + others)} {_SOME}", *bounds), len(_COLUMNS)
        return [
            tuple(other if text is None else text.decode(errors="replace") for text, other in pairs)
            for pairs in (zip(row[:width], row[width:], strict=True) for row in found)
        ]


def _check_attachments(tx: Transaction, chains: dict[str, _Chain], found: _Page) -> None:
    digests: dict[str, str | None] = {}
    for case, sha256 in tx.all("SELECT case_id, sha256 FROM case_files WHERE case_id = ANY(?)", list(chains)):
        if sha256 not in digests:
            content = read.file(tx, sha256)
            digests[sha256] = None if content is None else hashlib.sha256(content).hexdigest()
        version = chains[case].files.pop(sha256, None)
        if digests[sha256] is None:
            chains[case].report(version, "attachment_missing", f"The attachment {sha256} is missing.")
        elif digests[sha256] != sha256:
            chains[case].report(version, "attachment_changed", f"The attachment {sha256} has been changed.")
        found.attachments += 1
    found.unattached = [(c.case, version, sha256) for c in chains.values() for sha256, version in c.files.items()]


def _orphan_rows(tx: Transaction, only: str | None, limit: int) -> list[Finding]:
    """Returns a finding for rows that speak of a case or a version which `cases` does not have."""
    tables: dict[tuple[str, int], list[str]] = {}
    chosen, given = ("", []) if only is None else ("AND case_id = ?", [only])
    known = "coalesce((SELECT c.version FROM cases AS c WHERE c.id = t.case_id), 0)"
    for table, version in _CASE_TABLES.items():
        beyond = f"SELECT DISTINCT case_id, {known} FROM {table} AS t WHERE {version} > {known} {chosen} LIMIT ?"
        for case, last in tx.all(beyond, *given, limit):
            tables.setdefault((case, last), []).append(table)
    return [
        Finding(case, last + 1, "event_missing", f"The case ends before this event, but {', '.join(seen)} tell of it.")
        if last
        else Finding(case, 1, "case_missing", f"The case is gone, but {', '.join(seen)} tell of it.")
        for (case, last), seen in sorted(tables.items())
    ]


def _stored_hashes(tx: Transaction, events: Sequence[tuple[str, int]]) -> list[bytes | None]:
    query = "SELECT hash FROM events WHERE case_id = ? AND version = ?"
    return [next((row[0] for row in tx.all(query, *event)), None) for event in events]


def _read_anchor(path: Path) -> Iterator[Head]:
    number = 0
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                head = json.loads(line)
                if type(head["version"]) is not int or not 0 < head["version"] < 2**62:
                    raise ValueError
                yield storable(head["case"]), head["version"], bytes.fromhex(head["hash"])
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", str(path))) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise VorgangError(Problem("This is not a line of an anchor.", str(path), number)) from None
    if not number:
        raise VorgangError(Problem("The anchor is empty, so it would show nothing.", str(path)))


async def _compare_anchor(store: Store, path: Path, only: str | None) -> AsyncIterator[Finding | None]:
    """Yields for each anchored case what is wrong with it, or None."""
    wanted = (head for head in _read_anchor(path) if only in (None, head[0]))
    while heads := list(islice(wanted, AT_ONCE)):
        stored = await store.read(_stored_hashes, [head[:2] for head in heads])
        for (case, version, then), now in zip(heads, stored, strict=True):
            if now is None:
                yield Finding(case, version, "event_missing", "The anchor has this event, and the store has not.")
            elif now != then:
                yield Finding(case, version, "event_changed", "The events up to this one are not those of the anchor.")
            else:
                yield None


@contextmanager
def _anchor_writer(path: Path | None, sound: Callable[[], bool]) -> Iterator[Callable[[list[Head]], None]]:
    """Gives a function that writes heads to a new anchor. The file appears whole, and only if the store is `sound`."""
    if path is None:
        yield lambda heads: None
        return
    if path.exists():
        raise VorgangError(Problem("This exists already. Give each anchor a name of its own.", str(path)))
    unfinished = path.with_name(f"{path.name}.part")
    try:
        with unfinished.open("w", encoding="utf-8") as file:
            try:
                yield lambda heads: file.writelines(
                    json.dumps({"case": case, "version": version, "hash": head.hex()}) + "\n"
                    for case, version, head in heads
                )
                file.flush()
                os.fsync(file.fileno())
                if sound():
                    unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be written: {error.strerror}.", str(path))) from None


class _Audit:
    def __init__(self, store: Store) -> None:
        self._store, self._processes = store, dict[str, Process]()
        self.counts = Counter(dict.fromkeys(("cases", "events", "attachments", "erased", "anchored", "problems"), 0))
        self.findings: list[Finding] = []

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.counts["problems"] += 1
            if len(self.findings) < MAX_FINDINGS:
                self.findings.append(finding)

    async def take(self, page: _Page) -> None:
        self.counts.update(cases=len(page.heads), events=page.events, attachments=page.attachments, erased=page.erased)
        self.note(page.findings)
        for case, version, sha256 in page.unattached:
            if await self._is_attachment(case, version, sha256):
                self.note([Finding(case, version, "attachment_missing", f"The attachment {sha256} is missing.")])

    async def _is_attachment(self, case: str, version: int, sha256: str) -> bool:
        """Whether the event's schema makes this hash a file. Other data may look like one, and is no alarm."""
        try:
            [event] = await self._store.read(read.events, (case, version - 1), 1)
            if event.definition not in self._processes:
                self._processes[event.definition] = loading.load(await self._store.definition(event.definition))
        except StoreError:
            raise
        except (VorgangError, IndexError):  # its files are gone or spoilt, so nothing says that it is harmless
            return True
        leaves = self._processes[event.definition].type(event.type).leaves(event.data)
        return any(is_file(leaf.schema) and leaf.value["sha256"] == sha256 for leaf in leaves)


async def audit(store: Store, case: str | None, anchor: Path | None, save_anchor: Path | None) -> Data:
    """Checks one case or all, also against an earlier `anchor` if given, and returns the counts and the findings."""
    found = _Audit(store)
    with _anchor_writer(save_anchor, sound=lambda: not found.findings) as keep:
        if anchor:
            async for finding in _compare_anchor(store, anchor, case):
                found.counts["anchored"] += 1
                found.note([finding] if finding else [])
        after: str | None = ""
        while after is not None:
            page = await store.read(_check_page, after, case)
            await found.take(page)
            keep(page.heads)
            after = page.last
        found.note(await store.read(_orphan_rows, case, MAX_FINDINGS))
        if case is not None and not found.counts["cases"] and not found.findings:
            raise VorgangError(f'There is no case "{shorten(case, 60)}".')
    return {**found.counts, "findings": [asdict(finding) for finding in found.findings]}
