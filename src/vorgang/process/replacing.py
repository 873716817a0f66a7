"""Replaces the version in force: who may do so without being asked, and what is recorded of it."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from vorgang.core.steps import Process
from vorgang.ports import Store, Transaction
from vorgang.process import loading, weakening
from vorgang.stores import definitions
from vorgang.stores.definitions import Activation, RemovedGate, Source

log = logging.getLogger("vorgang")


@dataclass(frozen=True, kw_only=True)
class Replacement:
    """What it means to put a process in force, judged against one activation."""

    process: Process
    source: Source
    after: int  # that activation's number, or 0 in a new store
    removes: Sequence[RemovedGate]  # of the version in force
    to_tell: Sequence[RemovedGate]  # all that admins are told of from then on

    def record(self, tx: Transaction) -> bool:
        """Puts it in force and returns True, unless another activation has come in between."""
        return definitions.activate(tx, self.process.id, self.process.files, self.source, self.to_tell, self.after)

    def warn(self) -> None:
        for gate in self.removes:
            log.warning("A gate was removed: %s", gate.message, extra={"facts": {}})


async def plan(store: Store, latest: Activation | None, process: Process, source: Source) -> Replacement:
    """Works out which gates go if the process replaces the version in force, and which are still gone."""
    if latest is None:
        return Replacement(process=process, source=source, after=0, removes=[], to_tell=[])
    now = await store.read(lambda tx: tx.now)
    lost = {
        definition: await _lost_since(store, definition, process, now)
        for definition in {latest.definition, *(gate.definition for gate in latest.removed_gates)}
    }
    removes, to_tell = lost[latest.definition], {}
    for told in latest.removed_gates:
        key = (told.step, told.gate)
        if still_gone := lost[told.definition].get(key):
            to_tell[key] = still_gone if key in removes else replace(still_gone, time=told.time)
        else:  # it is back as it was, and that is no loss of what stood in its place meanwhile
            removes.pop(key, None)
    return Replacement(
        process=process,
        source=source,
        after=latest.number,
        removes=list(removes.values()),
        to_tell=list((removes | to_tell).values()),
    )


async def _lost_since(
    store: Store, definition: str, process: Process, now: datetime
) -> dict[tuple[str, str], RemovedGate]:
    """Returns the gates of a stored version that the process lacks, by step and gate."""
    gates = await asyncio.to_thread(weakening.removed, await loading.stored(store, definition), process, now)
    return {(gate.step, gate.gate): gate for gate in gates}


async def allowed(store: Store, latest: Activation | None, process: Process, source: Source, *, working: bool) -> bool:
    """Whether this copy's files may replace the version in force with no `deploy`. `working`: a worker runs here."""
    if latest is None or source.is_same(latest.source):
        return True
    if await store.read(definitions.was_in_force, process.files):
        return False
    if working:
        return True
    if latest.source:
        return False
    # The store does not know the source, so this may be it. Unless it holds the store, no gate goes on that guess.
    return source.store is not None or not (await plan(store, latest, process, source)).removes
