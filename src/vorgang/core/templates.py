"""Conditions and templates: sandboxed Jinja with exact numbers, in which a mistake is an error and never "false"."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, reduce
from operator import getitem
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from vorgang.core import exact_json, reply_parts, template_filters
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import Json
from vorgang.core.i18n import Worded, technical, worded
from vorgang.core.quantities import ambiguity
from vorgang.core.template_filters import Spelling

Scope = Mapping[str, Any]
MARK = "[redacted]"  # stands where a secret stood
_MAPPINGS = (dict, Mapping)  # the first is the usual one, and ten times as quick to test for
_ESCAPE = "the escape"
_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)


class ExpressionError(Exception):
    """A condition or template could not be worked out for this event."""


class EmptyValue(ExpressionError):
    """It needed a value that the event does not have."""


class UnreadableReply(ExpressionError):
    """It needed a part of a target's reply that could not be read."""


def result_in_scope(result: Json) -> Json:
    """Returns a stored result as templates see it: what could not be read, or held a credential, fails when it is
    used.
    """
    return _Result(result) if result else result


def _withheld() -> Json:
    return template_filters.Unusable("the reply has a credential here, which is neither stored nor passed on")


def _unreadable(cause: object) -> Json:
    return template_filters.Unusable(f"the reply cannot be read: {cause}", exc=_Unreadable)


class _Result(dict[str, Any]):
    """A result. `headers`, `xml` and `form` are there when asked for by name, and are no part of it as a whole."""

    def __init__(self, stored: Json) -> None:
        seen = {"headers": {}} | stored
        withheld, causes = seen.pop("withheld", []), seen.pop("unreadable", {})
        if withheld or causes:
            seen.pop("bytes", None)
        seen = deepcopy(seen) if withheld else seen
        for *path, last in withheld:
            reduce(getitem, path, seen)[last] = _withheld()
        self._stored, self._marked = stored, ["text"] in withheld
        self._named: dict[str, Json] = {"headers": reply_parts.Headers(seen.pop("headers"))}
        super().__init__(seen | {part: _unreadable(cause) for part, cause in causes.items()})

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in ("headers", "xml", "form")

    def __missing__(self, name: str) -> Json:
        if name in ("xml", "form") and name not in self._named:
            self._named[name] = self._parsed(name)
        return self._named[name]

    def _parsed(self, name: str) -> Json:
        def leaf(value: str) -> Json:
            return _withheld() if self._marked and MARK in value else value

        if cause := self._stored.get("unreadable", {}).get("text"):
            return _unreadable(cause)
        if not (text := self._stored["text"]).strip():
            return None
        try:
            if name == "xml":
                return reply_parts.xml(text, leaf)
            return reply_parts.form(text, self._stored.get("headers", {}).get("content-type", ""), leaf)
        except ValueError as error:
            return _unreadable(error)


class _Unreadable(jinja2.UndefinedError):
    pass


_ERRORS: Mapping[type, type[ExpressionError]] = {template_filters.Empty: EmptyValue, _Unreadable: UnreadableReply}


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"/", "*", "**", "%"})

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, _MAPPINGS):
            # Only fields: `event.items` must not find the dictionary's method.
            if argument in obj:
                return template_filters.usable(obj[argument])
            return self.undefined(getattr(obj, "missing", 'there is no field "{}"').format(argument))
        if obj is None:
            return self.undefined(f'"{argument}" was asked of an empty value')
        return template_filters.usable(super().getitem(obj, argument))

    def getattr(self, obj: Any, attribute: str) -> Any:
        if obj is None or isinstance(obj, _MAPPINGS):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _refuse_null(right if isinstance(right, tuple) else [right])
            return left % right
        if not all(isinstance(side, int | Decimal) for side in template_filters.defined([left, right])):
            raise TypeError(f'"{operator}" needs two numbers')
        return left * right if operator == "*" else self.binop_table[operator](Decimal(left), Decimal(right))

    def call(__self, __context: Context, __obj: Any, *arguments: Any, **options: Any) -> Any:
        if type(__obj) is not jinja2.StrictUndefined and getattr(__obj, "__name__", None) == "format":
            _refuse_null([*arguments, *options.values()])
        return super().call(__context, __obj, *arguments, **options)


def _refuse_null(values: Sequence[object]) -> None:
    """Raises if one of the values that are to be formatted is null or missing. Python would write the word "None"."""
    for value in values:
        template_filters.text(value)


@jinja2.pass_context
def _finalize(context: Context, value: object) -> str:
    return str(context[_ESCAPE](template_filters.text(value, context.get(template_filters.SPELLING))))


_ENV = _Environment(undefined=jinja2.StrictUndefined, finalize=_finalize, optimized=False, trim_blocks=True)
_ENV.globals.clear()
template_filters.install(_ENV)
FILTERS: Mapping[str, Any] = _ENV.filters
TESTS: Mapping[str, Any] = _ENV.tests


class _Exact(NodeTransformer):
    """Literals become decimals, and `~` refuses null as `{{ }}` does."""

    def visit_Const(self, node: nodes.Const) -> nodes.Expr:
        return _filtered(nodes.Const(repr(node.value)), "float") if isinstance(node.value, float) else node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Expr:
        return nodes.Concat([_filtered(self.visit(part), "string") for part in node.nodes])


def _filtered(node: nodes.Expr, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None)


@dataclass(frozen=True)
class Template:
    """A compiled template or condition. Whatever goes wrong in working it out is an ExpressionError."""

    source: str
    file: str = field(compare=False)
    line: int = field(compare=False)
    uses: tuple[tuple[str, ...], ...] = field(compare=False)  # such as ("case", "Type", "field"), for `check`
    literal: bool = field(compare=False)
    _text: jinja2.Template = field(compare=False, repr=False)
    _whole: jinja2.Template | None = field(compare=False, repr=False)

    @cached_property
    def _names(self) -> set[str]:
        """All that it may ask of a scope. Filters read the settings."""
        texts = [template_filters.TEXTS] if re.search("invoice|paper", self.source) else []
        return {template_filters.SETTINGS, *texts, *(name.name for name in self.tree.find_all(nodes.Name))}

    @cached_property
    def tree(self) -> nodes.Template:
        """Its syntax, as it was written."""
        return _ENV.parse(self.source)

    @cached_property
    def reads(self) -> tuple[tuple[str, ...], ...]:
        """The paths whose whole value it takes. `uses` also has each step on the way there."""
        paths = list(_uses(self.tree))
        return tuple(Counter(paths) - Counter(path[:-1] for path in paths))

    def _guarded(self, work: Callable[[], Json]) -> Json:
        try:
            return work()
        except Exception as error:
            cause = str(error).replace("'NoneType'", "an empty value").replace("decimal.Decimal", "number")
            cause = "the calculation has no result" if isinstance(error, ArithmeticError) else cause
            place = f"{self.file}:{self.line}  {shorten(self.source, 120)}"
            raise _ERRORS.get(type(error), ExpressionError)(f"{place}: {shorten(cause)}") from None

    def text(self, scope: Scope, escape: Callable[[str], str] = str, spelling: Spelling | None = None) -> str:
        """Returns the template as text. `escape` is applied to each value, never to the template's own words."""
        names = {name: scope[name] for name in self._names if name in scope} | {template_filters.SPELLING: spelling}
        return str(self._guarded(lambda: exact_json.plain(self._text.render({**names, _ESCAPE: escape}))))

    def value(self, scope: Scope) -> Json:
        """Returns the value, with its type, if the template is one whole expression. Otherwise returns its text."""
        if (whole := self._whole) is None:
            return self.text(scope)

        def assigned() -> Json:
            context = whole.new_context(scope, shared=True)  # type: ignore[arg-type]  # shared: not copied
            for _ in whole.root_render_func(context):
                pass
            return exact_json.plain(template_filters.defined(context.vars["value"]))

        return self._guarded(assigned)

    def holds(self, scope: Scope) -> bool:
        return bool(self.value(scope))


def template(source: str, file: str, line: int) -> Template:
    """Compiles a template, or raises a VorgangError that names the file and line."""
    try:
        for _, token_type, token in _ENV.lex(source):
            if token_type == "float" and (doubt := ambiguity(token)):
                raise jinja2.TemplateSyntaxError(doubt, 1)
        tree = _ENV.parse(source)
        _refuse_unknown(tree)
        uses = tuple(dict.fromkeys(_uses(tree)))
        tree = _Exact().visit(tree).set_environment(_ENV).set_lineno(1)
        outputs = tree.body[0].nodes if len(tree.body) == 1 and isinstance(tree.body[0], nodes.Output) else []
        outputs = [n for n in outputs if not (isinstance(n, nodes.TemplateData) and n.data.isspace())]
        literal = all(isinstance(node, nodes.Output | nodes.TemplateData) for node in tree.find_all(nodes.Node))
        whole = None
        if len(outputs) == 1 and not literal:
            assign = nodes.Template([nodes.Assign(nodes.Name("value", "store"), outputs[0])])
            whole = _ENV.from_string(assign.set_environment(_ENV).set_lineno(1))  # type: ignore[arg-type]
            whole.globals = {}  # an empty ChainMap, which is slow to copy for every value
        return Template(source, file, line, uses, literal, _ENV.from_string(tree), whole)
    except (jinja2.TemplateSyntaxError, RecursionError) as error:
        cause = getattr(error, "message", None) or worded("it is nested too deeply")
        cause = ": " + cause if isinstance(cause, Worded) else technical(f": {cause}")
        raise VorgangError(Problem(worded("Cannot read {}{}", repr(shorten(source, 80)), cause), file, line)) from None


def condition(source: str, file: str, line: int) -> Template:
    """Compiles a condition, which must be exactly one expression, or raises a VorgangError."""
    # With or without braces: as text, "{{ x }}" would be true whatever x is.
    source = source.strip().removeprefix("{{").removesuffix("}}") if source.strip()[:2] == "{{" else source
    compiled = template(f"{{{{ {source.strip()} }}}}", file, line)
    try:
        parser = Parser(_ENV, source, state="variable")
        parser.parse_expression()
        complete = parser.stream.eos
    except jinja2.TemplateSyntaxError:
        complete = False
    if not complete:
        hint = worded(" Write decimals with a point.") if re.search(r"\d,\d", source) else ""
        raise VorgangError(Problem(worded("{} is not one condition.{}", repr(shorten(source, 80)), hint), file, line))
    return compiled


def _refuse_unknown(tree: nodes.Template) -> None:
    for node in tree.find_all(nodes.Node):
        if isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS):
            raise jinja2.TemplateSyntaxError(
                worded("only if, for and set are allowed between {} and {}.", "{%", "%}"), 1
            )
        if isinstance(node, nodes.Filter | nodes.Test):
            noun, known = ("filter", _ENV.filters) if isinstance(node, nodes.Filter) else ("test", _ENV.tests)
            if node.name not in known:
                raise jinja2.TemplateSyntaxError(
                    worded('there is no {} "{}".{}', noun, node.name, suggest(node.name, known)), 1
                )


def path_of(node: nodes.Node, local: Collection[str] = ()) -> tuple[str, ...] | None:
    """Returns the path that an expression such as `case['Type'].field` names, or None if it is any other."""
    if isinstance(node, nodes.Name):
        return None if node.name in local else (node.name,)
    key: object = None
    if isinstance(node, nodes.Getattr):
        key = node.attr
    elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        key = node.arg.value
    elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and node.args:
        key = getattr(node.args[0], "value", None)
    start = path_of(node.node, local) if key is not None else None  # type: ignore[attr-defined]
    return (*start, str(key)) if start else None


def _uses(tree: nodes.Template) -> Iterator[tuple[str, ...]]:
    """Yields the path of each name and field that the template asks of its scope."""
    local = {"loop"} | {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    return (found for node in tree.find_all(nodes.Expr) if (found := path_of(node, local)))


def render(fill: Json, scope: Scope) -> Json:
    """Returns a structure with each template in it worked out. A value is never rendered a second time."""
    if isinstance(fill, Template):
        return fill.value(scope)
    if isinstance(fill, _MAPPINGS):
        return {key: render(entry, scope) for key, entry in fill.items()}
    return [render(entry, scope) for entry in fill] if isinstance(fill, list) else fill


def templates_in(fill: Json) -> Iterator[Template]:
    if isinstance(fill, Template):
        yield fill
    elif isinstance(fill, Mapping | list | tuple):
        for entry in fill.values() if isinstance(fill, Mapping) else fill:
            yield from templates_in(entry)
