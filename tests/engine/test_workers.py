"""Real worker processes that are stopped, killed and frozen. The model is a scripted server."""

import asyncio
import signal
import threading
from decimal import Decimal

from support.folders import READER, cli, cli_json, freeze, make, wait_for
from support.servers import completion, in_turn, served


def logged(folder):
    return [event["type"] for event in cli_json(folder, "log")]


def asked(tmp_path, server, more="lease: 1s"):
    folder = make(tmp_path, settings=served(server, more), reader=READER)
    cli(folder, "submit", "Asked", "--data", '{"text": "a"}')
    return folder


def test_ctrl_c_hands_a_run_back_at_once(tmp_path, http, spawn):
    server = http(in_turn(lambda _: server.hang(), completion({})))
    worker = spawn(folder := asked(tmp_path, server, "lease: 1h"))
    wait_for(lambda: server.seen)
    worker.send_signal(signal.SIGINT)
    assert worker.wait() == 0
    cli(folder, "run", "--until-idle")
    assert logged(folder) == ["Asked", "Read"]
    assert cli_json(folder, "report")[0]["call_outcomes"] == {"cancelled": 1, "accepted": 1}


def test_after_kill_9_the_run_is_taken_over_and_the_lost_call_stays_booked(tmp_path, http, spawn):
    server = http(in_turn(lambda _: server.hang(), completion({})))
    worker = spawn(folder := asked(tmp_path, server))
    wait_for(lambda: server.seen)
    worker.kill()
    cli(folder, "run", "--until-idle")
    [report] = cli_json(folder, "report")
    assert (logged(folder), report["call_outcomes"]) == (["Asked", "Read"], {"reserved": 1, "accepted": 1})
    assert report["cost"] > Decimal("0.01")


def test_a_run_that_keeps_killing_its_worker_goes_to_a_person(tmp_path, http, spawn):
    server = http(lambda _: server.hang())
    folder = asked(tmp_path, server, "lease: 500ms")
    for deaths in range(3):
        worker = spawn(folder)
        wait_for(lambda deaths=deaths: len(server.seen) > deaths)
        worker.kill()
    cli(folder, "run", "--until-idle")
    assert ([item["reason"] for item in cli_json(folder, "inbox")], len(server.seen)) == (["crashed"], 3)


def test_a_worker_that_lost_its_lease_pays_but_cannot_append(tmp_path, http, spawn):
    go = threading.Event()
    server = http(in_turn(lambda _: go.wait() and completion({"note": "late"}), completion({"note": "new"})))
    frozen = spawn(folder := asked(tmp_path, server, "lease: 2s"), "--until-idle")
    wait_for(lambda: server.seen)
    freeze(frozen, folder)
    cli(folder, "run", "--until-idle")
    go.set()
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait() == 0
    assert [event["data"] for event in cli_json(folder, "log")][1:] == [{"note": "new"}]
    [report] = cli_json(folder, "report")
    assert (report["input_tokens"], report["run_ends"]) == (200, {"goal reached": 1})


async def test_two_workers_share_many_cases_and_do_each_once(tmp_path, opened):
    async def slowly(_):
        await asyncio.sleep(0.005)
        return {}

    folder = make(tmp_path, reader=READER)
    first, second = [await opened(folder, {"reader": slowly}, clock=None) for _ in range(2)]
    for number in range(40):
        await first.submit("Asked", {"text": str(number)})
    await asyncio.gather(first.run(until_idle=True), second.run(until_idle=True))
    assert (await first.report())["event_types"] == {"Asked": 40, "Read": 40}
    assert len(first.model.requests) + len(second.model.requests) == 40
