"""What can be known to be wrong with a process before any case runs.

Proves from the graph that no path goes round a gate.
"""

from collections.abc import Iterator

from vorgang.core import gates
from vorgang.core.errors import Problem, suggest
from vorgang.core.event_types import main_type
from vorgang.core.exact_json import Json
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Effect, Gate, Intake, Lookup, Person, Process, Reviewer, Step, Timer
from vorgang.core.template_scope import NAMES
from vorgang.core.templates import Template
from vorgang.process import event_types, graph
from vorgang.steps import intake
from vorgang.steps import intake as mail_fields
from vorgang.steps.effect import checks


def gate_problems(process: Process, settings: Settings) -> Iterator[Problem]:
    for step in process.steps.values():
        for gate in step.only_after:
            if path := _way_round(process, step, gate):
                message = f"{step.name} can be reached without {gates.spelled(gate)}: {' → '.join(path)}."
                yield Problem(message, step.file, step.lines["only_after"])
        yield from _role(step, settings)
        if isinstance(step, Reviewer):
            yield from _other_writers(step, process)


def _way_round(process: Process, target: Step, gate: Gate) -> list[str] | None:
    """Spreads from the outside types, never through the gate. Every condition is taken to hold."""
    paths = {name: [name] for name, kind in process.declared.items() if kind.outside and name not in gate}
    engine = [name for name, kind in process.types.items() if kind.line is None]
    waiting = list(process.steps.values())
    while ready := [s for s in waiting if paths.keys() >= set(s.joins) and not paths.keys().isdisjoint(s.listens)]:
        for step in ready:
            path = [*next(paths[name] for name in step.listens if name in paths), step.name]
            if step is target:
                return path
            waiting.remove(step)
            paths = {name: [*path, name] for name in (*step.outputs, *engine) if name not in gate} | paths
    return None


def _other_writers(reviewer: Reviewer, process: Process) -> Iterator[Problem]:
    name = reviewer.writes[0]
    cause = f'Only {reviewer.name} or a person may write "{name}".'
    if process.types[name].outside:
        yield Problem(f'{cause} Remove "from: outside".', "events.yaml", process.types[name].line)
    for step in process.steps.values():
        by_hand = isinstance(step, Person) and name not in step.outcomes.values()
        if step is not reviewer and name in step.outputs and not by_hand:
            yield Problem(cause, step.file, step.lines.get("writes") or step.lines.get("kind"))
        if isinstance(step, Effect) and not set(step.hears).isdisjoint(reviewer.hears):
            message = f"{step.name} acts on the draft itself, without waiting for {reviewer.name}."
            yield Problem(f'{message} Did you mean "{name}"?', step.file, step.lines.get("listens"), warning=True)


def _role(step: Step, settings: Settings) -> Iterator[Problem]:
    key, role = "role", step.role if isinstance(step, Person) else None
    if isinstance(step, Effect) and step.approval:
        key, role = "approval", step.approval.role
    if role and settings.roles and role not in settings.roles:
        yield Problem(f'vorgang.yaml has no role "{role}".{suggest(role, settings.roles)}', step.file, step.lines[key])


def problems(process: Process, settings: Settings) -> list[Problem]:
    found = [*_flow(process), *checks.problems(process, settings), *gate_problems(process, settings)]
    found += [*intake.problems(process, settings), *_webhooks(process, settings)]
    for step in process.steps.values():
        found += [problem for template, own in step.templates() for problem in _names(template, own, step, process)]
        found += _model(step, step.model, "model", settings) if isinstance(step, Agent | Reviewer) else []
        found += _agent(step, process, settings) if isinstance(step, Agent) else []
    return sorted(dict.fromkeys(found), key=lambda problem: (problem.warning, problem.file or "", problem.line or 0))


def _webhooks(process: Process, settings: Settings) -> Iterator[Problem]:
    outside = [kind.name for kind in process.declared.values() if kind.outside]
    for name, hook in settings.web.webhooks.items():
        for kind in (kind for kind in hook.types if kind not in outside):
            cause = f'The webhook "{name}" takes "{kind}", and no type with "from: outside" has that name.'
            yield Problem(cause + suggest(kind, outside), "vorgang.yaml", hook.line)


def _model(step: Step, model: str, key: str, settings: Settings) -> Iterator[Problem]:
    if model not in settings.models:
        yield Problem(
            f'vorgang.yaml has no model "{model}".{suggest(model, settings.models)}', step.file, step.lines.get(key)
        )


def _agent(agent: Agent, process: Process, settings: Settings) -> Iterator[Problem]:
    if (mode := agent.degraded) and mode.model:
        yield from _model(agent, mode.model, "degraded", settings)
    for name in mode.if_down if mode else ():
        if name not in (known := [agent.model, *settings.connections]):
            message = f'"{name}" is neither a connection nor the model of this agent.{suggest(name, known)}'
            yield Problem(message, agent.file, agent.lines["degraded"])
        elif name not in (agent.model, *(tool.via for tool in agent.tools)) and not any(
            isinstance(step, Lookup) and step.otherwise and step.call.via in (name, None)
            for step in process.steps.values()
        ):
            message = f'No lookup with "otherwise" reads "{name}", so the agent would never learn that it is down.'
            yield Problem(message, agent.file, agent.lines["degraded"], warning=True)
    for name in agent.writes:
        if process.types[name].final and name not in agent.accept:
            message = f'"{name}" closes the case on the model\'s word alone. Say under "accept" what must hold.'
            yield Problem(message, agent.file, agent.lines["writes"], warning=True)


def _flow(process: Process) -> Iterator[Problem]:
    steps = list(process.steps.values())
    if not steps:
        yield Problem("The folder has no steps, so events are stored and nothing happens.", warning=True)
        return
    written = {name for step in steps for name in step.outputs}
    available = written | {name for name, kind in process.types.items() if kind.outside or kind.line is None}
    for step in steps:
        for name in step.hears:
            if name not in available:
                hint = (
                    suggest(name, written)
                    if "Did" in suggest(name, written)
                    else ' If it comes from outside, add "from: outside".'
                )
                key = "listens" if name in step.listens and "listens" in step.lines else "joins"
                yield Problem(f'Nobody writes "{name}".{hint}', step.file, step.lines[key])
    # These do their job with no listener: a held draft is in the inbox, and the others end a wait.
    awaited = {step.writes[1] for step in steps if isinstance(step, Reviewer)}
    awaited |= {name for step in steps if isinstance(step, Person) for name in step.gives_back}
    awaited |= {name for step in steps if isinstance(step, Timer) for name in step.unless}
    for name, kind in process.declared.items():
        writers = [step for step in steps if name in step.outputs]
        if process.listeners(name) or ((kind.final or name in awaited) and name in available):
            continue
        if name not in available:
            yield Problem(f'No step uses "{name}".', event_types.FILE, kind.line, warning=True)
        # After an effect, it is the outside world's turn.
        elif not writers or not all(isinstance(step, Effect) and name in step.writes for step in writers):
            message = f'"{name}" is a dead end: nobody listens to it. If a case ends there, add "final: true".'
            yield Problem(message, event_types.FILE, kind.line, warning=True)
    for loop in graph.loops(process):
        path = " → ".join(step.name for step in (*loop, loop[0]))
        message = f"These steps wake each other in a loop: {path}. Unless a condition ends it, a cap will."
        yield Problem(message, loop[0].file, loop[0].lines.get("listens"), warning=True)


def _names(template: Template, own: tuple[str, ...], step: Step, process: Process) -> Iterator[Problem]:
    declared = process.declared.values()
    for root, *path in template.uses:
        cause = None
        if isinstance(step, Intake) and root not in ("mail", "case_id"):
            hint = f' Did you mean "mail.{root}"?' if root in mail_fields.MEMBERS else ""
            cause = f'"{root}" means nothing here: an intake sees only mail and case_id.{hint}'
        elif root not in (*NAMES, *own):
            fields = [name for heard in step.hears for name in process.types[heard].fields]
            hint = f' Did you mean "event.{root}"?' if root in fields else suggest(root, (*NAMES, *own))
            cause = f'"{root}" means nothing here.{hint} Text needs quotes.'
        elif root in ("case", "first", "caused_by", "has", "count") and path and path[0] not in process.types:
            cause = f'events.yaml has no event type "{path[0]}".{suggest(path[0], process.types)}'
        elif root in ("case", "first") and path:
            cause = _missing(path[0], process.types[path[0]].schema, path[1:])
        elif root == "files" and path and not any(kind.open or path[0] in kind.fields for kind in declared):
            known = [name for kind in declared for name in kind.fields]
            cause = f'No event type has a field "{path[0]}".{suggest(path[0], known)}'
        elif root in ("event", "answer"):
            owners = step.hears if root == "event" else step.writes
            causes = [_missing(name, process.types[name].schema, path) for name in owners]
            cause = causes[0] if all(causes) else None
        elif root == "parts" and path and isinstance(step, Effect):
            named = [part.name for part in step.parts if part.name]
            if path[0] not in named:
                cause = f'There is no part "{path[0]}".{suggest(path[0], named)}'
            elif path[1:] and path[1] not in ("result", "verified", "key"):
                cause = f'A part has result, verified and key, but no "{path[1]}".'
        elif path and root in _MEMBERS and path[0] not in _MEMBERS[root]:
            cause = f'"{root}" has no "{path[0]}".{suggest(path[0], _MEMBERS[root])}'
        if cause:
            yield Problem(cause, template.file, template.line)


_MEMBERS = {
    "mail": mail_fields.MEMBERS,
    "action": ("key",),
    "result": ("status", "json", "text"),
    "verified": ("status", "json", "text"),
}


def _missing(owner: str, schema: Json, path: list[str]) -> str | None:
    for name in path:
        if main_type(schema) == "array" and name.lstrip("-").isdigit():
            schema = schema.get("items")
        elif main_type(schema) == "object" and name in schema.get("properties", {}):
            owner, schema = name, schema["properties"][name]
        elif main_type(schema) == "object" and schema.get("additionalProperties") is False:
            return f'"{owner}" has no field "{name}".{suggest(name, schema.get("properties", {}))}'
        elif main_type(schema) not in (None, "object") and not (hasattr(str, name) or name.isdigit()):
            return f'"{owner}" has no field "{name}".'
        else:
            return None
    return None
