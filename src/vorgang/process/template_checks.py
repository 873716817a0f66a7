"""What `check` finds in templates: names that mean nothing, comparisons that cannot hold, and arguments with no use."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise

from jinja2 import nodes

from vorgang.core import template_filters, templates
from vorgang.core.errors import Problem, suggest
from vorgang.core.event_types import main_type
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.i18n import worded
from vorgang.core.steps import Call, Effect, Intake, Process, Step
from vorgang.core.template_scope import NAMES
from vorgang.core.templates import Template, templates_in
from vorgang.steps import intake

_MEMBERS = {
    "mail": intake.MEMBERS,
    "action": ("key",),
    "result": ("status", "json", "text", "file", "headers", "xml", "form"),
    "verified": ("status", "json", "text", "headers", "xml", "form"),
}
_TEXT, _NUMBER, _TRUTH = worded("text"), worded("a number"), worded("true or false")
_SORTS = {"string": _TEXT, "number": _NUMBER, "integer": _NUMBER, "boolean": _TRUTH}
_CONSTANTS = {str: _TEXT, int: _NUMBER, float: _NUMBER, Decimal: _NUMBER, bool: _TRUTH}


def problems(step: Step, process: Process) -> Iterator[Problem]:
    """Yields what is wrong with the step's templates. What a released folder may have is only a warning."""
    for template, own in step.templates():
        yield from _names(template, own, step, process)
        yield from _summed(template, process)
        for cause in (*_comparisons(template, step, process), *_arguments(template)):
            yield Problem(cause, template.file, template.line, warning=True)
    for call in step.calls:
        yield from _call(call, step)


def _summed(template: Template, process: Process) -> Iterator[Problem]:
    """Yields each field that a filter asks of `all('Type')` and the type lacks. On an empty list it would not show."""
    for node in template.tree.find_all(nodes.Filter):
        root, *path = (node.node and templates.path_of(node.node)) or ("",)
        asked = [one.value for one in node.kwargs if one.key == "attribute"]
        asked += node.args[:1] if node.name in ("sum", "selectattr", "rejectattr") else []
        for field in (one.value for one in asked if isinstance(one, nodes.Const) and root == "all" and len(path) == 1):
            if cause := _missing(path[0], process.type(path[0]).schema, str(field).split(".")):
                yield Problem(cause, template.file, template.line)


def _call(call: Call, step: Step) -> Iterator[Problem]:
    if call.form == "http":
        for template in templates_in([call.fields.get(key) for key in ("path", "query", "form")]):
            if any(node.name == "urlencode" for node in template.tree.find_all(nodes.Filter)):
                cause = worded(
                    'Values here are encoded anyway, so "urlencode" would do it a second time. Leave it out.'
                )
                yield Problem(cause, template.file, template.line, warning=True)
    attachments = call.fields.get("attachments") if call.form == "mail" else None
    for entry in attachments if isinstance(attachments, list) else [attachments]:
        if isinstance(entry, str):
            cause = worded('"{}" is only a name, and no file of the case, so this mail cannot be sent.', entry)
            yield Problem(
                worded('{} Name a field of the type file, as in "{{{{ event.bild }}}}".', cause),
                step.file,
                call.line,
                True,
            )


def periods_in(template: Template) -> Iterator[timedelta]:
    """Yields the periods that the template spells out for `plus`."""
    for node in template.tree.find_all(nodes.Filter):
        with suppress(ValueError):  # `_arguments` says so
            if node.name == "plus" and node.args and isinstance(node.args[0], nodes.Const):
                yield template_filters.period_of(node.args[0].value)[0]


def _arguments(template: Template) -> Iterator[str]:
    """Yields a cause for each filter or test that is given arguments which it does not take."""
    for node in template.tree.find_all((nodes.Filter, nodes.Test)):
        assert isinstance(node, nodes.Filter | nodes.Test)
        function = (templates.FILTERS if isinstance(node, nodes.Filter) else templates.TESTS)[node.name]
        try:
            # Jinja gives some filters a context first. Of those with a variant for async, not all name it.
            first = next(iter(inspect.signature(function).parameters), "")
            implied = [None] * (2 if first in ("context", "eval_ctx", "environment", "env") else 1)
            given = inspect.signature(function).bind(
                *implied, *node.args, **{str(one.key): one.value for one in node.kwargs}
            )
        except TypeError:
            hint = (
                worded(' For a fallback, write "| default(...) | {}".', node.name)
                if node.name in ("int", "float")
                else ""
            )
            if not node.dyn_args and not node.dyn_kwargs:
                yield worded('"{}" does not take these arguments, so it would fail each time.{}', node.name, hint)
            continue
        except ValueError:  # Python does not know what some built-in functions take
            continue
        if node.name == "plus" and isinstance(period := given.arguments["period"], nodes.Const):
            try:
                template_filters.period_of(period.value)
            except ValueError as error:
                yield f"{str(error).rstrip('.')}."
        method = getattr(given.arguments.get("method"), "value", "common")
        if node.name == "round" and method not in template_filters.ROUNDING:
            yield worded('"round" knows no method "{}".{}', method, suggest(str(method), template_filters.ROUNDING))


def _comparisons(template: Template, step: Step, process: Process) -> Iterator[str]:
    """Yields a cause for each comparison of a field with something that it can never be."""
    for node in template.tree.find_all(nodes.Compare):
        sides = pairwise([node.expr, *(operand.expr for operand in node.ops)])
        for operand, (left, right) in zip(node.ops, sides, strict=True):
            if operand.op in ("in", "notin"):
                pairs = [(left, entry) for entry in right.items] if isinstance(right, nodes.List | nodes.Tuple) else []
            else:
                pairs = [(left, right), (right, left)]
            for field, other in pairs:
                if cause := _mismatch(field, other, operand.op in ("eq", "ne", "in", "notin"), step, process):
                    yield cause
                    break


def _mismatch(field: nodes.Expr, other: nodes.Expr, by_equality: bool, step: Step, process: Process) -> str | None:
    schemas, path = _schemas(field, step, process), templates.path_of(field)
    sorts = {_SORTS.get(main_type(schema) or "") for schema in schemas}
    if not path or len(sorts) != 1 or None in sorts:
        return None
    sort, value = sorts.pop(), other.value if isinstance(other, nodes.Const) else None
    others = {_SORTS.get(main_type(schema) or "") for schema in _schemas(other, step, process)}
    others = others or {_CONSTANTS.get(type(value))}
    if "text" in (sort, *others) and sort not in others and None not in others:
        hint = worded(" Write '{}' in quotes.", value) if sort == "text" and type(value) is int else ""
        return worded(
            '"{}" is {}, and is compared with {}, so the two are never equal.{}', path[-1], sort, others.pop(), hint
        )
    choices = [choice for schema in schemas for choice in schema.get("enum", ()) if choice is not None]
    if by_equality and value is not None and all("enum" in schema for schema in schemas) and value not in choices:
        return worded('"{}" is never {}.{}', path[-1], dumps(value), suggest(str(value), map(str, choices)))
    return None


def _schemas(node: nodes.Expr, step: Step, process: Process) -> list[Data]:
    """Returns the schemas that the field may have which an expression names. There are none if it names no field."""
    root, *path = templates.path_of(node) or ("",)
    owners: tuple[str, ...] = {"event": step.hears, "answer": step.unless or step.writes}.get(root, ())
    if root in ("case", "first") and path:
        owners = (path.pop(0),)
    keys = [0 if key.lstrip("-").isdigit() else key for key in path]
    found = (process.type(name).schema_at(*keys) for name in owners if path)
    return [schema for schema in found if "type" in schema or "enum" in schema]


def _names(template: Template, own: tuple[str, ...], step: Step, process: Process) -> Iterator[Problem]:
    """Yields the names in a template that mean nothing in this step. `own` are those that only it may use."""
    declared = process.declared.values()
    for root, *path in template.uses:
        cause: str | None = None
        if isinstance(step, Intake) and root not in ("mail", "case_id"):
            hint = worded(' Did you mean "mail.{}"?', root) if root in intake.MEMBERS else ""
            cause = worded('"{}" means nothing here: an intake sees only mail and case_id.{}', root, hint)
        elif root not in (*NAMES, *own):
            fields = [name for heard in step.hears for name in process.types[heard].fields]
            hint = worded(' Did you mean "event.{}"?', root) if root in fields else suggest(root, (*NAMES, *own))
            cause = worded('"{}" means nothing here.{} Text needs quotes.', root, hint)
        elif root in ("case", "first", "all", "caused_by", "has", "count") and path and path[0] not in process.types:
            cause = worded('events.yaml has no event type "{}".{}', path[0], suggest(path[0], process.types))
        elif root in ("case", "first") and path:
            cause = _missing(path[0], process.types[path[0]].schema, path[1:])
        elif (
            root == "files"
            and path
            and not any(event_type.open or path[0] in event_type.fields for event_type in declared)
        ):
            known = [name for event_type in declared for name in event_type.fields]
            cause = worded('No event type has a field "{}".{}', path[0], suggest(path[0], known))
        elif root in ("event", "answer"):
            owners = step.hears if root == "event" else step.unless or step.writes
            causes = [_missing(name, process.types[name].schema, path) for name in owners]
            cause = causes[0] if all(causes) else None
        elif root == "parts" and path and isinstance(step, Effect):
            named = [part.name for part in step.parts if part.name]
            if path[0] not in named:
                cause = worded('There is no part "{}".{}', path[0], suggest(path[0], named))
            elif path[1:] and path[1] not in ("result", "verified", "key"):
                cause = worded('A part has result, verified and key, but no "{}".', path[1])
        elif path and root in _MEMBERS and path[0] not in _MEMBERS[root]:
            cause = worded('"{}" has no "{}".{}', root, path[0], suggest(path[0], _MEMBERS[root]))
        if cause:
            yield Problem(cause, template.file, template.line)


def _missing(owner: str, schema: Json, path: list[str]) -> str | None:
    """Returns why the schema has no field at this path, or None if it may have one."""
    for name in path:
        if main_type(schema) == "array" and name.lstrip("-").isdigit():
            schema = schema.get("items")
        elif main_type(schema) == "object" and name in schema.get("properties", {}):
            owner, schema = name, schema["properties"][name]
        elif main_type(schema) == "object" and schema.get("additionalProperties") is False:
            return worded('"{}" has no field "{}".{}', owner, name, suggest(name, schema.get("properties", {})))
        elif main_type(schema) not in (None, "object") and not (hasattr(str, name) or name.isdigit()):
            return worded('"{}" has no field "{}".', owner, name)
        else:
            return None
    return None
