"""Each attachment is read as a person sees it, or has a note that says what is not."""

import random
from contextlib import suppress
from io import BytesIO

import pytest
import xlsxwriter

from support import letters
from support.papers import (
    FILES,
    IBAN,
    MSG,
    archive,
    cii,
    open_document,
    paper,
    photo,
    saved,
    scan,
    ubl,
    winmail,
    word,
    zipped,
    zugferd,
)
from support.pdfs import at, pdf
from support.servers import need
from vorgang import VorgangError
from vorgang.formats import as_seen, mail
from vorgang.formats.attachments import child, containers, invoice, ocr, reading
from vorgang.formats.mail import history

RAISED, STRUCK = '<w:vertAlign w:val="superscript"/>', "<w:strike/>"
STAMP = "Posteingang Scanstelle, erfasst am 04.03.2026, Stapel 17\nDie Übereinstimmung mit dem Original ist geprüft und wird bestätigt."


def workbook():
    with xlsxwriter.Workbook(content := BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["Fernseher", 2, 450.5])
    return content.getvalue()


def set_small(text, small, rise, after=""):
    return b"BT /F 14 Tf 50 700 Td (%s) Tj /F 8 Tf %d Ts (%s) Tj 0 Ts /F 14 Tf (%s) Tj ET" % (
        text,
        rise,
        small,
        after or b"",
    )


def boxed(label, text):
    return at(50, 700, label) + b"".join(at(150 + 16 * n, 700, sign) for n, sign in enumerate(text))


SEEN = {
    "Word": (word("Schaden 2.760,00 Euro", footer=f"IBAN {IBAN}"), f"Schaden 2.760,00 Euro\nIBAN {IBAN}"),
    "Word, raised": (word("649", (RAISED, "99"), " EUR, 12,50", (RAISED, "1")), "649,99 EUR, 12,50¹"),
    "Word, in two runs": (word("12", ("<w:i/>", "50"), " EUR"), "1250 EUR"),
    "Word, struck": (word((STRUCK, "1.900"), "1.450 Euro"), "[…] 1.450 Euro"),
    "OpenDocument": (open_document("text", "<text:p>Schaden 80 Euro</text:p>"), "Schaden 80 Euro"),
    "RTF": (rb"{\rtf1\ansi Sch\'e4den 80 Euro\par}", "Schäden 80 Euro"),
    "spreadsheet": (workbook(), "Fernseher | 2 | 450.5"),
    "text": ("Schäden\r\n80 €".encode("cp1252"), "Schäden\n80 €"),
    "old line ends": (b"12\r80 Euro\f5", "12\n80 Euro\n5"),
    "UTF-16": ("Schäden 80 €".encode("utf-16"), "Schäden 80 €"),
    "HTML": (b"<html><p>649<sup>99</sup> und 80,50<sup>2</sup> <del>90</del></p>", "649,99 und 80,50² […]"),
    "PDF after other bytes": (b"\xac\xed\0\5ur" * 400 + pdf("845,20 EUR"), "845,20 EUR"),
    "PDF after a header": (b"HTTP/1.1 200 OK\r\n\r\n" + pdf("845,20 EUR"), "845,20 EUR"),
    "PDF, raised cents": (pdf(set_small(b"1.649", b"99", 5, b" EUR")), "1.649,99 EUR"),
    "PDF, small cents": (pdf(set_small(b"649,", b"99", 4, b" EUR")), "649,99 EUR"),
    "PDF, a footnote": (pdf(set_small(b"649", b"1", 5, b" EUR")), "649¹\nEUR"),
    "PDF, struck": (pdf(at(50, 700, "1.900") + at(90, 700, "1.450 EUR") + b"49 703 m 76 703 l S"), "[…]  1.450 EUR"),
    "PDF, underlined": (pdf(at(50, 700, "1.900") + b"49 698 m 76 698 l S"), "1.900"),
    "PDF, a rule across": (pdf(at(150, 700, "1.900") + b"20 703 m 500 703 l S"), "1.900"),
    "PDF, boxes": (pdf(boxed("Schadentag", "02.03.2026")), "Schadentag 02.03.2026"),
    "PDF, boxes with no dots": (pdf(boxed("Schadentag", "02032026")), "Schadentag 02.03.2026"),
    "PDF, an IBAN in boxes": (pdf(boxed("IBAN", IBAN)), f"IBAN {IBAN}"),
    "PDF, a row of digits": (pdf(boxed("Anzahl", "121212")), "Anzahl 1\t2\t1\t2\t1\t2"),
    "ZIP": (zipped(a_txt="80 Euro", b_zip=zipped(c_pdf=pdf("90 Euro"))), "[a.txt]\n80 Euro\n[c.pdf]\n90 Euro"),
    "winmail.dat": (winmail(a_txt=b"80 Euro"), "[a.txt]\n80 Euro"),
    ".msg": (MSG, "From: <karin.vogt@example.net>\nSubject: Unfall\n\nAm 02.03.2026 Parkrempler, Schaden 1.320 Euro."),
}
LAUGHS = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
UNREAD = {
    "a film": (b"\0\0\0\x18ftypmp42" + bytes(50), "Files of this type are not read."),
    "half a Word file": (word("x")[:-40], "damaged"),
    "a ZIP bomb": (archive({f"{n}.txt": bytes(40_000_000) for n in range(3)}), "It holds more than"),
    "many files": (archive({f"{n}.txt": "x" for n in range(201)}), "It holds more than"),
    "a deep ZIP": (zipped(a_zip=zipped(b_zip=zipped(c_zip=zipped(d_txt="x")))), "more than 3 deep"),
    "a film in a ZIP": (zipped(a_mp4=b"\0\0\0\x18ftypmp42" + bytes(50)), "a.mp4: Files of this type"),
    "an XML bomb": (ubl("&a12;", prologue=f'<!DOCTYPE Invoice [<!ENTITY a0 "1">{LAUGHS}]>'), "DOCTYPE"),
    "an outside entity": (ubl("&e;", prologue='<!DOCTYPE Invoice [<!ENTITY e SYSTEM "own.txt">]>'), "DOCTYPE"),
    "half an e-invoice": (ubl()[:400], "XML is damaged"),
    "an amount with a comma": (ubl("1.190,00"), "a number in it is not valid"),
}


@pytest.mark.parametrize("name", SEEN)
async def test_what_is_seen_is_read(name):
    content, text = SEEN[name]
    note = await reading.read(content)
    assert (note["text"], note["gaps"]) == (text, [])


@pytest.mark.parametrize("name", UNREAD)
async def test_what_is_not_read_is_told(name):
    content, cause = UNREAD[name]
    note = await reading.read(content)
    assert cause in " ".join(note["gaps"]) and "invoice" not in note


async def test_a_form_is_read_by_its_visible_labels():
    def field(name, place, rest):
        return b"/Subtype /Widget /T (%s) /Rect [%s] %s" % (name, place, rest)

    ticked, empty = b"/FT /Btn /V /Yes /AS /Yes /AP << /N << /Yes << >> >> >>", b"/FT /Btn /V /Off /AS /Off"
    page = (
        at(50, 700, "Schadenhöhe:")
        + at(85, 650, "Polizei war vor Ort")
        + at(50, 600, "Verletzte?")
        + at(225, 600, "ja")
    )
    fields = [
        field(b"Text1", b"200 695 320 713", b"/FT /Tx /V (2.480,00)"),
        field(b"Box1", b"60 645 80 665", ticked),
        field(b"Box2", b"200 595 220 615", empty),
        field(b"Text2", b"50 495 200 513", b"/FT /Tx /Ff 16777216 /MaxLen 8 /V (02032026)"),
    ]
    text = (await reading.read(pdf(page + at(50, 518, "Schadentag"), annotations=fields)))["text"]
    assert text.endswith("Schadenhöhe: 2.480,00\n[x] Polizei war vor Ort\n[ ] Verletzte? ja\nSchadentag: 02.03.2026")


@pytest.mark.parametrize(
    "content",
    [
        ubl(),
        cii(),
        b"\xef\xbb\xbf" + ubl(),
        ubl().decode().replace("UTF-8", "UTF-16").encode("utf-16"),
        zugferd(f"Gesamtbetrag 119,00 EUR\nIBAN {IBAN[:4]} {IBAN[4:]}", cii()),
    ],
    ids=["UBL", "CII", "BOM", "UTF-16", "ZUGFeRD"],
)
async def test_an_e_invoice_is_the_same_in_each_form(content):
    note = await reading.read(content)
    found = [note["invoice"][key] for key in ("kind", "number", "date", "seller", "iban", "currency", "due", "lines")]
    line = {"name": "Stoßfänger", "quantity": "1", "amount": "100.00"}
    assert found == ["invoice", "W-12", "2026-03-03", "Werkstatt Süd", IBAN, "EUR", "119.00", [line]]
    assert "Amount due: 119.00 EUR" in note["text"] and not note["gaps"]


@pytest.mark.parametrize("content", [ubl(root="CreditNote"), cii(code=381), ubl("-119.00")])
async def test_a_credit_note_is_not_an_invoice(content):
    note = await reading.read(content)
    assert note["invoice"]["kind"] == "credit_note" and "Amount due" not in note["text"]


@pytest.mark.parametrize(
    ("page", "due", "cause"),
    [
        ("Gesamt 119,00 EUR", "1190.00", "total 1190.00"),
        ("Neupreis 1.190,00 EUR\nRechnungsbetrag 119,00 EUR", "1190.00", "total 1190.00"),
        ("Gesamt 119,00 EUR\nIBAN DE02 1203 0000 0000 2020 51", "119.00", "another IBAN"),
    ],
)
async def test_a_page_that_differs_from_its_xml_is_told(page, due, cause):
    note = await reading.read(zugferd(page, cii(due)))
    assert cause in note["conflict"] and note["conflict"] in note["gaps"]
    assert cause in (await reading.read(zipped(a_pdf=zugferd(page, cii(due)))))["conflict"]


@pytest.mark.parametrize(
    "make",
    [
        scan,
        lambda: scan(STAMP),
        lambda: saved(paper(-5), "JPEG"),
        lambda: saved(paper(0).rotate(90, expand=True), "TIFF"),
    ],
    ids=["scan", "stamped", "photographed", "on its side"],
)
async def test_a_paper_is_read_by_ocr_and_marked_so_or_else_named_as_unread(make, monkeypatch):
    need(ocr.is_installed(), "Tesseract with German")
    note = await reading.read(content := make())
    [(start, end)] = note["ocr"]
    assert "1.874,25" in note["text"][start:end]
    monkeypatch.setenv("PATH", "")
    note = await reading.read(content)
    assert "1.874" not in note["text"] and ("may be a scan" in note["gaps"][0] or "may show a paper" in note["gaps"][0])


async def test_a_photo_lacks_no_text_and_one_from_an_iphone_has_a_preview():
    heic = (FILES / "red.heic").read_bytes()
    assert await reading.texts_of({"a": photo(), "b": heic}) == {}
    assert (await reading.first_page(heic)).startswith(b"\x89PNG")


def damaged(content, chance):
    changed = bytearray(content)
    for _ in range(chance.randint(1, 6)):
        place = chance.randrange(len(changed) or 1)
        changed[place : place + chance.choice([0, 1, 1, 9])] = chance.choice(
            [b"", b"<", b"0", b"-", b"\n", chance.randbytes(2)]
        )
    return bytes(changed)


def test_damaged_files_end_in_a_text_or_a_note():
    chance = random.Random(1)
    sound = [content for content, _ in SEEN.values()] + [ubl(), cii(), zugferd("119,00", cii())]
    for _ in range(600):
        content = damaged(chance.choice(sound), chance)
        messages = list(child.read(content, 1000))
        assert any("text" in one or "gap" in one for one in messages), content


def test_our_own_parsers_raise_nothing_unforeseen():
    chance = random.Random(2)
    quote = "Ja.\nVon: A <a@example.org>\nGesendet: 5. März 2026 10:05\nAn: b@example.org\n\n> Wie hoch? 870\nAm 1.3.2026 schrieb c@example.org:\n649⁹⁹ 0 2 0 3 2 6"
    html = letters.letter(
        letters.html(
            '<style>.a{text-decoration:line-through}</style><b class=a>1</b>2<sup>34</sup><img src="cid:a" width=9>'
        )
    )
    for _ in range(1500):
        with suppress(child.Unreadable):
            if found := invoice.parse(damaged(chance.choice([ubl(), cii()]), chance)):
                assert invoice.conflict(found, "1,00") and list(invoice.told(found))
        text = damaged(quote.encode(), chance).decode(errors="replace")
        assert "".join(passage.text for passage in history.passages(text)) == text
        history.typed_into(as_seen.unboxed(as_seen.with_cents(text)), ["Wie hoch?"])
        with suppress(VorgangError):
            mail.read(damaged(html, chance))


def test_the_same_msg_file_is_always_the_same_mail():
    assert containers.as_mail(MSG) == containers.as_mail(MSG)
    assert mail.read(MSG).sender == "karin.vogt@example.net"
