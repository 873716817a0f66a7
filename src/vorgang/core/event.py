"""An event, the ids around it, and the hash that ties it to the one before."""

import hashlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Literal

from vorgang.core import exact_json
from vorgang.core.engine_events import TASK_OPENED
from vorgang.core.exact_json import Data, Json
from vorgang.core.notes import Notes

Origin = Literal["outside", "person", "code", "model", "engine"]
# What an event holds in place of a file.
FILE_KEYS = {
    "name": {"type": "string"},
    "type": {"type": "string"},
    "size": {"type": "integer"},
    "sha256": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
}

# Base 32 in the order of its bytes. Each letter stands here eight times, so that every byte maps to one.
_LETTERS = b"234567abcdefghijklmnopqrstuvwxyz" * 8


def new_id(length: int = 16) -> str:
    return secrets.token_bytes(length).translate(_LETTERS).decode()


@lru_cache(1)
def _spelled(second: int) -> str:
    return bytes(_LETTERS[second >> shift & 31] for shift in range(30, -1, -5)).decode()


def ordered_id(now: datetime) -> str:
    """Returns a random id that begins with its second, so that new entries share a few pages of a large index."""
    return _spelled(int(now.timestamp())) + new_id(13)


class CaseIds:
    """Made-up case ids: the day, then ten letters that rise with the time.

    Cases that are worked on together then share their pages in every index, and a commit writes a fraction as much.
    """

    _PER_SECOND = 2**33  # a day takes two thirds of what ten letters can count

    def __init__(self) -> None:
        self._last = 0

    def __call__(self, local: datetime) -> str:
        second = ((local.hour * 60 + local.minute) * 60 + local.second) * self._PER_SECOND
        same_second = 0 <= self._last - second < 2 * self._PER_SECOND
        self._last = self._last + 1 + secrets.randbits(18) if same_second else second + secrets.randbits(32)
        letters = bytes([_LETTERS[self._last >> shift & 31] for shift in range(45, -1, -5)]).decode()
        return f"{local.year}{local.month:02}{local.day:02}-{letters}"


new_case_id = CaseIds()


def new_correlation(now: datetime) -> str:
    """Returns a W3C trace id that begins with its second, as `ordered_id` does."""
    return f"{int(now.timestamp()) % 2**32:08x}{secrets.token_hex(12)}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    """One fact in a case. Events are never changed."""

    case: str
    version: int
    id: str
    type: str
    time: datetime  # when it happened; the submitter's word for an outside event
    recorded: datetime
    by: str  # a step, a person, or "outside"
    origin: Origin
    cause: str | None  # the id of the event that led to this one
    correlation: str  # shared by all that one outside event led to; also a W3C trace id
    definition: str  # the set of files under which it was written
    run: str | None = None
    data: Data = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    @property
    def is_input(self) -> bool:
        """Whether an item that shows this event is about input which went to a person, and not to the steps."""
        return self.origin == "outside" or (self.type == TASK_OPENED and self.data.get("reason") == "new_input")

    @property
    def conflicts(self) -> list[str]:
        """Where a PDF that has come with it disagrees with its own e-invoice."""
        return [note["conflict"] for note in self.notes.get("texts", {}).values() if "conflict" in note]

    def as_json(self) -> Data:
        keys = ("case", "version", "id", "type", "time", "by", "cause", "correlation", "data")
        more = ("origin", "run", "definition", "notes")
        return {key: getattr(self, key) for key in keys + more}


def payload_text(event: Event) -> str:
    """Returns the part of an event that erasure deletes, as it is stored and digested."""
    return exact_json.dumps({"data": event.data, "notes": event.notes})


def payload_digest(salt: bytes, payload: str) -> bytes:
    """Returns a payload's digest. The salt is deleted with the payload, so no guess about it can be confirmed."""
    return hashlib.sha256(salt + payload.encode()).digest()


def chain_hash(previous: bytes, skeleton: tuple[str | int | None, ...], digest: bytes) -> bytes:
    """Returns an event's hash. It covers the payload only by its digest, so it still verifies after erasure."""
    return hashlib.sha256(previous + digest + exact_json.dumps(skeleton).encode()).digest()


def holds_file(value: Json) -> bool:
    """Whether the value is a reference to a stored file."""
    return isinstance(value, dict) and value.keys() == FILE_KEYS.keys()


def files_in(value: Json) -> Iterator[Data]:
    """Yields every reference to a stored file in the value, at any depth."""
    if holds_file(value) and isinstance(value["sha256"], str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from files_in(entry)
