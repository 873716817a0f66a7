import asyncio
import os
import signal
import ssl
import sys
import threading
from contextlib import asynccontextmanager, closing
from datetime import timedelta

import pytest
import trustme
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client

import vorgang
from support import desk, shop
from support import temporal as temporal_support
from support.folders import EVENTS, READER, cli, eventually, make, types, working
from support.servers import completion, free_port, served
from vorgang.core.event import new_id
from vorgang.fleet import worker
from vorgang.ports import StoreError

CASE, TEXT = "kundin@example.org", "Mein Auto ist zerkratzt"
CHAIN = f"{EVENTS}Ordered: {{fields: {{name: text}}}}\nPlaced: {{fields: {{id: text}}}}\n"
RULE = "kind: rule\nlistens: Read\nwrites: Ordered\nwith: {name: Lackstift}"


@pytest.fixture(autouse=True)
def own_server_only(monkeypatch):
    monkeypatch.setattr(worker, "SWEEP", 0.5)
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def prefix():
    return new_id()


@pytest.fixture
def fleet(temporal, prefix):
    return lambda address=temporal.address, **options: vorgang.Fleet(address, prefix=prefix, **options)


@pytest.fixture
def target():
    return shop.Shop()


@pytest.fixture
def orders(tmp_path, postgres, http, target):
    """One effect that must never be repeated."""
    settings = shop.settings(http(target), "30s", f"store: {postgres.database()}\nlease: 2s")
    return make(tmp_path, shop.EVENTS, settings, order=shop.effect("never", False))


@pytest.fixture
async def process(orders):
    async with vorgang.Vorgang(orders) as process:
        yield process


@asynccontextmanager
async def member(folder, fleet):
    """A worker of the fleet. Yields the types of the events that it writes."""
    stop, written = asyncio.Event(), []
    async with vorgang.Vorgang(folder) as process:
        task = asyncio.create_task(process.run(fleet=fleet, stop=stop, on_event=lambda e: written.append(e.type)))
        try:
            yield written
        finally:
            stop.set()
            await task


async def order(process, count=1):
    for number in range(count):
        await process.submit("Ordered", {"name": f"order-{number}"})
    return {f"order-{number}": 1 for number in range(count)}


async def placed(process, count=1):
    async def all_placed():
        return (await types(process)).count("Placed") == count

    await eventually(all_placed)


async def workflows(server, prefix, namespace="default", at_least=1):
    client = await Client.connect(server.address, namespace=namespace)

    async def listed():
        found = [one async for one in client.list_workflows() if one.id.startswith(prefix)]
        return len(found) >= at_least and [client.get_workflow_handle(one.id, run_id=one.run_id) for one in found]

    return await eventually(listed)


async def test_each_machine_runs_only_its_queues_and_temporal_sees_only_ids(
    tmp_path, postgres, http, target, temporal, fleet, prefix, monkeypatch
):
    model = http(lambda request: completion({"note": TEXT}))
    more = shop.settings(http(target), more=f"store: {postgres.database()}")
    settings = served(model, more, price="api_key: '${MODEL_KEY}'")
    steps = {"reader": READER, "choose": RULE, "order": shop.effect("never", False)}
    keyless, keyed = (make(tmp_path / name, CHAIN, settings, **steps) for name in ("keyless", "keyed"))
    (keyed / ".env").write_text("MODEL_KEY=secret-of-the-model")
    async with (
        vorgang.Vorgang(keyed) as process,
        member(keyed, fleet(take=["models"], relay=False)) as by_models,
        member(keyless, fleet(take=["rules"])) as by_rules,
        member(keyless, fleet(take=["effects"], relay=False)) as by_effects,
    ):
        await process.submit("Asked", {"text": TEXT}, case=CASE)
        await placed(process)
    assert (by_models, by_rules, by_effects[-1]) == (["Read"], ["Ordered"], "Placed")
    assert target.effects == {"Lackstift": 1}

    for handle in await workflows(temporal, prefix, at_least=3):
        stored = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)
        assert handle.id.split(".")[1].split("-")[0].encode() in stored
        for word in (CASE, TEXT, "Lackstift", "secret-of-the-model", "reader", "choose", "Asked"):
            assert word.encode() not in stored

    with pytest.raises(vorgang.VorgangError, match="MODEL_KEY"):
        async with vorgang.Vorgang(keyless) as process:
            await process.run(fleet=fleet(take=["model:default"]), until_idle=True)


async def test_relays_and_plain_workers_side_by_side_do_each_effect_once(orders, process, target, fleet):
    wanted = await order(process, 20)
    async with member(orders, fleet()) as first, member(orders, fleet()) as second:
        await eventually(lambda: first or second)
        async with working(process):
            await placed(process, 20)
    assert target.effects == wanted
    assert not await process.inbox()


async def test_doubled_and_terminated_hand_offs_neither_repeat_nor_cut_a_call(
    orders, process, target, temporal, fleet, prefix
):
    release, client = threading.Event(), await Client.connect(temporal.address)
    target.fault = lambda request: release.wait(30) and None
    wanted = await order(process)
    async with member(orders, fleet()) as written:
        await eventually(lambda: written)
        [first] = await workflows(temporal, prefix)
        await first.terminate()
        row = (await process.log())[-1].run
        await asyncio.sleep(3)  # past the lease, and past the heartbeat that learns of the termination
        again = {"id": new_id(), "task_queue": f"{prefix}.effects"}
        assert await client.execute_workflow("vorgang.work", row, **again) is False
        release.set()
        await placed(process)
        assert await client.execute_workflow("vorgang.work", row, **again) is False
    assert target.effects == wanted


async def test_the_sweep_repairs_terminated_workflows(orders, process, target, temporal, fleet, prefix):
    wanted = await order(process, 3)
    async with member(orders, fleet(take=["rules"])):
        for handle in await workflows(temporal, prefix, at_least=3):
            await handle.terminate()
        assert not target.effects
        async with member(orders, fleet(take=["effects"], relay=False)):
            await placed(process, 3)
    assert target.effects == wanted


async def test_wiping_temporal_loses_nothing(orders, process, target, fleet, prefix):
    wanted = await order(process, 3)
    with closing(temporal_support.Temporal()) as server:
        async with member(orders, fleet(server.address, take=["rules"])):
            await workflows(server, prefix, at_least=3)
            server.close()
            await asyncio.to_thread(server.start)
            async with member(orders, fleet(server.address, take=["effects"], relay=False)):
                await placed(process, 3)
    assert target.effects == wanted


async def test_a_killed_workers_call_is_not_sent_again(orders, process, target, temporal, fleet, prefix, spawn):
    release = threading.Event()
    target.fault, target.hang = lambda request: "hangs", lambda: release.wait(30)
    wanted = await order(process)
    doomed = spawn(orders, "--temporal", temporal.address, "--prefix", prefix)
    await eventually(lambda: target.effects)
    doomed.kill()
    await process.run(fleet=fleet(), until_idle=True)
    release.set()
    assert [item.kind for item in await process.inbox()] == ["unknown"]
    assert target.effects == wanted


async def test_ctrl_c_finishes_the_call_and_temporal_has_the_rate(orders, process, target, temporal, prefix, spawn):
    arrived, release = threading.Event(), threading.Event()
    target.fault = lambda request: arrived.set() or (release.wait(30) and None)
    await order(process)
    running = spawn(orders, "--temporal", temporal.address, "--prefix", prefix, "--take=effects", "--rate=effects=7")
    await eventually(arrived.is_set)
    asked = DescribeTaskQueueRequest(
        namespace="default",
        task_queue=TaskQueue(name=f"{prefix}.effects"),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    described = await (await Client.connect(temporal.address)).workflow_service.describe_task_queue(asked)
    assert [poller.rate_per_second for poller in described.pollers] == [7]
    running.send_signal(signal.SIGINT)
    await asyncio.sleep(0.5)
    release.set()
    assert await asyncio.to_thread(running.wait, 30) == 0
    assert await types(process) == ["Ordered", "Placed"]


@pytest.mark.usefixtures("temporal")  # skips where there is none
async def test_ctrl_c_ends_a_worker_whose_temporal_is_gone(orders, process, spawn):
    await order(process)
    with closing(temporal_support.Temporal()) as server:
        running = spawn(orders, "--temporal", server.address)
        await placed(process)
    await process.submit("Ordered", {"name": "late"})
    running.send_signal(signal.SIGINT)
    assert await asyncio.to_thread(running.wait, 40) == 0


async def test_a_stores_error_ends_the_worker_and_stays_out_of_temporal(process, temporal, fleet, prefix, monkeypatch):
    async def broken(*_):
        raise StoreError(CASE)

    await order(process)
    monkeypatch.setattr(process._store, "claim_row", broken)
    with pytest.raises(StoreError):
        await process.run(fleet=fleet(), until_idle=True)
    for handle in await workflows(temporal, prefix):
        assert CASE not in (await handle.fetch_history()).to_json()


async def test_namespace_and_tls_come_from_the_environment(process, target, temporal, fleet, prefix, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    tls.set_alpn_protocols(["h2"])

    async def pipe(reader, writer):
        with closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def unwrap(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(pipe(reader, back_writer), pipe(back_reader, writer), return_exceptions=True)

    wanted = await order(process)
    with closing(await asyncio.start_server(unwrap, "127.0.0.1", 0, ssl=tls)) as front:
        secured = fleet(f"127.0.0.1:{front.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("TEMPORAL_NAMESPACE", "other")
        monkeypatch.setenv("TEMPORAL_API_KEY", "key-of-temporal")
        with pytest.raises(vorgang.VorgangError, match=r"(?i)certificate") as untrusted:  # a key alone turns TLS on
            await process.run(fleet=secured, until_idle=True)
        assert "key-of-temporal" not in str(untrusted.value)
        monkeypatch.setenv("TEMPORAL_TLS_SERVER_CA_CERT_DATA", authority.cert_pem.bytes().decode())
        await process.run(fleet=secured, until_idle=True)
    assert target.effects == wanted
    assert await workflows(temporal, prefix, namespace="other")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"take": ["effect"]}, 'no queue "effect". Did you mean "effects"'),
        ({"rates": {"model:big": 1}}, 'no queue "model:big"'),
        ({"rates": {"effects": 0}}, "above 0"),
        ({"rates": {"effects": float("nan")}}, "above 0"),
        ({"take": ["rules"], "rates": {"effects": 1}}, "workers that take that queue"),
        ({"address": "127.0.0.1"}, "must be HOST:PORT"),
    ],
)
async def test_wrong_options_are_refused(process, fleet, options, said):
    with pytest.raises(vorgang.VorgangError, match=said):
        await process.run(fleet=fleet(**options), until_idle=True)


async def test_a_missing_server_namespace_or_extra_is_named(process, fleet, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(vorgang.VorgangError, match=f"Temporal at {address} cannot be used"):
        await process.run(fleet=fleet(address), until_idle=True)
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "nowhere")
    with pytest.raises(vorgang.VorgangError, match="nowhere is not found"):
        await process.run(fleet=fleet(), until_idle=True)
    monkeypatch.setitem(sys.modules, "temporalio", None)
    with pytest.raises(vorgang.VorgangError, match=r"vorgang\[temporal\]"):
        await process.run(fleet=fleet(), until_idle=True)


def test_the_options_of_a_fleet_need_temporal(tmp_path):
    assert "needs --temporal" in cli(tmp_path, "run", "--take", "effects", status=2).stderr
    assert "QUEUE=N" in cli(tmp_path, "run", "--temporal", "127.0.0.1:1", "--rate", "5", status=2).stderr


async def test_a_row_is_claimed_once_in_its_lane_and_its_turn(tmp_path, place):
    rule = "kind: rule\nlistens: Asked\nwrites: Read"
    async with vorgang.Vorgang(make(tmp_path, settings=f"store: {place}", first=rule, second=rule)) as process:
        for case in "abc":
            await process.submit("Asked", {"text": TEXT}, case=case)
        store, lease = process._store, timedelta(minutes=1)
        first, _ = offered = await store.startable(2)
        assert [(work.case, work.step) for work in offered] == [("a", "first"), ("b", "first")]
        [second] = [work for work in (await store.load(["a"]))[0].work if work.step == "second"]
        assert await store.claim_row(second.id, "", lease) is None
        assert await store.claim_row(first.id, "default", lease) is None
        assert (await store.claim_row(first.id, "", lease)).token
        assert await store.claim_row(first.id, "", lease) is None
        assert [work.case for work in await store.startable(2)] == ["b", "c"]


async def test_the_worker_that_relays_takes_mail_in(tmp_path, postgres, fleet):
    folder = desk.desk(tmp_path, more=f"store: {postgres.database()}")
    desk.drop(folder, desk.mail())
    async with vorgang.Vorgang(folder) as process:
        await process.run(fleet=fleet(), until_idle=True)
        assert await types(process) == ["Asked", "Sent"]
