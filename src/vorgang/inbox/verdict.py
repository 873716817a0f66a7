"""What a decision on a proposal or a spot check means: a verdict, and for a proposal the event that it lets through."""

from typing import cast

from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.inbox.choice_fields import written_by
from vorgang.inbox.decision import Decision
from vorgang.inbox.situation import Situation
from vorgang.supervision import labels, verdicts


def record(builder: ChangeBuilder, at: Situation, choice: Choice, decision: Decision) -> Notes:
    """Adds the verdict to the change, and returns the notes for the decision's event.

    Dismissing a proposal counts against the agent: had it passed unseen, something would have followed from it.
    """
    assert at.step
    said = verdicts.said_in(builder, at.step, at.event)
    truth = said if choice == Choice.APPROVE else {}
    if choice == Choice.WRITE:
        event_type, given = written_by(builder, at, decision)
        judged = dict.fromkeys(labels.judged(at.step, event_type))
        asked = event_type.only(judged)
        if errors := asked.errors(
            {key: v for key, v in given.items() if key in judged or key not in event_type.fields}
        ):
            raise VorgangError(*(f'"{event_type.name}": {error}' for error in errors))
        truth = labels.labels_of(at.step, event_type, given)
    verdicts.record(builder, at.step, at.event, truth, decision.by, drawn=at.is_blind, blind=choice != Choice.APPROVE)
    notes = Notes(verdict={"truth": truth, "right": truth == said})
    return notes | Notes(beside=True) if at.item.kind == ItemKind.SPOT_CHECK else notes


def confirm(builder: ChangeBuilder, at: Situation, by: str) -> None:
    """Appends the proposed event. Its words stay a model's, so what was a judgement does not become evidence."""
    assert at.step
    notes = cast(Notes, {key: note for key, note in at.event.notes.items() if key not in ("proposal", "joined")})
    notes |= {"for": at.step.name, "settles": at.item.id}
    answer = verdicts.answer_in(at.event)
    builder.append(answer["type"], answer["data"], by=by, origin="model", cause=at.trigger, notes=notes)
