"""Proves from the graph that no path goes round a gate."""

from collections.abc import Iterator

from vorgang.core import gates
from vorgang.core.errors import Problem, suggest
from vorgang.core.settings import Settings
from vorgang.core.steps import Effect, Gate, Person, Process, Reviewer, Step


def problems(process: Process, settings: Settings) -> Iterator[Problem]:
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
