"""A customer's and a clerk's way through forms and inbox, in Chromium and over SMTP. The models are scripted ones."""

import re
from datetime import timedelta

import vorgang
from support.folders import CLAIM, CLAIMS_SCRIPT, edit, last, types
from support.servers import DROP

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
POST = '{type: folder, from: "Schadenservice <schaden@example.org>"}'


async def report(page, **files):
    await page.goto("/forms/Meldung eingegangen")
    await page.get_by_label("Ihre E-Mail-Adresse").fill(CLAIM["email"])
    await page.get_by_label("Was ist passiert?").fill(CLAIM["text"])
    for name, path in files.items():
        await page.set_input_files(f"[name={name}]", path)
    await page.get_by_role("button", name="Absenden").tap()
    return await page.locator(".reference").inner_text()


async def test_a_claim_goes_from_a_phone_to_the_question_mail_whose_lost_receipt_a_clerk_settles(
    claims, opened, served, browser, smtp, clock
):
    post = smtp(after_dot=lambda: DROP)
    edit(claims / "vorgang.yaml", POST, post.connection())
    process = await opened(claims, CLAIMS_SCRIPT)
    server = await served(process)
    phone = await browser(server, java_script_enabled=False, **PHONE)
    complete = await report(phone, bilder=[claims / "beispiele/foto.png"] * 2)
    await phone.reload()
    await process.run(until_idle=True)
    assert [file["type"] for file in (await process.log(complete))[0].data["bilder"]] == ["image/png"] * 2
    assert await types(process) == ["Meldung eingegangen", "Fall geprüft", "Fall abgeschlossen"]

    # A photo of the bill is none of the damage, so the process asks for one.
    case = await report(phone, dokumente=claims / "beispiele/foto.png")
    await process.run(until_idle=True)
    [(recipients, mail)] = post.mails
    assert (recipients, case in mail["Subject"], mail.get_content().strip()) == (
        [CLAIM["email"]],
        True,
        "Bitte senden Sie uns ein Foto.",
    )

    clerk = await browser(server, "sachbearbeitung", **PHONE)
    await clerk.get_by_role("link", name="Versand: Ist es geschehen?").click()
    await clerk.wait_for_function(
        "() => document.querySelector('main img')?.scrollIntoView() ?? document.querySelector('main img')?.naturalWidth"
    )
    assert mail["Message-ID"] in await clerk.inner_text("main")
    assert await clerk.evaluate("document.documentElement.scrollWidth") == 390
    assert await clerk.get_by_role("button", name="Ist nicht geschehen").is_disabled()
    clock.advance(timedelta(minutes=5))
    await clerk.reload()
    assert await clerk.get_by_role("button", name="Ist nicht geschehen").is_enabled()
    await clerk.get_by_role("button", name="Ist geschehen").click()
    await clerk.get_by_text("Es wartet nichts").wait_for()
    await process.run(until_idle=True)
    assert ((await last(process, "Nachfrage verschickt")).notes["effect"], len(post.mails)) == ("declared", 1)

    with (claims / "film").open("wb") as film:
        film.truncate(50_000_001)
    await clerk.get_by_role("link", name="Schaden melden").click()
    await clerk.wait_for_load_state()
    await clerk.set_input_files("[name=bilder]", claims / "film")
    assert "höchstens 50 MB" in await clerk.eval_on_selector("[name=bilder]", "input => input.validationMessage")


async def test_a_team_lead_approves_a_rebooking_by_keyboard(tmp_path, opened, served, browser, smtp):
    travel, post = vorgang.init(tmp_path / "travel", template="travel"), smtp()
    edit(
        travel / "vorgang.yaml",
        '{type: folder, from: "Nordlicht Reisen <service@nordlicht.example>"}',
        post.connection(),
    )
    process = await opened(
        travel,
        {
            "Assistent": {"event": {"type": "Umbuchung beantragt", "data": {"abreise": "2030-02-19"}}},
            "pruefer": {"ok": True, "befunde": []},
        },
    )
    await process.submit(
        "Anfrage eingegangen", {"email": "kundin@example.org", "text": "NR-100234 bitte auf den 19.02.2030."}
    )
    await process.run(until_idle=True)
    page = await browser(await served(process), "teamleitung")
    await page.get_by_role("link", name="Umbuchung wartet auf Genehmigung").press("Enter")
    call = await page.locator("section", has_text="Was gesendet würde").inner_text()
    assert re.search(r"umbuchen.*NR-100234.*kundin@example.org.*19\.02\.2030", call, re.S) and post.mails == []
    for _ in range(30):
        await page.keyboard.press("Tab")
        if await page.evaluate("document.activeElement.textContent") == "Genehmigen":
            break
    await page.keyboard.press("Enter")
    await page.get_by_text("Entschieden: „Genehmigen“").wait_for()
    await process.run(until_idle=True)
    assert (
        (await last(process, "vorgang.decided")).by,
        (await last(process, "Umbuchung erfolgt")).notes["effect"],
    ) == ("teamleitung", "verified")
    assert "19. Februar 2030" in post.mails[0][1].get_content()
