"""Mail that has not reached the steps, being unmatched or set aside: its choices, and a decision on it."""

import asyncio

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.i18n import Message, sentences
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice
from vorgang.core.steps import Intake, Process
from vorgang.engine.context import Context
from vorgang.inbox.decision import AlreadyDecided, Decision
from vorgang.intake import mail, submit
from vorgang.intake.mail import Arrival
from vorgang.intake.submit import existing
from vorgang.ports import Store


def step_for(source: Event, process: Process) -> Intake | None:
    """Returns the step that took the mail in, or the only intake if that has been renamed."""
    same = [step for step in process.intakes if step.name == source.notes["mail"]["step"]] or process.intakes
    return same[0] if len(same) == 1 else None


def mail_choices(source: Event, process: Process) -> dict[Choice, Message]:
    """Returns the choices on the mail that `source` records, each with what it does."""
    is_unmatched, is_whole = source.type == engine_events.MAIL_UNMATCHED, source.notes["mail"]["whole"]
    offers = {}
    if step := step_for(source, process):
        ways = []
        if step.reply or set(step.writes) - {step.new}:
            ways.append(Message("With --case {}, it is a reply in that case.").of(source.data.get("suggested") or "ID"))
        if step.new:
            ways.append(Message("Without --case, it opens a new case."))
        if is_whole:
            has_case = source.type == engine_events.MAIL_NOTED
            offers[Choice.APPROVE] = Message("It is a reply in its case.") if has_case else sentences(ways)
        fields = ", ".join(dict.fromkeys(field for name in step.writes for field in process.types[name].fields))
        offers[Choice.WRITE] = Message("Takes it in with the fields that you give ({}). It takes --case and --as.").of(
            fields
        )
        if is_unmatched and is_whole:
            offers[Choice.RETRY] = Message("Matches it again, under the files as they are now.")
    if is_unmatched:
        offers[Choice.DISMISS] = Message("Closes the item. The mail stays on record.")
    return offers


def mail_stamp(source: Event, process: Process) -> str:
    """Returns a hash that changes when a choice would make another event of the mail, or start other steps."""
    if not (step := step_for(source, process)):
        return hashed_key(source.id)
    onward = [(process.types[name].schema, [s.name for s in process.listeners(name)]) for name in step.writes]
    return hashed_key(source.id, process.version_of(step), repr(onward))


async def decide_mail(context: Context, home: Case, source: Event, decision: Decision) -> Event | None:
    """Commits a decision on a mail, and returns the mail's new event, or else the decision's.

    `home` is the record or case that holds the mail. None means that a case has changed meanwhile.
    """
    process = await context.definitions.newest()
    step = step_for(source, process)
    decision.require_role(step.role if step else None)
    decision.require_unchanged(mail_stamp(source, process))
    _refuse_unfit(home, source, process, decision)
    data = decision.event_data(source.id, source.data["step"])
    by = data["by"]
    own = builder = mail.builder_for(context, process, home)
    taken: Event | None = None
    if decision.word != Choice.DISMISS:
        builder, taken = await _take_in(context, own, source, decision, by)
    notes = Notes(mail_to=taken.case if taken else None)
    decided = own.append(engine_events.DECIDED, data, by=by, origin="person", cause=source, notes=notes, heard=False)
    own.close(lambda item: item.id == source.id)
    changes = [own.change] if builder is own else [own.change, builder.change]
    await context.definitions.activate()
    # The version of the mail's own record guards it: of two people who decide at once, the second finds it decided.
    return (taken or decided) if await context.commit_together(changes) else None


def _refuse_unfit(home: Case, source: Event, process: Process, decision: Decision) -> None:
    earlier = [e for e in home.events if e.type == engine_events.DECIDED and e.cause == source.id]
    # A dismissed mail can still be fetched back, by the id of its record. Its item's id no longer leads here.
    if earlier and (earlier[-1].notes["mail_to"] or decision.word == Choice.DISMISS):
        raise AlreadyDecided(earlier[-1])
    decision.choice_among(mail_choices(source, process), "mail")
    if (decision.data is not None or decision.type) and decision.word != Choice.WRITE:
        raise VorgangError(f'"{decision.word}" takes no type and no data.')
    if decision.case is not None and decision.word not in (Choice.APPROVE, Choice.WRITE):
        raise VorgangError(f'"{decision.word}" takes no case.')
    if decision.result is not None:
        raise VorgangError("A mail takes no result.")


async def stored_mail(store: Store, source: Event) -> Arrival:
    """Reads the mail that `source` records again, from its stored bytes."""
    facts = source.notes["mail"]
    if (raw := await store.file(facts["raw"])) is None:
        raise VorgangError("The mail is not in the store.")
    return await asyncio.to_thread(mail.read, raw, facts["source"])


async def _target_case(
    context: Context, source: Event, arrival: Arrival, decision: Decision, step: Intake
) -> Case | None:
    """Returns the case that the mail goes to, or None for a new one."""
    if decision.word == Choice.RETRY:
        if (route := await mail.route_of(context, arrival, step.staff)).to not in ("new", "reply"):
            raise VorgangError(f"The mail is still unmatched. {route.detail}")
        return route.case
    if decision.case is None and source.type != engine_events.MAIL_NOTED:
        return None
    case = await existing(context, decision.case if decision.case is not None else source.case)
    if case.erased or case.id.startswith(engine_events.RECORD):
        raise VorgangError(f"{case.id} {'has been erased' if case.erased else 'is a mail, and no case'}.")
    return case


async def _type_to_write(
    context: Context, step: Intake, case: Case | None, arrival: Arrival, decision: Decision
) -> str:
    if decision.type and decision.type not in step.writes:
        raise VorgangError(f"Say with --as which of these you write: {', '.join(step.writes)}.")
    route = await mail.route_of(context, arrival, step.staff)
    asked_for = route.reply if case and route.case and route.case.id == case.id else None
    return decision.type or mail.type_for(step, case is not None, asked_for)


async def _take_in(
    context: Context, own: ChangeBuilder, source: Event, decision: Decision, by: str
) -> tuple[ChangeBuilder, Event]:
    """Appends the mail to its case. Returns that case's builder, which may be `own`, and the new event."""
    step, arrival = step_for(source, own.process), await stored_mail(context.store, source)
    assert step
    if arrival.flaw and decision.word != Choice.WRITE:
        raise VorgangError(f'{arrival.flaw[1]} Give the fields yourself, with "write".')
    case = await _target_case(context, source, arrival, decision, step)
    builder = own if case and case.id == own.case.id else mail.builder_for(context, own.process, case)
    name = await _type_to_write(context, step, case, arrival, decision)
    given = submit.checked(
        own.process.types[name], {} if decision.data is None else decision.data, builder.change.files
    )
    facts = {"record": source.case, "assigned_by": by, "whole": source.notes["mail"]["whole"]}
    facts |= {"written_by": by} if given else {}
    event = await mail.append(context, builder, step, name, arrival, arrived=source.recorded, given=given, **facts)
    return builder, event
