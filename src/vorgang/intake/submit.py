"""Checks outside events and stores them, all or none. One that is sent again under the same key is stored once."""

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
from vorgang.formats.attachments.reading import texts_of
from vorgang.intake.attachments import SENT, TooLarge, take_files
from vorgang.intake.identifiers import identifier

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
    expected: int | None = None  # the version that the case must be at
    files: dict[str, bytes] = field(default_factory=dict)
    texts: Notes | None = None  # the notes on its PDFs. None: they are yet to be read
    notes: Notes = field(default_factory=Notes)
    place: tuple[str | None, int | None] = (None, None)  # its file and line, for messages


@dataclass(frozen=True, kw_only=True)
class Submission:
    """An outside event, not yet checked, from a program that is known by name and may send it again."""

    sender: str
    type: str
    data: Data
    case: str | None = None
    at: str | None = None
    expected: int | None = None
    key: tuple[str, ...] | None = None  # whose key it is, and then the key: no sender can meet another's


def moment(value: object, zone: ZoneInfo) -> datetime:
    """Returns a submitted time in UTC. One with no offset is read in `zone`."""
    try:
        time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        time = None
    if not isinstance(time, datetime) or not 1900 <= time.year <= 9000:
        raise VorgangError(f"The time {shorten(repr(value), 60)} must look like 2026-03-24 or 2026-03-24T09:30+01:00.")
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def outside_type(process: Process, name: str) -> EventType:
    """Returns the event type of this name, and raises unless it may be submitted from outside."""
    name = unicodedata.normalize("NFC", name)
    allowed = [event_type.name for event_type in process.declared.values() if event_type.outside]
    if name not in process.types:
        raise VorgangError(f'events.yaml has no event type "{shorten(name, 80)}".{suggest(name, allowed)}')
    if name not in allowed:
        raise VorgangError(f'"{name}" cannot be submitted: only types with "from: outside" can.{suggest("", allowed)}')
    return process.types[name]


def checked(event_type: EventType, data: Json, files: dict[str, bytes], base: Path | None = None) -> Data:
    """Returns the data as plain JSON within the size limit, with its files moved to `files`. It is not validated."""
    try:
        if not isinstance(data, dict):
            raise VorgangError("The data must be a JSON object, with one key for each field.")
        named = {unicodedata.normalize("NFC", str(key)): value for key, value in data.items()}
        if len(named) < len(data):
            raise VorgangError("A field appears twice, in two spellings.")
        plain = exact_json.plain(take_files(named, event_type.schema, files, base))
        if (size := len(exact_json.dumps(plain).encode())) > MAX_DATA:
            raise TooLarge(f"The data has {size} bytes, and {MAX_DATA} is the limit. Attach long content as a file.")
    except exact_json.JsonError as error:
        raise VorgangError(f'"{event_type.name}": {error}.') from None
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
    """Validates an event and returns it as an entry for `store`. `base` is the folder of the files that it names."""
    event_type = outside_type(process, name)
    files: dict[str, bytes] = {}
    data = checked(event_type, data, files, base)
    if errors := event_type.errors(data, context.settings.day_of(context.clock.now())):
        raise VorgangError(*(f'"{event_type.name}": {error}' for error in errors))
    return Entry(
        type=event_type.name,
        data=data,
        files=files,
        case=None if case is None else identifier(case, "The case id"),
        key=None if key is None else hashed_key("submit", identifier(key, "The id")),
        time=None if at is None else moment(at, context.settings.timezone),
    )


async def store(context: Context, process: Process, entries: Sequence[Entry]) -> list[tuple[Event, bool]]:
    """Stores the entries in one commit, and returns each one's event and whether it is new. A known key adds none."""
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
            builder = _builder_with(context, process, entry, cases)
            cases[builder.case.id] = builder.case
            changes.append(builder.change)
            results.append((builder.case.events[-1], True))
            if entry.key:
                known[entry.key] = builder.case.events[-1]
        await context.definitions.activate()
        # A refusal means that somebody else got in first, so trying again always makes progress.
        if await context.commit_together(changes):
            return results


async def _load(context: Context, cases: list[str]) -> dict[str, Case]:
    if len(cases) == 1:  # shares a reading with other submitters
        return {cases[0]: await context.load(cases[0])}
    return {case.id: case for case in await context.store.load(cases)} if cases else {}


def _builder_with(context: Context, process: Process, entry: Entry, cases: dict[str, Case]) -> ChangeBuilder:
    now = context.clock.now()
    name = entry.case or new_case_id(now.astimezone(context.settings.timezone))
    case = cases.get(name) or Case(name)
    if name.startswith(engine_events.RECORD):
        cause = f'A case id cannot begin with "{engine_events.RECORD}". Nothing was stored.'
        raise VorgangError(Problem(cause, *entry.place))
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
    """Returns the data with each file reduced to its hash: a later release may name or type the same bytes better."""
    if holds_file(value):
        return {"sha256": value["sha256"]}
    if isinstance(value, dict):
        return {key: _content(entry) for key, entry in value.items()}
    return [_content(entry) for entry in value] if isinstance(value, list) else value


def _repeated(entry: Entry, first: Event) -> Event:
    """Returns the event that was first stored under the entry's key, and raises if the two differ."""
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
    """Checks and stores one outside event, and returns it."""
    process = await context.definitions.newest()
    entry = prepare_submission(context, process, name, data, case=case, key=key, at=at, base=base)
    [(event, _)] = await store(context, process, [replace(entry, expected=expected)])
    return event


async def existing(context: Context, name: str) -> Case:
    """Loads the case that a user has named, and raises if there is none."""
    [case] = await context.store.load([identifier(name, "The case id")])
    if not case.events:
        raise VorgangError(f'There is no case "{shorten(name, 60)}".')
    return case


def refuse_described_files(value: Json, path: str) -> None:
    """Raises if the data names a file by its hash. An open schema would allow it, and so reach another case's file."""
    if holds_file(value):
        raise VorgangError(f"{shorten(path, 100)}: send a file as {SENT}, not by its hash.")
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_described_files(entry, child(path, key))


def _ordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value)}
    return [_ordered(entry) for entry in value] if isinstance(value, list) else value


def _fingerprint(sent: Submission) -> str:
    whole = exact_json.dumps([sent.type, _ordered(sent.data), sent.case, sent.at, sent.expected])
    return hashlib.sha256(whole.encode()).hexdigest()


async def _earlier(context: Context, key: str, fingerprint: str) -> Event | None:
    """Returns the event that is stored under this key, if any, and raises if it came from a different request."""
    if not (holder := (await context.store.holders([key])).get(key)):
        return None
    if (case := await context.load(holder)).erased:
        raise Erased(f"This was taken in before, and its case {case.id} has been erased since.")
    first = next(event for event in case.events if event.notes.get("key") == key)
    if first.notes["fingerprint"] != fingerprint:
        raise VorgangError("This key was already used for a different request. Nothing was stored.")
    return first


async def _store_submission(context: Context, sent: Submission, key: str | None, notes: Notes) -> tuple[Event, bool]:
    process = await context.definitions.newest()

    def prepare() -> Entry:
        refuse_described_files(sent.data, "data")
        if (sent.case or "").strip() in (".", ".."):
            raise VorgangError("The case id must be more than dots, which no address could lead to.")
        return prepare_submission(context, process, sent.type, sent.data, case=sent.case, at=sent.at)

    entry = replace(await asyncio.to_thread(prepare), key=key, expected=sent.expected, notes=notes)
    return (await store(context, process, [entry]))[0]


async def receive(context: Context, sent: Submission) -> tuple[Event, bool]:
    """Stores a program's submission, and returns its event and whether that is new."""
    notes = Notes(submitted_by=sent.sender)
    if sent.key is None:
        return await _store_submission(context, sent, None, notes)
    key, fingerprint = hashed_key(*sent.key), await asyncio.to_thread(_fingerprint, sent)
    try:
        event, new = await _store_submission(context, sent, key, notes | {"fingerprint": fingerprint})
    except VorgangError:
        # What was taken once gets the same answer again, even if today's files would refuse it.
        if first := await _earlier(context, key, fingerprint):
            return first, False
        raise
    return (event, True) if new else (await _earlier(context, key, fingerprint) or event, False)
