"""The simulation of several of a kind: batches of invoices that are read, held, approved by two and paid.

It shares the house, the bank and the faults with the simulation of chains, and has processes and promises of its own.
"""

import json
from collections import Counter
from contextlib import suppress

from support.simulation import moves
from support.simulation.processes import Design
from support.simulation.promises import Promises, require
from support.simulation.run import Simulation
from vorgang import VorgangError
from vorgang.core import engine_events

FIELDS = {"ref": "text", "number": "integer"}
PASSED_ON = {name: f"{{{{ event.{name} }}}}" for name in FIELDS}


def generate(random):
    """Returns a process in which each invoice passes some steps with `each`, in any order, and is then paid."""
    batch = {"from": "outside", "fields": {"ref": "text", "numbers": "list of integer"}}
    types = {"T0": batch, "Covered": {"from": "outside"}, "Reply": {"from": "outside", "fields": FIELDS}}
    design = Design(types | {"End": {"from": "outside", "final": True}, "Linked": {"fields": FIELDS}})

    def add(name, listens, writes, **header):
        design.types.setdefault(writes, {"fields": dict(FIELDS)})
        design.steps[name] = {"listens": listens, "writes": writes, "with": PASSED_ON} | header
        return writes

    entry = {"with": {"ref": "{{ event.ref }}", "number": "{{ entry }}"}}
    last = add("split", "T0", "Invoice", kind="rule", for_each="event.numbers", **entry)
    add("check", "Invoice", "Checked", kind="person", due="2 working days", role="clerks", overdue="leads")
    stages = {
        "read": {"kind": "agent"},
        "cover": {"kind": "rule", "joins": "Covered"},
        "own": {"kind": "rule", "joins": "Checked"},
        "wait": {"kind": "timer", "wait": "1 working day", "unless": {"Reply": "answer.number == event.number"}},
    }
    for name in random.sample(sorted(stages), random.randint(2, 4)):
        last = add(name, last, name.title(), each=True, **stages[name])
    if "read" in design.steps:
        design.types["Read"]["fields"]["note"] = "optional text"
    call = {
        "via": "bank",
        "method": "POST",
        "path": "/pay/keyed",
        "json": {"ref": "{{ event.ref }}", "stage": "{{ event.number }}"},
    }
    add("pay", last, "Paid", kind="effect", call=call, repeat="keyed")
    if random.random() < 0.7:
        design.steps["pay"]["approval"] = {"people": 2}
    design.steps["link"] = {
        "kind": "rule",
        "listens": "Paid",
        "when": "event.number % 3 == 0",
        "opens": "Linked",
        "with": PASSED_ON,
    }
    return design


async def batch(sim):
    case = "case-" + "".join(chr(97 + int(digit)) for digit in str(len(sim.amounts)))
    case = sim.random.choice([case, moves.some_case(sim) or case])
    known = sim.amounts.setdefault(case, [])
    numbers = [len(known) + number for number in range(sim.random.randint(0, 3))]
    known += numbers
    await sim.house.desk.submit("T0", {"ref": case, "numbers": numbers}, case=case)
    return f"{case} {numbers}"


async def news(sim):
    if case := moves.some_case(sim):
        [name] = sim.random.choices(["Covered", "Reply", "End"], [8, 3, 1])
        data = {"ref": case, "number": sim.random.randrange(4)} if name == "Reply" else {}
        await sim.house.desk.submit(name, data, case=case)
        return f"{case} {name}"
    return None


async def decide(sim):
    """Says nothing false about the bank, and tries the same person twice as readily as two."""
    if not (item := await moves.some_item(sim)):
        return None
    if item.kind in ("unknown", "unconfirmed"):
        word = "done" if sim.house.bank.paid[item.case, item.about[-1]["data"]["number"]] else "not-done"
    else:
        usual = next((word for word in ("approve", "retry", "write") if word in item.choices), "dismiss")
        word = usual if sim.random.random() < 0.95 else "reject" if "reject" in item.choices else "dismiss"
    with suppress(VorgangError):  # locked, decided meanwhile, or not this person's to approve
        await sim.house.desk.decide(item.id, word, by=sim.random.choice(["one", "two", "three"]))
    return f"{item.case} {item.kind} {word}"


async def rename(sim):
    steps = sim.house.design.steps
    if named := sorted(name for name, step in steps.items() if step.get("each")):
        name = sim.random.choice(named)
        steps[f"{name}x"] = steps.pop(name)
        sim.house.save(sim.house.folder)


class SeveralPromises(Promises):
    async def after_move(self):
        if self.broken:
            raise self.broken
        for (case, number), times in self._house.bank.paid.items():
            require(times <= 1, f"{case}: invoice {number} was paid {times} times.")
        counts = "(SELECT count(*) FROM work WHERE case_id = c.id), (SELECT count(*) FROM runs WHERE case_id = c.id)"
        marks = {row[0]: row[1:] for row in await self._rows(f"SELECT id, version, {counts} FROM cases AS c")}
        for case in await self._house.store.load([case for case in marks if marks[case] != self._marks.get(case)]):
            self._history(case, self._cases[case.id].events if case.id in self._cases else ())
            for event in case.events:
                design = await self._house.design_of(event.definition)
                self._is_its_own(case, event, design)
                for name, step in design.steps.items():
                    if step.get("each") and step["listens"] == event.type:
                        self._has_its_own_end(case, event, name, step)
            self._cases[case.id] = case
        self._marks = marks
        events = [event for case in self._cases.values() for event in case.events]
        links = {(e.case, e.data["case"]) for e in events if e.type == engine_events.CASE_OPENED}
        linked = {(e.notes["opened_by"]["case"], e.case) for e in events if e.type == "Linked"}
        require(links == linked, f"A link goes only one way: {links ^ linked}")

    def _has_its_own_end(self, case, trigger, name, step):
        """Every trigger of a step with `each` ends in its own event or item, or is still to have its turn."""
        own = [event for event in case.events if event.cause == trigger.id]
        written = [event for event in own if event.type == step["writes"]]
        where = f"{case.id}, {name} on version {trigger.version}"
        require(len(written) <= 1, f"{where}: it was answered twice.")
        failed = any(e.origin == "engine" and e.by.rstrip("x") == name.rstrip("x") for e in own)
        rows = [w for w in case.work if w.version == trigger.version and w.step.rstrip("x") == name.rstrip("x")]
        answered = any(e.type == "Reply" and e.data["number"] == trigger.data["number"] for e in case.events)
        called_off = step["kind"] == "timer" and (answered or any(e.type == "End" for e in case.events))
        require(written or failed or rows or called_off, f"{where}: it has no event, no item and no work.")
        if rows and all(work.is_held for work in case.work):
            there = (
                e
                for e in case.events
                if e.type == step["joins"] and e.data.get("number") in (None, trigger.data["number"])
            )
            is_withheld = any(e.type == "End" for e in case.events)  # what comes to a closed case wakes nothing
            require(not case.closed and (is_withheld or not any(there)), f"{where}: it is held for ever.")

    def _is_its_own(self, case, event, design):
        where = f"{case.id}, version {event.version}"
        require(event.data.get("reason") != "error", f"{where}: the engine has thrown: {event.data.get('detail')}")
        for joined in (e for e in case.events if e.id in event.notes.get("joined", ()) and e.type == "Checked"):
            require(
                event.data.get("number", joined.data["number"]) == joined.data["number"],
                f"{where}: it has passed on another's check.",
            )
        if event.type == "Paid":
            require(self._house.bank.paid[case.id, event.data["number"]], f"{where}: the bank has not paid.")
        if event.type == engine_events.EFFECT_STARTED and "approval" in design.steps["pay"]:
            before, number = case.events[: event.version], json.loads(event.data["request"]["body"])["stage"]
            asked = {
                e.id for e in before if any(c["request"] == event.data["request"] for c in e.data.get("calls", ()))
            }
            people = {
                (e.data["item"], e.by)
                for e in before
                if e.data.get("decision") == "approve" and e.data["item"] in asked
            }
            is_checked = any(step.get("joins") == "Checked" for step in design.steps.values())
            authors = {e.by for e in before if is_checked and e.type == "Checked" and e.data["number"] == number}
            most = max(Counter(item for item, name in people if name not in authors).values(), default=0)
            require(most >= 2, f"{where}: it was sent without two people who had not written it.")


class Several(Simulation):
    generate, promised = staticmethod(generate), SeveralPromises
    moves = {batch: (5, True), news: (7, True), decide: (40, True), rename: (1, False)} | {
        move: moves.MOVES[move] for move in (moves.work, moves.kill, moves.restart, moves.wait, moves.outage)
    }
