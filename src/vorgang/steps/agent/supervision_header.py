"""Reads an agent's `supervision`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vorgang.core.errors import suggest
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Json, dumps
from vorgang.core.i18n import Message, worded
from vorgang.core.steps import Agent, Supervision
from vorgang.formats.keys import Key, one_of
from vorgang.formats.yaml import Node
from vorgang.supervision import labels


def _share(node: Node, least: float, most: float) -> float:
    found = re.fullmatch(r"([0-9]{1,3}(?:[.,][0-9]{1,3})?)\s*%", node.text().strip())
    if not found or not least <= (percent := float(found[1].replace(",", "."))) <= most:
        raise node.must_be(
            worded("a share from {}% to {}%, with the percent sign", format(least, "g"), format(most, "g"))
        )
    return round(percent / 100, 5)


def _promised(node: Node) -> float:
    return _share(node, 50, 99.9)  # no number of verdicts could prove 100 %


KEY = Key(
    "block",
    Message("Supervision"),
    short_for="role",
    keys={
        "role": Key("role", Message("Who gives the verdicts"), read=Node.name),
        "accuracy": Key("line", Message("Promised accuracy"), read=_promised),
        "finds": Key("other", Message("Must find")),
        "spot_checks": Key("line", Message("Share of spot checks"), read=lambda share: _share(share, 0.1, 100)),
        "due": Key("period", Message("Time allowed"), read=Node.period),
        "unsure": replace(one_of("model", "person"), label=Message("Who gets what is not sure")),
    },
)


def _findable(agent: Agent, event_types: Sequence[EventType]) -> dict[str, set[tuple[str, Json]]]:
    """Returns each name that `finds` may use, with the labels that it can mean."""
    found: dict[str, set[tuple[str, Json]]] = {}
    for event_type in event_types:
        names: list[tuple[str, str, Json]] = [(event_type.name, labels.TYPE, event_type.name)] * (len(event_types) > 1)
        for field in labels.picked(agent, event_type):
            for choice in labels.choices_of(event_type.schema_at(field)):
                word = choice if isinstance(choice, str) else dumps(choice)
                names.append((f"{field}.{word}", field, choice))
                names += [] if choice is False else [(field if choice is True else word, field, choice)]
        for name, field, choice in names:
            found.setdefault(name, set()).add((field, choice))
    return found


def _finds(node: Node, agent: Agent, event_types: Sequence[EventType]) -> tuple[tuple[str, Json, float], ...]:
    known, found = _findable(agent, event_types), []
    for name, share in node.pairs().items():
        if name not in known:
            plain = [other for other in known if "." not in other] or known
            raise share.error(
                worded('"{}" is no choice, boolean or type that this agent answers with.{}', name, suggest(name, plain))
            )
        if len(known[name]) > 1:
            raise share.error(worded('Several fields have "{}". Write FIELD.{}.', name, name))
        [(field, choice)] = known[name]
        found.append((field, choice, _promised(share)))
    return tuple(found)


def read(node: Node, agent: Agent, event_types: Sequence[EventType]) -> Supervision:
    if len(event_types) == 1 and not labels.judged(agent, event_types[0]):
        raise node.error(
            worded(
                "This agent writes only free text, on which nobody can give a verdict of right or wrong. Have a "
                'step of "kind: reviewer" check it.'
            )
        )
    if not isinstance(node.content, dict):
        if "%" in node.text():
            raise node.must_be(worded('a role, or "role" and "accuracy" on lines of their own'))
        return Supervision(role=node.name())
    readers = {**KEY.keys, "finds": lambda finds: _finds(finds, agent, event_types)}
    promise = replace(Supervision(role=""), **node.read(readers, ["role"]))
    if promise.unsure == "person" and not all(labels.learner_fills_all(agent, one) for one in event_types):
        cause = worded(
            "The learner fills only choices and booleans that are not sensitive, and this agent has other fields."
        )
        raise node.pairs()["unsure"].error(worded("{} So it cannot do without its model.", cause))
    return promise
