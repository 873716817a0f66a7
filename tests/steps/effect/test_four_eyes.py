"""`approval.people`: different people, none of whom has written the values."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import edit, make, outbox, types

EVENTS = """
Asked: {from: outside, fields: {amount: money}}
Other: {from: outside}
Limit: {fields: {amount: money}}
Due: {fields: {amount: money}}
"""
PAY = "kind: effect\nlistens: Due\nrepeat: never\nrole: lead\n"
PAY += "call: {to: bank@example.org, subject: '{{ event.amount }}', text: Pay}\napproval: "
RULE = "kind: rule\nlistens: Asked\nwrites: Due\nwith: {amount: '{{ event.amount }}'}"


@pytest.fixture
def asked(tmp_path, opened):
    async def ask(terms="people: 2", first="Asked", **steps):
        process = await opened(make(tmp_path, EVENTS, pay=f"{PAY}{{role: lead, {terms}}}", **(steps or {"rule": RULE})))

        async def say(word, by, **more):
            [item] = await process.inbox()
            await process.decide(item.id, word, by=by, **more)
            await process.run(until_idle=True)
            return len(outbox(tmp_path))

        process.say = say
        await process.submit(first, {"amount": 900} if first == "Asked" else {}, case="c")
        await process.run(until_idle=True)
        return process

    return ask


async def test_it_takes_two_different_people_who_see_the_same_request(asked):
    process = await asked()
    [before] = await process.inbox()
    assert await process.say("approve", "Lead One") == 0
    [after] = await process.inbox()
    assert (after.id, after.calls, after.people, after.approved_by) == (before.id, before.calls, 2, ["Lead One"])
    with pytest.raises(vorgang.VorgangError, match="approved this already"):
        await process.say("approve", "lead  one")
    assert await process.say("approve", "two") == 1 and await process.inbox() == []


async def test_one_rejection_ends_it_and_a_reopened_item_counts_from_nought(asked):
    process = await asked()
    await process.say("approve", "one")
    assert await process.say("reject", "two") == 0 and (await types(process))[-1] == "vorgang.approval_rejected"
    await process.reopen("c", by="two")
    assert (await process.say("approve", "two"), await process.say("approve", "one")) == (0, 1)


async def test_a_correction_voids_the_first_approval_and_bars_who_made_it(asked, tmp_path):
    process = await asked()
    await process.say("approve", "one")
    await process.correct("c", 1, by="two", data={"amount": 950}, again=True)
    await process.run(until_idle=True)
    with pytest.raises(vorgang.VorgangError, match="written or corrected"):
        await process.say("approve", "two")
    assert (await process.say("approve", "three"), await process.say("approve", "one")) == (0, 1)
    assert outbox(tmp_path)[0]["Subject"] == "950"


async def test_whoever_wrote_a_value_that_is_only_read_on_the_way_does_not_count(asked):
    task = "kind: person\nlistens: Other\nwrites: Limit"
    process = await asked(first="Other", task=task, rule=RULE.replace("event.amount", "case.Limit.amount"))
    await process.say("write", "author", data={"amount": 5})
    await process.submit("Asked", {"amount": 900}, case="c")
    await process.run(until_idle=True)
    with pytest.raises(vorgang.VorgangError, match="written or corrected"):
        await process.say("approve", "author")


@pytest.mark.parametrize(
    ("before", "after", "clicks"), [("due: 9 days", "people: 2", 3), ("people: 2", "due: 9 days", 2)]
)
async def test_the_stricter_of_the_old_and_the_new_file_holds(asked, tmp_path, before, after, clicks):
    process = await asked(before)
    edit(tmp_path / "pay.md", before, after)
    assert [await process.say("approve", f"lead {number}") for number in range(clicks)] == [0] * (clicks - 1) + [1]


@pytest.mark.parametrize(("more", "items"), [("", [("failed", "lead")]), (", overdue: head", [("approval", "head")])])
async def test_at_its_deadline_a_half_given_approval_expires_or_goes_on(asked, clock, more, items):
    process = await asked(f"people: 2, due: 1 day{more}")
    await process.say("approve", "one")
    clock.advance(timedelta(days=2))
    await process.run(until_idle=True)
    assert [(item.kind, item.role) for item in await process.inbox()] == items
    assert not more or await process.say("approve", "head") == 1
