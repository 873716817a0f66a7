"""Reads the plainest `log` and `inbox` lines. Typer's parser imports pydantic, which takes a third of their time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_ARGUMENTS = {"log": 1, "inbox": 0}


@dataclass
class Line:
    obj: Path  # all that these commands take from Typer's context
    command: str
    arguments: list[str]
    as_json: bool
    settings: Path | None = None


def read(words: Sequence[str]) -> Line | None:
    """Returns a plain `log` or `inbox` line, and None for any other, so that Typer alone explains a mistake."""
    before: dict[str, Path] = {}
    while words[2:] and words[0] in ("-C", "--settings"):
        before[words[0]], words = Path(words[1]), words[2:]
    if not words or words[0] not in _ARGUMENTS:
        return None
    arguments = [word for word in words[1:] if word != "--json"]
    if len(arguments) > _ARGUMENTS[words[0]] or any(word.startswith("-") for word in arguments):
        return None
    return Line(before.get("-C", Path()), words[0], arguments, "--json" in words, before.get("--settings"))
