"""Whether an editor may turn one process into another. It goes by what the files mean, never by their text."""

from collections.abc import Iterator

from vorgang.core.editing import formulas, step_rights, type_rights
from vorgang.core.editing.edits import Objection
from vorgang.core.editing.guards import Guards
from vorgang.core.steps import Process


def objections(before: Process, after: Process) -> list[Objection]:
    """What in the change takes an admin."""
    guards = Guards(before)
    found = [*_steps(guards, after), *_types(guards, after), *_writers(guards, after), *_loops(guards, after)]
    # A way round is mostly what follows from one of these, and would only be said twice.
    return list(dict.fromkeys(found or _ways_round(guards, after)))


def new_gates(before: Process, after: Process) -> list[str]:
    """The steps that an editor cannot take back once they are published."""
    old, new = Guards(before), Guards(after)
    kept = {name for name, step in before.steps.items() if old.keeps(step)}
    return [name for name, step in after.steps.items() if new.keeps(step) and name not in kept]


def _steps(guards: Guards, after: Process) -> Iterator[Objection]:
    before = guards.process
    swollen = formulas.swollen(before), formulas.swollen(after)
    for name, step in before.steps.items():
        if type(after.steps.get(name)) is not type(step):
            yield from step_rights.removed(step, guards)
    for name, step in after.steps.items():
        old = before.steps[name] if type(before.steps.get(name)) is type(step) else None
        found = list(step_rights.changed(old, step, guards) if old else step_rights.added(step))
        yield from found or step_rights.templates(old, step, swollen)


def _types(guards: Guards, after: Process) -> Iterator[Objection]:
    for name, kind in {**guards.process.declared, **after.declared}.items():
        yield from type_rights.objections(kind, guards) if name in after.declared else type_rights.removed(kind)


def _writers(guards: Guards, after: Process) -> Iterator[Objection]:
    for step in after.steps.values():
        old = guards.process.steps.get(step.name)
        old = old if type(old) is type(step) else None
        # On a failure, a type is written with none of the conditions that hold for the step's own answer.
        ways = [*(("writes", name) for name in step.writes), *step.outcomes.items()]
        known = [*(("writes", name) for name in old.writes), *old.outcomes.items()] if old else []
        for name in (name for way, name in ways if (way, name) not in known and guards.reserved(name, step)):
            yield Objection(
                step.file,
                step.lines.get("writes") or step.lines.get("rules"),
                f'{step.name} would write "{name}", on which a gate or a call relies.',
                f"{step.name} würde „{name}“ schreiben. Darauf verlässt sich eine Schranke oder ein Aufruf.",
            )


def _loops(guards: Guards, after: Process) -> Iterator[Objection]:
    known = {step.name for step in guards.repeating()}
    if found := [step for step in Guards(after).repeating() if step.name not in known]:
        names = ", ".join(step.name for step in found)
        step = next((step for step in found if guards.process.files.get(step.file) != after.files[step.file]), found[0])
        yield Objection(
            step.file,
            step.lines.get("listens"),
            f"These steps would run in a loop with no person in it: {names}.",
            f"Diese Schritte liefen in einer Schleife, an der kein Mensch beteiligt ist: {names}.",
        )


def _ways_round(guards: Guards, after: Process) -> Iterator[Objection]:
    """Each new way to a call must pass all the gates of one of the old ways."""
    before = guards.process
    old, new = guards.ways(before), guards.ways(after)
    moved = [s for s in after.steps.values() if s.name not in before.steps or s.routing != before.steps[s.name].routing]
    for target in (step for step in after.steps.values() if step.calls):
        for way in (way for way in new[target.name] if not any(known <= way for known in old[target.name])):
            missed = min((sorted(known - way) for known in old[target.name]), key=lambda m: (len(m), m), default=[])
            gates = ", ".join(f"{gate} ({written})" for gate, written in missed) or "–"
            step = next((s for s in moved if new[s.name] != old.get(s.name) and s.name in before.steps), None)
            step = step or next(iter(moved), target)
            yield Objection(
                step.file,
                step.lines.get("listens"),
                f"{target.name} could be reached without passing this gate: {gates}.",
                f"{target.name} wäre an dieser Schranke vorbei erreichbar: {gates}.",
            )
            return
