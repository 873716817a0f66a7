"""Who sees which cases, where outside types have `visible_to`. A case goes by the type that has opened it."""

from dataclasses import dataclass

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event_types import EventType
from vorgang.core.roles import User
from vorgang.core.steps import Process

# With a case's id, the key under which the store has the type that it goes by, if that is not its own first.
KEY = "opened as "


@dataclass(frozen=True)
class Audience:
    """What a user sees who does not see everything."""

    types: tuple[str, ...]  # that may have opened a case, with their earlier names. A removed type is not among them
    hidden_intakes: tuple[str, ...]  # whose mail with no case is not theirs


def opened_as(case: Case) -> str:
    """Returns the type that the case goes by: for a linked one, that of the case from which all stem."""
    return str(case.events[0].notes.get("opened_by", {}).get("type", case.events[0].type))


def admits(event_type: EventType, user: User) -> bool:
    is_open = not event_type.visible_to or not {"admin", "auditor"}.isdisjoint(user.roles)
    return is_open or not set(user.roles).isdisjoint(event_type.visible_to)


def is_hidden_from(case: Case, other: Case, process: Process) -> bool:
    """Whether somebody may see the other case, and not this one."""
    if not case.events:
        return False
    own, others = (set(process.type(opened_as(one)).visible_to) for one in (case, other))
    return bool(own) and not (others and others <= own)


def of(user: User, process: Process) -> Audience | None:
    """Returns what the user sees, or None if that is all."""
    if user.may("admin") or "auditor" in user.roles or not any(one.visible_to for one in process.declared.values()):
        return None
    seen = [one for one in process.declared.values() if admits(one, user)]
    names = [name for one in seen for name in (one.name, *one.formerly)]
    closed = (step for step in process.intakes if not set(step.writes) <= set(names))
    return Audience((*names, *engine_events.MAIL_RECORDS), tuple(name for step in closed for name in step.names))


def closed_to(user: User, process: Process) -> set[str]:
    """Returns the types that can occur in cases which the user does not see."""
    found = [name for name, one in process.declared.items() if not admits(one, user)]
    found += [name for step in process.intakes if not set(found).isdisjoint(step.writes) for name in step.writes]
    found += [name for name in process.types if name not in process.declared] if found else []
    for name in found:  # the list grows as it is walked
        # A step that hears the engine's events hears those of all cases, but its own results are not the others'.
        for step in process.listeners(name) if name in process.declared else ():
            found += {*step.outputs, *step.opens} - {*found}
    return set(found)
