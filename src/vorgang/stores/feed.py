"""The events of all cases in one numbered line, for those who follow them from outside. No dispatch rests on it."""

from collections.abc import Sequence

from vorgang.core.event import Event
from vorgang.ports import Row, Transaction
from vorgang.stores import read, rows

PAGE_BYTES = 4_000_000  # past which a page ends early: a thousand large events would take gigabytes
# A commit holds this lock from before it draws a number until it can be seen, or never will be.
_WRITERS = """SELECT virtualtransaction FROM pg_locks WHERE relation = 'feed'::regclass AND mode = 'RowExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def add(tx: Transaction, events: Sequence[Row]) -> None:
    """Numbers these event rows. The caller holds each case's lock, so a case's numbers rise with its versions."""
    tx.insert("feed", "case_id, version", [row[:2] for row in events])


def head(tx: Transaction) -> tuple[int, set[str]]:
    """Returns the highest number, and the open transactions that may still commit a lower one."""
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM feed")
    return last, {row[0] for row in tx.all(_WRITERS)} if tx.dialect == "postgres" else set()


def _first_bytes(query: str, order: str, most: int) -> str:
    """Cuts a query's rows, each of which names an event, after the one with which they have `most` bytes."""
    size = "SELECT octet_length(body) FROM payloads AS p WHERE p.case_id = r.case_id AND p.version = r.version"
    sized = f"SELECT *, coalesce(({size}), 0) AS size FROM ({query}) AS r"
    summed = f"SELECT *, sum(size) OVER (ORDER BY {order}) - size AS earlier FROM ({sized}) AS sized"
    return f"SELECT * FROM ({summed}) AS summed WHERE earlier < {most}"


def page(
    tx: Transaction, after: int, upto: int, limit: int, most: int | None = None, types: Sequence[str] = ()
) -> list[tuple[int, Event]]:
    """Returns up to `limit` events with their numbers, above `after` and up to `upto`. It ends at `most` bytes."""
    own_type = "SELECT type FROM events AS e WHERE e.case_id = feed.case_id AND e.version = feed.version"
    fits = f"AND ({own_type}) = ANY(?)" if types else ""
    numbered = f"SELECT * FROM feed WHERE number > ? AND number <= ? {fits} ORDER BY number LIMIT ?"
    wanted = _first_bytes(numbered, "number", most or PAGE_BYTES)
    query = f"{read.EVENT_COLUMNS}, number FROM ({wanted}) AS f JOIN events USING (case_id, version) ORDER BY number"
    return [
        (row[-1], rows.to_event(row)) for row in tx.all(query, after, upto, *([list(types)] if types else []), limit)
    ]


def case_page(tx: Transaction, case: str, after: int, upto: int, most: int) -> list[Event]:
    """Returns a case's events above the version `after` and up to `upto`. It ends at `most` bytes."""
    versions = "SELECT case_id, version FROM events WHERE case_id = ? AND version > ? AND version <= ?"
    wanted = _first_bytes(versions, "version", most)
    query = f"{read.EVENT_COLUMNS} FROM ({wanted}) AS f JOIN events USING (case_id, version) ORDER BY version"
    return [rows.to_event(row) for row in tx.all(query, case, after, upto)]


def count_on(tx: Transaction) -> None:
    """Moves PostgreSQL's counter past rows that were restored with their numbers."""
    if tx.dialect == "postgres":
        tx.all("SELECT setval(pg_get_serial_sequence('feed', 'number'), max(number)) FROM feed")
