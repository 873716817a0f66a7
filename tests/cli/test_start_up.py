"""Commands that people wait for import only what they need."""

import re
import subprocess
import sys

import pytest

from support.folders import cli, command, make
from vorgang.cli import shortcut

NEVER = {"pydantic", "rich", "httpx2", "mcp", "opentelemetry", "mistralrs", "temporalio", "fastapi", "aiosmtplib"}
OF_A_PROCESS = {"jinja2", "jsonschema_rs", "babel", "text_to_num", "vorgang.engine.run", "vorgang.core.steps"}


def imported(folder, *words):
    _, *line = command(folder, *words)
    done = subprocess.run([sys.executable, "-X", "importtime", *line], capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +(\S+)$", done.stderr, re.M))


def test_help_imports_no_store_and_no_process(tmp_path):
    modules = imported(tmp_path, "--help")
    assert "typer" in modules and not modules & (NEVER | OF_A_PROCESS | {"apsw", "psycopg", "ruamel.yaml"})


async def test_log_and_inbox_import_their_own_store_and_no_worker(tmp_path, opened, place):
    process = await opened(
        make(tmp_path, settings=f"store: {place}", task="kind: person\nlistens: Asked\nwrites: Read")
    )
    await process.submit("Asked", {"text": "x"}, case="c")
    await process.run(until_idle=True)
    own, other = ("psycopg", "apsw") if "://" in place else ("apsw", "psycopg")
    log, inbox = imported(tmp_path, "log", "c"), imported(tmp_path, "inbox")
    assert own in log and not log & {other, *NEVER, *OF_A_PROCESS}
    assert own in inbox and not inbox & {other, *NEVER, "vorgang.engine.dispatch", "vorgang.grounding.finders"}
    assert cli(tmp_path, "log", "c", "--json").stdout == cli(tmp_path, "log", "--json", "--", "c").stdout


@pytest.mark.parametrize("line", ["", "-C", "-C x", "log a b", "inbox a", "log --help", "log -- a", "run", "log -C x"])
def test_any_but_the_plainest_line_is_left_to_the_full_parser(line):
    assert shortcut.read(line.split()) is None
