"""No reply, number or answer reaches a step as something that it is not."""

from decimal import Decimal

import pytest

from support.folders import READER, last, make, types
from vorgang.steps.effect import once

EVENTS = """
In: {from: outside, fields: {nr: optional integer, amount: optional money, contract: {optional: true, fields: {id: text}}}}
Read: {fields: {value: optional text}}
Other: {}
"""
LOOK = "kind: lookup\nlistens: In\ncall: {path: /a}\nwrites: Read\nwith: {value: \"{{ result.json.value | default('free') }}\"}"
PAY = "kind: effect\nlistens: In\ncall: {method: POST, path: '/pay/{{ event.nr }}'}\nrepeat: never\n"


@pytest.fixture
def talking_to(tmp_path, opened, http, place):
    async def start(answer, more="", **steps):
        server = http(lambda _: answer)
        settings = f"store: {place}\nconnections:\n  erp: {{type: http, base_url: '{server.url}', {more}}}"
        process = await opened(make(tmp_path, EVENTS, settings, **steps))
        process.server = server

        async def send(**data):
            await process.submit("In", {"nr": 1, **data})
            await process.run(until_idle=True)

        process.send = send
        return process

    return start


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>Wartung</html>", "not valid JSON"),
        (b'{"value": "blocked", "a": 1, "a": 1}', "appears twice"),
        (b'{"value": "%s"}' % (b"x" * 1_100_000), "longer than 1 MB"),
        ('{"value": "Müller"}'.encode("latin-1"), "not valid UTF-8"),
    ],
    ids=["html", "twice", "long", "latin"],
)
async def test_a_reply_that_cannot_be_read_is_no_reply(talking_to, body, cause):
    process = await talking_to((200, body), look=LOOK)
    await process.send()
    [item] = await process.inbox()
    assert cause in item.detail and "Read" not in await types(process)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ((204, b""), "free"),
        ((200, '{"value": "Müller"}'.encode("latin-1"), {"Content-Type": "text/json; charset=latin-1"}), "Müller"),
    ],
)
async def test_an_empty_body_is_null_and_a_declared_charset_is_read(talking_to, reply, value):
    process = await talking_to(reply, look=LOOK)
    await process.send()
    assert (await last(process, "Read")).data == {"value": value}


async def test_an_effect_whose_reply_cannot_be_read_is_not_sent_again(talking_to):
    pay = PAY.replace("never", "safe") + "writes: Read\nwith: {value: \"{{ result.json.id | default('none') }}\"}"
    process = await talking_to((200, b"<html>"), pay=pay)
    await process.send()
    [item] = await process.inbox()
    assert "has happened" in item.detail and "not valid JSON" in item.detail and len(process.server.seen) == 1


async def test_a_key_that_the_read_back_lacks_verifies_nothing(talking_to):
    verify = "verify: {call: {path: /a}, expect: result.json.booked is not none, within: 1s}"
    process = await talking_to((200, {"id": 1}), pay=PAY + verify)
    await process.send()
    assert [item.kind for item in await process.inbox()] == ["unconfirmed"]


async def test_a_field_of_an_absent_group_does_not_waive_an_approval(talking_to):
    process = await talking_to((200, {}), pay=PAY + "approval: {when: event.contract.id is none}")
    await process.send()
    assert [item.kind for item in await process.inbox()] == ["approval"] and not process.server.seen


async def test_a_header_that_is_no_credential_does_not_alter_a_reply(talking_to, monkeypatch):
    monkeypatch.setenv("TENANT", "100200")
    process = await talking_to((200, {"value": "R-100200-17"}), "headers: {X-Tenant: '${TENANT}'}", look=LOOK)
    await process.send()
    assert (await last(process, "Read")).data == {"value": "R-100200-17"}


async def test_a_credential_in_a_value_that_is_needed_stops_the_case_and_is_not_stored(talking_to, tmp_path):
    process = await talking_to((200, {"value": "R-s3cr3t-k3y-17"}), "headers: {X-Api-Key: s3cr3t-k3y}", look=LOOK)
    await process.send()
    [item] = await process.inbox()
    await process.export(tmp_path / "export")
    assert "credential" in item.detail and "s3cr3t" not in (tmp_path / "export").read_text()


async def test_equal_numbers_are_paid_once(talking_to):
    process = await talking_to((200, {}), pay=PAY + "once_per: \"{{ event.nr ~ '/' ~ event.amount }}\"")
    await process.send(nr=Decimal("4711.0"), amount=Decimal("100.50"))
    await process.send(nr=4711, amount=Decimal("100.5"))
    await process.send(nr=4711, amount=Decimal("1005"))
    assert [seen.path for seen in process.server.seen] == ["/pay/4711"] * 2
    assert [item.kind for item in await process.inbox()] == ["duplicate"]


@pytest.mark.parametrize("stored", ["4711.0 100.50", "4711 100.50", "4711.00 100.5"])
async def test_a_key_that_an_older_release_has_stored_still_matches(talking_to, monkeypatch, stored):
    process = await talking_to((200, {}), pay=PAY + "once_per: '{{ event.nr }} {{ event.amount }}'")
    with monkeypatch.context() as older:
        older.setattr(once, "keys", lambda effect, scope: once._keys(effect, stored))
        older.setattr(once, "older_keys", lambda effect, scope: [])
        await process.send()
    await process.send(nr=4711, amount=Decimal("100.5"))
    assert len(process.server.seen) == 1 and [item.kind for item in await process.inbox()] == ["duplicate"]


@pytest.mark.parametrize(
    ("text", "said", "stored"),
    [
        ("Hallo", "null", None),
        ("null Euro", "null", None),
        ("Hallo", " NULL", None),
        ("Gruß, Eva Null", "Null", "Null"),
    ],
)
async def test_a_models_word_null_is_no_text(tmp_path, opened, text, said, stored):
    process = await opened(make(tmp_path, reader=READER), {"reader": {"note": said}})
    await process.submit("Asked", {"text": text})
    await process.run(until_idle=True)
    assert (await last(process, "Read")).data == {"note": stored}
