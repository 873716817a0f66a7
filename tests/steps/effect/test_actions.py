"""Keys, waiting, verification, and what a person can do."""

import asyncio
from datetime import timedelta
from email.utils import format_datetime

import pytest

import vorgang
from support import shop
from support.folders import answer, edit, ending, eventually, last, make, types, working
from support.servers import free_port, in_turn

LATER = timedelta(minutes=5)


def keys(process):
    return [request.headers["idempotency-key"] for request in process.writes()]


async def again(process, name="a", case="c"):
    await process.submit("Ordered", {"name": name}, case=case)
    await process.run(until_idle=True)


async def test_a_second_order_with_the_same_content_is_a_new_action(ordered):
    process = await ordered("keyed")
    await again(process)
    assert (process.shop.effects["a"], len(set(keys(process)))) == (2, 2)


async def test_a_thank_you_does_not_pay_twice(ordered):
    process = await ordered("keyed", more="once_per: case")
    await again(process, "Danke")
    assert (sum(process.shop.effects.values()), await ending(process)) == (1, "duplicate unverified")
    await answer(process, "approve")
    assert (process.shop.effects["Danke"], await ending(process)) == (1, "unverified unverified")


async def test_once_per_holds_across_cases_at_once_and_through_a_rename(ordered, tmp_path):
    process = await ordered("never", more="once_per: '{{ event.name }}'", run=False)
    for case in "def":
        await process.submit("Ordered", {"name": "a"}, case=case)
    await again(process, "b", "g")
    (tmp_path / "order.md").rename(tmp_path / "renamed.md")
    await again(process, "b", "h")
    assert (process.shop.effects, [item.kind for item in await process.inbox()]) == (
        {"a": 1, "b": 1},
        ["duplicate"] * 4,
    )


async def test_what_was_refused_is_no_original_but_its_retry_can_be_a_duplicate(ordered):
    process = await ordered("never", "refused", more="once_per: case")
    await again(process)
    await answer(process, "retry")
    assert (process.shop.effects["a"], await ending(process)) == (1, "duplicate unverified")


@pytest.mark.parametrize("decision", ["done", "write"])
async def test_what_a_person_has_done_by_hand_is_an_original(ordered, decision):
    broken = "\nwhen: event.name == 'b' or 1 / 0" * (decision == "write")
    process = await ordered("never", *["refused"] * (decision == "done"), more=f"once_per: case{broken}")
    await answer(process, decision, data={"id": "by hand"})
    await again(process, "b")
    assert ([item.kind for item in await process.inbox()], sum(process.shop.effects.values())) == (["duplicate"], 0)


async def test_retrying_a_renamed_step_does_not_run_a_renamed_effect_again(ordered, tmp_path):
    process = await ordered("never", events=f"{shop.EVENTS}Noted:", run=False)
    make(tmp_path, f"{shop.EVENTS}Noted:", note="kind: rule\nlistens: Ordered\nwhen: 1 / 0\nwrites: Noted")
    await again(process, "b", "d")
    edit(tmp_path / "note.md", "1 / 0", "true")
    for name in ("order", "note"):
        (tmp_path / f"{name}.md").rename(tmp_path / f"new-{name}.md")
    await answer(process, "retry")
    assert (process.shop.effects["b"], (await types(process, "d"))[-1]) == (1, "Noted")


async def test_a_stored_request_never_goes_to_another_connection(ordered, tmp_path, http, clock):
    process, other = await ordered("never", run=False), http(lambda _: (200, {"id": "x"}))
    process.server.answer = in_turn((429, {}, {"Retry-After": "120"}), process.shop)
    await process.run(until_idle=True)
    edit(tmp_path / "vorgang.yaml", "connections:", f"connections:\n  other: {{type: http, base_url: '{other.url}'}}")
    edit(tmp_path / "order.md", "via: shop", "via: other")
    clock.advance(LATER)
    await process.run(until_idle=True)
    assert (process.shop.effects["a"], other.seen) == (1, [])


@pytest.mark.parametrize(
    ("reply", "kind"), [((207, {}), "failed"), ((200, {}), "failed"), ((503, {}, {"Retry-After": "120"}), None)]
)
async def test_closing_a_case_neither_hides_nor_drops_an_action_that_has_begun(ordered, tmp_path, clock, reply, kind):
    events = f"{shop.EVENTS}Stop: {{from: outside}}\nEnd: {{final: true}}"
    process = await ordered("keyed", events=events)
    make(tmp_path, events, end="kind: timer\nlistens: Stop\nwait: 90s\nwrites: End")
    await process.submit("Stop", case="c")
    process.server.answer = in_turn(reply, process.shop)
    await again(process, "b")
    clock.advance(LATER)
    await process.run(until_idle=True)
    assert "End" in await types(process)
    assert ([item.kind for item in await process.inbox()], process.shop.effects["b"]) == (
        ([kind], 0) if kind else ([], 1)
    )


async def test_key_and_bytes_outlive_a_restart_and_an_edit(ordered, tmp_path, opened, clock):
    process = await ordered("keyed", run=False)
    process.server.answer = in_turn((503, {}, {"Retry-After": "120"}), process.shop)
    await process.run(until_idle=True)
    edit(tmp_path / "order.md", "verified: False", "verified: False, extra: 1")
    clock.advance(LATER)
    await (await opened(tmp_path)).run(until_idle=True)
    first, second = process.writes()
    assert (first.body, first.headers, await ending(process)) == (second.body, second.headers, "unverified")


async def test_an_edit_cannot_make_an_attempt_in_doubt_repeatable(ordered, tmp_path):
    process = await ordered("never", "dropped")
    edit(tmp_path / "order.md", "repeat: never", "repeat: keyed")
    assert list((await process.inbox())[0].choices) == ["done", "not-done", "dismiss"]


@pytest.mark.parametrize("edited", [False, True])
async def test_a_refused_request_keeps_its_key_unless_it_was_corrected(ordered, tmp_path, edited):
    process = await ordered("keyed", "refused")
    if edited:
        edit(tmp_path / "order.md", "verified: False", "verified: False, extra: 1")
    await answer(process, "retry")
    assert (len(set(keys(process))), b"extra" in process.writes()[1].body, process.shop.effects["a"]) == (
        1 + edited,
        edited,
        1,
    )


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_honoured_without_holding_the_case(ordered, clock, as_date):
    process, due = await ordered("never", run=False), clock.now() + LATER
    process.server.answer = in_turn(
        (429, {}, {"Retry-After": format_datetime(due, True) if as_date else "300"}), process.shop
    )
    await process.run(until_idle=True)
    await again(process, "b")
    assert (await process.report())["waiting"][0]["due"] == due
    assert (process.shop.effects["a"], process.shop.effects["b"]) == (0, 1)
    clock.advance(LATER)
    await process.run(until_idle=True)
    assert process.shop.effects["a"] == 1


@pytest.mark.parametrize(
    ("repeat", "reply", "kind"),
    [
        ("never", (429, {}, {"Retry-After": "999999999999"}), "failed"),
        ("keyed", (503, {}, {"Retry-After": "7200"}), "unknown"),  # the key would have expired by then
        ("never", (303, {}, {"Location": "/never"}), "unknown"),
        ("never", (409, {}), "unknown"),
        ("never", (201, b"{", {"Content-Length": "99"}), "unknown"),
        ("safe", (207, {}), "failed"),
    ],
)
async def test_some_answers_end_the_attempts_at_once(ordered, repeat, reply, kind):
    process = await ordered(repeat, run=False)
    process.server.answer = lambda _: reply
    await process.run(until_idle=True)
    assert (await ending(process), len(process.server.seen)) == (kind, 1)


async def test_a_target_that_is_not_there_has_certainly_not_acted(ordered, tmp_path):
    process = await ordered("never", run=False)
    edit(tmp_path / "vorgang.yaml", process.server.url, dead := f"http://127.0.0.1:{free_port()}")
    await process.run(until_idle=True)
    [item] = await process.inbox()
    assert (item.kind, item.reason) == ("failed", "not_sent") and "attempt 6 of 6" in item.detail
    edit(tmp_path / "vorgang.yaml", dead, process.server.url)
    await answer(process, "retry")
    assert process.shop.effects["a"] == 1


async def test_a_success_that_changed_nothing_is_contradicted_and_counted(ordered, tmp_path):
    process = await ordered("keyed", "lies", verify=True)
    await again(process, "b", "d")
    edit(tmp_path / "order.md", "Do it.", "Do it now.")
    await again(process, "e", "e")
    report = await process.report()
    assert [report[key] for key in ("effects_claimed", "effects_contradicted", "contradiction_rate")] == [3, 1, 0.3333]
    rows = sorted((row["step"], row["day"], row["contradiction_rate"]) for row in report["effects"])
    assert rows == [("order", "2026-03-05", 0), ("order", "2026-03-05", 0.5)]
    assert await types(process, "c") == ["Ordered", "vorgang.effect_unconfirmed"]
    await answer(process, "not-done")  # the target would only replay its answer for the old key
    assert (process.shop.effects["a"], (await process.report())["effects_contradicted"]) == (1, 1)


async def test_a_slow_target_is_polled_and_the_confirmed_state_is_kept(ordered):
    process = await ordered("never", verify=True, run=False)
    process.server.answer = in_turn((202, {"id": "a"}), (404, {}), (503, {}), (200, {"state": "open"}))
    await process.run(until_idle=True)
    assert (await ending(process), len(process.writes())) == ("verified", 1)
    assert (await last(process, "vorgang.effect_checked")).data["verified"]["json"] == {"state": "open"}


async def test_waiting_for_the_read_back_holds_neither_case_nor_worker(ordered, clock):
    process = await ordered("never", header=shop.effect("never", True, within="2s, after: 2 min"))
    await again(process, "b")
    assert ([request.method for request in process.server.seen], await ending(process)) == (["POST", "POST"], "")
    clock.advance(LATER)
    await process.run(until_idle=True)
    assert await ending(process) == "verified verified"


@pytest.mark.parametrize("reply", [(503, {}), (401, {})])
async def test_a_target_that_cannot_be_read_is_not_a_contradiction(ordered, reply):
    process = await ordered("never", verify=True, run=False)
    process.server.answer = lambda request: reply if request.method == "GET" else process.shop(request)
    await process.run(until_idle=True)
    assert ((await process.inbox())[0].reason, (await process.report())["effects_contradicted"]) == ("unreadable", 0)
    process.server.answer = process.shop
    await answer(process, "retry")
    assert (await ending(process), len(process.writes())) == ("verified", 1)


async def test_an_unknown_item_says_what_to_look_up_and_done_needs_the_lost_fields(ordered):
    process = await ordered("never", "dropped")
    [item] = await process.inbox()
    assert "reply was lost" in item.detail and "POST /never" in item.look_up and keys(process)[0] in item.look_up
    with pytest.raises(vorgang.VorgangError, match=r"(?s)result\.json\.id.*--data"):
        await answer(process, "done")
    await answer(process, "done", data={"id": "A-7"})
    assert ((await last(process, "Placed")).data, await ending(process), len(process.writes())) == (
        {"id": "A-7"},
        "declared",
        1,
    )


async def test_not_done_unlocks_only_when_nothing_can_be_under_way(ordered, clock):
    process = await ordered("never", "dropped before")
    for refused, message in (("not-done", "may still be under way"), ("retry", "not possible")):
        with pytest.raises(vorgang.VorgangError, match=message):
            await answer(process, refused)
    clock.advance(timedelta(seconds=15))
    await answer(process, "not-done")
    assert (process.shop.effects["a"], await ending(process), len(set(keys(process)))) == (1, "unverified", 1)


async def test_an_event_that_cannot_be_written_does_not_repeat_its_effect(ordered, tmp_path):
    process = await ordered("never", header=shop.effect("never", False).replace("json.id", "json.number"))
    assert (await process.inbox())[0].detail.startswith("The effect has happened")
    edit(tmp_path / "order.md", "json.number", "json.id")
    await answer(process, "retry")
    assert (await ending(process), len(process.writes())) == ("unverified", 1)


@pytest.mark.parametrize(
    ("fault", "outcome", "declared", "items"),
    [
        ("refused", "failed", "final: true", []),
        ("refused", "failed", "final: false", ["failed"]),  # nobody would hear of it
        ("dropped", "unknown", "final: true", ["unknown"]),
        ("lies", "unconfirmed", "final: true", ["unconfirmed"]),
    ],
)
async def test_outcomes_route_a_failure_but_hide_no_doubt(ordered, fault, outcome, declared, items):
    events = f"{shop.EVENTS}Trouble: {{fields: {{reason: text}}, {declared}}}"
    process = await ordered(
        "never", fault, verify=fault == "lies", events=events, more=f"outcomes: {{{outcome}: Trouble}}"
    )
    assert await types(process) == ["Ordered", f"vorgang.effect_{outcome}", "Trouble"]
    assert [item.kind for item in await process.inbox()] == items


async def test_a_stop_lets_a_call_finish(ordered):
    process, loop, arrived = await ordered("never", run=False), asyncio.get_running_loop(), asyncio.Event()
    process.shop.fault = lambda _: loop.call_soon_threadsafe(arrived.set) and process.server.ended.wait(0.5) and None
    async with working(process):
        await arrived.wait()
    assert await ending(process) == "unverified"


async def test_a_worker_held_up_past_the_send_by_time_does_not_send(ordered, clock):
    process = await ordered("never", run=False)
    late = [timedelta(seconds=6)]
    await process.run(until_idle=True, on_event=lambda _: late and clock.advance(late.pop()))
    answers = [event.data["outcome"] for event in await process.log() if "outcome" in event.data]
    assert (answers, len(process.writes())) == (["not_sent", "accepted"], 1)


@pytest.mark.parametrize(
    ("reply", "decision", "end", "detail"),
    [
        ((201, {"id": "a"}), None, "unverified", None),
        ((422, {}), None, "failed", "HTTP 422"),
        ((201, {"id": "a"}), "done", "declared", None),
        ((422, {}), "done", "unknown declared", "did not happen"),
        ((201, {"id": "a"}), "not-done", "unknown unverified", "may have happened twice"),
        ((201, {"id": "a"}), "dismiss", "unknown", "dismissed"),
    ],
)
async def test_a_late_receipt_closes_or_reopens_the_item(
    ordered, tmp_path, opened, clock, reply, decision, end, detail
):
    slow, other = await ordered("never", run=False, timeout="1 min"), await opened(tmp_path)
    slow.server.answer = in_turn(lambda _: slow.server.ended.wait() and reply, slow.shop)
    running = asyncio.create_task(slow.run(until_idle=True))
    await eventually(lambda: slow.server.seen)
    slow._wired[1].store.claim = slow._wired[1].store.renew = lambda *_: asyncio.sleep(0, [])  # as if frozen
    clock.advance(LATER)
    await other.run(until_idle=True)
    assert await ending(other) == "unknown"
    if decision:
        await answer(other, decision, data={"id": "a"} if decision == "done" else None)
    slow.server.ended.set()
    await eventually(lambda: first_attempt_is_answered(other))
    running.cancel()
    await other.run(until_idle=True)
    assert await ending(other) == end
    assert [detail in item.detail for item in await other.inbox()] == [True] * bool(detail)


async def first_attempt_is_answered(process):
    return any(event.data.get("attempt") == 1 and "outcome" in event.data for event in await process.log())
