"""The claims example, with a scripted model."""

import asyncio
import re
import shutil
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import vorgang
from support.folders import CLAIM, CLAIMS_SCRIPT, edit, eventually, last, outbox, types, working
from vorgang.process import live

ASKED = ["Meldung eingegangen", "Fall geprüft", "Bild fehlt", "Nachfrage vorbereitet", "Nachfrage verschickt"]


def reply(claims, **more):
    return "Antwort eingegangen", {"email": "anders@example.org", "text": "Anbei.", **more}


def insert_fraud_check(claims):
    """Follows the how-to, so that the how-to is tested too."""
    page = (Path(__file__).parents[2] / "docs/add-a-step.md").read_text()
    [events, line], [file] = (
        re.findall(r"```yaml\n(.*?)```", page, re.S),
        re.findall(r"```markdown\n(.*?)```", page, re.S),
    )
    (claims / "events.yaml").write_text((claims / "events.yaml").read_text() + events)
    (claims / "betrugspruefung.md").write_text(file)
    edit(claims / "weiche.md", "listens: Fall geprüft\n", line)


def held(answer):
    """An answer that waits for the test's word."""
    called, go = asyncio.Event(), asyncio.Event()

    async def give(_):
        called.set()
        await go.wait()
        return answer

    return called, go, give


async def test_a_claim_goes_over_real_smtp_and_the_reply_completes_it(claims, opened, smtp):
    server = smtp()
    edit(claims / "vorgang.yaml", '{type: folder, from: "Schadenservice <schaden@example.org>"}', server.connection())
    process = await opened(claims, CLAIMS_SCRIPT)
    claim = await process.submit("Meldung eingegangen", CLAIM)
    await process.run(until_idle=True)
    [(recipients, mail)] = server.mails
    assert (recipients, mail.get_content().strip()) == ([CLAIM["email"]], "Bitte senden Sie uns ein Foto.")
    assert claim.case in mail["Subject"] and mail["X-Correlation-ID"] == claim.correlation

    photo = claims / "beispiele/foto.png"
    [picture] = (await process.submit(*reply(claims, bilder=[photo]), case=claim.case)).data["bilder"]
    await process.run(until_idle=True)
    assert await types(process) == [*ASKED, "Antwort eingegangen", "Fall geprüft", "Fall abgeschlossen"]
    checked = {"sparte": "kfz", "schadendatum": "2020-03-03", "betrag": Decimal("1200.5"), "fehlt": []}
    assert (await last(process, "Fall geprüft")).data == checked
    assert (picture["type"], await process.attachment(picture["sha256"])) == ("image/png", photo.read_bytes())
    assert (len(server.mails), len(process.model.requests)) == (1, 3)


async def test_a_week_of_silence_goes_to_a_person_and_a_late_reply_still_closes_the_case(claims, opened, clock):
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM, case="c")
    for days, items in ((6, []), (1, [("task", "sachbearbeitung")])):
        await process.run(until_idle=True)
        clock.advance(timedelta(days=days))
        await process.run(until_idle=True)
        assert [(item.kind, item.role) for item in await process.inbox()] == items
    await process.submit(*reply(claims, bilder=[claims / "beispiele/foto.png"]), case="c")
    await process.run(until_idle=True)
    assert ((await types(process))[-1], await process.inbox()) == ("Fall abgeschlossen", [])


async def test_a_reply_during_the_run_gives_one_check_and_one_mail(claims, opened):
    called, go, answer = held(CLAIMS_SCRIPT["Erstbearbeiter"])
    process = await opened(claims, CLAIMS_SCRIPT | {"Erstbearbeiter": answer})
    await process.submit("Meldung eingegangen", CLAIM, case="c")
    running = asyncio.create_task(process.run(until_idle=True))
    await called.wait()
    await process.submit(*reply(claims), case="c")
    go.set()
    await running
    assert await types(process) == [ASKED[0], "Antwort eingegangen", *ASKED[1:]]
    assert "Anbei." in process.model.requests[1].messages[-1]["content"]
    assert [mail["To"] for mail in outbox(claims)] == [CLAIM["email"]]
    assert (await process.report())["call_outcomes"] == {"stale": 1, "accepted": 2}  # M6: the stale answer has its row


@pytest.mark.parametrize("photo", [False, True])
async def test_a_reply_while_the_question_is_being_written_is_read_first(claims, opened, photo):
    called, go, answer = held(CLAIMS_SCRIPT["Nachfrage"])
    process = await opened(claims, CLAIMS_SCRIPT | {"Nachfrage": answer})
    await process.submit("Meldung eingegangen", CLAIM, case="c")
    running = asyncio.create_task(process.run(until_idle=True))
    await called.wait()
    await process.submit(*reply(claims, bilder=[claims / "beispiele/foto.png"] * photo), case="c")
    go.set()
    await running
    assert (len(outbox(claims)), await process.inbox()) == (0 if photo else 1, [])


async def test_a_customer_who_keeps_writing_still_gets_an_answer(claims, opened):
    async def interrupted(_):
        if "Fall geprüft" not in await types(process):
            await process.submit(*reply(claims), case="c")
        return CLAIMS_SCRIPT["Erstbearbeiter"]

    process = await opened(claims, CLAIMS_SCRIPT | {"Erstbearbeiter": interrupted})
    await process.submit("Meldung eingegangen", CLAIM, case="c")
    await process.run(until_idle=True)
    assert (await process.report())["call_outcomes"]["stale"] == 3 and len(outbox(claims)) == 1


@pytest.mark.parametrize("suspect", [False, True])
async def test_a_fraud_check_inserted_under_a_running_worker_sees_every_claim(claims, opened, suspect):
    verdict = {"event": {"type": "Verdacht gemeldet", "data": {"grund": "Widerspruch"}}}
    worker = await opened(claims, CLAIMS_SCRIPT | ({"Betrugsprüfung": verdict} if suspect else {}))
    async with working(worker):
        await worker.submit("Meldung eingegangen", CLAIM, case="before")
        await eventually(lambda: outbox(claims))
        insert_fraud_check(claims)
        office = await opened(claims)
        await office.submit("Meldung eingegangen", CLAIM, case="plain")
        await office.submit("Meldung eingegangen", CLAIM | {"bilder": [claims / "beispiele/foto.png"]}, case="photo")
        await office.submit(*reply(claims, bilder=[claims / "beispiele/foto.png"]), case="before")

        async def idle():
            return all(row["step"] == "Wiedervorlage" for row in (await office.report())["waiting"])

        await eventually(idle)
    ends = {"plain": ASKED[2:], "photo": ["Fall abgeschlossen"], "before": ["Fall abgeschlossen"]}
    for case, end in ends.items():
        wanted = ["Fall geprüft", *(["Verdacht gemeldet"] if suspect else ["Prüfung unauffällig", *end])]
        assert (await types(office, case))[-len(wanted) :] == wanted


@pytest.mark.parametrize("change", ["inserted", "copied"])
async def test_one_mail_goes_out_whatever_is_edited_meanwhile(claims, opened, change):
    process, stop = await opened(claims, CLAIMS_SCRIPT), asyncio.Event()
    await process.submit("Meldung eingegangen", CLAIM)
    await process.run(stop=stop, on_event=lambda event: event.type == "Bild fehlt" and stop.set())
    insert_fraud_check(claims) if change == "inserted" else shutil.copy(
        claims / "versand.md", claims / "versand - Kopie.md"
    )
    await (await opened(claims, CLAIMS_SCRIPT)).run(until_idle=True)
    assert (await types(process), len(outbox(claims))) == (ASKED, 1)


async def test_the_old_file_serves_until_the_new_one_is_whole(claims, opened, monkeypatch, caplog):
    called, go, answer = held(CLAIMS_SCRIPT["Erstbearbeiter"])
    process = await opened(claims, CLAIMS_SCRIPT | {"Erstbearbeiter": answer})
    path, office = claims / "nachfrage.md", await opened(claims)
    whole = path.read_text().replace("Sage nichts zu.", "Sage nie etwas zu.")

    async def prompt_of_next_claim():
        sent = len(outbox(claims))
        await office.submit("Meldung eingegangen", CLAIM)
        await eventually(lambda: len(outbox(claims)) > sent)
        return process.model.requests[-1].messages[0]["content"]

    await office.submit("Meldung eingegangen", CLAIM)
    async with working(process):
        await called.wait()
        path.write_text("")
        await eventually(lambda: "nachfrage.md:1  The file is empty" in caplog.text)
        go.set()
        await eventually(lambda: outbox(claims))
        assert "Sage nichts zu." in await prompt_of_next_claim()

        monkeypatch.setattr(live, "STILL", 3600)
        monkeypatch.setattr(live, "PATIENCE", 0.05)
        path.write_text(whole[:-30])  # valid, but only half saved
        assert "Sage nichts zu." in await prompt_of_next_claim()

        path.write_text(whole)
        monkeypatch.setattr(live, "STILL", 0)
        assert "Sage nie etwas zu." in await prompt_of_next_claim()
    assert await types(process) == ASKED * 4


async def test_emptied_settings_do_not_put_the_defaults_in_force(claims, opened, caplog):
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM)
    (claims / "vorgang.yaml").write_text("")
    await process.run(until_idle=True)
    assert "vorgang.yaml  The file is empty" in caplog.text and "schaden@example.org" in outbox(claims)[0]["From"]


async def test_a_broken_folder_with_nothing_before_it_stores_nothing(claims, opened):
    (claims / "weiche.md").write_text("")
    with pytest.raises(vorgang.VorgangError, match=r"weiche\.md:1"):
        await (await opened(claims)).submit("Meldung eingegangen", CLAIM)
    assert not (claims / ".vorgang").exists()
