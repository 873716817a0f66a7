"""One case as a reader is shown it: each event with why it happened."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Literal

from vorgang.core import engine_events, gates
from vorgang.core.case import Case, Work
from vorgang.core.errors import storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.masking import Mask
from vorgang.core.settings import Settings
from vorgang.core.stalls import Stall, stall_of
from vorgang.core.steps import Process, Step, Timer
from vorgang.core.templates import templates_in
from vorgang.engine.context import Context
from vorgang.grounding import file_text
from vorgang.grounding.file_text import Document
from vorgang.grounding.provenance import Provenance, Tracker
from vorgang.ports import Store
from vorgang.reports.case_state import State, states_of, timer_of
from vorgang.reports.masks import processes, processes_of
from vorgang.reports.overview import schema_of
from vorgang.stores.read import calls, runs

PAGE = 100  # events
PAGE_TEXT = 300_000  # characters, past which a page ends early
MAX_PROVENANCES = 200  # in one event
# A stored event has these two only inside its detail, so they are found by their wording, which must not change.
_REFUSED = " The last answer was refused:"
_QUERY = re.compile(r"((?:GET|HEAD|POST|PUT|PATCH|DELETE) [^\s?]*)\?\S*")


@dataclass(frozen=True)
class Spending:
    """The sums of some model calls."""

    calls: Sequence[ModelCall]

    @property
    def cost(self) -> Decimal | None:
        priced = [call.cost for call in self.calls if call.cost is not None]
        return sum(priced, Decimal(0)) if priced else None

    @property
    def unpriced(self) -> int:
        return sum(call.cost is None for call in self.calls)

    @property
    def estimated(self) -> bool:
        return any(call.estimated and call.cost for call in self.calls)

    @property
    def models(self) -> list[str]:
        """Each model's name in vorgang.yaml, and in brackets the one that has answered under it."""
        behind: dict[str, dict[str, None]] = {call.model: {} for call in self.calls}
        for call in self.calls:
            behind[call.model] |= {call.answered_by: None} if call.answered_by else {}
        return [f"{name} ({', '.join(models)})" if models else name for name, models in behind.items()]

    @property
    def repairs(self) -> int:
        return max((call.repair for call in self.calls), default=0)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One event, with all that is shown beside it."""

    event: Event  # less what it quotes of a refused answer
    withheld: bool
    schema: Data
    causes: list[Event]
    step: Step | None
    step_now: Literal["same", "changed", "gone"]  # its step in the newest files
    spending: Spending
    provenances: list[Provenance]
    pdfs: list[Document]
    quoted: list[str]  # the fields that hold a mail's history


def _without_answers(event: Event, cause: Event | None) -> Event:
    """Returns the event without what it quotes of a refused answer. Those are shown only in the trajectory."""
    if event.notes.get("held") == "unlesbar":
        data = {key: value for key, value in event.data.items() if key != "befunde"}
        return replace(event, data=data, notes=event.notes | {"findings": []})
    # A step's own event for a failure is given the same detail.
    failure = event if event.type.startswith(engine_events.PREFIX) else cause
    if event.origin != "engine" or failure is None or not isinstance(detail := event.data.get("detail"), str):
        return event
    if failure.type == engine_events.AGENT_FAILED and failure.data["reason"] not in ("unavailable", "limit"):
        return replace(event, data=event.data | {"detail": None})
    if failure.type == engine_events.LIMIT_REACHED and _REFUSED in detail:
        return replace(event, data=event.data | {"detail": detail.partition(_REFUSED)[0]})
    return event


def _without_queries(event: Event) -> Event:
    """Returns the event without the queries of the calls in its detail. A step's file may have put a key there."""
    if event.origin != "engine" or not isinstance(detail := event.data.get("detail"), str):
        return event
    return replace(event, data=event.data | {"detail": _QUERY.sub(r"\1", detail)})


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """A case with its model calls, and the files under which its events were written."""

    case: Case
    calls: list[ModelCall]
    processes: Mapping[str, Process]
    timed_by: Mapping[str, str]  # for a timer's run, the files that set it: its event is written under the newest
    newest: Process
    settings: Settings

    @cached_property
    def mask(self) -> Mask:
        """Its `case` is what the entries show."""
        return Mask(self.case, self.processes, self.newest)

    @cached_property
    def by_id(self) -> dict[str, Event]:
        return {event.id: event for event in self.mask.case.events}

    @cached_property
    def tracker(self) -> Tracker:
        return Tracker(self.mask.case, self.processes, self.settings)

    @cached_property
    def _spent(self) -> dict[int, list[ModelCall]]:
        """The model calls, by the version of their run's outcome, which is its first event after the tools."""
        outcomes = {e.run: e.version for e in reversed(self.case.events) if e.type != engine_events.TOOL_READ}
        found: dict[int, list[ModelCall]] = {}
        for call in self.calls:
            found.setdefault(outcomes.get(call.run, 0), []).append(call)
        return found

    @property
    def spending(self) -> Spending:
        return Spending(self.calls)

    @property
    def states(self) -> list[State]:
        return states_of(self.case, self.processes, stalled=self.stall is not None)

    @cached_property
    def stall(self) -> Stall | None:
        return stall_of(self.case, self.processes, self.newest)

    @property
    def pending(self) -> list[tuple[Work, Timer | None]]:
        """The case's work by when it is due, each with its timer. Deadlines are left out: items show their own."""
        rows = ((work, timer_of(work, self.processes)) for work in self.case.work)
        return sorted(((w, timer) for w, timer in rows if timer or not w.awaits_deadline), key=lambda p: p[0].due)

    def awaited_by(self, work: Work) -> list[str]:
        """Returns the types for which a join holds this trigger."""
        process = self.processes[work.definition]
        return gates.not_joined(process.steps[work.step], process, self.case, self.case.current.at(work.version))

    def author(self, event: Event) -> tuple[Process, Step | None]:
        """Returns the files of that time, and the step that wrote the event or for which a person did."""
        process = self.processes[self.timed_by.get(event.run or "", event.definition)]
        own = event.by if event.run or event.origin == "engine" else event.notes.get("mail", {}).get("step")
        decided = event.data.get("step") if event.type == engine_events.DECIDED else None
        return process, process.steps.get(own or event.notes.get("for") or decided or "")

    def window(self, version: int) -> range:
        """Returns the versions on the page that has this one."""
        start = (version - 1) // PAGE * PAGE + 1
        room, end = PAGE_TEXT, min(start + PAGE, self.case.version + 1)
        for event in self.case.events[start - 1 : end - 1]:
            if room <= 0:
                if event.version > version:
                    return range(start, event.version)
                start, room = event.version, PAGE_TEXT
            room -= len(str(event.data)) + len(str(event.notes))
        return range(start, end)

    def entries(self, versions: Iterable[int]) -> list[Entry]:
        return [self._entry(self.mask.case.at(version)) for version in versions]

    def _step_now(self, process: Process, step: Step | None) -> Literal["same", "changed", "gone"]:
        if step is None or (now := self.newest.steps.get(step.name)) is None:
            return "gone"
        return "same" if process.files[step.file] == self.newest.files[now.file] else "changed"

    def _entry(self, event: Event) -> Entry:
        process, step = self.author(event)
        own = self.processes[event.definition]
        shown = _without_answers(event, self.by_id.get(event.cause or ""))
        fills = step.fills.items() if step and "mail" in event.notes else ()
        uses = {name: {use[:2] for t in templates_in(fill) for use in t.uses if use[1:]} for name, fill in fills}
        ids = dict.fromkeys([event.cause, *event.notes.get("joined", ())])
        return Entry(
            event=_without_queries(shown),
            withheld=shown is not event,
            schema=schema_of(event, self.processes, self.newest),
            causes=[self.by_id[id] for id in ids if id in self.by_id],
            step=step,
            step_now=self._step_now(process, step),
            spending=Spending(self._spent.get(event.version, [])),
            provenances=list(islice(self.tracker.of(event), MAX_PROVENANCES)),
            pdfs=file_text.among([event], self.mask.case, own) if any(file_text.files_in(event, own)) else [],
            quoted=[name for name, used in uses.items() if used == {("mail", "quoted")}],
        )


async def read(context: Context, reader: Store, name: str) -> Timeline | None:
    """Loads a case's timeline, or returns None if there is no such case."""
    [case] = await reader.load([storable(name)])
    if not case.events:
        return None
    known = await processes_of(context, [case])
    written = (event for event in case.events if event.run and event.origin == "code")
    timers = {e.run for e in written if isinstance(known[e.definition].steps.get(e.by), Timer | None)}
    records = await reader.read(runs, case.id) if timers else []
    timed_by = {run.id: run.definition for run in records if run.id in timers}
    return Timeline(
        case=case,
        calls=await reader.read(calls, case.id),
        processes=known | await processes(context, timed_by.values()),
        timed_by=timed_by,
        newest=await context.definitions.newest(),
        settings=context.settings,
    )
