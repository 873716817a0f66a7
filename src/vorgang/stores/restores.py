"""The record of exports and restores, and the actions that wait while effects are paused."""

from collections.abc import Sequence
from dataclasses import replace

from vorgang.core import restore_state
from vorgang.core.case import Work
from vorgang.core.restore_state import PARKED, RestoreRecord
from vorgang.ports import Transaction
from vorgang.stores import rows
from vorgang.stores.rows import micros

_WOKEN = "ON CONFLICT (id) DO UPDATE SET due = excluded.due, counts = excluded.counts"


def history(tx: Transaction) -> list[RestoreRecord]:
    found = tx.all("SELECT id, what, time, author FROM moves ORDER BY number")
    return [RestoreRecord(id=id, what=what, time=rows.moment(time), by=by) for id, what, time, by in found]


def parked(tx: Transaction) -> list[Work]:
    """Returns the work rows that wait for the release."""
    found = tx.all(f"SELECT {rows.WORK} FROM work WHERE due = ? ORDER BY case_id, version, step", micros(PARKED))
    return [rows.to_work(row) for row in found]


def wake(tx: Transaction, doubted: Sequence[str] = ()) -> None:
    """Makes the parked actions due, unless effects are paused. Those of `doubted` cases are left to a person."""
    if restore_state.paused(history(tx)) or not (cases := list({work.case for work in parked(tx)})):
        return
    locked = {row[0] for row in tx.all("SELECT id FROM cases WHERE id = ANY(?) ORDER BY id FOR UPDATE", cases)}
    woken = [
        replace(work, due=tx.now, counts={**work.counts, "doubted": 1} if work.case in doubted else work.counts)
        for work in parked(tx)
        if work.case in locked
    ]
    tx.insert("work", rows.WORK, [rows.of_work(work) for work in woken], _WOKEN)
