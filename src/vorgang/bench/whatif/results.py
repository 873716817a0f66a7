"""What a replay has shown, as plain data, and the sums over many."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from vorgang.bench.whatif import stories, world
from vorgang.bench.whatif.replaying import Replay
from vorgang.connections.calls import summary
from vorgang.core import engine_events, trajectory
from vorgang.core.case import Case
from vorgang.core.exact_json import Data, Json
from vorgang.core.ledger import ModelCall
from vorgang.core.settings import Settings
from vorgang.core.steps import Process

VERDICTS = ("same", "same_end", "different")
_NO_ANSWER = ("throttled", "unreachable", "rejected", "error", "timeout")
_BILLS = ("before", "after", "spent")


def _bill(calls: Iterable[ModelCall]) -> Data:
    costs = [call.cost for call in calls]
    return _priced(len(costs), costs.count(None), sum(filter(None, costs), Decimal(0)))


def _priced(calls: int, unpriced: int, cost: Decimal) -> Data:
    # Null, not zero, where no call has a price.
    return {"model_calls": calls, "unpriced_calls": unpriced, "cost": None if calls and calls == unpriced else cost}


def result(replay: Replay, process: Process, settings: Settings) -> Data:
    record, before, after = replay.record, replay.record.case, replay.case
    processes = [*record.processes.values(), process]
    redactor = trajectory.redactor_for(Case(before.id, before.events + after.events), processes, settings)

    def shown(value: Json) -> Json:
        return redactor.apply(value)

    def effects(these: list[Data], those: list[Data]) -> list[Data]:
        calls = (shown(call) for call in stories.without(these, those))
        return [{"via": call.pop("via"), "summary": summary(call), "request": call} for call in calls]

    old, new = stories.effects(before), stories.effects(after)
    added, dropped, differences = effects(new, old), effects(old, new), stories.differences(before, after, shown)
    shared = {name for earlier in record.processes.values() for name in earlier.declared} & set(process.declared)
    different = added or dropped or replay.unfit or not stories.same_end(before, after, shared)
    asked = [call for call in replay.calls if call.id not in replay.recall.reused]
    assumed = [f"{step}: {world.spelled(shown(request), what)}" for step, request, what in replay.world.assumed]
    unfit = [
        {
            "version": event.version,
            "type": event.type,
            **{
                key: event.data[key] if event.type == engine_events.DECIDED else None
                for key in ("step", "decision", "by")
            },
            "why": shown(why),
        }
        for event, why in replay.unfit
    ]
    return {
        "case": before.id,
        "verdict": "different" if different else "same_end" if differences else "same",
        "end_before": stories.end(before),
        "end_after": stories.end(after),
        "differences": differences,
        "effects_added": added,
        "effects_dropped": dropped,
        "unfit": unfit,
        "assumed": list(dict.fromkeys(assumed)),
        "unfinished": any("deadline" not in work.counts for work in before.work),
        "asked": dict(Counter(call.step for call in asked)),
        "unanswered_calls": sum(
            outcome in _NO_ANSWER for outcome in {call.run: call.outcome for call in asked}.values()
        ),
        "settings_unknown": replay.recall.settings_unknown,
        "before": _bill(record.calls),
        "after": _bill(replay.calls),
        "spent": _bill(asked),
    }


@dataclass
class Sums:
    """Grows with the number of steps, not of cases."""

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
        counts, bills = self.counts, {}
        for name in _BILLS:
            bill = _priced(counts[f"{name} model_calls"], counts[f"{name} unpriced_calls"], self.costs[name])
            bills[name] = {**bill, "cost_per_case": bill["cost"] and round(bill["cost"] / counts["cases"], 9)}
        cases = ("cases", *VERDICTS, "assumed", "unfit", "unfinished", "settings_unknown")
        others = ("effects_added", "effects_dropped", "unanswered_calls")
        return {**{key: counts[key] for key in (*cases, *others)}, "asked": dict(self.asked), **bills}
