"""Backs a store up, moves it, and lets effects go on afterwards.

Seals a store, pauses its effects, and keeps the record of both.
"""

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
from vorgang.intake.submit import identifier
from vorgang.ports import SEALED, Clock, Store, StoreError, Transaction
from vorgang.steps.effect.next_move import SEND_WINDOW
from vorgang.stores.restores import history, parked, wake
from vorgang.stores.rows import micros

_WRITES = ("INSERT", "UPDATE", "DELETE")


def _locked_history(tx: Transaction) -> list[RestoreRecord]:
    export_file.lock_out_writers(tx)
    return history(tx)


def _record(tx: Transaction, id: str, what: What, by: str | None = None) -> None:
    """The caller draws the id, so that a transaction that is repeated can see that it has been stored."""
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM moves")
    tx.insert("moves", "number, id, what, time, author", [(last + 1, id, what, micros(tx.now), by)])


def _has(past: Sequence[RestoreRecord], id: str) -> bool:
    return any(move.id == id for move in past)


def _guarded() -> list[str]:
    return [table for table in export_file.schema() if table != "moves"]


def record_seal(tx: Transaction, id: str) -> RestoreRecord:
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


def record_unseal(tx: Transaction, id: str, by: str) -> None:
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


def fill_store(tx: Transaction, id: str, tables: Callable[[], Iterable[Table]], way_in: Callable[[], What]) -> None:
    if not _has(_locked_history(tx), id):
        export_file.fill(tx, tables())
        _record(tx, id, way_in())


def record_release(tx: Transaction, id: str, by: str, doubted: Sequence[str]) -> None:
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


_STILL_SEALED = 'The store is sealed. Run "vorgang export --move" again, or "vorgang unseal --by NAME" to stay.'


@contextmanager
def _as_problem(path: Path, cause: str) -> Iterator[None]:
    """So that the store does not take the file's trouble for its own."""
    try:
        yield
    except OSError as error:
        raise VorgangError(Problem(f"{cause}: {error.strerror or error}.", str(path))) from None


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Private from the start, and under its name only once it is whole."""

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
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


async def export(store: Store, clock: Clock, path: Path, *, move: bool) -> Data:
    unwritable, seal = "The file cannot be written", None
    try:
        with _as_problem(path, unwritable), _new_file(path) as file:
            writer = Writer(file)
            if move:
                seal = await store.write(record_seal, new_id())
                _, leased = await store.next_due()
                if leased:  # a call whose start was stored just before the seal may leave until its send-by time
                    await clock.sleep(SEND_WINDOW.total_seconds())
            counts = await store.read(export_file.dump, _as_problem(path, unwritable)(writer.tables))
            moved = seal is not None and await store.write(move_out, new_id(), seal)
            writer.finish(move=moved)
    except VorgangError as error:
        raise VorgangError(*error.problems, *[_STILL_SEALED] * bool(seal)) from None
    return {"cases": counts["cases"], "events": counts["events"], "move": moved}


async def restore(store: Store, path: Path) -> Data:
    with _as_problem(path, "The file cannot be read"), path.open("rb") as file:
        reader = await asyncio.to_thread(Reader, file, path)
        # Just before the commit: if that fails, the next restore pauses needlessly, which is the safe mistake.
        is_move = cache(reader.use_up)
        await store.write(fill_store, new_id(), reader.tables, lambda: "moved in" if is_move() else "restored")
    paused = restore_state.paused(await store.moves())
    return {"cases": reader.counts["cases"], "events": reader.counts["events"], "effects_paused": paused}


async def release(store: Store, by: str, except_cases: Sequence[str]) -> None:
    await store.write(
        record_release,
        new_id(),
        identifier(by, "The name of who releases"),
        [storable(case) for case in except_cases],
    )


async def unseal(store: Store, by: str) -> None:
    await store.write(record_unseal, new_id(), identifier(by, "The name of who unseals"))
