"""Reads YAML so that every value knows its line, and nothing is guessed: `no`, `01067` and `12:30` stay text."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import KeyToken, ScalarToken

from vorgang.core import exact_json, periods
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import MAX_DEPTH, Json
from vorgang.core.i18n import technical, worded
from vorgang.core.quantities import ambiguity, parse_duration

# Aliases can make a few lines into billions of values, or one long text into gigabytes.
MAX_VALUES = 200_000
MAX_TEXT = 20_000_000
_HINTS = {
    "mapping values are not allowed": worded("A value with a colon in it needs quotes, and keys must line up."),
    "found character '\\t'": worded("Indent with spaces, not tabs, and put none after a key or a value."),
    "found character '`'": worded("Remove the lines with ```, or put quotes round the value."),
    "found another document": worded('Remove this "---": a file holds one document.'),
    "found unknown escape": worded("Inside double quotes, write \\\\ for a backslash."),
    "expected <block end>": worded(
        "Check the indentation. A value that starts with a quote or {{ needs quotes round it."
    ),
    "expected ',' or": worded("Check the brackets. Inside them, a value with a comma, ${...} or {{ needs quotes."),
}
_ODD = "\xa0\u2000-\u200a\u202f\u3000"
_ODD_INDENT = re.compile(f"^[ -]*[{_ODD}]", re.M)
_ODD_SPACE = re.compile(f"^[ -]*[{_ODD}]|^[^:#]*:[{_ODD}]")
_RETYPE = worded(
    "This line has a no-break space, as text from a web page or Word does. Type an ordinary space in its place."
)

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,50})(\.[0-9]{1,50})?")
_TRUTH = {"true": True, "false": False}


@dataclass(frozen=True)
class Node:
    """A YAML value with its place. Its methods read it as one type, or raise a VorgangError that names the line."""

    content: "str | list[Node] | dict[str, Node]"
    file: str
    line: int
    key: str  # under which it stands, for messages
    bare: bool = False  # a scalar without quotes
    variable: bool = False  # it came from the environment, so it may be a secret

    def error(self, message: str) -> VorgangError:
        return VorgangError(Problem(message, self.file, self.line))

    def must_be(self, what: str) -> VorgangError:
        got = worded(', not "{}"', shorten(self.content, 60)) if isinstance(self.content, str) and self.content else ""
        subject = worded('"{}"', self.key) if self.key else worded("This")
        return self.error(worded("{} must be {}{}.", subject, what, got))

    @property
    def empty(self) -> bool:
        return self.bare and self.content in ("", "~", "null", "Null", "NULL")

    def text(self) -> str:
        if not isinstance(self.content, str):
            raise self.must_be(worded("text. If it has a colon or brackets in it, put quotes round it"))
        if self.empty or not self.content.strip():
            raise self.error(worded('"{}" has no value.', self.key))
        return self.content

    def name(self) -> str:
        return " ".join(self.text().split())

    def choice(self, *choices: str) -> str:
        if (word := self.text()) not in choices:
            raise self.error(worded('"{}" cannot be "{}".{}', self.key, shorten(word, 60), suggest(word, choices)))
        return word

    def boolean(self) -> bool:
        words = _TRUTH | {"yes": True, "no": False, "ja": True, "nein": False}
        if (word := self.text().lower()) not in words:
            raise self.must_be(worded("true or false"))
        return words[word]

    def number(self, least: int | None = None) -> Decimal:
        if not _NUMBER.fullmatch(digits := self.text()):
            raise self.must_be(worded("a number such as 1200 or 0.50"))
        if doubt := ambiguity(digits):
            raise self.error(doubt)
        if least is not None and Decimal(digits) < least:
            raise self.must_be(worded("at least {}", least))
        return Decimal(digits)

    def integer(self, least: int = 1, most: int = 10**12) -> int:
        if (number := self.number(least)) > most or number % 1:
            raise self.must_be(
                worded("a whole number from {} to {}", least, most) if number > most else worded("a whole number")
            )
        return int(number)

    def duration(self) -> timedelta:
        if not (length := parse_duration(self.text())):
            raise self.must_be(worded("a length of time such as 30s, 2h or 7 days"))
        return length

    def period(self) -> timedelta:
        """A length of time that may also be given in working days."""
        if not (length := periods.parse_period(self.text())):
            raise self.error(periods.WERKTAGE) if "werktag" in self.text().lower() else self.must_be(periods.EXPECTED)
        return length

    def entries(self) -> list["Node"]:
        """The entries of a list. A single value stands for a list of one."""
        if self.empty:
            raise self.error(worded('"{}" has no value.', self.key))
        return self.content if isinstance(self.content, list) else [self]

    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entry.name() for entry in self.entries()))

    def pairs(self) -> dict[str, "Node"]:
        if self.empty:
            return {}
        if not isinstance(self.content, dict):
            raise self.must_be(worded('made of "key: value" pairs'))
        return self.content

    def keyed(self, allowed: Iterable[str], required: Iterable[str] = ()) -> dict[str, "Node"]:
        """The pairs, after checking that each key is allowed and none that is required is missing."""
        pairs = self.pairs()
        allowed = list(allowed)
        for key, value in pairs.items():
            if key not in allowed:
                raise value.error(worded('Unknown key "{}".{}', shorten(key, 60), suggest(key, allowed)))
        for key in required:
            if key not in pairs:
                below = worded('"{}" is missing under "{}".', key, self.key)
                raise self.error(below if self.key else worded('"{}" is missing.', key))
        return pairs

    def read(self, readers: "Readers", required: Iterable[str] = ()) -> dict[str, Any]:
        """Each key's value as its reader returns it. A key with no reader is refused."""
        return {key: readers[key](value) for key, value in self.keyed(readers, required).items()}

    def url(self) -> str:
        try:
            address = urlsplit(self.text())
            sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            sound = False
        if not sound or not self.text().isprintable() or address.username:
            raise self.error(
                worded('"{}" must be an address such as https://host/path, with no password in it.', self.key)
            )
        return self.text().rstrip("/")

    def header_value(self) -> str:
        if not (self.text().isascii() and self.text().strip().isprintable()):
            raise self.error(worded('"{}" may have only ASCII characters, on one line.', self.key))
        return self.text().strip()

    def json(self) -> Json:
        """The value as JSON. Only a scalar without quotes can become a number, a truth value or null."""
        if isinstance(self.content, dict):
            return {key: value.json() for key, value in self.content.items()}
        if isinstance(self.content, list):
            return [entry.json() for entry in self.content]
        if self.empty:
            return None
        if self.bare and (found := _NUMBER.fullmatch(self.content)):
            return self.number() if found[1] else int(self.content)
        return _TRUTH.get(self.content.lower(), self.content) if self.bare else self.content


Readers = Mapping[str, Callable[[Node], Any]]


def refuse_odd_indentation(text: str, file: str) -> None:
    """Raises VorgangError for a key indented with a no-break space, which YAML would silently move up a level."""
    if not _ODD_INDENT.search(text):
        return
    with suppress(YAMLError, ValueError, OverflowError, AssertionError):  # `compose` explains these
        for before, token in pairwise(YAML(typ="safe", pure=True).scan(text)):
            is_plain_key = isinstance(before, KeyToken) and isinstance(token, ScalarToken) and token.plain
            if is_plain_key and token.value[:1].isspace():
                raise VorgangError(Problem(_RETYPE, file, token.start_mark.line + 1))


def _refuse_oversize(root: Any, file: str, first_line: int) -> None:
    sizes: dict[int, tuple[int, int] | None] = {}  # each node is counted once, however many aliases it has

    def size(node: Any) -> tuple[int, int]:
        if isinstance(node, ScalarNode):
            return 1, len(node.value)
        line = node.start_mark.line + first_line
        if id(node) not in sizes:
            sizes[id(node)] = None
            below = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
            parts = [size(part) for part in below]
            sizes[id(node)] = 1 + sum(values for values, _ in parts), sum(text for _, text in parts)
        if (found := sizes[id(node)]) is None:
            raise VorgangError(Problem(worded("This value contains itself, through an alias."), file, line))
        if found[0] > MAX_VALUES or found[1] > MAX_TEXT:
            cause = worded(
                "The file has more than {} values or {} characters, counting each use of an alias.",
                MAX_VALUES,
                MAX_TEXT,
            )
            raise VorgangError(Problem(cause, file, line))
        return found

    size(root)


def _explained(error: YAMLError, text: str) -> tuple[str, int]:
    """The library's error as a message with a hint, and the line that it is about, counted from 0."""
    cause = " ".join(str(getattr(error, "problem", None) or error).split()).removeprefix("but ")
    mark = getattr(error, "problem_mark", None)
    if "expected ',' or" in cause or "end of stream" in cause or "expected ':'" in cause:
        mark = getattr(error, "context_mark", None) or mark  # where the bracket or quote was opened
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    for near, content in list(enumerate(text.split("\n")))[max(0, line - 1) : line + 1]:  # it shows a line later
        if _ODD_SPACE.match(content):
            return _RETYPE, near
    hint = next((" " + hint for start, hint in _HINTS.items() if start in cause), "")
    return worded("This is not valid YAML{}.{}", technical(f": {cause}"), hint), line


def compose(text: str, file: str, first_line: int) -> Any:
    """The library's tree of nodes, or None for an empty text."""
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(text)
        if root:
            _refuse_oversize(root, file, first_line)
    except RecursionError:
        raise VorgangError(Problem(worded("The file is nested deeper than {} levels.", MAX_DEPTH), file)) from None
    except YAMLError as error:
        cause, line = _explained(error, text)
        raise VorgangError(Problem(cause, file, line + first_line)) from None
    except (ValueError, OverflowError, AssertionError):  # the library has no error of its own for these
        cause = worded("This is not valid YAML: a \\U escape names no character, or a %YAML line no known version.")
        raise VorgangError(Problem(cause, file)) from None
    return root


def parse(text: str, file: str, first_line: int = 1) -> Node:
    """Parses a text that starts at `first_line` of the file. Raises VorgangError with the line of a mistake."""

    def convert(node: Any, key: str, line: int, depth: int) -> Node:
        here = Node("", file, line, key)
        if depth > MAX_DEPTH:
            raise here.error(worded("The file is nested deeper than {} levels.", MAX_DEPTH))
        if str(node.tag).startswith("!"):
            raise here.error(worded('A value that starts with "!" needs quotes.'))
        if isinstance(node, ScalarNode):
            try:
                # An escaped pair of surrogates, as JSON writers spell an emoji, is one character.
                value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
                bare = not node.style and not text.startswith("!!str", node.start_mark.index)
                return Node(exact_json.plain(value, key), file, line, key, bare=bare)
            except exact_json.JsonError as error:
                raise here.error(worded("{}.", error)) from None
        if not isinstance(node, MappingNode):
            entries = [convert(entry, key, entry.start_mark.line + first_line, depth + 1) for entry in node.value]
            return Node(entries, file, line, key)
        pairs: dict[str, Node] = {}
        merges = False
        for name_node, value in node.value:
            name = convert(name_node, key, name_node.start_mark.line + first_line, depth + 1)
            if not isinstance(name.content, str):
                raise name.error(worded('A value that starts with {{ needs quotes: "{{ ... }}".'))
            word = " ".join(name.content.split())
            if word in pairs:
                raise name.error(worded('"{}" is already set in line {}.', word, pairs[word].line))
            pairs[word] = convert(value, word, name.line, depth + 1)
            merges |= word == "<<" and name.bare
        # "<<: *usual" fills in the keys that are not set here. Of several, the first wins.
        if merges:
            for usual in pairs.pop("<<").entries():
                pairs |= {word: value for word, value in usual.pairs().items() if word not in pairs}
        return Node(pairs, file, line, key)

    root = compose(text, file, first_line)
    return convert(root, "", first_line, 0) if root else Node("", file, first_line, "", bare=True)
