"""Sensitive values on the pages. The models are scripted ones."""

import re

import pytest

from support import desk
from support.folders import last, make
from support.pages import controls, errors, send, words

IBAN = "DE89370400440532013000"
SPACED = "DE89 3704 0044 0532 0130 00"
EVENTS = """
Asked: {from: outside, fields: {text: text, secret: {type: text, sensitive: true}, iban: {type: iban, sensitive: true}}}
Draft: {fields: {text: text, pin: {type: integer, sensitive: true}}}
Released: {like: Draft}
Held: {fields: {befunde: list of text}}
"""
SECRETS = re.compile("Start-Kennwort-9|0532|73915")
STEPS = {
    "author": "listens: Asked\nwrites: Draft\nrole: clerk",
    "check": "kind: reviewer\nlistens: Draft\nreleases: Released\nholds: Held\nrole: clerk",
    "pay": "kind: effect\nlistens: Asked\nrepeat: never\napproval: lead\nrole: lead\n"
    "call: {to: a@example.org, subject: s, text: 'To {{ event.iban }}'}",
}


@pytest.fixture
async def held(tmp_path, opened, served):
    script = {
        "author": {"text": f"We pay to {IBAN} today.", "pin": 73915},
        "check": {"ok": False, "befunde": [f"{IBAN}?"]},
    }
    process = await opened(make(tmp_path, EVENTS, **STEPS), script)
    data = {
        "text": f"To {SPACED}, PIN 73915.",
        "secret": "Start-Kennwort-9 ist lang, länger als alles andere hier",
        "iban": IBAN,
    }
    await process.submit("Asked", data, case="c")
    await process.run(until_idle=True)
    process.items = {item.kind: f"/inbox/{item.id}" for item in await process.inbox()}
    return process, await served(process)


async def test_no_page_or_search_has_a_sensitive_value_but_an_approvers_and_the_api_has_all(held):
    process, server = held
    clerk, lead, admin = [await server.client(role) for role in ("clerk", "lead", "admin")]
    await process.correct("c", 1, {"secret": "Start-Kennwort-9b"}, by="admin")
    await process.run(until_idle=True)
    items = {item.kind: f"/inbox/{item.id}" for item in await process.inbox()}
    for url in ("/inbox?show=all", "/cases", "/cases.csv", "/api/cases", "/cases/c", "/add?case=c", *items.values()):
        page = await clerk.get(url)
        assert page.status_code == 200 and not SECRETS.search(page.text), url
    for url in ("/correct?case=c&version=1", "/trace?case=c"):
        assert not SECRETS.search((await admin.get(url)).text), url
    for query in (IBAN, "kennwort", "73915"):
        assert (await clerk.get("/api/cases", params={"q": query})).json()["cases"] == []
    assert f"To {IBAN}" in words(await lead.get(items["approval"]))
    assert IBAN in (await clerk.get("/api/cases/c/events")).text


async def test_showing_a_value_takes_a_click_and_leaves_a_record(held):
    process, server = held
    viewer = await server.client("viewer", name="vera")
    assert '<input type="hidden" name="field" value="iban">' in (await viewer.get("/cases/c")).text
    shown = await viewer.post("/reveal", data={"case": "c", "version": 1, "field": "iban"})
    assert IBAN in shown.text and "Kennwort" not in shown.text
    assert (await last(process, "vorgang.revealed")).data == {"version": 1, "field": "iban", "by": "vera"}
    assert "Sensitive value shown" in words(await viewer.get("/cases/c"))
    for wrong in ({"version": 1, "field": "text"}, {"version": "x", "field": "iban"}):
        assert (await viewer.post("/reveal", data={"case": "c"} | wrong)).status_code == 404


async def test_no_form_stores_a_mask(held):
    process, server = held
    clerk = await server.client("clerk")
    shown = await clerk.get(process.items["held"])
    dots = "•" * len(IBAN)
    assert f"We pay to {dots} today." in shown.text and "write-0" in controls(shown)
    for text, pin in ((f"We pay to {dots[1:]}.", ""), ("Fine.", "••••••")):
        refused = await send(clerk, shown, {"text": text, "pin": pin}, form="write-0")
        assert (refused.status_code, "hidden value" in " ".join(errors(refused).values())) == (422, True)
    done = await send(clerk, shown, {"text": f"Tomorrow, to {dots}.", "pin": ""}, form="write-0", follow_redirects=True)
    assert (await last(process, "Released")).data == {"text": f"Tomorrow, to {IBAN}.", "pin": 73915}
    assert "Written: “Released”" in words(done) and not SECRETS.search(done.text)


async def test_a_stored_mail_is_shown_masked(tmp_path, opened, served):
    folder = desk.desk(tmp_path)
    (folder / "events.yaml").write_text(
        desk.EVENTS.replace("email, text: text", "email, text: {type: text, sensitive: true}")
    )
    process = await opened(folder)
    case, _ = await desk.Desk(tmp_path, process).claim(text="Start-Kennwort-9", subject="")
    raw = (await process.log(case))[0].notes["mail"]["raw"]
    page = await (await (await served(process)).client("viewer")).get(f"/files/{raw}/mail")
    assert "•••" in page.text and not SECRETS.search(page.text)
