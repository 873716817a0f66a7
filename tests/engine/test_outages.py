"""A resident worker waits an outage out, and whatever says how to fail still does."""

import asyncio
from datetime import timedelta

import pytest

from support.folders import READER, eventually, make, types, working
from support.servers import DROP, completion, served

EVENTS = "Asked: {from: outside, fields: {text: text}}\nRead: {}\nPlain: {from: outside}\nFailed: {final: true}"
STEPS = {
    "agent": READER,
    "lookup": "kind: lookup\nlistens: Asked\ncall: {path: /a}\nwrites: Read",
    "effect": "kind: effect\nlistens: Asked\ncall: {method: PUT, path: /a}\nrepeat: safe\nwrites: Read",
}


@pytest.fixture
def cut_off(tmp_path, opened, http, clock, place):
    """A process whose model and connection answer 503 until `up` is set, with ten cases."""

    async def start(step, connection="", limits="", cases=10, **more):
        server = http(lambda seen: completion({}) if process.up(seen) else (503, {}))
        settings = f"store: {place}\nconnections:\n  erp: {{type: http, base_url: '{server.url}', {connection}}}\n"
        process = await opened(
            make(tmp_path, EVENTS, served(server, f"{settings}limits: {{{limits}}}"), s=step, **more)
        )
        process.up, process.server = lambda seen: False, server
        for number in range(cases):
            await process.submit("Asked", {"text": f"case {chr(97 + number)}"})

        async def passing(fact, seconds=2):
            """Lets time pass until the fact holds."""

            async def holds():
                clock.advance(timedelta(seconds=seconds))
                await asyncio.sleep(0.1)
                return fact(await process.report())

            return await eventually(holds)

        process.passing = passing
        return process

    return start


def held(report):
    return sum(outage["count"] for outage in report["outages"])


@pytest.mark.parametrize("kind", STEPS)
async def test_an_outage_is_waited_out_with_one_probe_at_a_time(cut_off, kind):
    process = await cut_off(STEPS[kind])
    async with working(process):
        await process.passing(lambda report: held(report) == 10, seconds=0.5)
        before = len(process.server.seen)
        await process.passing(lambda report: len(process.server.seen) >= before + 3 and held(report) == 10, seconds=30)
        report = await process.report()
        assert [outage["name"] for outage in report["outages"]] == ["default" if kind == "agent" else "erp"]
        assert len(process.server.seen) < before + 10 and not report["open_items"] and not report["cost"]
        process.up = lambda seen: True
        await process.passing(lambda report: report["event_types"].get("Read") == 10, seconds=30)
    assert not await process.inbox() and not (await process.report())["outages"]


@pytest.mark.parametrize("kind", STEPS)
async def test_items_open_once_patience_has_ended(cut_off, clock, kind):
    process, began = await cut_off(STEPS[kind], limits="patience: 5 min", cases=2), clock.now()
    async with working(process):
        await process.passing(lambda report: sum(report["open_items"].values()) == 2, seconds=60)
    assert min(item.time for item in await process.inbox()) >= began + timedelta(minutes=5)


@pytest.mark.parametrize(
    ("step", "more", "ends"),
    [
        (STEPS["lookup"] + "\notherwise: Failed", {}, "Failed"),
        (STEPS["lookup"], {"connection": "attempts: 4"}, "vorgang.step_failed"),
        (STEPS["agent"] + "\noutcomes: {failed: Failed}", {}, "Failed"),
        (STEPS["agent"], {"hears": "kind: rule\nlistens: vorgang.agent_failed\nwrites: Failed"}, "Failed"),
        (STEPS["agent"] + "\ndegraded: {name: plain, if_down: default}", {}, "Read"),
    ],
    ids=["otherwise", "attempts", "outcomes", "listener", "degraded"],
)
async def test_what_says_how_to_fail_does_not_wait(cut_off, clock, step, more, ends):
    process, began = await cut_off(step, cases=4, **more), clock.now()
    async with working(process):
        await process.passing(lambda report: report["event_types"].get(ends) == 4, seconds=5)
    assert clock.now() - began < timedelta(hours=1)


async def test_one_case_that_the_target_chokes_on_is_no_outage(cut_off, clock):
    process, began = await cut_off(READER, cases=1), clock.now()
    process.up = lambda seen: b"case a" not in seen.body
    async with working(process):
        while not await process.inbox():
            read = (await types(process)).count("Read")
            await process.submit("Asked", {"text": "another"})
            await process.passing(lambda report, read=read: report["event_types"].get("Read", 0) > read, seconds=5)
    assert clock.now() - began < timedelta(hours=1) and len(await process.inbox()) == 1


async def test_another_worker_takes_up_what_was_held(cut_off, opened, tmp_path):
    process = await cut_off(READER)
    async with working(process):
        await process.passing(lambda report: held(report) == 10, seconds=0.5)
    process.up = lambda seen: True
    await (await opened(tmp_path)).run(until_idle=True)
    assert (await types(process)).count("Read") == 10


async def test_calls_that_were_refused_use_up_no_budget(cut_off):
    process = await cut_off(READER, limits="model_calls_per_day: 12, cost_per_day: 0.2")
    await process.run(until_idle=True)
    assert {item.reason for item in await process.inbox()} == {"unavailable"}
    process.up = lambda seen: True
    await process.decide_all("retry", by="clerk")
    await process.run(until_idle=True)
    assert (await types(process)).count("Read") == 10


async def test_a_hung_target_holds_up_only_its_own_work(cut_off):
    process = await cut_off(STEPS["effect"], cases=0, plain="kind: rule\nlistens: Plain\nwrites: Failed")
    process.server.answer = lambda seen: process.server.hang() if not process.server.ended.is_set() else DROP
    for _ in range(70):
        await process.submit("Asked", {"text": "a"})
    async with working(process):
        await eventually(lambda: len(process.server.seen) == 64)
        await process.submit("Plain", case="plain")
        await process.passing(lambda report: "Failed" in report["event_types"], seconds=0)
        assert "vorgang.effect_answered" not in await types(process, engine=True)
        process.server.ended.set()
