"""Compares two courses of a case as a department would: by events, effects and what is left open."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import zip_longest

from vorgang.bench.whatif import stubs
from vorgang.bench.whatif.likeness import call_of, content_of
from vorgang.bench.whatif.replay import Replay
from vorgang.connections.calls import summary
from vorgang.core import engine_events, redaction, renames
from vorgang.core.action_history import NOTHING_HAPPENED
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json, child
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import Settings
from vorgang.core.steps import Process

_BOOKKEEPING = (
    engine_events.EFFECT_STARTED,
    engine_events.EFFECT_ANSWERED,
    engine_events.EFFECT_CHECKED,
    engine_events.TOOL_READ,
    engine_events.MAIL_NOTED,
    engine_events.NOTED,
    engine_events.REVEALED,
)
VERDICTS = ("same", "same_end", "different")
_NO_ANSWER = (
    *(ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.REJECTED),
    *(ModelOutcome.ERROR, ModelOutcome.TIMEOUT),
)
_BILLS = ("before", "after", "spent")


def _compared(events: Iterable[Event]) -> list[Event]:
    return [e for e in events if e.type not in _BOOKKEEPING and e.notes.keys().isdisjoint(("mail_to", "beside"))]


def _gist(event: Event) -> tuple[str, Data]:
    return event.type, content_of(event)


def without(these: Iterable[Json], those: Iterable[Json]) -> list[Json]:
    left = list(these)
    for one in those:
        if one in left:
            left.remove(one)
    return left


def same(before: Sequence[Event], after: Sequence[Event]) -> bool:
    """Whether both have the same events, in any order: branches that run side by side may finish in either."""
    old, new = (list(map(_gist, _compared(events))) for events in (before, after))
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


def differences_between(before: Case, after: Case, shown: Callable[[Data], Data]) -> list[Data]:
    """Each event that is changed, new or gone, in the order of the case. `shown` redacts."""
    if same(before.events, after.events):
        return []

    def side(event: Event | None) -> Data | None:
        if event is None:
            return None
        return {"version": event.version, "type": event.type, "by": event.by, "data": shown(event.data)}

    old, new = _compared(before.events), _compared(after.events)
    found: list[Data] = []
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


def effects_of(case: Case) -> list[Data]:
    """The writing calls that have happened, or may have. The attempts at one are one."""

    def attempt(event: Event) -> tuple[object, ...]:
        return tuple(event.data[key] for key in ("action", "part", "undo", "attempt"))

    outcomes = {attempt(e): e.data["outcome"] for e in case.events if e.type == engine_events.EFFECT_ANSWERED}
    starts = (e for e in case.events if e.type == engine_events.EFFECT_STARTED)
    sent = {e.data["key"]: e.data for e in starts if outcomes.get(attempt(e)) not in NOTHING_HAPPENED}
    return [call_of(data["via"], data["request"]) for data in sent.values()]


def end(case: Case) -> Data:
    events = _compared(case.events)
    waiting = sorted(({"kind": item.kind, "step": item.step} for item in case.awaited_items), key=str)
    return {"event": events[-1].type if events else None, "closed": case.closed, "items": waiting}


def same_end(before: Case, after: Case, shared: Container[str]) -> bool:
    """Whether both end alike. A step put in or taken out changes the end only if something else follows from it."""

    def state(case: Case) -> list[object]:
        ending = end(case)
        latest = {event.type: content_of(event) for event in case.events if event.type in shared}
        items = [
            (item.kind, item.step or "", content_of(case.at(item.version)).get("calls")) for item in case.awaited_items
        ]
        own_end = ending["event"] not in shared and not str(ending["event"]).startswith(engine_events.PREFIX)
        own_end = own_end and not same(before.events, after.events)
        return [latest, ending["closed"], sorted(items, key=str), own_end and _gist(_compared(case.events)[-1])]

    return bool(after.events) and state(before) == state(after)


def _bill(calls: Iterable[ModelCall]) -> Data:
    costs = [call.cost for call in calls]
    return _priced(len(costs), costs.count(None), sum(filter(None, costs), Decimal(0)))


def _priced(calls: int, unpriced: int, cost: Decimal) -> Data:
    # Null, not zero, where no call has a price.
    return {"model_calls": calls, "unpriced_calls": unpriced, "cost": None if calls and calls == unpriced else cost}


def result(replay: Replay, process: Process, settings: Settings, baseline: Replay | None = None) -> Data:
    """Returns how a finished replay differs from the stored case or from a `baseline`, as plain and redacted data."""
    record, after = replay.record, replay.case
    before = renames.spoken((baseline or record).case, process, process)
    misfits = [one for one in replay.unfit if not baseline or one[0] not in (event for event, _ in baseline.unfit)]
    processes = [*record.processes.values(), process]
    shown = redaction.redactor_for(Case(before.id, before.events + after.events), processes, settings).apply

    def effects(these: list[Data], those: list[Data]) -> list[Data]:
        calls = (shown(call) for call in without(these, those))
        return [{"via": call.pop("via"), "summary": summary(call), "request": call} for call in calls]

    old, new = effects_of(before), effects_of(after)
    added, dropped = effects(new, old), effects(old, new)
    differences = differences_between(before, after, shown)
    earlier = [baseline.process] if baseline else record.processes.values()
    shared = {renames.names_in(process, process).type(name) for one in earlier for name in one.declared}
    shared &= set(process.declared)
    different = added or dropped or misfits or not same_end(before, after, shared)
    asked = [call for call in replay.calls if call.id not in replay.recall.reused]
    assumed = [f"{step}: {stubs.spelled(shown(request), what)}" for step, request, what in replay.world.assumed]
    unfit = []
    for event, why in misfits:
        decided = event.data if event.type == engine_events.DECIDED else {}
        decision = {key: decided.get(key) for key in ("step", "decision", "by")}
        unfit.append({"version": event.version, "type": event.type, **decision, "why": shown(why)})
    last_outcomes = {call.run: call.outcome for call in asked}
    unchanged_end = "same_end" if differences else "same"
    return {
        "case": before.id,
        "verdict": "different" if different else unchanged_end,
        "end_before": end(before),
        "end_after": end(after),
        "differences": differences,
        "effects_added": added,
        "effects_dropped": dropped,
        "unfit": unfit,
        "assumed": list(dict.fromkeys(assumed)),
        "unfinished": any(not work.has_deadline and not work.is_held for work in before.work),
        "asked": dict(Counter(call.step for call in asked)),
        "unanswered_calls": sum(outcome in _NO_ANSWER for outcome in last_outcomes.values()),
        "settings_unknown": replay.recall.settings_unknown,
        "before": _bill((baseline or record).calls),
        "after": _bill(replay.calls),
        "spent": _bill(asked),
    }


def gist(results: Iterable[Data]) -> list[tuple[tuple[str, ...], int]]:
    """Counts the cases in which each sort of change occurs, the most common first. Each is a word and its names."""
    counts = Counter[tuple[str, ...]]()
    for one in results:
        found: list[tuple[str, ...]] = []
        if one["verdict"] == "different" and one["end_before"]["event"] != one["end_after"]["event"]:
            found.append(("end", one["end_after"]["event"] or "–", one["end_before"]["event"] or "–"))
        for change in one["differences"]:
            found += [("field", change["after"]["type"], field["field"]) for field in change["fields"]]
            sides = (side for side in ("before", "after") if change[side] and not change["fields"])
            found += [(side, change[side]["type"]) for side in sides]
        counts.update({*found, *((key,) for key in ("effects_added", "effects_dropped", "unfit") if one[key])})
    return sorted(counts.items(), key=lambda entry: (entry[0][0] != "end", -entry[1], entry[0]))


@dataclass
class Sums:
    """Adds up the results of many cases. It keeps no case, so its size does not grow with their number."""

    counts: Counter[str] = field(default_factory=Counter)
    asked: Counter[str] = field(default_factory=Counter)
    costs: dict[str, Decimal] = field(default_factory=lambda: dict.fromkeys(_BILLS, Decimal(0)))

    def add(self, result: Data) -> None:
        self.counts.update(["cases", result["verdict"]])
        self.counts.update(key for key in ("assumed", "unfit", "unfinished", "settings_unknown") if result[key])
        self.counts.update({key: len(result[key]) for key in ("effects_added", "effects_dropped")})
        self.counts["unanswered_calls"] += result["unanswered_calls"]
        self.asked.update(result["asked"])
        for name in _BILLS:
            self.counts.update({f"{name} {key}": result[name][key] for key in ("model_calls", "unpriced_calls")})
            self.costs[name] += result[name]["cost"] or 0

    def as_json(self) -> Data:
        counts = self.counts
        bills = {}
        for name in _BILLS:
            bill = _priced(counts[f"{name} model_calls"], counts[f"{name} unpriced_calls"], self.costs[name])
            bills[name] = {**bill, "cost_per_case": bill["cost"] and round(bill["cost"] / counts["cases"], 9)}
        cases = ("cases", *VERDICTS, "assumed", "unfit", "unfinished", "settings_unknown")
        others = ("effects_added", "effects_dropped", "unanswered_calls")
        return {**{key: counts[key] for key in (*cases, *others)}, "asked": dict(self.asked), **bills}
