"""A stored case, with all that is known of how it ran.

How each stored run of an agent, a reviewer or a lookup has ended, and what that rested on.

Outcomes come from events. A trajectory's copy of an answer is shortened and redacted, and would be judged otherwise.

Brings a stored outside event or decision into the replay. One that no longer fits raises VorgangError.

All that a run's outcome rests on. Where that is equal, the stored outcome stands.

It is worked out from the files and the events, never from a prompt: a release may word its prompts anew.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from vorgang.bench.whatif.likeness import call_of, content_of, rekeyed, work_of
from vorgang.connections import calls, reply_tokens
from vorgang.core import degraded, engine_events
from vorgang.core.case import Case
from vorgang.core.change import RunRecord
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import ModelCall
from vorgang.core.notes import Notes
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Lookup, Process, Reviewer, Step
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, render, templates_in
from vorgang.engine.context import Context, Definitions
from vorgang.grounding import pdf_text
from vorgang.inbox import decide as inbox_decide
from vorgang.inbox.decision import Decision
from vorgang.intake import mail_matching, submit
from vorgang.ports import Store
from vorgang.steps import reviewer
from vorgang.steps.agent.briefing import sees
from vorgang.stores import read as store_read


def cause_of(case: Case, event: Event) -> Event:
    """An outside event stands for its own cause."""
    return next((earlier for earlier in case.events if earlier.id == event.cause), event)


def answers_to(case: Case, step: str, trigger: Event) -> list[Event]:
    """What the step's runs have written on this trigger."""
    return [event for event in case.events if event.run and (event.by, event.cause) == (step, trigger.id)]


@dataclass(frozen=True)
class Record:
    case: Case
    runs: list[RunRecord]
    calls: list[ModelCall]
    processes: Mapping[str, Process]  # each set of files under which something in it ran

    @cached_property
    def inputs(self) -> list[Event]:
        """What no file brings about: outside events, bounces and people's decisions."""
        others = (engine_events.DECIDED, engine_events.CANCELLED, engine_events.MAIL_BOUNCED)
        return [e for e in self.case.events if e.origin == "outside" or (e.type in others and "mail_to" not in e.notes)]

    def step_of(self, event: Event) -> Step | None:
        return self.processes[event.definition].steps.get(event.by) if event.run else None

    def trajectory(self, run: str | None, what: str) -> list[Data]:
        return [
            entry for record in self.runs if record.id == run for entry in record.trajectory if entry["what"] == what
        ]

    def of_type(self, name: str) -> Iterator[Event]:
        return (event for event in self.case.events if event.type == name)

    def counterpart(self, case: Case, event: Event) -> Event | None:
        """The stored event that has the place which this one has in the replayed case."""

        def alike(other: Event) -> bool:
            return (other.type, other.by) == (event.type, event.by)

        place, stored = sum(map(alike, case.events[: event.version - 1])), list(filter(alike, self.case.events))
        return stored[place] if place < len(stored) else None


def refuse_erased(case: Case) -> None:
    if case.id.startswith(engine_events.RECORD):
        raise VorgangError(f"{case.id} is a mail, and no case.")
    if case.erased:
        raise VorgangError(f"The case {case.id} has been erased, so it cannot run again.")


async def read(store: Store, definitions: Definitions, name: str) -> Record:
    # The case comes first: a worker may be at it, and each event that is read must find its run and its calls.
    [case] = await store.load([name])
    refuse_erased(case)
    runs, calls = await store.read(store_read.runs, name), await store.read(store_read.calls, name)
    used = {event.definition for event in case.events} | {run.definition for run in runs}
    return Record(case, runs, calls, {definition: await definitions.get(definition) for definition in used})


@dataclass(frozen=True)
class Question:
    """An agent, a reviewer or a lookup, about to work on a case."""

    step: Step
    process: Process
    settings: Settings
    case: Case
    trigger: Event
    version: int  # of the case, as the run has read it
    run: str | None

    @cached_property
    def scope(self) -> Scope:
        return scope_for(self.process, self.settings, self.step, self.case, self.trigger)

    @cached_property
    def read(self) -> list[Event]:
        """What the model is shown, apart from the results of its own tool calls."""
        step = self.step
        if not isinstance(step, Agent):
            return [*reviewer.sources(self.case, self.trigger), self.trigger]

        def shown(event: Event) -> Event:
            fields = (step.reads or {}).get(event.type) or event.data
            return replace(event, data={name: value for name, value in event.data.items() if name in fields})

        seen = (event for event in self.case.events[: self.version] if sees(step, event))
        return [shown(event) for event in seen if (event.type, event.run) != (engine_events.TOOL_READ, self.run)]

    @cached_property
    def call(self) -> Data | None:
        """A lookup's request, if one can be made."""
        assert isinstance(self.step, Lookup)
        try:
            via, connection = self.settings.connection(self.step.call.form, self.step.call.via)
            return call_of(via, calls.build(self.step.call, connection, self.scope, "", self.trigger.time))
        except (ExpressionError, VorgangError):
            return None

    @cached_property
    def facts(self) -> list[object]:
        step = self.step
        kinds = [self.process.type(name) for name in (*step.writes, *filter(None, [getattr(step, "otherwise", None)]))]
        facts = [work_of(step), [(kind.schema, kind.description) for kind in kinds]]
        if isinstance(step, Lookup):
            return [*facts, self.call, self._within_reach([step.accept, step.fills])]
        facts.append([(event.type, content_of(event), self._schemas(event)) for event in self.read])
        if pdfs := pdf_text.among(self.read, self.case, self.process):
            limits, model = step.limits(self.settings.limits), self.settings.models.get(step.lane)
            facts.append([pdf.entry for pdf in pdf_text.fitted(pdfs, limits, model, 0)])
        if not isinstance(step, Agent):
            return [*facts, self.trigger.notes.get("constants")]
        # An agent's `with` is left out: the model never sees it, and it is filled in afresh.
        templates = [
            list(step.accept.values()),
            [tool.pin for tool in step.tools],
            step.degraded and step.degraded.fills,
        ]
        return [*facts, degraded.down_for(step, self.case, self.trigger), self._within_reach(templates)]

    def _schemas(self, event: Event) -> Data:
        fields = self.process.type(event.type).fields
        return {name: fields.get(name) for name in event.data}

    def _within_reach(self, templates: list[object]) -> object:
        """All that these templates name."""
        source, scope = " ".join(template.source for template in templates_in(templates)), self.scope
        named = {
            name: [scope["case"].get(name), *(scope[function](name) for function in ("first", "count", "caused_by"))]
            for name in self.process.types
            if name in source
        }
        event = {name: value for name, value in scope["event"].items() if value is not None}
        return rekeyed([named, "event" in source and event, "files" in source and scope["files"]()])


FAILURES = (engine_events.AGENT_FAILED, engine_events.STEP_FAILED, engine_events.LIMIT_REACHED)


@dataclass(frozen=True)
class Outcome:
    question: Question
    event: Event
    cap: Event | None  # says which cap has ended the run
    tool_reads: list[Event]
    calls: list[ModelCall]


def _ends_a_run(step: Step, event: Event) -> bool:
    if isinstance(step, Reviewer):
        return event.type in step.writes
    return event.type in FAILURES or (event.origin != "engine" and event.type != engine_events.TOOL_READ)


def outcomes(record: Record, settings: Settings) -> Iterator[Outcome]:
    case, unclaimed, ended = record.case, list(record.calls), dict[str, int]()
    for event in case.events:
        step = record.step_of(event)
        if not isinstance(step, Agent | Reviewer | Lookup) or not _ends_a_run(step, event):
            continue
        # A call whose answer went stale, or whose worker died, is part of what the next outcome has cost.
        calls = [call for call in unclaimed if call.step == step.name and call.version < event.version]
        unclaimed = [call for call in unclaimed if call not in calls]
        own = [e for e in case.events[ended.get(step.name, 0) : event.version] if e.run == event.run]
        ended[step.name] = event.version
        cap = next((e for e in own if e.type == engine_events.LIMIT_REACHED), None)
        # Where neither a model nor a connection had a part, the engine works it out again.
        if not any(record.trajectory(event.run, what) for what in ("read_case", "read")):
            continue
        # Input that came while the model was answering has not been read.
        read = {version for entry in record.trajectory(event.run, "read_case") for version in entry["versions"]}
        version = max({v for v in read if v < event.version} - {e.version for e in own}, default=event.version - 1)
        process, trigger = record.processes[event.definition], cause_of(case, event)
        question = Question(step, process, settings, case, trigger, version, event.run)
        yield Outcome(question, event, cap, [e for e in own if e.type == engine_events.TOOL_READ], calls)


def _files(record: Record, event: Event) -> Iterator[Data]:
    kind = record.processes[event.definition].type(event.type)
    return (leaf.value for leaf in kind.leaves(event.data) if is_file(leaf.schema))


async def _content(real: Store, file: Data) -> bytes:
    if (content := await real.file(file["sha256"])) is None:
        raise VorgangError(f'The attachment "{file["name"]}" is not in the store.')
    return content


async def arrive(context: Context, real: Store, record: Record, event: Event) -> None:
    process = await context.definitions.newest()
    submit.outside_type(process, event.type)
    files = {file["sha256"]: await _content(real, file) for file in _files(record, event)}
    texts = Notes(texts=event.notes["texts"]) if "texts" in event.notes else Notes()
    entry = submit.Entry(type=event.type, data=event.data, case=event.case, time=event.time, files=files, texts=texts)
    await submit.store(context, process, [entry])


async def bounce(context: Context, record: Record, event: Event) -> None:
    """The same step's mail to the same people bounces again, whatever it says by now."""

    def alike(start: Event) -> bool:
        return (start.by, start.data["request"]["to"]) == (stored.by, stored.data["request"]["to"])

    [case], stored = await context.store.load([event.case]), cause_of(record.case, event)
    turn = sum(alike(start) for start in reply_tokens.sent(record.case) if start.version < stored.version)
    if not (starts := list(filter(alike, reply_tokens.sent(case)))[: turn + 1]):
        raise VorgangError("That mail would not have been sent.")
    process = await context.definitions.newest()
    builder = ChangeBuilder(case, process, context.settings, context.clock.now())
    mail_matching.record(builder, starts[-1], process, event.data, event.by, {})
    await context.commit(builder.change)


def _put_to_a_person(case: Case, item: Event) -> list[object]:
    """What a decision is about. An approval is about its calls, and all others also about the step's trigger."""
    if item.type == engine_events.APPROVAL_REQUESTED:
        return [item.type, content_of(item)["calls"]]
    if item.type == engine_events.MAIL_BOUNCED:
        return [item.type, content_of(item)]
    trigger = cause_of(case, item)
    why = item.notes.get("held") or {key: value for key, value in content_of(item).items() if key != "role"}
    return [item.type, why, trigger.type, content_of(trigger)]


async def decide(context: Context, real: Store, record: Record, event: Event, scratch: Path) -> None:
    [case] = await context.store.load([event.case])
    item, step = cause_of(record.case, event), event.data["step"]
    if not (waits := [wait for wait in case.items if wait.step == step]):
        raise VorgangError("There would be nothing to decide.")
    asked = _put_to_a_person(record.case, item)
    if not (fitting := [wait for wait in waits if _put_to_a_person(case, case.at(wait.version)) == asked]):
        raise VorgangError("The item would be about something else, so it is left open.")
    wait = min(fitting, key=lambda wait: record.counterpart(case, case.at(wait.version)) is not item)
    name, data, files = None, event.notes.get("fields"), list[Data]()
    if event.data["decision"] == "write":
        written = record.case.at(event.version + 1)
        name, data, files = written.type, _typed_in(context, record, written), list(_files(record, written))
    paths = []
    for file in files:  # a decision takes its files from disk
        path = scratch / file["sha256"] / Path(file["name"]).name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(await _content(real, file))
        paths.append((file, path))
    decision = Decision(
        word=event.data["decision"],
        by=event.data["by"],
        why=event.data["why"],
        type=name,
        data=_attached(data, paths),
        result=event.notes.get("result"),
    )
    await inbox_decide.decide(context, wait.id, decision)


def _typed_in(context: Context, record: Record, written: Event) -> Data:
    """The person's own fields. Those that the step's `with` gave are filled in afresh."""
    process, filled = record.processes[written.definition], {}
    if step := process.steps.get(written.notes["for"]):
        kind = process.types[written.type]
        scope = scope_for(process, context.settings, step, record.case, cause_of(record.case, written))
        with suppress(ExpressionError):
            filled = kind.fit(render(step.fills_for(kind), scope))
    return {name: value for name, value in written.data.items() if name not in filled or filled[name] != value}


def _attached(value: Json, paths: list[tuple[Data, Path]]) -> Json:
    if isinstance(value, dict):
        path = next((path for file, path in paths if file == value), None)
        return path or {name: _attached(entry, paths) for name, entry in value.items()}
    return [_attached(entry, paths) for entry in value] if isinstance(value, list) else value
