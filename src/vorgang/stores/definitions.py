"""The stored versions of the process's files, and which of them is in force."""

from collections.abc import Mapping

from vorgang.core import exact_json
from vorgang.ports import Transaction
from vorgang.stores.rows import micros


def activate(tx: Transaction, definition: str, files: Mapping[str, str]) -> None:
    tx.insert("definitions", "id, files", [(definition, exact_json.dumps(files))], "ON CONFLICT DO NOTHING")
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM activations")
    tx.insert("activations", "number, definition, time", [(last + 1, definition, micros(tx.now))])


def active(tx: Transaction) -> str | None:
    return next((row[0] for row in tx.all("SELECT definition FROM activations ORDER BY number DESC LIMIT 1")), None)


def definition(tx: Transaction, definition: str) -> Mapping[str, str]:
    return dict(exact_json.loads(tx.all("SELECT files FROM definitions WHERE id = ?", definition)[0][0]))


def published(tx: Transaction, id: str) -> bool:
    """Whether the editor's publication with this id is stored."""
    return bool(tx.all("SELECT 1 FROM publications WHERE id = ?", id))
