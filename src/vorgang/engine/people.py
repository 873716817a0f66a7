"""Runs a person's step: opens the task, and says so if its deadline passes."""

from vorgang.core import names
from vorgang.core.drafts import Draft
from vorgang.core.steps import Person
from vorgang.engine.runs import Run


async def run_person(run: Run, person: Person) -> None:
    def open_task(draft: Draft) -> str:
        due = draft.now + person.due if person.due else None
        data = {
            "step": person.name,
            "reason": "task",
            "detail": person.body,
            "role": person.role,
            "due": due and due.isoformat(),
        }
        notes = {"takeover": list(person.gives_back)} if person.gives_back else None
        event = draft.append(names.TASK_OPENED, data, by=person.name, origin="engine", cause=run.trigger, notes=notes)
        draft.open(event, "task", person.name, run.trigger, role=person.role, due=due)
        if due:
            draft.queue(person, run.trigger, due=due, counts={"deadline": 1})
        return "goal reached"

    def overdue(draft: Draft) -> str:
        # The item stays: work does not go away because it is late.
        if any((wait.step, wait.trigger) == (person.name, run.trigger.version) for wait in draft.case.waits):
            data = {"reason": "expired", "detail": "Nobody has answered in time. The task is still open."}
            draft.report(person, run.trigger, names.TASK_EXPIRED, data, "expired")
        return "goal reached"

    await run.commit(overdue if "deadline" in run.row.counts else open_task)
