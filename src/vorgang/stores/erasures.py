"""The transactions that remove content: a whole case's, or that of old trajectories."""

from vorgang.core.case import Change
from vorgang.core.errors import VorgangError
from vorgang.ports import Transaction
from vorgang.stores import commit
from vorgang.stores.rows import micros


def erase(tx: Transaction, tombstone: Change) -> dict[str, int] | None:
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
    return {"events": len(events), **_detach(tx, case)}


def _detach(tx: Transaction, case: str) -> dict[str, int]:
    own = [row[0] for row in tx.all("DELETE FROM case_files WHERE case_id = ? RETURNING sha256", case)]
    # A commit that attaches one of these locks it too. So either it is seen below, or it stores the file anew.
    tx.all("SELECT sha256 FROM files WHERE sha256 = ANY(?) ORDER BY sha256 FOR UPDATE", own)
    unshared = "(SELECT 1 FROM case_files AS other WHERE other.sha256 = files.sha256 LIMIT 1) IS NULL"
    gone = tx.all(f"DELETE FROM files WHERE sha256 = ANY(?) AND {unshared} RETURNING sha256", own)
    return {"attachments": len(gone), "shared": len(own) - len(gone)}
