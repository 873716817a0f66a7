"""Timers, and steps for people. The model is a scripted one."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import answer, edit, last, make, types

EVENTS = """
Asked: {from: outside, fields: {text: optional text, day: optional date}}
Replied: {from: outside}
Closed: {from: outside, final: true}
Due:
Sensitive:
Ordinary:
Draft:
Answered: {fields: {amount: {type: money, max: 100}, case: text}}
Returned:
"""
TIMER = "kind: timer\nlistens: Asked\nwhen: event.text != 'quiet'\nwait: 7 days\nunless: Replied\nwrites: Due"
PERSON = "kind: person\nlistens: Sensitive\nrole: clerk\ndue: 2 days\nwrites: [Answered, Returned]\nwith: {case: '{{ case_id }}'}\ntakes_over: {until: Returned}\noutcomes: {expired: Due}"
RULE = "kind: rule\nlistens: Asked\nrules: [{when: event.text is mentioning('refund'), writes: Sensitive}, {writes: Ordinary}]"


@pytest.fixture
def play(tmp_path, opened, clock):
    async def run(*happenings, worker=True):
        """A number is that many days. The worker is a new one each time."""
        process = await opened(tmp_path, {"agent": {}})
        for happening in happenings:
            if isinstance(happening, int):
                clock.advance(timedelta(days=happening))
            else:
                await process.submit(
                    *([happening] if happening[0].isupper() else ["Asked", {"text": happening}]), case="c"
                )
            if worker:
                await process.run(until_idle=True)
        await process.run(until_idle=True)
        return process

    return run


@pytest.mark.parametrize("worker", [True, False], ids=["worker running", "worker was down"])
@pytest.mark.parametrize(
    ("happenings", "fired", "waiting"),
    [
        (["a", 6], 0, 1),
        (["a", 7, 30], 1, 0),
        (["a", 6, "Replied", 6], 0, 0),
        (["Replied", "a", 7], 1, 0),
        (["a", 6, "b", 6], 0, 1),
        (["a", 6, "b", 7], 1, 0),
        (["a", 6, "quiet", 1], 1, 0),
        (["a", "Replied", "b", 7], 1, 0),
        (["a", "Closed"], 0, 0),
    ],
)
async def test_a_timer_fires_once_unless_cancelled_and_a_new_trigger_restarts_it(
    tmp_path, play, happenings, fired, waiting, worker
):
    make(tmp_path, EVENTS, timer=TIMER)
    process = await play(*happenings, worker=worker)
    assert ((await types(process)).count("Due"), len((await process.report())["waiting"])) == (fired, waiting)


async def test_until_takes_a_day_in_the_processs_time_zone(tmp_path, opened):
    timer = TIMER.replace("wait: 7 days", "until: '{{ event.day }}'")
    process = await opened(make(tmp_path, EVENTS, "timezone: Europe/Berlin", timer=timer))
    await process.submit("Asked", {"day": "2026-07-01"})
    await process.submit("Asked", {})
    await process.run(until_idle=True)
    assert (await process.report())["waiting"][0]["due"].isoformat() == "2026-06-30T22:00:00+00:00"
    assert [item.reason for item in await process.inbox()] == ["expression"]


async def test_a_renamed_timer_still_fires_once_and_takes_the_newest_routing(tmp_path, play):
    make(tmp_path, EVENTS, timer=TIMER)
    await play("a")
    (tmp_path / "timer.md").rename(tmp_path / "reminder.md")
    make(tmp_path, EVENTS, new="kind: rule\nlistens: Due\nwrites: Draft")
    assert await types(await play(7)) == ["Asked", "Due", "Draft"]


async def test_a_renamed_timer_is_restarted_like_any_other(tmp_path, play):
    make(tmp_path, EVENTS, timer=TIMER)
    await play("a", 3)
    (tmp_path / "timer.md").rename(tmp_path / "reminder.md")
    assert (await types(await play("b", 5, 5))).count("Due") == 1


@pytest.fixture
def desk(tmp_path):
    return make(tmp_path, EVENTS, rule=RULE, person=PERSON, agent="listens: Ordinary\nwrites: Draft")


async def test_a_persons_answer_is_checked_and_filled(desk, play):
    process = await play("refund")
    [item] = await process.inbox()
    assert (item.kind, item.role, item.detail, item.about[0]["data"]) == ("task", "clerk", "Do it.", {"text": "refund"})
    for wrong, message in (
        ({"data": {}}, "--as"),
        ({"type": "Draft"}, "--as"),
        ({"type": "Answered", "data": {"amount": 101}}, "maximum"),
    ):
        with pytest.raises(vorgang.VorgangError, match=message):
            await answer(process, "write", **wrong)
    await answer(process, "write", type="Answered", data={"amount": 5})
    assert ((await last(process, "Answered")).data, (await process.report())["waiting"]) == (
        {"case": "c", "amount": 5},
        [],
    )


async def test_an_overdue_task_says_so_once_and_stays(desk, play):
    process = await play("refund", 2, 9)
    assert ((await types(process))[-2:], len(await process.inbox())) == (["vorgang.task_expired", "Due"], 1)


async def test_a_case_stays_away_from_the_model_until_it_is_given_back(desk, play):
    process = await play("refund")
    await answer(process, "write", type="Answered", data={"amount": 5})
    edit(desk / "person.md", "takes_over:", "#")  # an edit does not hand a case back
    await play("thanks", "and another thing")
    first, second = await process.inbox()
    assert (first.reason, first.step, first.role, first.about[0]["data"]) == (
        "new_input",
        "person",
        "clerk",
        {"text": "thanks"},
    )
    assert list(second.choices) == ["write", "dismiss"]
    await process.decide(first.id, "write", by="clerk", type="Returned")
    await process.run(until_idle=True)
    assert (await process.report())["model_calls"] == 0
    assert [item.id for item in await process.inbox()] == [first.id, second.id]
    await process.decide(first.id, "retry", by="clerk")
    await process.run(until_idle=True)
    await play("hello")
    assert (await types(process)).count("Draft") == 2


async def test_a_renamed_event_still_gives_the_case_back(desk, play):
    process = await play("refund")
    for name in ("events.yaml", "person.md"):
        edit(desk / name, "Returned", "Free")
    await answer(process, "write", type="Free")
    assert "Draft" in await types(await play("hello"))


async def test_every_holder_must_give_the_case_back(desk, play):
    make(desk, f"{EVENTS}Free:", second=PERSON.replace("Returned", "Free"))
    process = await play("refund")
    await process.decide((await process.inbox())[1].id, "write", by="clerk", type="Free")
    assert (await (await play("hello")).report())["model_calls"] == 0


@pytest.mark.parametrize("texts", [("hello", "refund"), ("refund", "hello")])
async def test_messages_that_wait_together_never_reach_the_model(desk, play, texts):
    process = await play(*texts, worker=False)
    task, other = await process.inbox()
    assert (process.model.requests, [item.about[0]["data"]["text"] for item in (task, other)]) == (
        [],
        ["refund", "hello"],
    )
    await process.decide(task.id, "write", by="clerk", type="Returned")
    await answer(process, "retry")
    assert (await types(process))[-1] == "Draft"


async def test_a_sensitive_message_during_a_run_is_not_shown_to_the_model(desk, opened):
    async def interrupted(_):
        await process.submit("Asked", {"text": "refund"}, case="c")
        return {}

    process = await opened(desk, {"agent": interrupted})
    await process.submit("Asked", {"text": "hello"}, case="c")
    await process.run(until_idle=True)
    assert (len(process.model.requests), "Draft" in await types(process)) == (1, False)
