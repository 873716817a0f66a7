import asyncio
import base64
import json
from datetime import timedelta

import pytest
from standardwebhooks import Webhook

import vorgang
from support.folders import edit
from support.office import ASKED, SIGNING, WEB, office, refusal

NEWER = "whsec_" + base64.b64encode(b"n" * 24).decode()


@pytest.fixture
async def hook(tmp_path, opened, served, clock, monkeypatch):
    monkeypatch.setenv("NEWER", NEWER)
    process = await opened(office(tmp_path, WEB.replace('"${SIGNING}"', '["${SIGNING}", "${NEWER}"]')))
    stranger = await (await served(process)).client()

    def send(body=ASKED, id="m1", secrets=(SIGNING,), age=0, name="portal", sent=None, **headers):
        text, time = json.dumps(body), clock.now() - timedelta(seconds=age)
        signed = {
            "webhook-id": id,
            "webhook-timestamp": str(int(time.timestamp())),
            "webhook-signature": " ".join(Webhook(secret).sign(id, time, text) for secret in secrets),
        }
        signed |= {f"webhook-{name}": value for name, value in headers.items()}
        return stranger.post(f"/api/webhooks/{name}", content=sent or text, headers=signed)

    send.process = process
    return send


async def test_a_signed_message_becomes_one_event_however_often_it_comes(hook):
    body = ASKED | {"case": "c", "timestamp": "2026-03-01T09:00:00.5Z", "attempt": 1}
    answers = await asyncio.gather(
        hook(body), hook(body | {"attempt": 2}, age=299), hook(body, secrets=["whsec_AAAA", NEWER])
    )
    [event] = await hook.process.log()
    assert [(a.status_code, a.json()) for a in answers] == [(201, {"case": "c", "version": 1, "id": event.id})] * 3
    assert (event.notes["submitted_by"], event.time.day) == ("webhook portal", 1)
    assert (await hook(body, id="m2")).json()["version"] == 2
    assert "different request" in refusal(await hook(body | {"case": "d"}), 422)


async def test_what_is_not_signed_now_with_our_secret_is_refused(hook):
    for wrong in (
        {"secrets": []},
        {"secrets": ["whsec_AAAA"]},
        {"sent": json.dumps(ASKED | {"case": "c"})},
        {"id": ""},
        {"timestamp": "1772701201"},
        {"timestamp": "soon"},
        {"signature": "v1,ä".encode()},
        {"age": 301},
        {"age": -301},
        {"name": "other"},
    ):
        refusal(await hook(**wrong), 401)
    assert "does not take" in refusal(await hook({"type": "Anything"}), 403)
    assert "text" in refusal(await hook({"type": "Asked"}), 422)
    assert await hook.process.log() == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"${SIGNING}"', SIGNING, "vorgang.yaml:4  A secret must come from the environment"),
        ("${SIGNING}", "${SHORT}", "vorgang.yaml:4  The secret must be"),
        ("${PROOF}", "${SHORT}", "vorgang.yaml:6  The secret must have"),
        ("    secret: ${PROOF}\n", "", 'vorgang.yaml:5  "secret" is missing'),
        ("types: Asked", "types: Answered", 'vorgang.yaml:4  The webhook "portal" takes "Answered"'),
        ("portal", "a/b", "vorgang.yaml:4  A webhook's name"),
        ("viewer", "veiwer", 'vorgang.yaml:7  There is no role "veiwer". Did you mean "viewer"?'),
        ("web:", "web:\n  proxies: nginx", 'vorgang.yaml:3  "proxies" must be an address'),
        ("web:", "web:\n  hosts: https://example.org", 'vorgang.yaml:3  "hosts" must be a name'),
    ],
)
def test_check_finds_a_mistake_in_the_web_settings_and_quotes_no_secret(tmp_path, monkeypatch, old, new, said):
    monkeypatch.setenv("SHORT", "c2VjcmV0")
    edit(office(tmp_path, WEB) / "vorgang.yaml", old, new)
    [found] = [str(problem) for problem in vorgang.check(tmp_path) if not problem.warning]
    assert found.startswith(said) and SIGNING not in found and "c2VjcmV0" not in found
