"""One case cannot stop a worker, and an answer that comes early or twice is counted once."""

from datetime import timedelta

import pytest

from support.folders import make, types
from vorgang.core import redaction
from vorgang.steps import rule

EVENTS = """
In: {from: outside, fields: {until: optional datetime}}
Paid: {from: outside}
Asked: {}
Late: {}
Granted: {}
Told: {}
"""
CLERK = "kind: person\nlistens: In\nwrites: Granted\ndue: 1h\noutcomes: {expired: Late}"
LEAD = "kind: person\nlistens: Late\nwrites: [Granted, Told]"


@pytest.fixture
def running(tmp_path, opened, place):
    async def start(settings="", data=None, **steps):
        process = await opened(make(tmp_path, EVENTS, f"store: {place}\n{settings}", **steps))
        await process.submit("In", data, case="c")
        await process.run(until_idle=True)
        return process

    return start


@pytest.mark.parametrize(
    ("until", "items", "fires"),
    [
        ("9999-12-31T23:59:59-05:00", 1, False),
        ("9999-12-31T23:59:59Z", 0, False),
        ("0001-01-01T00:00:00+05:00", 0, True),
    ],
)
async def test_a_time_at_an_end_of_the_calendar_stops_no_worker(running, until, items, fires):
    process = await running(
        data={"until": until}, t="kind: timer\nlistens: In\nuntil: '{{ event.until }}'\nwrites: Late"
    )
    assert (len(await process.inbox()), "Late" in await types(process)) == (items, fires)
    await process.report()
    await process.cancel("c", by="admin")


async def test_a_run_whose_failure_cannot_even_be_reported_becomes_an_item(running, monkeypatch):
    def throw(*_):
        raise OverflowError("too large")

    async def noting_and_throwing(run, step):
        run.note("read", result="something")
        throw()

    monkeypatch.setattr(rule, "run_rule", noting_and_throwing)
    monkeypatch.setattr(redaction, "redactor_for", throw)
    process = await running(r="kind: rule\nlistens: In\nwrites: Late")
    [item] = await process.inbox()
    assert (item.reason, item.detail) == ("error", "OverflowError: too large")


async def test_an_answer_that_comes_while_the_request_is_under_way_cancels_the_timer(tmp_path, opened, place, clock):
    (tmp_path / "calls.py").write_text("import builtins\nasync def charge():\n    await builtins.call_back()\n")
    settings = f"store: {place}\nconnections:\n  psp: {{type: python, module: calls.py}}"
    ask = "kind: effect\nlistens: In\ncall: {function: charge}\nrepeat: never\nwrites: Asked"
    wait = "kind: timer\nlistens: Asked\nwait: 1h\nunless: Paid\nwrites: Late"
    process = await opened(make(tmp_path, EVENTS, settings, ask=ask, wait=wait))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("builtins.call_back", lambda: process.submit("Paid", case="early"), raising=False)
        await process.submit("In", case="early")
        await process.run(until_idle=True)
        await process.submit("Paid", case="before")  # an answer to nothing that has been asked yet
        await process.submit("In", case="before")
        await process.run(until_idle=True)
    clock.advance(timedelta(hours=2))
    await process.run(until_idle=True)
    assert ["Late" in await types(process, case) for case in ("early", "before")] == [False, True]


@pytest.fixture
async def escalated(running, clock):
    process = await running(clerk=CLERK, lead=LEAD)
    clock.advance(timedelta(hours=2))
    await process.run(until_idle=True)
    return process, {item.step: item.id for item in await process.inbox()}


@pytest.mark.parametrize("first", ["lead", "clerk"])
async def test_a_late_task_and_its_escalation_are_answered_once(escalated, first):
    process, items = escalated
    await process.decide(items[first], "write", by=first, type="Granted")
    assert len(items) == 2 and not await process.inbox()


async def test_an_escalation_that_is_answered_otherwise_leaves_the_task_open(escalated):
    process, items = escalated
    await process.decide(items["lead"], "write", by="lead", type="Told")
    assert [item.step for item in await process.inbox()] == ["clerk"]


async def test_an_escalation_that_is_still_on_its_way_ends_with_the_tasks_answer(running, clock):
    later = "kind: timer\nlistens: Late\nwait: 1 day\nwrites: Granted"
    process = await running(clerk=CLERK, later=later)
    clock.advance(timedelta(hours=2))
    await process.run(until_idle=True)
    await process.decide((await process.inbox())[0].id, "write", by="clerk")
    clock.advance(timedelta(days=2))
    await process.run(until_idle=True)
    assert (await types(process)).count("Granted") == 1


async def test_a_tasks_days_are_counted_on_the_calendar(running, clock):
    clock.advance(timedelta(days=23))  # to the day before Berlin's clocks go forward
    process = await running("timezone: Europe/Berlin", clerk=CLERK.replace("1h", "1 day"))
    assert (await process.inbox())[0].due - clock.now() == timedelta(hours=23)
