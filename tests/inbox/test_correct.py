"""Corrections and notes: what reads the right values, and that no gate or effect is got round."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import answer, cli, last, make, outbox, types
from vorgang.app.api import handle_of
from vorgang.core.roles import User
from vorgang.inbox import correct
from vorgang.inbox.correct import Correction
from vorgang.inbox.decision import Forbidden

EVENTS = """
In: {from: outside, fields: {amount: money, text: optional text, secret: {type: optional text, sensitive: true}}}
More: {from: outside}
Read: {fields: {amount: money, ref: optional text}}
Odd: {}
Small: {}
Large: {}
Due: {}
Paid: {fields: {amount: money}}
Done: {final: true}
"""
READ = "listens: In\nwrites: [Read, Odd]\nrole: clerks\nwith: {ref: '{{ case_id }}'}"
CHECK = "kind: rule\nlistens: In\nrules: [{when: event.amount < 500, writes: Small}, {writes: Large}]"
WAIT = "kind: timer\nlistens: Small\nwait: 1 day\nwrites: Due"


def pay(listens, more=""):
    amount = "\"{{ case['In'].amount }}\""
    call = f"call: {{to: a@example.org, subject: {amount}, text: t}}"
    return f"kind: effect\nlistens: {listens}\n{call}\nrepeat: never\nwrites: Paid\nwith: {{amount: {amount}}}\n{more}"


def reading(amount):
    return {"event": {"type": "Read", "data": {"amount": amount}}}


@pytest.fixture
def begun(tmp_path, opened, place):
    async def start(script=None, **steps):
        process = await opened(make(tmp_path, EVENTS, f"store: {place}", **steps), script or {"read": reading(60)})
        process.paid = lambda: sorted(mail["Subject"] for mail in outbox(tmp_path))
        await process.submit("In", {"amount": 60, "text": "Meier"}, case="c")
        await process.run(until_idle=True)
        return process

    return start


async def a_day_later(process, clock):
    clock.advance(timedelta(days=1))
    await process.run(until_idle=True)


async def test_agents_grounding_and_search_read_the_right_values_and_the_old_event_stays(begun):
    script = {"read": [reading(60), reading(70)]}
    process = await begun(script, read=READ.replace("listens: In", "listens: [In, More]"))
    await process.correct("c", 1, {"amount": 70, "text": "Schulz"}, by="ada", why="Typo")
    await process.note("c", "Phoned about 999.", by="ada")
    await process.run(until_idle=True)
    assert len(process.model.requests) == 1
    await process.submit("More", case="c")
    await process.run(until_idle=True)
    prompt = process.model.requests[-1].messages[-1]["content"]
    assert "Schulz" in prompt and "Meier" not in prompt and "999" not in prompt
    assert (await last(process, "Read")).data["amount"] == 70
    assert (await process.log("c"))[0].data == {"amount": 60, "text": "Meier"}
    assert not (await process.audit())["problems"]


@pytest.mark.parametrize(
    ("version", "terms", "said"),
    [
        (9, {}, "has the events 1 to"),
        (1, {"data": {"amount": "x"}}, "amount: .* is not a number"),
        (1, {"data": {"amout": 1}}, 'Did you mean "amount"'),
        (1, {"data": {"amount": 60}}, "there already"),
        (2, {"type": "Small"}, "cannot become that type. Known: Read, Odd"),
        (3, {"data": {"detail": "x"}}, "the engine's own"),
    ],
)
async def test_a_bad_correction_stores_nothing(tmp_path, opened, version, terms, said):
    process = await opened(
        make(tmp_path, EVENTS, read=READ, ask="kind: person\nlistens: Read\nwrites: Done"), {"read": reading(60)}
    )
    await process.submit("In", {"amount": 60}, case="c")
    await process.run(until_idle=True)
    with pytest.raises(vorgang.VorgangError, match=said):
        await process.correct("c", version, by="ada", **terms)
    assert len(await process.log("c")) == 3


async def test_it_takes_the_steps_role_and_an_admin_for_outside_events_and_what_with_filled(begun):
    context = await handle_of(await begun(read=READ)).context()

    async def allowed(role, version, **data):
        try:
            user = User(name="u", roles=(role,))
            return bool(await correct.correct(context, "c", Correction(version=version, by="u", data=data, user=user)))
        except Forbidden:
            return False

    assert [await allowed(role, 2, amount=61) for role in ("others", "viewer", "clerks")] == [False, False, True]
    assert [await allowed(role, 2, ref="x") for role in ("clerks", "admin")] == [False, True]
    assert [await allowed(role, 1, amount=61) for role in ("clerks", "admin")] == [False, True]


async def test_a_pending_or_granted_approval_is_asked_again_and_shows_who_corrected_what(begun):
    process = await begun(pay=pay("In", "approval: {role: leads, due: 2 days}"))
    [first] = await process.inbox()
    await process.correct("c", 1, {"amount": 70}, by="ada")
    with pytest.raises(vorgang.VorgangError, match="no open item"):
        await process.decide(first.id, "approve", by="lead")
    await process.run(until_idle=True)
    [second] = await process.inbox()
    assert (second.reason, second.role, second.calls[0]["request"]["subject"]) == ("corrected", "leads", "70")
    assert 'ada has corrected amount in "In"' in second.detail
    await process.decide(second.id, "approve", by="lead")
    await process.correct("c", 1, {"amount": 60000}, by="ada")
    await process.run(until_idle=True)
    assert process.paid() == []
    await answer(process, "approve")
    assert process.paid() == ["60000"]


async def test_a_gate_that_was_passed_on_the_old_value_does_not_count(begun, clock):
    process = await begun(check=CHECK, wait=WAIT, pay=pay("Due", "only_after: Small"))
    await process.correct("c", 1, {"amount": 60000}, by="ada")
    await a_day_later(process, clock)
    assert ([(item.kind, item.reason) for item in await process.inbox()], process.paid()) == ([("failed", "gate")], [])
    await process.correct("c", 1, by="ada", again=True)
    await a_day_later(process, clock)
    assert (await process.inbox(), (await types(process, "c"))[-1], process.paid()) == ([], "Large", [])


async def test_a_rule_is_a_gate_with_no_only_after_too_but_only_for_what_it_has_read(begun, clock):
    process = await begun(check=CHECK, wait=WAIT, pay=pay("Due"))
    await process.submit("In", {"amount": 61}, case="d")
    await process.run(until_idle=True)
    await process.correct("c", 1, {"amount": 60000}, by="ada")
    await process.correct("d", 1, {"text": "Schulz"}, by="ada")
    await a_day_later(process, clock)
    assert [(item.case, item.kind, item.role) for item in await process.inbox()] == [("c", "approval", "admin")]
    assert process.paid() == ["61"]


async def test_a_value_that_has_passed_a_gate_cannot_be_replaced_behind_it(begun, clock):
    check = "kind: rule\nlistens: In\nwhen: event.amount < 500\nwrites: Read\nwith: {amount: '{{ event.amount }}'}"
    paying = pay("Due", "only_after: Read").replace("case['In']", "case['Read']")
    process = await begun(check=check, wait=WAIT.replace("Small", "Read"), pay=paying)
    await process.correct("c", 2, {"amount": 60000}, by="admin")
    await a_day_later(process, clock)
    assert ([item.reason for item in await process.inbox()], process.paid()) == (["gate"], [])


@pytest.mark.parametrize("listens", ["In", "Small"])
async def test_handing_on_again_repeats_no_effect_by_itself(begun, listens):
    process = await begun(check=CHECK, pay=pay(listens), end="kind: rule\nlistens: Paid\nwrites: Done")
    await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await process.run(until_idle=True)
    assert process.paid() == ["60"]
    assert [item.kind for item in await process.inbox()] == ["duplicate"] * (listens == "Small")
    if listens == "Small":
        await answer(process, "approve")
        assert process.paid() == ["60", "70"]


async def test_an_effect_that_was_renamed_since_it_acted_is_not_repeated(begun, tmp_path):
    process = await begun(pay=pay("In"))
    (tmp_path / "pay.md").rename(tmp_path / "payment.md")
    await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await process.run(until_idle=True)
    assert (process.paid(), [item.kind for item in await process.inbox()]) == (["60"], ["duplicate"])


async def test_a_condition_on_the_new_way_does_not_see_the_old_ways_events(begun):
    paying = pay("Large", "approval: {role: leads, when: \"not has('Small')\"}")
    process = await begun(check=CHECK, pay=paying)
    await process.correct("c", 1, {"amount": 60000}, by="ada", again=True)
    await process.run(until_idle=True)
    assert (process.paid(), [item.kind for item in await process.inbox()]) == ([], ["approval"])


async def test_a_timer_that_had_closed_the_case_runs_again(begun, clock):
    process = await begun(check=CHECK, wait=WAIT.replace("Due", "Done"))
    await a_day_later(process, clock)
    await process.correct("c", 2, by="ada", again=True, data={})
    await process.run(until_idle=True)
    assert (await types(process))[-3:] == ["Done", "vorgang.corrected", "Done"]


async def test_an_event_that_was_handed_on_while_its_step_was_missing_is_stalled(begun, tmp_path):
    process = await begun(check=CHECK, wait=WAIT)
    (tmp_path / "wait.md").rename(tmp_path / "wait.txt")
    await process.correct("c", 2, by="ada", again=True, data={})
    (tmp_path / "wait.txt").rename(tmp_path / "wait.md")
    await process.run(until_idle=True)
    assert (await process.report())["stalled"] == 1


async def test_what_follows_from_a_finished_effect_goes_on(begun):
    process = await begun(pay=pay("In"), thank="kind: person\nlistens: Paid\nwrites: Done")
    [task] = await process.inbox()
    await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await process.run(until_idle=True)
    assert [item.id for item in await process.inbox()] == [task.id]


async def test_an_action_under_way_keeps_its_request_and_reports_what_was_sent(tmp_path, opened, smtp, clock):
    from support.servers import DROP

    post = smtp(after_dot=lambda: DROP)
    process = await opened(make(tmp_path, EVENTS, f"connections:\n  post: {post.connection()}", pay=pay("In")), {})
    await process.submit("In", {"amount": 60}, case="c")
    await process.run(until_idle=True)
    await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await answer(process, "done")
    assert ((await last(process, "Paid")).data, len(post.mails)) == ({"amount": 60}, 1)


async def test_another_type_takes_the_other_way(begun):
    steps = {"ask": "kind: person\nlistens: Read\nwrites: Small", "end": "kind: rule\nlistens: Odd\nwrites: Done"}
    process = await begun(read=READ, **steps)
    await process.correct("c", 2, by="ada", type="Odd")
    await process.run(until_idle=True)
    assert (await process.inbox(), (await types(process, "c"))[-1]) == ([], "Done")


async def test_a_takeover_holds(begun):
    process = await begun(read=READ, hold="kind: person\nlistens: Read\nwrites: Small\ntakes_over: {until: Small}")
    with pytest.raises(vorgang.VorgangError, match="taken the case over"):
        await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await process.correct("c", 1, {"amount": 70}, by="ada")
    await process.run(until_idle=True)
    [item] = await process.inbox()
    assert (item.about[0]["data"]["amount"], len(process.model.requests)) == (70, 1)


async def test_an_answer_that_a_correction_overtakes_is_not_written(tmp_path, opened):
    async def meanwhile(request):
        await process.correct("c", 1, {"amount": 70}, by="ada")
        return reading(60)

    process = await opened(make(tmp_path, EVENTS, read=READ), {"read": [meanwhile, reading(70)]})
    await process.submit("In", {"amount": 60}, case="c")
    await process.run(until_idle=True)
    assert [event.data["amount"] for event in await process.log("c") if event.type == "Read"] == [70]


async def test_a_join_runs_once_more_with_both_new_sides(begun):
    sides = {name: f"kind: rule\nlistens: In\nwrites: {name}" for name in ("Small", "Large")}
    process = await begun(**sides, both="kind: rule\njoins: [Small, Large]\nwrites: Due")
    await process.correct("c", 1, {"amount": 70}, by="ada", again=True)
    await process.run(until_idle=True)
    events = await process.log("c")
    assert [event.type for event in events].count("Due") == 2 and events[-1].notes["joined"] == [events[-3].id]


def test_the_commands(tmp_path):
    make(tmp_path, EVENTS, check=CHECK)
    cli(tmp_path, "submit", "In", "--case", "c", "--data", '{"amount": 60}')
    cli(tmp_path, "correct", "c", "1", "--data", '{"amount": 600}', "--by", "ada", "--why", "A zero was lost.")
    cli(tmp_path, "note", "c", "Phoned.", "--by", "ada")
    printed = cli(tmp_path, "run", "--until-idle").stdout + cli(tmp_path, "log", "c").stdout
    assert all(words in printed for words in ("Large", "amount: 600", "A zero was lost.", "Phoned."))
