"""Opens an item again that a person has dismissed, discarded or rejected.

It is the same item, about the same action or draft. So no action gets a second key, and no draft a second review.
"""

from dataclasses import replace

from vorgang.core import engine_events, escalations, stalls
from vorgang.core.case import Case, OpenItem
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten, storable
from vorgang.core.event import Event
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind
from vorgang.core.roles import User
from vorgang.engine.context import Context
from vorgang.inbox import queries
from vorgang.inbox.decision import Decision, NotOpen
from vorgang.inbox.situation import Situation, situation


def decision_on(case: Case, item: str) -> Event | None:
    """Returns the latest decision on this item."""
    return next((e for e in reversed(case.events) if e.type == engine_events.DECIDED and e.data["item"] == item), None)


async def why_not(context: Context, case: Case, item: OpenItem) -> str | None:
    """Returns why the item cannot be opened again, or None if it can."""
    if any(other.id == item.id for other in case.items):
        return "This item is open."
    if item.kind == ItemKind.UNMATCHED:
        return f"A mail that was dismissed is fetched back with: vorgang decide {case.id} approve"
    if case.closed or case.cut_off(case.at(item.version)):
        return f"The case {case.id} is closed, or was cancelled."
    if case.at(item.version).id in case.superseded:
        return "A corrected event has gone to the steps again since."
    if (decision := decision_on(case, item.id)) is None or decision.data["decision"] not in stalls.DECLINING:
        return "Only an item that a person has dismissed, discarded or rejected can be opened again."
    processes = {one: await context.definitions.get(one) for one in {event.definition for event in case.events}}
    if not stalls.is_unheard_refusal(decision, case, processes):
        return "The process has gone on from this decision, so it cannot be taken back."
    at = await situation(context, case, item)
    if item.kind == ItemKind.APPROVAL and any(one.version > item.version for one in case.corrections):
        return 'The case was corrected since, so this request is out of date. Use "correct --again".'
    return None if at.is_input or not _taken_up_since(at, decision) else f"{item.step} has dealt with this since."


def _taken_up_since(at: Situation, decision: Event) -> bool:
    """Whether the step's work on this trigger has gone on in another way, so that it could now be done twice."""
    last = stalls.consequences(decision, at.case)[-1]
    merges = at.step is not None and at.step.merges
    return bool(escalations.rival_answer(at.process, at.case, at.item.step, at.trigger)) or any(
        event.notes.get("for", event.by) == at.item.step and (merges or event.cause == at.trigger.id)
        for event in at.case.events[last.version :]
    )


async def _item(context: Context, reference: str) -> tuple[Case, OpenItem]:
    """Returns the item with this id, or the one that was last decided in the case with this id."""
    item = await context.store.read(queries.one, storable(reference))
    [case] = await context.store.load([item.case if item else storable(reference)])
    decided = [event.data["item"] for event in case.events if event.type == engine_events.DECIDED and not case.erased]
    if item := item or (await context.store.read(queries.one, decided[-1]) if decided else None):
        return case, item
    raise NotOpen(f'There is no item "{shorten(reference, 60)}", and no case of that name with a decision.')


async def reopen(context: Context, reference: str, by: str, why: str | None = None, user: User | None = None) -> Event:
    """Commits the opening, and returns its event. It takes the item's role."""
    asked = Decision(word="reopen", by=by, why=why, user=user)
    while True:
        case, item = await _item(context, reference)
        asked.require_role(item.role)
        if cause := await why_not(context, case, item):
            raise NotOpen(cause)
        at, now = await situation(context, case, item), context.clock.now()
        asked.require_role(at.role)
        builder = ChangeBuilder(case, at.process, context.settings, now)
        data = {key: value for key, value in asked.event_data(item.id, item.step).items() if key != "decision"}
        notes = Notes(action=at.plan.action.id) if at.plan else None
        event = builder.append(
            engine_events.REOPENED, data, by=data["by"], origin="person", cause=at.event, notes=notes
        )
        due = item.due if at.step and item.due and item.due > now else None
        if at.step and due:  # the row that waited for the deadline has gone with the decision
            builder.queue(at.step, at.trigger, due=due, counts={"deadline": 1})
        builder.change.reopens.append(replace(item, due=due))
        await context.definitions.activate()
        if await context.commit(builder.change) is None:
            return event
