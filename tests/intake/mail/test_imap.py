"""Against a real IMAP server."""

import asyncio
import logging
import socket
from contextlib import closing
from datetime import UTC, datetime

import pytest

from support import dovecot as dovecot_support
from support.desk import PHOTO, US, mail, reply
from support.folders import CLAIM, CLAIMS_SCRIPT, edit, eventually, types, working
from support.servers import need
from vorgang.connections.imap import ImapMailbox
from vorgang.formats import mail as mails
from vorgang.ports import SystemClock


@pytest.fixture
def reading(office):
    """A process that only takes mail in."""
    return lambda connection, more="": office(more=f"  box: {connection}\n{more}", send=None, timer=None)


@pytest.fixture
def downloads(monkeypatch):
    sizes, real = [], ImapMailbox.fetch

    async def fetch(self, letter, limit):
        sizes.append(len((raw := await real(self, letter, limit)) or b""))
        return raw

    monkeypatch.setattr(ImapMailbox, "fetch", fetch)
    return sizes


async def until(process, number, name="Asked"):
    async def enough():
        return (await types(process)).count(name) >= number

    await eventually(enough)


async def test_the_whole_claims_loop_over_smtp_and_imap(claims, opened, smtp, dovecot, place):
    server, user = smtp(), dovecot.account()
    box = dovecot.connection(user, f"tls: tls, ca_file: {dovecot.home}/ca.pem")
    (claims / "vorgang.yaml").write_text(
        f"store: {place}\nconnections:\n  post: {server.connection()}\n  postfach: {box}"
    )
    process = await opened(claims, CLAIMS_SCRIPT, clock=SystemClock())
    async with working(process):
        dovecot.deliver(user, mail(CLAIM["text"], Message_ID="<claim@example.org>"))
        await until(process, 1, "Nachfrage verschickt")
        [(recipients, question)] = server.mails
        dovecot.deliver(user, reply(question, f"Bitte sehr.\n\n> {question.get_content()}", ("foto.png", PHOTO)))
        await until(process, 1, "Fall abgeschlossen")
    assert (recipients, question["In-Reply-To"]) == ([CLAIM["email"]], "<claim@example.org>")
    [answer] = [event for event in await process.log() if event.type == "Antwort eingegangen"]
    assert (
        answer.data["text"] == "Bitte sehr." and await process.attachment(answer.data["bilder"][0]["sha256"]) == PHOTO
    )
    figures = await process.report()
    assert (figures["cases"], figures["waiting"], figures["open_items"]) == (1, [], {})


async def test_a_restart_downloads_nothing_twice_and_no_flag_is_set_or_trusted(reading, dovecot, downloads):
    user = dovecot.account()
    dovecot.deliver(user, mail("One."), mail("Two."))
    with dovecot.session(user) as client:
        client.select()
        client.store("1", "+FLAGS", r"\Seen")
    desk = await reading(dovecot.connection(user, f"tls: starttls, ca_file: {dovecot.home}/ca.pem"))
    for _ in range(2):
        await desk.process.run(until_idle=True)
    assert (await types(desk.process), len(downloads)) == (["Asked"] * 2, 2)
    with dovecot.session(user) as client:
        assert client.select(readonly=True)[1] == [b"2"] and client.search(None, "UNSEEN")[1] == [b"2"]


async def test_a_new_uidvalidity_neither_doubles_nor_hides_a_mail(reading, dovecot, downloads):
    user, name, old = dovecot.account("Paßwört €"), '"Sch&AOQ-den &- mehr"', mail("One.")
    desk = await reading(dovecot.connection(user, "tls: none, mailbox: 'Schäden & mehr'"))
    with dovecot.session(user) as client:
        client.create(name)
        dovecot.deliver(user, old, mailbox=name)
        async with working(desk.process):
            await until(desk.process, 1)
            client.create("Next")
            dovecot.deliver(user, mail("Two."), old, mailbox="Next")  # the new mail has the old one's UID and size
            assert client.delete(name)[0] == client.rename("Next", name)[0] == "OK"
            await until(desk.process, 2)
    await desk.process.run(until_idle=True)
    before = len(downloads)
    await desk.process.run(until_idle=True)
    assert (await types(desk.process), len(downloads)) == (["Asked"] * 2, before)


async def test_two_workers_take_each_mail_in_once(reading, opened, dovecot, place):
    user = dovecot.account()
    dovecot.deliver(user, *(mail(f"Number {n}.", Message_ID=None) for n in range(12)))
    desk = await reading(dovecot.connection(user), f"store: {place}")
    await asyncio.gather(*(p.run(until_idle=True) for p in (desk.process, await opened(desk.folder))))
    assert await types(desk.process) == ["Asked"] * 12


async def test_since_leaves_older_mail_alone_and_a_large_one_is_not_downloaded(
    reading, dovecot, downloads, monkeypatch
):
    monkeypatch.setattr(mails, "MAX_MAIL", 100_000)
    user = dovecot.account()
    dovecot.deliver(user, mail("Old."), arrived=datetime(2026, 2, 27, 12, tzinfo=UTC))
    dovecot.deliver(user, mail("Big.", ("a.bin", bytes(200_000))), mail(), arrived=datetime(2026, 3, 1, 12, tzinfo=UTC))
    desk = await reading(dovecot.connection(user, "tls: none, since: 2026-03-01"))
    await desk.process.run(until_idle=True)
    assert (await types(desk.process), (await desk.item()).reason) == (["Asked"], "too_large")
    assert len(downloads) == 2 and max(downloads) < 100_000


@pytest.mark.parametrize(
    ("more", "login", "cause"),
    [
        ("tls: tls", None, "certificate"),
        ("tls: starttls", None, "certificate"),
        ("tls: none", "password: not-this-one", "The login of"),
        ("tls: none, mailbox: Nowhere", None, '"Nowhere" cannot be opened'),
        ("tls: none", "token_file: absent", '"absent" cannot be read'),
    ],
)
async def test_a_mailbox_that_is_down_is_named_and_stops_nothing_else(office, dovecot, caplog, more, login, cause):
    desk = await office(more=f"  box: {dovecot.connection(dovecot.account(), more, login)}")
    await desk.process.submit("Asked", {"email": US, "text": "x"})
    await desk.process.run(until_idle=True)
    assert await types(desk.process) == ["Asked", "Sent"]
    assert 'from "box"' in caplog.text and cause in caplog.text and "not-this-one" not in caplog.text


async def test_a_silent_server_is_given_up(reading, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        where = f"host: 127.0.0.1, port: {silent.getsockname()[1]}"
        desk = await reading(f"{{type: imap, {where}, tls: none, user: u, password: secret, timeout: 0.2s}}")
        await desk.process.run(until_idle=True)
    assert "did not answer in time" in caplog.text


async def test_mail_comes_in_again_after_the_server_has_restarted(reading, dovecot, caplog):
    caplog.set_level(logging.INFO, "vorgang")
    user = dovecot.account()
    dovecot.deliver(user, mail("One."))
    desk = await reading(dovecot.connection(user))
    async with working(desk.process):
        await until(desk.process, 1)
        await asyncio.to_thread(dovecot.stop)
        try:
            await eventually(lambda: "No mail is coming in" in caplog.text)
        finally:
            await asyncio.to_thread(dovecot.start)
        dovecot.deliver(user, mail("Two."))
        await until(desk.process, 2)
        await eventually(lambda: "again" in caplog.text)
    assert await types(desk.process) == ["Asked"] * 2


@pytest.mark.parametrize(
    ("mechanism", "login", "file"),
    [("xoauth2", "token_file: token", "token"), ("oauthbearer", "token: '${T}'", ".env")],
)
async def test_a_renewed_token_is_taken_up_without_a_restart(office, tmp_path, http, caplog, mechanism, login, file):
    need(dovecot_support.program(), "Dovecot")
    issuer = http(lambda request: (200, {"user": "user0"}) if "fresh" in request.path else (401, {}))
    with closing(dovecot_support.Dovecot(f"plain {mechanism}", f"{issuer.url}/?token=")) as server:
        server.deliver(user := server.account(), mail())
        (tmp_path / "desk").mkdir()
        (path := tmp_path / "desk" / file).write_text("T=" * (file == ".env") + "expired-token\n")
        desk = await office(more=f"  box: {server.connection(user, login=login)}", send=None, timer=None)
        async with working(desk.process):
            await eventually(lambda: "The login of" in caplog.text)
            edit(path, "expired", "fresh")
            await until(desk.process, 1)
    assert "-token" not in caplog.text
