"""Who may decide an item."""

import pytest

from vorgang.core.roles import User
from vorgang.inbox.decide import decide
from vorgang.inbox.decision import AlreadyDecided, Decision, Forbidden, NotOpen


async def test_a_users_role_is_checked_where_the_decision_is_made(tasks):
    process = await tasks("lead", "any")
    context = await process._context()

    async def dismiss(item, role):
        return await decide(context, item, Decision(word="dismiss", by=role, user=User(name=role, roles=(role,))))

    for case, role in (("c0", "clerk"), ("c1", "viewer")):
        with pytest.raises(Forbidden):
            await dismiss(process.ids[case], role)
    first = await dismiss(process.ids["c0"], "lead")
    with pytest.raises(AlreadyDecided) as second:
        await dismiss(process.ids["c0"], "admin")
    with pytest.raises(NotOpen, match="no open item"):
        await dismiss("nothing", "admin")
    assert second.value.event == first
