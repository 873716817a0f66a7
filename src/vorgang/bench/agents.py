"""What each agent and reviewer did in one run of a case."""

from collections.abc import Sequence

from vorgang.core import engine_events
from vorgang.core.case import Case, RunRecord
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall

_FAILURES = (
    *(engine_events.AGENT_FAILED, engine_events.STEP_FAILED, engine_events.LIMIT_REACHED),
    *(engine_events.EFFECT_FAILED, engine_events.EFFECT_UNKNOWN, engine_events.EFFECT_UNCONFIRMED),
)


def is_failure(event: Event) -> bool:
    """A reviewer that says no has done its work. One that gives no verdict has failed."""
    return event.type in _FAILURES or event.notes.get("held") in ("unlesbar", "ausgefallen")


def counts(step: str, case: Case, all_calls: Sequence[ModelCall]) -> Data:
    calls = [call for call in all_calls if call.step == step]
    events = [event for event in case.events if event.by == step and event.run]
    items = {wait.id for wait in case.waits} | {e.data["item"] for e in case.events if e.type == engine_events.DECIDED}
    failed = {event.run for event in events if is_failure(event)}
    passed = {call.run for call in calls if call.outcome == "accepted"} - failed
    return {
        "runs": len({call.run for call in calls} | failed),
        "passed": len(passed),
        "first_try": len(passed - {call.run for call in calls if call.repair}),
        "failures": len(failed),
        "hand_overs": len({event.run for event in events if event.id in items}),
        "model_calls": len(calls),
        "schema_misses": sum(call.outcome in ("invalid", "truncated", "too_large") for call in calls),
        "invented_values": sum(call.outcome == "ungrounded" for call in calls),
        "repair_calls": sum(call.repair > 0 for call in calls),
        "repairs_worked": sum(call.repair > 0 and call.outcome in ("accepted", "stale") for call in calls),
        "seconds": round(sum(call.seconds for call in calls), 3),
        "input_tokens": sum(call.usage.input_tokens for call in calls),
        "cached_tokens": sum(call.usage.cached_tokens for call in calls),
        "output_tokens": sum(call.usage.output_tokens for call in calls),
    }


def answers(records: Sequence[RunRecord]) -> list[Data]:
    """Each answer of a model in its own words, with why it was refused."""
    found: list[Data] = []
    for record in sorted(records, key=lambda record: record.trigger):
        own: list[Data] = []
        for entry in record.trail:
            if entry["what"] == "model":
                said = {key: entry[key] for key in ("outcome", "seconds", "answer")}
                own.append({"step": record.step, **said, "errors": []})
            elif entry["what"] in ("miss", "no_answer") and own:
                own[-1]["errors"] += entry.get("errors") or [entry.get("detail", "")]
        found += own
    return found
