"""Which cases a list shows: the filter, and its SQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from vorgang.core import engine_events
from vorgang.core.case import HELD
from vorgang.core.i18n import Message
from vorgang.core.outcomes import ModelOutcome, ReadBack, RunEnd
from vorgang.core.restore_state import PARKED
from vorgang.formats.words import Query, Term, Terms
from vorgang.ports import Transaction
from vorgang.reports.totals import SCHEMA_MISSES
from vorgang.reports.trend_queries import DECIDED
from vorgang.reports.trends import SILENT
from vorgang.stores import read
from vorgang.stores.rows import micros
from vorgang.stores.search_index import among, having, mark

Condition = tuple[str, *tuple[object, ...]]  # SQL, and its arguments


class Happening(NamedTuple):
    """Something that a case has had, as the rows that the dashboard counts for it."""

    name: Message
    table: str
    time: str  # the column
    condition: str = "1 = 1"


def _one_of(column: str, *words: str) -> str:
    return f"{column} IN ({', '.join(map(repr, map(str, words)))})"


def _calls(name: Message, condition: str) -> Happening:
    return Happening(name, "calls", "started", condition)


def _claims(name: Message, *verdicts: str) -> Happening:
    return Happening(name, "claims", "day", _one_of("verdict", *verdicts))


_ANSWERED = f"NOT {_one_of('outcome', *SILENT)}"
HAD = {
    "repaired": _calls(Message("A repaired answer"), f"repair > 0 AND {_ANSWERED}"),
    "degraded": Happening(Message("A degraded mode"), "runs", "started", f"ending = '{RunEnd.DEGRADED}'"),
    "contradicted": _claims(Message("A contradicted action"), ReadBack.CONTRADICTED, ReadBack.REFUTED),
    "corrected": Happening(Message("A correction"), "", ""),
    "item": Happening(Message("An item in the inbox"), "items", "opened"),
    "decision": Happening(Message("A decision"), "items", "closed", f"closed IS NOT NULL AND EXISTS ({DECIDED})"),
    "closing": Happening(Message("Its closing"), "closings", "time", "time > 0"),
    "model_call": _calls(Message("A model call"), "1 = 1"),
    "schema_miss": _calls(Message("A schema miss"), _one_of("outcome", *SCHEMA_MISSES)),
    "invented_value": _calls(Message("A value that was not in the case"), _one_of("outcome", ModelOutcome.UNGROUNDED)),
    "accepted_repair": _calls(
        Message("A repair that was accepted"),
        f"repair > 0 AND {_one_of('outcome', ModelOutcome.ACCEPTED, ModelOutcome.STALE)}",
    ),
    "no_answer": _calls(Message("A model call with no answer"), _one_of("outcome", *SILENT)),
    "unpriced_call": _calls(Message("A model call with no price"), "cost IS NULL"),
    "estimated_call": _calls(
        Message("A model call at its highest possible cost"), "estimated = 1 AND cost IS NOT NULL"
    ),
    "unverified": _claims(Message("An action with no read-back"), ReadBack.UNVERIFIED),
    "unreadable": _claims(Message("A read-back that has failed"), ReadBack.UNREADABLE),
    "pending": _claims(Message("A read-back that is still to come"), ReadBack.PENDING),
}
_DEADLINE = """(token IS NULL AND counts LIKE '%"deadline"%')"""
_HELD = f"(due = {micros(HELD)} AND NOT {_DEADLINE})"
_BUSY = f"SELECT case_id FROM work WHERE NOT {_DEADLINE} AND NOT {_HELD}"
_AWAITED = "SELECT case_id FROM items WHERE closed IS NULL AND kind <> 'spot_check'"
_CLOSED = "(SELECT 1 FROM closings WHERE closings.case_id = events.case_id) IS NOT NULL"
_OWN_STEP = "definition || step = ANY(?)"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """What the cases must have. `step`, `since` and `until` narrow what they `had`, and otherwise the case itself."""

    q: str = ""
    state: str = ""  # a `State`, or "open"
    waits_for: str = ""  # a step that has work or an item in it
    step: str = ""
    type: str = ""
    had: tuple[str, ...] = ()
    kind: str = ""  # of the item or decision that it had
    model: str = ""  # that has answered the call that it had
    since: datetime | None = None
    until: datetime | None = None  # the first moment that is left out

    @property
    def needs_index(self) -> bool:
        return bool(self.q or self.marks or self.state in ("closed", "cancelled", "erased"))

    @property
    def counted(self) -> list[Happening]:
        return [HAD[name] for name in self.had if HAD[name].table]

    @property
    def marks(self) -> list[Term]:
        has_step = any(one.table != "closings" for one in self.counted)
        types = (self.type, engine_events.CORRECTED if "corrected" in self.had else "")
        return [
            *(mark("type", name) for name in types if name),
            *([mark("step", self.step)] if self.step and not has_step else ()),
        ]


@dataclass(frozen=True, kw_only=True)
class Known:
    """What SQL cannot tell by itself."""

    zone: ZoneInfo
    names_of: Callable[[str], Sequence[str]]  # a step, with those that it has had
    stalled: Sequence[str] = ()
    timers: Mapping[str, bool]  # by definition and name: whether outside input ends its wait


def _within(column: str, wanted: Filter) -> list[str]:
    bounds = ((">=", wanted.since), ("<", wanted.until))
    return [f"{column} {sign} {micros(moment)}" for sign, moment in bounds if moment]


def _on_days(wanted: Filter, zone: ZoneInfo) -> list[str]:
    """The period for a reported success. Its row has only the day, so an hour is taken from its attempt."""
    last = wanted.until and wanted.until - timedelta.resolution
    found = [f"day {sign} '{at.astimezone(zone).date()}'" for sign, at in ((">=", wanted.since), ("<=", last)) if at]
    if any(at and at.astimezone(zone).time() != time() for at in (wanted.since, wanted.until)):
        attempt = "(SELECT recorded FROM events AS e WHERE e.case_id = claims.case_id AND e.id = claims.id)"
        return [f"CASE WHEN {' AND '.join(found)} THEN {' AND '.join(_within(attempt, wanted))} END"]
    return found


def _had(tx: Transaction, what: Happening, wanted: Filter, zone: ZoneInfo) -> Condition:
    narrowed = {"step": wanted.step if what.table != "closings" else ""}
    narrowed |= {"items": {"kind": wanted.kind}, "calls": {"answered_by": wanted.model}}.get(what.table, {})
    given = {column: value for column, value in narrowed.items() if value}
    period = _on_days(wanted, zone) if what.time == "day" else _within(what.time, wanted)
    where = " AND ".join([*(f"{column} = ?" for column in given), *period, what.condition])
    return among(tx, f"SELECT case_id FROM {what.table} WHERE {where}"), *given.values()


def _state(tx: Transaction, state: str, known: Known) -> Iterator[Condition]:
    """Yields the conditions of a state. They say in SQL what `states_of` says of one case."""

    def outside(subquery: str, *arguments: object) -> Condition:
        return f"NOT {among(tx, subquery)}", *arguments

    endings = {
        "cancelled": mark("closed by", engine_events.CANCELLED),
        "erased": mark("closed by", engine_events.ERASED),
    }
    running, stalled = f"{_BUSY} AND due < {micros(PARKED)}", "SELECT id FROM cases WHERE id = ANY(?)"
    if state in endings:
        yield having(tx, endings[state])
    elif state == "closed":
        ended, terms = having(tx, Terms("any", tuple(endings.values())))
        yield f"NOT {ended} AND {_CLOSED}", terms
    elif state == "open":
        yield (f"NOT {_CLOSED}",)
    elif state == "stalled":
        yield among(tx, stalled), list(known.stalled)
    elif state in ("person", "running"):
        yield (among(tx, _AWAITED if state == "person" else running),)
    elif state == "paused":
        yield from ((among(tx, _BUSY),), outside(running))
    elif state:
        timers, ended_by_reply = list(known.timers), [name for name, by_reply in known.timers.items() if by_reply]
        reply = f"SELECT case_id FROM work WHERE {_HELD} OR ({_DEADLINE} AND {_OWN_STEP})"
        timer = f"SELECT case_id FROM work WHERE {_DEADLINE} AND {_OWN_STEP}"
        yield (among(tx, reply), ended_by_reply) if state == "reply" else outside(reply, ended_by_reply)
        if state != "reply":
            yield (among(tx, timer), timers) if state == "timer" else outside(timer, timers)
        yield from (outside(_AWAITED), outside(_BUSY), outside(stalled, list(known.stalled)), (f"NOT {_CLOSED}",))


def _conditions(tx: Transaction, wanted: Filter, known: Known) -> list[Condition]:
    found = [_had(tx, what, wanted, known.zone) for what in wanted.counted]
    if not wanted.counted:
        found += [(bound,) for bound in _within("recorded", wanted)]
    if wanted.waits_for:
        waiting = """SELECT case_id FROM work WHERE step = ANY(?)
            UNION ALL SELECT case_id FROM items WHERE closed IS NULL AND step = ANY(?)"""
        names = list(known.names_of(wanted.waits_for))
        found.append((among(tx, waiting), names, names))
    return [*found, *_state(tx, wanted.state, known)]


def _newest(tx: Transaction, conditions: Sequence[Condition], limit: int) -> list[str]:
    where = " AND ".join(["version = 1", *(one[0] for one in conditions), f"NOT {read.IS_RECORD}"])
    query = f"SELECT case_id FROM events WHERE {where} ORDER BY recorded DESC, case_id DESC LIMIT ?"
    return [row[0] for row in tx.all(query, *(argument for one in conditions for argument in one[1:]), limit)]


def matching(tx: Transaction, wanted: Filter, known: Known, after: str | None, limit: int) -> list[str] | None:
    """Returns the ids of the cases that come after the case `after`, or None if there is no such case.

    First comes the case whose id is the search, then the exact hits, then the others, and of each the newest first.
    """
    conditions, query = _conditions(tx, wanted, known), Query(wanted.q)
    ranks: list[list[Condition]] = [[having(tx, Terms("all", tuple(wanted.marks)))] if wanted.marks else []]
    if wanted.q:
        is_other: Condition = ("case_id <> ?", wanted.q)
        ranks = [[("case_id = ?", wanted.q), *ranks[0]]]
        if (exact := query.terms(exact=True)) and (loose := query.terms(exact=False)):
            is_exact, terms = having(tx, Terms("all", (exact, *wanted.marks)))
            is_loose = having(tx, Terms("all", (loose, *wanted.marks)))
            ranks += [[(is_exact, terms), is_other], [is_loose, (f"NOT {is_exact}", terms), is_other]]
    if after is not None:
        if not (begun := tx.all("SELECT recorded, case_id FROM events WHERE case_id = ? AND version = 1", after)):
            return None
        while ranks[1:] and not _newest(tx, [("case_id = ?", after), *ranks[0]], 1):
            ranks.pop(0)
        ranks[0].append(("(recorded, case_id) < (?, ?)", *begun[0]))
    found: list[str] = []
    for rank in ranks:
        found += _newest(tx, [*rank, *conditions], limit - len(found)) if len(found) < limit else []
    return found
