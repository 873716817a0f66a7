"""Carries out a person's decision on an item. A click, the API, the command and `Vorgang.decide` all end here.

`decide` finds the item and checks the role; `_check_choice` checks the decision; `_apply` records it, lets
`_carry_out` do what the choice means, and closes the item. All that is one commit, made by `decide`. Nothing is sent
here: a choice such as "approve" queues the step again, and a worker runs it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from math import ceil
from typing import assert_never

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.steps import Effect, Reviewer
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, render
from vorgang.engine.context import Context
from vorgang.formats.attachments.reading import texts_of
from vorgang.inbox import assign, verdict
from vorgang.inbox.choice_fields import filled_by_step, written_by
from vorgang.inbox.decision import AlreadyDecided, Decision, Incomplete, NotOpen
from vorgang.inbox.item import stamp
from vorgang.inbox.kinds import offered
from vorgang.inbox.situation import LOCKABLE, Situation, routing_for, situation
from vorgang.inbox.unmatched_mail import decide_mail
from vorgang.intake import submit
from vorgang.steps import reviewer
from vorgang.steps.effect import approval, record
from vorgang.steps.effect.plan import Plan
from vorgang.stores.read import cases_of, open_items


async def decide(context: Context, item: str, decision: Decision) -> Event:
    """Commits the decision on the item with this id, and returns its event. Starts again if the case has changed."""
    files_read: set[str] = set()
    texts = Notes()  # of the PDFs among those files
    while True:
        found = await context.store.read(open_items, storable(item))
        cases = await context.store.load([one.case for one in found])
        is_open = bool(found) and found[0] in cases[0].items
        if not is_open:
            cases = await context.store.load(await context.store.read(cases_of, storable(item)))
        if mail := next(_mail_behind(item, cases, is_open), None):
            if event := await decide_mail(context, *mail, decision):
                return event
            continue
        if not is_open:
            raise why_gone(cases, storable(item))
        newest, now = await context.definitions.newest(), context.clock.now()
        at = await situation(context, cases[0], found[0], newest)
        decision.require_role(at.role)
        if decision.seen is not None:
            decision.require_unchanged(stamp(now, at, decision.word, newest))
            if decision.user and at.item.assigned_to not in (None, decision.user.name):
                raise assign.Taken(at.item.assigned_to)
        choice = _check_choice(now, at, decision)
        builder = ChangeBuilder(at.case, routing_for(at, choice, newest), context.settings, now)
        event = _apply(builder, at, choice, decision, texts)
        if builder.change.files.keys() != files_read:  # reading PDFs takes time, so all is decided afresh after it
            files_read = set(builder.change.files)
            texts = await texts_of(builder.change.files)
            continue
        if choice in (Choice.DONE, Choice.WRITE) and isinstance(at.step, Effect):
            await _hold_once(context, builder, Plan.of(builder, at.step, at.trigger))
        await context.definitions.activate()
        # The case's version guards the item: of two people who decide at once, the second finds it closed.
        if await context.commit(builder.change) is None:
            if at.item.assigned_to and "lacking" in event.notes:  # it now waits for another person
                await assign.free(context, at.item)
            return event


def _check_choice(now: datetime, at: Situation, decision: Decision) -> Choice:
    """Returns the decision's choice. Raises if that is not possible now, or comes with something it does not take."""
    choice = decision.choice_among(offered(now, at), "item")
    if at.has_expired(now):
        raise VorgangError("The deadline of this approval has passed. A worker will record that it has expired.")
    if choice == Choice.APPROVE and at.consent and (cause := approval.why_not_by(at.consent, decision.by)):
        raise VorgangError(cause.english)
    if choice in LOCKABLE and (until := at.locked_until(now)):
        seconds = ceil((until - now).total_seconds())
        raise VorgangError(f'The request may still be under way. Look again in {seconds} s; "{choice}" unlocks then.')
    if (decision.data is not None or decision.type) and choice not in (Choice.WRITE, Choice.DONE):
        raise VorgangError(f'"{choice}" takes no type and no data.')
    if decision.case is not None:
        raise VorgangError("Only a mail can be given a case.")
    if decision.result is not None and (not at.leg or choice not in (Choice.DONE, Choice.UNDO, Choice.RETRY)):
        raise VorgangError('A result goes only with "done", "undo" or "retry", on a call that has stopped.')
    return choice


def _apply(builder: ChangeBuilder, at: Situation, choice: Choice, decision: Decision, texts: Notes) -> Event:
    """Adds the decision's event and its consequences to the change, closes the item, and returns that event."""
    data = decision.event_data(at.item.id, at.item.step)
    notes = Notes()
    if choice == Choice.APPROVE and at.lacking:  # the item stays, and no step may take this for the approval
        notes = _about_action(builder, at, decision, texts) | Notes(lacking=at.lacking)
        return builder.append(
            engine_events.DECIDED, data, by=data["by"], origin="person", cause=at.event, notes=notes, heard=False
        )
    # New input and a late receipt stand beside the step's run, which a decision on them must leave alone.
    is_spot_check = at.item.kind == ItemKind.SPOT_CHECK
    if at.item.kind.takes_a_verdict and choice != Choice.RETRY:
        notes = verdict.record(builder, at, choice, replace(decision, by=data["by"]))
    elif not at.is_input and at.reason != "late_receipt":
        if at.plan:
            notes = _about_action(builder, at, decision, texts)
        # A row that waits for this item's deadline, or for tomorrow's budget, goes with it.
        builder.dequeue(lambda work: (work.step, work.version) == (at.item.step, at.item.trigger))
    if at.step is None and choice == Choice.RETRY and (at.case.closed or not at.event.conflicts):
        notes["closes"] = False  # opens the closed case again
    event = builder.append(
        engine_events.DECIDED,
        data,
        by=data["by"],
        origin="person",
        cause=at.event,
        notes=notes,
        heard=not is_spot_check,
    )
    if not is_spot_check:
        _carry_out(builder, at, choice, replace(decision, by=data["by"], why=data["why"]), texts)
    # Giving the case back does not answer the customer's message, so that item stays.
    gave_case_back = at.case.takeover and not builder.case.takeover
    if not (at.is_input and gave_case_back):
        builder.close(lambda item: item == at.item)
    return event


def _carry_out(builder: ChangeBuilder, at: Situation, choice: Choice, decision: Decision, texts: Notes) -> None:
    """Adds what the choice leads to. An effect that is queued again reads the decision from its case."""
    by = decision.by
    match choice:
        case Choice.WRITE:
            _write(builder, at, decision, texts)
        case Choice.APPROVE if at.item.kind == ItemKind.PROPOSAL:
            verdict.confirm(builder, at, by)
        case Choice.APPROVE if isinstance(at.step, Reviewer):
            reviewer.release(builder, at.step, at.trigger, by, by_person=True, notes={})
        case Choice.REJECT if at.plan:
            detail = f"{by} has rejected it" + (f": {decision.why}" if decision.why else ".")
            approval.lapse(builder, Plan.of(builder, at.plan.step, at.trigger), "rejected", detail)
        case Choice.DONE | Choice.NOT_DONE if at.plan and at.plan.halted:  # its case was cancelled
            record.halt(builder, Plan.of(builder, at.plan.step, at.trigger))
        case Choice.APPROVE | Choice.RETRY | Choice.DONE | Choice.NOT_DONE | Choice.UNDO:
            if at.plan and choice in (Choice.DONE, Choice.UNDO):
                _rehearse(Plan.of(builder, at.plan.step, at.trigger), builder)
            for step in at.retry_steps:
                builder.queue(step, at.withheld)
        case Choice.REJECT | Choice.DISMISS:
            pass
        case _:
            assert_never(choice)


def _about_action(builder: ChangeBuilder, at: Situation, decision: Decision, texts: Notes) -> Notes:
    """Returns the notes that tell the effect which call was decided, and with what result or fields."""
    assert at.plan
    notes = Notes(action=at.plan.action.id)
    if at.overtaken_by and decision.seen is not None:  # the stamp proves that the page has shown them
        notes["known"] = at.case.version
    if at.leg:
        notes |= Notes(part=at.leg.part, undo=at.leg.undo)
    if decision.result is not None:
        try:
            notes["result"] = exact_json.plain(decision.result)
        except exact_json.JsonError as error:
            raise VorgangError(f"The result cannot be stored: {error}.") from None
    if decision.data is not None:
        if not at.plan.step.writes or at.plan.action.undoing:
            raise VorgangError("No event with fields follows here, so there is no use for data.")
        event_type = at.process.types[at.plan.step.writes[0]]
        notes["fields"] = submit.checked(event_type, decision.data, builder.change.files)
        if errors := event_type.only(notes["fields"]).errors(notes["fields"]):
            raise VorgangError(*(f'"{event_type.name}": {error}' for error in errors))
        notes |= texts
    return notes


def _rehearse(plan: Plan, builder: ChangeBuilder) -> None:
    """Raises `Incomplete` if the action's next call or event lacks a value, while the person can still give it."""
    try:
        if leg := plan.current():
            plan.next_call(leg, builder.now)
        elif plan.step.writes and not plan.action.undoing:
            event_type = plan.process.types[plan.step.writes[0]]
            if errors := event_type.errors(plan.outcome()[0]):
                raise ExpressionError(f'"{event_type.name}": {errors[0]}')
    except ExpressionError as error:
        fields = "" if plan.open_parts() else ", or the event's fields with --data"
        raise Incomplete(
            f"{error}\nThe case cannot go on without that. Give the target's answer with --result{fields}."
        ) from None


def _write(builder: ChangeBuilder, at: Situation, decision: Decision, texts: Notes) -> None:
    """Appends the event that the person writes in the step's place. The step's templates fill what is not given."""
    assert at.step
    event_type, given = written_by(builder, at, decision)
    name = event_type.name
    for field, value in filled_by_step(at, name, builder.process, builder.settings).items():
        if given.get(field, value) != value:
            cause = f'"{field}" is filled by {at.step.file}, with {shorten(exact_json.dumps(value), 80)}'
            raise VorgangError(f"{cause}. It cannot be replaced here. Leave it out.")
    fills = {field: fill for field, fill in at.step.fills_for(event_type).items() if field not in given}
    try:
        filled = render(
            fills, scope_for(builder.process, builder.settings, at.step, builder.case, at.trigger, builder.now)
        )
    except ExpressionError as error:
        raise VorgangError(f"{error}\nGive that field yourself, in the data.") from None
    notes: Notes = {"for": at.step.name}
    if at.item.kind == ItemKind.PROPOSAL:
        notes["settles"] = at.item.id
    if name in at.step.gives_back:
        notes["gives_back"] = at.step.name
    # Its cause is what it answers, as the step's own event's would have been. For later input, the takeover counts too.
    if at.is_input:
        notes["joined"] = [at.trigger.id]
    builder.append(
        name, event_type.fit(filled) | given, by=decision.by, origin="person", cause=at.withheld, notes=notes | texts
    )


def _mail_behind(item: str, cases: list[Case], is_open: bool) -> Iterator[tuple[Case, Event]]:
    """Yields the mail that this id names, with its case. Mail that was set aside has no item, yet can be decided."""
    for case in (case for case in cases if not case.erased):
        for event in (event for event in case.events if event.type in engine_events.MAIL_RECORDS):
            by_record = item == case.id and item.startswith(engine_events.RECORD)
            if by_record or (item == event.id and (is_open or event.type != engine_events.MAIL_UNMATCHED)):
                yield case, event


async def _hold_once(context: Context, builder: ChangeBuilder, plan: Plan) -> None:
    """Holds the `once_per` keys of an action that a person has done by hand, so that the next is its duplicate."""
    with suppress(ExpressionError, VorgangError):  # with no value for once_per, nothing can be the same as this
        keys = plan.once()
        taken = await context.store.holders(list(keys))
        builder.change.holds |= {key: owner for key, owner in keys.items() if key not in taken}


def why_gone(cases: list[Case], item: str) -> NotOpen:
    """Returns the error that says why this item is not open."""
    for case in cases:
        if case.erased:
            return NotOpen(f"The case {case.id} has been erased.")
        for event in reversed(case.events):
            if event.type == engine_events.DECIDED and event.data["item"] == item:
                return AlreadyDecided(event)
    return NotOpen(f'There is no open item "{shorten(item, 60)}". "vorgang inbox" lists them.')
