"""What a correction has overtaken: the events that were written on a value which has since been put right."""

from collections.abc import Iterable, Mapping

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.steps import Process, Step

_BY_TYPE = ("case", "first", "all")  # the names that lead to an event's fields by its type
_ABOUT_TYPES = ("has", "count", "caused_by")


def author(event: Event, processes: Iterable[Process]) -> Step | None:
    """Returns the step that has written the event, or for which a person has, from the first files that have it."""
    name = event.notes.get("for") or (event.by if event.run else "")
    return next((process.steps[name] for process in processes if name in process.steps), None)


def _templates_read(step: Step, event: Event, correction: Event, case: Case) -> bool:
    """Whether a template of the step that wrote this event can have read something that the correction changes."""
    version, fields = correction.data["version"], correction.data["fields"]
    types = {case.as_of(correction.version - 1).at(version).type, correction.data["type"]}
    is_trigger = correction.cause == event.cause
    if is_trigger and len(types) > 1:
        return True
    for name, *path in (read for template, _ in step.templates() for read in template.reads):
        if name == "event" and is_trigger:
            field = path[:1]
        elif name in (*_BY_TYPE, *_ABOUT_TYPES) and (not path or path[0] in types):
            if len(types) > 1:
                return True
            field = [] if name == "all" else path[1:2] if name in _BY_TYPE else [""]
        elif name == "files":
            field = path[:1]
        else:
            continue
        if not field or field[0] in fields:
            return True
    return False


def _has_read(event: Event, step: Step | None, correction: Event, case: Case) -> bool:
    if step is None or event.origin == "person" or step.kind == "reviewer":  # all that the case held was before them
        return True
    if correction.data["version"] in event.notes.get("read", ()):
        shown = event.notes.get("shown", {}).get(case.at(correction.data["version"]).type)
        if shown is None or not set(shown).isdisjoint(correction.data["fields"]):
            return True
    return _templates_read(step, event, correction, case)


def overtaken(case: Case, events: Iterable[Event], processes: Iterable[Process]) -> Mapping[str, Event]:
    """Returns, for each of these events that rests on a value which was corrected afterwards, that correction."""
    found = {}
    changes = [one for one in case.corrections if changes_something(one, case)]
    for event in events if changes else ():
        if event.origin in ("outside", "engine"):
            continue
        step = author(event, processes)
        for correction in changes:
            since = correction.data["version"] < event.version < correction.version
            if since and _has_read(event, step, correction, case):
                found[event.id] = correction
    return found


def changes_something(correction: Event, case: Case) -> bool:
    """Whether it has changed a field or the type, and has not only handed the event on again."""
    before = case.as_of(correction.version - 1).at(correction.data["version"])
    return bool(correction.data["fields"]) or before.type != correction.data["type"]


def void_as_gates(case: Case, causes: list[Event], processes: Iterable[Process]) -> set[str]:
    """Returns the ids of those causes that cannot count as a gate that was passed.

    Such an event rests on an old value, by itself or through its own causes. Or a value that code had filled, in it or
    after it, was replaced, so that what it has checked is no longer what goes on.
    """
    if not (corrections := case.corrections):
        return set()
    void = set(overtaken(case, causes, processes))
    for event in reversed(causes):
        if event.cause in void or not void.isdisjoint(event.notes.get("joined", ())):
            void.add(event.id)
    ids = {event.id for event in causes}
    replaced = [one.data["version"] for one in corrections if one.cause in ids and one.notes.get("overrules")]
    return void | {e.id for e in causes if e.origin != "outside" and e.version <= max(replaced, default=0)}


def told(correction: Event) -> str:
    """Returns a sentence on who has corrected what."""
    data = correction.data
    what = ", ".join(data["fields"]) or "the type"
    return f'{data["by"]} has corrected {what} in "{data["type"]}" ({data["version"]}).'
