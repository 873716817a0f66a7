"""Warns of files that load, and yet hardly do what was meant."""

import re
from collections import Counter
from collections.abc import Iterator

from vorgang.core.errors import Problem
from vorgang.core.event_types import FORMERLY
from vorgang.core.i18n import worded
from vorgang.core.steps import Agent, Process, Reviewer, Step
from vorgang.locale import translate
from vorgang.steps.kinds import KINDS


def problems(process: Process) -> Iterator[Problem]:
    for found in (_placeholders, _missing_spaces, _overtaken, _former_names, _unseen):
        yield from found(process)


def _placeholders(process: Process) -> Iterator[Problem]:
    for step in process.steps.values():
        is_read = step.uses_model or step.by_person or step.kind == "document"  # any other's text is only a note
        if is_read and any(translate(KINDS[step.kind].starter.body, one) in step.body for one in ("en", "de")):
            line = process.files[step.file].partition(step.body)[0].count("\n") + 1
            cause = worded("This is still the placeholder text of a new step. Put your own words in its place.")
            yield Problem(cause, step.file, line, warning=True)


def _missing_spaces(process: Process) -> Iterator[Problem]:
    for one in process.declared.values():
        for name in one.fields:
            schema = one.schema_at(name)
            for choice in (schema.get("items") or schema).get("enum", ()):
                if found := isinstance(choice, str) and re.fullmatch(r"([^\W\d][\w -]*):([^\W\d].*)", choice):
                    cause = worded(
                        'The choice is "{}" as a whole. If "{}" is the choice, put a space after the colon.',
                        *(choice, found[1]),
                    )
                    lines = process.files[one.file].split("\n")
                    line = next((number for number, text in enumerate(lines, 1) if choice in text), one.line)
                    yield Problem(cause, one.file, line, warning=True)


def _following(process: Process, first: Step) -> set[str]:
    """Returns all types that can follow from a step."""
    found = list(first.outputs)
    for name in found:  # the list grows as it is walked
        found += {later for step in process.listeners(name) for later in step.outputs} - {*found}
    return set(found)


def _closes_unasked(process: Process, first: Step, heeded: set[str], judge: Step) -> str | None:
    """Returns a final type that the step can reach with no pause, and with no look at any of the `heeded` types."""
    steps = [first]
    for step in steps:
        asked = {name for template, _ in step.templates() for use in template.uses for name in use[1:2]}
        awaited = {*step.joins, *asked, *(name for gate in step.only_after for name in gate)}
        if step.pauses or step is judge or not heeded.isdisjoint(awaited):
            continue
        if final := next((name for name in step.writes if process.types[name].final), None):
            return final
        steps += {s.name: s for name in step.writes for s in process.listeners(name) if s not in steps}.values()
    return None


def _overtaken(process: Process) -> Iterator[Problem]:
    """Warns of a step that judges a case beside a way which closes it."""
    for judge in process.steps.values():
        if not (judge.by_person or isinstance(judge, Reviewer) or (isinstance(judge, Agent) and judge.writes[1:])):
            continue
        others = ((name, other) for name in judge.listens for other in process.listeners(name) if other is not judge)
        for name, other in others if not judge.joins else ():
            heeded = set(judge.outputs) | (_following(process, judge) - _following(process, other))
            if not (judge.when and other.when) and (final := _closes_unasked(process, other, heeded, judge)):
                cause = worded(
                    '{} runs beside {}, so "{}" can close the case before it has spoken. If {} is to wait, have it '
                    'listen to "{}" in place of "{}".',
                    *(judge.name, other.name, final, other.name, judge.writes[0], name),
                )
                yield Problem(cause, judge.file, judge.lines.get("listens"), warning=True)
                break


def _unseen(process: Process) -> Iterator[Problem]:
    """Warns of items for a role that cannot see their cases."""
    for one in (one for one in process.declared.values() if one.visible_to):
        later = {one.name, *(name for step in process.listeners(one.name) for name in _following(process, step))}
        for step in (step for step in process.steps.values() if process.declared.keys() & later & {*step.hears}):
            for key, role in ((key, role) for key, roles in step.roles.items() for role in roles):
                if role and role not in (*one.visible_to, "admin", "auditor"):
                    cause = worded(
                        'The role "{}" does not see the cases of "{}". Add it to "visible_to".', role, one.name
                    )
                    yield Problem(cause, step.file, step.lines.get(key), warning=True)


def _former_names(process: Process) -> Iterator[Problem]:
    """Yields an error for each name that two would claim: what is stored under it can be only one's."""
    steps = [(step.names, step.file, step.lines.get("formerly")) for step in process.steps.values()]
    types = [((*one.formerly, one.name), one.file, one.line) for one in process.declared.values()]
    fields = (
        [((*one.schema_at(name).get(FORMERLY, ()), name), one.file, one.line) for name in one.fields]
        for one in process.declared.values()
    )
    for group in (steps, types, *fields):
        claims = Counter(name for names, *_ in group for name in set(names))
        for names, file, line in group:
            for name in (name for name in names if names[1:] and (claims[name] > 1 or name.startswith("vorgang."))):
                yield Problem(worded('"{}" stands under "formerly", and is the name of another too.', name), file, line)
