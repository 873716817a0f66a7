"""Corrects an event of a case, and adds a person's note to one.

The wrong event stays. A correction is a new event, and `Case.current` reads the one through the other.
"""

from dataclasses import dataclass

from vorgang.core import corrections, engine_events, gates
from vorgang.core.action_history import action_of
from vorgang.core.case import Case, OpenItem, Work
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, storable, suggest
from vorgang.core.event import Event
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.outcomes import ItemKind
from vorgang.core.roles import User
from vorgang.core.steps import Effect, Process, Step
from vorgang.engine.context import Context
from vorgang.formats.attachments.reading import texts_of
from vorgang.inbox.decision import Changed, Forbidden
from vorgang.inbox.situation import situation
from vorgang.intake import submit
from vorgang.intake.identifiers import identifier
from vorgang.steps.effect import record
from vorgang.steps.effect.plan import Plan
from vorgang.supervision import verdicts

MAX_NOTE = 10_000  # characters


@dataclass(frozen=True, kw_only=True)
class Correction:
    """What a person says is right, as it was given. Fields that `data` leaves out stay."""

    version: int
    by: str
    data: Json = None
    type: str | None = None
    why: str | None = None
    again: bool = False  # the event is to go to its type's listeners once more
    user: User | None = None  # None: somebody who has the store, and needs no role
    seen: int | None = None  # how many corrections the case had when it was shown


@dataclass(frozen=True, kw_only=True)
class Target:
    """An event that can be corrected, as it stands, with who may do so."""

    event: Event
    step: Step | None
    types: tuple[EventType, ...]  # what it may become
    role: str | None  # None: only an admin
    filled: frozenset[str]  # fields that only an admin may change
    by_code: bool

    def allows(self, user: User | None, fields: Json = ()) -> bool:
        if user is None or user.may("admin"):
            return True
        return self.role in user.roles and self.filled.isdisjoint(fields)


def target_of(case: Case, version: int, own: Process, newest: Process) -> Target | None:
    """Returns the event at this version as a target, or None for the engine's. `own` has the files that it knew."""
    event = case.current.at(version)
    if event.origin == "engine" or event.type.startswith(engine_events.PREFIX) or event.type not in newest.declared:
        return None
    step = corrections.author(case.at(version), [own])
    names = dict.fromkeys((event.type, *(step.answers if step else ())))
    draft = next((one for one in case.events if one.id == event.notes.get("released")), None)
    fillers = [step, draft and corrections.author(draft, [own])]  # a release copies what its draft's step has filled
    by_code = (draft or event).origin == "code"
    role = step and (gates.role_in_force(step, own, newest) or (step.supervision.role if step.supervision else None))
    types = tuple(newest.declared[name] for name in names if name in newest.declared)
    fields = (name for one in types for name in (*one.fields, *event.data))
    return Target(
        event=event,
        step=step,
        types=types,
        role=role or None,
        filled=frozenset(fields if by_code else (name for one in fillers if one for name in one.fills)),
        by_code=by_code,
    )


async def open_to_change(context: Context, name: str) -> Case:
    """Returns the case with this id. Raises if there is none, or it takes no further event."""
    case = await submit.existing(context, name)
    if case.erased:
        raise VorgangError(f"The case {case.id} has been erased.")
    if case.id.startswith(engine_events.RECORD):
        raise VorgangError(f"{case.id} is a mail, and no case.")
    return case


async def find_target(context: Context, case: Case, version: int) -> Target:
    if type(version) is not int or not 1 <= version <= case.version:
        raise VorgangError(f"The case {case.id} has the events 1 to {case.version}.")
    own, newest = await context.definitions.get(case.at(version).definition), await context.definitions.newest()
    if target := target_of(case, version, own, newest):
        return target
    cause = "is the engine's own" if case.at(version).type in own.types else "is no longer declared"
    if (event := case.at(version)).type == engine_events.CORRECTED:
        cause = f"is a correction itself. Correct the event {event.data['version']} again"
    raise VorgangError(f'The event {version}, "{event.type}", {cause}. Nothing was corrected.')


async def note(context: Context, name: str, text: str, by: str) -> Event:
    """Appends a note, which wakes nothing."""
    by = identifier(by, "The name of who notes")
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_NOTE:
        raise VorgangError(f"A note must be text of 1 to {MAX_NOTE} characters.")
    return await put_on_record(context, name, engine_events.NOTED, {"text": storable(text.strip())}, by)


async def put_on_record(context: Context, name: str, type: str, data: Data, by: str) -> Event:
    """Appends one of the engine's events in a person's name. No step hears it."""
    while True:
        case, newest = await open_to_change(context, name), await context.definitions.newest()
        builder = ChangeBuilder(case, newest, context.settings, context.clock.now())
        event = builder.append(type, data | {"by": by}, by=by, origin="person", cause=None, heard=False)
        await context.definitions.activate()
        if await context.commit(builder.change) is None:
            return event


async def correct(context: Context, name: str, said: Correction) -> Event:
    """Commits the correction with all that follows from it, and returns its event."""
    by = identifier(said.by, "The name of who corrects")
    while True:
        case, newest = await open_to_change(context, name), await context.definitions.newest()
        if said.seen not in (None, len(case.corrections)):
            raise Changed("Somebody has corrected this case since it was shown. Nothing was corrected.")
        target = await find_target(context, case, said.version)
        _require_role(target, said.user, [])
        builder = ChangeBuilder(case, newest, context.settings, context.clock.now())
        event_type, data = _right_values(builder, target, said)
        old = target.event
        fields = [key for key in {**old.data, **data} if dumps(old.data.get(key)) != dumps(data.get(key))]
        replaced = [key for key in fields if key in event_type.fields or event_type.open]
        _require_role(target, said.user, replaced)
        retyped = event_type.name != old.type
        if not (fields or retyped or said.again):
            raise VorgangError("These values are there already. Nothing was corrected.")
        # Work that waits for the old type has no use for the new, and only the steps can end or reopen a case.
        again = said.again or (retyped and (event_type.final or _is_awaited(case, old) or "closes" in old.notes))
        if again and (obstacle := why_not_again(case, old)):
            raise VorgangError(f"{obstacle} Nothing was corrected.")
        notes = await texts_of(builder.change.files)
        if not target.filled.isdisjoint(replaced) or (target.by_code and retyped):
            notes["overrules"] = True
        listeners = (step for step in newest.listeners(event_type.name) if not action_of(case, step.name, old).touched)
        if again and (event_type.final or (case.closed and (retyped or any(listeners)))):
            notes["closes"] = event_type.final
        facts = {"version": old.version, "type": event_type.name, "data": data, "fields": fields, "again": again}
        facts |= {"by": by, "why": storable(said.why) if said.why else None}
        event = builder.append(engine_events.CORRECTED, facts, by=by, origin="person", cause=old, notes=notes)
        if again:
            await _hand_on_again(context, builder, builder.case.current.at(old.version))
        await _ask_again(context, builder)
        if target.step and (fields or retyped):
            verdicts.on_correction(builder, target.step, case.at(old.version), by)
        await context.definitions.activate()
        if await context.commit(builder.change) is None:
            return event


def _require_role(target: Target, user: User | None, fields: list[str]) -> None:
    if not target.allows(user):
        raise Forbidden(f'This takes the role "{target.role}".' if target.role else "Only an admin may correct this.")
    if not target.allows(user, fields):
        raise Forbidden(f'"{min(target.filled.intersection(fields))}" is filled by the step. That takes an admin.')


def _right_values(builder: ChangeBuilder, target: Target, said: Correction) -> tuple[EventType, Data]:
    """Returns the type and all the data that the event is to have. Raises if they do not fit each other."""
    known = {event_type.name: event_type for event_type in target.types}
    if (event_type := known.get(said.type or target.event.type)) is None:
        raise VorgangError(f"This event cannot become that type.{suggest('', known)}")
    given = submit.checked(event_type, {} if said.data is None else said.data, builder.change.files)
    kept = {key: value for key, value in target.event.data.items() if key in event_type.fields or event_type.open}
    if errors := event_type.errors(data := kept | given, builder.settings.day_of(target.event.recorded)):
        raise VorgangError(*(f'"{event_type.name}": {error}' for error in errors))
    return event_type, event_type.with_whole_numbers(data)


def _is_awaited(case: Case, event: Event) -> bool:
    return event.version in (*(work.version for work in case.work), *(item.trigger for item in case.awaited_items))


def why_not_again(case: Case, event: Event) -> str | None:
    """Returns why the event cannot be handed to the steps again, or None if it can."""
    if case.takeover:
        return "A person has taken the case over, so the event cannot go to the steps again."
    if case.cut_off(event):
        return "The case was cancelled, so the event cannot go to the steps again."
    if event.id in case.superseded:
        return "An earlier event has been handed on again since, so this one no longer leads anywhere."
    return None


async def _hand_on_again(context: Context, builder: ChangeBuilder, event: Event) -> None:
    """Ends what is still to follow from the old values, and queues the listeners. What has reached out goes on."""
    case = builder.case
    followers = {later.version for later in case.followers(event, past_effects=False)}

    def ends(step: str | None, trigger: int) -> bool:
        is_old = trigger == event.version or trigger in followers
        return is_old and not (step and action_of(case, step, case.at(trigger)).touched)

    def closes(item: OpenItem) -> bool:
        about_the_world = item.kind.in_doubt or item.reason == engine_events.BOUNCED
        other_input = item.version != event.version and case.at(item.version).is_input
        return not (about_the_world or other_input) and ends(item.step, item.trigger)

    ended: list[Work] = [work for work in case.work if ends(work.step, work.version)]
    for work in ended:  # an action that has sent nothing gives its `once_per` keys back
        step = (process := await context.definitions.get(work.definition)).steps.get(work.step)
        if isinstance(step, Effect):
            record.halt(builder, Plan(process, builder.settings, step, case, case.at(work.version)))
    builder.dequeue(ended.__contains__)
    builder.close([item for item in case.awaited_items if closes(item)].__contains__)
    if builder.process.types[event.type].final:
        builder.close_case(event)
    superseded = case.superseded
    for step in builder.process.listeners(event.type):
        arrived = (one for one in reversed(case.current.events) if one.type in step.hears and one.id not in superseded)
        triggers = [next(arrived) if step.joins and not step.each else event]  # a join runs on what has come last
        if step.each and event.type not in step.listens:  # all that it had let through on the old values go again
            joined = (e for e in case.events if event.id in e.notes.get("joined", ()) and e.id in superseded)
            passed = {e.cause for e in joined if e.notes.get("for", e.by) == step.name} - superseded
            waiting = {item.trigger for item in builder.case.items if item.step == step.name}
            waiting |= {work.version for work in builder.case.work if work.step == step.name}
            triggers += [e for e in case.current.events if e.id in passed and e.version not in waiting]
        for trigger in triggers:
            if not action_of(case, step.name, trigger).touched:
                builder.queue(step, trigger)


async def _ask_again(context: Context, builder: ChangeBuilder) -> None:
    """Closes the approvals and proposals that were made from the old values, and queues their steps."""
    for item in builder.case.items:
        if item.kind in (ItemKind.APPROVAL, ItemKind.PROPOSAL):
            at = await situation(context, builder.case, item)
            builder.close(item.__eq__)
            deadlines = [work for work in builder.case.work if (work.step, work.version) == (item.step, item.trigger)]
            builder.dequeue(deadlines.__contains__)
            for step in at.retry_steps:
                builder.queue(step, at.trigger, definition=at.process.id)
