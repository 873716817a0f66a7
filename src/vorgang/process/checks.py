"""What can be known to be wrong with a process before any case runs. Each kind of step adds its own `check`."""

from collections.abc import Iterator
from difflib import get_close_matches

from vorgang.core import gates
from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.i18n import worded
from vorgang.core.periods import WorkingDays
from vorgang.core.settings import HttpConnection, McpConnection, Settings
from vorgang.core.steps import Call, Gate, Process, Reviewer, Step
from vorgang.process import graph, merging, mistakes, template_checks
from vorgang.steps.kinds import KINDS


def problems(process: Process, settings: Settings) -> list[Problem]:
    """Returns all that is wrong with a process that has loaded: errors before warnings, each by file and line."""
    found = [*_flow(process), *_webhooks(process, settings), *_digests(process, settings), *merging.problems(process)]
    found += mistakes.problems(process)
    for step in process.steps.values():
        for call in step.calls:
            found += _connection(step, call, settings)
        found += _gates(step, process)
        found += _role(step, settings)
        found += _calendar(step, settings)
        found += KINDS[step.kind].check(step, process, settings)
        found += template_checks.problems(step, process)
    return sorted(dict.fromkeys(found), key=lambda problem: (problem.warning, problem.file or "", problem.line or 0))


def _connection(step: Step, call: Call, settings: Settings) -> Iterator[Problem]:
    try:
        name, connection = settings.connection(call.form, call.via)
    except VorgangError as error:
        yield from error.at(step.file, call.line).problems
        return
    if call.via and name not in settings.connections:
        message = worded('vorgang.yaml has no connection "{}", so this mail is only written to .vorgang/outbox.', name)
        yield Problem(message, step.file, call.line, warning=True)
    writes = any(call is writing for writing in step.writing_calls)
    if isinstance(connection, McpConnection) and not writes and call.fields["tool"] not in connection.read_only:
        message = worded(
            '"{}" is not in the read_only list of "{}", so only an effect may call it.', call.fields["tool"], name
        )
        yield Problem(message + suggest(call.fields["tool"], connection.read_only), step.file, call.line)
    if isinstance(connection, HttpConnection):
        taken = {header.lower() for header in (*connection.headers, connection.key_header or "")}
        for header in call.fields.get("headers", {}):
            if header.lower() in taken:
                yield Problem(
                    worded('The connection "{}" sets the header "{}" itself.', name, header), step.file, call.line
                )


def _gates(step: Step, process: Process) -> Iterator[Problem]:
    for gate in step.only_after:
        if path := _way_round(process, step, gate):
            message = worded("{} can be reached without {}: {}.", step.name, gates.spelled(gate), " → ".join(path))
            yield Problem(message, step.file, step.lines["only_after"])


def _way_round(process: Process, target: Step, gate: Gate) -> list[str] | None:
    """Returns a path from outside to the step that avoids the gate, if any. Every condition is taken to hold."""
    paths = {name: [name] for name, event_type in process.declared.items() if event_type.outside and name not in gate}
    paths |= {name: [name] for name in sorted(process.opened)}
    engine = [name for name, event_type in process.types.items() if event_type.line is None]
    waiting = list(process.steps.values())
    while ready := [
        step for step in waiting if paths.keys() >= set(step.joins) and not paths.keys().isdisjoint(step.listens)
    ]:
        for step in ready:
            path = [*next(paths[name] for name in step.listens if name in paths), step.name]
            if step is target:
                return path
            waiting.remove(step)
            paths = {name: [*path, name] for name in (*step.outputs, *engine) if name not in gate} | paths
    return None


def _role(step: Step, settings: Settings) -> Iterator[Problem]:
    approver = step.approval and step.approval.role
    for key, role in ((key, role) for key, roles in step.roles.items() for role in roles):
        if role and settings.roles and role not in settings.roles:
            message = worded('vorgang.yaml has no role "{}".{}', role, suggest(role, settings.roles))
            yield Problem(message, step.file, step.lines[key])
    if approver and not step.role:
        message = worded('Only "{}" may approve this, but anybody may decide its failures and duplicates.', approver)
        yield Problem(worded('{} Add "role: {}".', message, approver), step.file, step.lines["approval"], warning=True)


def _calendar(step: Step, settings: Settings) -> Iterator[Problem]:
    added = (period for template, _ in step.templates() for period in template_checks.periods_in(template))
    if not settings.holidays and any(isinstance(period, WorkingDays) for period in (*step.periods, *added)):
        cause = worded(
            'vorgang.yaml names no calendar, so holidays count as working days. Add one, such as "holidays: DE-BY".'
        )
        yield Problem(cause, step.file, step.lines.get("wait") or step.lines.get("due") or 1, warning=True)


def _webhooks(process: Process, settings: Settings) -> Iterator[Problem]:
    outside = [event_type.name for event_type in process.declared.values() if event_type.outside]
    for name, hook in settings.web.webhooks.items():
        for taken in (taken for taken in hook.types if taken not in outside):
            cause = worded('The webhook "{}" takes "{}", and no type with "from: outside" has that name.', name, taken)
            yield Problem(cause + suggest(taken, outside), "vorgang.yaml", hook.line)


def _digests(process: Process, settings: Settings) -> Iterator[Problem]:
    for digest in settings.notify:
        known = [*settings.roles, *process.roles]
        if digest.role and digest.role not in known:
            cause = worded('No step names the role "{}".{}', digest.role, suggest(digest.role, known))
            yield Problem(cause, "vorgang.yaml", digest.line, warning=True)
        try:
            if not settings.url_for(settings.connection("mail", digest.via)[1]):
                cause = worded('A digest has links, so it needs the workbench\'s address, as "url" under "web".')
                yield Problem(cause, "vorgang.yaml", digest.line)
        except VorgangError as error:
            yield from error.at("vorgang.yaml", digest.line).problems


def _flow(process: Process) -> Iterator[Problem]:
    """Yields the types that nobody writes or hears, and the loops."""
    steps = list(process.steps.values())
    if not steps:
        yield Problem(worded("The folder has no steps, so events are stored and nothing happens."), warning=True)
        return
    written = {name for step in steps for name in step.outputs} | process.opened
    available = written | {
        name for name, event_type in process.types.items() if event_type.outside or event_type.line is None
    }
    for step in steps:
        for name in step.hears:
            if name not in available:
                hint: str = worded(' If it comes from outside, add "from: outside".')
                if get_close_matches(name.casefold(), [other.casefold() for other in written], cutoff=0.7):
                    hint = suggest(name, written)
                key = "listens" if name in step.listens and "listens" in step.lines else "joins"
                yield Problem(worded('Nobody writes "{}".{}', name, hint), step.file, step.lines[key])
    # These do their job with no listener: a held draft is in the inbox, and the others end a wait.
    awaited = {step.writes[1] for step in steps if isinstance(step, Reviewer)}
    awaited |= {name for step in steps for name in (*step.gives_back, *step.unless)}
    for name, event_type in process.declared.items():
        writers = [step for step in steps if name in step.outputs]
        if process.listeners(name) or ((event_type.final or name in awaited) and name in available):
            continue
        if name not in available:
            yield Problem(worded('No step uses "{}".', name), event_type.file, event_type.line, warning=True)
        # After an effect, it is the outside world's turn.
        elif not writers or not all(step.writing_calls and name in step.writes for step in writers):
            message = worded('"{}" is a dead end: nobody listens to it. If a case ends there, add "final: true".', name)
            yield Problem(message, event_type.file, event_type.line, warning=True)
    for loop in graph.loops(process):
        path = " → ".join(step.name for step in (*loop, loop[0]))
        message = worded("These steps wake each other in a loop: {}. Unless a condition ends it, a cap will.", path)
        yield Problem(message, loop[0].file, loop[0].lines.get("listens"), warning=True)
