"""Decides what comes next for one call: send, read back, pause or stop. It is pure, and sees no templates."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from vorgang.core.action_history import Leg
from vorgang.core.jitter import spread
from vorgang.core.outcomes import CallOutcome, ItemKind
from vorgang.core.quantities import spell_duration
from vorgang.core.settings import Connection
from vorgang.core.steps import Operation

# From recording the start to sending. Too short, and a busy worker gives attempts up unsent;
# too long, and a person waits before they may say "not done".
SEND_WINDOW = timedelta(seconds=5)
MAX_PAUSE = timedelta(hours=1)
MAX_RETRY_AFTER = timedelta(hours=24)


@dataclass(frozen=True)
class Send:
    """Make an attempt now."""


@dataclass(frozen=True)
class Read:
    """Read the target back, again and again within this window."""

    since: datetime
    until: datetime


@dataclass(frozen=True)
class Pause:
    until: datetime


@dataclass(frozen=True)
class Stop:
    """Hand the action to a person, as an item of this kind."""

    kind: ItemKind  # FAILED, UNKNOWN or UNCONFIRMED
    reason: str
    detail: str
    limit: str | None = None  # the bound that ended the attempts


NextMove = Send | Read | Pause | Stop


def done(leg: Leg, operation: Operation) -> bool:
    """Returns whether the call counts as made: by a person's word, a read-back, or a success that needs none."""
    return leg.declared or leg.confirmed or (leg.success is not None and operation.verify is None)


def why_not_again(leg: Leg, operation: Operation, connection: Connection, at: datetime) -> str | None:
    """Returns why an attempt in doubt may not be repeated at that time, or None if it may.

    Both the `repeat` under which it was sent and today's must allow it.
    """
    first = leg.doubts[0]
    if any(attempt.unreadable for attempt in leg.doubts):
        return "A reply that cannot be read is no reason to send it again."
    classes = {operation.repeat, first.start.data["repeat"]}
    if "never" in classes or len(classes) > 1:
        return "This call must not be repeated on a guess."
    if "keyed" in classes:
        until, lifetime = first.time("key_until"), connection.key_valid_for
        over = at + SEND_WINDOW + connection.timeout
        # A short lifetime cannot cover a whole time-out. Half of it is then kept as the margin.
        over = min(over, at + lifetime / 2) if lifetime else over
        if not until or not lifetime or over >= min(until, first.start.recorded + lifetime):
            return "The target may have forgotten the key by now, so a repeat could act twice."
    return None


def next_move(leg: Leg, operation: Operation, connection: Connection, now: datetime, spared: int = 0) -> NextMove:
    """Returns the next move for a leg that is not done. Attempts up to the version `spared` do not count as tries."""
    if leg.success:
        return _read(leg, operation, now) or _unconfirmed(leg)
    if leg.partly:
        return Stop(ItemKind.FAILED, "partly", leg.partly.last.data["detail"])
    counted_from = max(spared, leg.resumed.version if leg.resumed else 0)
    tries = [attempt for attempt in leg.standing if attempt.start.version > counted_from]
    due = now
    obstacle = None  # why there is no further attempt; "" if the answer says it all
    said = "The worker stopped before it had recorded an answer."
    if leg.standing and (answer := leg.standing[-1].answer):
        said = _sentence(answer.data["detail"])
    if tries:
        last = tries[-1]
        doubled = min(2 ** min(len(tries) - 1, 20), MAX_PAUSE.total_seconds())
        backoff = timedelta(seconds=spread(doubled, last.start.case, last.start.by, len(tries)))
        due = max(now, last.last.recorded + backoff, last.time("retry_at") or now)
        if last.outcome == CallOutcome.REJECTED:
            obstacle = ""
        elif len(tries) >= connection.attempts:
            obstacle = f"That was attempt {len(tries)} of {connection.attempts}."
        elif due - now > MAX_RETRY_AFTER:
            obstacle = f"The target asks for a pause of {spell_duration(due - now)}."
    if leg.doubts and obstacle is None:
        obstacle = why_not_again(leg, operation, connection, due)
    if obstacle is None:
        return Pause(due) if due > now else Send()
    limit = "attempts" if len(tries) >= connection.attempts else None
    if not leg.doubts:
        return Stop(ItemKind.FAILED, tries[-1].outcome, f"{said} {obstacle}".strip(), limit)
    if leg.standing[-1].outcome != CallOutcome.AMBIGUOUS:
        said += " An earlier attempt may have arrived."
    # "Not found" licenses nothing: the first request may still be on its way.
    looked = f" {leg.check.data['detail']}" if leg.check else ""
    return _read(leg, operation, now) or Stop(
        ItemKind.UNKNOWN, "ambiguous", f"{said} {obstacle}".strip() + looked, limit
    )


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _read(leg: Leg, operation: Operation, now: datetime) -> Read | Pause | None:
    if operation.verify is None or leg.check:
        return None
    since = max(attempt.last.recorded for attempt in leg.standing) + operation.verify.after
    since = max(since, leg.resumed.recorded) if leg.resumed else since
    return Pause(since) if now < since else Read(since, since + operation.verify.within)


def _unconfirmed(leg: Leg) -> Stop:
    assert leg.check and leg.success
    detail = (
        f"The target said that it was done ({leg.success.last.data['detail'].rstrip('.')}). {leg.check.data['detail']}"
    )
    return Stop(ItemKind.UNCONFIRMED, leg.check.data["verdict"], detail)


def next_look(read: Read, now: datetime) -> datetime | None:
    """Returns when to read again: often at first, then rarely, and once more at the very end. None after that."""
    if now >= read.until:
        return None
    pause = min(max((now - read.since) / 2, timedelta(seconds=0.25)), timedelta(minutes=5))
    return min(now + pause, read.until)


def locked_until(leg: Leg) -> datetime | None:
    """Returns until when a request in doubt may still be under way. Before that, nobody may call it not done."""
    return max((over for attempt in leg.doubts if (over := attempt.time("over_by"))), default=None)
