"""A process in which each case gives one task, for the role that it names."""

from datetime import timedelta

import pytest

from support.folders import make

EVENTS = "Asked: {from: outside, public: true, fields: {text: text, who: [lead, clerk, any]}}\nAnswered: {fields: {text: text}}"


def person(who, more=""):
    return f"kind: person\nlistens: Asked\nwhen: event.who == '{who}'\nwrites: Answered\n{more}"


@pytest.fixture
def tasks(tmp_path, opened, clock):
    async def open_tasks(*whose, store=".vorgang/store.db", text="Please help."):
        steps = {
            "lead": person("lead", "role: lead\ndue: 1 hour"),
            "clerk": person("clerk", "role: clerk\ndue: 2 days"),
        }
        process = await opened(make(tmp_path, EVENTS, f"store: '{store}'", **steps, anybody=person("any")))
        for number, who in enumerate(whose):
            await process.submit("Asked", {"text": text, "who": who}, case=f"c{number}")
            await process.run(until_idle=True)
            clock.advance(timedelta(seconds=1))
        process.ids = {item.case: item.id for item in await process.inbox()}
        return process

    return open_tasks
