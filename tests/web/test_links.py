"""Adding to a case: by the customer's signed link, and by a clerk. The model is a scripted one."""

import html
import re
from datetime import timedelta

import pytest

import vorgang
from support import desk
from support.folders import CLAIM, CLAIMS_SCRIPT, edit, outbox, types
from support.pages import controls, errors, words
from support.pdfs import pdf

REPLY = {"email": CLAIM["email"], "text": "Hier ist es."}


async def post(client, page, fields, *files):
    action = html.unescape(re.search(r'<form [^>]*id="sheet"[^>]*action="(.*?)"', page.text)[1])
    parts = [(name, (None, value)) for name, value in (controls(page)["sheet"] | fields).items()]
    return await client.post(action, files=[*parts, *(("bilder", file) for file in files)], follow_redirects=True)


@pytest.fixture
async def asked(claims, opened, served):
    """A claim with no photo: its process, server and case, a stranger's client, the receipt, and the link in our mail."""
    process = await opened(claims, CLAIMS_SCRIPT)
    server = await served(process)
    customer = await server.client()
    receipt = await post(customer, await customer.get("/forms/Meldung eingegangen"), CLAIM)
    await process.run(until_idle=True)
    [mail] = outbox(claims)
    link = re.search(r"http://127.0.0.1:8470(\S+)", mail.get_content())[1]
    return process, server, receipt.url.params["received"], customer, receipt, link


@pytest.mark.parametrize("way", ["receipt", "mail"])
async def test_the_link_adds_the_photo_to_the_same_case_and_shows_nothing_of_it(asked, way):
    process, _, case, customer, receipt, link = asked
    form = await customer.get(
        link if way == "mail" else html.unescape(re.search(r'href="([^"]*link=.*?)"', receipt.text)[1])
    )
    assert not any(text in form.text for text in (case, "kundin", "zerkratzt"))
    refused = await post(customer, form, REPLY, ("foto.png", pdf("Rechnung")))
    assert "kein Bild" in errors(refused)["bilder"]
    for _ in range(2):
        done = await post(customer, form, REPLY, ("foto.png", desk.PHOTO))
        assert "zu Ihrem Vorgang gelegt" in words(done) and case not in done.text
    await process.run(until_idle=True)
    assert (await types(process, case))[-3:] == ["Antwort eingegangen", "Fall geprüft", "Fall abgeschlossen"]
    assert (await process.report())["cases"] == 1 and (await types(process)).count("Antwort eingegangen") == 1


async def test_no_reader_comes_by_a_link_that_works(asked, claims):
    process, server, case, customer, _, link = asked
    admin, signature = await server.client("admin"), link.rpartition(".")[2]
    for url in (f"/cases/{case}", f"/api/cases/{case}/events", f"/api/traces/{case}", "/api/events"):
        assert signature not in (await admin.get(url)).text, url
    assert "link=" not in (await customer.get(f"/forms/Meldung eingegangen?received={case}")).text
    [ours] = outbox(claims)
    desk.drop(claims, desk.reply(ours, f"Später.\n\n> {link[:-9]}\n> {link[-9:]}"))  # readers see this mail
    await process.run(until_idle=True)
    assert (await customer.get(link)).status_code == 410


@pytest.mark.parametrize("is_erased", [False, True])
async def test_a_link_that_is_altered_old_or_of_an_erased_case_takes_nothing(asked, clock, is_erased):
    process, _, case, customer, _, link = asked
    start, ends, signature = link.split(".")
    form = await customer.get(link)
    for forged in (
        f"{start}.{int(ends) + 1}.{signature}",
        f"{start[:-1]}g.{ends}.{signature}",
        f"{start}.{ends}.",
        f"{link}%00",
    ):
        assert (await customer.get(forged)).status_code == 410 == (await customer.post(forged)).status_code
    assert (await customer.get(link.replace("Antwort", "Meldung"))).status_code == 404
    assert (await customer.get(link.partition("?")[0])).status_code == 404
    clock.advance(timedelta(days=1 if is_erased else 31))
    if is_erased:
        await process.erase(case, by="admin")
    assert (await post(customer, form, REPLY)).status_code == 410 and "Antwort eingegangen" not in await types(process)


async def test_a_clerk_adds_a_file_in_their_own_name(asked):
    process, server, case, *_ = asked
    clerk = await server.client("sachbearbeitung", name="anna")
    form = await clerk.get("/add", params={"case": case})
    assert CLAIM["email"] in form.text
    await post(clerk, form, REPLY, ("foto.png", desk.PHOTO))
    added = (await process.log(case))[-1]
    assert (added.type, added.notes["submitted_by"], len(added.data["bilder"])) == ("Antwort eingegangen", "anna", 1)
    assert (await clerk.get("/add", params={"case": case, "type": "Fall geprüft"})).status_code == 404


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("events.yaml", "  link: 30 days", "", "no type in events.yaml has one"),
        ("events.yaml", "  public: true", "  public: true\n  link: 1 day", "Only one type"),
        ("events.yaml", "Bild fehlt:", "Bild fehlt:\n  link: 1 day", "from: outside"),
        ("events.yaml", "gebaeude: Gebäude", "gebäude: Gebäude", "gebaeude"),
        ("events.yaml", "label: Empfänger", "pictures: true", "for files"),
        ("vorgang.yaml", "post: {type: folder,", "post: {type: smtp, host: localhost,", 'as "url" under "web"'),
    ],
)
def test_check_says_what_is_wrong_with_a_link_or_a_label(claims, file, old, new, said):
    edit(claims / file, old, new)
    assert any(said in problem.message for problem in vorgang.check(claims))
