"""Takes the content out of old trajectories."""

from datetime import timedelta

from vorgang.core import exact_json, trajectory
from vorgang.ports import Transaction
from vorgang.stores.rows import micros


def expire_trajectories(tx: Transaction, age: timedelta, limit: int) -> int:
    now = micros(tx.now)
    old = "SELECT id, started, trail FROM runs WHERE expired IS NULL AND trail <> '[]' AND started < ?"
    found = tx.all(f"{old} ORDER BY started LIMIT ? FOR UPDATE SKIP LOCKED", now - age // timedelta.resolution, limit)
    tx.many(
        "UPDATE runs SET trail = ?, expired = ? WHERE id = ? AND started = ? AND trail = ?",
        [(exact_json.dumps(trajectory.expired(exact_json.loads(row[2]))), now, *row) for row in found],
    )
    return len(found)
