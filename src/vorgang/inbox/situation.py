"""Where an item stands: its case, its step, and the files under which a decision on it would go on."""

from dataclasses import dataclass, replace
from datetime import datetime

from vorgang.core import engine_events, gates
from vorgang.core.action_history import Consent, Leg, action_of
from vorgang.core.case import Case, OpenItem
from vorgang.core.event import Event
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.steps import Effect, Process, Step
from vorgang.engine.context import Context
from vorgang.ports import Store
from vorgang.steps.effect import next_move
from vorgang.steps.effect.plan import Plan

LOCKABLE = (Choice.NOT_DONE, Choice.UNDO)  # both would be wrong if the request arrived after all


@dataclass(frozen=True, kw_only=True)
class Situation:
    """An open item with all that its choices depend on. A variable of this type is called `at`."""

    case: Case
    item: OpenItem
    process: Process
    step: Step | None  # None: input on a closed case, or a mail that no run stands behind
    retry_steps: tuple[Step, ...] = ()  # what "retry" runs
    plan: Plan | None = None  # for an action that has begun or been stopped
    leg: Leg | None = None  # the call at which it stopped
    current: bool = True  # False: the action keeps its old file
    role_in_force: str | None = None  # of its step

    @property
    def role(self) -> str | None:
        """Who may decide it. A role that its step has been given since it was opened counts too."""
        return self.item.role or self.role_in_force

    @property
    def is_blind(self) -> bool:
        """Whether it is about an answer that the person is to judge without seeing it."""
        return self.item.kind.takes_a_verdict and bool(self.event.notes["answer"]["blind"])

    @property
    def overtaken_by(self) -> list[Event]:
        """For an approval: the requests that its step has sent for newer events of the case."""
        return self.plan.overtaken_by if self.plan and self.item.kind == ItemKind.APPROVAL else []

    @property
    def consent(self) -> Consent | None:
        """For an approval: its request, with who has approved it so far."""
        consents = self.plan.action.consents if self.plan else []
        return next((consent for consent in consents if consent.asked.id == self.item.id), None)

    @property
    def lacking(self) -> int:
        """How many more people must approve after the next one has."""
        return self.consent.people - len(self.consent.approvers) - 1 if self.consent else 0

    @property
    def event(self) -> Event:
        return self.case.at(self.item.version)

    @property
    def trigger(self) -> Event:
        return self.case.current.at(self.item.trigger)

    @property
    def is_input(self) -> bool:
        """Input that went to a person and not to the steps, or not to all of them."""
        return self.event.is_input

    @property
    def withheld(self) -> Event:
        """What "retry" gives to the steps."""
        if not self.is_input:
            return self.trigger
        wanted = self.event.id if self.event.origin == "outside" else self.event.cause
        return next(event for event in self.case.current.events if event.id == wanted)

    @property
    def reason(self) -> str:
        if self.item.kind == ItemKind.SPOT_CHECK:
            return "drawn"
        if self.is_input:
            return "new_input" if self.step else "invoice_conflict" if self.event.conflicts else "case_closed"
        return str(self.event.notes.get("held") or self.event.data["reason"])

    def has_expired(self, now: datetime) -> bool:
        """It is an approval whose deadline has passed, and which does not go on to another role."""
        lapses = self.item.kind == ItemKind.APPROVAL and "overdue" not in self.event.notes
        return lapses and self.item.due is not None and self.item.due <= now

    def locked_until(self, now: datetime) -> datetime | None:
        """Returns when the `LOCKABLE` choices unlock, if the last request may still be under way."""
        until = next_move.locked_until(self.leg) if self.leg else None
        return until if until and until > now else None


def retry_steps_of(step: Step, own: Process, newest: Process, trigger: Event) -> tuple[Step, ...]:
    """Returns what "retry" runs for a step that no longer hears its trigger in the newest files.

    That is the step under its new name, or what was put in before it; never another step that has had its turn.
    """
    listeners = newest.listeners(trigger.type)
    if step.name not in newest.steps:
        return tuple(successor for successor in gates.versions(step, own, newest)[:-1] if successor in listeners)[:1]
    renamed = [successor for old in own.steps.values() for successor in gates.versions(old, own, newest)[:-1]]
    return tuple(listener for listener in listeners if listener not in renamed and not isinstance(listener, Effect))


async def situation(context: Context, case: Case, item: OpenItem, newest: Process | None = None) -> Situation:
    """Returns the item's situation. It takes the newest files where they still have its step, or a successor."""
    newest = newest or await context.definitions.newest()
    at = await _placed(context, case, item, newest)
    if item.role or not item.step:
        return at
    own = await context.definitions.get(at.event.definition)
    step = own.steps.get(item.step) or newest.steps.get(item.step)
    return replace(at, role_in_force=gates.role_in_force(step, own, newest) if step else None)


async def _placed(context: Context, case: Case, item: OpenItem, newest: Process) -> Situation:
    event, trigger = case.at(item.version), case.current.at(item.trigger)
    if item.kind == ItemKind.SPOT_CHECK:  # it is about what the files of that time allowed, and runs nothing
        process = await context.definitions.get(event.definition)
        return Situation(case=case, item=item, process=process, step=process.steps[item.step or ""])
    if item.step is None:
        return Situation(case=case, item=item, process=newest, step=None, retry_steps=newest.listeners(event.type))
    if event.type in (engine_events.MAIL_UNMATCHED, engine_events.MAIL_BOUNCED):  # no run stands behind these
        return Situation(case=case, item=item, process=newest, step=None)
    opener = event
    if event.is_input:
        opener = next(e for e in reversed(case.events[: event.version]) if "takeover" in e.notes and e.by == item.step)
    process = await context.definitions.get(opener.definition)
    step = process.steps[item.step]
    same = next((s for s in newest.listeners(trigger.type) if (s.name, s.kind) == (step.name, step.kind)), None)
    if isinstance(step, Effect) and ("action" in event.data or action_of(case, step.name, trigger).begun):
        if isinstance(same, Effect) and [part.name for part in same.parts] == [part.name for part in step.parts]:
            process, step = newest, same
        plan = Plan(process, context.settings, step, case, trigger)
        leg = plan.action.leg(event.data["part"], event.data[Choice.UNDO]) if "part" in event.data else None
        return Situation(
            case=case,
            item=item,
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
    at = Situation(case=case, item=item, process=process, step=step, retry_steps=retry_steps or (step,))
    if not at.is_input:
        return at
    listeners = newest.listeners(at.withheld.type)
    return replace(at, retry_steps=tuple(s for s in listeners if event.origin == "outside" or s.name == event.by))


async def situations(context: Context, store: Store, items: list[OpenItem]) -> list[Situation]:
    """Returns the situations of the items, less those that have been closed since they were listed."""
    cases = {case.id: case for case in await store.load(list({item.case for item in items}))}
    newest = await context.definitions.newest() if items else None
    still_open = [own for item in items for own in cases[item.case].items if own == item]  # with who has it now
    return [await situation(context, cases[item.case], item, newest) for item in still_open]


def _lives_on(name: str, own: Process, newest: Process) -> bool:
    return name in newest.types and bool(newest.listeners(name) or newest.types[name].final or not own.listeners(name))


def routing_for(at: Situation, word: str, newest: Process) -> Process:
    """Returns the files that route what this choice writes: the newest, unless it would lead nowhere there."""
    if at.item.kind == ItemKind.SPOT_CHECK:
        return at.process
    if word == Choice.RETRY:
        return newest if at.is_input else at.process
    fits = not at.plan and at.step and all(_lives_on(name, at.process, newest) for name in at.step.answers)
    return newest if fits else at.process
