"""A step's header in a reader's words. Only what is named here is shown: a call's address or headers may hold a key."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from babel import units

from vorgang.core.exact_json import Json
from vorgang.core.i18n import Message
from vorgang.core.steps import Agent, Effect, Intake, Lookup, Person, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template
from vorgang.web.names import type_name
from vorgang.web.translator import Translator

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_KINDS = {
    "agent": Message("Agent"),
    "rule": Message("Rule"),
    "lookup": Message("Lookup"),
    "reviewer": Message("Review"),
    "timer": Message("Timer"),
    "person": Message("Person"),
    "intake": Message("Incoming mail"),
    "effect": Message("Effect"),
}


def kind_name(t: Translator, step: Step) -> str:
    return t.say(_KINDS[step.kind])


def _span(t: Translator, length: timedelta) -> str:
    """Exactly: 36 hours are not 2 days."""
    seconds = length.total_seconds()
    unit, size = next((unit for unit in _UNITS if seconds % unit[1] == 0), _UNITS[-1])
    return units.format_unit(seconds / size, f"duration-{unit}", locale=t.language)


def _types(t: Translator, names: Iterable[str], between: str = ", ") -> str:
    return between.join(type_name(t, name) for name in names)


def _condition(template: Template | None) -> str:
    return template.source[3:-3] if template else ""


def _written(fill: Json) -> Json:
    if isinstance(fill, dict):
        return {key: _written(entry) for key, entry in fill.items()}
    if isinstance(fill, list | tuple):
        return [_written(entry) for entry in fill]
    return fill.source if isinstance(fill, Template) else fill


def guards(t: Translator, step: Step) -> Iterator[str]:
    """What must have happened before it may act."""
    for gate in step.only_after:
        yield t("Only after: {}", _types(t, gate, t(" or ")))
    if isinstance(step, Effect) and (approval := step.approval):
        title = t("Approval if needed") if approval.when else t("Approval")
        yield f"{title}: {approval.role}" if approval.role else title


def remarks(t: Translator, step: Step) -> Iterator[str]:
    if isinstance(step, Timer):
        yield t("until a date") if step.until else _span(t, step.wait)
        yield from [t("unless: {}", _types(t, step.unless))] if step.unless else []
    if isinstance(step, Person) and step.role:
        yield t("Role: {}", step.role)
    if isinstance(step, Effect) and all(part.do.verify for part in step.parts):
        yield t("is read back")
    if step.joins:
        yield t("waits for: {}", _types(t, step.joins, t(" and ")))
    if step.when:
        yield t("under a condition")


def facts(t: Translator, step: Step) -> dict[str, Json]:
    found: dict[str, Json] = {
        t("Listens to"): _types(t, step.hears),
        t("Only if"): _condition(step.when),
        t("Writes"): _types(t, step.outputs),
        t("Fills in"): _written(dict(step.fills)),
    }
    if isinstance(step, Agent | Reviewer):
        found[t("Model")] = step.model
    if isinstance(step, Agent):
        found[t("Reads only")] = _types(t, step.reads or ())
        found[t("May state freely")] = list(step.constants)
        found[t("Counts only if")] = [f"{n}: {_condition(c)}" for n, c in step.accept.items()]
    if isinstance(step, Rule):
        otherwise = t("otherwise")
        found[t("Rules")] = [f"{_condition(b.when) or otherwise} → {b.writes}" for b in step.branches]
    if isinstance(step, Lookup):
        found[t("Counts only if")] = _condition(step.accept)
    if isinstance(step, Timer) and step.until:
        found[t("Until")] = step.until.source
    if isinstance(step, Person) and step.due:
        found[t("Time allowed")] = _span(t, step.due)
    if isinstance(step, Effect):
        found[t("Needs approval if")] = _condition(step.approval.when if step.approval else None)
        mails = [call.fields for call in step.calls if call.form == "mail"]
        for label, key in ((t("Mail to"), "to"), (t("Subject"), "subject"), ("Text", "text")):
            found[label] = [_written(mail[key]) for mail in mails]
    vias = [step.via] if isinstance(step, Intake) else [call.via for call in step.calls]
    found[t("Connection")] = ", ".join(dict.fromkeys(filter(None, vias)))
    return {label: fact for label, fact in found.items() if fact}


def lines(fact: Json, label: str = "") -> Iterator[str]:
    """The facts as text, to be compared."""
    if isinstance(fact, dict):
        for key, entry in fact.items():
            yield from lines(entry, f"{label}{key}: ")
    elif isinstance(fact, list):
        for entry in fact:
            yield from lines(entry, label)
    else:
        yield f"{label}{fact}"
