"""All that one run of an agent is given: the events that it reads, its prompt, its schema and its judge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypeVar

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.event_types import EventType, is_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.notes import Notes
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Mode, Process
from vorgang.core.templates import Scope, render
from vorgang.grounding import evidence, file_text, narrowing
from vorgang.steps.agent import prompt
from vorgang.steps.agent.answer import Judge
from vorgang.steps.agent.sight import Sight

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Question:
    """What an agent is asked, as far as it is the same for every case."""

    writable: dict[str, EventType]
    asked: list[EventType]  # the same, in the model's words and without the engine's fields
    opening: list[prompt.Message]
    schema: Data  # not narrowed
    dates: list[Data]  # the fields that take one
    passes_files: bool


def question_for(agent: Agent, writes: tuple[str, ...], process: Process, language: str) -> Question:
    if (key := (Question, agent.name, writes, language)) not in process.prepared:
        writable = {name: process.types[name] for name in writes}
        asked = [
            prompt.with_wording(event_type.without(agent.fills_for(event_type))) for event_type in writable.values()
        ]
        process.prepared[key] = Question(
            writable=writable,
            asked=asked,
            opening=prompt.opening(agent, process, asked, language),
            schema=narrowing.answer_schema(asked, None, date.min),
            dates=prompt.date_fields(asked),
            passes_files=any(event_type.has_files for event_type in asked),
        )
    question: Question = process.prepared[key]
    return question


@dataclass(frozen=True)
class Briefing:
    """The question, joined with one case as it stood at `version`."""

    agent: Agent
    mode: Mode | None
    process: Process
    settings: Settings
    case: Case
    sight: Sight
    scope: Scope
    now: datetime
    version: int  # later events are not read: the rules have not seen them yet
    run: str
    processes: Mapping[str, Process]  # those under which the case's events were written
    model: str  # which is asked
    known: dict[object, Any]  # what earlier runs of this case have made of its events

    @cached_property
    def read(self) -> list[Event]:
        # An answer that rests on a wrong value would only lead the model back to it.
        superseded = self.case.superseded
        events = (e for e in self.case.current.events if e.origin != "model" or e.id not in superseded)
        return [
            self.sight.cut(event)
            for event in events
            if (event.version <= self.version and self.sight.includes(event))
            or (event.type, event.run) == (engine_events.TOOL_READ, self.run)
        ]

    def _once(self, make: Callable[[Event], T], event: Event) -> T:
        """Returns what `make` makes of the event. That is the same for every agent which is shown the same of it."""
        how = (self.process.id, self._question.passes_files, self.settings.language, self.settings.timezone)
        key = (make.__name__, event.id, event.notes.get("corrected"), *event.data, how)
        if key not in self.known:
            self.known[key] = make(event)
        made: T = self.known[key]
        return made

    def _as_shown(self, event: Event) -> tuple[tuple[str, Json], str]:
        [shown] = prompt.readable([event], self.process, self._question.passes_files)
        return shown, prompt.lines([shown])

    def _stated_in(self, event: Event) -> evidence.Evidence:
        return evidence.stated_in(event, self.case, self.processes[event.definition], self.settings)

    def _days_in(self, event: Event) -> list[tuple[str, str]]:
        (_, shown), _ = self._once(self._as_shown, event)
        return prompt.days_in(shown, self.settings.day_of(event.time), self.settings.language)

    @cached_property
    def _lines(self) -> list[str]:
        return [self._once(self._as_shown, event)[1] for event in self.read]

    @cached_property
    def _documents(self) -> list[file_text.Document]:
        if not (found := file_text.among(self.read, self.case, self.process)):
            return []
        limits, model = self.agent.limits(self.settings.limits), self.settings.models.get(self.model)
        # Tool results are left out, or the judge would lose a part of the text that the first prompt has shown.
        own = (line for event, line in zip(self.read, self._lines, strict=True) if event.run != self.run)
        taken = "".join([*own, *(message["content"] for message in self._question.opening)])
        return file_text.fitted(found, limits, model, len(taken.encode()))

    @cached_property
    def _case_text(self) -> str:
        lacking = sum(len(event.notes["mail"].get("attachments", ())) for event in self.read if "mail" in event.notes)
        told = [("Mail", {"incomplete": f"Attachments that are not shown here: {lacking}."})] if lacking else []
        return "".join(self._lines) + prompt.lines([*(file.entry for file in self._documents), *told])

    @property
    def size(self) -> int:
        """Bytes that the prompt has at least. Known before the search for values, which takes seconds a megabyte."""
        return len(self._case_text.encode())

    def notes(self) -> Notes:
        """Returns what the answer rests on, so that a reviewer can be shown the same."""
        notes = Notes(read=[event.version for event in self.read])
        if shown := {name: list(fields) for name, fields in self.sight.fields.items()}:
            notes["shown"] = shown
        if self.agent.constants:
            notes["constants"] = list(self.agent.constants)
        return notes | file_text.notes(self._documents)

    @cached_property
    def _question(self) -> Question:
        return question_for(self.agent, (self.mode or self.agent).writes, self.process, self.settings.language)

    @cached_property
    def judge(self) -> Judge:
        agent, today, writable = self.agent, self.settings.day_of(self.now), self._question.writable
        filled = {
            name: event_type.fit(render(agent.fills_for(event_type), self.scope))
            for name, event_type in writable.items()
        }
        for name, event_type in writable.items():
            # No answer could mend the engine's own fields, so none is paid for.
            if filled[name] and (errors := event_type.only(filled[name]).errors(filled[name])):
                raise VorgangError(*(f'"{name}": {error}' for error in errors))
        leaves = (leaf for event in self.read for leaf in self.process.type(event.type).leaves(event.data))
        stated = (self._once(self._stated_in, event) for event in self.read)
        return Judge(
            writable=writable,
            filled=filled,
            case_text=self._case_text,
            evidence=evidence.gather(stated, agent.constants, self.settings, today, self._documents),
            files=[leaf.value for leaf in leaves if is_file(leaf.schema)] if self._question.passes_files else [],
            accept=agent.accept,
            scope=self.scope,
            settings=self.settings,
            today=today,
        )

    def messages(self) -> list[prompt.Message]:
        question, today = self._question, self.judge.today
        # Only evidence is spelled out: a model's "3 March" must not gain a year here.
        dated = (event for event in self.read if event.origin not in ("engine", "model"))
        dates = prompt.glosses(
            (day for event in dated for day in self._once(self._days_in, event)), question.dates, today
        )
        for pdf in (
            self._documents if question.dates else ()
        ):  # one that is full of dates must not cost the others theirs
            written = prompt.days_in(pdf.text, self.settings.day_of(pdf.arrival.time), self.settings.language)
            more = prompt.glosses(written, question.dates, today)
            dates |= {
                text: days for text, days in more.items() if text not in dates and len(dates) < prompt.MAX_GLOSSES
            }
        case = prompt.question(self._case_text, dates)
        if self.mode:
            case += f"\nSome data could not be read ({self.mode.name}). Do not guess it."
        return [*map(dict, question.opening), {"role": "user", "content": case}]

    def schema(self, *, narrow: bool) -> Data:
        if not narrow:
            return self._question.schema
        return narrowing.answer_schema(self._question.asked, self.judge.evidence, self.judge.today)
