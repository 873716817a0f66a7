"""Conditions and templates, as far as an editor's rights go: what they read, and whether they are sure to end soon.

The sandbox keeps a template away from Python. It does not keep it from running for ever, or from filling the memory.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import jinja2
from jinja2 import nodes

from vorgang.core import exact_json
from vorgang.core.steps import Agent, Fills, Process, Rule, Step
from vorgang.core.templates import Template, path_of, templates_in

Field = tuple[str, str]  # an event type, and one of its fields
ALL, THERE = "*", ""  # in place of a field: all of them, or only whether there is such an event
MAX_GROWTH = 100  # times the size of what came in
MAX_SOURCE, MAX_PHRASES = 20_000, 1000  # in one step

_VALUES = ("event", "answer", "entry", "case", "case_id", "time", "today")
_FUNCTIONS = ("first", "all", "caused_by", "has", "count", "files")
_PLAIN = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.If, nodes.CondExpr, nodes.Const, nodes.Keyword),
    *(nodes.List, nodes.Tuple, nodes.Dict, nodes.Pair, nodes.Getitem, nodes.Slice, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Concat),
)
_FILTERS = """abs capitalize count date default find first float invoice join last length lower max min money plus
    replace round sort string sum title trim truncate unique upper wordcount"""
_TESTS = ("mentioning", "none", "defined", "undefined", "number", "string", "paper")
_FIXED_ARGUMENTS = ("date", "find", "plus", "join", "replace", "mentioning")


@lru_cache(4096)
def _tree(source: str) -> nodes.Template:
    return jinja2.Environment().parse(source)


def _words(node: nodes.Filter | nodes.Test) -> list[str]:
    given = [*node.args, *node.kwargs]
    return [str(n.value) for one in given for n in (one, *one.find_all(nodes.Const)) if isinstance(n, nodes.Const)]


def _harmless(node: nodes.Filter | nodes.Test) -> bool:
    if node.name not in (_FILTERS.split() if isinstance(node, nodes.Filter) else _TESTS) or node.dyn_args:
        return False
    given = [n for one in (*node.args, *node.kwargs) for n in (one, *one.find_all(nodes.Node))]
    lists = (nodes.List, nodes.Tuple) if isinstance(node, nodes.Test) else ()
    fixed = all(isinstance(n, (nodes.Const, nodes.Keyword, *lists)) for n in given)
    if node.dyn_kwargs or (node.name in _FIXED_ARGUMENTS and not fixed):
        return False
    if node.name == "find":  # each dash may be left out, so each doubles the search
        return all(len(shape) <= 40 and shape.count("-") + shape.count(" ") <= 6 for shape in _words(node))
    return node.name != "mentioning" or all(len(w) <= 60 for t in _words(node) for w in t.replace("|", " ").split())


def _forbidden(node: nodes.Node) -> Iterator[str]:
    below = list(node.iter_child_nodes())
    if isinstance(node, nodes.Name):
        if node.name not in _VALUES:
            yield node.name
    elif isinstance(node, nodes.Getattr):
        if node.attr.startswith("_"):
            yield node.attr
    elif isinstance(node, nodes.Call):
        if not (isinstance(node.node, nodes.Name) and node.node.name in _FUNCTIONS):
            yield f"{getattr(node.node, 'attr', None) or getattr(node.node, 'name', '')}(…)"
        below = below[1:]
    elif isinstance(node, nodes.Filter | nodes.Test):
        if not _harmless(node):
            yield node.name
    elif type(node) not in _PLAIN:
        yield "set" if isinstance(node, nodes.Assign) else getattr(node, "operator", type(node).__name__.lower())
    for child in below:
        yield from _forbidden(child)


def first_forbidden(template: Template) -> str | None:
    """Returns the first thing in the template that is not on the list of what an editor may write."""
    return next(_forbidden(_tree(template.source)), None)


def looks_for_words(template: Template) -> bool:
    return "mentioning" in template.source


def is_too_large(step: Step) -> bool:
    """Whether the step's templates exceed `MAX_SOURCE` characters, or `MAX_PHRASES` phrases to look for."""
    sources = [template.source for template, _ in step.templates()]
    if sum(map(len, sources)) > MAX_SOURCE:
        return True
    terms = [term for source in sources for test in _tree(source).find_all(nodes.Test) for term in _words(test)]
    return sum(math.prod(word.count("|") + 1 for word in term.split()) for term in terms) > MAX_PHRASES


def _key(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.Getattr):
        return node.attr
    given = node.arg if isinstance(node, nodes.Getitem) else next(iter(getattr(node, "args", ())), None)
    return given.value if isinstance(given, nodes.Const) and isinstance(given.value, str) else None


def _fields_of(node: nodes.Node, step: Step, process: Process) -> list[Field] | None:
    """Returns the fields that this very node stands for, or all that it could be if only a run can tell."""
    if isinstance(node, nodes.Name):
        if node.name == "files":
            holders = [
                name for name, event_type in process.declared.items() if '"file"' in exact_json.dumps(event_type.schema)
            ]
            return [(name, ALL) for name in holders]
        if node.name in ("case", *_FUNCTIONS):
            return [(name, ALL) for name in process.types]
        if node.name == "entry" and isinstance(step, Rule) and step.for_each:
            without = replace(step, for_each=None)  # so that a list which names its own entry cannot recur
            return sorted(fields_read(step.for_each, without, process))
        return [(name, ALL) for name in {"event": step.hears, "answer": step.unless or step.writes}.get(node.name, ())]
    if not isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call) or (key := _key(node)) is None:
        return None
    root = node.node.name if isinstance(node.node, nodes.Name) else None
    if root in ("case", *_FUNCTIONS) and root != "files":
        return [(key, ALL if root in ("case", "first", "all") else THERE)]
    if (whole := _fields_of(node.node, step, process)) is None:
        return None
    if root in ("answer", "files"):
        whole = [(name, ALL) for name, _ in whole if process.type(name).open or key in process.type(name).fields]
    return [(name, key if field == ALL else field) for name, field in whole]


def fields_read(template: Template, step: Step, process: Process) -> set[Field]:
    """Returns every field that the template may read."""

    def walk(node: nodes.Node) -> Iterator[Field]:
        found = _fields_of(node, step, process)
        yield from (field for child in node.iter_child_nodes() for field in walk(child)) if found is None else found

    return set(walk(_tree(template.source)))


def fillings(step: Step, name: str) -> list[Fills]:
    """Returns each way in which the step's templates fill an event of this type."""
    if isinstance(step, Rule):
        return [branch.fills for branch in step.branches if branch.writes == name]
    return [step.fills, *([step.degraded.fills] if isinstance(step, Agent) and step.degraded else [])]


def _is_one_number(node: nodes.Node) -> bool:
    """Whether it counts or adds up the events of a type. With a `start`, a sum could join lists."""
    if not (isinstance(node, nodes.Filter) and node.name in ("sum", "length", "count") and len(node.args) < 2):
        return False
    return (
        (path_of(node.node) or ("",))[0] == "all" and all(one.key == "attribute" for one in node.kwargs)
        if node.node
        else False
    )


def _growth(node: nodes.Node, size: Callable[[nodes.Node], int | None]) -> int:
    if (own := size(node)) is not None:
        return own
    below = sum(_growth(child, size) for child in node.iter_child_nodes())
    if isinstance(node, nodes.Filter) and node.name in ("join", "replace", "sort", "unique"):
        return max(below, 1) * (3 + max(map(len, _words(node)), default=0))  # a list is written with commas
    return below


def swelling_steps(process: Process) -> set[str]:
    """Returns the steps in which a text can grow past `MAX_GROWTH`, if only by doubling in step after step."""
    sizes: dict[Field, int] = {}

    def growth(template: Template, step: Step) -> int:
        def size(node: nodes.Node) -> int | None:
            if _is_one_number(node):
                return 1
            if isinstance(node, nodes.Call) and getattr(node.node, "name", "") == "all":
                return MAX_GROWTH + 1  # each event could hold all those before it
            if (found := _fields_of(node, step, process)) is None:
                return None
            whole = [sum(n for (owner, _), n in sizes.items() if owner == name) for name, f in found if f == ALL]
            return max(1, sum(whole), *(sizes.get(field, 1) for field in found))

        return _growth(_tree(template.source), size)

    filled = [(s, name, fills) for s in process.steps.values() for name in s.writes for fills in fillings(s, name)]
    known: dict[Field, int] | None = None
    while known != sizes:
        known = dict(sizes)
        for step, name, fills in filled:
            for field, fill in fills.items():
                made = min(MAX_GROWTH + 1, sum(growth(template, step) for template in templates_in(fill)))
                sizes[name, field] = max(made, sizes.get((name, field), 1))
    found = {s.name for s, name, fills in filled if any(sizes[name, field] > MAX_GROWTH for field in fills)}
    return found | {s.name for s in process.steps.values() if any(growth(t, s) > MAX_GROWTH for t, _ in s.templates())}
