"""Every repeat class against every fault, with and without a read-back. Effects are counted at the target."""

import asyncio
import signal
import subprocess
import sys
from datetime import timedelta

import pytest

from support.folders import ending
from support.shop import CLASSES

# Effects at the target, and how the action ends: without `verify`, and with it.
DONE = ((1, "unverified"), (1, "verified"))
ARRIVED = ((1, "unknown"), (1, "verified"))
NEVER_ARRIVED = ((0, "unknown"), (0, "unknown"))
FAILED = ((0, "failed"), (0, "failed"))
LIED = ((0, "unverified"), (0, "unconfirmed"))

FAULTS = {
    #                                   safe, keyed, natural_key, never
    (): (DONE, DONE, DONE, DONE),
    ("dropped",): (DONE, DONE, DONE, ARRIVED),
    ("hangs",): (DONE, DONE, DONE, ARRIVED),
    ("5xx after",): (DONE, DONE, DONE, ARRIVED),
    ("5xx before",): (DONE, DONE, DONE, NEVER_ARRIVED),
    ("dropped before",): (DONE, DONE, DONE, NEVER_ARRIVED),
    ("429", "429"): (DONE, DONE, DONE, DONE),
    ("429",) * 6: (FAILED, FAILED, FAILED, FAILED),
    ("5xx after",) * 6: (ARRIVED, ARRIVED, ARRIVED, ARRIVED),
    ("refused",): (FAILED, FAILED, FAILED, FAILED),
    ("dropped", "refused"): (ARRIVED, ARRIVED, ARRIVED, ARRIVED),
    ("lies",): (LIED, LIED, LIED, LIED),
}
KILLS = {
    "before the start is stored": (DONE, DONE, DONE, DONE),
    "before the call": (DONE, DONE, DONE, NEVER_ARRIVED),
    "during the call": (DONE, DONE, DONE, ARRIVED),
    "before the answer is stored": (DONE, DONE, DONE, ARRIVED),
    "after the answer is stored": (DONE, DONE, DONE, DONE),
    "before the outcome is stored": (DONE, DONE, DONE, DONE),
    "after the outcome is stored": (DONE, DONE, DONE, DONE),
}
every_way = pytest.mark.parametrize(
    ("repeat", "verify"), [(repeat, verify) for repeat in CLASSES for verify in (False, True)]
)

DYING_WORKER = """
import asyncio, os, signal, sys, vorgang
from datetime import datetime
from vorgang.engine.context import Context
from vorgang.testing import ManualClock

folder, now, boundary = sys.argv[1:]
commit = Context.commit
NAMES = {"vorgang.effect_started": "start", "vorgang.effect_answered": "answer", "Placed": "outcome"}

async def commit_or_die(self, change):
    stored = [NAMES.get(event.type) for event in change.events]
    if boundary in [f"before the {name} is stored" for name in stored]:
        os.kill(os.getpid(), signal.SIGKILL)
    refusal = await commit(self, change)
    if boundary in [f"after the {name} is stored" for name in stored] or ("start" in stored and boundary == "before the call"):
        os.kill(os.getpid(), signal.SIGKILL)
    return refusal

async def main():
    async with vorgang.Vorgang(folder, clock=ManualClock(datetime.fromisoformat(now))) as process:
        await process.run(until_idle=True)

Context.commit = commit_or_die
asyncio.run(main())
"""


async def holds(process, expected, repeat, verify):
    assert (process.shop.effects["a"], await ending(process)) == expected[CLASSES.index(repeat)][verify]
    assert len({(request.headers["idempotency-key"], request.body) for request in process.writes()}) <= 1


@every_way
@pytest.mark.parametrize("faults", FAULTS, ids=lambda faults: "+".join(faults) or "no fault")
async def test_a_fault_never_doubles_an_effect_nor_fakes_one(ordered, repeat, verify, faults):
    process = await ordered(repeat, *faults, verify=verify, timeout="1s" if "hangs" in faults else "10s")
    await holds(process, FAULTS[faults], repeat, verify)


async def killed(ordered, folder, clock, repeat, verify, boundary):
    process = await ordered(repeat, *["hangs"] * (boundary == "during the call"), verify=verify, run=False)
    worker = subprocess.Popen([sys.executable, "-c", DYING_WORKER, folder, clock.now().isoformat(), boundary])
    process.shop.hang = worker.kill
    assert await asyncio.to_thread(worker.wait) == -signal.SIGKILL
    return process


@every_way
@pytest.mark.parametrize("boundary", KILLS)
async def test_kill_9_at_any_boundary_gives_one_effect_or_one_question(
    ordered, tmp_path, clock, repeat, verify, boundary
):
    process = await killed(ordered, tmp_path, clock, repeat, verify, boundary)
    clock.advance(timedelta(seconds=40))
    await process.run(until_idle=True)
    await holds(process, KILLS[boundary], repeat, verify)


@every_way
async def test_past_its_lifetime_a_key_licenses_no_repeat(ordered, tmp_path, clock, repeat, verify):
    process = await killed(ordered, tmp_path, clock, repeat, verify, "during the call")
    clock.advance(timedelta(hours=2))
    await process.run(until_idle=True)
    await holds(process, (DONE, ARRIVED, DONE, ARRIVED), repeat, verify)
