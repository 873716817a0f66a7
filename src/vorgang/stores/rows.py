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

SKELETON = "case_id, version, id, type, time, recorded, author, origin, cause, correlation, definition, run"
WORK = "id, case_id, version, step, rank, lane, definition, due, token, takeovers, counts"
ITEM = "id, case_id, version, kind, step, trigger_version, role, due, reason"
RUN = "id, case_id, step, trigger_version, correlation, definition, started, seconds, ending, trail"
CALL = (
    "id, case_id, run, step, definition, correlation, model, repair, started, day, "
    "outcome, seconds, input_tokens, output_tokens, cached_tokens, estimated, cost, version"
)


def micros(moment: datetime) -> int:
    since = moment - _EPOCH
    return (since.days * 86400 + since.seconds) * 1_000_000 + since.microseconds


def moment(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def billionths(cost: Decimal | None) -> int | None:
    return None if cost is None else int(cost / COST_UNIT)


def money(billionths: int) -> Decimal:
    return (billionths * COST_UNIT).normalize()


def skeleton(e: Event) -> Row:
    times = (micros(e.time), micros(e.recorded))
    return (e.case, e.version, e.id, e.type, *times, e.by, e.origin, e.cause, e.correlation, e.definition, e.run)


def to_event(r: Row) -> Event:
    if r[12] is None:  # read as empty, a start of an effect would be forgotten, and the effect sent again
        raise StoreError(f'The content of event {r[1]} in the case {r[0]} is missing. Run "vorgang audit".')
    return Event(
        case=r[0], version=r[1], id=r[2], type=r[3], time=moment(r[4]), recorded=moment(r[5]), by=r[6], origin=r[7],
        cause=r[8], correlation=r[9], definition=r[10], run=r[11], **exact_json.loads(r[12]),
    )  # fmt: skip


def of_work(w: Work, due: datetime | None = None) -> Row:
    lease = (micros(due or w.due), w.token, w.takeovers)
    return (
        w.id,
        w.case,
        w.version,
        w.step,
        w.rank,
        w.lane,
        w.definition,
        *lease,
        exact_json.dumps(w.counts) if w.counts else "{}",
    )


def to_work(r: Row) -> Work:
    return Work(
        id=r[0], case=r[1], version=r[2], step=r[3], rank=r[4], lane=r[5], definition=r[6], due=moment(r[7]),
        token=r[8], takeovers=r[9], counts=exact_json.loads(r[10]),
    )  # fmt: skip


def of_item(w: OpenItem) -> Row:
    return (w.id, w.case, w.version, w.kind, w.step, w.trigger, w.role, micros(w.due) if w.due else None, w.reason)


def to_item(r: Row) -> OpenItem:
    due = moment(r[7]) if r[7] else None
    return OpenItem(
        id=r[0], case=r[1], version=r[2], kind=ItemKind(r[3]), step=r[4], trigger=r[5], role=r[6], due=due, reason=r[8]
    )


def of_run(r: RunRecord) -> Row:
    outcome = (r.seconds, r.end, exact_json.dumps(r.trajectory))
    return (r.id, r.case, r.step, r.trigger, r.correlation, r.definition, micros(r.started), *outcome)


def to_run(r: Row) -> RunRecord:
    return RunRecord(
        id=r[0], case=r[1], step=r[2], trigger=r[3], correlation=r[4], definition=r[5], started=moment(r[6]),
        seconds=r[7], end=RunEnd(r[8]), trajectory=exact_json.loads(r[9]),
    )  # fmt: skip


def of_call(c: ModelCall) -> Row:
    return (
        c.id, c.case, c.run, c.step, c.definition, c.correlation, c.model, c.repair, micros(c.started),
        c.day.isoformat(), c.outcome, c.seconds, c.usage.input_tokens, c.usage.output_tokens, c.usage.cached_tokens,
        int(c.estimated), billionths(c.cost), c.version,
    )  # fmt: skip


def to_call(r: Row) -> ModelCall:
    return ModelCall(
        id=r[0], case=r[1], run=r[2], step=r[3], definition=r[4], correlation=r[5], model=r[6], repair=r[7],
        started=moment(r[8]), day=date.fromisoformat(r[9]), outcome=ModelOutcome(r[10]), seconds=r[11],
        usage=Usage(*r[12:15]), estimated=bool(r[15]), cost=None if r[16] is None else money(r[16]),
        version=r[17],
    )  # fmt: skip
