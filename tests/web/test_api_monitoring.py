import asyncio

from prometheus_client.parser import text_string_to_metric_families

from support.folders import eventually
from support.office import office, refusal
from vorgang.ports import StoreError
from vorgang.reports import totals
from vorgang.web import shared_query
from vorgang.web.api import monitoring

READER = "listens: Anything\nwrites: Answered"


async def scrape(client):
    families = text_string_to_metric_families((await client.get("/metrics")).text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


async def test_metrics_count_the_store_and_tell_nothing_of_a_case(tmp_path, opened, served, place, clock):
    process = await opened(office(tmp_path, store=place, reader=READER), {"reader": {}})
    for name in ("Asked", "Anything"):
        await process.submit(name, {"text": "Meier"}, case="Meier")
    await process.run(until_idle=True)
    await process.submit("Asked", {"text": "Meier"})
    await clock.sleep(600)
    found = await scrape(await (await served(process)).client("monitor"))
    expected = {
        ("vorgang_cases_total",): 2,
        ("vorgang_events_total", "Asked"): 2,
        ("vorgang_open_items", "task"): 1,
        ("vorgang_open_items", "unknown"): 0,
        ("vorgang_model_calls_total", "default", "reader"): 1,
        ("vorgang_work", "clerk"): 1,
    }
    assert {key: found[key] for key in expected} == expected and "Meier" not in str(found)
    assert 500 < found["vorgang_work_delay_seconds", "clerk"] <= 600


async def test_slow_figures_are_counted_in_the_background_and_only_once(tmp_path, opened, served, monkeypatch):
    monkeypatch.setattr(shared_query, "QUICK", 0)
    monkeypatch.setattr(shared_query, "REST", 0)
    server = await served(process := await opened(office(tmp_path)))
    client, store, go, asked = await server.client("monitor"), server.site.slow_reader, asyncio.Event(), []
    await scrape(client)
    await process.submit("Anything")

    async def slowly(query, *arguments, read=store.read):
        if query is totals.store_figures:
            asked.append(1)
            await go.wait()
        return await read(query, *arguments)

    async def cases():
        return (await scrape(client))["vorgang_cases_total",]

    monkeypatch.setattr(store, "read", slowly)
    assert [await cases() for _ in range(3)] == [0, 0, 0] and asked == [1]
    go.set()
    await eventually(cases)


async def test_health_is_open_and_says_only_whether_the_store_answers(tmp_path, opened, served, monkeypatch):
    server = await served(await opened(office(tmp_path)))
    stranger, go = await server.client(), asyncio.Event()
    assert (await stranger.get("/healthz")).json() == {"status": "ok"}

    async def broken(*_):
        raise StoreError("db.internal is gone")

    monkeypatch.setattr(server.site.reader, "read", broken)
    for client, path in ((stranger, "/healthz"), (await server.client("viewer"), "/api/inbox")):
        assert "db.internal" not in refusal(await client.get(path), 503)

    monkeypatch.setattr(server.site.reader, "read", lambda *_: go.wait())
    with monkeypatch.context() as hasty:
        hasty.setattr(monitoring, "PATIENCE", 0)
        refusal(await stranger.get("/healthz"), 503)
    go.set()
    assert (await stranger.head("/healthz")).status_code == 200
