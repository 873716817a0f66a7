"""A step's header in a reader's words: what all steps have, and what its kind's `describe` adds."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from babel import units

from vorgang.core.exact_json import Json
from vorgang.core.i18n import Message, plural
from vorgang.core.periods import WorkingDays
from vorgang.core.steps import Step
from vorgang.core.templates import Template
from vorgang.steps.display import TypeNames, condition_text
from vorgang.steps.kinds import KINDS
from vorgang.web.names import type_name
from vorgang.web.translator import Translator

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def kind_name(t: Translator, step: Step) -> str:
    return t.say(KINDS[step.kind].title)


def span(t: Translator, length: timedelta) -> str:
    """Spells a length of time in the largest unit that is exact: 36 hours are not 2 days."""
    if isinstance(length, WorkingDays):
        return t.say(plural("{} working day", "{} working days", length.days), length.days)
    seconds = length.total_seconds()
    unit, size = next((unit for unit in _UNITS if seconds % unit[1] == 0), _UNITS[-1])
    return units.format_unit(seconds / size, f"duration-{unit}", locale=t.language)


def _types(t: Translator, names: Iterable[str], between: str = ", ") -> str:
    return between.join(type_name(t, name) for name in names)


def _shown(t: Translator, value: object) -> Json:
    """Returns a value of a `Description` in the reader's language, and a template as its file spells it."""
    match value:
        case dict():
            return {key: _shown(t, entry) for key, entry in value.items()}
        case list() | tuple():
            return [_shown(t, entry) for entry in value]
        case Message():
            return t.say(value.of(*(_shown(t, entry) for entry in value.values)))
        case TypeNames():
            return _types(t, value.names)
        case timedelta():
            return span(t, value)
        case Template():
            return value.source
    return value


def guards(t: Translator, step: Step) -> Iterator[str]:
    """Yields what must have happened before the step may act."""
    for gate in step.only_after:
        yield t("Only after: {}", _types(t, gate, t(" or ")))
    if approval := step.approval:
        title = t("Approval if needed") if approval.when else t("Approval")
        yield f"{title}: {approval.role}" if approval.role else title
        if (approval.people or 1) > 1:
            yield t("by {} people", approval.people)


def remarks(t: Translator, step: Step) -> Iterator[str]:
    """Yields the short lines under the step's name on the map."""
    for remark in KINDS[step.kind].describe(step).remarks:
        yield _shown(t, remark)
    if step.each:
        yield t("each by itself")
    if step.joins:
        yield t("waits for: {}", _types(t, step.joins, t(" and ")))
    if step.when:
        yield t("under a condition")


def facts(t: Translator, step: Step) -> dict[str, Json]:
    """Returns the facts on the step's page, by their labels."""
    found: dict[str, Json] = {
        t("Listens to"): _types(t, step.hears),
        t("Only if"): condition_text(step.when),
        t("Writes"): _types(t, step.outputs),
        t("Fills in"): _shown(t, dict(step.fills)),
    }
    return {label: fact for label, fact in found.items() if fact} | own_facts(t, step)


def own_facts(t: Translator, step: Step) -> dict[str, Json]:
    """Returns the facts that are particular to the step's kind."""
    found = {t.say(label): _shown(t, fact) for label, fact in KINDS[step.kind].describe(step).facts.items()}
    found.setdefault(t("Connection"), ", ".join(dict.fromkeys(call.via for call in step.calls if call.via)))
    return {label: fact for label, fact in found.items() if fact}


def lines(fact: Json, label: str = "") -> Iterator[str]:
    """Yields the facts as lines of text, so that two versions can be compared."""
    if isinstance(fact, dict):
        for key, entry in fact.items():
            yield from lines(entry, f"{label}{key}: ")
    elif isinstance(fact, list):
        for entry in fact:
            yield from lines(entry, label)
    else:
        yield f"{label}{fact}"
