import html
import re
from datetime import timedelta

import pytest

from support.desk import PHOTO, QUESTION, Desk, desk, reply
from support.folders import READER, edit, last, make
from support.pdfs import pdf
from vorgang.core.case import Case
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.engine_event_types import ENGINE_TYPES
from vorgang.core.event_types import main_type
from vorgang.reports import timeline
from vorgang.web.render import case_url

EVENTS = """\
Asked: {from: outside, fields: {text: text, files: optional list of file}}
Read: {fields: {amount: optional money, day: optional date, note: optional text}}
Passed: {like: Read}
Held: {fields: {grund: text, befunde: list of text}}
Broken: {fields: {detail: text}}
Ordered:
"""
TEXT = "😀👨‍👩‍👧 <b>Gestern</b> war es: 1.200,50 EUR Schaden, Police KV-2026-17."
ANSWER = {"amount": 1200.5, "day": "2026-03-04", "note": "🚗 Zu KV-2026-17 zahlen wir 349 Euro in 14 Tagen."}
REVIEWER = "kind: reviewer\nlistens: Read\nreleases: Passed\nholds: Held"
PRICED = "models:\n  default: {provider: openai, base_url: 'http://127.0.0.1:9/v1', model: m, price: {per_hour: 0, input: 0, output: 100}}"


def said(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def events(page):
    assert page.status_code == 200, page.text
    return {int(n): body for n, body in re.findall(r'<article id="e(\d+)"(.*?)</article>', page.text, re.S)}


def origins(event):
    """Each backed value, with the words that are marked in its source."""
    notes = dict(re.findall(r'<div class="origin" id="(.*?)">(.*?)</div>', event, re.S))
    values = re.findall(r'data-origin="(.*?)"[^>]*>(.*?)</a>', event)
    return {text: said((re.search("<mark>.*</mark>", notes[id]) or [notes[id]])[0]) for id, text in values}


@pytest.fixture
async def grounded(tmp_path, opened):
    folder = make(tmp_path / "p", EVENTS, PRICED, reader=READER + "\nconstants: [14]", review=REVIEWER)
    script = {"reader": [{"amount": 987654}, ANSWER], "review": {"ok": True, "befunde": ["Sachlich."]}}
    process = await opened(folder, script)
    (tmp_path / "bill.pdf").write_bytes(pdf("Werkstatt Müller\nSumme 349,00 EUR"))
    await process.submit("Asked", {"text": TEXT, "files": [tmp_path / "bill.pdf"]}, case="c")
    await process.run(until_idle=True)
    return process


async def test_a_value_leads_to_the_very_words_that_back_it(grounded, served):
    client = await (await served(grounded)).client("viewer")
    told = events(await client.get("/cases/c"))
    for event in (told[2], told[3]):  # the released draft too
        assert origins(event) == {
            "1,200.50": "1.200,50",
            "4 Mar 2026": "Gestern",
            "KV-2026-17": "KV-2026-17",
            "349": "349,00",
            "in 14 Tagen": "This value is fixed in the step's file. It does not come from the case.",
        }
    assert ANSWER["note"] in said(told[2]) and "<b>" not in "".join(told.values())
    for value, before, words in (("1,200.50", "war es: ", "1.200,50"), ("349", "Summe ", "349,00")):
        link = re.search(rf'class="backed" href="([^"]*)"[^>]*>{value}<', told[2])[1]
        source = events(await client.get(html.unescape(link)))[1]
        assert f'{before}<mark id="source" tabindex="-1">{words}</mark>' in source
        assert ("<details open>" in source) == (value == "349")
    assert "<mark id" not in events(await client.get("/cases/c?source=2-99"))[1]


async def test_a_value_that_an_agent_has_passed_on_leads_to_the_customer(tmp_path, opened, served):
    folder = make(tmp_path, EVENTS, reader=READER, second="listens: Read\nreads: Read\nwrites: Passed")
    process = await opened(folder, {"reader": {"amount": 1200.5}, "second": {"note": "Es sind 1200,50 Euro."}})
    await process.submit("Asked", {"text": TEXT}, case="c")
    await process.run(until_idle=True)
    assert (await last(process, "Passed")).notes["backed"][0]["source"]["version"] == 2
    told = events(await (await (await served(process)).client("viewer")).get("/cases/c"))
    assert origins(told[3]) == {"1200,50": "1.200,50"} and "From Asked (1)" in said(told[3])


async def test_an_event_tells_its_cause_its_cost_and_its_file_as_it_was(grounded, served, tmp_path):
    client = await (await served(grounded)).client("viewer")
    assert "since" not in (await client.get("/cases/c")).text
    edit(tmp_path / "p/reader.md", "Do it.", "Do it with care.")
    (tmp_path / "p/review.md").unlink()
    await grounded.run(until_idle=True)
    page = await client.get("/cases/c")
    told = events(page)
    cost = sum(entry["cost"] for run in await grounded.trace("c") for entry in run["trail"] if "cost" in entry)
    assert f"Model cost{cost:.4f} (3 model calls)" in said(page.text) and cost > 0
    assert re.search(
        r"1 repair .* Step reader \(changed since\) Cause: Asked \(1\) Model default, 2 model", said(told[2])
    )
    assert 'href="#e1"' in told[2]
    assert re.search(r"passed the review .* \(removed since\) .* Findings Sachlich.", said(told[3]))
    then = (await client.get("/map/step?case=c&event=2")).text
    assert '<p class="text">Do it.</p>' in then and "Today: </span>Do it with care.</ins>" in then
    assert "removed or renamed" in (await client.get("/map/step?case=c&event=3")).text
    for query in ("case=c&event=1", "case=c&event=4", "case=c&event=-1", "case=x&event=1", "name=review", ""):
        assert (await client.get(f"/map/step?{query}")).status_code == 404


@pytest.mark.parametrize(
    ("header", "script"),
    [
        ("", {"reader": [{"amount": 987654}, {}], "review": {"ok": True, "befunde": []}}),
        ("outcomes: {failed: Broken}", {"reader": {"amount": 987654}}),
        ("limits: {model_calls_per_input: 1}\noutcomes: {failed: Broken}", {"reader": {"amount": 987654}}),
        ("", {"reader": {}, "review": {"ok": "987654", "befunde": []}}),
    ],
    ids=["repaired", "failed", "capped", "unreadable review"],
)
async def test_the_timeline_leaves_a_refused_answer_to_the_trajectory(tmp_path, opened, served, header, script):
    process = await opened(make(tmp_path, EVENTS, reader=f"{READER}\n{header}", review=REVIEWER), script)
    await process.submit("Asked", {"text": "No amount."}, case="c")
    await process.run(until_idle=True)
    server = await served(process)
    clerk, auditor = await server.client("clerk"), await server.client("auditor")
    page = await clerk.get("/cases/c")
    assert "987654" not in page.text and "/trace" not in page.text
    assert (await clerk.get("/trace?case=c")).status_code == 403
    link = re.findall(r'href="(/trace[^"]*run=[^"]*)"', (await auditor.get("/cases/c")).text)
    assert "987654" in "".join([(await auditor.get(html.unescape(one))).text for one in link])


async def test_expired_and_erased_content_is_said_to_be_gone(grounded, served, clock):
    server = await served(grounded)
    client, file = await server.client("auditor"), (await grounded.log())[0].data["files"][0]["sha256"]
    clock.advance(timedelta(days=2))
    await server.site.context.store.expire_trajectories(timedelta(days=1), 100)
    page = (await client.get("/trace?case=c")).text
    assert "end of its retention period" in page and "987654" not in page
    await grounded.erase("c", by="Datenschutz")
    page, trace = await client.get("/cases/c"), (await client.get("/trace?case=c")).text
    assert len(events(page)) == 4 and "Datenschutz erased this case" in page.text and "was erased" in trace
    assert not re.search("KV-2026|Sachlich|bill.pdf|Werkstatt", page.text + trace)
    assert (await client.get(f"/files/{file}")).status_code == 404


@pytest.mark.parametrize(
    ("state", "verify", "words"),
    [
        ("open", True, "confirmed by read-back"),
        ("lost", True, "Read back: contradicted"),
        ("open", False, "not verified"),
    ],
)
async def test_an_effect_shows_its_approval_and_proof_and_none_of_its_keys(
    tmp_path, opened, served, http, state, verify, words
):
    target = http(lambda request: (200, {"state": state}))
    call = "{via: erp, method: %s, path: '/orders?key=hush1', headers: {X-Key: hush2}}"
    header = f"kind: effect\nlistens: Asked\ncall: {call % 'POST'}\nrepeat: never\napproval: lead\nwrites: Ordered"
    header += f"\nverify: {{call: {call % 'GET'}, expect: result.json.state == 'open', within: 1s}}" * verify
    settings = f"connections:\n  erp: {{type: http, base_url: '{target.url}'}}"
    process = await opened(make(tmp_path, EVENTS, settings, order=header))
    await process.submit("Asked", {"text": "One."}, case="c")
    await process.run(until_idle=True)
    await process.decide((await process.inbox())[0].id, "approve", by="<i>Lead</i>", why="<i>Known</i> customer")
    await process.run(until_idle=True)
    server = await served(process)
    client = await server.client("viewer")
    page = await client.get("/cases/c")
    assert words in said(page.text) and "POST /orders" in page.text and "<i>" not in page.text
    assert re.search("Approved .* By <i>Lead</i> .* Reason<i>Known</i> customer", said(events(page)[3]))
    assert 'class="event quiet"' in events(page)[4]
    assert "hush" not in page.text + (await client.get("/map/step?case=c&event=2")).text
    assert "hush2" in (await (await server.client("editor")).get("/map/step?case=c&event=2")).text


async def test_what_follows_a_fallback_is_marked_as_degraded(tmp_path, opened, served):
    mode = "degraded: {name: ohne Modell, if_down: default, writes: Read, with: {note: Später.}}"
    process = await opened(make(tmp_path, EVENTS, reader=f"{READER}\n{mode}"), {})
    await process.submit("Asked", {"text": "One."}, case="c")
    await process.run(until_idle=True)
    client = await (await served(process)).client("viewer")
    assert "eingeschränkt: ohne Modell" in events(await client.get("/cases/c?lang=de"))[2]


async def test_a_long_case_with_any_id_is_read_page_by_page(tmp_path, opened, served, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE", 2)
    process = await opened(make(tmp_path, EVENTS, reader=READER), {"reader": {"amount": 5}})
    client = await (await served(process)).client("viewer")
    for case in ("a/b/../c", "..", "100% <b>?#&", "/ü"):
        await process.submit("Asked", {"text": "5 Euro"}, case=case)
        await process.submit("Asked", {"text": "More."}, case=case)
        await process.run(until_idle=True)
        first = await client.get(case_url(case))
        assert [*events(first)] == [1, 2] and f"Case {case}" in said(first.text) and "<b>" not in first.text
        later = await client.get(html.unescape(re.search('rel="next" href="(.*?)"', first.text)[1]))
        link = re.search('class="backed" href="(.*?)"', events(later)[3])[1]
        assert '<mark id="source" tabindex="-1">5</mark>' in events(await client.get(html.unescape(link)))[1]
    for path in ("/cases/none", "/cases/", "/cases/%00", "/cases/%ff"):
        assert (await client.get(path)).status_code == 404


async def test_long_texts_end_a_page_early_and_no_event_is_skipped(tmp_path, opened, served, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_TEXT", 100)
    process = await opened(make(tmp_path, EVENTS))
    for length in (200, 1, 200, 1):
        await process.submit("Asked", {"text": "x" * length}, case="c")
    client = await (await served(process)).client("viewer")
    pages = [[*events(await client.get(f"/cases/c?at={version}"))] for version in (1, 2, 3, 4, 99)]
    assert pages == [[1], [2, 3], [2, 3], [4], [4]]


def sample(schema):
    if "enum" in schema or "format" in schema:
        return schema["enum"][0] if "enum" in schema else "2026-03-05T09:00:00+00:00"
    if main_type(schema) == "array":
        return [sample(schema["items"])]
    request = {"tool": "<i>x", "arguments": {"<i>x": "<i>x"}}
    return {"integer": 2, "boolean": True, "object": request | {"request": request}}.get(main_type(schema), "<i>x")


async def test_each_of_the_engines_events_has_a_name_and_shows_its_text_as_text(tmp_path, opened, served):
    context = (server := await served(await opened(make(tmp_path, EVENTS)))).site.context
    draft = ChangeBuilder(Case("c"), await context.definitions.newest(), context.settings, context.clock.now())
    for name, kind in ENGINE_TYPES.items():
        data = {field: sample(schema) for field, schema in kind.fields.items()}
        draft.append(name, data, by="<i>x", origin="engine", cause=None, heard=False)
    await context.commit(draft.change)
    client = await server.client("viewer")
    for language in ("en", "de"):
        page = await client.get(f"/cases/c?lang={language}")
        assert len(events(page)) == len(ENGINE_TYPES) and "<i>" not in page.text and "vorgang." not in page.text
    assert "Agent gescheitert" in page.text


async def test_no_attachment_runs_as_a_page(tmp_path, opened, served):
    process = await opened(make(tmp_path / "p", EVENTS))
    contents = {"photo.html": PHOTO, "a.png": b"<svg onload='x()'/>", "b.png": b"<html><script>x()", "c.pdf": pdf("x")}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    await process.submit("Asked", {"text": "x", "files": [tmp_path / name for name in contents]}, case="c")
    client = await (await served(process)).client("viewer")
    page = (await client.get("/cases/c")).text
    answers = [await client.get(link) for link in dict.fromkeys(re.findall('class="file" href="(.*?)"', page))]
    assert re.findall(r'<img src="/files/\w+(/preview)?', page) == ["", "/preview"] * 2  # the PDF as a PNG
    assert [answer.content for answer in answers] == [*contents.values()]
    assert [(a.headers["content-type"], a.headers["content-disposition"].rpartition(";")[0]) for a in answers] == [
        ("image/png", 'inline; filename="photo.html.png"'),
        ("application/octet-stream", 'attachment; filename="a.png.svg"'),
        ("application/octet-stream", 'attachment; filename="b.png.html"'),
        ("application/octet-stream", 'attachment; filename="c.pdf"'),
    ]
    for answer in answers:
        assert answer.headers["content-security-policy"].startswith("sandbox;")
        assert answer.headers["x-content-type-options"] == "nosniff"
    odd = await client.get(answers[3].url.path, params={"name": '../"\r\nä.exe'})
    assert odd.headers["content-disposition"].endswith("\"___.exe.pdf\"; filename*=UTF-8''_%20%C3%A4.exe.pdf")
    assert (await client.get("/files/" + "0" * 64)).status_code == 404


async def test_every_page_needs_a_reader(tmp_path, opened, served):
    server = await served(await opened(make(tmp_path, reader=READER)))
    stranger, submitter, file = await server.client(), await server.client("submitter"), "/files/" + "0" * 64
    for path in ("/cases", "/cases/c", "/trace?case=c", file, f"{file}/mail", "/map", "/map/counts", "/map/step"):
        assert [(await client.get(path)).status_code for client in (stranger, submitter)] == [401, 403]


async def test_a_clerk_finds_a_case_and_follows_a_number_by_pointer_keyboard_and_touch(grounded, served, browser):
    for number in range(6):
        await grounded.submit("Asked", {"text": "Other."}, case=f"newer{number}")
    server = await served(grounded)
    page = await browser(server, "clerk", has_touch=True, viewport={"width": 390, "height": 800})
    await page.goto("/cases")
    await page.fill("#q", "kv-2026-17")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name="c", exact=True).click()
    values, shown = page.locator("#e2 .backed"), page.locator(".origin:visible")
    await values.nth(0).hover()
    assert await shown.locator("mark").inner_text() == "1.200,50"
    await page.keyboard.press("Escape")
    assert await shown.count() == 0
    await page.mouse.move(0, 0)
    await values.nth(3).tap()
    assert await shown.locator("mark").inner_text() == "349,00" and "source" not in page.url
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    await page.keyboard.press("Shift+Tab")
    assert await shown.locator("mark").inner_text() == "KV-2026-17"
    await page.keyboard.press("Enter")
    assert await page.locator("#e1 #source").inner_text() == "KV-2026-17"


async def test_a_mails_history_is_folded_away(tmp_path, opened, served):
    process = await opened(desk(tmp_path))
    case, ours = await (at := Desk(tmp_path, process)).claim()
    await at.gets(reply(ours, f"<b>Here</b> it is.\n\nOn 5 March 2026, desk@example.com wrote:\n> {QUESTION}"))
    client = await (await served(process)).client("viewer")
    answer = [*events(await client.get(case_url(case))).values()][-1]
    unfolded, _, folded = answer.partition("<details")
    assert "<b>Here</b> it is." in said(unfolded) and QUESTION not in unfolded and QUESTION in folded
    whole = (await client.get(re.search('href="(/files/[^"]*/mail)"', folded)[1])).text
    assert QUESTION in whole.partition("<blockquote")[2] and "<b>" not in whole


async def test_an_items_kind_has_one_name_on_every_page(tmp_path, opened, served):
    process = await opened(make(tmp_path, EVENTS, "language: de", reader=READER), {"reader": {"amount": 987654}})
    await process.submit("Asked", {"text": "No amount."}, case="c")
    await process.run(until_idle=True)
    client = await (await served(process)).client("viewer")
    for path in ("/inbox", "/cases/c", "/map/step?name=reader"):
        assert "Gescheitert" in (await client.get(path)).text
