"""Sharing the inbox: who has an item, the next one, many at once, and the filters that outlast a decision."""

import asyncio
import html
import re

from support.folders import edit, make
from support.pages import controls, send, words
from vorgang.admin import users


def cases(page):
    return re.findall(r"<span>(c\d+)</span>", page.text)


async def holders(process):
    return {item.case: item.assigned_to for item in await process.inbox()}


async def test_an_item_is_taken_assigned_given_back_and_freed_by_a_revocation(tasks, served, place):
    process = await tasks("clerk", "lead", store=place)
    server = await served(process)
    anna, ben, lead = [
        await server.client(role, name=name) for role, name in (("clerk", "anna"), ("clerk", "ben"), ("lead", "lead"))
    ]
    url = f"/api/inbox/{process.ids['c0']}/assignment"

    async def status(client, **body):
        return (await client.post(url, json=body)).status_code

    assert (await anna.post(url, json={"to": "anna"})).json()["assigned_to"] == "anna"
    assert [await status(ben, to="ben"), await status(lead, to="lead"), await status(anna, to="lead")] == [
        409,
        403,
        422,
    ]
    assert [await status(anna, to="nobody"), await status(anna), await status(anna, to="anna")] == [422, 422, 200]
    assert [cases(await client.get("/inbox?show=mine")) for client in (anna, ben)] == [["c0"], []]
    assert "With anna" in words(await ben.get("/inbox")) and cases(await ben.get("/inbox?show=free")) == []
    assert [len((await ben.get(f"/api/inbox?assigned_to={name}")).json()["items"]) for name in ("anna", "ben", "")] == [
        1,
        0,
        1,
    ]
    assert await status(ben, **{"to": "ben", "from": "anna"}) == 200 == await status(ben, to=None)
    assert await holders(process) == {"c0": None, "c1": None}
    assert await status(ben, to="anna") == 200
    await users.revoke(server.site.context.store, "anna")
    assert (await holders(process))["c0"] is None and await status(ben, to="anna") == 422
    await process.decide(process.ids["c0"], "dismiss", by="ben")
    assert await status(ben, to="ben") == 409


async def test_a_click_on_an_item_that_a_colleague_has_taken_since_decides_nothing_and_keeps_the_text(tasks, served):
    process = await tasks("clerk")
    server, url = await served(process), f"/inbox/{process.ids['c0']}"
    anna, ben = await server.client("clerk", name="anna"), await server.client("clerk", name="ben")
    shown = await ben.get(url)
    await anna.post(f"{url}/assignment", data={"to": "anna", "seen": ""})
    late = await send(ben, shown, {"text": "My long answer"}, form="write-0")
    assert (late.status_code, "anna has this item" in words(late), "My long answer" in words(late)) == (409, True, True)
    assert controls(await ben.get(url)) == {}
    assert (await ben.post(f"{url}/assignment", data={"to": "ben", "seen": ""})).status_code == 409
    await ben.post(f"{url}/assignment", data={"to": "ben", "seen": "anna"})
    done = await send(ben, await ben.get(url), {"text": "Done."}, form="write-0", follow_redirects=True)
    assert "Written: “Answered”." in words(done) and "Done." in words(done)


async def test_next_gives_the_most_urgent_free_item_and_never_the_same_case_to_two(tasks, served, place):
    process = await tasks("any", "clerk", "lead", *["clerk"] * 4, store=place)
    await process.submit("Asked", {"text": "More.", "who": "clerk"}, case="c1")
    await process.run(until_idle=True)
    server = await served(process)
    clerks = [await server.client("clerk", name=f"clerk{number}") for number in range(8)]
    assert (await clerks[0].post("/next-item")).headers["location"] == f"/inbox/{process.ids['c1']}"
    places = [
        answer.headers["location"] for answer in await asyncio.gather(*(one.post("/next-item") for one in clerks[1:]))
    ]
    wanted = [f"/inbox/{process.ids[case]}" for case in ("c0", "c3", "c4", "c5", "c6")]
    assert sorted(places) == sorted([*wanted, *["/inbox?none_free=yes"] * 2])


async def test_an_answer_that_a_colleague_has_written_stops_the_click_and_is_shown(tasks, served):
    process = await tasks("clerk")
    await process.submit("Asked", {"text": "More.", "who": "clerk"}, case="c0")
    await process.run(until_idle=True)
    first, second = await process.inbox()
    ben = await (await served(process)).client("clerk", name="ben")
    shown = await ben.get(f"/inbox/{second.id}")
    assert f'href="/inbox/{first.id}"' in shown.text
    await process.decide(first.id, "write", data={"text": "Yes, we pay."}, by="anna")
    again = await send(ben, shown, {"text": "No, we do not."}, form="write-0")
    assert again.status_code == 409 and re.search("Answered anna.* New Text Yes, we pay.*No, we do not", words(again))


async def test_the_first_of_four_eyes_frees_the_item_and_next_passes_over_it(tmp_path, opened, served):
    mail = "kind: effect\nlistens: Asked\nrepeat: never\ncall: {to: a@example.org, subject: s, text: t}"
    process = await opened(make(tmp_path, mail=f"{mail}\napproval: {{role: lead, people: 2}}\nrole: lead"))
    await process.submit("Asked", {"text": "Pay."}, case="c0")
    await process.run(until_idle=True)
    server = await served(process)
    anna, ben = await server.client("lead", name="anna"), await server.client("lead", name="ben")
    await send(anna, await anna.post("/next-item", follow_redirects=True), form="approve")
    assert "none_free" in (await anna.post("/next-item")).headers["location"]
    await ben.post("/next-item")
    assert await holders(process) == {"c0": "ben"}


async def test_search_filters_and_order_outlast_a_decision(tasks, served, place):
    process = await tasks("clerk", "any", "clerk", "clerk", store=place)
    await process.note("c0", "Frau Yılmaz", by="a")
    await process.note("c3", "Herr Yilmaz", by="a")
    clerk = await (await served(process)).client("clerk")
    assert [
        cases(await clerk.get(f"/inbox?{query}")) for query in ("order=oldest", "step=anybody", "overdue=1", "q=%25")
    ] == [
        ["c0", "c1", "c2", "c3"],
        ["c1"],
        [],
        [],
    ]
    listed = await clerk.get("/inbox?q=yilmaz&order=newest")
    assert cases(listed) == ["c3", "c0"]
    shown = await clerk.get(html.unescape(re.search(r'href="(/inbox/\w+\?.*?)"', listed.text)[1]))
    action = html.unescape(re.search(r'id="dismiss" method="post" action="(.*?)"', shown.text)[1])
    after = await clerk.post(action, data=controls(shown)["dismiss"], follow_redirects=True)
    assert (cases(after), after.url.params["order"], "Open it again" in words(after)) == (["c0"], "newest", True)


async def test_many_items_are_decided_as_the_preview_has_shown_them(tasks, served, tmp_path):
    process = await tasks("clerk", "clerk", "clerk", "clerk", "lead")
    server = await served(process)
    anna, ben = await server.client("clerk", name="anna"), await server.client("clerk", name="ben")
    await ben.post(f"/api/inbox/{process.ids['c3']}/assignment", json={"to": "ben"})
    preview = await anna.post("/decide-many?show=all", data={"decision": "dismiss", "all": "yes"})
    assert all(said in words(preview) for said in ("3 × Drop the item", "A colleague has them", "for another role"))
    assert len(await process.inbox()) == 5
    await process.submit("Asked", {"text": "News!", "who": "any"}, case="c1")
    confirmed = re.findall(r'name="confirmed" value="(.*?)"', preview.text)
    done = await anna.post("/decide-many", data={"decision": "dismiss", "confirmed": confirmed, "why": "Test"})
    assert "2 items were decided" in words(done) and f"/inbox/{process.ids['c1']}" in done.text
    assert sorted(await holders(process)) == ["c1", "c3", "c4"]
    assert (await anna.post("/decide-many", data={"decision": "write", "all": "yes"})).status_code == 422
    edit(tmp_path / "clerk.md", "due: 2 days", "")
    assert "No open item was ticked" in words(
        await anna.post("/decide-many", data={"decision": "dismiss", "item": "\0"})
    )
