"""What a person can do about an action that has stopped, and exactly what each answer leads to."""

from datetime import datetime

from vorgang.core import requests
from vorgang.core.effects import protocol
from vorgang.core.effects.history import Leg
from vorgang.core.effects.plans import Plan
from vorgang.core.errors import VorgangError


def _repeatable(plan: Plan, leg: Leg, now: datetime) -> bool:
    try:
        return not protocol.why_not_again(leg, plan.operation(leg), plan.connection(leg)[1], now)
    except VorgangError:  # its connection is gone from the settings
        return False


def offered(plan: Plan, leg: Leg | None, kind: str, now: datetime, *, current: bool = True) -> dict[str, str]:
    """`leg` is where it stopped; None if all calls are done and only the event could not be written."""
    offers: dict[str, str] = {}
    file = "the file as it is now" if current else "the old file, since its name, trigger or parts have changed"
    if plan.halted:
        if kind != "failed":
            offers["done"] = "You have looked, and it happened. Nothing follows, since the case was cancelled."
            offers["not-done"] = "You have looked, and it did not happen. It is not sent again."
    elif leg is None:
        offers["retry"] = f"Writes the event again, by {file}. Nothing is sent again."
        offers["done"] = "Writes the event with the fields that you give."
    elif kind == "failed":
        if not leg.partly:
            offers["retry"] = f"Tries the open part again, by {file}. Done parts are not repeated."
        offers["done"] = "You have seen to it by hand. The case goes on as after a success."
    else:
        offers["done"] = "You have looked, and it happened. The case goes on, and this is not sent again."
        offers["not-done"] = "You have looked, and it did not happen. It is sent again."
        if leg.doubts and _repeatable(plan, leg, now):
            offers["retry"] = "Sends the same request with the same key again, which cannot act twice."
        elif plan.operation(leg).verify and (leg.success or leg.doubts):
            offers["retry"] = "Reads the target again. Nothing is sent."
    if not plan.action.undoing and (parts := plan.reversible()):
        kept = [plan.label(p.name) for p in plan.step.parts if not p.undo and plan.action.leg(p.name).touched]
        offers["undo"] = f"Takes back {', then '.join(plan.label(part.name) for part in parts)}."
        offers["undo"] += f" It cannot take back {', '.join(kept)}." if kept else ""
    return offers | {"dismiss": "Closes the item and leaves everything as it is."}


def look_up(leg: Leg) -> str | None:
    if not leg.touched or not leg.attempts:
        return None
    start = leg.attempts[-1].start
    request = start.data["request"]
    mark = f"Message-ID {request['message_id']}" if "message_id" in request else f"key {start.data['key']}"
    sent = f"{leg.attempts[0].start.recorded:%Y-%m-%d %H:%M:%S} UTC"
    return f'In "{start.data["via"]}": {requests.summary(request)}, first sent {sent}, {mark}.'
