"""What is read from a PDF, and what is said of the rest."""

import asyncio
import sys
import zlib

import pytest

from support.pdfs import PICTURE, at, locked, pdf, terms
from vorgang.formats.attachments import reading as reader
from vorgang.formats.excerpts import beginning


async def test_pages_are_read_in_order_with_their_umlauts():
    read = await reader.read(pdf("Stoßfänger\n1.840,50 €", "Grüße"))
    assert read == {"text": "Stoßfänger\n1.840,50 €\nGrüße", "pages": 2, "gaps": []}


async def test_two_cells_of_a_table_do_not_become_one_number():
    page = at(50, 700, "2") + at(90, 700, "450,00") + at(50, 680, "12 500,00")
    assert (await reader.read(pdf(page)))["text"] == "2\t450,00\n12 500,00"


@pytest.mark.parametrize("catalogue", [b"/AcroForm << /Fields [3 0 R 4 0 R 5 0 R 6 0 R] >>", b""])
async def test_what_was_filled_in_is_text(catalogue):
    annotations = [
        b"/Subtype /Widget /FT /Tx /T (f1) /TU (Schadenh\366he) /V (1.840,50)",
        b"/Subtype /Widget /FT /Tx /T (Leer)",
        b"/Subtype /Widget /FT /Btn /T (Polizei) /V /Ja /AS /Ja /AP << /N << /Ja 1 0 R >> >>",
        b"/Subtype /Widget /FT /Btn /T (Zeugen) /V /Off /AS /Off /AP << /N << /Ja 1 0 R >> >>",
        b"/Subtype /FreeText /Contents (Kennzeichen B-XY 12)",
    ]
    read = await reader.read(pdf("Anzeige", annotations=annotations, catalogue=catalogue))
    assert read["text"] == "Anzeige\nSchadenhöhe: 1.840,50\nPolizei: Ja\nKennzeichen B-XY 12"


@pytest.mark.parametrize(
    ("content", "text", "gap"),
    [
        (pdf(PICTURE, "Typed", PICTURE), "Typed", "No text on pages 1, 3: it may be a scan."),
        (pdf(PICTURE + at(9, 9, "Fax")), "Fax", "A picture and hardly any text on page 1: it may be a scan."),
        (locked(), "", "The PDF is protected by a password."),
        (pdf("Cut off")[:60], "", "The PDF is damaged."),
    ],
    ids=["scan", "fax", "password", "damaged"],
)
async def test_missing_text_has_its_cause(content, text, gap):
    read = await reader.read(content)
    assert (read["text"], read["gaps"]) == (text, [gap])


async def test_a_text_that_is_too_long_keeps_its_beginning_and_says_so():
    read = await reader.read(terms(9), 4000)
    assert 3900 < len(read["text"]) <= 4000
    assert read["gaps"] == ["The text is too long, and was kept only up to a part of page 2 of 10."]


@pytest.mark.parametrize("length", range(14, 23))
def test_a_cut_never_makes_another_number(length):
    assert beginning("Der Schaden ist 12 500,50 Euro hoch", length) in ("Der Schaden", "Der Schaden ist")


async def test_a_page_that_unpacks_past_the_memory_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MEMORY", 150_000_000)
    pages = zlib.compress(at(9, 9, "First")), zlib.compress(b" " * 150_000_000 + at(9, 9, "Second"), 1)
    read = await reader.read(pdf(*pages, packed=True))
    assert read["text"] == "First"
    assert "page 2" in read["gaps"][0]


async def test_a_reader_that_hangs_is_stopped_while_other_work_goes_on(monkeypatch, tmp_path):
    (stuck := tmp_path / "stuck").write_text("#!/bin/sh\nexec sleep 600\n")
    stuck.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stuck))
    monkeypatch.setattr(reader, "MAX_SECONDS", 1)
    reading = asyncio.create_task(reader.read(pdf("x") + b" " * 1_000_000))
    await asyncio.sleep(0)
    assert not reading.done()
    assert (await reading)["gaps"] == ["Reading stopped: it took too long."]


async def test_a_reader_that_cannot_start_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert (await reader.read(pdf("x")))["gaps"] == ["The program that reads files could not be started."]


async def test_one_event_has_a_limit_for_all_its_pdfs(monkeypatch):
    files = {"long": terms(3), "short": pdf("Invoice"), "photo": b"\xff\xd8\xff\xe0\0\x10JFIF\0"}
    monkeypatch.setattr(reader, "MAX_EVENT_TEXT", 100)
    texts = (await reader.texts_of(files))["texts"]
    assert (texts.keys(), texts["short"]["text"]) == ({"long", "short"}, "Invoice")
    assert len(texts["long"]["text"]) < 100 and "too long" in texts["long"]["gaps"][0]
    monkeypatch.setattr(reader, "MAX_EVENT_SECONDS", 0)
    assert "took all the time" in (await reader.texts_of(files))["texts"]["long"]["gaps"][0]
    assert await reader.texts_of({"photo": files["photo"]}) == {}
