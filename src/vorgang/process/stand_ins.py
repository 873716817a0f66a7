"""Stand-ins for variables that are not set, so that `check` can read the settings on a machine with no secrets."""

import os
import re
from io import StringIO
from typing import NamedTuple

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEY = re.compile(r"""([\w-]+)["']?: +["'\[]*([^:,{]*|\w+://[^\s,]*)$""")  # the key before a place, and what follows it
_BY_KEY = {
    r"url": "https://unset.invalid",
    r"port|concurrency|attempts|context": "1",
    r"^(from|to)$": "unset@unset.invalid",
    r"^hosts?$": "unset.invalid",
    r"^proxy$": "http://unset.invalid",
}
_SECRET = "unset" * 8  # as long as the longest that is asked for, and valid as base64


class Unset(NamedTuple):
    name: str
    line: int
    key: str
    stand_in: str


def unset(text: str, dotenv: str) -> list[Unset]:
    """Returns each use of a variable that has neither a value nor a default."""
    known: dict[str, str | None] = dict(os.environ)
    if dotenv:
        from dotenv import dotenv_values

        known = dotenv_values(stream=StringIO(dotenv), interpolate=False) | known
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        for use in () if line.lstrip().startswith("#") else _VARIABLE.finditer(line.partition(" #")[0]):
            key, begun = before.groups() if (before := _KEY.search(line[: use.start()][-500:])) else ("", "")
            fitting = (value for pattern, value in _BY_KEY.items() if re.search(pattern, key) and not begun)
            value = "1" if begun.endswith(":") else next(fitting, _SECRET)
            value += "/api/projects/unset" * (key == "base_url" and not begun and "foundry" in text)
            found += [] if known.get(use[1]) else [Unset(use[1], number, key, value)]
    return found


def filled(text: str, dotenv: str) -> tuple[str, str]:
    """Returns the texts of vorgang.yaml and .env, with a variable of its own for each stand-in."""
    lines = text.split("\n")
    for number, one in enumerate(unset(text, dotenv)):
        lines[one.line - 1] = lines[one.line - 1].replace(f"${{{one.name}}}", f"${{VORGANG_UNSET_{number}}}", 1)
        dotenv += f"\nVORGANG_UNSET_{number}={one.stand_in}"
    return "\n".join(lines), dotenv
