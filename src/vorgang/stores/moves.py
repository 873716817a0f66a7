"""Seals a store, pauses its effects, and keeps the record of both."""

from collections.abc import Callable, Iterable, Sequence

from vorgang.core import restore_state
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.restore_state import RestoreRecord, Table, What
from vorgang.ports import SEALED, StoreError, Transaction
from vorgang.stores import copying
from vorgang.stores.restores import history, parked, wake
from vorgang.stores.rows import micros

_WRITES = ("INSERT", "UPDATE", "DELETE")


def _locked_history(tx: Transaction) -> list[RestoreRecord]:
    copying.lock_out_writers(tx)
    return history(tx)


def _record(tx: Transaction, id: str, what: What, by: str | None = None) -> None:
    """The caller draws the id, so that a transaction that is repeated can see that it has been stored."""
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM moves")
    tx.insert("moves", "number, id, what, time, author", [(last + 1, id, what, micros(tx.now), by)])


def _has(past: Sequence[RestoreRecord], id: str) -> bool:
    return any(move.id == id for move in past)


def _guarded() -> list[str]:
    return [table for table in copying.schema() if table != "moves"]


def seal(tx: Transaction, id: str) -> RestoreRecord:
    """Returns the last entry. The database itself refuses from now on, so no commit has to ask."""
    if not restore_state.sealed(_locked_history(tx)):
        if tx.dialect == "postgres":
            refusal = f"RAISE read_only_sql_transaction USING MESSAGE = '{SEALED}'"
            tx.all(f"CREATE FUNCTION sealed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {refusal}; END $$")
        for table in _guarded():
            if tx.dialect == "postgres":
                tx.all(f"CREATE TRIGGER a_seal BEFORE {' OR '.join(_WRITES)} ON {table} EXECUTE FUNCTION sealed()")
                continue
            for write in _WRITES:
                refusal = f"BEGIN SELECT RAISE(ABORT, '{SEALED}'); END"
                tx.all(f"CREATE TRIGGER sealed_{table}_{write} BEFORE {write} ON {table} {refusal}")
        _record(tx, id, "sealed")
    return history(tx)[-1]


def move_out(tx: Transaction, id: str, seal: RestoreRecord) -> bool:
    """Whether this export is the one move of that seal. Two would be two stores that both send."""
    past = _locked_history(tx)
    if past[-1] == seal and seal.what == "sealed":
        _record(tx, id, "moved out")
        return True
    return _has(past, id)


def unseal(tx: Transaction, id: str, by: str) -> None:
    if _has(past := _locked_history(tx), id):
        return
    if not restore_state.sealed(past):
        raise VorgangError("The store is not sealed.")
    if tx.dialect == "postgres":
        tx.all("DROP FUNCTION sealed CASCADE")
    else:
        for (trigger,) in tx.all("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'sealed_*'"):
            tx.all(f"DROP TRIGGER {trigger}")
    _record(tx, id, "unsealed", by)


def restore(tx: Transaction, id: str, tables: Callable[[], Iterable[Table]], way_in: Callable[[], What]) -> None:
    if not _has(_locked_history(tx), id):
        copying.fill(tx, tables())
        _record(tx, id, way_in())


def release(tx: Transaction, id: str, by: str, doubted: Sequence[str]) -> None:
    if _has(past := _locked_history(tx), id):
        return
    if restore_state.sealed(past):
        raise StoreError(SEALED)
    if not restore_state.paused(past):
        raise VorgangError("Effects are not paused.")
    if unknown := set(doubted) - {work.case for work in parked(tx)}:
        raise VorgangError(f'No action waits in the case "{shorten(min(unknown), 60)}". Nothing was released.')
    _record(tx, id, "released", by)
    wake(tx, doubted)
