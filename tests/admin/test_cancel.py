import asyncio
import shutil
import threading
from datetime import timedelta

import pytest

import vorgang
from support import shop
from support.folders import answer, cli, eventually, make, outbox, types
from support.servers import DROP
from vorgang import VorgangError
from vorgang.testing import ScriptedModel

TWO_PARTS = """
kind: effect
listens: Ordered
parts:
  - name: one
    call: {via: shop, method: POST, path: /one}
    repeat: never
    undo: {call: {via: shop, method: DELETE, path: /one}, repeat: safe}
  - {name: two, call: {via: shop, method: POST, path: /two}, repeat: never, undo: none}
"""


@pytest.fixture
def ordering(tmp_path, opened, http, place):
    async def order(reply):
        server = http(reply)
        process = await opened(
            make(tmp_path, shop.EVENTS, shop.settings(server, more=f"store: {place}"), order=TWO_PARTS)
        )
        process.sent = lambda: [f"{request.method} {request.path}" for request in server.seen]
        await process.submit("Ordered", {"name": "a"}, case="a")
        return process

    return order


async def test_timers_and_approvals_go_and_later_input_goes_to_a_person(office, clock, tmp_path):
    process = await office(
        mail="kind: effect\nlistens: Read\ncall: {to: a@example.org, subject: a, text: b}\nrepeat: never\n"
        "approval: {role: boss, due: 2 days}",
        timer="kind: timer\nlistens: Asked\nwait: 7 days\nwrites: Late",
        confirm="kind: rule\nlistens: vorgang.cancelled\nrules: [{writes: Sent}]",
    )
    await process.submit("Asked", {"text": "x"}, case="a")
    await process.run(until_idle=True)
    event = await process.cancel("a", by="clerk", why="withdrawn")
    assert (event.data, await process.inbox()) == ({"by": "clerk", "why": "withdrawn"}, [])
    clock.advance(timedelta(days=8))
    await process.run(until_idle=True)
    assert await process.cancel("a", by="other") == event
    await process.submit("Asked", {"text": "y"}, case="a")
    await process.run(until_idle=True)
    assert (await types(process))[-4:] == ["vorgang.approval_requested", "vorgang.cancelled", "Sent", "Asked"]
    assert outbox(tmp_path) == []
    sums = await vorgang.run_whatif(tmp_path, models={"default": ScriptedModel({})}, clock=clock)
    assert (sums["same"], sums["unfit"]) == (1, 0)
    await answer(process, "retry")
    assert (await types(process))[-2:] == ["Read", "vorgang.approval_requested"]


async def test_a_running_agents_answer_is_dropped(office):
    async def meanwhile(request):
        await process.cancel("a", by="clerk")
        return {"note": "too late"}

    process = await office(meanwhile)
    await process.submit("Asked", {"text": "x"}, case="a")
    await process.run(until_idle=True)
    assert await types(process) == ["Asked", "vorgang.cancelled"]
    assert (await process.report())["model_calls"] == 1


async def test_a_request_under_way_is_recorded_and_can_be_undone_but_nothing_follows(ordering):
    go = threading.Event()
    process = await ordering(lambda request: go.wait(30) and (200, {}))
    worker = asyncio.create_task(process.run(until_idle=True))
    await eventually(process.sent)
    await process.cancel("a", by="clerk")
    assert [(item.kind, item.reason) for item in await process.inbox()] == [("unknown", "cancelled")]
    go.set()
    await worker
    [item] = await process.inbox()
    assert (item.kind, item.done, item.open, list(item.choices)) == ("failed", ["one"], ["two"], ["undo", "dismiss"])
    await answer(process, "undo")
    assert (process.sent(), await process.inbox()) == (["POST /one", "DELETE /one"], [])


@pytest.mark.parametrize(("decision", "left"), [("done", ["failed"]), ("not-done", [])])
async def test_a_doubt_stays_and_deciding_it_sends_nothing(ordering, clock, decision, left):
    process = await ordering(lambda request: DROP)
    await process.run(until_idle=True)
    [doubt] = await process.inbox()
    await process.cancel("a", by="clerk")
    with pytest.raises(VorgangError, match=f"Decide the item {doubt.id}"):
        await process.erase("a", by="clerk")
    clock.advance(timedelta(minutes=1))
    await answer(process, decision)
    assert (process.sent(), [item.kind for item in await process.inbox()]) == (["POST /one"], left)


async def test_a_half_done_action_is_not_erased_and_not_tried_again(ordering, clock):
    process = await ordering(lambda request: (200, {}) if request.path == "/one" else (429, {}, {"Retry-After": "600"}))
    await process.run(until_idle=True)
    with pytest.raises(VorgangError, match="has begun"):
        await process.erase("a", by="clerk")
    await process.cancel("a", by="clerk")
    clock.advance(timedelta(hours=1))
    await answer(process, "dismiss")
    await process.erase("a", by="clerk")
    assert process.sent() == ["POST /one", "POST /two"]


async def test_a_receipt_that_comes_after_the_erasure_is_dropped(ordering, clock, sql):
    go = threading.Event()
    process = await ordering(lambda request: go.wait(30) and (200, {"name": "Geheimnis"}))
    worker = asyncio.create_task(process.run(until_idle=True))
    await eventually(process.sent)
    await process.cancel("a", by="clerk")
    await process.decide((await process.inbox())[0].id, "dismiss", by="clerk")
    with pytest.raises(VorgangError, match="may be under way"):
        await process.erase("a", by="clerk")
    clock.advance(timedelta(minutes=1))
    await process.erase("a", by="clerk")
    go.set()
    await worker
    assert ((await types(process))[-1], await process.inbox()) == ("vorgang.erased", [])
    assert (sql("SELECT count(*) FROM payloads"), sql("SELECT trail FROM runs")) == ([(1,)], [])


def test_the_command_cancels_and_the_log_tells_it(tmp_path):
    cli(make(tmp_path), "submit", "Asked", "--case", "a", "--data", '{"text": "x"}')
    assert "is cancelled" in cli(tmp_path, "cancel", "a", "--by", "clerk", "--why", "withdrawn").stdout
    assert "why: withdrawn" in cli(tmp_path, "log").stdout
    assert 'no case "b"' in cli(tmp_path, "cancel", "b", "--by", "clerk", status=1).stderr


async def test_a_restore_keeps_an_erasure_and_an_action_that_it_pauses_stays_in_doubt(office, opened, tmp_path):
    old = await office()
    await old.submit("Asked", {"text": "x"}, case="gone")
    await old.erase("gone", by="clerk")
    await old.submit("Asked", {"text": "x"}, case="a")
    await old.export(backup := tmp_path / "backup")
    make(copy := tmp_path / "copy", (tmp_path / "events.yaml").read_text())
    for file in tmp_path.glob("*.md"):
        shutil.copy(file, copy)
    process = await opened(copy, {"reader": {"note": "Danke"}})
    await process.restore(backup)
    await process.run(until_idle=True)
    found = await process.audit()
    assert (found["erased"], found["findings"]) == (1, [])
    with pytest.raises(VorgangError, match="held since a restore"):
        await process.erase("a", by="clerk")
    await process.cancel("a", by="clerk")
    await process.release(by="admin")
    assert [(item.kind, item.reason) for item in await process.inbox()] == [("unknown", "cancelled")]
    with pytest.raises(VorgangError, match="Decide the item"):
        await process.erase("a", by="clerk")
    await answer(process, "not-done")
    assert (outbox(copy), await process.inbox()) == ([], [])
