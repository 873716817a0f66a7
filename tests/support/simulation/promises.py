"""What must hold after every move, as `docs/guarantees.md` promises it.

The checks use what the generated files demand and what the bank has counted, and none of the engine's own rules.
"""

import json
from collections import Counter

from support.simulation.processes import LARGE, stage_of
from vorgang.core import engine_events


class Broken(Exception):
    """A promise does not hold."""


def require(holds, promise):
    if not holds:
        raise Broken(promise)


def _story(case):
    return ", ".join(f"{event.type} by {event.by}" for event in case.events)


def _amount(start):
    return json.loads(start.data["request"]["body"])["amount"]


def _handed_on(events):
    return [event for event in events if event.type == engine_events.CORRECTED and event.data["again"]]


class Promises:
    def __init__(self, sim):
        self._sim, self._house = sim, sim.house
        self._marks = {}  # for each case, what tells that it has changed
        self._cases = {}  # as they were last checked
        self._in_force = None
        self._calls = Counter()  # to the model, by case
        self.broken = None  # found during a call, where the engine would take an error for the target's

    async def during_call(self, call):
        """Checks what must be true at the moment when a call leaves the engine."""
        try:
            await (self._before_model(call) if isinstance(call, str) else self._before_bank(call))
        except Broken as broken:
            self.broken = self.broken or broken

    async def _before_model(self, case_id):
        self._calls[case_id] += 1
        [(booked,)] = await self._rows("SELECT count(*) FROM calls WHERE case_id = ?", case_id)
        require(booked >= self._calls[case_id], f"{case_id}: a model was called before the call was in the ledger.")
        [case] = await self._house.store.load([case_id])
        require(not case.takeover, f"{case_id}: a model was called while a person had the case.")

    async def _before_bank(self, delivery):
        if delivery.key is None:
            return
        [case] = await self._house.store.load([json.loads(delivery.request["body"])["ref"]])
        stored = [(e.data["key"], e.data["request"]) for e in case.events if e.type == engine_events.EFFECT_STARTED]
        require((delivery.key, delivery.request) in stored, f"{case.id}: a request was sent before it was stored.")

    async def after_move(self):
        if self.broken:
            raise self.broken
        for (case, stage), times in self._house.bank.paid.items():
            require(times <= 1, f"{case}: stage {stage} was paid {times} times.")
        in_force = await self._house.store.active()
        design = await self._house.design_of(in_force)
        counts = "(SELECT count(*) FROM work WHERE case_id = c.id), (SELECT count(*) FROM runs WHERE case_id = c.id)"
        marks = {
            row[0]: (*row[1:], in_force) for row in await self._rows(f"SELECT id, version, {counts} FROM cases AS c")
        }
        require(marks.keys() == self._sim.amounts.keys(), "An acknowledged case is not in the store.")
        for case in await self._house.store.load([case for case in marks if marks[case] != self._marks.get(case)]):
            known = self._cases[case.id].events if case.id in self._cases else ()
            self._history(case, known)
            for event in case.events[len(known) :]:
                await self._event(case, event, design)
            await self._nothing_in_silence(case, design)
            self._cases[case.id] = case
        self._marks = marks

    def _history(self, case, known):
        require(case.events[: len(known)] == known, f"{case.id}: a stored event has changed or is gone.")
        require(
            [e.version for e in case.events] == list(range(1, case.version + 1)), f"{case.id}: versions have a gap."
        )

    async def _event(self, case, event, in_force):
        where = f"{case.id}, version {event.version}"
        if event.type == engine_events.EFFECT_STARTED:
            await self._gates(case, event, in_force, where)
        if event.type in (engine_events.STEP_FAILED, engine_events.AGENT_FAILED):
            require(event.data["reason"] != "error", f"{where}: the engine has thrown: {event.data['detail']}")
        if not event.type.startswith("T"):
            return
        stage = stage_of(event.type) - 1
        amounts = {self._sim.amounts[case.id], *self._sim.corrected.get(case.id, ())}
        require(event.data["amount"] in amounts, f"{where}: the amount is neither the customer's nor a correction's.")
        require("987654" not in str(event.data), f"{where}: a number that the model has invented was stored.")
        earlier = case.events[: event.version - 1]
        rounds = 0 if self._sim.pays_at(stage) else len(_handed_on(earlier))
        passed = sum(other.type == event.type for other in earlier)
        require(passed <= rounds, f"{where}: stage {stage} has been passed twice: {_story(case)}")
        if self._sim.pays_at(stage):
            require(self._house.bank.paid[case.id, stage], f"{where}: a success, and the bank has not paid.")
            sent = [_amount(e) for e in earlier if e.type == engine_events.EFFECT_STARTED and e.cause == event.cause]
            require(event.data["amount"] in sent, f"{where}: it reports another amount than was sent.")
        if f"Draft{stage}" in self._house.design.types and event.run:
            require(self._house.model.said_yes[case.id], f"{where}: a draft was released with no yes.")

    async def _gates(self, case, start, in_force, where):
        """A call has its gates: those of the files that its chain follows, and those in force when it first left."""
        before = case.events[: start.version - 1]
        earlier = [e for e in before if e.type == start.type and e.data["action"] == start.data["action"]]
        for other in earlier:
            same_key = other.data["key"] == start.data["key"]
            require(not same_key or other.data["request"] == start.data["request"], f"{where}: a repeat differs.")
        if earlier:
            return
        stage, amount = stage_of(start.by), _amount(start)
        own = await self._house.design_of(start.definition)
        for step in filter(None, (own.effect_of(stage), in_force.effect_of(stage))):
            for gate in step.get("only_after", ()):
                # The customer's own event checks nothing. Any other must have been written with this very amount.
                passed = any(e.type == gate and (gate == "T0" or e.data["amount"] == amount) for e in before)
                require(passed, f"{where}: a call went out without {gate} on its amount.")
            if "approval" in step and ("when" not in step["approval"] or amount > LARGE):
                approved = {e.data["item"] for e in before if e.data.get("decision") == "approve"}
                shown = [call["request"] for e in before if e.id in approved for call in e.data.get("calls", ())]
                require(start.data["request"] in shown, f"{where}: a call went out that nobody has approved.")

    async def _nothing_in_silence(self, case, design):
        """An open case that nothing will move is marked as stalled, unless no step wants its furthest event."""
        if case.closed or case.cancellation or case.work or case.items:
            return
        furthest = max((e for e in case.events if e.type.startswith("T")), key=lambda e: e.version)
        if (rounds := _handed_on(case.events)) and rounds[-1].version > furthest.version:
            corrected = case.at(rounds[-1].data["version"])
            is_paid = any(e.version > corrected.version and "effect" in e.notes for e in case.events)
            furthest = furthest if is_paid else corrected
        step = next((step for step in design.steps.values() if step["listens"] == furthest.type), None)
        answered = step and "unless" in step and any(e.type == "Reply" for e in case.events)
        # A person has seen it and said no, and something else has happened in the case since.
        refusals = [e for e in case.events if e.data.get("decision") in ("dismiss", "reject")]
        overtaken = refusals and any(e.type in ("Reply", "Noted") for e in case.events[refusals[-1].version :])
        if step and not answered and not overtaken:
            require(
                case.id in await self._sim.stalled(), f"{case.id}: nothing moves it, and nobody is told: {_story(case)}"
            )

    async def at_the_end(self):
        found = await self._house.desk.audit()
        require(not found["problems"], f"The audit has found: {found['findings']}")

    def reached(self):
        """Counts what the cases have been through, so that a run which tests nothing can be told from a good one."""
        return Counter(event.type for case in self._cases.values() for event in case.events)

    async def _rows(self, sql, *arguments):
        return await self._house.store.read(lambda tx: tx.all(sql, *arguments))
