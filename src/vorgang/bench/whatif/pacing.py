"""When work runs in a replay: as late as it did, since a worker that is behind answers two messages at once."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from vorgang.bench.whatif.likeness import work_of
from vorgang.bench.whatif.records import Record, answers_to
from vorgang.core import engine_events
from vorgang.core.case import ENDS, Case, Work
from vorgang.core.event import Event
from vorgang.core.steps import Agent, Process, Step, Timer
from vorgang.engine.dispatch import UNWANTED

# How far a replay's times may be from the stored ones and still count as those. Its runs take no time.
DRIFT = timedelta(minutes=5)
# Past the last moment that is known, new work may still wait this long for its retries and read-backs.
GRACE = timedelta(hours=1)


@dataclass(frozen=True)
class Stretch:
    """The time up to the next stored input, or up to the end of what is known."""

    record: Record
    process: Process
    version: int  # that input's
    until: datetime
    last: bool = False

    def start_of(self, case: Case, row: Work) -> datetime | None:
        """None if the row has to wait until after this stretch."""
        deadline = "deadline" in row.counts
        if row.due > self.until + (GRACE if self.last and not deadline else timedelta(0)):
            return None
        step, trigger = self.process.steps[row.step], case.at(row.version)
        stored = self.record.counterpart(case, trigger)
        if not stored or (isinstance(step, Timer) and not deadline):
            return row.due
        former = {one.name: one for one in self.record.processes[stored.definition].listeners(stored.type)}
        if step.name not in former or (deadline and work_of(former[step.name]) != work_of(step)):
            return row.due
        runs = [run for run in self.record.runs if (run.step, run.trigger) == (step.name, stored.version)]
        if any(entry.get("why") == UNWANTED for run in runs for entry in run.trail):
            return row.due
        ended = any(run.end in ENDS for run in runs)
        coming = answers_to(self.record.case, step.name, stored)[len(answers_to(case, step.name, trigger)) :]
        if isinstance(step, Agent) and not ended and not coming:  # a run on a later trigger has stood for this one
            coming = [
                event for event in self.record.case.events[stored.version :] if event.run and event.by == step.name
            ]
        on_time = abs(trigger.recorded - stored.recorded) < DRIFT
        if coming and coming[0].version < self.version:
            return max(row.due, min(coming[0].recorded, self.until)) if on_time else row.due
        if deadline:  # if nothing had called it off, the worker had not come round to it
            return None if on_time and not self._called_off(step, stored) else row.due
        was_behind = coming or self._still_queued(step.name, stored.version) or not (ended or self.last)
        return None if was_behind else row.due

    def _called_off(self, step: Step, trigger: Event) -> bool:
        ending = (*step.unless, *step.hears) if isinstance(step, Timer) else ()
        items = {event.id for event in answers_to(self.record.case, step.name, trigger)}
        return any(
            event.notes.get("closes")
            or event.type in ending
            or (event.type == engine_events.DECIDED and event.cause in items)
            for event in self.record.case.events[trigger.version : self.version - 1]
        )

    def _still_queued(self, step: str, version: int) -> bool:
        queued = (work for work in self.record.case.work if "deadline" not in work.counts)
        return any((work.step, work.version) == (step, version) for work in queued)


def stretches(record: Record, process: Process, now: datetime) -> list[Stretch]:
    """One before each input, and one after them all."""
    case = record.case
    # What the real worker has yet to get round to is no difference between the files.
    end = max(case.events[-1].recorded, min([now, *(work.due - DRIFT for work in case.work if work.due <= now)]))
    before = [Stretch(record, process, event.version, event.recorded) for event in record.inputs]
    return [*before, Stretch(record, process, case.version + 1, end, last=True)]
