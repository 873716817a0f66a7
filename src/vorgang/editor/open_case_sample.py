"""Which open cases a draft would strand. In a large store that takes seconds, so nobody waits for it."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import worded
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.editor import open_case_survey, stranded_cases
from vorgang.process import loading
from vorgang.stores import store_file

PATIENCE = 0.1  # seconds for which a page waits
REST = 30  # a survey is reused for this many times as long as it took, so that typing does not keep the store busy


class OpenCases:
    """A survey of the open cases, renewed in the background."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._seen, self._until = folder, open_case_survey.Survey(), 0.0
        self._processes: Mapping[str, Process] = {}
        self._found: dict[str, list[Problem]] = {}
        self._task: asyncio.Task[None] | None = None

    async def stranded(self, settings: Settings, live: Process, draft: Process) -> list[Problem] | None:
        """Returns the warnings about cases that the draft would strand, or None if they are not known yet."""
        if draft.id not in self._found or time.monotonic() > self._until:
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(asyncio.to_thread(self._look, settings, live, draft))
            await asyncio.wait([self._task], timeout=PATIENCE)
        return self._found.get(draft.id)

    def _look(self, settings: Settings, live: Process, draft: Process) -> None:
        try:
            if (began := time.monotonic()) > self._until:
                finals = [name for name, event_type in live.declared.items() if event_type.final]
                self._seen = open_case_survey.of(store_file(self._folder, settings) or settings.store, "", finals)
                known, sets = {**self._processes, live.id: live}, self._seen.definitions
                self._processes = {name: known.get(name) or loading.load(files) for name, files in sets.items()}
                self._until, self._found = began + REST * (time.monotonic() - began), {}
            found = stranded_cases.problems(draft, self._seen.samples, self._processes)
        except VorgangError:
            found = [Problem(worded("The store cannot be read, so open cases were not checked."), warning=True)]
        if not self._seen.whole:
            cause = worded("Only the {} most common histories of open cases were checked.", open_case_survey.MAX_SHAPES)
            found.append(Problem(cause, warning=True))
        self._found = {**self._found, draft.id: found}
