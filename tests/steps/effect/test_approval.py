from datetime import timedelta

import pytest

import vorgang
from support import shop
from support.folders import answer, edit, ending, last, make, types

EVENTS = "Asked: {from: outside, fields: {amount: optional money}}\nThanked: {from: outside}\nPaid:\nRefused: {fields: {detail: text}}\nNext: {fields: {n: number}}"
PAYOUT = """
kind: effect
listens: Asked
call: {via: shop, method: POST, path: /pay, json: {amount: "{{ event.amount }}"}}
repeat: never
approval: {role: lead, when: event.amount > 5, due: 2 days}
writes: Paid
"""


@pytest.fixture
def asked(tmp_path, opened, http):
    async def ask(*amounts, payout=PAYOUT, **steps):
        server = http(lambda _: (200, {"id": 7}))
        process = await opened(
            make(tmp_path, EVENTS, shop.settings(server, more="roles: [lead]"), payout=payout, **steps)
        )
        process.paid, process.server = lambda: [request.json["amount"] for request in server.seen], server
        for amount in amounts:
            await process.submit("Asked", {"amount": amount}, case="c")
            await process.run(until_idle=True)
        return process

    return ask


async def test_an_approval_shows_the_exact_call_and_lasts_over_a_night_and_a_restart(asked, tmp_path, opened, clock):
    process = await asked(10)
    [item] = await process.inbox()
    assert (item.kind, item.role, item.due, process.paid()) == ("approval", "lead", clock.now() + timedelta(days=2), [])
    clock.advance(timedelta(days=1))
    restarted = await opened(tmp_path)
    decided = await restarted.decide(item.id, "approve", by="lead", why="checked")
    await restarted.run(until_idle=True)
    assert [request.body.decode() for request in process.server.seen] == [item.calls[0]["request"]["body"]]
    assert (decided.by, decided.time, decided.data["why"], (await process.report())["waiting"]) == (
        "lead",
        clock.now(),
        "checked",
        [],
    )


async def test_a_false_condition_needs_no_approval_and_a_broken_one_does(asked):
    process = await asked(3, None)
    assert (process.paid(), await ending(process)) == ([3], "approval unverified")


async def test_an_approval_is_used_once_and_another_amount_needs_its_own(asked, tmp_path, opened):
    process = await asked(10)
    [item] = await process.inbox()
    await answer(process, "approve")
    await process.submit("Thanked", case="c")
    with pytest.raises(vorgang.VorgangError, match="already decided"):
        await (await opened(tmp_path)).decide(item.id, "approve", by="lead")
    await process.submit("Asked", {"amount": 11}, case="c")
    await process.run(until_idle=True)
    assert (process.paid(), await ending(process)) == ([10], "approval unverified")


async def test_what_was_shown_is_sent_whatever_the_file_says_by_then(asked, tmp_path):
    process = await asked(10)
    edit(tmp_path / "payout.md", "{{ event.amount }}", "{{ event.amount * 100 }}")
    await answer(process, "approve")
    assert process.paid() == [10]


async def test_a_request_that_is_corrected_after_a_refusal_needs_a_new_approval(asked, tmp_path):
    process = await asked(10)
    process.server.answer = lambda _: (422, {})
    await answer(process, "approve")
    edit(tmp_path / "payout.md", "{{ event.amount }}", "{{ event.amount * 100 }}")
    await answer(process, "retry")
    assert (process.paid(), (await process.inbox())[0].calls[0]["request"]["body"]) == ([10], '{"amount":1000}')
    process.server.answer = lambda _: (200, {})
    await answer(process, "approve")
    assert process.paid() == [10, 1000]


async def test_a_failure_of_the_next_step_asks_and_pays_nothing_again(asked):
    process = await asked(10, after="kind: rule\nlistens: Paid\nwrites: Next\nwith: {n: '{{ 1 / 0 }}'}")
    await answer(process, "approve")
    await answer(process, "retry")
    assert (process.paid(), (await types(process)).count("vorgang.approval_requested")) == ([10], 1)


async def test_of_two_waiting_payouts_only_the_approved_one_is_paid(asked):
    process = await asked(10, 9000, payout=PAYOUT + "outcomes: {rejected: Refused}")
    small, large = await process.inbox()
    assert (small.outdated, large.outdated) == (True, False)
    await process.decide(large.id, "reject", by="lead", why="too much")
    await answer(process, "approve")
    assert (process.paid(), (await last(process, "Refused")).data) == (
        [10],
        {"detail": "lead has rejected it: too much"},
    )


async def test_input_between_approval_and_call_makes_the_question_new(asked):
    process = await asked(10)
    await process.decide((await process.inbox())[0].id, "approve", by="lead")
    await process.submit("Thanked", case="c")
    await process.run(until_idle=True)
    assert (process.paid(), (await process.inbox())[0].reason) == ([], "outdated")
    await answer(process, "approve")
    assert process.paid() == [10]


@pytest.mark.parametrize(("more", "items"), [("", "failed"), ("outcomes: {expired: Refused}", "")])
async def test_past_its_deadline_an_approval_cannot_be_given_and_does_not_vanish(asked, clock, more, items):
    process = await asked(10, payout=PAYOUT + more)
    clock.advance(timedelta(days=2))
    with pytest.raises(vorgang.VorgangError, match="deadline"):
        await answer(process, "approve")
    await process.run(until_idle=True)
    assert (await ending(process), process.paid(), "vorgang.approval_expired" in await types(process)) == (
        items,
        [],
        True,
    )
    if items:
        await answer(process, "retry")
        assert (await ending(process), process.paid()) == ("approval", [])


@pytest.mark.parametrize("change", ["added", "added and renamed", "removed"])
async def test_of_the_old_and_the_new_file_the_stricter_gate_applies(asked, tmp_path, change):
    without = PAYOUT.replace("approval:", "#")
    process = await asked(payout=PAYOUT if change == "removed" else without)
    await process.submit("Asked", {"amount": 10})
    (tmp_path / "payout.md").unlink()
    make(tmp_path, EVENTS, **{"other" if "renamed" in change else "payout": without if change == "removed" else PAYOUT})
    await process.run(until_idle=True)
    assert (process.paid(), await ending(process)) == ([], "approval")
    await answer(process, "approve")
    assert process.paid() == [10]


async def test_nobody_is_asked_about_a_duplicate_and_an_open_question_blocks_no_correction(asked):
    process = await asked(10, 11, payout=PAYOUT + "once_per: case")
    for item in await process.inbox():
        await process.decide(item.id, "approve", by="lead")
    await process.run(until_idle=True)
    await process.submit("Asked", {"amount": 12}, case="c")
    await process.run(until_idle=True)
    assert (process.paid(), await ending(process)) == ([10], "duplicate duplicate unverified")


async def test_one_approval_covers_the_parts_that_it_can_show(asked):
    part = "  - {{name: p{0}, call: {{via: shop, method: POST, path: /pay, json: {{amount: '{1}'}}}}, repeat: never}}\n"
    amounts = ["{{ 1 }}", "{{ 2 }}", "{{ parts.p0.result.json.id }}"]
    parts = "".join(part.format(*pair) for pair in enumerate(amounts))
    process = await asked(10, payout=f"kind: effect\nlistens: Asked\napproval: lead\nparts:\n{parts}")
    assert [call["part"] for call in (await process.inbox())[0].calls] == ["p0", "p1"]
    await answer(process, "approve")
    assert (process.paid(), (await process.inbox())[0].calls[0]["request"]["body"]) == ([1, 2], '{"amount":7}')
    await answer(process, "reject")
    [item] = await process.inbox()
    assert (item.kind, item.done, process.paid()) == ("failed", ["p0", "p1"], [1, 2])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("approval:", "aproval:", 'Did you mean "approval"?'),
        ("role: lead", "role: laed", 'Did you mean "lead"?'),
        ("role:", "rolle:", 'Did you mean "role"?'),
        ("{role: lead, when: event.amount > 5, due: 2 days}", "", "has no value"),
        ("> 5", "> 5.000", "two ways"),
    ],
)
async def test_a_misspelt_approval_never_loads_without_its_gate(asked, tmp_path, old, new, message):
    await asked(payout=PAYOUT.replace(old, new))
    problem = vorgang.check(tmp_path)[0]
    assert (problem.file, problem.line, problem.warning, message in problem.message) == ("payout.md", 6, False, True)
