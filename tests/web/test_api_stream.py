import asyncio
import json
import threading
from contextlib import asynccontextmanager

import pytest

from support.folders import eventually, make
from support.office import office, refusal
from vorgang.admin import users
from vorgang.stores import feed
from vorgang.web.api import stream


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(stream, "POLL", 0.01)


@asynccontextmanager
async def listening(client, **headers):
    """Gives each message as its id, and its case and version."""

    async def messages(response):
        fields = {}
        async for line in response.aiter_lines():
            if line:
                fields.update([line.split(": ", 1)])
                continue
            event = json.loads(fields.get("data", "null"))
            yield fields["id"], event and f"{event['case']}{event['version']}"
            fields = {}

    async with client.stream("GET", "/api/events", headers={"Accept": "text/event-stream", **headers}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield messages(response)


async def ask(process, cases):
    for case in cases:
        await process.submit("Asked", {"text": "two\n\nlines"}, case=case)


async def test_the_stream_has_what_others_write_and_goes_on_where_it_broke_off(tmp_path, opened, served, place):
    server = await served(await opened(office(tmp_path, store=place)))
    client, other = await server.client("viewer"), await opened(tmp_path)
    await ask(other, "a")
    async with listening(client) as live:
        start, _ = await anext(live)
        await ask(other, "ba")
        (middle, first), (_, second) = await anext(live), await anext(live)
    assert (first, second) == ("b1", "a2")
    await other.erase("a", by="clerk")
    for last, expected in ((middle, ["a2", "a3"]), (start, ["b1", "a2", "a3"])):
        async with listening(client, **{"Last-Event-ID": last}) as live:
            assert [(await anext(live))[1] for _ in range(len(expected) + 1)] == [None, *expected]

    first = (await client.get("/api/events?limit=3")).json()
    assert [event["data"] for event in first["events"]] == [{}, {"text": "two\n\nlines"}, {}]
    second = (await client.get(first["next"])).json()
    assert [event["type"] for event in second["events"]] == ["vorgang.erased"]
    assert (await client.get(second["next"])).json() == {"events": [], "next": second["next"]}


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
@pytest.mark.parametrize("commits", [True, False])
async def test_a_commit_that_is_overtaken_is_waited_for(tmp_path, opened, served, place, monkeypatch, commits):
    server = await served(slow := await opened(office(tmp_path, store=place)))
    numbered, go, add, head, looks = threading.Event(), threading.Event(), feed.add, feed.head, []

    def add_and_pause(tx, events):
        add(tx, events)
        if events[0][0] == "a":
            numbered.set()
            assert go.wait(30) and commits

    async with listening(await server.client("viewer")) as live:
        await anext(live)
        monkeypatch.setattr(feed, "add", add_and_pause)
        monkeypatch.setattr(feed, "head", lambda tx: looks.append(found := head(tx)) or found)
        overtaken = asyncio.create_task(ask(slow, "a"))
        await eventually(numbered.is_set)
        await ask(await opened(tmp_path), "b")
        await eventually(lambda: sum(last == 2 for last, _ in looks) > 1)
        go.set()
        await asyncio.gather(overtaken, return_exceptions=True)
        assert [(await anext(live))[1] for _ in range(1 + commits)] == ["a1"] * commits + ["b1"]


async def test_a_place_outlasts_a_move_and_one_from_after_a_backup_is_refused(tmp_path, opened, served, place):
    client = await (await served(old := await opened(office(tmp_path / "old")))).client("viewer")
    await ask(old, "ab")
    kept = (await client.get("/api/events")).json()["next"]
    await old.export(tmp_path / "backup")
    await ask(old, "c")
    lost = (await client.get(kept)).json()["next"]

    await (new := await opened(office(tmp_path / "new", store=place))).restore(tmp_path / "backup")
    await ask(new, "de")
    client.base_url = (await served(new)).url
    assert [event["case"] for event in (await client.get(kept)).json()["events"]] == ["d", "e"]
    for address in (lost, "/api/events?after=1", f"/api/events?after={'9' * 30}-a"):
        refusal(await client.get(address), 410)


async def test_a_stream_ends_with_its_user_and_with_the_server(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path)))
    async with listening(await server.client("viewer")) as revoked, listening(await server.client("clerk")) as other:
        await anext(revoked), await anext(other)
        await users.revoke(server.site.context.store, "viewer")
        await ask(process, "a")
        assert [message async for message in revoked] == [] and (await anext(other))[1] == "a1"
        server.site.ending.set()
        assert [message async for message in other] == []


async def test_a_page_of_large_events_ends_early_and_passes_over_none(tmp_path, opened, served, place, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_BYTES", 5000)
    process = await opened(make(tmp_path, settings=f"store: {place}"))
    for case, size in zip("abcd", (9000, 3000, 3000, 1), strict=True):
        await process.submit("Asked", {"text": "x" * size}, case=case)
    client, onward, pages = await (await served(process)).client("viewer"), "/api/events", []
    for _ in range(4):
        page = (await client.get(onward)).json()
        onward = page["next"]
        pages.append("".join(event["case"] for event in page["events"]))
    assert pages == ["a", "bc", "d", ""]
