"""Providers that say "later", and the limit on calls at once. The answers are scripted."""

import threading
from collections import Counter
from datetime import timedelta

import pytest

from support.folders import READER, eventually, make, types, working
from support.providers import model_entry, says
from support.servers import completion

BUSY = (429, {"error": {"type": "rate_limit_error"}})


async def wait_out(process, clock):
    await process.run(until_idle=True)
    while waiting := (await process.report())["waiting"]:
        clock.advance(min(row["due"] for row in waiting) - clock.now())
        await process.run(until_idle=True)


@pytest.mark.parametrize(
    ("provider", "status", "header"),
    [
        ("anthropic", 529, {"retry-after": "120"}),
        ("openai", 429, {"Retry-After": "Thu, 05 Mar 2026 09:02:00 GMT"}),
        ("azure", 429, {"retry-after-ms": "120000"}),
        ("llamacpp", 503, {"Retry-After": "120"}),
    ],
)
async def test_a_wait_is_kept_and_the_try_is_booked_at_no_cost(asked, clock, provider, status, header):
    process = await asked(provider, (status, {}, header), model="price: {input: 1, output: 1}")
    report = await process.report()
    assert report["waiting"][0]["due"] == clock.now() + timedelta(seconds=120)
    assert (report["call_outcomes"], report["cost"]) == ({"throttled": 1}, 0)


async def test_throttled_tries_use_up_neither_repairs_nor_the_calls_of_an_input(asked, clock):
    replies = [BUSY, BUSY, completion("no"), BUSY, BUSY, BUSY, completion({})]
    process = await asked("openai", *replies, more="limits: {repairs: 1, model_calls_per_input: 2}")
    await wait_out(process, clock)
    assert (await process.report())["call_outcomes"] == {"throttled": 5, "invalid": 1, "accepted": 1}


async def test_throttling_buys_no_more_repairs(asked):
    process = await asked("openai", completion("no"), BUSY, completion("no"), more="limits: {repairs: 1}")
    assert (await process.report())["call_outcomes"] == {"throttled": 1, "invalid": 2}


async def test_a_provider_that_throttles_for_an_hour_is_down(asked, clock):
    began = clock.now()
    process = await asked("openai", (*BUSY, {"Retry-After": "1200"}))
    await wait_out(process, clock)
    assert ([item.reason for item in await process.inbox()], clock.now() - began) == (
        ["unavailable"],
        timedelta(hours=1),
    )


async def test_a_burst_of_cases_gets_through_a_rate_limit(provided, clock):
    began, served, lock = clock.now(), Counter(), threading.Lock()

    def three_a_minute(request):
        with lock:
            served[minute := (clock.now() - began) // timedelta(minutes=1)] += 1
            return says("anthropic", {}) if served[minute] <= 3 else (*BUSY, {"Retry-After": "61"})

    process = await provided("anthropic", three_a_minute)
    for number in range(20):
        await process.submit("Asked", {"text": "a"}, case=f"c{number}")
    await wait_out(process, clock)
    assert ((await types(process)).count("Read"), await process.inbox()) == (20, [])
    assert (await process.report())["model_calls"] == len(process.server.seen) > 40


async def test_each_model_has_its_own_limit_on_calls_at_once(tmp_path, opened, http):
    release = threading.Event()

    def held(request):
        release.wait(60)
        return completion({})

    slow, quick = http(held), http(lambda request: completion({}))
    models = f"default: {model_entry('vllm', slow, 'concurrency: 3')}, quick: {model_entry('vllm', quick)}"
    events = "Asked: {from: outside}\nOther: {from: outside}\nRead:"
    other = "listens: Other\nwrites: Read\nmodel: quick"
    process = await opened(make(tmp_path, events, f"models: {{{models}}}", reader=READER, other=other))
    for _ in range(8):
        await process.submit("Asked")

    async def read(count):
        return (await types(process)).count("Read") == count

    async with working(process):
        try:
            await eventually(lambda: len(slow.seen) >= 3)
            await process.submit("Other")
            await eventually(lambda: read(1))
            assert len(slow.seen) == 3
        finally:
            release.set()
        await eventually(lambda: read(9))
