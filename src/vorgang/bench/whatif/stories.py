"""Compares two courses of a case as a department would: by events, effects and what is left open."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from vorgang.bench.whatif.likeness import call_of, content_of
from vorgang.core import engine_events
from vorgang.core.action_history import NOTHING_HAPPENED
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json, child

_BOOKKEEPING = (
    engine_events.EFFECT_STARTED,
    engine_events.EFFECT_ANSWERED,
    engine_events.EFFECT_CHECKED,
    engine_events.TOOL_READ,
    engine_events.MAIL_NOTED,
)


def _told(events: Iterable[Event]) -> list[Event]:
    return [event for event in events if event.type not in _BOOKKEEPING and "mail_to" not in event.notes]


def _gist(event: Event) -> tuple[str, Data]:
    return event.type, content_of(event)


def without(these: Iterable[Json], those: Iterable[Json]) -> list[Json]:
    left = list(these)
    for one in those:
        if one in left:
            left.remove(one)
    return left


def same(before: Sequence[Event], after: Sequence[Event]) -> bool:
    """Branches that run side by side may finish in another order."""
    old, new = (list(map(_gist, _told(events))) for events in (before, after))
    return len(old) == len(new) and not without(old, new)


def _fields(before: Json, after: Json, path: str = "") -> Iterator[Data]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from _fields(before.get(key), after.get(key), child(path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _fields(pair[0], pair[1], child(path, index))
    elif before != after:
        yield {"field": path, "before": before, "after": after}


def differences(before: Case, after: Case, shown: Callable[[Data], Data]) -> list[Data]:
    """Each event that is changed, new or gone, in the order of the case. `shown` redacts."""
    if same(before.events, after.events):
        return []

    def side(event: Event | None) -> Data | None:
        if event is None:
            return None
        return {"version": event.version, "type": event.type, "by": event.by, "data": shown(event.data)}

    old, new, found = _told(before.events), _told(after.events), list[Data]()
    matcher = SequenceMatcher(None, [event.type for event in old], [event.type for event in new], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for one, other in zip_longest(old[start:end], new[new_start:new_end]):
            if not (one and other and one.type == other.type):
                found.append({"before": side(one), "after": side(other), "fields": []})
            elif fields := list(_fields(content_of(one), content_of(other))):
                found.append({"before": side(one), "after": side(other), "fields": [_hidden(f, shown) for f in fields]})
    return found


def _hidden(change: Data, shown: Callable[[Data], Data]) -> Data:
    def hide(value: Json) -> Json:
        # Under each name on its path, since a field can be sensitive by its name alone.
        for name in re.findall(r"[^.\[\]]+", change["field"]):
            value = shown({name: value})[name]
        return value

    return {**change, "before": hide(change["before"]), "after": hide(change["after"])}


def effects(case: Case) -> list[Data]:
    """The writing calls that have happened, or may have. The attempts at one are one."""

    def attempt(event: Event) -> tuple[object, ...]:
        return tuple(event.data[key] for key in ("action", "part", "undo", "attempt"))

    outcomes = {attempt(e): e.data["outcome"] for e in case.events if e.type == engine_events.EFFECT_ANSWERED}
    starts = (e for e in case.events if e.type == engine_events.EFFECT_STARTED)
    sent = {e.data["key"]: e.data for e in starts if outcomes.get(attempt(e)) not in NOTHING_HAPPENED}
    return [call_of(data["via"], data["request"]) for data in sent.values()]


def end(case: Case) -> Data:
    told = _told(case.events)
    waiting = sorted(({"kind": wait.kind, "step": wait.step} for wait in case.waits), key=str)
    return {"event": told[-1].type if told else None, "closed": case.closed, "items": waiting}


def same_end(before: Case, after: Case, shared: Container[str]) -> bool:
    """A step that is put in or taken out along the way changes the end only if something else follows from it."""

    def state(case: Case) -> list[object]:
        ending, latest = end(case), {event.type: content_of(event) for event in case.events if event.type in shared}
        items = [(wait.kind, wait.step or "", content_of(case.at(wait.version)).get("calls")) for wait in case.waits]
        own_end = ending["event"] not in shared and not str(ending["event"]).startswith(engine_events.PREFIX)
        own_end = own_end and not same(before.events, after.events)
        return [latest, ending["closed"], sorted(items, key=str), own_end and _gist(_told(case.events)[-1])]

    return bool(after.events) and state(before) == state(after)
