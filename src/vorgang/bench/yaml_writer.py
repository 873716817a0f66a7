"""Writes YAML that is read back exactly. No value can become a key, a comment or a value of another type."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from vorgang.core.exact_json import Json, dumps
from vorgang.core.quantities import ambiguity

_PLAIN_KEY = re.compile(r"[^\W\d]\w*(?:[ .-]\w+)*")
_WIDTH = 100


def _quoted(text: str) -> str:
    # Files are normalised as they are read, and YAML takes some unprintable characters for line ends.
    stable = unicodedata.is_normalized("NFC", text)
    return "".join(
        char if char.isprintable() and (stable or char.isascii()) else f"\\U{ord(char):08x}" for char in dumps(text)
    )


def _key(name: str) -> str:
    return name if _PLAIN_KEY.fullmatch(name) else _quoted(name)


def _inline(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_inline(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, Decimal) and ambiguity(dumps(value)):
        return dumps(value) + "0"
    return _quoted(value) if isinstance(value, str) else dumps(value)


def yaml_lines(value: Json) -> Iterator[str]:
    """Yields the value as lines of YAML. What is short stays on one line."""
    if isinstance(value, list) and value:
        for entry in value:
            first, *rest = yaml_lines(entry)
            yield from (f"- {first}", *(f"  {line}" for line in rest))
    elif isinstance(value, dict) and value:
        for key, entry in value.items():
            if isinstance(entry, dict | list) and len(_inline(entry)) > _WIDTH:
                yield from (f"{_key(key)}:", *(f"  {line}" for line in yaml_lines(entry)))
            else:
                yield f"{_key(key)}: {_inline(entry)}"
    else:
        yield _inline(value)
