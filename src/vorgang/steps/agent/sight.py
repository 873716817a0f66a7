"""Which of a case's events an agent is shown, and which of their fields."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Agent, Process, Rule
from vorgang.core.strands import Strands


class Sight:
    """What one agent sees of a case when it works on this trigger."""

    def __init__(self, agent: Agent, process: Process, case: Case, trigger: Event) -> None:
        self._agent, self._process, self._case, self._trigger = agent, process, case, trigger
        self._strands = Strands(process, case)

    @cached_property
    def _causes(self) -> list[Event]:
        return self._case.current.ancestors([self._trigger])

    def includes(self, event: Event) -> bool:
        agent = self._agent
        if agent.reads and event.type not in agent.reads:
            return False
        is_engines = event.type.startswith(engine_events.PREFIX)
        if not agent.reads and is_engines and event.type not in (*agent.hears, engine_events.TOOL_READ):
            return False
        if not agent.each:
            return True
        if event.type in agent.listens:
            return event.id == self._trigger.id
        if not self._strands.apart(event, self._trigger):
            return True
        # It may ask what has become of the others, and is never shown one of them in its own's place.
        return bool(agent.reads) and all(cause.type != event.type for cause in self._causes)

    @cached_property
    def fields(self) -> dict[str, tuple[str, ...]]:
        """The only fields that it sees, for each type of which it does not see all."""
        only = {name: fields for name, fields in (self._agent.reads or {}).items() if fields}
        for name, split in self._split_lists() if self._agent.each else ():
            if not (self._agent.reads or {}).get(name):
                only[name] = tuple(one for one in only.get(name, self._process.type(name).fields) if one != split)
        return only

    def _split_lists(self) -> Iterable[tuple[str, str]]:
        """Yields the type and field of each list that `for_each` has taken its trigger from. It has the others too."""
        for rule in (self._process.steps.get(event.by) for event in self._causes if "entry" in event.notes):
            for root, *path in rule.for_each.reads if isinstance(rule, Rule) and rule.for_each else ():
                assert rule
                if root == "event" and path:
                    yield from ((name, path[0]) for name in rule.hears)
                elif root in ("case", "first") and path[1:]:
                    yield path[0], path[1]
                elif root == "files" and path:
                    yield from (
                        (name, path[0]) for name, one in self._process.declared.items() if path[0] in one.fields
                    )

    def cut(self, event: Event) -> Event:
        """Returns the event with only the fields that it sees."""
        if (fields := self.fields.get(event.type)) is None:
            return event
        return replace(event, data={key: value for key, value in event.data.items() if key in fields})
