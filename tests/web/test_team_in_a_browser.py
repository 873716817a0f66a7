"""Two clerks and a customer in Chromium: in a German and an English browser, wide and on a phone. The model is scripted."""

import pytest
from playwright.async_api import expect

import vorgang
from support.browsing import PHONE, WIDE, is_sound
from support.folders import CLAIM, CLAIMS_SCRIPT, last, make, types

both = pytest.mark.parametrize("device", [WIDE, PHONE], ids=["german and wide", "english on a phone"])
EVENTS = """
Meldung:
  from: outside
  public: true
  label: {de: Schaden melden, en: Report a claim}
  fields:
    tag: {type: date, label: {de: Schadentag, en: Day}}
    betrag: {type: money, label: {de: Höhe, en: Amount}}
    menge: {type: optional number, label: {de: Menge, en: Quantity}}
    foto: {type: optional file, pictures: true}
"""


@both
async def test_a_customer_types_as_they_like_switches_the_language_and_goes_back(
    tmp_path, opened, served, browser, claims, device
):
    process = await opened(make(tmp_path / "p", EVENTS, "language: de\ncurrency: EUR"))
    page = await browser(await served(process), **device)
    await page.goto("/forms/Meldung?lang=de")
    await page.get_by_label("Schadentag").press_sequentially("04.03.26")
    await page.get_by_label("Höhe").fill("1.200,50 €")
    await page.get_by_label("Menge").fill("1.200")
    await page.set_input_files("[name=foto]", claims / "beispiele/foto.png")
    await expect(page.locator("output")).to_have_text(["= Mittwoch, 4. März 2026", "= 1.200,50 €", "= 1.200"])
    await is_sound(page)
    await page.get_by_role("link", name="English").click()
    await expect(page.get_by_label("Quantity")).to_have_value("1200")
    await expect(page.get_by_label("Day")).to_have_value("4 Mar 2026")
    await page.get_by_role("button", name="Send").click()
    await page.locator(".reference").wait_for()
    [event] = await process.log()
    assert ([str(event.data[name]) for name in ("tag", "betrag", "menge")], event.data["foto"]["name"]) == (
        ["2026-03-04", "1200.50", "1200"],
        "foto.png",
    )

    await page.goto("/forms/Meldung?lang=de")
    await page.get_by_label("Schadentag").fill("1.3.2026")
    await page.get_by_label("Höhe").fill("5")
    await page.set_input_files("[name=foto]", claims / "beispiele/foto.png")
    references = set()
    for _ in range(2):
        await page.get_by_role("button", name="Absenden").click()
        references.add(await page.locator(".reference").inner_text())
        await page.go_back()
        await expect(page.get_by_label("Höhe")).to_have_value("5")
    assert (len(references), (await process.report())["cases"]) == (1, 2)


async def test_with_no_script_switching_the_language_keeps_what_was_typed(tmp_path, opened, served, browser):
    page = await browser(await served(await opened(make(tmp_path, EVENTS, "language: de"))), java_script_enabled=False)
    await page.goto("/forms/Meldung")
    await page.get_by_label("Höhe").fill("1.200")
    await page.get_by_role("button", name="English").click()
    await expect(page.get_by_label("Amount")).to_have_value("1200")


@both
async def test_two_clerks_share_the_inbox_and_no_click_loses_a_correction(tmp_path, opened, served, browser, device):
    script = {"Assistent": {"event": {"type": "Entwurf erstellt", "data": {"text": "Das ist gratis."}}}}
    process = await opened(
        vorgang.init(tmp_path / "t", template="travel"),
        script | {"pruefer": {"ok": False, "befunde": ["Ein Versprechen."]}},
    )
    for name in ("eva", "jan", "ute"):
        await process.submit(
            "Anfrage eingegangen", {"email": f"{name}@example.org", "text": "Gibt es einen Transfer?"}, case=name
        )
        await process.run(until_idle=True)
    server = await served(process)
    anna, ben = [await browser(server, "kundendienst", name=name, **device) for name in ("anna", "ben")]
    for tab in (anna, ben):
        await tab.locator("[data-keys]:not([hidden])").wait_for(state="attached")
        await tab.keyboard.press("n")
        await tab.get_by_text("Bei Ihnen").wait_for()
    own = anna.url
    assert own != ben.url
    await ben.goto(own)
    await expect(ben.locator("#holder")).to_contain_text("Dieser Eintrag ist bei anna")
    await expect(ben.get_by_role("button", name="Unverändert freigeben")).to_have_count(0)
    for tab in (anna, ben):
        await is_sound(tab)

    asked = []
    anna.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.dismiss())
    await anna.locator("#write-0 [name=text]").fill("Der Transfer kostet extra.")
    await anna.get_by_role("button", name="Unverändert freigeben").click()
    assert "ginge verloren" in asked[0] and "Entwurf freigegeben" not in await types(process)
    await anna.locator("#write-0 .press button").click()
    await expect(anna.get_by_role("status")).to_contain_text("Der Transfer kostet extra.")
    await is_sound(anna)

    await anna.keyboard.type("jxjx")
    await anna.select_option("#decision", "reject")
    await anna.get_by_role("button", name="Zur Vorschau").click()
    await expect(anna.get_by_text("1 Eintrag bleibt außen vor")).to_be_visible()
    await is_sound(anna)
    await anna.get_by_role("button", name="Angehakte Einträge entscheiden").click()
    await anna.get_by_text("1 Eintrag wurde entschieden").wait_for()
    assert [item.assigned_to for item in await process.inbox()] == ["ben"] and len(asked) == 1


@both
async def test_a_lead_goes_from_a_figure_to_a_case_and_shows_a_hidden_value(tmp_path, opened, served, browser, device):
    script = {
        "Aufnahme": {"versicherungsnummer": "KF-480113", "schadendatum": "2026-03-02", "schuld": "gegner"},
        "Rechnung": {},
    }
    process = await opened(folder := vorgang.init(tmp_path / "motor", template="motor"), script)
    await process.import_files(folder / "cases/meldung.eml")
    await process.run(until_idle=True)
    page = await browser(await served(process), "admin", **device)
    for url in ("/map", "/dashboard"):
        await page.goto(url)
        await is_sound(page)
    await page.locator("#handovers .value").click()
    await expect(page.locator("#count")).to_have_text("1 Vorgang")
    await is_sound(page)
    await page.locator("#found a").click()
    iban = (await last(process, "Vertrag gefunden")).data["iban"]
    await page.locator("#values").wait_for()
    await page.wait_for_load_state()
    assert iban not in await page.content()
    await is_sound(page)
    await page.locator("#values").get_by_role("button", name="Verborgenen Wert zeigen").click()
    await expect(page.locator("#values")).to_contain_text(iban)
    assert (await last(process, "vorgang.revealed")).by == "admin"


async def test_the_receipts_link_brings_the_photo_to_the_same_case(claims, opened, served, browser):
    process = await opened(claims, CLAIMS_SCRIPT)
    page = await browser(await served(process), **PHONE)
    await page.goto("/forms/Meldung eingegangen")
    for following in ("Etwas nachreichen", "Noch etwas nachreichen"):
        await page.fill("[name=email]", CLAIM["email"])
        await page.fill("[name=text]", CLAIM["text"])
        await page.set_input_files("[name=bilder]", [claims / "beispiele/foto.png"] * ("link=" in page.url))
        await page.get_by_role("button", name="Absenden").tap()
        await page.get_by_role("link", name=following, exact=True).tap()
        await page.wait_for_url("**link=*")
        await process.run(until_idle=True)
    assert ((await types(process))[-1], (await process.report())["cases"]) == ("Fall abgeschlossen", 1)
