"""A change to a case as plain data, which the store commits whole or refuses."""

import hashlib
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import StrEnum

from vorgang.core.case import OpenItem, Work
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import ReadBack, RunEnd


def hashed_key(*parts: str) -> str:
    """Returns a key to hold in the store. It is hashed, since it is made of customers' values and outlives them."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class PreleasedWork:
    """A new row that is stored with a lease already, for the worker whose run has queued it."""

    work: Work
    lease: timedelta


@dataclass(frozen=True, kw_only=True, slots=True)
class RunRecord:
    """What a run did while one worker had it in hand. A run that waits in between has one record for each stretch."""

    id: str
    case: str
    step: str
    trigger: int
    correlation: str
    definition: str
    started: datetime
    seconds: float
    end: RunEnd
    trajectory: list[Data]


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportedSuccess:
    """A target has said "done". The read-back's verdict is kept beside it, for the contradiction rate."""

    id: str
    step: str
    file_version: str
    day: date
    verdict: ReadBack


@dataclass(frozen=True, kw_only=True, slots=True)
class AnswerRecord:
    """A supervised agent has answered. The id is that of the proposal, or of the event that has passed unseen."""

    id: str
    version: int
    step: str
    source: str  # "learner" or "model"
    passed: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Verdict:
    """A person's word on one answer, or a row of a department's history.

    `said` and `truth` are labels: the type under "", and each judged field under its name.
    """

    id: str  # the answer's
    case: str
    step: str
    time: datetime
    by: str
    question: list[tuple[str, Data]]  # the events that the agent reads, without what is sensitive
    truth: Data  # empty: no answer should have been written
    said: Data | None = None  # None: the agent has not been asked
    source: str = "history"  # or who has answered: "learner" or "model"
    setup: str | None = None  # the prompt and model under which a model has said it
    probability: float | None = None  # that model's own
    drawn: bool = False  # by lot, whatever its score
    fair: bool  # it was drawn and judged blind, or is history that is held out
    held: bool  # the learner never trains on it
    passed: bool = False


@dataclass(kw_only=True, slots=True)
class Change:
    """All that one decision does to one case. The store commits the whole or none of it."""

    case: str
    expected: int | None  # the version that the decision rests on; None if it appends nothing and rests on none
    fence: Work | None = None  # this row must still carry this token
    events: list[Event] = field(default_factory=list)
    dequeue: list[str] = field(default_factory=list)
    queue: list[Work] = field(default_factory=list)
    preleased: PreleasedWork | None = None  # in place of the queued row with its id
    opens: list[OpenItem] = field(default_factory=list)
    closes: list[str] = field(default_factory=list)
    reopens: list[OpenItem] = field(
        default_factory=list
    )  # known items that are open from now on, with role and due time
    holds: dict[str, str] = field(default_factory=dict)  # key to owner: no other owner may hold the key
    frees: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # by SHA-256
    successes: list[ReportedSuccess] = field(default_factory=list)
    answers: list[AnswerRecord] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    record: RunRecord | None = None
    linked: list["Change"] = field(default_factory=list)  # new cases, which are stored with it or not at all


class RefusalReason(StrEnum):
    VERSION = "version"  # the case has moved on
    FENCED = "fenced"  # the lease is lost, or the case erased
    HELD = "held"  # a key is taken


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a change was not committed."""

    reason: RefusalReason
    case: str | None = None  # for HELD: the case that holds the key
