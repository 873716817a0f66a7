"""Reads a folder and says what is wrong with it."""

from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.process import checks, graphs, loading
from vorgang.process.folders import Folder


def inspect(folder: Folder) -> tuple[Settings | None, Process | None, list[Problem]]:
    """The process comes back only if it has no error."""
    settings, process, problems = None, None, list[Problem]()
    try:
        settings = folder.settings()
    except VorgangError as error:
        problems += error.problems
    try:
        process = loading.load(folder.files())
    except VorgangError as error:
        problems += error.problems
    if settings and process:
        problems += checks.problems(process, settings)
    return settings, process if all(problem.warning for problem in problems) else None, list(dict.fromkeys(problems))


def errors(problems: list[Problem]) -> VorgangError:
    return VorgangError(*(problem for problem in problems if not problem.warning))


def graph(folder: str | Path = ".", *, mermaid: bool = False) -> str:
    """The process as a tree of text, or as a Mermaid flowchart."""
    process = loading.load(Folder(Path(folder)).files())
    return graphs.as_mermaid(process) if mermaid else graphs.as_text(process)
