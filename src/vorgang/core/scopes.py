"""What a condition or template sees of a case, and whether a step runs at all."""

from collections.abc import Iterable, Iterator, Mapping

from vorgang.core import gates
from vorgang.core.cases import Case
from vorgang.core.events import Event
from vorgang.core.expressions import Scope
from vorgang.core.jsontext import Data, Json
from vorgang.core.schemas import is_file
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step

NAMES = ("event", "case", "first", "has", "count", "files", "case_id")


class _Seen(Mapping[str, Json]):
    """Events by type. Of several, the one that is given last counts."""

    missing = 'the case has no "{}" yet; ask has(...) first'

    def __init__(self, process: Process, events: Iterable[Event]) -> None:
        self._process, self._events = process, {event.type: event for event in events}

    def __getitem__(self, name: str) -> Json:
        return self._process.type(name).complete(self._events[name].data)

    def __contains__(self, name: object) -> bool:
        return name in self._events

    def __iter__(self) -> Iterator[str]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)


def scope_for(process: Process, settings: Settings, step: Step, case: Case, trigger: Event) -> Scope:
    hidden = gates.unreleased(step, process, case, trigger)
    earlier = [event for event in case.events[: trigger.version] if event.id not in hidden]
    # The nearest among the trigger's causes, else the latest up to the trigger.
    seen = _Seen(process, [*earlier, *(e for e in reversed(gates.causes(step, case, trigger)) if e.id not in hidden)])
    firsts = _Seen(process, reversed(earlier))
    # A field of another type that the step hears is null here, so that one template serves them all.
    others = {name: None for heard in step.hears for name in process.type(heard).fields}

    def files() -> list[Data]:
        leaves = (leaf for event in earlier for leaf in process.type(event.type).leaves(event.data))
        return list({leaf.value["sha256"]: leaf.value for leaf in leaves if is_file(leaf.schema)}.values())

    return {
        "event": others | process.type(trigger.type).complete(trigger.data),
        "case": seen,
        "first": firsts.get,
        "has": lambda name: name in seen,
        "count": lambda name: sum(event.type == name for event in earlier),
        "files": files,
        "case_id": case.id,
        "_settings": settings,
    }


def joined(step: Step, case: Case, trigger: Event) -> bool:
    """All that the step joins, and one thing that it listens to, has arrived since it last ran."""
    if not step.joins:
        return True
    earlier = case.events[: trigger.version - 1]
    answered = {event.cause for event in case.events if event.notes.get("for", event.run and event.by) == step.name}
    last = max((event.version for event in earlier if event.id in answered), default=0)
    arrived = {event.type for event in case.events[last : trigger.version]}
    return arrived.issuperset(step.joins) and not arrived.isdisjoint(step.listens)
