"""All that a run's outcome rests on. Where that is equal, the stored outcome stands.

It is worked out from the files and the events, never from a prompt: a release may word its prompts anew.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from vorgang.bench.whatif.likeness import call_of, content_of, rekeyed, work_of
from vorgang.connections import calls
from vorgang.core import degraded, engine_events
from vorgang.core.case import Case
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Lookup, Process, Step
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, templates_in
from vorgang.grounding import pdf_text
from vorgang.steps import reviewer
from vorgang.steps.agent.briefing import sees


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
