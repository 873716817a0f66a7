"""Renaming, inserting and removing, on every example; and what is stored under the old names. Models are scripted."""

from datetime import timedelta
from pathlib import Path

import pytest

import vorgang
from support.folders import make, outbox, types
from vorgang.editor import rename, reshaping
from vorgang.editor.draft import reverting
from vorgang.editor.edits import applied, between
from vorgang.editor.reshaping import Insertion, Outcome
from vorgang.editor.sources import Sources
from vorgang.process import checks, loading
from vorgang.process.folder import Folder

EXAMPLES = Path(vorgang.__file__).parent / "examples"
each_example = pytest.mark.parametrize("name", ["claims", "claims-five", "motor", "supervised", "tickets", "travel"])


def loaded(folder):
    return loading.load(Folder(folder).files())


def changed(process, change, *arguments):
    return loading.load(change(Sources(process.files), process, *arguments).sources.files())


def write(folder, after):
    for edit in between(Folder(folder).files(), after.files):
        (folder / edit.file).unlink() if edit.text is None else (folder / edit.file).write_text(edit.text)


@each_example
def test_everything_can_be_renamed_and_the_process_stays_sound(name):
    process, settings = loaded(EXAMPLES / name), Folder(EXAMPLES / name).settings()
    types = list(process.declared)
    for old in types[:: max(len(types) // 3, 1)]:
        process = changed(process, rename.rename_type, old, f"Neu's {old}")
    fields = [(one.name, field) for one in process.declared.values() for field in one.fields]
    for owner, field in fields[:: max(len(fields) // 4, 1)]:
        if field in process.types[owner].fields and field not in ("grund", "befunde", "reason", "detail"):
            process = changed(process, rename.rename_field, owner, field, f"{field}_neu")
    process = changed(process, rename.rename_step, next(iter(process.steps)), "Ganz anders")
    assert checks.problems(process, settings) == []


@each_example
def test_an_inserted_step_hands_on_what_the_next_ones_take_from_their_trigger(name):
    process, settings = loaded(EXAMPLES / name), Folder(EXAMPLES / name).settings()
    step = next(
        step for step in process.steps.values() if step.listens and step.kind in ("rule", "agent") and not step.joins
    )
    before = [one.name for one in process.listeners(step.listens[0])]
    outcomes = [Outcome("Gut", "on"), Outcome("Fraglich", "person")]
    wanted = Insertion(
        name="Kontrolle", kind="agent", instruction="Prüfe.", role=process.roles[0], outcomes=outcomes,
        after=step.listens[0], before=before,
    )  # fmt: skip
    after = changed(process, reshaping.insert_step, wanted, "de")
    assert [problem for problem in checks.problems(after, settings) if not problem.warning] == []
    assert "Gut" in after.steps[step.name].listens and [s.name for s in after.listeners(wanted.after)] == ["Kontrolle"]
    back = changed(after, reshaping.remove_step, "Kontrolle", "Gut")
    assert {s.name: set(s.hears) for s in back.steps.values()} == {s.name: set(s.hears) for s in process.steps.values()}
    assert back.declared.keys() == process.declared.keys()


EVENTS = """
Asked: {from: outside, fields: {number: text}}
Noted: {fields: {number: text}}
Due:
Sent:
"""
STEPS = {
    "note": "kind: rule\nlistens: Asked\nwrites: Noted\nwith: {number: '{{ event.number }}'}",
    "wait": "kind: timer\nlistens: Noted\nwait: 1 day\nwrites: Due",
    "send": """kind: effect
listens: Due
call: {to: a@example.org, subject: "{{ case['Noted'].number }}", text: t}
repeat: never
once_per: "{{ case['Noted'].number }}"
writes: Sent""",
}


async def test_a_waiting_case_finds_its_older_events_and_once_per_outlasts_every_rename_and_its_undoing(
    tmp_path, opened, clock
):
    folder = make(tmp_path / "p", EVENTS, **STEPS)

    async def run(*numbers):
        process = await opened(folder)
        cases = [(await process.submit("Asked", {"number": number})).case for number in numbers]
        await process.run(until_idle=True)
        return process, cases

    async def a_day_later():
        clock.advance(timedelta(days=1))
        process, _ = await run()
        return sorted(mail["Subject"] for mail in outbox(folder)), [item.kind for item in await process.inbox()]

    await run("A-1")
    await a_day_later()
    _, [waiting] = await run("B-2")
    before = process = loaded(folder)
    for change, *names in (
        (rename.rename_type, "Noted", "Recorded"),
        (rename.rename_field, "Recorded", "number", "reference"),
        (rename.rename_type, "Sent", "Mailed"),
        (rename.rename_step, "send", "post"),
    ):
        process = changed(process, change, *names)
    write(folder, process)
    running, _ = await run("A-1", "C-3")
    assert await a_day_later() == (["A-1", "B-2", "C-3"], ["duplicate"])
    assert await types(running, waiting) == ["Asked", "Noted", "Due", "Mailed"]

    await run("D-4")
    write(folder, loading.load(applied(process.files, reverting(before, process, process))))
    await run("C-3")
    assert await a_day_later() == (["A-1", "B-2", "C-3", "D-4"], ["duplicate"] * 2)


async def test_a_renamed_agent_keeps_its_verdicts_and_its_autonomy(tmp_path, opened):
    folder = vorgang.init(tmp_path / "p", template="supervised")
    [agent] = [step for step in loaded(folder).steps.values() if step.supervision]
    process = await opened(folder, {})
    await process.teach(agent.name, folder / "historie-erzeugt.csv", by="anna")
    [before] = (await process.report())["supervision"]
    write(folder, changed(loaded(folder), rename.rename_step, agent.name, "Anders"))
    process = await opened(folder, {})
    await process.run(until_idle=True)
    assert before["autonomous"] and (await process.report())["supervision"] == [before | {"step": "Anders"}]
