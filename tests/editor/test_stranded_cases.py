"""`check` against open cases. Each verdict is compared with what the engine then really does."""

from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

import apsw
import psycopg
import pytest

import vorgang
from support.folders import cli, make, types
from support.servers import free_port
from vorgang.editor import open_case_survey


def rule(listens, writes="Done", more=""):
    return f"kind: rule\nlistens: {listens}\nwrites: {writes}\n{more}"


def noting(template):
    return rule("Replied", more=f'with: {{note: "{{{{ {template} }}}}."}}')


def person(writes, more=""):
    return f"kind: person\nlistens: Seen\nwrites: {writes}\n{more}"


TYPES = {
    "Asked": "{from: outside, fields: {text: text}}",
    "Replied": "{from: outside}",
    "Seen": "{}",
    "Due": "{}",
    "Done": "{final: true, fields: {note: optional text}}",
}
SEES = {"sees": rule("Asked", "Seen")}
WAIT = "kind: timer\nlistens: Seen\nwait: 7 days\nwrites: Due\n"
TIMER = {"waits": WAIT, "ends": rule("Due")}
TASK = {"task": person("Due"), "ends": rule("Due")}
REPLY = {"ends": rule("Replied")}
HOLDS = {"task": person("[Due]", "takes_over: {until: Due}"), "ends": rule("Replied")}
JOIN = {"ends": rule("Replied", more="joins: [Seen]")}
PHONE = {"Asked": "{from: outside, fields: {text: text, phone: text}}"}
NEW = {"New": "{}"}

# The steps before; the types and steps that are edited (None removes); and the warning's place and words, if any.
EDITS = {
    "timer unheard": (TIMER, {}, {"ends": None}, ("events.yaml", 4, "nobody listens")),
    "timer removed with its type": (TIMER, {"Due": None}, {"ends": None, "waits": None}, None),
    "timer renamed": (TIMER, {}, {"waits": None, "later": WAIT}, None),
    "task unheard": (TASK, {}, {"ends": None}, ("events.yaml", 4, "nobody listens")),
    "task removed with its listener": (TASK, {}, {"ends": None, "task": None}, None),
    "task's type renamed": (TASK, {"Due": None, **NEW}, {"task": person("New"), "ends": rule("New")}, None),
    "task replaced": (TASK, {"Due": None, **NEW}, {"task": rule("Asked", "Seen"), "new": rule("Seen", "New"), "ends": rule("New")}, ("events.yaml", 1, "is gone")),
    "reply removed": (REPLY, {"Replied": None}, {"ends": None}, ("events.yaml", 1, "no longer arrive")),
    "reply unheard": (REPLY, {}, {"ends": None}, ("events.yaml", 2, "no longer arrive")),
    "takeover dropped": (HOLDS, NEW, {"task": person("New")}, ("task.md", 4, "holds cases")),
    "takeover renamed": (HOLDS, NEW, {"task": person("New", "takes_over: {until: New}")}, None),
    "field added": (REPLY, PHONE, {"ends": noting("case.Asked.phone")}, ("ends.md", 5, "do not have")),
    "field added with a fallback": (REPLY, PHONE, {"ends": noting("case.Asked.phone | default('-')")}, None),
    "field added but unused": (REPLY, PHONE, {}, None),
    "field retyped": (REPLY, {"Asked": "{from: outside, fields: {text: money}}"}, {"ends": noting("case.Asked.text * 2")}, ("ends.md", 5, "have string")),
    "type added": (REPLY, NEW, {"new": rule("Asked", "New"), "ends": noting("case.New | length")}, ("ends.md", 5, 'needs "New"')),
    "type added on the way": (REPLY, NEW, {"new": rule("Replied", "New"), "ends": noting("case.New | length").replace("Replied", "New")}, None),
    "join widened": (JOIN, NEW, {"new": rule("Asked", "New"), "ends": rule("Replied", more="joins: [Seen, New]")}, ("ends.md", 5, 'never get "New"')),
    "join widened by what can come": (JOIN, NEW, {"new": rule("Replied", "New"), "ends": rule("Replied", more="joins: [Seen, New]")}, None),
    "join narrowed to the past": (JOIN, {}, {"ends": rule("Seen"), "new": rule("Replied", "Due")}, ("ends.md", 3, "nothing to wake")),
    "gate behind the case": (TIMER, NEW, {"new": rule("Asked", "New"), "sees": rule("New", "Seen"), "ends": rule("Due", more="only_after: New")}, ("ends.md", 5, "stays shut")),
    "gate ahead of the case": (TIMER, NEW, {"new": rule("Due", "New"), "ends": rule("New", more="only_after: New")}, None),
}  # fmt: skip


def write(folder, kinds, steps, settings=None):
    for file in folder.glob("*.md"):
        file.unlink()
    events = "".join(f"{name}: {kind}\n" for name, kind in (TYPES | kinds).items() if kind)
    return make(folder, events, settings, **{name: step for name, step in (SEES | steps).items() if step})


async def waiting(opened, folder, steps, cases="a", settings=None):
    process = await opened(write(folder, {}, steps, settings))
    for case in cases:
        await process.submit("Asked", {"text": "x"}, case=case)
    await process.run(until_idle=True)
    return process


def about_cases(folder):
    problems = vorgang.check(folder)
    assert all(problem.warning for problem in problems), problems
    return [problem for problem in problems if "open case" in problem.message]


@pytest.mark.parametrize("name", EDITS)
async def test_check_warns_of_an_edit_exactly_if_the_case_then_cannot_end(tmp_path, opened, clock, name):
    before, kinds, steps, expected = EDITS[name]
    process = await waiting(opened, tmp_path, before)
    found = about_cases(write(tmp_path, kinds, before | steps))
    assert [(p.file, p.line, expected and expected[2] in p.message) for p in found] == (
        [(*expected[:2], True)] if expected else []
    )

    await process.run(until_idle=True)
    assert about_cases(tmp_path) == found  # the edit is in force now
    await clock.sleep(timedelta(days=8).total_seconds())
    with suppress(vorgang.VorgangError):
        for item in await process.inbox():
            await process.decide(item.id, "write", by="clerk")
    await process.run(until_idle=True)
    with suppress(vorgang.VorgangError):
        await process.submit("Replied", case="a")
    await process.run(until_idle=True)
    assert ("Done" in await types(process, "a")) == (not expected)


async def test_the_warning_counts_the_open_cases_and_names_one(tmp_path, opened, place):
    steps = {"waits": WAIT + "unless: Replied", "ends": rule("[Due, Replied]")}
    process = await waiting(opened, tmp_path, steps, "abcd", f"store: {place}")
    await process.submit("Replied", case="a")
    await process.run(until_idle=True)
    [found] = about_cases(write(tmp_path, {"Replied": None}, TIMER))
    assert str(found) == (
        'events.yaml:1  Warning: Cases wait for "Replied", and it can no longer arrive or be heard. That strands 3 open '
        'cases, such as "b". Keep the type, its "from: outside" and its listener until they have ended.'
    )
    assert str(found) in cli(tmp_path, "check").stdout


async def test_an_erased_case_is_not_stranded(tmp_path, opened):
    process = await waiting(opened, tmp_path, REPLY, "ab")
    await process.erase("a", by="clerk")
    [found] = about_cases(write(tmp_path, {}, {}))
    assert '1 open case: "b"' in found.message


async def test_check_says_when_it_has_left_rare_histories_out(tmp_path, opened, monkeypatch):
    process = await waiting(opened, tmp_path, TIMER, "ab")
    await process.submit("Replied", case="a")
    monkeypatch.setattr(open_case_survey, "MAX_SHAPES", 1)
    assert "More may be stranded" in about_cases(write(tmp_path, NEW, TIMER))[-1].message


def test_check_makes_no_store(tmp_path, place):
    assert about_cases(write(tmp_path, {}, TIMER, f"store: {place}")) == []
    assert not (tmp_path / ".vorgang").exists()
    if "://" in place:
        with psycopg.connect(place) as server:
            assert not server.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'vorgang'").fetchall()


def test_check_reads_a_store_of_format_1_and_leaves_it_as_it_is(tmp_path):
    write(tmp_path, {}, TIMER, "store: old.db")
    with closing(apsw.Connection(str(tmp_path / "old.db"))) as store:
        list(store.execute((Path(__file__).parents[1] / "stores/formats/1.sql").read_text()))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert open_case_survey.of(tmp_path / "old.db", "another", []).samples
    assert not any("cannot be read" in problem.message for problem in about_cases(tmp_path))
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "store", ["events.yaml", "postgresql://u:geheim@127.0.0.1:{}/x", "postgresql://u:geheim%zz@127.0.0.1:{}/x"]
)
def test_a_store_that_cannot_be_read_is_a_warning(tmp_path, store):
    [found] = about_cases(write(tmp_path, {}, TIMER, f"store: {store.format(free_port())}"))
    assert "were not checked" in found.message and "geheim" not in found.message
