"""Mail, against a real SMTP server."""

import asyncio
import ssl
from datetime import timedelta

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

import vorgang
from support.folders import answer, cli, cli_json, edit, ending, make, outbox, wait_for
from support.servers import DROP, free_port

EVENTS = "Asked: {from: outside, fields: {to: list of text, text: text, scans: optional list of file}}\nSent:"
HEADER = """
kind: effect
listens: Asked
call: {to: "{{ event.to }}", subject: "Re: {{ event.text }}", text: "{{ event.text }}", attachments: "{{ event.scans }}"}
repeat: never
writes: Sent
"""
A, B = "a@example.org", "b@example.org"


@pytest.fixture
def mailed(tmp_path, opened):
    async def send(connection=None, to=(A,), text="Grüße", **more):
        process = await opened(
            make(tmp_path, EVENTS, connection and f"connections: {{post: {connection}}}", mail=HEADER)
        )
        await process.submit("Asked", {"to": to, "text": text, **more})
        await process.run(until_idle=True)
        return process

    return send


async def test_with_no_settings_mail_goes_into_the_outbox(mailed, tmp_path):
    (scan := tmp_path / "Prüf bericht.pdf").write_bytes(b"%PDF-1.4 x")
    await mailed(to=["a@müller.example"], scans=[scan])
    [mail] = outbox(tmp_path)
    [attached] = mail.iter_attachments()
    assert (mail["To"], mail["Subject"], mail["Auto-Submitted"]) == (
        "a@xn--mller-kva.example",
        "Re: Grüße",
        "auto-generated",
    )
    assert (attached.get_filename(), attached.get_content_type(), attached.get_content()) == (
        scan.name,
        "application/pdf",
        b"%PDF-1.4 x",
    )


@pytest.mark.parametrize(
    "text",
    ["x\r\nBcc: b@example.org\r\n.\r\nQUIT", "=?utf-8?q?x=0D=0ABcc:_b@example.org?=", "x\u2028Bcc: b", "ä" * 2000],
)
async def test_customer_text_stays_text_in_header_and_body(mailed, smtp, text):
    server = smtp()
    await mailed(server.connection(), text=text)
    [(recipients, mail)] = server.mails
    assert (recipients, mail["Bcc"], mail["Subject"]) == ([A], None, f"Re: {' '.join(text.split())}")
    assert mail.get_content().split() == text.split()


@pytest.mark.parametrize("to", [[f"{A}, {B}"], [f"{A}\nBcc: {B}"], ["=?utf-8?q?b?=@example.org"], []], ids=repr)
async def test_a_recipient_is_exactly_one_address(mailed, tmp_path, to):
    [item] = await (await mailed(to=to)).inbox()
    assert "is not one e-mail address" in item.detail and outbox(tmp_path) == []


async def test_a_line_cut_after_the_final_dot_is_never_resent_on_a_guess(mailed, smtp):
    server = smtp(after_dot=lambda: DROP)
    process = await mailed(server.connection())
    [item] = await process.inbox()
    assert (item.kind, len(server.mails)) == ("unknown", 1) and server.mails[0][1]["Message-ID"] in item.look_up
    await answer(process, "done")
    assert (await ending(process), len(server.mails)) == ("declared", 1)


async def test_a_resent_mail_has_the_same_bytes(mailed, smtp, clock, tmp_path):
    (scan := tmp_path / "scan.bin").write_bytes(b"x")
    server = smtp(after_dot=[None, DROP].pop)
    process = await mailed(server.connection(), scans=[scan])
    clock.advance(timedelta(days=1))
    await answer(process, "not-done")
    assert [mail.as_bytes() for _, mail in server.mails] == [server.mails[0][1].as_bytes()] * 2


@pytest.mark.parametrize(("reply", "end", "mails"), [("451 later", "unverified", 1), ("554 spam", "failed", 0)])
async def test_a_refusal_after_the_dot_is_waited_out_or_final(mailed, smtp, reply, end, mails):
    server = smtp(after_dot=[None, reply].pop)
    assert (await ending(await mailed(server.connection())), len(server.mails)) == (end, mails)


async def test_partly_refused_recipients_never_get_the_whole_again(mailed, smtp):
    server = smtp(refuse={B: "550 unknown user"})
    [item] = await (await mailed(server.connection(), to=[A, B])).inbox()
    assert (item.reason, item.detail) == ("partly", f"The mail went to {A}, but not to {B} (550 unknown user).")
    assert (list(item.choices), [recipients for recipients, _ in server.mails]) == (["done", "dismiss"], [[A]])


@pytest.mark.parametrize(
    ("refused", "reason"), [({B: "452 too many"}, "throttled"), ({A: "550 no", B: "550 no"}, "rejected")]
)
async def test_nothing_is_sent_while_a_recipient_may_yet_be_taken_or_if_none_is(mailed, smtp, refused, reason):
    server = smtp(refuse=refused)
    assert ([item.reason for item in await (await mailed(server.connection(), to=[A, B])).inbox()], server.mails) == (
        [reason],
        [],
    )


async def test_a_server_that_is_not_there_is_no_doubt(mailed):
    process = await mailed(f"{{type: smtp, host: 127.0.0.1, port: {free_port()}, tls: none, from: {A}}}")
    assert (await process.inbox())[0].reason == "not_sent"


@pytest.mark.parametrize("tls", ["starttls", "tls"])
@pytest.mark.parametrize(
    ("name", "options", "refusal"),
    [
        ("127.0.0.1", "ca_file: ca.pem, user: u, password: secret-1", None),
        ("127.0.0.1", "ca_file: ca.pem, user: u, password: wrong-1", "535"),
        ("127.0.0.1", "user: u, password: secret-1", "certificate"),
        ("other.example", "ca_file: ca.pem, user: u, password: secret-1", "certificate"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
async def test_certificates_and_logins_are_checked(mailed, smtp, tmp_path, tls, name, options, refusal):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    login = {"auth_required": True, "auth_require_tls": tls == "starttls"}
    login["authenticator"] = lambda *given: AuthResult(success=given[-1].password == b"secret-1", handled=False)
    server = smtp(options={"tls_context" if tls == "starttls" else "ssl_context": context, **login})
    items = await (await mailed(server.connection(f"tls: {tls}, {options}"))).inbox()
    assert [(item.reason, refusal in item.detail) for item in items] == ([("rejected", True)] if refusal else [])
    assert len(server.mails) == (refusal is None)


async def test_starttls_does_not_fall_back_to_plain_text(mailed, smtp):
    server = smtp()
    assert (await ending(await mailed(server.connection("tls: starttls"))), server.mails) == ("failed", [])


def test_mail_cannot_be_declared_keyed(tmp_path):
    edit(make(tmp_path, EVENTS, mail=HEADER) / "mail.md", "never", "keyed")
    assert "cannot be keyed" in vorgang.check(tmp_path)[0].message


def test_kill_9_after_the_mail_has_left_gives_one_mail_and_one_question(tmp_path, smtp, spawn):
    server = smtp(after_dot=lambda: asyncio.sleep(60))
    make(tmp_path, EVENTS, f"lease: 1s\nconnections: {{post: {server.connection()}}}", mail=HEADER)
    cli(tmp_path, "submit", "Asked", "--data", f'{{"to": ["{A}"], "text": "x"}}')
    worker = spawn(tmp_path)
    wait_for(lambda: server.mails)
    worker.kill()
    cli(tmp_path, "run", "--until-idle")
    assert ([item["kind"] for item in cli_json(tmp_path, "inbox")], len(server.mails)) == (["unknown"], 1)
