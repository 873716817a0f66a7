"""What a condition or template sees of a case, and whether a step runs at all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from vorgang.core import engine_events, gates
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step
from vorgang.core.strands import Strands
from vorgang.core.template_filters import SETTINGS, TEXTS
from vorgang.core.templates import Scope

NAMES = ("event", "case", "first", "all", "caused_by", "has", "count", "files", "case_id", "time", "today")
_ALL = (*NAMES, SETTINGS, TEXTS)


class _Seen(Mapping[str, Json]):
    """Events by type. Of several, the one that is given last counts."""

    missing = 'the case has no "{}" yet, or it was not released or is about another of several; see has() and all()'

    def __init__(self, process: Process, events: Iterable[Event], hidden: set[str]) -> None:
        # A hidden event leaves a gap. An older one in its place would be the wrong text for the wrong question.
        chosen = {event.type: event for event in events}
        self._process = process
        self._events = {name: e for name, e in chosen.items() if e.id not in hidden}

    def __getitem__(self, name: str) -> Json:
        return self._process.type(name).complete(self._events[name].data)

    def __contains__(self, name: object) -> bool:
        return name in self._events

    def __iter__(self) -> Iterator[str]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)


def _on_the_same_way(case: Case, version: int, causes: list[Event]) -> Sequence[Event]:
    """Returns the events up to this version.

    What a correction has superseded is left out, unless the trigger stems from it.
    """
    earlier = case.events[:version]
    if not (superseded := case.superseded):
        return earlier
    handed_on = {one.cause for one in case.corrections_handed_on}
    acted = {one.cause for one in case.events if one.type == engine_events.EFFECT_STARTED and one.id in superseded}
    if any(one.id in superseded or ("effect" in one.notes and one.cause in handed_on & acted) for one in causes):
        return earlier
    return [event for event in earlier if event.id not in superseded]


class _Scope(Mapping[str, Json]):
    """Each name is worked out when a template first asks for it. Most use only `event`."""

    def __init__(
        self, process: Process, settings: Settings, step: Step, case: Case, trigger: Event, now: datetime | None
    ) -> None:
        self._process, self._step, self._case, self._now = process, step, case.current, now
        self._trigger = trigger if self._case is case else self._case.at(trigger.version)
        self._known: Data = {"case_id": case.id, SETTINGS: settings}

    def __getitem__(self, name: str) -> Json:
        if name == TEXTS:
            return {key: note for e in reversed(self._case.events) for key, note in e.notes.get("texts", {}).items()}
        if name not in self._known and name in NAMES:
            if name == "event":
                self._known[name] = self._event()
            else:
                self._known |= self._times() if name in ("time", "today") else self._history()
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in _ALL

    def __iter__(self) -> Iterator[str]:
        return iter(_ALL)

    def __len__(self) -> int:
        return len(_ALL)

    def _event(self) -> Json:
        process = self._process
        own = self._process.type(self._trigger.type).complete(self._trigger.data)
        if len(self._step.hears) == 1 and self._step.hears[0] == self._trigger.type:
            return own
        # A field of another type that the step hears is null here, so that one template serves them all.
        return {name: None for heard in self._step.hears for name in process.type(heard).fields} | own

    def _times(self) -> Data:
        settings = self._known[SETTINGS]
        return {
            "time": self._trigger.time.astimezone(settings.timezone).isoformat(timespec="seconds"),
            "today": settings.day_of(self._now or self._case.events[-1].recorded).isoformat(),
        }

    def _history(self) -> Data:
        process, step, case, trigger = self._process, self._step, self._case, self._trigger
        causes = gates.causes(step, process, case, trigger)
        last = causes[0].version  # the trigger's, unless a join has held that
        hidden = gates.unreleased(step, process, case, trigger, last)
        earlier = _on_the_same_way(case, last, causes)
        anywhere = _Seen(process, [*earlier, *reversed(causes)], hidden)
        # The nearest among the trigger's causes, else the latest up to the trigger that is not another strand's.
        seen = anywhere
        if process.several:
            strands = Strands(process, case)
            named = {use[1] for t, _ in step.templates() for use in t.uses if use[0] == "case" and use[1:]}
            own = (e for e in earlier if e.type not in named or not strands.apart(e, trigger))
            seen = _Seen(process, [*own, *reversed(causes)], hidden)

        def every(name: str) -> list[Json]:
            drafts = gates.unreleased(step, process, case, trigger, case.version)
            found = (e for e in _on_the_same_way(case, case.version, causes) if e.type == name and e.id not in drafts)
            return [process.type(name).complete(event.data) for event in found]

        def files(field: str | None = None) -> list[Data]:
            parts = ((e.type, e.data if field is None else {field: e.data.get(field)}) for e in earlier)
            leaves = (leaf for name, data in parts for leaf in process.type(name).leaves(data))
            return list({leaf.value["sha256"]: leaf.value for leaf in leaves if is_file(leaf.schema)}.values())

        return {
            "case": seen,
            "first": _Seen(process, reversed(earlier), hidden).get,
            "all": every,
            "caused_by": lambda name: any(event.type == name for event in causes),
            "has": lambda name: name in anywhere,
            "count": lambda name: sum(event.type == name for event in earlier),
            "files": files,
        }


def scope_for(
    process: Process, settings: Settings, step: Step, case: Case, trigger: Event, now: datetime | None = None
) -> Scope:
    """Returns the names that the step's conditions and templates may use for this trigger, with all corrections.

    With no `now`, today is the day of the case's latest event.
    """
    return _Scope(process, settings, step, case, trigger, now)


def joined(step: Step, process: Process, case: Case, trigger: Event) -> bool:
    """Whether all that the step joins, and one thing that it listens to, has arrived since it last ran.

    With `each`, the trigger must be one that it listens to, and the rest may have come at any time.
    """
    if not step.joins:
        return True
    if step.each:
        return trigger.type in step.listens and not gates.not_joined(step, process, case, trigger)
    superseded, strands = case.superseded, Strands(process, case)
    events = [e for e in case.current.events if e.id not in superseded and not strands.apart(e, trigger)]
    answered = {event.cause for event in events if event.notes.get("for", event.run and event.by) in step.names}
    last = max((e.version for e in events if e.id in answered and e.version < trigger.version), default=0)
    arrived = {event.type for event in events if last < event.version <= trigger.version}
    return arrived.issuperset(step.joins) and not arrived.isdisjoint(step.listens)
