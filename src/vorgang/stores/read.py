"""The queries that read cases, events, items, runs and model calls."""

from collections.abc import Callable, Sequence

from vorgang.core import engine_events
from vorgang.core.case import Case, OpenItem
from vorgang.core.change import RunRecord
from vorgang.core.event import Event
from vorgang.core.ledger import ModelCall
from vorgang.ports import Row, T, Transaction
from vorgang.stores import rows

_ERASED = (
    """(SELECT '{"data":{},"notes":{"erased":true}}' FROM cases AS c WHERE c.id = case_id AND erased IS NOT NULL)"""
)
EVENT_COLUMNS = f"""SELECT {rows.SKELETON}, coalesce((
    SELECT body FROM payloads AS p WHERE p.case_id = events.case_id AND p.version = events.version
), {_ERASED})"""
_EVENTS = f"{EVENT_COLUMNS} FROM events"
IS_RECORD = f"substr(case_id, 1, {len(engine_events.RECORD)}) = '{engine_events.RECORD}'"
_OPEN = f"SELECT {rows.ITEM} FROM items WHERE closed IS NULL"


def load(tx: Transaction, cases: Sequence[str], *, of_any_format: bool = False) -> list[Case]:
    """Returns the cases. With `of_any_format`, it reads only what every format of the store has."""

    def by_case(query: str, column: int, read: Callable[[Row], T]) -> dict[str, list[T]]:
        found: dict[str, list[T]] = {case: [] for case in cases}
        for row in tx.all(query, list(found)):
            found[row[column]].append(read(row))
        return found

    events = by_case(f"{_EVENTS} WHERE case_id = ANY(?) ORDER BY case_id, version", 0, rows.to_event)
    work = by_case(f"SELECT {rows.WORK} FROM work WHERE case_id = ANY(?)", 1, rows.to_work)
    open_items = _OPEN.replace("assigned_to", "NULL") if of_any_format else _OPEN
    items = by_case(f"{open_items} AND case_id = ANY(?) ORDER BY version", 1, rows.to_item)
    return [Case(case, tuple(events[case]), tuple(work[case]), tuple(items[case])) for case in cases]


def recent(tx: Transaction, limit: int) -> list[str]:
    """Returns the ids of the latest cases, newest first, without erased ones and records of mail."""
    # Filtered afterwards: with a further condition, a planner may leave the index and sort all cases.
    latest = "SELECT case_id FROM events WHERE version = 1 ORDER BY recorded DESC, case_id DESC LIMIT ?"
    for reach in (min(limit, 2**31) * 4**n for n in range(16)):
        begun = [row[0] for row in tx.all(latest, reach)]
        erased = {row[0] for row in tx.all("SELECT id FROM cases WHERE id = ANY(?) AND erased IS NOT NULL", begun)}
        found = [case for case in begun if case not in erased and not case.startswith(engine_events.RECORD)]
        if len(found) >= limit or len(begun) < reach:
            break
    return found[:limit]


def holders(tx: Transaction, keys: Sequence[str]) -> dict[str, str]:
    return dict(tx.all("SELECT key, case_id FROM keys WHERE key = ANY(?)", list(keys)))


def file(tx: Transaction, sha256: str) -> bytes | None:
    return next((bytes(row[0]) for row in tx.all("SELECT content FROM files WHERE sha256 = ?", sha256)), None)


def files_of(tx: Transaction, case: str, hashes: Sequence[str]) -> dict[str, bytes]:
    """Returns those of these files that belong to the case. A hash that a stranger has named reaches no other."""
    own = "SELECT sha256, content FROM files JOIN case_files USING (sha256) WHERE case_id = ? AND sha256 = ANY(?)"
    return {sha256: bytes(content) for sha256, content in tx.all(own, case, list(hashes))}


def events(tx: Transaction, after: tuple[str, int] | None, limit: int, records: bool = True) -> list[Event]:
    """Returns a page of all events, past the case and version `after`. `records` includes mail that has no case."""
    which = "" if records else f"AND NOT {IS_RECORD}"
    page = f"{_EVENTS} WHERE (case_id, version) > (?, ?) {which} ORDER BY case_id, version LIMIT ?"
    return [rows.to_event(row) for row in tx.all(page, *(after or ("", 0)), limit)]


def open_items(tx: Transaction, item: str | None = None) -> list[OpenItem]:
    """Returns all open items, oldest first, or only the one with this id."""
    oldest_first = f"{_OPEN} ORDER BY opened, version, case_id"
    found = tx.all(f"{_OPEN} AND id = ?", item) if item is not None else tx.all(oldest_first)
    return [rows.to_item(row) for row in found]


def cases_of(tx: Transaction, reference: str) -> list[str]:
    """Returns the cases that an id belongs to: that of a case, correlation, run, item or event."""
    for query in (
        "SELECT id FROM cases WHERE id = ?",
        "SELECT DISTINCT case_id FROM events WHERE correlation = ? AND cause IS NULL",
        "SELECT case_id FROM runs WHERE id = ? LIMIT 1",
        "SELECT case_id FROM items WHERE id = ?",
        "SELECT case_id FROM events WHERE ? IN (id, run) LIMIT 1",  # reads all events, so it comes last
        "SELECT case_id FROM calls WHERE run = ? LIMIT 1",
    ):
        if found := tx.all(query, reference):
            return [row[0] for row in found]
    return []


def runs(tx: Transaction, case: str) -> list[RunRecord]:
    return [rows.to_run(row) for row in tx.all(f"SELECT {rows.RUN} FROM runs WHERE case_id = ? ORDER BY started", case)]


def calls(tx: Transaction, case: str) -> list[ModelCall]:
    found = tx.all(f"SELECT {rows.CALL} FROM calls WHERE case_id = ? ORDER BY started, repair", case)
    return [rows.to_call(row) for row in found]
