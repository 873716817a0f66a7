"""Each kind of item: what its page shows, and what its buttons do. The models are scripted ones."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest

from support import desk, shop
from support.folders import edit, last, make, outbox, types
from support.letters import PNG
from support.pages import MARKUP, controls, errors, send, words
from support.pdfs import at, pdf
from support.servers import DROP
from vorgang.inbox import decide
from vorgang.inbox.decision import Changed, Decision

EVENTS = """
Asked: {from: outside, fields: {text: text, photo: optional file}}
Added: {from: outside, fields: {text: text}}
Draft: {fields: {text: text, amount: optional money, photo: optional file}}
Released: {like: Draft}
Held: {fields: {befunde: list of text}}
"""
AUTHOR = "listens: Asked\nwrites: Draft\nwith: {photo: '{{ event.photo }}'}"
REVIEWER = "kind: reviewer\nlistens: Draft\nreleases: Released\nholds: Held"
MAIL = "kind: effect\nlistens: Asked\nrepeat: never\ncall: {to: a@example.org, subject: s, text: '{{ event.text }}'}"
PARTS = """
kind: effect
listens: Ordered
parts:
  - {name: one, call: {via: shop, method: POST, path: /one}, repeat: never, undo: {call: {via: shop, method: DELETE, path: "/one/{{ result.json.id }}"}, repeat: safe}}
  - {name: two, call: {via: shop, method: POST, path: /two, json: {of: "{{ parts.one.result.json.id }}"}}, repeat: never, undo: none}
writes: Placed
with: {id: "{{ result.json.id }}"}
"""


@pytest.fixture
def desk_of(served):
    """Works until idle. Gives a clerk's client, and a way to get the page of the one open item."""

    async def start(process):
        client = await (await served(process)).client("clerk")

        async def page(language="en"):
            await process.run(until_idle=True)
            [item] = await process.inbox()
            assert (await client.get("/inbox")).status_code == 200
            return await client.get(f"/inbox/{item.id}", params={"lang": language})

        return client, page

    return start


async def test_an_approval_shows_the_mail_and_news_since_the_page_stop_the_click(tmp_path, opened, desk_of):
    process = await opened(make(tmp_path, EVENTS, mail=f"{MAIL}\napproval: clerk"))
    await process.submit("Asked", {"text": MARKUP}, case="c")
    client, page = await desk_of(process)
    shown, [item] = await page(), await process.inbox()
    assert f"To a@example.org Subject s Text {MARKUP}" in words(shown) and "<img src=x" not in shown.text
    assert all(does in words(shown) for does in item.choices.values())
    assert "Genehmigen Sendet genau das Gezeigte" in words(await page("de"))

    await process.submit("Added", {"text": "Stop!"}, case="c")
    again = await send(client, shown, {".why": "looks fine"}, form="approve")
    assert again.status_code == 409 and all(
        said in words(again) for said in ("has changed", "Outdated", "Stop!", "looks fine")
    )
    with pytest.raises(Changed):
        await decide.decide(
            await process._context(),
            item.id,
            Decision(word="approve", by="a", seen=controls(shown)["approve"][".seen"]),
        )
    assert (await send(client, again, {".seen": ""}, form="approve")).status_code == 409
    await process.run(until_idle=True)
    assert outbox(tmp_path) == []

    edit(tmp_path / "mail.md", "subject: s", "subject: other")  # what was shown is sent all the same
    await process.run(until_idle=True)
    assert (await send(client, again, form="approve")).status_code == 303
    await process.run(until_idle=True)
    assert [mail["Subject"] for mail in outbox(tmp_path)] == ["s"]


async def test_an_approval_past_its_deadline_cannot_be_given(tmp_path, opened, desk_of, clock):
    process = await opened(make(tmp_path, EVENTS, mail=f"{MAIL}\napproval: {{role: clerk, due: 1 hour}}"))
    await process.submit("Asked", {"text": "a"})
    client, page = await desk_of(process)
    shown = await page("de")
    clock.advance(timedelta(hours=1))
    late = await send(client, shown, form="approve")
    assert (late.status_code, "Die Frist ist verstrichen" in words(late), late.text.count(" disabled")) == (
        409,
        True,
        2,
    )
    assert "nicht rechtzeitig genehmigt" in words(await page("de"))


async def test_a_held_draft_is_corrected_in_a_prefilled_form_and_keeps_its_file(tmp_path, opened, desk_of):
    script = {"author": {"text": "We pay.", "amount": 12.5}, "reviewer": {"ok": False, "befunde": [MARKUP]}}
    process = await opened(make(tmp_path, EVENTS, author=AUTHOR, reviewer=REVIEWER), script)
    (tmp_path / "a.png").write_bytes(PNG)
    photo = (await process.submit("Asked", {"text": "12,50 EUR", "photo": tmp_path / "a.png"})).data["photo"]
    client, page = await desk_of(process)
    shown = await page("de")
    assert list(controls(shown)) == ["approve", "write-0", "reject", "dismiss"]
    assert all(
        part in shown.text
        for part in (
            "We pay.</textarea>",
            'value="12,5"',
            f'value="{photo["sha256"]}" checked',
            f'<img src="/files/{photo["sha256"]}',
        )
    )
    assert MARKUP in words(shown) and "<img src=x" not in shown.text
    typed = {"text": "We check.", "photo": photo["sha256"]}
    wrong = await send(client, shown, typed | {"amount": "x"}, form="write-0")
    assert (list(errors(wrong)), "We check.</textarea>" in wrong.text) == (["amount"], True)
    await send(client, wrong, typed | {"amount": "9,90"}, form="write-0")
    assert (await last(process, "Released")).data == {"text": "We check.", "amount": Decimal("9.90"), "photo": photo}


async def test_a_step_that_was_edited_since_the_page_is_not_run_unseen(tmp_path, opened, desk_of):
    process = await opened(make(tmp_path, EVENTS, author=AUTHOR), {"author": {"text": "We pay 999 euros."}})
    await process.submit("Asked", {"text": "a"})
    client, page = await desk_of(process)
    shown = await page("de")
    assert "nirgends im Vorgang" in words(shown) and 'name="photo"' not in shown.text
    edit(tmp_path / "author.md", "Do it.", "Do something else.")
    await process.run(until_idle=True)
    assert (await send(client, shown, form="retry")).status_code == 409
    assert (await send(client, shown, form="dismiss")).status_code == 303


async def test_a_pdf_that_a_person_attaches_is_read(tmp_path, opened, desk_of, http):
    task = "kind: person\nlistens: Asked\nwrites: Draft"
    refused = "kind: effect\nlistens: Added\ncall: {via: shop, method: POST, path: /a}\nrepeat: never\nwrites: Released\nwith: {text: a}"
    process = await opened(make(tmp_path, EVENTS, shop.settings(http(lambda _: (422, {}))), task=task, refused=refused))
    await process.submit("Asked", {"text": "a"})
    client, page = await desk_of(process)
    await send(client, await page(), {"text": "b"}, files=[("photo", ("a.pdf", bill := pdf(at(72, 700, "Summe 80"))))])
    await process.submit("Added", {"text": "a"})
    assert "It was refused" in words(await page())
    (tmp_path / "a.pdf").write_bytes(bill)
    decided = await process.decide((await process.inbox())[0].id, "done", by="a", data={"photo": tmp_path / "a.pdf"})
    for event in (await last(process, "Draft"), decided):
        assert ["Summe 80" in text["text"] for text in event.notes["texts"].values()] == [True]


@pytest.mark.parametrize(("typed", "sent"), [("7", 7), ('"7"', "7"), ("A-07", "A-07")])
async def test_done_asks_for_what_the_lost_answer_was_needed_for(tmp_path, opened, desk_of, http, typed, sent):
    server = http(lambda _: DROP)
    process = await opened(make(tmp_path, shop.EVENTS, shop.settings(server), order=PARTS))
    await process.submit("Ordered", {"name": "a"})
    client, page = await desk_of(process)
    shown = await page()
    assert all(
        said in words(shown) for said in ("Done – Open one two", "Call POST /one", "Locked until 5 Mar 2026, 09:00:15")
    )
    assert (await send(client, shown, {"id": "7"}, form="undo")).status_code == 409
    empty = await send(client, shown, form="done")
    assert (empty.status_code, "cannot go on without" in words(empty), "--result" in empty.text) == (422, True, False)
    await send(client, shown, {"id": typed}, form="done")
    shown = await page()
    assert "Done one Open two" in words(shown) and server.seen[1].json == {"of": sent}
    assert list(errors(await send(client, shown, form="done"))) == ["id"]
    await send(client, shown, {"id": "B-2"}, form="done")
    await process.run(until_idle=True)
    assert ((await last(process, "Placed")).data, len(server.seen)) == ({"id": "B-2"}, 2)


async def test_a_reader_sees_a_steps_whole_call_and_never_the_connections_headers(tmp_path, opened, served, http):
    order = "kind: effect\nlistens: Ordered\nrepeat: never\napproval: lead\ncall: {via: shop, method: POST, path: /pay, query: {a: in-query}, headers: {B: in-header}}"
    settings = shop.settings(http(None)).replace("type: http,", "type: http, headers: {C: in-settings},")
    process = await opened(make(tmp_path, shop.EVENTS, settings, order=order))
    await process.submit("Ordered", {"name": "a"})
    await process.run(until_idle=True)
    server, [item] = await served(process), await process.inbox()
    viewer = await server.client("viewer")
    for path in (f"/inbox/{item.id}", "/api/inbox", f"/api/cases/{item.case}/events", "/api/events"):
        shown = (await viewer.get(path)).text
        assert "in-query" in shown and "in-header" in shown and "in-settings" not in shown


async def test_an_unconfirmed_order_and_a_duplicate_say_what_is_known(tmp_path, opened, desk_of, http):
    server = http(shop.Shop(lambda request: "lies" if request.method == "POST" else None))
    process = await opened(
        make(
            tmp_path,
            shop.EVENTS,
            shop.settings(server),
            order=shop.effect("never", True, "0.01s") + "\nonce_per: '{{ event.name }}'",
        )
    )
    await process.submit("Ordered", {"name": "a"}, case="first")
    client, page = await desk_of(process)
    shown = await page("de")
    assert "beim Nachsehen stand dort etwas anderes" in words(shown) and 'name="id"' not in shown.text
    await send(client, shown, form="done")
    await process.submit("Ordered", {"name": "a"})
    shown = await page("de")
    assert (list(controls(shown)), 'href="/cases/first"' in shown.text) == (["approve", "dismiss"], True)


async def test_unmatched_mail_goes_to_a_case_that_is_picked_or_to_a_new_one(tmp_path, opened, desk_of):
    process = await opened(desk.desk(tmp_path))
    post, (client, page) = desk.Desk(tmp_path, process), await desk_of(process)
    case, ours = await post.claim()
    await post.gets(desk.reply(ours, MARKUP, ("a.png", PNG), sender="other@example.org"))
    shown = await page()
    assert all(said in words(shown) for said in ("other@example.org", MARKUP, "a.png", "sender has no part"))
    assert f'name=".case" value="{case}"' in shown.text and not re.search("--case|<img src=x", shown.text)
    for wrong in ("", "nothing", (await post.item()).case):
        assert "There is no case" in words(await send(client, shown, {".case": wrong}, form="approve-reply"))
    done = await send(client, shown, {".case": case}, form="approve-reply", follow_redirects=True)
    assert f"To the case {case}" in words(done) and "Replied" in await types(process, case)
    assert (await send(client, shown, form="approve-new")).status_code == 409

    await post.gets(desk.mail("Who am I?", sender=None))
    shown = await page()
    assert "approve-new" not in controls(shown) and list(errors(await send(client, shown, form="write-new"))) == [
        "email"
    ]
    await send(client, shown, {"email": "found@example.org"}, form="write-new")
    [new] = [event for event in await process.log() if event.data.get("email") == "found@example.org"]
    assert new.case != case and "Who am I?" in new.data["text"]


async def test_a_bounce_and_input_on_a_closed_case_have_pages(tmp_path, opened, desk_of, clock):
    process = await opened(desk.desk(tmp_path))
    post, (client, page) = desk.Desk(tmp_path, process), await desk_of(process)
    case, ours = await post.claim()
    await post.gets(desk.report(ours))
    shown = await page()
    assert "has not arrived" in words(shown) and desk.QUESTION in words(shown)
    await send(client, shown, form="dismiss")
    clock.advance(timedelta(days=8))
    await process.run(until_idle=True)
    await process.submit("Asked", {"email": desk.CUSTOMER, "text": "Once more."}, case=case)
    shown = await page("de")
    assert "Öffnet den Vorgang wieder und gibt diesen Eingang an send" in words(shown) and "Once more." in shown.text
