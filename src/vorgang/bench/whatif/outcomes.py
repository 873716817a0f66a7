"""How each stored run of an agent, a reviewer or a lookup has ended, and what that rested on.

Both come from the files and the events. A trajectory's copy of an answer is shortened and redacted, and a release may
word its prompts anew.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from vorgang.bench.whatif.likeness import call_of, content_of, rekeyed, work_of
from vorgang.bench.whatif.stored_case import Record, cause_of
from vorgang.connections import calls
from vorgang.core import degraded, engine_events
from vorgang.core.case import Case
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Lookup, Process, Reviewer, Step
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, templates_in
from vorgang.grounding import file_text
from vorgang.steps import reviewer
from vorgang.steps.agent.sight import Sight

FAILURES = (engine_events.AGENT_FAILED, engine_events.STEP_FAILED, engine_events.LIMIT_REACHED)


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
        sight = Sight(step, self.process, self.case, self.trigger)
        seen = filter(sight.includes, self.case.events[: self.version])
        return [sight.cut(event) for event in seen if (event.type, event.run) != (engine_events.TOOL_READ, self.run)]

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
        """All that the outcome rests on. Where two questions have equal facts, the stored outcome stands."""
        step = self.step
        event_types = [
            self.process.type(name) for name in (*step.writes, *filter(None, [getattr(step, "otherwise", None)]))
        ]
        facts = [work_of(step), [(event_type.schema, event_type.description) for event_type in event_types]]
        if isinstance(step, Lookup):
            return [*facts, self.call, self._within_reach([step.accept, step.fills])]
        facts.append([(event.type, content_of(event), self._schemas(event)) for event in self.read])
        if pdfs := file_text.among(self.read, self.case, self.process):
            limits, model = step.limits(self.settings.limits), self.settings.models.get(step.lane)
            facts.append([pdf.entry for pdf in file_text.fitted(pdfs, limits, model, 0)])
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
        """Returns the values of the case that these templates could read."""
        source, scope = " ".join(template.source for template in templates_in(templates)), self.scope
        named = {
            name: [scope["case"].get(name), *(scope[function](name) for function in ("first", "count", "caused_by"))]
            + ([scope["all"](name)] if "all" in source else [])
            for name in self.process.types
            if name in source
        }
        event = {name: value for name, value in scope["event"].items() if value is not None}
        return rekeyed(
            [
                named,
                [scope[name] for name in ("time", "today") if name in source],
                "event" in source and event,
                "files" in source and scope["files"](),
            ]
        )


@dataclass(frozen=True)
class Outcome:
    """How one stored run has ended, and what it has cost."""

    question: Question
    event: Event
    cap: Event | None  # says which cap has ended the run
    tool_reads: list[Event]
    calls: list[ModelCall]


def _ends_a_run(step: Step, event: Event) -> bool:
    if isinstance(step, Reviewer):
        return event.type in step.writes
    return event.type in (*FAILURES, engine_events.PROPOSED) or (
        event.origin != "engine" and event.type != engine_events.TOOL_READ
    )


def outcomes_of(record: Record, settings: Settings) -> Iterator[Outcome]:
    """Yields the outcome of each stored run that asked a model or a connection."""
    case = record.case
    unbilled = list(record.calls)
    ended: dict[str, int] = {}  # by step, the version of its latest outcome
    for event in case.events:
        step = record.step_of(event)
        if not isinstance(step, Agent | Reviewer | Lookup) or not _ends_a_run(step, event):
            continue
        # A call whose answer went stale, or whose worker died, is part of what the next outcome has cost.
        calls = [call for call in unbilled if call.step == step.name and call.version < event.version]
        unbilled = [call for call in unbilled if call not in calls]
        own = [other for other in case.events[ended.get(step.name, 0) : event.version] if other.run == event.run]
        ended[step.name] = event.version
        cap = next((other for other in own if other.type == engine_events.LIMIT_REACHED), None)
        # Where neither a model nor a connection had a part, the engine works it out again.
        if not any(record.trajectory(event.run, what) for what in ("read_case", "read")):
            continue
        # Input that came while the model was answering has not been read.
        read = {version for entry in record.trajectory(event.run, "read_case") for version in entry["versions"]}
        version = max(
            {seen for seen in read if seen < event.version} - {other.version for other in own},
            default=event.version - 1,
        )
        process, trigger = record.processes[event.definition], cause_of(case, event)
        then = case.as_of(event.version)
        question = Question(step, process, settings, then, then.at(trigger.version), version, event.run)
        yield Outcome(question, event, cap, [other for other in own if other.type == engine_events.TOOL_READ], calls)
