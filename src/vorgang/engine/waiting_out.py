"""How a run waits out an outage: it reports each call, and asks before and after one whether it is to be held."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

from vorgang.core import engine_events, lanes
from vorgang.core.case import Counts, outage_mark
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.outcomes import ItemKind, RunEnd
from vorgang.engine.run import Ending, Run

_OUTCOMES = {
    engine_events.EFFECT_UNKNOWN: ItemKind.UNKNOWN,
    engine_events.EFFECT_UNCONFIRMED: ItemKind.UNCONFIRMED,
}


def is_patient(run: Run, failure: str, lane: str) -> bool:
    """Whether the run may wait for this lane. It may not if the files say what is to follow the event `failure`."""
    handled = _OUTCOMES.get(failure, ItemKind.FAILED) in run.step.outcomes or run.process.listeners(failure)
    connection = None if lanes.model_of(lane) else run.settings.connections.get(lanes.name_of(lane))
    return run.context.outages.patient and not handled and not (connection and connection.attempts_given)


def answered(run: Run, lane: str) -> None:
    """Notes that a call has got through."""
    run.context.outages.answered(lane)
    if (mark := outage_mark(lane)) in run.row.counts:
        _remember(run, {key: count for key, count in run.row.counts.items() if key != mark})


def unanswered(run: Run, lane: str, wait: float | None = None) -> None:
    """Notes that a call has not."""
    run.context.outages.failed(lane, run.id, wait)
    _since(run, lane)


def _remember(run: Run, counts: dict[str, object]) -> None:
    run.row = replace(run.row, counts=cast(Counts, counts))  # stored when the run is next put back


def _since(run: Run, lane: str) -> int:
    """Returns since when the run has had no answer from there, which is now if it has not been noted before."""
    counts, mark = dict(run.row.counts), outage_mark(lane)
    if mark not in counts:
        _remember(run, counts | {mark: int(run.context.clock.now().timestamp())})
    return cast(int, dict(run.row.counts)[mark])


def before_call(run: Run, lane: str, counts: Counts | None = None) -> Ending | None:
    """Returns an ending that holds a patient run, or None if it may make its call."""
    return None if run.context.outages.may_call(lane, run.id) else _held(run, lane, counts)


def after_failure(run: Run, lane: str, *, last_try: bool, counts: Counts | None = None) -> Ending | None:
    """Returns an ending that holds a patient run, or None if the fault is this call's own, or patience has run out."""
    outages = run.context.outages
    # Several workers can share a run's tries, so that none of them has seen enough failures in a row.
    if last_try and not outages.is_down(lane) and not outages.has_answered(lane, _since(run, lane)):
        outages.begin(lane)
    return _held(run, lane, counts) if outages.is_down(lane) else None


def _held(run: Run, lane: str, counts: Counts | None) -> Ending | None:
    until = datetime.fromtimestamp(_since(run, lane), UTC) + run.limits.patience
    if until <= run.context.clock.now():
        run.note("limit", limit="patience")
        return None

    def end(builder: ChangeBuilder) -> RunEnd:
        run.note("outage", of=lanes.name_of(lane))
        return run.wait(builder, until, counts, lane=lanes.holding(lane))

    return end
