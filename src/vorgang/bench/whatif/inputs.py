"""Brings a stored outside event, bounce or decision into the replay. One that no longer fits raises VorgangError."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vorgang.bench.whatif.likeness import content_of
from vorgang.bench.whatif.stored_case import Record, cause_of
from vorgang.connections import reply_tokens
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, render
from vorgang.engine.context import Context
from vorgang.inbox.correct import Correction, correct
from vorgang.inbox.decide import decide
from vorgang.inbox.decision import Decision
from vorgang.intake import submit
from vorgang.intake.mail_bounces import record_bounce
from vorgang.ports import Store


def _files(record: Record, event: Event) -> Iterator[Data]:
    event_type = record.processes[event.definition].type(event.type)
    return (leaf.value for leaf in event_type.leaves(event.data) if is_file(leaf.schema))


async def _content(real: Store, file: Data) -> bytes:
    if (content := await real.file(file["sha256"])) is None:
        raise VorgangError(f'The attachment "{file["name"]}" is not in the store.')
    return content


async def arrive(context: Context, real: Store, record: Record, event: Event) -> None:
    """Submits the outside event again, with its attachments from the real store."""
    process = await context.definitions.newest()
    submit.outside_type(process, event.type)
    files = {file["sha256"]: await _content(real, file) for file in _files(record, event)}
    texts = Notes(texts=event.notes["texts"]) if "texts" in event.notes else Notes()
    entry = submit.Entry(type=event.type, data=event.data, case=event.case, time=event.time, files=files, texts=texts)
    await submit.store(context, process, [entry])


async def begin_linked(context: Context, event: Event) -> None:
    """Writes the event with which another case has opened this one."""
    process = await context.definitions.newest()
    if event.type not in process.opened:
        raise VorgangError("No step would open a case with this event.")
    builder = ChangeBuilder(Case(event.case), process, context.settings, context.clock.now())
    builder.append(event.type, event.data, by=event.by, origin=event.origin, cause=None, notes=event.notes)
    await context.commit(builder.change)


async def bounce(context: Context, record: Record, event: Event) -> None:
    """Records the bounce again, for the same step's mail to the same people, whatever that says by now."""

    def alike(start: Event) -> bool:
        return (start.by, start.data["request"]["to"]) == (stored.by, stored.data["request"]["to"])

    [case] = await context.store.load([event.case])
    stored = cause_of(record.case, event)
    turn = sum(alike(start) for start in reply_tokens.sent(record.case) if start.version < stored.version)
    if not (starts := list(filter(alike, reply_tokens.sent(case)))[: turn + 1]):
        raise VorgangError("That mail would not have been sent.")
    process = await context.definitions.newest()
    builder = ChangeBuilder(case, process, context.settings, context.clock.now())
    record_bounce(builder, starts[-1], process, event.data, event.by, {})
    await context.commit(builder.change)


def _put_to_a_person(case: Case, item: Event) -> list[object]:
    """Returns what a decision is about: an approval's calls, or else the item's reason and its step's trigger."""
    if item.type == engine_events.APPROVAL_REQUESTED:
        return [item.type, content_of(item)["calls"]]
    if item.type == engine_events.PROPOSED:
        return [item.type, item.notes["proposal"]]
    if item.type == engine_events.MAIL_BOUNCED:
        return [item.type, content_of(item)]
    trigger = cause_of(case, item)
    why = item.notes.get("held") or {key: value for key, value in content_of(item).items() if key != "role"}
    return [item.type, why, trigger.type, content_of(trigger)]


async def repeat_decision(context: Context, real: Store, record: Record, event: Event, scratch: Path) -> None:
    """Makes the stored decision again, if the replay has an item that asks the same."""
    [case] = await context.store.load([event.case])
    stored = cause_of(record.case, event)
    if not (items := [item for item in case.items if item.step == event.data["step"]]):
        raise VorgangError("There would be nothing to decide.")
    asked = _put_to_a_person(record.case, stored)
    if not (fitting := [item for item in items if _put_to_a_person(case, case.at(item.version)) == asked]):
        raise VorgangError("The item would be about something else, so it is left open.")
    item = min(fitting, key=lambda item: record.counterpart(case, case.at(item.version)) is not stored)
    name = None
    data = event.notes.get("fields")
    files: list[Data] = []
    if event.data["decision"] == Choice.WRITE:
        written = record.case.at(event.version + 1)
        name, data = written.type, _typed_in(context, record, written)
        files = list(_files(record, written))
    paths = []
    for file in files:  # a decision takes its files from disk
        path = scratch / file["sha256"] / Path(file["name"]).name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(await _content(real, file))
        paths.append((file, path))
    decision = Decision(
        word=event.data["decision"],
        by=event.data["by"],
        why=event.data["why"],
        type=name,
        data=_attached(data, paths),
        result=event.notes.get("result"),
    )
    await decide(context, item.id, decision)


async def repeat_correction(context: Context, record: Record, event: Event) -> None:
    """Makes the stored correction again, on the replay's event in the same place. Files in it stay as they were."""
    [case] = await context.store.load([event.case])
    facts, stored = event.data, cause_of(record.case, event)
    if not (own := next((one for one in case.events if record.counterpart(case, one) is stored), None)):
        raise VorgangError("There would be nothing to correct.")
    event_type = record.processes[event.definition].type(facts["type"])
    changed = {name: facts["data"][name] for name in facts["fields"] if name in facts["data"]}
    data = {k: v for k, v in changed.items() if not any(is_file(leaf.schema) for leaf in event_type.leaves({k: v}))}
    terms = {key: facts[key] for key in ("by", "type", "why", "again")}
    await correct(context, case.id, Correction(version=own.version, data=data, **terms))


def _typed_in(context: Context, record: Record, written: Event) -> Data:
    """Returns the fields that the person gave. Those from the step's `with` are filled in afresh."""
    process = record.processes[written.definition]
    filled = {}
    if step := process.steps.get(written.notes["for"]):
        event_type = process.types[written.type]
        scope = scope_for(process, context.settings, step, record.case, cause_of(record.case, written))
        with suppress(ExpressionError):
            filled = event_type.fit(render(step.fills_for(event_type), scope))
    return {name: value for name, value in written.data.items() if name not in filled or filled[name] != value}


def _attached(value: Json, paths: list[tuple[Data, Path]]) -> Json:
    if isinstance(value, dict):
        path = next((path for file, path in paths if file == value), None)
        return path or {name: _attached(entry, paths) for name, entry in value.items()}
    return [_attached(entry, paths) for entry in value] if isinstance(value, list) else value
