"""The command, as a new user meets it."""

import re
import subprocess

import httpx2

from support.folders import CLAIM, cli, cli_json, command, wait_for


def test_serve_works_on_a_fresh_folder_outlasts_a_missing_model_and_stops_cleanly(claims, tmp_path):
    (claims / "no-model").mkdir()
    (claims / "vorgang.yaml").write_text("models: {default: {provider: local, model: no-model}}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(claims, "serve", "--port", 0), **pipes) as server:
        try:
            server.stdout.readline()
            address, port, link = re.search(r"(http://127.0.0.1:(\d+))(/sign-in\S+)", server.stdout.readline()).groups()
            assert "Try another --port" in cli(claims, "serve", "--port", port, status=1).stderr
            [added] = cli_json(claims, "user", "add", "portal", "--role", "sachbearbeitung")
            bearer = {"Authorization": f"Bearer {added['token']}"}
            with httpx2.Client(base_url=address, headers=bearer, trust_env=False, timeout=60) as client:
                assert "signs you in as admin" in client.get(link).text
                event = client.post("/api/cases", json={"type": "Meldung eingegangen", "data": CLAIM}).json()
                [item] = wait_for(lambda: client.get("/api/inbox").json()["items"])
                assert (item["case"], item["kind"], item["reason"]) == (event["case"], "failed", "unavailable")
                with client.stream("GET", "/api/events", headers={"Accept": "text/event-stream"}) as live:
                    server.terminate()
                    assert live.read().startswith(b"id: ")
            assert server.wait() == 0 and "Traceback" not in server.stderr.read()
        finally:
            server.kill()
    cli(claims, "user", "revoke", "portal")
    assert {user["name"]: bool(user["revoked"]) for user in cli_json(claims, "user", "list")} == {
        "admin": False,
        "portal": True,
    }
