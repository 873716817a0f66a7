"""Reads records from JSON Lines, a JSON array, or objects that each span several lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from vorgang.core import exact_json
from vorgang.core.errors import suggest
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import MAX_ROW, Record
from vorgang.formats.tables.source import Source

_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)  # only finds the end: exact_json judges the value
_SIGN = re.compile(r"\S")


class _Stream:
    """Cuts a file into the texts of its JSON values, without reading all of it at once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._pieces = source.text()
        self._text, self._at = "", 0
        self.line = 1

    def _more(self) -> bool:
        """Reads on, and returns whether there was more. It doubles the text, so a long value is parsed few times."""
        parts, wanted = [self._text[self._at :]], len(self._text) - self._at
        for piece in self._pieces:
            parts.append(piece)
            if (wanted := wanted - len(piece)) < 0:
                break
        self._text, self._at = "".join(parts), 0
        return len(parts) > 1

    def take(self, length: int) -> str:
        taken = self._text[self._at : self._at + length]
        self._at += length
        self.line += taken.count("\n")
        return taken

    def peek(self) -> str:
        while not (found := _SIGN.search(self._text, self._at)):
            self.take(len(self._text) - self._at)
            if not self._more():
                return ""
        self.take(found.start() - self._at)
        return found[0]

    def value(self) -> tuple[int, str]:
        self.peek()
        while True:
            try:
                end = _SKIPPER.raw_decode(self._text, self._at)[1]
            except RecursionError:
                cause = f"This is nested deeper than {exact_json.MAX_DEPTH} levels."
                raise self._source.error(cause, self.line) from None
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if cut_off and len(self._text) - self._at > MAX_ROW:
                    cause = f"This object is longer than {MAX_ROW:,} characters, which is the limit."
                    raise self._source.error(cause, self.line) from None
                if not cut_off or not self._more():
                    raise self._source.error(f"This is not JSON: {error.msg.removesuffix(' at')}.", line) from None
            else:
                return self.line, self.take(end - self._at)


def _values(source: Source) -> Iterator[tuple[int, str]]:
    stream = _Stream(source)
    while sign := stream.peek():
        if sign != "[":
            yield stream.value()
            continue
        stream.take(1)
        while stream.peek() != "]":
            yield stream.value()
            if (sign := stream.peek()) == ",":
                stream.take(1)
                if stream.peek() == "]":
                    raise source.error("This is not JSON: a comma stands before the closing bracket.", stream.line)
            elif sign != "]":
                cause = "a comma is missing" if sign else "the file ends before the list is closed"
                raise source.error(f"This is not JSON: {cause}.", stream.line)
        stream.take(1)


def _is_json_lines(source: Source) -> bool:
    if _Stream(source).peek() == "[":
        return False
    first, *second = islice((line.strip() for line in source.lines() if line.strip()), 2)
    return not first.startswith("{") or first.endswith("}") or not second or second[0].startswith("{")


def _record(line: int, text: str, options: Options, what: str) -> Record:
    try:
        row = exact_json.parse(text)
    except exact_json.JsonError as error:
        return Record(line, faults=[f"This {what} is not one JSON object: {error}."])
    if not isinstance(row, dict):
        return Record(line, faults=[f"This {what} is not a JSON object. Each event is one {{...}}."])
    roles = options.roles
    for key in roles.values():
        if row.get(key) is None:
            hint = "" if key in row else suggest(key, row)
            return Record(line, faults=[f'This {what} has no value for "{key}".{hint}'])
    data: exact_json.Data = {}
    for key in (key for key in row if key not in roles.values() and key not in options.ignore):
        if (name := options.rename.get(key, key)) in data:
            return Record(line, faults=[f'After --rename, this {what} has "{name}" twice.'])
        data[name] = row[key]
    return Record(line, data, {role: row[key] for role, key in roles.items()})


def records(source: Source, options: Options) -> Iterator[Record]:
    """Yields one record for each object in the file."""
    if _is_json_lines(source):
        lines = enumerate(source.lines(), 1)
        return (_record(number, line.removesuffix("\n"), options, "line") for number, line in lines if line.strip())
    return (_record(line, text, options, "entry") for line, text in _values(source))
