"""The pages for verdicts, corrections and an agent's figures. The model is a scripted one, and the learner is real."""

import asyncio
import html
import random
import re

import pytest

from support.folders import eventually, make, types
from support.pages import MARKUP, send, words
from support.sorting import claims, history, judge, sorter, submit

ENGLISH = "language: en"


@pytest.fixture(autouse=True)
def seeded_lots():
    random.seed(1)


async def press(page, key):
    async with page.expect_navigation():
        await page.keyboard.press(key)


async def test_a_clerk_confirms_corrects_and_spot_checks_by_keyboard_alone(tmp_path, opened, served, browser, clock):
    folder = sorter(tmp_path, "{role: clerks, unsure: person, spot_checks: 0.1%}", settings=ENGLISH)
    process = await opened(folder, {})
    await process.teach("sorter", history(tmp_path, claims(800)))
    await submit(process, [("nothing of note", ""), ("nothing at all", "")], "p")
    sorter(tmp_path, "{role: clerks, unsure: person, spot_checks: 100%}", settings=ENGLISH)
    await submit(process, [("Help: about roof and cellar", "")] * 2, "s")
    proposed = {item.case: item.answer["data"]["line"] for item in await process.inbox() if item.answer}
    page = await browser(await served(process), "clerks")
    await page.goto("/next-verdict")
    assert proposed["p0"] in await page.inner_text("#answer")
    await press(page, "Enter")
    other = next(number for number, line in enumerate(["car", "home", "pet"], 1) if line != proposed["p1"])
    await page.keyboard.press(str(other))
    await press(page, "Enter")
    assert "spot check" in await page.inner_text("h1") and not await page.locator("#answer, :checked").count()
    await press(page, "2")
    assert "had said the same" in await page.inner_text("main")
    await press(page, "3")
    assert "Filed" in await page.inner_text("#followed")
    await press(page, "Enter")
    await page.get_by_text("Nothing is waiting").wait_for()
    await process.run(until_idle=True)
    filed = {event.case: event.data["line"] for event in await process.log() if event.type == "Filed"}
    assert filed == {"p0": proposed["p0"], "p1": ["car", "home", "pet"][other - 1], "s0": "home", "s1": "pet"}


async def test_a_blind_verdict_shows_the_rest_of_the_answer_only_after_the_choices(tmp_path, opened, served):
    folder = sorter(tmp_path, more_fields=", amount: optional money, note: optional text", settings=ENGLISH)
    process = await opened(folder, {"sorter": {"line": "pet", "amount": 4711, "note": MARKUP.replace("1", "x")}})
    await submit(process, [("my roof, 4711 euros", "home")])
    [item] = await process.inbox()
    client = await (await served(process)).client("clerks")
    first = await client.get(f"/inbox/{item.id}")
    assert "alert" not in first.text + (await client.get("/cases/c0")).text
    second = await send(client, first, {"line": "home"}, form="write-0")
    assert "alert(x)" in words(second) and "<script>alert" not in second.text and await process.inbox()
    hidden = {name: html.unescape(value) for name, value in re.findall(r'name="(\.picked)" value="(.*?)"', second.text)}
    await send(client, second, hidden | {"amount": "4711", "line": "pet"}, form="write-0")
    assert (await process.log("c0"))[-1].data == {"line": "home", "amount": 4711, "note": None}


async def test_every_figure_of_an_agent_leads_to_its_cases(tmp_path, opened, served):
    process = await opened(sorter(tmp_path, "{role: clerks, unsure: person, spot_checks: 50%}", settings=ENGLISH), {})
    await process.teach("sorter", history(tmp_path, claims(800)))
    await judge(process, await submit(process, [*claims(20), ("Help: about roof and cellar", "pet")] * 3))
    client = await (await served(process)).client("viewer")
    for language in ("de", "en"):
        page = await client.get(f"/agents?step=sorter&lang={language}")
    assert "at least 95.0 % are right" in words(page) and "<polyline" in page.text
    links = {html.unescape(link) for link in re.findall(r'href="(/agents/cases.*?)"', page.text)}
    assert len(links) >= 6
    for link in links:
        assert 'href="/cases/c' in (await client.get(link)).text, link
    assert "Answered by the learner" in words(await client.get("/cases/c0"))
    assert 'vorgang_agent_answers{step="sorter"} 63.0' in (await client.get("/metrics")).text


async def test_the_editor_tries_a_draft_on_the_verdicts(tmp_path, opened, served):
    process = await opened(sorter(tmp_path, settings=ENGLISH), {"sorter": [{"line": "home"}] * 2 + [{"line": "pet"}]})
    await judge(process, await submit(process, [("roof", "home"), ("dog", "pet")]))
    client = await (await served(process)).client("editor")
    await client.post("/editor/trial", data={"kind": "verdicts"})

    async def results():
        page = await client.get("/editor/trial")
        return "data-again" not in page.text and words(page)

    assert "right with the draft 1 wrong with the draft 1 of them right before 1" in await eventually(results)


EVENTS = "In: {from: outside, fields: {amount: money, at: datetime, text: text}}\nOut: {fields: {n: integer}}"


async def test_the_case_page_corrects_only_what_was_changed_and_takes_a_note_and_a_cancellation(
    tmp_path, opened, served
):
    process = await opened(
        make(tmp_path, EVENTS, ENGLISH, ask="kind: person\nlistens: In\nwrites: Out\nrole: leads"), {}
    )
    await process.submit("In", {"amount": 60, "at": "2026-03-01T08:00:00Z", "text": " a "}, case="c")
    await process.run(until_idle=True)
    server = await served(process)
    admin, clerk = await asyncio.gather(server.client("admin"), server.client("clerks"))
    assert "/correct?" not in (await clerk.get("/cases/c")).text and "/correct?" in (await admin.get("/cases/c")).text
    assert (await clerk.get("/correct?case=c&version=1")).status_code == 403
    typed = {".type": "In", ".seen": "0", "amount": "70", "at": "2026-03-01T08:00:00", "text": " a ", ".why": MARKUP}
    assert (await admin.post("/correct?case=c&version=1", data=typed)).status_code == 303
    assert (await admin.post("/correct?case=c&version=1", data=typed | {"amount": "80"})).status_code == 409
    assert (await process.log("c"))[-1].data["fields"] == ["amount"]
    await clerk.post("/note", data={"case": "c", "text": MARKUP})
    page = await clerk.get("/cases/c")
    assert "Amount 60.00 → 70.00" in words(page) and "corrected since" in page.text and "<script>alert" not in page.text
    assert "admin has corrected" in words(await clerk.get(f"/inbox/{(await process.inbox())[0].id}"))
    assert (await clerk.post("/cancel", data={"case": "c"})).status_code == 403
    assert (await clerk.post("/api/cases/c/corrections", json={"version": 1, "data": {"amount": 1}})).status_code == 403
    assert (await admin.post("/api/cases/c/corrections", json={"version": 1, "data": {"amount": 1}})).status_code == 201
    assert (await clerk.post("/api/cases/c/notes", json={"text": "Done."})).status_code == 201
    assert (await admin.post("/cancel", data={"case": "c", "why": "Twice."})).status_code == 303
    assert (await types(process, "c"))[-3:] == ["vorgang.corrected", "vorgang.noted", "vorgang.cancelled"]
