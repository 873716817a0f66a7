"""What `vorgang check` finds wrong with an effect: its repeats, copies of it, its parts' order and its recipients."""

from collections.abc import Iterator
from contextlib import suppress

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import worded
from vorgang.core.settings import HttpConnection, Settings
from vorgang.core.steps import Agent, Call, Effect, Operation, Process, Rule, Step
from vorgang.core.templates import templates_in
from vorgang.engine import links


def check(effect: Effect, process: Process, settings: Settings) -> Iterator[Problem]:
    effects = [step for step in process.steps.values() if isinstance(step, Effect)]
    for operation in effect.operations:
        yield from _repeat(effect, operation, settings)
        yield from _link(effect, operation.call, process, settings)
    yield from _copies(effect, effects[: effects.index(effect)], settings)
    yield from _order(effect)
    if effect.reply and not process.intakes:
        yield Problem(worded('No step of "kind: intake" takes the replies in.'), effect.file, effect.lines["reply"])
    if not effect.approval or effect.approval.when:
        yield from _recipients(effect, process)


def _link(step: Effect, call: Call, process: Process, settings: Settings) -> Iterator[Problem]:
    if call.form != "mail" or "link" not in call.fields:
        return
    if not links.type_of(process):
        message = worded(
            'The mail is to carry a link, and no type in events.yaml has one. Give an outside type "link: 14 days".'
        )
        yield Problem(message, step.file, call.line)
    with suppress(VorgangError):  # that call has its own message
        if not settings.url_for(settings.connection(call.form, call.via)[1]):
            message = worded(
                'The mail goes with no link until vorgang.yaml names the workbench\'s address, as "url" under "web".'
            )
            yield Problem(message, step.file, call.line, warning=True)


def _repeat(step: Effect, operation: Operation, settings: Settings) -> Iterator[Problem]:
    try:
        name, connection = settings.connection(operation.call.form, operation.call.via)
    except VorgangError:
        return
    if operation.repeat == "keyed":
        lacks = []
        if isinstance(connection, HttpConnection) and not connection.key_header:
            lacks.append("key_header")
        if not connection.key_valid_for:
            lacks.append("key_valid_for")
        if lacks:
            message = worded(
                '"keyed" needs {} on the connection "{}": without, a repeat may act twice.', " and ".join(lacks), name
            )
            yield Problem(message, step.file, operation.line)
        uses = [use for template in templates_in(operation.call.fields) for use in template.uses]
        if operation.call.form == "mcp" and ("action", "key") not in uses:
            message = worded('MCP has no key of its own, so "keyed" needs {{ action.key }} in an argument.')
            yield Problem(message, step.file, operation.line)
    if operation.repeat == "safe" and (operation.call.form == "mail" or operation.call.fields.get("method") == "POST"):
        message = worded('"safe" allows this call to be made twice, and a second mail or POST usually acts again.')
        yield Problem(message, step.file, operation.line, warning=True)


def _same(one: Call, other: Call, settings: Settings) -> bool:
    try:
        return (
            one.fields == other.fields
            and len({settings.connection(call.form, call.via)[0] for call in (one, other)}) == 1
        )
    except VorgangError:
        return False


def _copies(step: Effect, earlier: list[Effect], settings: Settings) -> Iterator[Problem]:
    for other in earlier:
        twins = len(step.parts) == len(other.parts) and all(
            _same(mine.do.call, theirs.do.call, settings) for mine, theirs in zip(step.parts, other.parts, strict=True)
        )
        if twins and set(step.hears) & set(other.hears) and (step.when == other.when or not (step.when and other.when)):
            message = worded(
                "{} makes the same call on the same event, so it would happen twice. Remove the copy.", other.file
            )
            yield Problem(message, step.file, step.parts[0].do.call.line)
    known = [(other, operation) for other in (*earlier, step) for operation in other.operations]
    for mine in step.operations:
        for other, theirs in known[: known.index((step, mine))]:
            if mine.repeat != theirs.repeat and _same(mine.call, theirs.call, settings):
                message = worded(
                    "{}:{} makes the same call as {}, and this as {}.",
                    other.file,
                    theirs.line,
                    theirs.repeat,
                    mine.repeat,
                )
                yield Problem(worded("{} Only one can be true.", message), step.file, mine.line)


def _order(step: Effect) -> Iterator[Problem]:
    for index, part in enumerate(step.parts):
        if not part.undo and (later := next((other for other in step.parts[index:] if other.undo), None)):
            message = worded(
                '"{}" cannot be undone, and comes before "{}", which can. Put it last.', part.name, later.name
            )
            yield Problem(message, step.file, part.line, warning=True)
    names = [part.name for part in step.parts]
    for index, part in enumerate(step.parts):
        for template in templates_in([part.when, part.do.call.fields]):
            for use in template.uses:
                if use[0] == "parts" and len(use) == 2 and use[1] in names[index:]:
                    yield Problem(
                        worded('The part "{}" has not run yet at this point.', use[1]), step.file, template.line
                    )


def _recipients(step: Effect, process: Process) -> Iterator[Problem]:
    """Warns of a recipient that a model chooses. An address in a customer's text is grounded, but may be anybody's."""
    for template in templates_in([operation.call.fields.get("to") for operation in step.operations]):
        for author in _models_behind(template.uses, step, process, set()):
            message = worded("The recipient is chosen by the model of {}, and nobody approves it.", author.file)
            yield Problem(worded('{} Fill it there with "with".', message), step.file, template.line, warning=True)


def _models_behind(
    uses: tuple[tuple[str, ...], ...], step: Step, process: Process, seen: set[tuple[str, str]]
) -> Iterator[Agent]:
    """Yields the agents whose model chose a field that is used, through any number of `with` in between."""
    fields = [(name, use[1]) for use in uses if use[0] == "event" and len(use) == 2 for name in step.hears]
    fields += [(use[1], use[2]) for use in uses if use[0] == "case" and len(use) == 3]
    for name, field in fields:
        if (name, field) in seen or "enum" in process.type(name).fields.get(field, {}):
            continue
        seen.add((name, field))
        for writer in (writer for writer in process.steps.values() if name in writer.writes):
            branches = writer.branches if isinstance(writer, Rule) else ()
            fills = [writer.fills, *(branch.fills for branch in branches if branch.writes == name)]
            if isinstance(writer, Agent) and field not in writer.fills:
                yield writer
            for template in templates_in([fill.get(field) for fill in fills]):
                yield from _models_behind(template.uses, writer, process, seen)
