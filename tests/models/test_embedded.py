"""The embedded model, for real. This one is too small to be right, so only the guarantees are asserted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.folders import edit, last, make, types

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]
EVENTS = "Asked: {from: outside, fields: {text: text}}\nRead: {fields: {kind: [car, house], amount: money, day: date}}"
SETTINGS = (
    "models: {default: {model: HuggingFaceTB/SmolLM2-135M-Instruct, price: {per_hour: 1}}}\nlimits: {output_tokens: 80}"
)


async def test_a_real_model_can_only_state_what_the_case_states_and_its_caps_hold(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS, SETTINGS, reader="listens: Asked\nwrites: Read"))

    async def ask(text):
        case = (await process.submit("Asked", {"text": text})).case
        await process.run(until_idle=True)
        return (await process.log(case))[-1]

    claim = "My car was scratched on 3 March 2026. The repair costs 1,840 euros."
    read = await ask(claim)
    assert (read.type, read.data["amount"], read.data["day"]) == ("Read", 1840, "2026-03-03")
    report = await process.report()
    assert report["model_calls"] == 1 and min(report["input_tokens"], report["output_tokens"], report["cost"]) > 0

    assert "the model's context is 8192" in (await ask(claim + " Sorry!" * 5000)).data["detail"]
    edit(tmp_path / "vorgang.yaml", "output_tokens: 80", "output_tokens: 3")
    assert (await ask(claim)).data["reason"] == "truncated"
    edit(tmp_path / "vorgang.yaml", "output_tokens: 3", "output_tokens: 80, call_time: 1ms")
    assert "did not answer within" in (await ask(claim)).data["detail"]
    edit(tmp_path / "vorgang.yaml", ", call_time: 1ms", "")
    assert (await ask(claim)).type == "Read"


async def test_a_folder_with_no_model_in_it_fails_with_its_name(tmp_path, opened, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "weights").mkdir()
    process = await opened(
        make(tmp_path, EVENTS, "models: {default: {model: weights}}", reader="listens: Asked\nwrites: Read")
    )
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    assert await types(process) == ["Asked", "vorgang.agent_failed"]
    assert 'weights" cannot be loaded' in (await last(process, "vorgang.agent_failed")).data["detail"]


async def test_a_real_model_is_held_to_a_tool_call_or_an_answer(tmp_path, opened):
    server = Path(__file__).parents[1] / "support/mcp_server.py"
    settings = f"{SETTINGS}\nconnections: {{bank: {{type: mcp, command: [python, '{server}'], read_only: pid}}}}"
    reader = "listens: Asked\nwrites: Sorted\ntools: bank.pid\nlimits: {tool_rounds: 1}"
    process = await opened(make(tmp_path, EVENTS + "\nSorted: {fields: {kind: [car, house]}}", settings, reader=reader))
    await process.submit("Asked", {"text": "My car was scratched."})
    await process.run(until_idle=True)
    assert await types(process) in (["Asked", "Sorted"], ["Asked", "vorgang.tool_read", "Sorted"])


SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_mistral_keeps_only_an_agents_first_call_and_stands_in_offline(tmp_path, monkeypatch):
    """Asks the runtime itself what it has kept: it reports how much of a prompt it had seen before."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface"))
    script = """
import json, sys, huggingface_hub
from vorgang.models import conversion, embedded_child, mistral_runtime
conversion._TOKENISERS.clear()  # as with a family that llama.cpp is not given
said = []
loader = embedded_child.Loader(None, said.append, lambda: None)
loader.load(sys.argv[1])
huggingface_hub.constants.HF_HUB_OFFLINE = True
embedded_child.DEFAULT_MODEL, embedded_child.SMALLER_MODEL = "absent/default", sys.argv[1]
used, name = loader.load("")
assert name == sys.argv[1] and "cannot be downloaded, so the weaker" in " ".join(said)
schema = {"type": "object", "properties": {"a": {"enum": ["}"]}}, "required": ["a"], "additionalProperties": False}
def ask(answerer, text):
    messages = [{"role": "system", "content": "Sort it."}, {"role": "user", "content": text}]
    question = {"messages": messages, "opening": 1, "schema": json.dumps(schema), "output_tokens": 40, "temperature": 0}
    return answerer.answer(question)
fresh = mistral_runtime.MistralRuntime(used._runner, loader._weights(name))
ask(used, "Hail.")
print(json.dumps([ask(each, "word " * 20) for each in (used, fresh)]))
"""
    printed = subprocess.run([sys.executable, "-c", script, SMALL], capture_output=True, text=True, check=True).stdout
    dropped, finished = json.loads(printed.splitlines()[-1])
    assert json.loads(dropped["text"]) == {"a": "}"}
    (counted, _, _), (reported, _, seen_before) = dropped["usage"], finished["usage"]
    assert counted == reported and 0 < seen_before < reported - 20
