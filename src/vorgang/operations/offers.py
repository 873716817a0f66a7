"""The choices on an item, and exactly what each of them does."""

from datetime import datetime

from vorgang.core.change import hashed_key
from vorgang.core.i18n import Phrase
from vorgang.core.steps import Effect, Process
from vorgang.operations import mail_items
from vorgang.operations.situations import Situation, routing_for
from vorgang.steps.effect import choices
from vorgang.steps.effect.choices import DISMISS

_NOT_SENT = Phrase("Nothing is sent.", "Nichts wird gesendet.")
_INSTEAD = Phrase("You write {} in its place.", "Sie schreiben stattdessen {}.")
_DUPLICATE = {
    "approve": Phrase(
        "It is meant to happen again. It is sent as a new action.",
        "Es soll noch einmal geschehen und wird als neue Ausführung gesendet.",
    ),
    "dismiss": _NOT_SENT,
}
_APPROVAL = {
    "approve": Phrase("Sends exactly what is shown, once.", "Sendet genau das Gezeigte, ein einziges Mal."),
    "reject": Phrase("Nothing of it is sent.", "Nichts davon wird gesendet."),
}


def _writable(at: Situation, only: str | None) -> Phrase | None:
    def shown(name: str) -> Phrase:
        assert at.step
        fields = list(at.process.types[name].without(at.step.fills).fields)
        return Phrase('"{}"{}', "„{}“{}").of(name, f" ({', '.join(fields)})" if fields and not only else "")

    assert at.step
    found = [shown(name) for name in at.step.answers if name in at.process.types and only in (None, name)]
    return Phrase(" or ", " oder ").join(found) if found else None


def _task(at: Situation, writable: Phrase | None, runs: Phrase) -> dict[str, Phrase]:
    offers = {"write": Phrase("You answer with {}.", "Sie antworten mit {}.").of(writable)} if writable else {}
    if writable and at.is_input and at.case.takeover:
        offers["write"] += Phrase(
            "If that gives the case back, this item stays, so that you can pass it to the steps.",
            "Geben Sie den Vorgang damit zurück, bleibt dieser Eintrag offen, damit Sie ihn weitergeben können.",
        )
    if at.is_input and at.heirs and not at.case.takeover:
        offers["retry"] = Phrase("Gives this event to {}.", "Gibt diesen Eingang an {}.").of(runs)
    return offers | DISMISS


def _held(at: Situation, writable: Phrase | None, runs: Phrase) -> dict[str, Phrase]:
    offers = {}
    if writable:
        offers["approve"] = Phrase(
            "Releases the draft as it is, in your name.", "Gibt den Entwurf unverändert frei, in Ihrem Namen."
        )
        offers["write"] = _INSTEAD.of(writable)
    if at.reason != "abgelehnt":  # a no is not asked again until it turns into a yes
        offers["retry"] = Phrase("Asks {} again.", "Fragt {} noch einmal.").of(runs)
    return offers | {"reject": Phrase("The draft is not used.", "Der Entwurf wird nicht verwendet."), **DISMISS}


def offered(now: datetime, at: Situation, only: str | None = None) -> dict[str, Phrase]:
    """`only` words "write" for this one type, whose fields the reader has in sight."""
    runs, kind = Phrase(" and ", " und ").join([step.name for step in at.heirs]), at.wait.kind
    if kind == "unmatched":
        return mail_items.offered(at.event, at.process)
    if at.step is None:
        again = Phrase(
            "Opens the case again and gives this event to {}.",
            "Öffnet den Vorgang wieder und gibt diesen Eingang an {}.",
        )
        return ({"retry": again.of(runs)} if at.heirs else {}) | DISMISS
    if at.reason == "late_receipt":
        return DISMISS
    if kind in ("duplicate", "approval"):
        return _DUPLICATE if kind == "duplicate" else _APPROVAL
    if at.plan:
        return choices.offered(at.plan, at.leg, kind, now, current=at.current)
    writable = _writable(at, only)
    if kind in ("task", "held"):
        return (_task if kind == "task" else _held)(at, writable, runs)
    offers = {
        "retry": Phrase('Runs {} again on "{}".', "Lässt {} „{}“ noch einmal bearbeiten.").of(runs, at.trigger.type)
    }
    if writable and at.reason != "gate":
        offers["write"] = _INSTEAD.of(writable) + _NOT_SENT if isinstance(at.step, Effect) else _INSTEAD.of(writable)
    return offers | DISMISS


def sequel(at: Situation, name: str, newest: Process) -> Phrase:
    """What follows when a person's choice writes this type."""
    process, said = routing_for(at, "write", newest), []
    if name in getattr(at.step, "gives_back", ()):
        said.append(Phrase("That gives the case back.", "Damit geben Sie den Vorgang zurück."))
    if process.type(name).final:
        said.append(Phrase("That closes the case.", "Das schließt den Vorgang ab."))
    if steps := [step.name for step in process.listeners(name) if not at.case.cut_off(at.withheld)]:
        said.append(Phrase("It then goes to: {}.", "Danach geht es weiter mit: {}.").of(", ".join(steps)))
    return Phrase(" ", " ").join(said or [Phrase("No step follows.", "Danach folgt kein Schritt.")])


def stamp(now: datetime, at: Situation, word: str, newest: Process) -> str:
    """Changes when this choice would do something else, or when the case has news from outside.

    The case's version would not do: timers and other items move it on, and change nothing about this one.
    """
    if at.wait.kind == "unmatched":
        return mail_items.stamp(at.event, newest)
    news = sum(event.origin == "outside" for event in at.case.events)
    facts: list[object] = [at.wait.id, offered(now, at).get(word), news, at.case.closed, bool(at.case.takeover)]
    facts.append(at.leg and [(attempt.start.id, attempt.outcome) for attempt in at.leg.attempts])
    # What was shown for an approval is sent whatever the file says by now.
    if word not in ("dismiss", "reject") and at.wait.kind != "approval":
        process = routing_for(at, word, newest)
        steps = [*at.heirs, *([at.step] if at.step else [])]
        facts += [process.files.get(step.file) for step in steps]
        answers = at.step.answers if at.step else ()
        facts += [(process.type(name).schema, sequel(at, name, newest)) for name in answers]
    return hashed_key(repr(facts))
