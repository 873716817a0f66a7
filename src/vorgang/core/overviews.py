"""Cases and steps at a glance."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from vorgang.core import names
from vorgang.core.cases import Case, Wait, Work
from vorgang.core.events import Event
from vorgang.core.moves import PARKED
from vorgang.core.steps import Process, Timer

State = Literal["running", "paused", "person", "reply", "timer", "idle", "closed", "cancelled", "erased"]


@dataclass(frozen=True, slots=True)
class Excerpt:
    before: str
    marked: str
    after: str


def excerpt(text: str, start: int, end: int, reach: int = 90) -> Excerpt:
    """Cut between words, where there are any."""
    before, after = text[max(0, start - reach) : start], text[end : end + reach]
    if start > reach:
        before = "… " + (before.partition(" ")[2] or before)
    if end + reach < len(text):
        after = (after.rpartition(" ")[0] or after) + " …"
    return Excerpt(before, text[start:end], after)


@dataclass(frozen=True, kw_only=True)
class Glance:
    """Of its events, `case` has the first, the latest of the process's own, and those that close or reopen it."""

    case: Case
    hit: Excerpt | None = None


@dataclass(frozen=True, kw_only=True)
class Scan:
    glances: list[Glance]
    looked: int  # cases, matching or not
    last: tuple[str, datetime] | None  # the last of them and its start, unless no older one is left


@dataclass(frozen=True, kw_only=True)
class Load:
    """What the steps have in hand, by name."""

    working: Mapping[str, int]
    deadlines: Mapping[str, int]
    items: Mapping[str, int]
    recent: int  # how many of the newest cases `events` counts in
    events: Mapping[str, int]  # by type


@dataclass(frozen=True)
class Backlog:
    """The first of what one step has in hand."""

    work: list[Work]
    waits: list[Wait]


def is_deadline(work: Work) -> bool:
    return "deadline" in work.counts and work.token is None


def timer_of(work: Work, processes: Mapping[str, Process]) -> Timer | None:
    step = processes[work.definition].steps.get(work.step)
    return step if isinstance(step, Timer) and is_deadline(work) else None


def states(case: Case, processes: Mapping[str, Process]) -> list[State]:
    """Mostly one. But a closed case can still need a person, and one step can run while another waits."""
    if case.erased:
        return ["erased"]
    closing: Event | None = next((event for event in reversed(case.events) if "closes" in event.notes), None)
    busy = [work for work in case.work if not is_deadline(work)]
    found: list[State] = []
    if closing and closing.notes["closes"]:
        found.append("cancelled" if closing.type == names.CANCELLED else "closed")
    if case.waits:
        found.append("person")
    if busy:
        found.append("running" if any(work.due < PARKED for work in busy) else "paused")
    if found:
        return found
    timers = [(timer, processes[work.definition]) for work in case.work if (timer := timer_of(work, processes))]
    if any(process.type(name).outside for timer, process in timers for name in timer.unless):
        return ["reply"]
    return ["timer" if timers else "idle"]
