"""The tickets example against its own service, and trajectories. The model is a scripted one."""

import json
import subprocess
import sys
from urllib.request import urlopen

import pytest

import vorgang
from support import shop
from support.folders import READER, answer, cli, cli_json, edit, last, make, types
from support.servers import free_port
from vorgang.core import exact_json
from vorgang.testing import ScriptedModel

NEWCOMER = {"kennung": "neu.vertrieb", "geraet": "tablet", "startkennwort": "Streng geheim/ä"}


def bearbeiter(request):
    if "event" not in request.schema["properties"]:
        return {"hinweis": "Bitte ansehen."}
    solved = "Artikel gefunden" in request.messages[-1]["content"]
    name, field = ("Ticket gelöst", "antwort") if solved else ("Ticket weitergeleitet", "hinweis")
    return {"event": {"type": name, "data": {field: "Bitte ansehen."}}}


@pytest.fixture
async def tickets(tmp_path, opened):
    folder, port = vorgang.init(tmp_path / "tickets", template="tickets"), free_port()
    edit(folder / "vorgang.yaml", "8765", str(port))
    with subprocess.Popen([sys.executable, folder / "dienst.py", str(port)], stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        process = await opened(folder, {"Bearbeiter": bearbeiter}, clock=None)
        process.folder, process.world = folder, lambda: json.load(urlopen(f"http://127.0.0.1:{port}/"))
        yield process
        service.kill()


async def test_a_ticket_that_the_status_rule_reopens_is_not_reported_closed(tickets):
    assert vorgang.check(tickets.folder) == []
    for number, text in ((101, "Der Drucker streikt."), (104, "Das VPN bricht ab."), (102, "Es flackert.")):
        await tickets.submit("Ticket eingegangen", {"nummer": number, "text": text}, case=str(number))
    await tickets.run(until_idle=True)
    ends = [(await types(tickets, case))[-1] for case in ("101", "104", "102")]
    assert ends == ["Ticket geschlossen", "vorgang.effect_unconfirmed", "Ticket übergeben"]
    assert {number: ticket["status"] for number, ticket in tickets.world()["tickets"].items()} == {
        "101": "geschlossen",
        "104": "offen",
        "102": "beim Fachteam",
    }
    assert "50.0%" in cli(tickets.folder, "report").stdout

    runs = cli_json(tickets.folder, "trace", (await tickets.log("104"))[0].correlation)
    assert [(run["step"], run["end"]) for run in runs] == [
        ("Suche", "goal reached"),
        ("Bearbeiter", "goal reached"),
        ("Abschluss", "failed"),
    ]
    write, *_, limit, _ = trail = runs[2]["trail"]
    assert (write["request"]["method"], write["status_class"], write["bytes"], limit["limit"]) == (
        "PUT",
        "2xx",
        20,
        "within",
    )
    assert {entry["verdict"] for entry in trail if entry["what"] == "verification"} == {"contradicted"}
    assert cli_json(tickets.folder, "trace", runs[2]["run"]) == runs[2:]
    assert "tickets  PUT /104  unconfirmed  1 attempt" in cli(tickets.folder, "trace", "104").stdout


async def test_three_systems_are_undone_and_the_password_is_in_no_trajectory(tickets):
    before = tickets.world()
    await tickets.submit("Eintritt gemeldet", NEWCOMER, case="c")
    await tickets.run(until_idle=True)
    assert "Done: Konto, Lizenz. Open: Gerät." in cli(tickets.folder, "inbox").stdout and tickets.world() != before
    await answer(tickets, "undo")
    assert tickets.world() == before
    await tickets.submit("Eintritt gemeldet", NEWCOMER | {"geraet": "notebook"}, case="c")
    await tickets.run(until_idle=True)
    assert (await last(tickets, "Arbeitsplatz eingerichtet")).data == {"lizenz": "L-1002", "inventarnummer": "INV-1003"}
    for text in (cli(tickets.folder, "trace", "c").stdout, cli(tickets.folder, "trace", "c", "--json").stdout):
        assert "geheim" not in text and "[redacted]" in text


async def test_the_examples_bench_cases_hold(tickets):
    figures = await vorgang.run_bench(tickets.folder, models={"default": ScriptedModel({"Bearbeiter": bearbeiter})})
    assert ([result["wrong"] for result in figures["results"]], tickets.world()["tickets"]) == ([[]] * 5, {})


async def test_a_sensitive_value_in_a_refused_answer_is_redacted_too(tmp_path, opened):
    events = "Asked: {from: outside, fields: {text: text}}\nRead: {fields: {iban: {type: iban, sensitive: true}}}"
    process = await opened(make(tmp_path, events, reader=READER), {"reader": {"iban": "DE89370400440532013001"}})
    case = (await process.submit("Asked", {"text": "DE89370400440532013001"})).case
    await process.run(until_idle=True)
    [run] = await process.trace(case)
    assert "0532013" not in exact_json.dumps(run)
    assert [entry["limit"] for entry in run["trail"] if entry["what"] == "limit"] == ["repairs"]
    assert [entry["output_tokens"] for entry in run["trail"] if entry["what"] == "model"] == [8] * 3


def test_a_run_whose_worker_died_still_shows_what_it_touched(tmp_path, http, spawn):
    server = http(lambda _: worker.kill() or server.hang())
    make(tmp_path, shop.EVENTS, shop.settings(server), order=shop.effect("never", False))
    case = cli(tmp_path, "submit", "Ordered", "--data", '{"name": "a"}').stdout.strip()
    (worker := spawn(tmp_path)).wait()
    [run] = cli_json(tmp_path, "trace", case)
    assert (run["end"], [(call["call"], call["state"]) for call in run["touched"]]) == (
        "not ended yet",
        [("POST /never", "unknown")],
    )
