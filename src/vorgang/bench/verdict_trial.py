"""Asks an agent's model the questions of stored verdicts again in a scratch store, and keeps its answers."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vorgang.bench.run import FixedDefinitions
from vorgang.core.case import Case
from vorgang.core.change import Change, Verdict
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import Event, new_correlation, new_id
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Process
from vorgang.engine.context import Context
from vorgang.engine.worker import Worker
from vorgang.ports import ManualClock, Model, Store
from vorgang.steps import kinds
from vorgang.stores.sqlite import SqliteStore
from vorgang.supervision import labels

AT_ONCE = 8


@dataclass(frozen=True)
class Reasked:
    """What the model says now. `said` is None if it has given no answer that could be written."""

    verdict: Verdict
    said: Data | None
    probability: float | None
    failure: str = ""


def _alone(agent: Agent, process: Process) -> Process:
    """Returns a process of this agent only, asked just as it is, with nothing before or after it."""
    declared = dict(process.declared)
    for name in agent.writes:  # what `with` fills is no part of the question, and a taught row may lack it
        declared[name] = replace(declared[name], schema=declared[name].without(agent.fills).schema, final=False)
    bare = replace(agent, when=None, joins=(), only_after=(), outcomes={}, fills={}, supervision=None, degraded=None)
    return replace(process, declared=declared, steps={agent.name: bare})


async def _question(real: Store, verdict: Verdict, process: Process) -> tuple[list[Event], dict[str, bytes]]:
    """Returns the events before the answer, with their files: from its case, or made from what was taught."""
    [case] = await real.load([verdict.case])
    if answered := next((event for event in case.events if event.id == verdict.id), None):
        events = list(case.events[: answered.version - 1])
        leaves = (leaf for e in case.as_of(len(events)).events for leaf in process.type(e.type).leaves(e.data))
        hashes = {leaf.value["sha256"] for leaf in leaves if is_file(leaf.schema)}
        return events, {sha256: await real.file(sha256) or b"" for sha256 in hashes}
    time, correlation = verdict.time, new_correlation(verdict.time)
    shared: Data = {"time": time, "recorded": time, "by": "outside", "origin": "outside", "cause": None, "case": ""}
    return [
        Event(**shared, version=n, id=new_id(), type=name, correlation=correlation, definition=process.id, data=data)
        for n, (name, data) in enumerate(verdict.question, 1)
    ], {}


async def _put(scratch: Context, real: Store, verdict: Verdict, agent: Agent) -> int:
    """Queues the verdict's question as a case of the scratch store, and returns that case's version."""
    process = await scratch.definitions.newest()
    events, files = await _question(real, verdict, process)
    case = Case(verdict.id, tuple(replace(event, case=verdict.id) for event in events))
    builder = ChangeBuilder(case, process, scratch.settings, scratch.clock.now())
    if events:
        heard = (event for event in reversed(case.current.events) if event.type in agent.hears)
        builder.queue(process.steps[agent.name], next(heard, case.events[-1]))
        change = Change(case=case.id, expected=0, events=list(case.events), queue=builder.change.queue, files=files)
        await scratch.commit(change)
    return case.version


async def ask_again(
    real: Context,
    edited: tuple[Settings, Process],
    agent: Agent,
    verdicts: Sequence[Verdict],
    models: Mapping[str, Model],
) -> AsyncIterator[Reasked]:
    """Yields the model's answer to each verdict's question. Its tools read as they always do."""
    settings, process = edited
    for start in range(0, len(verdicts), AT_ONCE):
        batch, clock = verdicts[start : start + AT_ONCE], ManualClock(real.clock.now())
        with TemporaryDirectory(prefix="vorgang-verdicts-") as folder:
            scratch = Context(
                store=SqliteStore(Path(folder, "store.db"), clock),
                clock=clock,
                definitions=FixedDefinitions(_alone(agent, process), settings),
                model=lambda name, _: models[name],
                target=real.target,
            )
            try:
                versions = [await _put(scratch, real.store, verdict, agent) for verdict in batch]
                await Worker(scratch, kinds.runners()).run(until_idle=True)
                cases = await scratch.store.load([verdict.id for verdict in batch])
            finally:
                await scratch.store.close()
        for verdict, version, case in zip(batch, versions, cases, strict=True):
            new = case.events[version:]
            if event := next((event for event in new if event.type in agent.writes), None):
                said, probability = (
                    labels.labels_of(agent, process.types[event.type], event.data),
                    event.notes.get("probability"),
                )
                yield Reasked(verdict, said, None if probability is None else float(probability))
            else:
                yield Reasked(verdict, None, None, str(new[-1].data.get("detail", "")) if new else "")
