"""Reads one step file."""

import re
from collections.abc import Callable
from typing import Any

from vorgang.core.change import TOLD
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event_types import main_type
from vorgang.core.exact_json import Json
from vorgang.core.steps import Branch, Rule, Step
from vorgang.formats import yaml
from vorgang.formats.yaml import Node
from vorgang.steps import header as step_header
from vorgang.steps import intake, lookup, reviewer
from vorgang.steps.agent import header
from vorgang.steps.effect.header import KEYS, effect
from vorgang.steps.header import STEP_LIMITS, Types

Keys = dict[str, Node]
_SHARED = ("name", "kind", "listens", "joins", "when", "limits", "with", "outcomes", "only_after")
_OUTCOMES = {"effect": ("failed", "unknown", "unconfirmed", "rejected", "expired"), "person": ("failed", "expired")}
_HEADER = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.S | re.M)


def read(file: str, text: str, types: Types) -> Step:
    if not (found := _HEADER.match(text)):
        cause = "The header has no closing ---." if text.lstrip().startswith("---") else "This file has no header."
        hint = 'A step begins with "---", then "listens: ..." and "writes: ...", then "---". Notes belong in README.md.'
        raise VorgangError(Problem(f"{cause if text.strip() else 'The file is empty.'} {hint}", file, 1))
    header = yaml.parse(found[2], file, found[1].count("\n") + 2)
    kind = header.pairs()["kind"].choice(*_KINDS) if "kind" in header.pairs() else "agent"
    own, required, build = _KINDS[kind]
    for key, value in header.pairs().items():
        if key not in own and (others := [name for name, (keys, *_) in _KINDS.items() if key in keys]):
            raise value.error(f'"{key}" is for steps of kind {" or ".join(others)}, and this one is of kind {kind}.')
        if kind == "intake" and key in _SHARED and key not in intake.SHARED:
            raise value.error(f'An intake has no "{key}": it takes in every mail, and nothing else wakes it.')
    woken = "joins" in header.pairs() or kind == "intake"
    keys = header.keyed((*_SHARED, *own), required if woken else ("listens", *required))
    body = found[3].strip()
    if (stray := re.match(r"(\w+):", body)) and stray[1] in (*_SHARED, *own):
        line = text.count("\n", 0, text.index(body, found.start(3))) + 1
        raise VorgangError(
            Problem(f'"{stray[1]}" stands below the header, where it does nothing. Move it up.', file, line)
        )
    joins = step_header.heard(keys["joins"], types) if "joins" in keys else ()
    shared = {
        "name": keys["name"].name() if "name" in keys else file[:-3],
        "file": file,
        "body": body,
        "listens": step_header.heard(keys["listens"], types) if "listens" in keys else joins,
        "joins": joins,
        "when": step_header.condition(keys.get("when")),
        "own_limits": keys["limits"].read(STEP_LIMITS) if "limits" in keys else {},
        "fills": step_header.fills(keys.get("with")),
        "outcomes": _outcomes(keys["outcomes"], kind, types) if "outcomes" in keys else {},
        "only_after": step_header.gates(keys["only_after"], types) if "only_after" in keys else (),
        "lines": {key: node.line for key, node in keys.items()},
    }
    return build(keys, types, shared)


def _outcomes(node: Node, kind: str, types: Types) -> dict[str, str]:
    outcomes = {}
    for outcome, value in node.keyed(_OUTCOMES.get(kind, ("failed",))).items():
        own = types[step_header.one_written(value, types)]
        for name in own.schema.get("required", []):
            if name not in ("step", "reason", "detail"):
                cause = "and the engine always has only step, reason and detail"
                raise value.error(f'"{own.name}" needs "{name}", {cause}. Make it optional.')
        # A report that did not fit its type could not be written, and the failure would be lost.
        for name in own.fields.keys() & TOLD:
            field, listed = own.fields[name], name in ("done", "open")
            if not _plain_text(field.get("items") if listed else field) or (
                listed and field.keys() & {"minItems", "maxItems"}
            ):
                raise value.error(
                    f'The engine fills "{name}" of "{own.name}", so it must be {"list of " * listed}text.'
                )
        outcomes[outcome] = own.name
    return outcomes


def _plain_text(field: Json) -> bool:
    return main_type(field) == "string" and all(key in ("type", "description") or key[:2] == "x-" for key in field)


def _rule(keys: Keys, types: Types, shared: dict[str, Any]) -> Step:
    if ("rules" in keys) == ("writes" in keys):
        raise keys["kind"].error('A rule needs either "rules", or "writes" if there is only one.')
    entries = (
        keys["rules"].entries()
        if "rules" in keys
        else [Node({"writes": keys["writes"]}, keys["writes"].file, keys["writes"].line, "")]
    )
    branches: list[Branch] = []
    for entry in entries:
        own = entry.keyed(("when", "writes", "with"), ["writes"])
        if branches and branches[-1].when is None:
            raise entry.error('This rule is never reached: the one before it has no "when".')
        kind = types[step_header.one_written(own["writes"], types)]
        step_header.refuse_strangers(own.get("with"), [kind])
        fills = {k: v for k, v in shared["fills"].items() if kind.open or k in kind.fields}
        fills |= step_header.fills(own.get("with"))
        step_header.refuse_misfit(fills, kind, entry, whole=True)
        branches.append(
            Branch(when=step_header.condition(own.get("when")), writes=kind.name, fills=fills, line=entry.line)
        )
    if not branches:
        raise keys["rules"].error('"rules" is empty.')
    writes = tuple(dict.fromkeys(branch.writes for branch in branches))
    step_header.refuse_strangers(keys.get("with"), [types[name] for name in writes])
    return Rule(**shared, writes=writes, branches=tuple(branches))


# For each kind: its own keys, those that it cannot do without, and its reader.
_KINDS: dict[str, tuple[tuple[str, ...], tuple[str, ...], Callable[[Keys, Types, dict[str, Any]], Step]]] = {
    "agent": (header.KEYS, ("writes",), header.agent),
    "lookup": (lookup.KEYS, ("call", "writes"), lookup.lookup),
    "reviewer": (reviewer.REVIEWER_KEYS, ("releases", "holds"), reviewer.reviewer),
    "person": (reviewer.PERSON_KEYS, ("writes",), reviewer.person),
    "timer": (reviewer.TIMER_KEYS, ("writes",), reviewer.timer),
    "rule": (("rules", "writes"), (), _rule),
    "intake": (intake.KEYS, (), intake.intake),
    "effect": (KEYS, (), effect),
}
