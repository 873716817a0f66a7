"""What waits for a person, and what they can do about it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from vorgang.core import gates, names
from vorgang.core.cases import Case, Wait
from vorgang.core.effects import choices, protocol
from vorgang.core.effects.history import Leg, action_of
from vorgang.core.effects.plans import Plan
from vorgang.core.events import Event
from vorgang.core.items import Listing, Selection
from vorgang.core.jsontext import Data
from vorgang.core.steps import Effect, Process, Step
from vorgang.engine.context import Context
from vorgang.operations import mail_items
from vorgang.ports import Store

DISMISS = {"dismiss": "Closes the item and leaves everything as it is."}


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
    due: datetime | None = None
    about: list[Data] = field(default_factory=list)  # the outside event that began it, and the step's trigger
    calls: list[Data] = field(default_factory=list)  # exactly what an approval would send
    outdated: bool = False  # an outside event has come since
    done: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    look_up: str | None = None
    locked_until: datetime | None = None  # for "not-done" and "undo"
    degraded: list[Data] = field(default_factory=list)

    def as_json(self) -> Data:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Situation:
    """An item, with the files under which a decision on it would go on."""

    case: Case
    wait: Wait
    process: Process
    step: Step | None
    heirs: tuple[Step, ...] = ()  # what "retry" runs
    plan: Plan | None = None  # for an action that has begun or been stopped
    leg: Leg | None = None
    current: bool = True  # False: the action keeps its old file

    @property
    def event(self) -> Event:
        return self.case.at(self.wait.version)

    @property
    def trigger(self) -> Event:
        return self.case.at(self.wait.trigger)

    @property
    def is_input(self) -> bool:
        """Input that went to a person and not to the steps, or not to all of them."""
        return _is_input(self.event)

    @property
    def withheld(self) -> Event:
        """What "retry" gives to the steps."""
        if self.event.origin == "outside" or not self.is_input:
            return self.event if self.is_input else self.trigger
        return next(event for event in self.case.events if event.id == self.event.cause)

    @property
    def reason(self) -> str:
        if self.is_input:
            return "new_input" if self.step else "case_closed"
        return str(self.event.notes.get("held") or self.event.data["reason"])


def _is_input(event: Event) -> bool:
    return event.origin == "outside" or (event.type == names.TASK_OPENED and event.data["reason"] == "new_input")


def heirs_of(step: Step, own: Process, newest: Process, trigger: Event) -> tuple[Step, ...]:
    """The step under its new name, or what was put in before it. Never another step that has had its turn."""
    listeners = newest.listeners(trigger.type)
    if step.name not in newest.steps:
        return tuple(heir for heir in gates.versions(step, own, newest)[:-1] if heir in listeners)[:1]
    renamed = [heir for old in own.steps.values() for heir in gates.versions(old, own, newest)[:-1]]
    return tuple(listener for listener in listeners if listener not in renamed and not isinstance(listener, Effect))


async def situation(context: Context, case: Case, wait: Wait) -> Situation:
    event, trigger, newest = case.at(wait.version), case.at(wait.trigger), await context.definitions.newest()
    if wait.step is None:
        return Situation(case=case, wait=wait, process=newest, step=None, heirs=newest.listeners(event.type))
    if event.type in (names.MAIL_UNMATCHED, names.MAIL_BOUNCED):  # no run stands behind these
        return Situation(case=case, wait=wait, process=newest, step=None)
    opener = event
    if _is_input(event):
        opener = next(e for e in reversed(case.events[: event.version]) if "takeover" in e.notes and e.by == wait.step)
    process = await context.definitions.get(opener.definition)
    step = process.steps[wait.step]
    same = next((s for s in newest.listeners(trigger.type) if (s.name, s.kind) == (step.name, step.kind)), None)
    if isinstance(step, Effect) and ("action" in event.data or action_of(case, step.name, trigger).begun):
        if isinstance(same, Effect) and [part.name for part in same.parts] == [part.name for part in step.parts]:
            process, step = newest, same
        plan = Plan(process, context.settings, step, case, trigger)
        leg = plan.action.leg(event.data["part"], event.data["undo"]) if "part" in event.data else None
        return Situation(
            case=case,
            wait=wait,
            process=process,
            step=step,
            heirs=(step,),
            plan=plan,
            leg=leg,
            current=process is newest,
        )
    heirs = (same,) if same else heirs_of(step, process, newest, trigger)
    if heirs:
        process, step = newest, same or step
    at = Situation(case=case, wait=wait, process=process, step=step, heirs=heirs or (step,))
    if not at.is_input:
        return at
    listeners = newest.listeners(at.withheld.type)
    return replace(at, heirs=tuple(s for s in listeners if event.origin == "outside" or s.name == event.by))


def _either(at: Situation, writes: tuple[str, ...]) -> str:
    def shown(name: str) -> str:
        assert at.step
        fields = list(at.process.types[name].without(at.step.fills).fields)
        return f'"{name}"' + (f" ({', '.join(fields)})" if fields else "")

    return " or ".join(shown(name) for name in writes if name in at.process.types)


def offered(now: datetime, at: Situation) -> dict[str, str]:
    runs, kind = " and ".join(step.name for step in at.heirs), at.wait.kind
    if kind == "unmatched":
        return mail_items.offered(at.event, at.process)
    if at.step is None:
        return ({"retry": f"Opens the case again and gives this event to {runs}."} if runs else {}) | DISMISS
    if at.reason == "late_receipt":
        return DISMISS
    if kind == "duplicate":
        return {"approve": "It is meant to happen again. It is sent as a new action.", "dismiss": "Nothing is sent."}
    if kind == "approval":
        return {"approve": "Sends exactly what is shown, once.", "reject": "Nothing of it is sent."}
    if at.plan:
        return choices.offered(at.plan, at.leg, kind, now, current=at.current)
    writable = _either(at, at.step.answers)
    if kind == "task":
        back = at.is_input and runs and not at.case.takeover
        offers = {"write": f"You answer with {writable}."} if writable else {}
        if writable and at.is_input and at.case.takeover:
            offers["write"] += " If that gives the case back, this item stays, so that you can pass it to the steps."
        return offers | ({"retry": f"Gives this event to {runs}."} if back else {}) | DISMISS
    if kind == "held":
        offers = {
            "approve": "Releases the draft as it is, in your name.",
            "write": f"You write {writable} in its place.",
        }
        # A no is not asked again until it turns into a yes.
        offers = (offers if writable else {}) | ({} if at.reason == "abgelehnt" else {"retry": f"Asks {runs} again."})
        return offers | {"reject": "The draft is not used.", **DISMISS}
    offers = {"retry": f'Runs {runs} again on "{at.trigger.type}".'}
    if writable and at.reason != "gate":
        offers["write"] = f"You write {writable} in its place." + " Nothing is sent." * isinstance(at.step, Effect)
    return offers | DISMISS


def _detail(at: Situation) -> str:
    if at.event.origin == "outside":
        return f'"{at.event.type}" has arrived, and the case {"is with a person" if at.step else "is closed"}.'
    if at.wait.kind == "held":
        return " ".join(at.event.notes["findings"]) or "The reviewer gave no reason."
    return str(at.event.data["detail"])


def item(now: datetime, at: Situation) -> Item:
    data = at.event.data if at.event.type.startswith(names.PREFIX) else {}
    locked = protocol.locked_until(at.leg) if at.leg else None
    *_, root = at.case.chain(at.withheld)
    about = {event.id: {"type": event.type, "data": event.data} for event in (root, at.withheld)}
    return Item(
        id=at.wait.id,
        case=at.wait.case,
        kind=at.wait.kind,
        step=at.wait.step,
        reason=at.reason,
        detail=_detail(at),
        time=at.event.recorded,
        choices=offered(now, at),
        role=at.wait.role,
        due=at.wait.due,
        about=list(about.values()),
        calls=data.get("calls", []),
        outdated=any(event.origin == "outside" for event in at.case.events[at.wait.version :]),
        done=data.get("done", []),
        open=data.get("open", []),
        look_up=choices.look_up(at.leg) if at.leg else None,
        locked_until=locked if locked and locked > now else None,
        degraded=at.event.notes.get("degraded", []),
    )


async def situations(context: Context, store: Store, waits: list[Wait]) -> list[Situation]:
    """Less those that have been closed since they were listed."""
    cases = {case.id: case for case in await store.load(list({wait.case for wait in waits}))}
    return [await situation(context, cases[wait.case], wait) for wait in waits if wait in cases[wait.case].waits]


async def items(context: Context, waits: list[Wait]) -> list[Item]:
    return [item(context.clock.now(), at) for at in await situations(context, context.store, waits)]


async def page(context: Context, reader: Store, wanted: Selection) -> tuple[list[Item], Listing]:
    """The next page comes after the last of the listing's `waits`."""
    listing = await reader.listing(wanted)
    return [item(context.clock.now(), at) for at in await situations(context, reader, listing.waits)], listing
