"""A department makes each usual change in Chromium, through the forms alone. The model is scripted."""

import pytest
from playwright.async_api import expect

from support.browsing import PHONE, WIDE, is_sound
from support.folders import CLAIM, CLAIMS_SCRIPT, types
from vorgang.admin import users

COMPLETE = {"sparte": "kfz", "betrag": None, "fehlt": [], "adresse": True}


@pytest.fixture
def editing(claims, opened, served, browser):
    async def begin(script=(), device=WIDE):
        process = await opened(claims, CLAIMS_SCRIPT | dict(script))
        page = await browser(server := await served(process), "editor", **device)
        await page.goto("/editor")
        return process, server, page

    return begin


async def take(page):
    await page.get_by_role("button", name="Vorschau zeigen").click()
    await page.get_by_role("button", name="In den Entwurf übernehmen").wait_for()
    await is_sound(page)
    await page.get_by_role("button", name="In den Entwurf übernehmen").click()
    await page.wait_for_url(lambda url: "/change/" not in url)


async def publish(page):
    await page.get_by_role("link", name="Entwurf").first.click()
    await page.fill("#note", "Wie besprochen")
    await page.get_by_role("button", name="Veröffentlichen").dblclick()
    await expect(page.get_by_role("status")).to_contain_text("Veröffentlicht")


async def case_of(process, **more):
    case = (await process.submit("Meldung eingegangen", CLAIM | more)).case
    await process.run(until_idle=True)
    return case, await types(process, case)


async def test_a_fraud_check_goes_in_on_an_arrow_speaks_before_the_case_closes_and_is_taken_back(editing, claims):
    suspicious = {"event": {"type": "Prüfung auffällig", "data": {}}}
    process, _, page = await editing({"Erstbearbeiter": COMPLETE, "Betrugsprüfung": suspicious})
    before = {path.name: path.read_bytes() for path in claims.glob("*.*") if path.is_file()}
    await is_sound(page)
    await page.get_by_role("link", name="zwischen „Fall geprüft“ und „Weiche“").press("Enter")
    await page.get_by_label("Name des neuen Schritts").fill("Betrugsprüfung")
    await page.get_by_label("Was ist zu tun?").fill("Achte auf Widersprüche.")
    await page.get_by_label("Ergebnis 1").fill("Prüfung unauffällig")
    await page.get_by_label("Ergebnis 2").fill("Prüfung auffällig")
    await take(page)
    await expect(page.locator("#reading")).to_contain_text(
        "Wenn Fall geprüft eintrifft, liest der Agent den Vorgang und schreibt Prüfung unauffällig oder Prüfung auffällig."
    )
    await expect(page.locator("#verdict")).to_have_text("Keine Fehler")
    await is_sound(page)
    await publish(page)
    case, course = await case_of(process, bilder=[claims / "beispiele/foto.png"])
    assert course[-2:] == ["Prüfung auffällig", "vorgang.task_opened"]
    [item] = await process.inbox()
    await process.decide(item.id, "write", by="anna", type="Prüfung auffällig (weiter)")
    await process.run(until_idle=True)
    assert (await types(process, case))[-1] == "Fall abgeschlossen"

    await page.locator("[href='/editor/history/2']").click()
    await page.get_by_role("button", name="Diese Änderung zurücknehmen").click()
    await publish(page)
    assert {path.name: path.read_bytes() for path in claims.glob("*.*") if path.is_file()} == before


async def test_a_rule_gets_a_condition_and_a_typed_claim_goes_through_the_draft(editing):
    process, _, page = await editing({"Erstbearbeiter": COMPLETE | {"betrag": 9000}}, PHONE)
    await page.goto("/editor/change/insert?type=Fall geprüft&step=Weiche")
    await page.get_by_label("Name des neuen Schritts").fill("Großschäden")
    await page.get_by_label("Wer erledigt das?").select_option(label="Eine Regel vergleicht Werte")
    await page.get_by_label("Ergebnis 1").fill("Kleinschaden")
    await page.get_by_label("Ergebnis 2").fill("Großschaden")
    await take(page)
    rule = page.get_by_role("group", name="Regel 1")
    await expect(rule).to_contain_text("hat noch keine Bedingung")
    await rule.get_by_label("Feld", exact=True).select_option(label="Betrag")
    await rule.get_by_label("Vergleich").select_option(label="ist größer als")
    await rule.get_by_label("Wert", exact=True).fill("5.000")
    await expect(page.locator("#reading")).to_contain_text("Wenn Betrag ist größer als 5.000: Großschaden.")
    await expect(page.locator("#saved")).to_have_text("Im Entwurf gespeichert")
    await is_sound(page)
    await page.goto("/editor/trial")
    await page.get_by_role("link", name="Mit einem eigenen Vorgang").click()
    await page.get_by_label("Ihre E-Mail-Adresse").fill("kundin@example.org")
    await page.get_by_label("Was ist passiert?").fill("Ein Schaden von 9.000 Euro.")
    await page.get_by_role("button", name="Durch den Entwurf").click()
    await expect(page.locator("#results")).to_contain_text("würde jetzt warten bei: Entscheidung zu Großschaden")
    assert await process.log() == []


async def test_a_new_field_reaches_the_agent_and_a_new_choice_can_be_given(editing):
    asked = []

    def answer(request):
        asked.append(request.messages[-1]["content"])
        return COMPLETE | {"sparte": "Reise"}

    process, _, page = await editing({"Erstbearbeiter": answer})
    await page.get_by_role("link", name="Ereignisse").first.click()
    await is_sound(page)
    await page.get_by_role("link", name="Feld hinzufügen").first.click()
    await page.get_by_label("Name des Felds").fill("Vertragsnummer")
    await take(page)
    await page.goto("/editor/events?name=Fall geprüft")
    await is_sound(page)
    await page.get_by_role("link", name="Auswahl ergänzen").first.click()
    await page.get_by_label("Die neue Möglichkeit").fill("Reise")
    await take(page)
    await publish(page)
    case, _ = await case_of(process, vertragsnummer="KH-4711")
    assert "KH-4711" in asked[0] and (await process.log(case))[1].data["sparte"] == "Reise"


async def test_renamed_and_removed_things_leave_waiting_cases_counted_and_going_on(editing):
    process, server, page = await editing()
    case, _ = await case_of(process)
    for path, name in (
        ("steps/wiedervorlage.md", "Erinnerung"),
        ("events?name=Fall geprüft", "Meldung gelesen"),
    ):
        await page.goto(f"/editor/{path}")
        await page.get_by_role("link", name="Umbenennen").first.click()
        await page.get_by_label("Neuer Name").fill(name)
        await take(page)
    await page.goto("/editor/events?name=Meldung gelesen")
    await page.get_by_role("group", name="adresse", exact=True).get_by_role("link", name="Umbenennen").click()
    await page.get_by_label("Neuer Name").fill("anschrift")
    await take(page)
    await publish(page)
    await page.goto("/map")
    await expect(page.locator("#steps li", has_text="Erinnerung")).to_contain_text("1 wartet")
    await page.goto("/map/description?version=1")
    await expect(page.locator("article")).to_contain_text("Wenn Fall geprüft eintrifft")
    await is_sound(page)
    await process.submit("Antwort eingegangen", CLAIM, case=case)
    [stored] = await server.site.context.store.load([case])
    assert [work.step for work in stored.work] == ["Erstbearbeiter"]  # the renamed timer is called off

    await page.goto("/editor/steps/weiche.md")
    await page.get_by_role("link", name="Entfernen").click()
    await page.get_by_role("button", name="Vorschau zeigen").click()
    await expect(page.locator("#preview")).to_contain_text("Nachfrage läuft künftig nach „Meldung gelesen“")


async def test_a_trial_with_no_change_finds_none_although_the_history_ran_on_other_files(editing, claims):
    process, _, page = await editing({"Erstbearbeiter": COMPLETE})
    case, _ = await case_of(process, bilder=[claims / "beispiele/foto.png"])
    await page.goto("/editor/steps/weiche.md")
    await page.get_by_role("group", name="Sonst").get_by_label("Schreibt dann").select_option("Bild fehlt")
    await page.locator("[value=review]").click()
    await page.locator("[value=whatif]").click()
    await expect(page.locator(".told")).to_contain_text("In 1 von 1 Vorgängen: Er endet mit „Nachfrage verschickt“")
    await publish(page)
    await page.goto("/editor/trial")
    await page.locator("[value=whatif]").click()
    await expect(page.locator(".told")).to_have_text("In diesen Vorgängen ändert sich nichts.")
    assert (await types(process, case))[-1] == "Fall abgeschlossen"


async def test_it_is_clear_that_nothing_is_saved_once_the_sign_in_has_ended(editing):
    _, server, page = await editing()
    await page.goto("/editor/steps/nachfrage.md")
    await users.revoke(server.site.context.store, "editor")
    await page.get_by_label("Anweisung").fill("Ein langer, mühsam getippter Text.")
    await page.get_by_role("button", name="Speichern").click()
    await expect(page.get_by_role("alert")).to_contain_text("Ihre Anmeldung ist abgelaufen")
    await expect(page.locator("#saved")).to_have_text("Nicht gespeichert.")
    await expect(page.get_by_label("Anweisung")).to_have_value("Ein langer, mühsam getippter Text.")
