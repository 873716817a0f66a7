"""The choices on an item, each with exactly what it does. The table in `kinds` says which function serves which kind.

Those functions take the item's situation, the time, and `only`: the one type for which "write" is to be worded, since
the reader has its fields in sight, or None for all.
"""

from datetime import datetime

from vorgang.core.i18n import Message, plural, sentences
from vorgang.core.outcomes import Choice
from vorgang.core.steps import Effect, Process
from vorgang.inbox.situation import Situation, routing_for
from vorgang.inbox.unmatched_mail import mail_choices
from vorgang.steps.effect import choices

Offers = dict[Choice, Message]

_DISMISS = {Choice.DISMISS: choices.DISMISS[Choice.DISMISS]}
_NOT_SENT = Message("Nothing is sent.")
_INSTEAD = Message("You write {} in its place.")


def _retry_names(at: Situation) -> Message:
    return Message(" and ").join([step.name for step in at.retry_steps])


def _writable(at: Situation, only: str | None) -> Message | None:
    """Names the types that a person may write in the step's place, if there are any."""

    def shown(name: str) -> Message:
        assert at.step
        event_type = at.process.types[name]
        fields = list(event_type.without(at.step.fills_for(event_type)).fields)
        return Message('"{}"{}').of(name, f" ({', '.join(fields)})" if fields and not only else "")

    assert at.step
    found = [shown(name) for name in at.step.answers if name in at.process.types and only in (None, name)]
    return Message(" or ").join(found) if found else None


def for_approval(at: Situation, now: datetime, only: str | None) -> Offers:
    sends = Message("Sends exactly what is shown, once.")
    if at.lacking:
        more = plural(
            "Records your approval. It is sent once {} more person has approved.",
            "Records your approval. It is sent once {} more people have approved.",
            at.lacking,
        )
        sends = more.of(at.lacking)
    if at.overtaken_by:
        sends += Message("It may overwrite what has been sent since.")
    return {Choice.APPROVE: sends, Choice.REJECT: Message("Nothing of it is sent.")}


def for_duplicate(at: Situation, now: datetime, only: str | None) -> Offers:
    return {
        Choice.APPROVE: Message("It is meant to happen again. It is sent as a new action."),
        Choice.DISMISS: _NOT_SENT,
    }


def for_unmatched(at: Situation, now: datetime, only: str | None) -> Offers:
    return mail_choices(at.event, at.process)


def for_task(at: Situation, now: datetime, only: str | None) -> Offers:
    """For a person's step, or for input that has not gone to the steps."""
    offers = {}
    if at.step is None:
        if at.retry_steps:
            again, on = Message("Opens the case again and gives this event to {}."), Message("Gives this event to {}.")
            offers[Choice.RETRY] = (on if at.event.conflicts and not at.case.closed else again).of(_retry_names(at))
        return offers | _DISMISS
    if writable := _writable(at, only):
        offers[Choice.WRITE] = Message("You answer with {}.").of(writable)
        if at.is_input and at.case.takeover:
            stays = Message("If that gives the case back, this item stays, so that you can pass it to the steps.")
            offers[Choice.WRITE] += stays
    if at.is_input and at.retry_steps and not at.case.takeover:
        offers[Choice.RETRY] = Message("Gives this event to {}.").of(_retry_names(at))
    return offers | _DISMISS


def for_held(at: Situation, now: datetime, only: str | None) -> Offers:
    offers = {}
    if writable := _writable(at, only):
        offers[Choice.APPROVE] = Message("Releases the draft as it is, in your name.")
        offers[Choice.WRITE] = _INSTEAD.of(writable)
    if at.reason != "abgelehnt":  # a no is not asked again until it turns into a yes
        offers[Choice.RETRY] = Message("Asks {} again.").of(_retry_names(at))
    return offers | {Choice.REJECT: Message("The draft is not used."), **_DISMISS}


_UNSEEN = Message("Takes the agent's answer as right without your own choices. That proves nothing.")


def for_proposal(at: Situation, now: datetime, only: str | None) -> Offers:
    assert at.step
    offers = {}
    if at.event.notes["proposal"]["type"] in at.step.answers and not at.is_blind:
        offers[Choice.APPROVE] = Message("The answer is right, and goes on as it is.")
    if writable := _writable(at, only):
        offers[Choice.WRITE] = (Message("You answer with {}.") if at.is_blind else _INSTEAD).of(writable)
    if at.event.notes["proposal"]["type"] in at.step.answers and at.is_blind:
        offers[Choice.APPROVE] = _UNSEEN
    return offers | {Choice.RETRY: Message("Asks {} again.").of(_retry_names(at))} | _DISMISS


def for_spot_check(at: Situation, now: datetime, only: str | None) -> Offers:
    says = Message("You say what is right: {}. The case stays as it is.").of(_writable(at, only))
    return {Choice.WRITE: says, Choice.APPROVE: _UNSEEN}


def for_stopped(at: Situation, now: datetime, only: str | None) -> Offers:
    """For a run that has failed, or an action that has stopped or is in doubt."""
    if at.step is None or at.reason == "late_receipt":  # a bounce or a late receipt leaves nothing to run
        return _DISMISS
    if at.plan:
        for_action = choices.offered(at.plan, at.leg, at.item.kind, now, current=at.current)
        return {Choice(word): does for word, does in for_action.items()}
    offers = {Choice.RETRY: Message('Runs {} again on "{}".').of(_retry_names(at), at.trigger.type)}
    if (writable := _writable(at, only)) and at.reason != "gate":
        offers[Choice.WRITE] = _INSTEAD.of(writable)
        if isinstance(at.step, Effect):
            offers[Choice.WRITE] += _NOT_SENT
    return offers | _DISMISS


def sequel(at: Situation, name: str, newest: Process) -> Message:
    """Says what follows when a person's choice writes this type."""
    process = routing_for(at, Choice.WRITE, newest)
    said = []
    if at.step and name in at.step.gives_back:
        said.append(Message("That gives the case back."))
    if process.type(name).final:
        said.append(Message("That closes the case."))
    if steps := [step.name for step in process.listeners(name) if not at.case.cut_off(at.withheld)]:
        said.append(Message("It then goes to: {}.").of(", ".join(steps)))
    return sentences(said or [Message("No step follows.")])
