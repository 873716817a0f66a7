"""Builds a change to a case. Every event passes through here, so none is stored unchecked or unheard."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from vorgang.core import degraded, engine_events, gates
from vorgang.core.action_history import action_of
from vorgang.core.case import Case, OpenItem, Work
from vorgang.core.change import Change
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event, Origin, new_correlation, new_id, ordered_id
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step

# What a process's own failure event is given, as far as it has fields of these names.
TOLD = ("step", "reason", "detail", "part", "done", "open")


class ChangeBuilder:
    def __init__(self, case: Case, process: Process, settings: Settings, now: datetime, run: str | None = None) -> None:
        self.case = case  # as it will be once the change is committed
        self.process, self.settings, self.now, self._run = process, settings, now, run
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
        kind = self.process.types[name]
        if errors := kind.errors(data, self.settings.day_of(self.now)):
            raise VorgangError(*(f'"{name}": {error}' for error in errors))
        notes = notes.copy() if notes else {}
        if kind.final:
            notes["closes"] = True
        step = self.process.steps.get(notes.get("for") or (by if self._run else ""))
        if step and cause and (joined := gates.joined_events(step, self.case, cause)):
            notes["joined"] = [*notes.get("joined", []), *(event.id for event in joined)]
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
            data=data,
            notes=notes,
        )
        closed = origin == "outside" and self.case.closed
        self.change.events.append(event)
        self.case = Case(self.case.id, (*self.case.events, event), self.case.work, self.case.items)
        if timers := self.process.cancelled_by.get(name):
            self.dequeue(lambda work: work.step in timers and work.awaits_deadline)
        if closed:
            self.open(event, ItemKind.TASK, None, event)
            return event
        if origin == "outside" and not kind.final and (task := self.case.takeover):
            self.follow_up(event, task)
            return event
        if kind.final:
            self._close_case(event)
        if heard and not self.case.cut_off(event):
            self.dispatch(event)
        return event

    def dispatch(self, event: Event) -> None:
        for step in self.process.listeners(event.type):
            self.queue(step, event)

    def queue(self, step: Step, trigger: Event, **special: Any) -> None:
        work = Work(
            id=ordered_id(self.now),
            case=self.case.id,
            version=trigger.version,
            step=step.name,
            rank=step.rank,
            lane=step.lane,
            definition=self.process.id,
            due=self.now,
        )
        work = replace(work, **special) if special else work
        self.change.queue.append(work)
        self.set_work((*self.case.work, work))

    def dequeue(self, which: Callable[[Work], bool]) -> None:
        gone = [work.id for work in self.case.work if which(work)]
        self.change.dequeue += gone
        self.change.queue = [work for work in self.change.queue if work.id not in gone]
        self.set_work(tuple([work for work in self.case.work if work.id not in gone]))

    def set_work(self, work: tuple[Work, ...]) -> None:
        self.case = Case(self.case.id, self.case.events, work, self.case.items)

    def open(self, event: Event, kind: ItemKind, step: str | None, trigger: Event, **terms: Any) -> None:
        wait = OpenItem(
            id=event.id, case=event.case, version=event.version, kind=kind, step=step, trigger=trigger.version, **terms
        )
        self.change.opens.append(wait)
        self.case = replace(self.case, items=(*self.case.items, wait))

    def follow_up(self, event: Event, task: Event) -> None:
        """A further item for the person who holds the case."""
        _, trigger, *_ = self.case.chain(task)
        self.open(event, ItemKind.TASK, task.by, trigger, role=task.data["role"])

    def close(self, which: Callable[[OpenItem], bool]) -> None:
        gone = [wait.id for wait in self.case.items if which(wait)]
        self.change.closes += gone
        self.case = replace(self.case, items=tuple(wait for wait in self.case.items if wait.id not in gone))

    def _heard(self, step: Step, trigger: Event) -> bool:
        # A step that answers its own failure with a failure would otherwise feed itself for ever.
        return not (trigger.origin == "engine" and trigger.by == step.name) and not self.overrun

    def report(self, step: Step, trigger: Event, name: str, data: Data, outcome: str | None) -> Event:
        """One of the engine's events, and the process's own for it if the step names one under `outcomes`."""
        heard, data = self._heard(step, trigger), {"step": step.name, **data}
        event = self.append(name, data, by=step.name, origin="engine", cause=trigger, heard=heard)
        if outcome and outcome in step.outcomes:
            own = self.process.types[step.outcomes[outcome]]
            told = {key: value for key, value in data.items() if key in own.fields and key in TOLD}
            self.append(own.name, told, by=step.name, origin="engine", cause=event, heard=heard)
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
        own = self.process.types[step.outcomes[kind]] if routed and kind in step.outcomes else None
        handled = own and self._heard(step, trigger) and (own.final or self.process.listeners(own.name))
        event = self.report(step, trigger, name, data, kind if routed else None)
        # The process can take over a clean failure. What is in doubt or half done needs a person as well.
        if not handled or kind.in_doubt or data.get("done") or data.get("reason") == "partly":
            self.open(event, kind, step.name, trigger)

    @property
    def overrun(self) -> bool:
        return self.settings.limits.overrun(self.case.version)

    def _half_done(self, wait: OpenItem) -> bool:
        return wait.step is not None and action_of(self.case, wait.step, self.case.at(wait.trigger)).touched

    def _close_case(self, final: Event) -> None:
        self.close(
            lambda wait: not wait.kind.in_doubt and wait.reason != engine_events.BOUNCED and not self._half_done(wait)
        )
        # Timers and deadlines go, and so does an agent's answer that was put back to see what new input would bring.
        self.dequeue(lambda work: work.awaits_deadline or ("stale" in work.counts and work.token is None))
        # Input that came while the closing chain was under way has been read by nobody.
        *_, root = self.case.chain(final)
        # Once any step has acted on it, the others follow: nothing that has begun is dropped, or run twice later.
        answered = {event.cause for event in self.case.events}
        for event in (event for event in self.case.events[root.version : -1] if event.id not in answered):
            if event.origin == "outside" and (
                rows := [w for w in self.case.work if w.version == event.version and not w.token]
            ):
                self.dequeue(rows.__contains__)
                self.open(event, ItemKind.TASK, None, event)
