"""A process folder on disk."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError, storable
from vorgang.core.settings import Settings
from vorgang.formats import yaml
from vorgang.formats.text import decode
from vorgang.process import settings

MAX_BYTES = 2_000_000
_HEADER = re.compile(r"\s*---.*?\n(?=---)", re.S)
MAX_FOLDERS = 500  # that are searched for stray steps
_STEP_KEY = re.compile(r"^(listens|joins|kind) *:", re.M)
_SETTINGS = (settings.FILE, ".env")
_YAML = ("events.yaml", settings.FILE)


def read_text(path: Path, name: str) -> str:
    """Returns a file's text in NFC, however it was saved. `name` is what an error calls the file."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", name)) from None
    if len(raw) > MAX_BYTES:
        raise VorgangError(Problem(f"The file is larger than {MAX_BYTES} bytes.", name))
    text = unicodedata.normalize("NFC", decode(raw, name))
    # Here and not in the parser, which must still read every set of files that a store holds.
    if _is_step(name) and (header := _HEADER.match(text)):
        yaml.refuse_odd_indentation(header[0], name)
    elif name.lower().endswith((".yaml", ".yml")):
        yaml.refuse_odd_indentation(text, name)
    return text


def _is_step(name: str) -> bool:
    # Editors leave lock and backup files beside the real one.
    return name.lower().endswith(".md") and name.lower() != "readme.md" and not name.startswith((".", "~$", "#"))


@dataclass(frozen=True)
class Folder:
    path: Path
    calls_model: Callable[[str], bool] | None = None  # None: all. The others need no key on this machine.

    def _entries(self) -> list[Path]:
        try:
            return sorted(self.path.iterdir())
        except OSError as error:
            raise VorgangError(Problem(f"The folder cannot be read: {error.strerror}.", str(self.path))) from None

    def _misnamed(self, name: str) -> str | None:
        """Returns the YAML file that a file of this name is meant to be, if it is not named so."""
        if name not in _YAML and (meant := name.lower().replace(".yml", ".yaml")) in _YAML:
            return meant
        meant = name.removesuffix(".txt")  # Notepad adds this ending, and Windows hides it
        return meant if meant != name and meant in _YAML and not (self.path / meant).exists() else None

    def settings(self, *, reading_only: bool = False) -> Settings:
        for entry in self._entries():
            # Passing over it would mean running on the defaults, with another store and another model.
            if meant := self._misnamed(entry.name):
                raise VorgangError(Problem(f"Rename this file to {meant}.", entry.name))
        text, dotenv = (read_text(self.path / name, name) if (self.path / name).exists() else "" for name in _SETTINGS)
        return settings.read(text, dotenv, reading_only=reading_only, calls_model=self.calls_model)

    def has_settings(self) -> bool:
        return any(name == settings.FILE and size > 0 for name, size, _ in self.stamp())

    def files(self) -> dict[str, str]:
        """Returns the texts of events.yaml and the steps, by file name."""
        paths = [
            path for path in self._entries() if path.name == _YAML[0] or (_is_step(path.name) and not path.is_dir())
        ]
        names = [unicodedata.normalize("NFC", storable(path.name)) for path in paths]
        return {name: read_text(path, name) for name, path in zip(names, paths, strict=True)}

    def ignored(self) -> Iterator[Problem]:
        """Warns of what looks as if it had an effect, and has none: steps in subfolders, and odd variables."""
        if (self.path / settings.FILE).exists():
            yield from settings.unknown_variables(read_text(self.path / settings.FILE, settings.FILE))
        for root, folders, names in islice(os.walk(self.path), MAX_FOLDERS):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
            for path in (Path(root, name) for name in sorted(names) if _is_step(name) and Path(root) != self.path):
                name = storable(path.relative_to(self.path).as_posix())
                with suppress(VorgangError):  # what cannot be read is no step
                    if (header := _HEADER.match(read_text(path, name))) and _STEP_KEY.search(header[0]):
                        cause = "This step is in a subfolder, so it never runs. Move it up, beside events.yaml."
                        yield Problem(f'{cause} To keep it out, begin the folder\'s name with "_".', name, 1, True)

    def stamp(self) -> tuple[tuple[str, int, int], ...]:
        """Returns a value that changes whenever a step, the event types or the settings do."""
        stamps = []
        for path in self._entries():
            if _is_step(path.name) or path.name in (*_YAML, *_SETTINGS):
                try:
                    facts = path.stat()
                    stamps.append((path.name, facts.st_size, max(facts.st_mtime_ns, facts.st_ctime_ns)))
                except OSError:
                    stamps.append((path.name, -1, 0))
        return tuple(stamps)

    def quiet_for(self) -> float:
        """Seconds since the last change, a removed file included."""
        latest = max([self.path.stat().st_mtime_ns, *(changed for *_, changed in self.stamp())])
        return max(0.0, time.time() - latest / 1e9)
