"""Calls at once, the spread of retries, and a mailbox that asks to be left alone."""

import asyncio
import threading
from datetime import timedelta

import pytest

from support.folders import READER, eventually, make
from support.servers import served
from support.tasks import EVENTS as TASK_EVENTS
from support.tasks import person
from vorgang.connections.imap import ImapMailbox
from vorgang.core.jitter import spread
from vorgang.core.settings import ImapConnection
from vorgang.inbox import digests
from vorgang.intake.mail_polling import _Watch
from vorgang.ports import MailboxDown

EFFECT = "kind: effect\nlistens: Asked\ncall: {method: POST, path: /o}\nrepeat: never"
LOOKUP = "kind: lookup\nlistens: Asked\ncall: {path: /o}\nwrites: Read"


def test_a_pause_is_the_same_for_one_case_and_at_most_a_quarter_shorter():
    pauses = [spread(8, case) for case in range(200)]
    assert pauses == [spread(8, case) for case in range(200)] and 6 <= min(pauses) < 6.2 and 7.8 < max(pauses) <= 8


@pytest.mark.parametrize(("header", "status"), [(EFFECT, 429), (LOOKUP, 429), (READER, 500)])
async def test_cases_that_failed_together_do_not_come_back_together(tmp_path, opened, http, clock, header, status):
    times, start = set(), clock.now()
    server = http(lambda _: times.add(clock.now()) or (status, {}))
    settings = served(server, f"connections: {{it: {{type: http, base_url: '{server.url}', attempts: 2}}}}")
    process = await opened(make(tmp_path, settings=settings, step=header))
    for case in "abcdef":
        await process.submit("Asked", {"text": "x"}, case=case)
    await process.run(until_idle=True)
    assert len({time for time in times if start < time <= start + timedelta(seconds=1)}) > 3


@pytest.mark.parametrize("header", [EFFECT, LOOKUP])
async def test_a_connection_has_as_many_calls_at_once_as_it_says(tmp_path, opened, http, header):
    pair, under_way, seen = threading.Barrier(2, timeout=30), [], []

    def answer(request):
        under_way.append(request)
        seen.append(len(under_way))
        pair.wait()
        under_way.pop()
        return 200, {}

    settings = f"connections: {{it: {{type: http, base_url: '{http(answer).url}', concurrency: 2}}}}"
    process = await opened(make(tmp_path, settings=settings, step=header))
    for _ in range(10):
        await process.submit("Asked", {"text": "x"})
    await process.run(until_idle=True)
    assert (len(seen), max(seen)) == (10, 2)


async def test_a_digest_waits_for_a_slot_of_its_connection(tmp_path, opened, smtp):
    post = smtp()
    settings = f"connections: {{post: {post.connection('tls: none, concurrency: 1')}}}\n"
    process = await opened(make(tmp_path, TASK_EVENTS, settings, clerk=person("clerk", "role: clerk")))
    await process.submit("Asked", {"text": "x", "who": "clerk"})
    await process.run(until_idle=True)
    process = await opened(make(tmp_path, TASK_EVENTS, settings + "notify: [{role: clerk, to: a@example.org}]"))
    context = await process._context()
    async with (line := context.line("post", context.settings.connections["post"])):
        sending = asyncio.create_task(digests.send_due(context))
        await eventually(lambda: line._waiters or sending.done())
        assert post.mails == []
    await sending
    assert len(post.mails) == 1


@pytest.fixture
async def throttling(tmp_path):
    """A mailbox on a server that answers as Microsoft 365 does to each command with a word in `throttled`."""
    throttled, sessions = set(), []
    answers = {"CAPABILITY": "* CAPABILITY IMAP4rev1\r\n", "EXAMINE": "* 1 EXISTS\r\n* OK [UIDVALIDITY 1] x\r\n"}
    answers["UID"] = "* 1 FETCH (UID 1 RFC822.SIZE 5)\r\n"

    async def session(reader, writer):
        sessions.append(writer)
        writer.write(b"* OK ready\r\n")
        while line := (await reader.readline()).decode():
            tag, command, *_ = line.split()
            if any(word in line for word in throttled):
                writer.write(
                    f"{tag} BAD Request is throttled. Suggested Backoff Time: 299961 milliseconds\r\n".encode()
                )
            else:
                writer.write(f"{answers.get(command, '')}{tag} OK done\r\n".encode())
        writer.close()

    async with await asyncio.start_server(session, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        connection = ImapConnection(type="imap", host="127.0.0.1", port=port, tls="none", user="u", password="geheim")
        yield (box := ImapMailbox(connection, tmp_path)), connection, throttled, sessions
        box.close()


async def test_a_throttled_download_is_no_fault_of_the_mail_and_opens_no_new_session(throttling):
    box, _, throttled, sessions = throttling
    [letter] = await box.look()
    throttled.add("BODY.PEEK")
    with pytest.raises(MailboxDown, match="throttled") as down:
        await box.fetch(letter, 100)
    assert (down.value.wait, len(sessions)) == (299.961, 1)


@pytest.mark.parametrize("command", ["LOGIN", "EXAMINE", "FETCH"])
async def test_the_next_look_waits_for_the_suggested_backoff_time(throttling, tmp_path, opened, command):
    box, connection, throttled, _ = throttling
    watch = _Watch(await (await opened(make(tmp_path, reader=READER)))._context(), "in", "box", connection, box)
    throttled.add(command)
    await watch._poll()
    assert watch._pause() == 299.961
    throttled.clear()
    await watch._poll()
    assert watch._pause() == 30
