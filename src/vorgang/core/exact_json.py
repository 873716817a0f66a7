"""JSON with exact numbers, and without anything that two parsers or two stores would read differently."""

import json
import re
import secrets
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from vorgang.core.errors import shorten

Json = Any
Data = dict[str, Any]

MAX_DEPTH = 40
MAX_DIGITS = 100  # 1e999999999 is eleven bytes to read and a gigabyte to write
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class JsonError(ValueError):
    """A text or value is not JSON that can be stored. The message says where and why."""


def _object(pairs: list[tuple[str, Json]]) -> Data:
    found: Data = {}
    for key, value in pairs:
        if key in found:
            raise JsonError(f'the key "{shorten(key, 60)}" appears twice')
        found[key] = value
    return found


_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_object)
_STORED = json.JSONDecoder(parse_float=Decimal)


def parse_at(text: str, start: int) -> tuple[Json, int]:
    """Returns the value that begins at `start`, and where it ends. Raises JsonError."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise JsonError(f"{error.msg.removesuffix(' at')} at {line}column {error.colno}") from None
    except RecursionError:
        raise JsonError(f"nested deeper than {MAX_DEPTH} levels") from None
    except JsonError:
        raise
    except (ValueError, ArithmeticError):
        raise JsonError(f"a number has more than {MAX_DIGITS} digits") from None
    return plain(value), end


def parse(text: str) -> Json:
    """Returns the one JSON value that a text from outside holds. Raises JsonError."""
    value, end = parse_at(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        raise JsonError(f"more text follows the JSON value, at character {end + 1}")
    return value


def plain(value: object, path: str = "", depth: int = 0) -> Json:
    """Returns a Python value as storable JSON, or raises a JsonError that names the field that is not."""
    if type(value) is int and abs(value) < 2**63 and depth <= MAX_DEPTH:
        return value

    def refuse(cause: str) -> JsonError:
        return JsonError(f"{shorten(path, 100)}: {cause}" if path else cause)

    if depth > MAX_DEPTH:
        raise refuse(f"nested deeper than {MAX_DEPTH} levels")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            name = "a NUL character" if found[0] == "\0" else "half of a Unicode surrogate pair"
            raise refuse(f"has {name} at position {found.start() + 1}, which cannot be stored")
        return str(value)
    if isinstance(value, int | float | Decimal):
        number = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
        if not number.is_finite():
            raise refuse(f"{number} is not a JSON number")
        if abs(number.adjusted()) > MAX_DIGITS or len(number.as_tuple().digits) > MAX_DIGITS:
            raise refuse(f"a number has more than {MAX_DIGITS} digits")
        return value if isinstance(value, int) else number
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict | Mapping):
        if not all(isinstance(key, str) for key in value):
            raise refuse("has a key that is not text")
        return {plain(k, child(path, k)): plain(v, child(path, k), depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry, child(path, index), depth + 1) for index, entry in enumerate(value)]
    raise refuse(f"a {type(value).__name__} is not a JSON value")


def child(path: str, key: str | int) -> str:
    """Returns the path of a field or list entry below `path`, such as "lines[0].price"."""
    if isinstance(key, int):
        return f"{path}[{key}]"
    return f"{path}.{key}" if path else key


# The standard library cannot write a decimal digit for digit. So it writes a string between two of these marks,
# which no data can hold since they never leave the process, and the quotes are taken off afterwards.
_MARK = secrets.token_hex(16)


def _spelled(value: object) -> Json:
    if isinstance(value, Decimal):
        return f"{_MARK}{value:f}{_MARK}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


_ENCODERS = {
    spaced: json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=separators, default=_spelled).encode
    for spaced, separators in {False: (",", ":"), True: (", ", ": ")}.items()
}


def dumps(value: Json, *, spaced: bool = False) -> str:
    """Returns the one spelling that is stored and hashed: keys in their order, UTF-8, numbers digit for digit."""
    text = _ENCODERS[spaced](value)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "") if _MARK in text else text


def loads(stored: str) -> Json:
    """Reads back what `dumps` wrote."""
    return _STORED.decode(stored)
