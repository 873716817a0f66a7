"""Writes down that a mail of ours has not arrived."""

from vorgang.core import engine_events
from vorgang.core.action_history import action_of
from vorgang.core.case import ReportedSuccess
from vorgang.core.change import ChangeBuilder
from vorgang.core.errors import shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process, Rule, Step
from vorgang.core.template_scope import joined, scope_for
from vorgang.core.templates import ExpressionError
from vorgang.formats.mail.message import Mail


def facts(mail: Mail, start: Event) -> Data:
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


def record(draft: ChangeBuilder, start: Event, sent_under: Process, data: Data, by: str, notes: Data) -> Event:
    heard = not draft.overrun
    event = draft.append(
        engine_events.MAIL_BOUNCED, data, by=by, origin="engine", cause=start, notes=notes, heard=heard
    )
    _, _, trigger, *_ = draft.case.chain(event)
    leg = action_of(draft.case, start.by, trigger).leg(start.data["part"], start.data["undo"])
    # A bounce can overtake the server's receipt. The receipt's claim then finds this verdict, and keeps it.
    claimed = (a for a in leg.attempts if a.outcome == "accepted" or (a.answer is None and a is leg.attempts[-1]))
    if attempt := next((a for a in claimed if a.start.data["key"] == start.data["key"]), None):
        version, day = sent_under.version_of(sent_under.steps[start.by]), draft.settings.day_of(attempt.start.time)
        draft.change.claims.append(
            ReportedSuccess(id=attempt.start.id, step=start.by, file_version=version, day=day, verdict="contradicted")
        )
    woken = [draft.process.steps[work.step] for work in draft.change.queue]
    if not any(_takes_up(step, draft, event) for step in woken):
        draft.open(event, "failed", start.by, event, reason=engine_events.BOUNCED)
    return event


def _takes_up(step: Step, draft: ChangeBuilder, event: Event) -> bool:
    scope = scope_for(draft.process, draft.settings, step, draft.case, event)
    try:
        if not joined(step, draft.case, event) or (step.when and not step.when.holds(scope)):
            return False
        return not isinstance(step, Rule) or any(not b.when or b.when.holds(scope) for b in step.branches)
    except ExpressionError:
        return False
