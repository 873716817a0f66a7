"""Values as people type them, and the engine's accounts as a German reader gets them."""

from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from support.folders import READER, make
from support.pages import words
from vorgang.core.settings import Settings
from vorgang.web import accounts
from vorgang.web.forms.typed import Typing, Unfit
from vorgang.web.translator import Translator

SETTINGS = Settings(timezone=ZoneInfo("Europe/Berlin"), currency="EUR")


def typing(language):
    return Typing(Translator(language, SETTINGS), date(2026, 3, 25))


@pytest.mark.parametrize(
    ("language", "control", "text", "value", "echo"),
    [
        ("de", "date", "24.03.26", "2026-03-24", "Dienstag, 24. März 2026"),
        ("de", "date", "4.2.30", "2030-02-04", "Montag, 4. Februar 2030"),
        ("de", "date", "02/03/2026", "2026-03-02", "Montag, 2. März 2026"),
        ("en", "date", "24.03.2026", "2026-03-24", "Tuesday, 24 March 2026"),
        ("en", "date", "2 Sept 1970", "1970-09-02", "Wednesday, 2 September 1970"),
        ("de", "date-time", "24.3.26 9:30 Uhr", "2026-03-24T09:30:00+01:00", "Dienstag, 24. März 2026, 09:30"),
        ("de", "money", "1.200,50 €", Decimal("1200.50"), "1.200,50\xa0€"),
        ("de", "money", "480,- Euro", Decimal(480), "480,00\xa0€"),
        ("en", "money", "EUR 1,200", 1200, "1,200.00\xa0€"),
        ("de", "number", "1,205", Decimal("1.205"), "1,205"),
    ],
)
def test_a_value_is_read_by_the_pages_language_and_echoed(language, control, text, value, echo):
    own = typing(language)
    assert (own.read(control, text), own.understood(control, text)) == (value, echo)
    assert own.read(control, own.spelled(control, value)) == value


@pytest.mark.parametrize(
    ("language", "control", "text", "said"),
    [
        ("en", "date", "0026-03-24", "four digits"),
        ("en", "date", "24.03.58", "four digits"),
        ("en", "date", "02/03/2026", "such as"),
        ("en", "date", "31.02.2026", "such as"),
        ("de", "money", "-1.200,505", "zwei Nachkommastellen"),
        ("en", "money", "$5", "in EUR"),
        ("en", "integer", "5 €", "no currency"),
        ("en", "email", "max@gmail", "name@example.org"),
        ("en", "email", "max@gmail.c", "name@example.org"),
    ],
)
def test_what_is_unclear_is_asked_about(language, control, text, said):
    with pytest.raises(Unfit, match=said):
        typing(language).read(control, text)


async def test_the_api_takes_what_it_took_and_its_year_is_printed_whole(tmp_path, opened, served):
    events = "Asked: {from: outside, fields: {day: date, amount: money, email: email}}"
    process = await opened(make(tmp_path, events, "language: de"))
    await process.submit("Asked", {"day": "0026-03-24", "amount": Decimal("-1200.505"), "email": "max@gmail"}, case="c")
    assert "24.03.0026" in words(await (await (await served(process)).client("viewer")).get("/cases/c"))


@pytest.mark.parametrize(
    ("english", "german", "is_whole"),
    [
        ("wissen is down", "Ausfall von wissen", True),
        ("lead has rejected it: Zu hoch. Bitte prüfen.", "lead hat es abgelehnt: Zu hoch. Bitte prüfen.", True),
        (
            "The request was not sent: Connection refused. That was attempt 6 of 6.",
            "Die Anfrage wurde nicht gesendet. Das war Versuch 6 von 6.",
            False,
        ),
        ('HTTP 422 {"error": "no"}', "", False),
        ("a.md:3  'dict object' has no attribute 'x'", "", False),
    ],
)
def test_a_german_page_has_what_can_be_said_in_german(english, german, is_whole):
    assert accounts.told(Translator("de", SETTINGS), english) == accounts.Account(german, is_whole)
    assert accounts.told(Translator("en", SETTINGS), english).text == english


async def test_a_german_page_has_labels_and_no_template_error_or_words_for_a_model(tmp_path, opened, served):
    events = """
    Asked: {from: outside, fields: {text: text}}
    Read: {fields: {art: {choices: [gebaeude], label: Sparte, labels: {gebaeude: Gebäude}, description: "in English"}}}
    Sum: {fields: {total: number}}
    """
    rule = "kind: rule\nlistens: Read\nwrites: Sum\nwith: {total: '{{ event.art | float }}'}"
    process = await opened(
        make(tmp_path, events, "language: de", reader=READER, rule=rule), {"reader": {"art": "gebaeude"}}
    )
    await process.submit("Asked", {"text": "Das Dach."}, case="c")
    await process.run(until_idle=True)
    [item], admin = await process.inbox(), await (await served(process)).client("admin")
    for url in (f"/inbox/{item.id}", "/cases/c", "/correct?case=c&version=2"):
        page = await admin.get(url)
        assert "Sparte Gebäude" in words(page) and not any(
            text in page.text for text in ("in English", "not a number", "Gebaeude")
        )
    assert "not a number" in (await admin.get(f"/inbox/{item.id}?technical=yes")).text
    assert "Gebäude" not in str(process.model.requests[0].messages)


async def test_an_amounts_source_is_where_it_stands_as_money(tmp_path, opened):
    process = await opened(make(tmp_path, reader=READER), {"reader": {"amount": 480, "note": "bei Kilometer 480"}})
    text = "Bei Kilometer 480 kam ein Reh. Der Schaden ist 480 Euro."
    await process.submit("Asked", {"text": text})
    await process.run(until_idle=True)
    sources = {one["field"]: one["source"]["span"][0] for one in (await process.log())[-1].notes["backed"]}
    assert sources == {"amount": text.rindex("480"), "note": text.index("480")}
