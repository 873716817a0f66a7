"""The choices on an item, and exactly what each of them does.

What a person has to supply with a choice, because the step's own templates cannot.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, sentences
from vorgang.core.settings import Settings
from vorgang.core.steps import Effect, Fills, Intake, Process
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import ExpressionError, Scope, render, templates_in
from vorgang.inbox import mail_items
from vorgang.inbox.situation import Situation, routing_for
from vorgang.intake.mail import Arrival
from vorgang.steps import intake
from vorgang.steps.effect import choices
from vorgang.steps.effect.choices import DISMISS

_NOT_SENT = Message("Nothing is sent.")
_INSTEAD = Message("You write {} in its place.")
_DUPLICATE = {
    "approve": Message("It is meant to happen again. It is sent as a new action."),
    "dismiss": _NOT_SENT,
}
_APPROVAL = {
    "approve": Message("Sends exactly what is shown, once."),
    "reject": Message("Nothing of it is sent."),
}


def _writable(at: Situation, only: str | None) -> Message | None:
    def shown(name: str) -> Message:
        assert at.step
        fields = list(at.process.types[name].without(at.step.fills).fields)
        return Message('"{}"{}').of(name, f" ({', '.join(fields)})" if fields and not only else "")

    assert at.step
    found = [shown(name) for name in at.step.answers if name in at.process.types and only in (None, name)]
    return Message(" or ").join(found) if found else None


def _task(at: Situation, writable: Message | None, runs: Message) -> dict[str, Message]:
    offers = {"write": Message("You answer with {}.").of(writable)} if writable else {}
    if writable and at.is_input and at.case.takeover:
        offers["write"] += Message(
            "If that gives the case back, this item stays, so that you can pass it to the steps."
        )
    if at.is_input and at.retry_steps and not at.case.takeover:
        offers["retry"] = Message("Gives this event to {}.").of(runs)
    return offers | DISMISS


def _held(at: Situation, writable: Message | None, runs: Message) -> dict[str, Message]:
    offers = {}
    if writable:
        offers["approve"] = Message("Releases the draft as it is, in your name.")
        offers["write"] = _INSTEAD.of(writable)
    if at.reason != "abgelehnt":  # a no is not asked again until it turns into a yes
        offers["retry"] = Message("Asks {} again.").of(runs)
    return offers | {"reject": Message("The draft is not used."), **DISMISS}


def offered(now: datetime, at: Situation, only: str | None = None) -> dict[str, Message]:
    """`only` words "write" for this one type, whose fields the reader has in sight."""
    runs, kind = Message(" and ").join([step.name for step in at.retry_steps]), at.item.kind
    if kind == "unmatched":
        return mail_items.offered(at.event, at.process)
    if at.step is None:
        again = Message("Opens the case again and gives this event to {}.")
        return ({"retry": again.of(runs)} if at.retry_steps else {}) | DISMISS
    if at.reason == "late_receipt":
        return DISMISS
    if kind in ("duplicate", "approval"):
        return _DUPLICATE if kind == "duplicate" else _APPROVAL
    if at.plan:
        return choices.offered(at.plan, at.leg, kind, now, current=at.current)
    writable = _writable(at, only)
    if kind in ("task", "held"):
        return (_task if kind == "task" else _held)(at, writable, runs)
    offers = {"retry": Message('Runs {} again on "{}".').of(runs, at.trigger.type)}
    if writable and at.reason != "gate":
        offers["write"] = _INSTEAD.of(writable) + _NOT_SENT if isinstance(at.step, Effect) else _INSTEAD.of(writable)
    return offers | DISMISS


def sequel(at: Situation, name: str, newest: Process) -> Message:
    """What follows when a person's choice writes this type."""
    process, said = routing_for(at, "write", newest), []
    if name in getattr(at.step, "gives_back", ()):
        said.append(Message("That gives the case back."))
    if process.type(name).final:
        said.append(Message("That closes the case."))
    if steps := [step.name for step in process.listeners(name) if not at.case.cut_off(at.withheld)]:
        said.append(Message("It then goes to: {}.").of(", ".join(steps)))
    return sentences(said or [Message("No step follows.")])


def stamp(now: datetime, at: Situation, word: str, newest: Process) -> str:
    """Changes when this choice would do something else, or when the case has news from outside.

    The case's version would not do: timers and other items move it on, and change nothing about this one.
    """
    if at.item.kind == "unmatched":
        return mail_items.stamp(at.event, newest)
    news = sum(event.origin == "outside" for event in at.case.events)
    facts: list[object] = [at.item.id, offered(now, at).get(word), news, at.case.closed, bool(at.case.takeover)]
    facts.append(at.leg and [(attempt.start.id, attempt.outcome) for attempt in at.leg.attempts])
    # What was shown for an approval is sent whatever the file says by now.
    if word not in ("dismiss", "reject") and at.item.kind != "approval":
        process = routing_for(at, word, newest)
        steps = [*at.retry_steps, *([at.step] if at.step else [])]
        facts += [process.files.get(step.file) for step in steps]
        answers = at.step.answers if at.step else ()
        facts += [(process.type(name).schema, sequel(at, name, newest)) for name in answers]
    return hashed_key(repr(facts))


def _fillable(kind: EventType, fills: Fills, scope: Scope) -> Data:
    found: Data = {}
    for name, fill in fills.items():
        with suppress(ExpressionError, VorgangError):
            value = kind.fit({name: render(fill, scope)})
            found |= {} if kind.only(value).errors(value) else value
    return found


def to_write(at: Situation, name: str, process: Process, settings: Settings) -> EventType:
    assert at.step
    kind, scope = process.types[name], scope_for(process, settings, at.step, at.case, at.trigger)
    return kind.without(_fillable(kind, at.step.fills_for(kind), scope))


def to_finish(at: Situation) -> tuple[EventType, Data] | None:
    """For "done": the fields of the action's event that are missing, and what they are prefilled with."""
    plan = at.plan
    if not plan or plan.halted or plan.action.undoing or not plan.step.writes or len(plan.open_parts()) > bool(at.leg):
        return None
    kind, last = plan.process.types[plan.step.writes[0]], at.leg or plan.action.leg(plan.step.parts[-1].name)
    known = _fillable(kind, plan.step.fills, plan.scope(last)) | plan.action.fields
    if not at.leg:
        return kind, known
    missing = {name: None for name in kind.fields if name in plan.step.fills and name not in known}
    return (kind.without(dict.fromkeys(kind.fields.keys() - missing)), {}) if missing else None


def of_result(at: Situation, word: str) -> list[tuple[str, ...]]:
    """The places in the target's lost answer that the calls after this choice refer to. () is all of it."""
    if not (at.plan and at.leg) or at.plan.action.leg(at.leg.part).result:
        return []
    step, name = at.plan.step, at.leg.part
    if word == "undo":
        later: list[object] = [part.undo and part.undo.call.fields for part in step.parts]
    elif word == "done" and not (at.leg.undo or at.plan.halted) and len(at.plan.open_parts()) > 1:
        later = [template for template, _ in step.templates()]
    else:
        return []
    own = next(part.undo.call.fields if part.undo else None for part in step.parts if part.name == name)
    uses = [use[2:] for t in templates_in(later) for use in t.uses if use[:2] == ("parts", name)]
    uses += [use for t in templates_in(own) for use in t.uses]
    paths = dict.fromkeys(use[2:] for use in uses if use[:2] == ("result", "json"))
    ends = [path for path in paths if not any(other[: len(path)] == path != other for other in paths)]
    return [()] if any(key.isdigit() for path in ends for key in path) else ends


def from_mail(
    step: Intake, kind: EventType, arrival: Arrival, at: Situation, settings: Settings
) -> Mapping[str, object]:
    """The fields that the mail itself can fill."""
    files, time = [file for file, _ in arrival.files], intake.time_of(arrival.mail, at.event.recorded)
    mail = intake.seen(arrival.mail, files, time, settings, is_reply=kind.name == step.reply)
    return _fillable(kind, step.fills_for(kind), intake.scope(mail, at.case.id, settings))
