import asyncio

from support.office import office, pages, refusal, upload
from vorgang.core import exact_json

LEAD = "kind: person\nlistens: Anything\nrole: lead\nwrites: Answered"


async def test_the_inbox_is_filtered_and_paged_while_others_decide(tmp_path, opened, served, place):
    process = await opened(office(tmp_path, store=place, lead=LEAD))
    for case in "abcde":
        await process.submit("Anything" if case == "c" else "Asked", {"text": "x"}, case=case)
    await process.run(until_idle=True)
    client = await (await served(process)).client("viewer")
    listed = exact_json.dumps({"items": [item.as_json() for item in await process.inbox()], "total": 5, "next": None})
    assert (await client.get("/api/inbox")).text == listed

    first = (await client.get("/api/inbox?role=clerk&kind=task&limit=2")).json()
    for item in first["items"]:
        await process.decide(item["id"], "dismiss", by="somebody")
    rest = await pages(client, first["next"], "items")
    assert [[item["case"] for item in page] for page in (first["items"], *rest)] == [["a", "b"], ["d", "e"]]
    assert await pages(client, "/api/inbox?kind=held", "items") == [[]]
    for query in ("kind=odd", "after=nothing", "limit=0"):
        assert query.partition("=")[0] in refusal(await client.get(f"/api/inbox?{query}"), 422)


async def test_of_two_who_decide_at_once_one_wins_and_the_other_is_told_who(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path)))
    await process.submit("Asked", {"text": "x"}, case="c")
    await process.run(until_idle=True)
    address = f"/api/inbox/{(await process.inbox())[0].id}/decisions"
    one, other = [await server.client("clerk", name=name) for name in ("one", "other")]
    write = {"decision": "write", "why": "Checked.", "data": {"amount": 5, "letter": upload(b"Dear")}}

    assert '"clerk"' in refusal(await (await server.client("lead")).post(address, json=write), 403)
    refusal(await one.post("/api/inbox/nothing/decisions", json=write), 404)
    described = {"name": "a", "type": "text/plain", "size": 1, "sha256": "0" * 64}
    for more, said in [
        ({"by": "boss"}, "no such field"),
        ({"decision": "approve"}, "not possible"),
        ({"data": {"letter": "events.yaml"}}, "content_base64"),
        ({"result": [described]}, "not by its hash"),
    ]:
        assert said in refusal(await one.post(address, json=write | more), 422)

    answers = await asyncio.gather(one.post(address, json=write), other.post(address, json=write))
    won, lost = sorted(answers, key=lambda answer: answer.status_code)
    *_, decided, written = await process.log("c")
    assert (won.status_code, won.json()["id"], decided.data["why"]) == (201, decided.id, "Checked.")
    assert decided.by in ("one", "other") and refusal(lost, 409).startswith(f"{decided.by} has already decided")
    assert await process.attachment(written.data["letter"]["sha256"]) == b"Dear"

    auditor = await server.client("auditor")
    assert (await auditor.get("/api/traces/c")).text == exact_json.dumps({"runs": await process.trace("c")})
    refusal(await auditor.get("/api/traces/nothing"), 404)
