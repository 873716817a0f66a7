"""Who runs on what, and what happens when it cannot."""

import asyncio
from decimal import Decimal

import pytest

import vorgang
from support.folders import EVENTS, READER, edit, last, make, types

ABC = "A: {from: outside, fields: {n: optional integer}}\nB: {from: outside}\nC: {fields: {n: optional integer}}\nD:\n"


async def play(process, *events):
    for event in events:
        await process.submit(*([event] if isinstance(event, str) else event), case="c")
        await process.run(until_idle=True)
    return "".join(name if len(name) == 1 else f"[{name.removeprefix('vorgang.')}]" for name in await types(process))


async def test_the_first_matching_rule_wins_and_no_match_writes_nothing(tmp_path, opened):
    rules = "[{when: event.n > 5, writes: D}, {when: event.n > 1, writes: C, with: {n: '{{ event.n * 2 }}'}}]"
    process = await opened(make(tmp_path, ABC, rule=f"kind: rule\nlistens: A\nrules: {rules}"))
    assert await play(process, ("A", {"n": 9}), ("A", {"n": 0}), ("A", {"n": 2})) == "ADAAC"
    assert (await last(process, "C")).data == {"n": 4}


async def test_an_error_in_a_condition_is_not_false(tmp_path, opened):
    process = await opened(make(tmp_path, ABC, rule="kind: rule\nlistens: A\nwhen: event.n > 5\nwrites: D"))
    assert await play(process, "A") == "A[step_failed]"
    assert (await process.inbox())[0].detail.startswith("rule.md:4")


async def test_a_join_runs_once_for_each_complete_set(tmp_path, opened):
    process = await opened(make(tmp_path, ABC, rule="kind: rule\nlistens: [A, B]\njoins: [A, B]\nwrites: D"))
    assert await play(process, "A", "A", "B", "B", "A", "A") == "AABDBADA"


async def test_a_join_counts_alike_when_all_arrive_before_the_worker(tmp_path, opened):
    process = await opened(make(tmp_path, ABC, rule="kind: rule\nlistens: A\njoins: B\nwrites: D"))
    for name in "BBAAB":
        await process.submit(name, case="c")
    assert await play(process, "B") == "BBAABBDD"


async def test_a_template_sees_its_own_chain_and_not_a_later_event(tmp_path, opened):
    copy = "kind: rule\nlistens: {}\nwrites: {}\nwith: {{n: \"{{{{ case['A'].n }}}}\"}}"
    events = ABC.replace("D:", "D: {like: C}")
    process = await opened(make(tmp_path, events, first=copy.format("A", "C"), second=copy.format("C", "D")))
    await process.submit("A", {"n": 1}, case="c")
    assert await play(process, ("A", {"n": 2})) == "AACCDD"
    assert [event.data["n"] for event in await process.log()] == [1, 2, 1, 2, 1, 2]


async def test_a_loop_is_warned_of_and_stopped_across_restarts(tmp_path, opened):
    steps = {"a": "listens: [A, D]\nwrites: B", "b": "listens: B\nwrites: C", "c": "listens: C\nwrites: D"}
    make(tmp_path, ABC.replace("B: {from: outside}", "B:"), **steps)
    assert ["a → b → c → a" in problem.message for problem in vorgang.check(tmp_path)] == [True]
    await (await opened(tmp_path)).submit("A", case="c")
    for _ in range(20):
        process, stop = await opened(tmp_path, dict.fromkeys(steps, "{}")), asyncio.Event()
        await process.run(until_idle=True, stop=stop, on_event=lambda _, stop=stop: stop.set())
    assert (await process.report())["model_calls"] == 12
    assert (await process.log())[-1].data["limit"] == "model_calls_per_input" and len(await process.inbox()) == 1


async def test_a_loop_of_rules_ends_even_if_it_listens_to_its_own_limit(tmp_path, opened):
    rule = "kind: rule\nlistens: [A, D, vorgang.limit_reached]\nwrites: D"
    process = await opened(make(tmp_path, ABC, "limits: {events_per_case: 10}", one=rule, two=rule))
    await play(process, "A")
    assert 30 <= len(await process.log()) < 100 and (await process.report())["waiting"] == []
    assert (await process.submit("B", case="c")).type == "B"


async def test_a_step_may_listen_to_a_failure(tmp_path, opened):
    rule = (
        "kind: rule\nlistens: vorgang.agent_failed\nwrites: Read\nwith: {note: '{{ event.step }} {{ event.reason }}'}"
    )
    process = await opened(make(tmp_path, reader=READER, rule=rule), {"reader": "no"})
    await play(process, ("Asked", {"text": "a"}))
    assert (await last(process, "Read")).data == {"note": "reader invalid"}


@pytest.fixture
async def failed(tmp_path, opened):
    folder = make(tmp_path, reader=READER + "\nwith: {note: '{{ event.text }}'}\nlimits: {model_calls_per_input: 3}")
    process = await opened(folder, {"reader": ["no", "no", "no", {}]})
    await play(process, ("Asked", {"text": "a"}))
    return process, (await process.inbox())[0]


async def test_retry_runs_the_step_again_with_a_new_allowance(failed):
    process, item = failed
    await process.decide(item.id, "retry", by="clerk", why="once more")
    assert await play(process) == "[Asked][agent_failed][decided]"
    await process.run(until_idle=True)
    assert (await types(process))[-1] == "Read" and (await last(process, "vorgang.decided")).data["why"] == "once more"


async def test_a_person_may_write_in_the_agents_place_but_not_past_the_schema(failed):
    process, item = failed
    with pytest.raises(vorgang.VorgangError, match="amount"):
        await process.decide(item.id, "write", by="clerk", data={"amount": "much"})
    assert len(await process.log()) == 2
    await process.decide(item.id, "write", by="clerk", data={"amount": 9.9})
    event = await last(process, "Read")
    assert (event.by, event.origin, event.data) == ("clerk", "person", {"note": "a", "amount": Decimal("9.9")})


async def test_of_two_people_who_decide_at_once_one_is_told(failed):
    process, item = failed
    both = await asyncio.gather(*(process.decide(item.id, "retry", by=by) for by in "ab"), return_exceptions=True)
    assert sorted(type(result).__name__ for result in both) == ["AlreadyDecided", "Event"]
    assert any(isinstance(result, vorgang.VorgangError) for result in both)
    assert "has already decided" in str(both)


async def test_a_decision_that_does_not_fit_lists_those_that_do(failed):
    process, item = failed
    with pytest.raises(vorgang.VorgangError, match=r"(?s)retry.*write.*dismiss"):
        await process.decide(item.id, "approve", by="clerk")


async def test_a_later_success_closes_the_agents_item(failed):
    process, _ = failed
    await play(process, ("Asked", {"text": "b"}))
    assert await process.inbox() == []


async def test_an_item_of_a_renamed_step_is_retried_by_its_heir(failed, tmp_path, opened):
    _, item = failed
    (tmp_path / "reader.md").rename(tmp_path / "clerk.md")
    process = await opened(tmp_path, {"clerk": {}})
    await process.decide(item.id, "retry", by="someone")
    await process.run(until_idle=True)
    assert (await last(process, "Read")).by == "clerk"


@pytest.mark.parametrize("change", ["renamed", "removed", "schema"])
async def test_a_waiting_case_goes_on_under_the_files_that_it_began_with(tmp_path, opened, change):
    process = await opened(make(tmp_path, reader=READER), {"reader": {}})
    await process.submit("Asked", {"text": "a"})
    if change == "schema":
        edit(tmp_path / "events.yaml", "optional text", "text")
    else:
        (tmp_path / "reader.md").rename(tmp_path / ("other.md" if change == "renamed" else "reader.old"))
    await process.run(until_idle=True)
    assert await types(process) == ["Asked", "Read"]


async def test_a_waiting_case_gets_the_newest_wording(tmp_path, opened):
    process = await opened(make(tmp_path, reader=READER), {"reader": {}})
    asked = await process.submit("Asked", {"text": "a"})
    edit(tmp_path / "reader.md", "Do it.", "Do it well.")
    await process.run(until_idle=True)
    assert process.model.requests[0].messages[0]["content"].startswith("Do it well.")
    assert (await last(process, "Read")).definition != asked.definition


async def test_input_to_a_closed_case_goes_to_a_person_who_may_reopen_it(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS.replace("final: false", "final: true"), reader=READER), {"reader": {}})
    assert await play(process, ("Asked", {"text": "a"}), ("Asked", {"text": "b"})) == "[Asked][Read][Asked]"
    [item] = await process.inbox()
    assert (item.kind, item.reason) == ("task", "case_closed")
    await process.decide(item.id, "retry", by="clerk")
    await process.run(until_idle=True)
    assert (await types(process))[-2:] == ["vorgang.decided", "Read"]


async def test_input_that_a_closing_chain_has_not_read_goes_to_a_person(tmp_path, opened):
    steps = {"agent": "listens: B\nwrites: C", "rule": "kind: rule\nlistens: A\nwrites: D"}
    process = await opened(make(tmp_path, ABC.replace("D:", "D: {final: true}"), **steps), {"agent": {}})
    await process.submit("A", case="c")
    assert await play(process, "B") == "ABD"
    assert [item.reason for item in await process.inbox()] == ["case_closed"]
