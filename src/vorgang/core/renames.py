"""Shows a stored case in the words of one version of the files, where `formerly` says that a name has changed.

A stored event never changes. But a step that asks for "Claim checked" must find the event that was written as
"Checked", and so must a step of the older files find the newer event.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import FORMERLY
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process


@dataclass(frozen=True)
class Names:
    """The names that one version of the files has for what other versions call otherwise."""

    types: Mapping[str, str]
    fields: Mapping[str, Mapping[str, str]]  # by this version's name of the type

    def type(self, name: str) -> str:
        return self.types.get(name, name)

    def data(self, name: str, data: Data) -> Data:
        own = self.fields.get(self.type(name))
        return {own.get(key, key): value for key, value in data.items()} if own else data


def _to_own(families: Iterable[tuple[str, ...]], own: Container[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for family in families:
        if target := next((name for name in family if name in own), None):
            found |= {name: target for name in family if name not in own}
    return found


def names_in(process: Process, newest: Process) -> Names:
    if (key := (Names, newest.id)) not in process.prepared:
        declared = [*newest.declared.values(), *process.declared.values()]
        types, fields = _to_own(((one.name, *one.formerly) for one in declared), process.declared), dict[str, Data]()
        for one in declared:
            own = process.type(types.get(one.name, one.name))
            families = ((name, *f.get(FORMERLY, ())) for name, f in one.fields.items() if isinstance(f, dict))
            if renamed := _to_own(families, own.fields):
                fields[own.name] = fields.get(own.name, {}) | renamed
        process.prepared[key] = Names(types, fields)
    names: Names = process.prepared[key]
    return names


def spoken(case: Case, process: Process, newest: Process) -> Case:
    """Returns the case with the types and fields of its events named as `process` names them."""
    if not (process.has_renames or newest.has_renames):
        return case
    names = names_in(process, newest)

    def renamed(event: Event) -> Event:
        if "takeover" in event.notes:
            return replace(event, notes=event.notes | {"takeover": list(map(names.type, event.notes["takeover"]))})
        is_correction = event.type == engine_events.CORRECTED and event.data
        old = (event.data["type"], event.data["data"]) if is_correction else (event.type, event.data)
        if (new := (names.type(old[0]), names.data(*old))) == old:
            return event
        if is_correction:
            return replace(event, data=event.data | {"type": new[0], "data": new[1]}, definition=process.id)
        return replace(event, type=new[0], data=new[1], definition=process.id)

    return replace(case, events=tuple(map(renamed, case.events)))
