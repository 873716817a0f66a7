"""Several invoices, four eyes, a letter and a linked case, as clerks see them in real Chromium. The model is scripted."""

from playwright.async_api import expect

import vorgang
from support.folders import edit

SCRIPT = {
    "Aufnahme": {"versicherungsnummer": "KF-480113", "schadendatum": "2026-03-02", "schuld": "gegner"},
    "Rechnung": [
        {"aussteller": "Autohaus Isartal GmbH", "nummer": "R-26-0412", "betrag": 1487.5},
        {"aussteller": "Abschleppdienst Süd", "nummer": "A-7731", "betrag": 238},
        {"aussteller": "Autoglas Pasing", "nummer": "2026/118", "betrag": 654.5},
    ],
}


async def test_a_claim_is_worked_from_its_held_invoices_to_its_recourse(tmp_path, opened, served, browser):
    folder = vorgang.init(tmp_path / "motor", template="motor")
    edit(folder / "4-zahlung.md", "> 2500", "> 1000")
    edit(folder / "2-deckung.md", "not event.kasko", "event.kasko")
    process = await opened(folder, SCRIPT)
    await process.import_files(folder / "cases/meldung.eml")
    await process.run(until_idle=True)
    server, [question] = await served(process), await process.inbox()
    first = await browser(server, "teamleitung", "editor", name="nord")
    await first.goto(f"/cases/{question.case}")
    await expect(first.get_by_text("wartet auf: Rahmen festgelegt")).to_have_count(3)

    await process.decide(question.id, "write", type="Rahmen festgelegt", data={"betrag": 3000}, by="clerk")
    await process.run(until_idle=True)
    await first.goto("/inbox")
    await expect(first.get_by_text("Rechnung eingegangen: 1 von 3 · werkstatt.pdf")).to_be_visible()
    [item] = await process.inbox()
    second = await browser(server, "teamleitung", name="sued")
    for tab in (first, second):
        await tab.goto(f"/inbox/{item.id}")
        await tab.get_by_role("button", name="Genehmigen").click()
        await tab.wait_for_url("**/inbox?decided=*")
        if tab is first:
            await expect(tab.get_by_text("Gesendet wird erst")).to_be_visible()
            await tab.goto(f"/inbox/{item.id}")
            await expect(tab.get_by_role("button", name="Genehmigen")).to_be_disabled()
    await process.run(until_idle=True)
    await process.submit("Abrechnung gewünscht", {}, case=item.case)
    await process.run(until_idle=True)

    await first.goto(f"/cases/{item.case}")
    await (letter := first.get_by_alt_text("Erste Seite").last).scroll_into_view_if_needed()
    await expect(letter).to_have_js_property("naturalHeight", 1200, timeout=60_000)
    await first.locator("dt:text('Verknüpfte Vorgänge') + dd a").click()
    await expect(first.get_by_text("Eröffnet vom Vorgang")).to_contain_text(item.case)
    for address in ("/map", "/map/step?name=Abrechnung", "/editor", "/editor/files/5-abrechnung.md"):
        assert (await first.goto(address)).ok
