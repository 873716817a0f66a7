"""Several of a kind in one case: `each`, `for_each` and `all()`. The model is a scripted one."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest

import vorgang
from support.folders import cli, edit, make, outbox, types
from support.pdfs import pdf

EVENTS = """
Mail: {from: outside, fields: {amounts: optional list of money, papers: optional list of file}}
Invoice: {from: outside, fields: {amount: optional money, paper: optional file}}
Cover: {from: outside, fields: {limit: optional money}}
Receipt: {from: outside, fields: {amount: optional money}}
End: {from: outside, final: true}
Read: {fields: {amount: money}}
Checked: {fields: {amount: optional money}}
Due: {fields: {amount: optional money, before: optional money}}
Paid: {fields: {amount: optional money}}
Closed: {final: true}
"""
AMOUNT = "with: {amount: '{{ event.amount }}'}"
SPLIT = "kind: rule\nlistens: Mail\nfor_each: event.amounts\nwrites: Invoice\nwith: {amount: '{{ entry }}'}"
READER = "listens: Invoice\neach: true\nwrites: Read"
JOIN = f"kind: rule\nlistens: Invoice\njoins: Cover\neach: true\nwrites: Due\n{AMOUNT}"
PAY = f"kind: effect\nlistens: Due\nrepeat: never\nwrites: Paid\n{AMOUNT}\nrole: lead\n"
PAY += "call: {to: bank@example.org, subject: '{{ event.amount }}', text: Pay}"


def reading(request):
    [amount] = re.findall(r'"amount": ([\d.]+)', request.messages[request.case_at]["content"])
    return {"amount": Decimal(amount)}


@pytest.fixture
def play(tmp_path, opened):
    async def start(*arrivals, script=reading, settings=None, **steps):
        process = await opened(make(tmp_path, EVENTS, settings, **steps), {"reader": script})

        async def arrive(*arrivals):
            for name, data in arrivals:
                await process.submit(name, data, case="c")
            await process.run(until_idle=True)

        async def amounts(name, field="amount"):
            return [event.data.get(field) for event in await process.log() if event.type == name]

        process.arrive, process.amounts = arrive, amounts
        await arrive(*arrivals)
        return process

    return start


def invoices(*amounts):
    return [("Invoice", {"amount": amount}) for amount in amounts]


@pytest.mark.parametrize("arrivals", [invoices(10, 20, 30), [("Mail", {"amounts": [10, 20, 30]})]])
async def test_an_agent_with_each_answers_every_trigger_and_sees_only_its_own(play, arrivals):
    process = await play(*arrivals, split=SPLIT, reader=READER)
    assert await process.amounts("Read") == [10, 20, 30]
    assert not any("20" in message["content"] for message in process.model.requests[0].messages)


async def test_another_invoices_amount_is_no_evidence_and_its_success_closes_no_failure(play):
    papers = [vorgang.File(f"{name}.pdf", pdf(f"Total {total} EUR")) for name, total in (("a", 111), ("b", 222))]
    split = "kind: rule\nlistens: Mail\nfor_each: event.papers\nwrites: Invoice\nwith: {paper: '{{ entry }}'}"
    process = await play(("Mail", {"papers": papers}), script={"amount": 222}, split=split, reader=READER)
    [item] = await process.inbox()
    assert (item.reason, await process.amounts("Read")) == ("ungrounded", [222])
    assert item.subject == {"type": "Invoice", "version": 2, "number": 1, "of": 2, "values": ["a.pdf"]}


async def test_without_each_the_timeline_says_what_was_merged_or_replaced(play, tmp_path):
    steps = {
        "reader": "listens: Invoice\nwrites: Read",
        "join": "kind: rule\njoins: [Invoice, Cover]\nwrites: Due",
        "timer": "kind: timer\nlistens: Invoice\nwait: 1 day\nwrites: Checked",
    }
    process = await play(*invoices(10, 20), ("Cover", {}), script={"amount": 20}, **steps)
    notes = {event.type: event.notes for event in await process.log("c")}
    assert (notes["Read"]["merged"], notes["Due"]["merged"], notes["Invoice"]["restarts"]) == ([1], [1], {"timer": 1})
    told = cli(tmp_path, "log", "c").stdout
    assert told.count("also stands for 1") == 2 and "restarts timer, in place of 1" in told


@pytest.mark.parametrize(
    "header",
    [
        "listens: Invoice\nwrites: Due",
        "kind: rule\nlistens: Invoice\njoins: Cover\nwrites: Due",
        "kind: timer\nlistens: Invoice\nwait: 1 day\nwrites: Due",
    ],
)
def test_check_warns_of_merging_on_the_way_to_an_effect_until_the_file_says_what_is_meant(tmp_path, header):
    def warned(**steps):
        return [
            problem.file for problem in vorgang.check(make(tmp_path, EVENTS, **steps)) if "twice" in problem.message
        ]

    assert warned(step=header) == []
    assert warned(step=header, pay=PAY) == ["step.md"]
    assert warned(step=f"{header}\neach: true") == warned(step=f"{header}\neach: false") == []


@pytest.mark.parametrize("place", range(4))
async def test_a_join_holds_every_trigger_until_the_cover_is_there(play, place):
    process, arrivals = await play(join=JOIN), invoices(10, 20, 30)
    for arrival in [*arrivals[:place], ("Cover", {}), *arrivals[place:], ("Cover", {})]:
        if arrival[0] == "Cover" and not await process.amounts("Cover"):
            assert (await process.report())["joining"] == [{"step": "join", "count": place}][: bool(place)]
        await process.arrive(arrival)
    assert await process.amounts("Due") == [10, 20, 30]


async def test_a_held_trigger_survives_a_renaming_and_becomes_an_item_when_the_case_closes(play, tmp_path):
    process = await play(*invoices(10), join=JOIN)
    (tmp_path / "join.md").rename(tmp_path / "renamed.md")
    await process.arrive(("Cover", {}))
    assert await process.amounts("Due") == [10]
    for name, data in (*invoices(20), ("End", {})):
        await process.submit(name, data, case="d")
        await process.run(until_idle=True)
    [item] = await process.inbox()
    assert item.case == "d" and 'closed while this waited for "Cover"' in item.detail


@pytest.mark.parametrize(
    ("changed", "due"),
    [(JOIN.replace("Cover", "Receipt"), [10]), (JOIN.replace("joins: Cover\n", ""), [10]), (None, [])],
)
async def test_an_edit_does_not_leave_a_trigger_held_for_what_can_no_longer_come(play, tmp_path, changed, due):
    process = await play(*invoices(10), join=JOIN, other="kind: rule\nlistens: End\nwrites: Checked")
    (tmp_path / "join.md").unlink()
    make(tmp_path, EVENTS.replace("Cover:", "Gone:"), **({"join": changed} if changed else {}))
    await process.arrive(("Receipt", {}))
    assert (await process.amounts("Due"), len(await process.inbox())) == (due, 1 - len(due))


@pytest.mark.parametrize("each", ["true", "false"])
async def test_one_invoice_does_not_pass_on_the_check_of_another(play, tmp_path, each):
    steps = {
        "split": SPLIT,
        "check": f"kind: rule\nlistens: Invoice\nwhen: event.amount < 15\nwrites: Checked\n{AMOUNT}",
        "read": f"kind: rule\nlistens: Invoice\nwrites: Read\n{AMOUNT}",
        "join": f"kind: rule\nlistens: Read\njoins: Checked\neach: {each}\nwrites: Due\n{AMOUNT}",
        "pay": f"{PAY}\nonly_after: Checked",
    }
    await play(("Mail", {"amounts": [10, 20, 12]}), **steps)
    assert sorted(mail["Subject"] for mail in outbox(tmp_path)) == ["10", "12"]


async def test_a_template_is_not_given_another_invoices_event_for_its_own(play):
    check = f"kind: rule\nlistens: Invoice\nwhen: event.amount < 15\nwrites: Checked\n{AMOUNT}"
    rule = "kind: rule\nlistens: Invoice\neach: true\nwrites: Due\nwith: {amount: \"{{ case['Checked'].amount }}\"}"
    process = await play(*invoices(10), check=check, rule=rule)
    await process.arrive(*invoices(20))
    assert await process.amounts("Due") == [] and len(await process.inbox()) == 2


async def test_all_is_the_case_as_it_stands_with_exact_sums_and_corrections(play):
    before = "before: \"{{ all('Due') | sum(attribute='amount') }}\""
    rule = f"kind: rule\nlistens: Invoice\nwrites: Due\nwith: {{amount: '{{{{ event.amount }}}}', {before}}}"
    process = await play(("Mail", {"amounts": [Decimal("0.1"), Decimal("0.2"), 1]}), split=SPLIT, rule=rule)
    await process.correct("c", 7, by="admin", data={"amount": 2})
    await process.arrive(*invoices(5))
    assert await process.amounts("Due", "before") == [0, Decimal("0.1"), Decimal("0.3"), Decimal("2.3")]


@pytest.mark.parametrize(
    ("unless", "late"), [("{Receipt: answer.amount == event.amount}", [10, 30]), ("Receipt", []), ("Checked", [10, 30])]
)
async def test_each_trigger_has_its_own_timer_and_its_own_answer(play, clock, unless, late):
    timer = f"kind: timer\nlistens: Invoice\neach: true\nwait: 3 days\nunless: {unless}\nwrites: Due\n{AMOUNT}"
    check = "kind: timer\nlistens: Invoice\neach: true\nwhen: event.amount == 20\nwait: 1h\nwrites: Checked"
    process = await play(*invoices(10, 20, 30), timer=timer, check=check)
    await process.arrive(("Receipt", {"amount": 20}))
    for _ in range(2):
        clock.advance(timedelta(days=2))
        await process.arrive()
    assert await process.amounts("Due") == late


async def test_approvals_of_several_can_be_given_in_any_order_and_outlast_the_first_ones_end(play, tmp_path):
    end = "kind: rule\nlistens: Paid\nwrites: Closed"
    process = await play(("Cover", {}), *invoices(10, 20), join=JOIN, pay=f"{PAY}\napproval: lead", end=end)
    for item in reversed(await process.inbox()):
        await process.decide(item.id, "approve", by="lead")
        await process.arrive()
    assert (await process.amounts("Paid"), len(outbox(tmp_path))) == ([20, 10], 2)


async def test_a_corrected_cover_has_every_invoice_checked_again(play):
    join = JOIN.replace("event.amount", "[event.amount, case.Cover.limit] | min")
    process = await play(*invoices(10, 20), ("Cover", {"limit": 15}), join=join)
    await process.correct("c", 3, by="admin", data={"limit": 5}, again=True)
    await process.arrive()
    assert await process.amounts("Due") == [10, 15, 5, 5]


async def test_entries_past_the_limit_give_one_item_and_no_event(play, tmp_path):
    process = await play(
        ("Mail", {"amounts": list(range(1000))}), split=SPLIT, settings="limits: {events_per_case: 200}"
    )
    [item] = await process.inbox()
    assert (item.reason, await types(process)) == ("limit", ["Mail", "vorgang.limit_reached"])
    edit(tmp_path / "vorgang.yaml", "200", "2000")
    await process.decide(item.id, "retry", by="admin")
    await process.arrive()
    assert await process.amounts("Invoice") == list(range(1000))


async def test_no_list_is_no_entry_and_anything_else_is_an_item(play, tmp_path):
    process = await play(("Mail", {}), split=SPLIT, other=SPLIT.replace("event.amounts", "case_id"))
    [item] = await process.inbox()
    assert item.step == "other" and '"for_each" needs a list' in item.detail


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("kind: rule\njoins: [Invoice, Cover]\neach: true\nwrites: Due", 'Say under "listens"'),
        ("kind: rule\nlistens: Mail\nfor_each: event.amounts\nwrites: Closed", "closes the case"),
        ("kind: rule\nlistens: Mail\nwrites: Due\nwith: {amount: '{{ entry }}'}", '"entry" means nothing'),
        (
            "kind: rule\nlistens: Mail\nwrites: Due\nwhen: all('Paid') | sum(attribute='amuont')",
            'Did you mean "amount"',
        ),
    ],
)
def test_check_says_what_is_wrong(tmp_path, header, message):
    assert any(message in one.message and not one.warning for one in vorgang.check(make(tmp_path, EVENTS, step=header)))
