"""What a person has to supply with a choice, because the step's own templates cannot."""

from collections.abc import Mapping
from contextlib import suppress

from vorgang.core.errors import VorgangError
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data
from vorgang.core.settings import Settings
from vorgang.core.steps import Fills, Intake, Process
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, render, templates_in
from vorgang.intake.mail import Arrival
from vorgang.operations.situations import Situation
from vorgang.steps import intake


def _fillable(kind: EventType, fills: Fills, scope: Scope) -> Data:
    found: Data = {}
    for name, fill in fills.items():
        with suppress(ExpressionError, VorgangError):
            value = kind.fit({name: render(fill, scope)})
            found |= {} if kind.only(value).errors(value) else value
    return found


def to_write(at: Situation, name: str, process: Process, settings: Settings) -> EventType:
    assert at.step
    kind, scope = process.types[name], scope_for(process, settings, at.step, at.case, at.trigger)
    return kind.without(_fillable(kind, at.step.fills_for(kind), scope))


def to_finish(at: Situation) -> tuple[EventType, Data] | None:
    """For "done": the fields of the action's event that are missing, and what they are prefilled with."""
    plan = at.plan
    if not plan or plan.halted or plan.action.undoing or not plan.step.writes or len(plan.open_parts()) > bool(at.leg):
        return None
    kind, last = plan.process.types[plan.step.writes[0]], at.leg or plan.action.leg(plan.step.parts[-1].name)
    known = _fillable(kind, plan.step.fills, plan.scope(last)) | plan.action.fields
    if not at.leg:
        return kind, known
    missing = {name: None for name in kind.fields if name in plan.step.fills and name not in known}
    return (kind.without(dict.fromkeys(kind.fields.keys() - missing)), {}) if missing else None


def of_result(at: Situation, word: str) -> list[tuple[str, ...]]:
    """The places in the target's lost answer that the calls after this choice refer to. () is all of it."""
    if not (at.plan and at.leg) or at.plan.action.leg(at.leg.part).result:
        return []
    step, name = at.plan.step, at.leg.part
    if word == "undo":
        later: list[object] = [part.undo and part.undo.call.fields for part in step.parts]
    elif word == "done" and not (at.leg.undo or at.plan.halted) and len(at.plan.open_parts()) > 1:
        later = [template for template, _ in step.templates()]
    else:
        return []
    own = next(part.undo.call.fields if part.undo else None for part in step.parts if part.name == name)
    uses = [use[2:] for t in templates_in(later) for use in t.uses if use[:2] == ("parts", name)]
    uses += [use for t in templates_in(own) for use in t.uses]
    paths = dict.fromkeys(use[2:] for use in uses if use[:2] == ("result", "json"))
    ends = [path for path in paths if not any(other[: len(path)] == path != other for other in paths)]
    return [()] if any(key.isdigit() for path in ends for key in path) else ends


def from_mail(
    step: Intake, kind: EventType, arrival: Arrival, at: Situation, settings: Settings
) -> Mapping[str, object]:
    """The fields that the mail itself can fill."""
    files, time = [file for file, _ in arrival.files], intake.time_of(arrival.mail, at.event.recorded)
    mail = intake.seen(arrival.mail, files, time, settings, is_reply=kind.name == step.reply)
    return _fillable(kind, step.fills_for(kind), intake.scope(mail, at.case.id, settings))
