"""Events stay readable when their types are edited. The model is a scripted one."""

import pytest

from support.folders import edit, last, make, types
from vorgang.cli import inbox, reports
from vorgang.cli.timeline import Storyteller
from vorgang.core.settings import Settings

OTHERS = "More: {from: outside}\nNoted: {fields: {note: optional text}}\nRead: {fields: {amount: optional money}}\n"
FIELDS = "text: text, sum: money, tags: list of text, scan: file, at: {fields: {town: text}}"
EDITS = {
    "field added": ("Asked", FIELDS + ", phone: text"),
    "field removed": ("Asked", "tags: list of text"),
    "field renamed": ("Asked", FIELDS.replace("text: text", "body: text").replace("scan", "picture")),
    "all are files": ("Asked", "text: file, sum: file, tags: list of file, scan: list of file, at: {type: file, sensitive: true}"),
    "all are formats": ("Asked", "text: email, sum: date, tags: iban, scan: datetime, at: date"),
    "all are nested": ("Asked", "text: {fields: {a: text}}, sum: list of money, tags: file, scan: text, at: list of file"),
    "type renamed": ("Enquired", FIELDS),
    "type removed": (None, ""),
}  # fmt: skip


@pytest.mark.parametrize("change", EDITS)
async def test_an_old_event_is_shown_prompted_and_counted_as_it_was_written(tmp_path, opened, capsys, change):
    make(
        tmp_path,
        f"Asked: {{from: outside, fields: {{{FIELDS}}}}}\n{OTHERS}",
        "models: {default: {provider: openai, base_url: 'http://127.0.0.1:9', model: scripted, images: true}}",
        task="kind: person\nlistens: Asked\nwrites: Noted",
        reader="listens: More\nwrites: Read",
        counts="kind: rule\nlistens: More\nwrites: Noted\nwith: {note: '{{ files() | length }} files'}",
    )
    (tmp_path / "scan.txt").write_text("x" * 777)
    process = await opened(tmp_path, {"reader": [{"amount": 777}, {"amount": 1200}]})
    data = {"text": "It costs 1200 EUR.", "sum": 5, "tags": ["a"], "scan": tmp_path / "scan.txt", "at": {"town": "Ulm"}}
    asked = await process.submit("Asked", data, case="c")
    await process.run(until_idle=True)

    name, fields = EDITS[change]
    (tmp_path / "events.yaml").write_text(OTHERS + (f"{name}: {{from: outside, fields: {{{fields}}}}}" if name else ""))
    edit(tmp_path / "task.md", "Asked", name) if name else (tmp_path / "task.md").unlink()
    await process.submit("More", case="c")
    await process.run(until_idle=True)

    assert (await types(process))[2:] == ["More", "Noted", "Read"]
    read = await last(process, "Read")
    assert (read.data, read.notes["repairs"]) == ({"amount": 1200}, 1)  # a file's size is no evidence
    assert "It costs 1200 EUR." in process.model.requests[0].messages[-1]["content"]
    [item] = await process.inbox()
    assert item.about == [{"type": "Asked", "data": asked.data}] and (await process.log("c"))[0] == asked
    Storyteller(Settings()).tell(asked)
    inbox.show_items([item], Settings().timezone)
    reports.show_runs(await process.trace("c"), Settings().timezone)
    assert capsys.readouterr().out.count("It costs 1200 EUR.") == 2
    await process.decide(item.id, "write", by="clerk", data={"note": "seen"})


@pytest.mark.parametrize("now", ["risk: integer", "danger: {type: integer, grounded: false}"])
async def test_an_edit_does_not_turn_a_judgement_into_evidence(tmp_path, opened, now):
    was = "risk: {type: integer, grounded: false}"
    events = f"Asked: {{from: outside}}\nRated: {{fields: {{{was}}}}}\n{OTHERS}"
    make(tmp_path, events, rater="listens: Asked\nwrites: Rated", reader="listens: More\nwrites: Read")
    process = await opened(tmp_path, {"rater": {"risk": 850}, "reader": {"amount": 850}})
    await process.submit("Asked", case="c")
    await process.run(until_idle=True)
    edit(tmp_path / "events.yaml", was, now)
    await process.submit("More", case="c")
    await process.run(until_idle=True)
    assert [item.reason for item in await process.inbox()] == ["ungrounded"]


@pytest.mark.parametrize(
    ("fields", "template", "note"),
    [
        ("old: text, new: text", "case.Asked.new | default('none')", "none"),
        ("old: optional text, new: text", "case.Asked.new or case.Asked.old", "five"),
        ("old: money", "case.Asked.old", "five"),
        ("old: money", "case.Asked.old * 2", None),
    ],
)
async def test_a_template_sees_the_old_value_or_null(tmp_path, opened, fields, template, note):
    process = await opened(make(tmp_path, "Asked: {from: outside, fields: {old: text}}\n" + OTHERS))
    await process.submit("Asked", {"old": "five"}, case="c")
    rule = f'kind: rule\nlistens: More\nwrites: Noted\nwith: {{note: "{{{{ {template} }}}}"}}'
    make(tmp_path, f"Asked: {{from: outside, fields: {{{fields}}}}}\n{OTHERS}", notes=rule)
    await process.submit("More", case="c")
    await process.run(until_idle=True)
    assert (await process.log("c"))[-1].data.get("note") == note
    assert [item.reason for item in await process.inbox()] == ([] if note else ["expression"])
