"""The `openai` provider against a scripted server on loopback, and the ledger and caps round it."""

from datetime import timedelta
from decimal import Decimal

import pytest

from support.folders import READER, make, types
from support.servers import DROP, completion, free_port, in_turn, served


@pytest.fixture
def asked(tmp_path, opened, http):
    async def run(*replies, more="", text="Es sind 50 Euro.", **options):
        server = http(in_turn(*replies))
        process = await opened(make(tmp_path, settings=served(server, more, **options), reader=READER))
        process.server = server
        await process.submit("Asked", {"text": text}, case="c")
        await process.run(until_idle=True)
        return process

    return run


async def reason(process):
    [item] = await process.inbox()
    return item.reason


async def test_an_ordinary_run_is_one_strict_call_at_its_price(asked):
    process = await asked(completion({"amount": 50}), price="price: {input: 0.15, output: 0.60}, api_key: sk-123456")
    [request] = process.server.seen
    shape = request.json["response_format"]["json_schema"]
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-123456")
    assert (shape["strict"], shape["schema"]["required"], request.json["max_tokens"]) == (
        True,
        ["amount", "day", "note"],
        16_000,
    )
    assert "x-" not in request.body.decode() and "temperature" not in request.json
    report = await process.report()
    assert [report[key] for key in ("model_calls", "input_tokens", "output_tokens", "cost")] == [
        1,
        100,
        20,
        Decimal("0.000027"),
    ]


async def test_cached_tokens_have_their_own_price(asked):
    status, body = completion({}, usage=(1000, 0))
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 900}
    report = await (await asked((status, body), price="price: {input: 10, output: 10, cached_input: 1}")).report()
    assert (report["input_tokens"], report["cost"]) == (1000, Decimal("0.0019"))


async def test_an_unpriced_model_is_not_free(asked):
    report = await (await asked(completion({}), price="")).report()
    assert (report["cost"], report["unpriced_calls"]) == (None, 1)


async def test_a_call_with_no_usage_is_booked_at_its_worst(asked):
    report = await (await asked(completion({}, usage=None))).report()
    assert report["estimated_calls"] == 1 and report["cost"] > Decimal("0.01")


@pytest.mark.parametrize("text", ['{"amount": 5', '{"amount": 50}'])
async def test_a_cut_off_answer_is_truncated_even_if_it_looks_whole(asked, text):
    process = await asked(completion(text, "length"))
    assert (await reason(process), len(process.server.seen)) == ("truncated", 1)


@pytest.mark.parametrize(
    "reply",
    [completion(None, refusal="No."), completion("{}", "content_filter"), (400, {"error": {"code": "content_filter"}})],
)
async def test_a_refusal_costs_one_call_and_goes_to_a_person(asked, reply):
    process = await asked(reply)
    assert (await reason(process), len(process.server.seen)) == ("refused", 1)


async def test_three_invalid_answers_are_three_rows(asked):
    report = await (await asked(completion("no"))).report()
    assert (report["call_outcomes"], report["input_tokens"], report["cost"]) == ({"invalid": 3}, 300, Decimal("0.0009"))


async def test_a_time_out_leaves_a_row(asked, http):
    process = await asked(http(None).hang, more="limits: {call_time: 200ms}")
    report = await process.report()
    assert (await reason(process), report["call_outcomes"], report["estimated_calls"]) == (
        "unavailable",
        {"timeout": 1},
        1,
    )


async def test_a_429_leaves_a_row_and_its_wait_is_kept(asked, clock):
    process = await asked((429, {}, {"Retry-After": "600"}), completion({}))
    assert (await process.report())["waiting"][0]["due"] == clock.now() + timedelta(seconds=600)
    clock.advance(timedelta(seconds=600))
    await process.run(until_idle=True)
    report = await process.report()
    assert (report["call_outcomes"], report["cost"]) == ({"throttled": 1, "accepted": 1}, Decimal("0.0003"))


@pytest.mark.parametrize(("reply", "calls"), [((500, {}), 4), (DROP, 4), ((200, b"<html>"), 4), ((401, {}), 1)])
async def test_an_outage_is_tried_a_bounded_number_of_times(asked, reply, calls):
    process = await asked(reply)
    assert (await reason(process), len(process.server.seen), (await process.report())["model_calls"]) == (
        "unavailable",
        calls,
        calls,
    )


async def test_an_outage_does_not_buy_more_repairs(asked):
    process = await asked(completion("no"), completion("no"), (503, {}), completion("no"))
    assert (await process.report())["call_outcomes"] == {"invalid": 3, "error": 1}


async def test_a_server_that_is_not_there_costs_nothing(tmp_path, opened):
    model = f"provider: openai, base_url: 'http://127.0.0.1:{free_port()}', model: m, price: {{input: 1, output: 1}}"
    process = await opened(make(tmp_path, settings=f"models: {{default: {{{model}}}}}", reader=READER))
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    assert (await reason(process), (await process.report())["cost"]) == ("unavailable", 0)


async def test_a_key_that_the_server_quotes_is_not_stored(asked):
    process = await asked((401, {"error": "bad key sk-123456"}), price="api_key: sk-123456")
    assert "bad key [redacted]" in (await process.inbox())[0].detail


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ((400, {"error": {"code": "context_length_exceeded"}}), {}),
        (completion({}, usage=(2048, 5)), {}),
        (completion({}), {"price": "context: 4096"}),
        ((200, b" " * 5_000_000), {}),
    ],
    ids=["refused", "cut silently", "known context", "endless answer"],
)
async def test_too_much_text_is_a_limit_and_never_an_event(asked, reply, options):
    process = await asked(reply, text="lang " * 5000, **options)
    assert (await types(process), await reason(process)) == (["Asked", "vorgang.agent_failed"], "limit")


async def test_the_case_cap_stops_a_call_before_it_could_break_it(asked):
    process = await asked(completion("no", usage=(100, 900)), more="limits: {cost_per_case: 0.025}")
    assert (await process.log())[-1].data["limit"] == "cost_per_case"
    assert (len(process.server.seen), (await process.report())["cost"]) == (2, Decimal("0.0182"))


@pytest.mark.parametrize("cap", ["cost_per_day: 0.015", "model_calls_per_day: 1"])
async def test_the_day_cap_holds_work_until_tomorrow(asked, clock, cap):
    process = await asked(completion({}, usage=(100, 900)), more=f"limits: {{{cap}}}")
    await process.submit("Asked", {"text": "b"}, case="d")
    await process.run(until_idle=True)
    assert (await reason(process), len(process.server.seen)) == ("limit", 1)
    clock.advance(timedelta(days=1))
    await process.run(until_idle=True)
    assert (await types(process, "d"), await process.inbox()) == (["Asked", "vorgang.limit_reached", "Read"], [])
