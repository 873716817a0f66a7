"""Runs the bench cases and adds up the figures."""

import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vorgang.app.wiring import Parts
from vorgang.bench import case_files, requirements, verdicts
from vorgang.bench.case_files import Arrival, BenchCase, Ruling
from vorgang.bench.fixed import Fixed
from vorgang.bench.requirements import Observed
from vorgang.bench.stubs import CaseModel, StubTarget
from vorgang.clocks import ManualClock, SystemClock
from vorgang.core import names
from vorgang.core.errors import VorgangError, suggest
from vorgang.core.events import Event
from vorgang.core.jsontext import Data
from vorgang.core.settings import Connection
from vorgang.engine.context import Context
from vorgang.engine.worker import Worker
from vorgang.operations import checking, deciding, reporting, submitting
from vorgang.ports import Delivery, Model, ModelError
from vorgang.process.folders import Folder
from vorgang.stores.sqlite import SqliteStore

_COUNTS = (
    *("model_calls", "input_tokens", "output_tokens", "unpriced_calls"),
    *("schema_misses", "invented_values", "repair_calls", "repairs_worked"),
)


async def run_bench(
    folder: str | Path = ".",
    *,
    repeat: int = 1,
    only: str | None = None,
    models: Mapping[str, Model] | None = None,
    on_case: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Runs cases/*.yaml, or those whose name has `only` in it. Returns the figures, with each run under `results`."""
    path = Path(folder).absolute()
    settings, process, problems = checking.inspect(Folder(path))
    if not settings or not process:
        raise checking.errors(problems)
    cases, wanted = case_files.read(path, process, settings)
    chosen = [case for case in cases if not only or only.casefold() in case.name.casefold()]
    if not chosen or repeat < 1:
        hint = suggest(only or "", [case.name for case in cases])
        raise VorgangError(f'No case has "{only}" in its name.{hint}' if not chosen else "repeat must be at least 1.")
    parts, results, observed = Parts(path, SystemClock(), models or {}), [], []
    try:
        # Loading is no part of a case's time.
        for name in {step.lane for step in process.steps.values() if step.lane}:
            await parts.model(name, settings.models[name]).prepare()
        for case in chosen * repeat:
            with TemporaryDirectory(prefix="vorgang-bench-") as scratch:
                result, run = await _run_case(case, Fixed(process, settings), parts, Path(scratch), path / "cases")
            results.append(result)
            observed.append(run)
            if on_case:
                on_case(results[-1])
    except ModelError as error:
        raise VorgangError(str(error)) from None
    finally:
        await parts.close()
    return {**_summary(results), "requirements": [requirements.measure(one, observed) for one in wanted]}


async def _run_case(
    case: BenchCase, definitions: Fixed, parts: Parts, scratch: Path, base: Path
) -> tuple[Data, Observed]:
    clock, asked = ManualClock(case.at), dict[str, int]()
    seen, writes = list[Event](), list[tuple[str, Delivery, int]]()

    def target(name: str, connection: Connection) -> StubTarget:
        real = partial(parts.target, name, connection) if connection.bench_reads else None
        return StubTarget(name, case, real, lambda delivery: writes.append((name, delivery, len(seen))))

    context = Context(
        store=SqliteStore(scratch / "store.db", clock),
        clock=clock,
        definitions=definitions,
        model=lambda name, settings: CaseModel(name, case, parts.model(name, settings), asked),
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
        figures, calls = await reporting.report(context.store), await context.store.calls("bench")
    finally:
        await context.store.close()
    mismatches, fields = verdicts.compare(case, stored.events, figures["model_calls"])
    result = {
        "case": case.name,
        "place": case.place,
        "right": not wrong and not mismatches,
        "wrong": wrong + mismatches,
        "needed_person": bool(stored.waits) or any(event.type == names.DECIDED for event in stored.events),
        **{key: figures[key] for key in (*_COUNTS, "cost")},
        "scripted_calls": sum(asked.values()),
        "seconds": round(time.monotonic() - began, 3),
        "fields": fields,
        "events": [{"type": event.type, "data": event.data} for event in stored.events],
    }
    return result, Observed(name=case.name, tags=case.tags, case=stored, calls=calls, writes=writes)


async def _happen(context: Context, clock: ManualClock, happening: Arrival | Ruling | timedelta, base: Path) -> None:
    if isinstance(happening, Arrival):
        await submitting.submit(context, happening.type, happening.data, case="bench", key=None, at=None, base=base)
    elif isinstance(happening, Ruling):
        if not (waits := [wait for wait in await context.store.waits() if wait.step == happening.step]):
            raise VorgangError(f"{happening.step} has no open item to decide")
        await deciding.decide(context, waits[0].id, happening.decision)
    else:
        end = clock.now() + happening
        while (due := (await context.store.next_due())[0]) and due <= end:
            clock.advance(max(due - clock.now(), timedelta(0)))
            await Worker(context).run(until_idle=True)
        clock.advance(max(end - clock.now(), timedelta(0)))


def _summary(results: list[Data]) -> Data:
    costs = [result["cost"] for result in results if result["cost"] is not None and result["model_calls"]]
    counts = {key: sum(result[key] for result in results) for key in (*_COUNTS, "scripted_calls")}
    cost = sum(costs, Decimal(0)) if costs or not counts["unpriced_calls"] else None
    fields: dict[str, Data] = {}
    for name, right in (entry for result in results for entry in result["fields"]):
        tally = fields.setdefault(name, {"right": 0, "of": 0})
        tally["right"], tally["of"] = tally["right"] + right, tally["of"] + 1
    cases = {result["case"] for result in results}
    return {
        "cases": len(cases),
        "runs": len(results),
        "right": sum(result["right"] for result in results),
        "always_right": len(cases - {result["case"] for result in results if not result["right"]}),
        "needed_person": sum(result["needed_person"] for result in results),
        **counts,
        "cost": cost,
        "cost_per_case": None if cost is None else round(cost / len(results), 9),
        "seconds_per_case": round(sum(result["seconds"] for result in results) / len(results), 3),
        "fields": fields,
        "results": results,
    }
