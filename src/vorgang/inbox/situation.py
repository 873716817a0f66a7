"""Where an item stands: its case, its step, and the files under which a decision on it would go on."""

from dataclasses import dataclass, replace

from vorgang.core import engine_events, gates
from vorgang.core.action_history import Leg, action_of
from vorgang.core.case import Case, OpenItem
from vorgang.core.event import Event
from vorgang.core.steps import Effect, Process, Step
from vorgang.engine.context import Context
from vorgang.ports import Store
from vorgang.steps.effect.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Situation:
    case: Case
    item: OpenItem
    process: Process
    step: Step | None
    retry_steps: tuple[Step, ...] = ()  # what "retry" runs
    plan: Plan | None = None  # for an action that has begun or been stopped
    leg: Leg | None = None
    current: bool = True  # False: the action keeps its old file

    @property
    def event(self) -> Event:
        return self.case.at(self.item.version)

    @property
    def trigger(self) -> Event:
        return self.case.at(self.item.trigger)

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
    return event.origin == "outside" or (
        event.type == engine_events.TASK_OPENED and event.data["reason"] == "new_input"
    )


def retry_steps_of(step: Step, own: Process, newest: Process, trigger: Event) -> tuple[Step, ...]:
    """The step under its new name, or what was put in before it. Never another step that has had its turn."""
    listeners = newest.listeners(trigger.type)
    if step.name not in newest.steps:
        return tuple(heir for heir in gates.versions(step, own, newest)[:-1] if heir in listeners)[:1]
    renamed = [heir for old in own.steps.values() for heir in gates.versions(old, own, newest)[:-1]]
    return tuple(listener for listener in listeners if listener not in renamed and not isinstance(listener, Effect))


async def situation(context: Context, case: Case, wait: OpenItem, newest: Process | None = None) -> Situation:
    event, trigger = case.at(wait.version), case.at(wait.trigger)
    newest = newest or await context.definitions.newest()
    if wait.step is None:
        return Situation(case=case, item=wait, process=newest, step=None, retry_steps=newest.listeners(event.type))
    if event.type in (engine_events.MAIL_UNMATCHED, engine_events.MAIL_BOUNCED):  # no run stands behind these
        return Situation(case=case, item=wait, process=newest, step=None)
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
            item=wait,
            process=process,
            step=step,
            retry_steps=(step,),
            plan=plan,
            leg=leg,
            current=process is newest,
        )
    retry_steps = (same,) if same else retry_steps_of(step, process, newest, trigger)
    if retry_steps:
        process, step = newest, same or step
    at = Situation(case=case, item=wait, process=process, step=step, retry_steps=retry_steps or (step,))
    if not at.is_input:
        return at
    listeners = newest.listeners(at.withheld.type)
    return replace(at, retry_steps=tuple(s for s in listeners if event.origin == "outside" or s.name == event.by))


async def situations(context: Context, store: Store, waits: list[OpenItem]) -> list[Situation]:
    """Less those that have been closed since they were listed."""
    cases = {case.id: case for case in await store.load(list({wait.case for wait in waits}))}
    newest = await context.definitions.newest() if waits else None
    return [
        await situation(context, cases[wait.case], wait, newest) for wait in waits if wait in cases[wait.case].items
    ]


def _lives_on(name: str, own: Process, newest: Process) -> bool:
    return name in newest.types and bool(newest.listeners(name) or newest.types[name].final or not own.listeners(name))


def routing_for(at: Situation, word: str, newest: Process) -> Process:
    """What a person writes takes the newest routing, unless it would lead nowhere there."""
    fits = not at.plan and at.step and all(_lives_on(name, at.process, newest) for name in at.step.answers)
    return newest if (at.is_input if word == "retry" else fits) else at.process
