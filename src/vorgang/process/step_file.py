"""Reads one step file into a step. What is particular to each kind is in the table of `steps/kinds.py`."""

import re
from collections.abc import Mapping

from vorgang.core.change_builder import TOLD
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event_types import main_type
from vorgang.core.exact_json import Json
from vorgang.core.i18n import alternatives, worded
from vorgang.core.steps import Step
from vorgang.formats import yaml
from vorgang.formats.yaml import Node
from vorgang.process.folder import examples_of
from vorgang.process.settings import STEP_LIMITS
from vorgang.steps import header
from vorgang.steps.header import Types
from vorgang.steps.kinds import KINDS, SHARED

HEADER = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.S | re.M)


def read(file: str, text: str, types: Types, files: Mapping[str, str] | None = None) -> Step:
    """Returns the step in a file's text. Raises `VorgangError` with the line of the first mistake."""
    if not (found := HEADER.match(text)):
        cause = (
            worded("The header has no closing ---.")
            if text.lstrip().startswith("---")
            else worded("This file has no header.")
        )
        hint = worded(
            'A step begins with "---", then "listens: ..." and "writes: ...", then "---". Notes belong in README.md.'
        )
        raise VorgangError(
            Problem(worded("{} {}", cause if text.strip() else worded("The file is empty."), hint), file, 1)
        )
    top = yaml.parse(found[2], file, found[1].count("\n") + 2)
    kind = top.pairs()["kind"].choice(*KINDS) if "kind" in top.pairs() else "agent"
    own, required = KINDS[kind].keys, KINDS[kind].required
    for key, value in top.pairs().items():
        if key not in own and (others := [name for name, other in KINDS.items() if key in other.keys]):
            raise value.error(
                worded('"{}" is for steps of kind {}, and this one is of kind {}.', key, alternatives(others), kind)
            )
        if key in KINDS[kind].refused:
            raise value.error(KINDS[kind].refused[key])
    if KINDS[kind].listens and "joins" not in top.pairs():
        required = ("listens", *required)
    keys = top.keyed((*SHARED, *own), required)
    body = found[3].strip()
    line = text.count("\n", 0, text.index(body, found.start(3))) + 1
    if (stray := re.match(r"(\w+):", body)) and stray[1] in (*SHARED, *own) and _is_stray(stray[1], kind):
        raise VorgangError(
            Problem(worded('"{}" stands below the header, where it does nothing. Move it up.', stray[1]), file, line)
        )
    joins = header.heard(keys["joins"], types) if "joins" in keys else ()
    each = "each" in keys and keys["each"].boolean()
    if each and "listens" not in keys:
        raise keys["each"].error(
            worded('Say under "listens" for which type it runs each time, and under "joins" what it waits for.')
        )
    shared = {
        "name": keys["name"].name() if "name" in keys else file.rpartition("/")[2][:-3],
        "formerly": keys["formerly"].names() if "formerly" in keys else (),
        "file": file,
        "body": body,
        "listens": header.heard(keys["listens"], types) if "listens" in keys else joins,
        "joins": joins,
        "each": each,
        "when": header.condition(keys.get("when")),
        "own_limits": keys["limits"].read(STEP_LIMITS) if "limits" in keys else {},
        "fills": header.fills(keys.get("with")),
        "outcomes": _outcomes(keys["outcomes"], kind, types) if "outcomes" in keys else {},
        "only_after": header.gates(keys["only_after"], types) if "only_after" in keys else (),
        "role": keys["role"].name() if "role" in keys else None,
        "lines": {key: node.line for key, node in keys.items()},
    }
    if "examples" in keys and isinstance(keys["examples"].content, str) and not keys["examples"].empty:
        keys = keys | {"examples": _examples(keys["examples"], examples_of(file, text), files or {})}
    return KINDS[kind].read(keys | {header.BODY: Node(body, file, line, "")}, types, shared)


def _examples(node: Node, name: str | None, files: Mapping[str, str]) -> Node:
    """Returns the examples in the file that the header names."""
    if name is None:
        raise node.must_be(worded("a list, or the name of a .yaml file in this folder"))
    if name not in files:
        raise node.error(worded('The folder has no file "{}".', name))
    if (found := yaml.parse(files[name], name)).empty:
        raise node.error(worded('"{}" has no examples.', name))
    return found


def _is_stray(key: str, kind: str) -> bool:
    # A prompt may well begin with "role: ...", and a released file's body with a word that has become a key since.
    return (key != "role" or kind == "person") and key not in (
        "each",
        "for_each",
        "opens",
        "overdue",
        "reply",
        "formerly",
    )


def _outcomes(node: Node, kind: str, types: Types) -> dict[str, str]:
    outcomes = {}
    for outcome, value in node.keyed(KINDS[kind].outcomes).items():
        own = types[header.one_written(value, types)]
        for name in own.schema.get("required", []):
            if name not in ("step", "reason", "detail"):
                cause = worded("and the engine always has only step, reason and detail")
                raise value.error(worded('"{}" needs "{}", {}. Make it optional.', own.name, name, cause))
        # A report that did not fit its type could not be written, and the failure would be lost.
        for name in own.fields.keys() & TOLD:
            field = own.fields[name]
            listed = name in ("done", "open")
            bounded = listed and field.keys() & {"minItems", "maxItems"}
            if bounded or not _plain_text(field.get("items") if listed else field):
                shape = worded("list of text") if listed else "text"
                raise value.error(worded('The engine fills "{}" of "{}", so it must be {}.', name, own.name, shape))
        outcomes[outcome] = own.name
    return outcomes


def _plain_text(field: Json) -> bool:
    return main_type(field) == "string" and all(key in ("type", "description") or key[:2] == "x-" for key in field)
