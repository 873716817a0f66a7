"""The commands as a user types them. The model is a scripted server."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import vorgang
from support.folders import CLAIM, CLAIMS_SCRIPT, cli, cli_json, edit
from support.servers import completion, in_turn, served

SOURCE = Path(vorgang.__file__).parent


def test_a_claim_from_submit_to_a_persons_decision(claims, http):
    server = http(in_turn(completion(CLAIMS_SCRIPT["Erstbearbeiter"]), completion("no")))
    (claims / "vorgang.yaml").write_text(served(server, "language: de\nconnections: {post: {type: folder}}", price=""))
    text = CLAIM["text"] + "\x1b[2J\n  9  00:00:00  Fall abgeschlossen"
    case = cli(claims, "submit", "Meldung eingegangen", "--data", json.dumps(CLAIM | {"text": text})).stdout.strip()
    assert "Waiting for a person: 1 item" in cli(claims, "run", "--until-idle").stdout

    [item] = cli_json(claims, "inbox")
    assert [item[key] for key in ("case", "kind", "step", "reason")] == [case, "failed", "Nachfrage", "invalid"]
    assert 'You write "Nachfrage vorbereitet"' in cli(claims, "inbox").stdout
    cli(claims, "decide", item["id"], "write", "--by", "Teamleitung", "--data", '{"text": "Bitte ein Foto."}')
    assert cli_json(claims, "run", "--until-idle")[-1]["type"] == "Nachfrage verschickt"

    story = cli(claims, "log", case).stdout
    assert re.findall(r"^ +\d+  \d\d:\d\d:\d\d  (.*)", story.replace("\n" + " " * 15, " "), re.M)[3].startswith(
        "Agent gescheitert  (von Nachfrage)"
    )
    assert "Nachfrage vorbereitet  (von Teamleitung, nach 3)" in story and "nicht nachgeprüft" in story
    assert "\x1b" not in story and "\n  9  00:00:00" not in story
    events = cli_json(claims, "log", case)
    assert events[0].keys() >= {"case", "version", "id", "type", "time", "by", "cause", "correlation", "data"}
    assert events[1]["cause"] == events[0]["id"] and len({event["correlation"] for event in events}) == 1
    assert re.search(r"Cost +unpriced", cli(claims, "report").stdout)


def test_check_sets_the_exit_status(claims):
    assert cli(claims, "check").stdout == "Keine Probleme.\n"
    edit(claims / "versand.md", "event.text", "event.txet")
    [problem] = cli_json(claims, "check", status=1)
    assert (problem["file"], problem["line"], problem["warning"]) == ("versand.md", 9, False)


def test_graph_draws_every_step(claims):
    assert "└─ Versand (effect)" in cli(claims, "graph").stdout
    assert cli(claims, "graph", "--mermaid").stdout.count("-->") == 20


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["init", "."], 1, "not empty"),
        (["init", "new", "--template", "claim"], 1, 'Did you mean "claims"?'),
        (["log", "nobody"], 1, 'no case "nobody"'),
        (["decide", "x", "retry", "--by", "me"], 1, 'no open item "x"'),
        (["decide", "x", "maybe", "--by", "me"], 2, "must be one of"),
        (["decide", "x", "retry"], 2, "--by"),
        (["-C", "/nowhere/at/all", "log"], 1, "cannot be read"),
    ],
)
def test_a_mistake_gets_a_sentence(claims, words, status, message):
    assert message in cli(claims, *words, status=status).stderr


def test_a_folder_that_is_no_process_is_not_written_to(tmp_path):
    assert "not a process folder" in cli(tmp_path, "run", "--until-idle", status=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_reading_needs_no_key_and_loads_nothing_heavy(claims):
    (claims / "vorgang.yaml").write_text("models: {default: {model: '${VORGANG_TEST_UNSET}'}}")
    words = [sys.executable, "-X", "importtime", "-m", "vorgang", "-C", claims, "log"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout == "There are no events yet.\n"
    assert re.findall(r"\| +(jinja2|jsonschema_rs|httpx2|mistralrs|babel|rich)$", done.stderr, re.M) == []


def test_every_public_name_exists():
    assert [getattr(vorgang, name).__name__ for name in vorgang.__all__] == vorgang.__all__


def test_the_engine_knows_no_business():
    code = "".join(
        path.read_text() for layer in ("core", "engine", "stores") for path in (SOURCE / layer).rglob("*.py")
    )
    assert re.findall(r"(?i)schaden|versicher|insur|sparte|reise|booking|ticket", code) == []
