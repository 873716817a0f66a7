"""Spans and the JSON log of a real worker. The model is a scripted server, and all that a customer wrote is a canary."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.folders import cli, cli_json, make
from support.servers import Http, completion, served

CANARY = "kanarienvogel"
MCP = Path(__file__).parents[1] / "support/mcp_server.py"
EVENTS = """\
Asked: {from: outside, fields: {text: text, email: email}}
Said: {fields: {reason: text}}
Draft: {fields: {reason: text}}
Released: {like: Draft}
Held: {fields: {befunde: list of text}}
"""
SAYS = "listens: Asked\nwrites: Said\nwith: {reason: '{{ event.text }}'}\n"
SENDS = "kind: effect\nlistens: Asked\nrepeat: never\ncall: "
STEPS = {
    "rule": f"kind: rule\n{SAYS}",
    "miscalculates": f"kind: rule\n{SAYS}when: event[event.text]",
    "timer": f"kind: timer\n{SAYS}wait: 1s",
    "undated": f"kind: timer\n{SAYS}until: '{{{{ event.text }}}}'",
    "person": "kind: person\nlistens: Asked\nwrites: Said",
    "drafts": "listens: Asked\nwrites: Draft",
    "invents": "listens: Asked\nwrites: Said\nmodel: default",
    "reviewer": "kind: reviewer\nlistens: Draft\nreleases: Released\nholds: Held",
    "unanswered": "listens: Asked\nwrites: Said",
    "lookup": f"kind: lookup\n{SAYS}call: {{via: shop, path: '/find/{{{{ event.text }}}}'}}",
    "orders": SENDS + "{via: shop, method: POST, path: '/ok/{{ event.text }}'}\nverify: {call: {via: shop, path: '/see/{{ event.text }}'}, expect: result.status == 200}",
    "refused": SENDS + "{via: shop, method: POST, path: '/no/{{ event.text }}'}",
    "mails": SENDS + "{to: '{{ event.email }}', subject: '{{ event.text }}', text: '{{ event.text }}'}",
    "raises": SENDS + "{via: own, function: book, arguments: {what: '{{ event.text }}'}}",
    "pays": SENDS + "{via: bank, tool: pay, arguments: {amount: 1, how: '{{ event.text }}'}}",
    "crashes": f"kind: rule\n{SAYS}",
}  # fmt: skip
# Besides misbehaving itself, the module plants a fault in the engine: no input is known that would cause one.
MODULE = """
import logging, threading, warnings
from vorgang.engine.run import Run

def book(what):
    logging.getLogger("own").error(f"cannot book {what}")
    logging.getLogger("vorgang").warning("A line that nobody vouches for: %s", what)
    warnings.warn(what)
    thread = threading.Thread(target=int, args=[what])
    thread.start()
    thread.join()
    raise ValueError(what)

def scope(run, real=Run.scope):
    return {}[run.trigger.data["text"]] if run.step.name == "crashes" else real(run)

Run.scope = scope
"""


def answer(request):
    body = request.body.decode()
    if "unanswered" in body or request.path.startswith("/no/"):
        return 400, {"error": {"message": f"bad {CANARY}"}}
    if "<draft>" in body:
        return completion({"ok": False, "befunde": [CANARY]})
    if "messages" in body:
        return completion({"reason": f"{CANARY} 4711 EUR" if "invents" in body else CANARY})
    return 200, {"echo": CANARY}


def objects(text):
    return [json.loads(found) for found in re.findall(r"^\{$.*?^\}$", text, re.M | re.S)]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    with closing(Http(answer)) as server:
        connections = f"""connections:
  shop: {{type: http, base_url: '{server.url}'}}
  own: {{type: python, module: own}}
  bank: {{type: mcp, command: [python, '{MCP}'], without_approval: [pay]}}
"""
        make(folder, EVENTS, f"{served(server)}\n{connections}", **STEPS)
        for name in ("invents", "unanswered"):
            (folder / f"{name}.md").write_text((folder / f"{name}.md").read_text() + name)
        (folder / "own.py").write_text(MODULE)
        data = json.dumps({"text": CANARY, "email": f"{CANARY}@example.org"})
        [asked] = cli_json(folder, "submit", "Asked", "--data", data)
        done = cli(folder, "run", "--until-idle", "--log", "json", env=os.environ | {"OTEL_TRACES_EXPORTER": "console"})
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    return SimpleNamespace(
        folder=folder, asked=asked, done=done, seen=server.seen, lines=lines, spans=objects(done.stdout)
    )


def named(watched, name):
    return [span for span in watched.spans if span["name"] == name]


def test_nothing_that_a_customer_wrote_is_in_a_span_or_the_log(watched):
    assert CANARY not in (watched.done.stdout + watched.done.stderr).lower()
    assert cli(watched.folder, "trace", watched.asked["correlation"]).stdout.count(CANARY) > 10


def test_each_run_ends_with_one_line_and_one_span(watched):
    lines = [line for line in watched.lines if line["logger"] == "vorgang.runs"]
    assert {line["step"]: (line["outcome"], line["reason"]) for line in lines} == {
        **dict.fromkeys(["rule", "timer", "drafts", "lookup", "orders", "mails", "pays"], ("goal reached", None)),
        "person": ("goal reached", "task"),
        "reviewer": ("goal reached", "abgelehnt"),
        "miscalculates": ("failed", "expression"),
        "undated": ("failed", "invalid"),
        "invents": ("failed", "ungrounded"),
        "unanswered": ("failed", "unavailable"),
        "refused": ("failed", "rejected"),
        "raises": ("failed", "ambiguous"),
        "crashes": ("failed", "error"),
    }
    spans = [span for span in watched.spans if span["name"].startswith("run ")]
    assert [(s["attributes"]["vorgang.run"], s["status"]["status_code"] == "ERROR") for s in spans] == [
        (line["run"], line["outcome"] == "failed") for line in lines
    ]


def test_the_trace_id_is_the_correlation_id(watched):
    assert {span["context"]["trace_id"] for span in watched.spans} == {f"0x{watched.asked['correlation']}"}
    assert {span["name"].split()[0] for span in watched.spans} == {"run", "chat", "read", "write", "verify"}


def test_a_target_is_told_the_span_of_its_call(watched):
    def header(name, step):
        parents = [run["context"]["span_id"] for run in named(watched, f"run {step}")]
        [span] = [span for span in named(watched, name) if span["parent_id"] in parents]
        return f"00-{watched.asked['correlation']}-{span['context']['span_id'][2:]}-01"

    told = {request.path.split("/")[1]: request.headers.get("traceparent") for request in watched.seen}
    assert told["ok"] == header("write shop", "orders") and told["see"] == header("verify shop", "orders")
    assert told["find"] == header("read shop", "lookup")
    assert json.loads((watched.folder / "calls.jsonl").read_text())["meta"]["traceparent"] == header(
        "write bank", "pays"
    )


def test_model_calls_follow_the_genai_conventions(watched):
    def calls(step):
        [run] = named(watched, f"run {step}")
        return [span for span in watched.spans if span["parent_id"] == run["context"]["span_id"]]

    assert [span["attributes"]["vorgang.repair"] for span in calls("invents")] == [0, 1, 2]
    [span], [failed] = calls("drafts"), calls("unanswered")
    facts = span["attributes"]
    assert span["name"] == f"{facts['gen_ai.operation.name']} {facts['gen_ai.request.model']}"
    assert (facts["gen_ai.provider.name"], facts["gen_ai.response.finish_reasons"]) == ("openai", ["stop"])
    assert facts["gen_ai.usage.input_tokens"] > 0 and failed["attributes"]["error.type"] == "rejected"
    assert facts["gen_ai.usage.cache_write.input_tokens"] == facts["gen_ai.usage.cache_creation.input_tokens"]


def test_an_exception_is_logged_by_class_and_place(watched):
    errors = {line["error"]: line for line in watched.lines if "error" in line}
    assert errors.keys() == {"KeyError", "ValueError"} and errors["KeyError"]["step"] == "crashes"
    assert re.fullmatch(r"own\.py:\d+ scope", errors["KeyError"]["stack"][-1])
    assert {"own", "py.warnings"} <= {line["logger"] for line in watched.lines if line["message"] == "[left out]"}


def test_a_missing_exporter_only_warns(tmp_path):
    done = cli(make(tmp_path), "run", "--until-idle", env=os.environ | {"OTEL_TRACES_EXPORTER": "pigeon"})
    assert 'the exporter "pigeon" is not installed' in done.stderr


def test_a_worker_that_cannot_start_says_so_in_json(tmp_path):
    done = cli(make(tmp_path, broken="listens: Nothing"), "run", "--until-idle", "--log", "json", status=1)
    assert json.loads(done.stderr)["message"].startswith("broken.md:2") and not done.stdout


def test_with_no_provider_opentelemetry_is_not_even_imported(tmp_path):
    make(tmp_path, rule="kind: rule\nlistens: Asked\nwrites: Read")
    code = """
import asyncio, sys, vorgang
async def main():
    async with vorgang.Vorgang() as process:
        await process.submit("Asked", {"text": "x"})
        await process.run(until_idle=True)
        print(len(await process.log()), "opentelemetry" in sys.modules)
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "2 False\n"
