"""Exports, moves and restores a store, and keeps the record of its seals and of the pauses of its effects."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from vorgang.admin import export_file
from vorgang.admin.export_file import Reader, Writer
from vorgang.core import restore_state
from vorgang.core.errors import Problem, VorgangError, shorten, storable
from vorgang.core.event import new_id
from vorgang.core.exact_json import Data
from vorgang.core.restore_state import RestoreRecord, Table, What
from vorgang.formats import disk
from vorgang.intake.identifiers import identifier
from vorgang.ports import SEALED, Clock, Store, StoreError, Transaction
from vorgang.steps.effect.next_move import SEND_WINDOW
from vorgang.stores.restores import history, parked, wake
from vorgang.stores.rows import micros

_WRITES = ("INSERT", "UPDATE", "DELETE")
_STILL_SEALED = 'The store is sealed. Run "vorgang export --move" again, or "vorgang unseal --by NAME" to stay.'


@contextmanager
def as_problem(path: Path, cause: str) -> Iterator[None]:
    """Turns an OSError into a message about this file, so that the store does not take it for its own trouble."""
    try:
        yield
    except OSError as error:
        raise VorgangError(Problem(f"{cause}: {error.strerror or error}.", str(path))) from None


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Opens a new file for writing. It is private from the start, and gets its name only once it is whole."""

    def refuse_to_overwrite() -> None:
        if os.path.lexists(path):
            raise VorgangError(Problem("This file exists already. An export overwrites nothing.", str(path)))

    refuse_to_overwrite()
    handle, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        refuse_to_overwrite()
        Path(partial).rename(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    disk.sync_folder(path.parent)


async def export(store: Store, clock: Clock, path: Path, *, move: bool) -> Data:
    """Writes the store to a new file, and returns the counts. With `move`, the store is sealed first, and stays so."""
    unwritable = "The file cannot be written"
    seal = None
    try:
        with as_problem(path, unwritable), new_file(path) as file:
            writer = Writer(file)
            if move:
                seal = await store.write(record_seal, new_id())
                _, leased = await store.next_due()
                if leased:  # a call whose start was stored just before the seal may leave until its send-by time
                    await clock.sleep(SEND_WINDOW.total_seconds())
            counts = await store.read(export_file.dump, as_problem(path, unwritable)(writer.tables))
            moved = seal is not None and await store.write(_record_move_out, new_id(), seal)
            writer.finish(move=moved)
    except VorgangError as error:
        advice = [_STILL_SEALED] if seal else []
        raise VorgangError(*error.problems, *advice) from None
    return {"cases": counts["cases"], "events": counts["events"], "move": moved}


async def restore(store: Store, path: Path) -> Data:
    """Fills an empty store from an export, and returns the counts. Effects are paused unless it is a move's first."""
    with as_problem(path, "The file cannot be read"), path.open("rb") as file:
        reader = await asyncio.to_thread(Reader, file, path)
        # Just before the commit: if that fails, the next restore pauses needlessly, which is the safe mistake.
        is_move = cache(reader.use_up)
        await store.write(_fill_store, new_id(), reader.tables, lambda: "moved in" if is_move() else "restored")
    paused = restore_state.paused(await store.moves())
    return {"cases": reader.counts["cases"], "events": reader.counts["events"], "effects_paused": paused}


async def release(store: Store, by: str, except_cases: Sequence[str]) -> None:
    """Lets paused effects go on. The actions in `except_cases` may have been done already, and are held in doubt."""
    by = identifier(by, "The name of who releases")
    await store.write(_record_release, new_id(), by, [storable(case) for case in except_cases])


async def unseal(store: Store, by: str) -> None:
    """Makes a sealed store writable again."""
    await store.write(_record_unseal, new_id(), identifier(by, "The name of who unseals"))


# The queries. Each is given its entry's id, so that a repeated transaction can see that it has been stored.


def _locked_history(tx: Transaction) -> list[RestoreRecord]:
    export_file.lock_out_writers(tx)
    return history(tx)


def _record(tx: Transaction, id: str, what: What, by: str | None = None) -> None:
    """Appends an entry to the store's history of moves."""
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM moves")
    tx.insert("moves", "number, id, what, time, author", [(last + 1, id, what, micros(tx.now), by)])


def _has(past: Sequence[RestoreRecord], id: str) -> bool:
    return any(entry.id == id for entry in past)


def record_seal(tx: Transaction, id: str) -> RestoreRecord:
    """Seals the store, and returns the history's last entry. Triggers refuse all writes, so no commit has to ask."""
    if not restore_state.sealed(_locked_history(tx)):
        if tx.dialect == "postgres":
            refusal = f"RAISE read_only_sql_transaction USING MESSAGE = '{SEALED}'"
            tx.all(f"CREATE FUNCTION sealed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {refusal}; END $$")
        for table in (name for name in export_file.schema() if name != "moves"):
            if tx.dialect == "postgres":
                tx.all(f"CREATE TRIGGER a_seal BEFORE {' OR '.join(_WRITES)} ON {table} EXECUTE FUNCTION sealed()")
                continue
            for write in _WRITES:
                refusal = f"BEGIN SELECT RAISE(ABORT, '{SEALED}'); END"
                tx.all(f"CREATE TRIGGER sealed_{table}_{write} BEFORE {write} ON {table} {refusal}")
        _record(tx, id, "sealed")
    return history(tx)[-1]


def _record_move_out(tx: Transaction, id: str, seal: RestoreRecord) -> bool:
    """Records the move and returns True, unless this seal has had one: two stores would then both send."""
    past = _locked_history(tx)
    if past[-1] == seal and seal.what == "sealed":
        _record(tx, id, "moved out")
        return True
    return _has(past, id)


def _record_unseal(tx: Transaction, id: str, by: str) -> None:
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


def _fill_store(tx: Transaction, id: str, tables: Callable[[], Iterable[Table]], way_in: Callable[[], What]) -> None:
    if not _has(_locked_history(tx), id):
        export_file.fill(tx, tables())
        _record(tx, id, way_in())


def _record_release(tx: Transaction, id: str, by: str, doubted: Sequence[str]) -> None:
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
