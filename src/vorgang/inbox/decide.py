"""A person's decision, as an event."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.notes import Notes
from vorgang.core.steps import Effect, Reviewer
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, render
from vorgang.engine.context import Context
from vorgang.inbox import choices
from vorgang.inbox import item as inbox_item
from vorgang.inbox.decision import AlreadyDecided, Decision, Incomplete, NotOpen
from vorgang.inbox.situation import Situation, routing_for, situation
from vorgang.intake import submit
from vorgang.intake.attachments import texts_of
from vorgang.steps import reviewer
from vorgang.steps.effect import approval, record
from vorgang.steps.effect.plan import Plan
from vorgang.stores.read import cases_of, open_items


async def decide(context: Context, item: str, decision: Decision) -> Event:
    read, texts = set[str](), Notes()
    while True:
        waits = await context.store.read(open_items, storable(item))
        cases = await context.store.load([wait.case for wait in waits])
        is_open = bool(waits) and waits[0] in cases[0].items
        cases = cases if is_open else await context.store.load(await context.store.read(cases_of, storable(item)))
        if mail := next(_mail_behind(item, cases, is_open), None):
            from vorgang.inbox import unmatched_mail

            if event := await unmatched_mail.decide(context, *mail, decision):
                return event
            continue
        if not is_open:
            raise why_gone(cases, storable(item))
        decision.require_role(waits[0].role)
        newest, now = await context.definitions.newest(), context.clock.now()
        at = await situation(context, cases[0], waits[0], newest)
        if decision.seen is not None:
            decision.require_unchanged(choices.stamp(now, at, decision.word, newest))
        builder = ChangeBuilder(cases[0], routing_for(at, decision.word, newest), context.settings, now)
        event = _apply(builder, at, decision, texts)
        if builder.change.files.keys() != read:  # reading PDFs takes time, so all is decided afresh after it
            read, texts = set(builder.change.files), await texts_of(builder.change.files)
            continue
        if decision.word in ("done", "write") and isinstance(at.step, Effect):
            await _hold_once(context, builder, Plan.of(builder, at.step, at.trigger))
        await context.definitions.activate()
        # The case's version guards the item: of two people who decide at once, the second finds it closed.
        if await context.commit(builder.change) is None:
            return event


def _mail_behind(item: str, cases: list[Case], is_open: bool) -> Iterator[tuple[Case, Event]]:
    """Mail that was set aside has no item, and is decided on all the same."""
    for case in (case for case in cases if not case.erased):
        for event in (event for event in case.events if event.type in engine_events.UNHEARD):
            by_record = item == case.id and item.startswith(engine_events.RECORD)
            if by_record or (item == event.id and (is_open or event.type != engine_events.MAIL_UNMATCHED)):
                yield case, event


async def _hold_once(context: Context, builder: ChangeBuilder, plan: Plan) -> None:
    """What a person has done by hand has been done: the next one is its duplicate."""
    with suppress(ExpressionError, VorgangError):  # with no value for once_per, nothing can be the same as this
        keys = plan.once()
        taken = await context.store.holders(list(keys))
        builder.change.holds |= {key: owner for key, owner in keys.items() if key not in taken}


def why_gone(cases: list[Case], item: str) -> NotOpen:
    for case in cases:
        if case.erased:
            return NotOpen(f"The case {case.id} has been erased.")
        for event in reversed(case.events):
            if event.type == engine_events.DECIDED and event.data["item"] == item:
                return AlreadyDecided(event)
    return NotOpen(f'There is no open item "{shorten(item, 60)}". "vorgang inbox" lists them.')


def _refuse_unfit(builder: ChangeBuilder, at: Situation, decision: Decision) -> None:
    item = inbox_item.item(builder.now, at)
    if decision.word not in item.choices:
        listed = "".join(f"\n  {word}: {meaning}" for word, meaning in item.choices.items())
        raise VorgangError(f'"{shorten(decision.word, 40)}" is not possible for this item. These are:{listed}')
    if item.kind == "approval" and item.due and item.due <= builder.now:
        raise VorgangError("The deadline of this approval has passed. A worker will record that it has expired.")
    if item.locked_until and decision.word in ("not-done", "undo"):
        wait = ceil((item.locked_until - builder.now).total_seconds())
        raise VorgangError(
            f'The request may still be under way. Look again in {wait} s; "{decision.word}" unlocks then.'
        )
    if (decision.data is not None or decision.type) and decision.word not in ("write", "done"):
        raise VorgangError(f'"{decision.word}" takes no type and no data.')
    if decision.case is not None:
        raise VorgangError("Only a mail can be given a case.")
    if decision.result is not None and (not at.leg or decision.word not in ("done", "undo", "retry")):
        raise VorgangError('A result goes only with "done", "undo" or "retry", on a call that has stopped.')


def _apply(builder: ChangeBuilder, at: Situation, decision: Decision, texts: Notes) -> Event:
    _refuse_unfit(builder, at, decision)
    word, aside = decision.word, at.is_input or at.reason == "late_receipt"
    by, why = submit.identifier(decision.by, "The name of who decides"), decision.why and storable(decision.why)
    data = {"item": at.item.id, "step": at.item.step, "decision": word, "by": by, "why": why}
    notes = _about_action(builder, at, decision) if at.plan and not aside else Notes()
    if "fields" in notes:
        notes |= texts
    if at.step is None and word == "retry":
        notes["closes"] = False
    if not aside:
        # A row that waits for this item's deadline, or for tomorrow's budget, goes with it.
        builder.dequeue(lambda work: (work.step, work.version) == (at.item.step, at.item.trigger))
    event = builder.append(engine_events.DECIDED, data, by=by, origin="person", cause=at.event, notes=notes)
    if word == "write":
        _write(builder, at, decision, by, texts)
    elif word == "approve" and isinstance(at.step, Reviewer):
        reviewer.release(builder, at.step, at.trigger, by, by_person=True, notes={})
    elif word == "reject" and at.plan:
        detail = f"{by} has rejected it" + (f": {why}" if why else ".")
        approval.lapse(builder, Plan.of(builder, at.plan.step, at.trigger), "rejected", detail)
    elif at.plan and at.plan.halted and word in ("done", "not-done"):
        record.halt(builder, Plan.of(builder, at.plan.step, at.trigger))
    elif word not in ("dismiss", "reject"):
        if at.plan and word in ("done", "undo"):
            _rehearse(Plan.of(builder, at.plan.step, at.trigger), builder)
        for step in at.retry_steps:
            builder.queue(step, at.withheld)
    # Giving the case back does not answer the customer's message, so that item stays.
    if not (at.is_input and at.case.takeover and not builder.case.takeover):
        builder.close(at.item.__eq__)
    return event


def _about_action(builder: ChangeBuilder, at: Situation, decision: Decision) -> Notes:
    assert at.plan
    notes = Notes(action=at.plan.action.id)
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
        kind = at.process.types[at.plan.step.writes[0]]
        notes["fields"] = submit.checked(kind, decision.data, builder.change.files)
        if errors := kind.only(notes["fields"]).errors(notes["fields"]):
            raise VorgangError(*(f'"{kind.name}": {error}' for error in errors))
    return notes


def _rehearse(plan: Plan, builder: ChangeBuilder) -> None:
    """What is missing is asked for now, while the person is still here."""
    try:
        if leg := plan.current():
            plan.next_call(leg, builder.now)
        elif plan.step.writes and not plan.action.undoing:
            kind = plan.process.types[plan.step.writes[0]]
            if errors := kind.errors(plan.outcome()[0]):
                raise ExpressionError(f'"{kind.name}": {errors[0]}')
    except ExpressionError as error:
        fields = "" if plan.open_parts() else ", or the event's fields with --data"
        raise Incomplete(
            f"{error}\nThe case cannot go on without that. Give the target's answer with --result{fields}."
        ) from None


def _write(builder: ChangeBuilder, at: Situation, decision: Decision, by: str, texts: Notes) -> None:
    assert at.step
    writes = [name for name in at.step.answers if name in builder.process.types]
    name = decision.type or (writes[0] if len(writes) == 1 else None)
    if name is None or name not in writes:
        raise VorgangError(f"Say with --as which of these you write: {', '.join(writes)}.")
    kind = builder.process.types[name]
    given = submit.checked(kind, {} if decision.data is None else decision.data, builder.change.files)
    fills = {field: fill for field, fill in at.step.fills_for(kind).items() if field not in given}
    try:
        filled = render(fills, scope_for(builder.process, builder.settings, at.step, builder.case, at.trigger))
    except ExpressionError as error:
        raise VorgangError(f"{error}\nGive that field yourself, in the data.") from None
    notes: Notes = {"for": at.step.name}
    if name in at.step.gives_back:
        notes["gives_back"] = at.step.name
    # Its cause is what it answers, as the step's own event's would have been. For later input, the takeover counts too.
    if at.is_input:
        notes["joined"] = [at.trigger.id]
    builder.append(name, kind.fit(filled) | given, by=by, origin="person", cause=at.withheld, notes=notes | texts)
