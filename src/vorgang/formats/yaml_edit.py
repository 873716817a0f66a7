"""Changes a YAML text as little as it takes to give it another value. Comments, order and quotes stay.

A value is None, a text, a list or a dictionary. Numbers and truth values are texts too, as they stand in the file.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import MappingNode, ScalarNode, SequenceNode

from vorgang.core.errors import VorgangError
from vorgang.core.i18n import worded
from vorgang.formats import yaml
from vorgang.formats.yaml import Node

Value = Any
_Splice = tuple[int, int, str]
_INLINE = 90  # characters up to which a list or a set of keys goes on one line
_BARE = re.compile(r"(?:-(?=\d)|\w)(?:[^\s:#]|:(?=\S)|(?<=\S)#| (?=\S))*")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Quoted(str):
    """A text that keeps its quotes wherever it goes, so that "5" does not become a number."""


def value_of(text: str, file: str = "") -> Value:
    """Returns the text's value. Raises VorgangError if it is not valid YAML."""

    def plain(node: Node) -> Value:
        if isinstance(node.content, dict):
            return {key: plain(entry) for key, entry in node.content.items()}
        if isinstance(node.content, list):
            return [plain(entry) for entry in node.content]
        return None if node.empty else node.content if node.bare else Quoted(node.content)

    return plain(yaml.parse(text, file))


def inline(value: Value, in_brackets: bool = False) -> str:
    """Spells a value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key, True)}: {inline(entry, True)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(inline(entry, True) for entry in value)}]"
    if value is None:
        return "null"
    is_bare = _BARE.fullmatch(value) and value.isprintable() and value.lower() != "null"
    if is_bare and not isinstance(value, Quoted) and not (in_brackets and re.search(r"[][{},:?]", value)):
        return str(value)
    return _UNPRINTABLE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(value, ensure_ascii=False))


def _pair(key: str, value: Value, column: int) -> str:
    return f"{inline(key)}:{_after_colon(key, value, column)}"


def _entry(value: Value, column: int) -> str:
    between = "\n" + " " * (column + 2)
    is_block = isinstance(value, dict) and value
    return "- " + (
        between.join(_pair(key, own, column + 2) for key, own in value.items()) if is_block else inline(value)
    )


def _after_colon(key: str, value: Value, column: int) -> str:
    """Spells the value of a key that stands in this column."""
    below = "\n" + " " * (column + 2)
    if isinstance(value, str) and re.fullmatch(r"\S.*(\n+.*\S)+\n?", value) and value.replace("\n", "").isprintable():
        return (" |" if value.endswith("\n") else " |-") + re.sub(r"\n(?=.)", below, f"\n{value.rstrip()}")
    if not value or isinstance(value, str):
        return "" if value is None else f" {inline(value)}"
    entries = value.values() if isinstance(value, dict) else value
    is_short = len(inline(value)) <= _INLINE and not any(isinstance(entry, dict) for entry in entries)
    if is_short and (isinstance(value, list) or (column and key != "fields")):
        return f" {inline(value)}"
    if isinstance(value, dict):
        return "".join(below + _pair(name, own, column + 2) for name, own in value.items())
    return "".join(below + _entry(entry, column + 2) for entry in value)


def spelled(pairs: dict[str, Value]) -> str:
    """Returns the text of a new file with these keys."""
    return "".join(f"{_pair(key, value, 0)}\n" for key, value in pairs.items())


def _name(key: Any) -> str:
    return " ".join(key.value.split())


def _renames(old: dict[str, Value], new: dict[str, Value]) -> dict[str, str]:
    """Returns the keys in whose place another one stands now."""
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return {was: now for was, now in pairs if was not in new and now not in old}


@dataclass(frozen=True)
class _Source:
    """A text, and the splices that turn one of its nodes into another value."""

    text: str

    def line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def line_end(self, at: int) -> int:
        return self.text.index("\n", at)

    def after_colon(self, key: Any) -> int:
        return self.text.index(":", key.end_mark.index) + 1

    def end(self, node: Any, key: Any = None) -> int:
        """Returns where a node's own text ends. The library counts the comments after a block as a part of it."""
        if isinstance(node, ScalarNode):
            if key and not node.value and not node.style:
                return self.after_colon(key)
            return int(node.start_mark.index) + len(self.text[node.start_mark.index : node.end_mark.index].rstrip())
        if node.flow_style:
            return int(node.end_mark.index)
        return self.end(*reversed(node.value[-1])) if isinstance(node, MappingNode) else self.end(node.value[-1])

    def within(self, node: Any, old: Value, new: Value) -> list[_Splice] | None:
        """Returns the splices inside a list or a set of keys, or None if it has to be spelled anew."""
        if not new or not old or isinstance(node, ScalarNode) or type(old) is not type(new):
            return None
        if node.flow_style:
            return list(self._in_brackets(node, old, new))
        return list(self._entries(node, old, new) if isinstance(node, SequenceNode) else self._pairs(node, old, new))

    def _in_place(self, node: Any, old: Value, new: Value, in_brackets: bool) -> Iterator[_Splice]:
        if old != new:
            inner = self.within(node, old, new)
            yield from [(node.start_mark.index, self.end(node), inline(new, in_brackets))] if inner is None else inner

    def _in_brackets(self, node: Any, old: Value, new: Value) -> Iterator[_Splice]:
        is_map, count = isinstance(node, MappingNode), len(old)
        is_braced = self.text[node.end_mark.index - 1] in "]}" and len(node.value) == count
        renames = _renames(old, new) if is_map else {}
        is_kept = [renames.get(key, key) for key in old] == list(new)[:count] if is_map else len(new) >= count
        if not (is_braced and is_kept):
            yield node.start_mark.index, self.end(node), inline(new)
            return
        for own, was, now in zip(node.value, old, new, strict=False):
            if is_map and was != now:
                yield own[0].start_mark.index, own[0].end_mark.index, inline(now, True)
            yield from (
                self._in_place(own[1], old[was], new[now], True) if is_map else self._in_place(own, was, now, True)
            )
        if more := dict(list(new.items())[count:]) if is_map else new[count:]:
            last = self.end(node.value[-1][1] if is_map else node.value[-1])
            yield last, last, f", {inline(more)[1:-1]}"

    def _pairs(self, node: Any, old: dict[str, Value], new: dict[str, Value]) -> Iterator[_Splice]:
        first, renames = node.value[0][0].start_mark, _renames(old, new)
        gap = "\n" * (not first.column and "\n\n" in self.text)  # as between event types
        ends: dict[str, int] = {}
        for number, (key, value) in enumerate(node.value):
            was, start, end = _name(key), key.start_mark.index, self.line_end(self.end(value, key))
            if (now := renames.get(was, was)) in new:
                ends[now] = end
                yield from [(start, key.end_mark.index, inline(now))] if now != was else ()
                yield from self._value(key, value, old[was], new[now])
            elif was == "<<":
                continue
            elif self.text[self.line_start(start) : start].strip():  # it stands after a list's dash
                following = (
                    other for other, _ in node.value[number:] if renames.get(_name(other), _name(other)) in new
                )
                yield start, next((other.start_mark.index for other in following), end), ""
            else:
                yield self.line_start(start), end + 1 + bool(gap and self.text.startswith("\n\n", end)), ""
        at, indent = None, " " * first.column
        for name, value in new.items():
            if name in ends:
                at = ends[name]
            elif name not in old or old[name] != value:  # or else "<<" gives it
                pair = _pair(name, value, first.column)
                yield (at, at, f"\n{gap}{indent}{pair}") if at else (first.index, first.index, f"{pair}\n{gap}{indent}")

    def _value(self, key: Any, node: Any, old: Value, new: Value) -> Iterator[_Splice]:
        if old == new:
            return
        if (inner := self.within(node, old, new)) is not None:
            yield from inner
            return
        start, end = self.after_colon(key), self.end(node, key)
        head, newline, rest = _after_colon(_name(key), new, key.start_mark.column).partition("\n")
        comment = self.text[end : self.line_end(end)]
        if "\n" in self.text[start:end]:  # a block has its comment after the colon
            found = re.match(r" *[|>]?[-+]?( +#.*)", self.text[start:end])
            comment = found[1] if found else ""
        yield start, self.line_end(end), head + comment + newline + rest

    def _entries(self, node: Any, old: list[Value], new: list[Value]) -> Iterator[_Splice]:
        dashes = [self.text.rindex("-", 0, entry.start_mark.index) for entry in node.value]
        spans = [
            (self.line_start(dash), self.line_end(self.end(entry)) + 1)
            for dash, entry in zip(dashes, node.value, strict=True)
        ]
        column = dashes[0] - spans[0][0]
        matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
        for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
            if tag == "equal":
                continue
            gone, added = list(range(start, stop)), new[new_start:new_stop]
            while gone and added and added[0] not in old:
                yield from self._in_place(node.value[gone[0]], old[gone.pop(0)], added.pop(0), False)
            yield from ((*spans[number], "") for number in gone)
            at = spans[stop - 1][1] if stop else spans[0][0]
            for entry in added:  # one that has moved takes its comments along
                moved = entry in old and self.text[slice(*spans[old.index(entry)])]
                yield at, at, moved or f"{' ' * column}{_entry(entry, column)}\n"


def rewritten(text: str, new: Value, file: str = "") -> str:
    """Returns the text with this value. Raises VorgangError where that cannot be done safely, as behind an alias."""
    if (old := value_of(text, file)) == new:
        return text
    whole = text if text.endswith("\n") else f"{text}\n"
    try:
        splices = _Source(whole).within(yaml.compose(whole, file, 1), old, new)
        for start, end, piece in sorted(splices or (), key=lambda splice: splice[:2])[
            ::-1
        ]:  # equal places keep their order
            whole = whole[:start] + piece + whole[end:]
        whole = spelled(new) if splices is None else whole
        if value_of(whole, file) == new:
            return whole
    except (VorgangError, ValueError):
        pass
    raise VorgangError(
        worded("This part of the file is written in a way that a form cannot change. Change its text.")
    ).at(file)
