"""Reads the header of a lookup."""

from typing import Any

from vorgang.core.steps import Lookup, Mode, Step
from vorgang.formats.yaml import Node
from vorgang.process import calls, headers
from vorgang.process.headers import Types

KEYS = ("call", "accept", "writes", "otherwise", "degraded")
REASONS = ("nothing", "not_accepted", "down")


def lookup(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    kinds = [types[headers.one_written(keys[key], types)] for key in ("writes", "otherwise") if key in keys]
    headers.refuse_strangers(keys.get("with"), kinds)
    mode = None
    if "degraded" in keys:
        if "otherwise" not in keys:
            raise keys["degraded"].error('A degraded lookup needs "otherwise": the event to write when it is down.')
        named = keys["degraded"].read({"name": Node.name, "notice": Node.text}, ["name"])
        mode = Mode(name=named["name"], notice=named.get("notice"))
    step = Lookup(
        **shared,
        writes=tuple(kind.name for kind in kinds),
        call=calls.read(keys["call"], reading=True),
        accept=headers.condition(keys.get("accept")),
        otherwise=kinds[1].name if len(kinds) > 1 else None,
        degraded=mode,
    )
    headers.refuse_misfit(step.fills_for(kinds[0]), kinds[0], keys.get("with", keys["writes"]), whole=True)
    for kind in kinds[1:]:
        for reason in REASONS:
            told = {"reason": reason} if "reason" in kind.fields else {}
            headers.refuse_misfit({**told, **step.fills_otherwise(kind)}, kind, keys["otherwise"], whole=True)
    return step
