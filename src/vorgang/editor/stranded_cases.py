"""The edits that leave an open case with no way on. The engine keeps a chain's old routing, so most edits do not.

What can still happen in a case is judged by the routing alone: every condition is taken to be able to hold.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from vorgang.core import engine_events, gates
from vorgang.core.case import Case
from vorgang.core.errors import Problem, shorten
from vorgang.core.event import Event
from vorgang.core.event_types import is_file, main_type
from vorgang.core.exact_json import Json
from vorgang.core.i18n import worded
from vorgang.core.steps import Effect, Person, Process, Step, Timer
from vorgang.core.templates import Template
from vorgang.inbox import situation
from vorgang.process.event_types import FILE

_FALLBACK = re.compile(r"\b(default|if|or|and|is)\b")
_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.S)


@dataclass(frozen=True)
class Outlook:
    """The steps that can still run in a case, and the types that can still be written."""

    steps: dict[str, Step]
    types: set[str]


@dataclass(frozen=True)
class Pause:
    """A timer or a person that the case waits for, or will. What follows it takes the newest routing."""

    step: Step
    own: Process
    trigger: Event
    has_item: bool = False
    before: frozenset[str] = frozenset()  # the types that can be written on the way to it


def outlook(process: Process, case: Case, coming: Iterable[str], without: str = "") -> Outlook:
    """What the `coming` types can lead to, on paths along which no event of the type `without` is written."""
    had = {event.type for event in case.events}
    found = Outlook({}, set(coming) - {without})

    def wakes(step: Step) -> bool:
        known = had | found.types
        return not found.types.isdisjoint(step.hears) and known >= set(step.joins) and bool(known & set(step.listens))

    while woken := [step for step in process.steps.values() if step.name not in found.steps and wakes(step)]:
        found.steps.update({step.name: step for step in woken})
        found.types.update(name for step in woken for name in step.outputs if name != without)
    return found


def replies(process: Process, case: Case) -> set[str]:
    """The outside types that can follow. The one that opened the case is taken not to come again."""
    return {name for name, event_type in process.declared.items() if event_type.outside} - {case.events[0].type}


def pauses(case: Case, processes: Mapping[str, Process]) -> Iterator[Pause]:
    """Yields each place where the case rests, or will."""

    def from_step(step: Step, own: Process, trigger: Event) -> Iterator[Pause]:
        ahead = Outlook({"": step}, set()) if step.pauses else outlook(own, case, step.outputs)
        later = [found for found in ahead.steps.values() if found.pauses]
        return (Pause(found, own, trigger, before=frozenset(ahead.types)) for found in later)

    for work in case.work:
        own = processes[work.definition]
        if (step := own.steps.get(work.step)) and not (isinstance(step, Person) and work.has_deadline):
            yield from from_step(step, own, case.at(work.version))
    for item in case.awaited_items:
        own, trigger = processes[case.at(item.version).definition], case.at(item.trigger)
        if item.reason != engine_events.BOUNCED and (step := own.steps.get(item.step or "")):
            if isinstance(step, Effect):
                yield from from_step(step, own, trigger)
            else:
                yield Pause(step, own, trigger, has_item=True)


@dataclass(frozen=True)
class _Finding:
    file: str
    line: int | None
    cause: str
    way_out: str


def problems(new: Process, samples: Sequence[tuple[Case, int]], processes: Mapping[str, Process]) -> list[Problem]:
    """Returns a warning for each way in which `new` strands open cases.

    Each sample stands for a number of open cases. `processes` has every set of files that they name.
    """
    counts, examples = Counter[_Finding](), dict[_Finding, str]()
    for case, count in samples:
        if any(event.definition != new.id for event in case.events):
            for finding in dict.fromkeys(_Prospects(case, new, processes).findings()):
                counts[finding] += count
                examples.setdefault(finding, shorten(case.id, 60))
    found = []
    for finding, count in sorted(counts.items(), key=lambda entry: (entry[0].file, entry[0].line or 0)):
        which = worded("1 open case:") if count == 1 else worded("{} open cases, such as", count)
        message = worded('{} That strands {} "{}". {}', finding.cause, which, examples[finding], finding.way_out)
        found.append(Problem(message, finding.file, finding.line, warning=True))
    return found


def _leads_on(process: Process, name: str) -> bool:
    return bool(process.listeners(name)) or process.type(name).final


def _sort(schema: Json) -> str | None:
    """As far as a template can tell types apart."""
    return "file" if is_file(schema) else {"integer": "number"}.get(main_type(schema) or "", main_type(schema))


def _field(schema: Json, path: Sequence[str]) -> Json:
    """False if no value can be there, and {} if the schema does not say."""
    for name in path:
        if main_type(schema) != "object":
            return {}
        schema = schema.get("properties", {}).get(name, schema.get("additionalProperties", {}))
    return schema


@dataclass(frozen=True)
class _Prospects:
    """One open case under the new files. `findings` yields what would strand it."""

    case: Case
    new: Process
    processes: Mapping[str, Process]

    def findings(self) -> Iterator[_Finding]:
        for pause in self._pauses:
            yield from self._timer(pause, pause.step) if isinstance(pause.step, Timer) else self._task(pause)
            yield from self._gates(pause)
        for found in (self._takeover(), self._replies(), self._joins(), self._templates()):
            yield from found

    @cached_property
    def _pauses(self) -> list[Pause]:
        return list(pauses(self.case, self.processes))

    @cached_property
    def _old(self) -> Process:
        return self.processes[next(e.definition for e in reversed(self.case.events) if e.definition != self.new.id)]

    def _answering(self, pause: Pause) -> tuple[Process, Step]:
        """The files and the step by which a person would answer, as the inbox chooses them."""
        step, listeners = pause.step, self.new.listeners(pause.trigger.type)
        if same := next((s for s in listeners if (s.name, s.kind) == (step.name, step.kind)), None):
            return self.new, same
        return self.new if situation.retry_steps_of(step, pause.own, self.new, pause.trigger) else pause.own, step

    def _written(self, pause: Pause) -> list[str]:
        """What the pause can end with, of the types that the new files would route."""
        if isinstance(pause.step, Timer):
            name = pause.step.writes[0]
            return (
                [name] if name in self.new.types and self.new.types[name].schema == pause.own.types[name].schema else []
            )
        return [name for name in self._answering(pause)[1].answers if name in self.new.types]

    @cached_property
    def _coming(self) -> set[str]:
        return replies(self.new, self.case) | {name for pause in self._pauses for name in self._written(pause)}

    def _at_type(self, name: str, cause: str, way_out: str) -> _Finding:
        return _Finding(self.new.type(name).file, self.new.type(name).line or 1, cause, way_out)

    def _unheard(self, pause: Pause) -> Iterator[_Finding]:
        for name in self._written(pause):
            if _leads_on(pause.own, name) and not _leads_on(self.new, name):
                cause = worded('Cases wait at {} for "{}", and nobody listens to that any more.', pause.step.name, name)
                yield self._at_type(name, cause, worded('Keep a step that listens to it, or add "final: true".'))

    def _lost_reply(self, name: str) -> _Finding:
        cause = worded('Cases wait for "{}", and it can no longer arrive or be heard.', name)
        return self._at_type(
            name, cause, worded('Keep the type, its "from: outside" and its listener until they have ended.')
        )

    def _timer(self, pause: Pause, timer: Step) -> Iterator[_Finding]:
        yield from self._unheard(pause)
        stops = {*timer.unless, *getattr(self.new.steps.get(timer.name), "unless", ())}
        if not any(self.new.type(name).outside for name in stops):
            yield from (self._lost_reply(name) for name in timer.unless if pause.own.types[name].outside)

    def _task(self, pause: Pause) -> Iterator[_Finding]:
        if not pause.has_item or self._answering(pause)[0] is not self.new:
            return
        yield from self._unheard(pause)
        if isinstance(pause.step, Person) and not self._written(pause):
            cause = worded(
                "Open tasks of {} take {}, and that is gone.", pause.step.name, gates.spelled(pause.step.answers)
            )
            yield _Finding(
                FILE, 1, cause, worded("Keep the type until they are answered, or give the step its old name.")
            )

    def _takeover(self) -> Iterator[_Finding]:
        if not (task := self.case.takeover):
            return
        own = self.processes[task.definition]
        _, trigger, *_ = self.case.chain(task)
        process, step = self._answering(Pause(own.steps[task.by], own, trigger))
        until = tuple(task.notes["takeover"])
        answers = [process.types[name] for name in step.answers if name in process.types]
        returning = {*until, *step.gives_back}
        if not any(a.final or a.name in returning for a in answers) and not any(
            self.new.type(n).outside for n in until
        ):
            cause = worded(
                "{} holds cases until {}, and nobody can write that any more.", task.by, gates.spelled(until)
            )
            file, line = (step.file, step.lines.get("writes")) if step.file in self.new.files else (FILE, 1)
            yield _Finding(file, line, cause, worded("Keep that type, and who writes it, until they are given back."))

    def _replies(self) -> Iterator[_Finding]:
        if self.case.work or self.case.awaited_items or any(_leads_on(self.new, name) for name in self._coming):
            return
        awaited = sorted(replies(self._old, self.case))
        yield from (self._lost_reply(name) for name in awaited if _leads_on(self._old, name))

    def _joins(self) -> Iterator[_Finding]:
        case, old = self.case, self._old
        before = outlook(old, case, replies(old, case) | {n for p in self._pauses for n in p.step.answers})
        after = outlook(self.new, case, self._coming)
        ran = {event.by for event in case.events if event.run} | {work.step for work in case.work}
        for step in self.new.steps.values():
            if step.name in after.steps or step.name in ran:
                continue
            former = old.steps.get(step.name)
            due = step.name in before.steps if former else not after.types.isdisjoint(step.hears)
            if due and (step.joins or (former and former.joins)):
                lacking = tuple(set(step.joins) - after.types - {event.type for event in case.events})
                why = (
                    worded("will never get {}", gates.spelled(tuple(sorted(lacking))))
                    if lacking
                    else worded("get nothing to wake it")
                )
                cause = worded("{} can no longer run in older cases, which {}.", step.name, why)
                line = step.lines.get("joins") or step.lines.get("listens")
                yield _Finding(
                    step.file, line, cause, worded("Keep a copy of the step with the old joins until they have ended.")
                )

    def _gates(self, pause: Pause) -> Iterator[_Finding]:
        ahead = outlook(self.new, self.case, self._written(pause))
        joining = any(step.joins for step in (pause.step, *ahead.steps.values()))
        causes = self.case.events if joining else self.case.ancestors([pause.trigger])
        passed = ahead.types | {event.type for event in causes} | pause.before
        for step in ahead.steps.values():
            for gate in (gate for gate in step.only_after if passed.isdisjoint(gate)):
                cause = worded(
                    "Cases that wait at {} are past {}, so this gate stays shut.", pause.step.name, gates.spelled(gate)
                )
                way_out = worded("Put the step that writes it after that point, or add the gate once they have ended.")
                yield _Finding(step.file, step.lines.get("only_after"), cause, way_out)

    def _templates(self) -> Iterator[_Finding]:
        latest = {event.type: event for event in self.case.events}
        first = {event.type: event for event in reversed(self.case.events)}
        for step in outlook(self.new, self.case, self._coming).steps.values():
            templates = [template for template, _ in step.templates()]
            asked = {use[1] for t in templates for use in t.uses if use[0] in ("has", "count") and use[1:]}
            for template, (root, name, *path) in ((t, use) for t in templates for use in t.uses if use[1:]):
                if root not in ("case", "first"):
                    continue
                event = (latest if root == "case" else first).get(name)
                if event:
                    finding = self._misfit(template, event, path)
                else:
                    finding = None if root == "first" or name in asked else self._absent(template, name)
                # On a path that writes the type anew, `case` finds the new event.
                if finding and (root == "first" or step.name in outlook(self.new, self.case, self._coming, name).steps):
                    yield finding

    def _absent(self, template: Template, name: str) -> _Finding | None:
        if name in self.processes[self.case.events[0].definition].types:
            return None
        cause = worded('This needs "{}", which older cases do not have.', name)
        return _Finding(template.file, template.line, cause, worded("Ask has('{}') first.", name))

    def _misfit(self, template: Template, event: Event, path: Sequence[str]) -> _Finding | None:
        then = _field(self.processes[event.definition].type(event.type).schema, path)
        now, named = _field(self.new.type(event.type).schema, path), f'"{".".join(path)}" of "{event.type}"'
        if then is False and not _FALLBACK.search("".join(_CODE.findall(template.source))):
            cause = worded("This needs {}, which older events do not have.", named)
            return _Finding(template.file, template.line, cause, worded("Give a fallback: | default(...)"))
        if _sort(then) and _sort(now) and _sort(then) != _sort(now):
            cause = worded("This takes {} for {}, and older events have {} there.", named, _sort(now), _sort(then))
            way_out = worded("Give the field a new name, and the template a fallback: | default(...)")
            return _Finding(template.file, template.line, cause, way_out)
        return None
