"""What a key of a file holds. One table of such keys serves the reader, the editor's form and the JSON Schema."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.formats.yaml import Node, Readers

Form = Literal[
    "line", "lines", "text", "flag", "count", "period", "choice", "role", "condition",
    "type", "types", "reads", "fills", "rules", "examples",
    "block",  # has the `keys` below it
    "named",  # has any names below it, each with the `keys`
    "listed",  # is a list of blocks
    "other",  # the editor shows it as text
]  # fmt: skip


@dataclass(frozen=True)
class Key:
    """One key. It is a reader too, so a table of keys can be given to `Node.read`."""

    form: Form
    label: Message | None = None
    read: Callable[[Node], Any] = field(default=lambda node: node, kw_only=True)
    hint: Message | None = field(default=None, kw_only=True)
    keys: Readers = field(default_factory=dict, kw_only=True)
    choices: tuple[str, ...] = field(default=(), kw_only=True)
    short_for: str | None = field(default=None, kw_only=True)  # the key below it for which one word may stand

    def __call__(self, node: Node) -> Any:
        return self.read(node)


def one_of(*choices: str) -> Key:
    return Key("choice", read=lambda node: node.choice(*choices), choices=choices)


_WORD: Data = {"type": ["string", "number"]}
_WORDS: Data = {"type": ["string", "number", "array"], "items": _WORD}
_FLAG: Data = {"type": ["boolean", "string"]}
_BY_FORM: Mapping[str, Data] = {
    **dict.fromkeys(("text", "period", "role", "count"), _WORD),
    **dict.fromkeys(("line", "lines", "type"), _WORDS),
    "flag": _FLAG,
    "fills": {"type": "object"},
}
_BY_READER: Mapping[object, Data] = {
    **dict.fromkeys((Node.text, Node.name, Node.duration, Node.period, Node.url, Node.header_value), _WORD),
    Node.integer: _WORD,  # it may be a ${VARIABLE}
    Node.names: _WORDS,
    Node.boolean: _FLAG,
}


def schema_of_keys(keys: Readers) -> Data:
    """Returns the JSON Schema of a block. Which keys go together is left to `check`."""
    return {"properties": {name: schema_of(key) for name, key in keys.items()}, "additionalProperties": False}


def schema_of(key: Callable[[Node], Any]) -> Data:
    if not isinstance(key, Key):
        return dict(_BY_READER.get(key, {}))
    told = {word: text.english for word, text in (("title", key.label), ("description", key.hint)) if text}
    if key.choices:
        return told | {"anyOf": [{"enum": list(key.choices)}, {"type": "string", "pattern": r"\$\{"}]}
    if not key.keys:
        return told | _BY_FORM.get(key.form, {})
    block = schema_of_keys(key.keys)
    if key.form == "named":
        return told | {"additionalProperties": block}
    return told | block | ({"items": block} if key.form in ("listed", "rules") else {})
