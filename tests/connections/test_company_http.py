"""HTTP as company systems speak it: headers, XML and forms, charsets, certificates and proxies."""

import asyncio
import shutil
import ssl
import subprocess
from base64 import b64encode
from contextlib import suppress
from xml.etree import ElementTree

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

import vorgang
from support.folders import ending, last, make
from support.servers import need
from vorgang.core.templates import ExpressionError, result_in_scope, template

EVENTS = "Ordered: {from: outside, fields: {name: text}}\nDone: {fields: {note: text}}"
POST = "method: POST, path: /o"
FORM = "application/x-www-form-urlencoded"
XML = '<s:Envelope xmlns:s="urn:s"><s:Body><order id="7"><item>a</item><item>b</item><sum unit="EUR">5</sum><notes/></order></s:Body></s:Envelope>'


@pytest.fixture
def called(tmp_path, opened):
    async def call(server, call=POST, keys="", note="done", name="a", more=""):
        header = f'kind: effect\nlistens: Ordered\ncall: {{{call}}}\nrepeat: never\nwrites: Done\nwith: {{note: "{note}"}}\n{more}'
        connection = f"connections: {{it: {{type: http, base_url: '{server.url}', attempts: 1, {keys}}}}}"
        process = await opened(make(tmp_path, EVENTS, connection, order=header))
        await process.submit("Ordered", {"name": name})
        await process.run(until_idle=True)
        return process

    return call


async def noted(process):
    return (await last(process, "Done")).data["note"]


async def test_a_201_with_only_a_location_gives_the_id(called, http, tmp_path):
    server = http(lambda _: (201, b"", {"Location": "/o/4711", "ETag": "v1", "Set-Cookie": "sid=keks-1"}))
    verify = "verify: {call: {path: /o}, expect: result.headers.etag == 'v1'}"
    note = "{{ result.headers.LOCATION.split('/')[-1] }} {{ verified.headers['eTag'] }} {{ 'Age' in result.headers }}"
    assert (await noted(await called(server, note=note, more=verify))).lower() == "4711 v1 false"
    assert vorgang.check(tmp_path) == []


@pytest.mark.parametrize("name", ["Set-Cookie", "X-Auth-Token", "X-Api-Key"])
async def test_a_credential_in_a_header_is_neither_stored_nor_passed_on(called, http, tmp_path, name):
    process = await called(
        http(lambda _: (200, {}, {name: "keks-1"})), note=f"{{{{ result.headers['{name}'] | default('x') }}}}"
    )
    assert "credential" in (await process.inbox())[0].detail
    assert not any(b"keks-1" in path.read_bytes() for path in (tmp_path / ".vorgang").glob("store.db*"))


@pytest.mark.parametrize(
    ("body", "kind", "part"),
    [
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>Müller</a>'.encode("latin-1"), "text/xml", "xml"),
        ('<?xml version="1.0" encoding="UTF-8"?><a>Müller</a>'.encode("cp1252"), "text/xml; charset=cp1252", "xml"),
        ('<?xml version="1.0" encoding="UTF-16"?><a>Müller</a>'.encode("utf-16"), "text/xml", "xml"),
        ('<?xml version="1.0" encoding="utf-16"?><a>Müller</a>'.encode(), "text/xml", "xml"),
        (b"a=M%FCller&b=", f"{FORM}; charset=ISO-8859-1", "form"),
        (b"a=M%C3%BCller", FORM, "form"),
    ],
)
async def test_a_reply_is_read_in_its_declared_charset(called, http, body, kind, part):
    process = await called(http(lambda _: (200, body, {"Content-Type": kind})), note=f"{{{{ result.{part}.a }}}}")
    assert await noted(process) == "Müller"


def read(expression, text, **more):
    result = result_in_scope({"status": 200, "json": None, "text": text, **more})
    return template(f"{{{{ {expression} }}}}", "a.md", 1).value({"result": result})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("['@id']", "7"),
        (".item", ["a", "b"]),
        (".sum['#text']", "5"),
        ("['sum[]'] | length", 1),
        ("['other[]']", []),
        (".notes", ""),
        (".notes['note[]']", []),
    ],
)
def test_xml_is_read_as_fields(path, value):
    assert read(f"result.xml.Envelope.Body.order{path}", XML) == value


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [
        ("xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DTD"),
        ("xml", "<a>", "not valid XML"),
        ("xml", "<a>" * 2000 + "</a>" * 2000, "nested deeper"),
        ("form", "a=%FC", "not a form in UTF-8"),
        ("form", "Service unavailable", "not a form"),
    ],
    ids=lambda value: value[:16],
)
def test_what_cannot_be_read_fails_with_its_cause(part, text, cause):
    with pytest.raises(ExpressionError, match=cause):
        read(f"result.{part}.a | default('x')", text)


def test_only_the_element_that_held_a_credential_is_withheld():
    text, marks = "<a><b>1</b><c>[redacted]</c></a>", {"withheld": [["text"]]}
    assert read("result.xml.a.b", text, **marks) == "1"
    with pytest.raises(ExpressionError, match="credential"):
        read("result.xml.a.c", text, **marks)


def test_a_result_as_a_whole_has_no_headers():
    cookie = {"headers": {"set-cookie": "[redacted]"}, "withheld": [["headers", "set-cookie"]]}
    assert read("result", "x", **cookie) == {"status": 200, "json": None, "text": "x"}


@pytest.mark.parametrize("charset", ["UTF-8", "ISO-8859-1"])
async def test_a_value_stays_text_in_an_xml_body(called, http, charset):
    server, name = http(lambda _: (200, {})), "</a><b x='1' y=\"2\">&amp; ü €\r\n]]>."
    body = f'<?xml version="1.0" encoding="{charset}"?><a n="{{{{ event.name }}}}">{{{{ event.name }}}}</a>'
    await called(server, f"{POST}, xml: '{body}'", name=name)
    [request] = server.seen
    root = ElementTree.fromstring(request.body)
    assert (root.text, root.get("n"), len(root), "ü".encode(charset) in request.body) == (name, name, 0, True)
    assert request.headers["content-type"] == f"application/xml; charset={charset}"


LATIN = f"headers: {{Content-Type: '{FORM}; charset=ISO-8859-1'}}, form: {{a: '{{{{ event.name }}}}'}}"


async def test_a_form_is_sent_in_its_declared_charset(called, http):
    await called(server := http(lambda _: (200, {})), f"{POST}, {LATIN}", name="ü")
    assert server.seen[0].body == b"a=%FC"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (LATIN, "cannot carry"),
        ("xml: '<a>{{ event.name }}'", "not valid XML"),
        ('xml: \'<?xml version="1.0" encoding="nix"?><a/>\'', "is not known"),
        (
            'headers: {Content-Type: text/xml; charset=utf-8}, xml: \'<?xml version="1.0" encoding="latin1"?><a/>\'',
            "declares",
        ),
    ],
)
async def test_a_body_that_would_be_garbled_is_not_sent(called, http, body, cause):
    process = await called(server := http(lambda _: (200, {})), f"{POST}, {body}", name="€")
    assert (cause in (await process.inbox())[0].detail, server.seen) == (True, [])


def test_a_value_cannot_stand_in_cdata(tmp_path):
    header = f"kind: effect\nlistens: Ordered\nrepeat: never\ncall: {{{POST}, xml: '<a><![CDATA[{{{{ event.name }}}}]]></a>'}}"
    assert "CDATA" in vorgang.check(make(tmp_path, EVENTS, order=header))[0].message


def serving(authority, folder):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return context


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("client_cert: both.pem", None),
        ("client_cert: cert.pem, client_key: key.pem, client_key_password: kennwort-1", None),
        ("client_cert: cert.pem, client_key: key.pem", "cannot be used"),
        ("client_cert: missing.pem", "cannot be used"),
        ("", ""),
    ],
)
async def test_a_client_certificate_is_shown(called, http, tmp_path, keys, cause):
    context = serving(authority := trustme.CA(), tmp_path)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    own = authority.issue_cert("vorgang.example")
    own.private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    own.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    key, lock = (
        serialization.load_pem_private_key(own.private_key_pem.bytes(), None),
        serialization.BestAvailableEncryption(b"kennwort-1"),
    )
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    )
    process = await called(server := http(lambda _: (200, {}), tls=context), keys=f"ca_file: ca.pem, {keys}")
    found = [cause in item.detail for item in await process.inbox()]
    assert (found, len(server.seen)) == (([], 1) if cause is None else ([True], 0))


async def test_an_authority_with_no_key_usage_is_trusted_as_on_older_pythons(called, http, tmp_path, monkeypatch):
    need(shutil.which("openssl"), "OpenSSL")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Firma -keyout own.key -out own.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    authority = trustme.CA.from_pem((tmp_path / "own.pem").read_bytes(), (tmp_path / "own.key").read_bytes())
    server, usual = http(lambda _: (200, {}), tls=serving(authority, tmp_path)), ssl.create_default_context

    def as_in_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    with pytest.raises(ssl.SSLCertVerificationError):
        await asyncio.open_connection(
            "127.0.0.1", server.url.rpartition(":")[2], ssl=as_in_3_13(cafile=tmp_path / "ca.pem")
        )
    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    assert await ending(await called(server, keys="ca_file: ca.pem")) == "unverified"


@pytest.mark.parametrize(
    ("password", "status", "reason"),
    [("geheim-1", 200, None), ("falsch-1", 200, "rejected"), ("geheim-1", 502, "not_sent")],
)
async def test_a_proxy_carries_the_call_and_its_refusal_leaves_no_doubt(
    called, http, tmp_path, password, status, reason
):
    server, asked = http(lambda _: (200, {}), tls=serving(trustme.CA(), tmp_path)), []
    port = int(server.url.rpartition(":")[2])

    async def copy(source, sink):
        with suppress(OSError):
            while chunk := await source.read(65536):
                sink.write(chunk)
        sink.close()

    async def tunnel(reader, writer):
        asked.append(head := await reader.readuntil(b"\r\n\r\n"))
        answer = status if b64encode(b"u:geheim-1") in head else 407
        writer.write(b"HTTP/1.1 %d X\r\n\r\n" % answer)
        if answer == 200:
            back, on = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, on), copy(back, writer))
        writer.close()

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        address = f"http://u:{password}@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        process = await called(server, keys=f"ca_file: ca.pem, proxy: '{address}'")
    assert [head.split()[:2] for head in asked] == [[b"CONNECT", b"127.0.0.1:%d" % port]]
    assert ([item.reason for item in await process.inbox()], len(server.seen)) == (([reason], 0) if reason else ([], 1))
