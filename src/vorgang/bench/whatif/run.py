"""Chooses the cases, and replays one after the other."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vorgang.app.wiring import Parts
from vorgang.bench.run import FixedDefinitions
from vorgang.bench.whatif import compare, stored_case
from vorgang.bench.whatif.replay import Replay
from vorgang.core.errors import Problem, VorgangError, shorten, storable
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.ports import Clock, Model, Store, SystemClock
from vorgang.process import checks, loading
from vorgang.process.event_types import files_among
from vorgang.process.folder import Folder, assets_of, examples_of
from vorgang.process.live import LiveDefinitions
from vorgang.stores import open_store, read

# An edited agent is really asked for each. Too few, and a rare change goes unseen; too many, and a trial costs money.
LAST = 20
Edits = Mapping[str, str | None]


async def run_whatif(
    folder: str | Path = ".",
    *,
    files: str | Path | Edits | None = None,
    cases: Sequence[str] = (),
    last: int | None = None,
    models: Mapping[str, Model] | None = None,
    clock: Clock | None = None,
    on_case: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Runs the named cases, or the `last` opened, against edited files. The folder's store is only read.

    `files` is another folder, or texts by file name to lay over this one, with None for a file that goes.
    Returns the sums. Each case's result goes to `on_case`, or else under `results`.
    """
    return await replay_cases(folder, files, cases, last, models, clock, on_case)


async def replay_cases(
    folder: str | Path,
    files: str | Path | Edits | None,
    cases: Sequence[str],
    last: int | None,
    models: Mapping[str, Model] | None,
    clock: Clock | None,
    on_case: Callable[[dict[str, Any]], None] | None,
    against: Process | None = None,
) -> dict[str, Any]:
    """Does what `run_whatif` says. With `against`, a case is compared with its replay under those files."""
    if last is not None and (cases or last < 1):
        raise VorgangError("Name the cases or say how many, not both." if cases else "last must be at least 1.")
    home = Folder(Path(folder).absolute())
    clock = clock or SystemClock()
    source, process, settings = await asyncio.to_thread(_edited, home, files)
    before = settings if source is home else home.settings()
    sums = compare.Sums()
    kept: list[dict[str, Any]] = []
    stopped = None
    async with AsyncExitStack() as stack:
        store = open_store(home.path, before, clock)
        stack.push_async_callback(store.close)
        parts = Parts(source.path, SystemClock(), models or {})
        stack.push_async_callback(parts.close)
        stored, now = LiveDefinitions(home, store), clock.now()
        for name in await _chosen(store, [cases] if isinstance(cases, str) else cases, last or LAST):
            # Each scratch ledger knows one case, so the day's caps are kept here.
            if stopped := _cap_reached(sums, settings):
                break
            record = await stored_case.load_record(store, stored, name)
            replays = []
            for version in filter(None, (against, process)):
                with TemporaryDirectory(prefix="vorgang-whatif-") as scratch:
                    replays.append(
                        Replay(record, store, FixedDefinitions(version, settings), before, parts, Path(scratch))
                    )
                    await replays[-1].play(now, clock)
            sums.add(result := compare.result(replays.pop(), process, settings, *replays))
            (on_case or kept.append)(result)
    return {**sums.as_json(), "stopped": stopped, **({} if on_case else {"results": kept})}


def _edited(home: Folder, files: str | Path | Edits | None) -> tuple[Folder, Process, Settings]:
    """Loads and checks the edited files. Returns the folder whose settings apply, the process, and those settings."""
    source = Folder(Path(files).expanduser().absolute()) if isinstance(files, str | Path) else home
    texts = {**source.files(), **(files if isinstance(files, Mapping) else {})}
    named = {*files_among(texts), *source.files(), *(examples_of(name, text or "") for name, text in texts.items())}
    named |= {file for name, text in texts.items() for file in assets_of(name, text or "")}
    if strange := next((name for name in texts if name not in named and not name.lower().endswith(".md")), None):
        raise VorgangError(Problem("Only steps and events.yaml can be given as text.", shorten(strange, 80)))
    # Without settings of its own, the other folder must not fall back to the default model.
    source = source if source.has_settings() else home
    settings = source.settings()
    process = loading.load({name: text for name, text in texts.items() if text is not None})
    if (refusal := loading.errors(list(checks.problems(process, settings)))).problems:
        raise refusal
    return source, process, settings


async def _chosen(store: Store, cases: Sequence[str], last: int) -> list[str]:
    names = list(dict.fromkeys(map(storable, cases)))
    for name in names:  # before anything is spent
        [case] = await store.load([name])
        if not case.events:
            raise VorgangError(f'There is no case "{shorten(name, 60)}".')
        stored_case.refuse_erased(case)
    if not (names := names or (await store.read(read.recent, min(last, 2**62)))[::-1]):
        raise VorgangError('The store has no cases yet. "vorgang bench" tries the files on written ones.')
    return names


def _cap_reached(sums: compare.Sums, settings: Settings) -> str | None:
    spent = {"cost_per_day": sums.costs["spent"], "model_calls_per_day": sums.asked.total()}
    return next((name for name, used in spent.items() if used and used >= getattr(settings.limits, name)), None)
