"""Mail as people and their programs really send it, through the claims example. The model is a scripted one."""

import re
from decimal import Decimal

import pytest

import vorgang
from support.folders import edit, last, outbox, types
from support.letters import file, html, letter, multi, part
from support.papers import IBAN, MSG, archive, cii, paper, photo, saved, scan, ubl, winmail, word, zipped, zugferd
from support.pdfs import pdf
from support.servers import need
from vorgang.formats.attachments import ocr

CUSTOMER, COLLEAGUE, OTHER = "karin@example.net", "jens@example.org", "fremd@example.com"
QUESTION = "Danke für Ihre Meldung. Ihr Selbstbehalt ist 150 Euro.\nWie hoch ist der Schaden?\nWann ist es passiert?"
DATE = "Thu, 05 Mar 2026 10:00:00 +0100"


def block(writer, text, day="Montag, 23. Februar 2026 09:12"):
    return f"\n\nVon: Name <{writer}>\nGesendet: {day}\nAn: Jens <{COLLEAGUE}>\nBetreff: Unfall\n\n{text}"


def attached(name, content):
    return multi("mixed", part("Anbei."), file(content, f"attachment; filename={name}"))


class Office:
    """The claims example, whose first agent gives `answer`."""

    answer = None

    async def gets(self, content, sender=CUSTOMER, **headers):
        (path := self.folder / "in.eml").write_bytes(letter(content, sender=sender, date=DATE, **headers))
        counts = await self.process.import_files(path)
        await self.process.run(until_idle=True)
        return counts

    def offered(self, field):
        request = [one for one in self.process.model.requests if field in one.schema["properties"]][-1]
        return [value for value in request.schema["properties"][field].get("enum", ()) if value is not None]

    @property
    def prompt(self):
        request = self.process.model.requests[0]
        return request.messages[request.case_at]["content"]


@pytest.fixture
async def at(claims, opened):
    edit(claims / "nachfrage.md", "writes:", "constants: [150]\nwrites:")
    office = Office()
    script = {"Erstbearbeiter": lambda _: {"sparte": "kfz", **(office.answer or {})}, "Nachfrage": {"text": QUESTION}}
    office.folder, office.process = claims, await opened(claims, script)
    return office


BOTH_FORMS = multi("alternative", part("Es sind 1.900 1.450 Euro."), html("Es sind <s>1.900</s> 1.450 Euro."))


@pytest.mark.parametrize(
    ("content", "amounts"),
    [
        (html("<p>Es sind <s>1.900</s>1.450 Euro.</p>"), ["1450"]),
        (html('<style>.alt{text-decoration: line-through}</style><b class="alt">1.900</b> 1.450 Euro'), ["1450"]),
        (BOTH_FORMS, ["1450"]),
        (html("Preis 649<sup>99</sup> Euro, Einbau 80<sup>1</sup> Euro"), ["649.99", "80"]),
        ("Vier Reifen zerstochen, 480 Euro.", ["480"]),
        (attached("w.xml", ubl("1475.60")), ["1475.6", "100"]),
        (attached("Brief.docx", word("Schaden 2.760 Euro")), ["2760"]),
        (attached("Unfall.msg", MSG), ["1320"]),
        ("Bitte anlegen." + block(OTHER, "Schaden 2.300 Euro."), ["2300"]),
    ],
    ids=["struck", "by a class", "both forms", "raised", "counted", "XRechnung", "Word", "msg", "a thread"],
)
async def test_the_amounts_that_an_agent_may_give(at, content, amounts):
    await at.gets(content)
    assert at.offered("betrag") == list(map(Decimal, amounts))


@pytest.mark.parametrize("pack", [zipped, winmail])
async def test_a_photo_and_an_invoice_are_found_in_an_archive(at, pack):
    await at.gets(attached("alles.dat", pack(foto_jpg=photo(), rechnung_pdf=pdf("Gesamt 932,10 EUR"))))
    data = (await last(at.process, "Meldung eingegangen")).data
    assert [[one["name"] for one in data[key]] for key in ("bilder", "dokumente")] == [["foto.jpg"], ["rechnung.pdf"]]
    assert at.offered("betrag") == [Decimal("932.1")] and not outbox(at.folder)


async def test_a_mail_whose_text_is_only_in_its_winmail_is_read(at):
    await at.gets(multi("mixed", part(""), file(winmail(b"Schaden 70 Euro"))))
    assert at.offered("betrag") == [70]


async def test_a_bomb_is_told_and_the_mail_is_stored(at):
    await at.gets(attached("a.zip", archive({f"{n}.txt": bytes(40_000_000) for n in range(3)})))
    assert re.search(r'File: \{"name": "a.zip", "text": "", "incomplete": "It holds more than', at.prompt)


async def test_attachments_that_land_in_no_field_are_told(at):
    edit(at.folder / "posteingang.md", '  dokumente: "{{ mail.documents }}"\n', "")
    async with vorgang.Vorgang(at.folder, models={"default": at.process.model}) as process:
        process.model, at.process = at.process.model, process
        await at.gets(attached("r.pdf", pdf("80 Euro")))
        assert (await last(process, "Meldung eingegangen")).notes["mail"]["attachments"] == ["r.pdf"]
    assert "Attachments that are not shown here: 1." in at.prompt


async def test_a_value_from_ocr_is_marked(at):
    need(ocr.is_installed(), "Tesseract with German")
    at.answer = {"betrag": 1874.25}
    await at.gets(attached("scan.pdf", scan()))
    [backed] = (await last(at.process, "Fall geprüft")).notes["backed"]
    assert backed["source"]["ocr"] is True and '"read_by": "OCR' in at.prompt


@pytest.mark.parametrize(
    ("size", "tag", "is_photo"),
    [
        ((120, 40), "", False),
        ((900, 900), "width=80", False),
        ((900, 700), 'alt="Logo"', False),
        ((900, 700), "width=600", True),
    ],
)
async def test_a_logo_is_no_photo(at, size, tag, is_photo):
    picture = file(photo(size, "PNG"), "inline; filename=image001.png", content_id="<a>")
    await at.gets(multi("related", html(f'Eine Delle.<img src="cid:a" {tag}>'), picture))
    assert bool((await last(at.process, "Meldung eingegangen")).data["bilder"]) == is_photo
    assert len(outbox(at.folder)) == (not is_photo) and "not shown" not in at.prompt


@pytest.mark.parametrize(
    "content",
    [
        "Bitte übernehmen." + block(CUSTOMER, "Gestern war der Unfall."),
        f"Bitte übernehmen.\n\nAm 23.02.2026 um 09:12 schrieb Karin <{CUSTOMER}>:\n> Gestern war der Unfall.",
        multi(
            "mixed",
            part("Anbei."),
            part(letter("Gestern war es.", sender=CUSTOMER, date="Mon, 23 Feb 2026 09:12:00 +0100"), "message/rfc822"),
        ),
    ],
    ids=["Outlook", "quoted", "attached"],
)
async def test_a_forward_is_dated_by_its_own_time_and_answered_to_its_writer(at, content):
    await at.gets(content, COLLEAGUE, subject="Neuer Schaden")
    assert sorted(at.offered("schadendatum")) == ["2026-02-22", "2026-02-23"]
    assert outbox(at.folder)[0]["To"] == CUSTOMER


@pytest.mark.parametrize(
    ("sender", "content", "headers", "answered"),
    [
        ("noreply@example.com", "Eine Delle.", {"reply_to": CUSTOMER}, CUSTOMER),
        ("formular@example.org", "Eine Delle.", {"reply_to": CUSTOMER, "auto_submitted": "auto-generated"}, CUSTOMER),
        (CUSTOMER, "Siehe unten." + block(OTHER, "Kostenvoranschlag"), {}, CUSTOMER),
        (
            COLLEAGUE,
            "Bitte." + block("eva@example.org", "Für dich.") + block(CUSTOMER, "Hilfe") + block(OTHER, "x"),
            {},
            CUSTOMER,
        ),
        (COLLEAGUE, "Bitte." + block(CUSTOMER, "Hilfe"), {"reply_to": "team@example.org"}, CUSTOMER),
        (COLLEAGUE, "Bitte." + block("noreply@example.com", "Hilfe"), {}, COLLEAGUE),
    ],
)
async def test_who_is_answered(at, sender, content, headers, answered):
    await at.gets(content, sender, **headers)
    assert outbox(at.folder)[0]["To"] == answered


async def test_nobody_can_redirect_the_answers_of_a_case(at):
    await at.gets("Eine Delle.")
    thread = {"in_reply_to": outbox(at.folder)[0]["Message-ID"]}
    assert (await at.gets("Hier.", OTHER, reply_to=CUSTOMER, **thread))["unmatched"] == 1
    assert (await at.gets("Hier." + block(CUSTOMER, "Ich"), COLLEAGUE, **thread))["unmatched"] == 1
    await at.gets("Hier." + block(OTHER, "An mich"), reply_to=OTHER, **thread)
    assert (await last(at.process, "Antwort eingegangen")).data["email"] == CUSTOMER
    assert {mail["To"] for mail in outbox(at.folder)} == {CUSTOMER}


TYPED = QUESTION.replace("Schaden?", "Schaden? 870 Euro") + " Am 02.03.2026"


@pytest.mark.parametrize(
    "quote",
    [
        block("schaden@example.org", TYPED + "\n\nSitz: Köln, Stammkapital 25.000 Euro", "5. März 2026 10:05")
        + block(CUSTOMER, "Es sind 99 Euro."),
        "\n\nAm 05.03.2026 um 10:05 schrieb schaden@example.org:\n> "
        + TYPED.replace("\n", "\n> ")
        + "\n> Kapital 25.000 Euro",
    ],
    ids=["Outlook", "marked"],
)
async def test_answers_in_our_quoted_question_are_read_and_our_words_are_not(at, quote):
    await at.gets("Eine Delle.")
    await at.gets("Siehe unten." + quote, in_reply_to=outbox(at.folder)[0]["Message-ID"])
    assert (await last(at.process, "Antwort eingegangen")).data["text"] == "Siehe unten.\n\n870 Euro\nAm 02.03.2026"


@pytest.mark.parametrize(
    ("content", "headers", "became"),
    [
        ("Neue Meldung.", {"auto_submitted": "auto-generated", "reply_to": CUSTOMER}, "unmatched"),
        (attached("r.xml", ubl()), {"precedence": "bulk"}, "unmatched"),
        (attached("Rechnung.pdf", pdf("x")), {"list_unsubscribe": "<mailto:a@example.com>"}, "unmatched"),
        (attached("Prospekt.pdf", pdf("x")), {"list_unsubscribe": "<mailto:a@example.com>"}, "set_aside"),
        ("Angebote! Newsletter abbestellen", {}, "set_aside"),
        ("Ich bin nicht da.", {"auto_submitted": "auto-replied"}, "set_aside"),
    ],
)
async def test_a_machines_report_or_invoice_is_seen_and_a_newsletter_is_not(at, content, headers, became):
    assert (await at.gets(content, "noreply@example.com", **headers))[became] == 1
    assert [item.reason for item in await at.process.inbox()] == ["machine"] * (became == "unmatched")


async def test_an_invoice_that_contradicts_itself_waits_for_a_person(at):
    await at.gets(attached("r.pdf", zugferd("Gesamt 119,00 EUR", cii("1190.00"))))
    [item] = await at.process.inbox()
    assert (item.reason, item.role) == ("invoice_conflict", "sachbearbeitung")
    assert await types(at.process, item.case) == ["Meldung eingegangen"]
    await at.process.decide(item.id, "retry", by="anna")
    await at.process.run(until_idle=True)
    assert "disagree" in at.prompt


@pytest.mark.parametrize(
    ("content", "amount"),
    [(ubl(), 119), (cii(code=381), -119), (ubl("-119.00"), -119), (zugferd(f"119,00 {IBAN}", cii()), 119)],
    ids=["UBL", "a credit note", "a negative one", "ZUGFeRD"],
)
async def test_a_template_reads_an_e_invoice_with_no_model(tmp_path, opened, content, amount):
    script = {"Aufnahme": {"versicherungsnummer": None}}
    process = await opened(vorgang.init(tmp_path / "motor", template="motor"), script)
    (path := tmp_path / "in.eml").write_bytes(letter(attached("rechnung", content)))
    await process.import_files(path)
    await process.run(until_idle=True)
    read = await last(process, "Rechnung gelesen")
    assert (read.by, read.data) == ("E-Rechnung", {"aussteller": "Werkstatt Süd", "nummer": "W-12", "betrag": amount})


async def test_a_photographed_invoice_goes_the_way_of_an_invoice_and_a_photo_does_not(tmp_path, opened):
    process = await opened(vorgang.init(tmp_path / "motor", template="motor"), {"Aufnahme": {}, "Rechnung": {}})
    pictures = (file(photo(), "attachment; filename=a.jpg"), file(saved(paper(), "JPEG"), "attachment; filename=b.jpg"))
    (path := tmp_path / "in.eml").write_bytes(letter(multi("mixed", part("Anbei."), *pictures)))
    await process.import_files(path)
    await process.run(until_idle=True)
    assert [e.data["datei"]["name"] for e in await process.log() if e.type == "Rechnung eingegangen"] == ["b.jpg"]


async def test_an_outlook_file_is_imported_as_a_mail_once(at):
    (path := at.folder / "Unfall.msg").write_bytes(MSG)
    assert [(await at.process.import_files(path))["stored"] for _ in "12"] == [1, 0]
    assert (await last(at.process, "Meldung eingegangen")).data["email"] == "karin.vogt@example.net"


def test_staff_must_be_addresses_or_domains(claims):
    edit(claims / "posteingang.md", "[example.org]", '["*.example.org"]')
    assert "neither an address nor a domain" in str(vorgang.check(claims)[0])
