"""The ledger's rows: reserved before a model call, and corrected after it."""

from collections import Counter
from collections.abc import Sequence

from vorgang.core.ledger import Cap, ModelCall, Reservation, Spent, cap_in_the_way, was_refused
from vorgang.ports import LeaseLost, Row, Transaction
from vorgang.stores import queue, rows

_CORRECTED = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}"
    for column in (
        *("outcome", "seconds", "input_tokens", "output_tokens", "cached_tokens"),
        *("estimated", "cost", "answered_by"),
    )
)


def _lock_days(tx: Transaction, calls: Sequence[ModelCall]) -> dict[str, list[int]]:
    """Locks the calls' days and returns their totals. Unlocked, two workers could each spend what is left."""
    touched = (
        "INSERT INTO days VALUES (?, 0, 0) ON CONFLICT (day) DO UPDATE SET calls = days.calls RETURNING calls, cost"
    )
    return {day: list(tx.all(touched, day)[0]) for day in sorted({call.day.isoformat() for call in calls})}


def reserve(tx: Transaction, wanted: Sequence[Reservation]) -> list[Cap | LeaseLost | None]:
    days = _lock_days(tx, [one.call for one in wanted])
    tokens = queue.tokens(tx, [one.fence for one in wanted])
    made: dict[str, list[Row]] = {one.call.case: [] for one in wanted}
    columns = "case_id, id, correlation, version, coalesce(cost, 0), outcome, estimated, input_tokens"
    for row in tx.all(f"SELECT {columns} FROM calls WHERE case_id = ANY(?)", list(made)):
        made[row[0]].append(row)
    booked = []

    def judge(one: Reservation) -> Cap | LeaseLost | None:
        call = one.call
        earlier = made[call.case]
        day = days[call.day.isoformat()]  # its calls and its cost
        if tokens.get(one.fence.id, "") != one.fence.token:
            return LeaseLost()
        if tx.repeated and any(row[1] == call.id for row in earlier):
            return None
        on_input = sum(r[2] == call.correlation and r[3] >= one.since and not was_refused(*r[5:]) for r in earlier)
        spent = Spent(on_input, day[0], rows.money(sum(row[4] for row in earlier)), rows.money(day[1]))
        if cap := cap_in_the_way(call, spent, one.limits):
            return cap
        cost = rows.billionths(call.cost) or 0
        day[:] = day[0] + 1, day[1] + cost
        earlier.append((call.case, call.id, call.correlation, call.version, cost, call.outcome, True, 0))
        booked.append(rows.of_call(call))
        return None

    answers = [judge(one) for one in wanted]
    tx.insert("calls", rows.CALL, booked)
    tx.many("UPDATE days SET calls = ?, cost = ? WHERE day = ?", [(*sums, day) for day, sums in days.items()])
    return answers


def book(tx: Transaction, calls: Sequence[ModelCall]) -> None:
    _lock_days(tx, calls)
    latest = {call.id: call for call in calls}
    stored = "SELECT id, coalesce(cost, 0), outcome, estimated, input_tokens FROM calls WHERE id = ANY(?)"
    costs, refusals = Counter[str](), Counter[str]()  # corrections, by day
    for id, reserved, *before in tx.all(stored, list(latest)):
        call = latest[id]
        day = call.day.isoformat()
        costs[day] += (rows.billionths(call.cost) or 0) - reserved
        refusals[day] += was_refused(call.outcome, call.estimated, call.usage.input_tokens) - was_refused(*before)
    corrections = [(costs[day], refusals[day], day) for day in costs if costs[day] or refusals[day]]
    tx.many("UPDATE days SET cost = cost + ?, calls = calls - ? WHERE day = ?", corrections)
    tx.insert("calls", rows.CALL, [rows.of_call(call) for call in latest.values()], _CORRECTED)
