"""Models that think, the Responses API and Foundry's agents, against stand-ins on loopback. The answers are scripted."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

import vorgang
from support.folders import READER, last, make, types
from support.providers import THINKER, calls, message, offered, response, says
from support.servers import completion

BANK = Path(__file__).parents[1] / "support/mcp_server.py"
TOOLS = {
    "more": f"connections: {{bank: {{type: mcp, command: [python, '{BANK}'], read_only: [read]}}}}",
    "reader": READER + "\ntools: [bank.read]\nlimits: {tool_rounds: 1}",
}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
EMPTY = {"type": "text", "text": "{}"}
USE = {"type": "tool_use", "id": "toolu_1", "name": "bank__read", "input": {"owner": "me"}}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "bank__read", "arguments": '{"owner": "me"}'}


def sent(process):
    return [request.json for request in process.server.seen]


async def detail(process):
    [item] = await process.inbox()
    return item.detail


@pytest.mark.parametrize(
    ("provider", "model", "reply", "place"),
    [
        ("azure", "", completion({}), lambda body: body["reasoning_effort"]),
        ("anthropic", "", message(EMPTY), lambda body: body["output_config"]["effort"]),
        ("openai", "api: responses", response({}), lambda body: body["reasoning"]["effort"]),
        ("azure", "api: responses", response({}), lambda body: body["reasoning"]["effort"]),
    ],
)
async def test_the_effort_and_the_schema_stand_where_the_protocol_wants_them(asked, provider, model, reply, place):
    process = await asked(provider, reply, model=f"effort: low, {model}")
    assert await types(process) == ["Asked", "Read"]
    assert place(sent(process)[0]) == "low" and "amount" in offered(process.server.seen[0])["properties"]


@pytest.mark.parametrize(
    ("model", "more", "tokens"),
    [
        ("", "", [16_000]),
        ("", "limits: {output_tokens: 250}", [250]),
        ("context: 4000", "", range(3500, 4000)),
        ("price: {input: 0, output: 50}", "", [5000]),
        ("price: {input: 0, output: 50}", "limits: {cost_per_case: 0.06}", [1000]),
        ("price: {input: 600, output: 50}", "", [2500, 1250]),
    ],
)
async def test_the_default_limit_has_room_for_thinking_and_fits_the_context_and_the_caps(asked, model, more, tokens):
    process = await asked("vllm", completion({}), model=model, more=more)
    assert await types(process) == ["Asked", "Read"] and sent(process)[0]["max_tokens"] in tokens


@pytest.mark.parametrize(
    ("more", "tried", "end"),
    [("", [16_000, 4000], "Read"), ("limits: {output_tokens: 9000}", [9000], "vorgang.agent_failed")],
)
async def test_a_default_limit_that_the_server_refuses_is_lowered_and_a_given_one_is_not(asked, more, tried, end):
    def small(request):
        wanted = request.json["max_tokens"]
        return completion({}) if wanted <= 4096 else (400, {"error": f"max_tokens is too large: {wanted}"})

    process = await asked("openai", small, more=more)
    assert ([body["max_tokens"] for body in sent(process)], (await types(process))[-1]) == (tried, end)
    assert (await process.report())["model_calls"] == 1


@pytest.mark.parametrize(
    ("provider", "model", "reply"),
    [
        ("ollama", "", completion("", "length", reasoning="Hm.")),
        ("anthropic", "", message(THOUGHT, {"type": "text", "text": '{"amo'}, stop="max_tokens")),
        ("openai", "api: responses", response(status="incomplete", incomplete_details={"reason": "max_output_tokens"})),
    ],
)
async def test_an_answer_that_thinking_has_eaten_says_so(asked, provider, model, reply):
    process = await asked(provider, reply, model=model, more="limits: {output_tokens: 250}")
    assert "used up the limit of 250 output_tokens on thinking" in await detail(process) and len(sent(process)) == 1


async def test_a_model_that_takes_no_tools_while_it_thinks_names_both_ways_out(asked):
    assert '"api: responses" or "effort: none"' in await detail(
        await asked("openai", completion({}), model=f"model: {THINKER}", **TOOLS)
    )


async def test_with_no_effort_it_takes_them(asked):
    replies = calls("openai", "bank__read", owner="me"), completion({"amount": 12.5})
    process = await asked("openai", *replies, model=f"model: {THINKER}, effort: none", **TOOLS)
    assert (await last(process, "Read")).data == {"amount": Decimal("12.5")}


async def test_a_signed_tool_call_goes_back_as_it_came(asked):
    status, body = calls("openai", "bank__read", owner="me")
    [call] = body["choices"][0]["message"]["tool_calls"]
    call["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    process = await asked("openai", (status, body), completion({"amount": 12.5}), **TOOLS)
    turn, result = sent(process)[1]["messages"][-2:]
    assert turn == {"role": "assistant", "content": "", "tool_calls": [call]} and result["tool_call_id"] == "call_1"
    assert (await types(process))[-1] == "Read"


async def test_thinking_blocks_go_back_in_order_even_when_no_tool_is_left(asked):
    blocks = [THOUGHT, {"type": "redacted_thinking", "data": "eA=="}, {"type": "text", "text": "I look."}, USE]
    process = await asked("anthropic", message(*blocks, stop="tool_use"), says("anthropic", {"amount": 12.5}), **TOOLS)
    first, second = sent(process)
    assert second["messages"][-2] == {"role": "assistant", "content": blocks}
    assert (second["tools"], second["tool_choice"]) == (first["tools"], {"type": "none"})
    assert (await types(process))[-1] == "Read"


async def test_reasoning_items_go_back_and_the_provider_stores_nothing(asked):
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "eA=="}, CALL]
    process = await asked(
        "openai", response(*items), response({"amount": 12.5}), model=f"model: {THINKER}, api: responses", **TOOLS
    )
    first, second = sent(process)
    assert (first["store"], first["include"]) == (False, ["reasoning.encrypted_content"])
    assert second["input"][-3:-1] == items and "12.5" in second["input"][-1]["output"]
    assert (await last(process, "Read")).data == {"amount": Decimal("12.5")}


@pytest.mark.parametrize(
    ("provider", "model", "reply"),
    [
        ("anthropic", "", message(EMPTY, USE, stop="schema_enforcement_failed")),
        ("openai", "", completion({}, "error")),
        ("openai", "api: responses", response({}, CALL, status="failed")),
        ("openai", "api: responses", response({}, status="incomplete", incomplete_details={"reason": "new"})),
    ],
)
async def test_an_unknown_end_is_paid_for_and_no_answer(asked, clock, provider, model, reply):
    process = await asked(provider, reply, model=model, **TOOLS)
    assert await types(process) == ["Asked", "vorgang.agent_failed"] and "does not count" in await detail(process)
    report = await process.report()
    assert (report["call_outcomes"], report["output_tokens"]) == ({"unfinished": 4}, 80)
    assert all(body == sent(process)[0] for body in sent(process))


GEMINI = {"prompt_tokens": 1000, "completion_tokens": 40, "total_tokens": 1940}
WRITTEN = {
    "input_tokens": 1000,
    "output_tokens": 0,
    "input_tokens_details": {"cache_write_tokens": 800, "cached_tokens": 100},
}


@pytest.mark.parametrize(
    ("model", "reply", "cost"),
    [
        ("", (200, completion({})[1] | {"usage": GEMINI}), "0.104"),
        ("api: responses", response({}, usage=WRITTEN), "0.0111"),
    ],
)
async def test_thinking_and_cache_writes_are_booked_as_they_are_billed(asked, model, reply, cost):
    process = await asked("openai", reply, model=f"price: {{input: 10, output: 100, cached_input: 1}}, {model}")
    assert (await process.report())["cost"] == Decimal(cost)


async def test_each_call_names_the_model_that_has_answered(asked):
    replies = [(200, completion(text)[1] | {"model": name}) for text, name in (("?", "m-2026-01"), ({}, "m-2026-09"))]
    process = await asked("openai", *replies)
    [run] = await process.trace("c")
    assert [entry["answered_by"] for entry in run["trail"] if entry["what"] == "model"] == ["m-2026-01", "m-2026-09"]
    assert (await process.report())["agents"][0]["answered_by"] == {"m-2026-01": 1, "m-2026-09": 1}


async def test_an_agent_in_foundry_is_held_to_the_same_grounding_and_can_use_our_tools(asked):
    replies = (
        response({"tool": "bank__read", "arguments": {"owner": "me"}}),
        response({"amount": 777}),
        response({"amount": 12.5}),
    )
    process = await asked("foundry", *replies, **TOOLS)
    assert (await last(process, "Read")).data == {"amount": Decimal("12.5")}
    assert (await process.report())["call_outcomes"] == {"tools": 1, "ungrounded": 1, "accepted": 1}
    assert "bank__read" in sent(process)[0]["input"][0]["content"]


async def test_an_agent_in_foundry_never_gets_an_approval(asked):
    wish = {"type": "mcp_approval_request", "id": "a1", "server_label": "erp", "name": "pay", "arguments": "{}"}
    process = await asked("foundry", response({"amount": 50}, wish))
    assert await types(process) == ["Asked", "vorgang.agent_failed"] and len(sent(process)) == 1
    assert '"erp.pay"' in await detail(process) and "Writes belong in an effect" in await detail(process)


async def test_a_tool_that_foundry_has_used_by_itself_shows_in_the_trajectory(asked):
    process = await asked("foundry", response({"type": "mcp_call", "name": "read"}, {"amount": 50}))
    assert "tools of its own: mcp_call" in json.dumps(await process.trace("c"), default=str)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("provider: foundry, base_url: 'https://a.example', agent: a, bearer_token: b", "address of the project"),
        ("provider: foundry, base_url: 'https://a.example/api/projects/p', bearer_token: b", "agent"),
        ("provider: anthropic, model: m, api_key: k, effort: none", "low"),
        (
            "provider: azure, base_url: 'https://a.example', model: m, api_key: k, api: responses, api_version: x",
            "api_version",
        ),
    ],
)
def test_a_setting_that_the_provider_would_refuse_is_named_with_its_line(tmp_path, entry, said):
    [problem] = vorgang.check(make(tmp_path, settings=f"models:\n  default: {{{entry}}}", reader=READER))
    assert said in problem.message and problem.line == 2
