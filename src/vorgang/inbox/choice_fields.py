"""The fields that a person has to supply with a choice, because the step's own templates cannot."""

from collections.abc import Mapping
from contextlib import suppress

from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import Choice
from vorgang.core.settings import Settings
from vorgang.core.steps import Fills, Intake, Process
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, render, templates_in
from vorgang.inbox.decision import Decision
from vorgang.inbox.situation import Situation
from vorgang.intake import submit
from vorgang.intake.mail import Arrival
from vorgang.steps import intake
from vorgang.supervision import labels


def _fillable(event_type: EventType, fills: Fills, scope: Scope) -> Data:
    """Returns the fields whose templates give a valid value."""
    found: Data = {}
    for name, fill in fills.items():
        with suppress(ExpressionError, VorgangError):
            value = event_type.fit({name: render(fill, scope)})
            if not event_type.only(value).errors(value):
                found |= value
    return found


def filled_by_step(at: Situation, name: str, process: Process, settings: Settings) -> Data:
    """Returns the fields of this type that the step's `with` fills. A person cannot replace them."""
    assert at.step
    event_type, scope = process.types[name], scope_for(process, settings, at.step, at.case, at.trigger)
    return _fillable(event_type, at.step.fills_for(event_type), scope)


def fields_to_write(at: Situation, name: str, process: Process, settings: Settings) -> EventType:
    """Returns the type that "write" asks for, less the fields that the step fills."""
    return process.types[name].without(filled_by_step(at, name, process, settings))


def written_by(builder: ChangeBuilder, at: Situation, decision: Decision) -> tuple[EventType, Data]:
    """Returns the type and the fields that a "write" gives. On a proposal, what it leaves out stays as proposed.

    A blind verdict keeps only the free text, since a value that nobody has seen must not count as confirmed.
    """
    assert at.step
    proposal = at.event.notes.get("proposal", {})
    writes = [name for name in at.step.answers if name in builder.process.types]
    name = decision.type or (writes[0] if len(writes) == 1 else None if at.is_blind else proposal.get("type"))
    if name is None or name not in writes:
        raise VorgangError(f"Say with --as which of these you write: {', '.join(writes)}.")
    event_type = builder.process.types[name]
    given = submit.checked(event_type, {} if decision.data is None else decision.data, builder.change.files)
    anew = [*at.step.fills, *(labels.judged(at.step, event_type) if at.is_blind else ())]
    proposed = proposal["data"] if proposal.get("type") == name else {}
    return event_type, {key: value for key, value in proposed.items() if key not in anew} | given


def fields_to_finish(at: Situation) -> tuple[EventType, Data] | None:
    """Returns the fields of the action's event that "done" asks for, and what they are prefilled with."""
    plan = at.plan
    if not plan or plan.halted or plan.action.undoing or not plan.step.writes:
        return None
    if len(plan.open_parts()) > (1 if at.leg else 0):  # more calls follow before the event
        return None
    event_type = plan.process.types[plan.step.writes[0]]
    last = at.leg or plan.action.leg(plan.step.parts[-1].name)
    known = _fillable(event_type, plan.step.fills, plan.scope(last)) | plan.action.fields
    if not at.leg:
        return event_type, known
    missing = {name: None for name in event_type.fields if name in plan.step.fills and name not in known}
    return (event_type.without(dict.fromkeys(event_type.fields.keys() - missing)), {}) if missing else None


def result_paths(at: Situation, word: Choice) -> list[tuple[str, ...]]:
    """Returns the paths in the target's lost answer that the calls after this choice use. () is all of it."""
    if not (at.plan and at.leg) or at.plan.action.leg(at.leg.part).result:
        return []
    step, name = at.plan.step, at.leg.part
    if word == Choice.UNDO:
        later: list[object] = [part.undo and part.undo.call.fields for part in step.parts]
    elif word == Choice.DONE and not (at.leg.undo or at.plan.halted) and len(at.plan.open_parts()) > 1:
        later = [template for template, _ in step.templates()]
    else:
        return []
    own = next(part.undo.call.fields if part.undo else None for part in step.parts if part.name == name)
    uses = [use[2:] for t in templates_in(later) for use in t.uses if use[:2] == ("parts", name)]
    uses += [use for t in templates_in(own) for use in t.uses]
    paths = dict.fromkeys(use[2:] for use in uses if use[:2] == ("result", "json"))
    ends = [path for path in paths if not any(other[: len(path)] == path != other for other in paths)]
    return [()] if any(key.isdigit() for path in ends for key in path) else ends


def fields_from_mail(
    step: Intake, event_type: EventType, arrival: Arrival, at: Situation, settings: Settings
) -> Mapping[str, object]:
    """Returns the fields that the mail itself can fill."""
    files, time = [file for file, _ in arrival.files], intake.time_of(arrival.mail, at.event.recorded)
    mail = intake.seen(arrival.mail, files, time, settings, is_reply=event_type.name == step.reply)
    return _fillable(event_type, step.fills_for(event_type), intake.scope(mail, at.case.id, settings))
