"""What every store must do."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from support.folders import EVENTS, READER, step
from vorgang.app.stores import open_store
from vorgang.core.cases import Case, Change, Refusal
from vorgang.core.drafts import Draft
from vorgang.core.errors import VorgangError
from vorgang.core.ledger import ModelCall, Reservation
from vorgang.core.settings import Limits, Settings
from vorgang.ports import LeaseLost
from vorgang.process import loading

RULE = step("kind: rule\nlistens: Asked\nwrites: Read")
PROCESS = loading.load({"events.yaml": EVENTS, "b.md": step(READER), "a.md": step(READER), "z.md": RULE})
LEASE, ROOM = timedelta(seconds=30), {"": 10, "default": 10}


@pytest.fixture
async def store(tmp_path, clock, place):
    made = open_store(tmp_path, Settings(store=place), clock)
    yield made
    await made.close()


@pytest.fixture
def asked(clock):
    def change(case, text="a", **more):
        draft = Draft(Case(case) if isinstance(case, str) else case, PROCESS, Settings(), clock.now())
        draft.append("Asked", {"text": text}, by="outside", origin="outside", cause=None, notes={"n": Decimal("0.10")})
        return replace(draft.change, **more)

    return change


async def finish(store, work):
    return await store.commit([Change(case=work.case, expected=None, fence=work, dequeue=[work.id])])


async def test_what_was_committed_is_read_back_exactly(store, asked):
    change = asked("c", "Grüße 😀 '; DROP TABLE events; --", files={"ab": b"\0\1"})
    assert await store.commit([change]) == [None]
    [case, missing] = await store.load(["c", "other"])
    assert (list(case.events), set(map(repr, case.work))) == (change.events, set(map(repr, change.queue)))
    assert (str(case.events[0].notes["n"]), await store.file("ab"), missing) == ("0.10", b"\0\1", Case("other"))


def test_no_event_gets_past_its_schema(asked):
    with pytest.raises(VorgangError, match="text: 5 is not text"):
        asked("c", 5)


async def test_a_stale_change_is_refused_and_its_batch_is_not(store, asked):
    assert await store.commit([asked("c"), asked("c"), asked("d")]) == [None, Refusal("version"), None]
    assert [(case.version, len(case.work)) for case in await store.load(["c", "d"])] == [(1, 3), (1, 3)]


async def test_a_batch_that_belongs_together_is_all_or_nothing(store, asked):
    assert any(await store.commit([asked("c"), asked("c")], together=True))
    assert await store.events(None, 10) == []


async def test_a_key_has_one_owner_until_that_owner_frees_it(store, asked):
    first, second = asked("c", holds={"k": "me"}), asked("d", holds={"k": "you"})
    assert await store.commit([first, Change(case="d", expected=None, frees={"k": "you"}), second]) == [
        None,
        None,
        Refusal("held", "c"),
    ]
    assert await store.commit([Change(case="c", expected=None, frees={"k": "me"}), second]) == [None, None]


async def test_a_case_runs_one_step_at_a_time_rules_first_then_by_version_and_name(store, asked):
    await store.commit([asked("c")])
    await store.commit([asked((await store.load(["c"]))[0])])
    order = []
    while claimed := await store.claim(ROOM, LEASE):
        assert len(claimed) == 1 and await store.claim(ROOM, LEASE) == []
        order.append(f"{claimed[0].step}{claimed[0].version}")
        await finish(store, claimed[0])
    assert order == ["z1", "z2", "a1", "b1", "a2", "b2"]


async def test_cases_run_side_by_side_as_far_as_there_is_room(store, asked):
    await store.commit([asked(str(number)) for number in range(5)])
    first, second = await asyncio.gather(store.claim({"": 3}, LEASE), store.claim({"": 3}, LEASE))
    assert sorted(work.case for work in first + second) == list("01234") and len(first) == 3


async def test_a_row_that_waits_does_not_hold_its_case(store, asked, clock):
    change = asked("c")
    change.queue = [replace(w, due=clock.now() + LEASE) if w.step == "z" else w for w in change.queue]
    await store.commit([change])
    assert [work.step for work in await store.claim(ROOM, LEASE)] == ["a"]


async def test_a_lease_ends_unless_renewed_and_then_fences_its_old_holder(store, asked, clock):
    await store.commit([asked("c")])
    [old] = await store.claim(ROOM, LEASE)
    clock.advance(LEASE / 2)
    await store.renew([old], LEASE)
    clock.advance(LEASE / 2)
    assert await store.claim(ROOM, LEASE) == []
    clock.advance(LEASE)
    [new] = await store.claim(ROOM, LEASE)
    assert (new.id, new.takeovers) == (old.id, 1)
    assert (await finish(store, old), await finish(store, new)) == ([Refusal("fenced")], [None])


async def test_a_reservation_counts_until_it_is_booked(store, asked, clock):
    await store.commit([asked("c")])
    [work] = await store.claim(ROOM, LEASE)
    names = dict.fromkeys(("run", "step", "definition", "correlation", "model"), "x")
    call = ModelCall(
        id="1", case="c", repair=0, version=1, started=clock.now(), day=clock.now().date(), cost=Decimal("0.3"), **names
    )
    limits = Limits(cost_per_case=Decimal(9), cost_per_day=Decimal("0.5"))

    def wanted(number, fence=work):
        return Reservation(replace(call, id=number), fence, limits, 0)

    first, second = await store.reserve([wanted("1"), wanted("2")])
    assert (first, second[0], (await store.reserve([wanted("2")]))[0][0]) == (None, "cost_per_day", "cost_per_day")
    await store.book([booked := replace(call, outcome="accepted", cost=Decimal("0.000000001"))])
    assert await store.calls("c") == [booked]
    lost, granted = await store.reserve([wanted("3", replace(work, token="old")), wanted("2")])
    assert (type(lost), granted) == (LeaseLost, None)
