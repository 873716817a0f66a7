"""Backs a store up, moves it, and lets effects go on afterwards."""

import asyncio
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from vorgang.core import restore_state
from vorgang.core.errors import Problem, VorgangError, storable
from vorgang.core.event import new_id
from vorgang.core.exact_json import Data
from vorgang.intake.submit import identifier
from vorgang.operations.export_files import Reader, Writer
from vorgang.ports import Clock, Store
from vorgang.steps.effect.next_move import SEND_WINDOW
from vorgang.stores import copying
from vorgang.stores import moves as stored_moves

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
                seal = await store.write(stored_moves.seal, new_id())
                _, leased = await store.next_due()
                if leased:  # a call whose start was stored just before the seal may leave until its send-by time
                    await clock.sleep(SEND_WINDOW.total_seconds())
            counts = await store.read(copying.dump, _as_problem(path, unwritable)(writer.tables))
            moved = seal is not None and await store.write(stored_moves.move_out, new_id(), seal)
            writer.finish(move=moved)
    except VorgangError as error:
        raise VorgangError(*error.problems, *[_STILL_SEALED] * bool(seal)) from None
    return {"cases": counts["cases"], "events": counts["events"], "move": moved}


async def restore(store: Store, path: Path) -> Data:
    with _as_problem(path, "The file cannot be read"), path.open("rb") as file:
        reader = await asyncio.to_thread(Reader, file, path)
        # Just before the commit: if that fails, the next restore pauses needlessly, which is the safe mistake.
        is_move = cache(reader.use_up)
        await store.write(
            stored_moves.restore, new_id(), reader.tables, lambda: "moved in" if is_move() else "restored"
        )
    paused = restore_state.paused(await store.moves())
    return {"cases": reader.counts["cases"], "events": reader.counts["events"], "effects_paused": paused}


async def release(store: Store, by: str, except_cases: Sequence[str]) -> None:
    await store.write(
        stored_moves.release,
        new_id(),
        identifier(by, "The name of who releases"),
        [storable(case) for case in except_cases],
    )


async def unseal(store: Store, by: str) -> None:
    await store.write(stored_moves.unseal, new_id(), identifier(by, "The name of who unseals"))
