import asyncio
import hashlib
import json

from support.desk import PHOTO
from support.folders import edit
from support.office import ASKED, office, pages, refusal, upload
from vorgang.core import exact_json


async def test_a_case_is_opened_added_to_and_read_as_in_the_log(tmp_path, opened, served, place):
    process = await opened(office(tmp_path, store=place))
    client = await (await served(process)).client("clerk", name="Änne")
    exact = '{"type": "Asked", "data": {"text": "a", "amount": 12345678901234567890.10}, "case": "S/26 ä?", "at": "2026-03-01T10:00+01:00"}'
    first = await client.post("/api/cases", content=exact)
    [event] = await process.log("S/26 ä?")
    assert (first.status_code, first.text) == (201, exact_json.dumps(event.as_json()))
    assert '"amount":12345678901234567890.10' in first.text and first.json()["time"] == "2026-03-01T09:00:00+00:00"
    assert event.notes["submitted_by"] == "Änne"

    address = first.headers["location"]
    assert "exists already" in refusal(await client.post("/api/cases", content=exact), 409)
    added = await asyncio.gather(*(client.post(address, json=ASKED | {"expected_version": 1}) for _ in range(4)))
    assert sorted(answer.status_code for answer in added) == [201, 409, 409, 409]
    assert (await client.post(address, json=ASKED)).json()["version"] == 3
    listed = await pages(client, f"{address}?limit=2", "events")
    assert [[event["version"] for event in page] for page in listed] == [[1, 2], [3]]

    refusal(await client.post("/api/cases/other/events", json=ASKED), 404)
    refusal(await client.get("/api/cases/%00/events"), 404)
    assert len(await process.log()) == 3


async def test_a_key_makes_one_event_at_once_after_a_restart_and_under_other_files(tmp_path, opened, served, place):
    server = await served(process := await opened(office(tmp_path, store=place)))
    client, key = await server.client("submitter"), {"Idempotency-Key": "k"}
    body = {"type": "Asked", "data": {"text": "a", "photo": upload(PHOTO)}, "case": "c"}
    answers = await asyncio.gather(*(client.post("/api/cases", json=body, headers=key) for _ in range(8)))
    assert {(one.status_code, one.text) for one in answers} == {(201, answers[0].text)}
    assert sum("idempotent-replayed" in one.headers for one in answers) == 7

    edit(tmp_path / "events.yaml", "text: text", "text: integer")
    client.base_url = (await served(await opened(tmp_path))).url
    refusal(await client.post("/api/cases", json=ASKED), 422)
    respelled = json.dumps(body, sort_keys=True, indent=1)
    again = await client.post("/api/cases", content=respelled, headers={"Idempotency-Key": '"k"'})
    assert (again.status_code, again.text) == (201, answers[0].text) and len(await process.log()) == 1


async def test_a_key_belongs_to_one_request_and_one_user(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path)))
    one, other = await server.client("submitter", name="one"), await server.client("submitter", name="other")
    key = {"Idempotency-Key": "k"}
    refusal(await one.post("/api/cases", json={"type": "Asked"}, headers=key), 422)  # this does not use the key up
    first = await one.post("/api/cases", json=ASKED, headers=key)
    case, address = first.json()["case"], first.headers["location"]
    for path, more in (("/api/cases", {"data": {"text": "b"}}), ("/api/cases", {"at": "2026-01-01"}), (address, {})):
        assert "different request" in refusal(await one.post(path, json=ASKED | more, headers=key), 422)
    assert (await other.post("/api/cases", json=ASKED, headers=key)).json()["case"] != case
    assert (await process.submit("Asked", {"text": "a"}, id="k")).case != case
    for bad in ("", '""', "k" * 256, "ä".encode()):
        refusal(await one.post("/api/cases", json=ASKED, headers={"Idempotency-Key": bad}), 400)

    await process.erase(case, by="clerk")
    refusal(await one.post("/api/cases", json=ASKED, headers=key), 410)
    refusal(await one.post(address, json=ASKED), 410)
    assert len(await process.log()) == 4


async def test_bad_input_is_named_and_nothing_is_stored(tmp_path, opened, served):
    client = await (await served(process := await opened(office(tmp_path)))).client("clerk")

    def data(text):
        return f'{{"type": "Anything", "data": {{"x": {text}}}}}'

    for body, status, said in [
        ("", 400, "Expecting value"),
        (b"\xff{}", 400, "not UTF-8"),
        (data("NaN"), 400, "data.x: NaN is not a JSON number"),
        (data("1e999999999"), 400, "more than 100 digits"),
        (data('1, "x": 2'), 400, 'the key "x" appears twice'),
        (data('"\\ud800"'), 400, "surrogate"),
        (data('"\\u0000"'), 400, "NUL"),
        (data("[" * 50 + "]" * 50), 400, "nested deeper"),
        (data("[" * 100_000), 400, "nested deeper"),
        (data("[" + "0," * 2_000_000 + "0]"), 413, "Apart from files"),
        ("[]", 422, "must be a JSON object"),
        ("{}", 422, "type: this field is required"),
        ('{"type": "Asked", "dta": {}}', 422, 'Did you mean "data"'),
        ('{"type": "Asket"}', 422, 'Did you mean "Asked"'),
        ('{"type": "Answered"}', 422, "from: outside"),
        ('{"type": "vorgang.decided"}', 422, "from: outside"),
        ('{"type": "Asked", "data": {"text": "a", "amount": "1"}}', 422, 'amount: "1" is not a number'),
        ('{"type": "Anything", "at": "soon"}', 422, "must look like"),
        ('{"type": "Anything", "case": " "}', 422, "The case id must"),
        ('{"type": "Anything", "case": ".."}', 422, "The case id must"),
        ('{"type": "Anything", "case": "vorgang.mail.1"}', 422, "cannot begin"),
    ]:
        assert said in refusal(await client.post("/api/cases", content=body), status)
    assert await process.log() == []


async def test_a_file_comes_as_its_bytes_and_never_by_path_or_hash(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path)))
    sender, reader = await server.client("submitter"), await server.client("viewer")
    files = {"text": "a", "photo": upload(PHOTO, "../../x.png"), "papers": [upload(b"<script>1</script>", "a.html")]}
    stored = (await sender.post("/api/cases", json={"type": "Asked", "data": files})).json()["data"]
    photo = stored["photo"]
    assert photo == {
        "name": "x.png",
        "type": "image/png",
        "size": len(PHOTO),
        "sha256": hashlib.sha256(PHOTO).hexdigest(),
    }
    assert (await reader.get(f"/api/files/{photo['sha256']}")).content == PHOTO
    page = await reader.get(f"/api/files/{stored['papers'][0]['sha256']}")
    assert page.headers["content-type"] == "application/octet-stream"

    for value, said in [
        (".env", "content_base64"),
        (str(tmp_path / "events.yaml"), "content_base64"),
        (photo, "not by its hash"),
        (upload(b"a") | {"sha256": photo["sha256"]}, "not described"),
        ({"name": "a", "content_base64": "a b"}, "is not base64"),
        (upload(b""), "empty"),
    ]:
        for data in ({"photo": value}, {"papers": [value]}):
            assert said in refusal(
                await sender.post("/api/cases", json={"type": "Asked", "data": {"text": "a"} | data}), 422
            )
    hidden = {"type": "Anything", "data": {"deep": [{"file": photo}]}}
    assert "data.deep[0].file" in refusal(await sender.post("/api/cases", json=hidden), 422)
    assert len(await process.log()) == 1
