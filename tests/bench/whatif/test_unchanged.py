"""Unchanged files give the same end and ask no model, whatever befell the case. The models are scripted ones."""

import asyncio
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import vorgang
from support import shop
from support.folders import CLAIM, CLAIMS_SCRIPT, EVENTS, READER, answer, edit, eventually, make, types, working
from support.servers import completion, free_port, in_turn, served
from vorgang.engine import model_call
from vorgang.steps.agent import prompt

REPLY = {"email": CLAIM["email"], "text": "Anbei."}
YES, NO = {"ok": True, "befunde": []}, {"ok": False, "befunde": ["Zusage"]}


def says(name, **data):
    return {"event": {"type": name, "data": data}}


async def settle(process, case, decision, **more):
    [item] = [item for item in await process.inbox() if item.case == case]
    await process.decide(item.id, decision, by="clerk", **more)
    await process.run(until_idle=True)


async def test_claims_with_repairs_failures_timers_people_and_attachments(claims, opened, clock, unchanged):
    good = CLAIMS_SCRIPT["Erstbearbeiter"]
    script = ["Hm.", {**good, "betrag": 999}, good, *["{"] * 6, good]
    process = await opened(claims, {**CLAIMS_SCRIPT, "Erstbearbeiter": script})
    for case in ("repaired", "retried", "written", "silent"):
        await process.submit("Meldung eingegangen", CLAIM, case=case, at="2026-03-01")
        await process.run(until_idle=True)
    await settle(process, "retried", "retry")
    await settle(process, "written", "write", data={"sparte": "hausrat"})
    clock.advance(timedelta(days=2))
    for _ in range(2):  # the second finds the case closed
        await process.submit(
            "Antwort eingegangen", {**REPLY, "bilder": [claims / "beispiele/foto.png"]}, case="repaired"
        )
        await process.run(until_idle=True)
    clock.advance(timedelta(days=6))
    await process.run(until_idle=True)
    await settle(process, "silent", "write", type="Bild fehlt")
    await settle(process, "retried", "write", type="Fall eingestellt", data={"grund": "Erledigt"})
    await settle(process, "repaired", "retry")
    assert {"vorgang.agent_failed", "Frist abgelaufen", "Fall abgeschlossen"} <= set(await types(process))
    await unchanged(claims, 4)
    clock.advance(timedelta(days=30))  # timers are due, and no worker has come
    await unchanged(claims, 4)


async def test_a_worker_that_was_behind_is_as_far_behind(claims, opened, clock, unchanged):
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM, case="both at once")
    await process.submit("Antwort eingegangen", REPLY, case="both at once")
    await process.submit("Meldung eingegangen", CLAIM, case="late timer")
    clock.advance(timedelta(days=3))
    await process.run(until_idle=True)
    clock.advance(timedelta(days=6))
    await process.submit("Antwort eingegangen", REPLY, case="both at once")
    clock.advance(timedelta(days=2))
    await process.submit("Antwort eingegangen", REPLY, case="late timer")
    await process.run(until_idle=True)
    await process.submit("Meldung eingegangen", CLAIM, case="never run")
    assert "Frist abgelaufen" not in await types(process)
    await unchanged(claims, 3)


async def test_an_answer_that_went_stale_is_not_asked_for(tmp_path, opened, unchanged):
    go = asyncio.Event()

    async def slow(_):
        await go.wait()
        return {"note": "first"}

    process = await opened(make(tmp_path, reader=READER), {"reader": [slow, {"note": "second"}]})
    await process.submit("Asked", {"text": "a"}, case="c")
    async with working(process):
        await eventually(lambda: process.model.requests)
        await process.submit("Asked", {"text": "b"}, case="c")
        go.set()

        async def read():
            return "Read" in await types(process)

        await eventually(read)
    await unchanged(tmp_path)


async def test_a_reworded_prompt_or_a_moved_file_changes_nothing(claims, opened, unchanged, monkeypatch):
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM)
    await process.run(until_idle=True)
    monkeypatch.setattr(prompt, "marked", lambda *_: "worded anew")
    edit(claims / "erstbearbeiter.md", "examples:", "# Beispiele\nexamples:")
    (claims / "erstbearbeiter.md").rename(claims / "aufnahme.md")
    await unchanged(claims)


async def test_calls_with_no_fingerprint_are_taken_to_have_had_the_folders_settings(
    claims, opened, unchanged, whatif, monkeypatch, tmp_path
):
    monkeypatch.setattr(model_call, "fingerprint", lambda *_: None)
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM)
    await process.run(until_idle=True)
    await unchanged(claims)
    assert (await whatif(claims))["settings_unknown"] == 1
    edit((draft := vorgang.init(tmp_path / "draft")) / "vorgang.yaml", "provider: local", "model: another")
    assert (await whatif(claims, CLAIMS_SCRIPT, files=draft))["requests"] == ["Erstbearbeiter", "Nachfrage"]


async def test_long_and_sensitive_answers_survive_their_trajectory(tmp_path, opened, unchanged):
    events = EVENTS.replace("note: optional text", "note: text, iban: {type: iban, sensitive: true}")
    iban = "DE89370400440532013000"
    script = [{"note": "lang " * 600, "iban": iban}, {"note": "x", "iban": "DE02120300000000202051"}]
    process = await opened(make(tmp_path, events, reader=READER), {"reader": script})
    for _ in range(2):
        await process.submit("Asked", {"text": iban})
        await process.run(until_idle=True)
    assert {"Read", "vorgang.agent_failed"} <= set(await types(process))
    await unchanged(tmp_path, 2)


@pytest.mark.parametrize(
    ("replies", "limits"),
    [
        ([(503, {})], "{}"),
        ([(429, {}), completion({})], "{}"),
        ([completion("{", finish="length")], "{}"),
        ([completion("{")], "{model_calls_per_input: 2}"),
        ([completion("{"), completion({})], "{model_calls_per_day: 1}"),
        ([completion({})], "{input_bytes: 10}"),
        ([completion("{", usage=(9000, 0))], "{cost_per_case: 0.025}"),
    ],
)
async def test_outages_and_caps(tmp_path, opened, http, clock, unchanged, replies, limits):
    server = http(in_turn(*replies))
    process = await opened(make(tmp_path, settings=served(server, f"limits: {limits}"), reader=READER))
    await process.submit("Asked", {"text": "a"})
    for _ in range(2):
        await process.run(until_idle=True)
        clock.advance(timedelta(days=1))
    await unchanged(tmp_path)


@pytest.mark.parametrize("fault", ["dropped", "5xx before", "429", "refused", "lies"])
@pytest.mark.parametrize("repeat", ["keyed", "never"])
async def test_faults_of_a_target_and_the_decisions_on_them(tmp_path, opened, http, clock, unchanged, repeat, fault):
    faults = iter([fault])
    server = http(shop.Shop(lambda request: next(faults, None)))
    process = await opened(make(tmp_path, shop.EVENTS, shop.settings(server), order=shop.effect(repeat, True)))
    await process.submit("Ordered", {"name": "a"})
    await process.run(until_idle=True)
    clock.advance(timedelta(minutes=10))
    for item in await process.inbox():
        await answer(process, "not-done" if "not-done" in item.choices else "retry")
    sent = len(server.seen)
    await unchanged(tmp_path)
    assert ((await types(process))[-1], len(server.seen)) == ("Placed", sent)


async def test_tickets_with_lookups_read_backs_undo_and_a_duplicate(tmp_path, opened, unchanged):
    folder, port = vorgang.init(tmp_path / "tickets", template="tickets"), free_port()
    edit(folder / "vorgang.yaml", "8765", str(port))
    script = [says("Ticket gelöst", antwort="Bitte ansehen.")] * 2 + [
        says("Ticket weitergeleitet", hinweis="Flackert.")
    ]
    newcomer = {"kennung": "neu.vertrieb", "geraet": "tablet", "startkennwort": "Streng geheim"}
    with subprocess.Popen([sys.executable, folder / "dienst.py", str(port)], stdout=subprocess.PIPE) as service:
        try:
            service.stdout.readline()
            process = await opened(folder, {"Bearbeiter": script}, clock=None)
            for number, text in ((101, "Der Drucker streikt."), (104, "Das VPN bricht ab."), (102, "Es flackert.")):
                await process.submit("Ticket eingegangen", {"nummer": number, "text": text})
            await process.submit("Eintritt gemeldet", newcomer, case="new")
            await process.run(until_idle=True)
            await settle(process, "new", "undo")
            for case in ("new", "twice"):
                await process.submit("Eintritt gemeldet", newcomer | {"geraet": "notebook"}, case=case)
                await process.run(until_idle=True)
        finally:
            service.kill()
    assert {"vorgang.effect_undone", "vorgang.effect_duplicate", "Arbeitsplatz eingerichtet"} <= set(
        await types(process)
    )
    await unchanged(folder, 5, clock=None)


async def test_travel_with_approvals_held_drafts_and_a_takeover(tmp_path, opened, clock, unchanged):
    folder = vorgang.init(tmp_path / "travel", template="travel")
    script = [says("Umbuchung beantragt", abreise=f"2030-02-{day}") for day in (19, 20, 21)]
    process = await opened(
        folder, {"Assistent": [*script, says("Entwurf erstellt", text="Gern.")], "pruefer": [NO, "Ja.", YES]}
    )
    texts = {f"move {day}": f"NR-100234 bitte auf den {day}.02.2030." for day in (19, 20, 21)}
    for case, text in (texts | {"no": "Hallo", "unreadable": "Hallo", "refund": "Geld zurück!"}).items():
        await process.submit("Anfrage eingegangen", {"email": "kundin@example.org", "text": text}, case=case)
        await process.run(until_idle=True)
    await settle(process, "move 19", "approve")
    await settle(process, "move 20", "reject", why="Ausgebucht")
    await settle(process, "no", "write", data={"text": "Guten Tag."})
    await settle(process, "unreadable", "retry")
    await settle(process, "refund", "write", type="Antwort erteilt", data={"text": "Wir prüfen das."})
    await process.submit("Anfrage eingegangen", {"email": "kundin@example.org", "text": "Und?"}, case="refund")
    clock.advance(timedelta(days=3))
    await process.run(until_idle=True)
    assert {"Umbuchung erfolgt", "vorgang.approval_expired", "vorgang.task_expired"} <= set(await types(process))
    (folder / "buchungen.py").write_text("raise SystemExit('no database')")
    down = await opened(folder, {"Assistent": {"text": "Gern."}, "pruefer": YES})
    await down.submit("Anfrage eingegangen", {"email": "kundin@example.org", "text": "NR-100234?"}, case="down")
    await down.run(until_idle=True)
    assert (await down.log("down"))[-1].notes["degraded"]
    await unchanged(folder, 7)


async def test_a_reviewer_that_met_a_cap_is_asked_only_once_there_is_room(tmp_path, opened, unchanged, whatif):
    folder = vorgang.init(tmp_path / "travel", template="travel")
    process = await opened(folder, {"Assistent": ["Hm.", says("Entwurf erstellt", text="Gern.")]})
    await process.submit("Anfrage eingegangen", {"email": "kundin@example.org", "text": "Hallo"})
    await process.run(until_idle=True)
    assert (await types(process))[-2:] == ["vorgang.limit_reached", "Entwurf zurückgehalten"]
    await unchanged(folder)
    edit(folder / "vorgang.yaml", "model_calls_per_input: 2", "model_calls_per_input: 3")
    sums = await whatif(folder, {"pruefer": YES})
    assert (sums["requests"], sums["results"][0]["end_after"]["event"]) == (["pruefer"], "Antwort verschickt")


async def test_tool_results_are_reused_also_by_an_edited_agent(tmp_path, opened, unchanged, whatif):
    server = Path(__file__).parents[2] / "support/mcp_server.py"
    settings = f"connections:\n  bank: {{type: mcp, command: [python, '{server}'], read_only: [read]}}"
    header = READER + "\ntools: [{tool: bank.read, pin: {owner: '{{ event.email }}'}}]"
    read = {"tool": "bank__read", "arguments": {}}
    process = await opened(make(tmp_path, settings=settings, reader=header), {"reader": [read, {"note": "a"}]})
    await process.submit("Asked", {"text": "a", "email": "me@example.org"})
    await process.run(until_idle=True)
    assert await types(process) == ["Asked", "vorgang.tool_read", "Read"]
    calls = (tmp_path / "calls.jsonl").read_text()
    await unchanged(tmp_path)

    edit(tmp_path / "reader.md", "Do it.", "Do it well.")
    [result] = (await whatif(tmp_path, {"reader": [read, {"note": "b"}]}))["results"]
    assert result["differences"][0]["fields"] == [{"field": "note", "before": "a", "after": "b"}]
    assert ["no description" in line for line in result["assumed"]] == [True]
    assert (tmp_path / "calls.jsonl").read_text() == calls
