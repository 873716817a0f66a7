"""Logins with client credentials, and the limit on calls at once, against servers on loopback."""

import asyncio
import json
import logging
import ssl
from base64 import b64encode
from contextlib import closing
from datetime import timedelta

import pytest
import trustme

import vorgang
from support import dovecot
from support.desk import mail
from support.folders import READER, ending, eventually, last, make, types, working
from support.logins import MAILBOX, SECRET, Exchange, Issuer
from support.providers import KEY, model_entry, response, says
from support.servers import need
from support.shop import EVENTS
from vorgang.app.wiring import Parts
from vorgang.core.ledger import fingerprint
from vorgang.ports import MailboxDown
from vorgang.process import settings

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
POST = "method: POST, path: /orders"
MAIL = "to: a@example.org, subject: '{{ event.name }}', text: Hallo"


@pytest.fixture
def issuer(http, clock):
    return Issuer(http, clock)


@pytest.fixture
def exchange(issuer):
    with closing(Exchange(issuer)) as server:
        yield server


@pytest.fixture
def through(tmp_path, opened):
    def start(connection, call=POST, more=""):
        header = f"kind: effect\nlistens: Ordered\ncall: {{via: it, {call}}}\nrepeat: never"
        return opened(make(tmp_path, EVENTS, f"connections:\n  it: {connection}\n{more}", order=header))

    return start


def erp(server, keys):
    return f"{{type: http, base_url: '{server.url}', {keys}}}"


def post(server, issuer):
    return server.connection(f"tls: none, user: {MAILBOX}, {issuer.block()}")


async def order(process, number=1):
    for name in range(number):
        await process.submit("Ordered", {"name": f"n{name}"})
    await process.run(until_idle=True)


async def attempts(process):
    return (await types(process, engine=True)).count("vorgang.effect_started")


@pytest.mark.parametrize("more", ["", "client_auth: basic"])
async def test_one_token_serves_many_calls_and_is_renewed_before_it_ends(through, http, issuer, clock, more):
    server = http(issuer.guarding(lambda _: (201, {})))
    process = await through(erp(server, issuer.block(more=more)))
    await order(process, 20)
    assert len(issuer.issued) == 1
    clock.advance(timedelta(minutes=56))
    await order(process, 20)
    assert (len(issuer.issued), len(server.seen), await process.inbox()) == (2, 40, [])


async def test_a_refused_token_is_renewed_once_for_all_and_costs_no_attempt(through, http, issuer):
    acted = []
    process = await through(erp(http(issuer.guarding(lambda one: acted.append(one) or (201, {}))), issuer.block()))
    await order(process)
    issuer.revoke()
    await order(process, 10)
    assert (len(issuer.issued), len(acted), await attempts(process), await process.inbox()) == (2, 11, 11, [])


async def test_a_second_401_is_final_and_an_echo_is_not_kept(through, http, issuer, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    server = http(lambda one: (401, {"said": one.headers["authorization"]}, {"X-Echo": one.headers["authorization"]}))
    process = await through(erp(server, issuer.block()))
    await order(process)
    [item] = await process.inbox()
    assert (item.reason, len(server.seen), issuer.leaks(tmp_path, caplog.text)) == ("rejected", 2, [])


async def test_a_download_that_holds_the_token_is_not_taken(through, http, issuer):
    server = http(lambda one: (200, one.headers["authorization"].encode()))
    process = await through(erp(server, issuer.block()), f"{POST}, download: a.txt")
    await order(process)
    assert "credential" in (await last(process, "vorgang.effect_answered")).data["result"]["unreadable"]["file"]


async def test_wrong_credentials_are_a_clear_refusal(through, http, issuer):
    server = http(lambda _: (201, {}))
    process = await through(erp(server, issuer.block("wrong-secret-1")))
    await order(process)
    [item] = await process.inbox()
    assert (item.reason, server.seen, len(issuer.server.seen)) == ("rejected", [], 1)
    assert "has refused: HTTP 401 invalid_client [redacted]" in item.detail


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ((503, b"<html>"), "not_sent"),
        ((429, {}), "not_sent"),
        ((200, b"Back soon"), "not_sent"),
        ((200, [1]), "not_sent"),
        ((400, {"error": "temporarily_unavailable"}), "not_sent"),
        ((404, b"<html>"), "rejected"),
        ((200, {"access_token": "a\r\nb"}), "rejected"),
        ((200, {"access_token": "abc", "token_type": "mac"}), "rejected"),
    ],
)
async def test_with_no_token_nothing_is_sent(through, http, issuer, fault, reason):
    server, issuer.fault = http(lambda _: (201, {})), fault
    process = await through(erp(server, f"attempts: 1, {issuer.block()}"))
    await order(process)
    assert ([(item.kind, item.reason) for item in await process.inbox()], server.seen) == ([("failed", reason)], [])


async def test_a_login_that_is_down_is_waited_out(through, http, issuer, clock, caplog):
    server, issuer.fault = http(issuer.guarding(lambda _: (201, {}))), (503, {})
    process = await through(erp(server, issuer.block()))
    for name in "abcd":
        await process.submit("Ordered", {"name": name})

    async def all_sent():
        clock.advance(timedelta(seconds=0.1))
        return (await ending(process)).count("unverified") == 4

    async with working(process):
        await eventually(lambda: '"it" does not answer' in caplog.text)
        issuer.fault = None
        await eventually(all_sent)
    assert (len(server.seen), await process.inbox()) == (4, [])


async def test_the_old_token_serves_while_its_renewal_fails(through, http, issuer, clock, caplog):
    process = await through(erp(http(issuer.guarding(lambda _: (201, {}))), issuer.block()))
    await order(process)
    clock.advance(timedelta(minutes=57))
    issuer.fault = (503, {})
    await order(process)
    assert (await ending(process), "still good" in caplog.text) == ("unverified unverified", True)


@pytest.mark.parametrize(("more", "end"), [("ca_file: ca.pem", "unverified"), ("", "failed")])
async def test_the_certificate_of_the_login_is_checked(through, http, clock, tmp_path, more, end):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issuer = Issuer(http, clock, tls=context)
    process = await through(erp(http(issuer.guarding(lambda _: (201, {}))), issuer.block(more=more)))
    await order(process)
    assert (await ending(process), await attempts(process)) == (end, 1)


async def test_smtp_logs_in_across_an_expiry_and_a_revocation(through, exchange, issuer, clock):
    process = await through(post(exchange, issuer), MAIL)
    for change in (lambda: None, lambda: clock.advance(timedelta(hours=2)), issuer.revoke):
        change()
        await order(process)
    assert (exchange.logins, len(exchange.mails), await attempts(process)) == ([True, True, False, True], 3, 3)


async def test_smtp_that_refuses_every_token_is_asked_twice_and_not_quoted(through, exchange, issuer, tmp_path):
    issuer.accepts = lambda _: False
    process = await through(post(exchange, issuer), MAIL)
    await order(process)
    [item] = await process.inbox()
    sent = b64encode(f"user={MAILBOX}\1auth=Bearer {list(issuer.issued)[-1]}".encode()).decode()
    assert (item.reason, exchange.logins, issuer.leaks(tmp_path)) == ("rejected", [False, False], [])
    assert "535" in item.detail and sent[60:100] not in repr([event.data for event in await process.log()])


async def test_200_mails_through_three_connections_all_arrive_once(through, exchange, issuer):
    process = await through(post(exchange, issuer), MAIL)
    await order(process, 200)
    assert sorted(one["Subject"] for _, one in exchange.mails) == sorted(f"n{name}" for name in range(200))
    assert (await process.inbox(), exchange.turned_away, exchange.most, len(issuer.issued)) == ([], 0, 3, 1)


async def test_a_fourth_connection_is_turned_away_and_its_mail_comes_later(through, exchange, issuer, clock):
    exchange.after_dot = lambda: eventually(lambda: exchange.turned_away)
    process = await through(post(exchange, issuer).replace("tls:", "concurrency: 4, tls:"), MAIL)
    await order(process, 4)
    clock.advance(timedelta(seconds=1))
    await process.run(until_idle=True)
    assert (exchange.turned_away, len(exchange.mails), await process.inbox()) == (1, 4, [])


@pytest.mark.parametrize("mechanism", ["xoauth2", "oauthbearer"])
async def test_imap_logs_in_across_an_expiry_and_a_revocation(issuer, clock, tmp_path, mechanism):
    need(dovecot.program(), "Dovecot")
    with closing(dovecot.Dovecot(f"plain {mechanism}", f"{issuer.server.url}/?token=")) as server:
        server.deliver(user := server.account(), mail())
        connection = settings.read(f"connections: {{box: {server.connection(user, login=issuer.block())}}}", "")
        with closing(Parts(tmp_path, clock, {}).mailbox(connection.connections["box"])) as box:
            for tokens, change in enumerate(
                (lambda: None, lambda: clock.advance(timedelta(hours=2)), issuer.revoke), 1
            ):
                change()
                [letter] = await box.look()
                assert b"Subject" in await box.fetch(letter, 10_000) and len(issuer.issued) == tokens
                box.close()  # as Microsoft 365 ends a session with its token
            issuer.accepts = lambda _: False
            with pytest.raises(MailboxDown, match="The login of user0 failed"):
                await box.look()
            assert len(issuer.issued) == 4
            issuer.fault = (503, {}, {"Retry-After": "90"})
            with pytest.raises(MailboxDown, match="out of order") as down:
                await box.look()
            assert down.value.wait == 90


async def test_models_and_connections_with_one_block_share_a_token(issuer, clock, tmp_path):
    block = issuer.block()
    read = settings.read(
        f"connections: {{a: {{type: http, base_url: 'http://127.0.0.1', {block}}}}}\n"
        f"models: {{default: {{provider: vllm, model: m, {block}}}, plain: {{provider: vllm, model: m}}}}",
        "",
    )
    parts, users = Parts(tmp_path, clock, {}), (read.connections["a"], read.models["default"])
    assert len(set(await asyncio.gather(*(parts.login(one.oauth).token() for one in users * 5)))) == 1
    assert fingerprint(read, "default", read.limits) == fingerprint(read, "plain", read.limits)
    assert SECRET in read.secrets and SECRET not in repr((read, users[0].oauth))


@pytest.fixture
def asking(tmp_path, opened, http, issuer):
    async def start(provider, answer):
        server = http(issuer.guarding(answer))
        entry = model_entry(provider, server, f"price: {{input: 1, output: 1}}, {issuer.block()}")
        entry = entry.replace(f"api_key: {KEY},", "").replace(f"bearer_token: {KEY},", "")
        return await opened(make(tmp_path, settings=f"models: {{default: {entry}}}", reader=READER))

    return start


async def ask(process):
    await process.submit("Asked", {"text": "Hallo"})
    await process.run(until_idle=True)


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "foundry", "vllm"])
async def test_a_model_gets_a_new_token_within_one_call(asking, issuer, provider):
    process = await asking(provider, lambda _: response({}) if provider == "foundry" else says(provider, {}))
    await ask(process)
    issuer.revoke()
    await ask(process)
    assert ((await process.report())["call_outcomes"], len(issuer.issued)) == ({"accepted": 2}, 2)


@pytest.mark.parametrize(
    ("fault", "outcome"), [((503, {}), "unreachable"), ((400, {"error": "invalid_scope"}), "rejected")]
)
async def test_a_model_with_no_token_is_down_or_refused_at_no_cost(asking, issuer, fault, outcome):
    issuer.fault = fault
    await ask(process := await asking("openai", lambda _: says("openai", {})))
    report = await process.report()
    assert (list(report["call_outcomes"]), report["cost"]) == ([outcome], 0)


@pytest.mark.parametrize(
    "echo",
    [
        lambda token: says("openai", {"note": token}),
        lambda token: (400, {"error": token}),
        lambda token: (200, {"choices": [{"finish_reason": token}]}),
    ],
)
async def test_a_token_that_a_model_quotes_is_not_kept(asking, issuer, tmp_path, echo):
    await ask(process := await asking("openai", lambda one: echo(one.headers["authorization"])))
    assert ("Read" in await types(process), len(issuer.issued), issuer.leaks(tmp_path)) == (False, 1, [])


BLOCK = "oauth: {token_url: 'https://login.example/t', client_id: a, client_secret: b}"
WEB = "connections:\n  a: {type: http, base_url: 'https://a.example', "


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WEB + BLOCK.replace("https", "http"), "must begin with https"),
        (WEB + BLOCK.replace("client_id: a,", ""), '"client_id" is missing'),
        (WEB + BLOCK + ", headers: {authorization: x}", "sets the header Authorization"),
        (WEB + "concurrency: 0", "at least 1"),
        (WEB + "proxy: 'socks5://u:geheim@p'", '"proxy" must be an address'),
        (WEB + "client_key: k.pem", 'needs "client_cert"'),
        ("connections:\n  a: {type: smtp, host: h, from: a@example.org, " + BLOCK, 'mailbox as "user"'),
        ("connections:\n  a: {type: imap, host: h, user: u, password: p, " + BLOCK, "exactly one of"),
        ("connections:\n  a: {type: mcp, command: x, " + BLOCK, 'Unknown key "oauth"'),
        ("models:\n  a: {provider: vllm, model: m, api_key: k, " + BLOCK, "exactly one of api_key, oauth"),
    ],
)
def test_a_mistake_in_a_login_is_named_with_its_line(tmp_path, text, cause):
    [problem] = vorgang.check(make(tmp_path, settings=text + "}", reader=READER))
    assert (problem.line, cause in problem.message, "geheim" in problem.message) == (2, True, False)


def test_a_machine_that_does_not_call_a_model_needs_not_its_secret():
    block = BLOCK.replace("secret: b", "secret: '${NOT_SET_HERE}'")
    read = settings.read(f"models: {{a: {{provider: vllm, model: m, {block}}}}}", "", calls_model=lambda _: False)
    assert read.models["a"].oauth.client_id == "a"


class Tools:
    """An MCP server over HTTP with one tool. `refuse` maps a method to the reply that a gateway gives in its place."""

    def __init__(self, content=({"type": "text", "text": "7"},), **refuse):
        self.content, self.refuse, self.calls = content, refuse, 0

    def __call__(self, request):
        if request.method != "POST":
            return 405, b""
        message = request.json
        method = message["method"].rpartition("/")[2]
        if refusal := self.refuse.get(method):
            return refusal(request) if callable(refusal) else refusal
        self.calls += method == "call"
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}}
        results = {
            "initialize": {"protocolVersion": "2025-06-18", **server},
            "list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
            "call": {"content": self.content(request) if callable(self.content) else self.content},
        }
        if "id" not in message:
            return 202, b""
        reply = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "no"}}
        return 200, {"jsonrpc": "2.0", "id": message["id"], **reply}, {"Content-Type": "application/json"}


def bank(server, more=""):
    return f"{{type: mcp, url: '{server.url}', without_approval: [pay], {more}}}"


@pytest.mark.parametrize("stage", ["discover", "list", "call"])
@pytest.mark.parametrize(("status", "outcome"), [(401, "rejected"), (403, "rejected"), (429, "throttled"), (502, None)])
async def test_an_mcp_call_that_is_turned_away_is_not_in_doubt(through, http, clock, stage, status, outcome):
    refusal = (status, {}, {"Retry-After": "120"})
    tools = Tools(**{stage: refusal}, **({"initialize": refusal} if (stage, status) == ("discover", 502) else {}))
    process = await through(bank(http(tools), "attempts: 1"), "tool: pay")
    await order(process)
    answer = (await last(process, "vorgang.effect_answered")).data
    assert (answer["outcome"], tools.calls) == (outcome or ("ambiguous" if stage == "call" else "not_sent"), 0)
    assert status != 429 or answer["retry_at"] == (clock.now() + timedelta(seconds=120)).isoformat()


async def test_mcp_renews_a_token_in_the_middle_of_a_session(through, http, issuer, clock, tmp_path):
    tools = Tools(lambda one: [{"type": "text", "text": one.headers["authorization"]}])
    process = await through(bank(http(issuer.guarding(tools)), f"attempts: 1, {issuer.block()}"), "tool: pay")
    for change in (lambda: None, lambda: clock.advance(timedelta(hours=2)), issuer.revoke):
        change()
        await order(process)
    assert (tools.calls, len(issuer.issued), await process.inbox(), issuer.leaks(tmp_path)) == (3, 3, [], [])
    issuer.fault = (503, {})
    issuer.revoke()
    await order(process)
    assert ([item.reason for item in await process.inbox()], tools.calls) == (["not_sent"], 3)


@pytest.mark.parametrize(("beside", "found"), [([], {"id": 7}), ([{"type": "text", "text": "[1]"}], [1])])
async def test_text_in_a_resource_block_is_read(through, http, beside, found):
    block = {"type": "resource", "resource": {"uri": "file:///a.json", "text": json.dumps({"id": 7})}}
    await order(process := await through(bank(http(Tools([*beside, block]))), "tool: pay"))
    result = (await last(process, "vorgang.effect_answered")).data["result"]
    assert (result["json"], '{"id": 7}' in result["text"]) == (found, True)
