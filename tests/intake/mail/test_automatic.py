"""Machines' mail is kept, and sets nothing going. Only a bounce counts."""

from datetime import timedelta
from email import message_from_bytes, policy

import pytest

import vorgang
from support.desk import CUSTOMER, PHOTO, SEND, drop, mail, reply, report
from support.folders import edit, last, outbox, types
from vorgang.bench import save_case

ROBOT = {"Auto_Submitted": "auto-replied"}


async def test_automatic_mail_opens_no_case_and_is_kept_in_a_record(office, place):
    desk, raw = await office(more=f"store: {place}"), mail("I am away.", **ROBOT)
    await desk.gets(raw, mail("Offers!", Precedence="bulk"))
    process, figures = desk.process, await desk.process.report()
    assert (await process.log(), await process.inbox(), outbox(desk.folder)) == ([], [], [])
    assert (figures["cases"], figures["events"], figures["mail_set_aside"]) == (0, 0, 2)
    away = next(one for one in await process.mail() if one["reason"] == "auto_reply")
    assert away["id"].startswith("vorgang.mail.") and await process.attachment(away["raw"]) == raw
    assert (await process.audit())["attachments"] == 2
    with pytest.raises(vorgang.VorgangError, match="no cases yet"):
        await vorgang.run_whatif(desk.folder)
    with pytest.raises(vorgang.VorgangError, match="cannot begin"):
        await process.submit("Replied", {"text": "x"}, case=away["id"])
    event = await process.decide(away["id"], "approve", by="clerk")
    assert event.type == "Asked" and (await process.mail(away["id"]))[0]["case"] == event.case


async def test_an_auto_reply_and_a_delay_are_noted_and_cancel_no_timer(office, clock):
    desk = await office()
    case, ours = await desk.claim()
    await desk.gets(reply(ours, "Away.", **ROBOT), report(ours, "delayed", "4.4.1"))
    clock.advance(timedelta(days=8))
    await desk.process.run(until_idle=True)
    assert await types(desk.process, case) == ["Asked", "Sent", *["vorgang.mail_noted"] * 2, "Late"]
    assert (await desk.process.report())["effects_contradicted"] == 0 and len(outbox(desk.folder)) == 1
    assert (await vorgang.run_whatif(desk.folder, clock=clock))["results"][0]["differences"] == []


async def test_a_noted_mail_can_be_taken_in_once(office):
    desk = await office()
    case, ours = await desk.claim()
    await desk.gets(reply(ours, "I am real.", **ROBOT))
    noted = (await desk.process.mail(case))[-1]
    event = await desk.process.decide(noted["id"], "approve", by="clerk")
    assert (event.case, event.type, event.data["text"]) == (case, "Replied", "I am real.")
    with pytest.raises(vorgang.VorgangError, match="already decided"):
        await desk.process.decide(noted["id"], "approve", by="clerk")


async def test_automatic_mail_outdates_no_approval(office):
    second = SEND.replace("listens: Asked", "listens: Sent").replace("event.email", "case['Asked'].email")
    desk = await office(second=second.replace("writes: Sent", "approval: lead"))
    _, ours = await desk.claim()
    await desk.gets(reply(ours, "Away.", **ROBOT))
    assert not (await desk.item()).outdated
    await desk.process.decide((await desk.item()).id, "approve", by="clerk")
    await desk.gets(reply(ours, "Still away.", **ROBOT))
    assert len(outbox(desk.folder)) == 2


async def test_a_robot_cannot_use_up_a_cases_events(office):
    desk = await office()
    case, ours = await desk.claim()
    await desk.gets(*(reply(ours, f"Away {n}.", **ROBOT) for n in range(22)))
    assert ((await types(desk.process, case)).count("vorgang.mail_noted"), len(await desk.process.mail())) == (20, 2)


@pytest.mark.parametrize("lost", [None, "Auto-Submitted", "Message-ID"])
async def test_our_own_mail_coming_back_is_no_reply(office, lost):
    desk = await office()
    case, ours = await desk.claim()
    del ours[lost or "Nothing"]
    await desk.gets(ours.as_bytes())
    assert await types(desk.process) == await types(desk.process, case) == ["Asked", "Sent"]
    assert [one["reason"] for one in await desk.process.mail()] == ["own"]


@pytest.mark.parametrize("replaced", [False, True], ids=["by id", "by token"])
async def test_a_bounce_contradicts_the_effect_and_reaches_a_person(office, clock, place, replaced):
    desk = await office(more=f"store: {place}")
    case, ours = await desk.claim()
    if replaced:
        ours.replace_header("Message-ID", "<replaced@provider.example>")
    await desk.gets(report(ours))
    event, figures = await last(desk.process, "vorgang.mail_bounced"), await desk.process.report()
    assert (event.case, event.data["recipients"], event.data["status"]) == (case, [CUSTOMER], "5.1.1")
    assert (figures["effects_claimed"], figures["effects_contradicted"], figures["mail_bounced"]) == (1, 1, 1)
    clock.advance(timedelta(days=8))
    await desk.process.run(until_idle=True)
    item = await desk.item()
    assert (item.kind, item.step, item.reason, list(item.choices)) == ("failed", "send", "bounced", ["dismiss"])
    await desk.process.decide(item.id, "dismiss", by="clerk")
    assert await desk.process.inbox() == []


@pytest.mark.parametrize(("status", "items"), [("5.1.1", 0), ("5.7.1", 1)])
async def test_a_step_added_later_can_take_a_bounce_up(office, status, items):
    desk = await office()
    case, ours = await desk.claim()
    rule = "kind: rule\nlistens: vorgang.mail_bounced\nrules: [{when: event.status == '5.1.1', writes: Late}]"
    (desk.folder / "bounced.md").write_text(f"---\n{rule}\n---\n")
    await desk.gets(report(ours, status=status))
    assert (len(await desk.process.inbox()), "Late" in await types(desk.process, case)) == (items, not items)


async def test_the_bounce_of_an_answer_to_our_mail_is_not_ours(office):
    desk = await office()
    _, ours = await desk.claim()
    await desk.gets(report(message_from_bytes(reply(ours), policy=policy.default)))
    assert (await desk.process.report())["effects_contradicted"] == 0


async def test_whatif_and_the_bench_play_a_case_that_came_by_mail_and_never_poll(office, clock):
    desk = await office()
    case, ours = await desk.claim()
    await desk.gets(report(ours), reply(ours, "Here.", ("foto.png", PHOTO)))
    await desk.process.decide((await desk.item()).id, "dismiss", by="clerk")
    drop(desk.folder, mail())
    [result] = (await vorgang.run_whatif(desk.folder, clock=clock))["results"]
    assert [result[key] for key in ("differences", "unfit", "assumed")] == [[], [], []]
    edit(desk.folder / "timer.md", "7 days", "8 days")
    assert vorgang.check(desk.folder) == []
    await save_case.save(desk.folder, desk.process, case)
    assert [one["wrong"] for one in (await vorgang.run_bench(desk.folder))["results"]] == [[]]
    assert (await desk.process.report())["cases"] == 1


async def test_erasing_a_case_takes_its_mail_and_records_and_nothing_brings_them_back(office, place):
    desk = await office(more=f"store: {place}")
    case, ours = await desk.claim(text="Zebrafink one")
    await desk.gets(raw := reply(ours, "Zebrafink two", sender="husband@example.org"))
    await desk.process.decide((await desk.item()).id, "approve", by="clerk", case=case)
    hashes = [one["raw"] for one in await desk.process.mail(case)]
    await desk.process.erase(case, by="clerk")
    for sha256 in hashes:
        with pytest.raises(vorgang.VorgangError):
            await desk.process.attachment(sha256)
    await desk.gets(raw)
    audit = await desk.process.audit()
    assert (len(hashes), audit["erased"], audit["cases"], audit["problems"]) == (2, 2, 2, 0)
    assert not any(b"Zebrafink" in path.read_bytes() for path in desk.folder.glob(".vorgang/store*"))
