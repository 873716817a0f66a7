"""Values are spelled by Babel or by the rules below, and must be read back as themselves and nothing else."""

from datetime import date, timedelta
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import given
from hypothesis import strategies as st

from vorgang.grounding import finders

DAYS = st.dates(date(1950, 1, 1), date(2080, 1, 1))
LOCALES = st.sampled_from(["de", "de_AT", "de_CH", "en", "en_GB", "en_IN"])
SENTENCES = {"de": "Das ist {} und mehr nicht.", "en": "It is {} and not more."}
GERMAN = "_ ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn"
ENGLISH = "_ one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
SMALL = {"de": f"{GERMAN} achtzehn neunzehn".split(), "en": f"{ENGLISH} eighteen nineteen".split()}
TENS = {
    "de": "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
    "en": "twenty thirty forty fifty sixty seventy eighty ninety",
}


def stated(text, kind, locale="de", on=date(2026, 3, 5)):
    found = finders.read(SENTENCES[locale[:2]].format(text), on=on, language=locale[:2])
    return [value for mention in found for sort, value in mention.states if sort == kind]


def in_words(amount, language):
    for size, german, english in ((1000, "tausend", " thousand "), (100, "hundert", " hundred ")):
        if amount >= size:
            rest = in_words(amount % size, language) if amount % size else ""
            return (in_words(amount // size, language) + (german if language == "de" else english) + rest).strip()
    if amount < 20:
        return SMALL[language][amount]
    tens, unit = TENS[language].split()[amount // 10 - 2], SMALL[language][amount % 10]
    return tens if unit == "_" else f"{unit}und{tens}" if language == "de" else f"{tens}-{unit}"


@given(st.decimals(-(10**9), 10**9, places=2), LOCALES, st.sampled_from(["EUR", "USD", "CHF", "GBP"]))
def test_a_price_states_itself_and_nothing_else(amount, locale, currency):
    text = format_currency(amount, currency, locale=locale)
    assert [Decimal(value) for value in stated(text, "number", locale)] == [amount]
    assert stated(text, "date", locale) == []


@given(st.integers(0, 10**12), st.sampled_from([*".,'’ \u00a0\u202f"]), st.sampled_from(["de", "en"]))
def test_a_grouped_number_states_none_of_its_groups(amount, mark, locale):
    assert stated(f"{amount:,} EUR".replace(",", mark), "number", locale) == [str(amount)]


@given(st.decimals(1, 999, places=2), st.sampled_from([("Tsd.", 3), ("Mio.", 6), ("Millionen", 6), ("Mrd.", 9)]))
def test_a_scaled_number_states_only_its_full_value(amount, scale):
    text = f"{format_decimal(amount, locale='de')} {scale[0]}"
    assert [Decimal(value) for value in stated(text, "number")] == [amount.scaleb(scale[1])]


@given(st.integers(2, 999_999), st.sampled_from(["de", "en"]))
def test_a_number_in_words_states_itself_and_nothing_else(amount, language):
    assert stated(in_words(amount, language), "number", language) == [str(amount)]


@given(DAYS, LOCALES, st.sampled_from(["medium", "long", "full", "yyyy-MM-dd", "dd.MM.yyyy", "d MMM yyyy"]))
def test_a_date_states_itself_and_no_number(day, locale, style):
    text = format_date(day, style, locale=locale)
    assert (stated(text, "date", locale), stated(text, "number", locale)) == ([day.isoformat()], [])


@given(DAYS, st.integers(1, 300), st.sampled_from(["-", " - ", "–", " bis ", ",", ", ", "/"]))
def test_two_dates_side_by_side_stay_two(day, length, between):
    days = [day, day + timedelta(length)]
    text = between.join(f"{one:%d.%m.%Y}" for one in days)
    assert (stated(text, "date"), stated(text, "number")) == ([one.isoformat() for one in days], [])


@given(DAYS, st.integers(-360, 360), st.sampled_from([("de", "d. MMMM"), ("de", "dd.MM."), ("en", "MMMM d")]))
def test_a_date_without_a_year_is_the_last_or_the_next(on, distance, spelling):
    day, (locale, style) = on + timedelta(distance), spelling
    found = stated(format_date(day, style, locale=locale), "date", locale, on)
    assert day.isoformat() in found and {one[5:] for one in found} == {f"{day:%m-%d}"}
    assert len(found) == (2 if distance else 1) and found[0] <= on.isoformat() <= found[-1]


@given(DAYS, st.integers(-6, 6), st.sampled_from(["de", "en"]))
def test_a_weekday_is_within_a_week(on, distance, locale):
    day = on + timedelta(distance)
    found = [date.fromisoformat(one) for one in stated(format_date(day, "EEEE", locale=locale), "date", locale, on)]
    assert day in found and all(one.weekday() == day.weekday() and abs(one - on).days <= 7 for one in found)


@given(st.integers(0, 10**18 - 1), st.sampled_from([" ", "", "\u00a0"]))
def test_an_iban_is_one_reference(account, gap):
    iban = f"DE{98 - int(f'{account:018}131400') % 97:02}{account:018}"
    text = gap.join(iban[start : start + 4] for start in range(0, 22, 4))
    assert (stated(text, "code"), stated(text, "number")) == ([iban], [])


PIECES = [
    *"0123456789.,-/: €$+(٣²½ıſİ\u0308\u200b\n",
    *("12", "2026", "März", "may", "Mio", "und", "acht", "Uhr", "DE89", "minus ", " point ", "one", "halb", "th"),
    *("am ", "Montag", " bis ", "Nr. ", " Euro ", "next ", "dozen", "pm", "twenty ", "www.", "@", "800", "iPhone "),
]


@given(st.lists(st.sampled_from(PIECES), min_size=8, max_size=60), st.sampled_from(["de", "en"]))
def test_any_text_is_read_into_spans_that_do_not_overlap(pieces, language):
    text = "".join(pieces)
    found = finders.read(text, on=date(2026, 3, 5), language=language)
    assert all(text[mention.start : mention.end] == mention.text for mention in found)
    assert all(found[index - 1].end <= found[index].start for index in range(1, len(found)))
