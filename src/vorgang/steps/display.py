"""What a kind of step tells the map and the editor about itself, as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vorgang.core.i18n import Message, in_context
from vorgang.core.templates import Template


@dataclass(frozen=True)
class TypeNames:
    """Names of event types, which a page shows in the reader's words."""

    names: Iterable[str]


@dataclass(frozen=True, kw_only=True)
class Description:
    """What is particular to one step. Every viewer sees it, so never a call's address or headers: they may hold a key.

    A value is text, a `Message`, `Template`, `timedelta` or `TypeNames`, or a list of those. Empty facts are left out.
    """

    facts: Mapping[Message, object] = field(default_factory=dict)  # on the step's page, by their labels
    remarks: Sequence[object] = ()  # in its box on the map


@dataclass(frozen=True)
class Starter:
    """The text of a new step's file. The editor writes `name` and `listens` above `header`."""

    # A format with {listens}, and with the written types as {first}, {last}, {all} and a rule's {branches}.
    header: str
    body: Message
    # What follows the step's name in the names of the types that it writes, unless the editor has named them.
    results: tuple[Message, ...] = (in_context("event type", "done"),)
    fields: str | None = None  # that the first of those types needs, as YAML
    passes_on: bool = False  # the first of those types has the fields of the one that it listens to


def condition_text(condition: Template | None) -> str:
    """Returns a condition as its file spells it, without the braces that compiling has added."""
    return condition.source[3:-3] if condition else ""
