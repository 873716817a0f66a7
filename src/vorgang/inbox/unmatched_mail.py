"""A person's decision on a mail that has not reached the steps: an unmatched one, or one that was set aside.

Lists the mail that has come in: that which has no case, or that of one case.
"""

import asyncio

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import Change
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.steps import Intake, Process
from vorgang.engine.context import Context
from vorgang.inbox import mail_items
from vorgang.inbox.decision import AlreadyDecided, Decision
from vorgang.intake import mail, submit
from vorgang.intake.mail import Arrival
from vorgang.intake.submit import existing
from vorgang.ports import Store
from vorgang.stores import read


async def decide(context: Context, home: Case, source: Event, decision: Decision) -> Event | None:
    """None if a case has moved on meanwhile. Returns the mail's new event, or else the decision's."""
    process = await context.definitions.newest()
    decision.require_role(None)
    decision.require_unchanged(mail_items.stamp(source, process))
    _refuse_unfit(home, source, process, decision)
    by, why = submit.identifier(decision.by, "The name of who decides"), decision.why and storable(decision.why)
    own, changes = mail.draft_for(context, process, home), list[Change]()
    taken: Event | None = None
    if decision.word != "dismiss":
        builder, taken = await _take_in(context, own, source, decision, by)
        changes += [] if builder is own else [builder.change]
    data = {"item": source.id, "step": source.data["step"], "decision": decision.word, "by": by, "why": why}
    notes = Notes(mail_to=taken.case if taken else None)
    decided = own.append(engine_events.DECIDED, data, by=by, origin="person", cause=source, notes=notes, heard=False)
    own.close(lambda wait: wait.id == source.id)
    await context.definitions.activate()
    # The version of the mail's own record guards it: of two people who decide at once, the second finds it decided.
    return (taken or decided) if await context.commit_together([own.change, *changes]) else None


def _refuse_unfit(home: Case, source: Event, process: Process, decision: Decision) -> None:
    earlier = [e for e in home.events if e.type == engine_events.DECIDED and e.cause == source.id]
    # A dismissed mail can still be fetched back, by the id of its record. Its item's id no longer leads here.
    if earlier and (earlier[-1].notes["mail_to"] or decision.word == "dismiss"):
        raise AlreadyDecided(earlier[-1])
    if decision.word not in (choices := mail_items.offered(source, process)):
        listed = "".join(f"\n  {word}: {meaning.english}" for word, meaning in choices.items())
        raise VorgangError(f'"{shorten(decision.word, 40)}" is not possible for this mail. These are:{listed}')
    if (decision.data is not None or decision.type) and decision.word != "write":
        raise VorgangError(f'"{decision.word}" takes no type and no data.')
    if decision.case is not None and decision.word not in ("approve", "write"):
        raise VorgangError(f'"{decision.word}" takes no case.')
    if decision.result is not None:
        raise VorgangError("A mail takes no result.")


async def stored(store: Store, source: Event) -> Arrival:
    facts = source.notes["mail"]
    if (raw := await store.file(facts["raw"])) is None:
        raise VorgangError("The mail is not in the store.")
    return await asyncio.to_thread(mail.read, raw, facts["source"])


async def _target(context: Context, source: Event, arrival: Arrival, decision: Decision) -> Case | None:
    if decision.word == "retry":
        if (route := await mail.route_of(context, arrival)).to not in ("new", "reply"):
            raise VorgangError(f"The mail is still unmatched. {route.detail}")
        return route.case
    if decision.case is None and source.type != engine_events.MAIL_NOTED:
        return None
    case = await existing(context, decision.case if decision.case is not None else source.case)
    if case.erased or case.id.startswith(engine_events.RECORD):
        raise VorgangError(f"{case.id} {'has been erased' if case.erased else 'is a mail, and no case'}.")
    return case


def _type(step: Intake, case: Case | None, decision: Decision) -> str:
    if decision.type and decision.type not in step.writes:
        raise VorgangError(f"Say with --as which of these you write: {', '.join(step.writes)}.")
    return decision.type or mail.type_for(step, case is not None)


async def _take_in(
    context: Context, own: ChangeBuilder, source: Event, decision: Decision, by: str
) -> tuple[ChangeBuilder, Event]:
    step, arrival = mail_items.step_for(source, own.process), await stored(context.store, source)
    assert step
    if arrival.flaw and decision.word != "write":
        raise VorgangError(f'{arrival.flaw[1]} Give the fields yourself, with "write".')
    case = await _target(context, source, arrival, decision)
    builder = own if case and case.id == own.case.id else mail.draft_for(context, own.process, case)
    name = _type(step, case, decision)
    given = submit.checked(
        own.process.types[name], {} if decision.data is None else decision.data, builder.change.files
    )
    facts = {"record": source.case, "assigned_by": by, "whole": source.notes["mail"]["whole"]}
    event = await mail.append(context, builder, step, name, arrival, arrived=source.recorded, given=given, **facts)
    return builder, event


PAGE = 1000
_STATES = {
    engine_events.MAIL_UNMATCHED: "unmatched",
    engine_events.MAIL_SET_ASIDE: "set aside",
    engine_events.MAIL_NOTED: "noted",
    engine_events.MAIL_BOUNCED: "bounce",
}


def _take(found: dict[str, Data], event: Event) -> None:
    if mail := event.notes.get("mail"):
        is_record, state = event.case.startswith(engine_events.RECORD), _STATES.get(event.type)
        found[event.id] = {
            "id": event.case if is_record else event.id,
            "time": event.recorded,
            "state": state or "taken in",
            "reason": event.data["reason"] if state else None,
            "case": None if is_record else event.case,
            **{key: mail[key] for key in ("sender", "subject", "raw")},
        }
    elif "mail_to" in event.notes and event.cause in found:
        case = event.notes["mail_to"]
        found[event.cause] |= {"state": "taken in", "case": case} if case else {"state": "dismissed"}


async def listed(store: Store, reference: str | None) -> list[Data]:
    found: dict[str, Data] = {}
    if reference is None:
        after = (engine_events.RECORD, 0)
        while page := [
            event for event in await store.read(read.events, after, PAGE) if event.case.startswith(engine_events.RECORD)
        ]:
            for event in page:
                _take(found, event)
            after = (page[-1].case, page[-1].version)
        return sorted(found.values(), key=lambda mail: mail["time"])
    if not (cases := await store.load(await store.read(read.cases_of, storable(reference)))):
        raise VorgangError(f'There is no case or mail "{shorten(reference, 60)}".')
    for event in cases[0].events:
        _take(found, event)
    return [mail for id, mail in found.items() if reference in (id, cases[0].id)]
