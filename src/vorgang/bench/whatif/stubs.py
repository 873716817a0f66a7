"""What stands in for the connections. It holds no way to send a write, and says whatever it assumes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime

from vorgang.bench.whatif.likeness import KEY, call_of, rekeyed
from vorgang.bench.whatif.outcomes import Outcome
from vorgang.bench.whatif.stored_case import Record
from vorgang.connections import calls
from vorgang.connections.results import result_of
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome, ReadBack
from vorgang.core.redaction import MARK
from vorgang.core.settings import Connection
from vorgang.core.steps import Agent, Effect, Lookup, Operation
from vorgang.core.templates import Scope, Template
from vorgang.engine.run import Run
from vorgang.ports import Delivery, Receipt, Target

_NO_RECORD = "whatif has no record of this call."


class _Trusting(Template):
    """A read-back's condition that also holds for an assumed answer, which could show nothing."""

    def holds(self, scope: Scope) -> bool:
        return bool(scope["result"].get("assumed")) or super().holds(scope)


def trusting(effect: Effect) -> Effect:
    """Returns the effect with read-backs that accept an assumed answer."""

    def loosened(operation: Operation) -> Operation:
        if not (verify := operation.verify):
            return operation
        expect = _Trusting(**{field.name: getattr(verify.expect, field.name) for field in fields(Template)})
        return replace(operation, verify=replace(verify, expect=expect))

    parts = (replace(part, do=loosened(part.do), undo=part.undo and loosened(part.undo)) for part in effect.parts)
    return replace(effect, parts=tuple(parts))


@dataclass(frozen=True)
class _Read:
    call: Data
    time: datetime
    receipt: Receipt


def _leg(event: Event) -> tuple[str, str, bool]:
    return event.data["step"], event.data["part"], event.data["undo"]


def _reads(record: Record, outcomes: list[Outcome]) -> Iterator[_Read]:
    for event in record.of_type(engine_events.TOOL_READ):
        found = event.data["result"]
        result = {"status": 200, "json": found, "text": exact_json.dumps(found)}
        receipt = (
            Receipt(CallOutcome.ACCEPTED, "", result) if event.data["ok"] else Receipt(CallOutcome.REJECTED, found)
        )
        yield _Read(call_of(event.data["via"], event.notes["request"]), event.recorded, receipt)
    for outcome in (outcome for outcome in outcomes if isinstance(outcome.question.step, Lookup)):
        for entry in record.trajectory(outcome.event.run, "read")[-1:]:
            if entry.get("expired"):
                continue
            text, status = entry["result"] if entry["bytes"] else "", entry["status"]
            # A shortened or redacted copy would pass for the target's answer.
            if outcome.question.call and len(text.encode()) == entry["bytes"] and MARK not in text:
                receipt = Receipt(entry["outcome"], entry["result"], result_of(status, text) if status else None)
                yield _Read(outcome.question.call, outcome.event.recorded, receipt)


class World:
    """Answers a replay's calls as the stored case's were answered. Where there is no record, it notes an assumption."""

    run: Run  # the one under way: a case has one at a time

    def __init__(self, record: Record, outcomes: list[Outcome], real: Callable[[str, Connection], Target]) -> None:
        self._record, self._real = record, real
        self._reads = list(_reads(record, outcomes))
        self._keys: dict[str, str] = {}  # an action's stored key, to its key in this replay
        self._assumed_writes: dict[tuple[str, str, bool], Data] = {}
        self.assumed: list[tuple[str, Data, str]] = []  # step, request, and what was taken for its answer

    def target(self, via: str, connection: Connection) -> Target:
        return _Target(self, via, connection)

    async def answer(self, via: str, connection: Connection, delivery: Delivery) -> Receipt:
        if delivery.key is not None:
            return self._write(via, delivery)
        if delivery.verifies:
            return self._read_back(via, delivery.request)
        call, now = call_of(via, delivery.request), self.run.context.clock.now()
        if stored := [read for read in self._reads if read.call == call]:
            return min(stored, key=lambda read: abs(read.time - now)).receipt
        listing = delivery.request == {"tool": None}
        if connection.bench_reads:
            if not listing:
                self.assume(delivery.request, "It was read from the system as it is today.")
            return await self._real(via, connection).send(delivery)
        if listing:
            return self._tools(via)
        self.assume(delivery.request, f'"{via}" was taken to be down. With bench_reads it would be read.')
        return Receipt(CallOutcome.NOT_SENT if isinstance(self.run.step, Agent) else CallOutcome.REJECTED, _NO_RECORD)

    def assume(self, request: Data, what: str) -> None:
        self.assumed.append((self.run.step.name, request, what))

    def _latest_start(self) -> Event:
        starts = (event for event in reversed(self.run.case.events) if event.type == engine_events.EFFECT_STARTED)
        return next(start for start in starts if start.cause == self.run.trigger.id and start.by == self.run.step.name)

    def _next_stored(self, name: str, via: str, request: Data, done: int) -> Event | None:
        """Returns the stored event about this very request whose turn it is, if one is left."""

        def about(event: Event) -> bool:
            data = event.data
            return event.type == name and call_of(data.get("via", via), data["request"] or {}) == call_of(via, request)

        stored = list(filter(about, self._record.case.events))
        turn = sum(map(about, self.run.case.events)) - done
        return stored[turn] if turn < len(stored) else None

    def _write(self, via: str, delivery: Delivery) -> Receipt:
        request = delivery.request
        leg = _leg(self._latest_start())
        answers = list(self._record.of_type(engine_events.EFFECT_ANSWERED))
        self._assumed_writes.pop(leg, None)
        if start := self._next_stored(engine_events.EFFECT_STARTED, via, request, done=1):
            old, new = (KEY.findall(exact_json.dumps(one)) for one in (start.data["request"], request))
            self._keys |= {start.data["key"]: str(delivery.key), **dict(zip(old, new, strict=False))}
            attempt = ("action", "part", "undo", "attempt")
            for answer in (answer for answer in answers if all(answer.data[key] == start.data[key] for key in attempt)):
                data = rekeyed(answer.data, self._keys)
                wait = data["retry_at"] and (datetime.fromisoformat(data["retry_at"]) - answer.recorded).total_seconds()
                return Receipt(data["outcome"], data["detail"], data["result"], wait)
            return Receipt(CallOutcome.AMBIGUOUS, "The worker stopped before it had recorded an answer.")
        similar = [
            one.data["result"] for one in answers if _leg(one) == leg and one.data["outcome"] == CallOutcome.ACCEPTED
        ]
        if calls.form_of(request) == "mail":
            result, how = result_of(200, exact_json.dumps({"message_id": request["message_id"]})), ""
        elif similar:
            result, how = similar[-1], ", with the answer that the step's stored call got"
        else:
            result, how = result_of(200, "{}"), ", with an empty answer. A step that needs a value from it fails here"
        self.assume(request, f"It was taken to succeed{how}.")
        self._assumed_writes[leg] = result or {}
        return Receipt(CallOutcome.ACCEPTED, "Assumed.", result)

    def _read_back(self, via: str, request: Data) -> Receipt:
        leg = _leg(self._latest_start())
        check = self._next_stored(engine_events.EFFECT_CHECKED, via, request, done=0)
        if check and leg not in self._assumed_writes:
            if not (seen := rekeyed(check.data["verified"], self._keys)):
                return Receipt(CallOutcome.NOT_SENT, check.data["detail"])
            return Receipt(
                CallOutcome.ACCEPTED if 200 <= seen["status"] < 300 else CallOutcome.REJECTED, seen["text"], seen
            )
        checks = self._record.of_type(engine_events.EFFECT_CHECKED)
        similar = [
            one.data["verified"] for one in checks if _leg(one) == leg and one.data["verdict"] == ReadBack.CONFIRMED
        ]
        result = similar[-1] if similar else self._assumed_writes.get(leg) or result_of(200, "{}")
        self.assume(request, "The read-back was taken to confirm the effect.")
        return Receipt(CallOutcome.ACCEPTED, "Assumed.", {**result, "assumed": True})

    def _tools(self, via: str) -> Receipt:
        """Lists a server's tools. Its own list is not stored, so names and arguments come from the stored calls."""
        assert isinstance(self.run.step, Agent)
        listed = {}
        for tool in (tool for tool in self.run.step.tools if tool.via == via):
            calls = [read.call for read in self._reads if (read.call["via"], read.call.get("tool")) == (via, tool.name)]
            arguments = [*tool.pin, *(name for call in calls for name in call.get("arguments", {}))]
            schema = {"type": "object", "properties": {name: {} for name in arguments}}
            listed[tool.name] = {"description": "", "schema": schema}
        self.assume({}, f'The tools of "{via}" were offered with no description, and with the arguments on record.')
        return Receipt(CallOutcome.ACCEPTED, "Assumed.", {"status": 200, "json": listed, "text": ", ".join(listed)})


def spelled(request: Data, what: str) -> str:
    return f"No record of {calls.summary(request)}. {what}" if request else what


@dataclass(frozen=True)
class _Target:
    world: World
    via: str
    connection: Connection

    async def send(self, delivery: Delivery) -> Receipt:
        return await self.world.answer(self.via, self.connection, delivery)

    async def close(self) -> None:
        pass
