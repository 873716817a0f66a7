"""Nothing is half checked, and nothing doubles."""

import asyncio
import json
import logging

import pytest

from support.folders import cli, step
from vorgang.cli import intake as command
from vorgang.intake import table_dedupe, table_import


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(table_dedupe, "BATCH", 2)
    monkeypatch.setattr(table_import, "BATCH", 2)
    monkeypatch.setattr(logging.getLogger("vorgang"), "propagate", True)


def table(*counts):
    return "name;count\n" + "".join(f"a;{count}\n" for count in counts)


def lines(*counts):
    return "".join(json.dumps({"name": "a", "count": count}) + "\n" for count in counts)


@pytest.mark.parametrize("form", [table, lines])
async def test_the_corrected_file_adds_only_what_was_skipped(desk, form, caplog):
    done = await desk.take(form(1, "x", 1, 2, "y", 3), skip_bad=True)
    assert done == {"stored": 4, "cases": 4, "known": 0, "skipped": 2} and len(caplog.messages) == 2
    assert (await desk.take(form(1, "x", 1, 2, 5, 3), skip_bad=True))["stored"] == 1
    assert [(await desk.take(form(1, 2, 1, 2, 5, 3)))["stored"] for _ in range(2)] == [1, 0]
    assert sorted(data["count"] for data in await desk.data()) == [1, 1, 2, 2, 3, 5]


async def test_a_sorted_table_doubles_nothing(desk):
    await desk.take(table(3, 1, 1))
    assert await desk.take(table(0, 1, 1, 1, 3)) == {"stored": 2, "cases": 2, "known": 3}


async def test_skipping_never_settles_an_ambiguous_column(desk):
    assert "--decimal" in await desk.refusal(table(1, 2, 3, "1.250"), skip_bad=True)


@pytest.mark.parametrize("form", [table, lines])
async def test_an_interrupted_import_says_how_far_it_got_and_goes_on(desk_for, place, form, caplog):
    def interrupt(stage, done, total):
        if stage == "Storing":
            task.cancel()

    desk = await desk_for(store=place)
    task = asyncio.create_task(desk.take(form(*[1] * 7), on_progress=interrupt))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert "at least 2 of 7 rows" in caplog.text
    assert (await desk.take(form(*[1] * 7)))["known"] in (2, 4) and len(await desk.data()) == 7


async def test_a_clash_in_the_last_row_keeps_the_first_out(desk_for, place):
    desk, options = await desk_for(store=place), {"id_column": "id", "case_column": "case"}
    await desk.take("id;case;name\n1;old;a\n2;gone;a", **options)
    await desk.process.erase("gone", by="clerk", rewrite=False)
    start = "id;case;name\n3;c;a\n4;c;a\n5;c;a\n"
    for last, cause in {"1;old;b": "in the case old", "3;c;b": "in row 2", "6;gone;a": "has been erased"}.items():
        refusal = await desk.refusal(start + last, **options)
        assert refusal.startswith("in.csv:5  ") and cause in refusal
    assert await desk.take(start + "1;old;a\n2;gone;a\n3;c;a", **options) == {"stored": 3, "cases": 1, "known": 3}


async def test_a_pipe_may_bring_a_workbook(desk):
    piped = desk.book(["Kunde"], ["a"]).read_bytes().decode("latin-1")
    done = cli(desk.folder, "import", "/dev/stdin", "--rename", "Kunde=name", "--json", input=piped, encoding="latin-1")
    assert json.loads(done.stdout) == {"stored": 1, "cases": 1, "known": 0}


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_long_import_shows_progress_and_only_on_stderr(monkeypatch, capsys, terminal):
    now = [0]
    monkeypatch.setattr(command.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(command.sys.stderr, "isatty", lambda: terminal)
    meter = command.Meter()
    for now[0], done in ((0, 500), (9, 1000), (9, 1500)):
        meter("Storing", done, 2000)
    text = "Storing: 1,000 of 2,000 rows"
    assert capsys.readouterr() == ("", f"\r{text} [{'#' * 15:<30}]" if terminal else f"{text}\n")


async def test_mails_go_to_the_intake_step_unless_a_row_is_bad(desk_for):
    desk = await desk_for("New: {from: outside, fields: {name: text}}")
    settings = desk.folder / "vorgang.yaml"
    settings.write_text(settings.read_text() + "connections: {box: {type: folder, path: box}}\n")
    desk.file(step('kind: intake\nvia: box\nnew: New\nreply: New\nwith: {name: "{{ mail.sender }}"}'), "intake.md")
    mail = desk.file("From: a@example.org\nSubject: Hallo\nMessage-ID: <1@example.org>\n\nGuten Tag", "a.eml")
    cli(desk.folder, "import", mail, desk.file("name\n#NV"), status=1)
    assert await desk.data() == []
    assert cli(desk.folder, "import", mail, desk.file("name\nb")).stdout == "Stored 2 events in 2 cases.\n"
    assert cli(desk.folder, "import", mail).stdout == "Stored 0 events in 0 cases. Imported before: 1.\n"
