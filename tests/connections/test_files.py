"""Files to and from other systems."""

from email import message_from_bytes, policy

import pytest

import vorgang
from support.folders import last, make
from support.pdfs import pdf

EVENTS = """
Asked: {from: outside, fields: {paper: optional file, text: optional text}}
Got: {fields: {paper: file, size: optional integer}}
Missing:
"""
PAPER = pdf("Total 480 EUR")
MODULE = """
import vorgang

def stamp(paper):
    return {"size": paper["size"], "stamped": vorgang.File("stamped " + paper.name, paper.content + b"%stamp")}
"""


async def ran(opened, folder, **data):
    process = await opened(folder)
    await process.submit("Asked", data, case="c")
    await process.run(until_idle=True)
    return process


@pytest.mark.parametrize("kind", ["lookup", "effect\nrepeat: safe"])
async def test_a_function_takes_and_returns_a_file(tmp_path, opened, place, kind):
    call = "call: {function: stamp, arguments: {paper: '{{ event.paper }}'}}"
    fills = "with: {paper: '{{ result.json.stamped }}', size: '{{ result.json.size }}'}"
    settings = f"store: {place}\nconnections: {{own: {{type: python, module: own.py}}}}"
    make(tmp_path, EVENTS, settings, step=f"kind: {kind}\nlistens: Asked\n{call}\nwrites: Got\n{fills}")
    (tmp_path / "own.py").write_text(MODULE)
    process = await ran(opened, tmp_path, paper=vorgang.File("a.pdf", PAPER))
    got = (await last(process, "Got")).data
    assert (got["size"], got["paper"]["name"]) == (len(PAPER), "stamped a.pdf")
    assert await process.attachment(got["paper"]["sha256"]) == PAPER + b"%stamp"
    assert (await process.erase("c", by="admin"))["attachments"] == 2


async def test_an_upload_is_the_same_bytes_in_every_attempt(tmp_path, opened, http):
    server = http(lambda request: (503 if len(server.seen) == 1 else 201, {}))
    call = "call: {method: PUT, path: /files, multipart: {note: '{{ event.text }}', file: '{{ event.paper }}'}}"
    settings = f"connections: {{archive: {{type: http, base_url: '{server.url}'}}}}"
    make(tmp_path, EVENTS, settings, step=f"kind: effect\nlistens: Asked\n{call}\nrepeat: safe")
    await ran(opened, tmp_path, paper=vorgang.File("Rechnung 1.pdf", PAPER), text="a\r\n--b")
    first, second = server.seen
    head = f"Content-Type: {second.headers['content-type']}\r\n\r\n".encode()
    note, file = message_from_bytes(head + second.body, policy=policy.default).iter_parts()
    assert first.body == second.body and note.get_payload() == "a\r\n--b"
    assert (file.get_filename(), file.get_content_type(), file.get_content()) == (
        "Rechnung 1.pdf",
        "application/pdf",
        PAPER,
    )


@pytest.mark.parametrize(
    ("status", "accept", "kept"), [(200, "true", True), (200, "result.file.size < 9", False), (404, "true", False)]
)
async def test_a_lookup_fetches_a_file_and_keeps_it_only_if_it_counts(tmp_path, opened, http, status, accept, kept):
    server = http(lambda request: (status, PAPER))
    lookup = "kind: lookup\nlistens: Asked\ncall: {path: /policy, download: 'Police {{ case_id }}.pdf'}\nwrites: Got\n"
    lookup += f"with: {{paper: '{{{{ result.file }}}}'}}\naccept: '{accept}'\notherwise: Missing"
    settings = f"connections: {{archive: {{type: http, base_url: '{server.url}'}}}}"
    process = await ran(opened, make(tmp_path, EVENTS, settings, step=lookup))
    event = (await process.log("c"))[-1]
    assert event.type == ("Got" if kept else "Missing")
    if kept:
        assert event.data["paper"]["name"] == "Police c.pdf" and "480 EUR" in str(event.notes["texts"])
    assert (await process.erase("c", by="admin"))["attachments"] == kept


async def test_a_target_cannot_name_another_cases_file_to_have_it_sent(tmp_path, opened, http):
    foreign = vorgang.File("a.pdf", PAPER)
    server = http(lambda request: (200, dict(foreign)))
    steps = {
        "get": "kind: lookup\nlistens: Asked\nwhen: not event.paper\ncall: {path: /}\nwrites: Got\nwith: {paper: '{{ result.json }}'}",
        "send": "kind: effect\nlistens: Got\ncall: {method: POST, path: /, multipart: {f: '{{ event.paper }}'}}\nrepeat: never",
    }
    process = await opened(
        make(tmp_path, EVENTS, f"connections: {{x: {{type: http, base_url: '{server.url}'}}}}", **steps)
    )
    await process.submit("Asked", {"paper": foreign}, case="other")
    await process.submit("Asked", {}, case="c")
    await process.run(until_idle=True)
    assert [request.method for request in server.seen] == ["GET"] and (await process.inbox())[0].reason == "rejected"
