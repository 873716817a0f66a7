"""What waits for a person, and what they can do about it."""

from dataclasses import asdict, dataclass, field
from datetime import datetime

from vorgang.core import names
from vorgang.core.cases import Case, Wait
from vorgang.core.effects import choices, protocol
from vorgang.core.effects.history import Leg, action_of
from vorgang.core.effects.plans import Plan
from vorgang.core.events import Event
from vorgang.core.jsontext import Data
from vorgang.core.steps import Effect, Process, Step
from vorgang.engine.context import Context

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

    wait: Wait
    event: Event
    trigger: Event
    process: Process
    step: Step | None
    heirs: tuple[Step, ...]  # what "retry" runs
    plan: Plan | None = None  # for an action that has begun or been stopped
    leg: Leg | None = None


async def situation(context: Context, case: Case, wait: Wait) -> Situation:
    event, trigger, newest = case.at(wait.version), case.at(wait.trigger), await context.definitions.newest()
    if wait.step is None:
        heirs = newest.listeners(trigger.type)
        return Situation(wait=wait, event=event, trigger=trigger, process=newest, step=None, heirs=heirs)
    process = await context.definitions.get(event.definition)
    step = process.steps[wait.step]
    acted = isinstance(step, Effect) and ("action" in event.data or action_of(case, step.name, trigger).begun)
    same = next((s for s in newest.listeners(trigger.type) if (s.name, s.kind) == (step.name, step.kind)), None)
    if isinstance(step, Effect) and acted:
        if isinstance(same, Effect) and [part.name for part in same.parts] == [part.name for part in step.parts]:
            process, step = newest, same
        plan = Plan(process, context.settings, step, case, trigger)
        leg = plan.action.leg(event.data["part"], event.data["undo"]) if "part" in event.data else None
        return Situation(
            wait=wait, event=event, trigger=trigger, process=process, step=step, heirs=(step,), plan=plan, leg=leg
        )
    # A renamed step, or one that was put in before it, takes its place. With neither, the old file still serves.
    earlier = [listener.name for listener in process.listeners(trigger.type)]
    heirs = (same,) if same else tuple(s for s in newest.listeners(trigger.type) if s.name not in earlier)
    if heirs:
        process, step = newest, same or step
    return Situation(wait=wait, event=event, trigger=trigger, process=process, step=step, heirs=heirs or (step,))


def offered(now: datetime, at: Situation) -> dict[str, str]:
    runs = " and ".join(step.name for step in at.heirs)
    if at.step is None:
        return ({"retry": f"Opens the case again and gives this event to {runs}."} if runs else {}) | DISMISS
    if at.event.data["reason"] == "late_receipt":
        return DISMISS
    if at.wait.kind == "duplicate":
        return {"approve": "It is meant to happen again. It is sent as a new action.", "dismiss": "Nothing is sent."}
    if at.plan:
        return choices.offered(at.plan, at.leg, at.wait.kind, now)
    offers = {"retry": f'Runs {runs} again on "{at.trigger.type}".'}
    if writes := [f'"{name}"' for name in at.step.writes if name in at.process.types]:
        offers["write"] = f"You write {' or '.join(writes)} in its place."
        offers["write"] += " Nothing is sent." if isinstance(at.step, Effect) else ""
    return offers | DISMISS


def item(now: datetime, at: Situation) -> Item:
    data = at.event.data if at.event.type.startswith(names.PREFIX) else {}
    locked = protocol.locked_until(at.leg) if at.leg else None
    return Item(
        id=at.wait.id,
        case=at.wait.case,
        kind=at.wait.kind,
        step=at.wait.step,
        reason=data.get("reason", "case_closed"),
        detail=data.get("detail", f'"{at.event.type}" arrived too late for the case, which is closed.'),
        time=at.event.recorded,
        choices=offered(now, at),
        done=data.get("done", []),
        open=data.get("open", []),
        look_up=choices.look_up(at.leg) if at.leg else None,
        locked_until=locked if locked and locked > now else None,
        degraded=at.event.notes.get("degraded", []),
    )


async def items(context: Context, waits: list[Wait]) -> list[Item]:
    cases = {case.id: case for case in await context.store.load(list({wait.case for wait in waits}))}
    return [item(context.clock.now(), await situation(context, cases[wait.case], wait)) for wait in waits]
