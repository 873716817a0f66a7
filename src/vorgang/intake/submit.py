"""Takes events from outside: all of them, or none.

Takes an outside event from a program that is known by name, and that may send it again.
"""

import asyncio
import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.change import Change, hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.event import Event, holds_file, new_case_id
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json, child
from vorgang.core.notes import Notes
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.intake.attachments import SENT, take_files, texts_of

MAX_DATA = 2_000_000  # bytes in one event, files apart


class Conflict(VorgangError):
    """The case is not at the version that the sender has expected."""


class Erased(VorgangError):
    """The case takes no more events."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An outside event that has been checked and not yet stored."""

    type: str
    data: Data
    case: str | None = None
    key: str | None = None
    time: datetime | None = None
    expected: int | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    texts: Notes | None = None  # the notes on its PDFs. None: they are yet to be read
    notes: Notes = field(default_factory=Notes)
    place: tuple[str | None, int | None] = (None, None)


def identifier(value: object, what: str) -> str:
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not text.strip() or len(text) > 200 or not text.strip().isprintable():
        raise VorgangError(f"{what} must be text of 1 to 200 printable characters, not {shorten(repr(value), 60)}.")
    return unicodedata.normalize("NFC", text.strip())


def moment(value: object, zone: ZoneInfo) -> datetime:
    try:
        time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        time = None
    if not isinstance(time, datetime) or not 1900 <= time.year <= 9000:
        raise VorgangError(f"The time {shorten(repr(value), 60)} must look like 2026-03-24 or 2026-03-24T09:30+01:00.")
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def outside_type(process: Process, name: str) -> EventType:
    name = unicodedata.normalize("NFC", name)
    allowed = [kind.name for kind in process.declared.values() if kind.outside]
    if name not in process.types:
        raise VorgangError(f'events.yaml has no event type "{shorten(name, 80)}".{suggest(name, allowed)}')
    if name not in allowed:
        raise VorgangError(f'"{name}" cannot be submitted: only types with "from: outside" can.{suggest("", allowed)}')
    return process.types[name]


def checked(kind: EventType, data: Json, files: dict[str, bytes], base: Path | None = None) -> Data:
    try:
        if not isinstance(data, dict):
            raise VorgangError("The data must be a JSON object, with one key for each field.")
        named = {unicodedata.normalize("NFC", str(key)): value for key, value in data.items()}
        if len(named) < len(data):
            raise VorgangError("A field appears twice, in two spellings.")
        plain = exact_json.plain(take_files(named, kind.schema, files, base))
        if (size := len(exact_json.dumps(plain).encode())) > MAX_DATA:
            raise VorgangError(
                f"The data has {size} bytes, and {MAX_DATA} is the limit. Attach long content as a file."
            )
    except exact_json.JsonError as error:
        raise VorgangError(f'"{kind.name}": {error}.') from None
    return dict(plain)


def prepare_submission(
    context: Context,
    process: Process,
    name: str,
    data: Json,
    *,
    case: object = None,
    key: object = None,
    at: object = None,
    base: Path | None = None,
) -> Entry:
    kind, files, zone = outside_type(process, name), dict[str, bytes](), context.settings.timezone
    data = checked(kind, data, files, base)
    if errors := kind.errors(data, context.settings.day_of(context.clock.now())):
        raise VorgangError(*(f'"{kind.name}": {error}' for error in errors))
    return Entry(
        type=kind.name,
        data=data,
        files=files,
        case=None if case is None else identifier(case, "The case id"),
        key=None if key is None else hashed_key("submit", identifier(key, "The id")),
        time=None if at is None else moment(at, zone),
    )


async def store(context: Context, process: Process, entries: Sequence[Entry]) -> list[tuple[Event, bool]]:
    """Each entry's event, and whether it is new. One whose key is known changes nothing."""
    entries = list(entries)
    while True:
        keys = [entry.key for entry in entries if entry.key]
        holders = await context.store.holders(keys) if keys else {}
        cases = await _load(context, list({*holders.values(), *(entry.case for entry in entries if entry.case)}))
        known = {event.notes["key"]: event for case in cases.values() for event in case.events if "key" in event.notes}
        tombstones = {key: cases[case].events[-1] for key, case in holders.items() if cases[case].erased}
        results, changes = [], list[Change]()
        for index, entry in enumerate(entries):
            if entry.key in tombstones:
                results.append((tombstones[entry.key], False))
                continue
            if entry.key in known:
                results.append((_repeated(entry, known[entry.key]), False))
                continue
            if entry.files and entry.texts is None:
                entry = entries[index] = replace(entry, texts=await texts_of(entry.files))
            builder = _draft(context, process, entry, cases)
            cases[builder.case.id] = builder.case
            changes.append(builder.change)
            results.append((builder.case.events[-1], True))
            known |= {entry.key: builder.case.events[-1]} if entry.key else {}
        await context.definitions.activate()
        # A refusal means that somebody else got in first, so trying again always makes progress.
        if await context.commit_together(changes):
            return results


async def _load(context: Context, cases: list[str]) -> dict[str, Case]:
    if len(cases) == 1:  # shares a reading with other submitters
        return {cases[0]: await context.load(cases[0])}
    return {case.id: case for case in await context.store.load(cases)} if cases else {}


def _draft(context: Context, process: Process, entry: Entry, cases: dict[str, Case]) -> ChangeBuilder:
    now = context.clock.now()
    name = entry.case or new_case_id(now.astimezone(context.settings.timezone))
    case = cases.get(name) or Case(name)
    if name.startswith(engine_events.RECORD):
        raise VorgangError(
            Problem(f'A case id cannot begin with "{engine_events.RECORD}". Nothing was stored.', *entry.place)
        )
    if case.erased:
        cause = f"The case {name} has been erased, and takes no more events. Nothing was stored."
        raise Erased(Problem(cause, *entry.place))
    if entry.expected is not None and entry.expected != case.version:
        taken = "" if entry.expected else " exists already, and"
        raise Conflict(
            f"The case {name}{taken} is at version {case.version}, not {entry.expected}. Nothing was stored."
        )
    builder = ChangeBuilder(case, process, context.settings, now)
    notes = (Notes(key=entry.key) if entry.key else Notes()) | entry.notes | (entry.texts or Notes())
    event = builder.append(
        entry.type, entry.data, by="outside", origin="outside", cause=None, notes=notes, time=entry.time
    )
    builder.change.files = entry.files
    builder.change.holds = {entry.key: event.id} if entry.key else {}
    return builder


def _content(value: Json) -> Json:
    """A file is its bytes: a later release may find a better type or a safer name for the same ones."""
    if holds_file(value):
        return {"sha256": value["sha256"]}
    if isinstance(value, dict):
        return {key: _content(entry) for key, entry in value.items()}
    return [_content(entry) for entry in value] if isinstance(value, list) else value


def _repeated(entry: Entry, first: Event) -> Event:
    if (entry.type, _content(entry.data), entry.case or first.case) != (first.type, _content(first.data), first.case):
        cause = f"This id was already used for different content, in the case {first.case}. Nothing was stored."
        raise VorgangError(Problem(cause, *entry.place))
    return first


async def submit(
    context: Context,
    name: str,
    data: Json,
    *,
    case: object,
    key: object,
    at: object,
    expected: int | None = None,
    base: Path | None = None,
) -> Event:
    process = await context.definitions.newest()
    entry = prepare_submission(context, process, name, data, case=case, key=key, at=at, base=base)
    return (await store(context, process, [replace(entry, expected=expected)]))[0][0]


async def existing(context: Context, name: str) -> Case:
    [case] = await context.store.load([identifier(name, "The case id")])
    if not case.events:
        raise VorgangError(f'There is no case "{shorten(name, 60)}".')
    return case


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
        raise Erased(f"This was taken in before, and its case {case.id} has been erased since.")
    first = next(event for event in case.events if event.notes.get("key") == key)
    if first.notes["fingerprint"] != fingerprint:
        raise VorgangError("This key was already used for a different request. Nothing was stored.")
    return first


async def _store(context: Context, sent: Submission, key: str | None, notes: Notes) -> tuple[Event, bool]:
    process = await context.definitions.newest()

    def prepare() -> Entry:
        refuse_described_files(sent.data, "data")
        if (sent.case or "").strip() in (".", ".."):
            raise VorgangError("The case id must be more than dots, which no address could lead to.")
        return prepare_submission(context, process, sent.type, sent.data, case=sent.case, at=sent.at)

    entry = replace(await asyncio.to_thread(prepare), key=key, expected=sent.expected, notes=notes)
    return (await store(context, process, [entry]))[0]


async def receive(context: Context, sent: Submission) -> tuple[Event, bool]:
    """The event, and whether it is new."""
    notes = Notes(submitted_by=sent.sender)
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
