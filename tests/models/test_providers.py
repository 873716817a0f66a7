"""Each provider's protocol, against servers on loopback that enforce its rules. The answers are scripted."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from support.folders import READER, last, make, types
from support.providers import KEY, PROVIDERS, calls, enforcing, message, offered, says
from support.servers import completion

ASKED = "Asked: {from: outside, fields: {text: text}}\n"
PRICE = "price: {input: 10, output: 100, cached_input: 1}"
EMPTY = {"type": "text", "text": "{}"}


async def failure(process):
    [item] = await process.inbox()
    return item.reason, len(process.server.seen)


def counted(**usage):
    status, body = completion({})
    return status, body | {"usage": usage}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_narrowed_question_and_its_repair_pass_the_providers_rules(asked, provider):
    header = READER + "\nexamples: [{given: Nichts., writes: Read, with: {}}]"
    process = await asked(provider, says(provider, ""), says(provider, {"amount": 50}), reader=header)
    assert (await last(process, "Read")).data == {"amount": 50}
    first, _ = process.server.seen
    amount = offered(first)["properties"]["amount"]
    assert amount.get("anyOf", [amount])[0]["enum"][0] == 50
    assert first.json["max_completion_tokens" if provider == "azure" else "max_tokens"] in range(3000, 16_001)
    assert "temperature" not in first.json


@pytest.mark.parametrize("provider", ["anthropic", "azure", "llamacpp"])
async def test_a_bound_that_the_provider_refuses_is_still_checked_here(asked, provider):
    fields = "{count: {type: integer, minimum: 0}, note: {type: string, maxLength: 2500}}"
    events = (
        ASKED + f"Read: {{grounded: false, schema: {{type: object, properties: {fields}, required: [count, note]}}}}"
    )
    answers = [{"count": -5, "note": ""}, {"count": 5, "note": "x" * 2501}, {"count": 5, "note": ""}]
    process = await asked(provider, *(says(provider, answer) for answer in answers), events=events)
    assert (await last(process, "Read")).data == answers[-1]
    assert (await process.report())["call_outcomes"] == {"invalid": 2, "accepted": 1}
    first, second, _ = process.server.seen
    assert "maxLength" not in json.dumps(offered(first)) and "maxLength 2500" in first.body.decode()
    assert ("minimum" in json.dumps(offered(first))) == (provider == "llamacpp")
    assert "count: -5" in second.body.decode()


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", counted(prompt_tokens=1000, completion_tokens=0, prompt_tokens_details={"cached_tokens": 900})),
        ("anthropic", message(EMPTY, input_tokens=100, cache_read_input_tokens=900, output_tokens=0)),
    ],
)
async def test_fresh_and_cached_tokens_add_up_at_their_prices_in_both_shapes(asked, provider, reply):
    report = await (await asked(provider, reply, model=PRICE)).report()
    assert (report["input_tokens"], report["cost"]) == (1000, Decimal("0.0019"))


WRITTEN = message(EMPTY, input_tokens=100, cache_creation_input_tokens=900, output_tokens=0)
REASONED = {"prompt_tokens": 1000, "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 40}}


@pytest.mark.parametrize(
    ("provider", "reply", "more", "cost"),
    [
        ("anthropic", WRITTEN, "", "0.01225"),
        ("anthropic", WRITTEN, "cache_write: 20", "0.019"),
        ("openai", counted(**REASONED, prompt_tokens_details={"cache_write_tokens": 900}), "cache_write: 20", "0.024"),
        ("openai", counted(**REASONED, prompt_tokens_details=None), "", "0.015"),
    ],
)
async def test_cache_writes_and_reasoning_are_paid_for_once(asked, provider, reply, more, cost):
    report = await (await asked(provider, reply, model=f"price: {{input: 10, output: 100, {more}}}")).report()
    assert (report["input_tokens"], report["cost"]) == (1000, Decimal(cost))


@pytest.mark.parametrize(
    ("provider", "reply"),
    [("anthropic", message(EMPTY, input_tokens=None)), ("ollama", counted(prompt_tokens=0, completion_tokens=0))],
)
async def test_missing_usage_is_not_zero(asked, provider, reply):
    report = await (await asked(provider, reply, model=PRICE)).report()
    assert report["estimated_calls"] == 1 and report["cost"] > Decimal("0.1")


@pytest.mark.parametrize(
    ("provider", "reply", "reason"),
    [
        ("anthropic", message(EMPTY, stop="refusal"), "refused"),
        ("anthropic", message(EMPTY, stop="max_tokens"), "truncated"),
        ("anthropic", message(EMPTY, stop="model_context_window_exceeded"), "limit"),
        ("anthropic", (400, {"error": {"message": "prompt is too long: 210000 tokens"}}), "limit"),
        ("azure", (400, {"error": {"code": "content_filter"}}), "refused"),
        ("azure", (200, {"choices": [{"finish_reason": "content_filter"}]}), "refused"),
        ("llamacpp", (400, {"error": {"message": "the request exceeds the available context size"}}), "limit"),
        ("openai", (429, {"error": {"code": "insufficient_quota"}}), "unavailable"),
    ],
)
async def test_what_asking_again_cannot_mend_goes_to_a_person_after_one_call(asked, provider, reply, reason):
    assert await failure(await asked(provider, reply)) == (reason, 1)


async def test_an_answer_that_the_filter_did_not_see_says_so_in_the_trajectory(asked):
    status, body = completion({})
    body["choices"][0]["content_filter_results"] = {"error": {"code": "content_filter_error"}}
    process = await asked("azure", (status, body))
    assert await types(process) == ["Asked", "Read"] and "filter was out of order" in str(await process.trace("c"))


async def test_the_letter_case_of_a_choice_costs_no_repair(asked):
    events = ASKED + "Fall geprüft: {fields: {art: [grober Unfug, Sturm]}}\nOffen:"
    answer = {"event": {"type": "Fall Geprüft", "data": {"art": "Grober unfug"}}}
    reader = "listens: Asked\nwrites: [Fall geprüft, Offen]"
    process = await asked("anthropic", says("anthropic", answer), events=events, reader=reader)
    assert ((await last(process, "Fall geprüft")).data, len(process.server.seen)) == ({"art": "grober Unfug"}, 1)


async def test_letter_case_is_not_guessed_between_two_choices(asked):
    process = await asked(
        "anthropic", says("anthropic", {"art": "Ab"}), events=ASKED + "Read: {fields: {art: [ab, AB]}}"
    )
    assert await failure(process) == ("invalid", 3)


async def test_a_null_that_strict_mode_forces_is_an_absent_field(asked):
    events = ASKED + "Read: {schema: {type: object, properties: {note: {type: string}}}}"
    process = await asked("openai", completion({"note": None}), events=events)
    assert ((await last(process, "Read")).data, len(process.server.seen)) == ({}, 1)


async def test_a_schema_with_no_room_for_the_cases_values_is_widened_and_invention_is_still_caught(asked):
    fields = ", ".join(f"f{n}: optional number" for n in range(12))
    text = "; ".join(f"Posten {n} Euro" for n in range(100, 190))
    events = ASKED + f"Read: {{fields: {{{fields}}}}}"
    process = await asked("openai", completion({"f0": 777}), completion({"f0": 150}), events=events, text=text)
    narrowed = ["enum" in field for field in offered(process.server.seen[0])["properties"].values()]
    assert any(narrowed) and not all(narrowed)
    assert (await process.report())["call_outcomes"] == {"ungrounded": 1, "accepted": 1}
    assert "too big for the provider" in str(await process.trace("c"))


@pytest.mark.parametrize(
    ("model", "read", "sent"),
    [("", 5000, 0), ("context: 32000", 4096, 1), ("context: 32000", 300, 1)],
    ids=["default context", "cut to the context", "a message dropped"],
)
async def test_a_case_that_ollama_would_cut_or_has_cut_is_never_an_event(asked, model, read, sent):
    process = await asked("ollama", completion({}, usage=(read, 5)), model=model, text="lang " * 3000)
    assert await failure(process) == ("limit", sent)


async def test_a_long_case_that_ollama_has_read_whole_counts(asked):
    process = await asked("ollama", completion({}, usage=(4400, 5)), model="context: 32000", text="lang " * 3000)
    assert await types(process) == ["Asked", "Read"]


@pytest.mark.parametrize(("provider", "rounds"), [("anthropic", 3), ("anthropic", 1), ("llamacpp", 1)])
async def test_a_tools_result_goes_back_in_the_providers_own_form(asked, provider, rounds):
    server = Path(__file__).parents[1] / "support/mcp_server.py"
    more = f"connections: {{bank: {{type: mcp, command: [python, '{server}'], read_only: [read]}}}}"
    reader = READER + f"\ntools: [bank.read]\nlimits: {{tool_rounds: {rounds}}}"
    replies = calls(provider, "bank__read", owner="me"), says(provider, {"amount": 12.5})
    process = await asked(provider, *replies, more=more, reader=reader)
    assert (await last(process, "Read")).data == {"amount": Decimal("12.5")}
    _, second = process.server.seen
    assert "12.5" in json.dumps(second.json["messages"][-1]) and "12.5" in json.dumps(offered(second))


async def test_an_azure_deployment_is_reached_with_a_token_that_is_never_stored(tmp_path, opened, http):
    server = http(enforcing("azure", lambda request: (401, {"error": f"{KEY} has expired"})))
    model = f"provider: azure, base_url: '{server.url}', model: my model, api_version: 2024-10-21, bearer_token: {KEY}"
    process = await opened(make(tmp_path, settings=f"models: {{default: {{{model}}}}}", reader=READER))
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    assert server.seen[0].path == "/openai/deployments/my%20model/chat/completions?api-version=2024-10-21"
    assert "[redacted] has expired" in (await process.inbox())[0].detail
