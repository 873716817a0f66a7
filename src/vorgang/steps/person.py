"""Runs a person's step: opens the task, and says so if its deadline passes."""

from vorgang.core import engine_events
from vorgang.core.change import ChangeBuilder
from vorgang.core.event import Event
from vorgang.core.steps import Person
from vorgang.engine.run import Run


async def hand_over(run: Run, task: Event) -> None:
    """An agent's turn has come on a case that a person holds. What it would have answered goes to that person."""

    def decide(builder: ChangeBuilder) -> str:
        run.note("skipped", why="a person has the case")
        if run.trigger.correlation != task.correlation:  # otherwise the task is about this very input
            detail = f"{run.step.name} has not answered this, because the case is with a person."
            data = {"step": task.by, "reason": "new_input", "detail": detail, "role": task.data["role"], "due": None}
            event = builder.append(
                engine_events.TASK_OPENED, data, by=run.step.name, origin="engine", cause=run.trigger
            )
            builder.follow_up(event, task)
        return "goal reached"

    await run.commit(decide)


async def run_person(run: Run, person: Person) -> None:
    def open_task(builder: ChangeBuilder) -> str:
        due = builder.now + person.due if person.due else None
        data = {
            "step": person.name,
            "reason": "task",
            "detail": person.body,
            "role": person.role,
            "due": due and due.isoformat(),
        }
        notes = {"takeover": list(person.gives_back)} if person.gives_back else None
        event = builder.append(
            engine_events.TASK_OPENED, data, by=person.name, origin="engine", cause=run.trigger, notes=notes
        )
        builder.open(event, "task", person.name, run.trigger, role=person.role, due=due)
        if due:
            builder.queue(person, run.trigger, due=due, counts={"deadline": 1})
        return "goal reached"

    def overdue(builder: ChangeBuilder) -> str:
        # The item stays: work does not go away because it is late.
        if any((wait.step, wait.trigger) == (person.name, run.trigger.version) for wait in builder.case.items):
            data = {"reason": "expired", "detail": "Nobody has answered in time. The task is still open."}
            builder.report(person, run.trigger, engine_events.TASK_EXPIRED, data, "expired")
        return "goal reached"

    await run.commit(overdue if "deadline" in run.row.counts else open_task)
