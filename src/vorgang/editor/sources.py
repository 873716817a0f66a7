"""A draft's files as values that can be changed, and as texts again with only those changes."""

from copy import deepcopy
from typing import Any

from vorgang.core.errors import VorgangError
from vorgang.core.i18n import worded
from vorgang.editor.edits import Files
from vorgang.formats import yaml_edit
from vorgang.formats.yaml_edit import Value
from vorgang.process import step_file
from vorgang.process.event_types import FILE, files_among

Pairs = dict[str, Value]


def listed(value: Value) -> list[Value]:
    """Returns the entries of a key that takes one value or a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def unlisted(entries: list[Value]) -> Value:
    return entries[0] if len(entries) == 1 else entries


def parts_of(file: str, text: str) -> tuple[Pairs, str]:
    """Returns a step's header and body. Raises VorgangError if it has no header that can be read."""
    found = step_file.HEADER.match(text)
    if not found or not isinstance(header := yaml_edit.value_of(found[2], file), dict):
        raise VorgangError(worded("This file has no header.")).at(file)
    return header, found[3].strip()


def with_parts(file: str, text: str, header: Pairs, body: str) -> str:
    """Returns a step's text with this header and body."""
    found = step_file.HEADER.match(text)
    assert found
    below = found[3] if found[3].strip() == body.strip() else f"\n{body.strip()}".rstrip() + "\n"
    head = yaml_edit.rewritten(found[2], header, file)
    return text[: found.start(2)] + head + text[found.end(2) : found.start(3)] + below


def with_key(pairs: Pairs, old: str, new: str) -> None:
    """Gives a key another name, in its place."""
    entries = [(new if key == old else key, value) for key, value in pairs.items()]
    pairs.clear()
    pairs.update(entries)


class Sources:
    """The files, of which those that are asked for can be changed in place."""

    def __init__(self, files: Files) -> None:
        self._texts = dict(files)
        self._values: dict[str, Any] = {}
        self.bodies: dict[str, str] = {}
        self.home = ""  # the included folder, with its slash, that gets new steps and types
        self._types: Pairs | None = None

    @property
    def types(self) -> Pairs:
        """The types of all files that declare some."""
        if self._types is None:
            declared = [self.value(file) or {} for file in files_among(self._texts)]
            if not all(isinstance(one, dict) for one in declared):
                raise VorgangError(worded("The file declares no event type.")).at(FILE)
            self._types = {name: keys for one in declared for name, keys in one.items()}
        return self._types

    def _file_of(self, name: str) -> str:
        """Returns the file in which a type stands, or has stood under its last name."""
        files, keys = files_among(self._texts), self.types[name]
        names = [name, *reversed(listed(keys.get("formerly") if isinstance(keys, dict) else None))]
        known = (file for one in names for file in files if one in (self.value(file) or ()))
        return next(known, self.home + FILE if self.home + FILE in files else files[0])

    def value(self, file: str) -> Any:
        """Returns a step's header, or all of a YAML file."""
        if file not in self._values:
            if file.lower().endswith(".md"):
                self._values[file], self.bodies[file] = parts_of(file, self._texts[file])
            else:
                self._values[file] = yaml_edit.value_of(self._texts[file], file)
        return self._values[file]

    def definition(self, name: str) -> Pairs:
        """Returns the keys of an event type."""
        self.types[name] = self.types[name] or {}
        found: Pairs = self.types[name]
        return found

    def owner(self, name: str) -> str:
        """Returns the type in which this one's fields are written down."""
        like = (self.types[name] or {}).get("like")
        return self.owner(like) if like else name

    def copy_of(self, name: str, fields: list[str]) -> Pairs:
        """Returns the keys for a new type with these fields of an existing one."""
        own = (self.types[self.owner(name)] or {}).get("fields") or {}
        if not own.keys() >= set(fields) or (fields and len(fields) == len(own)):
            return {"like": name}
        return {"fields": {field: deepcopy(own[field]) for field in fields}} if fields else {}

    def add(self, file: str, header: Pairs, body: str) -> None:
        self._texts[file] = f"---\n{yaml_edit.spelled(header)}---\n{body.strip()}".rstrip() + "\n"

    def remove(self, file: str) -> None:
        self._values.pop(file, None)
        del self._texts[file]

    def move(self, file: str, to: str) -> None:
        self._texts[to] = self._text(file)
        self.remove(file)

    def __contains__(self, file: str) -> bool:
        return file.casefold() in map(str.casefold, self._texts)

    def _text(self, file: str) -> str:
        if file not in self._values:
            return self._texts[file]
        if file in self.bodies:
            return with_parts(file, self._texts[file], self._values[file], self.bodies[file])
        if files_among([file]):
            types = {
                name: keys or None if keys == {} else keys
                for name, keys in self.types.items()
                if self._file_of(name) == file
            }
            return yaml_edit.rewritten(self._texts[file], types, file)
        return yaml_edit.rewritten(self._texts[file], self._values[file], file)

    def files(self) -> dict[str, str]:
        return {file: self._text(file) for file in self._texts}
