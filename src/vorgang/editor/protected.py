"""What guards a process: its gates, the fields that they and its calls go by, and the gates on each way to a call.

Conditions and templates, as far as rights go: what they read, and whether they are sure to end soon.

The sandbox keeps a template away from Python. It does not keep it from running for ever, or from filling the memory.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import product

import jinja2
from jinja2 import nodes

from vorgang.core import exact_json
from vorgang.core.steps import Agent, Effect, Fills, Lookup, Person, Process, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template, templates_in

Field = tuple[str, str]  # an event type, and one of its fields
ALL, THERE = "*", ""  # in place of a field: all of them, or only whether there is such an event
MAX_GROWTH = 100  # times the size of what came in
MAX_SOURCE, MAX_PHRASES = 20_000, 1000  # in one step

_VALUES, _FUNCTIONS = ("event", "answer", "case", "case_id"), ("first", "caused_by", "has", "count", "files")
_PLAIN = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.If, nodes.CondExpr, nodes.Const, nodes.Keyword),
    *(nodes.List, nodes.Tuple, nodes.Dict, nodes.Pair, nodes.Getitem, nodes.Slice, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Concat),
)
_FILTERS = """abs capitalize count date default find first float join last length lower max min money replace round sort
    string sum title trim truncate unique upper wordcount"""
_TESTS = ("mentioning", "none", "defined", "undefined", "number", "string")
_FIXED_ARGUMENTS = ("date", "find", "join", "replace", "mentioning")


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


def _strangers(node: nodes.Node) -> Iterator[str]:
    below = list(node.iter_child_nodes())
    if isinstance(node, nodes.Name):
        yield from [node.name] if node.name not in _VALUES else []
    elif isinstance(node, nodes.Getattr):
        yield from [node.attr] if node.attr.startswith("_") else []
    elif isinstance(node, nodes.Call):
        known = isinstance(node.node, nodes.Name) and node.node.name in _FUNCTIONS
        yield from [] if known else [f"{getattr(node.node, 'attr', None) or getattr(node.node, 'name', '')}(…)"]
        below = below[1:]
    elif isinstance(node, nodes.Filter | nodes.Test):
        yield from [] if _harmless(node) else [node.name]
    elif type(node) not in _PLAIN:
        yield "set" if isinstance(node, nodes.Assign) else getattr(node, "operator", type(node).__name__.lower())
    for child in below:
        yield from _strangers(child)


def stranger(template: Template) -> str | None:
    """The first thing in it that is not on the list of what an editor may write."""
    return next(_strangers(_tree(template.source)), None)


def looks_for_words(template: Template) -> bool:
    return "mentioning" in template.source


def too_many(step: Step) -> bool:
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


def _read(node: nodes.Node, step: Step, process: Process) -> list[Field] | None:
    """The fields that this very node stands for. Where that is worked out only as it runs, all that it could be."""
    if isinstance(node, nodes.Name):
        if node.name == "files":
            holders = [name for name, kind in process.declared.items() if '"file"' in exact_json.dumps(kind.schema)]
            return [(name, ALL) for name in holders]
        if node.name in ("case", *_FUNCTIONS):
            return [(name, ALL) for name in process.types]
        return [(name, ALL) for name in {"event": step.hears, "answer": step.writes}.get(node.name, ())]
    if not isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call) or (key := _key(node)) is None:
        return None
    root = node.node.name if isinstance(node.node, nodes.Name) else None
    if root in ("case", *_FUNCTIONS) and root != "files":
        return [(key, ALL if root in ("case", "first") else THERE)]
    if (whole := _read(node.node, step, process)) is None:
        return None
    if root in ("answer", "files"):
        whole = [(name, ALL) for name, _ in whole if process.type(name).open or key in process.type(name).fields]
    return [(name, key if field == ALL else field) for name, field in whole]


def fields_read(template: Template, step: Step, process: Process) -> set[Field]:
    def walk(node: nodes.Node) -> Iterator[Field]:
        found = _read(node, step, process)
        yield from (field for child in node.iter_child_nodes() for field in walk(child)) if found is None else found

    return set(walk(_tree(template.source)))


def fillings(step: Step, name: str) -> list[Fills]:
    """Each way in which the step's templates fill an event of this type."""
    if isinstance(step, Rule):
        return [branch.fills for branch in step.branches if branch.writes == name]
    return [step.fills, *([step.degraded.fills] if isinstance(step, Agent) and step.degraded else [])]


def _growth(node: nodes.Node, size: Callable[[nodes.Node], int | None]) -> int:
    if (own := size(node)) is not None:
        return own
    below = sum(_growth(child, size) for child in node.iter_child_nodes())
    if isinstance(node, nodes.Filter) and node.name in ("join", "replace", "sort", "unique"):
        return max(below, 1) * (3 + max(map(len, _words(node)), default=0))  # a list is written with commas
    return below


def swollen(process: Process) -> set[str]:
    """The steps in which a text can grow past all measure, if only by being doubled in one step after another."""
    sizes: dict[Field, int] = {}

    def growth(template: Template, step: Step) -> int:
        def size(node: nodes.Node) -> int | None:
            if (found := _read(node, step, process)) is None:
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


Way = frozenset[tuple[str, str]]  # the gates that were passed, each with the type that it wrote


def _ahead(process: Process, step: Step, through: tuple[type[Step], ...]) -> list[Step]:
    found = [step]
    for one in found:
        if one is step or isinstance(one, through):
            found += {s.name: s for name in one.outputs for s in process.listeners(name) if s not in found}.values()
    return found[1:]


def _decides(process: Process, step: Step) -> bool:
    """With no model in between, it leads to an effect or hands over to a person."""
    acts = any(isinstance(one, Effect) for one in _ahead(process, step, (Rule, Lookup, Timer)))
    hands_over = any(isinstance(one, Person) for one in _ahead(process, step, (Rule, Lookup)))
    return acts or (hands_over and not isinstance(step, Timer))


class Guards:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.gates: set[str] = set()  # steps whose header is an admin's
        self.watched: set[Field] = set()
        self.steering: set[Field] = set()  # the watched ones, less those that are only the words of a mail
        self._seen: set[tuple[Field, bool]] = set()
        for step in process.steps.values():
            self._watch([(name, THERE) for gate in step.only_after for name in gate])
            if not isinstance(step, Agent | Rule | Timer) or (not isinstance(step, Agent) and self._hard(step)):
                self._close(step)
            elif isinstance(step, Agent):
                self._follow(self.conditions(step), step)

    def _hard(self, step: Step) -> bool:
        return _decides(self.process, step) or any(map(looks_for_words, (t for t, _ in step.templates())))

    def conditions(self, agent: Agent) -> list[Template]:
        """What holds an agent in check."""
        when = agent.when if agent.when and (agent.tools or self._hard(agent)) else None
        return list(templates_in([when, agent.accept, [tool.pin for tool in agent.tools]]))

    def _close(self, step: Step) -> None:
        if step.name in self.gates:
            return
        self.gates.add(step.name)
        mails = [call.fields for call in step.calls if call.form == "mail"]
        words = {id(t) for t in templates_in([[mail.get("subject"), mail.get("text")] for mail in mails])}
        for template, _ in step.templates():
            self._follow([template], step, steering=id(template) not in words)

    def _follow(self, templates: Iterable[Template], step: Step, steering: bool = True) -> None:
        for template in templates:
            self._watch(fields_read(template, step, self.process), steering)

    def _watch(self, fields: Iterable[Field], steering: bool = True) -> None:
        """Whatever makes a watched value is watched in turn."""
        for name, field in fields:
            if ((name, field), steering) in self._seen:
                continue
            self._seen.add(((name, field), steering))
            self.watched.add((name, field))
            self.steering |= {(name, field)} if steering else set()
            for writer in self.writers(name):
                if isinstance(writer, Reviewer) and steering and field != THERE:  # it copies, and judges only words
                    self._watch([(draft, field) for draft in writer.hears])
                elif isinstance(writer, Agent) and field != THERE:
                    self._follow(templates_in(self.fills(writer, name, field)), writer, steering)
                else:
                    self._close(writer)

    @staticmethod
    def fills(step: Step, name: str, field: str) -> list[dict[str, object]]:
        return [{k: v for k, v in fills.items() if field in (k, ALL)} for fills in fillings(step, name)]

    def writers(self, name: str) -> list[Step]:
        return [step for step in self.process.steps.values() if name in step.outputs]

    def keeps(self, step: Step) -> bool:
        """Removing it, or giving it another name, would take a guard away."""
        return step.name in self.gates or bool(step.only_after or (isinstance(step, Agent) and self.conditions(step)))

    def reserved(self, name: str, by: Step) -> bool:
        """No further step may write this type."""
        writers, steps = self.writers(name), self.process.steps.values()
        by_hand = bool(writers) and all(isinstance(writer, Person) for writer in writers)
        return (
            self.process.type(name).outside
            or any(name == watched for watched, _ in self.watched)
            or any(listener.calls for listener in self.process.listeners(name))
            or any(not isinstance(writer, Agent | Rule | Timer | Person) for writer in writers)
            or any(isinstance(step, Person) and name in step.gives_back for step in steps)
            or (by_hand and not isinstance(by, Person))
        )

    def _passed(self, name: str, written: str) -> Way:
        step = self.process.steps.get(name)
        if isinstance(step, Lookup):
            guarding = bool(step.when) or (bool(step.accept) and written != step.otherwise)
        elif isinstance(step, Agent) and name not in self.gates:
            guarding = written in step.accept or bool(step.only_after) or step.when in self.conditions(step)
        else:
            guarding = step is not None and self.keeps(step)
        return frozenset([(name, written)] if guarding else [])

    def ways(self, process: Process) -> dict[str, set[Way]]:
        """For each step of that process, the least sets of our gates by which it is reached."""
        sources = [name for name, kind in process.types.items() if kind.outside or kind.line is None]
        to_type: dict[str, set[Way]] = {name: {frozenset()} if name in sources else set() for name in process.types}
        to_step: dict[str, set[Way]] = {}
        known = None
        while known != to_type:
            known = dict(to_type)
            for step in process.steps.values():
                ways = _least(way for name in step.listens for way in to_type[name])
                for name in step.joins:
                    ways = _least(one | other for one, other in product(ways, to_type[name]))
                to_step[step.name] = ways
                for name in step.outputs:
                    to_type[name] = _least([*to_type[name], *(way | self._passed(step.name, name) for way in ways)])
        return to_step

    def repeating(self) -> Iterator[Step]:
        """The steps that can wake themselves with no person in between."""
        automatic = tuple({type(step) for step in self.process.steps.values()} - {Person})
        for step in (step for step in self.process.steps.values() if isinstance(step, automatic)):
            loop = [step, *(one for one in _ahead(self.process, step, automatic) if isinstance(one, automatic))]
            if any(name in step.hears for one in loop for name in one.outputs):
                yield step


def _least(ways: Iterable[Way]) -> set[Way]:
    found = set(ways)
    return {way for way in found if not any(other < way for other in found)}
