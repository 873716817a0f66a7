"""`opens`: a new case in the same commit, with a link both ways."""

import pytest

import vorgang
from support.folders import make, types
from support.pdfs import pdf

EVENTS = """
Claim: {from: outside, fields: {amount: optional money, paper: optional file}}
Recourse: {like: Claim}
Done: {final: true}
"""
OPEN = "kind: rule\nlistens: Claim\nopens: Recourse\nwith: {amount: '{{ event.amount }}', paper: '{{ event.paper }}'}"
END = "kind: rule\nlistens: Recourse\nwrites: Done"


async def test_the_new_case_runs_by_itself_and_keeps_its_files_when_the_first_is_erased(tmp_path, opened, place):
    process, paper = await opened(make(tmp_path, EVENTS, f"store: {place}", open=OPEN, end=END)), pdf("480 EUR")
    await process.submit("Claim", {"amount": 480, "paper": vorgang.File("a.pdf", paper)}, case="c")
    await process.run(until_idle=True)
    link = (await process.log("c"))[-1]
    first, _ = await process.log(new := link.data["case"])
    assert (link.type, first.notes["opened_by"]["case"], first.data["amount"]) == ("vorgang.case_opened", "c", 480)
    assert (await process.erase("c", by="admin"))["linked"] == [new]
    assert await process.attachment(first.data["paper"]["sha256"]) == paper and not (await process.audit())["problems"]
    assert "480 EUR" in str(first.notes["texts"]) and await types(process, new) == ["Recourse", "Done"]


@pytest.mark.parametrize("fan", ["", "for_each: '[1, 2]'"])
async def test_a_loop_of_cases_ends_in_an_item(tmp_path, opened, fan):
    rule = f"kind: rule\nlistens: Claim\nopens: Claim\n{fan}"
    process = await opened(make(tmp_path, EVENTS, "limits: {linked_cases: 6}", open=rule))
    await process.submit("Claim", {})
    await process.run(until_idle=True)
    assert (await process.report())["cases"] == 7
    assert {item.reason for item in await process.inbox()} == {"limit"}


async def test_a_correction_opens_no_second_case_unless_a_person_says_so(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS, open=OPEN, end=END))
    await process.submit("Claim", {"amount": 1}, case="c")
    await process.run(until_idle=True)
    await process.correct("c", 1, by="admin", data={"amount": 2}, again=True)
    await process.run(until_idle=True)
    [item] = await process.inbox()
    assert "Before the correction" in item.detail and (await process.report())["cases"] == 2
    await process.decide(item.id, "retry", by="admin")
    await process.run(until_idle=True)
    assert (await process.report())["cases"] == 3


def test_a_case_cannot_be_opened_with_what_a_gate_relies_on(tmp_path):
    [problem] = (
        one
        for one in vorgang.check(make(tmp_path, EVENTS, open=OPEN, end=f"{END}\nonly_after: Recourse"))
        if one.file == "open.md"
    )
    assert 'relies on "Recourse"' in problem.message and not problem.warning


async def test_whatif_replays_both_cases_as_they_were(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS, open=OPEN, end=END))
    await process.submit("Claim", {"amount": 1})
    await process.run(until_idle=True)
    summary = await vorgang.run_whatif(tmp_path)
    assert (len(summary["results"]), summary["different"]) == (2, 0)
