"""Replies find their case, and nothing else does."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

import pytest

import vorgang
from support import desk as desks
from support.desk import CUSTOMER, INTAKE, PHOTO, QUESTION, mail, reply
from support.folders import edit, last, outbox, types

FORGED = "vg-" + "a" * 16


@pytest.mark.parametrize("sign", ["in-reply-to", "references", "subject", "plus address", "their own mail"])
async def test_one_sign_is_enough_for_a_reply_to_find_its_case(office, sign):
    desk = await office(post="plus_address: true" * (sign == "plus address"))
    case, ours = await desk.claim(Message_ID="<first@example.org>")
    headers = {
        "in-reply-to": {"In_Reply_To": ours["Message-ID"]},
        "references": {"References": f"{ours['Message-ID']} <other@example.net>"},
        "subject": {"subject": f"AW: {ours['Subject']}".upper(), "In_Reply_To": "<replaced@provider.example>"},
        "plus address": {"To": ours["Reply-To"]},
        "their own mail": {"In_Reply_To": "<first@example.org>"},
    }[sign]
    await desk.gets(mail("Here.", ("foto.png", PHOTO), sender=CUSTOMER.upper(), **headers))
    event = await last(desk.process, "Replied")
    assert (event.case, event.data["text"], event.data["files"][0]["type"]) == (case, "Here.", "image/png")
    assert await desk.process.attachment(event.data["files"][0]["sha256"]) == PHOTO
    assert ("[vg-" in ours["Subject"]) == (sign != "plus address")
    assert (await desk.process.report())["waiting"] == []


async def test_our_mail_threads_at_the_customers_and_each_has_its_own_token(office):
    desk = await office()
    (_, one), (_, other) = await desk.claim(Message_ID="<first@example.org>"), await desk.claim(Message_ID=None)
    assert (one["In-Reply-To"], one["References"], other["In-Reply-To"]) == (*["<first@example.org>"] * 2, None)
    assert len({re.fullmatch(r"Your claim \S+ \[(vg-[a-z2-7]{16})\]", m["Subject"])[1] for m in (one, other)}) == 2


async def test_the_same_input_at_the_same_time_gives_another_token_and_id(tmp_path, opened):
    for name in "ab":
        process = await opened(desks.desk(tmp_path / name))
        await process.submit("Asked", {"email": CUSTOMER, "text": "x"}, case="S-1", id="1")
        await process.run(until_idle=True)
    [one], [other] = outbox(tmp_path / "a"), outbox(tmp_path / "b")
    assert one["Message-ID"] != other["Message-ID"] and one["Subject"] != other["Subject"]


async def test_mail_from_before_the_intake_step_is_unmarked_and_can_still_be_answered(office):
    desk = await office(intake=None)
    await desk.process.submit("Asked", {"email": CUSTOMER, "text": "x"}, case="S-1")
    await desk.process.run(until_idle=True)
    [ours] = outbox(desk.folder)
    assert (ours["Subject"], ours["Reply-To"], ours["References"]) == ("Your claim S-1", None, None)
    (desk.folder / "intake.md").write_text(f"---\n{INTAKE}---\n")
    await desk.gets(reply(ours))
    assert (await last(desk.process, "Replied")).case == "S-1"


async def test_our_own_words_never_pass_for_the_customers(office):
    desk = await office()
    _, ours = await desk.claim()
    await desk.gets(reply(ours, f"Foto folgt.\n\n{QUESTION}"))
    data = (await last(desk.process, "Replied")).data
    assert data["text"] == "Foto folgt." and "500 Euro" in data["quoted"]


async def test_foreign_ids_open_a_case_even_in_our_shape(office):
    desk = await office()
    await desk.claim(In_Reply_To="<0d6c7a52-6f0b-5c55-9a53-7c3b1f5e8e41@another-firm.example>", subject="Re: 480 Euro")
    assert await desk.process.inbox() == []


async def test_a_message_id_that_two_customers_use_misleads_neither(office):
    desk = await office()
    await desk.claim(Message_ID="<same@example.org>")
    case, ours = await desk.claim(Message_ID="<same@example.org>", sender="other@example.org")
    references = f"<same@example.org> {ours['Message-ID']}"
    await desk.gets(reply(ours, sender="other@example.org", References=references))
    await desk.gets(mail(sender="other@example.org", In_Reply_To="<same@example.org>"))
    assert (await types(desk.process, case)).count("Replied") == 2


async def test_what_is_in_doubt_goes_to_a_person_with_the_likely_case(office):
    desk = await office()
    (case, ours), (_, other), (gone, erased) = [await desk.claim() for _ in range(3)]
    await desk.process.erase(gone, by="clerk")
    doubts = [
        ("unknown_token", None, mail(subject=f"Re: [{FORGED}]")),
        ("unknown_token", None, mail(In_Reply_To="<0d6c7a52-6f0b-5c55-9a53-7c3b1f5e8e41@example.com>")),
        ("unknown_token", case, mail(subject=f"Re: {case} [{FORGED}]")),
        ("stranger", case, reply(ours, sender="neighbour@example.org")),
        ("two_cases", case, reply(ours, subject=other["Subject"])),
        ("no_token", case, mail(subject=f"About claim no. {case}, please")),
        ("erased", None, reply(erased)),
        ("own_id", case, mail(Message_ID=ours["Message-ID"])),
        ("no_sender", None, mail(sender=None)),
    ]
    before = await desk.process.log()
    for reason, suggested, raw in doubts:
        await desk.gets(raw)
        item = await desk.item()
        assert (item.kind, item.reason, item.about[0]["data"]["suggested"]) == ("unmatched", reason, suggested)
        await desk.process.decide(item.id, "dismiss", by="clerk")
    assert await desk.process.log() == before


async def test_an_assigned_mail_is_a_reply_and_makes_its_sender_a_party(office):
    desk = await office()
    case, ours = await desk.claim()
    await desk.gets(reply(ours, "From my wife.", ("foto.png", PHOTO), sender="husband@example.org"))
    item = await desk.item()
    assert f"--case {case}" in item.choices["approve"]
    for wrong, message in (("nope", "no case"), (item.case, "is a mail")):
        with pytest.raises(vorgang.VorgangError, match=message):
            await desk.process.decide(item.id, "approve", by="clerk", case=wrong)
    event = await desk.process.decide(item.id, "approve", by="clerk", case=case)
    assert (event.case, event.type, event.data["text"]) == (case, "Replied", "From my wife.")
    assert await desk.process.attachment(event.data["files"][0]["sha256"]) == PHOTO
    await desk.gets(reply(ours, "And more.", sender="husband@example.org"))
    assert (await types(desk.process, case)).count("Replied") == 2 and await desk.process.inbox() == []


async def test_a_person_can_open_a_case_with_it_or_write_what_is_missing(office):
    desk = await office()
    await desk.gets(mail(subject=f"Hail [{FORGED}]"))
    event = await desk.process.decide((await desk.item()).id, "approve", by="clerk")
    assert (event.type, event.version, event.data["text"]) == ("Asked", 1, "Hail\n\nMy car was scratched.")
    await desk.gets(mail(sender=None))
    with pytest.raises(vorgang.VorgangError, match="email"):
        await desk.process.decide((await desk.item()).id, "approve", by="clerk")
    event = await desk.process.decide((await desk.item()).id, "write", by="clerk", data={"email": "a@example.org"})
    assert event.data["email"] == "a@example.org" and "scratched" in event.data["text"]


async def test_a_misfit_can_be_retried_once_the_file_is_corrected(office):
    desk = await office(intake=INTAKE.replace("{{ mail.content }}", "From {{ mail.name }}"))
    await desk.gets(mail())
    item = await desk.item()
    assert item.reason == "misfit" and "intake.md:" in item.detail
    with pytest.raises(vorgang.VorgangError, match="empty"):
        await desk.process.decide(item.id, "retry", by="clerk")
    edit(desk.folder / "intake.md", "mail.name", "mail.sender")
    assert (await desk.process.decide(item.id, "retry", by="clerk")).data["text"] == f"From {CUSTOMER}"


async def test_of_two_deciders_one_wins(office, opened, place):
    desk = await office(more=f"store: {place}")
    await desk.gets(mail(subject=FORGED))
    item, deciders = await desk.item(), [desk.process, await opened(desk.folder)]
    said = await asyncio.gather(*(p.decide(item.id, "approve", by="clerk") for p in deciders), return_exceptions=True)
    assert sum("already decided" in str(one) for one in said) == 1
    assert await types(desk.process) == ["Asked"]
    with pytest.raises(vorgang.VorgangError, match="already decided"):
        await desk.process.decide(item.case, "approve", by="clerk")


async def test_a_reply_to_a_closed_case_goes_to_a_person(office, clock):
    desk = await office()
    case, ours = await desk.claim()
    clock.advance(timedelta(days=8))
    await desk.process.run(until_idle=True)
    await desk.gets(reply(ours))
    assert ((await desk.item()).case, (await desk.item()).reason) == (case, "case_closed")


async def test_a_reply_that_waited_in_the_mailbox_cancels_its_timer(office, clock):
    desk = await office()
    case, ours = await desk.claim()
    clock.advance(timedelta(days=8))
    await desk.gets(reply(ours))
    assert "Late" not in await types(desk.process, case)


@pytest.mark.parametrize(
    ("date", "time"),
    [
        ("Mon, 02 Mar 2026 23:30:00 +0100", datetime(2026, 3, 2, 22, 30, tzinfo=UTC)),
        ("Mon, 02 Mar 2037 23:30:00 +0100", None),
        ("Thu, 01 Jan 1970 00:00:00 +0000", None),
    ],
)
async def test_the_events_time_is_the_mails_date_if_that_is_plausible(office, clock, date, time):
    desk, now = await office(timer=None), clock.now()
    await desk.claim(Date=date)
    assert (await last(desk.process, "Asked")).time == (time or now)
