"""Stores many changes with a few statements: read what they rest on, judge them in order, write what is left."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from vorgang.core.change import Change, Refusal, RefusalReason, Verdict
from vorgang.core.event import chain_hash, payload_digest, payload_text
from vorgang.ports import Row, Transaction
from vorgang.stores import feed, queue, rows, verdicts
from vorgang.stores.rows import micros

_NEW_HEAD = "ON CONFLICT (id) DO UPDATE SET version = excluded.version, head = excluded.head"
_CLOSED_AGAIN = "ON CONFLICT (case_id) DO UPDATE SET time = excluded.time"
# Changes nothing, but locks a file that is there already, so that no erasure takes it away from under this commit.
_FILE = "INSERT INTO files (sha256, content) VALUES (?, ?) ON CONFLICT (sha256) DO UPDATE SET content = '' WHERE false"
# A contradiction stays counted, even if a later look finds the effect after all.
_JUDGED = "ON CONFLICT (id) DO UPDATE SET verdict = excluded.verdict WHERE claims.verdict <> 'contradicted'"
_SUCCESS = f"INSERT INTO claims (id, case_id, step, file_version, day, verdict) VALUES (?, ?, ?, ?, ?, ?) {_JUDGED}"


def commit(tx: Transaction, changes: Sequence[Change], together: bool) -> list[Refusal | None]:
    """Stores the changes that are not refused, and returns each one's refusal or None. See `Store.commit`."""
    batch = _Batch(tx, changes)
    refusals = [batch.take(change) for change in changes]
    if not (together and any(refusals)):
        batch.write()
    return refusals


@dataclass
class _Writes:
    cases: dict[str, Row] = field(default_factory=dict)
    events: list[Row] = field(default_factory=list)
    payloads: list[Row] = field(default_factory=list)
    dequeued: list[str] = field(default_factory=list)
    queued: dict[str, Row] = field(default_factory=dict)
    opened: list[Row] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    reopened: list[Row] = field(default_factory=list)
    closings: dict[str, int | None] = field(
        default_factory=dict
    )  # by case: when it closed, or None if it is open again
    files: dict[str, bytes] = field(default_factory=dict)
    case_files: set[Row] = field(default_factory=set)
    successes: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    runs: list[Row] = field(default_factory=list)


class _Batch:
    """The changes of one commit. Each sees the store as those before it would have left it."""

    def __init__(self, tx: Transaction, changes: Sequence[Change]) -> None:
        self._tx = tx
        self._now = micros(tx.now)
        self._writes = _Writes()
        # In one order, so that two batches never wait for each other.
        locked = "SELECT id, version, head, erased FROM cases WHERE id = ANY(?) ORDER BY id FOR UPDATE"
        cases = tx.all(locked, list({one.case for change in changes for one in (change, *change.linked)}))
        self._heads = {row[0]: row[1:3] for row in cases}
        self._erased = {row[0] for row in cases if row[3] is not None}
        fences = [change.fence for change in changes if change.fence]
        self._tokens = queue.tokens(tx, fences)
        keys = [key for change in changes for key in (*change.holds, *change.frees)]
        held = tx.all("SELECT key, owner, case_id FROM keys WHERE key = ANY(?)", keys) if keys else []
        self._keys_before = {row[0]: row for row in held}
        self._keys = dict(self._keys_before)

    def take(self, change: Change) -> Refusal | None:
        """Adds the change to what will be written, or returns why it is refused."""
        if self._tx.repeated and self._is_stored(change):
            return None
        for one in (change, *change.linked):
            if refusal := self._refusal(one):
                return refusal
        for one in (change, *change.linked):
            if one.events:
                self._append(one)
            self._requeue(one)
            self._attach(one)
        return None

    def _is_stored(self, change: Change) -> bool:
        """Whether an earlier try, whose answer was lost, has stored this change."""
        if not change.events and (run := change.record):
            found = "SELECT 1 FROM runs WHERE case_id = ? AND id = ? AND started = ? AND seconds = ?"
            return bool(self._tx.all(found, run.case, run.id, micros(run.started), run.seconds))
        found = "SELECT 1 FROM events WHERE case_id = ? AND version = ? AND id = ?"
        return any(self._tx.all(found, event.case, event.version, event.id) for event in change.events[:1])

    def _refusal(self, change: Change) -> Refusal | None:
        if change.case in self._erased or ((fence := change.fence) and self._tokens.get(fence.id, "") != fence.token):
            return Refusal(RefusalReason.FENCED)
        for key, owner in change.holds.items():
            if key in self._keys and self._keys[key][1] != owner:
                return Refusal(RefusalReason.HELD, self._keys[key][2])
        if change.expected is not None and change.expected != self._heads.get(change.case, (0,))[0]:
            return Refusal(RefusalReason.VERSION)
        return None

    def _append(self, change: Change) -> None:
        writes = self._writes
        version, head = self._heads.get(change.case, (0, b""))
        for event in change.events:
            salt, body, skeleton = os.urandom(16), payload_text(event), rows.skeleton(event)
            digest = payload_digest(salt, body)
            head = chain_hash(head, skeleton, digest)
            writes.events.append((*skeleton, digest, head))
            writes.payloads.append((change.case, event.version, salt, body))
            if "closes" in event.notes:
                writes.closings[change.case] = micros(event.recorded) if event.notes["closes"] else None
        self._heads[change.case] = (version + len(change.events), head)
        writes.cases[change.case] = (change.case, *self._heads[change.case])

    def _requeue(self, change: Change) -> None:
        writes = self._writes
        writes.dequeued += change.dequeue
        for gone in change.dequeue:
            self._tokens.pop(gone, None)
            writes.queued.pop(gone, None)
        for work in change.queue:
            if (preleased := change.preleased) and preleased.work.id == work.id:
                writes.queued[work.id] = rows.of_work(preleased.work, due=self._tx.now + preleased.lease)
                self._tokens[work.id] = preleased.work.token or ""
            else:
                writes.queued[work.id] = rows.of_work(work)

    def _attach(self, change: Change) -> None:
        writes, case = self._writes, change.case
        for item in change.opens:
            writes.opened.append((*rows.of_item(item), self._now))
        writes.closed += change.closes
        writes.reopened += [(item.due and micros(item.due), item.role, item.id) for item in change.reopens]
        for key, owner in change.holds.items():
            self._keys.setdefault(key, (key, owner, case))
        for key, owner in change.frees.items():
            if key in self._keys and self._keys[key][1] == owner:
                del self._keys[key]
        for sha256, content in change.files.items():
            writes.files[sha256] = content
            writes.case_files.add((sha256, case))
        for success in change.successes:
            day = success.day.isoformat()
            writes.successes.append((success.id, case, success.step, success.file_version, day, success.verdict))
        for one in change.answers:
            writes.answers.append((one.id, case, one.version, one.step, self._now, one.source, int(one.passed)))
        writes.verdicts += change.verdicts
        if change.record:
            writes.runs.append(rows.of_run(change.record))

    def write(self) -> None:
        """Writes all that was taken. If another batch began the same case or took a key, a unique index raises."""
        tx, writes = self._tx, self._writes
        tx.insert("cases", "id, version, head", sorted(writes.cases.values()), _NEW_HEAD)
        tx.insert("events", f"{rows.SKELETON}, digest, hash", writes.events)
        tx.insert("payloads", "case_id, version, salt, body", writes.payloads)
        if writes.dequeued:
            tx.all("DELETE FROM work WHERE id = ANY(?)", writes.dequeued)
        tx.insert("work", rows.WORK, list(writes.queued.values()))
        tx.insert("items", f"{rows.ITEM}, opened", writes.opened)
        tx.many("UPDATE items SET closed = NULL, assigned_to = NULL, due = ?, role = ? WHERE id = ?", writes.reopened)
        tx.many("DELETE FROM closings WHERE case_id = ?", [(case,) for case, at in writes.closings.items() if not at])
        tx.insert("closings", "case_id, time", [pair for pair in writes.closings.items() if pair[1]], _CLOSED_AGAIN)
        if writes.closed:
            tx.all("UPDATE items SET closed = ? WHERE id = ANY(?)", self._now, writes.closed)
        before, after = set(self._keys_before.values()), set(self._keys.values())
        tx.many("DELETE FROM keys WHERE key = ? AND owner = ? AND case_id = ?", sorted(before - after))
        tx.insert("keys", "key, owner, case_id", sorted(after - before))
        tx.many(_FILE, sorted(writes.files.items()))
        tx.insert("case_files", "sha256, case_id", sorted(writes.case_files), "ON CONFLICT DO NOTHING")
        tx.many(_SUCCESS, writes.successes)
        tx.insert("answers", "id, case_id, version, step, time, source, passed", writes.answers)
        verdicts.add(tx, writes.verdicts)
        tx.insert("runs", rows.RUN, writes.runs)
        feed.add(tx, writes.events)  # last, since its readers wait for whoever has drawn a number
