import base64
from datetime import timedelta

import pytest
from fastapi import APIRouter, Request

from support.folders import edit
from support.office import ASKED, PROOF, WEB, office, refusal
from vorgang import VorgangError
from vorgang.admin import export_file, users
from vorgang.admin import users as stored_users
from vorgang.web import app, security

OURS = {"Sec-Fetch-Site": "same-origin"}


async def test_secrets_are_kept_as_hashes_and_end_with_their_user(tmp_path, opened, clock, place):
    store = (await opened(office(tmp_path, store=place)))._store
    link = await users.first_link(store)
    assert await users.first_link(store) is None
    _, token = await users.add(store, "admin", ["admin"], [])
    secrets = {"token": token, "link": link, "session": await users.grant(store, "admin", "session")}
    with pytest.raises(VorgangError, match="already"):
        await users.add(store, "admin", ["viewer"], [])
    with pytest.raises(VorgangError, match='Did you mean "viewer"'):
        await users.add(store, "other", ["veiwer"], [])
    stored = await store.read(export_file.dump, lambda tables: str([list(table.rows) for table in tables]))
    assert "admin" in stored and not any(secret[3:] in stored for secret in secrets.values())

    async def valid():
        return [kind for kind, secret in secrets.items() if await users.holder(store, secret, kind)]

    assert await valid() == ["token", "link", "session"]
    clock.advance(timedelta(minutes=61))
    assert await valid() == ["token", "session"]
    await users.revoke(store, "admin")
    assert await valid() == [] and await users.first_link(store) is None
    _, secrets["token"] = await users.add(store, "admin", ["viewer"], [])
    assert await valid() == ["token"] and not await users.holder(store, token, "token")
    assert [(user.roles, user.revoked) for user in await store.read(stored_users.listed)] == [(("viewer",), None)]


async def test_a_link_survives_being_fetched_and_signs_in_once(tmp_path, opened, served, clock):
    server = await served(await opened(office(tmp_path)))
    client, link = await server.client(), {"link": await users.first_link(server.site.context.store)}
    for _ in range(2):
        fetched = await client.get("/sign-in", params=link)
        assert (fetched.status_code, "set-cookie" in fetched.headers) == (200, False)
    refusal(await client.post("/sign-in", data=link, headers={"Sec-Fetch-Site": "cross-site"}), 403)
    cookie = (await client.post("/sign-in", data=link, headers=OURS)).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert (await client.post("/sign-in", data=link, headers=OURS)).status_code == 401
    assert (await client.get("/api/inbox")).status_code == 200
    clock.advance(timedelta(hours=12, seconds=1))
    refusal(await client.get("/api/inbox"), 401)


async def test_a_session_writes_only_from_our_pages_and_ends_at_sign_out(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path)))
    client, token = await server.client(), await server.token("clerk")
    for onward, reached in (("//example.org", "/"), ("/\\example.org", "/"), ("/cases?q=a", "/cases?q=a")):
        entered = await client.post("/sign-in", data={"token": token, "onward": onward}, headers=OURS)
        assert entered.headers["location"] == reached
    for forged in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        refusal(await client.post("/api/cases", json=ASKED, headers=forged), 403)
    assert await process.log() == []
    assert (await client.post("/api/cases", json=ASKED, headers={"Origin": server.url})).status_code == 201

    stolen = {"Cookie": f"vorgang_session={client.cookies['vorgang_session']}"}
    await client.post("/sign-out", headers=OURS)
    refusal(await client.get("/api/inbox", headers=stolen), 401)
    behind_tls = await client.post("/sign-in", data={"token": token}, headers=OURS | {"Origin": "https://localhost"})
    assert "Secure" in behind_tls.headers["set-cookie"]


async def test_a_proxy_signs_in_only_with_its_secret_and_only_while_the_settings_say_so(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path, WEB)))
    client = await server.client()
    name = ("X-Forwarded-Email", "jörg@example.org".encode())
    groups, proof = ("X-Forwarded-Groups", "admin, Büro".encode()), ("Vorgang-Proxy-Secret", PROOF)

    def submit(*headers):
        return client.post("/api/cases", json=ASKED, headers=[*OURS.items(), *headers])

    for headers in (
        [name, groups],
        [name, groups, (proof[0], PROOF[:-1])],
        [groups, proof],
        [name, name, groups, proof],
    ):
        refusal(await submit(*headers), 401)
    for headers in ([], [(groups[0], "admin")], [(groups[0], "readers")], [groups, groups]):
        refusal(await submit(name, proof, *headers), 403)
    assert "these pages" in refusal(await client.post("/api/cases", json=ASKED, headers=[name, groups, proof]), 403)
    refusal(await submit(name, groups, proof, ("Authorization", "Bearer vg_wrong")), 401)
    refusal(await client.get("/api/traces/x", headers=[name, groups, proof]), 403)
    assert await process.log() == []
    for passed_on in ("Bearer an.id.token", f"Basic {base64.b64encode(b'a:b').decode()}"):
        answer = await submit(name, groups, proof, ("Authorization", passed_on))
        assert answer.json()["notes"]["submitted_by"] == "jörg@example.org"

    edit(tmp_path / "vorgang.yaml", WEB, "language: en")
    await server.site.context.definitions.load()
    refusal(await submit(name, groups, proof), 401)


async def test_forwarded_addresses_and_host_names_count_only_if_named(tmp_path, opened, served, monkeypatch):
    async def visitor(request: Request):
        return [request.client.host, request.url.scheme]

    (mirror := APIRouter()).get("/visitor")(visitor)
    monkeypatch.setattr(app, "ROUTERS", [mirror, *app.ROUTERS])
    server = await served(await opened(office(tmp_path)))
    client = await server.client("viewer")
    forwarded = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "https"}

    async def known(*hosts):
        return [host for host in hosts if (await client.get("/sign-in", headers={"Host": host})).status_code != 421]

    assert (await client.get("/visitor", headers=forwarded)).json() == ["127.0.0.1", "http"]
    assert await known("example.org", "notlocalhost", "localhost:1", "[::1]:1") == ["localhost:1", "[::1]:1"]
    assert (await client.get("/healthz", headers={"Host": "example.org"})).status_code == 200
    edit(tmp_path / "vorgang.yaml", "language: en", "web: {proxies: 127.0.0.0/8, hosts: Example.org}")
    await server.site.context.definitions.load()
    assert (await client.get("/visitor", headers=forwarded)).json() == ["192.0.2.2", "https"]
    assert await known("example.org:443", "example.org.example.com") == ["example.org:443"]


async def test_a_request_is_cut_off_at_its_limit_whether_it_announces_its_size_or_not(
    tmp_path, opened, served, monkeypatch
):
    monkeypatch.setattr(security, "MAX_BODY", 1000)
    client = await (await served(await opened(office(tmp_path)))).client("clerk")

    async def pieces():
        for _ in range(3):
            yield b" " * 500

    for body in (b" " * 1001, pieces()):
        refusal(await client.post("/api/cases", content=body), 413)
    refusal(await client.post("/sign-in", data={"token": "x" * 100_000}, headers=OURS), 413)
