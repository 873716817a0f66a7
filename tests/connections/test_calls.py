"""What goes over the wire to HTTP, and into a user's function."""

import re
import ssl
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import trustme

from support.folders import ending, last, make
from support.shop import EVENTS

HOSTILE = 'a/../b?x=1&y#z "ü"\r\nX-Admin: {{ 7 * 7 }}'


@pytest.fixture
def called(tmp_path, opened):
    async def call(connection, call, name="a", repeat="never", more=""):
        header = f"kind: effect\nlistens: Ordered\ncall: {{via: it, {call}}}\nrepeat: {repeat}\n{more}"
        process = await opened(make(tmp_path, EVENTS, f"connections: {{it: {{{connection}}}}}", order=header))
        await process.submit("Ordered", {"name": name})
        await process.run(until_idle=True)
        return process

    return call


async def test_a_value_is_escaped_for_where_it_lands(called, http):
    server, value = http(lambda _: (200, {})), "'{{ event.name }}'"
    call = f"method: POST, path: '/o/{{{{ event.name }}}}', query: {{q: {value}}}, headers: {{X-Name: {value}}}, json: {{n: {value}, sum: 0.10}}"
    await called(f"type: http, base_url: '{server.url}/api/'", call, HOSTILE)
    [request] = server.seen
    address = urlsplit(request.path)
    assert ([unquote(part) for part in address.path.split("/")], parse_qs(address.query)) == (
        ["", "api", "o", HOSTILE],
        {"q": [HOSTILE]},
    )
    assert (unquote(request.headers["x-name"]), "x-admin" in request.headers) == (HOSTILE, False)
    assert request.json["n"] == HOSTILE and request.body.endswith(b'"sum":0.10}')


@pytest.mark.parametrize("name", ["..", ".", ""])
async def test_a_value_cannot_lead_to_another_path(called, http, name):
    server = http(lambda _: (200, {}))
    process = await called(f"type: http, base_url: '{server.url}'", "method: DELETE, path: '/o/{{ event.name }}'", name)
    assert (await ending(process), server.seen) == ("failed", [])


async def test_key_and_correlation_travel_as_headers_and_no_secret_is_stored(called, http, tmp_path):
    server = http(lambda request: (200, {"echo": request.headers["authorization"]}, {"Set-Cookie": "s=1"}))
    keys = "key_header: X-Key, key_quoted: true, key_valid_for: 1h, headers: {Authorization: Bearer top-secret}"
    verify = "verify: {call: {path: /o}, expect: result.status == 200}"
    process = await called(
        f"type: http, base_url: '{server.url}', {keys}",
        "method: POST, path: /o, form: {a: b c}",
        repeat="keyed",
        more=verify,
    )
    (write, read), start = server.seen, await last(process, "vorgang.effect_started")
    assert (write.headers["x-key"], write.headers["authorization"], write.body) == (
        f'"{start.data["key"]}"',
        "Bearer top-secret",
        b"a=b%20c",
    )
    for request in (write, read):
        assert re.fullmatch(f"00-{start.correlation}-[0-9a-f]{{16}}-01", request.headers["traceparent"])
        assert request.headers["x-correlation-id"] == (await process.log())[0].correlation
    assert not read.headers.keys() & {"x-key", "cookie"}
    assert not any(b"top-secret" in path.read_bytes() for path in (tmp_path / ".vorgang").iterdir())


@pytest.mark.parametrize(
    "body", [b'{"a": NaN}', b"\0\xff\xfe", b'"\\ud800"', b"x" * 3_000_000], ids=lambda body: ascii(body[:12])
)
async def test_an_odd_body_does_not_lose_a_success(called, http, body):
    process = await called(f"type: http, base_url: '{http(lambda _: (200, body)).url}'", "method: POST, path: /o")
    assert (await ending(process), (await last(process, "vorgang.effect_answered")).data["result"]["json"]) == (
        "unverified",
        None,
    )


@pytest.mark.parametrize(("trusted", "end"), [(", ca_file: ca.pem", "unverified"), ("", "failed")])
async def test_https_certificates_are_checked(called, http, tmp_path, trusted, end):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = http(lambda _: (200, {}), tls=context)
    process = await called(f"type: http, base_url: '{server.url}'{trusted}", "method: POST, path: /o")
    assert (await ending(process), len(server.seen)) == (end, bool(trusted))


MODULE = """
import asyncio, time
from os import system
from pathlib import Path
import vorgang

def note(line):
    with (Path(__file__).parent / "calls").open("a") as file:
        print(line, file=file)
    return len((Path(__file__).parent / "calls").read_text().splitlines())

def plain(name, correlation): return {"id": f"{name} {note(name)} {len(correlation)}"}
async def later(name): return {"id": note(name)}
def refuses(name): raise vorgang.Rejected(note(name))
def crashes(name): raise KeyError(note(name))
def exits(name): raise SystemExit(note(name))
async def cancels(name): raise asyncio.CancelledError(note(name))
def hangs(name): note(name); time.sleep(60)
def busy(name):
    if note(name) < 3: raise vorgang.Throttled("busy", wait=20)
    return {"id": 3}
def keyed(name, key):
    if note(key) == 1: raise OSError
    return {"id": len(set((Path(__file__).parent / "calls").read_text().split()))}
"""


@pytest.mark.parametrize(
    ("function", "repeat", "calls", "end", "written"),
    [
        ("plain", "never", 1, "unverified", "a 1 32"),
        ("later", "never", 1, "unverified", "1"),
        ("refuses", "safe", 1, "failed", None),
        ("crashes", "never", 1, "unknown", None),
        ("exits", "never", 1, "unknown", None),
        ("cancels", "never", 1, "unknown", None),
        ("hangs", "never", 1, "unknown", None),
        ("busy", "never", 3, "unverified", "3"),
        ("keyed", "keyed", 2, "unverified", "1"),
        ("plain", "keyed", 0, "failed", None),  # it takes no key, so it cannot honour one
        ("note", "never", 0, "failed", None),
        ("system", "never", 0, "failed", None),
    ],
)
async def test_a_function_is_under_the_same_protocol(called, tmp_path, function, repeat, calls, end, written):
    (tmp_path / "tools.py").write_text(MODULE)
    (tmp_path / "calls").touch()
    connection = f"type: python, module: tools.py, timeout: {1 if function == 'hangs' else 30}s, key_valid_for: 1h"
    call, more = (
        f"function: {function}, arguments: {{name: '{{{{ event.name }}}}'}}",
        "writes: Placed\nwith: {id: '{{ result.json.id }}'}",
    )
    process = await called(connection, call, repeat=repeat, more=more)
    assert (len((tmp_path / "calls").read_text().splitlines()), await ending(process)) == (calls, end)
    assert [event.data["id"] for event in await process.log() if event.type == "Placed"] == [written] * bool(written)
