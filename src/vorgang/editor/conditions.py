"""Simple conditions as rows of field, comparison and value: read from a condition's text, and spelled as one."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from jinja2 import nodes

from vorgang.core import templates
from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message

Subject = tuple[str, ...]  # ("event", field), ("case", type, field) or ("has", type)
TESTS = {
    "==": Message("is"),
    "!=": Message("is not"),
    ">": Message("is more than"),
    ">=": Message("is at least"),
    "<": Message("is less than"),
    "<=": Message("is at most"),
    "in": Message("contains"),
    "given": Message("is there"),
    "missing": Message("is missing"),
}
_SIGNS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<="}
_NEED_A_VALUE = (">", ">=", "<", "<=", "in")  # on an empty field they would be an error


@dataclass(frozen=True)
class Comparison:
    subject: Subject
    test: str
    value: str | int | Decimal | bool | None = None


@dataclass(frozen=True)
class Simple:
    """A condition that is all of its rows, or any one."""

    rows: tuple[Comparison, ...]
    joiner: str = "and"


def subject_of(node: nodes.Node) -> Subject | None:
    path = templates.path_of(node) or ("",)
    return path if len(path) == {"event": 2, "case": 3, "has": 2}.get(path[0]) else None


def _constant(node: nodes.Node) -> str | int | Decimal | bool | None:
    value = node.value if isinstance(node, nodes.Const) else None
    return Decimal(repr(value)) if isinstance(value, float) else value


def _comparison(node: nodes.Node) -> Comparison | None:
    match node:
        case nodes.Not(node=nodes.Test(name="none", node=inner)) if subject := subject_of(inner):
            return Comparison(subject, "not empty")  # only as a guard
        case nodes.Not(node=inner) if subject := subject_of(inner):
            return Comparison(subject, "missing")
        case nodes.Compare(expr=left, ops=[nodes.Operand(op=sign, expr=right)]):
            field, other = (right, left) if sign == "in" else (left, right)
            if (subject := subject_of(field)) and (value := _constant(other)) is not None and sign in (*_SIGNS, "in"):
                return Comparison(subject, _SIGNS.get(sign, sign), value)
    return Comparison(subject, "given") if (subject := subject_of(node)) else None


def _operands(node: nodes.Node, joiner: type[nodes.BinExpr]) -> Iterator[nodes.Node]:
    if isinstance(node, joiner):
        yield from (*_operands(node.left, joiner), *_operands(node.right, joiner))
    else:
        yield node


def _all_of(node: nodes.Node) -> list[Comparison] | None:
    """Returns the rows of an "and", less those that only guard the next one against an empty field."""
    rows: list[Comparison] = []
    for row in map(_comparison, _operands(node, nodes.And)):
        if row is None:
            return None
        # "x and x < 5" is more than a guard: it leaves out 0.
        is_above_zero = row.test in (">", ">=") and isinstance(row.value, int | Decimal) and row.value > 0
        guards = ("not empty", "given") if is_above_zero or row.test == "in" else ("not empty",)
        if rows and row.test in _NEED_A_VALUE and rows[-1].subject == row.subject and rows[-1].test in guards:
            rows.pop()
        rows.append(row)
    return rows if all(row.test in TESTS for row in rows) else None


def expression_in(source: str) -> nodes.Node | None:
    """Returns the one expression that a condition or a template is, if it is one."""
    try:
        [output] = templates.condition(source, "", 0).tree.body
    except (VorgangError, ValueError):
        return None
    return output.nodes[0] if isinstance(output, nodes.Output) and len(output.nodes) == 1 else None


def read(source: str) -> Simple | None:
    """Returns the condition's rows, or None if rows cannot say it."""
    if (node := expression_in(source)) is None:
        return None
    options = [_all_of(option) or [] for option in _operands(node, nodes.Or)]
    if len(options) == 1:
        return Simple(tuple(options[0])) if options[0] else None
    return Simple(tuple(rows[0] for rows in options), "or") if all(len(rows) == 1 for rows in options) else None


def quoted(text: str) -> str:
    return (
        f"'{text}'" if re.fullmatch(r"[^'\\]*", text) and text.isprintable() else json.dumps(text, ensure_ascii=False)
    )


def member(name: str) -> str:
    return f".{name}" if name.isidentifier() else f"[{quoted(name)}]"


def path(subject: Subject) -> str:
    if subject[0] == "has":
        return f"has({quoted(subject[1])})"
    return ("event" if subject[0] == "event" else f"case[{quoted(subject[1])}]") + member(subject[-1])


def spelled(condition: Simple, may_be_empty: Callable[[Subject], bool]) -> str:
    """Returns the condition's text. A comparison with an empty field does not hold."""

    def one(row: Comparison) -> str:
        field = path(row.subject)
        if row.value is None:
            return field if row.test == "given" else f"not {field}"
        value = quoted(row.value) if isinstance(row.value, str) else str(row.value).lower()
        guard = f"{field} is not none and " * (row.test in _NEED_A_VALUE and may_be_empty(row.subject))
        return guard + (f"{value} in {field}" if row.test == "in" else f"{field} {row.test} {value}")

    return f" {condition.joiner} ".join(map(one, condition.rows))
