"""What a model is told, and in which words it may answer. The model is a scripted one."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import READER, last, make, types

EVENTS = """
Asked: {from: outside, fields: {text: text}}
Read:
  fields:
    day: {type: optional date, max: today}
    line: {choices: {KH: car, VGV: own house, other: }, optional: true}
    parts: {fields: {line: {choices: {KH: car}, list: true}}, optional: true}
"""
EXAMPLE = f"{READER}\nexamples: {{given: Vorgestern hat es gehagelt., with: {{day: 2024-06-10, line: VGV}}}}"


@pytest.fixture
def asked(tmp_path, opened):
    async def run(text, answer=None, header=READER, events=EVENTS, **more):
        process = await opened(make(tmp_path, events, reader=header, **more), {"reader": answer or {}})
        await process.submit("Asked", {"text": text})
        await process.run(until_idle=True)
        return process

    return run


async def test_dates_are_spelled_out_as_far_as_the_field_would_take_them(asked):
    case = (await asked("Gestern und am 2. Februar, nicht morgen oder am 2026-01-07.")).model.requests[0].messages[-1]
    assert 'Dates: {"Gestern": "2026-03-04", "2. Februar": "2026-02-02"}\n</case>' in case["content"]


async def test_an_agent_with_no_date_field_gets_no_dates(asked):
    process = await asked("Gestern.", events="Asked: {from: outside, fields: {text: text}}\nRead:")
    assert "Dates" not in process.model.requests[0].messages[-1]["content"]


async def test_the_opening_is_the_same_for_every_case_on_every_day(asked, clock):
    first = (await asked("Gestern.", header=EXAMPLE)).model.requests[0]
    clock.advance(timedelta(days=40))
    second = (await asked("Am Montag.", header=EXAMPLE)).model.requests[0]
    assert first.messages[: first.case_at] == second.messages[: second.case_at]
    assert '{"Vorgestern": "2024-06-10"}' in first.messages[1]["content"]


async def test_a_model_sees_a_choice_only_in_its_own_words(asked):
    [request] = (await asked("Hagel.", header=EXAMPLE)).model.requests
    assert request.schema["properties"]["line"]["enum"] == ["car", "own house", "other", None]
    told = "".join(message["content"] for message in request.messages)
    assert '"line": "own house"' in told and "VGV" not in told


@pytest.mark.parametrize("said", ["own house", "Own House", "VGV"])
async def test_the_event_holds_the_choice_and_not_the_words(asked, said):
    process = await asked("Hagel.", {"line": said, "parts": {"line": ["car"]}})
    assert (await last(process, "Read")).data == {"line": "VGV", "parts": {"line": ["KH"]}}


@pytest.mark.parametrize("choices", ["{a: same, b: Same}", "{a: b, b: c}"])
def test_words_that_could_mean_two_choices_are_refused(tmp_path, choices):
    [problem] = vorgang.check(make(tmp_path, f"Read: {{fields: {{line: {{choices: {choices}}}}}}}"))
    assert 'would stand for both "a" and "b"' in str(problem) and problem.line == 1


async def test_a_case_over_the_limit_is_refused_before_it_is_searched(asked, monkeypatch):
    monkeypatch.delattr("vorgang.grounding.evidence.gather")
    process = await asked("1 " * 200, header=f"{READER}\nlimits: {{input_bytes: 100}}")
    assert await types(process) == ["Asked", "vorgang.agent_failed"]
    assert (await last(process, "vorgang.agent_failed")).data["reason"] == "limit"
