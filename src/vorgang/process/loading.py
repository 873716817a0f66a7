"""Turns the texts of a folder, or of a stored set, into a process."""

import asyncio
import hashlib
from collections.abc import Mapping
from pathlib import Path

from vorgang.core import assets, exact_json
from vorgang.core.engine_event_types import ENGINE_TYPES
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import worded
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step
from vorgang.ports import Store
from vorgang.process import checks, event_types, step_file
from vorgang.process.folder import Folder, examples_of
from vorgang.process.graph import as_mermaid, as_text
from vorgang.steps import intake

_KEPT = 500  # definitions
_STORED: dict[str, Process] = {}


def load(files: Mapping[str, str]) -> Process:
    """Returns the process in these texts, by file name. Raises `VorgangError` with the problems of all files."""
    files = dict(sorted(files.items()))
    examples = {examples_of(name, text) for name, text in files.items()}
    if not (declaring := event_types.files_among(name for name in files if name not in examples)):
        hint = worded("Start a process with: vorgang init DIR")
        raise VorgangError(
            Problem(worded("This file is missing, so this is not a process folder. {}", hint), event_types.FILE)
        )
    declared = event_types.read({name: files[name] for name in declaring})
    steps: dict[str, Step] = {}
    problems: list[Problem] = []
    for file, text in files.items():
        if file.lower().endswith((".yaml", ".yml")) or assets.is_asset(file):
            continue
        try:
            step = step_file.read(file, text, {**declared, **ENGINE_TYPES}, files)
        except VorgangError as error:
            problems += error.problems
            continue
        if (first := steps.setdefault(step.name, step)) is not step:
            message = worded(
                '{} is also named "{}". If one is a copy, move it out of the folder.', first.file, step.name
            )
            problems.append(Problem(message, file, step.lines.get("name", 1)))
    if problems:
        raise VorgangError(*problems)
    digest = hashlib.sha256(exact_json.dumps(files).encode()).hexdigest()
    return Process(id=digest[:16], files=files, declared=declared, steps=intake.with_replies(steps))


async def stored(store: Store, definition: str) -> Process:
    """Returns the process of a stored definition. Its id is the hash of its files, so one loading serves all stores."""
    if definition not in _STORED:
        process = await asyncio.to_thread(load, await store.definition(definition))
        if len(_STORED) >= _KEPT:
            del _STORED[next(iter(_STORED))]
        _STORED[definition] = process
    return _STORED[definition]


def inspect(folder: Folder) -> tuple[Settings | None, Process | None, list[Problem]]:
    """Loads and checks a folder. Returns its settings, its process if there is no error, and all problems."""
    settings = process = None
    problems: list[Problem] = []
    try:
        settings = folder.settings()
    except VorgangError as error:
        problems += error.problems
    try:
        process = load(folder.files())
    except VorgangError as error:
        problems += error.problems
    if settings and process:
        problems += checks.problems(process, settings)
    return settings, process if all(problem.warning for problem in problems) else None, list(dict.fromkeys(problems))


def errors(problems: list[Problem]) -> VorgangError:
    """Returns the problems, without the warnings, as one error to raise."""
    return VorgangError(*(problem for problem in problems if not problem.warning))


def graph(folder: str | Path = ".", *, mermaid: bool = False) -> str:
    """The process as a tree of text, or as a Mermaid flowchart."""
    process = load(Folder(Path(folder)).files())
    return as_mermaid(process) if mermaid else as_text(process)
