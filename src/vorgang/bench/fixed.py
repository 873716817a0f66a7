"""Definitions that stay as they are."""

from vorgang.core.settings import Settings
from vorgang.core.steps import Process


class Fixed:
    """The files as they were when the bench began: an edit meanwhile must not mix two versions into one figure."""

    def __init__(self, process: Process, settings: Settings) -> None:
        self._process, self.settings = process, settings

    async def newest(self) -> Process:
        return self._process

    async def get(self, definition: str) -> Process:
        return self._process

    async def load(self) -> None:
        pass

    refresh = activate = load
