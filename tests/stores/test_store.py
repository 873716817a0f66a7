"""What every store must do."""

import asyncio
import random
from dataclasses import replace
from decimal import Decimal

import pytest

from support.changes import LEASE, NOW, ROOM, asked, finished, model_call
from support.folders import READER, eventually, make, types, working
from vorgang.core.case import Case, OpenItem
from vorgang.core.change import Change, PreleasedWork, Refusal
from vorgang.core.errors import VorgangError
from vorgang.core.ledger import Reservation
from vorgang.core.outcomes import CallOutcome, Choice, ItemKind, ModelOutcome, ReadBack, RunEnd
from vorgang.core.settings import Limits, Settings
from vorgang.engine.batches import Shared
from vorgang.ports import LeaseLost, StoreBusy
from vorgang.reports import totals
from vorgang.stores import open_store, read


@pytest.fixture
async def stores(tmp_path, clock, place):
    """Four ways into one store, as four workers have."""
    made = [open_store(tmp_path, Settings(store=place), clock) for _ in range(4)]
    yield made
    for store in made:
        await store.close()


@pytest.fixture
def store(stores):
    return stores[0]


async def finish(store, work):
    return await store.commit([Change(case=work.case, expected=None, fence=work, dequeue=[work.id])])


async def test_what_was_committed_is_read_back_exactly(store):
    change = asked("c", "Grüße 😀 '; DROP TABLE events; --", files={"ab": b"\0\1"})
    assert await store.commit([change]) == [None]
    [case, missing] = await store.load(["c", "other"])
    assert (list(case.events), set(map(repr, case.work))) == (change.events, set(map(repr, change.queue)))
    assert (str(case.events[0].notes["n"]), await store.file("ab"), missing) == ("0.10", b"\0\1", Case("other"))


def test_no_event_gets_past_its_schema():
    with pytest.raises(VorgangError, match="text: 5 is not text"):
        asked("c", 5)


async def test_a_stale_change_is_refused_and_its_batch_is_not(store):
    assert await store.commit([asked("c"), asked("c"), asked("d")]) == [None, Refusal("version"), None]
    assert [(case.version, len(case.work)) for case in await store.load(["c", "d"])] == [(1, 3), (1, 3)]


async def test_a_batch_that_belongs_together_is_all_or_nothing(store):
    assert any(await store.commit([asked("c"), asked("c")], together=True))
    assert await store.read(read.events, None, 10) == []


async def test_a_key_has_one_owner_until_that_owner_frees_it(store):
    first, second = asked("c", holds={"k": "me"}), asked("d", holds={"k": "you"})
    assert await store.commit([first, Change(case="d", expected=None, frees={"k": "you"}), second]) == [
        None,
        None,
        Refusal("held", "c"),
    ]
    assert await store.commit([Change(case="c", expected=None, frees={"k": "me"}), second]) == [None, None]


async def test_a_case_runs_one_step_at_a_time_rules_first_then_by_version_and_name(store):
    await store.commit([asked("c")])
    await store.commit([asked((await store.load(["c"]))[0])])
    order = []
    while claimed := await store.claim(ROOM, LEASE):
        assert len(claimed) == 1 and await store.claim(ROOM, LEASE) == []
        order.append(f"{claimed[0].step}{claimed[0].version}")
        await finish(store, claimed[0])
    assert order == ["z1", "z2", "a1", "b1", "a2", "b2"]


async def test_cases_run_side_by_side_as_far_as_there_is_room(store):
    await store.commit([asked(str(number)) for number in range(5)])
    first, second = await asyncio.gather(store.claim({"": 3}, LEASE), store.claim({"": 3}, LEASE))
    assert sorted(work.case for work in first + second) == list("01234") and len(first) == 3


async def test_a_row_that_waits_does_not_hold_its_case(store, clock):
    change = asked("c")
    change.queue = [replace(w, due=clock.now() + LEASE) if w.step == "z" else w for w in change.queue]
    await store.commit([change])
    assert [work.step for work in await store.claim(ROOM, LEASE)] == ["a"]


async def test_a_lease_ends_unless_renewed_and_then_fences_its_old_holder(store, clock):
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


async def test_a_reservation_counts_until_it_is_booked(store, clock):
    await store.commit([asked("c")])
    [work] = await store.claim(ROOM, LEASE)
    call = model_call("1", "c", "0.3")
    limits = Limits(cost_per_case=Decimal(9), cost_per_day=Decimal("0.5"))

    def wanted(number, fence=work):
        return Reservation(replace(call, id=number), fence, limits, 0)

    first, second = await store.reserve([wanted("1"), wanted("2")])
    assert (first, second[0], (await store.reserve([wanted("2")]))[0][0]) == (None, "cost_per_day", "cost_per_day")
    await store.book([booked := replace(call, outcome="accepted", cost=Decimal("0.000000001"))])
    assert await store.read(read.calls, "c") == [booked]
    lost, granted = await store.reserve([wanted("3", replace(work, token="old")), wanted("2")])
    assert (type(lost), granted) == (LeaseLost, None)


async def test_of_racing_first_events_one_is_stored(stores):
    for case in "abcde":
        answers = await asyncio.gather(*(store.commit([asked(case)]) for store in stores))
        assert (answers.count([None]), answers.count([Refusal("version")])) == (1, 3)
    assert [(case.version, len(case.work)) for case in await stores[0].load(list("abcde"))] == [(1, 3)] * 5


async def test_of_racing_owners_one_gets_the_key(stores):
    for key in "abcde":
        changes = [asked(f"{key}{number}", holds={key: str(number)}) for number in range(4)]
        answers = await asyncio.gather(*(store.commit([one]) for store, one in zip(stores, changes, strict=True)))
        winner = (await stores[0].holders([key]))[key]
        assert answers == [[None if one.case == winner else Refusal("held", winner)] for one in changes]
    assert len(await stores[0].read(read.events, None, 99)) == 5


async def test_many_claimers_never_share_a_case(stores):
    await stores[0].commit([asked(str(number)) for number in range(20)])
    in_hand, done = set(), []

    async def work(store):
        while len(done) < 60:
            claimed = await store.claim({"": 3, "default": 3}, LEASE)
            cases = {work.case for work in claimed}
            assert len(cases) == len(claimed) and not cases & in_hand
            in_hand.update(cases)
            await store.renew(claimed, LEASE)
            in_hand.difference_update(cases)
            done.extend((work.case, work.step) for work in claimed)
            assert not any(await store.commit([finished(work) for work in claimed]))

    await asyncio.gather(*map(work, stores))
    assert sorted(done, key=lambda one: int(one[0])) == [(str(case), step) for case in range(20) for step in "zab"]


@pytest.mark.parametrize("limits", [Limits(cost_per_day=Decimal("0.75")), Limits(model_calls_per_day=7)])
async def test_racing_workers_keep_a_daily_cap_together(stores, limits):
    await stores[0].commit([asked(str(number)) for number in range(20)])
    leased = await stores[0].claim({"": 20}, LEASE)
    wanted = [Reservation(model_call(work.id, work.case, "0.1"), work, limits, 0) for work in leased]
    answers = await asyncio.gather(*(stores[number % 4].reserve([one]) for number, one in enumerate(wanted)))
    [booked] = (await stores[0].read(totals.store_figures))["calls"]
    assert (len(answers), answers.count([None]), booked["count"], booked["cost"]) == (20, 7, 7, Decimal("0.7"))


def handing_on(work):
    following = replace(work, id=f"{work.id}+", due=NOW, token=None)
    return finished(work, queue=[following], preleased=PreleasedWork(replace(following, token=f"{work.token}+"), LEASE))


async def test_a_handed_on_row_is_leased_like_a_claimed_one(store, clock):
    await store.commit([asked("c")])
    change = handing_on(*await store.claim(ROOM, LEASE))
    assert await store.commit([change]) == [None]
    for _ in range(3):
        clock.advance(LEASE / 2)
        assert await store.claim(ROOM, LEASE) == []
        await store.renew([change.preleased.work], LEASE)
    clock.advance(LEASE)
    [taken] = await store.claim(ROOM, LEASE)
    assert (taken.id, taken.takeovers) == (change.preleased.work.id, 1)
    assert await store.commit([handing_on(change.preleased.work), finished(taken)]) == [Refusal("fenced"), None]
    assert sorted(work.step for work in (await store.load(["c"]))[0].work) == ["a", "b"]


def any_changes(chance, cases, leases):
    """A history in which many changes are stale, fenced or want a key that is held."""
    prefix, seen, changes = cases[0].id[:-1], [[case] for case in cases], []
    for number in range(40):
        states = chance.choice(seen)
        case, key = chance.choice(states[-2:]), {prefix + chance.choice("kl"): chance.choice("xy")}
        kind, work = chance.choice(["append", "hold", "free", "item", "finish", "hand on"]), chance.choice(leases)
        if kind in ("append", "hold"):
            change = asked(case, str(number), holds=key if kind == "hold" else {}, queue=[])
            states.append(Case(case.id, (*case.events, *change.events)))
        elif kind == "item":
            wait = OpenItem(id=f"{prefix}{number}", case=case.id, version=number, kind="task", step=None, trigger=1)
            change = Change(case=case.id, expected=None, opens=[wait], closes=[f"{prefix}{chance.randint(0, number)}"])
        elif kind == "hand on":
            leases.append((change := handing_on(work)).preleased.work)
        else:
            change = Change(case=case.id, expected=None, frees=key) if kind == "free" else finished(work)
        changes.append(change)
    return changes


@pytest.mark.parametrize("seed", range(3))
async def test_a_batch_equals_its_changes_one_by_one(store, seed):
    async def outcome(prefix, size):
        names = [prefix + name for name in "abc"]
        await store.commit([asked(name) for name in names[:2]])
        leases = sorted(await store.claim({"": 9, "default": 0}, LEASE), key=lambda work: work.case)
        changes = any_changes(random.Random(seed), await store.load(names), leases)
        answers = [one for at in range(0, len(changes), size) for one in await store.commit(changes[at : at + size])]
        holders = await store.holders([prefix + "k", prefix + "l"])
        return (
            [answer and (answer.reason, (answer.case or "")[1:]) for answer in answers],
            {key[1:]: case[1:] for key, case in holders.items()},
            [
                (
                    [event.data for event in case.events],
                    sorted((work.step, work.id.count("+"), bool(work.token), work.due) for work in case.work),
                    [wait.version for wait in case.items],
                    len(await store.read(read.runs, case.id)),
                )
                for case in await store.load(names)
            ],
        )

    singly = await outcome("1", 1)
    assert {answer and answer[0] for answer in singly[0]} >= {None, "version", "fenced"}
    assert await outcome("2", 40) == singly
    assert await outcome("3", 7) == singly


async def test_a_change_that_breaks_an_index_fails_alone(store):
    await store.commit([stored := asked("b")])
    good, bad = asked("c"), asked("d", queue=stored.queue)
    commit = Shared(store.commit)
    first, second, third = await asyncio.gather(commit(good), commit(bad), commit(asked("e")), return_exceptions=True)
    assert (first, third) == (None, None) and isinstance(second, Exception) and not isinstance(second, StoreBusy)
    assert [event.case for event in await store.read(read.events, None, 9)] == ["b", "c", "e"]


AWKWARD = ['a"b', "a'b", "a\\", "\\N", "\\.", '\\"', "{a,b}", "a,b", "a", "b", "NULL", "null", "?", "$1", "%s", "a b", "1", "01", "Z", "ä", "Ａ", "😀"]  # fmt: skip


async def test_awkward_case_ids_stay_apart_and_sort_by_their_bytes(store):
    assert not any(await store.commit([asked(name, f"{name}\t\r\n", holds={name: name}) for name in AWKWARD]))
    assert [case.at(1).data["text"] for case in await store.load(AWKWARD)] == [f"{name}\t\r\n" for name in AWKWARD]
    assert await store.holders(AWKWARD) == {name: name for name in AWKWARD}
    assert await store.commit([asked(name) for name in AWKWARD]) == [Refusal("version")] * len(AWKWARD)
    claimed = await store.claim({"": 99}, LEASE)
    assert sorted(work.case for work in claimed) == sorted(AWKWARD)
    assert not any(await store.commit([finished(work) for work in claimed]))
    paged = await store.read(read.events, None, 1)
    while page := await store.read(read.events, (paged[-1].case, 1), 3):
        paged += page
    assert [event.case for event in paged] == sorted(AWKWARD, key=str.encode)
    assert await store.read(read.recent, 99) == sorted(AWKWARD, key=str.encode, reverse=True)


async def test_items_that_opened_together_come_in_one_order(store):
    cases = list("dbeac")
    waits = [OpenItem(id=case, case=case, version=1, kind="task", step=None, trigger=1) for case in cases]
    await store.commit([asked(wait.case, opens=[wait]) for wait in waits])
    assert [wait.case for wait in await store.read(read.open_items)] == sorted(cases)


UNSTORABLE = ['{"amount": NaN}', '{"note": "a", "note": "b"}', '{"note": "\\ud800"}', '{"note": "\\u0000"}', '{"\\u0000": 1}', "a\0\ud800"]  # fmt: skip


async def test_an_unstorable_answer_ends_in_a_failure_that_can_be_stored(tmp_path, opened, place):
    folder = make(tmp_path, settings=f"store: {place}\nlimits: {{repairs: 0}}", reader=READER)
    process = await opened(folder, {"reader": [*UNSTORABLE]})
    for number in range(len(UNSTORABLE)):
        await process.submit("Asked", {"text": "a"}, case=str(number))
    await process.run(until_idle=True)
    items = await process.inbox()
    assert [(item.kind, item.reason) for item in items] == [("failed", "invalid")] * len(UNSTORABLE)
    assert [run["end"] for item in items for run in await process.trace(item.case)] == ["failed"] * len(UNSTORABLE)


async def test_unstorable_input_is_refused(tmp_path, opened, place):
    process = await opened(make(tmp_path, settings=f"store: {place}", reader=READER), {"reader": "no"})
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    [item], before = await process.inbox(), await process.log()
    for text in ("a\0b", "a\ud800b"):
        for call in (
            process.submit("Asked", {"text": text}),
            process.submit("Asked", {"text": "a"}, case=text),
            process.submit("Asked", {"text": "a"}, id=text),
            process.decide(text, "dismiss", by="clerk"),
            process.log(text),
            process.trace(text),
            process.attachment(text),
        ):
            with pytest.raises(VorgangError):
                await call
    assert await process.log() == before
    decided = await process.decide(item.id, "dismiss", by="clerk", why="a\0\ud800")
    assert (await process.log())[-1] == decided


async def test_work_from_another_process_is_found_with_no_notification(tmp_path, opened, place):
    folder = make(tmp_path, settings=f"store: {place}", rule="kind: rule\nlistens: Asked\nwrites: Read")
    worker, submitter = await opened(folder, clock=None), await opened(folder, clock=None)

    async def read(count):
        return (await types(submitter)).count("Read") == count

    async with working(worker):
        for count in (1, 2, 3):  # after the first, the worker is at rest
            await submitter.submit("Asked", {"text": "a"})
            await eventually(lambda count=count: read(count))


@pytest.mark.parametrize("words", [ItemKind, Choice, RunEnd, CallOutcome, ReadBack, ModelOutcome])
async def test_an_enum_word_is_stored_as_the_same_bytes_as_its_text(store, words):
    def stored(tx, case, word):
        """Sends the word in each way that a value can take to the database, and returns what has arrived."""
        columns, conflict = "key, owner, case_id", "ON CONFLICT DO NOTHING"
        tx.insert("keys", columns, [(f"{case} 1", word, case)])
        tx.insert("keys", columns, [(f"{case} 2", word, case)], conflict)
        tx.many("INSERT INTO keys VALUES (?, ?, ?)", [(f"{case} 3", word, case)])
        tx.all("INSERT INTO keys VALUES (?, ?, ?)", f"{case} 4", word, case)
        [(body,)] = tx.all("SELECT body FROM payloads WHERE case_id = ?", case)
        return body, tx.all("SELECT owner FROM keys WHERE case_id = ? AND owner = ANY(?)", case, [word])

    for word in words:
        found = []
        for case, value in ((f"enum {word}", word), (f"text {word}", word.value)):
            change = asked(case)
            change.events = [replace(change.events[0], data={"word": value}, notes={"parts": {value: value}})]
            assert await store.commit([change]) == [None]
            found.append(await store.write(stored, case, value))
        assert found[0] == found[1] and found[0][1] == [(word.value,)] * 4
