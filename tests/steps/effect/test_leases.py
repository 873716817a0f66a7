"""Real worker processes on the real clock."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import shop
from support.folders import cli, cli_json, freeze, make, wait_for


def slow_shop(tmp_path, http, repeat):
    target = shop.Shop(fault=lambda request: time.sleep(3) if len(server.seen) == 1 else None)
    server = http(target)
    make(tmp_path, shop.EVENTS, shop.settings(server, "1 min", "lease: 1s"), order=shop.effect(repeat, False))
    cli(tmp_path, "submit", "Ordered", "--data", '{"name": "a"}')
    return target, server


def outcomes(folder):
    return [event["type"] for event in cli_json(folder, "log")].count("Placed"), cli_json(folder, "inbox")


def test_a_call_longer_than_the_lease_happens_once(tmp_path, http, spawn):
    target, server = slow_shop(tmp_path, http, "never")
    assert [worker.wait() for worker in [spawn(tmp_path, "--until-idle"), spawn(tmp_path, "--until-idle")]] == [0, 0]
    assert (target.effects["a"], len(server.seen), outcomes(tmp_path)) == (1, 1, (1, []))


@pytest.mark.parametrize("repeat", ["never", "keyed"])
def test_a_frozen_worker_that_wakes_after_the_takeover_adds_no_second_outcome(tmp_path, http, spawn, repeat):
    target, server = slow_shop(tmp_path, http, repeat)
    frozen = spawn(tmp_path, "--until-idle")
    wait_for(lambda: server.seen)
    freeze(frozen, tmp_path)
    cli(tmp_path, "run", "--until-idle")
    assert [item["kind"] for item in cli_json(tmp_path, "inbox")] == ["unknown"] * (repeat == "never")
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait() == 0
    assert (target.effects["a"], outcomes(tmp_path)) == (1, (1, []))


def test_a_small_chaos_run_doubles_loses_and_fakes_nothing():
    script = Path(__file__).parents[3] / "benchmarks/chaos.py"
    done = subprocess.run(
        [sys.executable, script, "--actions", "400", "--workers", "2"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert figures["in_the_end"] == {"doubled": 0, "lost": 0, "falsely_confirmed": 0, "done": 400}
    assert min(figures["workers"]["killed"], figures["workers"]["frozen"], figures["needed_a_person"]) > 0
