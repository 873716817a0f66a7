"""Erases what a case knows about people. Its skeleton, its costs and its hashed keys stay."""

import asyncio
from pathlib import Path

from vorgang.connections import mail_folder
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import Change
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.settings import FolderConnection
from vorgang.engine.context import Context
from vorgang.intake.identifiers import identifier
from vorgang.intake.submit import existing
from vorgang.ports import StoreError, Transaction
from vorgang.steps.effect.unfinished import why_open
from vorgang.stores import commit, verdicts
from vorgang.stores.rows import micros


async def erase(context: Context, folder: Path, name: str, by: str, rewrite: bool) -> Data:
    """Erases a case in the store and in the mail folders, and returns what has gone and what may remain.

    All that follows the transaction is done again for an erased case, so a second call finishes a broken first.
    """
    by = identifier(by, "The name of who erases")
    gone = dict.fromkeys(("events", "attachments", "shared"), 0)
    if name.startswith(engine_events.TAUGHT):
        if not (count := await context.store.write(verdicts.erase, storable(name))):
            raise VorgangError(f'No rows were taught as "{shorten(name, 60)}", or they have been erased.')
        return {"case": name, **gone, "verdicts": count, "mails": 0, "remains": await context.store.scrub(rewrite)}
    linked: list[str] = []
    while not (case := await existing(context, name)).erased:
        gone = await _erase_in_store(context, case, by) or gone
        linked = [other.id for other in await context.store.load(case.linked) if not other.erased]
    boxes = [c for c in (FolderConnection(), *context.settings.connections.values()) if isinstance(c, FolderConnection)]
    correlations = {event.correlation for event in case.events}
    try:
        mails = await asyncio.to_thread(mail_folder.remove, {folder / box.path for box in boxes}, correlations)
        remains = await context.store.scrub(rewrite)
    except (OSError, StoreError) as error:
        left = (
            f"The case {case.id} is erased, but copies of its content may remain. Put that right, and erase it again."
        )
        others = f" Linked, and not erased with it: {', '.join(linked)}." if linked else ""
        raise VorgangError(str(error), left + others) from None
    return {"case": case.id, **gone, "mails": mails, "remains": remains} | ({"linked": linked} if linked else {})


async def _erase_in_store(context: Context, case: Case, by: str) -> dict[str, int] | None:
    """Erases the case and its records of mail. Returns the case's counts, or None if one has changed meanwhile."""
    builder = ChangeBuilder(case, await context.definitions.newest(), context.settings, context.clock.now())
    if obstacle := why_open(case, builder.now):
        raise VorgangError(f"{obstacle} Nothing was erased.")
    # First, since only this case's content tells which records of mail were assigned to it.
    assigned = {event.notes["mail"].get("record", case.id) for event in case.events if "mail" in event.notes}
    records = sorted(name for name in assigned - {case.id} if name.startswith(engine_events.RECORD))
    for record in await context.store.load(records):
        if not record.erased and await _erase_in_store(context, record, by) is None:
            return None
    builder.append(
        engine_events.ERASED, {"by": by}, by=by, origin="person", cause=None, notes={"closes": True}, heard=False
    )
    await context.definitions.activate()
    return await context.store.write(_delete_content, builder.change)


def _delete_content(tx: Transaction, tombstone: Change) -> dict[str, int] | None:
    """Deletes the content and stores the tombstone. Returns the counts, or None if the case has changed meanwhile."""
    case, now = tombstone.case, micros(tx.now)
    if tx.all("SELECT version FROM cases WHERE id = ? FOR UPDATE", case) != [(tombstone.expected,)]:
        return None
    for (step,) in tx.all("SELECT step FROM work WHERE case_id = ? AND token IS NOT NULL AND due > ?", case, now):
        raise VorgangError(f"{step} is running on this case. Try again, or cancel the case first. Nothing was erased.")
    events = tx.all("DELETE FROM payloads WHERE case_id = ? RETURNING version", case)
    commit.commit(tx, [tombstone], together=True)
    tx.all("UPDATE cases SET erased = ? WHERE id = ?", now, case)
    tx.all("UPDATE runs SET trail = '[]' WHERE case_id = ?", case)
    tx.all("DELETE FROM work WHERE case_id = ?", case)
    tx.all("UPDATE items SET closed = ? WHERE case_id = ? AND closed IS NULL", now, case)
    judged = verdicts.erase(tx, case)
    return {"events": len(events), **_delete_files(tx, case), **({"verdicts": judged} if judged else {})}


def _delete_files(tx: Transaction, case: str) -> dict[str, int]:
    own = [row[0] for row in tx.all("DELETE FROM case_files WHERE case_id = ? RETURNING sha256", case)]
    # A commit that attaches one of these locks it too. So either it is seen below, or it stores the file anew.
    tx.all("SELECT sha256 FROM files WHERE sha256 = ANY(?) ORDER BY sha256 FOR UPDATE", own)
    unshared = "(SELECT 1 FROM case_files AS other WHERE other.sha256 = files.sha256 LIMIT 1) IS NULL"
    gone = tx.all(f"DELETE FROM files WHERE sha256 = ANY(?) AND {unshared} RETURNING sha256", own)
    return {"attachments": len(gone), "shared": len(own) - len(gone)}
