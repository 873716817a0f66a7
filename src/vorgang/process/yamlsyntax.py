"""YAML text as a tree of the library's nodes, or a message that names what is wrong with it."""

import re
import warnings
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import KeyToken, ScalarToken

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.exact_json import MAX_DEPTH

# Aliases can make a few lines into billions of values, or one long text into gigabytes.
MAX_VALUES = 200_000
MAX_TEXT = 20_000_000
_HINTS = {
    "mapping values are not allowed": "A value with a colon in it needs quotes, and keys must line up.",
    "found character '\\t'": "Indent with spaces, not tabs, and put none after a key or a value.",
    "found character '`'": "Remove the lines with ```, or put quotes round the value.",
    "found another document": 'Remove this "---": a file holds one document.',
    "found unknown escape": "Inside double quotes, write \\\\ for a backslash.",
    "expected <block end>": "Check the indentation. A value that starts with a quote or {{ needs quotes round it.",
    "expected ',' or": "Check the brackets. Inside them, a value with a comma, ${...} or {{ needs quotes.",
}
_ODD = "\xa0\u2000-\u200a\u202f\u3000"
_ODD_INDENT = re.compile(f"^[ -]*[{_ODD}]", re.M)
_ODD_SPACE = re.compile(f"^[ -]*[{_ODD}]|^[^:#]*:[{_ODD}]")
_RETYPE = "This line has a no-break space, as text from a web page or Word does. Type an ordinary space in its place."


def refuse_odd_indentation(text: str, file: str) -> None:
    """YAML takes a no-break space for a letter, so a key that is indented with it silently moves up a level."""
    if not _ODD_INDENT.search(text):
        return
    with suppress(YAMLError, ValueError, OverflowError, AssertionError):  # `compose` explains these
        for before, token in pairwise(YAML(typ="safe", pure=True).scan(text)):
            if (
                isinstance(before, KeyToken)
                and isinstance(token, ScalarToken)
                and token.plain
                and token.value[:1].isspace()
            ):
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
            raise VorgangError(Problem("This value contains itself, through an alias.", file, line))
        if found[0] > MAX_VALUES or found[1] > MAX_TEXT:
            cause = (
                f"The file has more than {MAX_VALUES} values or {MAX_TEXT} characters, counting each use of an alias."
            )
            raise VorgangError(Problem(cause, file, line))
        return found

    size(root)


def _explained(error: YAMLError, text: str) -> tuple[str, int]:
    cause = " ".join(str(getattr(error, "problem", None) or error).split()).removeprefix("but ")
    mark = getattr(error, "problem_mark", None)
    if "expected ',' or" in cause or "end of stream" in cause or "expected ':'" in cause:
        mark = getattr(error, "context_mark", None) or mark  # where the bracket or quote was opened
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    for near, content in list(enumerate(text.split("\n")))[max(0, line - 1) : line + 1]:  # it shows a line later
        if _ODD_SPACE.match(content):
            return _RETYPE, near
    hint = next((f" {hint}" for start, hint in _HINTS.items() if start in cause), "")
    return f"This is not valid YAML: {cause}.{hint}", line


def compose(text: str, file: str, first_line: int) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(text)
        if root:
            _refuse_oversize(root, file, first_line)
    except RecursionError:
        raise VorgangError(Problem(f"The file is nested deeper than {MAX_DEPTH} levels.", file)) from None
    except YAMLError as error:
        cause, line = _explained(error, text)
        raise VorgangError(Problem(cause, file, line + first_line)) from None
    except (ValueError, OverflowError, AssertionError):  # the library has no error of its own for these
        cause = "This is not valid YAML: a \\U escape names no character, or a %YAML line no known version."
        raise VorgangError(Problem(cause, file)) from None
    return root
