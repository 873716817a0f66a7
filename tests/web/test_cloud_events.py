"""CloudEvents in and out, the feed's filter, typed decisions, and the probes."""

import pytest

from support.folders import make

EVENTS = "Schaden geprüft: {from: outside, fields: {text: text}}\nPaid: {fields: {amount: money}}"
EVENT = {
    "specversion": "1.0",
    "id": "1",
    "source": "/erp",
    "type": "Schaden geprüft",
    "subject": "S-1",
    "data": {"text": "a"},
}
STRUCTURED = {"Content-Type": "application/cloudevents+json; charset=utf-8"}
BINARY = {
    "ce-specversion": "1.0",
    "ce-id": "1",
    "ce-source": "/erp",
    "ce-type": "Schaden%20gepr%C3%BCft",
    "ce-subject": "S-1",
}


@pytest.fixture
async def client(tmp_path, opened, served):
    server = await served(
        await opened(make(tmp_path, EVENTS, pay="kind: person\nlistens: Schaden geprüft\nwrites: Paid"))
    )
    client = await server.client()
    client.headers["Authorization"], client.process = f"Bearer {await server.token('admin')}", server.site.process
    return client


async def test_source_and_id_tell_a_repeat_in_either_mode(client):
    first = await client.post("/api/events", json=EVENT, headers=STRUCTURED)
    again = await client.post("/api/events", json=EVENT["data"], headers=BINARY)
    assert (first.status_code, first.json()["case"], again.json()) == (201, "S-1", first.json())
    assert again.headers["Idempotent-Replayed"] == "true"
    assert (await client.post("/api/events", json=EVENT | {"source": "/crm"}, headers=STRUCTURED)).json()[
        "version"
    ] == 2
    assert (await client.post("/api/events", json={"text": "b"}, headers=BINARY)).status_code == 422
    assert (await client.post("/api/cases", json=EVENT | {"id": "2", "subject": "S-2"}, headers=STRUCTURED)).json()[
        "case"
    ] == "S-2"


@pytest.mark.parametrize(
    ("body", "headers", "status", "said"),
    [
        (EVENT | {"specversion": "0.3"}, STRUCTURED, 422, "specversion"),
        (EVENT | {"id": ""}, STRUCTURED, 422, "id"),
        (EVENT | {"data_base64": "eA=="}, STRUCTURED, 415, "must be JSON"),
        ([EVENT], {"Content-Type": "application/cloudevents-batch+json"}, 415, "one CloudEvent at a time"),
        ({"text": "a"}, {"ce-specversion": "1.0", "ce-id": "1", "ce-type": "x"}, 422, "ce-source"),
        ({"text": "a"}, BINARY | {"Content-Type": "text/xml"}, 415, "must be JSON"),
    ],
)
async def test_what_is_no_usable_cloud_event_is_refused(client, body, headers, status, said):
    answer = await client.post("/api/events", json=body, headers=headers)
    assert (answer.status_code, await client.process.log()) == (status, []) and said in answer.text


async def test_the_feed_filters_by_type_and_speaks_cloud_events(client):
    for id in "12":
        await client.post("/api/events", json=EVENT | {"id": id, "subject": f"S-{id}"}, headers=STRUCTURED)
        await client.process.run(until_idle=True)
    url, found = "/api/events?type=Schaden geprüft&format=cloudevents&limit=1", []
    while (page := (await client.get(url)).json())["events"]:
        found, url = [*found, *page["events"]], page["next"]
    own = [{key: event[key] for key in ("specversion", "type", "subject", "data")} for event in found]
    assert own == [
        {"specversion": "1.0", "type": EVENT["type"], "subject": f"S-{id}", "data": EVENT["data"]} for id in "12"
    ]


async def test_the_answer_to_a_task_has_a_schema(client):
    schemas = (await client.get("/openapi.json")).json()["components"]["schemas"]
    typed, other = (schemas[one["$ref"].rpartition("/")[2]] for one in schemas["Decision"]["oneOf"])
    assert (typed["properties"]["type"], typed["properties"]["data"]["required"]) == ({"const": "Paid"}, ["amount"])
    assert "approve" in other["properties"]["decision"]["enum"]


async def test_a_sealed_store_is_alive_and_not_ready(client, tmp_path):
    assert [(await client.get(path)).status_code for path in ("/livez", "/readyz")] == [200, 200]
    await client.process.export(tmp_path / "move.export", move=True)
    assert [(await client.get(path)).status_code for path in ("/livez", "/readyz")] == [200, 503]
