"""The core's types as table rows, and back."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from vorgang.core import exact_json
from vorgang.core.case import OpenItem, Work
from vorgang.core.change import RunRecord
from vorgang.core.event import Event
from vorgang.core.ledger import COST_UNIT, ModelCall, Usage
from vorgang.core.outcomes import ItemKind, ModelOutcome, RunEnd
from vorgang.ports import Row, StoreError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# The first and the last midnight that every time zone can show: 0001-01-02 and 9999-12-31.
_EARLIEST, _LATEST = -719_161 * 86400 * 10**6, 2_932_896 * 86400 * 10**6

SKELETON = "case_id, version, id, type, time, recorded, author, origin, cause, correlation, definition, run"
WORK = "id, case_id, version, step, rank, lane, definition, due, token, takeovers, counts"
ITEM = "id, case_id, version, kind, step, trigger_version, role, due, reason, assigned_to"
RUN = "id, case_id, step, trigger_version, correlation, definition, started, seconds, ending, trail"
CALL = (
    "id, case_id, run, step, definition, correlation, model, repair, started, day, "
    "outcome, seconds, input_tokens, output_tokens, cached_tokens, estimated, cost, version, answered_by"
)


def micros(moment: datetime) -> int:
    """Returns a time as it is stored: in microseconds since 1970."""
    since = moment - _EPOCH
    return (since.days * 86400 + since.seconds) * 1_000_000 + since.microseconds


def moment(micros: int) -> datetime:
    """Returns a stored time. One at or beyond an end of the calendar, such as a deadline of "never", stops short."""
    if not _EARLIEST <= micros <= _LATEST:
        micros = _LATEST if micros > 0 else _EARLIEST
    return _EPOCH + micros * _MICROSECOND


def billionths(cost: Decimal | None) -> int | None:
    """Returns a cost as it is stored: in whole billionths."""
    return None if cost is None else int(cost / COST_UNIT)


def money(billionths: int) -> Decimal:
    return (billionths * COST_UNIT).normalize()


def skeleton(event: Event) -> Row:
    """Returns the columns of an event that are hashed as they are, and that outlast an erasure."""
    times = (micros(event.time), micros(event.recorded))
    source = (event.by, event.origin, event.cause, event.correlation, event.definition, event.run)
    return (event.case, event.version, event.id, event.type, *times, *source)


def to_event(row: Row) -> Event:
    if row[12] is None:  # read as empty, a start of an effect would be forgotten, and the effect sent again
        raise StoreError(f'The content of event {row[1]} in the case {row[0]} is missing. Run "vorgang audit".')
    return Event(
        case=row[0], version=row[1], id=row[2], type=row[3], time=moment(row[4]), recorded=moment(row[5]), by=row[6],
        origin=row[7], cause=row[8], correlation=row[9], definition=row[10], run=row[11], **exact_json.loads(row[12]),
    )  # fmt: skip


def of_work(work: Work, due: datetime | None = None) -> Row:
    lease = (micros(due or work.due), work.token, work.takeovers)
    counts = exact_json.dumps(work.counts) if work.counts else "{}"
    return (work.id, work.case, work.version, work.step, work.rank, work.lane, work.definition, *lease, counts)


def to_work(row: Row) -> Work:
    return Work(
        id=row[0], case=row[1], version=row[2], step=row[3], rank=row[4], lane=row[5], definition=row[6],
        due=moment(row[7]), token=row[8], takeovers=row[9], counts=exact_json.loads(row[10]),
    )  # fmt: skip


def of_item(item: OpenItem) -> Row:
    due = micros(item.due) if item.due else None
    terms = (item.role, due, item.reason, item.assigned_to)
    return (item.id, item.case, item.version, item.kind, item.step, item.trigger, *terms)


def to_item(row: Row) -> OpenItem:
    return OpenItem(
        id=row[0], case=row[1], version=row[2], kind=ItemKind(row[3]), step=row[4], trigger=row[5], role=row[6],
        due=moment(row[7]) if row[7] else None, reason=row[8], assigned_to=row[9],
    )  # fmt: skip


def of_run(run: RunRecord) -> Row:
    outcome = (run.seconds, run.end, exact_json.dumps(run.trajectory))
    return (run.id, run.case, run.step, run.trigger, run.correlation, run.definition, micros(run.started), *outcome)


def to_run(row: Row) -> RunRecord:
    return RunRecord(
        id=row[0], case=row[1], step=row[2], trigger=row[3], correlation=row[4], definition=row[5],
        started=moment(row[6]), seconds=row[7], end=RunEnd(row[8]), trajectory=exact_json.loads(row[9]),
    )  # fmt: skip


def of_call(call: ModelCall) -> Row:
    return (
        call.id, call.case, call.run, call.step, call.definition, call.correlation, call.model, call.repair,
        micros(call.started), call.day.isoformat(), call.outcome, call.seconds, call.usage.input_tokens,
        call.usage.output_tokens, call.usage.cached_tokens, int(call.estimated), billionths(call.cost), call.version,
        call.answered_by,
    )  # fmt: skip


def to_call(row: Row) -> ModelCall:
    return ModelCall(
        id=row[0], case=row[1], run=row[2], step=row[3], definition=row[4], correlation=row[5], model=row[6],
        repair=row[7], started=moment(row[8]), day=date.fromisoformat(row[9]), outcome=ModelOutcome(row[10]),
        seconds=row[11], usage=Usage(*row[12:15]), estimated=bool(row[15]),
        cost=None if row[16] is None else money(row[16]), version=row[17], answered_by=row[18],
    )  # fmt: skip
