"""Cases and steps at a glance."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from vorgang.core.case import Case, OpenItem, Work
from vorgang.formats.excerpts import Excerpt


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
    waits: list[OpenItem]
