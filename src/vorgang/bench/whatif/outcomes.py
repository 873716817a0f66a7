"""How each stored run of an agent, a reviewer or a lookup has ended, and what that rested on.

Outcomes come from events. A trajectory's copy of an answer is shortened and redacted, and would be judged otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from vorgang.bench.whatif.questions import Question
from vorgang.bench.whatif.records import Record, cause_of
from vorgang.core import engine_events
from vorgang.core.event import Event
from vorgang.core.ledger import ModelCall
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Lookup, Reviewer, Step

FAILURES = (engine_events.AGENT_FAILED, engine_events.STEP_FAILED, engine_events.LIMIT_REACHED)


@dataclass(frozen=True)
class Outcome:
    question: Question
    event: Event
    cap: Event | None  # says which cap has ended the run
    tool_reads: list[Event]
    calls: list[ModelCall]


def _ends_a_run(step: Step, event: Event) -> bool:
    if isinstance(step, Reviewer):
        return event.type in step.writes
    return event.type in FAILURES or (event.origin != "engine" and event.type != engine_events.TOOL_READ)


def outcomes(record: Record, settings: Settings) -> Iterator[Outcome]:
    case, unclaimed, ended = record.case, list(record.calls), dict[str, int]()
    for event in case.events:
        step = record.step_of(event)
        if not isinstance(step, Agent | Reviewer | Lookup) or not _ends_a_run(step, event):
            continue
        # A call whose answer went stale, or whose worker died, is part of what the next outcome has cost.
        calls = [call for call in unclaimed if call.step == step.name and call.version < event.version]
        unclaimed = [call for call in unclaimed if call not in calls]
        own = [e for e in case.events[ended.get(step.name, 0) : event.version] if e.run == event.run]
        ended[step.name] = event.version
        cap = next((e for e in own if e.type == engine_events.LIMIT_REACHED), None)
        # Where neither a model nor a connection had a part, the engine works it out again.
        if not any(record.trail(event.run, what) for what in ("read_case", "read")):
            continue
        # Input that came while the model was answering has not been read.
        read = {version for entry in record.trail(event.run, "read_case") for version in entry["versions"]}
        version = max({v for v in read if v < event.version} - {e.version for e in own}, default=event.version - 1)
        process, trigger = record.processes[event.definition], cause_of(case, event)
        question = Question(step, process, settings, case, trigger, version, event.run)
        yield Outcome(question, event, cap, [e for e in own if e.type == engine_events.TOOL_READ], calls)
