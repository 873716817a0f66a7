"""One run of one bench case, in a scratch store."""

import time
from collections import defaultdict
from datetime import timedelta
from functools import partial
from pathlib import Path

from vorgang.app.wiring import Parts
from vorgang.bench import agents, verdicts
from vorgang.bench.case_files import Arrival, BenchCase, Ruling
from vorgang.bench.figures import COUNTS
from vorgang.bench.fixed import Fixed
from vorgang.bench.requirements import Observed
from vorgang.bench.stubs import CaseModel, StubTarget, needs_a_model
from vorgang.core import engine_events
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.settings import Connection
from vorgang.engine.context import Context
from vorgang.engine.worker import Worker
from vorgang.inbox import decide
from vorgang.intake import submit
from vorgang.ports import Delivery, ManualClock
from vorgang.reports import totals
from vorgang.stores import read
from vorgang.stores.sqlite import SqliteStore


async def attempt(
    case: BenchCase, definitions: Fixed, parts: Parts, model: str | None, scratch: Path, base: Path
) -> tuple[Data, Observed]:
    """`model` answers in place of every other."""
    clock, asked, sent = ManualClock(case.at), dict[str, int](), defaultdict[str, list[Delivery]](list)
    seen, writes = list[Event](), list[tuple[str, Delivery, int]]()
    needed = needs_a_model(case, await definitions.newest())

    def target(name: str, connection: Connection) -> StubTarget:
        real = partial(parts.target, name, connection) if connection.bench_reads else None
        return StubTarget(name, case, real, lambda delivery: writes.append((name, delivery, len(seen))), sent[name])

    context = Context(
        store=SqliteStore(scratch / "store.db", clock),
        clock=clock,
        definitions=definitions,
        model=lambda name, settings: CaseModel(name, case, parts.model(model or name, settings), asked, needed),
        target=target,
        on_event=seen.append,
    )
    began, wrong = time.monotonic(), []
    try:
        for happening in case.given:
            try:
                await _happen(context, clock, happening, base)
            except VorgangError as error:
                wrong.append(str(error))
                break
            await Worker(context).run(until_idle=True)
        [stored] = await context.store.load(["bench"])
        figures, calls = await totals.report(context.store), await context.store.read(read.calls, "bench")
        records = await context.store.read(read.runs, "bench")
    finally:
        await context.store.close()
    mismatches, fields = verdicts.compare(case, stored.events, figures["model_calls"])
    steps = [step.name for step in (await definitions.newest()).steps.values() if step.lane]
    by_agent = {step: agents.counts(step, stored, calls) for step in steps}
    # A case that could not be played to its end has not got through.
    no_failure = not wrong and not any(map(agents.is_failure, stored.events))
    result = {
        "case": case.name,
        "place": case.place,
        "right": not wrong and not mismatches,
        "wrong": wrong + mismatches,
        "no_failure": no_failure,
        "no_failure_and_right": no_failure and not mismatches,
        "all_agents": no_failure and all(counts["passed"] for counts in by_agent.values()),
        "needed_person": bool(stored.waits) or any(event.type == engine_events.DECIDED for event in stored.events),
        **{key: figures[key] for key in (*COUNTS, "cost", "model_seconds")},
        "cached_tokens": sum(call.usage.cached_tokens for call in calls),
        "scripted_calls": sum(asked.values()),
        "seconds": round(time.monotonic() - began, 3),
        "fields": fields,
        "agents": by_agent,
        "answers": agents.answers(records),
        "events": [
            {"type": event.type, "data": event.data, "by": event.by, "failure": agents.is_failure(event)}
            for event in stored.events
        ],
    }
    return result, Observed(name=case.name, tags=case.tags, case=stored, calls=calls, writes=writes)


async def _happen(context: Context, clock: ManualClock, happening: Arrival | Ruling | timedelta, base: Path) -> None:
    if isinstance(happening, Arrival):
        await submit.submit(context, happening.type, happening.data, case="bench", key=None, at=happening.at, base=base)
    elif isinstance(happening, Ruling):
        if waits := [wait for wait in await context.store.read(read.open_items) if wait.step == happening.step]:
            await decide.decide(context, waits[0].id, happening.decision)
        elif not happening.if_open:
            raise VorgangError(f"{happening.step or 'The case'} has no open item to decide")
    else:
        end = clock.now() + happening
        while (due := (await context.store.next_due())[0]) and due <= end:
            clock.advance(max(due - clock.now(), timedelta(0)))
            await Worker(context).run(until_idle=True)
        clock.advance(max(end - clock.now(), timedelta(0)))
