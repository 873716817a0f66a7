"""The table of item kinds: what each is called, why it is there, and what a person can do about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from vorgang.core import engine_events
from vorgang.core.i18n import Message
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.inbox import choices
from vorgang.inbox.situation import Situation


@dataclass(frozen=True, kw_only=True)
class Kind:
    """All that the inbox knows about one kind of item."""

    name: Message
    choices: Callable[[Situation, datetime, str | None], dict[Choice, Message]]
    tone: str = ""  # of its badge: "info", "warn" or "bad"
    suggests_first: bool = False  # its first button stands out. Never where the truth has yet to be found out
    decided_singly: bool = False  # a decision on many items includes it only if this kind is named
    headline: Message  # {} is the step
    headlines: Mapping[str, Message] = field(default_factory=dict)  # in its place, by the item's reason
    cause: Message
    causes: Mapping[str, Message] = field(default_factory=dict)  # in its place, by the item's reason
    labels: Mapping[Choice, Message] = field(default_factory=dict)  # of its buttons, in place of `LABELS`


KINDS = {
    ItemKind.APPROVAL: Kind(
        name=Message("Approval"),
        choices=choices.for_approval,
        decided_singly=True,
        tone="info",
        suggests_first=True,
        headline=Message("{} waits for approval"),
        cause=Message("This step needs a person's consent. Nothing of it is sent before that."),
        causes={
            "outdated": Message("This had been approved, but new input came before it was sent."),
            "overtaken": Message("This step has already acted on a newer event. This older request might undo that."),
            "corrected": Message("A value was corrected after this had been checked or put up for approval."),
        },
    ),
    ItemKind.HELD: Kind(
        name=Message("Held draft"),
        choices=choices.for_held,
        decided_singly=True,
        tone="warn",
        headline=Message("{} has held a draft back"),
        cause=Message("The draft has gone no further."),
        causes={
            "abgelehnt": Message("The review has objections, so the draft has gone no further."),
            "unlesbar": Message("The review gave no clear verdict, so the draft has gone no further."),
            "ausgefallen": Message("The review could not take place, so the draft has gone no further."),
        },
        labels={
            Choice.APPROVE: Message("Release unchanged"),
            Choice.REJECT: Message("Discard"),
            Choice.WRITE: Message("Release my version"),
        },
    ),
    ItemKind.TASK: Kind(
        name=Message("Task"),
        choices=choices.for_task,
        tone="info",
        suggests_first=True,
        headline=Message("A task for {}"),
        headlines={
            "new_input": Message("New input for {}"),
            "case_closed": Message("New input on a closed case"),
            "invoice_conflict": Message("An invoice contradicts itself"),
        },
        cause=Message("The process leaves this to a person."),
        causes={
            "new_input": Message("The case is with a person, so no model has answered this."),
            "case_closed": Message("The case is closed, so no step has read this."),
            "invoice_conflict": Message(
                "The page of a PDF and the e-invoice inside it differ in the total or the IBAN. No step has read this."
            ),
        },
        labels={Choice.RETRY: Message("Pass on")},
    ),
    ItemKind.UNKNOWN: Kind(
        name=Message("Outcome unknown"),
        choices=choices.for_stopped,
        tone="warn",
        decided_singly=True,
        headline=Message("{}: did it happen?"),
        headlines={"late_receipt": Message("{}: a late receipt says otherwise")},
        cause=Message("The request may have arrived, but no clear answer came. Nothing is repeated on a guess."),
        causes={
            "late_receipt": Message(
                "An answer has come late, and contradicts what was decided. Put the other system right if need be."
            )
        },
    ),
    ItemKind.UNCONFIRMED: Kind(
        name=Message("Not confirmed"),
        choices=choices.for_stopped,
        tone="warn",
        decided_singly=True,
        headline=Message("{} could not be confirmed"),
        cause=Message("The other system said “done”, but that could not be checked."),
    ),
    ItemKind.FAILED: Kind(
        name=Message("Failed"),
        choices=choices.for_stopped,
        tone="bad",
        suggests_first=True,
        headline=Message("{} has failed"),
        headlines={
            engine_events.BOUNCED: Message("{}: the mail has not arrived"),
            "expired": Message("{} was not approved in time"),
        },
        cause=Message("The step could not be finished."),
        causes={
            engine_events.BOUNCED: Message("The mail has come back. The recipient has to be reached in another way."),
            "unavailable": Message("The model or the other system could not be used."),
        },
        labels={Choice.DONE: Message("Mark as done")},
    ),
    ItemKind.DUPLICATE: Kind(
        name=Message("Duplicate"),
        choices=choices.for_duplicate,
        headline=Message("{} would happen a second time"),
        cause=Message("The same has been done or begun before. Nothing was sent this time."),
        labels={Choice.APPROVE: Message("Send all the same")},
    ),
    ItemKind.UNMATCHED: Kind(
        name=Message("Unmatched mail"),
        choices=choices.for_unmatched,
        headline=Message("A mail could not be matched"),
        cause=Message("It is not clear where this mail belongs."),
        causes={
            "no_sender": Message("The mail does not have exactly one valid sender."),
            "two_cases": Message("The mail points to several cases."),
            "erased": Message("The mail belongs to a case that has been erased."),
            "own_id": Message("The mail passes itself off as one of ours."),
            "unknown_token": Message("It claims to answer a mail of ours that is not on record."),
            "no_token": Message("Its subject names a case, but nothing proves that it belongs there."),
            "stranger": Message("It points to a case in which its sender has no part."),
            "two_parts": Message("Its sender has several parts in the case, and it is not clear in which they write."),
            "machine": Message("A machine has sent it. It may be a report or an invoice, or only a notice."),
            "misfit": Message("The mail does not give what the process needs."),
            "too_large": Message("The mail is too large. Only its beginning is kept."),
            "unreadable": Message("The mail cannot be read."),
            "unavailable": Message("The mail cannot be fetched."),
        },
        labels={Choice.APPROVE: Message("Take in")},
    ),
    ItemKind.PROPOSAL: Kind(
        name=Message("Proposal"),
        choices=choices.for_proposal,
        tone="info",
        suggests_first=True,
        decided_singly=True,
        headline=Message("An answer of {} waits for your verdict"),
        cause=Message("The answer is not sure enough to pass unseen."),
        causes={
            "unproven": Message("The agent has yet to earn its autonomy."),
            "overdue": Message("A spot check is overdue, so nothing passes unseen."),
            "degraded": Message("The answer was made while something was down."),
        },
        labels={Choice.APPROVE: Message("It is right"), Choice.WRITE: Message("Give verdict")},
    ),
    ItemKind.SPOT_CHECK: Kind(
        name=Message("Spot check"),
        choices=choices.for_spot_check,
        suggests_first=True,
        decided_singly=True,
        headline=Message("A spot check on {}"),
        cause=Message("This answer has passed unseen, and was drawn by lot. The case does not wait for it."),
        labels={Choice.APPROVE: Message("It is right"), Choice.WRITE: Message("Give verdict")},
    ),
}
# Why a run or an action has stopped. Which kind of item that gives depends on how far it had come.
COMMON_CAUSES = {
    "cancelled": Message("The case was cancelled while this was under way."),
    "contradicted": Message("The other system said “done”, but a look there shows something else."),
    "invalid": Message("The result did not have the required form."),
    "ungrounded": Message("The model stated something that is nowhere in the case."),
    "truncated": Message("The model's answer broke off."),
    "refused": Message("The model refused to answer."),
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
}
LABELS = {
    Choice.APPROVE: Message("Approve"),
    Choice.REJECT: Message("Reject"),
    Choice.DONE: Message("It happened"),
    Choice.NOT_DONE: Message("It did not happen"),
    Choice.RETRY: Message("Try again"),
    Choice.UNDO: Message("Take back"),
    Choice.WRITE: Message("Write"),
    Choice.DISMISS: Message("Drop the item"),
}


def offered(now: datetime, at: Situation, only: str | None = None) -> dict[Choice, Message]:
    """Returns the item's choices, each with what it does. With `only`, "write" is worded for that one type."""
    return KINDS[at.item.kind].choices(at, now, only)
