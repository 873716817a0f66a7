"""The buttons of an item: one for each choice, with what it does and the fields that it needs.

What is known about an item, picked from its case.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from vorgang.connections.calls import form_of
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.event_types import FIELD_TYPES, EventType, record
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Reviewer
from vorgang.inbox import choices, mail_items
from vorgang.inbox.situation import Situation, routing_for
from vorgang.intake.mail import Arrival
from vorgang.steps.effect import next_move
from vorgang.web.inbox import texts
from vorgang.web.translator import Translator

_LITERAL = re.compile(r'-?(0|[1-9][0-9]{0,50})(\.[0-9]{1,40})?|true|false|"[^"\\\x00-\x1f]*"')
_REPLY = Message("Takes the mail in as “{}”, in the case that you name.")
_NEW = Message("Opens a new case, with the mail as “{}”.")
_BY_HAND = Message("What you leave empty is taken from the mail.")


@dataclass(frozen=True, kw_only=True)
class Button:
    id: str
    word: str
    label: str
    does: str
    seen: str
    locked: str | None = None  # why it cannot be pressed now
    type: str | None = None
    asks: EventType | None = None
    into: Literal["data", "result"] = "data"
    draft: Data | None = None
    blanks: Data = field(default_factory=dict)  # for a field that is left empty, where a template would fail
    needs_case: bool = False

    def given(self, typed: Json) -> Data:
        """The decision's `data` or `result`."""
        if self.asks is None:
            return {}
        if self.into == "result":
            return {"result": (_literal(typed) if self.asks.fields else typed) or None}
        return {"data": self.blanks | typed if isinstance(typed, dict) else typed}


def _literal(typed: Json) -> Json:
    """No schema says whether the other system's 4711 is a number."""
    if isinstance(typed, dict):
        return {key: _literal(entry) for key, entry in typed.items()}
    return exact_json.parse(typed) if _LITERAL.fullmatch(typed) else typed


def _result_schema(t: Translator, paths: list[tuple[str, ...]]) -> Data:
    if paths == [()]:
        hint = t('As it stands in the other system. Put digits that are a text, not a number, in "quotes".')
        return FIELD_TYPES["text"] | {"description": hint}
    below = {path[0]: _result_schema(t, [other[1:] for other in paths if other[0] == path[0]]) for path in paths}
    return record(below, [])


def _locked(t: Translator, now: datetime, at: Situation, word: str) -> str | None:
    if at.item.kind == "approval" and at.item.due and at.item.due <= now:
        return t("The deadline has passed.")
    until = next_move.locked_until(at.leg) if at.leg and word in ("not-done", "undo") else None
    if until and until > now:
        return t(
            "Locked until {}, since the request may still be under way. Look again after that, and reload this page.",
            t.time(until, seconds=True),
        )
    return None


def _writing(
    t: Translator, now: datetime, at: Situation, plain: Button, newest: Process, settings: Settings
) -> Iterator[Button]:
    assert at.step
    process = routing_for(at, "write", newest)
    for name in (name for name in at.step.answers if name in process.types and name in at.process.types):
        asks, held = choices.to_write(at, name, process, settings), at.item.kind == "held"
        yield replace(
            plain,
            id=f"write-{at.step.answers.index(name)}",
            label=plain.label if held else name,
            does=t.say(choices.offered(now, at, name)["write"] + choices.sequel(at, name, newest)),
            type=name,
            asks=asks,
            draft=at.trigger.data if held else None,
            blanks=dict.fromkeys(asks.fields.keys() & at.step.fills.keys()),
        )


def _for_mail(
    t: Translator, at: Situation, plain: Button, arrival: Arrival | None, settings: Settings
) -> Iterator[Button]:
    step = mail_items.step_for(at.event, at.process)
    assert step
    for way, name, does, label in (
        ("reply", step.reply, _REPLY, t("Add to the case")),
        ("new", step.new, _NEW, t("Open a new case")),
    ):
        if not name or not arrival:
            continue
        kind = at.process.types[name]
        known = choices.from_mail(step, kind, arrival, at, settings)
        required = [key for key in kind.schema.get("required", ()) if key not in known]
        failing = dict.fromkeys(step.fills_for(kind).keys() - known.keys())
        one = replace(
            plain, id=f"{plain.word}-{way}", label=label, does=t.say(does.of(name)), needs_case=way == "reply"
        )
        if plain.word == "write":
            yield replace(
                one,
                label=t("{}, with your entries", label),
                does=t.say(does.of(name) + _BY_HAND),
                type=name,
                asks=replace(kind, schema=kind.schema | {"required": required}),
                blanks=failing,
            )
        elif not (arrival.flaw or required or failing):
            yield one


def buttons(
    t: Translator, now: datetime, at: Situation, newest: Process, settings: Settings, arrival: Arrival | None
) -> list[Button]:
    found: list[Button] = []
    for word, does in choices.offered(now, at).items():
        if word == "approve" and isinstance(at.step, Reviewer):
            does += choices.sequel(at, at.step.writes[0], newest)
        if word == "reject" and at.plan and "rejected" in at.plan.step.outcomes:
            does += choices.sequel(at, at.plan.step.outcomes["rejected"], newest)
        button = Button(
            id=word,
            word=word,
            label=texts.label(t, at.item.kind, word),
            does=t.say(does),
            seen=choices.stamp(now, at, word, newest),
            locked=_locked(t, now, at, word),
        )
        if at.item.kind == "unmatched" and word in ("approve", "write"):
            found += _for_mail(t, at, button, arrival, settings)
        elif word == "write":
            found += _writing(t, now, at, button, newest, settings)
        elif word == "done" and at.step and (wanted := choices.to_finish(at)):
            blanks = dict.fromkeys(wanted[0].fields.keys() & at.step.fills.keys())
            found.append(replace(button, asks=wanted[0], draft=wanted[1], blanks=blanks))
        elif paths := choices.of_result(at, word):
            schema = {} if paths == [()] else _result_schema(t, paths)
            found.append(replace(button, asks=EventType(name=word, schema=schema), into="result"))
        else:
            found.append(button)
    return found


MAX_EVENTS = 6  # of each sort; the case's own page has all


@dataclass(frozen=True, kw_only=True)
class Call:
    via: str
    part: str
    key: str
    form: str
    request: Data
    content: Json  # its arguments or its body
    exact: str


def call(stored: Data) -> Call:
    request = stored["request"]
    try:
        content = exact_json.parse(request["body"]) if request.get("body") else request.get("arguments")
    except exact_json.JsonError:
        content = request["body"]
    return Call(
        via=stored["via"],
        part=stored["part"],
        key=request.get("message_id") or stored["key"],
        form=form_of(request),
        request=request,
        content=content,
        exact=exact_json.dumps(request, spaced=True),
    )


def calls(at: Situation) -> list[Call]:
    """Those that an approval would send, or the last one that was tried."""
    if at.item.kind == "approval":
        return [call(stored) for stored in at.event.data["calls"]]
    if at.event.type == engine_events.MAIL_BOUNCED:
        return [call(event.data) for event in at.case.events if event.id == at.event.cause]
    return [call(attempt.start.data) for attempt in (at.leg.attempts[-1:] if at.leg else ())]


def from_outside(at: Situation) -> tuple[list[Event], int]:
    """What began this and the latest input, and how many more there are."""
    outside = [event for event in at.case.events if event.origin == "outside"]
    *_, root = at.case.chain(at.withheld)
    wanted = {root.id, *(event.id for event in (*outside[:1], *outside[-MAX_EVENTS:]))}
    shown = [event for event in outside if event.id in wanted]
    return shown, len(outside) - len(shown)


def worked_out(at: Situation) -> list[Event]:
    """What the steps have written on the way here. A held draft is shown apart."""
    own = (
        e
        for e in at.case.ancestors([at.withheld])
        if e.origin != "outside" and not e.type.startswith(engine_events.PREFIX)
    )
    found = [e for e in own if e.data and not (at.item.kind == "held" and e is at.trigger)][:MAX_EVENTS]
    released = {event.notes.get("released") for event in found}  # a release repeats its draft
    return [event for event in reversed(found) if event.id not in released]
