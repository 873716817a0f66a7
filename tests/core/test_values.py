from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from vorgang.core import values

THURSDAY = date(2026, 3, 5)


def stated(text, kind, language="de"):
    found = values.read(text, on=THURSDAY, language=language)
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
        ("Saldo: -5", ["-5", "5"]),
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
        ("Guten Morgen", []),
        ("31.02.2026", []),
        ("3 may be enough", []),
    ],
)
def test_dates_are_read_from_the_day_of_writing(text, days):
    assert stated(text, "date") == days


@given(st.decimals(1, 10**9, places=2), st.sampled_from(["de", "en"]))
def test_a_formatted_amount_states_itself_and_nothing_else(amount, language):
    text = f"({format_decimal(amount, '#,##0.00', locale=language)} EUR)"
    assert [Decimal(value) for value in stated(text, "number", language)] == [amount]


@given(
    st.dates(date(1950, 1, 1), date(2080, 1, 1)),
    st.sampled_from(["de", "en"]),
    st.sampled_from(["medium", "long", "full"]),
)
def test_a_formatted_date_states_itself_and_no_number(day, language, style):
    text = format_date(day, style, locale=language)
    assert (stated(text, "date", language), stated(text, "number", language)) == ([day.isoformat()], [])


@given(st.lists(st.sampled_from([*"0123456789.,-/: €٣²ıſ", "März", "Mio", "und", "acht", "Uhr", "may", "DE89", "\n"])))
def test_any_text_is_read_into_spans_that_do_not_overlap(pieces):
    text = "".join(pieces)
    found = values.read(text, on=THURSDAY, language="de")
    assert all(text[mention.start : mention.end] == mention.text for mention in found)
    assert all(first.end <= second.start for first, second in zip(found, found[1:], strict=False))  # noqa: RUF007
