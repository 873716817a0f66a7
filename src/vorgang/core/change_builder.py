"""Builds a change to a case. Every event passes through here, so none is stored unchecked or unheard."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from vorgang.core import degraded, engine_events, escalations, gates, lanes, merged, renames, timer_round
from vorgang.core.action_history import action_of
from vorgang.core.case import Case, OpenItem, Work
from vorgang.core.change import Change
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event, Origin, new_correlation, new_id, ordered_id
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step, Timer
from vorgang.core.strands import Strands
from vorgang.core.templates import ExpressionError

# What a process's own failure event is given, as far as it has fields of these names.
TOLD = ("step", "reason", "detail", "part", "done", "open")


class ChangeBuilder:
    """Collects events, work and items in `change`, and keeps `case` in step with it. It stores nothing."""

    def __init__(self, case: Case, process: Process, settings: Settings, now: datetime, run: str | None = None) -> None:
        self.case = renames.spoken(case, process, process)  # as it will be once the change is committed
        self.process, self.settings, self.now = process, settings, now
        self._run = run
        self.change = Change(case=case.id, expected=case.version)

    def append(
        self,
        name: str,
        data: Data,
        *,
        by: str,
        origin: Origin,
        cause: Event | None,
        notes: Notes | None = None,
        time: datetime | None = None,
        heard: bool = True,
    ) -> Event:
        """Checks an event against its type, adds it, and queues the steps that listen to it if it is to be `heard`.

        Outside input to a case that is closed, or that a person holds, opens an item and starts no step. So does
        input with an invoice that contradicts itself.
        """
        event_type = self.process.types[name]
        if errors := event_type.errors(data, self.settings.day_of(self.now)):
            raise VorgangError(*(f'"{name}": {error}' for error in errors))
        notes = notes.copy() if notes else {}
        if event_type.final:
            notes["closes"] = True
        step = self.process.steps.get(notes.get("for") or (by if self._run else ""))
        if step and cause and (joined := gates.joined_events(step, self.process, self.case, cause)):
            notes["joined"] = [*notes.get("joined", []), *(event.id for event in joined)]
        is_answer = origin != "engine" and not name.startswith(engine_events.PREFIX)
        if step and cause and is_answer and not step.each and (step.joins or (step.merges and not step.pauses)):
            earlier = merged.passed_over(step, self.process, self.settings, self.case, cause, notes.get("joined", []))
            notes |= Notes(merged=earlier) if earlier else Notes()
        if marks := degraded.inherited(cause, notes.get("degraded", [])):
            notes["degraded"] = marks
        event = Event(
            case=self.case.id,
            version=self.case.version + 1,
            id=new_id(),
            type=name,
            time=time or self.now,
            recorded=self.now,
            by=by,
            origin=origin,
            cause=cause.id if cause else None,
            correlation=cause.correlation if cause else new_correlation(self.now),
            definition=self.process.id,
            run=self._run,
            data=event_type.with_whole_numbers(data),
            notes=notes,
        )
        closed = origin == "outside" and self.case.closed
        self.change.events.append(event)
        self.case = Case(self.case.id, (*self.case.events, event), self.case.work, self.case.items)
        if timers := self.process.cancelled_by.get(name):
            self._cancel(timers, event)
        if self.case.items and event_type.line is not None and origin != "engine":
            self.close(self._has_a_rival_answer)
        if closed:
            self.open(event, ItemKind.TASK, None, event)
            return event
        if origin == "outside" and not event_type.final and (task := self.case.takeover):
            self.follow_up(event, task)
            return event
        if origin == "outside" and not event_type.final and "texts" in notes and event.conflicts:
            roles = {step.role for step in self.process.listeners(name)}
            self.open(event, ItemKind.TASK, None, event, role=roles.pop() if len(roles) == 1 else None)
            return event
        if event_type.final:
            self.close_case(event)
        elif is_answer and self.case.work:  # under other files, no run may come to wake what a join holds
            self.wake(lambda work: work.definition != self.process.id)
        if heard and not self.case.cut_off(event):
            self.dispatch(event)
            if restarts := merged.restarted(self.process, self.settings, self.case, event):
                notes["restarts"] = restarts
        return event

    def _cancel(self, timers: Mapping[str, Timer], event: Event) -> None:
        """Drops the waits of these timers that the event is about."""
        strands, current = Strands(self.process, self.case), self.case.current

        def is_over(work: Work) -> bool:
            if work.step not in timers or not work.awaits_deadline:
                return False
            try:
                return timer_round.concerns(timers[work.step], strands, self.settings, current.at(work.version), event)
            except ExpressionError:  # the timer meets it again when it is due, and then opens an item
                return False

        self.dequeue(is_over)

    def dispatch(self, event: Event) -> None:
        """Queues every step that listens to the event."""
        for step in self.process.listeners(event.type):
            self.queue(step, event)

    def queue(self, step: Step, trigger: Event, **changed: Any) -> None:
        """Queues one step, due at once. `changed` sets other fields of its row."""
        work = Work(
            id=ordered_id(self.now),
            case=self.case.id,
            version=trigger.version,
            step=step.name,
            rank=step.rank,
            lane=lanes.of_step(step, self.settings),
            definition=self.process.id,
            due=self.now,
        )
        work = replace(work, **changed) if changed else work
        self.change.queue.append(work)
        self.set_work((*self.case.work, work))

    def dequeue(self, which: Callable[[Work], bool]) -> None:
        gone = {work.id for work in self.case.work if which(work)}
        self.change.dequeue += sorted(gone)
        self.change.queue = [work for work in self.change.queue if work.id not in gone]
        self.set_work(tuple([work for work in self.case.work if work.id not in gone]))

    def wake(self, which: Callable[[Work], bool]) -> None:
        """Makes these of the triggers that joins hold due at once."""
        woken = {work.id: replace(work, due=self.now) for work in self.case.work if work.is_held and which(work)}
        if woken:
            self.dequeue(lambda work: work.id in woken)
            self.change.queue += woken.values()
            self.set_work((*self.case.work, *woken.values()))

    def set_work(self, work: tuple[Work, ...]) -> None:
        self.case = Case(self.case.id, self.case.events, work, self.case.items)

    def open(self, event: Event, kind: ItemKind, step: str | None, trigger: Event, **terms: Any) -> None:
        """Opens an inbox item that shows `event`. `terms` are its due time, reason, and role if not the step's."""
        if step and step in self.process.steps:
            terms.setdefault("role", self.process.steps[step].role)
        item = OpenItem(
            id=event.id, case=event.case, version=event.version, kind=kind, step=step, trigger=trigger.version, **terms
        )
        self.change.opens.append(item)
        self.case = replace(self.case, items=(*self.case.items, item))

    def pass_on(self, item: OpenItem, role: str) -> None:
        """Gives an overdue item to another role."""
        assert item.step
        data = {"step": item.step, "item": item.id, "role": role}
        self.append(engine_events.PASSED_ON, data, by=item.step, origin="engine", cause=self.case.at(item.trigger))
        self.change.reopens.append(passed := replace(item, role=role))
        self.case = replace(self.case, items=tuple(passed if one == item else one for one in self.case.items))

    def follow_up(self, event: Event, task: Event) -> None:
        """Opens a further item for the person who holds the case by `task`."""
        _, trigger, *_ = self.case.chain(task)
        self.open(event, ItemKind.TASK, task.by, trigger, role=task.data["role"])

    def close(self, which: Callable[[OpenItem], bool]) -> None:
        gone = [item.id for item in self.case.items if which(item)]
        self.change.closes += gone
        self.case = replace(self.case, items=tuple(item for item in self.case.items if item.id not in gone))

    def _may_be_heard(self, step: Step, trigger: Event) -> bool:
        """Whether a report may start steps. Not if it answers the step's own report, which would loop for ever."""
        return not (trigger.origin == "engine" and trigger.by == step.name) and not self.overrun

    def report(self, step: Step, trigger: Event, name: str, data: Data, outcome: str | None) -> Event:
        """Appends and returns one of the engine's events, and adds the one that the step names under `outcomes`."""
        heard = self._may_be_heard(step, trigger)
        data = {"step": step.name, **data}
        event = self.append(name, data, by=step.name, origin="engine", cause=trigger, heard=heard)
        if outcome and outcome in step.outcomes:
            own = self.process.types[step.outcomes[outcome]]
            fields = {key: value for key, value in data.items() if key in own.fields and key in TOLD}
            self.append(own.name, fields, by=step.name, origin="engine", cause=event, heard=heard)
        return event

    def fail(
        self,
        step: Step,
        trigger: Event,
        name: str,
        data: Data,
        *,
        kind: ItemKind = ItemKind.FAILED,
        routed: bool = True,
    ) -> None:
        """Reports a failure, and opens an item unless the process handles it. Only a `routed` one uses `outcomes`."""
        own = self.process.types[step.outcomes[kind]] if routed and kind in step.outcomes else None
        handled = own and self._may_be_heard(step, trigger) and (own.final or self.process.listeners(own.name))
        event = self.report(step, trigger, name, data, kind if routed else None)
        # The process can take over a clean failure. What is in doubt or half done needs a person as well.
        if not handled or kind.in_doubt or data.get("done") or data.get("reason") == "partly":
            self.open(event, kind, step.name, trigger)

    @property
    def overrun(self) -> bool:
        limits = self.settings.limits
        return limits.overrun(self.case.version) and limits.overrun(self.case.size)

    def _has_a_rival_answer(self, item: OpenItem) -> bool:
        if item.kind.in_doubt or item.kind == ItemKind.SPOT_CHECK or self.case.at(item.version).is_input:
            return False
        answer = escalations.rival_answer(self.process, self.case, item.step, self.case.at(item.trigger))
        return answer is not None and not self._half_done(item)

    def _half_done(self, item: OpenItem) -> bool:
        return item.step is not None and action_of(self.case, item.step, self.case.at(item.trigger)).touched

    def close_case(self, final: Event) -> None:
        """Closes the items and drops the work that a final event ends. What is in doubt or half done stays.

        So does all that is about another of several: one invoice's end is not the end of the next.
        """
        strands = Strands(self.process, self.case)

        def ends(trigger: int) -> bool:
            return not strands.apart(self.case.at(trigger), final)

        ended = (item for item in self.case.awaited_items if not item.kind.in_doubt and not self._half_done(item))
        self.close([item for item in ended if item.reason != engine_events.BOUNCED and ends(item.trigger)].__contains__)
        # Timers and deadlines go, and so does an agent's answer that was put back to see what new input would bring.
        self.dequeue(lambda w: (w.awaits_deadline or ("stale" in w.counts and w.token is None)) and ends(w.version))
        # What joins hold becomes an item. One that is running may be about to hold its trigger, so it looks again.
        self.wake(lambda work: True)
        for step in (self.process.steps.get(work.step) for work in self.case.work if work.token):
            if step and step.each and step.joins and final.type not in step.hears and final.by != step.name:
                self.queue(step, final)
        # Input that came while the closing chain was under way has been read by nobody.
        *_, root = self.case.chain(final)
        # Once any step has acted on it, the others follow: nothing that has begun is dropped, or run twice later.
        answered = {event.cause for event in self.case.events}
        for event in self.case.events[root.version : -1]:
            if event.origin != "outside" or event.id in answered or not ends(event.version):
                continue
            if rows := [work for work in self.case.work if work.version == event.version and not work.token]:
                self.dequeue(rows.__contains__)
                self.open(event, ItemKind.TASK, None, event)
