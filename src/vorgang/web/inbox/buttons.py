"""The buttons of an item: one for each choice, with what it does and the fields that it needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from vorgang.core import exact_json
from vorgang.core.event_types import FIELD_TYPES, EventType, record
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Reviewer
from vorgang.inbox.choice_fields import fields_from_mail, fields_to_finish, fields_to_write, result_paths
from vorgang.inbox.choices import sequel
from vorgang.inbox.item import stamp
from vorgang.inbox.kinds import offered
from vorgang.inbox.situation import LOCKABLE, Situation, routing_for
from vorgang.inbox.unmatched_mail import step_for
from vorgang.intake.mail import Arrival
from vorgang.supervision import labels, verdicts
from vorgang.web.forms.form import HINT
from vorgang.web.inbox import texts
from vorgang.web.translator import Translator

_LITERAL = re.compile(r'-?(0|[1-9][0-9]{0,50})(\.[0-9]{1,40})?|true|false|"[^"\\\x00-\x1f]*"')
_REPLY = Message("Takes the mail in as “{}”, in the case that you name.")
_NEW = Message("Opens a new case, with the mail as “{}”.")
_BY_HAND = Message("What you leave empty is taken from the mail.")


@dataclass(frozen=True, kw_only=True)
class Button:
    """One form on an item's page. `seen` is its choice's stamp, and `asks` has the fields to fill in."""

    id: str
    word: Choice
    label: str
    does: str
    seen: str
    locked: str | None = None  # why it cannot be pressed now
    type: str | None = None
    asks: EventType | None = None
    into: Literal["data", "result"] = "data"
    prefilled: Data | None = None
    blanks: Data = field(default_factory=dict)  # for a field that is left empty, where a template would fail
    needs_case: bool = False
    goes_on: bool = False  # it takes a blind verdict's choices, and a second page then shows the rest
    picked: Data | None = None  # on that page: what was chosen

    def given(self, typed: Json) -> Data:
        """Returns what was typed as the decision's `data` or `result`."""
        if self.asks is None:
            return {}
        if self.into == "result":
            return {"result": (_literal(typed) if self.asks.fields else typed) or None}
        return {"data": self.blanks | typed | (self.picked or {}) if isinstance(typed, dict) else typed}


def _literal(typed: Json) -> Json:
    """Reads typed numbers and booleans as such. No schema says whether the other system's 4711 is a number."""
    if isinstance(typed, dict):
        return {key: _literal(entry) for key, entry in typed.items()}
    return exact_json.parse(typed) if _LITERAL.fullmatch(typed) else typed


def _result_schema(t: Translator, paths: list[tuple[str, ...]], *, required: bool) -> Data:
    if paths == [()]:
        hint = t('As it stands in the other system. Put digits that are a text, not a number, in "quotes".')
        return FIELD_TYPES["text"] | {HINT: hint}
    below = {
        path[0]: _result_schema(t, [other[1:] for other in paths if other[0] == path[0]], required=required)
        for path in paths
    }
    return record(below, list(below) if required else [])


def _locked(t: Translator, now: datetime, at: Situation, word: Choice) -> str | None:
    if at.has_expired(now):
        return t("The deadline has passed.")
    if word in LOCKABLE and (until := at.locked_until(now)):
        return t(
            "Locked until {}, since the request may still be under way. Look again after that, and reload this page.",
            t.time(until, seconds=True),
        )
    return None


def _writing(
    t: Translator, now: datetime, at: Situation, plain: Button, newest: Process, settings: Settings
) -> Iterator[Button]:
    """Yields a button for each type that the person may write."""
    assert at.step
    process = routing_for(at, Choice.WRITE, newest)
    for name in (name for name in at.step.answers if name in process.types and name in at.process.types):
        asks = fields_to_write(at, name, process, settings)
        held = at.item.kind == ItemKind.HELD
        yield replace(
            plain,
            id=f"write-{at.step.answers.index(name)}",
            label=plain.label if held else name,
            does=t.say(offered(now, at, name)[Choice.WRITE] + sequel(at, name, newest)),
            type=name,
            asks=asks,
            prefilled=at.trigger.data if held else None,
            blanks=dict.fromkeys(asks.fields.keys() & at.step.fills_for(process.types[name]).keys()),
        )


def _for_verdict(t: Translator, now: datetime, at: Situation, whole: Button, picked: Json) -> Iterator[Button]:
    """Yields the button for one type of a verdict. A blind one first asks for the choices alone."""
    assert at.step and whole.asks
    answer, asks = verdicts.answer_in(at.event), whole.asks
    own = answer["data"] if answer["type"] == whole.type else None
    several = len(at.step.answers) > 1
    button = replace(whole, label=whole.label if several else texts.label(t, at.item.kind, Choice.WRITE))
    if at.item.kind == ItemKind.SPOT_CHECK:
        asks = asks.without(dict.fromkeys(asks.fields.keys() - labels.judged(at.step, asks)))
        button = replace(button, does=t.say(offered(now, at, whole.type)[Choice.WRITE]))
    first = dict.fromkeys(labels.picked(at.step, asks) or ([] if several else labels.judged(at.step, asks)))
    rest = asks.without(first) if at.is_blind else asks
    emptied = {name: None for name in rest.fields if "null" in rest.schema_at(name).get("type", ())}
    if not at.is_blind:
        yield replace(button, prefilled=own, blanks=button.blanks | emptied)
    elif picked is None:
        yield replace(button, asks=asks.without(rest.fields), blanks={}, goes_on=bool(rest.fields))
    elif picked.get("type") == whole.type and isinstance(picked.get("data"), dict):
        yield replace(button, asks=rest, prefilled=own, blanks=button.blanks | emptied, picked=picked["data"])


def _for_mail(
    t: Translator, at: Situation, plain: Button, arrival: Arrival | None, settings: Settings
) -> Iterator[Button]:
    """Yields a button for each way to take the mail in: as a reply, or as a new case."""
    step = step_for(at.event, at.process)
    assert step
    # The types that effects name under `reply`. By hand, a mail can be given any of them.
    asked_for = [name for name in step.writes if name not in (step.new, step.reply)]
    others = [
        (f"reply{number}", name, _REPLY, t("Add to the case as “{}”", name))
        for number, name in enumerate(asked_for if plain.word == Choice.WRITE else ())
    ]
    for way, name, does, label in (
        ("reply", step.reply, _REPLY, t("Add to the case")),
        ("new", step.new, _NEW, t("Open a new case")),
        *others,
    ):
        if not name or not arrival:
            continue
        event_type = at.process.types[name]
        known = fields_from_mail(step, event_type, arrival, at, settings)
        required = [key for key in event_type.schema.get("required", ()) if key not in known]
        failing = dict.fromkeys(step.fills_for(event_type).keys() - known.keys())
        becomes = [name, *asked_for] if way == "reply" else [name]
        one = replace(
            plain,
            id=f"{plain.word}-{way}",
            label=label,
            does=t.say(does.of(t(" or ").join(becomes))),
            needs_case=way != "new",
        )
        if plain.word == Choice.WRITE:
            yield replace(
                one,
                label=t("{}, with your entries", label),
                does=t.say(does.of(name) + _BY_HAND),
                type=name,
                asks=replace(event_type, schema=event_type.schema | {"required": required}),
                blanks=failing,
            )
        elif not (arrival.flaw or required or failing):
            yield one


def buttons(
    t: Translator,
    now: datetime,
    at: Situation,
    newest: Process,
    settings: Settings,
    arrival: Arrival | None,
    picked: Data | None = None,
) -> list[Button]:
    """Returns the item's buttons. `picked` has the "type" and "data" that a blind verdict has begun with."""
    found: list[Button] = []
    for word, does in offered(now, at).items():
        if word == Choice.APPROVE and at.is_blind:  # there is nothing in sight to agree with
            continue
        if word == Choice.APPROVE and isinstance(at.step, Reviewer):
            does += sequel(at, at.step.writes[0], newest)
        if word == Choice.REJECT and at.plan and "rejected" in at.plan.step.outcomes:
            does += sequel(at, at.plan.step.outcomes["rejected"], newest)
        overrules = word == Choice.APPROVE and bool(at.overtaken_by)
        button = Button(
            id=word.value,
            word=word,
            label=t("Send all the same") if overrules else texts.label(t, at.item.kind, word),
            does=t.say(does),
            seen=stamp(now, at, word, newest),
            locked=_locked(t, now, at, word),
        )
        if at.item.kind == ItemKind.UNMATCHED and word in (Choice.APPROVE, Choice.WRITE):
            found += _for_mail(t, at, button, arrival, settings)
        elif word == Choice.WRITE and at.item.kind.takes_a_verdict:
            for whole in _writing(t, now, at, button, newest, settings):
                found += _for_verdict(t, now, at, whole, picked)
        elif word == Choice.WRITE:
            found += _writing(t, now, at, button, newest, settings)
        elif word == Choice.DONE and at.step and (wanted := fields_to_finish(at)):
            blanks = dict.fromkeys(wanted[0].fields.keys() & at.step.fills.keys())
            found.append(replace(button, asks=wanted[0], prefilled=wanted[1], blanks=blanks))
        elif paths := result_paths(at, word):
            schema = {} if paths == [()] else _result_schema(t, paths, required=word == Choice.DONE)
            found.append(replace(button, asks=EventType(name=word.value, schema=schema), into="result"))
        else:
            found.append(button)
    return found
