"""A process folder that is opened on another store than its settings name, as a user's test does."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import Settings
from vorgang.formats import yaml
from vorgang.formats.yaml import Node
from vorgang.process import settings
from vorgang.process.folder import Folder, read_text

_NEEDED = re.compile(r"\$\{(\w+)\}")  # a variable with no default
# Long enough, and in base64, so that it passes for any kind of secret.
_SECRET = "NotSetAndNotNeededInThisTest0000"
_PREFIX = "VORGANG_UNSET_"
# For a variable that begins a key's value, by the end of the key's name.
_BEGINNINGS = {"url": "https://unset.invalid", "port": "1", "from": "unset@example.org", "to": "unset@example.org"}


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
        try:
            found = super().settings(reading_only=reading_only)
        except VorgangError:
            if (filled := self._with_placeholders(reading_only)) is None:
                raise
            found = filled
        return replace(found, store=self.store)

    def _with_placeholders(self, reading_only: bool) -> Settings | None:
        """Reads the settings with the unset variables of unused places filled in. None if there is no such one."""
        file, own = Path(os.environ.get("VORGANG_SETTINGS") or self.path / settings.FILE), self.path / ".env"
        text, dotenv = (read_text(path, path.name) if path.exists() else "" for path in (file, own))
        known = dotenv_values(stream=StringIO(dotenv), interpolate=False) | dict(os.environ)
        unset = [found for found in _variables(yaml.parse(text, file.name), ()) if not known.get(found[0])]
        # A placeholder must never reach what is really called.
        used = {name for name, place, _ in unset if not any(place[: len(one)] == one for one in self.unused)}
        if not (placeholders := {name: value for name, _, value in unset if name not in used}):
            return None
        # Put into the text, since an empty variable in the environment would win over one in .env.
        text = _NEEDED.sub(lambda one: f"${{{_PREFIX}{one[1]}}}" if one[1] in placeholders else one[0], text)
        dotenv = "".join(f"{_PREFIX}{name}={value}\n" for name, value in placeholders.items()) + dotenv
        return settings.read(text, dotenv, reading_only=reading_only, calls_model=self.calls_model)


def _variables(node: Node, place: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Yields each variable with no default: its name, its place, and a value that would do there."""
    if isinstance(node.content, dict):
        for key, entry in node.content.items():
            yield from _variables(entry, (*place, key))
    elif isinstance(node.content, list):
        for entry in node.content:
            yield from _variables(entry, place)
    else:
        for found in _NEEDED.finditer(node.content):
            ending = node.key.rpartition("_")[2] if found.start() == 0 else ""
            yield found[1], place, _BEGINNINGS.get(ending, _SECRET)
