"""An item in a clerk's words. The engine's own account of it is English, and stands further down on the page.

Why an item is there, in a clerk's words.
"""

from datetime import datetime

from babel.dates import format_timedelta

from vorgang.core import engine_events
from vorgang.core.i18n import Message
from vorgang.inbox.situation import Situation
from vorgang.web.names import field_name
from vorgang.web.translator import Translator

# By kind and reason, or else by reason, or else by kind.
CAUSES = {
    "approval": Message("This step needs a person's consent. Nothing of it is sent before that."),
    "outdated": Message("This had been approved, but new input came before it was sent."),
    "held": Message("The draft has gone no further."),
    "abgelehnt": Message("The review has objections, so the draft has gone no further."),
    "unlesbar": Message("The review gave no clear verdict, so the draft has gone no further."),
    "ausgefallen": Message("The review could not take place, so the draft has gone no further."),
    "task": Message("The process leaves this to a person."),
    "new_input": Message("The case is with a person, so no model has answered this."),
    "case_closed": Message("The case is closed, so no step has read this."),
    "unknown": Message("The request may have arrived, but no clear answer came. Nothing is repeated on a guess."),
    "late_receipt": Message(
        "An answer has come late, and contradicts what was decided. Put the other system right if need be."
    ),
    "cancelled": Message("The case was cancelled while this was under way."),
    "contradicted": Message("The other system said “done”, but a look there shows something else."),
    "unconfirmed": Message("The other system said “done”, but that could not be checked."),
    "duplicate": Message("The same has been done or begun before. Nothing was sent this time."),
    "failed": Message("The step could not be finished."),
    "invalid": Message("The result did not have the required form."),
    "ungrounded": Message("The model stated something that is nowhere in the case."),
    "truncated": Message("The model's answer broke off."),
    "refused": Message("The model refused to answer."),
    "failed unavailable": Message("The model or the other system could not be used."),
    "limit": Message("A limit on cost, size or repeats has been reached."),
    "expression": Message("A condition or a text of the step could not be worked out."),
    "settings": Message("The step does not fit the settings."),
    "not_accepted": Message("The result does not meet the step's condition."),
    "gate": Message("A check that has to come first has not taken place."),
    "crashed": Message("The work on it broke off several times."),
    "rejected": Message("It was refused."),
    "throttled": Message("The other system is overloaded, and has not taken it."),
    "not_sent": Message("The other system could not be reached."),
    "partly": Message("The other system has taken only part of it."),
    "expired": Message("The deadline passed with no decision."),
    engine_events.BOUNCED: Message("The mail has come back. The recipient has to be reached in another way."),
    "unmatched": Message("It is not clear where this mail belongs."),
    "no_sender": Message("The mail does not have exactly one valid sender."),
    "two_cases": Message("The mail points to several cases."),
    "erased": Message("The mail belongs to a case that has been erased."),
    "own_id": Message("The mail passes itself off as one of ours."),
    "unknown_token": Message("It claims to answer a mail of ours that is not on record."),
    "no_token": Message("Its subject names a case, but nothing proves that it belongs there."),
    "stranger": Message("It points to a case in which its sender has no part."),
    "misfit": Message("The mail does not give what the process needs."),
    "too_large": Message("The mail is too large. Only its beginning is kept."),
    "unmatched unreadable": Message("The mail cannot be read."),
    "unmatched unavailable": Message("The mail cannot be fetched."),
}


TONES = {"approval": "info", "task": "info", "failed": "bad", "unknown": "warn", "unconfirmed": "warn", "held": "warn"}
# By kind, or by kind and reason. {} is the step.
HEADLINES = {
    "approval": Message("{} waits for approval"),
    "held": Message("{} has held a draft back"),
    "task": Message("A task for {}"),
    "task new_input": Message("New input for {}"),
    "task case_closed": Message("New input on a closed case"),
    "unknown": Message("{}: did it happen?"),
    "unknown late_receipt": Message("{}: a late receipt says otherwise"),
    "unconfirmed": Message("{} could not be confirmed"),
    "failed": Message("{} has failed"),
    "failed bounced": Message("{}: the mail has not arrived"),
    "failed expired": Message("{} was not approved in time"),
    "duplicate": Message("{} would happen a second time"),
    "unmatched": Message("A mail could not be matched"),
}
# By kind and decision, or else by decision.
LABELS = {
    "approve": Message("Approve"),
    "held approve": Message("Release unchanged"),
    "duplicate approve": Message("Send all the same"),
    "unmatched approve": Message("Take in"),
    "reject": Message("Reject"),
    "held reject": Message("Discard"),
    "done": Message("It happened"),
    "failed done": Message("Mark as done"),
    "not-done": Message("It did not happen"),
    "retry": Message("Try again"),
    "task retry": Message("Pass on"),
    "undo": Message("Take back"),
    "write": Message("Write"),
    "held write": Message("Release my version"),
    "dismiss": Message("Close"),
}


def _best(table: dict[str, Message], *keys: str) -> Message:
    return next(table[key] for key in keys if key in table)


def headline(t: Translator, at: Situation) -> str:
    return t.say(_best(HEADLINES, f"{at.item.kind} {at.reason}", at.item.kind).of(field_name(at.item.step or "")))


def cause(t: Translator, at: Situation) -> str:
    return t.say(_best(CAUSES, f"{at.item.kind} {at.reason}", at.reason, at.item.kind))


def label(t: Translator, kind: str, word: str) -> str:
    return t.say(_best(LABELS, f"{kind} {word}", word))


def distance(t: Translator, moment: datetime, now: datetime) -> str:
    if abs((moment - now).total_seconds()) < 60:
        return t("just now") if moment <= now else t("in a moment")
    return format_timedelta(moment - now, threshold=1.5, add_direction=True, locale=t.language)
