"""A small process for tests of the HTTP API: whatever is asked becomes a clerk's task."""

import base64

from support.folders import make

EVENTS = """\
Asked:
  from: outside
  fields: {text: text, amount: optional money, photo: optional file, papers: optional list of file}
Anything: {from: outside, schema: {type: object}}
Answered:
  fields: {amount: optional money, letter: optional file}
"""
CLERK = "kind: person\nlistens: Asked\nrole: clerk\nwrites: Answered"
ASKED = {"type": "Asked", "data": {"text": "a"}}
SIGNING, PROOF = "whsec_" + base64.b64encode(b"s" * 32).decode(), "p" * 32
WEB = """\
roles: [clerk, lead]
web:
  webhooks:
    portal: {secret: "${SIGNING}", types: Asked}
  sign_in:
    secret: ${PROOF}
    groups: {Büro: clerk, readers: [viewer, auditor]}
"""


def office(folder, settings="language: en", store=None, **steps):
    make(folder, EVENTS, (f"store: {store}\n" if store else "") + settings, **{"clerk": CLERK} | steps)
    (folder / ".env").write_text(f"SIGNING={SIGNING}\nPROOF={PROOF}\n")
    return folder


def upload(content, name="a.txt"):
    return {"name": name, "content_base64": base64.b64encode(content).decode()}


def refusal(response, status):
    """The problem's text."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json" and response.json()["status"] == status
    return response.json()["detail"]


async def pages(client, address, key):
    found = []
    while address:
        page = (await client.get(address)).json()
        found.append(page[key])
        address = page["next"]
    return found
