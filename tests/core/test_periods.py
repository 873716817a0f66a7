"""Working days, and `time`, `today` and `plus` in templates."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

import vorgang
from support.folders import last, make, types
from vorgang.core.settings import Settings
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import ExpressionError, template

EVENTS = "Asked: {from: outside}\nDone: {final: true, fields: {day: optional date, at: optional datetime}}"


def plus(start, period, holidays="DE-BY"):
    settings = Settings(timezone=ZoneInfo("Europe/Berlin"), holidays=holidays)
    return template(f"{{{{ start | plus('{period}') }}}}", "a.md", 1).value({"start": start, SETTINGS: settings})


@pytest.mark.parametrize(
    ("start", "period", "holidays", "end"),
    [
        ("2026-03-27", "10 working days", "DE-BY", "2026-04-14"),  # over Easter
        ("2026-03-27", "10 Arbeitstage", None, "2026-04-10"),
        ("2026-01-05", "1 working day", "DE-BY", "2026-01-07"),  # Epiphany is Bavaria's, and not Hamburg's
        ("2026-01-05", "1 working day", "DE-HH", "2026-01-06"),
        ("2026-12-30", "2 working days", "DE", "2027-01-04"),
        ("2026-03-07", "1 working day", "DE", "2026-03-09"),
        ("2026-04-07", "-1 working day", "DE", "2026-04-02"),
        ("2028-02-20", "2 weeks", "DE", "2028-03-05"),
        ("2026-03-27T09:00:00+01:00", "1 working day", "DE", "2026-03-30T09:00:00+02:00"),  # the clocks change
        ("2026-03-28T23:30:00Z", "24h", "DE", "2026-03-30T01:30:00+02:00"),
    ],
)
def test_a_period_ends_where_the_calendar_says(start, period, holidays, end):
    assert plus(start, period, holidays) == end


@pytest.mark.parametrize(
    ("start", "period", "message"),
    [
        ("2026-03-27", "2h", "whole days"),
        ("2026-03-27", "3 Werktage", "Saturdays"),
        ("27.03.2026", "1 day", "needs a date"),
        (None, "1 day", "empty value"),
        ("9999-12-31", "1 day", "no result"),
    ],
)
def test_what_is_unclear_is_an_error(start, period, message):
    with pytest.raises(ExpressionError, match=message):
        plus(start, period)


@pytest.mark.parametrize("wait", ["wait: 2 working days", "until: \"{{ today | plus('2 working days') }}\""])
async def test_a_timer_counts_working_days_and_today_is_when_it_writes(tmp_path, opened, clock, wait):
    timer = f"kind: timer\nlistens: Asked\n{wait}\nwrites: Done\nwith: {{day: '{{{{ today }}}}', at: '{{{{ time }}}}'}}"
    process = await opened(make(tmp_path, EVENTS, "holidays: DE-BY\ntimezone: Europe/Berlin", timer=timer))
    await process.submit("Asked", {})  # on a Thursday
    for days in (0, 3, 1):
        assert await types(process) == ["Asked"]
        clock.advance(timedelta(days=days))
        await process.run(until_idle=True)
    assert (await last(process, "Done")).data == {"day": "2026-03-09", "at": "2026-03-05T10:00:00+01:00"}


async def test_an_overdue_task_goes_on_to_another_role(tmp_path, opened, clock, place):
    task = "kind: person\nlistens: Asked\nwrites: Done\nrole: clerks\ndue: 1 working day\noverdue: leads"
    process = await opened(make(tmp_path, EVENTS, f"store: {place}", task=task))
    await process.submit("Asked", {})
    await process.run(until_idle=True)
    [before] = await process.inbox()
    clock.advance(timedelta(days=1))
    await process.run(until_idle=True)
    [after] = await process.inbox()
    assert (before.role, after.role, after.id) == ("clerks", "leads", before.id)


@pytest.mark.parametrize(
    ("settings", "message"),
    [(None, "names no calendar"), ("holidays: DE-XY", 'no region "XY"'), ("holidays: Bayern", "such as DE-BY")],
)
def test_check_asks_for_a_calendar(tmp_path, settings, message):
    timer = "kind: timer\nlistens: Asked\nwait: 3 working days\nwrites: Done"
    [problem] = vorgang.check(make(tmp_path, EVENTS, settings, timer=timer))
    assert message in problem.message
