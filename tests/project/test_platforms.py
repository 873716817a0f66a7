"""Platforms that the tests do not run on: Windows is simulated, and the others are judged by their markers."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx2
import pytest
from packaging.requirements import Requirement

from support.folders import READER, cli, cli_json, command, make, outbox, wait_for

ROOT = Path(__file__).parents[2]
MAIL = (
    "kind: effect\nlistens: Asked\nwrites: Read\nrepeat: never\ncall: {to: a@example.org, subject: Hello, text: Hello}"
)


def put_first(monkeypatch, folder):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])))


@pytest.fixture
def windows(monkeypatch):
    put_first(monkeypatch, ROOT / "tests/support/like_windows")
    assert "ModuleNotFoundError" in python("import fcntl").stderr


def python(code, *words):
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)


def test_a_case_is_submitted_imported_run_and_moved_on_windows(tmp_path, windows):
    old, new = (make(tmp_path / name, send=MAIL) for name in ("old", "new"))
    (tmp_path / "rows.csv").write_text("text\nsecond\n")
    cli(old, "submit", "Asked", "--data", '{"text": "first"}')
    cli(old, "import", tmp_path / "rows.csv", "--as", "Asked")
    cli(old, "run", "--until-idle")
    assert len(outbox(old)) == 2
    cli(old, "export", tmp_path / "move.jsonl", "--move")
    cli(new, "restore", tmp_path / "move.jsonl")
    [report] = cli_json(new, "report")
    assert report["effects_claimed"] == 2 and not report["effects_paused"]


def test_the_workbench_serves_and_works_on_windows(tmp_path, windows):
    make(tmp_path, send=MAIL)
    [user] = cli_json(tmp_path, "user", "add", "anna", "--role", "admin")
    with subprocess.Popen(command(tmp_path, "serve", "--port", 0), stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+\d", server.stdout.readline())[0]
            bearer, event = {"Authorization": f"Bearer {user['token']}"}, {"type": "Asked", "data": {"text": "x"}}
            assert httpx2.post(f"{address}/api/cases", json=event, headers=bearer, trust_env=False).is_success
            wait_for(lambda: outbox(tmp_path))
            server.terminate()
            assert server.wait() == 0
        finally:
            server.kill()


def test_a_draft_is_checked_limited_and_published_under_a_lock_on_windows(tmp_path, windows):
    code = """
import sys
from pathlib import Path
from vorgang.editor import check_child
from vorgang.process import journal
from vorgang.process.folder import Folder
folder = Path(sys.argv[1])
files = Folder(folder).files()
assert check_child.examine(files, files).problems == []
with journal.locked(folder):
    try:
        with journal.locked(folder):
            sys.exit("It was locked twice.")
    except journal.Busy:
        journal.Journal(folder, "1", {"new.txt": (None, b"new")}).write()
with journal.locked(folder):
    journal.Journal.found(folder).close(keep=True)
with check_child._at_most(0.01):
    print("limited", flush=True)
    while True:
        pass
"""
    done = python(code, make(tmp_path, send=MAIL))
    assert (done.stdout, done.stderr, done.returncode) == ("limited\n", "", 1)
    assert (tmp_path / "new.txt").read_text() == "new"


def test_every_module_can_be_imported_on_windows(windows):
    code = """
import importlib, pkgutil, sys, vorgang
del sys.modules["fcntl"]
import mcp  # it asks for the real platform
sys.modules["fcntl"] = None
for module in pkgutil.walk_packages(vorgang.__path__, "vorgang."):
    if not module.name.endswith(("__main__", "_runtime")) and ".examples" not in module.name:
        print(importlib.import_module(module.name).__name__)
"""
    done = python(code)
    assert done.returncode == 0 and "vorgang.web.connection" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("system", "machine", "version", "left_out"),
    [
        ("linux", "x86_64", "3.11", set()),
        ("linux", "aarch64", "3.14", set()),
        ("linux", "x86_64", "3.15", {"pi-heif"}),
        ("linux", "ppc64le", "3.13", {"mistralrs", "xllamacpp"}),
        ("darwin", "arm64", "3.13", set()),
        ("darwin", "x86_64", "3.13", {"mistralrs"}),
        ("win32", "AMD64", "3.13", set()),
        ("win32", "ARM64", "3.13", {"mistralrs", "xllamacpp", "psycopg[binary]", "pi-heif"}),
    ],
)
def test_a_platform_is_not_asked_for_a_runtime_that_it_has_no_wheel_of(system, machine, version, left_out):
    facts = {"sys_platform": system, "platform_machine": machine, "python_version": version}
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    unwanted = [line for line in lines if (marker := Requirement(line).marker) and not marker.evaluate(facts)]
    assert {line.partition(">")[0] for line in unwanted} == left_out


def test_a_missing_runtime_is_named_by_the_item_and_by_doctor(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules.update(xllamacpp=None, mistralrs=None)")
    put_first(monkeypatch, tmp_path)
    folder = make(tmp_path / "process", reader=READER)
    cli(folder, "submit", "Asked", "--data", '{"text": "x"}')
    cli(folder, "run", "--until-idle")
    for told in (cli_json(folder, "inbox"), cli_json(folder, "doctor", status=1)):
        assert "needs the package xllamacpp, which is not installed" in json.dumps(told)
