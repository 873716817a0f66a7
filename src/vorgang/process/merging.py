"""Warns where several events of one type can be taken for one on the way to an effect."""

from collections.abc import Iterable, Iterator

from vorgang.core.errors import Problem
from vorgang.core.i18n import worded
from vorgang.core.steps import Process, Step


def _merges(step: Step) -> bool:
    return step.merges or (bool(step.joins) and not step.each)


def _first_to_merge(process: Process, types: Iterable[str]) -> Iterator[tuple[Step, str]]:
    """Yields the steps at which several events of these types would first become one, each with the type there."""
    reached = list(dict.fromkeys(types))
    for name in reached:  # the list grows as it is walked
        for step in process.listeners(name):
            if _merges(step):
                yield step, name
            elif name in step.listens:
                reached += [output for output in step.writes if output not in reached]


def _effect_behind(process: Process, first: Step) -> Step | None:
    steps = [first]
    for step in steps:
        if step.writing_calls:
            return step
        steps += {s.name: s for name in step.outputs for s in process.listeners(name) if s not in steps}.values()
    return None


def problems(process: Process) -> Iterator[Problem]:
    """Yields a warning for each such step, unless its file says `each: false`."""
    # A form and a new mail each open a case of their own.
    once = {intake.new for intake in process.intakes} | {name for name, one in process.declared.items() if one.public}
    repeated = [name for name, one in process.declared.items() if one.outside and name not in once]
    found = {step.name: (step, name) for step, name in _first_to_merge(process, process.several)}
    for step, name in _first_to_merge(process, repeated):
        # An agent that hears several sorts of input holds a conversation, and is meant to answer it as a whole.
        if not (step.uses_model and sum(process.types[heard].outside for heard in step.listens) > 1):
            found.setdefault(step.name, (step, name))
    for step, name in found.values():
        if "each" not in step.lines and (effect := _effect_behind(process, step)):
            what = (
                worded("starts again")
                if step.pauses and not step.joins
                else worded("takes only the last")
                if step.joins
                else worded("may answer once for both")
            )
            cause = worded(
                'If "{}" comes twice, {} {}, and {} then acts only once.', name, step.name, what, effect.name
            )
            way_out = worded('Add "each: true" to treat each by itself, or "each: false" if this is meant.')
            yield Problem(
                worded("{} {}", cause, way_out),
                step.file,
                step.lines.get("listens") or step.lines["joins"],
                warning=True,
            )
