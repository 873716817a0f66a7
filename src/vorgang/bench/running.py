"""Runs the bench cases, in one variant or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vorgang.app.wiring import Parts
from vorgang.bench import case_files, figures, pricing, requirements, thresholds, variants
from vorgang.bench.attempts import attempt
from vorgang.bench.fixed import Fixed
from vorgang.bench.requirements import Observed
from vorgang.bench.stubs import needs_a_model
from vorgang.bench.variants import Switch, Variant
from vorgang.core.errors import VorgangError, suggest
from vorgang.core.exact_json import Data
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.ports import Model, ModelError, SystemClock
from vorgang.process import loading
from vorgang.process.folder import Folder

OnCase = Callable[[Data], None] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    repeat: int = 1
    only: str | None = None
    models: Sequence[str] = ()
    narrow: Switch = (None,)
    repair: Switch = (None,)
    prices: Sequence[str] = ()
    at_least: Sequence[str] = ()
    at_most: Sequence[str] = ()


class Bench:
    """All that can be refused is refused on construction, before a model is loaded."""

    def __init__(self, folder: str | Path, options: Options, edited: tuple[Settings, Process] | None = None) -> None:
        """`edited` has been checked, and takes the place of the folder's own files."""
        self._path, self._repeat, only = Path(folder).absolute(), options.repeat, options.only
        settings, process, problems = (*edited, []) if edited else loading.inspect(Folder(self._path))
        if not settings or not process:
            raise loading.errors(problems)
        self._settings, self._process = settings, process
        cases, self._requirements = case_files.read(self._path, process, settings)
        self._cases = [case for case in cases if not only or only.casefold() in case.name.casefold()]
        if not self._cases:
            raise VorgangError(f'No case has "{only}" in its name.{suggest(only or "", [c.name for c in cases])}')
        if self._repeat < 1:
            raise VorgangError("repeat must be at least 1.")
        self._groups = variants.grouped(settings, options.models, options.narrow, options.repair)
        self._prices = {given: pricing.read(given, settings) for given in options.prices}
        self._lanes = {step.name: step.lane for step in process.steps.values() if step.lane}
        known = thresholds.known(self._cases, self._lanes, self._repeat, self._prices)
        self._thresholds = [thresholds.read(given, "at_least", known) for given in options.at_least]
        self._thresholds += [thresholds.read(given, "at_most", known) for given in options.at_most]

    @property
    def size(self) -> int:
        """The runs of one variant."""
        return len(self._cases) * self._repeat

    async def run(self, stand_ins: Mapping[str, Model], on_case: OnCase) -> list[Data]:
        """A summary for each variant."""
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
        files = {variant: Fixed(variant.process(self._process), variant.settings(self._settings)) for variant in group}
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
        summary = figures.summary([result for result, _ in runs], self._prices)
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
