"""Erases what a case knows about people. Its skeleton, its costs and its hashed keys stay."""

import asyncio
from pathlib import Path

from vorgang.connections import mail_folder, reply_tokens
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import Change
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Data
from vorgang.core.settings import FolderConnection
from vorgang.engine.context import Context
from vorgang.intake.identifiers import identifier
from vorgang.intake.submit import existing
from vorgang.ports import StoreError, Transaction
from vorgang.steps.effect.unfinished import why_open
from vorgang.stores import commit, read, search_index, verdicts
from vorgang.stores.rows import micros

_AT_ONCE = 1000  # events of the records of mail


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
    left: dict[str, list[str]] = {}  # what may be about the same person, and is not erased with it
    records: list[str] = []
    while not (case := await existing(context, name)).erased:
        pointing, left["unmatched"] = await _unmatched(context, case)
        gone = await _erase_in_store(context, case, by, pointing) or gone
        records = sorted({*records, *pointing})
        left["linked"] = [other.id for other in await context.store.load(case.linked) if not other.erased]
    left = {key: ids for key, ids in left.items() if ids}
    boxes = [c for c in (FolderConnection(), *context.settings.connections.values()) if isinstance(c, FolderConnection)]
    correlations = {event.correlation for event in case.events}
    try:
        mails = await asyncio.to_thread(mail_folder.remove, {folder / box.path for box in boxes}, correlations)
        remains = await context.store.scrub(rewrite)
    except (OSError, StoreError) as error:
        cause = (
            f"The case {case.id} is erased, but copies of its content may remain. Put that right, and erase it again."
        )
        others = [id for ids in left.values() for id in ids]
        named = f" Not erased with it: {', '.join(others)}." if others else ""
        raise VorgangError(str(error), cause + named) from None
    return {"case": case.id, **gone, "mails": mails, "remains": remains, **left} | (
        {"records": records} if records else {}
    )


async def _unmatched(context: Context, case: Case) -> tuple[list[str], list[str]]:
    """Returns the records of mail that point to this case alone, and those that may be its or come from its senders.

    Mail that a person has given to a case is that case's.
    """
    inputs = [event for event in case.events if event.origin == "outside" or "mail" in event.notes]
    given = [value for event in inputs for value in (event.notes.get("mail", {}).get("sender"), *event.data.values())]
    senders = {reply_tokens.plain(value) for value in given if isinstance(value, str) and is_email(value)}
    found: dict[str, bool] = {}  # whether it points to this case alone
    after = (engine_events.RECORD, 0)
    while page := [
        e for e in await context.store.read(read.events, after, _AT_ONCE) if e.case.startswith(engine_events.RECORD)
    ]:
        for event in (event for event in page if event.case != case.id):
            is_shared = event.data.get("reason") == "two_cases"
            points = event.data.get("suggested") == case.id or (is_shared and case.id in event.data["detail"])
            if points or ("mail" in event.notes and reply_tokens.plain(event.notes["mail"]["sender"] or "") in senders):
                found[event.case] = points and not is_shared
            elif event.notes.get("mail_to"):
                found.pop(event.case, None)
        after = (page[-1].case, page[-1].version)
    return [id for id, points in found.items() if points], [id for id, points in found.items() if not points]


async def _erase_in_store(context: Context, case: Case, by: str, pointing: list[str]) -> dict[str, int] | None:
    """Erases the case and its records of mail. Returns the case's counts, or None if one has changed meanwhile."""
    builder = ChangeBuilder(case, await context.definitions.newest(), context.settings, context.clock.now())
    if obstacle := why_open(case, builder.now):
        raise VorgangError(f"{obstacle} Nothing was erased.")
    # First, since only this case's content tells which records of mail were assigned to it.
    assigned = {event.notes["mail"].get("record", case.id) for event in case.events if "mail" in event.notes}
    records = sorted(name for name in {*assigned, *pointing} - {case.id} if name.startswith(engine_events.RECORD))
    for record in await context.store.load(records):
        if not record.erased and await _erase_in_store(context, record, by, []) is None:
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
    [(closed,)] = tx.all("SELECT time FROM closings WHERE case_id = ?", case) or [(0,)]
    commit.commit(tx, [tombstone], together=True)
    tx.all(
        "UPDATE closings SET time = ? WHERE case_id = ?", closed, case
    )  # an erasure says nothing of how long it took
    tx.all("UPDATE cases SET erased = ? WHERE id = ?", now, case)
    tx.all("UPDATE runs SET trail = '[]' WHERE case_id = ?", case)
    tx.all("DELETE FROM work WHERE case_id = ?", case)
    tx.all("UPDATE items SET closed = ? WHERE case_id = ? AND closed IS NULL", now, case)
    if search_index.exists(tx):
        search_index.remove(tx, [case])
    judged = verdicts.erase(tx, case)
    return {"events": len(events), **_delete_files(tx, case), **({"verdicts": judged} if judged else {})}


def _delete_files(tx: Transaction, case: str) -> dict[str, int]:
    own = [row[0] for row in tx.all("DELETE FROM case_files WHERE case_id = ? RETURNING sha256", case)]
    # A commit that attaches one of these locks it too. So either it is seen below, or it stores the file anew.
    tx.all("SELECT sha256 FROM files WHERE sha256 = ANY(?) ORDER BY sha256 FOR UPDATE", own)
    unshared = "(SELECT 1 FROM case_files AS other WHERE other.sha256 = files.sha256 LIMIT 1) IS NULL"
    gone = tx.all(f"DELETE FROM files WHERE sha256 = ANY(?) AND {unshared} RETURNING sha256", own)
    return {"attachments": len(gone), "shared": len(own) - len(gone)}
