"""A process folder on disk."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from vorgang.core import assets
from vorgang.core.errors import Problem, VorgangError, storable
from vorgang.core.i18n import worded
from vorgang.core.settings import Settings
from vorgang.formats import yaml
from vorgang.formats.text import decode
from vorgang.process import settings, stand_ins

MAX_BYTES = 2_000_000
_HEADER = re.compile(r"\s*---.*?\n(?=---)", re.S)
MAX_FOLDERS = 500  # that are searched for stray steps
_STEP_KEY = re.compile(r"^(listens|joins|kind) *:", re.M)
_EXAMPLES = re.compile(r"""^examples *: *["']?([^\n"'#]+?\.ya?ml)["']? *(?:#.*)?$""", re.M | re.I)
_DOCUMENT = re.compile(r"""^kind *: *["']?document\b""", re.M)
_ASSET = re.compile(
    r"""^(?:form|letterhead) *: *["']?([^\n"'#]+?)["']? *(?:#.*)?$|!\[[^\]\n]*\]\(<?([^)>\n]+)>?\)""", re.M
)
OTHER_SETTINGS = "VORGANG_SETTINGS"  # the variable that names a file in place of vorgang.yaml
_YAML = ("events.yaml", settings.FILE)


def _read(path: Path, name: str, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise VorgangError(Problem(worded("The file cannot be read: {}.", error.strerror), name)) from None
    if len(raw) > most:
        raise VorgangError(Problem(worded("The file is larger than {} bytes.", most), name))
    return raw


def read_text(path: Path, name: str) -> str:
    """Returns a file's text in NFC, however it was saved. `name` is what an error calls the file."""
    text = unicodedata.normalize("NFC", decode(_read(path, name, MAX_BYTES), name))
    # Here and not in the parser, which must still read every set of files that a store holds.
    if _is_step(name) and (header := _HEADER.match(text)):
        yaml.refuse_odd_indentation(header[0], name)
    elif name.lower().endswith((".yaml", ".yml")):
        yaml.refuse_odd_indentation(text, name)
    return text


def _is_step(name: str) -> bool:
    name = name.rpartition("/")[2]
    # Editors leave lock and backup files beside the real one.
    return name.lower().endswith(".md") and name.lower() != "readme.md" and not name.startswith((".", "~$", "#"))


def is_source(name: str, path: Path) -> bool:
    return path.name == _YAML[0] or (_is_step(name) and not path.is_dir())


def examples_of(name: str, text: str) -> str | None:
    """Returns the file that a step's header names under `examples`, if that can be one in the folder."""
    header = _HEADER.match(text) if _is_step(name) else None
    if not (found := header and _EXAMPLES.search(header[0])):
        return None
    return _own(found[1], name)


def _own(named: str, step: str) -> str | None:
    """Returns the name of a file that a step names, unless it leads out of the step's folder or to something hidden."""
    parts = (file := named.removeprefix("./")).replace("\\", "/").split("/")
    # The settings must never become a part of a stored definition.
    is_own = all(part and not part.startswith(".") and ":" not in part for part in parts) and file.lower() not in _YAML
    return assets.folder_of(step) + file if is_own else None


def assets_of(name: str, text: str) -> list[str]:
    """Returns the forms and pictures that a document's file names, as far as they can be in the folder."""
    if not (header := _HEADER.match(text) if _is_step(name) else None) or not _DOCUMENT.search(header[0]):
        return []
    named = (_own(in_header or in_body, name) for in_header, in_body in _ASSET.findall(text))
    return [file for file in named if file and assets.is_asset(file)]


@lru_cache(1000)
def _named_on_disk(path: Path, name: str, stamp: object) -> list[str]:
    """Returns the other files that a step's file names. It is read again only when its `stamp` changes."""
    try:
        text = read_text(path, path.name)
    except VorgangError:
        return []
    return [*filter(None, [examples_of(name, text)]), *assets_of(name, text)]


@lru_cache(100)
def _included(path: Path, stamp: object) -> tuple[str, ...]:
    """Returns the subfolders that these settings name. They are read again only when their `stamp` changes."""
    text = read_text(path, settings.FILE) if path.exists() else ""
    if "include" not in text or not (node := yaml.parse(text, settings.FILE).pairs().get("include")):
        return ()
    names = tuple(dict.fromkeys(name.removeprefix("./").rstrip("/\\") for name in node.names()))
    if not all(re.fullmatch(r"[^\W_][\w -]*", name) for name in names):
        raise node.must_be(worded("the names of folders beside vorgang.yaml"))
    return names


def _stamp(path: Path, name: str) -> tuple[str, int, int]:
    try:
        facts = path.stat()
    except OSError:
        return name, -1, 0
    return name, facts.st_size, max(facts.st_mtime_ns, facts.st_ctime_ns)


@dataclass(frozen=True)
class Folder:
    path: Path
    calls_model: Callable[[str], bool] | None = None  # None: all. The others need no key on this machine.
    needs_secrets: bool = True  # False: a variable that is not set gets a stand-in, so that all else can be checked

    @property
    def settings_file(self) -> Path:
        return Path(os.environ.get(OTHER_SETTINGS) or self.path / settings.FILE)

    def included(self) -> tuple[str, ...]:
        """Returns the subfolders that have steps and event types of their own."""
        return _included(self.settings_file, _stamp(self.settings_file, ""))

    def sources(self) -> dict[str, Path]:
        """Returns the entries of the folder and of those that it includes, by their names in a process."""
        paths = self._entries()
        for name in self.included():
            if (self.path / name).is_symlink() or not (self.path / name / _YAML[0]).is_file():
                raise VorgangError(Problem(worded('There is no folder "{}" with an events.yaml.', name), settings.FILE))
            paths += Folder(self.path / name)._entries()
        return {unicodedata.normalize("NFC", storable(path.relative_to(self.path).as_posix())): path for path in paths}

    def _entries(self) -> list[Path]:
        try:
            return sorted(self.path.iterdir())
        except OSError as error:
            raise VorgangError(
                Problem(worded("The folder cannot be read: {}.", error.strerror), str(self.path))
            ) from None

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
                raise VorgangError(Problem(worded("Rename this file to {}.", meant), entry.name))
        text, dotenv = self._settings_texts()
        if not self.needs_secrets:
            text, dotenv = stand_ins.filled(text, dotenv)
        return settings.read(text, dotenv, reading_only=reading_only, calls_model=self.calls_model)

    def _settings_texts(self) -> tuple[str, str]:
        file, dotenv = self.settings_file, self.path / ".env"
        is_there = file.exists() or file != self.path / settings.FILE  # one that was named must be there
        return read_text(file, settings.FILE) if is_there else "", read_text(dotenv, ".env") if dotenv.exists() else ""

    def unset(self) -> list[stand_ins.Unset]:
        """Returns the variables that the settings need, and that are not set."""
        return stand_ins.unset(*self._settings_texts())

    def language(self) -> str:
        """Returns the language of the settings, even if they have a mistake elsewhere."""
        with suppress(VorgangError):
            found = re.search(r"""^language: *["']?(de|en)\b""", read_text(self.settings_file, settings.FILE), re.M)
            return found[1] if found else "en"
        return "en"

    def has_settings(self) -> bool:
        return any(name == settings.FILE and size > 0 for name, size, _ in self.stamp())

    def files(self) -> dict[str, str]:
        """Returns the texts of events.yaml, the steps and the files that those name, by file name."""
        texts = {name: read_text(path, name) for name, path in self.sources().items() if is_source(name, path)}
        return (
            texts | {name: read_text(self.path / name, name) for name in self.example_files(texts)} | self.assets(texts)
        )

    def assets(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Returns the forms and pictures that these steps name, as far as they are in the folder."""
        named = self._inside({file for name, text in texts.items() for file in assets_of(name, text)})
        return {name: assets.as_text(_read(self.path / name, name, assets.MAX_BYTES)) for name in named}

    def example_files(self, texts: Mapping[str, str]) -> list[str]:
        """Returns the files of examples that these steps name, as far as they are in the folder."""
        return self._inside(set(filter(None, (examples_of(name, text) for name, text in texts.items()))))

    def _inside(self, named: set[str]) -> list[str]:
        home, secret = self.path.resolve(), ((self.path / settings.FILE).resolve(), self.settings_file.resolve())
        places = {name: (self.path / name).resolve() for name in sorted(named)}
        return [name for name, at in places.items() if at.is_file() and at.is_relative_to(home) and at not in secret]

    def ignored(self) -> Iterator[Problem]:
        """Warns of what looks as if it had an effect, and has none: steps in subfolders, and odd variables."""
        yield from settings.unknown_variables(self._settings_texts()[0])
        running = [self.path, *(self.path / name for name in self.included())]
        for name in (f"{name}/{settings.FILE}" for name in self.included()):
            if (self.path / name).exists():
                yield Problem(worded("An included folder's own settings are not read."), name, 1, True)
        for root, folders, names in islice(os.walk(self.path), MAX_FOLDERS):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
            for path in (Path(root, name) for name in sorted(names) if _is_step(name) and Path(root) not in running):
                name = storable(path.relative_to(self.path).as_posix())
                with suppress(VorgangError):  # what cannot be read is no step
                    if (header := _HEADER.match(read_text(path, name))) and _STEP_KEY.search(header[0]):
                        cause = worded("This step is in a subfolder, so it never runs. Move it up, beside events.yaml.")
                        yield Problem(
                            worded('{} To keep it out, begin the folder\'s name with "_".', cause), name, 1, True
                        )

    def stamp(self) -> tuple[tuple[str, int, int], ...]:
        """Returns a value that changes whenever a step, the event types or the settings do."""
        stamps = [_stamp(self.settings_file, settings.FILE)] if self.settings_file.exists() else []
        sources = {path.name: path for path in self._entries()}
        with suppress(VorgangError):  # loading the folder says what is wrong
            sources = self.sources()
        for name, path in sources.items():
            if _is_step(name) or path.name == _YAML[0] or name == ".env":
                stamps.append(_stamp(path, name))
                if _is_step(name):
                    stamps += [_stamp(self.path / own, own) for own in _named_on_disk(path, name, stamps[-1])]
        return tuple(stamps)

    def quiet_for(self) -> float:
        """Seconds since the last change, a removed file included."""
        stamps = self.stamp()
        folders = {self.path, *((self.path / name).parent for name, size, _ in stamps if size >= 0)}
        latest = max([*(_stamp(folder, "")[2] for folder in folders), *(changed for *_, changed in stamps)])
        return max(0.0, time.time() - latest / 1e9)
