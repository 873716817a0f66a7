"""What a person can do about an action that has stopped, and exactly what each answer leads to."""

from datetime import datetime

from vorgang.connections import calls
from vorgang.core.action_history import Leg
from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.steps.effect import next_move
from vorgang.steps.effect.plan import Plan

DISMISS: dict[str, Message] = {Choice.DISMISS: Message("Closes the item and leaves everything as it is.")}
_HAPPENED = Message("You have looked, and it happened.")
_DID_NOT = Message("You have looked, and it did not happen.")
_NEW_FILE = Message("the file as it is now")
_OLD_FILE = Message("the old file, since its name, trigger or parts have changed")


def _repeatable(plan: Plan, leg: Leg, now: datetime) -> bool:
    try:
        return not next_move.why_not_again(leg, plan.operation(leg), plan.connection(leg)[1], now)
    except VorgangError:  # its connection is gone from the settings
        return False


def offered(plan: Plan, leg: Leg | None, kind: str, now: datetime, *, current: bool = True) -> dict[str, Message]:
    """Returns the choices for an item of this kind, each with a sentence on what it leads to.

    `leg` is where the action stopped, or None if only its event could not be written. `current` says whether a retry
    would follow the newest file.
    """
    offers: dict[str, Message] = {}
    file = _NEW_FILE if current else _OLD_FILE
    if plan.halted:
        if kind != ItemKind.FAILED:
            offers[Choice.DONE] = _HAPPENED + Message("Nothing follows, since the case was cancelled.")
            offers[Choice.NOT_DONE] = _DID_NOT + Message("It is not sent again.")
    elif leg is None:
        offers[Choice.RETRY] = Message("Writes the event again, by {}. Nothing is sent again.").of(file)
        offers[Choice.DONE] = Message("Writes the event with the fields that you give.")
    elif kind == ItemKind.FAILED:
        if not leg.partly:
            offers[Choice.RETRY] = Message("Tries the open part again, by {}. Done parts are not repeated.").of(file)
        offers[Choice.DONE] = Message("You have seen to it by hand. The case goes on as after a success.")
    else:
        offers |= _in_doubt(plan, leg, now)
    if not plan.action.undoing and (parts := plan.reversible()):
        order = Message(", then ").join([plan.label(part.name) for part in parts])
        offers[Choice.UNDO] = Message("Takes back {}.").of(order)
        if kept := plan.irreversible():
            offers[Choice.UNDO] += Message("It cannot take back {}.").of(", ".join(kept))
    return offers | DISMISS


def _in_doubt(plan: Plan, leg: Leg, now: datetime) -> dict[str, Message]:
    goes_on = Message("The case goes on, and this is not sent again.")
    offers: dict[str, Message] = {
        Choice.DONE: _HAPPENED + goes_on,
        Choice.NOT_DONE: _DID_NOT + Message("It is sent again."),
    }
    if leg.doubts and _repeatable(plan, leg, now):
        offers[Choice.RETRY] = Message("Sends the same request with the same key again, which cannot act twice.")
    elif plan.operation(leg).verify and (leg.success or leg.doubts):
        offers[Choice.RETRY] = Message("Reads the target again. Nothing is sent.")
    return offers


def look_up(leg: Leg) -> str | None:
    """Returns a sentence that tells a person how to find the request at its target, if it may have arrived."""
    if not leg.touched or not leg.attempts:
        return None
    start = leg.attempts[-1].start
    request = start.data["request"]
    mark = f"Message-ID {request['message_id']}" if calls.form_of(request) == "mail" else f"key {start.data['key']}"
    sent = f"{leg.attempts[0].start.recorded:%Y-%m-%d %H:%M:%S} UTC"
    return f'In "{start.data["via"]}": {calls.summary(request)}, first sent {sent}, {mark}.'
