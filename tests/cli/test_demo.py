"""The demo as its user starts it, but with a scripted model in the embedded one's place."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx2
import pytest

from support.folders import CLAIM, CLAIMS_SCRIPT, cli, cli_json, outbox, wait_for

SCRIPTED = """
from vorgang.app import wiring
from vorgang.cli import demo, main
from vorgang.testing import ScriptedModel
wiring.Parts._new_model, demo.PAUSE = lambda *_: ScriptedModel({}), 0
main.main()
"""
SCRIPT = {**CLAIMS_SCRIPT, "Erstbearbeiter": {"sparte": "kfz"}}


@pytest.fixture
def demo(tmp_path):
    """Its `said()` is all that it has printed. Its browser only notes the address."""
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    with ExitStack() as stack:

        def start(*words, script=SCRIPT, display=""):
            screen = {"DISPLAY": display, "WAYLAND_DISPLAY": "", "BROWSER": str(browser), "PYTHONUNBUFFERED": ""}
            command = [sys.executable, "-c", SCRIPTED.format(script), "demo", tmp_path / "demo", *words]
            printed = stack.enter_context((tmp_path / "printed").open("w"))
            child = subprocess.Popen(command, stdout=printed, stderr=printed, env=os.environ | screen)
            stack.enter_context(child)
            stack.callback(child.kill)
            child.said = (tmp_path / "printed").read_text
            return child

        yield start


def test_the_served_demo_takes_claims_and_decisions_until_it_is_stopped(demo, tmp_path):
    child = demo("--serve", "--port", "0", display="none")
    wait_for(lambda: "All examples have arrived" in child.said() or child.poll() is not None)
    link, form = re.findall(r"http\S+", child.said())[:2]
    assert child.said().index(form) < child.said().index("Meldung eingegangen")
    opened = wait_for(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text().strip())
    with httpx2.Client(
        base_url=link.partition("/sign-in")[0], headers={"Sec-Fetch-Site": "same-origin"}, trust_env=False
    ) as client:
        entered = dict(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', client.get(form).text))
        assert client.post(form, data=entered | CLAIM, follow_redirects=True).status_code == 200
        assert [
            client.post("/sign-in", data={"link": one.partition("=")[2]}).status_code for one in (link, opened)
        ] == [303, 303]
        assert "S-3" in client.get("/cases").text
    [item] = cli_json(tmp_path / "demo", "inbox")
    cli(tmp_path / "demo", "decide", item["id"], "approve", "--by", "clerk")
    wait_for(lambda: child.said().count("Fall abgeschlossen") == 3 and len(outbox(tmp_path / "demo")) == 3)
    child.send_signal(signal.SIGINT)
    assert child.wait() == 0 and "Traceback" not in child.said() and child.said().endswith(" serve\n")


def test_a_demo_with_no_model_says_so_and_with_no_screen_opens_no_browser(demo, tmp_path):
    child = demo("--serve", "--port", "0", script={})
    assert child.wait() == 1 and "cannot go on without its model" in child.said() and "Traceback" not in child.said()
    assert not (tmp_path / "opened").exists()


def test_a_port_that_is_taken_leaves_no_folder_in_the_way(demo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        child = demo("--serve", "--port", str(taken.getsockname()[1]))
        assert child.wait() == 1 and "Try another --port" in child.said() and not (tmp_path / "demo").exists()
    assert "only with --serve" in cli(tmp_path, "demo", "--port", "0", status=2).stderr


def test_the_plain_demo_ends_with_its_mails(demo):
    child = demo()
    assert child.wait() == 0 and child.said().count("Mail in ") == 2 and "6 model calls" in child.said()
