"""A case that nothing will ever move shows as stalled, and can be sent on."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import answer, cli, cli_json, make, outbox, step, types

EVENTS = """
In: {from: outside}
Chat: {from: outside}
Mid: {}
Draft: {}
Held: {}
Refused: {}
Out: {final: true}
"""
ONE, TWO = "kind: rule\nlistens: In\nwrites: Mid", "kind: rule\nlistens: Mid\nwrites: Out"
SEND = "kind: effect\nlistens: In\ncall: {to: a@example.org, subject: s, text: t}\nrepeat: never\nwrites: Out\n"


@pytest.fixture
def begun(tmp_path, opened, place):
    async def start(**steps):
        process = await opened(
            make(tmp_path, EVENTS, f"store: {place}", **steps), {"review": {"ok": False, "befunde": []}}
        )
        await process.submit("In", case="c")
        await process.run(until_idle=True)
        return process

    return start


async def put(process, path, header):
    path.write_text(step(header))
    await process.run(until_idle=True)


@pytest.mark.parametrize("writes_again", [False, True])
async def test_a_case_whose_step_was_away_is_stalled_until_it_is_resumed(begun, tmp_path, writes_again):
    process = await begun(one=ONE)
    if writes_again:
        await process.submit("Chat", case="c")
    assert await process.stalled() == []
    await put(process, tmp_path / "two.md", TWO)
    assert cli_json(tmp_path, "report")[0]["stalled"] == 1 and "Stalled: 1 case" in cli(tmp_path, "inbox").stdout
    assert not await process.inbox()
    assert [event["data"] for event in cli_json(tmp_path, "resume", "--all", "--by", "boss")] == [
        {"steps": ["two"], "by": "boss"}
    ]
    assert "not stalled" in cli(tmp_path, "resume", "c", "--by", "boss", status=1).stderr
    process._clock.advance(timedelta(days=3650))  # the command has queued it by the real time
    await process.run(until_idle=True)
    assert (await types(process)).count("Out") == 1 and await process.stalled() == []


async def test_a_step_that_has_had_the_event_under_any_name_has_not_missed_it(begun, tmp_path):
    process = await begun(one=ONE)
    await put(process, tmp_path / "two.md", TWO + "\nwhen: 'false'")
    await process.resume("c", by="boss")
    await process.submit("In", case="d")
    await process.run(until_idle=True)
    (tmp_path / "two.md").rename(tmp_path / "renamed.md")
    await process.run(until_idle=True)
    assert await process.stalled() == [] and await process.resume(by="boss") == []


@pytest.mark.parametrize(
    ("steps", "no", "yes"),
    [
        ({"task": "kind: person\nlistens: In\nwrites: Out"}, "dismiss", "write"),
        ({"review": "kind: reviewer\nlistens: In\nreleases: Out\nholds: Held"}, "reject", "approve"),
        ({"send": SEND + "approval: true"}, "reject", "approve"),
        ({"send": SEND + "approval: true\noutcomes: {rejected: Refused}"}, "reject", "approve"),
    ],
    ids=["dismissed", "discarded", "rejected", "routed-nowhere"],
)
async def test_a_persons_no_stalls_the_case_until_the_same_item_is_opened_again(begun, tmp_path, steps, no, yes):
    process = await begun(**steps)
    [item] = await process.inbox()
    await answer(process, no)
    assert await process.stalled() == ["c"] and await process.resume(by="boss") == []
    with pytest.raises(vorgang.VorgangError, match=f"vorgang reopen {item.id}"):
        await process.resume("c", by="boss")
    await process.reopen("c", by="lead")
    assert await process.inbox() == [item] and await process.stalled() == []
    await answer(process, yes)
    assert (await types(process)).count("Out") == 1 and len(process.model.requests) == ("review" in steps)
    assert [mail["Message-ID"] for mail in outbox(tmp_path)] == [call["request"]["message_id"] for call in item.calls]
    with pytest.raises(vorgang.VorgangError, match="closed"):
        await process.reopen(item.id, by="lead")


async def test_a_rejection_that_a_step_hears_is_no_stall_and_cannot_be_taken_back(begun):
    process = await begun(
        send=SEND + "approval: true", told="kind: rule\nlistens: vorgang.approval_rejected\nwrites: Mid"
    )
    await answer(process, "reject")
    assert await process.stalled() == []
    with pytest.raises(vorgang.VorgangError, match="has gone on"):
        await process.reopen("c", by="lead")


async def test_an_item_that_is_opened_again_keeps_a_deadline_that_is_still_to_come(begun, clock):
    process = await begun(send=SEND + "approval: {due: 2 days}")
    await answer(process, "reject")
    await process.reopen("c", by="lead")
    clock.advance(timedelta(days=3))
    await process.run(until_idle=True)
    assert [(item.kind, item.reason) for item in await process.inbox()] == [("failed", "expired")]


async def test_a_cancelled_case_is_not_stalled(begun):
    process = await begun(task="kind: person\nlistens: In\nwrites: Out")
    await answer(process, "dismiss")
    await process.cancel("c", by="boss")
    assert await process.stalled() == []
