"""A new kind of step is one module and one row. This file is such a module."""

from dataclasses import dataclass

import pytest

from support.folders import edit, last, make
from support.pages import words
from vorgang.core.errors import Problem
from vorgang.core.i18n import Message
from vorgang.core.steps import Step
from vorgang.editor import files
from vorgang.engine.run import Runner
from vorgang.formats.keys import Key
from vorgang.process import loading
from vorgang.process.folder import Folder
from vorgang.steps import header
from vorgang.steps.display import Description, Starter
from vorgang.steps.kinds import KINDS, StepKind

EVENTS = "Asked: {from: outside, fields: {text: text}}\nEchoed: {final: true, fields: {text: text}}"


@dataclass(frozen=True, kw_only=True)
class Echo(Step):
    kind = "echo"

    times: int


def read(keys, types, shared):
    return Echo(**shared, writes=header.written(keys["writes"], types), times=keys["times"].integer(1))


def check(echo, process, settings):
    if echo.times > 3:
        yield Problem("That is too often.", echo.file, echo.lines["times"])


async def run_echo(run, echo):
    await run.commit(
        lambda builder: run.write(builder, echo.writes[0], {"text": run.trigger.data["text"] * echo.times})
    )


ROW = StepKind(
    title=Message("Parrot"),
    keys={"times": Key("count", Message("Repeats")), "writes": Key("type")},
    required=("times", "writes"),
    read=read,
    check=check,
    runner=lambda: Runner(run=run_echo),
    describe=lambda echo: Description(facts={Message("Repeats"): echo.times}, remarks=[Message("is loud")]),
    starter=Starter("kind: echo\ntimes: 2\nwrites: {first}", Message("Says it again.")),
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "echo", ROW)
    return make(tmp_path, EVENTS, again="kind: echo\nlistens: Asked\ntimes: 2\nwrites: Echoed")


def test_a_new_kind_is_loaded_and_checked(folder):
    _, process, problems = loading.inspect(Folder(folder))
    assert process.steps["again"].times == 2 and problems == []
    edit(folder / "again.md", "times: 2", "times: 4")
    assert list(map(str, loading.inspect(Folder(folder))[2])) == ["again.md:4  That is too often."]


async def test_a_worker_runs_a_new_kind(folder, opened):
    process = await opened(folder, {})
    await process.submit("Asked", {"text": "ha"})
    await process.run(until_idle=True)
    assert (await last(process, "Echoed")).data == {"text": "haha"}


def test_a_new_kind_has_a_starter_that_loads(folder):
    text, declarations = files.starter("echo", "Twice", "Asked", [], ["Asked"], "en")
    process = loading.load({"events.yaml": EVENTS + declarations, "twice.md": text})
    assert process.steps["Twice"].writes == ("Twice done",)


async def test_the_map_and_the_editor_show_a_new_kind(folder, opened, served):
    client = await (await served(await opened(folder, {}))).client("admin")
    page = words(await client.get("/map/step?name=again&lang=en"))
    assert "Parrot" in page and "Repeats" in page and "is loud" in page
    assert '<option value="echo">Parrot</option>' in (await client.get("/editor?lang=en")).text
