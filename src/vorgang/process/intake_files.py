"""Reads the header of an intake step."""

from typing import Any

from vorgang.core.steps import Intake, Step
from vorgang.formats.yaml import Node
from vorgang.process import headers
from vorgang.process.headers import Types

KEYS = ("via", "new", "reply")
SHARED = ("name", "kind", "with")  # mail wakes it, and no event


def intake(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    kinds = {key: types[headers.one_written(keys[key], types)] for key in ("new", "reply") if key in keys}
    if not kinds:
        raise keys["kind"].error('An intake needs "new", "reply" or both: the event types that a mail becomes.')
    for key, kind in kinds.items():
        if not kind.outside:
            raise keys[key].error(f'Mail comes from outside, so "{kind.name}" needs "from: outside" in events.yaml.')
    headers.refuse_strangers(keys.get("with"), list(kinds.values()))
    step = Intake(
        **shared,
        writes=tuple(dict.fromkeys(kind.name for kind in kinds.values())),
        via=keys["via"].name() if "via" in keys else None,
        new=kinds["new"].name if "new" in kinds else None,
        reply=kinds["reply"].name if "reply" in kinds else None,
    )
    for key, kind in kinds.items():
        headers.refuse_misfit(step.fills_for(kind), kind, keys.get("with", keys[key]), whole=True)
    return step
