"""The motor example. Its cases script the model's answers."""

import sqlite3
from contextlib import closing

import pytest

import vorgang
from support.folders import edit, outbox


@pytest.fixture
def motor(tmp_path):
    return vorgang.init(tmp_path / "motor", template="motor")


async def test_it_has_no_warning_and_its_bench_passes(motor):
    assert vorgang.check(motor) == []
    results = (await vorgang.run_bench(motor))["results"]
    assert len(results) >= 12 and [result["wrong"] for result in results] == [[]] * len(results)


async def test_the_bench_notices_a_wrong_sum_and_a_wrong_letter(motor):
    edit(motor / "cases/schaeden.yaml", "{Zahlung gebucht: {betrag: 2080}}", "{Zahlung gebucht: {betrag: 2081}}")
    edit(motor / "5-abrechnung.md", ", Nr. {{ z.nummer }}", "")
    [result] = (await vorgang.run_bench(motor, only="Drei Rechnungen"))["results"]
    assert [wrong.partition(":")[0] for wrong in result["wrong"]] == [
        "Abrechnung erstellt.brief",
        "The sum of Zahlung gebucht.betrag",
    ]


async def test_a_claim_is_paid_at_the_stand_in_and_replays_as_it_was(motor, opened):
    invoices = [
        ("Autohaus Isartal GmbH", "R-26-0412", 1487.5),
        ("Abschleppdienst Süd", "A-7731", 238),
        ("Autoglas Pasing", "2026/118", 654.5),
    ]
    script = {
        "Aufnahme": {"versicherungsnummer": "KF-480113", "schadendatum": "2026-03-02", "schuld": "gegner"},
        "Rechnung": [dict(zip(("aussteller", "nummer", "betrag"), invoice, strict=True)) for invoice in invoices],
    }
    process = await opened(motor, script)
    await process.import_files(motor / "cases/meldung.eml")
    await process.run(until_idle=True)
    await process.submit("Abrechnung gewünscht", {}, case=(await process.log())[0].case)
    await process.run(until_idle=True)
    with closing(sqlite3.connect(motor / ".vorgang/kasse.db")) as books:
        assert books.execute("SELECT betrag FROM zahlungen").fetchall() == [("1187.5",), ("238",), ("654.5",)]
    [item] = await process.inbox()
    assert (item.step, item.about[0]["data"]["betrag"]) == ("Regressstelle", 2080)
    assert [file.get_content_type() for mail in outbox(motor) for file in mail.iter_attachments()] == [
        "application/pdf"
    ]
    summary = await vorgang.run_whatif(motor, models={"default": process.model})
    assert (len(summary["results"]), summary["different"]) == (2, 0)
