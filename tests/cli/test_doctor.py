"""`doctor` against servers on loopback, and `--settings`."""

import os
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import apsw
import psycopg
import pytest
from aiosmtpd.smtp import AuthResult

from support import dovecot
from support.folders import READER, cli, cli_json, make
from support.servers import completion, free_port, need, served
from vorgang.app.doctor import examine
from vorgang.cli import main

TASK = "kind: person\nlistens: Asked\nwrites: Read"


async def findings(folder, settings=None, **steps):
    make(folder, settings=settings, **(steps or {"task": TASK}))
    return {one.name or one.part: one async for one in examine(folder)}


def test_a_fresh_example_has_no_fault_and_is_left_as_it_was(claims):
    before = set(claims.rglob("*"))
    states = {one["name"] or one["part"]: one["state"] for one in cli_json(claims, "doctor")}
    assert states == {
        "files": "ok",
        "store": "note",
        "default": "note",
        "post": "ok",
        "postfach": "ok",
        "clock": "note",
    }
    assert set(claims.rglob("*")) == before


def test_each_fault_is_told_with_its_way_out_and_no_secret(tmp_path, http):
    server = http(lambda request: (401, {"error": f"bad {request.headers['authorization']}"}))
    connections = f"""connections:
  erp: {{type: http, base_url: '{server.url}', headers: {{Authorization: Bearer s3cret-of-erp}}}}
  gone: {{type: http, base_url: 'http://127.0.0.1:{free_port()}'}}
  post: {{type: smtp, host: 127.0.0.1, port: {free_port()}, from: a@example.org}}
  code: {{type: python, module: absent.py}}
  files: {{type: folder, path: events.yaml/out}}
store: postgresql://a:s3cret-of-store@127.0.0.1:{free_port()}/a"""
    make(tmp_path, settings=served(server, connections, "api_key: s3cret-of-model"), reader=READER)
    faults = [one for one in cli_json(tmp_path, "doctor", status=1) if one["state"] == "fault"]
    assert [one["name"] for one in faults if one["way_out"]] == ["", "default", "erp", "gone", "post", "code", "files"]
    printed = cli(tmp_path, "doctor", status=1).stdout
    assert printed.endswith("7 faults.\n") and "s3cret" not in printed


async def test_sound_servers_get_no_write(tmp_path, http, smtp):
    model, erp, post = http(lambda _: completion({"ok": True})), http(lambda _: (200, {})), smtp()
    mcp = Path(__file__).parents[1] / "support/mcp_server.py"
    connections = f"""connections:
  erp: {{type: http, base_url: '{erp.url}'}}
  post: {post.connection()}
  bank: {{type: mcp, command: [python, '{mcp}'], read_only: [read]}}"""
    found = await findings(tmp_path, served(model, connections), reader=READER)
    assert {found[name].state for name in ("default", "erp", "post", "bank", "clock")} == {"ok"}
    assert [one.method for one in erp.seen] == ["GET"] and len(model.seen) == 1
    assert post.mails == [] and not (tmp_path / "calls.jsonl").exists()


@pytest.mark.parametrize(("password", "state"), [(dovecot.PASSWORD, "ok"), ("wrong-one", "fault")])
async def test_mail_logins_are_tried(tmp_path, smtp, password, state):
    need(dovecot.program(), "Dovecot")

    def judge(*given):
        return AuthResult(success=given[-1].password == dovecot.PASSWORD.encode(), handled=False)

    post, login = (
        smtp(options={"authenticator": judge, "auth_require_tls": False}),
        f"tls: none, password: '{password}'",
    )
    with closing(dovecot.Dovecot()) as imap:
        box = f"{{type: imap, host: 127.0.0.1, port: {imap.port}, user: {imap.account()}, {login}}}"
        found = await findings(tmp_path, f"connections: {{box: {box}, post: {post.connection(f'user: a, {login}')}}}")
    assert [(found[name].state, "login" in found[name].detail) for name in ("box", "post")] == [(state, True)] * 2


async def test_a_wrong_clock_is_a_fault(tmp_path, http, monkeypatch):
    late = format_datetime(datetime.now(UTC) - timedelta(hours=1), usegmt=True)
    monkeypatch.setattr(BaseHTTPRequestHandler, "date_time_string", lambda _: late)
    found = await findings(
        tmp_path, f"connections: {{erp: {{type: http, base_url: '{http(lambda _: (404, {})).url}'}}}}"
    )
    assert (found["erp"].state, found["clock"].state) == ("note", "fault")
    assert "ahead of connection erp" in found["clock"].detail


async def test_postgres_tells_its_time_and_gets_no_schema(tmp_path, postgres):
    found = await findings(tmp_path, f"store: {(url := postgres.database())}")
    assert (found["store"].state, found["clock"].detail) == ("note", "It agrees with the store.")
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'vorgang'").fetchall() == []


async def test_a_sealed_store_is_a_fault(tmp_path, place, opened):
    process = await opened(make(tmp_path, settings=f"store: {place}", task=TASK))
    await process.submit("Asked", {"text": "x"})
    assert (await findings(tmp_path))["store"].state == "ok"
    await process.export(tmp_path / "move.jsonl", move=True)
    assert "sealed" in (store := (await findings(tmp_path))["store"]).detail and store.state == "fault"


@pytest.mark.parametrize(
    ("version", "state", "said"), [(2, "note", "format 2"), (0, "fault", "another program"), (99, "fault", "Upgrade")]
)
async def test_a_store_of_another_format_is_told_and_not_touched(tmp_path, version, state, said):
    with closing(apsw.Connection(str(file := tmp_path / "store.db"))) as connection:
        connection.execute(f"CREATE TABLE cases (id); PRAGMA user_version = {version}")
    before, store = file.read_bytes(), (await findings(tmp_path, "store: store.db"))["store"]
    assert store.state == state and said in store.detail and file.read_bytes() == before


def test_a_missing_secret_is_a_fault_and_the_store_is_still_tried(tmp_path):
    make(tmp_path, settings="connections: {erp: {type: http, base_url: '${UNSET_URL}'}}", task=TASK)
    printed = cli(tmp_path, "doctor", status=1).stdout
    assert "UNSET_URL" in printed and "no connection was tried" in printed and "There is none yet" in printed


def test_doctor_tries_the_store_of_the_other_settings(tmp_path):
    make(tmp_path, settings="store: laptop.db", task=TASK)
    (tmp_path / "staging.yaml").write_text("store: staging.db")
    assert "staging.db" in cli(tmp_path, "--settings", tmp_path / "staging.yaml", "doctor").stdout


@pytest.mark.parametrize("words", [["inbox"], ["graph"]], ids=["shortcut", "full parser"])
def test_settings_names_its_file_in_the_environment_or_refuses_it(tmp_path, monkeypatch, words):
    make(tmp_path / "process", task=TASK)
    assert "no such file of settings" in cli(tmp_path / "process", "--settings", "none.yaml", *words, status=1).stderr
    (tmp_path / "staging.yaml").write_text("language: de")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VORGANG_SETTINGS", "")
    line = ["--settings", "staging.yaml", "-C", "process", *words]
    if short := main.shortcut.read(line):
        main._run_shortcut(short)
    else:
        main.app(line, standalone_mode=False)
    assert (os.environ["VORGANG_SETTINGS"], bool(short)) == (str(tmp_path / "staging.yaml"), words == ["inbox"])
