"""The listing of open items."""

from vorgang.inbox import queries
from vorgang.inbox.queries import Selection


async def test_items_are_listed_by_deadline_then_age_and_a_cursor_outlives_a_decision(tasks, place):
    process = await tasks("any", "clerk", "lead", "any", "clerk", store=place)
    store = (await process._context()).store

    async def listed(**wanted):
        found = await store.read(queries.listing, Selection(**wanted))
        return " ".join(item.case for item in found.items), found.total

    assert await listed() == ("c2 c1 c4 c0 c3", 5)
    assert await listed(roles=("clerk", None), offset=1, limit=2) == ("c4 c0", 4)
    assert await listed(roles=()) == await listed(kind="approval") == ("", 0)
    await process.decide(process.ids["c4"], "dismiss", by="a")
    assert await listed(after=process.ids["c4"], kind="task") == ("c0 c3", 4)
