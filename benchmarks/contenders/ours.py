"""Vorgang, through its public API. Submitting is inside the time, and what was stored is checked after it."""

import asyncio
import itertools
import random
import re
import time
from datetime import UTC, datetime
from decimal import Decimal

import vorgang
from contenders import STEPS, require, serve
from vorgang.testing import ScriptedModel

CHAIN = [f"Step {number}" for number in range(STEPS + 1)]
WARM_UP = 5  # cases


async def timed(process, inputs):
    """Steps per second, and each case's events."""
    began = time.perf_counter()
    first = await asyncio.gather(*(process.submit(CHAIN[0], data) for data in inputs))
    await process.run(until_idle=True)
    rate = len(inputs) * STEPS / (time.perf_counter() - began)
    logs = [await process.log(event.case) for event in first]
    for log in logs:
        require([event.type for event in log] == CHAIN, f"a case has {[(event.type, event.data) for event in log]}.")
    return rate, logs


async def rules(folder, cases, repeats):
    async def run(count):
        rate, logs = await timed(process, [{"number": number} for number in range(count)])
        require([log[-1].data["number"] - STEPS for log in logs] == list(range(count)), "a sum is wrong.")
        return rate

    async with vorgang.Vorgang(folder) as process:
        await run(WARM_UP)
        return [await run(cases) for _ in range(repeats)]


def claim(number):
    """No two are alike, so that nothing learnt from one case serves the next."""
    euros = f"{1000 + number:,}".replace(",", ".")
    return (
        f"Guten Tag, am {number % 28 + 1}. März 2020 wurde mein Auto auf dem Parkplatz zerkratzt. "
        f"Die Werkstatt verlangt {euros},50 EUR. Meine Vertragsnummer ist KH-{400000 + number}."
    )


def reading(text):
    day, euros, contract = re.search(r"am (\d+)\. März.*?verlangt ([\d.]+),50.*?(KH-\d+)", text).groups()
    amount, note = Decimal(euros.replace(".", "") + ".5"), f"Kratzer, Vertrag {contract}, {euros},50 EUR."
    return {"kind": "kfz", "day": f"2020-03-{day:0>2}", "amount": amount, "note": note}


async def agents(folder, cases, repeats, delay):
    """The scripted model takes `delay` seconds."""
    numbers, warm = itertools.count(), False

    async def answer(request):
        require("enum" in request.schema["properties"]["amount"], "the schema was not narrowed.")
        model.requests.clear()  # a real model keeps none
        if delay and warm:
            await asyncio.sleep(delay)
        return reading(request.messages[request.case_at]["content"])

    async def run(count):
        rate, logs = await timed(process, [{"text": claim(next(numbers))} for _ in range(count)])
        require(all(log[-1].data == reading(log[0].data["text"]) for log in logs), "an answer is wrong.")
        return rate

    model = ScriptedModel({f"step{number + 1}": answer for number in range(STEPS)})
    async with vorgang.Vorgang(folder, models={"default": model}) as process:
        earlier = (await process.report())["model_calls"]
        await run(WARM_UP)
        warm = True
        rates = [await run(cases) for _ in range(repeats)]
        report = await process.report()
    calls = earlier + (WARM_UP + cases * repeats) * STEPS
    require(report["model_calls"] == calls and report["cost"] > 0, f"the ledger does not have {calls} priced calls.")
    return rates


async def together(folder, repeats, delay):
    """Seconds for one case of three independent agents, on a scripted model that takes `delay` seconds."""

    async def answer(request):
        await asyncio.sleep(delay)
        return reading(request.messages[request.case_at]["content"])

    async def run(number):
        began = time.perf_counter()
        event = await process.submit(CHAIN[0], {"text": claim(number)})
        await process.run(until_idle=True)
        seconds = time.perf_counter() - began
        require([one.type for one in await process.log(event.case)] == CHAIN[:4], "an agent has not answered.")
        return seconds

    model = ScriptedModel(dict.fromkeys(("step1", "step2", "step3"), answer))
    async with vorgang.Vorgang(folder, models={"default": model}) as process:
        return [await run(number) for number in range(repeats)]


async def latency(folder, cases):
    """Milliseconds until the first run has its case in hand: from the append's commit, and from calling `submit`."""
    stored, done, stop, chance = {}, asyncio.Event(), asyncio.Event(), random.Random(1)
    found = {"stored": [], "called": []}

    def on_event(event):
        stored[event.id] = datetime.now(UTC)
        if event.type == CHAIN[-1]:
            done.set()

    async with vorgang.Vorgang(folder) as process:
        worker = asyncio.create_task(process.run(stop=stop, on_event=on_event))
        for _ in range(cases):
            await asyncio.sleep(chance.uniform(0.02, 0.06))  # the worker comes to rest, out of step with its polling
            done.clear()
            called = datetime.now(UTC)
            event = await process.submit(CHAIN[0], {"number": 0})
            await asyncio.wait_for(done.wait(), 60)
            started = min(datetime.fromisoformat(run["started"]) for run in await process.trace(event.case))
            found["stored"].append((started - stored[event.id]).total_seconds() * 1000)
            found["called"].append((started - called).total_seconds() * 1000)
        stop.set()
        await worker
    return found


async def queue(folder, cases):
    """Leaves work for another process, and names its cases."""
    async with vorgang.Vorgang(folder) as process:
        events = await asyncio.gather(*(process.submit(CHAIN[0], {"number": number}) for number in range(cases)))
    return [event.case for event in events]


if __name__ == "__main__":
    serve(rules, agents, together, latency, queue)
