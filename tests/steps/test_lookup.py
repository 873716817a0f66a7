"""Lookups, degraded modes and an agent's own check. The model is a scripted one."""

import pytest

import vorgang
from support.folders import answer, edit, last, make, outbox, types
from support.servers import completion, in_turn

EVENTS = """
Asked: {from: outside, fields: {text: text}}
Found: {fields: {price: money, echo: optional text}}
Missing: {fields: {reason: text}}
Draft: {fields: {text: text}}
Solved: {fields: {text: text}, final: true}
"""
LOOKUP = """
kind: lookup
listens: Asked
call: {via: erp, path: "/bookings/{{ event.text | find('NR-####') }}", query: {limit: 77}}
accept: result.json.owner == "me"
writes: Found
with: {price: "{{ result.json.price }}", echo: "{{ result.json.echo | default(none) }}"}
otherwise: Missing
"""
AGENT = """
listens: [Found, Missing]
each: false
writes: [Draft, Solved]
accept: {Solved: "has('Found') and answer.text"}
degraded: {name: without bookings, if_down: erp, writes: Draft, notice: I could not see your booking.}
"""
MAIL = "kind: effect\nlistens: Draft\ncall: {to: a@example.org, subject: s, text: '{{ event.text }}'}\nrepeat: never"
FOUND = (200, {"owner": "me", "price": 12.5})


def wrapped(name, text="Hello."):
    return {"event": {"type": name, "data": {"text": text}}}


@pytest.fixture
def asked(tmp_path, opened, http):
    async def ask(*replies, text="about nr 1234", script=None, settings="", **steps):
        server = http(in_turn(*replies))
        make(
            tmp_path,
            EVENTS,
            f"{settings}connections: {{erp: {{type: http, base_url: '{server.url}'}}}}",
            **{"read": LOOKUP} | steps,
        )
        process = await opened(tmp_path, script and {"agent": script})
        process.server = server
        await process.submit("Asked", {"text": text}, case="c")
        await process.run(until_idle=True)
        return process

    return ask


async def test_a_lookup_reads_with_no_model(asked):
    process = await asked((503, {}), FOUND)
    assert ((await last(process, "Found")).data["price"], process.server.seen[-1].path) == (
        12.5,
        "/bookings/NR-1234?limit=77",
    )
    assert (await process.report())["model_calls"] == 0


@pytest.mark.parametrize(
    ("reply", "text", "reason", "calls"),
    [
        (FOUND, "NR-12345", "nothing", 0),
        ((200, {"owner": "another", "price": 1}), "NR-1234", "not_accepted", 1),
        ((404, {}), "NR-1234", "not_accepted", 1),
        ((503, {}), "NR-1234", "down", 3),
        ((401, {}), "NR-1234", "down", 1),
    ],
)
async def test_otherwise_says_why_and_an_outage_is_always_marked(asked, reply, text, reason, calls):
    process = await asked(reply, text=text)
    event = await last(process, "Missing")
    assert (event.data, len(process.server.seen)) == ({"reason": reason}, calls)
    assert [mode["name"] for mode in event.notes.get("degraded", [])] == ["erp is down"] * (reason == "down")


async def test_without_otherwise_a_miss_goes_to_a_person(asked):
    process = await asked(*[(503, {})] * 6, FOUND, read=LOOKUP.replace("otherwise: Missing", ""))
    assert (await process.inbox())[0].reason == "unavailable"
    await answer(process, "retry")
    assert (await types(process))[-1] == "Found"


async def test_an_error_in_accept_is_not_a_no(asked):
    assert await types(await asked((200, {"price": 1}))) == ["Asked", "vorgang.step_failed"]


async def test_a_function_can_be_looked_up(tmp_path, opened):
    lookup = "kind: lookup\nlistens: Asked\ncall: {function: price}\nwrites: Found\nwith: {price: '{{ result.json }}'}"
    (make(tmp_path, EVENTS, "connections: {own: {type: python, module: tools}}", read=lookup) / "tools.py").write_text(
        "def price(): return 0.1"
    )
    process = await opened(tmp_path)
    await process.submit("Asked", {"text": ""})
    await process.run(until_idle=True)
    assert str((await last(process, "Found")).data["price"]) == "0.1"


async def test_a_result_is_evidence_but_not_what_it_only_echoes(asked):
    script = [wrapped("Draft", "77 Euro"), wrapped("Draft", "12,50 Euro")]
    process = await asked((200, {"owner": "me", "price": 12.5, "echo": "77 rows"}), script=script, agent=AGENT)
    assert (await last(process, "Draft")).data == {"text": "12,50 Euro"}


async def test_an_agents_claim_counts_only_if_the_check_agrees(asked):
    process = await asked((404, {}), script=wrapped("Solved"), agent=AGENT)
    assert await types(process) == ["Asked", "Missing", "vorgang.agent_failed"]
    assert "has('Found')" in process.model.requests[1].messages[-1]["content"]
    assert (await process.report())["call_outcomes"] == {"unproven": 3}


async def test_check_warns_of_a_case_closed_on_a_models_word(asked, tmp_path):
    await asked(FOUND, script=wrapped("Solved"), agent=AGENT, mail=MAIL)
    assert vorgang.check(tmp_path) == []
    edit(tmp_path / "agent.md", "accept:", "#")
    assert ["on the model's word alone" in problem.message for problem in vorgang.check(tmp_path)] == [True]


async def test_a_degraded_mode_shows_narrows_and_ends_by_itself(asked, tmp_path):
    script = [wrapped("Solved"), {"text": "Hello."}, wrapped("Solved")]
    process = await asked((503, {}), script=script, agent=AGENT, mail=MAIL)
    assert list(process.model.requests[0].schema["properties"]) == ["text"]
    assert outbox(tmp_path)[0].get_content().splitlines() == ["Hello.", "", "I could not see your booking."]
    assert [mode["name"] for mode in (await process.log())[-1].notes["degraded"]] == ["without bookings"]

    process.server.answer = lambda _: FOUND
    await process.submit("Asked", {"text": "NR-1234"}, case="c")
    await process.run(until_idle=True)
    solved = await last(process, "Solved")
    assert (solved.data, "degraded" in solved.notes) == ({"text": "Hello."}, False)
    assert (await process.report())["run_ends"] == {"completed degraded": 3, "goal reached": 2}


@pytest.mark.parametrize(
    ("fallback", "text"),
    [("model: spare", "From the spare."), ("with: {text: We will be in touch.}", "We will be in touch.")],
)
async def test_a_model_that_is_down_has_a_named_fallback_until_it_is_back(asked, http, fallback, text):
    main, spare = http(lambda _: (503, {})), http(lambda _: completion({"text": "From the spare."}))
    models = {
        name: f"{{provider: openai, base_url: '{s.url}', model: m}}"
        for name, s in (("default", main), ("spare", spare))
    }
    agent = (
        f"listens: Found\nwrites: Draft\ndegraded: {{name: emergency, if_down: default, notice: Sorry., {fallback}}}"
    )
    process = await asked(
        FOUND, agent=agent, settings=f"models: {{default: {models['default']}, spare: {models['spare']}}}\n"
    )
    draft = await last(process, "Draft")
    assert (draft.data["text"], draft.notes["degraded"][0]["down"]) == (f"{text}\n\nSorry.", ["default"])

    main.answer = lambda _: completion({"text": "Back."})
    await process.submit("Asked", {"text": "NR-1234"}, case="c")
    await process.run(until_idle=True)
    draft = await last(process, "Draft")
    assert (draft.data["text"], "degraded" in draft.notes) == ("Back.", False)
