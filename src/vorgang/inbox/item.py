"""An item as it is shown to a person, and the stamp that tells whether a choice is still as it was shown."""

from dataclasses import asdict, dataclass, field
from datetime import datetime

from vorgang.core import engine_events
from vorgang.core.case import OpenItem
from vorgang.core.change import hashed_key
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.steps import Process
from vorgang.core.strands import Strands
from vorgang.engine.context import Context
from vorgang.inbox import queries
from vorgang.inbox.choices import sequel
from vorgang.inbox.kinds import offered
from vorgang.inbox.queries import Listing, Selection
from vorgang.inbox.situation import Situation, routing_for, situations
from vorgang.inbox.subject import subject_of
from vorgang.inbox.unmatched_mail import mail_stamp
from vorgang.ports import Store
from vorgang.steps.effect import approval, choices


@dataclass(frozen=True, kw_only=True)
class Item:
    """Something that waits for a person. `choices` says what each possible decision does."""

    id: str
    case: str
    kind: str
    step: str | None
    reason: str
    detail: str
    time: datetime
    choices: dict[str, str]
    role: str | None = None
    assigned_to: str | None = None
    due: datetime | None = None
    about: list[Data] = field(default_factory=list)  # the outside event that began it, and the step's trigger
    calls: list[Data] = field(default_factory=list)  # exactly what an approval would send
    outdated: bool = False  # an outside event has come since
    overtaken_by: list[Data] = field(default_factory=list)  # what an approval's step has sent for newer events
    done: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    look_up: str | None = None
    locked_until: datetime | None = None  # for "not-done" and "undo"
    degraded: list[Data] = field(default_factory=list)
    corrections: list[Data] = field(default_factory=list)  # of its case: who has corrected what, and why
    answer: Data | None = None  # a proposal's "type" and "data", unless it is blind
    subject: Data | None = None  # which of several it is about: "type", "version", "number", "of" and "values"
    people: int = 1  # how many different ones must approve
    approved_by: list[str] = field(default_factory=list)  # so far
    blind: bool = False  # "write" is to give the choices unseen, so that the verdict counts as evidence

    def as_json(self) -> Data:
        return asdict(self)


def _detail(at: Situation) -> str:
    if at.event.origin == "outside":
        return f'"{at.event.type}" has arrived, and the case {"is with a person" if at.step else "is closed"}.'
    if at.item.kind == ItemKind.SPOT_CHECK:
        return f"An answer of {at.item.step} has passed unseen. Say what is right, without looking at it."
    if at.item.kind == ItemKind.HELD:
        return " ".join(at.event.notes["findings"]) or "The reviewer gave no reason."
    if at.plan and any(start.version > at.item.version for start in at.overtaken_by):
        return f"{at.event.data['detail']} {approval.overtaking(at.plan)}"
    return str(at.event.data["detail"])


def describe(now: datetime, at: Situation) -> Item:
    """Returns the public view of an item."""
    data = at.event.data if at.event.type.startswith(engine_events.PREFIX) else {}
    *_, root = at.case.current.chain(at.withheld)
    about = {event.id: {"type": event.type, "data": event.data} for event in (root, at.withheld)}
    return Item(
        id=at.item.id,
        case=at.item.case,
        kind=at.item.kind.value,
        step=at.item.step,
        reason=at.reason,
        detail=_detail(at),
        time=at.event.recorded,
        choices={word.value: does.english for word, does in offered(now, at).items()},
        role=at.role,
        assigned_to=at.item.assigned_to,
        due=at.item.due,
        about=list(about.values()),
        calls=data.get("calls", []),
        outdated=any(event.origin == "outside" for event in at.case.events[at.item.version :]),
        overtaken_by=[
            {"time": start.recorded, "via": start.data["via"], "request": start.data["request"]}
            for start in at.overtaken_by
        ],
        done=data.get("done", []),
        open=data.get("open", []),
        look_up=choices.look_up(at.leg) if at.leg else None,
        locked_until=at.locked_until(now),
        degraded=at.event.notes.get("degraded", []),
        corrections=[correction.data for correction in at.case.corrections],
        answer=None if at.is_blind else at.event.notes.get("proposal"),
        blind=at.is_blind,
        subject=subject_of(at),
        people=at.consent.people if at.consent else 1,
        approved_by=at.consent.approvers if at.consent else [],
    )


async def items(context: Context, open_items: list[OpenItem]) -> list[Item]:
    """Describes those of the items that are still open."""
    return [describe(context.clock.now(), at) for at in await situations(context, context.store, open_items)]


async def page(context: Context, reader: Store, wanted: Selection) -> tuple[list[Item], Listing]:
    """Returns a page of described items, and its listing. The next page comes after the listing's last item."""
    listing = await reader.read(queries.listing, wanted)
    return [describe(context.clock.now(), at) for at in await situations(context, reader, listing.items)], listing


def _answers_by_people(at: Situation) -> list[str]:
    """Returns what people have written or released in the case, apart from what is about another of several."""
    strands = Strands(at.process, at.case)
    own = (e for e in at.case.events if e.origin == "person" and not e.type.startswith(engine_events.PREFIX))
    return [event.id for event in own if not strands.apart(event, at.trigger)]


def stamp(now: datetime, at: Situation, word: str, newest: Process) -> str:
    """Returns a hash that changes when this choice would do something else, or the case has news or an answer.

    The case's version would not do: timers and other items move it on, and change nothing about this one.
    """
    if at.item.kind == ItemKind.UNMATCHED:
        return mail_stamp(at.event, newest)
    news = sum(event.origin == "outside" for event in at.case.events) + len(at.case.corrections)
    does = next((does for choice, does in offered(now, at).items() if choice == word), None)
    facts: list[object] = [at.item.id, does, news, at.case.closed, bool(at.case.takeover)]
    facts.append(at.leg and [(attempt.start.id, attempt.outcome) for attempt in at.leg.attempts])
    facts.append([start.id for start in at.overtaken_by])
    if word == Choice.WRITE or (word == Choice.APPROVE and at.item.kind == ItemKind.HELD):
        facts.append(_answers_by_people(at))
    # What was shown for an approval is sent whatever the file says by now.
    if word not in (Choice.DISMISS, Choice.REJECT) and at.item.kind != ItemKind.APPROVAL:
        process = routing_for(at, word, newest)
        facts += [process.files.get(step.file) for step in (*at.retry_steps, at.step) if step]
        answers = at.step.answers if at.step else ()
        facts += [(process.type(name).schema, sequel(at, name, newest)) for name in answers]
    return hashed_key(repr(facts))
