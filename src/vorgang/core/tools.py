"""An agent's read-only tools: what the model is offered, and which of its calls may be made."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vorgang.core import answers, exact_json
from vorgang.core.errors import shorten
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, JsonError
from vorgang.core.judging import Miss

MAX_CALLS = 5  # in one round


@dataclass(frozen=True, kw_only=True)
class Offer:
    via: str
    tool: str
    description: str
    schema: Data  # the server's, for all arguments
    pinned: Data

    @property
    def name(self) -> str:
        """As providers allow it to be spelt."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.via}__{self.tool}")[-64:]

    @property
    def open_arguments(self) -> EventType:
        return EventType(
            name=self.tool, schema={"type": "object", **self.schema, "additionalProperties": False}
        ).without(self.pinned)

    def as_json(self) -> Data:
        return {"name": self.name, "description": self.description, "parameters": self.open_arguments.schema}


@dataclass(frozen=True)
class Use:
    offer: Offer
    arguments: Data


def in_text(text: str) -> list[tuple[str, str]]:
    """A model with no tool calls of its own asks with {"tool": ..., "arguments": ...}."""
    try:
        answer = answers.extract(text)
    except JsonError:
        return []
    return (
        [(str(answer["tool"]), exact_json.dumps(answer["arguments"]))] if answer.keys() == {"tool", "arguments"} else []
    )


def weigh(calls: Sequence[tuple[str, str]], offers: Sequence[Offer]) -> list[Use] | Miss:
    if len(calls) > MAX_CALLS:
        return Miss("invalid", [f"That is {len(calls)} tool calls at once, and {MAX_CALLS} is the limit."])
    uses = []
    for name, text in calls:
        offer = next((o for o in offers if name in (o.name, o.tool, f"{o.via}.{o.tool}")), None)
        if offer is None:
            left = f"These are: {', '.join(o.name for o in offers)}." if offers else "Give your answer now."
            return Miss("invalid", [f'"{shorten(name, 80)}" is not a tool that you may call. {left}'])
        try:
            given = exact_json.parse(text or "{}")
        except JsonError as error:
            return Miss("invalid", [f"The arguments of {offer.name} cannot be read: {error}."])
        if not isinstance(given, dict):
            return Miss("invalid", [f"The arguments of {offer.name} must be an object."])
        kind = offer.open_arguments
        # Only what was offered gets through: an argument that the server has not declared could outflank a pin.
        own = {
            k: v
            for k, v in given.items()
            if k in kind.fields and (v is not None or k in kind.schema.get("required", []))
        }
        if errors := kind.errors(own):
            return Miss("invalid", errors)
        uses.append(Use(offer, own | offer.pinned))
    return uses
