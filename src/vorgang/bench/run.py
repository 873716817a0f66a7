"""Runs the bench cases, each in a scratch store, in one variant of the process or several."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vorgang.app.wiring import Parts
from vorgang.bench import case_files, expectations, requirements, statistics, thresholds
from vorgang.bench.case_files import Amendment, Arrival, BenchCase, Happening, Letter, Ruling
from vorgang.bench.requirements import Observed
from vorgang.bench.statistics import COUNTS
from vorgang.bench.stubs import CaseModel, StubTarget, needs_a_model
from vorgang.connections import reply_tokens
from vorgang.core import engine_events
from vorgang.core.case import OpenItem
from vorgang.core.errors import VorgangError, shorten, suggest
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.periods import after
from vorgang.core.settings import Connection, Limits, Settings
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.engine.worker import Worker
from vorgang.formats.attachments import reading
from vorgang.inbox import correct, decide
from vorgang.inbox.decision import Decision
from vorgang.inbox.situation import situations
from vorgang.inbox.subject import subject_of
from vorgang.intake import mail, submit
from vorgang.ports import Delivery, ManualClock, Model, ModelError, SystemClock
from vorgang.process import loading
from vorgang.process.folder import Folder
from vorgang.reports import totals
from vorgang.steps import kinds
from vorgang.stores import read
from vorgang.stores.sqlite import SqliteStore

Switch = Sequence[bool | None]
OnCase = Callable[[Data], None] | None


class FixedDefinitions:
    """Definitions that never reload, so that an edit meanwhile cannot mix two versions into one figure."""

    def __init__(self, process: Process, settings: Settings) -> None:
        self._process, self.settings = process, settings

    async def newest(self) -> Process:
        return self._process

    async def get(self, definition: str) -> Process:
        return self._process

    async def load(self) -> None:
        pass

    refresh = activate = load


async def attempt(
    case: BenchCase, definitions: FixedDefinitions, parts: Parts, model: str | None, scratch: Path, base: Path
) -> tuple[Data, Observed]:
    """Plays one case once. Returns its result, and what requirements look at. `model` replaces every other model."""
    clock = ManualClock(case.at)
    asked: dict[str, int] = {}  # the scripted answers given, by step
    sent: dict[str, list[Delivery]] = defaultdict(list)
    seen: list[Event] = []
    writes: list[tuple[str, Delivery, int]] = []
    needed = needs_a_model(case, await definitions.newest())
    supervised = [step.name for step in (await definitions.newest()).steps.values() if step.supervision]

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
        # The bench measures an agent's own answers, unless the case has a person decide on them.
        supervises=any(isinstance(one, Ruling) and one.step in supervised for one in case.given),
    )
    began = time.monotonic()
    wrong = []
    try:
        for number, happening in enumerate(case.given, 1):
            try:
                await _happen(context, clock, happening, base)
            except VorgangError as error:
                wrong.append(str(error))
                break
            await _work(context, case.given[number:])
        [stored] = await context.store.load(["bench"])
        cases = [stored]
        for one in cases:  # the list grows as it is walked
            cases += await context.store.load([id for id in one.linked if id not in (known.id for known in cases)])
        events = [event for one in cases for event in one.events]
        texts = {}
        for sha256 in expectations.documents_asked(case, events):  # from the PDF itself, as its reader will see it
            texts[sha256] = (await reading.read(await context.store.file(sha256) or b""))["text"]
        is_waiting = bool(await context.store.read(read.open_items))
        figures = await totals.counts(context.store)
        calls = await context.store.read(read.calls, "bench")
        records = await context.store.read(read.runs, "bench")
    finally:
        await context.store.close()
    compared = [expectations.with_texts(event, texts) for event in events] if texts else events
    mismatches, fields = expectations.compare(case, compared, figures["model_calls"])
    steps = [step.name for step in (await definitions.newest()).steps.values() if step.uses_model]
    by_agent = {step: statistics.agent_counts(step, stored, calls) for step in steps}
    # A case that could not be played to its end has not got through.
    no_failure = not wrong and not any(map(statistics.is_failure, events))
    result = {
        "case": case.name,
        "place": case.place,
        "right": not wrong and not mismatches,
        "wrong": wrong + mismatches,
        "no_failure": no_failure,
        "no_failure_and_right": no_failure and not mismatches,
        "all_agents": no_failure and all(counts["passed"] for counts in by_agent.values()),
        "needed_person": is_waiting or any(event.type == engine_events.DECIDED for event in events),
        **{key: figures[key] for key in (*COUNTS, "cost", "model_seconds")},
        "cached_tokens": sum(call.usage.cached_tokens for call in calls),
        "scripted_calls": sum(asked.values()),
        "seconds": round(time.monotonic() - began, 3),
        "fields": fields,
        "agents": by_agent,
        "answers": statistics.answers(records),
        "events": [
            {"type": event.type, "data": event.data, "by": event.by, "failure": statistics.is_failure(event)}
            for event in events
        ],
    }
    return result, Observed(name=case.name, tags=case.tags, case=stored, calls=calls, writes=writes)


async def _work(context: Context, to_come: Sequence[Happening]) -> None:
    """Runs all that is due. A proposal that no later entry decides is approved."""
    decided = {one.step for one in to_come if isinstance(one, Ruling)}
    while True:
        await Worker(context, kinds.runners()).run(until_idle=True)
        items = await context.store.read(read.open_items) if context.supervises else []
        if not (item := next((i for i in items if i.kind == ItemKind.PROPOSAL and i.step not in decided), None)):
            return
        await decide.decide(context, item.id, Decision(word=Choice.APPROVE, by="bench"))


async def _take_mail(context: Context, letter: Letter) -> None:
    """Takes a mail in as a worker would. No file can know our mail's id, so a reply is given it here."""
    [case], process, raw = await context.store.load(["bench"]), await context.definitions.newest(), letter.file.content
    if letter.reply_to:
        if not (sent := [start for start in reply_tokens.sent(case) if start.by == letter.reply_to]):
            raise VorgangError(f"{letter.reply_to} has sent no mail to reply to")
        raw = f"In-Reply-To: {sent[-1].data['request']['message_id']}\r\n".encode() + raw
    await mail.take(context, process, process.intakes[0], mail.read(raw, letter.file.name), into=case)


async def _items_for(context: Context, ruling: Ruling) -> list[OpenItem]:
    items = [item for item in await context.store.read(read.open_items) if item.step == ruling.step]
    if not ruling.about:
        return items
    found = await situations(context, context.store, items)
    return [at.item for at in found if ruling.about in " ".join((subject_of(at) or {}).get("values", ()))]


async def _happen(context: Context, clock: ManualClock, happening: Happening, base: Path) -> None:
    """Plays one entry of `given`: submits or corrects an event, decides an item, or lets time pass."""
    if isinstance(happening, Arrival):
        await submit.submit(context, happening.type, happening.data, case="bench", key=None, at=happening.at, base=base)
    elif isinstance(happening, Letter):
        await _take_mail(context, happening)
    elif isinstance(happening, Amendment):
        [case] = await context.store.load(["bench"])
        if not (versions := [event.version for event in case.current.events if event.type == happening.type]):
            raise VorgangError(f'There is no "{happening.type}" to correct')
        await correct.correct(context, case.id, replace(happening.correction, version=versions[-1]))
    elif isinstance(happening, Ruling):
        if items := await _items_for(context, happening):
            await decide.decide(context, items[0].id, happening.decision)
        elif not happening.if_open:
            raise VorgangError(f"{happening.step or 'The case'} has no open item to decide")
    else:
        end = after(clock.now(), happening, context.settings)
        while (due := (await context.store.next_due())[0]) and due <= end:
            clock.advance(max(due - clock.now(), timedelta(0)))
            await Worker(context, kinds.runners()).run(until_idle=True)
        clock.advance(max(end - clock.now(), timedelta(0)))


@dataclass(frozen=True)
class Variant:
    """The process with another model, or with narrowing or repair switched. None leaves it as the files have it."""

    model: str | None = None
    narrow: bool | None = None
    repair: bool | None = None

    @property
    def label(self) -> str:
        switches = {"narrowing": self.narrow, "repair": self.repair}
        words = [f"{name} {'on' if on else 'off'}" for name, on in switches.items() if on is not None]
        return ", ".join([self.model, *words] if self.model else words) or "as configured"

    def settings(self, own: Settings) -> Settings:
        # Every name stays, so that a case's `down: default` means the same in each variant.
        models = {name: own.models[self.model or name] for name in own.models}
        if self.narrow is not None:
            models = {name: replace(model, narrow=self.narrow) for name, model in models.items()}
        repairs = {None: own.limits.repairs, False: 0, True: own.limits.repairs or Limits().repairs}[self.repair]
        return replace(own, models=models, limits=replace(own.limits, repairs=repairs))

    def process(self, own: Process) -> Process:
        if self.repair is not False:
            return own
        steps = {
            name: replace(step, own_limits={**step.own_limits, "repairs": 0}) if step.uses_model else step
            for name, step in own.steps.items()
        }
        return replace(own, steps=steps)


def grouped(settings: Settings, models: Sequence[str], narrow: Switch, repair: Switch) -> list[list[Variant]]:
    """Returns every combination as a variant, in groups that can share one loaded model."""
    groups: dict[object, list[Variant]] = {}
    chosen: Sequence[str | None] = list(dict.fromkeys(models)) or [None]
    for name in chosen:
        if name is not None and name not in settings.models:
            raise VorgangError(f'vorgang.yaml has no model "{shorten(name, 60)}".{suggest(name, settings.models)}')
        model = settings.models.get(name or "")
        key = (model.model, model.temperature) if model and model.provider == "local" else name
        groups.setdefault(key, []).extend(Variant(name, *switches) for switches in product(narrow, repair))
    return list(groups.values())


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `vorgang bench`."""

    repeat: int = 1
    only: str | None = None
    models: Sequence[str] = ()
    narrow: Switch = (None,)
    repair: Switch = (None,)
    prices: Sequence[str] = ()
    at_least: Sequence[str] = ()
    at_most: Sequence[str] = ()
    unscripted: bool = False


class Bench:
    """A bench that is ready to run. Bad files and options are refused on construction, before a model is loaded."""

    def __init__(self, folder: str | Path, options: Options, edited: tuple[Settings, Process] | None = None) -> None:
        """`edited` has been checked, and takes the place of the folder's own files."""
        self._path, self._repeat, only = Path(folder).absolute(), options.repeat, options.only
        settings, process, problems = (*edited, []) if edited else loading.inspect(Folder(self._path))
        if not settings or not process:
            raise loading.errors(problems)
        self._settings, self._process = settings, process
        cases, self._requirements = case_files.read(self._path, process, settings)
        self._cases = [case for case in cases if not only or only.casefold() in case.name.casefold()]
        if options.unscripted:
            self._cases = [replace(case, answers={}) for case in self._cases]
        if not self._cases:
            raise VorgangError(f'No case has "{only}" in its name.{suggest(only or "", [c.name for c in cases])}')
        if self._repeat < 1:
            raise VorgangError("repeat must be at least 1.")
        self._groups = grouped(settings, options.models, options.narrow, options.repair)
        self._prices = {given: statistics.read_price(given, settings) for given in options.prices}
        self._lanes = {step.name: step.lane for step in process.steps.values() if step.uses_model}
        known = thresholds.figures_of(self._cases, self._lanes, self._repeat, self._prices)
        self._thresholds = [thresholds.read(given, "at_least", known) for given in options.at_least]
        self._thresholds += [thresholds.read(given, "at_most", known) for given in options.at_most]

    @property
    def size(self) -> int:
        """The runs of one variant."""
        return len(self._cases) * self._repeat

    async def run(self, stand_ins: Mapping[str, Model], on_case: OnCase) -> list[Data]:
        """Runs all variants, and returns a summary of each. `on_case` gets each result as it comes."""
        summaries = []
        for group in self._groups:
            # Closed before the next is made: two embedded models may not fit into memory.
            parts = Parts(self._path, SystemClock(), stand_ins)
            try:
                summaries += await self._run_group(group, parts, on_case)
            except ModelError as error:
                raise VorgangError(str(error)) from None
            finally:
                await parts.close()
        return summaries

    async def _run_group(self, group: list[Variant], parts: Parts, on_case: OnCase) -> list[Data]:
        files = {
            variant: FixedDefinitions(variant.process(self._process), variant.settings(self._settings))
            for variant in group
        }
        # Loading is no part of a case's time.
        needed = any(needs_a_model(case, self._process) for case in self._cases)
        for variant, lane in product(group, set(self._lanes.values()) if needed else ()):
            await parts.model(variant.model or lane, files[variant].settings.models[lane]).prepare()
        runs: dict[Variant, list[tuple[Data, Observed]]] = {variant: [] for variant in group}
        # Round by round: a run that is cut short has seen every variant, and no case follows itself into a warm cache.
        for number, variant, case in product(range(1, self._repeat + 1), group, self._cases):
            with TemporaryDirectory(prefix="vorgang-bench-") as scratch:
                result, seen = await attempt(
                    case, files[variant], parts, variant.model, Path(scratch), self._path / "cases"
                )
            result = {"variant": variant.label, "attempt": number, **result}
            runs[variant].append((result, seen))
            if on_case:
                on_case(result)
        return [self._summary(variant, runs[variant]) for variant in group]

    def _summary(self, variant: Variant, runs: list[tuple[Data, Observed]]) -> Data:
        summary = statistics.summary([result for result, _ in runs], self._prices)
        return {
            **summary,
            "models": sorted({self._settings.models[variant.model or lane].model for lane in self._lanes.values()}),
            "requirements": [requirements.measure(one, [seen for _, seen in runs]) for one in self._requirements],
            "thresholds": [threshold.measure(summary) for threshold in self._thresholds],
        }


async def run_bench(
    folder: str | Path = ".",
    *,
    repeat: int = 1,
    only: str | None = None,
    models: Mapping[str, Model] | None = None,
    on_case: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Runs cases/*.yaml, or those whose name has `only` in it. Returns the figures, with each run under `results`."""
    [summary] = await Bench(folder, Options(repeat=repeat, only=only)).run(models or {}, on_case)
    return summary
