"""`check`: the folder by itself, and against the cases that are open in its store."""

from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import worded
from vorgang.core.steps import Process
from vorgang.editor import open_case_survey, stranded_cases
from vorgang.process import loading, settings
from vorgang.process.folder import Folder
from vorgang.stores import store_file


def check(folder: str | Path = ".") -> list[Problem]:
    """The folder's errors and warnings. It reads the store if there is one, stores nothing and calls nothing else."""
    source = Folder(Path(folder), needs_secrets=False)
    own, process, problems = loading.inspect(source)
    if own and process:
        problems += source.ignored()
        for one in (unset := source.unset()):
            cause = worded("${{{}}} is not set here, so its value was not checked. A worker needs it.", one.name)
            problems.append(Problem(cause, settings.FILE, one.line, warning=True))
        if all(one.key != "store" for one in unset):
            problems += _stranded(store_file(Path(folder), own) or own.store, process)
    return problems


def _stranded(store: Path | str, process: Process) -> list[Problem]:
    try:
        seen = open_case_survey.of(store, process.id, [name for name, kind in process.declared.items() if kind.final])
        processes = {name: loading.load(files) for name, files in seen.definitions.items()}
    except VorgangError as error:
        cause = f"The store cannot be read, so open cases were not checked: {error}"
        return [Problem(cause, None if isinstance(store, Path) else settings.FILE, warning=True)]
    found = stranded_cases.problems(process, seen.samples, processes)
    if not seen.whole:
        most = open_case_survey.MAX_SHAPES
        cause = f"Only the {most} most common histories of open cases were checked. More may be stranded."
        found.append(Problem(cause, warning=True))
    return found
