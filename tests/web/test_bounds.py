"""The server's memory and sockets are bounded, and past a limit the answer is clear."""

import asyncio
from urllib.parse import urlsplit

import pytest

from support.folders import make
from vorgang.web import connection
from vorgang.web.room import PIECE, Room

TASK = "kind: person\nlistens: Asked\nwrites: Read"


@pytest.fixture
async def server(tmp_path, opened, served):
    return await served(await opened(make(tmp_path, task=TASK)))


async def connect(server, sent=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
    writer.write(sent)
    server.stack.callback(writer.close)
    return reader


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /healthz HTTP/1.1\r\nHo",
        b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 99\r\n\r\na=",
    ],
    ids=["nothing", "half a header", "half a body"],
)
async def test_a_client_that_keeps_the_server_waiting_is_dropped(server, monkeypatch, sent):
    monkeypatch.setattr(connection, "PATIENCE", 0.2)
    assert (await (await connect(server, sent)).read(100)).startswith(b"HTTP/1.1 408")


async def test_idle_connections_make_room_for_one_that_asks(server, monkeypatch):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 5)
    oldest, *_ = [await connect(server) for _ in range(5)]
    assert (await (await server.client()).get("/healthz")).status_code == 200
    assert (await oldest.read(100)).startswith(b"HTTP/1.1 503")


async def test_a_large_body_with_no_room_is_told_to_come_again_and_a_small_one_passes(server):
    client, server.site.rooms.bodies = await server.client("admin"), Room(PIECE, patience=0)

    async def post(size):
        return await client.post("/api/cases", json={"type": "Asked", "data": {"text": "x" * size}})

    async with server.site.rooms.bodies.part():
        refused = await post(2 * PIECE)
        assert (refused.status_code, refused.headers["retry-after"], (await post(10)).status_code) == (503, "10", 201)
    assert [(await post(size)).status_code for size in (2 * PIECE, 2_100_000)] == [201, 413]


async def test_long_lists_come_whole_though_they_are_sent_in_pieces(server):
    process, client = server.site.process, await server.client("admin")
    for number in range(6):
        await process.submit("Asked", {"text": str(number) * PIECE}, case="ab"[number % 2])
    await process.run(until_idle=True)
    events = (await client.get("/api/cases/a/events")).json()
    assert [event["version"] for event in events["events"]] == [1, 2, 3, 4, 5, 6] and events["next"] is None
    items = (await client.get("/api/inbox?limit=5")).json()
    assert len({item["id"] for item in items["items"]}) == 5 and items["total"] == 6 and items["next"]
