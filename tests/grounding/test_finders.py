from datetime import date

import pytest

from vorgang.grounding import finders

THURSDAY = date(2026, 3, 5)


def stated(text, kind, language="de"):
    found = finders.read(text, on=THURSDAY, language=language)
    return [value for mention in found for sort, value in mention.states if sort == kind]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Es sind 1.200,50 EUR.", ["1200.5"]),
        ("It is EUR 1,200.50.", ["1200.5"]),
        ("Das kostet 1.840 €", ["1840"]),
        ("nur 1.499,- Euro", ["1499"]),
        ("12 500 EUR", ["12500"]),
        ("CHF 1'200.50", ["1200.5"]),
        ("EUR1200 und 300€", ["1200", "300"]),
        ("Es wiegt 2,350 kg und ist rot", ["2350", "2.35"]),
        ("rund 1,5 Mio. Euro", ["1500000"]),
        ("about 2 million", ["2000000"]),
        ("19 % auf 45kg", ["19", "45"]),
        ("100-200 Euro", ["100", "200"]),
        ("am 3.3. 2000 Euro gezahlt", ["2000"]),
        ("am 3. März 25 Fotos", ["25"]),
        ("eine halbe Million, half a million", ["500000", "500000"]),
        ("anderthalb Millionen", ["1500000"]),
        ("zweieinhalbtausend Euro", ["2500"]),
        ("two point five million", ["2500000"]),
        ("£1.5M for 5m of wall", ["1500000", "5"]),
        ("Saldo: -5", ["-5"]),
        ("Kosten:\n-500 Euro Tür", ["-500", "500"]),
        ("it is -$1,200.50", ["-1200.5"]),
        ("es sind minus fünf Grad", ["-5"]),
        ("der Schaden minus 150 Euro", ["-150", "150"]),
        ("100 -200 Euro", ["100", "200"]),
        ("iPhone 13 800 Euro", ["13", "800"]),
        ("Zimmer 12 300 Euro", ["12", "300"]),
        ("my Pixel 7 650 EUR", ["7", "650"]),
        ("Schaden 13 800 Euro", ["13800"]),
        ("iPhone 1\u202f200 Euro", ["1200"]),
        ("1\u200b200 Euro", ["1200"]),
        ("5k, 3 Tsd. Euro, 2 Mrd. und 4 Mio€", ["5000", "3000", "2000000000", "4000000"]),
        ("75 USD million and 48.5 MGBP and $2B", ["75000000", "48500000", "2000000000"]),
        ("es sind 1,250 Mio.", ["1250000"]),
        ("1,5-2 Mio. Euro", ["1500000", "2000000"]),
        ("500 bis 2 Mio.", ["500", "2000000"]),
        ("1.200-1.500 Euro", ["1200", "1500"]),
        ("2 Millionen 500 Tausend", ["2500000"]),
        ("drei Euro fünfzig.", ["3.5"]),
        ("5 dollars and 20 cents", ["5.2"]),
        ("5 Euro und 20 Fotos", ["5", "20"]),
        ("two dozen, 3 Dutzend", ["24", "36"]),
        ("three point one four", ["3.14"]),
        ("null Komma null fünf Prozent", ["0.05"]),
        ("zwei Komma fünfundzwanzig", ["2.25"]),
        ("12,5% oder ein Prozent", ["12.5", "1"]),
        ("it is one billion two hundred million", ["1200000000"]),
        ("100€-200€, Schaden-500 Euro", ["100", "200", "500"]),
        ("Kosten: 1) 200 Euro 2) 300 Euro", ["200", "300"]),
        *((f"{word} 1 200 Euro", ["1200"]) for word in ("MwSt.", "Konto", "Telefon", "an die GmbH")),
        ("Nr. 12 300 Euro", ["12", "300"]),
        ("fifty - two", ["52"]),
        ("zwei Millionen dreihunderttausend", ["2300000"]),
        ("zwölfhundert, nineteen hundred", ["1200", "1900"]),
        ("eine vierzehntägige Frist", ["14"]),
        ("in acht weiteren Fällen", ["8"]),
        ("80m2 und 3x4 m", ["80", "3", "4"]),
        ("Tel. 0171 1234567 800 Euro", ["800"]),
        ("Kundennummer 4711", ["4711"]),
        ("Kundennummer 123 456", ["123456"]),
        ("DE89 3704 0044 0532 0130 00 500 Euro", ["500"]),
        ("achthundertfünfzig Euro", ["850"]),
        ("eine Million", ["1000000"]),
        ("fuenfzig", ["50"]),
        ("two hundred and six", ["206"]),
        ("zwanzig und drei", ["20", "3"]),
        ("in acht Tagen", ["8"]),
        ("Gib acht auf ein Auto, eine Tür", []),
        ("1. Foto\n2. Rechnung", []),
        ("am 3. März 2026 um 14:30", []),
        ("NR-4711, 01067, a12@example.org, https://example.org/77", []),
        ("DE89 3704 0044 0532 0130 00", []),
    ],
)
def test_numbers_are_read_whole(text, numbers):
    assert stated(text, "number") == numbers


@pytest.mark.parametrize(
    "text",
    [
        *("+49 30 1234 567", "+49 (0)30 123 45-67", "030 / 123 456 78", "(030) 123 456", "(555) 123-4567"),
        *("Tel.: 12 34 56", "4111 1111 1111 1111", "Nr. 100-200", "2024/123", "4711-0815", "KV-47.11", "4711-A"),
        *("DE89 3704 0044 0532 0130 01", "DE89 **** **** **** 0130 00", "DE89\u00a03704\u00a00044\n0532 0130 00"),
        *("14 bis 16 Uhr", "14 Uhr 30", "14.30 Uhr", "um drei Uhr", "halb drei", "2-4 pm", "2026-03-05T14:30:00+01:00"),
        *("31. Februar 2026", "03/2026", "am 15.", "March 3-5, 2026", "May twenty nine", "the twenty-first time"),
        *("2 1/2", "2½", "1/2 Stunde", "zwei Drittel", "two thirds", "24/7", "192.168.1.10", "example.org/77"),
        *("Gib bitte gut acht!", "außer Acht gelassen", "Acht geben", "tausend Dank", "no one", "Millionen von"),
        *("Bitte 1. ein Foto und 2. die Rechnung", "**1.** Foto\n**2.** Rechnung", "(1) Foto (2) Rechnung"),
    ],
)
def test_a_part_of_something_else_is_no_number(text):
    assert stated(text, "number") == []


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("von 14 bis 16 Uhr", ["14:00", "16:00"]),
        ("2-4 pm", ["14:00", "16:00"]),
        ("um 14 Uhr 30", ["14:30"]),
        ("um 14 Uhr 30 Euro", ["14:00"]),
        ("Zeit:14:30", ["14:30"]),
        ("halb drei", ["02:30"]),
        ("at 12:15 am", ["00:15"]),
        ("um 14:30 am Montag", ["14:30"]),
        ("es waren 3 am Montag", []),
    ],
)
def test_times_are_read_whole(text, times):
    assert stated(text, "time") == times


@pytest.mark.parametrize(
    ("source", "claim", "backed"),
    [
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000", True),
        ("DE89 3704 0044 0532 0130 00", "DE89 3704 0044 0532 0130 01", False),
        ("+49 (0)30 123456", "030/12 34 56", True),
        ("030 123456", "030 123457", False),
        ("https://www.Example.org/a/", "example.org/a", True),
        ("https://example.org/a", "https://example.org/A", False),
        ("a@example.org", "example.org", False),
        ("(A@Example.org).", "a@example.org", True),
        ("KV-4711", "KV4711", True),
        ("KV-4711-2", "KV-4711", False),
        ("2. März 2026", "Montag, 2. März", True),
        ("2. März 2026", "nächsten Montag", False),
        ("2. März", "2. März 2025", False),
        ("2. März 2026", "am 2.", True),
        ("2. März 2026", "31. Februar 2026", False),
        ("ein Drittel", "zwei Drittel", False),
    ],
)
def test_a_claim_is_backed_by_the_same_value_only(source, claim, backed):
    states = {value for mention in finders.read(source, on=THURSDAY, language="de") for value in mention.states}
    claims = finders.read(claim, on=THURSDAY, language="de")
    assert claims and all(states & set(mention.needs) for mention in claims) == backed


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *((spelling, ["2026-03-03"]) for spelling in ("3. März 2026", "03.03.2026", "3.3.26", "2026-03-03")),
        *((spelling, ["2026-03-03"]) for spelling in ("March 3rd, 2026", "3 Mar 2026", "am dritten März 2026")),
        ("Ma\u0308rz 3, 2026", ["2026-03-03"]),
        ("on the 3rd of March 2026", ["2026-03-03"]),
        ("it was on 04/03/2026", ["2026-03-04", "2026-04-03"]),
        ("das war am 04/03/2026", ["2026-03-04"]),
        ("3.\u00a0März\u00a02025", ["2025-03-03"]),
        ("3.\nMärz\n2025", ["2025-03-03"]),
        ("am 3. März 25 war es", ["2025-03-03"]),
        ("am 3.3. 2000 Euro", ["2026-03-03", "2027-03-03"]),
        ("03.03.2026,14 Uhr", ["2026-03-03"]),
        ("am 1.3 abends", ["2026-03-01", "2027-03-01"]),
        *((days, ["2026-03-03", "2026-03-05"]) for days in ("3. bis 5. März 2026", "3.-5.3.2026", "3./5. März 2026")),
        ("am 24.12.", ["2025-12-24", "2026-12-24"]),
        ("gestern", ["2026-03-04"]),
        ("vorgestern", ["2026-03-03"]),
        ("heute Morgen", ["2026-03-05"]),
        ("letzten Montag", ["2026-03-02", "2026-02-23"]),
        ("am Samstag", ["2026-02-28", "2026-03-07"]),
        ("Montag, den 2. März 2026", ["2026-03-02"]),
        *((spelling, ["2026-03-03"]) for spelling in ("03MAR26", "3-Mar-26", "Mar-3-26", "2026 Mar 3", "3 / 3 / 2026")),
        ("the 3rd day of March, twenty twenty-six", ["2026-03-03"]),
        ("am dritten März zweitausendsechsundzwanzig", ["2026-03-03"]),
        ("twenty five January nineteen eighty six", ["1986-01-25"]),
        ("am 3. März letzten Jahres", ["2025-03-03"]),
        ("March 3-5, 2024", ["2024-03-03", "2024-03-05"]),
        ("01.03.2026-05.03.2026", ["2026-03-01", "2026-03-05"]),
        ("01.03.26-05.03.26", ["2026-03-01", "2026-03-05"]),
        ("01.03.2025-05.03.2025", ["2025-03-01", "2025-03-05"]),
        ("2026-03-01/2026-03-05", ["2026-03-01", "2026-03-05"]),
        ("01.03.2026,05.03.2026", ["2026-03-01", "2026-03-05"]),
        ("it was on Wed 04/03/2026", ["2026-03-04"]),
        ("from 04/03/2026 to 15/03/2026", ["2026-03-04", "2026-03-15"]),
        ("from 04/03/2026 to 04/15/2026", ["2026-04-03", "2026-04-15"]),
        ("for $ 12 December 27", ["2025-12-27", "2026-12-27"]),
        ("am 15. war es", ["2026-02-15", "2026-03-15"]),
        ("on the 15th of next month", ["2026-04-15"]),
        ("on Sunday the 15th", ["2026-02-15", "2026-03-15"]),
        ("Dienstag nächster Woche", ["2026-03-10"]),
        ("last week on Fri", ["2026-02-27"]),
        ("Montag 14:30", ["2026-03-02", "2026-03-09"]),
        *((text, []) for text in ("on the 3rd floor", "am 3. Tag", "im März 3 Fenster", "last May two cars", "1/2 kg")),
        *((text, []) for text in ("Montag in zwei Wochen", "two days after tomorrow", "jeden Montag", "Herr Freitag")),
        *((text, []) for text in ("RE-2026-03-05", "KV2026-03-05", "2026-03-05-17", "Nr. 12-03-24", "1.2.20.4")),
        ("vom 28. Dezember bis 3. Januar 2024", ["2023-12-28", "2024-01-03"]),
        ("24.12.-26.12.2020", ["2020-12-24", "2020-12-26"]),
        ("Ich komme am 15. zurück", ["2026-02-15", "2026-03-15"]),
        ("diesen Freitag", ["2026-03-06"]),
        ("it is due on 4.22", ["2025-04-22", "2026-04-22"]),
        ("back 15 may.", ["2025-05-15", "2026-05-15"]),
        ("am selben Morgen", []),
        ("Guten Morgen", []),
        ("31.02.2026", []),
        ("3 may be enough", []),
    ],
)
def test_dates_are_read_from_the_day_of_writing(text, days):
    assert stated(text, "date") == days


def test_a_span_counts_in_the_stored_text():
    text = "Tu\u0308r\u00ad am 3. Ma\u0308rz 2026: 80 Euro"
    found = finders.read(text, on=THURSDAY, language="de")
    assert [text[mention.start : mention.end] for mention in found] == ["3. Ma\u0308rz 2026", "80"]


@pytest.mark.parametrize("piece", ["1", "1.", ".", " ", "{", "a.", "111 ", "1-", "\u0308"])
def test_a_long_run_of_one_thing_does_not_hide_what_follows(piece):
    assert stated(piece * (100_000 // len(piece)) + "\nDas sind 80 Euro", "number")[-1] == "80"
