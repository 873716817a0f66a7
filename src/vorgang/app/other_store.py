"""A process folder that is opened on another store than its settings name, as a user's test does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import Settings
from vorgang.formats import yaml
from vorgang.formats.yaml import Node
from vorgang.process import settings
from vorgang.process.folder import Folder


def place_of(store: str | Path) -> str:
    """Returns `store=` as the settings would have it. A path counts from the current folder."""
    if isinstance(store, str) and store.startswith(("postgresql://", "postgres://")):
        return store
    if store in ("", ":memory:") or re.match(r"[\w+]{2,}:/", str(store)) or Path(store).is_dir():
        raise VorgangError(Problem("It must be the path of a SQLite file, or a text with postgresql://.", "store="))
    return str(Path(store).expanduser().absolute())


@dataclass(frozen=True, kw_only=True, repr=False)
class OnOtherStore(Folder):
    """Its settings name `store`, so every connection goes there. What is not used needs none of its variables."""

    store: str
    unused: tuple[tuple[str, ...], ...]  # places in the settings, such as ("models", "default")

    def settings(self, *, reading_only: bool = False) -> Settings:
        if unset := [one.name for one in self.unset()]:
            root = yaml.parse(self._settings_texts()[0], settings.FILE)
            # A stand-in must never reach what is really called.
            for node in () if reading_only else self._values_in_use(root, ()):
                if name := next((name for name in unset if f"${{{name}}}" in node.content), None):
                    cause = "${{{}}} is not set. Set it in the environment, or in a file .env beside {}."
                    raise node.error(cause.format(name, settings.FILE))
        plain = Folder(self.path, self.calls_model, needs_secrets=False)
        return replace(plain.settings(reading_only=reading_only), store=self.store)

    def _values_in_use(self, node: Node, place: tuple[str, ...]) -> Iterator[Node]:
        if place in self.unused:
            return
        if isinstance(node.content, dict):
            for key, entry in node.content.items():
                yield from self._values_in_use(entry, (*place, key))
        elif isinstance(node.content, list):
            for entry in node.content:
                yield from self._values_in_use(entry, place)
        else:
            yield node
