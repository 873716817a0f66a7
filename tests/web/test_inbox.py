"""The list of open items, and who may see and decide what."""

import asyncio
import re
from datetime import timedelta

from support.pages import MARKUP, controls, send, words
from vorgang.web.inbox import listing


def cases(page):
    return re.findall(r"<span>(c\d)</span>", page.text)


async def test_the_list_shows_my_roles_first_marks_what_is_overdue_and_has_pages(tasks, served, clock, monkeypatch):
    server = await served(await tasks("any", "clerk", "lead", "any"))
    clerk, viewer = await server.client("clerk"), await server.client("viewer")
    clock.advance(timedelta(hours=2))
    mine, everything = await clerk.get("/inbox"), await clerk.get("/inbox?show=all")
    assert (cases(mine), "1 overdue" in mine.text, 'href="/forms/Asked"' in mine.text) == (
        ["c1", "c0", "c3"],
        False,
        True,
    )
    assert (cases(everything), "1 overdue" in words(everything), everything.text.count('class="late"')) == (
        ["c2", "c1", "c0", "c3"],
        True,
        1,
    )
    assert (cases(await viewer.get("/inbox")), cases(await clerk.get("/inbox?role=lead"))) == (
        cases(everything),
        ["c2"],
    )
    assert "Nothing of this sort" in words(await clerk.get("/inbox?kind=held"))
    monkeypatch.setattr(listing, "PAGE", 2)
    monkeypatch.setattr("vorgang.web.inbox.view.PAGE", 2)
    last = await clerk.get("/inbox?page=9", follow_redirects=True)
    assert (cases(last), "Page 2 of 2" in words(last)) == (["c3"], True)
    assert (await clerk.get("/inbox?role=%00&decided=%00&kind=%00")).status_code == 200


async def test_only_the_items_role_has_buttons_and_the_post_checks_again(tasks, served):
    process = await tasks("lead", text=MARKUP)
    server, url = await served(process), f"/inbox/{process.ids['c0']}"
    page = await (lead := await server.client("lead")).get(url)
    assert list(controls(page)) == ["write-0", "dismiss"] and 'href="/cases/c0"' in page.text
    for roles, reading, deciding_ in (
        ((), 401, 401),
        (("submitter",), 403, 403),
        (("clerk",), 200, 403),
        (("viewer",), 200, 403),
    ):
        client = await server.client(*roles)
        shown = await client.get(url)
        assert (shown.status_code, (await client.get("/inbox")).status_code, controls(shown)) == (reading, reading, {})
        assert (await send(client, page, form="dismiss")).status_code == deciding_
    assert len(await process.inbox()) == 1
    assert [(await lead.request(method, "/inbox/c0")).status_code for method in ("GET", "POST")] == [404, 404]
    for shown in (page, await lead.get("/inbox")):
        assert MARKUP in words(shown) and "<img src=x" not in shown.text


async def test_of_two_who_decide_at_once_one_wins_and_the_other_keeps_their_text(tasks, served, place):
    process = await tasks("clerk", store=place)
    server, url = await served(process), f"/inbox/{process.ids['c0']}"
    clients = {name: await server.client("clerk", name=name) for name in ("one", "two")}
    page = await clients["one"].get(url)
    sending = (
        send(client, page, {"text": f"{name} {MARKUP}", ".why": f"{name} knows"}) for name, client in clients.items()
    )
    answers = dict(zip(clients, await asyncio.gather(*sending), strict=True))
    [written] = [event for event in await process.log() if event.type == "Answered"]
    [(loser, told)] = [pair for pair in answers.items() if pair[0] != written.by]
    assert (answers[written.by].status_code, told.status_code, written.data["text"]) == (
        303,
        409,
        f"{written.by} {MARKUP}",
    )
    assert f"Decision Write: Answered By {written.by}" in words(told) and f"{written.by} knows" in words(told)
    assert f"{loser} {MARKUP}" in words(told) and f"{loser} knows" in words(told) and "<img src=x" not in told.text


async def test_a_double_click_is_one_decision_and_an_item_that_has_gone_says_why(tasks, served):
    process = await tasks("clerk", "clerk")
    clerk = await (await served(process)).client("clerk")
    first, second = [await clerk.get(f"/inbox/{id}") for id in process.ids.values()]
    for _ in range(2):
        assert "Decided: “Drop the item”" in words(await send(clerk, first, form="dismiss", follow_redirects=True))
    assert "Your first decision stands" in words(await send(clerk, first, {".why": "again"}, form="dismiss"))
    await process.cancel("c1", by="a")
    late = await send(clerk, second, {"text": "my words"})
    assert (late.status_code, "No longer open" in words(late), "my words" in words(late)) == (409, True, True)
    await process.erase("c0", by="a", rewrite=False)
    assert "has been erased" in words(await clerk.get(first.url))
