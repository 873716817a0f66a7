"""What a person can do about an action that has stopped, and exactly what each answer leads to."""

from datetime import datetime

from vorgang.connections import calls
from vorgang.core.action_history import Leg
from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message
from vorgang.steps.effect import next_move
from vorgang.steps.effect.plan import Plan

DISMISS = {"dismiss": Message("Closes the item and leaves everything as it is.")}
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
    """`leg` is where it stopped; None if all calls are done and only the event could not be written."""
    offers: dict[str, Message] = {}
    file = _NEW_FILE if current else _OLD_FILE
    if plan.halted:
        if kind != "failed":
            offers["done"] = _HAPPENED + Message("Nothing follows, since the case was cancelled.")
            offers["not-done"] = _DID_NOT + Message("It is not sent again.")
    elif leg is None:
        offers["retry"] = Message("Writes the event again, by {}. Nothing is sent again.").of(file)
        offers["done"] = Message("Writes the event with the fields that you give.")
    elif kind == "failed":
        if not leg.partly:
            offers["retry"] = Message("Tries the open part again, by {}. Done parts are not repeated.").of(file)
        offers["done"] = Message("You have seen to it by hand. The case goes on as after a success.")
    else:
        offers |= _in_doubt(plan, leg, now)
    if not plan.action.undoing and (parts := plan.reversible()):
        order = Message(", then ").join([plan.label(part.name) for part in parts])
        offers["undo"] = Message("Takes back {}.").of(order)
        if kept := [plan.label(p.name) for p in plan.step.parts if not p.undo and plan.action.leg(p.name).touched]:
            offers["undo"] += Message("It cannot take back {}.").of(", ".join(kept))
    return offers | DISMISS


def _in_doubt(plan: Plan, leg: Leg, now: datetime) -> dict[str, Message]:
    goes_on = Message("The case goes on, and this is not sent again.")
    offers = {
        "done": _HAPPENED + goes_on,
        "not-done": _DID_NOT + Message("It is sent again."),
    }
    if leg.doubts and _repeatable(plan, leg, now):
        offers["retry"] = Message("Sends the same request with the same key again, which cannot act twice.")
    elif plan.operation(leg).verify and (leg.success or leg.doubts):
        offers["retry"] = Message("Reads the target again. Nothing is sent.")
    return offers


def look_up(leg: Leg) -> str | None:
    if not leg.touched or not leg.attempts:
        return None
    start = leg.attempts[-1].start
    request = start.data["request"]
    mark = f"Message-ID {request['message_id']}" if "message_id" in request else f"key {start.data['key']}"
    sent = f"{leg.attempts[0].start.recorded:%Y-%m-%d %H:%M:%S} UTC"
    return f'In "{start.data["via"]}": {calls.summary(request)}, first sent {sent}, {mark}.'
