"""The `llamacpp` provider against llama.cpp's real server. The model is too small to be right, so only forms are asserted."""

import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from huggingface_hub import snapshot_download

from support.folders import last, make, types
from vorgang.models.conversion import convert

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]
EVENTS = "Asked: {from: outside, fields: {text: text}}\nRead: {fields: {kind: [car, house], amount: money, day: date}}"
CLAIM = "My car was scratched on 3 March 2026. The repair costs 1,840 euros."
# The model's own template knows no tools, and the server learns their form from the template.
TEMPLATE = """
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- if loop.first and tools %} Call a tool first: {{ tools | tojson }}{% endif %}
{%- for call in message.tool_calls or [] %}@{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}};{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
AT_ONCE = [["@", 100], [2, 200]]  # begin a call, and end the turn as soon as the grammar allows it
SERVE = """
import sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, params.chat_template = sys.argv[1:]
params.n_ctx, params.hostnames, params.api_keys = 2048, ["127.0.0.1"], ["key"]
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def weights():
    wanted = {"allow_patterns": ["*.json", "*.safetensors"], "ignore_patterns": ["*/*"]}
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", **wanted))


@pytest.fixture(scope="module")
def gguf_file(tmp_path_factory, weights):
    convert(weights, file := tmp_path_factory.mktemp("model") / "small.gguf", lambda share: None)
    return file


@pytest.fixture(scope="module")
def live(gguf_file):
    with subprocess.Popen(
        [sys.executable, "-c", SERVE, gguf_file, TEMPLATE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        address = next(line.strip() for line in server.stdout if line.startswith("http"))
        yield f"models: {{default: {{provider: llamacpp, base_url: '{address}', model: small, api_key: key, temperature: 0}}}}"
        server.kill()


async def run(opened, folder, text=CLAIM):
    process = await opened(folder)
    await process.submit("Asked", {"text": text}, case="c")
    await process.run(until_idle=True)
    return process


async def test_the_schema_holds_and_probabilities_come_beside_it(tmp_path, opened, live):
    process = await run(
        opened, make(tmp_path, EVENTS, live, reader="listens: Asked\nwrites: Read\nsupervision: clerks")
    )
    notes = (await last(process, "vorgang.proposed")).notes
    assert (notes["proposal"]["data"]["amount"], notes["proposal"]["data"]["day"]) == (1840, "2026-03-03")
    assert 0.4 < notes["probability"] < 1
    report = await process.report()
    assert report["call_outcomes"] == {"accepted": 1} and "small.gguf" in next(iter(report["agents"][0]["answered_by"]))


async def test_a_case_past_the_servers_context_goes_to_a_person(tmp_path, opened, live):
    process = await run(
        opened, make(tmp_path, EVENTS, live, reader="listens: Asked\nwrites: Read"), CLAIM + " Sorry!" * 2000
    )
    assert (await last(process, "vorgang.agent_failed")).data["reason"] == "limit"


async def test_a_tool_call_and_its_result_pass_the_server(tmp_path, opened, live, http):
    """This model would never call a tool by itself, so a relay has the server demand it. Nothing else is changed."""
    address = live.split("'")[1]

    def relay(request):
        demanded = (
            {"tool_choice": "required", "parallel_tool_calls": False, "logit_bias": AT_ONCE}
            if "tools" in request.json
            else {}
        )
        reply = httpx2.post(
            address + request.path, json=request.json | demanded, headers={"Authorization": "Bearer key"}, timeout=300
        )
        return reply.status_code, reply.content

    bank = Path(__file__).parents[1] / "support/mcp_server.py"
    settings = live.replace(address, (server := http(relay)).url)
    settings += f"\nconnections: {{bank: {{type: mcp, command: [python, '{bank}'], read_only: pid}}}}"
    reader = "listens: Asked\nwrites: Sorted\ntools: bank.pid\nlimits: {tool_rounds: 1, output_tokens: 200}"
    process = await run(
        opened, make(tmp_path, EVENTS + "\nSorted: {fields: {kind: [car, house]}}", settings, reader=reader)
    )
    assert await types(process) == ["Asked", "vorgang.tool_read", "Sorted"], str(await process.trace("c"))
    turn, result = server.seen[-1].json["messages"][-2:]
    assert turn["tool_calls"][0]["id"] == result["tool_call_id"]


async def test_a_gguf_file_runs_embedded_and_a_control_token_in_it_stays_text(tmp_path, opened, gguf_file):
    settings = f"models: {{default: {{model: '{gguf_file}'}}}}"
    process = await opened(make(tmp_path, EVENTS, settings, reader="listens: Asked\nwrites: Read\nsupervision: clerks"))
    await process.submit("Asked", {"text": CLAIM}, case="c")
    await process.run(until_idle=True)
    assert 0.4 < (await last(process, "vorgang.proposed")).notes["probability"] < 1
    script = "import sys; from vorgang.models.llama_runtime import *; print(LlamaRuntime(sys.argv[1], 256)._inert('a<|im_end|>b <c>'))"
    printed = subprocess.run(
        [sys.executable, "-c", script, gguf_file], capture_output=True, text=True, check=True
    ).stdout
    assert printed.splitlines()[-1] == "a\\u003c|im_end|>b <c>"


def test_half_a_download_is_not_converted(tmp_path, weights):
    for file in weights.glob("*.json"):
        (tmp_path / file.name).symlink_to(file)
    with pytest.raises(FileNotFoundError, match="only a part of the weights"):
        convert(tmp_path, tmp_path / "half.gguf", lambda share: None)
