"""A stored case as a bench case. The models are scripted."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

import vorgang
from support.folders import EVENTS, READER, answer, cli, edit, make
from vorgang.bench import save_case, yaml_writer
from vorgang.formats import yaml
from vorgang.ports import ManualClock
from vorgang.testing import ScriptedModel

THEN = datetime(2024, 5, 10, 9, tzinfo=UTC)
WITH_FILES = EVENTS.replace("email: optional email", "scans: optional list of file") + "Late:\n"


async def replayed(folder, script):
    [result] = (await vorgang.run_bench(folder, models={"default": ScriptedModel(script)}))["results"]
    return result


async def test_a_saved_case_keeps_its_day_its_files_and_its_timers(tmp_path):
    timer = "kind: timer\nlistens: Read\nwait: 7 days\nwrites: Late"
    folder, clock = make(tmp_path / "p", WITH_FILES, reader=READER, timer=timer), ManualClock(THEN)
    (scan := tmp_path / "scan.txt").write_text("content")
    script = {"reader": {"day": "2024-05-01", "amount": 5, "note": "Some words."}}
    async with vorgang.Vorgang(folder, models={"default": ScriptedModel(script)}, clock=clock) as process:
        data = {"text": 'gestern: "5 Euro"\n- wait: #', "scans": [scan]}
        asked = await process.submit("Asked", data, case="../K/1", at="2024-05-02T10:00")
        await process.run(until_idle=True)
        clock.advance(timedelta(days=8))
        await process.run(until_idle=True)
    assert "personal data" in cli(folder, "bench", "--save", "../K/1").stdout
    result = await replayed(folder, script)
    assert (result["wrong"], [event["type"] for event in result["events"]]) == ([], ["Asked", "Read", "Late"])
    assert result["events"][0]["data"] == asked.data
    assert (await replayed(folder, {"reader": {"amount": 5}}))["wrong"] == ['Read.day: null, expected "2024-05-01"']
    assert "exists already" in cli(folder, "bench", "--save", "../K/1", status=1).stderr
    assert 'no case "K2"' in cli(folder, "bench", "--save", "K2", status=1).stderr


async def test_what_a_person_wrote_is_replayed_or_expected_of_a_better_model(tmp_path):
    folder = make(tmp_path, reader=READER)
    async with vorgang.Vorgang(folder, models={"default": ScriptedModel({"reader": "no"})}) as process:
        await process.submit("Asked", {"text": "5 Euro"}, case="1")
        await process.run(until_idle=True)
        await answer(process, "write", data={"amount": 5})
        await save_case.save(folder, process, "1")
    results = [await replayed(folder, {"reader": said}) for said in ("no", {"amount": 5}, {"amount": None})]
    assert [(one["right"], one["needed_person"]) for one in results] == [(True, True), (True, False), (False, False)]
    assert [dict(one["fields"])["Read.amount"] for one in results] == [False, True, False]


async def test_stubs_answer_as_the_connection_did(tmp_path, http):
    def reply(request):
        return 200, {"order": json.loads(request.body)["key"]} if request.body else {"amount": 7}

    server = http(reply)
    folder = make(
        tmp_path,
        EVENTS + "Ordered: {fields: {ours: boolean}}",
        f"connections: {{shop: {{type: http, base_url: '{server.url}'}}}}",
        find="kind: lookup\nlistens: Asked\ncall: {via: shop, path: /a}\nwrites: Read\nwith: {amount: '{{ result.json.amount }}'}",
        order="kind: effect\nlistens: Read\ncall: {via: shop, method: POST, path: /b, json: {key: '{{ action.key }}'}}\n"
        "repeat: never\nwrites: Ordered\nwith: {ours: '{{ result.json.order == action.key }}'}",
    )
    async with vorgang.Vorgang(folder) as process:
        await process.submit("Asked", {"text": "x"}, case="1")
        await process.run(until_idle=True)
        await save_case.save(folder, process, "1")
    data = {event["type"]: event["data"] for event in (await replayed(folder, {}))["events"]}
    assert (data["Read"]["amount"], data["Ordered"], len(server.seen)) == (7, {"ours": True}, 2)


async def test_a_case_that_the_files_no_longer_take_leaves_nothing_behind(tmp_path):
    folder = make(tmp_path, reader=READER)
    async with vorgang.Vorgang(folder) as process:
        await process.submit("Asked", {"text": "x"}, case="1")
        edit(folder / "events.yaml", "text: text", "words: text")
        with pytest.raises(vorgang.VorgangError, match="Nothing was saved"):
            await save_case.save(folder, process, "1")
    assert list((folder / "cases").iterdir()) == []


def test_any_text_is_read_back_as_it_was_written():
    dice = random.Random(1)
    pieces = [*"\"'\\#:{}[]-&*!\n\t ä\x7f\x85\u2028\ufeff😀", "a\u0308", "null", "1.840", "x" * 60]
    for _ in range(100):
        text = "".join(dice.choices(pieces, k=dice.randrange(8)))
        value = [{"a: b": [text, {"n": Decimal("1.840"), "null": None}, [text, True]], "text": text, "none": {}}]
        assert yaml.parse("\n".join(yaml_writer.yaml_lines(value)), "file").json() == value


async def test_a_saved_case_runs_without_its_mcp_server(tmp_path):
    folder = vorgang.init(tmp_path / "travel", template="travel")
    script = {
        "Assistent": {"event": {"type": "Entwurf erstellt", "data": {"text": "Gern."}}},
        "pruefer": {"ok": True, "befunde": []},
    }
    model = ScriptedModel(script)
    models = {"default": model}
    async with vorgang.Vorgang(folder, models=models) as process:
        await process.submit(
            "Anfrage eingegangen", {"email": "kundin@example.org", "text": "Wann reise ich? NR-100234"}, case="R-1"
        )
        await process.run(until_idle=True)
        happened = [event.type for event in await process.log()]
        await save_case.save(folder, process, "R-1")
    edit(folder / "vorgang.yaml", "bench_reads: true", "bench_reads: false")
    [result] = (await vorgang.run_bench(folder, only="R-1", models=models))["results"]
    assert "Antwort verschickt" in happened
    assert (result["wrong"], [event["type"] for event in result["events"]]) == ([], happened)


async def test_an_agents_tool_answers_as_it_did(tmp_path):
    server = vorgang.init(tmp_path / "travel", template="travel") / "buchungen.py"
    folder = make(
        tmp_path / "p",
        settings=f"connections: {{trips: {{type: mcp, command: [python, '{server}'], read_only: [buchung_lesen]}}}}",
        reader=READER + "\ntools: [trips.buchung_lesen]",
    )
    script = {"reader": [{"tool": "buchung_lesen", "arguments": {"nummer": "NR-100234"}}, {"amount": 1890}]}
    async with vorgang.Vorgang(folder, models={"default": ScriptedModel(script)}) as process:
        await process.submit("Asked", {"text": "NR-100234"}, case="1")
        await process.run(until_idle=True)
        *_, read, written = await process.log()
        saved = await save_case.save(folder, process, "1")
    server.unlink()
    result = await replayed(folder, script)
    assert [event["data"] for event in result["events"][1:]] == [read.data, written.data]
    assert written.data["amount"] == 1890 and "lack their descriptions" in saved["warnings"][-1]
