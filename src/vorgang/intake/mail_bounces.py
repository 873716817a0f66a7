"""Records in its case that a mail of ours has not arrived."""

from vorgang.core import engine_events
from vorgang.core.action_history import action_of
from vorgang.core.change import ReportedSuccess
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import CallOutcome, ItemKind, ReadBack
from vorgang.core.steps import Process, Rule, Step
from vorgang.core.template_scope import joined, scope_for
from vorgang.core.templates import ExpressionError
from vorgang.formats.mail.message import Mail


def bounce_data(mail: Mail, start: Event) -> Data:
    """Returns the data of the event for a bounce. `start` is the event with which our mail was sent."""
    failures = mail.failures[:20]
    missed = [shorten(f.recipient, 254) for f in failures if f.recipient] or start.data["request"]["to"]
    said = shorten(" ".join(dict.fromkeys(f.detail for f in failures if f.detail)), 1000)
    return {
        "step": start.by,
        "reason": engine_events.BOUNCED,
        "detail": f"The mail has not reached {', '.join(missed)}. {said}".strip(),
        "recipients": missed,
        "status": next((f.status for f in failures if f.status), None),
    }


def record_bounce(
    builder: ChangeBuilder, start: Event, sent_under: Process, data: Data, by: str, notes: Notes
) -> Event:
    """Appends the bounce, contradicts the sending's success, and opens an item unless a step takes the bounce up."""
    heard = not builder.overrun
    event = builder.append(
        engine_events.MAIL_BOUNCED, data, by=by, origin="engine", cause=start, notes=notes, heard=heard
    )
    _, _, trigger, *_ = builder.case.chain(event)
    leg = action_of(builder.case, start.by, trigger).leg(start.data["part"], start.data["undo"])
    # A bounce can overtake the server's receipt. The receipt then finds this verdict, and keeps it.
    sent = (a for a in leg.attempts if a.outcome == CallOutcome.ACCEPTED or (not a.answer and a is leg.attempts[-1]))
    if attempt := next((a for a in sent if a.start.data["key"] == start.data["key"]), None):
        version = sent_under.version_of(sent_under.steps[start.by])
        day = builder.settings.day_of(attempt.start.time)
        builder.change.successes.append(
            ReportedSuccess(
                id=attempt.start.id, step=start.by, file_version=version, day=day, verdict=ReadBack.CONTRADICTED
            )
        )
    woken = [builder.process.steps[work.step] for work in builder.change.queue]
    if not any(_takes_up(step, builder, event) for step in woken):
        builder.open(event, ItemKind.FAILED, start.by, event, reason=engine_events.BOUNCED)
    return event


def _takes_up(step: Step, builder: ChangeBuilder, event: Event) -> bool:
    scope = scope_for(builder.process, builder.settings, step, builder.case, event)
    try:
        if not joined(step, builder.process, builder.case, event) or (step.when and not step.when.holds(scope)):
            return False
        return not isinstance(step, Rule) or any(not b.when or b.when.holds(scope) for b in step.branches)
    except ExpressionError:
        return False
