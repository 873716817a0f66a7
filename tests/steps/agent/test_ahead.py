"""Independent agents ask at the same time, and the history is that of a sequence. The model is a scripted one."""

import asyncio

import pytest

import vorgang
from support.folders import make
from vorgang.testing import ScriptedModel

EVENTS = "In: {from: outside, fields: {text: text}}\nEnd: {final: true}\nOn:\n" + "".join(
    f"{n}: {{fields: {{x: [p, q]}}}}\n" for n in "ABC"
)
AGENTS = {name.lower(): f"listens: In\nreads: In\nwrites: {name}" for name in "ABC"}


async def play(folder, *, concurrency=8, limits="", price="", wrong=(), meanwhile=None, **steps):
    """Runs one case. Returns its history, the calls' outcomes, and the steps that were waiting for the model together."""
    waiting, together, wrong = set(), set(), list(wrong)

    async def answer(request):
        waiting.add(request.step)
        # Long enough for any other call to begin. A slow machine could only hide an overlap, which fails a test below.
        for _ in range(40):
            await asyncio.sleep(0.005)
            together.add("".join(sorted(waiting)))
            if "abc" in together:
                break
        if meanwhile and request.step == "a" and len(await process.log("c")) == 1:
            await meanwhile(process)
        waiting.remove(request.step)
        return {"x": "?"} if request.step in wrong and not wrong.remove(request.step) else {"x": "p"}

    entry = (
        f"provider: openai, base_url: 'https://scripted.invalid', model: scripted, concurrency: {concurrency}, {price}"
    )
    folder = make(folder, EVENTS, f"models: {{default: {{{entry}}}}}\nlimits: {{{limits}}}", **AGENTS | steps)
    async with vorgang.Vorgang(folder, models={"default": ScriptedModel(dict.fromkeys("abc", answer))}) as process:
        await process.submit("In", {"text": "t"}, case="c")
        await process.run(until_idle=True)
        history = [(event.type, event.by, event.data) for event in await process.log("c")]
        return history, (await process.report())["call_outcomes"], max(together, key=len)


RULE = "kind: rule\nlistens: {}\nrules: [{{writes: {}}}]"
TAKEOVER = "kind: person\nlistens: A\nwrites: On\ntakes_over: {until: On}"


@pytest.mark.parametrize(
    ("options", "together"),
    [
        ({}, "abc"),
        ({"wrong": "aab"}, "abc"),
        ({"wrong": "aaa"}, "abc"),
        ({"rule": RULE.format("A", "On")}, "abc"),
        ({"b": AGENTS["b"] + "\nwhen: event.text == 'other'"}, "ac"),
        ({"c": "listens: In\nreads: [In, A]\nwrites: C"}, "ab"),
        ({"c": "listens: In\nwrites: C"}, "ab"),
        ({"c": "listens: In\nreads: [In, On]\nwrites: C", "rule": RULE.format("B", "On")}, "ab"),
        ({"rule": RULE.format("B", "End")}, "ab"),
        ({"rule": RULE.format("A", "End")}, "bc"),
        ({"person": TAKEOVER}, "a"),
        ({"price": "price: {input: 1, output: 10}"}, "abc"),  # three default limits of tokens would break the cost cap
        ({"limits": "model_calls_per_input: 3", "wrong": "aa"}, "a"),
        (
            {
                "limits": "cost_per_case: 0.011, output_tokens: 100, repairs: 0",
                "price": "price: {input: 0, output: 50}",
            },
            "ab",
        ),
    ],
    ids=str,
)
async def test_agents_ask_together_only_where_the_history_stays_that_of_a_sequence(tmp_path, options, together):
    both = play(tmp_path / "together", **options), play(tmp_path / "in turn", **options, concurrency=1)
    (history, outcomes, overlap), in_turn = await asyncio.gather(*both)
    assert (history, outcomes) == in_turn[:2] and (overlap, len(in_turn[2])) == (together, 1)


async def test_no_more_calls_run_than_the_model_has_slots(tmp_path):
    assert (await play(tmp_path, concurrency=2))[1:] == ({"accepted": 3}, "ab")


async def test_an_answer_from_before_new_input_is_paid_for_and_not_used(tmp_path):
    history, outcomes, _ = await play(tmp_path, meanwhile=lambda process: process.submit("In", {"text": "u"}, case="c"))
    assert sorted(name for name, *_ in history) == ["A", "B", "C", "In", "In"]
    assert outcomes == {"stale": 1, "unused": 2, "accepted": 3}
