"""What a person can do about an action that has stopped, and exactly what each answer leads to."""

from datetime import datetime

from vorgang.connections import calls
from vorgang.core.action_history import Leg
from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Phrase
from vorgang.steps.effect import next_move
from vorgang.steps.effect.plan import Plan

DISMISS = {
    "dismiss": Phrase(
        "Closes the item and leaves everything as it is.", "Schließt den Eintrag und lässt alles, wie es ist."
    )
}
_HAPPENED = Phrase("You have looked, and it happened.", "Sie haben nachgesehen, und es ist geschehen.")
_DID_NOT = Phrase("You have looked, and it did not happen.", "Sie haben nachgesehen, und es ist nicht geschehen.")
_NEW_FILE = Phrase("the file as it is now", "dem heutigen Stand des Schritts")
_OLD_FILE = Phrase(
    "the old file, since its name, trigger or parts have changed",
    "dem alten Stand des Schritts, weil sich sein Name, sein Auslöser oder seine Teile geändert haben",
)


def _repeatable(plan: Plan, leg: Leg, now: datetime) -> bool:
    try:
        return not next_move.why_not_again(leg, plan.operation(leg), plan.connection(leg)[1], now)
    except VorgangError:  # its connection is gone from the settings
        return False


def offered(plan: Plan, leg: Leg | None, kind: str, now: datetime, *, current: bool = True) -> dict[str, Phrase]:
    """`leg` is where it stopped; None if all calls are done and only the event could not be written."""
    offers: dict[str, Phrase] = {}
    file = _NEW_FILE if current else _OLD_FILE
    if plan.halted:
        if kind != "failed":
            offers["done"] = _HAPPENED + Phrase(
                "Nothing follows, since the case was cancelled.", "Es folgt nichts, denn der Vorgang ist abgebrochen."
            )
            offers["not-done"] = _DID_NOT + Phrase("It is not sent again.", "Es wird nicht noch einmal gesendet.")
    elif leg is None:
        offers["retry"] = Phrase(
            "Writes the event again, by {}. Nothing is sent again.",
            "Trägt das Ergebnis neu ein, nach {}. Nichts wird noch einmal gesendet.",
        ).of(file)
        offers["done"] = Phrase(
            "Writes the event with the fields that you give.", "Trägt das Ergebnis mit Ihren Angaben ein."
        )
    elif kind == "failed":
        if not leg.partly:
            offers["retry"] = Phrase(
                "Tries the open part again, by {}. Done parts are not repeated.",
                "Versucht den offenen Teil noch einmal, nach {}. Erledigte Teile werden nicht wiederholt.",
            ).of(file)
        offers["done"] = Phrase(
            "You have seen to it by hand. The case goes on as after a success.",
            "Sie haben es von Hand erledigt. Der Vorgang geht weiter wie nach einem Erfolg.",
        )
    else:
        offers |= _in_doubt(plan, leg, now)
    if not plan.action.undoing and (parts := plan.reversible()):
        order = Phrase(", then ", ", dann ").join([plan.label(part.name) for part in parts])
        offers["undo"] = Phrase("Takes back {}.", "Nimmt zurück: {}.").of(order)
        if kept := [plan.label(p.name) for p in plan.step.parts if not p.undo and plan.action.leg(p.name).touched]:
            offers["undo"] += Phrase("It cannot take back {}.", "Nicht zurücknehmen lässt sich: {}.").of(
                ", ".join(kept)
            )
    return offers | DISMISS


def _in_doubt(plan: Plan, leg: Leg, now: datetime) -> dict[str, Phrase]:
    goes_on = Phrase(
        "The case goes on, and this is not sent again.",
        "Der Vorgang geht weiter, und es wird nicht noch einmal gesendet.",
    )
    offers = {
        "done": _HAPPENED + goes_on,
        "not-done": _DID_NOT + Phrase("It is sent again.", "Es wird noch einmal gesendet."),
    }
    if leg.doubts and _repeatable(plan, leg, now):
        offers["retry"] = Phrase(
            "Sends the same request with the same key again, which cannot act twice.",
            "Sendet dieselbe Anfrage mit demselben Schlüssel noch einmal. Sie kann nicht doppelt wirken.",
        )
    elif plan.operation(leg).verify and (leg.success or leg.doubts):
        offers["retry"] = Phrase(
            "Reads the target again. Nothing is sent.",
            "Sieht noch einmal bei der Gegenseite nach. Nichts wird gesendet.",
        )
    return offers


def look_up(leg: Leg) -> str | None:
    if not leg.touched or not leg.attempts:
        return None
    start = leg.attempts[-1].start
    request = start.data["request"]
    mark = f"Message-ID {request['message_id']}" if "message_id" in request else f"key {start.data['key']}"
    sent = f"{leg.attempts[0].start.recorded:%Y-%m-%d %H:%M:%S} UTC"
    return f'In "{start.data["via"]}": {calls.summary(request)}, first sent {sent}, {mark}.'
