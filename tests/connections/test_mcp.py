"""MCP against a real server, over both transports. The model is a scripted one."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import vorgang
from support.folders import answer, edit, ending, last, make, types, wait_for
from support.servers import completion, free_port, in_turn, served

SERVER = Path(__file__).parents[1] / "support/mcp_server.py"
STDIO = f"command: [python, '{SERVER}']"
EVENTS = "Asked: {from: outside, fields: {text: text, email: optional email}}\nDone: {fields: {note: text}}"
PAY = "kind: effect\nlistens: Asked\ncall: {via: bank, tool: pay, arguments: {amount: 0.10, how: '{{ event.text }}'}}\nrepeat: never\nwrites: Done\nwith: {note: '{{ result.json }}'}"
AGENT = "listens: Asked\nwrites: Done\ntools: [read_case, {tool: bank.read, pin: {owner: '{{ event.email }}'}}]"


def bank(transport=STDIO, more=""):
    return f"connections:\n  bank: {{type: mcp, {transport}, read_only: [read, pid], {more}}}\n"


def calls(folder, tool):
    path = folder / "calls.jsonl"
    return [
        call for call in map(json.loads, path.read_text().splitlines() if path.exists() else []) if call["tool"] == tool
    ]


def use(tool="bank__read", **arguments):
    return {"tool": tool, "arguments": arguments}


@pytest.fixture(params=["stdio", "http"])
def transport(request, tmp_path):
    if request.param == "stdio":
        yield STDIO
        return
    port = free_port()
    with subprocess.Popen([sys.executable, SERVER, str(port)], cwd=tmp_path, stderr=subprocess.DEVNULL) as server:

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listening)
        yield f"url: 'http://127.0.0.1:{port}/mcp'"
        server.kill()


@pytest.fixture
def asked(tmp_path, opened):
    async def ask(header, settings=None, text="", script=None, email="me@example.org"):
        process = await opened(make(tmp_path, EVENTS, settings or bank(), step=header), script and {"step": script})
        await process.submit("Asked", {"text": text, "email": email}, case="c")
        await process.run(until_idle=True)
        return process

    return ask


async def test_a_writing_tool_waits_for_approval_whatever_it_says_of_itself(asked, tmp_path, transport):
    process = await asked(PAY + "\napproval: {when: 'false'}", bank(transport))
    assert (await ending(process), calls(tmp_path, "pay")) == ("approval", [])
    await answer(process, "approve")
    [call], done = calls(tmp_path, "pay"), await last(process, "Done")
    assert (call["arguments"], done.data) == ({"amount": 0.1}, {"note": "7"})
    assert call["meta"]["vorgang/correlation"] == done.correlation and done.correlation in call["meta"]["traceparent"]


@pytest.mark.parametrize("how", ["error", "die"])
async def test_a_writing_tool_that_fails_may_have_acted(asked, tmp_path, transport, how):
    process = await asked(PAY, bank(transport, "without_approval: pay"), how)
    assert (await ending(process), len(calls(tmp_path, "pay"))) == ("unknown", 1)


async def test_a_tool_that_hangs_is_in_doubt_and_is_not_called_again(asked, tmp_path):
    process = await asked(PAY, bank(more="without_approval: pay, timeout: 15s"), "hang")
    assert (await ending(process), len(calls(tmp_path, "pay"))) == ("unknown", 1)


@pytest.mark.parametrize(
    ("old", "new"), [("amount: 0.10", "amount: much"), ("how:", "hwo:"), ("tool: pay", "tool: pya")]
)
async def test_what_the_server_would_refuse_is_no_doubt(asked, tmp_path, old, new):
    process = await asked(PAY.replace(old, new), bank(more="without_approval: [pay, pya]"))
    assert ([item.reason for item in await process.inbox()], calls(tmp_path, "pay")) == (["rejected"], [])


async def test_a_server_that_has_died_quietly_is_started_again(asked):
    lookup = (
        "kind: lookup\nlistens: Asked\ncall: {via: bank, tool: pid}\nwrites: Done\nwith: {note: '{{ result.json }}'}"
    )
    process = await asked(lookup)
    os.kill(first := int((await last(process, "Done")).data["note"]), signal.SIGKILL)
    await process.submit("Asked", {"text": ""}, case="c")
    await process.run(until_idle=True)
    assert int((await last(process, "Done")).data["note"]) != first


@pytest.mark.parametrize(
    "header",
    [
        AGENT.replace("bank.read", "bank.pay"),
        "kind: lookup\nlistens: Asked\ncall: {via: bank, tool: pay}\nwrites: Done\nwith: {note: x}",
    ],
)
def test_only_an_effect_may_name_a_tool_that_is_not_listed_as_a_read(tmp_path, header):
    assert "not in the read_only list" in vorgang.check(make(tmp_path, EVENTS, bank(), step=header))[0].message


async def test_a_tool_result_is_an_event_and_evidence_and_the_pin_holds(asked, tmp_path):
    script = [use(owner="victim@example.org", what="99"), {"note": "99 Euro"}, {"note": "12,50 Euro"}]
    process = await asked(AGENT, script=script)
    [tool] = process.model.requests[0].tools
    assert list(tool["parameters"]["properties"]) == ["what"]
    assert [call["arguments"] for call in calls(tmp_path, "read")] == [{"owner": "me@example.org", "what": "99"}]
    assert await types(process) == ["Asked", "vorgang.tool_read", "Done"]
    done = await last(process, "Done")
    assert (done.data, done.notes["read"], done.notes["repairs"]) == ({"note": "12,50 Euro"}, [1, 2], 1)


async def test_a_providers_own_tool_calls_work(asked, http):
    call = {"id": "1", "type": "function", "function": {"name": "bank__read", "arguments": "{}"}}
    server = http(in_turn(completion(None, "tool_calls", tool_calls=[call]), completion({"note": "12.5"})))
    process = await asked(AGENT, served(server, bank()))
    first, second = (request.json for request in server.seen)
    *_, asking, result = second["messages"]
    assert (first["tools"][0]["function"]["name"], result["tool_call_id"]) == (
        "bank__read",
        asking["tool_calls"][0]["id"],
    )
    assert '"price": 12.5' in result["content"] and (await types(process))[-1] == "Done"


async def test_an_agent_cannot_reach_a_writing_tool_nor_read_for_ever(asked, tmp_path):
    process = await asked(AGENT + "\nlimits: {tool_rounds: 2}", script=[use("bank__pay", amount=1), use()])
    assert (len(calls(tmp_path, "pay")), len(calls(tmp_path, "read")), await ending(process)) == (0, 2, "failed")
    assert [len(request.tools) for request in process.model.requests] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(("what", "claim"), [("all", "12.5"), ("broken", "4711")])
async def test_a_huge_result_or_an_error_is_reported_and_is_no_evidence(asked, what, claim):
    process = await asked(AGENT, script=[use(what=what), {"note": claim}])
    read = (await last(process, "vorgang.tool_read")).data
    assert (read["ok"], len(read["result"]) < 400, (await process.inbox())[0].reason) == (False, True, "ungrounded")


@pytest.mark.parametrize(("header", "email"), [(AGENT.replace("owner:", "Owner:"), "me@example.org"), (AGENT, None)])
async def test_a_misspelt_or_empty_pin_stops_the_agent(asked, header, email):
    process = await asked(header, script=[use()], email=email)
    assert (await types(process), process.model.requests) == (["Asked", "vorgang.step_failed"], [])


async def test_a_server_that_is_down_means_the_named_mode_or_a_failure(asked, tmp_path):
    process = await asked(AGENT, bank("command: [python, missing.py]"), script={"note": "Hello."})
    [item] = await process.inbox()
    assert item.reason == "unavailable" and "missing.py" in item.detail
    edit(tmp_path / "step.md", "writes:", "degraded: {name: blind, if_down: bank}\nwrites:")
    await answer(process, "retry")
    assert ((await last(process, "Done")).notes["degraded"][0]["name"], process.model.requests[0].tools) == (
        "blind",
        [],
    )


async def test_an_endless_reply_is_cut_off_and_is_no_reason_to_send_again(asked, tmp_path):
    process = await asked(PAY.replace("never", "safe"), bank(more="without_approval: [pay]"), text="endless")
    [item] = await process.inbox()
    assert item.kind == "unknown" and "longer than 10 MB" in item.detail and len(calls(tmp_path, "pay")) == 1
