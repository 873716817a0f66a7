"""Finds the stalled cases of a store. SQL narrows them down, and `core/stalls.py` decides."""

from collections.abc import AsyncIterator, Sequence

from vorgang.core import engine_events, stalls
from vorgang.core.case import HELD, Case
from vorgang.core.stalls import Stall
from vorgang.core.steps import Process
from vorgang.ports import Row, Store, Transaction
from vorgang.process import loading
from vorgang.stores import rows

_AT_ONCE = 200  # cases in memory
# The events of the open cases that have no work and no item.
_AT_REST = f"""FROM cases AS c JOIN events AS e ON e.case_id = c.id WHERE c.erased IS NULL
    AND NOT EXISTS (SELECT 1 FROM closings WHERE case_id = c.id)
    AND NOT EXISTS (SELECT 1 FROM work WHERE case_id = c.id AND due <> {rows.micros(HELD)})
    AND NOT EXISTS (SELECT 1 FROM items WHERE case_id = c.id AND closed IS NULL AND kind <> 'spot_check')"""
_KEY = "e.definition || e.type"
# With one of these at its end, only the whole case can tell.
_UNCLEAR = [engine_events.DECIDED, *stalls.NO_MOVES]


def _sorts(tx: Transaction) -> list[Row]:
    return tx.all(f"SELECT DISTINCT e.definition, e.type, e.version = c.version {_AT_REST}")


def _candidates(tx: Transaction, at_the_end: list[str], anywhere: list[str]) -> list[str]:
    last = f"e.version = c.version AND (e.origin = 'engine' AND e.run IS NULL OR e.type = ANY(?) OR {_KEY} = ANY(?))"
    query = f"SELECT DISTINCT c.id {_AT_REST} AND ({last} OR {_KEY} = ANY(?)) ORDER BY c.id"
    return [row[0] for row in tx.all(query, _UNCLEAR, at_the_end, anywhere)]


async def of_cases(store: Store, cases: Sequence[Case], newest: Process) -> dict[str, Stall]:
    """Returns why each of these cases is stalled, for those that are."""
    resting = [case for case in cases if not (case.has_work or case.awaited_items or case.closed)]
    definitions = {event.definition for case in resting for event in case.events}
    processes = {name: await loading.stored(store, name) for name in definitions}
    return {case.id: stall for case in resting if (stall := stalls.stall_of(case, processes, newest))}


async def find(store: Store, newest: Process | None = None) -> AsyncIterator[tuple[Case, Stall]]:
    """Yields every stalled case, judged by the files `newest` or else by those in force."""
    if not (sorts := await store.read(_sorts)):
        return
    newest = newest or await loading.stored(store, await store.active() or "")
    at_the_end, anywhere = [], []
    for definition, name, is_last in sorts:
        if definition != newest.id and name == engine_events.CORRECTED:  # it may have handed on an event of any type
            anywhere.append(definition + name)
        elif definition != newest.id and stalls.new_listeners(
            name, own := await loading.stored(store, definition), newest
        ):
            if not own.listeners(name):
                anywhere.append(definition + name)
            elif is_last:
                at_the_end.append(definition + name)
    candidates = await store.read(_candidates, at_the_end, anywhere)
    for start in range(0, len(candidates), _AT_ONCE):
        cases = await store.load(candidates[start : start + _AT_ONCE])
        found = await of_cases(store, cases, newest)
        for case in (case for case in cases if case.id in found):
            yield case, found[case.id]


async def ids(store: Store, newest: Process | None = None) -> list[str]:
    return [case.id async for case, _ in find(store, newest)]
