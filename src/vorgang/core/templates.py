"""Conditions and templates: sandboxed Jinja with exact numbers, in which a mistake is an error and never "false"."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from vorgang.core import exact_json, template_filters
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import Json
from vorgang.core.keyword_match import mentioning
from vorgang.core.quantities import ambiguity

Scope = Mapping[str, Any]
_MAPPINGS = (dict, Mapping)  # the first is the usual one, and ten times as quick to test for
_ESCAPE = "the escape"
_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)


class ExpressionError(Exception):
    """A condition or template could not be worked out for this event."""


class EmptyValue(ExpressionError):
    """It needed a value that the event does not have."""


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"/", "*", "**"})

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, _MAPPINGS):
            # Only fields: `event.items` must not find the dictionary's method.
            if argument in obj:
                return obj[argument]
            return self.undefined(getattr(obj, "missing", 'there is no field "{}"').format(argument))
        if obj is None:
            return self.undefined(f'"{argument}" was asked of an empty value')
        return super().getitem(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if obj is None or isinstance(obj, _MAPPINGS):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if not all(isinstance(side, int | Decimal) for side in (left, right)):
            raise TypeError(f'"{operator}" needs two numbers')
        return left * right if operator == "*" else self.binop_table[operator](Decimal(left), Decimal(right))


@jinja2.pass_context
def _finalize(context: Context, value: object) -> str:
    return str(context[_ESCAPE](template_filters.text(value)))


_ENV = _Environment(undefined=jinja2.StrictUndefined, finalize=_finalize, optimized=False, trim_blocks=True)
_ENV.globals.clear()
template_filters.install(_ENV)
_ENV.tests["mentioning"] = mentioning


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
        return {template_filters.SETTINGS, *(name.name for name in _ENV.parse(self.source).find_all(nodes.Name))}

    def _guarded(self, work: Callable[[], Json]) -> Json:
        try:
            return work()
        except Exception as error:
            cause = str(error).replace("'NoneType'", "an empty value").replace("decimal.Decimal", "number")
            cause = "the calculation has no result" if isinstance(error, ArithmeticError) else cause
            place = f"{self.file}:{self.line}  {shorten(self.source, 120)}"
            error_type = EmptyValue if isinstance(error, template_filters.Empty) else ExpressionError
            raise error_type(f"{place}: {shorten(cause)}") from None

    def text(self, scope: Scope, escape: Callable[[str], str] = str) -> str:
        """Returns the template as text. `escape` is applied to each value, never to the template's own words."""
        names = {name: scope[name] for name in self._names if name in scope}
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
        cause = getattr(error, "message", None) or "it is nested too deeply"
        raise VorgangError(Problem(f"Cannot read {shorten(source, 80)!r}: {cause}", file, line)) from None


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
        hint = " Write decimals with a point." if re.search(r"\d,\d", source) else ""
        raise VorgangError(Problem(f"{shorten(source, 80)!r} is not one condition.{hint}", file, line))
    return compiled


def _refuse_unknown(tree: nodes.Template) -> None:
    for node in tree.find_all(nodes.Node):
        if isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS):
            raise jinja2.TemplateSyntaxError("only if, for and set are allowed between {% and %}.", 1)
        if isinstance(node, nodes.Filter | nodes.Test):
            noun, known = ("filter", _ENV.filters) if isinstance(node, nodes.Filter) else ("test", _ENV.tests)
            if node.name not in known:
                raise jinja2.TemplateSyntaxError(f'there is no {noun} "{node.name}".{suggest(node.name, known)}', 1)


def _uses(tree: nodes.Template) -> Iterator[tuple[str, ...]]:
    """Yields the path of each name and field that the template asks of its scope."""
    local = {"loop"} | {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}

    def path(node: nodes.Node) -> tuple[str, ...] | None:
        if isinstance(node, nodes.Name):
            return None if node.name in local else (node.name,)
        key: object = None
        if isinstance(node, nodes.Getattr):
            key = node.attr
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
            key = node.arg.value
        elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and node.args:
            key = getattr(node.args[0], "value", None)
        start = path(node.node) if key is not None else None  # type: ignore[attr-defined]
        return (*start, str(key)) if start else None

    return (found for node in tree.find_all(nodes.Expr) if (found := path(node)))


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
