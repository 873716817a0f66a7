"""Takes an outside event from a program that is known by name, and that may send it again."""

import asyncio
import hashlib
from dataclasses import dataclass, replace

from vorgang.core import exact_json
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import Event, holds_file
from vorgang.core.exact_json import Data, Json, child
from vorgang.engine.context import Context
from vorgang.operations import submitting
from vorgang.operations.attachments import SENT


@dataclass(frozen=True, kw_only=True)
class Submission:
    sender: str
    type: str
    data: Data
    case: str | None = None
    at: str | None = None
    expected: int | None = None
    key: tuple[str, ...] | None = None  # whose key it is, and then the key: no sender can meet another's


def refuse_described_files(value: Json, path: str) -> None:
    """An open schema lets anything through, and a mail would then attach whichever case's file has that hash."""
    if holds_file(value):
        raise VorgangError(f"{shorten(path, 100)}: send a file as {SENT}, not by its hash.")
    for key, entry in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        refuse_described_files(entry, child(path, key))


def _ordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value)}
    return [_ordered(entry) for entry in value] if isinstance(value, list) else value


def _fingerprint(sent: Submission) -> str:
    whole = exact_json.dumps([sent.type, _ordered(sent.data), sent.case, sent.at, sent.expected])
    return hashlib.sha256(whole.encode()).hexdigest()


async def _earlier(context: Context, key: str, fingerprint: str) -> Event | None:
    if not (holder := (await context.store.holders([key])).get(key)):
        return None
    if (case := await context.load(holder)).erased:
        raise submitting.Erased(f"This was taken in before, and its case {case.id} has been erased since.")
    first = next(event for event in case.events if event.notes.get("key") == key)
    if first.notes["fingerprint"] != fingerprint:
        raise VorgangError("This key was already used for a different request. Nothing was stored.")
    return first


async def _store(context: Context, sent: Submission, key: str | None, notes: Data) -> tuple[Event, bool]:
    process = await context.definitions.newest()

    def prepare() -> submitting.Entry:
        refuse_described_files(sent.data, "data")
        if (sent.case or "").strip() in (".", ".."):
            raise VorgangError("The case id must be more than dots, which no address could lead to.")
        return submitting.prepare(context, process, sent.type, sent.data, case=sent.case, at=sent.at)

    entry = replace(await asyncio.to_thread(prepare), key=key, expected=sent.expected, notes=notes)
    return (await submitting.store(context, process, [entry]))[0]


async def receive(context: Context, sent: Submission) -> tuple[Event, bool]:
    """The event, and whether it is new."""
    notes = {"submitted_by": sent.sender}
    if sent.key is None:
        return await _store(context, sent, None, notes)
    key, fingerprint = hashed_key(*sent.key), await asyncio.to_thread(_fingerprint, sent)
    try:
        event, new = await _store(context, sent, key, notes | {"fingerprint": fingerprint})
    except VorgangError:
        # What was taken once gets the same answer again, even if today's files would refuse it.
        if first := await _earlier(context, key, fingerprint):
            return first, False
        raise
    return (event, True) if new else (await _earlier(context, key, fingerprint) or event, False)
