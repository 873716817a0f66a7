"""The stored versions of the process's files, which of them is in force, and where that came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from datetime import datetime, timedelta

from vorgang.core import exact_json, restore_state
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, from_fields
from vorgang.ports import Transaction
from vorgang.stores import restores
from vorgang.stores.rows import micros, moment

# How long admins are told of a removed gate. With less, one who is on leave never sees it. With no end, a firm that
# changes its process only in the browser would learn to overlook the notice.
TELL_FOR = timedelta(days=14)


@dataclass(frozen=True, kw_only=True)
class Source:
    """One copy of the process's folder."""

    host: str
    folder: str  # with its links resolved
    store: str | None  # the SQLite file's path within the folder, if it lies there

    def is_same(self, other: "Source | None") -> bool:
        """Whether both are one copy. A folder that holds its store stays the same copy wherever the two are moved."""
        if other is None:
            return False
        holds_the_store = self.store is not None and self.store == other.store
        return holds_the_store or (self.host, self.folder) == (other.host, other.folder)

    def __str__(self) -> str:
        return f"{self.host}:{self.folder}"


@dataclass(frozen=True, kw_only=True)
class RemovedGate:
    """A safeguard that one version had, and that a later one lacks or has weakened."""

    step: str
    gate: str  # such as "approval" or "once_per"
    message: Message
    definition: str  # the version that had it
    time: datetime

    def as_json(self) -> Data:
        return {"step": self.step, "gate": self.gate, "detail": self.message.english, "time": self.time}


@dataclass(frozen=True, kw_only=True)
class Activation:
    """One version's coming into force."""

    number: int
    definition: str
    source: Source | None  # None: it was stored in a format that did not record this
    removed_gates: Sequence[RemovedGate]  # those that admins are still told of, also from earlier activations


def latest(tx: Transaction) -> Activation | None:
    """Returns the activation of the version in force, or None in a new store."""
    found = tx.all("SELECT number, definition, source, removed_gates FROM activations ORDER BY number DESC LIMIT 1")
    if not found:
        return None
    [(number, definition, source, removed)] = found
    gates = [
        RemovedGate(**{**gate, "message": from_fields(*gate["message"]), "time": moment(gate["time"])})
        for gate in json.loads(removed or "[]")
    ]
    return Activation(
        number=number,
        definition=definition,
        source=Source(**json.loads(source)) if source else None,
        removed_gates=[gate for gate in gates if tx.now - gate.time < TELL_FOR],
    )


def keep(tx: Transaction, definition: str, files: Mapping[str, str]) -> None:
    """Stores a version's files, so that events can name it."""
    tx.insert("definitions", "id, files", [(definition, exact_json.dumps(files))], "ON CONFLICT DO NOTHING")


def activate(
    tx: Transaction,
    definition: str,
    files: Mapping[str, str],
    source: Source | None = None,
    removed_gates: Sequence[RemovedGate] = (),
    after: int | None = None,
) -> bool:
    """Puts a version in force, and returns True. With `after`, only if that is still the latest activation's number."""
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM activations")
    if after not in (None, last):
        return False
    keep(tx, definition, files)
    gates = [{**vars(gate), "message": astuple(gate.message), "time": micros(gate.time)} for gate in removed_gates]
    row = (last + 1, definition, micros(tx.now), json.dumps(asdict(source)) if source else None, json.dumps(gates))
    tx.insert("activations", "number, definition, time, source, removed_gates", [row])
    return True


def name_source(tx: Transaction, number: int, source: Source) -> None:
    """Records the source of an activation that has none. A sealed store is left as it is."""
    if not restore_state.sealed(restores.history(tx)):
        named = json.dumps(asdict(source))
        tx.all("UPDATE activations SET source = ? WHERE number = ? AND source IS NULL", named, number)


def active(tx: Transaction) -> str | None:
    return next((row[0] for row in tx.all("SELECT definition FROM activations ORDER BY number DESC LIMIT 1")), None)


def was_in_force(tx: Transaction, files: Mapping[str, str]) -> bool:
    """Whether exactly these files are or have been in force."""
    query = "SELECT 1 FROM definitions WHERE files = ? AND id IN (SELECT definition FROM activations)"
    return bool(tx.all(query, exact_json.dumps(dict(sorted(files.items())))))


def definition(tx: Transaction, definition: str) -> Mapping[str, str]:
    return dict(exact_json.loads(tx.all("SELECT files FROM definitions WHERE id = ?", definition)[0][0]))


def published(tx: Transaction, id: str) -> bool:
    """Whether the editor's publication with this id is stored."""
    return bool(tx.all("SELECT 1 FROM publications WHERE id = ?", id))
