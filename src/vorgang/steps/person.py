"""A person's step: opens a task in the inbox, and says so if its deadline passes."""

import re
from collections.abc import Iterator
from typing import Any

from vorgang.core import engine_events, gates
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import Problem
from vorgang.core.i18n import Message, worded
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind, RunEnd
from vorgang.core.periods import after
from vorgang.core.settings import Settings
from vorgang.core.steps import Person, Process, Step
from vorgang.engine.run import Ending, Run
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import header
from vorgang.steps.display import Description, Starter
from vorgang.steps.header import Types, heard, refuse_strangers, written

_TAKEOVER = {"until": Key("types", Message("No agent works on the case until"))}
KEYS = {
    "writes": header.RESULTS,
    "due": header.DUE,
    "overdue": header.OVERDUE,
    "takes_over": Key("block", Message("Takes the case over"), keys=_TAKEOVER),
}
STARTER = Starter(
    "kind: person\nwrites: {all}\ndue: 2 days", Message("This text is shown in the inbox. Say what is to be decided.")
)


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    writes = written(keys["writes"], types)
    refuse_strangers(keys.get("with"), [types[name] for name in writes])
    gives_back: tuple[str, ...] = ()
    if "takes_over" in keys:
        if not isinstance(keys["takes_over"].content, dict):
            raise keys["takes_over"].must_be(worded("{until: TYPE}, with the event that gives the case back"))
        until = keys["takes_over"].keyed(_TAKEOVER, _TAKEOVER)["until"]
        gives_back = heard(until, types)
        if not any(name in writes or types[name].outside for name in gives_back):
            raise until.error(worded('Nobody could give the case back. Add that type to "writes".'))
    header.refuse_overdue_without_due(keys)
    due = keys["due"].period() if "due" in keys else None
    overdue = keys["overdue"].name() if "overdue" in keys else None
    return Person(**shared, writes=writes, due=due, overdue=overdue, gives_back=gives_back)


def check(person: Person, process: Process, settings: Settings) -> Iterator[Problem]:
    if not person.role and (settings.roles or process.roles):
        cause = worded('This task has no "role", so every clerk of every team may decide it. Name the role.')
        yield Problem(cause, person.file, person.lines["kind"], warning=True)
    if re.search(r"\{\{.*?\}\}|\{%.*?%\}", person.body, re.S):
        message = worded(
            "A person's instruction is shown as it stands, so {{ }} is not filled in. The item shows the case's values."
        )
        text = process.files[person.file]
        line = text.count("\n", 0, text.rindex(person.body)) + person.body.partition("{")[0].count("\n") + 1
        yield Problem(message, person.file, line, warning=True)


async def run_person(run: Run, person: Person) -> None:
    def open_task(builder: ChangeBuilder) -> RunEnd:
        due = after(builder.now, person.due, run.settings) if person.due else None
        role = person.role or gates.role_in_force(person, run.process, run.newest)
        data = {
            "step": person.name,
            "reason": "task",
            "detail": person.body,
            "role": role,
            "due": due and due.isoformat(),
        }
        notes = Notes(answers=list(person.writes))
        if person.gives_back:
            notes["takeover"] = list(person.gives_back)
        event = builder.append(
            engine_events.TASK_OPENED, data, by=person.name, origin="engine", cause=run.trigger, notes=notes
        )
        builder.open(event, ItemKind.TASK, person.name, run.trigger, role=role, due=due)
        if due:
            builder.queue(person, run.trigger, due=due, counts={"deadline": 1})
        return RunEnd.GOAL_REACHED

    def overdue(builder: ChangeBuilder) -> RunEnd:
        # The item stays: work does not go away because it is late.
        if own := [i for i in builder.case.items if (i.step, i.trigger) == (person.name, run.trigger.version)]:
            if person.overdue:
                builder.pass_on(own[0], person.overdue)
            data = {"reason": "expired", "detail": "Nobody has answered in time. The task is still open."}
            builder.report(person, run.trigger, engine_events.TASK_EXPIRED, data, "expired")
        return RunEnd.GOAL_REACHED

    await run.commit(overdue if run.row.has_deadline else open_task)


def handed_over(run: Run) -> Ending | None:
    """Ends an agent's run on a case that a person holds: what it would have answered goes to that person."""
    if not (task := run.case.takeover):
        return None

    def end(builder: ChangeBuilder) -> RunEnd:
        run.note("skipped", why="a person has the case")
        is_one_of_several = run.step.each and run.trigger.id not in {e.id for e in builder.case.ancestors([task])}
        if is_one_of_several or run.trigger.correlation != task.correlation:  # or the task is about this very input
            detail = f"{run.step.name} has not answered this, because the case is with a person."
            data = {"step": task.by, "reason": "new_input", "detail": detail, "role": task.data["role"], "due": None}
            event = builder.append(
                engine_events.TASK_OPENED, data, by=run.step.name, origin="engine", cause=run.trigger
            )
            builder.follow_up(event, task)
        return RunEnd.GOAL_REACHED

    return end


def describe(person: Person) -> Description:
    remarks = [Message("Role: {}").of(person.role)] if person.role else []
    facts = {Message("Time allowed"): person.due or None, Message("If overdue, goes to"): person.overdue}
    return Description(facts=facts, remarks=remarks)
