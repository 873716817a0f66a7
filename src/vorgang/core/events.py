"""An event, its id, and the hash that ties it to the one before."""

import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Literal

from vorgang.core import jsontext
from vorgang.core.jsontext import Data

Origin = Literal["outside", "person", "code", "model", "engine"]


# Base 32 in the order of its bytes. Each letter stands here eight times, so that every byte maps to one.
_LETTERS = b"234567abcdefghijklmnopqrstuvwxyz" * 8


def new_id(length: int = 16) -> str:
    return secrets.token_bytes(length).translate(_LETTERS).decode()


@lru_cache(1)
def _spelled(second: int) -> str:
    return bytes(_LETTERS[second >> shift & 31] for shift in range(30, -1, -5)).decode()


def ordered_id(now: datetime) -> str:
    """Begins with its second. In a large index, new entries then share a few pages where random ones dirty one each."""
    return _spelled(int(now.timestamp())) + new_id(13)


def new_correlation(now: datetime) -> str:
    """A W3C trace id, ordered for the same reason."""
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
    notes: Data = field(default_factory=dict)  # what the engine knows about it

    def as_json(self) -> Data:
        keys = ("case", "version", "id", "type", "time", "by", "cause", "correlation", "data")
        more = ("origin", "run", "definition", "notes")
        return {key: getattr(self, key) for key in keys + more}


def payload_text(event: Event) -> str:
    return jsontext.dumps({"data": event.data, "notes": event.notes})


def payload_digest(salt: bytes, payload: str) -> bytes:
    # Salted, so that the digest of a deleted payload cannot be used to confirm a guess about it.
    return hashlib.sha256(salt + payload.encode()).digest()


def chain_hash(previous: bytes, skeleton: tuple[str | int | None, ...], digest: bytes) -> bytes:
    """Covers the payload only through its digest: the chain still verifies once the payload is deleted."""
    return hashlib.sha256(previous + digest + jsontext.dumps(skeleton).encode()).digest()
